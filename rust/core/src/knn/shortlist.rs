//! For each row, the candidates that may still be among its k nearest.

use super::codes::{Block, STRIP};
use super::{Finish, Ranked, Search};
use crate::memory::zeroed;
use crate::simd::vectorized;
use crate::{Result, narrow, single};

/// Bounds the error of the estimates.
#[derive(Clone, Copy)]
pub(super) struct Margin {
    /// A point's rounding error over its norm.
    relative: f64,
    /// The metric's own rounding, as a distance.
    noise: f64,
}

impl Margin {
    /// The rounding of an estimate's single-precision arithmetic, over the sum of both squared
    /// norms: nine roundings of 2^-24, and room to spare.
    const ARITHMETIC: f64 = 1e-6;

    pub(super) fn new(relative: f64, noise: f64) -> Self {
        Self { relative, noise }
    }

    /// If `k` candidates have estimates of at most `kth`, none of the `k` nearest has an estimate
    /// above the result.
    ///
    /// The other point's norm is at most this point's norm `r` plus their distance `d`. So
    /// rounding the points moves `d` by at most `relative * (2r + d)`, and the arithmetic moves
    /// `d²` by at most `ARITHMETIC * (3r² + 2d²)`. Each counts twice: the `k` candidates may be
    /// further than they seem, and a true neighbour may seem further than it is.
    fn widen(self, kth: f32, squared_norm: f32) -> f32 {
        let arithmetic = 3.0 * Self::ARITHMETIC * f64::from(squared_norm) + 1e-36;
        let rounding = 4.0 * self.relative * f64::from(squared_norm).sqrt() + 2.0 * self.noise;
        let distance = (f64::from(kth) + arithmetic).sqrt() + rounding;
        single(
            (distance * (1.0 + 3.0 * self.relative + 4.0 * Self::ARITHMETIC)).powi(2) + arithmetic,
        )
    }
}

/// The shortlists of a group of rows. Whatever the order in which candidates arrive, each list
/// ends up holding the `k` that are nearest by the metric.
pub(super) struct Shortlists<'a> {
    search: &'a Search<'a>,
    margin: Margin,
    /// Whether a candidate may arrive twice.
    repeats: bool,
    capacity: usize,
    /// The row and the squared norm of each list's point.
    owners: Vec<(u32, f32)>,
    /// Only an estimate up to this is worth offering.
    pub(super) limits: Vec<[f32; STRIP]>,
    lens: Vec<u32>,
    /// The estimate's bits above the candidate's row, so that they sort as integers.
    entries: Vec<u64>,
}

fn estimate_of(entry: u64) -> f32 {
    f32::from_bits((entry >> 32) as u32)
}

#[expect(clippy::cast_possible_truncation)]
fn row_of(entry: u64) -> u32 {
    entry as u32
}

/// Moves the entries that pass to the front, and counts them.
#[inline(always)]
fn keep(entries: &mut [u64], mut passes: impl FnMut(u64) -> bool) -> usize {
    let mut kept = 0;
    for i in 0..entries.len() {
        entries[kept] = entries[i];
        kept += usize::from(passes(entries[i]));
    }
    kept
}

/// An estimate that at least `k` entries do not exceed, and not many more. Counting in vector
/// lanes a few times beats a selection's unpredictable branches.
#[inline(always)]
fn cutoff(entries: &[u64], k: usize, slack: usize) -> f32 {
    let (mut low, mut high) =
        entries.iter().fold((u64::MAX, 0), |(low, high), &e| (low.min(e), high.max(e)));
    (low, high) = (low >> 32, high >> 32);
    let (mut below, mut above) = (0, entries.len());
    for round in 0.. {
        if low >= high || above <= k + slack {
            break;
        }
        // Interpolation is quick on smooth data; bisection bounds the worst case.
        let (wanted, among) = ((k + slack / 2 - below) as u64, (above - below) as u64);
        let guess =
            low + if round % 3 == 2 { (high - low) / 2 } else { (high - low) * wanted / among };
        let bound = (guess + 1) << 32;
        let count = entries.iter().filter(|&&e| e.cast_signed() < bound.cast_signed()).count();
        if count >= k {
            (high, above) = (guess, count);
        } else {
            (low, below) = (guess + 1, count);
        }
    }
    estimate_of(high << 32)
}

