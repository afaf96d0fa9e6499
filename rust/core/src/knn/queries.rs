//! The nearest rows of a matrix to each row of another.
//!
//! Both are one space, the queries after the rows, so codes, tiles and shortlists serve as they are.

use super::approx::{FEW, SAMPLE, suffices};
use super::cells;
use super::codes::{Block, Coder, Codes, STRIP};
use super::exact::{Columns, Table, against_all};
use super::shortlist::{Margin, Shortlists};
use super::space::{Real, Rows};
use super::tile::{Sink, Vectors, each_bit, sweep};
use super::{Approximation, Excluded, Finish, Metric, Neighbours, Ranked, Search, write_padded};
use crate::exec::lock;
use crate::memory::RowsOnce;
use crate::products::Dense;
use crate::rng::Stream;
use crate::{Exec, Result, narrow};

/// A search's codes. Rows and queries are numbered together.
struct Task<'a> {
    search: &'a Search<'a>,
    codes: Codes,
    margin: Margin,
    /// The number of the first query.
    rows: usize,
    excluded: Excluded<'a>,
}

/// Takes estimates from the queries that visit a cell to its rows.
struct ToCell<'s, 'a> {
    task: &'s Task<'a>,
    cell: &'s Block,
    queries: &'s [u32],
    /// Positions in `queries`.
    visitors: &'s [u32],
    lists: &'s mut Shortlists<'a>,
}

impl Sink for ToCell<'_, '_> {
    #[inline(always)]
    fn take<V: Vectors>(&mut self, i: usize, strip: usize, estimates: &[f32; STRIP]) {
        let list = self.visitors[i] as usize;
        each_bit(
            V::at_most(estimates, &[self.lists.limit(list); STRIP]),
            #[inline(always)]
            |lane| {
                let row = self.cell.names[strip * STRIP + lane];
                if self.task.allows(self.queries[list], row) {
                    self.lists.offer(list, estimates[lane], row);
                }
            },
        );
    }
}

/// The most queries in a block that stays in the second-level cache.
fn block_size(search: &Search) -> usize {
    ((1 << 17) / search.space.dim()).clamp(STRIP, 512)
}

/// The exact search for one block of queries. Each thread takes a share of the first `rows` rows,
/// and codes them a few at a time, so that no copy of them goes to memory.
fn streamed(
    search: &Search,
    rows: usize,
    queries: &[u32],
    allows: impl Fn(u32, u32) -> bool + Copy + Sync,
    finish: Finish,
) -> Result<()> {
    let (coder, exec) = (Coder::new(search), search.exec);
    let radius = search.space.diameter().max(1e-300);
    let positions: Vec<u32> = (0..narrow(queries.len())).collect();
    let block = Block::new(&coder.codes(queries, radius)?, &positions, |i| queries[i as usize])?;
    let share = rows.div_ceil(exec.threads()).max(1024);
    let mut shares = exec.map(search.rows[..rows].chunks(share), |share| {
        let mut lists = Shortlists::of_block(search, coder.margin(radius), false, &block)?;
        for rows in share.chunks(128) {
            let codes = coder.codes(rows, radius)?;
            let mut sink = Columns { rows, block: &block, allows, lists: &mut lists };
            sweep(rows.len(), |i| codes.point(i), &block, &mut sink);
            exec.check()?;
        }
        let mut found = vec![Vec::new(); queries.len()];
        found.iter_mut().enumerate().for_each(|(i, ranked)| lists.rank(i, ranked));
        Ok(found)
    })?;
    exec.advance(queries.len());
    queries.iter().enumerate().try_for_each(|(i, &query)| {
        let mut ranked: Vec<Ranked> = shares.iter_mut().flat_map(|own| own[i].drain(..)).collect();
        ranked.sort();
        finish(query, &mut ranked)
    })
}

