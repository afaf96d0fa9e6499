//! From a list of edges to CSR.
//!
//! Scattering arcs straight into their rows misses the cache once for each arc. So they go
//! first into buckets of consecutive rows, and each bucket is then sorted within the cache.

use bytemuck::Pod;

use super::Graph;
use super::validate::{check_size, is_weight, skew};
use crate::error::require;
use crate::exec::{pieces, ranges};
use crate::memory::{Buffer, zeroed};
use crate::{Error, Exec, Result, narrow};

const BUCKET_ARCS: usize = 1 << 15;
const MAX_BUCKETS: usize = 1 << 10;

/// How to read a list of edges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Each edge leads from its first end to its second.
    Directed,
    /// Each edge leads both ways.
    Undirected,
    /// Undirected if the edges are symmetric, else directed.
    Infer,
}

/// Edges whose ends and weights have been checked.
pub struct Edges {
    pub(crate) num_nodes: usize,
    pub(crate) ends: Vec<[u32; 2]>,
    pub(crate) weights: Option<Vec<f64>>,
}

impl Edges {
    /// Copies the caller's arrays, reading each value once: they may change at any time.
    pub fn new<T: Copy + Sync + Into<i64>>(
        sources: &[T],
        targets: &[T],
        weights: Option<&[f64]>,
        num_nodes: Option<usize>,
        exec: &Exec,
    ) -> Result<Self> {
        const STEP: usize = 1 << 16;
        let len = sources.len();
        require!(
            targets.len() == len && weights.is_none_or(|w| w.len() == len),
            "src, dst and weights must have the same length"
        );
        let bound = num_nodes.unwrap_or(crate::limits::MAX_NODES);
        check_size(bound)?;
        let mut ends: Vec<[u32; 2]> = zeroed(&[len], "the edges")?;
        let sizes = exec.map(ends.chunks_mut(STEP).zip(ranges(len, STEP)), |(ends, range)| {
            let mut seen = 0;
            for (end, edge) in ends.iter_mut().zip(range) {
                for (end, node) in end.iter_mut().zip([sources[edge].into(), targets[edge].into()])
                {
                    let number = crate::size(node.cast_unsigned());
                    require!(
                        number < bound,
                        "edge {edge} has the endpoint {node}, but node numbers must be at least 0 \
                         and below {bound}"
                    );
                    *end = narrow(number);
                    seen = seen.max(number + 1);
                }
            }
            Ok(seen)
        })?;
        Ok(Self {
            num_nodes: num_nodes.unwrap_or(sizes.into_iter().max().unwrap_or(0)),
            ends,
            weights: weights.map(copy_weights).transpose()?,
        })
    }

    fn weight(&self, edge: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |w| w[edge])
    }

    /// Whether every edge is listed both ways with equal weights.
    fn is_symmetric(&self, exec: &Exec) -> Result<bool> {
        let sums = exec.map(ranges(self.ends.len(), 1 << 16), |edges| {
            let skews = edges.map(|e| skew(self.ends[e][0], self.ends[e][1], self.weight(e)));
            Ok(skews.fold(0, u64::wrapping_add))
        })?;
        Ok(sums.into_iter().fold(0, u64::wrapping_add) == 0)
    }

    /// Builds the graph. Repeated edges become one, and their weights add up.
    pub fn build(self, direction: Direction, exec: &Exec) -> Result<Graph> {
        let mirror = direction == Direction::Undirected && !self.is_symmetric(exec)?;
        let (indptr, indices, weights) = if self.weights.is_some() {
            let (indptr, arcs) = into_rows::<[u64; 2]>(self, mirror, exec)?;
            let (indices, weights) = unzip(&arcs, exec)?;
            (indptr, indices, Some(Buffer::Owned(weights)))
        } else {
            let (indptr, indices) = into_rows::<u32>(self, mirror, exec)?;
            (indptr, indices, None)
        };
        let (indptr, indices) = (Buffer::Owned(indptr), Buffer::Owned(indices));
        let directed = direction != Direction::Undirected;
        let mut graph = Graph::assemble(indptr, indices, weights, directed, exec)?;
        if direction == Direction::Infer {
            graph.directed = !graph.is_symmetric(exec)?;
        }
        Ok(graph)
    }
}

