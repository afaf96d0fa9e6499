//! Products between groups of rows, each pair serving both its ends.

use std::sync::Mutex;

use super::codes::{Block, Codes, STRIP, runs};
use super::shortlist::{Margin, Shortlists};
use super::tile::{Sink, Vectors, each_bit, sweep};
use super::{Finish, Search};
use crate::Result;
use crate::exec::lock;
use crate::simd::not_this_loop;

/// Rows with their codes and their shortlists.
pub(super) struct Group<'a> {
    pub(super) block: Block,
    pub(super) lists: Mutex<Shortlists<'a>>,
}

/// Offers each estimate to the lists of both ends.
struct Both<'s, 'a> {
    names: [&'s [u32]; 2],
    near: &'s mut Shortlists<'a>,
    far: &'s mut Shortlists<'a>,
}

impl Sink for Both<'_, '_> {
    #[inline(always)]
    fn take<V: Vectors>(&mut self, i: usize, strip: usize, estimates: &[f32; STRIP]) {
        let (near, far) = (self.near.limit(i), &self.far.limits[strip]);
        let mut either = [near; STRIP];
        for lane in 0..STRIP {
            either[lane] = if far[lane] > near { far[lane] } else { near };
        }
        if V::at_most(estimates, &either) != 0 {
            let for_near = V::at_most(estimates, &[near; STRIP]);
            let for_far = V::at_most(estimates, far);
            let (estimates, first) = (*estimates, strip * STRIP);
            each_bit(
                for_near,
                #[inline(always)]
                |lane| self.near.offer(i, estimates[lane], self.names[1][first + lane]),
            );
            each_bit(
                for_far,
                #[inline(always)]
                |lane| self.far.offer(first + lane, estimates[lane], self.names[0][i]),
            );
        }
    }
}

/// Offers each estimate to the list of its column, if that point may have the row as a neighbour.
pub(super) struct Columns<'s, 'a, F> {
    pub(super) rows: &'s [u32],
    pub(super) block: &'s Block,
    pub(super) allows: F,
    pub(super) lists: &'s mut Shortlists<'a>,
}

impl<F: Fn(u32, u32) -> bool> Sink for Columns<'_, '_, F> {
    #[inline(always)]
    fn take<V: Vectors>(&mut self, i: usize, strip: usize, estimates: &[f32; STRIP]) {
        each_bit(
            V::at_most(estimates, &self.lists.limits[strip]),
            #[inline(always)]
            |lane| {
                if (self.allows)(self.block.names[strip * STRIP + lane], self.rows[i]) {
                    self.lists.offer(strip * STRIP + lane, estimates[lane], self.rows[i]);
                }
            },
        );
    }
}

/// The shortlists of a block's points among the first `count` rows of the search.
pub(super) fn against_all<'a>(
    search: &'a Search,
    (codes, margin): (&Codes, Margin),
    count: usize,
    block: &Block,
    allows: impl Fn(u32, u32) -> bool + Copy,
) -> Result<Shortlists<'a>> {
    let mut lists = Shortlists::of_block(search, margin, false, block)?;
    for run in crate::exec::ranges(count, 4096) {
        let mut sink =
            Columns { rows: &search.rows[run.clone()], block, allows, lists: &mut lists };
        sweep(run.len(), |i| codes.point(run.start + i), block, &mut sink);
        search.exec.check()?;
    }
    Ok(lists)
}

/// Keeps all estimates, a row of strips for each point.
pub(super) struct Table {
    pub(super) strips: usize,
    pub(super) estimates: Vec<[f32; STRIP]>,
}

impl Sink for Table {
    #[inline(always)]
    fn take<V: Vectors>(&mut self, i: usize, strip: usize, estimates: &[f32; STRIP]) {
        self.estimates[i * self.strips + strip] = *estimates;
    }
}

impl<'a> Group<'a> {
    /// A group of the points in a block, which are named by their rows.
    pub(super) fn new(
        search: &'a Search,
        margin: Margin,
        repeats: bool,
        block: Block,
    ) -> Result<Self> {
        let lists = Mutex::new(Shortlists::of_block(search, margin, repeats, &block)?);
        Ok(Self { block, lists })
    }

    /// Compares the group's rows with each other.
    pub(super) fn meet_self(&self, search: &Search) -> Result<()> {
        let lists = &mut *lock(&self.lists);
        Table::each_row(
            self.block.len,
            |i| self.block.point(i),
            &self.block,
            search.exec,
            #[inline(always)]
            |i, estimates| {
                estimates[i] = f32::NAN;
                if let Some(kth) = rough_kth(estimates, search.k) {
                    lists.lower_limit(i, kth);
                }
                for (estimates, names) in
                    estimates.as_chunks::<STRIP>().0.iter().zip(self.block.names.chunks(STRIP))
                {
                    each_bit(
                        at_most(estimates, lists.limit(i)),
                        #[inline(always)]
                        |lane| lists.offer(i, estimates[lane], names[lane]),
                    );
                }
            },
        )
    }

