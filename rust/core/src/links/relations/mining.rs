//! Finding the sequences of relations that lead to a relation's ends, and how often they do.
//!
//! Each example is an arc of the graph. It is hidden, paths are grown from both its ends until they
//! meet, and the commonest sequences are then tried on all examples.

use std::collections::BTreeMap;
use std::ops::Range;

use super::paths::Follower;
use super::{TypedArcs, spread};
use crate::links::tables::Rows;
use crate::links::{Found, Plan};
use crate::{Exec, NONE, Result, narrow};

/// The paths of one length that are grown from one end.
const LAYER: usize = 512;
/// The steps from each end. Paths grow beyond three steps only where all shorter ones fit.
const DEPTH: usize = 3;
/// The meetings that are looked at for one example and length.
const MEETINGS: usize = 128;
/// Each confidence counts so many more cases against it.
const SMOOTHING: f32 = 5.0;

/// Relations, and then [`NONE`].
type Sequence = [u32; 2 * DEPTH];

/// Rules by relation, and then in the order of their sequences.
#[derive(Default)]
pub struct Mined {
    /// Each rule's sequence.
    pub paths: Found,
    /// The relation that it predicts.
    pub relations: Vec<u32>,
    /// Its confidence, which is the share of the unknown ends that it reaches that are the hidden
    /// one; and its recall, the share of the examples with such ends in which it finds that.
    pub measures: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Branch {
    node: u32,
    relation: u32,
    parent: usize,
}

/// Paths from one node.
#[derive(Default)]
struct Tree {
    branches: Vec<Branch>,
    /// By length.
    layers: Vec<Range<usize>>,
    /// The longest length of which it has all paths.
    complete: usize,
}

impl Tree {
    /// No path visits the root again, or the other end.
    fn grow(&mut self, arcs: &TypedArcs, root: u32, other: u32) {
        self.branches.clear();
        self.branches.push(Branch { node: root, relation: NONE, parent: 0 });
        self.layers.clear();
        self.layers.push(0..1);
        self.complete = 0;
        for depth in 0..DEPTH {
            let parents = self.layers[depth].clone();
            if depth >= 2 && self.complete < depth {
                break;
            }
            let degree = |parent: usize| arcs.facts(self.branches[parent].node).0.len();
            let fits = parents.clone().map(degree).sum::<usize>() <= LAYER;
            let most = if fits { LAYER } else { LAYER.div_ceil(parents.len()) };
            self.complete += usize::from(fits && self.complete == depth);
            for parent in parents.clone() {
                let (relations, ends) = arcs.facts(self.branches[parent].node);
                let back = self.branches[self.branches[parent].parent].node;
                for i in spread(ends.len(), most) {
                    if ![root, other, back].contains(&ends[i]) {
                        self.branches.push(Branch {
                            node: ends[i],
                            relation: relations[i],
                            parent,
                        });
                    }
                }
            }
            self.branches[parents.end..].sort_by_key(|branch| branch.node);
            self.layers.push(parents.end..self.branches.len());
        }
    }

