//! Sums of powers of a sparse matrix, times many columns.
//!
//! Nearly all the time goes into reading a neighbour's row from memory. So rows are kept in
//! bfloat16, the upper half of a float, and only a panel of columns is worked on at a time. Sums
//! are single precision, in registers, and in the order of the arcs: results repeat exactly.

use std::ops::Range;

use crate::error::require;
use crate::exec::{pieces, ranges};
use crate::graph::{Graph, balanced_rows};
use crate::lanes::{LANES, Lanes, with_lanes};
use crate::memory::zeroed;
use crate::products::Dense;
use crate::simd::{prefetch, vectorized};
use crate::{Exec, Result};

/// A cache line of a row. Word `k` holds value `2k` in its lower half, and the next above it.
type Line = [u32; LANES];
/// Arcs between a prefetch and its use.
const AHEAD: usize = 24;

/// The matrix whose row `i` is `scale[i]` times the arcs' values and `own[i]` on the diagonal.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// The arcs.
    pub graph: &'a Graph,
    /// One for each arc; 1 if absent.
    pub values: Option<&'a [f32]>,
    /// One for each node.
    pub own: &'a [f32],
    /// One for each node.
    pub scale: &'a [f32],
}

/// The columns to multiply.
#[derive(Clone, Copy)]
pub enum Signal<'a> {
    /// A matrix, with each row times its factor.
    Rows(Dense<'a, f32>, &'a [f32]),
    /// Row `i` has `values[c]` in the column `c = columns[i]`, if there is one. The logarithm of
    /// 1 plus the result is returned.
    Marks {
        /// One for each node.
        columns: &'a [u32],
        /// One for each column.
        values: &'a [f32],
    },
    /// Row `i` has 1 or -1 for each bit of its word.
    Signs(&'a [u32]),
}

/// Rounds to bfloat16, in the upper half. Values are far from overflowing.
#[inline(always)]
fn rounded(value: f32) -> u32 {
    value.to_bits().wrapping_add(0x8000) & 0xffff_0000
}

/// `ln(1 + x)` for `x >= 0`, to about four digits, in operations that vectorise.
#[inline(always)]
fn log1p(x: f32) -> f32 {
    let bits = (1.0 + x).to_bits();
    let exponent = ((bits >> 23).cast_signed() - 127) as f32;
    let rest =
        if exponent == 0.0 { x } else { f32::from_bits(bits & 0x7f_ffff | 0x3f80_0000) - 1.0 };
    let t = rest / (2.0 + rest);
    exponent * std::f32::consts::LN_2 + 2.0 * t * (1.0 + t * t * (1.0 / 3.0 + t * t / 5.0))
}

/// A row of a panel: the even and the odd values of each line.
struct Sums<V, const LINES: usize>([[V; 2]; LINES]);

impl<V: Lanes, const LINES: usize> Sums<V, LINES> {
    #[inline(always)]
    fn add(&mut self, factor: f32, row: &[Line; LINES]) {
        let factor = V::splat(factor);
        for (sums, line) in self.0.iter_mut().zip(row) {
            let [even, odd] = V::halves(line);
            *sums = [sums[0].add(factor.mul(even)), sums[1].add(factor.mul(odd))];
        }
    }

    #[inline(always)]
    fn store(&self, row: &mut [Line]) {
        for (sums, line) in self.0.iter().zip(row) {
            let (even, odd) = (sums[0].to_array(), sums[1].to_array());
            *line = std::array::from_fn(|k| rounded(even[k]) >> 16 | rounded(odd[k]));
        }
    }
}

impl Signal<'_> {
    /// Writes some columns of row `i`, in bfloat16.
    #[inline(always)]
    fn fill(&self, i: usize, columns: Range<usize>, row: &mut [u16]) {
        let half = |value: f32| (rounded(value) >> 16) as u16;
        row.fill(0);
        match *self {
            Self::Rows(x, factors) => {
                let values = &x.row(i)[columns];
                row.iter_mut().zip(values).for_each(|(to, value)| *to = half(factors[i] * value));
            }
            Self::Marks { columns: marked, values } => {
                if columns.contains(&(marked[i] as usize)) {
                    row[marked[i] as usize - columns.start] = half(values[marked[i] as usize]);
                }
            }
            Self::Signs(words) => {
                for (to, bit) in row.iter_mut().zip(columns) {
                    *to = half(if words[i] >> bit & 1 == 1 { 1.0 } else { -1.0 });
                }
            }
        }
    }
}

/// Rows that start on a cache line's boundary.
fn aligned<const LINES: usize>(words: &mut [u32], rows: usize) -> &mut [[Line; LINES]] {
    let skip = words.as_ptr().align_offset(64);
    bytemuck::cast_slice_mut(&mut words[skip..][..rows * LINES * LANES])
}

/// One product: `inner * step(from) + outer * x`.
#[derive(Clone, Copy)]
struct Hop<'a, const LINES: usize> {
    step: Step<'a>,
    from: &'a [[Line; LINES]],
    x: &'a [[Line; LINES]],
    inner: f32,
    outer: f32,
}

impl<const LINES: usize> Hop<'_, LINES> {
    #[inline(always)]
    fn rows<'t, V: Lanes>(self, rows: Range<usize>, to: impl Iterator<Item = &'t mut [Line]>) {
        let Step { graph, values, own, scale } = self.step;
        let (indptr, indices) = (graph.indptr(), graph.indices());
        for (i, to) in rows.zip(to) {
            let mut sums = Sums([[V::splat(0.0); 2]; LINES]);
            let factor = self.inner * scale[i];
            for arc in indptr[i]..indptr[i + 1] {
                let later = indices.get(arc + AHEAD).map_or(0, |&v| v as usize);
                for line in 0..LINES {
                    prefetch(self.from.as_flattened(), later * LINES + line);
                }
                let weight = values.map_or(factor, |values| factor * values[arc]);
                sums.add(weight, &self.from[indices[arc] as usize]);
            }
            if own[i] != 0.0 {
                sums.add(factor * own[i], &self.from[i]);
            }
            if self.outer != 0.0 {
                sums.add(self.outer, &self.x[i]);
            }
            sums.store(to);
        }
    }
}

