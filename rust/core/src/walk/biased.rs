//! node2vec's second-order steps, exactly and without per-edge tables.
//!
//! A first-order step is proposed, and accepted with a chance that follows its bias: `1/p` for
//! going back, 1 for a neighbour of the previous node, `1/q` for any other. Where `1/p` stands
//! above the other two, its excess is drawn separately, so a small `p` causes no rejections.
//! A walker that is rejected too often scans its row instead. Both ways give the same law, so
//! their mixture does too, and a step never costs much more than the scan. With a huge `q` that
//! scan would come at every visit to a hub, so there [`Bias::split`] comes first.
//!
//! A walker that is accepted goes on to its next step while others try again. So every round has
//! a full batch, whose reads from memory overlap.

use std::array::from_fn;
use std::hint::select_unpredictable as select;

use super::searches::{LaneSet, Searches};
use super::steps::{Steps, choose, specialized};
use super::{Batch, LANES};
use crate::rng::Stream;
use crate::simd::{not_this_loop, prefetch};
use crate::{Exec, NONE, Result, narrow};

/// The three biases, in units of the larger of `near` and `far`.
pub(super) struct Bias {
    back: f64,
    near: f64,
    far: f64,
}

/// The walkers that have steps left, side by side, so that loops over them vectorise.
#[repr(C, align(64))]
struct Walkers {
    previous: [u32; LANES],
    current: [u32; LANES],
    /// The steps so far, and the rejections since the last one.
    taken: [u32; LANES],
    rejections: [u32; LANES],
    streams: [Stream; LANES],
    /// Each one's lane in the batch.
    lanes: [usize; LANES],
    len: usize,
}

impl Walkers {
    /// Hands walker `i` back to the batch, and puts the last one in its place.
    #[inline(always)]
    fn retire(&mut self, i: usize, batch: &mut Batch, previous: &mut [u32; LANES]) {
        let (lane, last) = (self.lanes[i], self.len - 1);
        (previous[lane], batch.streams[lane]) = (self.previous[i], self.streams[i]);
        batch.nodes[lane] = self.current[i];
        for values in [&mut self.previous, &mut self.current, &mut self.taken, &mut self.rejections]
        {
            values[i] = values[last];
        }
        (self.streams[i], self.lanes[i], self.len) = (self.streams[last], self.lanes[last], last);
    }
}

/// From this `q` on, a step that has been rejected [`SPLIT_ROUND`] times is split. Below it, a
/// step takes about `q` rounds at most. Both numbers are part of what a seed means.
const SPLIT_Q: f64 = 1000.0;
const SPLIT_ROUND: usize = 256;

/// Draws one of the nodes that it is offered, by weight. The first whose running total passes a
/// fresh random share of that total is kept until the next one does: one draw a replacement.
struct Reservoir {
    chosen: u32,
    total: f64,
    bar: f64,
}

impl Reservoir {
    const EMPTY: Self = Self { chosen: NONE, total: 0.0, bar: 0.0 };

    #[inline(always)]
    fn offer(&mut self, node: u32, weight: f64, stream: &mut Stream) {
        self.total += weight;
        if self.total > self.bar {
            (self.chosen, self.bar) = (node, self.total / (1.0 - stream.unit()));
        }
    }
}

/// Drops the nodes below `node` from the front of a row, and says whether `node` comes next.
#[inline(always)]
fn gallop(row: &mut &[u32], node: u32) -> bool {
    let mut reach = 1;
    while reach < row.len() && row[reach - 1] < node {
        reach *= 2;
    }
    *row = &row[row[..reach.min(row.len())].partition_point(|&v| v < node)..];
    row.first() == Some(&node)
}

impl Bias {
    /// `None` for a first-order walk.
    pub(super) fn new(p: f64, q: f64) -> Option<Self> {
        let unit = q.recip().max(1.0);
        let bias = Self { back: 1.0 / p / unit, near: 1.0 / unit, far: 1.0 / q / unit };
        (p != 1.0 || q != 1.0).then_some(bias)
    }

    /// Moves every walker of the batch by one step for each row of `path`, and writes its nodes
    /// there. `previous` has the node before each walker's own, and is kept so.
    #[inline(always)]
    pub(super) fn walk(
        &self,
        steps: &Steps,
        batch: &mut Batch,
        previous: &mut [u32; LANES],
        path: &mut [[u32; LANES]],
        exec: &Exec,
    ) -> Result<()> {
        let steps = &{ *steps };
        specialized!(steps, self.walk_as(steps, batch, previous, path, exec))
    }

