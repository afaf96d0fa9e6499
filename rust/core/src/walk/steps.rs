//! First-order steps: uniform, or by weight.

use std::hint::select_unpredictable as select;

use super::{Batch, LANES};
use crate::graph::{AliasTables, Graph};
use crate::simd::{not_this_loop, prefetch, prefetch_once};
use crate::{Exec, NONE, Result, size};

/// A graph up to this size is taken to stay in the last-level cache, and is not prefetched.
const CACHED_BYTES: usize = 8 << 20;

/// From this size on, most reads go to memory, and staggering the walkers pays.
const STAGGERED_BYTES: usize = 16 << 20;

/// Up to this size, a copy without self-loops costs less than stepping around them does.
const COPIED_ARCS: usize = 1 << 21;

/// Splits a draw into a slot of the arcs `start..start + degree`, or `usize::MAX` if there are
/// none, and 32 unused, still uniform bits. This is a 64 by 32-bit product, in the halves that
/// vector units can multiply.
#[inline(always)]
pub(crate) fn choose((start, degree): (usize, usize), draw: u64) -> (usize, u32) {
    const LOW: u64 = 0xffff_ffff;
    let bound = degree as u64 & LOW;
    let product = (draw >> 32) * bound + (((draw & LOW) * bound) >> 32);
    let coin = u32::try_from(product & LOW).unwrap_or_default();
    (select(degree == 0, usize::MAX, start + size(product >> 32)), coin)
}

/// A graph's arrays as the walkers read them.
#[derive(Clone, Copy)]
pub(super) struct Steps<'a> {
    pub(super) graph: &'a Graph,
    pub(super) indptr: &'a [usize],
    pub(super) indices: &'a [u32],
    pub(super) alias: Option<&'a AliasTables>,
    /// The nodes whose self-loop is skipped, one bit each; empty if none is.
    loops: &'a [u64],
    cached: bool,
    /// `indptr` in 32 bits, for a graph whose walkers are staggered.
    offsets: Option<&'a [u32]>,
}

/// Calls a method with the const parameters `<WEIGHTED, SKIP>` that fit the [`Steps`].
macro_rules! specialized {
    ($steps:expr, $receiver:ident.$method:ident($($argument:expr),*)) => {
        match ($steps.alias.is_some(), $steps.skips_loops()) {
            (false, false) => $receiver.$method::<false, false>($($argument),*),
            (false, true) => $receiver.$method::<false, true>($($argument),*),
            (true, false) => $receiver.$method::<true, false>($($argument),*),
            (true, true) => $receiver.$method::<true, true>($($argument),*),
        }
    };
}
pub(super) use specialized;

impl<'a> Steps<'a> {
    pub(super) fn new(graph: &'a Graph, skip_loops: bool, exec: &Exec) -> Result<Self> {
        if skip_loops && graph.indices().len() + 4 * graph.num_nodes() <= COPIED_ARCS {
            return Self::new(graph.without_loops(exec)?, false, exec);
        }
        let (indptr, indices, alias) =
            (graph.indptr(), graph.indices(), graph.alias(skip_loops, exec)?);
        let arc_bytes = alias.map_or(size_of_val(indices), |alias| size_of_val(&alias.slots[..]));
        let bytes = size_of_val(indptr) + arc_bytes;
        let loops = if skip_loops { graph.loop_bits() } else { &[] };
        Ok(Self {
            graph,
            indptr,
            indices,
            alias,
            loops,
            cached: bytes <= CACHED_BYTES,
            offsets: (bytes > STAGGERED_BYTES).then(|| graph.offsets()).flatten(),
        })
    }

    pub(super) fn skips_loops(&self) -> bool {
        !self.loops.is_empty()
    }

    /// Whether `node` has a self-loop that is skipped.
    #[inline(always)]
    fn skips<const SKIP: bool>(&self, node: u32) -> bool {
        SKIP && self.loops.get(node as usize / 64).is_some_and(|word| word >> (node % 64) & 1 == 1)
    }

    /// The start of `node`'s row, and how many arcs can be drawn from it.
    #[inline(always)]
    pub(super) fn span<const SKIP: bool>(&self, node: u32) -> (usize, usize) {
        match self.indptr.get(node as usize..node as usize + 2) {
            Some(&[start, end]) => (start, end - start - usize::from(self.skips::<SKIP>(node))),
            _ => (0, 0),
        }
    }

    /// As `span`, from the 32-bit offsets if there are any.
    #[inline(always)]
    pub(super) fn short_span<const SKIP: bool>(&self, node: u32) -> (usize, usize) {
        match self.offsets {
            Some(offsets) => self.span_in::<SKIP>(offsets, node),
            None => self.span::<SKIP>(node),
        }
    }

    #[inline(always)]
    fn span_in<const SKIP: bool>(&self, offsets: &[u32], node: u32) -> (usize, usize) {
        let (start, degree) = match offsets.get(node as usize..node as usize + 2) {
            Some(&[start, end]) => (start, end - start - u32::from(self.skips::<SKIP>(node))),
            _ => (0, 0),
        };
        (start as usize, degree as usize)
    }

    /// Starts loading what `short_span` reads.
    #[inline(always)]
    pub(super) fn prefetch_span(&self, node: u32) {
        match self.offsets {
            Some(offsets) => prefetch(offsets, node as usize),
            None => prefetch(self.indptr, node as usize),
        }
    }

