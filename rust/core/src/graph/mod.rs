//! A validated, immutable graph in compressed sparse rows.

mod alias;
mod build;
mod validate;

use std::ops::Range;
use std::sync::OnceLock;

pub(crate) use alias::{AliasTable, AliasTables};
pub use build::{Direction, Edges};
pub(crate) use validate::is_weight;

use crate::exec::ranges;
use crate::memory::{Buffer, roomy, zeroed};
use crate::{Exec, Result, narrow};

/// Invariants: `indptr` rises from 0 to
/// `indices.len()`; each row of `indices` is strictly ascending and below `num_nodes`;
/// `weights` has one finite, non-negative value for each index.
pub struct Graph {
    indptr: Buffer<usize>,
    indices: Buffer<u32>,
    weights: Option<Buffer<f64>>,
    directed: bool,
    num_loops: usize,
    /// One bit for each node.
    loops: Vec<u64>,
    /// Built on first use: with self-loops, and without.
    alias: [OnceLock<AliasTables>; 2],
    /// Built on first use.
    loopless: OnceLock<Box<Graph>>,
    /// Built on first use.
    offsets: OnceLock<Vec<u32>>,
}

impl Graph {
    fn assemble(
        indptr: Buffer<usize>,
        indices: Buffer<u32>,
        weights: Option<Buffer<f64>>,
        directed: bool,
        exec: &Exec,
    ) -> Result<Self> {
        let mut graph = Self {
            indptr,
            indices,
            weights,
            directed,
            num_loops: 0,
            loops: Vec::new(),
            alias: Default::default(),
            loopless: OnceLock::new(),
            offsets: OnceLock::new(),
        };
        let n = graph.num_nodes();
        let mut loops: Vec<u64> = zeroed(&[n.div_ceil(64)], "the graph")?;
        let (indptr, indices) = (graph.indptr(), graph.indices());
        exec.for_each(loops.chunks_mut(256).zip(ranges(n, 256 * 64)), |(words, nodes)| {
            for (bit, v) in nodes.enumerate() {
                let row = &indices[indptr[v]..indptr[v + 1]];
                words[bit / 64] |= u64::from(row.contains(&narrow(v))) << (bit % 64);
            }
            Ok(())
        })?;
        graph.num_loops = loops.iter().map(|w| w.count_ones() as usize).sum();
        graph.loops = loops;
        Ok(graph)
    }

    /// The number of nodes.
    pub fn num_nodes(&self) -> usize {
        self.indptr.len() - 1
    }

    /// An undirected edge counts once, and so does a self-loop.
    pub fn num_edges(&self) -> usize {
        if self.directed { self.indices.len() } else { (self.indices.len() + self.num_loops) / 2 }
    }

    /// The number of self-loops.
    pub fn num_loops(&self) -> usize {
        self.num_loops
    }

    /// Whether edges have a direction.
    pub fn directed(&self) -> bool {
        self.directed
    }

    /// Node `v`'s edges are at `indptr[v]..indptr[v + 1]`.
    pub fn indptr(&self) -> &[usize] {
        &self.indptr
    }

    /// The far end of each stored arc.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// The weight of each stored arc.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    pub(crate) fn row(&self, v: usize) -> Range<usize> {
        self.indptr[v]..self.indptr[v + 1]
    }

    /// A copy without self-loops, which this graph keeps.
    pub(crate) fn without_loops(&self, exec: &Exec) -> Result<&Self> {
        if let Some(graph) = self.loopless.get() {
            return Ok(graph);
        }
        let (mut indptr, mut indices) = (vec![0], roomy(self.indices.len()));
        let (all, mut weights) = (self.indices(), self.weights().map(|_| Vec::new()));
        for v in 0..self.num_nodes() {
            let arcs = self.row(v).filter(|&arc| all[arc] as usize != v);
            indices.extend(arcs.clone().map(|arc| all[arc]));
            if let (Some(kept), Some(all)) = (&mut weights, self.weights()) {
                kept.extend(arcs.map(|arc| all[arc]));
            }
            indptr.push(indices.len());
        }
        let (indptr, indices) = (Buffer::Owned(indptr), Buffer::Owned(indices));
        let graph =
            Self::assemble(indptr, indices, weights.map(Buffer::Owned), self.directed, exec)?;
        Ok(self.loopless.get_or_init(|| Box::new(graph)))
    }

    /// `indptr` in 32 bits, of which twice as much stays in the cache; None if it does not fit.
    pub(crate) fn offsets(&self) -> Option<&[u32]> {
        u32::try_from(self.indices.len()).ok()?;
        if self.offsets.get().is_none() {
            let mut offsets = roomy(self.indptr.len());
            offsets.extend(self.indptr.iter().map(|&offset| narrow(offset)));
            self.offsets.get_or_init(|| offsets);
        }
        self.offsets.get().map(Vec::as_slice)
    }

    pub(crate) fn loop_bits(&self) -> &[u64] {
        &self.loops
    }

    /// Consecutive ranges of nodes with about equal work, for parallel loops over arcs.
    pub(crate) fn node_ranges(&self) -> Vec<Range<usize>> {
        balanced_rows(self.indptr(), 1 << 16)
    }
}

/// Cuts the rows of a CSR into ranges of about `entries` entries, and at most that many rows.
pub(crate) fn balanced_rows(indptr: &[usize], entries: usize) -> Vec<Range<usize>> {
    let (mut cuts, mut start) = (Vec::new(), 0);
    while start + 1 < indptr.len() {
        let ahead = &indptr[start + 1..indptr.len().min(start + 1 + entries.max(1))];
        let rows = ahead.partition_point(|&end| end.wrapping_sub(indptr[start]) <= entries);
        cuts.push(start..start + rows.max(1));
        start += rows.max(1);
    }
    cuts
}
