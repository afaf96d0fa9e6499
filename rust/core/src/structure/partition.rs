//! Communities of bounded size, by Louvain's method (Blondel et al. 2008).
//!
//! Each node moves to the neighbouring community that raises the modularity most and has room.
//! Then communities become nodes, and the same is done again.
//!
//! In a large graph, a batch of nodes chooses in parallel while the communities stand still, and
//! then moves in order. The batches depend on the graph and the seed alone.

use std::hint::select_unpredictable as select;
use std::iter::once;
use std::ops::Range;

use super::tally::Tally;
use crate::error::require;
use crate::exec::ranges;
use crate::graph::Graph;
use crate::memory::roomy;
use crate::rng::Stream;
use crate::simd::{prefetch, prefetch_all};
use crate::{Exec, NONE, Result, narrow};

const ROUNDS: usize = 4;
/// Nodes are visited in runs of this many, which keeps reading sequential.
const RUN: usize = 64;
/// Batches in a round. With fewer, more nodes would choose from outdated communities.
const BATCHES: usize = 32;
/// Arcs in one item of a parallel loop. A graph whose batches have fewer than two is done serially.
const ITEM_ARCS: usize = 1 << 14;

/// How communities are found.
#[derive(Clone, Copy)]
pub struct Louvain {
    /// The most nodes in a community.
    pub most: u32,
    /// The seed of the order in which nodes are visited.
    pub seed: u64,
    /// Whether to work as version 0.2 did, whose checkpoints need the same communities: nodes move
    /// one by one even in a large graph, and each level is made from the last.
    pub is_serial: bool,
}

/// A graph whose nodes are the communities of the level below.
#[derive(Clone, Copy)]
struct Level<'a> {
    indptr: &'a [usize],
    indices: &'a [u32],
    values: Option<&'a [f32]>,
}

/// What a node or a community stands for.
#[derive(Clone, Copy, Default)]
struct Mass {
    nodes: u32,
    /// The sum of their weighted degrees.
    volume: f32,
}

/// The communities of one level while its nodes move.
struct Communities<'a> {
    level: &'a Level<'a>,
    masses: &'a [Mass],
    most: u32,
    total_volume: f32,
    of_node: Vec<u32>,
    held: Vec<Mass>,
}

