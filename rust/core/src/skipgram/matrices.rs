//! The two matrices, and how the tasks' changes reach them.

use std::marker::PhantomData;
use std::ops::Deref;

use crate::simd::{prefetch_address, prefetch_all};

/// A row of either matrix: twice its node, plus 1 for the output matrix.
pub(super) type Key = u32;

/// Matrices that many threads read in one phase, and change in the next, each its own rows.
pub(super) struct Matrices<'a> {
    starts: [*mut f32; 2],
    rows: usize,
    pub(super) dim: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: the only access is through the unsafe methods below.
unsafe impl Sync for Matrices<'_> {}

impl<'a> Matrices<'a> {
    pub(super) fn new(inputs: &'a mut [f32], outputs: &'a mut [f32], dim: usize) -> Self {
        let rows = inputs.len().min(outputs.len()) / dim;
        Self { starts: [inputs.as_mut_ptr(), outputs.as_mut_ptr()], rows, dim, borrow: PhantomData }
    }

    #[inline(always)]
    fn address(&self, key: Key) -> *mut f32 {
        assert!((key as usize / 2) < self.rows);
        self.starts[key as usize % 2].wrapping_add(key as usize / 2 * self.dim)
    }

    /// Starts loading a row, or its beginning if it is long.
    #[inline(always)]
    pub(super) fn prefetch(&self, key: Key) {
        let address = self.address(key);
        for offset in (0..self.dim.min(256)).step_by(16) {
            prefetch_address(address.wrapping_add(offset));
        }
    }

    /// # Safety
    /// No thread may change this row while the result is in use.
    #[inline(always)]
    pub(super) unsafe fn row(&self, key: Key) -> &[f32] {
        // SAFETY: `address` checks the bounds.
        unsafe { std::slice::from_raw_parts(self.address(key), self.dim) }
    }

    /// # Safety
    /// Nothing else may use this row while the result is in use.
    #[inline(always)]
    #[expect(clippy::mut_from_ref)]
    pub(super) unsafe fn row_mut(&self, key: Key) -> &mut [f32] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.address(key), self.dim) }
    }
}

/// What one task did to its rows, grouped by shard. A row is in shard `node % shards`.
#[derive(Default)]
pub(super) struct Changes {
    /// Shard `s` has the rows `bounds[s]..bounds[s + 1]`.
    bounds: Vec<usize>,
    /// Each row, and about what share of its error the task corrected.
    rows: Vec<(Key, f32)>,
    /// In bfloat16, which halves what passes between the cores.
    values: Vec<u16>,
}

/// Rows that are fetched ahead of the one in use.
pub(super) const AHEAD: usize = 12;

impl Changes {
    /// Records the difference between each private row and its original. `shards` is a power of 2.
    ///
    /// # Safety
    /// No thread may change the matrices meanwhile.
    #[inline(always)]
    pub(super) unsafe fn record<'r>(
        &mut self,
        rows: impl Iterator<Item = (Key, u32, &'r [f32])> + Clone,
        rate: f32,
        matrices: &Matrices,
        shards: usize,
    ) {
        let shard = |key: Key| (key as usize / 2) & (shards - 1);
        self.bounds.clear();
        self.bounds.resize(shards + 1, 0);
        rows.clone().for_each(|(key, ..)| self.bounds[shard(key)] += 1);
        for i in 0..shards {
            self.bounds[i + 1] += self.bounds[i];
        }
        let (count, dim) = (self.bounds[shards], matrices.dim);
        if self.rows.len() < count {
            self.rows.resize(count, (0, 0.0));
            self.values.resize(count * dim, 0);
        }
        for (key, visits, new) in rows {
            self.bounds[shard(key)] -= 1;
            let place = self.bounds[shard(key)];
            // One visit at the default rate corrects a quarter; many correct nearly all.
            let effort = visits as f32 * rate;
            self.rows[place] = (key, effort / (effort + 0.075));
            // SAFETY: the caller's promise.
            let old = unsafe { matrices.row(key) };
            for ((change, new), old) in self.values[place * dim..].iter_mut().zip(new).zip(old) {
                *change = ((new - old).to_bits().wrapping_add(0x8000) >> 16) as u16;
            }
        }
    }
}

/// Adds the changes to one shard's rows, in the order of the tasks.
#[derive(Default)]
pub(super) struct Merger {
    /// For each row of the shard, the sum of the tasks' shares; all zero between calls.
    corrected: Vec<f32>,
}

impl Merger {
    /// Tasks that start from the same row each correct the same error, so their plain sum would
    /// overshoot at a hub. It is scaled down where their shares add up to more than the whole.
    ///
    /// # Safety
    /// No other thread may use the shard's rows meanwhile.
    #[inline(always)]
    pub(super) unsafe fn merge(
        &mut self,
        tasks: &[impl Deref<Target = Changes>],
        (shard, shards): (usize, usize),
        matrices: &Matrices,
    ) {
        let (dim, shift) = (matrices.dim, shards.trailing_zeros());
        let place = |key: Key| ((key as usize / 2) >> shift) * 2 + key as usize % 2;
        self.corrected.resize(2 * matrices.rows.div_ceil(shards), 0.0);
        let mut changes = Vec::new();
        for task in tasks {
            let rows = task.bounds[shard]..task.bounds[shard + 1];
            let values = task.values[rows.start * dim..].chunks_exact(dim);
            changes.extend(task.rows[rows].iter().copied().zip(values));
        }
        changes.iter().for_each(|&((key, share), _)| self.corrected[place(key)] += share);
        for (i, &((key, _), change)) in changes.iter().enumerate() {
            if let Some(&((key, _), change)) = changes.get(i + AHEAD) {
                matrices.prefetch(key);
                prefetch_all(change);
            }
            let scale = self.corrected[place(key)].max(1.0).recip();
            // SAFETY: the caller's promise.
            for (value, &change) in unsafe { matrices.row_mut(key) }.iter_mut().zip(change) {
                *value += scale * f32::from_bits(u32::from(change) << 16);
            }
        }
        changes.iter().for_each(|&((key, _), _)| self.corrected[place(key)] = 0.0);
    }
}
