//! Approximate search: dense products inside overlapping cells.
//!
//! Each row has a home cell, and visits every other cell whose centre is at most `reach` times
//! as far as its own. A visit serves both ends, so a pair is found if either row visits the
//! other's cell. The reach is not a setting: exact answers for a sample of rows show the least
//! that gives the recall asked for. Which pairs are compared depends on the seed alone, and each
//! row keeps the best of them, so the result is the same on any number of threads.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::cells::{self, nearest};
use super::codes::{Block, Codes, STRIP};
use super::exact::{self, Group, Table, at_most};
use super::shortlist::Margin;
use super::tile::each_bit;
use super::{Finish, Search};
use crate::error::require;
use crate::exec::{lock, ranges};
use crate::memory::zeroed;
use crate::products::Dense;
use crate::rng::Stream;
use crate::{Result, narrow};

/// Rows whose exact neighbours set the reach.
pub(super) const SAMPLE: usize = 768;
/// Standard errors of the sample's recall that are kept in hand.
const CAUTION: f64 = 3.0;
/// Below this many rows, all pairs cost less than the cells do.
pub(super) const FEW: usize = 12_000;

/// The settings of an approximate search.
#[derive(Clone, Copy)]
pub struct Approximation<'a> {
    /// The share of the true neighbours to find.
    pub recall: f64,
    /// The seed.
    pub seed: u64,
    /// Earlier neighbours of each row, to start from.
    pub start: Option<Dense<'a, u32>>,
}

/// A sampled row and those of its true neighbours that are still to be found, as positions.
struct Truth {
    row: usize,
    missing: Vec<usize>,
}

fn sample_truth(
    search: &Search,
    codes: &Codes,
    margin: Margin,
    start: Option<Dense<u32>>,
    stream: &mut Stream,
) -> Result<Vec<Truth>> {
    let sample: Vec<u32> = stream.distinct(SAMPLE, codes.len()).into_iter().map(narrow).collect();
    let step = SAMPLE.div_ceil(search.exec.threads()).next_multiple_of(STRIP);
    let truths = search.exec.map(sample.chunks(step), |sample| {
        let block = Block::new(codes, sample, |i| search.rows[i as usize])?;
        let mut lists =
            exact::against_all(search, (codes, margin), codes.len(), &block, |own, row| {
                own != row
            })?;
        let mut ranked = Vec::new();
        let truth = |(i, &row): (usize, &u32)| {
            lists.rank(i, &mut ranked);
            let known = start.map_or(&[][..], |start| start.row(block.names[i] as usize));
            let missing =
                ranked.iter().take(search.k).map(|r| r.row()).filter(|row| !known.contains(row));
            Truth {
                row: row as usize,
                missing: missing.filter_map(|row| position(search, row)).collect(),
            }
        };
        Ok(sample.iter().enumerate().map(truth).collect::<Vec<_>>())
    })?;
    Ok(truths.into_iter().flatten().collect())
}

/// Where a row stands among those of the search, if it takes part.
fn position(search: &Search, row: u32) -> Option<usize> {
    let in_place = search.rows.get(row as usize) == Some(&row);
    if in_place { Some(row as usize) } else { search.rows.binary_search(&row).ok() }
}

/// Whether the recall holds for all rows, judging by the sample's count of misses in each.
pub(super) fn suffices(misses: impl Iterator<Item = usize>, k: usize, recall: f64) -> bool {
    let shares: Vec<f64> = misses.map(|count| count as f64 / k as f64).collect();
    let n = shares.len() as f64;
    let mean = shares.iter().sum::<f64>() / n;
    let variance = shares.iter().map(|share| (share - mean).powi(2)).sum::<f64>() / n;
    // The last term covers rows so rare that the sample holds none of them.
    mean + CAUTION * (variance / n).sqrt() + 1.0 / n <= 1.0 - recall
}

/// Keeps the reach finite for a row that sits on its centre.
fn limit(home: f32, reach: f32) -> f32 {
    home.max(1e-30) * reach
}