    /// Compares the group's rows with those of another group.
    fn meet(&self, other: &Self) {
        // Locks are taken in the order of their addresses, so that no two threads wait in a ring.
        let (mut near, mut far);
        if std::ptr::from_ref(self) < std::ptr::from_ref(other) {
            near = lock(&self.lists);
            far = lock(&other.lists);
        } else {
            far = lock(&other.lists);
            near = lock(&self.lists);
        }
        let names = [&self.block.names[..], &other.block.names[..]];
        let mut sink = Both { names, near: &mut near, far: &mut far };
        sweep(self.block.len, |i| self.block.point(i), &other.block, &mut sink);
    }
}

impl Table {
    /// Shows `visit` the estimates from each point to all of a block, padding included.
    #[inline(always)]
    pub(super) fn each_row<'p>(
        count: usize,
        point: impl Fn(usize) -> super::codes::Point<'p>,
        block: &Block,
        exec: &crate::Exec,
        mut visit: impl FnMut(usize, &mut [f32]),
    ) -> Result<()> {
        const ROWS: usize = 16;
        let strips = block.norms.len();
        let mut table = Self { strips, estimates: vec![[0.0; STRIP]; ROWS * strips] };
        for rows in crate::exec::ranges(count, ROWS) {
            sweep(rows.len(), |i| point(rows.start + i), block, &mut table);
            crate::simd::vectorized(
                #[inline(always)]
                || {
                    for (i, estimates) in rows.clone().zip(table.estimates.chunks_mut(strips)) {
                        visit(i, estimates.as_flattened_mut());
                    }
                },
            );
            if rows.end % 256 == 0 {
                exec.check()?;
            }
        }
        Ok(())
    }
}

/// A bit for each estimate that is at most the limit.
#[inline(always)]
pub(super) fn at_most(estimates: &[f32; STRIP], limit: f32) -> u32 {
    (0..STRIP).fold(0, |bits, lane| bits | u32::from(estimates[lane] <= limit) << lane)
}

/// The least estimate in each lane, or infinity.
#[inline(always)]
pub(super) fn lane_minima(estimates: &[f32]) -> [f32; STRIP] {
    let mut least = [f32::INFINITY; STRIP];
    for strip in estimates.as_chunks::<STRIP>().0 {
        not_this_loop();
        for lane in 0..STRIP {
            least[lane] = if strip[lane] < least[lane] { strip[lane] } else { least[lane] };
        }
    }
    least
}

/// A value that `k` of the estimates do not exceed, found without sorting. Starting from it, a
/// list is spared most of the candidates that it would take and soon drop.
#[inline(always)]
fn rough_kth(estimates: &[f32], k: usize) -> Option<f32> {
    let least = (k <= STRIP).then(|| lane_minima(estimates))?;
    let mut at_most = [0_u32; STRIP];
    for other in least {
        for lane in 0..STRIP {
            at_most[lane] += u32::from(other <= least[lane]);
        }
    }
    let bits = |lane: usize| least[lane].to_bits().cast_signed().max(0);
    let kth = (0..STRIP).fold(i32::MAX, |kth, lane| {
        kth.min(if at_most[lane] as usize >= k { bits(lane) } else { i32::MAX })
    });
    Some(f32::from_bits(kth.cast_unsigned()))
}

/// Compares every pair of groups.
fn meet_all(search: &Search, groups: &[Group]) -> Result<()> {
    let (exec, count) = (search.exec, groups.len());
    exec.expect(count * (count - 1) / 2);
    exec.for_each(groups.iter(), |group| group.meet_self(search))?;
    // Each value of `flip` pairs the groups off, so threads seldom want the same one. Near groups
    // come first, which tightens the limits early if the rows are in some order.
    let pairs =
        (1..count.next_power_of_two()).flat_map(|flip| (0..count).map(move |a| (a, a ^ flip)));
    exec.for_each(
        pairs.filter(|&(a, b)| a < b && b < count).take(count * (count - 1) / 2),
        |(a, b)| {
            groups[a].meet(&groups[b]);
            exec.advance(1);
            Ok(())
        },
    )
}

/// The exact search, from codes.
pub(super) fn run_coded(
    search: &Search,
    codes: Codes,
    margin: Margin,
    finish: Finish,
) -> Result<()> {
    // Two blocks share the second-level cache, and there are enough pairs for the threads.
    let size = ((1 << 16) / codes.width).min(codes.len() / (4 * search.exec.threads()));
    let members = runs(codes.len(), size.clamp(64, 512).next_multiple_of(STRIP));
    let pack = |members: &Vec<u32>| Block::new(&codes, members, |i| search.rows[i as usize]);
    let blocks = search.exec.map(members.iter(), pack)?;
    drop(codes); // the lists take its place in memory
    let groups =
        search.exec.map(blocks.into_iter(), |block| Group::new(search, margin, false, block))?;
    meet_all(search, &groups)?;
    search.exec.for_each(groups.into_iter(), |group| lock(&group.lists).finish(finish))
}

pub(super) fn run(search: &Search, finish: Finish) -> Result<()> {
    let (codes, margin) = Codes::of(search)?;
    run_coded(search, codes, margin, finish)
}
