//! Binary searches in rows, advanced together so that their reads from memory overlap.

use std::hint::select_unpredictable as select;

use super::LANES;
use crate::simd::{not_this_loop, prefetch};

/// A search ends with one vector comparison over this many arcs.
const WINDOW: usize = 16;

/// Some lanes of a batch, a bit for each.
#[derive(Clone, Copy)]
pub(super) struct LaneSet([u64; LANES / 64]);

impl LaneSet {
    /// Those of the first `len` lanes that pass a test. The others are tested too.
    #[inline(always)]
    pub(super) fn of(len: usize, passes: impl Fn(usize) -> bool) -> Self {
        let mut words = [0; LANES / 64];
        for (word, first) in words.iter_mut().zip((0..len.min(LANES)).step_by(64)) {
            let mut flags = [0_u8; 64];
            (0..64).for_each(|bit| flags[bit] = u8::from(passes((first + bit) % LANES)));
            // The product gathers the lowest bits of eight bytes in the highest byte.
            let packed =
                |bytes| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
            *word = flags.as_chunks().0.iter().rfold(0, |bits, &bytes| bits << 8 | packed(bytes));
            *word &= u64::MAX >> (first + 64).saturating_sub(len);
        }
        Self(words)
    }

    #[inline(always)]
    fn is_empty(self) -> bool {
        self.0 == [0; _]
    }

    /// Visits each lane, from the lowest.
    #[inline(always)]
    pub(super) fn each(self, mut visit: impl FnMut(usize)) {
        for (place, mut bits) in self.0.into_iter().enumerate() {
            while bits != 0 {
                visit((64 * place + bits.trailing_zeros() as usize) % LANES);
                bits &= bits - 1;
            }
        }
    }

    /// The highest lane.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<usize> {
        let place = self.0.iter().rposition(|&bits| bits != 0)?;
        let bit = self.0[place].ilog2();
        self.0[place] ^= 1 << bit;
        Some((64 * place + bit as usize) % LANES)
    }
}

/// Up to one search for each lane.
pub(super) struct Searches<'a> {
    indices: &'a [u32],
    start: [usize; LANES],
    len: [u32; LANES],
    key: [u32; LANES],
}

impl<'a> Searches<'a> {
    #[inline(always)]
    pub(super) fn new(indices: &'a [u32]) -> Self {
        Self { indices, start: [0; LANES], len: [0; LANES], key: [0; LANES] }
    }

    /// Narrows a lane's search, and starts loading what it reads next.
    #[inline(always)]
    fn narrow_to(&mut self, lane: usize, start: usize, len: usize) {
        (self.start[lane], self.len[lane]) = (start, crate::narrow(len));
        let is_open = len > WINDOW;
        prefetch(self.indices, start + select(is_open, len / 2, 0));
        prefetch(self.indices, start + select(is_open, len / 2, WINDOW - 1));
    }

    /// Looks, for each of the lanes, for a key in a span of arcs. `found` is told whether it is
    /// there, and at which arc.
    #[inline(always)]
    pub(super) fn run(
        &mut self,
        lanes: LaneSet,
        task: impl Fn(usize) -> ((usize, usize), u32),
        mut found: impl FnMut(usize, bool, usize),
    ) {
        let indices = self.indices;
        if lanes.is_empty() {
            return;
        }
        lanes.each(
            #[inline(always)]
            |lane| {
                let ((start, len), key) = task(lane);
                self.key[lane] = key;
                self.narrow_to(lane, start, len);
            },
        );
        while let open = LaneSet::of(LANES, |lane| self.len[lane] as usize > WINDOW)
            && !open.is_empty()
        {
            open.each(
                #[inline(always)]
                |lane| {
                    let (start, len) = (self.start[lane], self.len[lane] as usize);
                    let is_later = indices[start + len / 2] <= self.key[lane];
                    self.narrow_to(lane, select(is_later, start + len / 2, start), len - len / 2);
                },
            );
        }
        lanes.each(
            #[inline(always)]
            |lane| {
                not_this_loop();
                let (start, len, key) = (self.start[lane], self.len[lane] as usize, self.key[lane]);
                let offset = match indices[start..].first_chunk() {
                    Some(window) => position(window, key),
                    None => indices[start..].iter().position(|&node| node == key).unwrap_or(len),
                };
                found(lane, offset < len, start + offset);
            },
        );
    }
}

/// Where the key first stands, or a place beyond the window.
#[inline(always)]
fn position(window: &[u32; WINDOW], key: u32) -> usize {
    let matches = (0..WINDOW).fold(0_u32, |bits, i| bits | u32::from(window[i] == key) << i);
    matches.trailing_zeros() as usize
}
