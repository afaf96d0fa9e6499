//! Compares the rows that lie near the border between two cells.
//!
//! A row's *depth* towards another cell is its distance from the plane halfway between the two
//! centres, in units of the cells' radii. Two rows of different cells are at least as far apart as
//! their depths add up to. So only pairs whose depths add up to at most a *reach* are compared.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Search;
use super::cells::{self, nearest};
use super::codes::{Block, Codes, STRIP};
use super::exact::{Table, at_most};
use super::shortlist::Shortlists;
use super::tile::{Sink, Vectors, each_bit, sweep};
use crate::exec::{lock, ranges};
use crate::memory::zeroed;
use crate::rng::Stream;
use crate::{Exec, Result, narrow};

/// No row is deeper than this share of the reach. Those would have few partners.
pub(super) const DEEPEST: f32 = 0.75;
/// The lists of a pass hold about this many entries for each row of the search.
const ENTRIES_PER_ROW: usize = 32;

/// The least reach at which rows of these two depths are compared.
pub(super) fn reach_for(a: f32, b: f32) -> f32 {
    (a + b).max(a.max(b) / DEEPEST)
}

/// Cells around k-means centres.
pub(super) struct Cells {
    centres: Codes,
    block: Block,
    /// For each cell, and each other one: the depth for each unit by which the squared distance to
    /// the other's centre is greater. NaN for the cell itself and for padding.
    factors: Vec<Vec<f32>>,
}

impl Cells {
    /// About `count` cells for the points of `codes`.
    pub(super) fn new(
        search: &Search,
        codes: &Codes,
        count: usize,
        stream: &mut Stream,
    ) -> Result<Self> {
        let (centres, radii) = cells::centres(search, codes, codes.len(), count, stream)?;
        let (block, mut factors) = (Block::of_all(&centres)?, Vec::new());
        let point = |a: usize| centres.point(a);
        Table::each_row(centres.len(), point, &block, search.exec, |a, estimates| {
            for (estimate, radius) in estimates.iter_mut().zip(&radii) {
                let distance = estimate.max(1e-36).sqrt();
                *estimate = 0.5 / (distance * (radii[a] + radius).max(1e-18));
            }
            estimates[a] = f32::NAN;
            factors.push(estimates.to_vec());
        })?;
        Ok(Self { centres, block, factors })
    }

    pub(super) fn len(&self) -> usize {
        self.centres.len()
    }

    /// Shows `visit` the place of each of some points, its cell with its estimate to that centre,
    /// and its depths.
    #[inline(always)]
    pub(super) fn each_point(
        &self,
        codes: &Codes,
        points: &[usize],
        exec: &Exec,
        mut visit: impl FnMut(usize, (usize, f32), &[f32]),
    ) -> Result<()> {
        Table::each_row(
            points.len(),
            |i| codes.point(points[i]),
            &self.block,
            exec,
            #[inline(always)]
            |i, estimates| {
                let (home, least) = nearest(estimates);
                to_depths(estimates, least, &self.factors[home]);
                visit(i, (home, least), estimates);
            },
        )
    }
}

#[inline(always)]
fn to_depths(estimates: &mut [f32], to_own_centre: f32, factors: &[f32]) {
    for (estimate, factor) in estimates.iter_mut().zip(factors) {
        *estimate = (*estimate - to_own_centre).abs() * factor;
    }
}

/// One of a cell's rows near a border.
#[derive(Clone, Copy)]
struct Entry {
    depth: f32,
    /// Its place among the cell's members.
    place: u32,
}

/// For each of some other cells, ascending: the rows near it, from the shallowest.
type Lists = Vec<(u32, Vec<Entry>)>;

/// Each row's cell, and which cells have rows to compare.
pub(super) struct Borders<'a> {
    cells: &'a Cells,
    codes: &'a Codes,
    reach: f32,
    pub(super) members: Vec<Vec<u32>>,
    to_own_centre: Vec<f32>,
    /// At `a * cells + b`, the bits of the least depth of a row of `a` towards `b`.
    least_depths: Vec<AtomicU32>,
    /// The borders are done in this many parts, which bounds the memory of their lists.
    passes: usize,
}

