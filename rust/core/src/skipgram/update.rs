//! One step of gradient ascent, for two centres against their contexts and negatives.
//!
//! With `u` a centre's input row and `v` the others' output rows, the objective is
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

/// One of a step's two centres.
#[derive(Clone, Copy)]
pub(super) struct Centre {
    pub(super) row: u32,
    /// A bit for each of the step's places that is its context.
    pub(super) contexts: u32,
    /// How many draws each negative stands for.
    pub(super) weight: f32,
}

/// What a step works on. A row is given by the number of its first line. Two centres that are
/// neighbours in the text share nearly all rows, which are then read and written once for both.
pub(super) struct Step {
    /// The pool's mean, some places of the text, and the negatives. The mean is stored times
    /// [`POOL_ROOT`], which makes the same update right for it as for the other rows.
    others: [u32; 2 * MOST_OTHERS],
    places: usize,
    negatives: usize,
    /// How much of the mean's `σ` is taken as typical of the negatives.
    trust: f32,
    rate: f32,
    lines: usize,
}

/// For each centre, a value for each other row.
type Each<T> = [[T; MOST_OTHERS]; 2];

/// Runs the body for blocks of these numbers of lines that cover a row, and fit in registers.
macro_rules! for_blocks {
    ($lines:expr, [$($count:literal),*], |$offset:ident, $size:ident| $body:expr) => {
        let mut $offset = 0;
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

/// `set` in the lanes whose bit is set, and `clear` in the others.
#[inline(always)]
fn by_bits<L: Lanes>(bits: u32, set: f32, clear: f32) -> L {
    L::new(from_fn(|lane| select(bits & (1 << lane) != 0, set, clear)))
}

impl Step {
    /// A step with the pool's mean, and nothing else yet. A row has `lines` lines.
    #[inline(always)]
    pub(super) fn new(mean: u32, pool: &[u32; POOL], rate: f32, lines: usize) -> Self {
        // The mean hands its change to the pool late. A hub that fills much of the pool would get
        // it many times over and overshoot, so there it is trusted less; any share is unbiased.
        let alike: u32 =
            pool.iter().map(|a| pool.iter().map(|b| u32::from(a == b)).sum::<u32>()).sum();
        let trust = POOL as f32 / alike as f32;
        Self { others: [mean; 2 * MOST_OTHERS], places: 0, negatives: 0, trust, rate, lines }
    }

    /// Chooses the places and the negatives, each as a list and how many of it to take. A list must
    /// have at least [`MOST_OTHERS`] entries, since a copy of a fixed size is much the quickest.
    #[inline(always)]
    pub(super) fn choose(&mut self, places: (&[u32], usize), negatives: (&[u32], usize)) {
        (self.places, self.negatives) = (places.1, negatives.1);
        self.others[1..][..MOST_OTHERS].copy_from_slice(&places.0[..MOST_OTHERS]);
        self.others[1 + places.1..][..MOST_OTHERS].copy_from_slice(&negatives.0[..MOST_OTHERS]);
    }

    #[inline(always)]
    fn others(&self) -> &[u32] {
        &self.others[..1 + self.places + self.negatives]
    }

    /// Takes the step. `products` is scratch space.
    #[inline(always)]
    pub(super) fn take<L: Lanes>(
        &self,
        centres: [Centre; 2],
        rows: &mut [Line],
        products: &mut Each<L>,
    ) {
        let own = [centres[0].row as usize, centres[1].row as usize];
        for_blocks!(self.lines, [8, 4, 2, 1], |offset, N| self
            .multiply::<L, N>(own, rows, offset, products));
        let factors = [
            self.factors(centres[0], &mut products[0]),
            self.factors(centres[1], &mut products[1]),
        ];
        for_blocks!(self.lines, [4, 2, 1], |offset, N| self
            .ascend::<L, N>(own, rows, offset, &factors));
    }

    /// Adds one block's share of each inner product, lane by lane.
    #[inline(always)]
    fn multiply<L: Lanes, const N: usize>(
        &self,
        own: [usize; 2],
        rows: &mut [Line],
        offset: usize,
        products: &mut Each<L>,
    ) {
        let centres: [[L; N]; 2] =
            [load(block(rows, own[0] + offset)), load(block(rows, own[1] + offset))];
        for (j, &other) in (0..MOST_OTHERS).zip(self.others()) {
            not_this_loop();
            let other: [L; N] = load(block(rows, other as usize + offset));
            for c in 0..2 {
                let mut terms = centres[c];
                for i in 0..N {
                    terms[i] = terms[i].mul(other[i]);
                }
                for half in [4, 2, 1] {
                    for i in 0..half.min(N.saturating_sub(half)) {
                        terms[i] = terms[i].add(terms[i + half]);
                    }
                }
                products[c][j] = if offset == 0 { terms[0] } else { products[c][j].add(terms[0]) };
            }
        }
    }

    /// The learning rate times the objective's slope in each of a centre's inner products.
    #[inline(always)]
    fn factors<L: Lanes>(
        &self,
        centre: Centre,
        products: &mut [L; MOST_OTHERS],
    ) -> [f32; MOST_OTHERS] {
        let contexts = centre.contexts << 1;
        let negatives = ((1 << self.negatives) - 1) << (1 + self.places);
        let (rate, heavy) = (self.rate, self.rate * centre.weight);
        products[0] = products[0].mul(L::splat(1.0 / POOL_ROOT));
        let (mut typical, mut factors) = (0.0, [L::splat(0.0); 2]);
        for (group, products) in products.as_chunks::<LANES>().0.iter().enumerate() {
            if group == 0 || self.others().len() > LANES {
                let (chances, first) = (sigmoid(totals(products)), group * LANES);
                if group == 0 {
                    typical = self.trust * chances.to_array()[0];
                }
                let size = by_bits::<L>(contexts >> first, rate, 0.0).add(by_bits(
                    negatives >> first,
                    heavy,
                    0.0,
                ));
                factors[group] =
                    by_bits::<L>(contexts >> first, 1.0, typical).sub(chances).mul(size);
            }
        }
        let push = heavy * self.negatives as f32 * typical;
        // Rows that all point one way would grow without bound under a longer step.
        let length = 2.0 * (push - total(factors[0].add(factors[1])));
        factors[0] = factors[0].add(by_bits(1, -push / POOL_ROOT, 0.0));
        if length > 1.0 {
            std::hint::black_box(()); // a branch, so that the usual step does not wait for `length`
            factors = [factors[0].div(L::splat(length)), factors[1].div(L::splat(length))];
        }
        bytemuck::cast([factors[0].to_array(), factors[1].to_array()])
    }

    /// Moves each other row along the centres by its factors, and the centres along them.
    #[inline(always)]
    fn ascend<L: Lanes, const N: usize>(
        &self,
        own: [usize; 2],
        rows: &mut [Line],
        offset: usize,
        factors: &Each<f32>,
    ) {
        let centres: [[L; N]; 2] =
            [load(block(rows, own[0] + offset)), load(block(rows, own[1] + offset))];
        let mut moves = [[L::splat(0.0); N]; 2];
        for (j, &other) in (0..MOST_OTHERS).zip(self.others()) {
            not_this_loop();
            let other = block::<N>(rows, other as usize + offset);
            let (first, second) = (L::splat(factors[0][j]), L::splat(factors[1][j]));
            for i in 0..N {
                let old = L::new(other[i].0);
                moves[0][i] = moves[0][i].add(first.mul(old));
                moves[1][i] = moves[1][i].add(second.mul(old));
                other[i].0 =
                    old.add(first.mul(centres[0][i])).add(second.mul(centres[1][i])).to_array();
            }
        }
        for c in 0..2 {
            let row = block::<N>(rows, own[c] + offset);
            for i in 0..N {
                row[i].0 = L::new(row[i].0).add(moves[c][i]).to_array();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::with_lanes;
    use crate::rng::Stream;
    use crate::{narrow, single};

    #[test]
    fn a_step_follows_the_formula() {
        let (mut stream, rate) = (Stream::new(0, 0), 0.004);
        for (lines, places, negatives, size) in [(1, 2, 1, 4.0), (8, 9, 6, 1.0), (15, 21, 10, 0.7)]
        {
            let (dim, count) = (lines * LANES, 3 + places + negatives);
            let mut random = || single((stream.unit() - 0.5) * size);
            let mut rows: Vec<_> =
                (0..lines * count).map(|_| Line(from_fn(|_| random()))).collect();
            let centres =
                [(0, 0x15_5555, 7.0), (lines, 0x0f_0f0e, 4.0)].map(|(row, bits, weight)| Centre {
                    row: narrow(row),
                    contexts: bits & ((1 << places) - 1),
                    weight,
                });

            // Rows 0 and 1 are the centres, and row 2 is the pool's mean times 8.
            let old: Vec<f64> = rows.iter().flat_map(|line| line.0).map(f64::from).collect();
            let mut expected = old.clone();
            for (c, centre) in centres.iter().enumerate() {
                let product = |row: usize| {
                    (0..dim).map(|i| old[c * dim + i] * old[row * dim + i]).sum::<f64>()
                };
                let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
                let (typical, weight) = (sigmoid(product(2) / 8.0), f64::from(centre.weight));
                for row in 2..count {
                    let slope = match row {
                        2 => -weight * negatives as f64 * typical / 8.0,
                        _ if row >= 3 + places => -weight * (sigmoid(product(row)) - typical),
                        _ if centre.contexts >> (row - 3) & 1 == 1 => 1.0 - sigmoid(product(row)),
                        _ => 0.0,
                    };
                    for i in 0..dim {
                        expected[c * dim + i] += rate * slope * old[row * dim + i];
                        expected[row * dim + i] += rate * slope * old[c * dim + i];
                    }
                }
            }

            let others: Vec<u32> = (3..99).map(|row| narrow(row * lines)).collect();
            let mut step = Step::new(narrow(2 * lines), &from_fn(narrow), single(rate), lines);
            step.choose((&others, places), (&others[places..], negatives));
            with_lanes!(L => step.take(centres, &mut rows, &mut [[L::splat(0.0); MOST_OTHERS]; 2]));
            for (found, expected) in rows.iter().flat_map(|line| line.0).zip(expected) {
                assert!((f64::from(found) - expected).abs() < 3e-6, "{found} for {expected}");
            }
        }
    }
}
