//! Exact search among sparse rows, through the list of rows that use each column.

use super::space::checked_norm;
use super::{Metric, Neighbours, Ranked, write_row};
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
        if candidate < self.bar {
            self.ranked.push(candidate);
            if self.ranked.len() == 2 * self.k + 8 {
                self.bar = *self.ranked.select_nth_unstable(self.k - 1).1;
                self.ranked.truncate(self.k);
            }
        }
    }
}

struct Index<'a> {
    x: Sparse<'a, f64>,
    postings: Postings,
    cosine: bool,
    /// The norm of each row for the cosine, with 1 for a zero row; else the squared norm.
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
        let mut key = if self.cosine { -dot / (own * other) } else { own + other - 2.0 * dot };
        if !self.cosine && key < 1e-6 * (own + other) {
            key = self.merged_distance(i, j);
        }
        if i != j {
            best.offer(Ranked::new(key, narrow(j)));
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
        strangers.take(best.k + 1).for_each(|j| self.offer(i, j, 0.0, best));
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
            let may_pass = |(&dot, &other): (&f64, &f64)| match self.cosine {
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
pub fn knn_sparse(x: Sparse<f64>, k: usize, metric: Metric, exec: &Exec) -> Result<Neighbours> {
    x.check()?;
    require!(
        !matches!(metric, Metric::Mahalanobis(_)),
        "the Mahalanobis distance needs dense rows"
    );
    let (n, cosine) = (x.rows(), matches!(metric, Metric::Cosine));
    let mut result = Neighbours::new(n, k)?;
    let size = |i| {
        checked_norm(x.row(i).1, i)?;
        // Summed in the order of the products, so that equal rows cancel exactly.
        let squared = x.row(i).1.iter().fold(0.0, |sum, v| sum + v * v);
        Ok(if !cosine {
            squared
        } else if squared > 0.0 {
            squared.sqrt()
        } else {
            1.0
        })
    };
    let sizes = (0..n).map(size).collect::<Result<Vec<f64>>>()?;
    let mut strangers: Vec<u32> = (0..narrow(n)).collect();
    if !cosine {
        strangers.sort_by(|&a, &b| sizes[a as usize].total_cmp(&sizes[b as usize]));
    }
    let index = Index { x, postings: Postings::new(x)?, cosine, sizes, strangers };
    const STEP: usize = 16;
    let parts = result.indices.chunks_mut(STEP * k).zip(result.scores.chunks_mut(STEP * k));
    exec.expect(n);
    exec.for_each_with(
        parts.zip(ranges(n, STEP)),
        || vec![0.0; n],
        |dots, ((indices, scores), rows)| {
            exec.advance(rows.len());
            for ((indices, scores), i) in indices.chunks_mut(k).zip(scores.chunks_mut(k)).zip(rows)
            {
                let mut best =
                    Best { k, ranked: Vec::new(), bar: Ranked::new(f64::INFINITY, u32::MAX) };
                vectorized(
                    #[inline(always)]
                    || index.search(i, dots, &mut best),
                );
                best.ranked.sort_unstable();
                write_row(&best.ranked, metric, indices, scores)?;
            }
            Ok(())
        },
    )?;
    Ok(result)
}
