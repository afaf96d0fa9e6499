//! Numbers for pairs of nodes: those read from vectors and tables, and arithmetic on them.

use std::hint::select_unpredictable;

use super::Plan;
use super::forms::Form;
use super::inner::{Inner, TOGETHER};
use super::network::Network;
use super::vectors::Vectors;
use crate::lanes::{LANES, Lanes, with_lanes};
use crate::simd::prefetch_all;

/// The most pairs that are worked on at once.
pub(super) const BATCH: usize = 64;

/// How a pair's number is made. The numbers in arithmetic are those of earlier signals.
pub enum Signal<'a> {
    /// The target's entry in this vector.
    Entry(usize),
    /// A vector times the target's row of a matrix.
    Inner(usize, usize),
    /// The sum of a vector's entries.
    Sum(usize),
    /// The largest of a vector's entries, or 0.
    Peak(usize),
    /// The source's row of one table, times the target's of another, with a weight for each column.
    Form(usize, usize, &'a [f32]),
    /// The source's value in this table and column.
    Source(usize, usize),
    /// The target's.
    Target(usize, usize),
    /// 1 if the target has the lower number.
    Descends,
    /// 1 if the target is the source.
    Loop,
    /// The same for all pairs.
    Constant(f32),
    /// A function of one signal.
    Unary(Unary, usize),
    /// A function of two.
    Binary(Binary, usize, usize),
    /// The second where the first is not 0, and else the third.
    Choose(usize, usize, usize),
    /// A signal less a centre, times a scale, and clipped to a limit on both sides.
    Standard(usize, [f32; 3]),
    /// A network's output.
    Network(Network<'a>),
}

/// A function of one number.
#[derive(Clone, Copy)]
pub enum Unary {
    /// The square root of its size, with its sign.
    Root,
    /// `ln(1 + x)`, for `x` above -1.
    Log1p,
}

/// A function of two numbers.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Minimum,
    /// 1 or 0.
    Less,
}

/// Within 2e-7 of the logarithm, alike on every platform, and open to vector code.
#[inline(always)]
fn ln(x: f32) -> f32 {
    const ROOT_HALF: u32 = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    let shifted = x.to_bits().wrapping_sub(ROOT_HALF);
    let mantissa = f32::from_bits((shifted & 0x007f_ffff) + ROOT_HALF);
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let series = 2.0 + t * t * (2.0 / 3.0 + t * t * (2.0 / 5.0 + t * t * (2.0 / 7.0)));
    (shifted.cast_signed() >> 23) as f32 * std::f32::consts::LN_2 + t * series
}

type Line = [f32; LANES];
/// It has a line to spare, since targets are read in fours.
type Column = [Line; BATCH / LANES + 1];

/// A list of signals, and their values for a batch of pairs.
pub(super) struct Formula<'a> {
    plan: &'a Plan<'a>,
    signals: &'a [Signal<'a>],
    columns: Vec<Column>,
    inners: Vec<Inner>,
    /// Each with its signal, and its source's and its targets' tables.
    forms: Vec<(usize, usize, usize, Form)>,
    /// The signals that depend on the source alone, and their values.
    of_source: Vec<(usize, f32)>,
    /// Those that are looked up for each target.
    of_target: Vec<usize>,
    has_entries: bool,
    /// The tables that are read at the targets, with those rows.
    target_rows: Vec<(usize, Vec<&'a [u32]>)>,
    network_inputs: Vec<Line>,
}

