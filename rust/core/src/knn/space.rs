//! The metrics, computed from the caller's rows in double precision.
//!
//! Sums run in sixteen fixed lanes, without fused multiply-adds, so every CPU gives the same bits.

use bytemuck::Pod;
use xxhash_rust::xxh3::xxh3_64;

use super::{Metric, Ranked};
use crate::error::require;
use crate::exec::ranges;
use crate::limits::MAX_COORDINATE;
use crate::memory::zeroed;
use crate::products::Dense;
use crate::simd::{prefetch_all, vectorized};
use crate::{Exec, Result, narrow};

/// `f32` or `f64`.
pub trait Real: Pod + Into<f64> + PartialEq + Send + Sync {}
impl Real for f32 {}
impl Real for f64 {}

/// The sum of `term` over pairs of elements.
#[inline(always)]
pub(super) fn sum<A: Real, B: Real>(a: &[A], b: &[B], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut lanes = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            lanes[lane] += term(a[lane].into(), b[lane].into());
        }
    }
    let rest = a_rest.iter().zip(b_rest).fold(0.0, |sum, (&a, &b)| sum + term(a.into(), b.into()));
    if a.is_empty() {
        return rest;
    }
    // Left to itself, the compiler would shape the loop above after this reduction.
    let lanes = std::hint::black_box(lanes);
    let eight: [f64; 8] = std::array::from_fn(|i| lanes[i] + lanes[i + 8]);
    let four: [f64; 4] = std::array::from_fn(|i| eight[i] + eight[i + 4]);
    (four[0] + four[2]) + (four[1] + four[3]) + rest
}

#[inline(always)]
pub(super) fn dot<A: Real, B: Real>(a: &[A], b: &[B]) -> f64 {
    sum(a, b, |a, b| a * b)
}

#[inline(always)]
pub(super) fn squared_distance<A: Real, B: Real>(a: &[A], b: &[B]) -> f64 {
    sum(a, b, |a, b| (a - b) * (a - b))
}

/// A row's Euclidean norm, after a check of its values.
#[inline(always)]
pub(super) fn checked_norm<T: Real>(row: &[T], number: usize, name: &str) -> Result<f64> {
    let norm = dot(row, row).sqrt();
    require!(
        norm <= MAX_COORDINATE || row.iter().all(|&v| v.into().abs() <= MAX_COORDINATE),
        "row {number} of {name} holds NaN, infinity or a value beyond {MAX_COORDINATE:e}"
    );
    require!(
        norm >= 1.0 / MAX_COORDINATE || row.iter().all(|&v| v.into() == 0.0),
        "row {number} of {name} is too close to zero to compare: its norm is below {:e}",
        1.0 / MAX_COORDINATE
    );
    Ok(norm)
}

/// Rows under a metric.
pub(super) trait Space: Sync {
    fn dim(&self) -> usize;
    /// A point for the row, such that Euclidean distances rank points as the metric ranks rows.
    fn embed(&self, row: u32, point: &mut [f64]);
    /// No two points are further apart than this.
    fn diameter(&self) -> f64;
    /// How far rounding can move a distance between points from what the metric says.
    fn noise(&self) -> f64;
    /// Replaces each candidate's key by the metric's.
    fn rescore(&self, row: u32, candidates: &mut [Ranked]);
}

/// Which rows need a search.
pub(super) struct Census {
    pub(super) searched: Vec<u32>,
    /// Zero rows under the cosine: equally far from everything.
    pub(super) blank: Vec<u32>,
    /// A row with more than `k` equal rows before it is nobody's neighbour, and has the same
    /// neighbours as the last of those that is searched. Holds both.
    pub(super) copies: Vec<[u32; 2]>,
    /// Of all the values.
    pub(super) hash: u64,
}

pub(super) struct Rows<'a, T> {
    x: Dense<'a, T>,
    /// They are numbered on from the rows of `x`.
    queries: Option<Dense<'a, T>>,
    metric: Metric<'a>,
    norms: Vec<f64>,
    /// The largest norm in `x`.
    longest: f64,
    /// Without queries, one for each row.
    hashes: Vec<u64>,
}

