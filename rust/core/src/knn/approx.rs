//! Approximate search: dense products inside k-means cells, and along their borders.
//!
//! How far from a border rows are compared is not a setting: exact answers for a sample of rows
//! show the least reach that gives the recall asked for. Which pairs are compared depends on the
//! seed alone, and each row keeps the best of them, so the result is the same on any number of
//! threads.

use super::borders::{Borders, Cells, DEEPEST, reach_for};
use super::cells;
use super::codes::{Block, Codes, STRIP};
use super::exact::{self, Group};
use super::shortlist::Margin;
use super::{Finish, Search};
use crate::error::require;
use crate::exec::lock;
use crate::products::Dense;
use crate::rng::Stream;
use crate::simd::vectorized;
use crate::{Result, narrow};

/// Rows whose exact neighbours set the reach.
pub(super) const SAMPLE: usize = 768;
/// Standard errors of the sample's recall that are kept in hand.
const CAUTION: f64 = 3.0;
/// Below this many rows, all pairs cost less than the cells do.
pub(super) const FEW: usize = 12_000;
/// Listing and fetching a row for one border costs as much as this many products.
const ENTRY_COST: f64 = 45.0;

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

/// Cells, with the least reach that gives the recall.
struct Plan {
    cells: Cells,
    reach: f32,
    /// In products for each row, judging by the sample.
    cost: f64,
}

/// A sampled row's cell and depths, and the reach that each of its missing neighbours needs.
struct Placed {
    home: usize,
    depths: Vec<f32>,
    needs: Vec<f32>,
}

impl Placed {
    fn new(truth: &Truth, cells: &Cells, codes: &Codes, search: &Search) -> Result<Self> {
        let mut own = Self { home: 0, depths: Vec::new(), needs: Vec::new() };
        let points = [&[truth.row], &truth.missing[..]].concat();
        cells.each_point(codes, &points, search.exec, |i, (home, _), depths| match i {
            0 => (own.home, own.depths) = (home, depths.to_vec()),
            _ => own.needs.push(own.need(home, depths)),
        })?;
        Ok(own)
    }

    /// The least reach at which it is compared with a row of this cell and these depths.
    fn need(&self, home: usize, depths: &[f32]) -> f32 {
        if home == self.home { 0.0 } else { reach_for(self.depths[home], depths[self.home]) }
    }
}

impl Plan {
    /// None if no reach suffices.
    fn new(
        cells: Cells,
        (search, codes): (&Search, &Codes),
        truths: &[Truth],
        recall: f64,
    ) -> Result<Option<Self>> {
        let rows = search.exec.map(truths.iter(), |own| Placed::new(own, &cells, codes, search))?;
        let mut needs: Vec<f32> =
            rows.iter().flat_map(|row| row.needs.clone()).chain([0.0]).collect();
        needs.sort_unstable_by(f32::total_cmp);
        let misses = |reach: f32| {
            rows.iter().map(move |row| row.needs.iter().filter(|&&r| r > reach).count())
        };
        let enough = needs.partition_point(|&reach| !suffices(misses(reach), search.k, recall));
        let Some(&reach) = needs.get(enough) else { return Ok(None) };

        let (mut pairs, mut entries) = (0, 0);
        for (i, row) in rows.iter().enumerate() {
            pairs += rows[..i]
                .iter()
                .filter(|other| row.need(other.home, &other.depths) <= reach)
                .count();
            entries += row.depths.iter().filter(|&&depth| depth <= DEEPEST * reach).count();
        }
        let sampled = rows.len() as f64;
        let products = codes.len() as f64 * pairs as f64 / (sampled * sampled);
        let in_own_cell = codes.len() as f64 / cells.len() as f64;
        let cost =
            cells.len() as f64 + in_own_cell + products + ENTRY_COST * entries as f64 / sampled;
        Ok(Some(Self { cells, reach, cost }))
    }

    /// With fewer and larger cells as long as that is cheaper; None if all pairs cost less.
    fn cheapest(
        (search, codes): (&Search, &Codes),
        truths: &[Truth],
        recall: f64,
        stream: &mut Stream,
    ) -> Result<Option<Self>> {
        let (mut count, mut best) = (cells::count(codes.len(), search.k), None::<Self>);
        while count >= 8 {
            let cells = Cells::new(search, codes, count, stream)?;
            let plan = Self::new(cells, (search, codes), truths, recall)?;
            match plan.filter(|own| best.as_ref().is_none_or(|best| own.cost < 0.9 * best.cost)) {
                Some(plan) => (count, best) = (count / 2, Some(plan)),
                None => break,
            }
        }
        Ok(best.filter(|plan| plan.cost < 0.4 * codes.len() as f64))
    }
}

/// The earlier neighbours of a row that take part in the search, as positions.
fn earlier<'a>(search: &'a Search, start: Dense<'a, u32>, row: u32) -> impl Iterator<Item = usize> {
    let others = start.row(row as usize).iter().filter(move |&&other| other != row);
    others.filter_map(|&other| position(search, other))
}

/// Offers the members of a group their earlier neighbours.
fn offer_start(search: &Search, codes: &Codes, start: Dense<u32>, members: &[u32], group: &Group) {
    let (mut lists, mut others) = (lock(&group.lists), Vec::new());
    for (i, &member) in members.iter().enumerate() {
        others.clear();
        others.extend(earlier(search, start, search.rows[member as usize]).map(narrow));
        codes.prefetch(&others);
        vectorized(
            #[inline(always)]
            || {
                for other in others.iter().map(|&other| other as usize) {
                    lists.offer(i, codes.estimate(member as usize, other), search.rows[other]);
                }
            },
        );
        lists.tighten(i, 0);
    }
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

    let Some(plan) = Plan::cheapest((search, &codes), &truths, recall, stream)? else {
        return exact::run_coded(search, codes, margin, finish);
    };
    let borders = Borders::new(&plan.cells, &codes, plan.reach, exec)?;
    let shortlists = exec.map(borders.members.iter(), |members| {
        let block = Block::new(&codes, members, |i| search.rows[i as usize])?;
        let group = Group::new(search, margin, start.is_some(), block)?;
        start.inspect(|&start| offer_start(search, &codes, start, members, &group));
        group.meet_self(search)?;
        Ok(group.lists)
    })?;
    borders.compare(search, &shortlists)?;
    exec.for_each(shortlists.into_iter(), |lists| lock(&lists).finish(finish))
}