impl Communities<'_> {
    /// The community that suits node `v` best, where `community` gives those of its neighbours.
    #[inline(always)]
    fn choose(&self, v: usize, community: impl Fn(usize) -> u32, tally: &mut Tally) -> u32 {
        let (own, mass) = (self.of_node[v], self.masses[v]);
        tally.extend(once((own, 0.0)));
        self.level.tally(v, tally, |arc, u| {
            prefetch(&self.of_node, self.level.indices.get(arc + 24).map_or(0, |&u| u as usize));
            community(u)
        });
        let entries = tally.sums(self.masses.len());
        let gain = |(candidate, weight): (u32, f32)| {
            let mut there = self.held[candidate as usize];
            if candidate == own {
                there.nodes -= mass.nodes;
                there.volume -= mass.volume;
            }
            let gain = weight - mass.volume * (there.volume / self.total_volume);
            select(there.nodes + mass.nodes <= self.most, gain, f32::NEG_INFINITY)
        };
        // No gain exceeds its weight, so most communities need not be looked up.
        let mut best = (own, gain(entries[0]));
        for &entry in &entries[1..] {
            if entry.1 > best.1 {
                let gain = gain(entry);
                best = select(gain > best.1, (entry.0, gain), best);
            }
        }
        best.0
    }

    /// Moves node `v`, and says whether its community changed.
    #[inline(always)]
    fn assign(&mut self, v: usize, community: u32) -> bool {
        let (old, mass) = (std::mem::replace(&mut self.of_node[v], community), self.masses[v]);
        self.held[old as usize].nodes -= mass.nodes;
        self.held[old as usize].volume -= mass.volume;
        self.held[community as usize].nodes += mass.nodes;
        self.held[community as usize].volume += mass.volume;
        community != old
    }

    fn move_to_best(&mut self, v: usize, tally: &mut Tally) -> bool {
        self.assign(v, self.choose(v, |u| self.of_node[u], tally))
    }

    /// Appends the nodes of a run that want to move, each with its choice. Consecutive nodes are
    /// often linked, so each sees the choices of those before it.
    fn propose(&self, run: Range<usize>, tally: &mut Tally, moves: &mut Vec<[u32; 2]>) {
        let mut chosen = [NONE; RUN];
        for (place, v) in run.clone().enumerate() {
            let earlier = |u: usize| chosen[..place].get(u.wrapping_sub(run.start));
            let best = self.choose(v, |u| *earlier(u).unwrap_or(&self.of_node[u]), tally);
            chosen[place] = best;
            if best != self.of_node[v] {
                moves.push([narrow(v), best]);
            }
        }
    }

    /// Moves the nodes of some runs as one batch, and counts those that moved.
    fn move_batch(&mut self, runs: &[Range<usize>], step: usize, exec: &Exec) -> Result<usize> {
        let proposals = exec.map(runs.chunks(step), |runs| {
            let (mut tally, mut moves) = (Tally::default(), Vec::new());
            runs.iter().for_each(|run| self.propose(run.clone(), &mut tally, &mut moves));
            Ok(moves)
        })?;
        let (moves, mut tally, mut moved) = (proposals.concat(), Tally::default(), 0);
        for (i, &[v, wanted]) in moves.iter().enumerate() {
            if let Some(&[later, target]) = moves.get(i + 16) {
                prefetch(&self.held, target as usize);
                prefetch(&self.of_node, later as usize);
                prefetch(self.masses, later as usize);
            }
            // Earlier moves of the batch may have emptied or filled the community.
            let (v, size) = (v as usize, self.held[wanted as usize].nodes);
            let is_open = size > 0 && size + self.masses[v].nodes <= self.most;
            let changed =
                if is_open { self.assign(v, wanted) } else { self.move_to_best(v, &mut tally) };
            moved += usize::from(changed);
        }
        Ok(moved)
    }

    /// Offers every node a move, and counts those that moved.
    fn round(&mut self, runs: &[Range<usize>], is_serial: bool, exec: &Exec) -> Result<usize> {
        let (mut tally, mut moved) = (Tally::default(), 0);
        let item = (ITEM_ARCS * runs.len()).div_ceil(self.level.indices.len().max(1));
        let batch = runs.len().div_ceil(BATCHES);
        if is_serial || batch < 2 * item {
            for runs in runs.chunks(64) {
                let nodes = runs.iter().cloned().flatten();
                moved += nodes.filter(|&v| self.move_to_best(v, &mut tally)).count();
                exec.check()?;
            }
        } else {
            for runs in runs.chunks(batch) {
                moved += self.move_batch(runs, item, exec)?;
            }
        }
        Ok(moved)
    }
}

/// Numbers the communities from 0, in the order of their first nodes, and counts them.
fn renumber(of_node: &mut [u32]) -> usize {
    let (mut numbers, mut count) = (vec![NONE; of_node.len()], 0);
    for community in of_node {
        let number = &mut numbers[*community as usize];
        if *number == NONE {
            (*number, count) = (narrow(count), count + 1);
        }
        *community = *number;
    }
    count
}

