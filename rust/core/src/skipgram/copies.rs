//! A task's private copies of rows. Each is known by the number of its first line.

use bytemuck::Zeroable;
use foldhash::HashMap;

use super::matrices::{AHEAD, Key, Matrices};
use super::update::{Line, POOL, POOL_ROOT};
use crate::lanes::{LANES, Lanes};
use crate::{NONE, narrow};

/// The first rows are not copies: the pool's mean, and what it was at first.
const OWN_ROWS: usize = 2;

struct Entry {
    /// What the row is a copy of.
    key: Key,
    /// How often the text and the pool have it.
    visits: u32,
    /// For an output row, the entry of that node's input row, or [`NONE`].
    input: u32,
}

#[derive(Default)]
pub(super) struct Copies {
    /// Lines in a row.
    lines: usize,
    rows: Vec<Line>,
    /// One for each row after the [`OWN_ROWS`]. The first `loaded` of those rows are filled.
    entries: Vec<Entry>,
    loaded: usize,
    /// The entry of each node's output row.
    known: HashMap<u32, u32>,
}

impl Copies {
    #[inline(always)]
    pub(super) fn clear(&mut self, lines: usize) {
        (self.lines, self.loaded) = (lines, 0);
        self.entries.clear();
        self.known.clear();
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub(super) fn lines(&self) -> usize {
        self.lines
    }

    #[inline(always)]
    pub(super) fn rows(&mut self) -> &mut [Line] {
        &mut self.rows
    }

    #[inline(always)]
    fn visit(&mut self, entry: u32, key: Key) -> u32 {
        if entry as usize == self.len() {
            self.entries.push(Entry { key, visits: 0, input: NONE });
        }
        self.entries[entry as usize].visits += 1;
        narrow((OWN_ROWS + entry as usize) * self.lines)
    }

    /// The place of a node's output row.
    #[inline(always)]
    pub(super) fn output(&mut self, node: u32) -> u32 {
        let entry = *self.known.entry(node).or_insert(narrow(self.entries.len()));
        self.visit(entry, 2 * node + 1)
    }

    /// The place of the input row of the node that has this output row.
    #[inline(always)]
    pub(super) fn input(&mut self, output: u32) -> u32 {
        let next = narrow(self.len());
        let output = &mut self.entries[(output / narrow(self.lines)) as usize - OWN_ROWS];
        output.input = output.input.min(next);
        let (entry, key) = (output.input, output.key - 1);
        self.visit(entry, key)
    }

    /// Fills the first `count` copies, and starts fetching the next.
    ///
    /// # Safety
    /// No thread may change the matrices meanwhile.
    #[inline(always)]
    pub(super) unsafe fn load(&mut self, count: usize, matrices: &Matrices) {
        if self.loaded == 0 {
            let lines = (OWN_ROWS + self.len()) * self.lines;
            self.rows.resize(lines.max(self.rows.len()), Line::zeroed());
            self.entries.iter().take(AHEAD).for_each(|entry| matrices.prefetch(entry.key));
        }
        while self.loaded < count {
            self.entries.get(self.loaded + AHEAD).inspect(|entry| matrices.prefetch(entry.key));
            let copy = &mut self.rows[(OWN_ROWS + self.loaded) * self.lines..];
            // SAFETY: the caller's promise.
            let original = unsafe { matrices.row(self.entries[self.loaded].key) };
            bytemuck::cast_slice_mut(copy)[..original.len()].copy_from_slice(original);
            self.loaded += 1;
        }
    }

    /// The key, the visits and the values of each copy that is filled.
    #[inline(always)]
    pub(super) fn loaded(&self) -> impl Iterator<Item = (Key, u32, &[f32])> + Clone {
        let values = bytemuck::cast_slice(&self.rows[OWN_ROWS * self.lines..]);
        let rows = self.entries[..self.loaded].iter().zip(values.chunks_exact(self.lines * LANES));
        rows.map(|(entry, row)| (entry.key, entry.visits, row))
    }

    /// Makes the row that stands for the pool's mean, and returns its place.
    #[inline(always)]
    pub(super) fn add_mean<L: Lanes>(&mut self, pool: &[u32; POOL]) -> u32 {
        for line in 0..self.lines {
            let mut sum = L::splat(0.0);
            for &row in pool {
                sum = sum.add(L::new(self.rows[row as usize + line].0));
            }
            self.rows[line].0 = sum.mul(L::splat(1.0 / POOL_ROOT)).to_array();
            self.rows[self.lines + line] = self.rows[line];
        }
        0
    }

    /// Moves each of the pool's rows as its mean has moved.
    #[inline(always)]
    pub(super) fn spread_mean<L: Lanes>(&mut self, pool: &[u32; POOL]) {
        for line in 0..self.lines {
            let (now, before) = (L::new(self.rows[line].0), L::new(self.rows[self.lines + line].0));
            let change = now.sub(before).mul(L::splat(1.0 / POOL_ROOT));
            for &row in pool {
                let values = &mut self.rows[row as usize + line].0;
                *values = L::new(*values).add(change).to_array();
            }
        }
    }
}