impl<'a> Formula<'a> {
    /// It tells `vectors` how they will be read.
    pub fn new(plan: &'a Plan, signals: &'a [Signal], vectors: &mut Vectors) -> Self {
        let mut columns = vec![Column::default(); signals.len()];
        let mut inners: Vec<Inner> = Vec::new();
        let (mut forms, mut of_source, mut target_tables) = (Vec::new(), Vec::new(), Vec::new());
        for (number, signal) in signals.iter().enumerate() {
            match *signal {
                Signal::Entry(vector) => vectors.uses[vector].by_slot = true,
                Signal::Inner(vector, matrix) => {
                    vectors.uses[vector].as_list = true;
                    let has_room =
                        |own: &Inner| own.matrix == matrix && own.members.len() < TOGETHER;
                    let place = inners.iter().position(has_room).unwrap_or(inners.len());
                    inners.extend((place == inners.len()).then(|| Inner::new(matrix)));
                    inners[place].members.push((vector, number));
                }
                Signal::Sum(vector) | Signal::Peak(vector) => {
                    vectors.uses[vector].as_list |= !plan.vectors[vector].is_made_by_slot();
                    of_source.push((number, 0.0));
                }
                Signal::Source(..) => of_source.push((number, 0.0)),
                Signal::Form(source, target, weights) => {
                    forms.push((number, source, target, Form::new(weights)));
                    target_tables.push(target);
                }
                Signal::Target(table, _) => target_tables.push(table),
                Signal::Constant(value) => columns[number].as_flattened_mut().fill(value),
                _ => {}
            }
        }
        target_tables.sort_unstable();
        target_tables.dedup();
        let target_rows = target_tables.into_iter().map(|table| (table, Vec::new())).collect();
        let is_looked_up = |&i: &usize| {
            matches!(
                signals[i],
                Signal::Entry(_) | Signal::Target(..) | Signal::Descends | Signal::Loop
            )
        };
        let (of_target, network_inputs) =
            ((0..signals.len()).filter(is_looked_up).collect(), Vec::new());
        Self {
            plan,
            signals,
            columns,
            inners,
            forms,
            of_source,
            of_target,
            has_entries: signals.iter().any(|signal| matches!(signal, Signal::Entry(_))),
            target_rows,
            network_inputs,
        }
    }

    /// Makes a source's vectors for these formulas, which share a plan.
    pub fn load(formulas: &mut [&mut Self], vectors: &mut Vectors, source: u32) {
        let plan = formulas[0].plan;
        vectors.start(source);
        for number in 0..plan.vectors.len() {
            vectors.make(plan, number);
            // Now there are fewer slots to lay out than after the larger products that follow.
            for inner in formulas.iter_mut().flat_map(|formula| &mut formula.inners) {
                if inner.members.iter().map(|member| member.0).max() == Some(number) {
                    inner.load(vectors);
                }
            }
        }
        for formula in formulas {
            for (_, table, _, form) in &mut formula.forms {
                form.load(plan.tables[*table].row(source));
            }
            for (number, value) in &mut formula.of_source {
                *value = match formula.signals[*number] {
                    Signal::Sum(v) => vectors.values(plan, v).iter().sum(),
                    Signal::Peak(v) => vectors.values(plan, v).iter().fold(0.0, |a, &b| b.max(a)),
                    Signal::Source(table, c) => f32::from_bits(plan.tables[table].row(source)[c]),
                    _ => unreachable!(),
                };
            }
        }
    }

    /// Reads the signals of the current source with these targets, into the batch from `first` on.
    pub fn read(&mut self, vectors: &Vectors, targets: &[u32], first: usize) {
        let (plan, columns) = (self.plan, &mut self.columns);
        for inner in &self.inners {
            targets.iter().for_each(|&target| plan.matrices[inner.matrix].prefetch_place(target));
        }
        for (table, rows) in &mut self.target_rows {
            let table = &plan.tables[*table];
            rows.clear();
            rows.extend(targets.iter().map(|&target| table.row(target)));
            if table.base.columns > 1 {
                rows.iter().for_each(|row| prefetch_all(row));
            }
            rows.resize(rows.len().next_multiple_of(4), rows[0]);
        }
        for inner in &mut self.inners {
            inner.products((&plan.matrices[inner.matrix], vectors), targets, |i, signal, value| {
                columns[signal].as_flattened_mut()[first + i] = value;
            });
        }
        let rows_of =
            |table| &self.target_rows.iter().find(|own| own.0 == table).expect("listed").1;
        for (signal, _, table, form) in &self.forms {
            form.values(rows_of(*table), &mut columns[*signal].as_flattened_mut()[first..]);
        }
        for &(signal, value) in &self.of_source {
            columns[signal].as_flattened_mut()[first..][..targets.len()].fill(value);
        }
        let mut slots = [0; BATCH];
        if self.has_entries {
            let of_node = &vectors.slots.of_node[..];
            slots.iter_mut().zip(targets).for_each(|(slot, &node)| *slot = of_node[node as usize]);
        }
        for &signal in &self.of_target {
            let out = columns[signal].as_flattened_mut()[first..].iter_mut();
            match self.signals[signal] {
                Signal::Entry(vector) => match &vectors.by_slot[vector][..] {
                    [] => out.into_slice()[..targets.len()].fill(0.0),
                    values => {
                        // Slot 0 holds 0, and stands for those past the end.
                        for (out, &slot) in out.zip(&slots[..targets.len()]) {
                            let slot = slot as usize;
                            *out = values[select_unpredictable(slot < values.len(), slot, 0)];
                        }
                    }
                },
                Signal::Target(table, c) => {
                    out.zip(rows_of(table)).for_each(|(out, row)| *out = f32::from_bits(row[c]));
                }
                Signal::Loop => {
                    out.zip(targets).for_each(|(out, &v)| *out = f32::from(v == vectors.source))
                }
                _ => out.zip(targets).for_each(|(out, &v)| *out = f32::from(v < vectors.source)),
            }
        }
    }

