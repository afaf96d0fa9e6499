//! Random walks.
//!
//! A step is two dependent reads from anywhere in the graph. Walkers therefore advance in
//! batches: each read is prefetched for the whole batch before the first is used.

mod biased;
mod searches;
mod steps;
mod timeline;

use std::ops::Range;

use crate::error::require;
use crate::exec::ranges;
use crate::graph::Graph;
use crate::limits::MAX_WALK_LENGTH;
use crate::memory::zeroed;
use crate::rng::Stream;
use crate::simd::{not_this_loop, vectorized};
use crate::{Exec, NONE, Result, narrow, size};
use biased::Bias;
use steps::Steps;
pub(crate) use steps::choose;
pub use timeline::Timeline;

/// Walkers in a batch.
pub(crate) const LANES: usize = 128;
/// Steps in one item of a parallel loop. A call below it stays on the calling thread.
pub(crate) const ITEM_STEPS: usize = 1 << 17;
/// Biased steps that a batch takes before its walkers wait for each other.
const BIASED_STEPS: usize = 128;

/// What defines a walk, apart from its start and its row.
#[derive(Clone, Copy)]
pub struct Law<'a> {
    /// Nodes in a walk, the start included.
    pub length: usize,
    /// node2vec's return parameter.
    pub p: f64,
    /// node2vec's in-out parameter.
    pub q: f64,
    /// The seed.
    pub seed: u64,
    /// Whether to walk as on the same graph without its self-loops.
    pub skip_loops: bool,
    /// What the steps take in place of the graph's arcs.
    pub route: Option<&'a Route<'a>>,
}

/// Steps between a graph's nodes by another law than that of its own arcs.
pub enum Route<'a> {
    /// Each step takes a later event than the last.
    Temporal(&'a Timeline),
    /// The steps take the arcs of these graphs in turn, and then start again with the first.
    Metapath(Vec<&'a Graph>),
}

impl Route<'_> {
    fn fits(&self, graph: &Graph) -> bool {
        let n = graph.num_nodes();
        match self {
            Self::Temporal(timeline) => timeline.num_nodes() == n,
            Self::Metapath(legs) => !legs.is_empty() && legs.iter().all(|leg| leg.num_nodes() == n),
        }
    }
}

impl Law<'_> {
    /// Checks the parameters.
    pub fn check(&self) -> Result<()> {
        require!(
            (1..=MAX_WALK_LENGTH).contains(&self.length),
            "length must be from 1 to {MAX_WALK_LENGTH}, not {}",
            self.length
        );
        for (name, value) in [("p", self.p), ("q", self.q)] {
            require!(
                (1e-100..=1e100).contains(&value),
                "{name} must be a positive number from 1e-100 to 1e100, not {value}"
            );
        }
        require!(
            self.route.is_none() || (self.p, self.q) == (1.0, 1.0),
            "temporal and metapath walks take no p or q"
        );
        Ok(())
    }
}

/// Which walks to make: row `i * per_start + j` is walk `j` of start `i`.
#[derive(Clone, Copy)]
pub struct Starts<'a> {
    /// The start nodes, or every node in order.
    pub nodes: Option<&'a [i64]>,
    /// Walks from each.
    pub per_start: usize,
}

impl Starts<'_> {
    /// The number of starts.
    pub(crate) fn count(&self, graph: &Graph) -> usize {
        self.nodes.map_or(graph.num_nodes(), <[i64]>::len)
    }

    /// Start `i`, checked.
    #[inline(always)]
    pub(crate) fn node(&self, i: usize, num_nodes: usize) -> Result<u32> {
        self.nodes.map_or(Ok(narrow(i)), |nodes| checked_node(nodes[i], num_nodes))
    }

    /// Checks every start.
    pub fn check(&self, graph: &Graph) -> Result<()> {
        let mut nodes = self.nodes.unwrap_or_default().iter();
        nodes.try_for_each(|&node| checked_node(node, graph.num_nodes()).map(drop))
    }
}