fn copy_weights(weights: &[f64]) -> Result<Vec<f64>> {
    let mut copy = zeroed(&[weights.len()], "the weights")?;
    for (edge, (copy, &weight)) in copy.iter_mut().zip(weights).enumerate() {
        require!(
            is_weight(weight),
            "edge {edge} has the weight {weight}; weights must be finite and not negative"
        );
        *copy = weight.abs(); // -0.0 would sort after every other weight
    }
    Ok(copy)
}

fn unzip(arcs: &[[u64; 2]], exec: &Exec) -> Result<(Vec<u32>, Vec<f64>)> {
    const STEP: usize = 1 << 16;
    let mut indices = zeroed(&[arcs.len()], "the graph")?;
    let mut weights = zeroed(&[arcs.len()], "the graph")?;
    let parts = indices.chunks_mut(STEP).zip(weights.chunks_mut(STEP));
    exec.for_each(parts.zip(arcs.chunks(STEP)), |((indices, weights), arcs)| {
        for ((index, weight), arc) in indices.iter_mut().zip(weights).zip(arcs) {
            (*index, *weight) = (narrow(crate::size(arc[0])), f64::from_bits(arc[1]));
            require!(
                weight.is_finite(),
                "the weights of a repeated edge to node {index} add up to infinity"
            );
        }
        Ok(())
    })?;
    Ok((indices, weights))
}

/// An arc without its source. Arcs sort by target and then by weight, so repeated weights are
/// summed in one order, whatever the order of the input and in both directions.
trait Arc: Pod + Send + Sync {
    fn new(target: u32, weight: f64) -> Self;
    fn sort(arcs: &mut [Self]);
    /// Takes in `next` if it has the same target.
    fn absorb(&mut self, next: Self) -> bool;
}

impl Arc for u32 {
    fn new(target: u32, _: f64) -> Self {
        target
    }

    fn sort(arcs: &mut [Self]) {
        arcs.sort_unstable();
    }

    fn absorb(&mut self, next: Self) -> bool {
        *self == next
    }
}

impl Arc for [u64; 2] {
    fn new(target: u32, weight: f64) -> Self {
        [target.into(), weight.to_bits()]
    }

    fn sort(arcs: &mut [Self]) {
        arcs.sort_unstable_by_key(|arc| u128::from(arc[0]) << 64 | u128::from(arc[1]));
    }

    fn absorb(&mut self, next: Self) -> bool {
        if self[0] == next[0] {
            self[1] = (f64::from_bits(self[1]) + f64::from_bits(next[1])).to_bits();
        }
        self[0] == next[0]
    }
}

/// Arcs grouped by `source >> shift`, with the low bits of each source beside them.
struct Buckets<A> {
    shift: u32,
    sizes: Vec<usize>,
    arcs: Vec<A>,
    low_bits: Vec<u16>,
}

#[inline(always)]
fn for_each_arc(
    edges: &Edges,
    range: std::ops::Range<usize>,
    mirror: bool,
    mut visit: impl FnMut(u32, u32, usize),
) {
    for (&[u, v], edge) in edges.ends[range.clone()].iter().zip(range) {
        visit(u, v, edge);
        if mirror && u != v {
            visit(v, u, edge);
        }
    }
}

