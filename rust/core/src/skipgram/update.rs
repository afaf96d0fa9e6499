//! One step of gradient ascent, for one centre against its contexts and negatives.
//!
//! With `u` the centre's input row and `v` the others' output rows, the objective is
//! `sum log σ(u·v)` over the contexts plus `weight * sum log σ(-u·v)` over the negatives
//! (Mikolov et al. 2013, Eq. 4). Every vector level does the same operations in the same order.
//!
//! A few heavy negatives are far noisier than many light ones. So the step takes the exact
//! gradient at the mean row of the pool that they come from, and asks of them only how their `σ`
//! differs from that row's. Its expectation stays the same: the mean is a control variate.

use std::array::from_fn;
use std::hint::select_unpredictable as select;

use bytemuck::{Pod, Zeroable};

use crate::lanes::{LANES, Lanes};
use crate::narrow;
use crate::simd::not_this_loop;

/// The most rows that a centre meets in one step.
pub(super) const MOST_OTHERS: usize = 2 * LANES;

/// The negatives of a task come from a pool of this many draws.
pub(super) const POOL: usize = 64;
pub(super) const POOL_ROOT: f32 = 8.0;

/// One cache line of a row. A row is padded with zeros to whole lines.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Line(pub(super) [f32; LANES]);

// SAFETY: it is 64 bytes of floats, with no padding.
unsafe impl Zeroable for Line {}
// SAFETY: as above.
unsafe impl Pod for Line {}

/// What a step works on. A row is given by the number of its first line.
pub(super) struct Step {
    centre: u32,
    /// The pool's mean, the contexts, and the negatives. The mean is stored times [`POOL_ROOT`],
    /// which makes the same update right for it as for the other rows.
    others: [u32; 2 * MOST_OTHERS],
    contexts: u32,
    negatives: u32,
    /// How many draws each negative stands for.
    weight: f32,
    /// How much of the mean's `σ` is taken as typical of the negatives.
    trust: f32,
    /// The learning rate times the objective's slope in each inner product.
    factors: [[f32; LANES]; 2],
}

/// Runs the body for blocks of 8, 4, 2 and 1 lines that cover a row, which then fit in registers.
macro_rules! for_blocks {
    ($lines:expr, |$offset:ident, $size:ident| $body:expr) => {
        let mut $offset = 0;
        for_blocks!(@each $lines, $offset, $size, $body, 8 4 2 1);
    };
    (@each $lines:expr, $offset:ident, $size:ident, $body:expr, $($count:literal)*) => {
        $(while $lines - $offset >= $count {
            const $size: usize = $count;
            $body;
            $offset += $count;
        })*
    };
}

#[inline(always)]
fn block<const N: usize>(rows: &mut [Line], first: usize) -> &mut [Line; N] {
    rows[first..].first_chunk_mut().expect("every row is whole")
}

#[inline(always)]
fn load<L: Lanes, const N: usize>(lines: &[Line; N]) -> [L; N] {
    let mut values = [L::splat(0.0); N];
    for i in 0..N {
        values[i] = L::new(lines[i].0);
    }
    values
}

/// The sum of each value's lanes.
#[inline(always)]
fn totals<L: Lanes>(values: &[L; LANES]) -> L {
    let mut level = *values;
    for count in [8, 4, 2, 1] {
        for i in 0..count {
            level[i] = level[2 * i].add_pairs(level[2 * i + 1]);
        }
    }
    level[0]
}

/// The sum of the lanes.
#[inline(always)]
fn total<L: Lanes>(mut values: L) -> f32 {
    for _ in 0..LANES.ilog2() {
        values = values.add_pairs(values);
    }
    values.to_array()[0]
}

