//! Walker's alias tables, flat: slot `i` belongs to the row that holds arc `i`.

use super::Graph;
use crate::exec::pieces;
use crate::memory::zeroed;
use crate::rng::Stream;
use crate::simd::mask;
use crate::walk::choose;
use crate::{Exec, NONE, Result, narrow, size};

/// Both outcomes are stored as nodes, so a draw reads one place in memory.
#[derive(Clone, Copy)]
struct AliasSlot {
    threshold: u32,
    /// Taken below the threshold, and from it on.
    nodes: [u32; 2],
}

impl AliasSlot {
    fn certain(node: u32) -> Self {
        Self { threshold: 0, nodes: [node; 2] }
    }

    #[inline(always)]
    fn pick(&self, coin: u32) -> u32 {
        self.nodes[usize::from(coin >= self.threshold)]
    }
}

/// A graph's tables. A slot is packed into 8 bytes, which never span two cache lines.
pub(crate) struct AliasTables {
    /// From the lowest bit up: each outcome plus 1, in `node_bits` bits, and as many of the
    /// threshold's leading bits as then fit.
    pub(crate) slots: Vec<u64>,
    node_bits: u32,
    /// The whole thresholds, for the rare coin that has the same leading bits.
    thresholds: Vec<u32>,
    /// Each row's largest weight, and its total in units of that, which cannot overflow.
    pub(crate) totals: Vec<[f64; 2]>,
}

impl AliasTables {
    #[inline(always)]
    fn pack(slot: AliasSlot, node_bits: u32) -> u64 {
        let [first, second] = slot.nodes.map(|node| u64::from(node.wrapping_add(1)));
        let leading = (u64::from(slot.threshold) << 32) >> (2 * node_bits);
        (((leading << node_bits) | second) << node_bits) | first
    }

    /// The outcome of a coin in a slot; [`NONE`] if there is no such slot.
    #[inline(always)]
    pub(crate) fn pick(&self, slot: usize, coin: u32) -> u32 {
        let Some(&word) = self.slots.get(slot) else { return NONE };
        let raised = u64::from(coin) << 32;
        if (raised ^ word) < 1 << (2 * self.node_bits) {
            return self.break_tie(slot, coin);
        }
        self.outcome(word >> (u64::from(self.node_bits) & mask(raised > word)))
    }

    #[cold]
    #[inline(never)]
    fn break_tie(&self, slot: usize, coin: u32) -> u32 {
        self.outcome(
            self.slots[slot] >> (self.node_bits * u32::from(coin >= self.thresholds[slot])),
        )
    }

    /// The outcome in the lowest bits.
    #[inline(always)]
    fn outcome(&self, bits: u64) -> u32 {
        narrow(size(bits & ((1 << self.node_bits) - 1))).wrapping_sub(1)
    }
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
        let mut thresholds = zeroed(&[indices.len()], "the alias tables")?;
        let mut totals = zeroed(&[self.num_nodes()], "the alias tables")?;
        let node_bits = (usize::BITS - self.num_nodes().leading_zeros()).max(16);
        let arcs = || ranges.iter().map(|r| indptr[r.end] - indptr[r.start]);
        let parts = pieces(&mut slots, arcs())
            .into_iter()
            .zip(pieces(&mut thresholds, arcs()))
            .zip(pieces(&mut totals, ranges.iter().map(|r| r.len())))
            .zip(&ranges);
        let scratch = <(Vec<AliasSlot>, _)>::default;
        exec.for_each_with(
            parts,
            scratch,
            |(plain, scratch), (((slots, thresholds), totals), nodes)| {
                let first = indptr[nodes.start];
                plain.clear();
                plain.resize(slots.len(), AliasSlot::certain(NONE));
                for (v, total) in nodes.clone().zip(totals) {
                    let row = indptr[v]..indptr[v + 1];
                    let plain = &mut plain[row.start - first..row.end - first];
                    let arcs =
                        indices[row.clone()].iter().copied().zip(weights[row].iter().copied());
                    let arcs = arcs.filter(|&(u, _)| !skip_loops || u as usize != v);
                    *total = fill_alias_slots(plain, arcs, scratch);
                }
                for ((slot, threshold), &plain) in slots.iter_mut().zip(thresholds).zip(&*plain) {
                    (*slot, *threshold) = (AliasTables::pack(plain, node_bits), plain.threshold);
                }
                Ok(())
            },
        )?;
        // Built outside the cell's lock, which a fork could otherwise copy while it is held.
        Ok(Some(cell.get_or_init(|| AliasTables { slots, node_bits, thresholds, totals })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_slot_picks_as_a_plain_one() {
        let mut stream = Stream::new(0, 0);
        for node_bits in (16..=31).cycle().take(5000) {
            let mut below = |bits: u32| narrow(stream.below(1 << bits));
            let nodes = [below(node_bits), below(node_bits)].map(|number| number.wrapping_sub(1));
            let plain = AliasSlot { threshold: below(32), nodes };
            let (slots, thresholds) =
                (vec![AliasTables::pack(plain, node_bits)], vec![plain.threshold]);
            let tables = AliasTables { slots, node_bits, thresholds, totals: Vec::new() };
            for coin in (0..=32).map(|bits| plain.threshold ^ below(bits)) {
                assert_eq!(tables.pick(0, coin), plain.pick(coin));
            }
        }
    }
}
