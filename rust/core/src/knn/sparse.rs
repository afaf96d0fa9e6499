//! Exact search among sparse rows, through the list of rows that use each column.

use super::space::checked_norm;
use super::{Excluded, Metric, Neighbours, Ranked, write_padded};
use crate::error::require;
use crate::exec::ranges;
use crate::memory::zeroed;
use crate::products::Sparse;
use crate::simd::vectorized;
use crate::{Exec, Result, narrow};

/// The matrix by columns.
struct Postings {
    starts: Vec<usize>,
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl Postings {
    fn new(x: Sparse<f64>) -> Result<Self> {
        const WHAT: &str = "the column index";
        let mut starts: Vec<usize> = zeroed(&[x.columns + 2], WHAT)?;
        x.indices.iter().for_each(|&c| starts[c as usize + 2] += 1);
        (1..starts.len()).for_each(|c| starts[c] += starts[c - 1]);
        let (mut rows, mut values) =
            (zeroed(&[x.indices.len()], WHAT)?, zeroed(&[x.indices.len()], WHAT)?);
        for i in 0..x.rows() {
            let (columns, own) = x.row(i);
            for (&c, &value) in columns.iter().zip(own) {
                let next = &mut starts[c as usize + 1];
                (rows[*next], values[*next]) = (narrow(i), value);
                *next += 1;
            }
        }
        Ok(Self { starts, rows, values })
    }

    fn of(&self, column: u32) -> std::ops::Range<usize> {
        self.starts[column as usize]..self.starts[column as usize + 1]
    }
}

/// The best `k` so far, among a few more.
struct Best {
    k: usize,
    ranked: Vec<Ranked>,
    /// No worse candidate is needed.
    bar: Ranked,
}

impl Best {
    #[inline(always)]
    fn offer(&mut self, candidate: Ranked) {
        self.ranked.push(candidate);
        if self.ranked.len() == 2 * self.k + 8 {
            self.bar = *self.ranked.select_nth_unstable(self.k - 1).1;
            self.ranked.truncate(self.k);
        }
    }
}

struct Index<'a> {
    /// The rows, and then any queries.
    x: Sparse<'a, f64>,
    /// With queries: the number of the first, and what is no answer to each.
    queries: Option<(usize, Excluded<'a>)>,
    postings: Postings,
    /// Whether rows are ranked by their product, and not by their distance.
    by_product: bool,
    /// What a product is divided by: each row's norm for the cosine, or 1. Else the squared norm.
    sizes: Vec<f64>,
    /// All rows, in the order in which any row ranks those that share no column with it.
    strangers: Vec<u32>,
}

impl Index<'_> {
    /// The squared distance by its definition, for rows so close that products would cancel.
    fn merged_distance(&self, i: usize, j: usize) -> f64 {
        let ((columns, values), (others, other_values)) = (self.x.row(i), self.x.row(j));
        let (mut a, mut b, mut total) = (0, 0, 0.0);
        while a < columns.len() || b < others.len() {
            let (left, right) =
                (columns.get(a).unwrap_or(&u32::MAX), others.get(b).unwrap_or(&u32::MAX));
            let difference = if left <= right { values[a] } else { 0.0 }
                - if right <= left { other_values[b] } else { 0.0 };
            (a, b) = (a + usize::from(left <= right), b + usize::from(right <= left));
            total += difference * difference;
        }
        total
    }

    #[inline(always)]
    fn offer(&self, i: usize, j: usize, dot: f64, best: &mut Best) {
        let (own, other) = (self.sizes[i], self.sizes[j]);
        let mut key = if self.by_product { -dot / (own * other) } else { own + other - 2.0 * dot };
        if !self.by_product && key < 1e-6 * (own + other) {
            key = self.merged_distance(i, j);
        }
        let candidate = Ranked::new(key, narrow(j));
        let is_allowed =
            || self.queries.map_or(i != j, |(first, not)| !not.holds(i - first, narrow(j)));
        if candidate < best.bar && is_allowed() {
            best.offer(candidate);
        }
    }

