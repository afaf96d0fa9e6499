//! The numbering of patterns, which is the same on every graph.
//!
//! Full-length patterns come first, in lexicographic order. Those cut short by a dead end
//! follow, the shortest first. No label follows itself, since self-loops are ignored.

use super::{GROUP, label};
use crate::error::require;
use crate::limits::MAX_PATTERN_LENGTH as MAX;
use crate::simd::not_this_loop;
use crate::walk::{Batch, LANES, Walker};
use crate::{Result, narrow};

/// All patterns of one length.
pub struct Catalog {
    length: usize,
    /// `endings[r][m]`: the ways to add `r` positions to a walk with `m` distinct nodes.
    endings: [[u32; 16]; MAX],
    /// The column of the first pattern with this many real positions.
    first: [u32; MAX + 1],
    count: usize,
}

/// The walks of one batch, with their patterns.
pub(crate) struct Traces {
    nodes: [[[u32; GROUP]; MAX]; LANES / GROUP],
    /// Each walk's column.
    pub(crate) columns: [u32; LANES],
    /// Each walk's number of distinct nodes.
    pub(crate) distinct: [u32; LANES],
}

impl Default for Traces {
    fn default() -> Self {
        Self {
            nodes: [[[0; GROUP]; MAX]; LANES / GROUP],
            columns: [0; LANES],
            distinct: [0; LANES],
        }
    }
}

impl Traces {
    #[inline(always)]
    pub(crate) fn node(&self, lane: usize, position: usize) -> u32 {
        self.nodes[lane / GROUP][position][lane % GROUP]
    }
}

impl Catalog {
    /// Refuses lengths at which the patterns are too many.
    pub fn new(length: usize) -> Result<Self> {
        require!(
            (1..=MAX).contains(&length),
            "length must be from 1 to {MAX} for patterns, not {length}: their number explodes \
             with it; anonymize(random_walks(...)) takes any length"
        );
        let mut endings = [[0; 16]; MAX];
        endings[0] = [1; 16];
        for r in 1..MAX {
            for m in 1..=MAX - r {
                endings[r][m] = narrow(m - 1) * endings[r - 1][m] + endings[r - 1][m + 1];
            }
        }
        let (mut first, mut count) = ([0; MAX + 1], 0);
        for real in Self::real_lengths(length) {
            first[real] = count;
            count += endings[real - 1][1];
        }
        Ok(Self { length, endings, first, count: count as usize })
    }

    fn real_lengths(length: usize) -> impl Iterator<Item = usize> {
        std::iter::once(length).chain(1..length)
    }

    /// The number of columns.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Every pattern in column order, padded with 0 to the full length.
    pub fn patterns(&self) -> Vec<u32> {
        let mut patterns = Vec::with_capacity(self.count * self.length);
        for real in Self::real_lengths(self.length) {
            self.extend(&mut vec![1], 1, real, &mut patterns);
        }
        patterns
    }

    fn extend(&self, prefix: &mut Vec<u32>, distinct: u32, real: usize, out: &mut Vec<u32>) {
        if prefix.len() == real {
            out.extend(prefix.iter().chain(std::iter::repeat(&0)).take(self.length));
            return;
        }
        for next in 1..=distinct + 1 {
            if prefix.last() != Some(&next) {
                prefix.push(next);
                self.extend(prefix, distinct.max(next), real, out);
                prefix.pop();
            }
        }
    }

    /// Walks a batch, whose walker must skip self-loops, and finds each walk's pattern.
    #[inline(always)]
    pub(crate) fn trace(
        &self,
        walker: &Walker,
        batch: &mut Batch,
        traces: &mut Traces,
    ) -> Result<()> {
        walker.run(
            batch,
            #[inline(always)]
            |position, batch| {
                for (group, nodes) in traces.nodes.iter_mut().zip(batch.nodes().as_chunks().0) {
                    group[position] = *nodes;
                }
            },
        )?;
        let mut labels = [[0; GROUP]; MAX];
        for group in 0..batch.len().div_ceil(GROUP) {
            let labels = &mut labels[..self.length];
            label(&traces.nodes[group][..self.length], labels);
            let (mut columns, distinct) = self.rank(labels);
            if labels[self.length - 1].contains(&0) {
                self.rank_cut_short(labels, &mut columns);
            }
            traces.columns.as_chunks_mut().0[group] = columns;
            traces.distinct.as_chunks_mut().0[group] = distinct;
        }
        Ok(())
    }

    /// The lexicographic rank of each pattern among those as long as `labels`, and its number
    /// of distinct nodes. The rank of a padded pattern means nothing.
    #[inline(always)]
    fn rank(&self, labels: &[[u32; GROUP]]) -> ([u32; GROUP], [u32; GROUP]) {
        let (mut ranks, mut distinct) = ([0_u32; GROUP], [1; GROUP]);
        for position in 1..labels.len() {
            let (label, before) = (&labels[position], &labels[position - 1]);
            // A table look-up, spelled as selections so that it stays in vector registers.
            let mut endings = [0; GROUP];
            for (m, &count) in (1..).zip(&self.endings[labels.len() - 1 - position][1..=position]) {
                not_this_loop();
                for lane in 0..GROUP {
                    endings[lane] |= count & u32::from(distinct[lane] == m).wrapping_neg();
                }
            }
            for lane in 0..GROUP {
                let smaller = label[lane].wrapping_sub(1 + u32::from(before[lane] < label[lane]));
                ranks[lane] = ranks[lane].wrapping_add(smaller.wrapping_mul(endings[lane]));
                distinct[lane] = distinct[lane].max(label[lane]);
            }
        }
        (ranks, distinct)
    }

    #[inline(always)]
    fn rank_cut_short(&self, labels: &[[u32; GROUP]], columns: &mut [u32; GROUP]) {
        for real in 1..self.length {
            let ends_here: [bool; GROUP] = std::array::from_fn(|lane| {
                (labels[real - 1][lane] != 0) & (labels[real][lane] == 0)
            });
            if ends_here.contains(&true) {
                let (ranks, _) = self.rank(&labels[..real]);
                for lane in 0..GROUP {
                    let column = self.first[real].wrapping_add(ranks[lane]);
                    columns[lane] = if ends_here[lane] { column } else { columns[lane] };
                }
            }
        }
    }
}
