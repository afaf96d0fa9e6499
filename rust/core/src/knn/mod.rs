//! The k nearest neighbours of every row of a matrix.
//!
//! Each metric is a Euclidean distance between embedded rows ([`space`]). A cheap estimate of
//! that distance, with a proven error bound, leaves a [`shortlist`] for each row; the metric
//! itself, in double precision and a fixed order, then ranks the shortlist. The estimates come
//! from 16-bit products ([`codes`], [`tile`]) over all pairs ([`exact`]) or within cells and along their
//! [`borders`] ([`approx`]), or in few dimensions from a k-d [`tree`]. [`sparse`] rows have their own search,
//! and so do [`queries`] from another matrix.

mod approx;
mod borders;
mod cells;
mod codes;
mod exact;
mod queries;
mod shortlist;
mod space;
mod sparse;
mod tile;
mod tree;

pub use approx::Approximation;
pub use queries::knn_queries;
pub use space::Real;
pub use sparse::knn_sparse;

use crate::error::require;
use crate::limits::MAX_NODES;
use crate::memory::{RowsOnce, zeroed};
use crate::products::{Dense, Sparse};
use crate::{Exec, NONE, Result, narrow, single};
use space::{Rows, Space};

/// MLGCL's Eqs. 6 to 8, and the inner product.
#[derive(Clone, Copy)]
pub enum Metric<'a> {
    /// Cosine similarity; a zero row has 0 with every row.
    Cosine,
    /// The inner product. Only queries are searched by it.
    Dot,
    /// Euclidean distance.
    Euclidean,
    /// Mahalanobis distance, given as the upper triangular `R` of `M = RᵀR`, in C order.
    Mahalanobis(&'a [f64]),
    /// The Gaussian kernel of this width, ranked by distance.
    Gaussian(f64),
}

impl Metric<'_> {
    /// The score that users see, from the key by which rows are ranked: minus the cosine or
    /// the inner product, or the squared distance.
    fn score(self, key: f64) -> f32 {
        single(match self {
            Self::Cosine => (0.0 - key).clamp(-1.0, 1.0),
            Self::Dot => 0.0 - key,
            Self::Euclidean | Self::Mahalanobis(_) => key.sqrt(),
            Self::Gaussian(sigma) => (-0.5 * key / sigma / sigma).exp(),
        })
    }
}

/// `k` neighbours for each row, nearest first.
pub struct Neighbours {
    /// Their row numbers.
    pub indices: Vec<u32>,
    /// Their similarities or distances.
    pub scores: Vec<f32>,
}

impl Neighbours {
    fn new(rows: usize, k: usize) -> Result<Self> {
        require!(rows <= MAX_NODES, "kNN takes at most {MAX_NODES} rows, not {rows}");
        require!(
            0 < k && k < rows,
            "k must be at least 1 and less than the number of rows ({rows}), not {k}"
        );
        Self::zeroed(rows, k)
    }

    fn for_queries(rows: usize, queries: usize, k: usize, excluded: Excluded) -> Result<Self> {
        require!(rows + queries <= MAX_NODES, "kNN takes at most {MAX_NODES} rows and queries");
        require!(0 < k && k <= rows, "k must be from 1 to the number of rows ({rows}), not {k}");
        excluded.0.check()?;
        require!(excluded.0.rows() == queries, "exclude must have a row for each query");
        Self::zeroed(queries, k)
    }

    fn zeroed(rows: usize, k: usize) -> Result<Self> {
        crate::memory::ensure(8.0 * rows as f64 * k as f64, "the neighbours")?;
        Ok(Self {
            indices: zeroed(&[rows, k], "the neighbours")?,
            scores: zeroed(&[rows, k], "the neighbours")?,
        })
    }
}

/// For each query, the rows that are no answer to it, in ascending order.
#[derive(Clone, Copy)]
pub struct Excluded<'a>(pub Sparse<'a, u8>);

impl Excluded<'_> {
    #[inline(always)]
    fn of(&self, query: usize) -> &[u32] {
        self.0.row(query).0
    }

    #[inline(always)]
    fn holds(&self, query: usize, row: u32) -> bool {
        self.of(query).binary_search(&row).is_ok()
    }
}

/// A candidate as an integer that sorts by key and then by row number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked(u128);