    /// Does the arithmetic for the first `count` pairs of the batch.
    pub fn compute(&mut self, count: usize) {
        with_lanes!(V => self.compute_lines::<V>(count.div_ceil(LANES)));
    }

    #[inline(always)]
    fn compute_lines<V: Lanes>(&mut self, lines: usize) {
        for (number, signal) in self.signals.iter().enumerate() {
            let (earlier, [out, ..]) = self.columns.split_at_mut(number) else { unreachable!() };
            macro_rules! each {
                (|$($input:ident),*| $value:expr) => {
                    for (line, out) in out.iter_mut().enumerate().take(lines) {
                        $(let $input = earlier[$input][line];)*
                        for (lane, out) in out.iter_mut().enumerate() {
                            $(let $input = $input[lane];)*
                            *out = $value;
                        }
                        crate::simd::not_this_loop();
                    }
                };
            }
            match *signal {
                Signal::Unary(Unary::Root, x) => each!(|x| x.abs().sqrt().copysign(x)),
                Signal::Unary(Unary::Log1p, x) => each!(|x| ln(1.0 + x)),
                Signal::Binary(Binary::Add, a, b) => each!(|a, b| a + b),
                Signal::Binary(Binary::Subtract, a, b) => each!(|a, b| a - b),
                Signal::Binary(Binary::Multiply, a, b) => each!(|a, b| a * b),
                Signal::Binary(Binary::Divide, a, b) => each!(|a, b| a / b),
                Signal::Binary(Binary::Minimum, a, b) => each!(|a, b| if a < b { a } else { b }),
                Signal::Binary(Binary::Less, a, b) => each!(|a, b| f32::from(a < b)),
                Signal::Choose(test, a, b) => each!(|test, a, b| if test != 0.0 { a } else { b }),
                Signal::Standard(x, [centre, scale, limit]) => {
                    each!(|x| ((x - centre) * scale).min(limit).max(-limit));
                }
                Signal::Network(ref network) => {
                    for (line, out) in out.iter_mut().enumerate().take(lines) {
                        self.network_inputs.clear();
                        self.network_inputs
                            .extend(network.inputs.iter().map(|&x| earlier[x][line]));
                        *out = network.output::<V>(&self.network_inputs);
                    }
                }
                _ => {}
            }
        }
    }

    /// One signal's values for the batch.
    #[inline(always)]
    pub fn column(&self, signal: usize) -> &[f32] {
        self.columns[signal].as_flattened()
    }

    /// Appends the last signal's values for the current source with these targets.
    pub fn append(&mut self, vectors: &Vectors, targets: &[u32], out: &mut Vec<f32>) {
        for batch in targets.chunks(BATCH) {
            self.read(vectors, batch, 0);
            self.compute(batch.len());
            out.extend_from_slice(&self.column(self.signals.len() - 1)[..batch.len()]);
        }
    }
}
