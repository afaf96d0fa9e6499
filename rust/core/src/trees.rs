//! Regression trees with several outputs on binned columns: the steps of gradient boosting.
//!
//! A tree is complete and stored level by level. A row goes right where its bin is above the node's
//! cut, so a cut of 255 splits nothing. The caller's objective gives the derivatives.

use std::array::from_fn;

use crate::error::require;
use crate::lanes::{LANES, Lanes, with_lanes};
use crate::memory::zeroed;
use crate::products::Dense;
use crate::simd::not_this_loop;
use crate::{Exec, Result};

/// More than any bin.
const BINS: usize = 128;
/// Histograms that are filled at once. So few stay in the first-level cache.
const TOGETHER: usize = 3;
/// Rows that are worked on at once.
const BLOCK: usize = 256;
/// The fewest rows on each side of a split.
const FEWEST: f32 = 8.0;
/// The L2 penalty of a leaf's values.
const PENALTY: f32 = 2.0;

/// Each inner node's column and cut, and each leaf's outputs.
#[expect(missing_docs)]
pub struct Tree {
    pub columns: Vec<u32>,
    pub cuts: Vec<u8>,
    pub leaves: Vec<f32>,
}

/// Over some rows: their number, their curvature, and the gradient of each output.
type Sums<const WIDTH: usize> = [f32; WIDTH];

#[inline(always)]
fn add<const WIDTH: usize>(sums: &mut Sums<WIDTH>, more: &Sums<WIDTH>) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

/// Twice the fall in loss from a Newton step on these rows.
#[inline(always)]
fn merit<const WIDTH: usize>(sums: &Sums<WIDTH>) -> f32 {
    sums[2..].iter().map(|gradient| gradient * gradient).sum::<f32>() / (sums[1] + PENALTY)
}

/// One column's sums, by bin.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Histogram<const WIDTH: usize>([Sums<WIDTH>; BINS]);

/// For each of [`LANES`] sums, the squared length of its gradient. `vectors` holds them in order.
#[inline(always)]
fn squared_gradients<V: Lanes, const WIDTH: usize>(mut vectors: [V; WIDTH]) -> V {
    let is_gradient = V::new(from_fn(|lane| if lane % WIDTH < 2 { 0.0 } else { 1.0 }));
    for vector in &mut vectors {
        *vector = vector.mul(*vector).mul(is_gradient);
    }
    for halvings in 1..=WIDTH.ilog2() {
        for i in 0..WIDTH >> halvings {
            vectors[i] = vectors[2 * i].add_pairs(vectors[2 * i + 1]);
        }
    }
    vectors[0]
}

impl<const WIDTH: usize> Histogram<WIDTH> {
    /// For each cut, the merits of its two sides together; 0 if a side has too few rows.
    #[inline(always)]
    fn merits<V: Lanes>(&self, all: &Sums<WIDTH>) -> [f32; BINS] {
        let (mut merits, mut left) = ([0.0; BINS], [0.0; WIDTH]);
        let whole = V::new(from_fn(|lane| all[lane % WIDTH]));
        let groups = self.0.as_chunks::<LANES>().0;
        for (merits, bins) in merits.as_chunks_mut::<LANES>().0.iter_mut().zip(groups) {
            let (mut lefts, mut sizes, mut curvatures) = (*bins, [0.0; LANES], [0.0; LANES]);
            for lane in 0..LANES {
                not_this_loop();
                add(&mut left, &bins[lane]);
                (lefts[lane], sizes[lane], curvatures[lane]) = (left, left[0], left[1]);
            }
            let (mut below, mut above) = ([whole; WIDTH], [whole; WIDTH]);
            for i in 0..WIDTH {
                below[i] = V::new(lefts.as_flattened().as_chunks().0[i]);
                above[i] = whole.sub(below[i]);
            }
            let (curvatures, penalty) = (V::new(curvatures), V::splat(PENALTY));
            let below = squared_gradients(below).div(curvatures.add(penalty));
            let above = squared_gradients(above).div(V::splat(all[1]).sub(curvatures).add(penalty));
            let both = below.add(above).to_array();
            for lane in 0..LANES {
                let is_allowed = (sizes[lane] >= FEWEST) & (all[0] - sizes[lane] >= FEWEST);
                merits[lane] = if is_allowed { both[lane] } else { 0.0 };
            }
        }
        merits
    }
}

