//! Walker's alias tables, flat: slot `i` belongs to the row that holds arc `i`.

use bytemuck::Zeroable;

use super::Graph;
use crate::exec::pieces;
use crate::memory::zeroed;
use crate::rng::Stream;
use crate::walk::choose;
use crate::{Exec, NONE, Result, narrow};

/// Both outcomes are stored as nodes, so a weighted step reads one place in memory.
#[derive(Clone, Copy)]
pub(crate) struct AliasSlot {
    threshold: u32,
    /// Taken below the threshold, and from it on.
    nodes: [u32; 2],
}

// SAFETY: all fields are integers.
unsafe impl Zeroable for AliasSlot {}

impl AliasSlot {
    fn certain(node: u32) -> Self {
        Self { threshold: 0, nodes: [node; 2] }
    }

    #[inline(always)]
    pub(crate) fn pick(&self, coin: u32) -> u32 {
        self.nodes[usize::from(coin >= self.threshold)]
    }
}

pub(crate) struct AliasTables {
    pub(crate) slots: Vec<AliasSlot>,
    /// Each row's largest weight, and its total in units of that, which cannot overflow.
    pub(crate) totals: Vec<[f64; 2]>,
}

/// Fills one table by Vose's method and returns its entry of [`AliasTables::totals`].
/// If no weight is positive, every slot gives [`NONE`].
fn fill_alias_slots(
    slots: &mut [AliasSlot],
    arcs: impl Iterator<Item = (u32, f64)>,
    (shares, order): &mut (Vec<f64>, Vec<u32>),
) -> [f64; 2] {
    shares.clear();
    let (mut heaviest, mut largest) = (NONE, 0.0);
    for (slot, (node, weight)) in slots.iter_mut().zip(arcs) {
        *slot = AliasSlot::certain(node);
        shares.push(weight);
        if weight > largest {
            (heaviest, largest) = (node, weight);
        }
    }
    if heaviest == NONE {
        slots.fill(AliasSlot::certain(NONE));
        return [0.0; 2];
    }
    shares.iter_mut().for_each(|share| *share /= largest);
    let (len, total) = (shares.len(), shares.iter().sum::<f64>());

    // Slots with less than their fair share stack up at the front of `order`, others at the back.
    order.resize(len, 0);
    let (mut small, mut large) = (0, len);
    let scale = len as f64 / total;
    for (i, share) in shares.iter_mut().enumerate() {
        *share *= scale;
        (order[small], order[large - 1]) = (narrow(i), narrow(i));
        small += usize::from(*share < 1.0);
        large -= usize::from(*share >= 1.0);
    }
    while small > 0 {
        small -= 1;
        let taker = order[small] as usize;
        #[expect(clippy::cast_possible_truncation, reason = "the share is below 1")]
        let threshold = (shares[taker] * 2_f64.powi(32)) as u32;
        slots[taker].threshold = threshold;
        if large == len {
            // Only rounding leaves a slot without a donor; a zero weight still must not win.
            slots[taker].nodes[1] = heaviest;
            continue;
        }
        let donor = order[large] as usize;
        slots[taker].nodes[1] = slots[donor].nodes[0];
        shares[donor] -= 1.0 - shares[taker];
        let spent = usize::from(shares[donor] < 1.0);
        order[small] = narrow(donor);
        (small, large) = (small + spent, large + spent);
    }
    [largest, total]
}

/// One table, to draw the numbers `0..n` by weight.
pub(crate) struct AliasTable(Vec<AliasSlot>);

impl AliasTable {
    pub(crate) fn new(weights: impl ExactSizeIterator<Item = f64>) -> Self {
        let mut slots = vec![AliasSlot::certain(NONE); weights.len()];
        fill_alias_slots(&mut slots, (0..).zip(weights), &mut Default::default());
        Self(slots)
    }

    /// Fills `numbers` with independent draws.
    #[inline(always)]
    pub(crate) fn fill(&self, numbers: &mut [u32], stream: &mut Stream) {
        for number in numbers {
            let (slot, coin) = choose((0, self.0.len()), stream.draw());
            *number = self.0[slot].pick(coin);
        }
    }
}

impl Graph {
    /// The tables of a weighted graph. With `skip_loops`, a row with a self-loop uses all but
    /// its last slot.
    pub(crate) fn alias(&self, skip_loops: bool, exec: &Exec) -> Result<Option<&AliasTables>> {
        let Some(weights) = self.weights() else { return Ok(None) };
        let cell = &self.alias[usize::from(skip_loops)];
        if cell.get().is_some() {
            return Ok(cell.get());
        }
        let (indptr, indices, ranges) = (self.indptr(), self.indices(), self.node_ranges());
        let mut slots = zeroed(&[indices.len()], "the alias tables")?;
        let mut totals = zeroed(&[self.num_nodes()], "the alias tables")?;
        let parts = pieces(&mut slots, ranges.iter().map(|r| indptr[r.end] - indptr[r.start]))
            .into_iter()
            .zip(pieces(&mut totals, ranges.iter().map(|r| r.len())))
            .zip(ranges);
        exec.for_each_with(parts, Default::default, |scratch, ((slots, totals), nodes)| {
            let first = indptr[nodes.start];
            for (v, total) in nodes.zip(totals) {
                let row = indptr[v]..indptr[v + 1];
                let slots = &mut slots[row.start - first..row.end - first];
                let arcs = indices[row.clone()].iter().copied().zip(weights[row].iter().copied());
                let arcs = arcs.filter(|&(u, _)| !skip_loops || u as usize != v);
                *total = fill_alias_slots(slots, arcs, scratch);
            }
            Ok(())
        })?;
        // Built outside the cell's lock, which a fork could otherwise copy while it is held.
        Ok(Some(cell.get_or_init(|| AliasTables { slots, totals })))
    }
}