fn into_buckets<A: Arc>(edges: Edges, mirror: bool, exec: &Exec) -> Result<Buckets<A>> {
    let len = edges.ends.len();
    let wanted = (len / (BUCKET_ARCS / 2)).clamp(1, MAX_BUCKETS);
    let shift = (edges.num_nodes / wanted).max(1).ilog2().min(u16::BITS);
    let count = edges.num_nodes.div_ceil(1 << shift);
    let chunks = ranges(len, len.div_ceil(4 * exec.threads()).clamp(1 << 15, 1 << 22));
    let counts = exec.map(chunks.clone(), |range| {
        let mut counts = vec![0_usize; count];
        for_each_arc(&edges, range, mirror, |u, _, _| counts[(u >> shift) as usize] += 1);
        Ok(counts)
    })?;
    let sizes: Vec<usize> = (0..count).map(|b| counts.iter().map(|c| c[b]).sum()).collect();
    let mut arcs: Vec<A> = zeroed(&[sizes.iter().sum()], "the graph")?;
    let mut low_bits: Vec<u16> = zeroed(&[arcs.len()], "the graph")?;

    // Each chunk of edges has its own stretch of each bucket.
    let stretches = || (0..count).flat_map(|b| counts.iter().map(move |c| c[b]));
    let mut places: Vec<Vec<_>> = counts.iter().map(|_| Vec::with_capacity(count)).collect();
    let both = pieces(&mut arcs, stretches()).into_iter().zip(pieces(&mut low_bits, stretches()));
    for (i, (arcs, lows)) in both.enumerate() {
        places[i % counts.len()].push(arcs.iter_mut().zip(lows));
    }
    exec.for_each(chunks.zip(places), |(range, mut places)| {
        for_each_arc(&edges, range, mirror, |u, v, edge| {
            if let Some((arc, low)) = places[(u >> shift) as usize].next() {
                *arc = A::new(v, edges.weight(edge));
                *low = u16::try_from(u & ((1 << shift) - 1) & 0xffff).unwrap_or_default();
            }
        });
        Ok(())
    })?;
    Ok(Buckets { shift, sizes, arcs, low_bits })
}

/// Orders one bucket by row and target, merges repeats, and returns how many arcs remain.
fn sort_bucket<A: Arc>(
    arcs: &mut [A],
    low_bits: &[u16],
    degrees: &mut [usize],
    scratch: &mut Vec<A>,
) -> Result<usize> {
    if scratch.len() < arcs.len() {
        *scratch = zeroed(&[arcs.len()], "the graph")?;
    }
    for &row in low_bits {
        degrees[row as usize] += 1;
    }
    let mut total = 0;
    for cursor in degrees.iter_mut() {
        total += std::mem::replace(cursor, total);
    }
    for (&arc, &row) in arcs.iter().zip(low_bits) {
        scratch[degrees[row as usize]] = arc;
        degrees[row as usize] += 1;
    }
    let (mut start, mut kept) = (0, 0);
    for degree in degrees {
        let (row, first) = (&mut scratch[start..*degree], kept);
        start = *degree;
        A::sort(row);
        for &arc in &*row {
            if kept == first || !arcs[kept - 1].absorb(arc) {
                arcs[kept] = arc;
                kept += 1;
            }
        }
        *degree = kept - first;
    }
    Ok(kept)
}

fn into_rows<A: Arc>(edges: Edges, mirror: bool, exec: &Exec) -> Result<(Vec<usize>, Vec<A>)> {
    let mut indptr: Vec<usize> = zeroed(&[edges.num_nodes + 1], "the graph").map_err(|error| {
        let Error::TooLarge { bytes, .. } = error else { return error };
        let what = "a graph with as many nodes as the largest node number";
        Error::TooLarge { what, bytes }
    })?;
    let Buckets { shift, sizes, mut arcs, mut low_bits } = into_buckets::<A>(edges, mirror, exec)?;
    let buckets = pieces(&mut arcs, sizes.iter().copied())
        .into_iter()
        .zip(pieces(&mut low_bits, sizes.iter().copied()))
        .zip(indptr[1..].chunks_mut(1 << shift));
    let mut kept = Vec::new();
    exec.ordered(
        buckets,
        Vec::new,
        |scratch, ((arcs, low_bits), degrees)| sort_bucket(arcs, low_bits, degrees, scratch),
        |count| {
            kept.push(count);
            Ok(())
        },
    )?;
    let (mut from, mut to) = (0, 0);
    for (size, kept) in sizes.into_iter().zip(kept) {
        if from != to {
            arcs.copy_within(from..from + kept, to);
            exec.check()?;
        }
        (from, to) = (from + size, to + kept);
    }
    arcs.truncate(to);
    arcs.shrink_to_fit();
    for v in 1..indptr.len() {
        indptr[v] += indptr[v - 1];
    }
    Ok((indptr, arcs))
}
