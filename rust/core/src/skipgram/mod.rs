//! node2vec's training: skip-gram with negative sampling, fed straight from the walker.
//!
//! The text is cut into short tasks, and these are done in rounds of two phases. First each task
//! trains on private copies of its rows, while the matrices stand still. Then each shard of the
//! rows takes the tasks' changes, in their order. No two threads ever share a row that one of them
//! writes, and nothing but the number of shards depends on the number of threads.

mod copies;
mod corpus;
mod matrices;
mod task;
mod update;

use std::sync::{PoisonError, RwLock};

use crate::error::require;
use crate::exec::ranges;
use crate::graph::{AliasTable, Graph};
use crate::lanes::with_lanes;
use crate::rng::Stream;
use crate::simd::vectorized;
use crate::walk::Law;
use crate::{Exec, Result, narrow, single};
use corpus::{Corpus, Piece};
use matrices::{Changes, Matrices, Merger};
use task::{Shared, Task, Workspace};

/// Pieces of the text that are made at once.
const CHUNK_PIECES: usize = 64;
/// Centres in a task.
const TASK_CENTRES: usize = 256;
/// A round has about one centre for each start, so that few tasks meet at a row; and at most this
/// many tasks, so that their changes stay in the cache.
const MOST_TASKS: usize = 64;
/// The learning rate at the end, as a share of that at the start.
const LAST_RATE: f64 = 0.25;

/// The parameters, which mean what they mean in word2vec.
#[derive(Clone, Copy)]
pub struct Settings {
    /// Walks from each start.
    pub walks_per_node: usize,
    /// The farthest that a context is from its centre.
    pub window: usize,
    /// Negatives for each context.
    pub negatives: usize,
    /// Passes over the same walks.
    pub epochs: usize,
    /// The learning rate at the start.
    pub rate: f64,
    /// Nodes with more than about this share of the visits are passed over now and then.
    pub sample: f64,
}

/// word2vec's chance of keeping a visit to each node, or nothing if all are kept.
fn chances_to_keep(visits: &[u64], sample: f64) -> Vec<f32> {
    let usual = sample * visits.iter().sum::<u64>() as f64;
    let chance = |&count: &u64| single((usual / count as f64).sqrt() + usual / count as f64);
    let drops = sample > 0.0 && visits.iter().max().is_some_and(|most| chance(most) < 1.0);
    if drops { visits.iter().map(chance).collect() } else { Vec::new() }
}

/// Trains the input and the output matrix, which have `dim` columns and a row for each node.
///
/// With `movable`, only the marked nodes are starts and centres, and only their rows change.
pub fn train(
    graph: &Graph,
    law: Law,
    settings: Settings,
    (inputs, outputs, dim): (&mut [f32], &mut [f32], usize),
    movable: Option<&[bool]>,
    exec: &Exec,
) -> Result<()> {
    let n = graph.num_nodes();
    let Settings { walks_per_node, window, negatives, epochs, .. } = settings;
    require!(
        inputs.len() == n * dim && outputs.len() == n * dim && movable.is_none_or(|m| m.len() == n),
        "each node needs a row"
    );
    require!([n, dim, walks_per_node, window, negatives].iter().all(|&v| v > 0), "a size is 0");
    require!(
        n as f64 * walks_per_node as f64 * epochs as f64 <= 1e18,
        "walks_per_node and epochs ask for more than 1e18 walks"
    );

    let mut corpus = Corpus::new(graph, law, 0..narrow(n), walks_per_node, exec)?;
    let visits = corpus.visits(n, exec)?;
    let keep = chances_to_keep(&visits, settings.sample);
    // The power 3/4, by operations that round alike everywhere.
    let noise = AliasTable::new(visits.into_iter().map(|v| (v as f64 * (v as f64).sqrt()).sqrt()));
    if let Some(movable) = movable {
        // Only the steps near a start count here, so the walks are shorter and there are more.
        let starts = (0..narrow(n)).filter(|&node| movable[node as usize]);
        let length = law.length.min(window + 1);
        let per_start = (walks_per_node * law.length).div_ceil(length);
        corpus = Corpus::new(graph, Law { length, ..law }, starts, per_start, exec)?;
    }
    let pairs_of_tasks = (corpus.num_starts() + TASK_CENTRES) / (2 * TASK_CENTRES);
    let per_round = (2 * pairs_of_tasks).clamp(1, MOST_TASKS);
    let shards = (2 * exec.threads()).min(per_round).next_power_of_two();
    let matrices = Matrices::new(inputs, outputs, dim);
    let shared = Shared { settings, matrices, noise, movable, shards };
    let changes: Vec<RwLock<Changes>> = (0..per_round).map(|_| RwLock::default()).collect();

    let total = corpus.num_walks() * epochs;
    exec.expect(total);
    let rate = |walk: f64| single(settings.rate * (1.0 - (1.0 - LAST_RATE) * walk / total as f64));
    for chunk in ranges(total, CHUNK_PIECES * corpus.piece_walks()) {
        let pieces = exec.map(ranges(chunk.len(), corpus.piece_walks()), |piece| {
            corpus.piece(chunk.start + piece.start..chunk.start + piece.end, &keep)
        })?;
        let mut tasks = Vec::new();
        for Piece { walks, text, seed } in &pieces {
            let walks_per_place = walks.len() as f64 / text.len() as f64;
            tasks.extend(ranges(text.len(), TASK_CENTRES).map(|centres| Task {
                text,
                rate: rate(walks.start as f64 + walks_per_place * centres.start as f64),
                stream: Stream::new(*seed, centres.start as u64),
                centres,
            }));
        }
        run_rounds(&tasks, &shared, &changes, exec)?;
        exec.advance(chunk.len());
    }
    Ok(())
}

/// Does the tasks, as many in a round as there are places for `changes`.
fn run_rounds(
    tasks: &[Task],
    shared: &Shared,
    changes: &[RwLock<Changes>],
    exec: &Exec,
) -> Result<()> {
    let rounds: Vec<&[Task]> = tasks.chunks(changes.len()).collect();
    let sizes: Vec<usize> = rounds.iter().flat_map(|round| [round.len(), shared.shards]).collect();
    exec.in_phases(&sizes, <(Workspace, Merger)>::default, |(workspace, merger), phase, item| {
        let round = rounds[phase / 2];
        if phase % 2 == 0 {
            let changes = &mut changes[item].write().unwrap_or_else(PoisonError::into_inner);
            // SAFETY: in this phase the matrices are only read.
            with_lanes!(L => unsafe { workspace.run::<L>(&round[item], shared, changes) });
        } else {
            let read = changes[..round.len()].iter().map(|lock| lock.read());
            let changes: Vec<_> =
                read.map(|lock| lock.unwrap_or_else(PoisonError::into_inner)).collect();
            vectorized(
                #[inline(always)]
                // SAFETY: in this phase each item uses the rows of its own shard alone.
                || unsafe { merger.merge(&changes, (item, shared.shards), &shared.matrices) },
            );
        }
    })
}
