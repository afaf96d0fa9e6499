//! A partition of the rows around k-means centres.

use super::Search;
use super::codes::{Block, Codes, STRIP};
use super::exact::{Table, at_most, lane_minima};
use crate::exec::ranges;
use crate::rng::Stream;
use crate::simd::vectorized;
use crate::{Exec, Result, narrow, single};

const SAMPLES_PER_CENTRE: usize = 24;
const ROUNDS: usize = 3;

/// The position and the value of the least estimate.
#[inline(always)]
pub(super) fn nearest(estimates: &[f32]) -> (usize, f32) {
    let least = lane_minima(estimates)
        .iter()
        .fold(i32::MAX, |a, b| a.min(b.to_bits().cast_signed().max(0)));
    let least = f32::from_bits(least.cast_unsigned());
    let mut strips =
        estimates.as_chunks::<STRIP>().0.iter().map(|strip| at_most(strip, least)).enumerate();
    let found = strips.find(|&(_, bits)| bits != 0);
    (found.map_or(0, |(strip, bits)| strip * STRIP + bits.trailing_zeros() as usize), least)
}

/// The nearest centre of each of the given points.
pub(super) fn assign(
    codes: &Codes,
    points: &[usize],
    centres: &Block,
    exec: &Exec,
) -> Result<Vec<usize>> {
    let mut homes = vec![0; points.len()];
    exec.for_each(homes.chunks_mut(512).zip(points.chunks(512)), |(homes, points)| {
        Table::each_row(
            points.len(),
            |i| codes.point(points[i]),
            centres,
            exec,
            #[inline(always)]
            |i, estimates| {
                homes[i] = nearest(estimates).0;
            },
        )
    })?;
    Ok(homes)
}

/// How many cells suit this many rows.
pub(super) fn count(rows: usize, k: usize) -> usize {
    (rows / 192.max(4 * k)).min(rows.isqrt() * 5 / 4).min(4096)
}

/// Up to `count` centres, by a few of Lloyd's rounds on a sample of the first `len` points; and
/// the root mean square distance of each one's points.
pub(super) fn centres(
    search: &Search,
    codes: &Codes,
    len: usize,
    count: usize,
    stream: &mut Stream,
) -> Result<(Codes, Vec<f32>)> {
    let dim = search.space.dim();
    let stretch = (len / (count * SAMPLES_PER_CENTRE)).max(1);
    let sample: Vec<usize> =
        ranges(len, stretch).map(|run| run.start + stream.below(run.len())).collect();
    let first: Vec<usize> =
        stream.distinct(count, sample.len()).into_iter().map(|i| sample[i]).collect();
    let (mut centres, mut radii) =
        means(codes, &first, &(0..first.len()).collect::<Vec<_>>(), first.len(), dim)?;
    for _ in 0..ROUNDS {
        let homes = assign(codes, &sample, &Block::of_all(&centres)?, search.exec)?;
        (centres, radii) = means(codes, &sample, &homes, centres.len(), dim)?;
    }
    Ok((centres, radii))
}

/// The mean of each cell that has points, and its radius.
fn means(
    codes: &Codes,
    points: &[usize],
    homes: &[usize],
    cells: usize,
    dim: usize,
) -> Result<(Codes, Vec<f32>)> {
    let (mut sums, mut sizes) = (vec![0.0; cells * dim], vec![0; cells]);
    let mut squares = vec![0.0; cells];
    vectorized(
        #[inline(always)]
        || {
            for (&point, &home) in points.iter().zip(homes) {
                codes.add_to(point, &mut sums[home * dim..][..dim]);
                sizes[home] += 1;
                squares[home] += f64::from(codes.point(point).norm);
            }
        },
    );
    let filled: Vec<usize> = (0..cells).filter(|&cell| sizes[cell] > 0).collect();
    let mean = |&cell: &usize| {
        let size = f64::from(sizes[cell]);
        sums[cell * dim..][..dim].iter().map(move |sum| sum / size)
    };
    let radius = |cell: &usize| {
        let variance =
            squares[*cell] / f64::from(sizes[*cell]) - mean(cell).map(|v| v * v).sum::<f64>();
        single(variance.max(0.0).sqrt())
    };
    let centres = Codes::of_points(&filled.iter().flat_map(mean).collect::<Vec<_>>(), dim)?;
    Ok((centres, filled.iter().map(radius).collect()))
}

/// The members of each of `cells` cells, ascending.
pub(super) fn members(homes: &[u32], cells: usize) -> Vec<Vec<u32>> {
    let mut members = vec![Vec::new(); cells];
    for (i, &home) in homes.iter().enumerate() {
        members[home as usize].push(narrow(i));
    }
    members
}
