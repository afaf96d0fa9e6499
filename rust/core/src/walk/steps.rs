//! First-order steps: uniform, or by weight.

use std::hint::select_unpredictable as select;

use super::{Batch, LANES};
use crate::graph::{AliasTables, Graph};
use crate::rng::split;
use crate::simd::prefetch;
use crate::{Exec, NONE, Result};

/// A drawn but not yet read step.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    /// An arc's position, or `usize::MAX` at a dead end.
    slot: usize,
    /// Decides within an alias slot.
    coin: u32,
}

const DEAD_END: Choice = Choice { slot: usize::MAX, coin: 0 };

/// A graph's arrays as the walkers read them.
pub(super) struct Steps<'a> {
    pub(super) graph: &'a Graph,
    pub(super) indptr: &'a [usize],
    pub(super) indices: &'a [u32],
    pub(super) alias: Option<&'a AliasTables>,
    /// The nodes whose self-loop is skipped, one bit each; empty if none is.
    loops: &'a [u64],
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
        Ok(Self {
            graph,
            indptr: graph.indptr(),
            indices: graph.indices(),
            alias: graph.alias(skip_loops, exec)?,
            loops: if skip_loops { graph.loop_bits() } else { &[] },
        })
    }

    pub(super) fn skips_loops(&self) -> bool {
        !self.loops.is_empty()
    }

    /// 1 if `node` has a self-loop that is skipped, else 0.
    #[inline(always)]
    fn skipped<const SKIP: bool>(&self, node: u32) -> usize {
        let word = if SKIP { self.loops.get(node as usize / 64) } else { None };
        word.map_or(0, |word| usize::from(word >> (node % 64) & 1 == 1))
    }

    /// The start of `node`'s row, and how many arcs can be drawn from it.
    #[inline(always)]
    pub(super) fn span<const SKIP: bool>(&self, node: u32) -> (usize, usize) {
        match self.indptr.get(node as usize..node as usize + 2) {
            Some(&[start, end]) => (start, end - start - self.skipped::<SKIP>(node)),
            _ => (0, 0),
        }
    }

    /// Picks a slot of a span and starts loading it.
    #[inline(always)]
    pub(super) fn choose<const WEIGHTED: bool>(
        &self,
        (start, degree): (usize, usize),
        draw: u64,
    ) -> Choice {
        let (offset, coin) = split(draw, degree);
        match self.alias {
            Some(alias) if WEIGHTED => prefetch(&alias.slots, start + offset),
            _ => prefetch(self.indices, start + offset),
        }
        Choice { slot: select(degree == 0, DEAD_END.slot, start + offset), coin }
    }

    /// Where a choice made at `node` leads.
    #[inline(always)]
    pub(super) fn follow<const WEIGHTED: bool, const SKIP: bool>(
        &self,
        node: u32,
        choice: Choice,
    ) -> u32 {
        if let (true, Some(alias)) = (WEIGHTED, self.alias) {
            return alias.slots.get(choice.slot).map_or(NONE, |slot| slot.pick(choice.coin));
        }
        let Some(&next) = self.indices.get(choice.slot) else { return NONE };
        if !SKIP {
            return next;
        }
        // Rows are sorted, so from the loop on each arc stands one slot later.
        self.indices[choice.slot + (self.skipped::<SKIP>(node) & usize::from(next >= node))]
    }

    /// Moves every walker of the batch by one step.
    #[inline(always)]
    pub(super) fn step(&self, batch: &mut Batch) {
        specialized!(self, self.step_as(batch));
    }

    #[inline(always)]
    fn step_as<const WEIGHTED: bool, const SKIP: bool>(&self, batch: &mut Batch) {
        let len = batch.len.min(LANES);
        let mut draws = [0; LANES];
        for (draw, stream) in draws.iter_mut().zip(&mut batch.streams) {
            *draw = stream.draw();
        }
        let mut choices = [DEAD_END; LANES];
        for lane in 0..len {
            choices[lane] =
                self.choose::<WEIGHTED>(self.span::<SKIP>(batch.nodes[lane]), draws[lane]);
        }
        for (node, &choice) in batch.nodes[..len].iter_mut().zip(&choices) {
            *node = self.follow::<WEIGHTED, SKIP>(*node, choice);
            prefetch(self.indptr, *node as usize);
        }
    }
}

impl Default for Choice {
    fn default() -> Self {
        DEAD_END
    }
}