struct Grower<'a, const WIDTH: usize> {
    bins: Dense<'a, u8>,
    columns: &'a [u32],
    outputs: usize,
    tree: Tree,
}

impl<const WIDTH: usize> Grower<'_, WIDTH> {
    /// The best column and cut for these rows, if any gains.
    #[inline(always)]
    fn best_split<V: Lanes>(
        &self,
        rows: &[(u32, Sums<WIDTH>)],
        all: &Sums<WIDTH>,
    ) -> Option<(u32, u8)> {
        let (mut best, mut most) = (None, merit(all));
        let mut histograms = [Histogram([[0.0; WIDTH]; BINS]); TOGETHER];
        for columns in self.columns.chunks(TOGETHER) {
            let padded: [_; TOGETHER] = from_fn(|i| columns[i % columns.len()] as usize);
            // Some processors start no read until the addresses of all earlier writes are known.
            for rows in rows.chunks(BLOCK) {
                let mut bins = [0_u32; BLOCK];
                for (packed, (row, _)) in bins.iter_mut().zip(rows) {
                    not_this_loop();
                    let row = self.bins.row(*row as usize);
                    *packed = padded.iter().rfold(0, |all, &c| all << 8 | u32::from(row[c]));
                }
                for (packed, &(_, own)) in bins.iter().zip(rows) {
                    not_this_loop();
                    for (i, histogram) in histograms.iter_mut().enumerate() {
                        add(&mut histogram.0[(packed >> (8 * i)) as usize % BINS], &own);
                    }
                }
            }
            for (histogram, &column) in histograms.iter_mut().zip(columns) {
                let merits = histogram.merits::<V>(all);
                histogram.0.fill([0.0; WIDTH]);
                // Floats above zero are in the order of their bits.
                let top = merits.iter().fold(0, |top, own| top.max(own.to_bits().cast_signed()));
                let top = f32::from_bits(top.cast_unsigned());
                if top > most {
                    let cut = (0..).zip(merits).find(|&(_, own)| own == top);
                    (best, most) = (cut.map(|(cut, _)| (column, cut)), top);
                }
            }
        }
        best
    }

    fn grow(&mut self, node: usize, rows: &mut [(u32, Sums<WIDTH>)], may_split: bool) {
        let mut all = [0.0; WIDTH];
        rows.iter().for_each(|(_, own)| add(&mut all, own));
        if let Some(leaf) = node.checked_sub(self.tree.cuts.len()) {
            let values = &mut self.tree.leaves[leaf * self.outputs..][..self.outputs];
            return values
                .iter_mut()
                .zip(&all[2..])
                .for_each(|(v, g)| *v = -g / (all[1] + PENALTY));
        }
        let may_split = may_split && all[0] >= 2.0 * FEWEST;
        let split = may_split.then(|| with_lanes!(V => self.best_split::<V>(rows, &all))).flatten();
        let (column, cut) = split.unwrap_or((0, u8::MAX));
        (self.tree.columns[node], self.tree.cuts[node]) = (column, cut);
        let mut count = 0;
        for place in 0..rows.len() {
            let goes_left = self.bins.row(rows[place].0 as usize)[column as usize] <= cut;
            rows.swap(count, place);
            count += usize::from(goes_left);
        }
        let (left, right) = rows.split_at_mut(count);
        self.grow(2 * node + 1, left, split.is_some());
        self.grow(2 * node + 2, right, true);
    }
}

