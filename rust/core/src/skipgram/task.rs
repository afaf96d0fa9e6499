//! Trains on a short stretch of the text, on private copies of the rows that it touches.

use std::array::from_fn;
use std::hint::select_unpredictable as select;
use std::ops::Range;

use super::Settings;
use super::copies::Copies;
use super::matrices::{Changes, Matrices};
use super::update::{Centre, MOST_OTHERS, POOL, Step};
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
    /// The most places in a step.
    places: usize,
    /// For each number of contexts, the negatives to draw, and each one's weight for one context.
    negatives: [(usize, f32); MOST_OTHERS],
}

impl Limits {
    #[expect(clippy::cast_possible_truncation, reason = "the casts round down and saturate")]
    fn new(rate: f32, per_context: usize) -> Self {
        // At the default rate: 22 places, and negatives that stand for 7 draws each.
        let (places, weight) = ((0.55 / rate) as usize, ((0.18 / rate) as usize).clamp(1, 15));
        let places = places
            .min((MOST_OTHERS - 1) * weight / (weight + per_context) + 1)
            .clamp(1, MOST_OTHERS - 2);
        let negatives = from_fn(|contexts| {
            let count =
                (contexts * per_context).div_ceil(weight).clamp(1, MOST_OTHERS - 1 - places);
            (count, per_context as f32 / count as f32)
        });
        Self { places, negatives }
    }
}

/// A place in the text that is trained as a centre.
struct Visit {
    /// Its private input row.
    row: u32,
    /// Where it is in [`Workspace::outputs`], and where its walk is.
    place: usize,
    walk: Range<usize>,
    /// How many private rows it and the centres before it need.
    needed: usize,
}

impl Visit {
    /// The places of its window.
    #[inline(always)]
    fn window(&self, reach: usize) -> Range<usize> {
        self.place.saturating_sub(reach).max(self.walk.start)
            ..self.walk.end.min(self.place + reach + 1)
    }

    /// A bit for each of `places` that is its context.
    #[inline(always)]
    fn contexts(&self, reach: usize, places: &Range<usize>) -> u32 {
        let below = |place: usize| (1 << place.saturating_sub(places.start).min(places.len())) - 1;
        let window = self.window(reach);
        (below(window.end) - below(window.start)) - (below(self.place + 1) - below(self.place))
    }
}

/// One thread's space for its tasks.
#[derive(Default)]
pub(super) struct Workspace {
    copies: Copies,
    centres: Vec<Visit>,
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
        let mean = self.copies.add_mean::<L>(&pool);
        let mut step = Step::new(mean, &pool, task.rate, self.copies.lines());
        let (window, limits) =
            (shared.settings.window, Limits::new(task.rate, shared.settings.negatives));
        let negatives: [u32; POOL + MOST_OTHERS] = from_fn(|i| pool[i % POOL]);
        let (mut used, mut reach) = (0, 1 + stream.below(window));
        let mut products = [[L::splat(0.0); MOST_OTHERS]; 2];
        let neighbours = self.centres.chunk_by(|a, b| a.walk == b.walk && a.place + 1 == b.place);
        for pair in neighbours.flat_map(|run| run.chunks(2)) {
            let (first, last) = (&pair[0], &pair[pair.len() - 1]);
            // SAFETY: as above.
            unsafe { self.copies.load(last.needed, matrices) };
            // As in word2vec, windows of all sizes make near contexts count more.
            reach = select(reach == window, 1, reach + 1);
            let (mut start, end) = (first.window(reach).start, last.window(reach).end);
            while start < end {
                let places = start..end.min(start + limits.places);
                // A centre that is alone gets a partner without contexts.
                let contexts = [
                    first.contexts(reach, &places),
                    last.contexts(reach, &places) * u32::from(pair.len() == 2),
                ];
                let counts = contexts.map(u32::count_ones);
                let (count, weight) = limits.negatives[counts[0].max(counts[1]) as usize];
                let centre = |i: usize, row| Centre {
                    row,
                    contexts: contexts[i],
                    weight: weight * counts[i] as f32,
                };
                step.choose(
                    (&self.outputs[start..], places.len()),
                    (&negatives[used % POOL..], count),
                );
                step.take(
                    [centre(0, first.row), centre(1, last.row)],
                    self.copies.rows(),
                    &mut products,
                );
                (start, used) = (places.end, used + count);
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
                    centres.push(Visit { row, place, walk: walk.clone(), needed: copies.len() });
                }
            }
            start += nodes.len() + 1;
        }
        outputs.extend([0; MOST_OTHERS + 1]);
    }
}
