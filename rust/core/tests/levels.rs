//! Every level of vector instructions against plain loops. It needs no Python, so it also runs
//! for another CPU under an emulator.

use graphgait_core::graph::{Direction, Edges};
use graphgait_core::knn::{Metric, knn};
use graphgait_core::products::Dense;
use graphgait_core::walk::{Law, Starts, random_walks};
use graphgait_core::{Exec, simd};

#[test]
fn all_levels_agree_with_plain_loops() {
    let exec = Exec::new(Some(2), &|_, _| false);
    let (rows, columns, k) = (150, 21, 4);
    let scrambled = std::iter::successors(Some(1_u32), |v| Some(v * 75 % 65_537));
    let values: Vec<f64> = scrambled.take(rows * columns).map(f64::from).collect();
    let row = |i: u32| &values[i as usize * columns..][..columns];
    let distance = |i, j| -> f64 { row(i).iter().zip(row(j)).map(|(a, b)| (a - b).powi(2)).sum() };
    let mut expected = Vec::new();
    for i in 0..150 {
        let mut others: Vec<u32> = (0..150).filter(|&j| j != i).collect();
        others.sort_by(|&a, &b| distance(i, a).total_cmp(&distance(i, b)));
        expected.extend(&others[..k]);
    }
    let sources: Vec<u32> = (0..150).flat_map(|i| [i; 4]).collect();
    let edges = Edges::new(&sources, &expected, None, None, &exec).unwrap();
    let graph = edges.build(Direction::Directed, &exec).unwrap();
    let law = Law { length: 9, p: 0.5, q: 2.0, seed: 1, skip_loops: false, route: None };

    let mut all_walks = Vec::new();
    for level in simd::available() {
        simd::force(level).unwrap();
        let x = Dense { values: &values, rows, columns };
        assert_eq!(knn(x, k, Metric::Euclidean, None, &exec).unwrap().indices, expected, "{level}");
        let starts = Starts { nodes: None, per_start: 2 };
        all_walks.push(random_walks(&graph, law, starts, 0..2 * rows, &exec).unwrap());
    }
    assert!(all_walks.len() > 1 && all_walks.iter().all(|walks| *walks == all_walks[0]));
    for step in all_walks[0].chunks(9).flat_map(|walk| walk.windows(2)) {
        assert!(expected[step[0] as usize * k..][..k].contains(&step[1]));
    }
}
