//! Checks on arrays that claim to be a graph.

use super::Graph;
use crate::error::require;
use crate::limits::MAX_NODES;
use crate::memory::Buffer;
use crate::rng::mix;
use crate::{Exec, Result, narrow};

pub(super) fn check_size(num_nodes: usize) -> Result<()> {
    require!(
        num_nodes <= MAX_NODES,
        "a graph can have at most {MAX_NODES} nodes, not {num_nodes}; \
         node numbers run from 0 to n-1, and other ids go in ids="
    );
    Ok(())
}

pub(crate) fn is_weight(weight: f64) -> bool {
    (0.0..f64::INFINITY).contains(&weight)
}

/// A hash that changes sign with the arc's direction. Its sum over a list of arcs is zero
/// when they pair up, and otherwise with a chance of 2^-64. That takes one sequential pass,
/// where looking up each reverse arc takes a cache miss for each.
#[inline(always)]
pub(super) fn skew(from: u32, to: u32, weight: f64) -> u64 {
    let pair = u64::from(from.min(to)) << 32 | u64::from(from.max(to));
    let hash = mix(mix(pair) ^ weight.to_bits());
    hash.wrapping_mul(u64::from(from < to).wrapping_sub(u64::from(to < from)))
}

impl Graph {
    /// Adopts CSR arrays after checking every invariant.
    pub fn from_csr(
        indptr: Buffer<usize>,
        indices: Buffer<u32>,
        weights: Option<Buffer<f64>>,
        directed: bool,
        exec: &Exec,
    ) -> Result<Self> {
        require!(
            indptr.first() == Some(&0)
                && indptr.last() == Some(&indices.len())
                && indptr.is_sorted(),
            "indptr must rise from 0 to the number of indices"
        );
        check_size(indptr.len() - 1)?;
        require!(
            weights.as_ref().is_none_or(|w| w.len() == indices.len()),
            "there must be one weight for each index"
        );
        let graph = Self::assemble(indptr, indices, weights, directed, exec)?;
        exec.for_each(graph.node_ranges().into_iter(), |mut nodes| {
            nodes.try_for_each(|v| graph.check_row(v))
        })?;
        require!(
            directed || graph.is_symmetric(exec)?,
            "an undirected graph must hold each edge in both directions, with one weight"
        );
        Ok(graph)
    }

    fn check_row(&self, v: usize) -> Result<()> {
        let row = &self.indices[self.row(v)];
        require!(
            row.is_sorted_by(|a, b| a < b)
                && row.last().is_none_or(|&u| (u as usize) < self.num_nodes()),
            "the neighbours of node {v} must be distinct nodes in ascending order"
        );
        require!(
            self.weights().is_none_or(|w| w[self.row(v)].iter().all(|&w| is_weight(w))),
            "an edge of node {v} has a negative, NaN or infinite weight"
        );
        Ok(())
    }

    pub(super) fn is_symmetric(&self, exec: &Exec) -> Result<bool> {
        let (indices, weights) = (self.indices(), self.weights());
        let sums = exec.map(self.node_ranges().into_iter(), |nodes| {
            let arcs = nodes.flat_map(|v| self.row(v).map(move |arc| (narrow(v), arc)));
            let skews = arcs.map(|(v, arc)| skew(v, indices[arc], weights.map_or(1.0, |w| w[arc])));
            Ok(skews.fold(0, u64::wrapping_add))
        })?;
        Ok(sums.into_iter().fold(0, u64::wrapping_add) == 0)
    }
}