impl<'a> Shortlists<'a> {
    pub(super) fn new(
        search: &'a Search,
        margin: Margin,
        repeats: bool,
        owners: Vec<(u32, f32)>,
    ) -> Result<Self> {
        let capacity = (search.k + (search.k * 3 / 4).max(12)).next_multiple_of(8);
        Ok(Self {
            search,
            margin,
            repeats,
            capacity,
            limits: vec![[f32::INFINITY; STRIP]; owners.len().div_ceil(STRIP)],
            lens: vec![0; owners.len()],
            entries: zeroed(&[owners.len(), capacity], "the search's shortlists")?,
            owners,
        })
    }

    pub(super) fn of_block(
        search: &'a Search,
        margin: Margin,
        repeats: bool,
        block: &Block,
    ) -> Result<Self> {
        let owners = block.names.iter().copied().zip(block.norms.as_flattened().iter().copied());
        Self::new(search, margin, repeats, owners.take(block.len).collect())
    }

    #[inline(always)]
    pub(super) fn limit(&self, i: usize) -> f32 {
        self.limits.as_flattened()[i]
    }

    /// Notes that `k` candidates of list `i` have estimates of at most `kth`.
    #[inline(always)]
    pub(super) fn lower_limit(&mut self, i: usize, kth: f32) {
        let limit = &mut self.limits.as_flattened_mut()[i];
        *limit = limit.min(self.margin.widen(kth.max(0.0), self.owners[i].1));
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, i: usize, estimate: f32, row: u32) {
        let bits = estimate.to_bits().cast_signed().max(0).cast_unsigned();
        let len = self.lens[i] as usize;
        self.entries[i * self.capacity + len] = u64::from(bits) << 32 | u64::from(row);
        self.lens[i] += 1;
        if len + 1 == self.capacity {
            self.make_room(i);
        }
    }

    /// Drops what the estimates alone rule out, leaving at most `slack` more than need stay.
    #[inline(never)]
    pub(super) fn tighten(&mut self, i: usize, slack: usize) {
        let (k, start) = (self.search.k, i * self.capacity);
        let mut len = self.lens[i] as usize;
        vectorized(
            #[inline(always)]
            || {
                if self.repeats {
                    len = drop_repeats(&mut self.entries[start..start + len]);
                }
                if len >= k {
                    self.lower_limit(i, cutoff(&self.entries[start..start + len], k, slack));
                    let limit = self.limit(i);
                    len = keep(&mut self.entries[start..start + len], |entry| {
                        estimate_of(entry) <= limit
                    });
                }
            },
        );
        self.lens[i] = narrow(len);
    }

    #[inline(never)]
    fn make_room(&mut self, i: usize) {
        let k = self.search.k;
        self.tighten(i, k / 8);
        if self.lens[i] as usize + 4 > self.capacity {
            // Too close to tell apart by estimate: the metric decides.
            let mut ranked = Vec::new();
            self.rescore(i, &mut ranked);
            let last = *ranked.clone().select_nth_unstable(k - 1).1;
            let mut ranks = ranked.into_iter();
            let entries = &mut self.entries[i * self.capacity..][..self.lens[i] as usize];
            self.lens[i] = narrow(keep(entries, |_| ranks.next() <= Some(last)).min(k));
        }
    }

    fn rescore(&self, i: usize, ranked: &mut Vec<Ranked>) {
        let entries = &self.entries[i * self.capacity..][..self.lens[i] as usize];
        ranked.clear();
        ranked.extend(entries.iter().map(|&entry| Ranked::new(0.0, row_of(entry))));
        self.search.space.rescore(self.owners[i].0, ranked);
    }

    /// The candidates of list `i`, ranked by the metric.
    pub(super) fn rank(&mut self, i: usize, ranked: &mut Vec<Ranked>) {
        self.tighten(i, 0);
        self.rescore(i, ranked);
        ranked.sort_unstable();
    }

    pub(super) fn finish(&mut self, finish: Finish) -> Result<()> {
        let mut ranked = Vec::new();
        for i in 0..self.owners.len() {
            self.rank(i, &mut ranked);
            finish(self.owners[i].0, &mut ranked)?;
            if i % 16 == 15 {
                self.search.exec.check()?;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn drop_repeats(entries: &mut [u64]) -> usize {
    if entries.len() > 32 {
        entries.sort_unstable();
        let mut last = u64::MAX;
        return keep(entries, |entry| std::mem::replace(&mut last, entry) != entry);
    }
    let mut all = [u64::MAX; 32];
    all[..entries.len()].copy_from_slice(entries);
    let mut position = 0;
    keep(entries, |entry| {
        let equal = (0..32).fold(0_u32, |bits, i| bits | u32::from(all[i] == entry) << i);
        position += 1;
        equal.trailing_zeros() + 1 == position
    })
}