impl<'a, T: Real> Rows<'a, T> {
    pub(super) fn new(x: Dense<'a, T>, metric: Metric<'a>, exec: &Exec) -> Result<Self> {
        let (norms, hashes) = Self::measure(x, "x", metric, true, exec)?;
        let longest = norms.iter().fold(0.0, |a: f64, &b| a.max(b));
        Ok(Self { x, queries: None, metric, norms, longest, hashes })
    }

    pub(super) fn with_queries(
        x: Dense<'a, T>,
        queries: Dense<'a, T>,
        metric: Metric<'a>,
        exec: &Exec,
    ) -> Result<Self> {
        require!(queries.columns == x.columns, "the queries must be as wide as x");
        let (mut norms, _) = Self::measure(x, "x", metric, false, exec)?;
        let longest = norms.iter().fold(0.0, |a: f64, &b| a.max(b));
        norms.extend(Self::measure(queries, "queries", metric, false, exec)?.0);
        Ok(Self { x, queries: Some(queries), metric, norms, longest, hashes: Vec::new() })
    }

    /// Each row's checked norm, and its hash or 0.
    fn measure(
        x: Dense<T>,
        name: &str,
        metric: Metric,
        hashed: bool,
        exec: &Exec,
    ) -> Result<(Vec<f64>, Vec<u64>)> {
        require!(x.columns > 0, "x must have at least one column");
        if let Metric::Mahalanobis(factor) = metric {
            require!(
                factor.len() == x.columns * x.columns,
                "M must be as wide and high as x is wide"
            );
        }
        let mut norms = zeroed(&[x.rows], "the row norms")?;
        let mut hashes = zeroed(&[x.rows], "the row hashes")?;
        let step = ((1 << 17) / x.columns).max(1);
        let parts = norms.chunks_mut(step).zip(hashes.chunks_mut(step));
        exec.for_each(parts.zip(ranges(x.rows, step)), |((norms, hashes), rows)| {
            vectorized(
                #[inline(always)]
                || {
                    for ((norm, hash), i) in norms.iter_mut().zip(hashes).zip(rows) {
                        *norm = checked_norm(x.row(i), i, name)?;
                        // Zeros of either sign are equal, and a ReLU makes both.
                        if hashed && *norm != 0.0 {
                            *hash = xxh3_64(bytemuck::cast_slice(x.row(i)));
                        }
                    }
                    Ok(())
                },
            )
        })?;
        Ok((norms, hashes))
    }

    #[inline(always)]
    fn row(&self, i: usize) -> &'a [T] {
        match self.queries {
            Some(queries) if i >= self.x.rows => queries.row(i - self.x.rows),
            _ => self.x.row(i),
        }
    }

    /// Whether it is a zero row under a metric that then puts it equally far from everything.
    pub(super) fn is_blank(&self, row: u32) -> bool {
        matches!(self.metric, Metric::Cosine | Metric::Dot) && self.norms[row as usize] == 0.0
    }

    /// With queries, such a metric gets one more coordinate. It makes up each point's length to 1,
    /// and is 0 for a query. Distances then fall as inner products rise.
    fn is_lifted(&self) -> bool {
        self.queries.is_some() && matches!(self.metric, Metric::Cosine | Metric::Dot)
    }

    pub(super) fn census(&self, k: usize) -> Census {
        let (blank, mut searched): (Vec<u32>, Vec<u32>) =
            (0..narrow(self.x.rows)).partition(|&row| self.is_blank(row));
        let mut by_hash: Vec<u64> =
            searched.iter().map(|&i| self.hashes[i as usize] << 32 | u64::from(i)).collect();
        by_hash.sort_unstable();
        let mut copies = Vec::new();
        for group in by_hash.chunk_by(|a, b| a >> 32 == b >> 32).filter(|group| group.len() > k + 1)
        {
            let rows: Vec<usize> =
                group.iter().map(|&entry| crate::size(entry & 0xffff_ffff)).collect();
            let typical = self.x.row(rows[rows.len() / 2]);
            let mut equal = rows.into_iter().filter(|&i| self.x.row(i) == typical).map(narrow);
            if let Some(original) = equal.nth(k) {
                copies.extend(equal.map(|copy| [copy, original]));
            }
        }
        copies.sort_unstable();
        let mut skipped = copies.iter().map(|pair| pair[0]).peekable();
        searched.retain(|&i| skipped.next_if_eq(&i).is_none());
        Census { searched, blank, copies, hash: xxh3_64(bytemuck::cast_slice(&self.hashes)) }
    }

    /// `factor @ (row - origin)`, in place.
    #[inline(always)]
    fn whiten(&self, factor: &[f64], row: usize, origin: usize, point: &mut [f64]) {
        for ((value, &a), &b) in point.iter_mut().zip(self.row(row)).zip(self.row(origin)) {
            *value = a.into() - b.into();
        }
        for (i, factors) in factor.chunks_exact(point.len()).enumerate() {
            // From a multiple of the vector width; the factors before the diagonal are zero.
            let from = i - i % 16;
            point[i] = dot(&factors[from..], &point[from..]);
        }
    }
}

