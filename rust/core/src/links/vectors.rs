//! The sparse vectors of one source node: its row of a matrix, and products of that with others.

use std::ops::Range;

use super::relations::{self, Evidence, PARTS, TypedArcs};
use super::tables::{Matrix, Row};
use super::{AHEAD, Plan, descending};
use crate::rng::mix;
use crate::{narrow, size};

/// Bounds the work of one product. Beyond it, a part of each long row stands for the whole.
#[derive(Clone, Copy)]
pub struct Budget {
    /// The most entries that are read from the vector, or from one row of the matrix.
    pub per_row: usize,
    /// The most that are read in all.
    pub total: usize,
}

/// How a vector is made. A first number that is said to be nothing else is an earlier vector.
#[derive(Clone, Copy)]
pub enum Vector {
    /// The source's row of this matrix.
    Row(usize),
    /// Times a matrix.
    Times(usize, usize, Budget),
    /// Each entry times its node's value in this table and column.
    Scaled(usize, usize, usize),
    /// Each entry times the same entry of another vector, which lists the same nodes.
    Product(usize, usize),
    /// So many of the largest positive entries. Ties go to the lower node.
    Largest(usize, usize),
    /// Each entry as `2^((entry - largest) / half_life)`, from a time to a weight.
    Decayed(usize, f32),
    /// Without the source's own entry.
    Others(usize),
    /// This matrix's row with this number, whatever the source.
    Fixed(usize, u32),
    /// The source's ends by one relation, in these two matrices of typed arcs.
    Related([usize; 2], u32),
    /// What rules on those arcs say of each node. Only `Part` reads it.
    Evidence([usize; 2], Evidence),
    /// One of its numbers for each node.
    Part(usize, usize),
}

impl Vector {
    /// Whether its values are first known by slot, and not as a list.
    pub(super) fn is_made_by_slot(self) -> bool {
        matches!(self, Self::Times(..) | Self::Part(..))
    }
}

/// A sparse vector, in any order.
#[derive(Clone, Default)]
pub(super) struct List {
    pub nodes: Vec<u32>,
    pub values: Vec<f32>,
}

impl List {
    pub fn entries(&self) -> impl Iterator<Item = (u32, f32)> {
        self.nodes.iter().copied().zip(self.values.iter().copied())
    }

    fn copy(&mut self, (columns, values): Row) {
        columns.clone_into(&mut self.nodes);
        values.unwrap_or_default().clone_into(&mut self.values);
        self.values.resize(columns.len(), 1.0);
    }

    /// From a value for each slot, if it will be read as a list.
    fn set_by_slot(&mut self, uses: Uses, slots: &Slots, values: &[f32]) {
        if uses.as_list {
            let all = slots.nodes.iter().copied().zip(values.iter().copied());
            self.set(all.filter(|entry| entry.1 != 0.0));
        }
    }

    fn set(&mut self, entries: impl Iterator<Item = (u32, f32)>) {
        self.nodes.clear();
        self.values.clear();
        for (node, value) in entries {
            self.nodes.push(node);
            self.values.push(value);
        }
    }
}

/// Numbers from 1 the nodes that one source reaches, so that all else can be small dense arrays.
pub(super) struct Slots {
    /// Each node's slot, or 0.
    pub of_node: Vec<u32>,
    /// The first `count` are each slot's node. Slot 0 has none.
    pub nodes: Vec<u32>,
    pub count: usize,
}

impl Slots {
    pub fn new(columns: usize) -> Self {
        Self { of_node: vec![0; columns], nodes: vec![0], count: 1 }
    }

    pub fn clear(&mut self) {
        self.nodes[1..self.count].iter().for_each(|&node| self.of_node[node as usize] = 0);
        self.count = 1;
    }