/// `1 / (1 + exp(-x))` to within 1e-5, with `exp(-x)` as the 32nd power of a short series.
#[inline(always)]
fn sigmoid<L: Lanes>(x: L) -> L {
    let (one, limit) = (L::splat(1.0), 20.0);
    let small =
        x.at_most(L::splat(limit)).mul(L::splat(-1.0 / 32.0)).at_most(L::splat(limit / 32.0));
    let square = small.mul(small);
    let tail =
        L::splat(0.5).add(small.mul(L::splat(1.0 / 6.0))).add(square.mul(L::splat(1.0 / 24.0)));
    let mut power = one.add(small).add(square.mul(tail));
    for _ in 0..5 {
        power = power.mul(power);
    }
    one.div(one.add(power))
}

impl Step {
    /// A step with the pool's mean, and nothing else yet.
    #[inline(always)]
    pub(super) fn new(mean: u32, pool: &[u32; POOL]) -> Self {
        // The mean hands its change to the pool late. A hub that fills much of the pool would get
        // it many times over and overshoot, so there it is trusted less; any share is unbiased.
        let alike: u32 =
            pool.iter().map(|a| pool.iter().map(|b| u32::from(a == b)).sum::<u32>()).sum();
        let trust = POOL as f32 / alike as f32;
        let (others, factors) = ([mean; 2 * MOST_OTHERS], Default::default());
        Self { centre: 0, others, contexts: 0, negatives: 0, weight: 0.0, trust, factors }
    }

    /// Chooses the rows: the contexts before and after the centre, and the negatives, each as a
    /// list and how many of it to take. A list must have at least [`MOST_OTHERS`] entries, since
    /// a copy of a fixed size is much the quickest.
    #[inline(always)]
    pub(super) fn choose(&mut self, centre: u32, lists: [(&[u32], usize); 3], weight: f32) {
        let mut place = 1;
        for (rows, count) in lists {
            self.others[place..][..MOST_OTHERS].copy_from_slice(&rows[..MOST_OTHERS]);
            place += count;
        }
        (self.contexts, self.negatives) = (narrow(lists[0].1 + lists[1].1), narrow(lists[2].1));
        (self.centre, self.weight) = (centre, weight);
    }

    #[inline(always)]
    fn others(&self) -> &[u32] {
        &self.others[..(1 + self.contexts + self.negatives) as usize]
    }

    /// Takes the step on rows of `lines` lines. `products` is scratch space.
    #[inline(always)]
    pub(super) fn take<L: Lanes>(
        &mut self,
        rows: &mut [Line],
        lines: usize,
        rate: f32,
        products: &mut [L; MOST_OTHERS],
    ) {
        for_blocks!(lines, |offset, N| self.multiply::<L, N>(rows, offset, products));
        products[0] = products[0].mul(L::splat(1.0 / POOL_ROOT));
        let (groups, _) = products.as_chunks::<LANES>();
        let first = sigmoid(totals(&groups[0]));
        let typical = self.trust * first.to_array()[0];
        let mut factors = [self.factors_of(first, 0, typical, rate), L::splat(0.0)];
        if self.others().len() > LANES {
            factors[1] = self.factors_of(sigmoid(totals(&groups[1])), narrow(LANES), typical, rate);
        }
        self.factors = [factors[0].to_array(), factors[1].to_array()];
        let push = rate * self.weight * self.negatives as f32 * typical;
        self.factors[0][0] = -push / POOL_ROOT;
        // Rows that all point one way would grow without bound under a longer step.
        let length = push - total(factors[0].add(factors[1]));
        if length > 1.0 {
            self.factors.as_flattened_mut().iter_mut().for_each(|factor| *factor /= length);
        }
        for_blocks!(lines, |offset, N| self.ascend::<L, N>(rows, offset));
    }

    /// The factors of the contexts and negatives from `first` on, and 0 in the other lanes.
    #[inline(always)]
    fn factors_of<L: Lanes>(&self, chances: L, first: u32, typical: f32, rate: f32) -> L {
        let is_context = |lane| first + narrow(lane) <= self.contexts;
        let is_used =
            |lane| (first + narrow(lane)).wrapping_sub(1) < self.contexts + self.negatives;
        let target = L::new(from_fn(|lane| select(is_context(lane), 1.0, typical)));
        let size = L::new(from_fn(|lane| select(is_context(lane), rate, rate * self.weight)));
        let size = size.mul(L::new(from_fn(|lane| select(is_used(lane), 1.0, 0.0))));
        target.sub(chances).mul(size)
    }