impl<T: Real> Space for Rows<'_, T> {
    fn dim(&self) -> usize {
        self.x.columns + usize::from(self.is_lifted())
    }

    fn embed(&self, row: u32, point: &mut [f64]) {
        let row = row as usize;
        vectorized(
            #[inline(always)]
            || {
                let length = match self.metric {
                    Metric::Mahalanobis(factor) => return self.whiten(factor, row, 0, point),
                    Metric::Dot if row < self.x.rows => self.longest,
                    Metric::Cosine | Metric::Dot => self.norms[row],
                    _ => 1.0,
                };
                let scale = if length > 0.0 { length.recip() } else { 0.0 };
                point
                    .iter_mut()
                    .zip(self.row(row))
                    .for_each(|(to, &from)| *to = from.into() * scale);
                if self.is_lifted() {
                    let share = if length > 0.0 { self.norms[row] / length } else { 0.0 };
                    point[self.x.columns] = (1.0 - share * share).sqrt();
                }
            },
        );
    }

    fn diameter(&self) -> f64 {
        let largest = || self.norms.iter().fold(0.0, |a: f64, &b| a.max(b));
        match self.metric {
            Metric::Cosine | Metric::Dot => 2.0,
            Metric::Mahalanobis(factor) => 2.0 * largest() * dot(factor, factor).sqrt(),
            _ => 2.0 * largest(),
        }
    }

    fn noise(&self) -> f64 {
        let rounding = f64::EPSILON * (self.x.columns + 8) as f64;
        match self.metric {
            Metric::Cosine | Metric::Dot => (2.0 * rounding).sqrt(),
            Metric::Mahalanobis(_) => 2.0 * rounding * self.diameter(),
            _ => 0.0,
        }
    }

    fn rescore(&self, row: u32, candidates: &mut [Ranked]) {
        let (i, own) = (row as usize, self.row(row as usize));
        let mut point = Vec::new();
        for candidate in candidates.iter().take(16) {
            prefetch_all(self.x.row(candidate.row() as usize));
        }
        vectorized(
            #[inline(always)]
            || {
                for candidate in candidates {
                    let j = candidate.row() as usize;
                    let key = match self.metric {
                        Metric::Dot => -dot(own, self.x.row(j)),
                        Metric::Cosine if self.norms[j] == 0.0 => 0.0,
                        Metric::Cosine => {
                            -dot(own, self.x.row(j)) / (self.norms[i] * self.norms[j])
                        }
                        Metric::Mahalanobis(factor) => {
                            point.resize(own.len(), 0.0);
                            self.whiten(factor, j, i, &mut point);
                            dot(&point, &point)
                        }
                        _ => squared_distance(own, self.x.row(j)),
                    };
                    *candidate = Ranked::new(key, candidate.row());
                }
            },
        );
    }
}