impl<'a> Borders<'a> {
    pub(super) fn new(cells: &'a Cells, codes: &'a Codes, reach: f32, exec: &Exec) -> Result<Self> {
        const STEP: usize = 1024;
        let (len, count) = (codes.len(), cells.len());
        let mut homes: Vec<u32> = zeroed(&[len], "the cells")?;
        let mut to_own_centre: Vec<f32> = zeroed(&[len], "the cells")?;
        let none = || AtomicU32::new(f32::INFINITY.to_bits());
        let least_depths: Vec<_> = std::iter::repeat_with(none).take(count * count).collect();
        let parts = homes.chunks_mut(STEP).zip(to_own_centre.chunks_mut(STEP));
        let entries = exec.map(parts.zip(ranges(len, STEP)), |((homes, to_own_centre), run)| {
            let mut entries = 0;
            cells.each_point(
                codes,
                &run.collect::<Vec<_>>(),
                exec,
                #[inline(always)]
                |i, (home, least), depths| {
                    (homes[i], to_own_centre[i]) = (narrow(home), least);
                    for (strip, depths) in depths.as_chunks::<STRIP>().0.iter().enumerate() {
                        each_bit(
                            at_most(depths, DEEPEST * reach),
                            #[inline(always)]
                            |lane| {
                                let least = &least_depths[home * count + strip * STRIP + lane];
                                if depths[lane].to_bits() < least.load(Relaxed) {
                                    least.fetch_min(depths[lane].to_bits(), Relaxed);
                                }
                                entries += 1;
                            },
                        );
                    }
                },
            )?;
            Ok(entries)
        })?;
        let passes = entries.iter().sum::<usize>().div_ceil(ENTRIES_PER_ROW * len).max(1);
        let members = cells::members(&homes, count);
        Ok(Self { cells, codes, reach, members, to_own_centre, least_depths, passes })
    }

    fn least_depth(&self, a: usize, b: usize) -> f32 {
        f32::from_bits(self.least_depths[a * self.cells.len() + b].load(Relaxed))
    }

    /// Cell `a`'s rows near those of its borders that belong to a pass.
    fn lists(&self, a: usize, pass: usize, exec: &Exec) -> Result<Lists> {
        let is_needed = |&b: &usize| {
            (a + b) % self.passes == pass
                && self.least_depth(a, b) + self.least_depth(b, a) <= self.reach
        };
        let others: Vec<u32> = (0..self.cells.len()).filter(is_needed).map(narrow).collect();
        if others.is_empty() {
            return Ok(Vec::new());
        }
        let factors: Vec<f32> = others.iter().map(|&b| self.cells.factors[a][b as usize]).collect();
        let mut limits = vec![[f32::NAN; STRIP]; others.len().div_ceil(STRIP)];
        for (limit, &b) in limits.as_flattened_mut().iter_mut().zip(&others) {
            *limit = (self.reach - self.least_depth(b as usize, a)).min(DEEPEST * self.reach);
        }
        let (members, mut lists) = (&self.members[a], vec![Vec::new(); others.len()]);
        Table::each_row(
            members.len(),
            |i| self.codes.scattered(members, i),
            &Block::new(&self.cells.centres, &others, |b| b)?,
            exec,
            #[inline(always)]
            |i, depths| {
                to_depths(depths, self.to_own_centre[members[i] as usize], &factors);
                for (strip, depths) in depths.as_chunks::<STRIP>().0.iter().enumerate() {
                    let passes = |lane: usize| u32::from(depths[lane] <= limits[strip][lane]);
                    each_bit(
                        (0..STRIP).fold(0, |bits, lane| bits | passes(lane) << lane),
                        #[inline(always)]
                        |lane| {
                            let entry = Entry { depth: depths[lane], place: narrow(i) };
                            lists[strip * STRIP + lane].push(entry);
                        },
                    );
                }
            },
        )?;
        for list in &mut lists {
            list.sort_unstable_by_key(|e| u64::from(e.depth.to_bits()) << 32 | u64::from(e.place));
        }
        Ok(others.into_iter().zip(lists).collect())
    }