/// The least reach that suffices, and the share of all cells that a row then visits.
fn calibrate(
    search: &Search,
    codes: &Codes,
    centres: &Block,
    truths: &[Truth],
    recall: f64,
) -> Result<Option<(f32, f64)>> {
    let rows = search.exec.map(truths.iter(), |truth| {
        let (mut own, mut own_home, mut reaches) = (Vec::new(), (0, 0.0), Vec::new());
        let point = |i: usize| codes.point(if i == 0 { truth.row } else { truth.missing[i - 1] });
        Table::each_row(
            truth.missing.len() + 1,
            point,
            centres,
            search.exec,
            #[inline(always)]
            |i, estimates| {
                let home = nearest(estimates);
                if i == 0 {
                    (own, own_home) = (estimates.to_vec(), home);
                } else {
                    let there = own[home.0] / limit(own_home.1, 1.0);
                    reaches.push(there.min(estimates[own_home.0] / limit(home.1, 1.0)));
                }
            },
        )?;
        Ok((reaches, own, own_home.1))
    })?;
    let mut all: Vec<f32> =
        rows.iter().flat_map(|row| row.0.iter().map(|r| r.max(1.0))).chain([1.0]).collect();
    all.sort_unstable_by(f32::total_cmp);
    let misses =
        |reach: f32| rows.iter().map(move |row| row.0.iter().filter(|&&r| r > reach).count());
    let enough = all.partition_point(|&reach| !suffices(misses(reach), search.k, recall));
    Ok(all.get(enough).map(|&reach| {
        let visits = rows
            .iter()
            .map(|(_, own, home)| own.iter().filter(|&&e| e <= limit(*home, reach)).count());
        (reach, visits.sum::<usize>() as f64 / (rows.len() * centres.len) as f64)
    }))
}

/// Which rows go where.
struct Plan {
    members: Vec<Vec<u32>>,
    /// The estimate up to which each row visits a centre.
    limits: Vec<f32>,
    /// `visits[a * cells + b]` rows of cell `a` visit cell `b`.
    visits: Vec<AtomicU32>,
}

impl Plan {
    fn new(search: &Search, codes: &Codes, centres: &Block, reach: f32) -> Result<Self> {
        const STEP: usize = 1024;
        let (len, count) = (codes.len(), centres.len);
        let (mut homes, mut limits) =
            (zeroed::<u32>(&[len], "the cells")?, zeroed::<f32>(&[len], "the cells")?);
        let visits: Vec<AtomicU32> = (0..count * count).map(|_| AtomicU32::new(0)).collect();
        let parts = homes.chunks_mut(STEP).zip(limits.chunks_mut(STEP)).zip(ranges(len, STEP));
        search.exec.for_each(parts, |((homes, limits), run)| {
            Table::each_row(
                run.len(),
                |i| codes.point(run.start + i),
                centres,
                search.exec,
                #[inline(always)]
                |i, estimates| {
                    let (home, least) = nearest(estimates);
                    (homes[i], limits[i]) = (narrow(home), limit(least, reach));
                    for (strip, estimates) in estimates.as_chunks::<STRIP>().0.iter().enumerate() {
                        each_bit(
                            at_most(estimates, limits[i]),
                            #[inline(always)]
                            |lane| {
                                visits[home * count + strip * STRIP + lane].fetch_add(1, Relaxed);
                            },
                        );
                    }
                },
            )
        })?;
        Ok(Self { members: cells::members(&homes, count), limits, visits })
    }

    fn visitors(&self, a: usize, b: usize) -> usize {
        self.visits[a * self.members.len() + b].load(Relaxed) as usize
    }

    /// Whether comparing two cells in full costs no more than their visits would.
    fn in_full(&self, a: usize, b: usize) -> bool {
        let (len_a, len_b) = (self.members[a].len(), self.members[b].len());
        self.visitors(a, b) * len_b + self.visitors(b, a) * len_a >= len_a * len_b
    }

    /// Makes all visits from cell `a`.
    fn visit_from(
        &self,
        a: usize,
        groups: &[Group],
        centres: &Codes,
        search: &Search,
    ) -> Result<()> {
        let (own, mut partly) = (&groups[a], Vec::new());
        for b in (0..groups.len()).filter(|&b| b != a && groups[b].block.len > 0) {
            if !self.in_full(a, b) {
                partly.extend((self.visitors(a, b) > 0).then_some(narrow(b)));
            } else if a < b {
                for run in ranges(own.block.len, 1024) {
                    own.meet(run.len(), |i| run.start + i, &groups[b]);
                    search.exec.check()?;
                }
            }
        }
        if partly.is_empty() {
            return Ok(());
        }
        let mut visitors = vec![Vec::new(); partly.len()];
        let targets = Block::new(centres, &partly, |b| b)?;
        Table::each_row(
            own.block.len,
            |i| own.block.point(i),
            &targets,
            search.exec,
            #[inline(always)]
            |i, estimates| {
                let limit = self.limits[self.members[a][i] as usize];
                for (strip, estimates) in estimates.as_chunks::<STRIP>().0.iter().enumerate() {
                    each_bit(
                        at_most(estimates, limit),
                        #[inline(always)]
                        |lane| visitors[strip * STRIP + lane].push(i),
                    );
                }
            },
        )?;
        for (visitors, b) in visitors.iter().zip(partly) {
            own.meet(visitors.len(), |i| visitors[i], &groups[b as usize]);
            search.exec.check()?;
        }
        Ok(())
    }
}

