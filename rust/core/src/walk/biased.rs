//! node2vec's second-order steps, exactly and without per-edge tables.
//!
//! A first-order step is proposed, and accepted with a chance that follows its bias: `1/p` for
//! going back, 1 for a neighbour of the previous node, `1/q` for any other. Where `1/p` stands
//! above the other two, its excess is drawn separately, so a small `p` causes no rejections.
//! A walker that is rejected too often scans its row instead. Both ways give the same law, so
//! their mixture does too, and a step never costs much more than the scan. With a huge `q` that
//! scan would come at every visit to a hub, so there [`Bias::split`] comes first.

use std::hint::select_unpredictable as select;

use super::steps::{Steps, choose, specialized};
use super::{Batch, LANES};
use crate::rng::Stream;
use crate::simd::prefetch;
use crate::{Exec, NONE, Result};

/// The three biases, in units of the larger of `near` and `far`.
pub(super) struct Bias {
    back: f64,
    near: f64,
    far: f64,
}

/// A list of lanes that is filled without branches.
struct Lanes {
    len: usize,
    lanes: [usize; LANES + 1],
}

impl Lanes {
    #[inline(always)]
    fn new() -> Self {
        Self { len: 0, lanes: [0; LANES + 1] }
    }

    #[inline(always)]
    fn push_if(&mut self, lane: usize, wanted: bool) {
        self.lanes[self.len] = lane;
        self.len += usize::from(wanted);
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = usize> {
        self.lanes[..self.len].iter().map(|lane| lane % LANES)
    }
}

/// Binary searches in rows, one for each lane, advanced together so that their misses overlap.
struct Searches {
    start: [usize; LANES],
    len: [usize; LANES],
    key: [u32; LANES],
    open: Lanes,
}

impl Searches {
    #[inline(always)]
    fn begin(&mut self, indices: &[u32], lane: usize, (start, len): (usize, usize), key: u32) {
        (self.start[lane], self.len[lane], self.key[lane]) = (start, len, key);
        prefetch(indices, start + len / 2);
        self.open.push_if(lane, len > WINDOW);
    }

    #[inline(always)]
    fn run(&mut self, indices: &[u32]) {
        while self.open.len > 0 {
            for i in 0..std::mem::take(&mut self.open.len) {
                let lane = self.open.lanes[i] % LANES;
                let (start, len, key) = (self.start[lane], self.len[lane], self.key[lane]);
                let start = select(indices[start + len / 2] <= key, start + len / 2, start);
                self.begin(indices, lane, (start, len - len / 2), key);
            }
        }
    }

