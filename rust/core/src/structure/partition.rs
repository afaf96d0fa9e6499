//! Communities of bounded size, by Louvain's method (Blondel et al. 2008).
//!
//! Each node moves to the neighbouring community that raises the modularity most and has room.
//! Then communities become nodes, and the same is done again.

use crate::error::require;
use crate::graph::Graph;
use crate::rng::Stream;
use crate::simd::prefetch;
use crate::{Exec, NONE, Result, narrow};

const ROUNDS: usize = 4;
/// Nodes are visited in runs of this many, which keeps reading sequential.
const RUN: usize = 64;

/// A graph whose nodes are the communities of the level below.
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

/// The weights from one node, or one community, to each community.
struct Tally {
    /// A small hash table: it stays in the cache, where an entry for each community would not.
    slots: Vec<(u32, f32)>,
    used: Vec<usize>,
    mask: usize,
}

impl Tally {
    fn new() -> Self {
        Self { slots: Vec::new(), used: Vec::new(), mask: 0 }
    }

    /// Forgets all, and makes room for this many communities.
    fn reset(&mut self, room: usize) {
        self.used.drain(..).for_each(|slot| self.slots[slot] = (NONE, 0.0));
        self.mask = (4 * room).next_power_of_two() - 1;
        if self.slots.len() <= self.mask {
            self.slots.resize(self.mask + 1, (NONE, 0.0));
        }
    }

    #[inline(always)]
    fn add(&mut self, community: u32, weight: f32) {
        let mut slot = (community.wrapping_mul(0x9e37_79b9).rotate_left(16)) as usize & self.mask;
        while self.slots[slot].0 != community {
            if self.slots[slot].0 == NONE {
                self.slots[slot].0 = community;
                self.used.push(slot);
            } else {
                slot = (slot + 1) & self.mask;
            }
        }
        self.slots[slot].1 += weight;
    }

    fn entries(&self) -> impl Iterator<Item = (u32, f32)> {
        self.used.iter().map(|&slot| self.slots[slot])
    }
}