    /// Leaves the best of row `i` in `best`, and `dots` all zero again.
    #[inline(always)]
    fn search(&self, i: usize, dots: &mut [f64], best: &mut Best) {
        let (columns, values) = self.x.row(i);
        let mut work = 0;
        for (&column, &value) in columns.iter().zip(values) {
            let list = self.postings.of(column);
            work += list.len();
            for (&j, &other) in
                self.postings.rows[list.clone()].iter().zip(&self.postings.values[list])
            {
                dots[j as usize] += value * other;
            }
        }
        if work > dots.len() / 8 {
            return self.scan_all(i, dots, best);
        }
        let strangers = self.strangers.iter().map(|&j| j as usize).filter(|&j| dots[j] == 0.0);
        let refused = self.queries.map_or(1, |(first, excluded)| excluded.of(i - first).len());
        strangers.take(best.k + refused).for_each(|j| self.offer(i, j, 0.0, best));
        for &j in columns.iter().flat_map(|&column| &self.postings.rows[self.postings.of(column)]) {
            let dot = std::mem::take(&mut dots[j as usize]);
            if dot != 0.0 {
                self.offer(i, j as usize, dot, best);
            }
        }
    }

    #[inline(always)]
    fn scan_all(&self, i: usize, dots: &mut [f64], best: &mut Best) {
        let own = self.sizes[i];
        for (run, (dots, sizes)) in dots.chunks_mut(32).zip(self.sizes.chunks(32)).enumerate() {
            // Without a division, and loose enough for rounding and cancellation.
            let bar = best.bar.key();
            let loose = (bar + bar.abs() * 1e-12) * own;
            let may_pass = |(&dot, &other): (&f64, &f64)| match self.by_product {
                true => -dot <= loose * other,
                false => (own + other) * (1.0 - 1e-6) - 2.0 * dot <= bar,
            };
            if dots.iter().zip(sizes).fold(false, |any, pair| any | may_pass(pair)) {
                for (lane, pair) in
                    dots.iter().zip(sizes).enumerate().filter(|&(_, pair)| may_pass(pair))
                {
                    self.offer(i, run * 32 + lane, *pair.0, best);
                }
            }
            dots.fill(0.0);
        }
    }
}

/// Finds exact neighbours among sparse rows, whose columns must be ascending and distinct.
///
/// With `queries`, the rows from that number on are queries among the rows before them.
pub fn knn_sparse(
    x: Sparse<f64>,
    k: usize,
    metric: Metric,
    queries: Option<(usize, Excluded)>,
    exec: &Exec,
) -> Result<Neighbours> {
    x.check()?;
    require!(
        !matches!(metric, Metric::Mahalanobis(_)),
        "the Mahalanobis distance needs dense rows"
    );
    let by_product = matches!(metric, Metric::Cosine | Metric::Dot);
    let (n, first) = queries.map_or((x.rows(), 0), |(first, _)| (first, first));
    require!(n <= x.rows(), "the queries begin beyond the rows");
    let mut result = match queries {
        Some((_, excluded)) => Neighbours::for_queries(n, x.rows() - n, k, excluded)?,
        None => Neighbours::new(n, k)?,
    };
    let size = |i| {
        let (number, name) = if i < n { (i, "x") } else { (i - n, "queries") };
        checked_norm(x.row(i).1, number, name)?;
        // Summed in the order of the products, so that equal rows cancel exactly.
        let squared = x.row(i).1.iter().fold(0.0, |sum, v| sum + v * v);
        Ok(match metric {
            Metric::Cosine if squared > 0.0 => squared.sqrt(),
            Metric::Cosine | Metric::Dot => 1.0,
            _ => squared,
        })
    };
    let sizes = (0..x.rows()).map(size).collect::<Result<Vec<f64>>>()?;
    let mut strangers: Vec<u32> = (0..narrow(n)).collect();
    if !by_product {
        strangers.sort_by(|&a, &b| sizes[a as usize].total_cmp(&sizes[b as usize]));
    }
    let end = x.indptr[n];
    let rows = Sparse { indptr: &x.indptr[..=n], indices: &x.indices[..end], ..x };
    let index = Index { x, queries, postings: Postings::new(rows)?, by_product, sizes, strangers };
    const STEP: usize = 16;
    let parts = result.indices.chunks_mut(STEP * k).zip(result.scores.chunks_mut(STEP * k));
    exec.expect(x.rows() - first);
    exec.for_each_with(
        parts.zip(ranges(x.rows() - first, STEP)),
        || vec![0.0; n],
        |dots, ((indices, scores), rows)| {
            exec.advance(rows.len());
            for ((indices, scores), i) in indices.chunks_mut(k).zip(scores.chunks_mut(k)).zip(rows)
            {
                let mut best =
                    Best { k, ranked: Vec::new(), bar: Ranked::new(f64::INFINITY, u32::MAX) };
                vectorized(
                    #[inline(always)]
                    || index.search(first + i, dots, &mut best),
                );
                best.ranked.sort_unstable();
                write_padded(&mut best.ranked, metric, indices, scores)?;
            }
            Ok(())
        },
    )?;
    Ok(result)
}
