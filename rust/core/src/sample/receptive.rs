use crate::error::require;
use crate::exec::ranges;
use crate::graph::Graph;
use crate::memory::{append, ensure};
use crate::pattern::{Catalog, Traces};
use crate::rng::Stream;
use crate::simd::vectorized;
use crate::walk::{Batch, LANES, Law, Walker, checked_node};
use crate::{Exec, NONE, Result, narrow};

/// Which of a node's walks make up its neighbourhood in GraLSP, and how much of each.
#[derive(Clone, Copy)]
pub struct Receptive {
    /// The paper's γ. Walk `j` of node `v` is row `v * γ + j`, made again whenever it is needed.
    pub walks_per_node: usize,
    /// Take this many of the γ walks at random, with this seed; or all of them.
    pub sample: Option<(usize, u64)>,
    /// A fixed receptive radius, in place of Eq. 9.
    pub radius: Option<usize>,
}

/// The terms of Eq. 6: one for each node within the receptive radius of each walk.
#[derive(Default)]
pub struct Terms {
    /// The position in `nodes` of the walk's start, ascending.
    pub owners: Vec<u32>,
    /// The visited node.
    pub members: Vec<u32>,
    /// The walk's pattern.
    pub patterns: Vec<u32>,
}

/// The neighbourhoods of `nodes`.
pub fn receptive_terms(
    graph: &Graph,
    law: Law,
    receptive: Receptive,
    nodes: &[i64],
    exec: &Exec,
) -> Result<Terms> {
    const WHAT: &str = "the neighbourhoods";
    let Receptive { walks_per_node, sample, radius } = receptive;
    let catalog = Catalog::new(law.length)?;
    let walker = Walker::new(graph, Law { skip_loops: true, ..law }, exec)?;
    let each = sample.map_or(walks_per_node, |(count, _)| count);
    require!(each > 0 && walks_per_node > 0, "a neighbourhood needs at least one walk");
    ensure(nodes.len() as f64 * each as f64 * 24.0, WHAT)?;

    let collect = |traces: &mut Traces, item: std::ops::Range<usize>| {
        let (mut terms, mut batch) = (Terms::default(), Batch::default());
        for walks in ranges(item.len(), LANES) {
            let (mut owners, mut starts, mut rows) = ([0; LANES], [0; LANES], [0; LANES]);
            for (lane, walk) in (item.start + walks.start..item.start + walks.end).enumerate() {
                owners[lane] = walk / each;
                starts[lane] = checked_node(nodes[walk / each], graph.num_nodes())?;
                let j = sample.map_or(walk % each, |(_, seed)| {
                    Stream::new(seed, walk as u64).below(walks_per_node)
                });
                rows[lane] = u64::from(starts[lane])
                    .wrapping_mul(walks_per_node as u64)
                    .wrapping_add(j as u64);
            }
            vectorized(
                #[inline(always)]
                || {
                    walker.start(&mut batch, &starts[..walks.len()], &rows);
                    catalog.trace(&walker, &mut batch, traces)
                },
            )?;
            for (lane, &owner) in owners[..walks.len()].iter().enumerate() {
                let adaptive = 2 * law.length / traces.distinct[lane] as usize; // Eq. 9
                let window =
                    (0..radius.unwrap_or(adaptive).min(law.length)).map(|p| traces.node(lane, p));
                terms.members.extend(window.take_while(|&node| node != NONE));
                terms.owners.resize(terms.members.len(), narrow(owner));
                terms.patterns.resize(terms.members.len(), traces.columns[lane]);
            }
        }
        Ok(terms)
    };
    let mut all = Terms::default();
    exec.ordered(ranges(nodes.len() * each, 1 << 13), Traces::default, collect, |terms| {
        append(&mut all.owners, &terms.owners, WHAT)?;
        append(&mut all.members, &terms.members, WHAT)?;
        append(&mut all.patterns, &terms.patterns, WHAT)
    })?;
    Ok(all)
}