/// The earlier neighbours of a row that take part in the search, as positions.
fn earlier<'a>(search: &'a Search, start: Dense<'a, u32>, row: u32) -> impl Iterator<Item = usize> {
    let others = start.row(row as usize).iter().filter(move |&&other| other != row);
    others.filter_map(|&other| position(search, other))
}

/// The estimates from each member of a cell to its earlier neighbours, one after the other.
fn estimate_start(search: &Search, codes: &Codes, start: Dense<u32>, members: &[u32]) -> Vec<f32> {
    let (mut others, mut estimates) =
        (Vec::new(), Vec::with_capacity(members.len() * start.columns));
    for &member in members {
        others.clear();
        others.extend(earlier(search, start, search.rows[member as usize]));
        codes.estimates(member as usize, &others, &mut estimates);
    }
    estimates
}

fn offer_start(search: &Search, start: Dense<u32>, estimates: Vec<f32>, group: &Group) {
    let (mut lists, mut estimates) = (lock(&group.lists), estimates.into_iter());
    for (i, &row) in group.block.names[..group.block.len].iter().enumerate() {
        for (other, estimate) in earlier(search, start, row).zip(&mut estimates) {
            lists.offer(i, estimate, search.rows[other]);
        }
        lists.tighten(i, 0);
    }
}

/// Centres, and the reach that gives the recall with them; or nothing if all pairs cost less.
fn choose_cells(
    search: &Search,
    codes: &Codes,
    truths: &[Truth],
    recall: f64,
    stream: &mut Stream,
) -> Result<Option<(Codes, Block, f32)>> {
    let len = codes.len();
    let centres = cells::centres(search, codes, len, cells::count(len, search.k), stream)?;
    let block = Block::of_all(&centres)?;
    let reach =
        calibrate(search, codes, &block, truths, recall)?.filter(|&(_, share)| share < 0.45);
    Ok(reach.map(|(reach, _)| (centres, block, reach)))
}

/// Gives rows that still have too few candidates the first rows of the search.
fn top_up(
    search: &Search,
    finish: Finish,
    row: u32,
    ranked: &mut Vec<super::Ranked>,
) -> Result<()> {
    if ranked.len() < search.k {
        let others = search.rows.iter().filter(|&&other| other != row).take(search.k);
        ranked.extend(others.map(|&other| super::Ranked::new(0.0, other)));
        search.space.rescore(row, ranked);
        ranked.sort_unstable();
        ranked.dedup();
    }
    finish(row, ranked)
}

pub(super) fn run(
    search: &Search,
    settings: Approximation,
    data_hash: u64,
    finish: Finish,
) -> Result<()> {
    let Approximation { recall, seed, start } = settings;
    require!(recall > 0.0 && recall <= 1.0, "recall must be above 0 and at most 1, not {recall}");
    let (codes, margin) = Codes::of(search)?;
    let (len, exec) = (codes.len(), search.exec);
    if len < FEW.max(100 * search.k) {
        return exact::run_coded(search, codes, margin, finish);
    }
    // Other data gets other cells, so that a warm start's cells do not share the old blind spots.
    let stream = &mut Stream::new(seed, data_hash);
    let truths = sample_truth(search, &codes, margin, start, stream)?;
    let finish: Finish = &|row, ranked| top_up(search, finish, row, ranked);
    if let Some(start) =
        start.filter(|_| suffices(truths.iter().map(|t| t.missing.len()), search.k, recall))
    {
        return exec.for_each_with(search.rows.chunks(1024), Vec::new, |ranked, rows| {
            rows.iter().try_for_each(|&row| {
                ranked.clear();
                ranked.extend(
                    earlier(search, start, row).map(|j| super::Ranked::new(0.0, search.rows[j])),
                );
                search.space.rescore(row, ranked);
                ranked.sort_unstable();
                ranked.dedup();
                finish(row, ranked)
            })
        });
    }

    let Some((centres, centre_block, reach)) =
        choose_cells(search, &codes, &truths, recall, stream)?
    else {
        return exact::run_coded(search, codes, margin, finish);
    };
    let plan = Plan::new(search, &codes, &centre_block, reach)?;
    let estimates = exec.map(plan.members.iter(), |members| {
        Ok(start.map(|start| (start, estimate_start(search, &codes, start, members))))
    })?;
    let groups = Group::all(search, codes, margin, true, &plan.members)?;
    exec.for_each(estimates.into_iter().flatten().zip(&groups), |((start, estimates), group)| {
        offer_start(search, start, estimates, group);
        Ok(())
    })?;
    let filled = || (0..groups.len()).filter(|&a| groups[a].block.len > 0);
    exec.for_each(filled(), |a| groups[a].meet_self(search))?;
    exec.expect(len);
    exec.for_each(filled(), |a| {
        exec.advance(groups[a].block.len);
        plan.visit_from(a, &groups, &centres, search)
    })?;
    exact::finish_all(search, groups, finish)
}