    #[inline(always)]
    fn walk_as<const WEIGHTED: bool, const SKIP: bool>(
        &self,
        steps: &Steps,
        batch: &mut Batch,
        previous: &mut [u32; LANES],
        path: &mut [[u32; LANES]],
        exec: &Exec,
    ) -> Result<()> {
        let mut all = Walkers {
            previous: *previous,
            current: batch.nodes,
            taken: [0; LANES],
            rejections: [0; LANES],
            streams: batch.streams,
            lanes: from_fn(|lane| lane),
            len: batch.len,
        };
        let (floor, back) = (self.near.min(self.far), self.back.min(1.0));
        let mut searches = Searches::new(steps.indices);
        // Each walker's proposal in this round.
        let (mut slots, mut degrees, mut coins) = ([0; LANES], [0; LANES], [0; LANES]);
        let (mut heights, mut excess) = ([0.0; LANES], [0.0; LANES]);
        let (mut next, mut accepted) = ([NONE; LANES], [false; LANES]);

        for round in 1_usize.. {
            let len = all.len.min(LANES);
            for i in 0..len {
                not_this_loop();
                let span = steps.short_span::<SKIP>(all.current[i]);
                (slots[i], coins[i]) = choose(span, all.streams[i].draw());
                steps.prefetch::<WEIGHTED, SKIP>(slots[i]);
                (degrees[i], heights[i]) = (narrow(span.1), all.streams[i].unit());
            }
            if self.back > 1.0 {
                self.excess::<WEIGHTED>(steps, &all, &degrees, &mut searches, &mut excess);
                (0..len).for_each(|i| heights[i] *= 1.0 + excess[i]);
            }
            for i in 0..len {
                not_this_loop();
                next[i] = steps.follow::<WEIGHTED, SKIP>(all.current[i], (slots[i], coins[i]));
                steps.prefetch_span(next[i]);
            }
            for i in 0..len {
                let (height, goes_back) = (heights[i], next[i] == all.previous[i]);
                let forced = (degrees[i] == 1) | (next[i] == NONE);
                accepted[i] = forced | (height >= 1.0) | (height < select(goes_back, back, floor));
                next[i] = select(height >= 1.0, all.previous[i], next[i]);
            }
            searches.run(
                LaneSet::of(len, |i| !accepted[i] & (next[i] != all.previous[i])),
                #[inline(always)]
                |i| {
                    let (from, to) = (all.previous[i], next[i]);
                    let forward = steps.short_span::<false>(from);
                    let reverse = steps.short_span::<false>(to);
                    let swap = !steps.graph.directed() & (reverse.1 < forward.1);
                    select(swap, (reverse, from), (forward, to))
                },
                #[inline(always)]
                |i, is_near, _| accepted[i] = heights[i] < select(is_near, self.near, self.far),
            );
            let mut stuck = LaneSet::of(len, |i| !accepted[i] & (all.rejections[i] >= 8));
            while let Some(i) = stuck.pop() {
                if let Some(node) = self.settle::<WEIGHTED, SKIP>(steps, &mut all, i, degrees[i]) {
                    (next[i], accepted[i]) = (node, true);
                    if degrees[i] > 1024 {
                        exec.check()?;
                    }
                }
            }
            for i in 0..len {
                path[all.taken[i] as usize][all.lanes[i] % LANES] = next[i];
            }
            for i in 0..len {
                all.previous[i] = select(accepted[i], all.current[i], all.previous[i]);
                all.current[i] = select(accepted[i], next[i], all.current[i]);
                all.rejections[i] = select(accepted[i], 0, all.rejections[i] + 1);
                all.taken[i] += u32::from(accepted[i]);
            }
            let mut arrived = LaneSet::of(len, |i| all.taken[i] == narrow(path.len()));
            while let Some(i) = arrived.pop() {
                all.retire(i, batch, previous);
            }
            if all.len == 0 {
                break;
            }
            if round % 1024 == 0 {
                exec.check()?;
            }
        }
        Ok(())
    }

    /// The next node of a walker that has been rejected often, unless it is to try again.
    #[inline(always)]
    fn settle<const WEIGHTED: bool, const SKIP: bool>(
        &self,
        steps: &Steps,
        all: &mut Walkers,
        i: usize,
        degree: u32,
    ) -> Option<u32> {
        let (from, at, stream) = (all.previous[i], all.current[i], &mut all.streams[i]);
        if all.rejections[i] >= 8 + degree / 4 {
            Some(self.scan(steps, from, at, stream))
        } else if all.rejections[i] as usize == SPLIT_ROUND && self.far < 1.0 / SPLIT_Q {
            self.split::<WEIGHTED, SKIP>(steps, from, at, stream)
        } else {
            None
        }
    }

