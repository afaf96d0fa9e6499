//! Temporal walks: each step takes an event that is strictly later than the last.
//!
//! A node's events are stored in the order of their times, so those that are open to a walker are
//! the end of its row. Each event holds where that end begins, and a step is one read.

use bytemuck::Zeroable;

use super::{Batch, LANES, choose};
use crate::error::require;
use crate::limits::MAX_NODES;
use crate::memory::zeroed;
use crate::simd::{not_this_loop, prefetch};
use crate::{NONE, Result, narrow, size};

/// An event's far node, and the first and the number of that node's later events.
type Event = [u32; 3];

/// An event with a weight. A node's weights are scaled so that their mean is 1.
#[derive(Clone, Copy, Zeroable)]
#[repr(align(32))]
struct Weighted {
    /// The sum of its weight and those of its node's later events.
    tail: f64,
    /// The sum of the weights that are open after it.
    onward: f64,
    event: Event,
    /// If `b` events of its node follow it: the last event whose tail is above `b`. A search for a
    /// drawn weight starts there, and so takes about one step (the cutpoint method).
    cutpoint: u32,
}

/// A graph's events, by their first node and then by time. Only one of the two lists is filled.
pub struct Timeline {
    starts: Vec<u32>,
    events: Vec<Event>,
    weighted: Vec<Weighted>,
}

impl Timeline {
    /// From arcs in the order of their `moments`, which are equal for equal times.
    pub fn new(
        num_nodes: usize,
        (src, dst): (&[u32], &[u32]),
        moments: &[i64],
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let count = moments.len();
        require!(count <= MAX_NODES, "temporal walks take at most {MAX_NODES} arcs, not {count}");
        require!(
            [src.len(), dst.len(), weights.map_or(count, <[f64]>::len)] == [count; 3]
                && src.iter().chain(dst).all(|&node| (node as usize) < num_nodes)
                && moments.is_sorted(),
            "the events do not fit together"
        );
        let mut starts: Vec<u32> = zeroed(&[num_nodes + 1], "the timeline")?;
        src.iter().for_each(|&node| starts[node as usize + 1] += 1);
        (0..num_nodes).for_each(|node| starts[node + 1] += starts[node]);
        let mut events: Vec<Event> = zeroed(&[count], "the timeline")?;
        let mut tails: Vec<f64> = zeroed(&[weights.map_or(0, <[f64]>::len)], "the timeline")?;
        // Rows fill from their ends, latest moment first. Each node has its first event so far, and
        // their number.
        let mut later: Vec<[u32; 2]> = starts[1..].iter().map(|&end| [end, 0]).collect();
        let (mut end, mut onward) = (count, Vec::new());
        for moment in moments.chunk_by(|a, b| a == b).rev() {
            let arcs = end - moment.len()..end;
            end = arcs.start;
            onward.clear();
            onward.extend(dst[arcs.clone()].iter().map(|&node| later[node as usize]));
            for (arc, &[first, number]) in arcs.zip(&onward) {
                let own = &mut later[src[arc] as usize];
                *own = [own[0] - 1, own[1] + 1];
                let slot = own[0] as usize;
                events[slot] = [dst[arc], first, number];
                if let Some(weights) = weights {
                    tails[slot] = weights[arc] + if own[1] > 1 { tails[slot + 1] } else { 0.0 };
                }
            }
        }
        if weights.is_none() {
            return Ok(Self { starts, events, weighted: Vec::new() });
        }
        let weighted = weigh(&starts, &events, tails)?;
        Ok(Self { starts, events: Vec::new(), weighted })
    }

    pub(super) fn num_nodes(&self) -> usize {
        self.starts.len() - 1
    }

    /// Moves every walker by one event. Between steps, `slots` and `coins` hold the first and the
    /// number of its open events, and `degrees` the bits of their weight.
    #[inline(always)]
    pub(super) fn step(&self, batch: &mut Batch, is_first: bool) {
        let Batch { len, nodes, streams, slots, degrees, coins } = batch;
        let lanes = 0..(*len).min(LANES);
        for lane in lanes.clone().filter(|_| is_first) {
            let [start, end] = [0, 1].map(|i| self.starts[nodes[lane] as usize + i]);
            (slots[lane], coins[lane]) = (start as usize, end - start);
            let first = self.weighted.get(start as usize).filter(|_| start < end);
            degrees[lane] = size(first.map_or(0.0, |first| first.tail).to_bits());
        }
        if !self.weighted.is_empty() {
            return self.weighted_step(batch);
        }
        for lane in lanes.clone() {
            slots[lane] = choose((slots[lane], coins[lane] as usize), streams[lane].draw()).0;
        }
        lanes.clone().for_each(|lane| prefetch(&self.events, slots[lane]));
        for lane in lanes {
            not_this_loop();
            let [node, first, number] = *self.events.get(slots[lane]).unwrap_or(&[NONE, 0, 0]);
            (nodes[lane], slots[lane], coins[lane]) = (node, first as usize, number);
        }
    }

    #[inline(always)]
    #[expect(clippy::cast_possible_truncation)]
    fn weighted_step(&self, batch: &mut Batch) {
        let Batch { len, nodes, streams, slots, degrees, coins } = batch;
        let (lanes, events) = (0..(*len).min(LANES), &self.weighted[..]);
        // The lanes that can go on, each with its drawn weight and its place so far.
        let (mut open, mut count) = ([(0, 0.0, 0); LANES], 0);
        for lane in lanes {
            let weight = f64::from_bits(std::mem::take(&mut degrees[lane]) as u64);
            let drawn = streams[lane].unit() * weight;
            let place =
                slots[lane] + coins[lane].saturating_sub((drawn as u32).saturating_add(1)) as usize;
            prefetch(events, place);
            (open[count % LANES], nodes[lane]) = ((lane, drawn, place), NONE);
            count += usize::from(drawn < weight);
        }
        for (_, _, place) in &mut open[..count] {
            *place = events[*place].cutpoint as usize;
            prefetch(events, *place);
            prefetch(events, place.wrapping_sub(1));
        }
        for &(lane, drawn, mut place) in &open[..count] {
            place -= usize::from(events[place].tail <= drawn);
            place -= usize::from(events[place].tail <= drawn);
            if events[place].tail <= drawn {
                let earlier = &events[slots[lane] + 1..=place];
                place = slots[lane] + earlier.partition_point(|own| own.tail > drawn);
            }
            let Weighted { onward, event: [node, first, number], .. } = events[place];
            (nodes[lane], slots[lane], coins[lane]) = (node, first as usize, number);
            degrees[lane] = size(onward.to_bits());
        }
    }
}

fn weigh(starts: &[u32], events: &[Event], mut tails: Vec<f64>) -> Result<Vec<Weighted>> {
    let mut weighted: Vec<Weighted> = zeroed(&[events.len()], "the timeline")?;
    for row in starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize) {
        let Some(&total) = tails[row.clone()].first().filter(|&&total| total > 0.0) else {
            continue;
        };
        tails[row.clone()].iter_mut().for_each(|tail| *tail = *tail / total * row.len() as f64);
        let mut cutpoint = row.end - 1;
        for (later, slot) in row.rev().enumerate() {
            while tails[cutpoint] <= later as f64 {
                cutpoint -= 1;
            }
            weighted[slot].cutpoint = narrow(cutpoint);
        }
    }
    for ((own, &event), &tail) in weighted.iter_mut().zip(events).zip(&tails) {
        let onward = if event[2] > 0 { tails[event[1] as usize] } else { 0.0 };
        *own = Weighted { tail, onward, event, ..*own };
    }
    Ok(weighted)
}