#[inline(always)]
pub(crate) fn checked_node(node: i64, num_nodes: usize) -> Result<u32> {
    let number = size(node.cast_unsigned());
    require!(
        number < num_nodes,
        "start {node} is not a node: the graph has {num_nodes} nodes, numbered from 0"
    );
    Ok(narrow(number))
}

/// The state of a batch of walkers.
#[repr(C, align(64))]
pub(crate) struct Batch {
    nodes: [u32; LANES],
    streams: [Stream; LANES],
    /// Scratch space of a step.
    slots: [usize; LANES],
    degrees: [usize; LANES],
    coins: [u32; LANES],
    len: usize,
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            len: 0,
            nodes: [NONE; LANES],
            streams: [Stream::default(); LANES],
            slots: [0; LANES],
            degrees: [0; LANES],
            coins: [0; LANES],
        }
    }
}

impl Batch {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Where each walker is. Lanes from `len` on hold anything.
    pub(crate) fn nodes(&self) -> &[u32; LANES] {
        &self.nodes
    }
}

/// Makes the walks of one law on one graph.
pub(crate) struct Walker<'a> {
    /// Those of the graph, or of each leg of a metapath.
    steps: Vec<Steps<'a>>,
    are_alike: bool,
    bias: Option<Bias>,
    num_nodes: usize,
    pub(crate) law: Law<'a>,
    exec: &'a Exec<'a>,
}

impl<'a> Walker<'a> {
    pub(crate) fn new(graph: &'a Graph, law: Law<'a>, exec: &'a Exec) -> Result<Self> {
        law.check()?;
        require!(law.route.is_none_or(|own| own.fits(graph)), "the route is not of this graph");
        let steps_of =
            |&own: &&'a Graph| Steps::new(own, law.skip_loops && own.num_loops() > 0, exec);
        let steps = match law.route {
            None => vec![steps_of(&graph)?],
            Some(Route::Temporal(_)) => Vec::new(),
            Some(Route::Metapath(legs)) => legs.iter().map(steps_of).collect::<Result<_>>()?,
        };
        let are_alike = steps.iter().all(|own| own.is_like(&steps[0]));
        Ok(Self {
            bias: Bias::new(law.p, law.q),
            steps,
            are_alike,
            num_nodes: graph.num_nodes(),
            law,
            exec,
        })
    }

    /// Puts the first `len` lanes, whose start nodes are set, on the given rows.
    #[inline(always)]
    fn seed(&self, batch: &mut Batch, len: usize, row: impl Fn(usize) -> u64) {
        batch.len = len;
        for (lane, stream) in batch.streams[..len].iter_mut().enumerate() {
            *stream = Stream::new(self.law.seed, row(lane));
        }
    }

    /// Starts at most [`LANES`] walks, given by start node and row.
    #[inline(always)]
    pub(crate) fn start(&self, batch: &mut Batch, nodes: &[u32], rows: &[u64]) {
        batch.nodes[..nodes.len()].copy_from_slice(nodes);
        self.seed(batch, nodes.len(), |lane| rows[lane]);
    }

    /// Starts at most [`LANES`] consecutive rows.
    #[inline(always)]
    pub(crate) fn start_rows(
        &self,
        batch: &mut Batch,
        starts: Starts,
        rows: Range<usize>,
    ) -> Result<()> {
        let (mut start, mut done) = (rows.start / starts.per_start, rows.start % starts.per_start);
        let mut lane = 0;
        while lane < rows.len() {
            let run = (starts.per_start - done).min(rows.len() - lane);
            batch.nodes[lane..lane + run].fill(starts.node(start, self.num_nodes)?);
            (lane, start, done) = (lane + run, start + 1, 0);
        }
        self.seed(batch, lane, |lane| (rows.start + lane) as u64);
        Ok(())
    }