    /// Finds the part of the way back that stands above the proposals' envelope, relative to all
    /// that lies under it.
    #[inline(always)]
    fn excess<const WEIGHTED: bool>(
        &self,
        steps: &Steps,
        all: &Walkers,
        degrees: &[u32; LANES],
        searches: &mut Searches,
        excess: &mut [f64; LANES],
    ) {
        let weights = steps.graph.weights().unwrap_or_default();
        let totals = steps.alias.map_or(&[][..], |alias| &alias.totals);
        let (mut exists, mut arcs) = ([true; LANES], [0; LANES]);
        if WEIGHTED || steps.graph.directed() {
            searches.run(
                LaneSet::of(all.len, |_| true),
                #[inline(always)]
                |i| (steps.short_span::<false>(all.current[i]), all.previous[i]),
                #[inline(always)]
                |i, is_there, arc| {
                    (exists[i], arcs[i]) = (is_there, arc);
                    if WEIGHTED {
                        prefetch(weights, arc);
                        prefetch(totals, all.current[i] as usize);
                    }
                },
            );
        }
        for i in 0..all.len.min(LANES) {
            let share = if !WEIGHTED {
                let degree = f64::from(degrees[i].cast_signed());
                select(exists[i] & (degrees[i] > 0), 1.0 / degree, 0.0)
            } else if exists[i] && weights[arcs[i]] > 0.0 {
                let [largest, total] = totals[all.current[i] as usize];
                weights[arcs[i]] / largest / total
            } else {
                0.0
            };
            excess[i] = (self.back - 1.0) * share;
        }
    }

    /// One step by the definition, in time about linear in the degree.
    #[inline(never)]
    fn scan(&self, steps: &Steps, previous: u32, current: u32, stream: &mut Stream) -> u32 {
        let graph = steps.graph;
        let largest = steps.alias.map_or(1.0, |alias| alias.totals[current as usize][0]);
        let mut around = &steps.indices[graph.row(previous as usize)];
        let mut reservoir = Reservoir::EMPTY;
        for arc in graph.row(current as usize) {
            let next = steps.indices[arc];
            if next == current && steps.skips_loops() {
                continue;
            }
            let near = select(gallop(&mut around, next), self.near, self.far);
            let bias = select(next == previous, self.back, near);
            reservoir.offer(next, bias * graph.weights().map_or(1.0, |w| w[arc] / largest), stream);
        }
        reservoir.chosen
    }

    /// One step where `far` is below `near`, in time about linear in the *previous* node's degree.
    ///
    /// Every arc has the bias `far`, which is a first-order step. What the way back and the shared
    /// neighbours have beyond that is summed arc by arc. If the way back has less than `far`, it is
    /// rejected now and then; `None` means that this happened too often.
    #[inline(never)]
    fn split<const WEIGHTED: bool, const SKIP: bool>(
        &self,
        steps: &Steps,
        previous: u32,
        current: u32,
        stream: &mut Stream,
    ) -> Option<u32> {
        let graph = steps.graph;
        let (arcs, span) = (graph.row(current as usize), steps.span::<SKIP>(current));
        let [largest, total] =
            steps.alias.map_or([1.0, span.1 as f64], |alias| alias.totals[current as usize]);
        let weight = |arc: usize| graph.weights().map_or(1.0, |w| w[arc] / largest);

        let mut beyond = Reservoir::EMPTY;
        let mut row = &steps.indices[arcs.clone()];
        if let Ok(place) = row.binary_search(&previous) {
            let extra = (self.back - self.far).max(0.0);
            beyond.offer(previous, extra * weight(arcs.start + place), stream);
        }
        for &shared in &steps.indices[graph.row(previous as usize)] {
            let counts = shared != previous && !(SKIP && shared == current);
            if counts && gallop(&mut row, shared) {
                beyond.offer(shared, (self.near - self.far) * weight(arcs.end - row.len()), stream);
            }
        }
        for _ in 0..SPLIT_ROUND {
            if stream.unit() * (beyond.total + self.far * total) < beyond.total {
                return Some(beyond.chosen);
            }
            let next = steps.follow::<WEIGHTED, SKIP>(current, choose(span, stream.draw()));
            if next != previous || stream.unit() * self.far < self.back {
                return Some(next);
            }
        }
        None
    }
}
