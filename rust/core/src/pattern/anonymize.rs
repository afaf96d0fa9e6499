use std::collections::HashMap;

use super::{GROUP, label};
use crate::error::require;
use crate::memory::zeroed;
use crate::simd::{not_this_loop, vectorized};
use crate::{Exec, NONE, Result, narrow};

/// Up to this length, comparing all pairs in vector lanes beats hashing.
const ALL_PAIRS: usize = 512;

/// Replaces the nodes of each walk by 1, 2, 3... in order of first visit, and -1 by 0.
pub fn anonymize(walks: &[i32], length: usize, exec: &Exec) -> Result<Vec<u32>> {
    let mut labels = zeroed(&[walks.len()], "the anonymous walks")?;
    if walks.is_empty() {
        return Ok(labels);
    }
    let cells = (walks.len() / (8 * exec.threads())).clamp(1 << 17, 1 << 21);
    let step = (cells / length).max(1) * length;
    exec.for_each(walks.chunks(step).zip(labels.chunks_mut(step)), |(walks, labels)| {
        let lowest = vectorized(
            #[inline(always)]
            || walks.iter().fold(0, |lowest, &node| lowest.min(node)),
        );
        require!(lowest >= -1, "walks hold node numbers, or -1 as padding, not {lowest}");
        let walks = bytemuck::cast_slice(walks);
        if length > ALL_PAIRS {
            return by_hashing(walks, labels, length, exec);
        }
        vectorized(
            #[inline(always)]
            || match length {
                // A constant length unrolls the loops for the default.
                8 => in_lanes(walks, labels, &mut [[0; GROUP]; 8], &mut [[0; GROUP]; 8]),
                _ => in_lanes(
                    walks,
                    labels,
                    &mut vec![[0; GROUP]; length],
                    &mut vec![[0; GROUP]; length],
                ),
            },
        );
        Ok(())
    })?;
    Ok(labels)
}

#[inline(always)]
fn in_lanes(
    walks: &[u32],
    out: &mut [u32],
    nodes: &mut [[u32; GROUP]],
    labels: &mut [[u32; GROUP]],
) {
    let cells = GROUP * nodes.len();
    let whole = walks.len() - walks.len() % cells;
    for (walks, out) in walks.chunks_exact(cells).zip(out.chunks_exact_mut(cells)) {
        one_group(walks, out, nodes, labels);
    }
    let (mut rest, mut rest_out) = (walks[whole..].to_vec(), vec![0; cells]);
    rest.resize(cells, NONE);
    one_group(&rest, &mut rest_out, nodes, labels);
    out[whole..].copy_from_slice(&rest_out[..walks.len() - whole]);
}

#[inline(always)]
fn one_group(
    walks: &[u32],
    out: &mut [u32],
    nodes: &mut [[u32; GROUP]],
    labels: &mut [[u32; GROUP]],
) {
    let length = nodes.len();
    for (lane, walk) in (0..GROUP).zip(walks.chunks_exact(length)) {
        for (nodes, &node) in nodes.iter_mut().zip(walk) {
            nodes[lane] = node;
            not_this_loop();
        }
    }
    label(nodes, labels);
    for (lane, out) in (0..GROUP).zip(out.chunks_exact_mut(length)) {
        for (labels, out) in labels.iter().zip(out) {
            *out = labels[lane];
            not_this_loop();
        }
    }
}

fn by_hashing(walks: &[u32], labels: &mut [u32], length: usize, exec: &Exec) -> Result<()> {
    let mut seen = HashMap::with_hasher(foldhash::fast::FixedState::default());
    for (walk, labels) in walks.chunks(length).zip(labels.chunks_mut(length)) {
        seen.clear();
        seen.insert(NONE, 0);
        for (position, (&node, label)) in walk.iter().zip(labels).enumerate() {
            let next = narrow(seen.len());
            *label = *seen.entry(node).or_insert(next);
            if position % (1 << 20) == 0 {
                exec.check()?;
            }
        }
    }
    Ok(())
}