impl Ranked {
    #[inline(always)]
    fn new(key: f64, row: u32) -> Self {
        let bits = (key + 0.0).to_bits(); // adding 0 turns -0 into 0
        let ordered = if bits >> 63 == 1 { !bits } else { bits | 1 << 63 };
        Self(u128::from(ordered) << 64 | u128::from(row))
    }

    fn key(self) -> f64 {
        let ordered = (self.0 >> 64) as u64;
        f64::from_bits(if ordered >> 63 == 1 { ordered ^ 1 << 63 } else { !ordered })
    }

    #[expect(clippy::cast_possible_truncation)]
    fn row(self) -> u32 {
        self.0 as u32
    }
}

/// Writes the first `k` of `ranked` to one row of the result.
fn write_row(
    ranked: &[Ranked],
    metric: Metric,
    indices: &mut [u32],
    scores: &mut [f32],
) -> Result<()> {
    require!(ranked.len() >= indices.len(), "x was changed during the search");
    for ((index, score), ranked) in indices.iter_mut().zip(scores).zip(ranked) {
        (*index, *score) = (ranked.row(), metric.score(ranked.key()));
    }
    Ok(())
}

/// The same for a query, which may have fewer answers: the rest are [`NONE`] and NaN.
fn write_padded(
    ranked: &mut Vec<Ranked>,
    metric: Metric,
    indices: &mut [u32],
    scores: &mut [f32],
) -> Result<()> {
    ranked.resize(indices.len(), Ranked::new(f64::NAN, NONE));
    write_row(ranked, metric, indices, scores)
}

/// One search among dense rows.
struct Search<'a> {
    space: &'a dyn Space,
    /// The rows that take part, ascending.
    rows: &'a [u32],
    /// Neighbours to find among `rows`.
    k: usize,
    exec: &'a Exec<'a>,
}

/// Takes the ranked shortlist of a row. It is called once for each row of the search.
type Finish<'a> = &'a (dyn Fn(u32, &mut Vec<Ranked>) -> Result<()> + Sync);

/// Finds neighbours among dense rows: exactly, or approximately if so asked.
pub fn knn<T: Real>(
    x: Dense<T>,
    k: usize,
    metric: Metric,
    approximation: Option<Approximation>,
    exec: &Exec,
) -> Result<Neighbours> {
    require!(!matches!(metric, Metric::Dot), "the inner product needs queries");
    let mut result = Neighbours::new(x.rows, k)?;
    let space = Rows::new(x, metric, exec)?;
    let census = space.census(k);
    let search = Search {
        space: &space,
        rows: &census.searched,
        k: k.min(census.searched.len().saturating_sub(1)),
        exec,
    };
    let blanks = &census.blank[..k.min(census.blank.len())];
    let indices = RowsOnce::new(&mut result.indices, k);
    let scores = RowsOnce::new(&mut result.scores, k);
    let write = |row: u32, ranked: &[Ranked]| {
        write_row(ranked, metric, indices.take(row as usize), scores.take(row as usize))
    };
    let finish = |row: u32, ranked: &mut Vec<Ranked>| {
        if !blanks.is_empty() {
            ranked.extend(blanks.iter().map(|&blank| Ranked::new(0.0, blank)));
            ranked.sort_unstable();
        }
        write(row, ranked)
    };
    if search.k == 0 {
        search.rows.iter().try_for_each(|&row| finish(row, &mut Vec::new()))?;
    } else if tree::suits(&search) {
        tree::run(&search, &finish)?;
    } else if let Some(approximation) = approximation {
        approx::run(&search, approximation, census.hash, &finish)?;
    } else {
        exact::run(&search, &finish)?;
    }
    for &row in &census.blank {
        let others = (0..=narrow(k)).filter(|&other| other != row);
        write(row, &others.map(|other| Ranked::new(0.0, other)).collect::<Vec<_>>())?;
    }
    assert_eq!(indices.left(), census.copies.len(), "a row was left without neighbours");
    for &[copy, original] in &census.copies {
        let from = original as usize * k..(original as usize + 1) * k;
        result.indices.copy_within(from.clone(), copy as usize * k);
        result.scores.copy_within(from, copy as usize * k);
    }
    Ok(result)
}
