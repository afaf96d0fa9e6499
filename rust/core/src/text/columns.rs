//! Reads chosen columns of a whole file as ids and as numbers.

use super::ids::{Batch, Coder, Ids};
use super::records::{Dialect, Records, Row};
use super::source::{Source, quote};
use crate::error::require;
use crate::graph::{Edges, is_weight};
use crate::memory::append;
use crate::{Exec, Result};

/// Where the table is in a file, and what its columns hold.
pub struct Layout {
    /// How lines are split.
    pub dialect: Dialect,
    /// The first line of data, counted from 1.
    pub first_line: usize,
    /// The least and the most fields of a row.
    pub fields: [usize; 2],
    /// The columns of ids. With no columns of either kind, each row is a node and its neighbours.
    pub ids: Vec<usize>,
    /// The columns of numbers.
    pub numbers: Vec<usize>,
    /// Whether the numbers are edge weights.
    pub weights: bool,
    /// Whether numbers are written as `1,5`.
    pub decimal_comma: bool,
    /// The header's fields. Joined files repeat it, and it is passed over each time.
    pub header: Vec<String>,
    /// Whether a row that starts with `#` or `%` is set aside as a likely comment.
    pub doubt_marked: bool,
}

/// The chosen columns, row by row.
pub struct Table {
    /// The distinct ids.
    pub ids: Ids,
    /// The number of each id that was read.
    pub nodes: Vec<u32>,
    /// The numbers.
    pub numbers: Vec<f64>,
    /// The first row that was set aside although it would have fitted the table.
    pub doubtful: Option<Row>,
}

/// A number as people write it. The `'weight'` of a NetworkX dictionary counts too.
pub fn parse_number(field: &[u8], decimal_comma: bool) -> Option<f64> {
    if let [b'{', .., b'}'] = field {
        let Some(at) = memchr::memmem::find(field, b"'weight':") else { return Some(1.0) };
        let value = field[at + 9..].split(|byte| b",})".contains(byte)).next()?;
        let value = value.rsplit(|&byte| byte == b'(').next()?; // np.float64(1.5)
        return fast_float2::parse(value.trim_ascii()).ok();
    }
    if decimal_comma {
        let swapped = field.iter().map(|&byte| match byte {
            b',' => b'.',
            b'.' => b',',
            other => other,
        });
        return fast_float2::parse(swapped.collect::<Vec<_>>()).ok();
    }
    fast_float2::parse(field).ok()
}

/// Undoes the CSV writer's guard against spreadsheet formulas: the first of the apostrophes
/// before `=`, `+`, `-`, `@`, a tab or a carriage return.
#[inline(always)]
pub fn unguarded(id: &[u8]) -> &[u8] {
    match id {
        [b'\'', rest @ ..] if super::format::needs_guard(rest) => rest,
        _ => id,
    }
}

#[derive(Default)]
struct Parsed {
    ids: Batch,
    numbers: Vec<f64>,
    /// In an adjacency list, how many ids each row has.
    lengths: Vec<usize>,
    doubtful: Option<Row>,
}

impl Layout {
    fn is_adjacency_list(&self) -> bool {
        self.ids.is_empty() && self.numbers.is_empty()
    }

    fn is_header(&self, records: &Records) -> bool {
        let same = |(i, name): (usize, &String)| records.field(i) == name.as_bytes();
        !self.header.is_empty() && self.header.iter().enumerate().all(same)
    }

    fn parse(&self, records: &mut Records) -> Result<Parsed> {
        let mut parsed = Parsed::default();
        let [least, most] = self.fields;
        while records.advance()? {
            let fits = (least..=most).contains(&records.len());
            if self.doubt_marked && records.marked() {
                if fits && parsed.doubtful.is_none() {
                    parsed.doubtful = records.row().ok();
                }
            } else if !fits {
                let (count, expected) =
                    (records.len(), if records.len() < least { least } else { most });
                return Err(records.fault(format!("expected {expected} fields but found {count}")));
            } else if !self.is_header(records) {
                self.parse_row(records, &mut parsed)?;
            }
        }
        Ok(parsed)
    }

    #[inline(always)]
    fn parse_row(&self, records: &Records, parsed: &mut Parsed) -> Result<()> {
        let mut push = |column: usize| match records.field(column) {
            [] => Err(records.fault(format!("field {} should be an id but is empty", column + 1))),
            id if self.dialect.delimiter == Some(b',') => {
                parsed.ids.push(unguarded(id), records.line())
            }
            id => parsed.ids.push(id, records.line()),
        };
        if self.is_adjacency_list() {
            (0..records.len()).try_for_each(&mut push)?;
            parsed.lengths.push(records.len());
        }
        self.ids.iter().copied().try_for_each(push)?;
        for &column in &self.numbers {
            let field = records.field(column);
            let number = parse_number(field, self.decimal_comma);
            parsed.numbers.push(match number {
                Some(weight) if self.weights && is_weight(weight) => weight.abs(),
                Some(value) if !self.weights && value.is_finite() => value,
                _ if self.weights => {
                    let problem =
                        "is not a finite, non-negative number (weight=False ignores the column)";
                    return Err(records.fault(format!("the weight {} {problem}", quote(field))));
                }
                _ => {
                    return Err(records.fault(format!(
                        "field {}, {}, is not a finite number",
                        column + 1,
                        quote(field)
                    )));
                }
            });
        }
        Ok(())
    }

    /// Reads the file. The rows of an adjacency list come back as pairs.
    pub fn read(&self, source: Source, exec: &Exec) -> Result<Table> {
        const WHAT: &str = "the rows of the file";
        let (mut coder, mut numbers, mut lengths, mut doubtful) =
            (Coder::default(), Vec::new(), Vec::new(), None);
        source.read(
            self.dialect,
            self.first_line,
            exec,
            |records| self.parse(records),
            |parsed, before| {
                if doubtful.is_none() {
                    doubtful = parsed.doubtful.map(|row| Row { line: before + row.line, ..row });
                }
                append(&mut numbers, &parsed.numbers, WHAT)?;
                append(&mut lengths, &parsed.lengths, WHAT)?;
                coder.take(parsed.ids)
            },
        )?;
        let (ids, mut nodes) = coder.finish(exec)?;
        if self.is_adjacency_list() {
            let rows = crate::exec::pieces(&mut nodes, lengths);
            nodes = rows
                .iter()
                .flat_map(|row| row[1..].iter().flat_map(|&other| [row[0], other]))
                .collect();
        }
        numbers.shrink_to_fit();
        Ok(Table { ids, nodes, numbers, doubtful })
    }
}

impl Table {
    /// Takes the rows as edges: two ids, and a weight if `weighted`.
    pub fn take_edges(&mut self, weighted: bool) -> Result<Edges> {
        let (mut nodes, numbers) =
            (std::mem::take(&mut self.nodes), std::mem::take(&mut self.numbers));
        require!(
            nodes.len() % 2 == 0
                && numbers.len() == usize::from(weighted) * nodes.len() / 2
                && numbers.iter().all(|&weight| is_weight(weight)),
            "the table does not hold edges"
        );
        nodes.shrink_to_fit();
        let ends =
            bytemuck::try_cast_vec(nodes).unwrap_or_else(|(_, nodes)| nodes.as_chunks().0.to_vec());
        Ok(Edges { num_nodes: self.ids.count(), ends, weights: weighted.then_some(numbers) })
    }
}