    /// Compares the rows along all borders. Each cell has its shortlists.
    pub(super) fn compare(&self, search: &Search, shortlists: &[Mutex<Shortlists>]) -> Result<()> {
        let (exec, count) = (search.exec, self.cells.len());
        exec.expect(self.passes * count);
        for pass in 0..self.passes {
            let lists = exec.map(0..count, |a| self.lists(a, pass, exec))?;
            exec.for_each(0..count, |a| {
                for (b, own) in lists[a].iter().filter(|list| list.0 as usize > a) {
                    let (b, theirs) = (*b as usize, &lists[*b as usize]);
                    let other = &theirs[theirs.partition_point(|list| (list.0 as usize) < a)].1;
                    // Locks are taken in the cells' order, so that no two threads wait in a ring.
                    let (mut of_a, mut of_b) = (lock(&shortlists[a]), lock(&shortlists[b]));
                    let near = Side::new(own, &self.members[a], &mut of_a);
                    let far = Side::new(other, &self.members[b], &mut of_b);
                    self.meet(search, near, far)?;
                    exec.check()?;
                }
                exec.advance(1);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn meet<'s, 'l>(&self, search: &Search, near: Side<'s, 'l>, far: Side<'s, 'l>) -> Result<()> {
        let is_shorter = near.entries.len() <= far.entries.len();
        let (near, far) = if is_shorter { (near, far) } else { (far, near) };
        let points = near.points.clone();
        self.codes.prefetch(&points[..points.len().min(8)]);
        let block = Block::new(self.codes, &far.points, |point| point)?;
        let mut far_limits = vec![[f32::NAN; STRIP]; far.entries.len().div_ceil(STRIP)];
        for (limit, entry) in far_limits.as_flattened_mut().iter_mut().zip(far.entries) {
            *limit = far.shortlists.limit(entry.place as usize);
        }
        let mut sink = Across { rows: search.rows, reach: self.reach, near, far, far_limits };
        sweep(points.len(), |i| self.codes.scattered(&points, i), &block, &mut sink);
        Ok(())
    }
}

/// One cell's rows near a border.
struct Side<'s, 'a> {
    entries: &'s [Entry],
    /// Their positions among the rows of the search.
    points: Vec<u32>,
    shortlists: &'s mut Shortlists<'a>,
}

impl<'s, 'a> Side<'s, 'a> {
    fn new(entries: &'s [Entry], members: &[u32], shortlists: &'s mut Shortlists<'a>) -> Self {
        let points = entries.iter().map(|entry| members[entry.place as usize]).collect();
        Self { entries, points, shortlists }
    }
}

/// Offers each estimate across a border to the lists of both ends.
struct Across<'s, 'a> {
    rows: &'s [u32],
    reach: f32,
    near: Side<'s, 'a>,
    far: Side<'s, 'a>,
    /// Those of the far side's lists, in the order of its entries.
    far_limits: Vec<[f32; STRIP]>,
}

impl Sink for Across<'_, '_> {
    #[inline(always)]
    fn columns(&self, first: usize) -> usize {
        let deepest = self.reach - self.near.entries[first].depth;
        self.far.entries.partition_point(|entry| entry.depth <= deepest)
    }

    #[inline(always)]
    fn take<V: Vectors>(&mut self, i: usize, strip: usize, estimates: &[f32; STRIP]) {
        let Self { rows, near, far, far_limits, .. } = self;
        let (own, first) = (near.entries[i].place as usize, strip * STRIP);
        let for_near = V::at_most(estimates, &[near.shortlists.limit(own); STRIP]);
        let for_far = V::at_most(estimates, &far_limits[strip]);
        if for_near | for_far != 0 {
            let estimates = *estimates;
            each_bit(
                for_near,
                #[inline(always)]
                |lane| {
                    let row = rows[far.points[first + lane] as usize];
                    near.shortlists.offer(own, estimates[lane], row);
                },
            );
            each_bit(
                for_far,
                #[inline(always)]
                |lane| {
                    let other = far.entries[first + lane].place as usize;
                    far.shortlists.offer(other, estimates[lane], rows[near.points[i] as usize]);
                    far_limits[strip][lane] = far.shortlists.limit(other);
                },
            );
        }
    }
}