fn grow_as<const WIDTH: usize>(
    bins: Dense<u8>,
    derivatives: Dense<f32>,
    (rows, columns): (&[u32], &[u32]),
    depth: usize,
) -> Tree {
    let (outputs, inner) = (derivatives.columns - 1, (1 << depth) - 1);
    let leaves = vec![0.0; (inner + 1) * outputs];
    let tree = Tree { columns: vec![0; inner], cuts: vec![0; inner], leaves };
    let sums_of = |(place, &row): (usize, &u32)| {
        let mut sums = [0.0; WIDTH];
        sums[0] = 1.0;
        sums[1..=derivatives.columns].copy_from_slice(derivatives.row(place));
        (row, sums)
    };
    let mut rows: Vec<_> = rows.iter().enumerate().map(sums_of).collect();
    let mut grower = Grower { bins, columns, outputs, tree };
    grower.grow(0, &mut rows, true);
    grower.tree
}

/// One Newton step on a `sample` of the rows and the columns. For each of those rows,
/// `derivatives` has the loss's curvature and then its gradient in each output.
pub fn grow(
    bins: Dense<u8>,
    derivatives: Dense<f32>,
    sample: (&[u32], &[u32]),
    depth: usize,
) -> Result<Tree> {
    require!(derivatives.rows == sample.0.len() && depth <= 12, "the tree's inputs do not fit");
    require!((2..16).contains(&derivatives.columns), "a tree has from 1 to 14 outputs");
    Ok(match derivatives.columns {
        ..4 => grow_as::<4>(bins, derivatives, sample, depth),
        4..8 => grow_as::<8>(bins, derivatives, sample, depth),
        _ => grow_as::<16>(bins, derivatives, sample, depth),
    })
}

/// Each row's sum of its leaves. `columns` and `cuts` have a row for each tree, and `leaves` one for
/// each leaf of each.
pub fn sum(
    bins: Dense<u8>,
    (columns, cuts): (Dense<u32>, Dense<u8>),
    leaves: Dense<f32>,
    exec: &Exec,
) -> Result<Vec<f32>> {
    let (inner, outputs) = (cuts.columns, leaves.columns);
    require!(
        (inner + 1).is_power_of_two()
            && outputs > 0
            && (columns.rows, columns.columns) == (cuts.rows, inner)
            && leaves.rows == cuts.rows * (inner + 1)
            && columns.values.iter().all(|&column| (column as usize) < bins.columns),
        "the trees do not fit together"
    );
    let mut out: Vec<f32> = zeroed(&[bins.rows, outputs], "the trees' outputs")?;
    let blocks = out.chunks_mut(BLOCK * outputs).zip(bins.values.chunks(BLOCK * bins.columns));
    exec.for_each(blocks, |(out, block)| {
        for tree in 0..cuts.rows {
            let (columns, cuts, mut nodes) = (columns.row(tree), cuts.row(tree), [0; BLOCK]);
            for _ in 0..(inner + 1).ilog2() {
                for (node, row) in nodes.iter_mut().zip(block.chunks_exact(bins.columns)) {
                    *node = 2 * *node + 1 + usize::from(row[columns[*node] as usize] > cuts[*node]);
                }
            }
            for (out, node) in out.chunks_exact_mut(outputs).zip(nodes) {
                let leaf = leaves.row(tree * (inner + 1) + node - inner);
                out.iter_mut().zip(leaf).for_each(|(sum, value)| *sum += value);
            }
        }
        Ok(())
    })?;
    Ok(out)
}

/// For each value, how many of its column's ascending `edges` are below it.
pub fn bins(x: Dense<f32>, edges: Dense<f32>, exec: &Exec) -> Result<Vec<u8>> {
    require!(
        x.columns > 0 && (edges.rows, edges.columns) == (x.columns, BINS - 1),
        "the edges do not fit"
    );
    let mut out: Vec<u8> = zeroed(&[x.rows, x.columns], "the bins")?;
    let step = 256 * x.columns;
    exec.for_each(out.chunks_mut(step).zip(x.values.chunks(step)), |(out, values)| {
        for (column, edges) in edges.values.as_chunks::<{ BINS - 1 }>().0.iter().enumerate() {
            for (bin, &value) in out.iter_mut().zip(values).skip(column).step_by(x.columns) {
                *bin = edges.partition_point(|&edge| edge < value).to_le_bytes()[0];
            }
        }
        Ok(())
    })?;
    Ok(out)
}