    /// The position of the lane's key among the arcs, once the searches have run.
    #[inline(always)]
    fn found(&self, indices: &[u32], lane: usize) -> (bool, usize) {
        let (start, len, key) = (self.start[lane], self.len[lane], self.key[lane]);
        let mut matches = 0_u32;
        match indices[start..].first_chunk::<WINDOW>() {
            Some(window) => (0..WINDOW).for_each(|i| matches |= u32::from(window[i] == key) << i),
            None => (0..len).for_each(|i| matches |= u32::from(indices[start + i] == key) << i),
        }
        let offset = matches.trailing_zeros() as usize;
        (offset < len, start + offset)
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

/// A search ends with one vector comparison over this many arcs.
const WINDOW: usize = 16;

impl Bias {
    /// `None` for a first-order walk.
    pub(super) fn new(p: f64, q: f64) -> Option<Self> {
        let unit = q.recip().max(1.0);
        let bias = Self { back: 1.0 / p / unit, near: 1.0 / unit, far: 1.0 / q / unit };
        (p != 1.0 || q != 1.0).then_some(bias)
    }

    /// Moves every walker of the batch by one step, and leaves its old node in `previous`.
    #[inline(always)]
    pub(super) fn step(
        &self,
        steps: &Steps,
        batch: &mut Batch,
        previous: &mut [u32; LANES],
        exec: &Exec,
    ) -> Result<()> {
        let steps = &{ *steps };
        specialized!(steps, self.step_as(steps, batch, previous, exec))
    }

    #[inline(always)]
    fn step_as<const WEIGHTED: bool, const SKIP: bool>(
        &self,
        steps: &Steps,
        batch: &mut Batch,
        previous: &mut [u32; LANES],
        exec: &Exec,
    ) -> Result<()> {
        let current = batch.nodes;
        let mut searches =
            Searches { start: [0; LANES], len: [0; LANES], key: [0; LANES], open: Lanes::new() };
        let mut spans = [(0, 0); LANES];
        let mut pending = Lanes::new();
        for lane in 0..batch.len.min(LANES) {
            spans[lane] = steps.span::<SKIP>(current[lane]);
            pending.push_if(lane, true);
        }
        let excess =
            self.excess::<WEIGHTED>(steps, &pending, &spans, [previous, &current], &mut searches);
        let (floor, back) = (self.near.min(self.far), self.back.min(1.0));
        let mut choices = [(0, 0); LANES];
        let mut heights = [0.0; LANES];
        let mut unsure = Lanes::new();

        for round in 0.. {
            for lane in pending.iter() {
                let stream = &mut batch.streams[lane];
                choices[lane] = choose(spans[lane], stream.draw());
                steps.prefetch::<WEIGHTED, SKIP>(choices[lane].0);
                heights[lane] = stream.unit() * (1.0 + excess[lane]);
            }
            unsure.len = 0;
            for i in 0..std::mem::take(&mut pending.len) {
                let lane = pending.lanes[i] % LANES;
                let proposed = steps.follow::<WEIGHTED, SKIP>(current[lane], choices[lane]);
                let (height, goes_back) = (heights[lane], proposed == previous[lane]);
                let forced = (spans[lane].1 == 1) | (proposed == NONE);
                let accepted = forced | (height >= 1.0) | (height < select(goes_back, back, floor));
                batch.nodes[lane] = select(height >= 1.0, previous[lane], proposed);
                prefetch(steps.indptr, proposed as usize);
                pending.push_if(lane, !accepted & goes_back);
                unsure.push_if(lane, !accepted & !goes_back);
            }
            for lane in unsure.iter() {
                let (from, to) = (previous[lane], batch.nodes[lane]);
                let (forward, reverse) = (steps.span::<false>(from), steps.span::<false>(to));
                let swap = !steps.graph.directed() & (reverse.1 < forward.1);
                searches.begin(
                    steps.indices,
                    lane,
                    select(swap, reverse, forward),
                    select(swap, from, to),
                );
            }
            searches.run(steps.indices);
            for lane in unsure.iter() {
                let bias = select(searches.found(steps.indices, lane).0, self.near, self.far);
                pending.push_if(lane, heights[lane] >= bias);
            }
            if round >= 8 {
                for i in 0..std::mem::take(&mut pending.len) {
                    let lane = pending.lanes[i] % LANES;
                    let (from, at) = (previous[lane], current[lane]);
                    let stream = &mut batch.streams[lane];
                    let settled = if round >= 8 + spans[lane].1 / 4 {
                        Some(self.scan(steps, from, at, stream))
                    } else if round == SPLIT_ROUND && self.far < 1.0 / SPLIT_Q {
                        self.split::<WEIGHTED, SKIP>(steps, from, at, stream)
                    } else {
                        None
                    };
                    if let Some(next) = settled {
                        batch.nodes[lane] = next;
                        if spans[lane].1 > 1024 {
                            exec.check()?;
                        }
                    }
                    pending.push_if(lane, settled.is_none());
                }
                if round % 1024 == 0 {
                    exec.check()?;
                }
            }
            if pending.len == 0 {
                break;
            }
        }
        *previous = current;
        Ok(())
    }

    /// The part of the way back that stands above the proposals' envelope, relative to all
    /// that lies under it.
    #[inline(always)]
    fn excess<const WEIGHTED: bool>(
        &self,
        steps: &Steps,
        lanes: &Lanes,
        spans: &[(usize, usize); LANES],
        [previous, current]: [&[u32; LANES]; 2],
        searches: &mut Searches,
    ) -> [f64; LANES] {
        let mut excess = [0.0; LANES];
        if self.back <= 1.0 {
            return excess;
        }
        let look_up = WEIGHTED || steps.graph.directed();
        if look_up {
            for lane in lanes.iter() {
                searches.begin(
                    steps.indices,
                    lane,
                    steps.span::<false>(current[lane]),
                    previous[lane],
                );
            }
            searches.run(steps.indices);
        }
        let weights = steps.graph.weights().unwrap_or_default();
        let totals = steps.alias.map_or(&[][..], |alias| &alias.totals);
        let mut arcs = [(true, 0); LANES];
        for lane in lanes.iter().filter(|_| look_up) {
            arcs[lane] = searches.found(steps.indices, lane);
            if WEIGHTED {
                prefetch(weights, arcs[lane].1);
                prefetch(totals, current[lane] as usize);
            }
        }
        for lane in lanes.iter() {
            let ((exists, arc), degree) = (arcs[lane], spans[lane].1);
            let share = if !WEIGHTED {
                select(exists & (degree > 0), 1.0 / degree.cast_signed() as f64, 0.0)
            } else if exists && weights[arc] > 0.0 {
                let [largest, total] = totals[current[lane] as usize];
                weights[arc] / largest / total
            } else {
                0.0
            };
            excess[lane] = (self.back - 1.0) * share;
        }
        excess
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