    /// From a branch back to the root: each step's node nearer the root, relation and far node.
    fn steps(&self, mut place: usize) -> impl Iterator<Item = (u32, u32, u32)> {
        std::iter::from_fn(move || {
            let Branch { node, relation, parent } = self.branches[place];
            let is_step = std::mem::replace(&mut place, parent) > 0;
            is_step.then(|| (self.branches[parent].node, relation, node))
        })
    }
}

/// Calls `found` with the sequences of some paths between two trees' roots, and with the chance
/// that a random walk along the sequence takes that path.
fn meet(arcs: &TypedArcs, out: &Tree, back: &Tree, mut found: impl FnMut(Sequence, f32)) {
    for length in 2..=2 * DEPTH {
        let (first, second) = (length.div_ceil(2), length / 2);
        if length > 3 && out.complete.min(back.complete) < second {
            break;
        }
        let ends = &back.branches[back.layers[second].clone()];
        let mut meetings = Vec::new();
        for place in out.layers[first].clone() {
            let node = out.branches[place].node;
            let start = ends.partition_point(|end| end.node < node);
            let run = (start..ends.len()).take_while(|&i| ends[i].node == node);
            meetings.extend(run.take(8).map(|i| (place, back.layers[second].start + i)));
        }
        for (forth, onward) in spread(meetings.len(), MEETINGS).map(|i| meetings[i]) {
            let (mut sequence, mut chance) = ([NONE; _], 1.0);
            let before = (0..first).rev().zip(out.steps(forth));
            let after =
                (first..).zip(back.steps(onward).map(|(to, own, from)| (from, own ^ 1, to)));
            for (position, (from, relation, _)) in before.chain(after) {
                sequence[position] = relation;
                chance /= arcs.span(from, relation).len() as f32;
            }
            found(sequence, chance);
        }
    }
}

/// The `count` sequences that random walks follow to the most examples' ends, in sorted order.
fn candidates(
    arcs: &TypedArcs,
    relation: u32,
    examples: &[(u32, u32)],
    count: usize,
) -> Vec<Sequence> {
    let (mut out, mut back, mut own) = (Tree::default(), Tree::default(), Vec::new());
    let mut seen: BTreeMap<Sequence, (usize, f32)> = BTreeMap::new();
    for &(source, target) in examples {
        own.clear();
        let (relations, ends) = arcs.facts(source);
        for run in relations.chunk_by(|a, b| a == b).filter(|run| run[0] != relation) {
            if ends[arcs.span(source, run[0])].binary_search(&target).is_ok() {
                own.push((std::array::from_fn(|i| if i == 0 { run[0] } else { NONE }), 1.0));
            }
        }
        out.grow(arcs, source, target);
        back.grow(arcs, target, source);
        meet(arcs, &out, &back, |sequence, chance| own.push((sequence, chance)));
        own.sort_by_key(|path: &(Sequence, f32)| path.0);
        for run in own.chunk_by(|a, b| a.0 == b.0) {
            let (support, merit) = seen.entry(run[0].0).or_default();
            *support += 1;
            *merit += run.iter().map(|path| path.1).sum::<f32>().sqrt();
        }
    }
    let mut best: Vec<_> = seen.into_iter().filter(|(_, (support, _))| *support > 1).collect();
    best.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
    let mut best: Vec<_> = best.into_iter().take(count).map(|(sequence, _)| sequence).collect();
    best.sort_unstable();
    best
}

fn path_of(sequence: &Sequence) -> &[u32] {
    &sequence[..sequence.partition_point(|&relation| relation != NONE)]
}

/// The confidence and the recall of each rule.
fn measured(
    (arcs, follower): (&TypedArcs, &mut Follower),
    relation: u32,
    examples: &[(u32, u32)],
    rules: &[Sequence],
) -> Vec<[f32; 2]> {
    // Each rule's hits, unknown ends, and examples with any.
    let mut counts = vec![[0_usize; 3]; rules.len()];
    for &(source, target) in examples {
        let known = arcs.ends(source, relation);
        follower.start(source, Some((relation, target)));
        for (rule, [hits, ends, cases]) in rules.iter().zip(&mut counts) {
            let before = *ends;
            for end in follower.follow(arcs, path_of(rule)) {
                *hits += usize::from(end.node == target);
                *ends += usize::from(end.node == target || known.binary_search(&end.node).is_err());
            }
            *cases += usize::from(*ends > before);
        }
    }
    let shares = |[hits, ends, cases]: [usize; 3]| {
        [ends, cases].map(|all| hits as f32 / (all as f32 + SMOOTHING))
    };
    counts.into_iter().map(shares).collect()
}

/// Up to `count` rules for each relation. Its row of `sources` has its examples' first nodes, and
/// `targets` has their second ones.
pub fn mine(
    plan: &Plan,
    arcs: [usize; 2],
    (sources, targets): (Rows, &[u32]),
    count: usize,
    exec: &Exec,
) -> Result<Mined> {
    let arcs = TypedArcs::new(plan, arcs);
    let mut mined = Mined::default();
    mined.paths.indptr.push(0);
    let work = |follower: &mut Follower, (relation, ends): (usize, &[usize])| {
        let examples: Vec<_> =
            (ends[0]..ends[1]).map(|i| (sources.indices[i], targets[i])).collect();
        let rules = candidates(&arcs, narrow(relation), &examples, count);
        let measures = measured((&arcs, follower), narrow(relation), &examples, &rules);
        Ok((narrow(relation), rules, measures))
    };
    let (items, scratch) = (sources.indptr.windows(2).enumerate(), || Follower::new(plan.columns));
    exec.ordered(items, scratch, work, |(relation, rules, measures)| {
        for (rule, measures) in rules.iter().zip(measures).filter(|(_, own)| own[0] > 0.0) {
            mined.paths.indices.extend(path_of(rule));
            mined.paths.indptr.push(mined.paths.indices.len());
            mined.relations.push(relation);
            mined.measures.extend(measures);
        }
        Ok(())
    })?;
    Ok(mined)
}
