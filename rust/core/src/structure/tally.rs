//! Sums of weights by community, for one node or one community at a time.

use crate::NONE;

/// A small hash table: it stays in the cache, where an entry for each community would not.
#[derive(Default)]
pub(super) struct Tally {
    /// All empty between two calls of `sums`.
    slots: Vec<(u32, f32)>,
    /// What is to be summed. Gathering it first keeps reads from memory out of the table's loop.
    terms: Vec<(u32, f32)>,
    used: Vec<usize>,
    sums: Vec<(u32, f32)>,
}

impl Tally {
    /// Adds communities, each with a weight.
    #[inline(always)]
    pub(super) fn extend(&mut self, terms: impl Iterator<Item = (u32, f32)>) {
        self.terms.extend(terms);
    }

    /// Each community with the sum of its weights, in the order in which they first came. The
    /// tally is then empty. There must be at most `room` communities.
    pub(super) fn sums(&mut self, room: usize) -> &[(u32, f32)] {
        let room = room.min(self.terms.len());
        let size = (4 * room).next_power_of_two().max(1024);
        self.slots.resize(size.max(self.slots.len()), (NONE, 0.0));
        self.used.resize(room.max(self.used.len()), 0);
        let (slots, used) = (&mut self.slots[..size], &mut self.used[..room]);
        let (shift, mut len) = (64 - size.trailing_zeros(), 0);
        let hash = |community: u32| u64::from(community).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut add = |mut slot: usize, (community, weight): (u32, f32)| {
            while (slots[slot].0 != community) & (slots[slot].0 != NONE) {
                slot = (slot + 1) & (size - 1);
            }
            if slots[slot].0 == NONE {
                (used[len], len) = (slot, len + 1);
            }
            slots[slot] = (community, slots[slot].1 + weight);
        };
        // Some processors start no read until the addresses of all earlier writes are known.
        let (groups, rest) = self.terms.as_chunks::<4>();
        for &terms in groups {
            let firsts = terms.map(|term| crate::size(hash(term.0) >> shift));
            (0..4).for_each(|i| add(firsts[i], terms[i]));
        }
        rest.iter().for_each(|&term| add(crate::size(hash(term.0) >> shift), term));
        self.terms.clear();
        self.sums.clear();
        self.sums.extend(used[..len].iter().map(|&slot| slots[slot]));
        used[..len].iter().for_each(|&slot| slots[slot] = (NONE, 0.0));
        &self.sums
    }
}
