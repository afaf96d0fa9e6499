//! Sparse-times-dense products for the encoders. Each output row is summed by one thread in
//! input order, so results repeat exactly.

use crate::error::require;
use crate::exec::{pieces, ranges};
use crate::graph::balanced_rows;
use crate::lanes::{LANES, Lanes, with_lanes};
use crate::memory::zeroed;
use crate::simd::{prefetch_all, vectorized};
use crate::{Exec, Result};

/// Terms between a prefetch and its use.
const AHEAD: usize = 6;
/// Multiplications in one item of a parallel loop.
const ITEM: usize = 1 << 21;

/// A borrowed matrix in C order.
#[derive(Clone, Copy)]
pub struct Dense<'a, T> {
    /// `rows * columns` values.
    pub values: &'a [T],
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
}

impl<'a, T> Dense<'a, T> {
    #[inline(always)]
    pub(crate) fn row(&self, i: usize) -> &'a [T] {
        &self.values[i * self.columns..][..self.columns]
    }
}

/// A borrowed matrix in compressed sparse rows.
#[derive(Clone, Copy)]
pub struct Sparse<'a, T> {
    /// Row `i` is at `indptr[i]..indptr[i + 1]`.
    pub indptr: &'a [usize],
    /// The column of each value.
    pub indices: &'a [u32],
    /// The stored values.
    pub values: &'a [T],
    /// The number of columns.
    pub columns: usize,
}

impl<'a, T> Sparse<'a, T> {
    pub(crate) fn check(&self) -> Result<()> {
        require!(
            self.indptr.first() == Some(&0)
                && self.indptr.last() == Some(&self.indices.len())
                && self.indptr.is_sorted()
                && self.values.len() == self.indices.len()
                && all_below(self.indices, self.columns),
            "the sparse matrix's arrays do not fit together"
        );
        Ok(())
    }

    pub(crate) fn rows(&self) -> usize {
        self.indptr.len() - 1
    }

    #[inline(always)]
    pub(crate) fn row(&self, i: usize) -> (&'a [u32], &'a [T]) {
        let range = self.indptr[i]..self.indptr[i + 1];
        (&self.indices[range.clone()], &self.values[range])
    }
}

fn all_below(indices: &[u32], bound: usize) -> bool {
    let largest = vectorized(
        #[inline(always)]
        || indices.iter().fold(0, |a, &b| a.max(b)),
    );
    indices.is_empty() || (largest as usize) < bound
}

/// Columns whose sums fit in the registers.
const PANEL: usize = 4 * LANES;

/// Adds row `i` of `a @ x` to `out`.
#[inline(always)]
fn row_times_dense<V: Lanes>(a: Sparse<f32>, i: usize, x: Dense<f32>, out: &mut [f32]) {
    let rows = (a.indptr[i]..a.indptr[i + 1]).map(|entry| {
        if let Some(&later) = a.indices.get(entry + AHEAD) {
            prefetch_all(x.row(later as usize));
        }
        (a.values[entry], x.row(a.indices[entry] as usize))
    });
    if x.columns == PANEL {
        let mut sums = [V::splat(0.0); PANEL / LANES];
        for (factor, row) in rows {
            for (sum, &values) in sums.iter_mut().zip(row[..PANEL].as_chunks().0) {
                *sum = sum.add(V::splat(factor).mul(V::new(values)));
            }
        }
        for (out, sum) in out.as_chunks_mut().0.iter_mut().zip(sums) {
            *out = sum.to_array();
        }
    } else {
        for (factor, row) in rows {
            out.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
        }
    }
}

/// `a @ x`.
pub fn sparse_times_dense(a: Sparse<f32>, x: Dense<f32>, exec: &Exec) -> Result<Vec<f32>> {
    a.check()?;
    require!(a.columns == x.rows, "cannot multiply {} columns by {} rows", a.columns, x.rows);
    let mut out = zeroed(&[a.rows(), x.columns], "the product")?;
    if out.is_empty() {
        return Ok(out);
    }
    let items = balanced_rows(a.indptr, ITEM / x.columns);
    let parts = pieces(&mut out, items.iter().map(|rows| rows.len() * x.columns));
    exec.for_each(parts.into_iter().zip(items), |(out, rows)| {
        with_lanes!(V => {
            for (i, out) in rows.zip(out.chunks_exact_mut(x.columns)) {
                row_times_dense::<V>(a, i, x, out);
            }
        });
        Ok(())
    })?;
    Ok(out)
}

/// `out[into[s]] += a[from_a[s]] * b[from_b[s]]` for each term `s`, with rows multiplied
/// element by element. This is the sum of GraLSP's Eq. 6; with the roles exchanged, it is also
/// that sum's two gradients.
pub fn gated_sum(
    (a, from_a): (Dense<f32>, &[u32]),
    (b, from_b): (Dense<f32>, &[u32]),
    (rows, into): (usize, &[u32]),
    exec: &Exec,
) -> Result<Vec<f32>> {
    const BLOCK: usize = 4096;
    let (terms, width) = (into.len(), a.columns);
    require!(
        b.columns == width
            && from_a.len() == terms
            && from_b.len() == terms
            && all_below(from_a, a.rows)
            && all_below(from_b, b.rows)
            && all_below(into, rows),
        "the terms of a gated sum do not fit its tables"
    );
    let mut out = zeroed(&[rows, width], "the gated sum")?;
    if out.is_empty() {
        return Ok(out);
    }
    // Each thread looks through all terms for those of its own rows.
    let step = rows.div_ceil(exec.threads().min(terms * width / (ITEM / 4) + 1));
    exec.for_each(out.chunks_mut(step * width).zip(ranges(rows, step)), |(out, own)| {
        let mut mine = [0; BLOCK + 1];
        for block in ranges(terms, BLOCK) {
            let mut count = 0;
            for s in block {
                mine[count] = s;
                count += usize::from((into[s] as usize).wrapping_sub(own.start) < own.len());
            }
            vectorized(
                #[inline(always)]
                || {
                    for (i, &s) in mine[..count].iter().enumerate() {
                        if let Some(&later) = mine[..count].get(i + AHEAD) {
                            prefetch_all(a.row(from_a[later] as usize));
                        }
                        let out = &mut out[(into[s] as usize - own.start) * width..][..width];
                        let factors =
                            a.row(from_a[s] as usize).iter().zip(b.row(from_b[s] as usize));
                        out.iter_mut().zip(factors).for_each(|(sum, (a, b))| *sum += a * b);
                    }
                },
            );
            exec.check()?;
        }
        Ok(())
    })?;
    Ok(out)
}
