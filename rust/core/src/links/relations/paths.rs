//! Following sequences of relations from one node.

use std::ops::Range;

use super::{TypedArcs, spread};
use crate::links::vectors::{Slots, window};
use crate::links::{Found, Plan};
use crate::{Exec, NONE, Result};

/// A step starts from at most this many nodes, and reads about four times as many arcs.
const WIDTH: usize = 256;

/// A node that a path reaches.
#[derive(Clone, Copy)]
pub(super) struct Reached {
    pub node: u32,
    /// That of a random walk along the path's relations.
    pub chance: f32,
    /// The place of a node before it, one level up.
    parent: usize,
}

/// The nodes after each step of the last path. Paths in sorted order share their first steps.
pub(super) struct Follower {
    levels: Vec<Vec<Reached>>,
    path: Vec<u32>,
    /// The relation and the end of an arc of the source that no path may take.
    hidden: (u32, u32),
    pub seen: Slots,
}

impl Follower {
    pub fn new(columns: usize) -> Self {
        let (levels, path) = (vec![Vec::new()], Vec::new());
        Self { levels, path, hidden: (NONE, NONE), seen: Slots::new(columns) }
    }

    pub fn start(&mut self, source: u32, hidden: Option<(u32, u32)>) {
        self.levels[0].clear();
        self.levels[0].push(Reached { node: source, chance: 1.0, parent: 0 });
        self.path.clear();
        self.hidden = hidden.unwrap_or((NONE, NONE));
    }

    /// The distinct ends of a path. It never passes through the source again.
    pub fn follow(&mut self, arcs: &TypedArcs, path: &[u32]) -> &[Reached] {
        let shared = self.path.iter().zip(path).take_while(|(a, b)| a == b).count();
        self.levels.resize_with(self.levels.len().max(path.len() + 1), Vec::new);
        for (depth, &relation) in path.iter().enumerate().skip(shared) {
            self.step(arcs, depth, relation);
        }
        path.clone_into(&mut self.path);
        &self.levels[path.len()]
    }

    fn step(&mut self, arcs: &TypedArcs, depth: usize, relation: u32) {
        let source = self.levels[0][0].node;
        let [from, to, ..] = &mut self.levels[depth..] else { unreachable!() };
        to.clear();
        let hidden = if depth == 0 && relation == self.hidden.0 { self.hidden.1 } else { NONE };
        let most = 4 * WIDTH / from.len().clamp(1, WIDTH / 4);
        self.seen.clear();
        for parent in spread(from.len(), WIDTH) {
            let Reached { node, chance, .. } = from[parent];
            let ends = arcs.ends(node, relation);
            let ends = &ends[window(ends.len(), most, u64::from(source) << 32 | u64::from(node))];
            let chance = chance / ends.len() as f32;
            self.seen.visit(ends, |i, slot| match to.get_mut(slot - 1) {
                Some(known) => known.chance += chance,
                None => to.push(Reached { node: ends[i], chance, parent }),
            });
        }
        to.retain(|own| own.node != source && own.node != hidden);
    }

    /// The nodes after the source, up to this one of the last path's ends.
    fn trace(&self, mut place: usize) -> Vec<u32> {
        let mut nodes = vec![0; self.path.len()];
        for (level, node) in self.levels[1..].iter().zip(&mut nodes).rev() {
            (*node, place) = (level[place].node, level[place].parent);
        }
        nodes
    }
}

/// For each pair, one path for each of some `rules` that joins it. A row lists each path's nodes
/// after the source, and their values are the rule's number.
pub fn witnesses(
    plan: &Plan,
    arcs: [usize; 2],
    (paths, rules): (usize, Range<u32>),
    (sources, targets): (&[u32], &[u32]),
    exec: &Exec,
) -> Result<Found> {
    let (arcs, scratch) = (TypedArcs::new(plan, arcs), || Follower::new(plan.columns));
    Found::by_rows(sources.len(), exec, scratch, |follower, pair, found| {
        follower.start(sources[pair], None);
        for rule in rules.clone() {
            let ends = follower.follow(&arcs, plan.matrices[paths].row(rule).0);
            if let Some(place) = ends.iter().position(|end| end.node == targets[pair]) {
                follower.trace(place).into_iter().for_each(|node| found.push(node, rule as f32));
            }
        }
    })
}
