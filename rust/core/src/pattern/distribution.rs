use std::ops::Range;

use super::{Catalog, Traces};
use crate::error::require;
use crate::exec::ranges;
use crate::graph::Graph;
use crate::memory::{append, roomy, zeroed};
use crate::simd::vectorized;
use crate::walk::{Batch, ITEM_STEPS, LANES, Law, Starts, Walker};
use crate::{Exec, Result, narrow};

/// Pattern frequencies, as a CSR matrix of starts by patterns.
pub struct Distribution {
    /// Row `i` is at `indptr[i]..indptr[i + 1]`.
    pub indptr: Vec<usize>,
    /// Ascending within each row.
    pub columns: Vec<u32>,
    /// Eq. 2.
    pub shares: Vec<f64>,
    /// How many of all the walks had each pattern: Eq. 3 before its division.
    pub totals: Vec<u64>,
}

/// The pattern counts of one start, with a two-level bit set that finds them again in order.
struct Tally {
    counts: Vec<u64>,
    used: Vec<u64>,
    used_words: Vec<u64>,
}

fn drain_bits(word: &mut u64, mut visit: impl FnMut(usize)) {
    let mut bits = std::mem::take(word);
    while bits != 0 {
        visit(bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

impl Tally {
    fn new(patterns: usize) -> Self {
        Self {
            counts: vec![0; patterns],
            used: vec![0; patterns.div_ceil(64)],
            used_words: vec![0; patterns.div_ceil(64 * 64)],
        }
    }

    #[inline(always)]
    fn add(&mut self, columns: &[u32]) {
        // Listing the new columns first keeps an unpredictable branch out of the loop.
        let (mut new, mut count) = ([0_u32; LANES], 0);
        for &column in columns {
            new[count % LANES] = column;
            count += usize::from(self.counts[column as usize] == 0);
            self.counts[column as usize] += 1;
        }
        for column in new[..count].iter().map(|&column| column as usize) {
            self.used[column / 64] |= 1 << (column % 64);
            self.used_words[column / 4096] |= 1 << (column / 64 % 64);
        }
    }

    #[inline(always)]
    fn drain(&mut self, into: &mut Counted) {
        for (top, words) in self.used_words.iter_mut().enumerate() {
            drain_bits(words, |bit| {
                let word = top * 64 + bit;
                drain_bits(&mut self.used[word], |bit| {
                    into.columns.push(narrow(word * 64 + bit));
                    into.counts.push(std::mem::take(&mut self.counts[word * 64 + bit]));
                });
            });
        }
        into.ends.push(into.columns.len());
    }
}

/// The rows of one item of the parallel loop.
struct Counted {
    ends: Vec<usize>,
    columns: Vec<u32>,
    counts: Vec<u64>,
}

/// The given rows of the whole distribution. No walk is stored.
pub fn walk_distribution(
    graph: &Graph,
    law: Law,
    starts: Starts,
    rows: Range<usize>,
    exec: &Exec,
) -> Result<Distribution> {
    const WHAT: &str = "the distribution";
    let catalog = Catalog::new(law.length)?;
    let per_start = starts.per_start;
    require!(
        per_start > 0 && rows.start <= rows.end && rows.end <= starts.count(graph),
        "rows {rows:?} lie outside the result"
    );
    require!(rows.end.checked_mul(per_start).is_some(), "there are more than 2^64 walks");
    let walker = Walker::new(graph, Law { skip_loops: true, ..law }, exec)?;
    let count = |(tally, traces): &mut (Tally, Traces), item: Range<usize>| {
        let most = item.len() * per_start.min(catalog.count());
        let mut counted = Counted { ends: Vec::new(), columns: roomy(most), counts: roomy(most) };
        let mut missing = per_start;
        let (mut batch, first) = (Batch::default(), (rows.start + item.start) * per_start);
        for (i, walks) in ranges(item.len() * per_start, LANES).enumerate() {
            vectorized(
                #[inline(always)]
                || {
                    walker.start_rows(
                        &mut batch,
                        starts,
                        first + walks.start..first + walks.end,
                    )?;
                    catalog.trace(&walker, &mut batch, traces)
                },
            )?;
            let mut columns = &traces.columns[..walks.len()];
            while let Some(own) = columns.split_off(..missing) {
                tally.add(own);
                tally.drain(&mut counted);
                missing = per_start;
            }
            tally.add(columns);
            missing -= columns.len();
            if i % 1024 == 1023 {
                exec.check()?;
            }
        }
        Ok(counted)
    };

    let most = rows.len() * per_start.min(catalog.count());
    let mut all = Distribution {
        indptr: zeroed(&[rows.len() + 1], WHAT)?,
        totals: vec![0; catalog.count()],
        columns: roomy(most),
        shares: roomy(most),
    };
    let (mut row, mut shares) = (0, Vec::new());
    let keep = |counted: Counted| {
        for end in counted.ends {
            row += 1;
            all.indptr[row] = all.columns.len() + end;
        }
        for (&column, &count) in counted.columns.iter().zip(&counted.counts) {
            all.totals[column as usize] += count;
        }
        shares.clear();
        shares.extend(counted.counts.iter().map(|&count| count as f64 / per_start as f64));
        append(&mut all.columns, &counted.columns, WHAT)?;
        append(&mut all.shares, &shares, WHAT)
    };
    let items = ranges(rows.len(), 2 * ITEM_STEPS / law.length / per_start);
    exec.ordered(items, || (Tally::new(catalog.count()), Traces::default()), count, keep)?;
    // The room that is left was never touched. Giving it back would only break up huge pages.
    Ok(all)
}
