//! Scores of pairs of nodes, and each node's best pairs.
//!
//! The caller describes a model as data. A [`Plan`] lists the sparse [`Vector`]s that are made once
//! for each source, such as its neighbours or the ends of its paths. A list of [`Signal`]s then makes
//! numbers for each of its targets, from those vectors and from tables. So a new kind of evidence
//! needs no new loop here.
//!
//! A single query must be quick, so the matrices are not checked. An index out of bounds panics.

mod descending;
mod forms;
mod inner;
mod network;
mod pairs;
mod relations;
mod search;
mod signals;
mod tables;
mod vectors;

pub use network::Network;
pub use pairs::{evaluate, vectors};
pub use relations::{Evidence, Mined, mine, witnesses};
pub use search::{Candidates, Patience, sample, search};
pub use signals::{Binary, Signal, Unary};
pub use tables::{Matrix, Patched, Rows, Table};
pub use vectors::{Budget, Vector};

use crate::exec::ranges;
use crate::memory::append;
use crate::{Exec, Result};

/// Rows between a prefetch and its use.
const AHEAD: usize = 8;

/// The data that signals read, and the vectors of each source.
pub struct Plan<'a> {
    /// The sparse matrices.
    pub matrices: Vec<Matrix<'a>>,
    /// The dense ones.
    pub tables: Vec<Table<'a>>,
    /// More than any node, and than any column of a sparse matrix.
    pub columns: usize,
    /// Each may use earlier ones.
    pub vectors: Vec<Vector>,
}

/// Compressed sparse rows that are being made.
#[derive(Default)]
pub struct Found {
    /// Row `i` is at `indptr[i]..indptr[i + 1]`.
    pub indptr: Vec<usize>,
    /// The columns.
    pub indices: Vec<u32>,
    /// The entries.
    pub values: Vec<f32>,
}

/// Few enough that all threads have work, but never so few that a thread is not worth starting.
fn rows_per_item(rows: usize, exec: &Exec) -> usize {
    (rows / (8 * exec.threads())).clamp(4, 128)
}

impl Found {
    fn push(&mut self, column: u32, value: f32) {
        self.indices.push(column);
        self.values.push(value);
    }

    /// `fill` pushes the entries of one row.
    fn by_rows<S>(
        rows: usize,
        exec: &Exec,
        scratch: impl Fn() -> S + Sync,
        fill: impl Fn(&mut S, usize, &mut Self) + Sync,
    ) -> Result<Self> {
        let mut all = Self { indptr: vec![0], ..Self::default() };
        exec.expect(rows);
        let work = |scratch: &mut S, rows| {
            let mut some = Self::default();
            for row in rows {
                fill(scratch, row, &mut some);
                some.indptr.push(some.indices.len());
            }
            Ok(some)
        };
        exec.ordered(ranges(rows, rows_per_item(rows, exec)), scratch, work, |some| {
            exec.advance(some.indptr.len());
            all.indptr.extend(some.indptr.iter().map(|end| all.indices.len() + end));
            append(&mut all.indices, &some.indices, "the paths")?;
            append(&mut all.values, &some.values, "the paths")
        })?;
        Ok(all)
    }
}