    /// Calls `visit` with each node's position and slot, which it gets now if it has none.
    #[inline(always)]
    pub fn visit(&mut self, nodes: &[u32], mut visit: impl FnMut(usize, usize)) {
        if self.nodes.len() <= self.count + nodes.len() {
            self.nodes.resize(2 * (self.count + nodes.len()), 0);
        }
        let (of_node, listed) = (&mut self.of_node[..], &mut self.nodes[..]);
        let mut count = self.count;
        for (position, &node) in nodes.iter().enumerate() {
            let slot = &mut of_node[node as usize];
            let is_new = *slot == 0;
            *slot = std::hint::select_unpredictable(is_new, narrow(count), *slot);
            listed[count] = node;
            count += usize::from(is_new);
            visit(position, *slot as usize);
        }
        self.count = count;
    }

    /// The most slots that there can be after visiting so many more nodes.
    pub fn bound(&self, visits: usize) -> usize {
        (self.count + visits).min(self.of_node.len() + 1)
    }
}

/// The forms in which a vector is read.
#[derive(Clone, Copy, Default)]
pub(super) struct Uses {
    pub as_list: bool,
    pub by_slot: bool,
}

/// All vectors of the current source.
pub(super) struct Vectors {
    pub source: u32,
    pub slots: Slots,
    pub lists: Vec<List>,
    /// Each vector's value in each slot. Those past its end are 0.
    pub by_slot: Vec<Vec<f32>>,
    pub uses: Vec<Uses>,
    keys: Vec<u64>,
    /// Made when it is first needed.
    rules: Option<relations::Scratch>,
}

/// One of the equal parts of `0..len` that have at most `most` places. `salt` says which.
#[inline(always)]
pub(super) fn window(len: usize, most: usize, salt: u64) -> Range<usize> {
    if len <= most {
        return 0..len;
    }
    let parts = len.div_ceil(most);
    let part = size(mix(salt) % parts as u64);
    part * len / parts..(part + 1) * len / parts
}

/// `2^-times`, with straight lines between whole numbers so that all platforms round alike. Beyond
/// 30 times it is 0.
#[expect(clippy::cast_possible_truncation)]
fn halved(times: f32) -> f32 {
    let steps = (times * (1 << 23) as f32) as u32;
    if times < 30.0 { f32::from_bits(1_f32.to_bits() - steps) } else { 0.0 }
}

impl Vectors {
    pub fn new(plan: &Plan) -> Self {
        let count = plan.vectors.len();
        let mut uses = vec![Uses::default(); count];
        for vector in &plan.vectors {
            match *vector {
                Vector::Row(_) | Vector::Fixed(..) | Vector::Related(..) => {}
                Vector::Evidence(..) | Vector::Part(..) => {}
                Vector::Product(a, b) => [a, b].iter().for_each(|&v| uses[v].as_list = true),
                Vector::Times(v, ..)
                | Vector::Scaled(v, ..)
                | Vector::Largest(v, _)
                | Vector::Decayed(v, _)
                | Vector::Others(v) => uses[v].as_list = true,
            }
        }
        Self {
            source: 0,
            slots: Slots::new(plan.columns),
            lists: vec![List::default(); count],
            by_slot: vec![Vec::new(); count],
            uses,
            keys: Vec::new(),
            rules: None,
        }
    }

    /// A vector's entries in any order, perhaps among zeros.
    pub fn values(&self, plan: &Plan, vector: usize) -> &[f32] {
        if plan.vectors[vector].is_made_by_slot() {
            &self.by_slot[vector]
        } else {
            &self.lists[vector].values
        }
    }

    /// Forgets the last source.
    pub fn start(&mut self, source: u32) {
        self.source = source;
        self.slots.clear();
    }

