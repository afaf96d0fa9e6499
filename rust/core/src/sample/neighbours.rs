use std::collections::HashMap;

use crate::exec::ranges;
use crate::graph::Graph;
use crate::memory::append;
use crate::rng::Stream;
use crate::walk::checked_node;
use crate::{Exec, Result, narrow};

/// For each node, up to `fanout` of its arcs, uniformly and without repeats. Returns where each
/// node's arcs start in the list, and the list of positions in the graph's `indices`.
pub fn sample_arcs(
    graph: &Graph,
    nodes: &[i64],
    fanout: usize,
    seed: u64,
    exec: &Exec,
) -> Result<(Vec<usize>, Vec<usize>)> {
    let (mut starts, mut arcs) = (vec![0], Vec::new());
    let sample = |(): &mut (), item: std::ops::Range<usize>| {
        let (mut ends, mut arcs) = (Vec::new(), Vec::new());
        for i in item {
            let row = graph.row(checked_node(nodes[i], graph.num_nodes())? as usize);
            let chosen = Stream::new(seed, i as u64).distinct(fanout, row.len());
            arcs.extend(chosen.into_iter().map(|offset| row.start + offset));
            ends.push(arcs.len());
        }
        Ok((ends, arcs))
    };
    exec.ordered(
        ranges(nodes.len(), 2048),
        || (),
        sample,
        |(ends, more)| {
            starts.extend(ends.into_iter().map(|end| arcs.len() + end));
            append(&mut arcs, &more, "the sampled neighbours")
        },
    )?;
    Ok((starts, arcs))
}

/// Numbers the distinct `targets` first and then the other `members` as they appear. Returns the
/// nodes in that order, and each member's number.
pub fn relabel(targets: &[i64], members: &[u32], exec: &Exec) -> Result<(Vec<i64>, Vec<u32>)> {
    let mut nodes = targets.to_vec();
    let hasher = foldhash::fast::FixedState::default();
    let mut numbers = HashMap::with_capacity_and_hasher(targets.len() + members.len() / 4, hasher);
    numbers.extend(nodes.iter().copied().zip(0..));
    let mut local = Vec::with_capacity(members.len());
    for members in members.chunks(1 << 16) {
        local.extend(members.iter().map(|&member| {
            *numbers.entry(member.into()).or_insert_with(|| {
                nodes.push(member.into());
                narrow(nodes.len() - 1)
            })
        }));
        exec.check()?;
    }
    Ok((nodes, local))
}
