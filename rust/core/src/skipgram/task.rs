//! Trains on a short stretch of the text, on private copies of the rows that it touches.

use std::array::from_fn;
use std::hint::select_unpredictable as select;
use std::ops::Range;

use super::Settings;
use super::copies::Copies;
use super::matrices::{Changes, Matrices};
use super::update::{MOST_OTHERS, POOL, Step};
use crate::NONE;
use crate::graph::AliasTable;
use crate::lanes::{LANES, Lanes};
use crate::rng::Stream;

/// One stretch.
pub(super) struct Task<'a> {
    /// Walks, each followed by [`NONE`].
    pub(super) text: &'a [u32],
    pub(super) centres: Range<usize>,
    pub(super) rate: f32,
    pub(super) stream: Stream,
}

/// What all tasks share.
pub(super) struct Shared<'a> {
    pub(super) settings: Settings,
    pub(super) matrices: Matrices<'a>,
    pub(super) noise: AliasTable,
    /// Whether each node's rows may change; None if all may.
    pub(super) movable: Option<&'a [bool]>,
    pub(super) shards: usize,
}

impl Shared<'_> {
    #[inline(always)]
    fn moves(&self, node: u32) -> bool {
        self.movable.is_none_or(|movable| movable[node as usize])
    }
}

/// How much one step takes on. A large step would overshoot, so the sizes follow the rate.
struct Limits {
    /// The most contexts in a step.
    contexts: usize,
    /// For each number of contexts, the negatives to draw and the weight of each.
    negatives: [(usize, f32); MOST_OTHERS],
}

impl Limits {
    #[expect(clippy::cast_possible_truncation, reason = "the casts round down and saturate")]
    fn new(rate: f32, per_context: usize) -> Self {
        // At the default rate: 20 contexts, and negatives that stand for 6 draws each.
        let (contexts, weight) = ((0.5 / rate) as usize, ((0.15 / rate) as usize).clamp(1, 15));
        let fitting = (MOST_OTHERS - 1) * weight / (weight + per_context);
        let negatives = from_fn(|contexts| {
            let draws = contexts * per_context;
            let count = draws.div_ceil(weight).min(MOST_OTHERS - 1 - contexts);
            (count, draws as f32 / count as f32)
        });
        Self { contexts: contexts.min(fitting).max(1), negatives }
    }
}

/// A place in the text that is trained as a centre.
struct Centre {
    /// Its private input row.
    row: u32,
    /// Where it is in [`Workspace::outputs`], and where its walk is.
    place: usize,
    walk: Range<usize>,
    /// How many private rows it and the centres before it need.
    needed: usize,
}

/// One thread's space for its tasks.
#[derive(Default)]
pub(super) struct Workspace {
    copies: Copies,
    centres: Vec<Centre>,
    /// The private output row of each place that the centres can reach, and then some padding.
    outputs: Vec<u32>,
}

impl Workspace {
    /// # Safety
    /// No thread may change the matrices meanwhile.
    #[inline(always)]
    pub(super) unsafe fn run<L: Lanes>(
        &mut self,
        task: &Task,
        shared: &Shared,
        changes: &mut Changes,
    ) {
        let (matrices, mut stream) = (&shared.matrices, task.stream);
        self.copies.clear(matrices.dim.div_ceil(LANES));
        let mut pool = [0; POOL];
        shared.noise.fill(&mut pool, &mut stream);
        pool.iter_mut().for_each(|node| *node = self.copies.output(*node));
        let pool_rows = self.copies.len();
        self.find_centres(task, shared);

        // SAFETY: the caller's promise.
        unsafe { self.copies.load(pool_rows, matrices) };
        let mut step = Step::new(self.copies.add_mean::<L>(&pool), &pool);
        let (window, lines) = (shared.settings.window, self.copies.lines());
        let limits = Limits::new(task.rate, shared.settings.negatives);
        let negatives: [u32; POOL + MOST_OTHERS] = from_fn(|i| pool[i % POOL]);
        let (mut used, mut reach) = (0, 1 + stream.below(window));
        let mut products = [L::splat(0.0); MOST_OTHERS];
        for centre in &self.centres {
            // SAFETY: as above.
            unsafe { self.copies.load(centre.needed, matrices) };
            // As in word2vec, windows of all sizes make near contexts count more.
            reach = select(reach == window, 1, reach + 1);
            // The contexts are numbered as if the centre were not in the text.
            let mut first = centre.place.saturating_sub(reach).max(centre.walk.start);
            let end = (centre.place + reach).min(centre.walk.end - 1);
            while first < end {
                let contexts = (end - first).min(limits.contexts);
                let before = centre.place.saturating_sub(first).min(contexts);
                let (count, weight) = limits.negatives[contexts];
                let lists = [
                    (&self.outputs[first..], before),
                    (&self.outputs[first + before + 1..], contexts - before),
                    (&negatives[used % POOL..], count),
                ];
                step.choose(centre.row, lists, weight);
                step.take(self.copies.rows(), lines, task.rate, &mut products);
                (first, used) = (first + contexts, used + count);
            }
        }
        self.copies.spread_mean::<L>(&pool);
        let moved = self.copies.loaded().filter(|(key, ..)| shared.moves(key / 2));
        // SAFETY: as above.
        unsafe { changes.record(moved, task.rate, matrices, shared.shards) };
    }

    /// Gives the rows private places, in the order in which they will be needed.
    #[inline(always)]
    fn find_centres(&mut self, task: &Task, shared: &Shared) {
        let Self { copies, centres, outputs } = self;
        let window = shared.settings.window;
        centres.clear();
        outputs.clear();
        let Range { start: first, end } = task.centres;
        let mut start = first.saturating_sub(window);
        let in_reach = &task.text[start..task.text.len().min(end + window)];
        for nodes in in_reach.split(|&node| node == NONE) {
            let walk = outputs.len()..outputs.len() + nodes.len();
            for i in first.saturating_sub(start)..end.saturating_sub(start).min(nodes.len()) {
                let place = walk.start + i;
                while outputs.len() < walk.end.min(place + window + 1) {
                    outputs.push(copies.output(nodes[outputs.len() - walk.start]));
                }
                if shared.moves(nodes[i]) {
                    let row = copies.input(outputs[place]);
                    centres.push(Centre { row, place, walk: walk.clone(), needed: copies.len() });
                }
            }
            start += nodes.len() + 1;
        }
        outputs.extend([0; MOST_OTHERS + 1]);
    }
}