    /// Walks the batch to the end, showing it to `visit` at each position.
    #[inline(always)]
    pub(crate) fn run(
        &self,
        batch: &mut Batch,
        mut visit: impl FnMut(usize, &Batch),
    ) -> Result<()> {
        let (mut previous, mut path) = (batch.nodes, Vec::new());
        let leg = |step: usize| &self.steps[step % self.steps.len()];
        visit(0, batch);
        for position in 1..self.law.length {
            match (&self.bias, self.law.route) {
                (_, Some(Route::Temporal(timeline))) => timeline.step(batch, position == 1),
                (Some(bias), _) if position > 1 => {
                    let place = (position - 2) % BIASED_STEPS;
                    if place == 0 {
                        path.resize(BIASED_STEPS.min(self.law.length - position), [NONE; LANES]);
                        bias.walk(&self.steps[0], batch, &mut previous, &mut path, self.exec)?;
                    }
                    batch.nodes = path[place];
                }
                (None, _) if self.are_alike => {
                    leg(position - 1).stride(leg(position), batch, position == 1)
                }
                _ => leg(position - 1).step(batch),
            }
            visit(position, batch);
            if position % 4096 == 0 {
                self.exec.check()?;
            }
        }
        Ok(())
    }

    /// Walks the batch to the end, into one row of `walks` for each walker.
    #[inline(always)]
    pub(crate) fn write(&self, batch: &mut Batch, walks: &mut [u32]) -> Result<()> {
        let (length, mut recent) = (self.law.length, [[0; LANES]; TILE]);
        self.run(
            batch,
            #[inline(always)]
            |position, batch| {
                let newest = position % TILE;
                recent[newest] = batch.nodes;
                if newest == TILE - 1 || position == length - 1 {
                    transpose(&recent[..=newest], &mut walks[position - newest..], length);
                }
            },
        )
    }
}

/// Positions that are written to each row at once.
const TILE: usize = 8;

/// Writes a few positions of a batch to the starts of rows that are `length` apart.
#[inline(always)]
fn transpose(positions: &[[u32; LANES]], rows: &mut [u32], length: usize) {
    match <&[_; TILE]>::try_from(positions) {
        // The compiler turns the default length into shuffles.
        Ok(positions) if length == TILE => {
            for (lane, row) in (0..LANES).zip(rows.as_chunks_mut::<TILE>().0) {
                *row = std::array::from_fn(|t| positions[t][lane]);
            }
        }
        Ok(positions) => {
            for (lane, row) in (0..LANES).zip(rows.chunks_mut(length)) {
                not_this_loop();
                row[..TILE]
                    .copy_from_slice(&std::array::from_fn::<_, TILE, _>(|t| positions[t][lane]));
            }
        }
        Err(_) => {
            for (t, nodes) in positions.iter().enumerate() {
                rows.chunks_mut(length).zip(nodes).for_each(|(row, &node)| row[t] = node);
            }
        }
    }
}

/// The given rows of the whole result, `law.length` nodes each, padded with [`NONE`].
pub fn random_walks(
    graph: &Graph,
    law: Law,
    starts: Starts,
    rows: Range<usize>,
    exec: &Exec,
) -> Result<Vec<u32>> {
    require!(
        rows.start <= rows.end && rows.end <= starts.count(graph).saturating_mul(starts.per_start),
        "rows {rows:?} lie outside the result"
    );
    let walker = Walker::new(graph, law, exec)?;
    let length = law.length;
    let mut walks = zeroed(&[rows.len(), length], "the walks")?;
    // On a large call each item fills whole huge pages, so that threads seldom fault on the same.
    let steps = (walks.len() / (8 * exec.threads())).clamp(ITEM_STEPS, 16 * ITEM_STEPS);
    let per_item = (steps / length).max(1).next_multiple_of(LANES);
    let items = walks.chunks_mut(per_item * length).zip(ranges(rows.len(), per_item));
    exec.for_each(items, |(walks, item)| {
        vectorized(
            #[inline(always)]
            || {
                let (mut batch, mut first) = (Batch::default(), rows.start + item.start);
                for walks in walks.chunks_mut(LANES * length) {
                    let count = walks.len() / length;
                    walker.start_rows(&mut batch, starts, first..first + count)?;
                    walker.write(&mut batch, walks)?;
                    first += count;
                }
                Ok(())
            },
        )
    })?;
    Ok(walks)
}
