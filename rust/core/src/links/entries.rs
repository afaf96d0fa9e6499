//! Inner products between given rows of sparse matrices.
//!
//! Terms are added in the order of their columns, whichever way they are found. So a product does
//! not depend on the pairs around it, nor on which row is on the left.

use super::AHEAD;
use crate::error::require;
use crate::memory::zeroed;
use crate::products::Sparse;
use crate::simd::{prefetch, prefetch_all};
use crate::{Exec, Result, narrow};

/// The most matrices on the left.
pub const MOST_LEFTS: usize = 4;
/// A row that is this many times as long as the other is searched, and not read.
const LOPSIDED: usize = 24;
/// Pairs in one item of the parallel loop.
const ITEM: usize = 4096;

type Sums = [f32; MOST_LEFTS];

/// The product of two rows, in about as many steps as the shorter has entries.
fn searched<'a>(first: (&'a [u32], &'a [f32]), second: (&'a [u32], &'a [f32])) -> f32 {
    let (short, long) =
        if first.0.len() < second.0.len() { (first, second) } else { (second, first) };
    let term = |(column, value)| Some(value * long.1[long.0.binary_search(column).ok()?]);
    short.0.iter().zip(short.1).filter_map(term).fold(0.0, |sum, term: f32| sum + term)
}

/// One row of each left matrix, laid out so that any column's values are found without a branch.
struct Spread {
    /// For each column, its place in `values`. Place 0 holds zeros.
    places: Vec<u32>,
    values: Vec<Sums>,
}

impl Spread {
    fn fill(&mut self, lefts: &[Sparse<f32>], row: usize) {
        for (which, left) in lefts.iter().enumerate() {
            let (columns, values) = left.row(row);
            for (&column, &value) in columns.iter().zip(values) {
                let place = &mut self.places[column as usize];
                if *place == 0 {
                    *place = narrow(self.values.len());
                    self.values.push(Sums::default());
                }
                self.values[*place as usize][which] = value;
            }
        }
    }

    fn clear(&mut self, lefts: &[Sparse<f32>], row: usize) {
        for &column in lefts.iter().flat_map(|left| left.row(row).0) {
            self.places[column as usize] = 0;
        }
        self.values.truncate(1);
    }

    fn times(&self, (columns, values): (&[u32], &[f32])) -> Sums {
        columns.iter().zip(values).fold(Sums::default(), |sums, (&column, value)| {
            let own = self.values[self.places[column as usize] as usize];
            std::array::from_fn(|which| sums[which] + own[which] * value)
        })
    }
}

/// Starts loading the rows of the pairs that follow `pair`.
fn look_ahead(matrix: &Sparse<f32>, rows: &[u32], pair: usize) {
    if let Some(&far) = rows.get(pair + 2 * AHEAD) {
        prefetch(matrix.indptr, far as usize);
        let (columns, values) = matrix.row(rows[pair + AHEAD] as usize);
        prefetch_all(columns);
        prefetch_all(values);
    }
}

/// For each pair `i`, the products of row `from[i]` of each left matrix with row `to[i]` of the
/// right one, padded to [`MOST_LEFTS`]. It is quickest where equal `from` follow each other.
pub fn entries(
    lefts: &[Sparse<f32>],
    right: Sparse<f32>,
    (from, to): (&[u32], &[u32]),
    exec: &Exec,
) -> Result<Vec<f32>> {
    require!(
        lefts.len() <= MOST_LEFTS
            && lefts.iter().all(|left| left.columns == right.columns)
            && from.len() == to.len(),
        "the pairs and the matrices do not fit"
    );
    let mut out: Vec<f32> = zeroed(&[from.len(), MOST_LEFTS], "the pairs' statistics")?;
    let items = out.as_chunks_mut().0.chunks_mut(ITEM).zip(from.chunks(ITEM).zip(to.chunks(ITEM)));
    let empty = || Spread { places: vec![0; right.columns], values: vec![Sums::default()] };
    exec.for_each_with(items, empty, |spread, (out, (from, to))| {
        let mut first = 0;
        for run in from.chunk_by(|a, b| a == b) {
            let (row, pairs) = (run[0] as usize, first..first + run.len());
            lefts.iter().for_each(|left| look_ahead(left, from, first));
            first = pairs.end;
            let own: usize = lefts.iter().map(|left| left.row(row).0.len()).sum();
            let others: usize = pairs.clone().map(|i| right.row(to[i] as usize).0.len()).sum();
            let is_spread = own <= LOPSIDED * others;
            if is_spread {
                spread.fill(lefts, row);
            }
            for pair in pairs {
                look_ahead(&right, to, pair);
                let other = right.row(to[pair] as usize);
                if is_spread && other.0.len() <= LOPSIDED * own {
                    out[pair] = spread.times(other);
                } else {
                    for (sum, left) in out[pair].iter_mut().zip(lefts) {
                        *sum = searched(left.row(row), other);
                    }
                }
            }
            if is_spread {
                spread.clear(lefts, row);
            }
        }
        Ok(())
    })?;
    Ok(out)
}