impl Level<'_> {
    /// Adds node `v`'s arcs to other nodes, by the community that they lead to.
    #[inline(always)]
    fn tally(&self, v: usize, community: &[u32], tally: &mut Tally) {
        for arc in self.indptr[v]..self.indptr[v + 1] {
            prefetch(community, self.indices.get(arc + 24).map_or(0, |&u| u as usize));
            let u = self.indices[arc] as usize;
            if u != v {
                tally.add(community[u], self.values.map_or(1.0, |values| values[arc]));
            }
        }
    }

    /// Each node's community, numbered from 0, and their number.
    fn group(
        &self,
        masses: &[Mass],
        most: u32,
        stream: &mut Stream,
        exec: &Exec,
    ) -> Result<(Vec<u32>, usize)> {
        let n = masses.len();
        let total = crate::single(masses.iter().map(|mass| f64::from(mass.volume)).sum());
        let (mut community, mut held): (Vec<u32>, _) = ((0..narrow(n)).collect(), masses.to_vec());
        let mut runs: Vec<usize> = (0..n).step_by(RUN).collect();
        (1..runs.len()).for_each(|i| runs.swap(i, stream.below(i + 1)));
        let mut tally = Tally::new();
        for _ in 0..ROUNDS {
            let mut moved = 0;
            for (count, &first) in runs.iter().enumerate() {
                for v in first..n.min(first + RUN) {
                    let (old, mass) = (community[v], masses[v]);
                    tally.reset(self.indptr[v + 1] - self.indptr[v] + 1);
                    tally.add(old, 0.0);
                    self.tally(v, &community, &mut tally);
                    held[old as usize].nodes -= mass.nodes;
                    held[old as usize].volume -= mass.volume;
                    let (mut best, mut best_gain) = (old, f32::NEG_INFINITY);
                    for (candidate, weight) in tally.entries() {
                        let there = held[candidate as usize];
                        let gain = weight - mass.volume * (there.volume / total);
                        if gain > best_gain && there.nodes + mass.nodes <= most {
                            (best, best_gain) = (candidate, gain);
                        }
                    }
                    held[best as usize].nodes += mass.nodes;
                    held[best as usize].volume += mass.volume;
                    community[v] = best;
                    moved += usize::from(best != old);
                }
                if count % 64 == 0 {
                    exec.check()?;
                }
            }
            if 20 * moved < n {
                break;
            }
        }
        let (mut numbers, mut count) = (vec![NONE; n], 0);
        for c in &mut community {
            if numbers[*c as usize] == NONE {
                (numbers[*c as usize], count) = (narrow(count), count + 1);
            }
            *c = numbers[*c as usize];
        }
        Ok((community, count))
    }

    /// The graph of the communities, without their inner arcs.
    fn contract(&self, community: &[u32], count: usize, exec: &Exec) -> Result<Contracted> {
        let mut members: Vec<u32> = (0..narrow(community.len())).collect();
        members.sort_unstable_by_key(|&v| u64::from(community[v as usize]) << 32 | u64::from(v));
        let groups: Vec<_> =
            members.chunk_by(|&a, &b| community[a as usize] == community[b as usize]).collect();
        let mut coarse = Contracted { indptr: vec![0], indices: Vec::new(), values: Vec::new() };
        let rows = |tally: &mut Tally, groups: &[&[u32]]| {
            let mut part =
                Contracted { indptr: Vec::new(), indices: Vec::new(), values: Vec::new() };
            for &group in groups {
                let degree = |&v: &u32| self.indptr[v as usize + 1] - self.indptr[v as usize];
                tally.reset(group.iter().map(degree).sum::<usize>().min(count) + 1);
                group.iter().for_each(|&v| self.tally(v as usize, community, tally));
                let own = community[group[0] as usize];
                for (other, weight) in tally.entries().filter(|&(other, _)| other != own) {
                    part.indices.push(other);
                    part.values.push(weight);
                }
                part.indptr.push(part.indices.len());
            }
            Ok(part)
        };
        exec.ordered(groups.chunks(count.div_ceil(256)), Tally::new, rows, |part| {
            let before = coarse.indices.len();
            coarse.indptr.extend(part.indptr.iter().map(|end| before + end));
            coarse.indices.extend(part.indices);
            coarse.values.extend(part.values);
            Ok(())
        })?;
        Ok(coarse)
    }
}

struct Contracted {
    indptr: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f32>,
}

/// Each node's community, numbered from 0. None has more than `most` nodes.
///
/// The graph is undirected, `values` are its arcs' weights, and `degrees` their sums.
pub fn partition(
    graph: &Graph,
    (values, degrees): (Option<&[f32]>, &[f32]),
    most: u32,
    seed: u64,
    exec: &Exec,
) -> Result<Vec<u32>> {
    let n = graph.num_nodes();
    require!(
        degrees.len() == n && values.is_none_or(|values| values.len() == graph.indices().len()),
        "the weights of a partition do not fit the graph"
    );
    let mut masses: Vec<_> = degrees.iter().map(|&volume| Mass { nodes: 1, volume }).collect();
    let mut of_node: Vec<u32> = (0..narrow(n)).collect();
    let (mut coarse, mut stream) = (None::<Contracted>, Stream::new(seed, 0));
    loop {
        let level = match &coarse {
            None => Level { indptr: graph.indptr(), indices: graph.indices(), values },
            Some(c) => Level { indptr: &c.indptr, indices: &c.indices, values: Some(&c.values) },
        };
        let (community, count) = level.group(&masses, most, &mut stream, exec)?;
        of_node.iter_mut().for_each(|c| *c = community[*c as usize]);
        if 10 * count >= 9 * masses.len() {
            return Ok(of_node);
        }
        let mut merged = vec![Mass::default(); count];
        for (&c, mass) in community.iter().zip(&masses) {
            merged[c as usize].nodes += mass.nodes;
            merged[c as usize].volume += mass.volume;
        }
        (coarse, masses) = (Some(level.contract(&community, count, exec)?), merged);
    }
}
