//! Evidence for one relation of a typed graph, from rules that the graph itself bears out.
//!
//! Relations are numbered so that `r ^ 1` is `r` against its direction. A node's *facts* are its
//! arcs, each a relation and an end.

mod evidence;
mod mining;
mod paths;

pub use evidence::Evidence;
pub(super) use evidence::{PARTS, Scratch};
pub use mining::{Mined, mine};
pub use paths::witnesses;

use std::ops::Range;

use super::Plan;
use super::tables::Matrix;

/// Two matrices with the same row lengths. Each node's arcs are by relation, and then by end.
#[derive(Clone, Copy)]
pub(super) struct TypedArcs<'a> {
    relations: Matrix<'a>,
    ends: Matrix<'a>,
}

impl<'a> TypedArcs<'a> {
    pub fn new(plan: &Plan<'a>, [relations, ends]: [usize; 2]) -> Self {
        Self { relations: plan.matrices[relations], ends: plan.matrices[ends] }
    }

    /// The relations and the ends of all a node's arcs.
    #[inline(always)]
    fn facts(&self, node: u32) -> (&'a [u32], &'a [u32]) {
        (self.relations.row(node).0, self.ends.row(node).0)
    }

    /// Where one relation's arcs are in a node's row.
    #[inline(always)]
    pub fn span(&self, node: u32, relation: u32) -> Range<usize> {
        let relations = self.relations.row(node).0;
        let start = relations.partition_point(|&own| own < relation);
        if relations.get(start) != Some(&relation) {
            return 0..0;
        }
        start..start + relations[start..].partition_point(|&own| own == relation)
    }

    /// A node's ends by one relation, ascending.
    #[inline(always)]
    fn ends(&self, node: u32, relation: u32) -> &'a [u32] {
        match self.span(node, relation) {
            span if span.is_empty() => &[],
            span => &self.ends.row(node).0[span],
        }
    }
}

/// At most `most` evenly spaced places of `0..len`.
fn spread(len: usize, most: usize) -> impl ExactSizeIterator<Item = usize> {
    let count = len.min(most);
    (0..count).map(move |i| if count == len { i } else { i * len / count })
}