    /// Starts loading a slot.
    #[inline(always)]
    pub(super) fn prefetch<const WEIGHTED: bool, const SKIP: bool>(&self, slot: usize) {
        match self.alias {
            Some(alias) if WEIGHTED => prefetch(&alias.slots, slot),
            _ => (0..=usize::from(SKIP)).for_each(|i| prefetch(self.indices, slot.wrapping_add(i))),
        }
    }

    /// Where a choice made at `node` leads.
    #[inline(always)]
    pub(super) fn follow<const WEIGHTED: bool, const SKIP: bool>(
        &self,
        node: u32,
        (slot, coin): (usize, u32),
    ) -> u32 {
        if let (true, Some(alias)) = (WEIGHTED, self.alias) {
            return alias.pick(slot, coin);
        }
        if !SKIP {
            return *self.indices.get(slot).unwrap_or(&NONE);
        }
        // Rows are sorted, so from the loop on each arc stands one slot later.
        let first_moved = node | u32::from(!self.skips::<SKIP>(node)) << 31;
        match self.indices.get(slot..).unwrap_or_default() {
            &[next, later, ..] => select(next >= first_moved, later, next),
            last => *last.first().unwrap_or(&NONE),
        }
    }

    /// Moves every walker of the batch by one step.
    #[inline(always)]
    pub(super) fn step(&self, batch: &mut Batch) {
        // A copy, which the compiler keeps in registers while the batch is written.
        let steps = *self;
        specialized!(steps, steps.step_as(batch));
    }

    /// Moves the batch as `step` does, where no other kind of step will follow.
    ///
    /// On a large graph the lanes are staggered: while one follows its arc, another chooses the
    /// next and starts loading it. Reads are then always under way, also between two steps.
    ///
    /// `next` takes the step after this one. Each is [`Self::is_like`] the other.
    #[inline(always)]
    pub(super) fn stride(&self, next: &Self, batch: &mut Batch, is_first: bool) {
        let (steps, next) = (*self, *next);
        match steps.offsets.zip(next.offsets) {
            Some(offsets) => specialized!(steps, steps.stride_as(&next, offsets, batch, is_first)),
            None => steps.step(batch),
        }
    }

    /// Whether the same code strides on both.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let kind = |own: &Self| (own.alias.is_some(), own.skips_loops(), own.offsets.is_some());
        kind(self) == kind(other)
    }

    #[inline(always)]
    fn stride_as<const WEIGHTED: bool, const SKIP: bool>(
        &self,
        next: &Self,
        (offsets, next_offsets): (&[u32], &[u32]),
        batch: &mut Batch,
        is_first: bool,
    ) {
        let Batch { len, nodes, streams, slots, coins, .. } = batch;
        let len = (*len).min(LANES);
        // Between two steps, the lanes below `ahead` have chosen their arcs already.
        let (behind, ahead) = (len * 3 / 8, len - len * 3 / 8);
        for lane in (0..ahead).filter(|_| is_first) {
            (slots[lane], coins[lane]) =
                self.begin::<WEIGHTED, SKIP>(offsets, nodes[lane], streams[lane].draw());
        }
        let mut draws = [0; LANES];
        for lane in 0..len {
            draws[lane] = streams[lane].draw();
        }
        let turns =
            [(0..behind, ahead..len, self, offsets), (behind..len, 0..ahead, next, next_offsets)];
        for (lanes, others, chooser, offsets) in turns {
            for (lane, other) in lanes.zip(others) {
                not_this_loop();
                nodes[lane] =
                    self.follow::<WEIGHTED, SKIP>(nodes[lane], (slots[lane], coins[lane]));
                prefetch(next_offsets, nodes[lane] as usize);
                (slots[other], coins[other]) =
                    chooser.begin::<WEIGHTED, SKIP>(offsets, nodes[other], draws[other]);
            }
        }
    }

    /// Chooses an arc of `node`, and starts loading it.
    #[inline(always)]
    fn begin<const WEIGHTED: bool, const SKIP: bool>(
        &self,
        offsets: &[u32],
        node: u32,
        draw: u64,
    ) -> (usize, u32) {
        let (slot, coin) = choose(self.span_in::<SKIP>(offsets, node), draw);
        match self.alias {
            Some(alias) if WEIGHTED => prefetch_once(&alias.slots, slot),
            _ => (0..=usize::from(SKIP))
                .for_each(|i| prefetch_once(self.indices, slot.wrapping_add(i))),
        }
        (slot, coin)
    }

    /// The loops that read the graph do little else, so that many reads are under way at once.
    #[inline(always)]
    fn step_as<const WEIGHTED: bool, const SKIP: bool>(&self, batch: &mut Batch) {
        let Batch { len, nodes, streams, slots, degrees, coins } = batch;
        let len = (*len).min(LANES);
        for lane in 0..len {
            not_this_loop();
            (slots[lane], degrees[lane]) = self.span::<SKIP>(nodes[lane]);
        }
        for lane in 0..len {
            (slots[lane], coins[lane]) = choose((slots[lane], degrees[lane]), streams[lane].draw());
        }
        if !self.cached {
            slots[..len].iter().for_each(|&slot| self.prefetch::<WEIGHTED, SKIP>(slot));
        }
        for lane in 0..len {
            nodes[lane] = self.follow::<WEIGHTED, SKIP>(nodes[lane], (slots[lane], coins[lane]));
            prefetch(self.indptr, nodes[lane] as usize);
        }
    }
}