impl Task<'_> {
    #[inline(always)]
    fn allows(&self, query: u32, row: u32) -> bool {
        !self.excluded.holds(query as usize - self.rows, row)
    }

    /// Compares these queries with all rows.
    fn exact(&self, queries: &[u32], finish: Finish) -> Result<()> {
        let exec = self.search.exec;
        // Each thread gets equally many blocks.
        let most = block_size(self.search);
        let blocks = queries.len().div_ceil(most).max(1).next_multiple_of(exec.threads());
        let size = queries.len().div_ceil(blocks).max(1).next_multiple_of(STRIP);
        exec.for_each(queries.chunks(size), |queries| {
            let block = Block::new(&self.codes, queries, |query| query)?;
            let allows = |query, row| self.allows(query, row);
            let codes = (&self.codes, self.margin);
            let mut lists = against_all(self.search, codes, self.rows, &block, allows)?;
            exec.advance(queries.len());
            lists.finish(finish)
        })
    }

    /// Shows `visit` each query's position, and all cells as keys that sort nearest first.
    fn each_order(
        &self,
        queries: &[u32],
        centres: &Block,
        mut visit: impl FnMut(usize, &mut [u64]),
    ) -> Result<()> {
        let (point, mut keys) = (|i: usize| self.codes.point(queries[i] as usize), Vec::new());
        Table::each_row(queries.len(), point, centres, self.search.exec, |i, estimates| {
            let key =
                |(cell, estimate): (u64, &f32)| u64::from(estimate.max(0.0).to_bits()) << 32 | cell;
            keys.clear();
            keys.extend((0..).zip(&estimates[..centres.len]).map(key));
            visit(i, &mut keys);
        })
    }

    /// The fewest cells that a query must visit for the recall, judging by a sample of the queries.
    fn calibrate(
        &self,
        sample: &[u32],
        centres: &Block,
        homes: &[u32],
        recall: f64,
    ) -> Result<usize> {
        let truths = std::sync::Mutex::new(vec![Vec::new(); sample.len()]);
        self.exact(sample, &|query, ranked| {
            let cells = ranked.iter().take(self.search.k).map(|found| homes[found.row() as usize]);
            lock(&truths)[sample.partition_point(|&other| other < query)].extend(cells);
            Ok(())
        })?;
        let (truths, mut ranks) = (lock(&truths), Vec::new());
        self.each_order(sample, centres, |i, keys| {
            let rank = |&cell: &u32| keys.iter().filter(|&&key| key < keys[cell as usize]).count();
            ranks.push(truths[i].iter().map(rank).collect::<Vec<_>>());
        })?;
        let is_enough = |&visits: &usize| {
            let misses = ranks.iter().map(|own| own.iter().filter(|&&rank| rank >= visits).count());
            suffices(misses, self.search.k, recall)
        };
        Ok((1..centres.len).find(is_enough).unwrap_or(centres.len))
    }

    /// Compares each query with the rows of its nearest cells, unless all pairs cost less.
    fn approximate(&self, queries: &[u32], settings: Approximation, finish: Finish) -> Result<()> {
        let (search, exec, k) = (self.search, self.search.exec, self.search.k);
        let count = cells::count(self.rows, k);
        if self.rows < FEW.max(100 * k) || queries.len() < 2 * (count + SAMPLE) {
            return self.exact(queries, finish);
        }
        let stream = &mut Stream::new(settings.seed, 0);
        let centres =
            Block::of_all(&cells::centres(search, &self.codes, self.rows, count, stream)?.0)?;
        let homes =
            cells::assign(&self.codes, &(0..self.rows).collect::<Vec<_>>(), &centres, exec)?;
        let homes: Vec<u32> = homes.into_iter().map(narrow).collect();
        let sample: Vec<u32> =
            stream.distinct(SAMPLE, queries.len()).into_iter().map(|i| queries[i]).collect();
        let visits = self.calibrate(&sample, &centres, &homes, settings.recall)?;
        exec.expect(queries.len());
        if 2 * visits > centres.len {
            return self.exact(queries, finish);
        }
        let members = cells::members(&homes, centres.len);
        let cells = exec.map(members.iter(), |rows| Block::new(&self.codes, rows, |row| row))?;

        let short = std::sync::Mutex::new(Vec::new());
        let finish_or_defer: Finish = &|query, ranked| {
            if ranked.len() >= k {
                return finish(query, ranked);
            }
            lock(&short).push(query);
            Ok(())
        };
        // Many queries at once, so that a cell's visitors fill the tiles.
        let size = queries.len().div_ceil(2 * exec.threads()).min(1 << 14);
        exec.for_each(queries.chunks(size), |queries| {
            let mut visitors = vec![Vec::new(); cells.len()];
            self.each_order(queries, &centres, |i, keys| {
                keys.select_nth_unstable(visits);
                keys[..visits]
                    .iter()
                    .for_each(|key| visitors[crate::size(key & 0xffff_ffff)].push(narrow(i)));
            })?;
            let point = |i: u32| self.codes.point(queries[i as usize] as usize);
            let owners = (0..).zip(queries).map(|(i, &query)| (query, point(i).norm)).collect();
            let mut lists = Shortlists::new(search, self.margin, false, owners)?;
            for (cell, visitors) in cells.iter().zip(&visitors) {
                let mut sink = ToCell { task: self, cell, queries, visitors, lists: &mut lists };
                sweep(visitors.len(), |i| point(visitors[i]), cell, &mut sink);
                exec.check()?;
            }
            exec.advance(queries.len());
            lists.finish(finish_or_defer)
        })?;
        self.exact(&lock(&short), finish)
    }
}

/// Finds each query's neighbours among the rows of `x`: exactly, or approximately if so asked.
pub fn knn_queries<T: Real>(
    (x, queries): (Dense<T>, Dense<T>),
    k: usize,
    metric: Metric,
    excluded: Excluded,
    approximation: Option<Approximation>,
    exec: &Exec,
) -> Result<Neighbours> {
    let mut result = Neighbours::for_queries(x.rows, queries.rows, k, excluded)?;
    let space = Rows::with_queries(x, queries, metric, exec)?;
    let all: Vec<u32> = (0..narrow(x.rows + queries.rows)).collect();
    let search = Search { space: &space, rows: &all, k, exec };
    let allows = |query: u32, row: u32| !excluded.holds(query as usize - x.rows, row);

    let indices = RowsOnce::new(&mut result.indices, k);
    let scores = RowsOnce::new(&mut result.scores, k);
    let finish = |query: u32, ranked: &mut Vec<Ranked>| {
        let place = query as usize - x.rows;
        write_padded(ranked, metric, indices.take(place), scores.take(place))
    };
    let (blank, asked): (Vec<u32>, Vec<u32>) =
        all[x.rows..].iter().partition(|&&query| space.is_blank(query));
    for query in blank {
        let first = all[..x.rows].iter().filter(|&&row| allows(query, row)).take(k);
        finish(query, &mut first.map(|&row| Ranked::new(0.0, row)).collect())?;
    }
    exec.expect(asked.len());
    if asked.len() <= block_size(&search) {
        streamed(&search, x.rows, &asked, allows, &finish)?;
        return Ok(result);
    }
    let (codes, margin) = Codes::of(&search)?;
    let task = Task { search: &search, codes, margin, rows: x.rows, excluded };
    match approximation {
        Some(settings) => task.approximate(&asked, settings, &finish)?,
        None => task.exact(&asked, &finish)?,
    }
    Ok(result)
}