impl Level<'_> {
    /// Adds node `v`'s arcs to the tally. `community` takes an arc's number and its end. A
    /// self-loop adds nothing.
    #[inline(always)]
    fn tally(&self, v: usize, tally: &mut Tally, community: impl Fn(usize, usize) -> u32) {
        let row = self.indptr[v]..self.indptr[v + 1];
        let ends = row.clone().zip(&self.indices[row.clone()]).map(|(arc, &u)| (arc, u as usize));
        match self.values {
            Some(values) => {
                tally.extend(ends.zip(&values[row]).map(|((arc, u), &weight)| {
                    (community(arc, u), if u == v { 0.0 } else { weight })
                }))
            }
            None => tally.extend(ends.map(|(arc, u)| (community(arc, u), f32::from(u != v)))),
        }
    }

    /// Each node's community, after a few rounds of moves.
    fn group(
        &self,
        masses: &[Mass],
        settings: Louvain,
        stream: &mut Stream,
        exec: &Exec,
    ) -> Result<Vec<u32>> {
        let n = masses.len();
        let mut communities = Communities {
            level: self,
            masses,
            most: settings.most,
            total_volume: crate::single(masses.iter().map(|mass| f64::from(mass.volume)).sum()),
            of_node: collected(0..narrow(n)),
            held: collected(masses.iter().copied()),
        };
        let mut runs: Vec<_> = ranges(n, RUN).collect();
        (1..runs.len()).for_each(|i| runs.swap(i, stream.below(i + 1)));
        for _ in 0..ROUNDS {
            if 20 * communities.round(&runs, settings.is_serial, exec)? < n {
                break;
            }
        }
        Ok(communities.of_node)
    }

    /// The graph of the communities, without their inner arcs.
    fn contract(&self, community: &[u32], count: usize, exec: &Exec) -> Result<Contracted> {
        // A counting sort of the nodes by community.
        let (mut starts, mut members) = (vec![0; count + 1], vec![0; community.len()]);
        community.iter().for_each(|&c| starts[c as usize] += 1_u32);
        (0..count).for_each(|c| starts[c + 1] += starts[c]);
        for (v, &c) in community.iter().enumerate().rev() {
            starts[c as usize] -= 1;
            members[starts[c as usize] as usize] = narrow(v);
        }
        let rows = |tally: &mut Tally, communities: Range<usize>| {
            let mut part = Contracted::default();
            for own in communities {
                for i in starts[own] as usize..starts[own + 1] as usize {
                    self.prefetch_rows(&members[i..], community);
                    self.tally(members[i] as usize, tally, |_, u| community[u]);
                }
                let entries = tally.sums(count);
                for &(other, weight) in entries.iter().filter(|entry| entry.0 as usize != own) {
                    part.indices.push(other);
                    part.values.push(weight);
                }
                part.indptr.push(part.indices.len());
            }
            Ok(part)
        };
        let arcs = self.indices.len().min(count.saturating_mul(count));
        let mut coarse = Contracted { indptr: vec![0], indices: roomy(arcs), values: roomy(arcs) };
        let step = (8 * ITEM_ARCS * count).div_ceil(self.indices.len().max(1));
        exec.ordered(ranges(count, step), Tally::default, rows, |part| {
            let before = coarse.indices.len();
            coarse.indptr.extend(part.indptr.iter().map(|end| before + end));
            coarse.indices.extend(part.indices);
            coarse.values.extend(part.values);
            Ok(())
        })?;
        Ok(coarse)
    }

    /// Fetches what the next of these scattered nodes need, one dependent read in each stage.
    #[inline(always)]
    fn prefetch_rows(&self, nodes: &[u32], community: &[u32]) {
        let row = |v: u32| self.indptr[v as usize]..self.indptr[v as usize + 1];
        if let Some(&[_, soon, _, _, later, _, _, _, last]) = nodes.first_chunk() {
            prefetch(self.indptr, last as usize);
            prefetch_all(&self.indices[row(later)]);
            self.values.inspect(|values| prefetch_all(&values[row(later)]));
            self.indices[row(soon)].iter().for_each(|&u| prefetch(community, u as usize));
        }
    }
}

/// The values, in huge pages if they are many.
fn collected<T>(values: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut array = roomy(values.len());
    array.extend(values);
    array
}

#[derive(Default)]
struct Contracted {
    indptr: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f32>,
}

/// Each node's community, numbered from 0.
///
/// The graph is undirected, `values` are its arcs' weights, and `degrees` their sums.
pub fn partition(
    graph: &Graph,
    (values, degrees): (Option<&[f32]>, &[f32]),
    settings: Louvain,
    exec: &Exec,
) -> Result<Vec<u32>> {
    let n = graph.num_nodes();
    require!(
        degrees.len() == n && values.is_none_or(|values| values.len() == graph.indices().len()),
        "the weights of a partition do not fit the graph"
    );
    let mut masses: Vec<_> = degrees.iter().map(|&volume| Mass { nodes: 1, volume }).collect();
    let mut of_node: Vec<u32> = (0..narrow(n)).collect();
    let (mut coarse, mut stream) = (None::<Contracted>, Stream::new(settings.seed, 0));
    let finest = Level { indptr: graph.indptr(), indices: graph.indices(), values };
    loop {
        let level = match &coarse {
            None => finest,
            Some(c) => Level { indptr: &c.indptr, indices: &c.indices, values: Some(&c.values) },
        };
        let mut community = level.group(&masses, settings, &mut stream, exec)?;
        let count = renumber(&mut community);
        of_node.iter_mut().for_each(|c| *c = community[*c as usize]);
        if 10 * count >= 9 * masses.len() {
            return Ok(of_node);
        }
        let mut merged = vec![Mass::default(); count];
        for (&c, mass) in community.iter().zip(&masses) {
            merged[c as usize].nodes += mass.nodes;
            merged[c as usize].volume += mass.volume;
        }
        masses = merged;
        // Two levels that have most of the arcs would need far more memory than the graph.
        coarse = Some(if 2 * level.indices.len() > finest.indices.len() && !settings.is_serial {
            drop(coarse);
            finest.contract(&of_node, count, exec)?
        } else {
            level.contract(&community, count, exec)?
        });
    }
}