    /// Makes one vector, after all earlier ones.
    pub fn make(&mut self, plan: &Plan, number: usize) {
        let (earlier, [list, ..]) = self.lists.split_at_mut(number) else { unreachable!() };
        let (made, [by_slot, ..]) = self.by_slot.split_at_mut(number) else { unreachable!() };
        let source = self.source;
        by_slot.clear();
        match plan.vectors[number] {
            Vector::Row(matrix) => list.copy(plan.matrices[matrix].row(source)),
            Vector::Fixed(matrix, row) => list.copy(plan.matrices[matrix].row(row)),
            Vector::Related(arcs, relation) => {
                let span = TypedArcs::new(plan, arcs).span(source, relation);
                let (ends, values) = plan.matrices[arcs[1]].row(source);
                list.copy((&ends[span.clone()], values.map(|values| &values[span])));
            }
            Vector::Evidence(arcs, evidence) => {
                let scratch =
                    self.rules.get_or_insert_with(|| relations::Scratch::new(plan.columns));
                let asked = (&TypedArcs::new(plan, arcs), evidence);
                return scratch.gather(plan, asked, source, (&mut self.slots, by_slot));
            }
            Vector::Part(v, part) => {
                by_slot.extend(made[v].as_chunks::<PARTS>().0.iter().map(|parts| parts[part]));
                return list.set_by_slot(self.uses[number], &self.slots, by_slot);
            }
            Vector::Times(v, matrix, budget) => {
                let matrix = &plan.matrices[matrix];
                multiply(&earlier[v], matrix, budget, source, &mut self.slots, by_slot);
                return list.set_by_slot(self.uses[number], &self.slots, by_slot);
            }
            Vector::Scaled(v, table, column) => {
                let factor = |node| f32::from_bits(plan.tables[table].row(node)[column]);
                list.nodes.clone_from(&earlier[v].nodes);
                list.values.clear();
                list.values.extend(earlier[v].entries().map(|(node, value)| value * factor(node)));
            }
            Vector::Product(a, b) => {
                let pairs = earlier[a].entries().zip(&earlier[b].values);
                list.set(pairs.map(|((node, value), other)| (node, value * other)));
            }
            Vector::Largest(v, count) => {
                let positive = earlier[v].entries().filter(|entry| entry.1 > 0.0);
                self.keys.clear();
                self.keys.extend(positive.map(|(node, value)| descending::key(value, node)));
                descending::keep_best(&mut self.keys, count);
                list.set(self.keys.iter().map(|&key| descending::parts(key)));
            }
            Vector::Decayed(v, half_life) => {
                let latest = earlier[v].values.iter().fold(f32::MIN, |a, &b| a.max(b));
                let weight = |time: f32| halved((latest - time) / half_life);
                list.set(earlier[v].entries().map(|(node, time)| (node, weight(time))));
            }
            Vector::Others(v) => list.set(earlier[v].entries().filter(|entry| entry.0 != source)),
        }
        if self.uses[number].by_slot && !list.nodes.is_empty() {
            by_slot.resize(self.slots.bound(list.nodes.len()), 0.0);
            self.slots.visit(&list.nodes, |position, slot| by_slot[slot] = list.values[position]);
        }
    }
}

/// Adds up, by slot, the rows of the matrix that the vector names.
fn multiply(
    vector: &List,
    matrix: &Matrix,
    budget: Budget,
    source: u32,
    slots: &mut Slots,
    sums: &mut Vec<f32>,
) {
    if vector.nodes.is_empty() {
        return;
    }
    let taken = window(vector.nodes.len(), budget.per_row, source.into());
    let (middles, factors) = (&vector.nodes[taken.clone()], &vector.values[taken]);
    middles.iter().for_each(|&middle| matrix.prefetch_place(middle));
    let work = |most: usize| -> usize {
        middles.iter().map(|&middle| matrix.row(middle).0.len().min(most)).sum()
    };
    let (mut most, mut visits) = (budget.per_row, work(budget.per_row));
    while most > 1 && visits > budget.total {
        most /= 2;
        visits = work(most);
    }
    sums.resize(slots.bound(visits), 0.0);
    middles.iter().take(AHEAD).for_each(|&middle| matrix.prefetch_row(middle));
    for (place, (&middle, &factor)) in middles.iter().zip(factors).enumerate() {
        if let Some(&later) = middles.get(place + AHEAD) {
            matrix.prefetch_row(later);
        }
        let (columns, values): Row = matrix.row(middle);
        let taken = window(columns.len(), most, u64::from(source) << 32 | u64::from(middle));
        let (columns, sums) = (&columns[taken.clone()], &mut sums[..]);
        match values.map(|values| &values[taken]) {
            Some(values) => slots.visit(columns, |i, slot| sums[slot] += factor * values[i]),
            None => slots.visit(columns, |_, slot| sums[slot] += factor),
        }
    }
    sums.truncate(slots.count);
}