struct Job<'a> {
    step: Step<'a>,
    signal: Signal<'a>,
    weights: &'a [f32],
    items: Vec<Range<usize>>,
    exec: &'a Exec<'a>,
}

impl Job<'_> {
    /// Writes the product at `offset` in rows that are `stride` lines apart.
    fn hop<const LINES: usize>(
        &self,
        hop: Hop<LINES>,
        to: &mut [Line],
        [stride, offset]: [usize; 2],
    ) -> Result<()> {
        let parts = pieces(to, self.items.iter().map(|rows| rows.len() * stride));
        self.exec.for_each(parts.into_iter().zip(&self.items), |(to, rows)| {
            let to = to.chunks_exact_mut(stride).map(|row| &mut row[offset..]);
            with_lanes!(V => hop.rows::<V>(rows.clone(), to));
            Ok(())
        })
    }

    /// Horner's rule for one panel, into `out` at a stride and an offset as for `hop`.
    fn panel<const LINES: usize>(
        &self,
        columns: Range<usize>,
        buffers: &mut [Vec<u32>; 3],
        (out, place): (&mut [Line], [usize; 2]),
        is_last: bool,
    ) -> Result<()> {
        let n = self.step.graph.num_nodes();
        let [x, from, to] = buffers;
        let x = aligned::<LINES>(x, n);
        self.exec.for_each(x.chunks_mut(4096).zip(ranges(n, 4096)), |(x, rows)| {
            vectorized(
                #[inline(always)]
                || {
                    for (row, i) in x.iter_mut().zip(rows) {
                        self.signal.fill(
                            i,
                            columns.clone(),
                            bytemuck::cast_slice_mut(&mut row[..]),
                        );
                    }
                },
            );
            Ok(())
        })?;
        let last = self.weights.len() - 1;
        for power in (0..last).rev() {
            let (input, inner) = if power + 1 == last {
                (&*x, self.weights[last])
            } else {
                (&*aligned::<LINES>(from, n), 1.0)
            };
            let hop = Hop { step: self.step, from: input, x, inner, outer: self.weights[power] };
            if power == 0 {
                if is_last {
                    *to = Vec::new(); // the result takes its place in memory
                }
                self.hop(hop, out, place)?;
            } else {
                self.hop(hop, aligned::<LINES>(to, n).as_flattened_mut(), [LINES, 0])?;
                std::mem::swap(from, to);
            }
            self.exec.advance(1);
        }
        Ok(())
    }
}

/// `Σ weights[h] · stepʰ · signal` for some of its columns, in bfloat16.
///
/// Rows are padded with zeros to a multiple of 32 values.
pub fn smooth(
    step: Step,
    signal: Signal,
    columns: Range<usize>,
    weights: &[f32],
    exec: &Exec,
) -> Result<Vec<u32>> {
    let (n, width) = (step.graph.num_nodes(), columns.len());
    let last = columns.end;
    let fits = match signal {
        Signal::Rows(x, factors) => x.rows == n && factors.len() == n && last <= x.columns,
        Signal::Marks { columns, values } => columns.len() == n && last <= values.len(),
        Signal::Signs(words) => words.len() == n && last <= 32,
    };
    require!(
        fits && weights.len() > 1
            && step.own.len() == n
            && step.scale.len() == n
            && step.values.is_none_or(|values| values.len() == step.graph.indices().len()),
        "the arrays of a smoothing do not fit the graph"
    );
    let stride = width.div_ceil(2 * LANES);
    let mut out: Vec<u32> = zeroed(&[n, stride, LANES], "the smoothed columns")?;
    // Wider panels read the arcs less often, which pays while their rows are often in the cache.
    let lines = if n < 1 << 19 { 4 } else { 2 };
    let buffer = || zeroed(&[n + 1, stride.min(lines), LANES], "the smoothed columns");
    let mut buffers = [buffer()?, buffer()?, buffer()?];
    let items = balanced_rows(step.graph.indptr(), 1 << 15);
    let job = Job { step, signal, weights, items, exec };
    let panels = ranges(width, 2 * LANES * lines);
    exec.expect(panels.len() * (weights.len() - 1));
    for panel in panels {
        let out = (out.as_chunks_mut().0, [stride, panel.start / (2 * LANES)]);
        let is_last = panel.end == width;
        let columns = columns.start + panel.start..columns.start + panel.end;
        match columns.len().div_ceil(2 * LANES) {
            1 => job.panel::<1>(columns, &mut buffers, out, is_last)?,
            2 => job.panel::<2>(columns, &mut buffers, out, is_last)?,
            3 => job.panel::<3>(columns, &mut buffers, out, is_last)?,
            _ => job.panel::<4>(columns, &mut buffers, out, is_last)?,
        }
    }
    if matches!(signal, Signal::Marks { .. }) {
        exec.for_each(out.chunks_mut(1 << 18), |words| {
            vectorized(
                #[inline(always)]
                || {
                    let log = |half: u32| rounded(log1p(f32::from_bits(half)));
                    words.iter_mut().for_each(|w| *w = log(*w << 16) >> 16 | log(*w & !0xffff));
                },
            );
            Ok(())
        })?;
    }
    Ok(out)
}