    /// Adds one block's share of each inner product, lane by lane.
    #[inline(always)]
    fn multiply<L: Lanes, const N: usize>(
        &self,
        rows: &mut [Line],
        offset: usize,
        products: &mut [L],
    ) {
        let centre: [L; N] = load(block(rows, self.centre as usize + offset));
        for (&other, product) in self.others().iter().zip(products) {
            not_this_loop();
            let other: [L; N] = load(block(rows, other as usize + offset));
            let mut terms = centre;
            for i in 0..N {
                terms[i] = centre[i].mul(other[i]);
            }
            for half in [4, 2, 1] {
                for i in 0..half.min(N.saturating_sub(half)) {
                    terms[i] = terms[i].add(terms[i + half]);
                }
            }
            *product = if offset == 0 { terms[0] } else { product.add(terms[0]) };
        }
    }

    /// Moves each other row along the centre by its factor, and the centre along them.
    #[inline(always)]
    fn ascend<L: Lanes, const N: usize>(&self, rows: &mut [Line], offset: usize) {
        let centre: [L; N] = load(block(rows, self.centre as usize + offset));
        let mut moved = centre;
        for (&other, &factor) in self.others().iter().zip(self.factors.as_flattened()) {
            not_this_loop();
            let (other, factor) = (block::<N>(rows, other as usize + offset), L::splat(factor));
            for i in 0..N {
                let old = L::new(other[i].0);
                moved[i] = moved[i].add(factor.mul(old));
                other[i].0 = old.add(factor.mul(centre[i])).to_array();
            }
        }
        let row = block::<N>(rows, self.centre as usize + offset);
        for i in 0..N {
            row[i].0 = moved[i].to_array();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::with_lanes;
    use crate::rng::Stream;
    use crate::single;

    #[test]
    fn a_step_follows_the_formula() {
        let mut stream = Stream::new(0, 0);
        let (rate, weight) = (0.025, 7.0);
        for (lines, contexts, negatives, size) in
            [(1, 1, 1, 9.0), (8, 9, 6, 1.0), (15, 20, 11, 0.7)]
        {
            let (dim, count) = (lines * LANES, 2 + contexts + negatives);
            let mut random = || single((stream.unit() - 0.5) * size);
            let mut rows: Vec<_> =
                (0..lines * count).map(|_| Line(from_fn(|_| random()))).collect();

            // Row 0 is the centre, and row 1 the pool's mean times 8.
            let old: Vec<f64> = rows.iter().flat_map(|line| line.0).map(f64::from).collect();
            let product = |row: usize| (0..dim).map(|i| old[i] * old[row * dim + i]).sum::<f64>();
            let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
            let typical = sigmoid(product(1) / 8.0);
            let mut expected = old.clone();
            for row in 1..count {
                let slope = match row {
                    1 => -weight * negatives as f64 * typical / 8.0,
                    _ if row < 2 + contexts => 1.0 - sigmoid(product(row)),
                    _ => -weight * (sigmoid(product(row)) - typical),
                };
                for i in 0..dim {
                    expected[i] += rate * slope * old[row * dim + i];
                    expected[row * dim + i] += rate * slope * old[i];
                }
            }

            let others: Vec<u32> = (2..99).map(|row| narrow(row * lines)).collect();
            let lists =
                [(&others[..], 1), (&others[1..], contexts - 1), (&others[contexts..], negatives)];
            let mut step = Step::new(narrow(lines), &from_fn(narrow));
            step.choose(0, lists, single(weight));
            with_lanes!(L => step.take(&mut rows, lines, single(rate), &mut [L::splat(0.0); MOST_OTHERS]));
            for (found, expected) in rows.iter().flat_map(|line| line.0).zip(expected) {
                assert!((f64::from(found) - expected).abs() < 2e-5, "{found} for {expected}");
            }
        }
    }
}
