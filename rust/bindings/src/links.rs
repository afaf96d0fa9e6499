//! Candidates for new links, and statistics of pairs.

use graphgait_core::links::{self, Allowed, Budget, MOST_LEFTS};
use pyo3::prelude::*;

use crate::arrays::{In, In2, Out, Out2, SparseIn, dense, matrix, slice, sparse, vector};
use crate::call::{call, call_reporting};
use crate::graph::Csr;

type Numbers<'py> = (In<'py, i32>, In<'py, i32>);
/// The graph of what is linked already, the size of its left side, and the fillers.
type AllowedIn<'py> = (Py<Csr>, Option<usize>, In<'py, i32>);

/// `indptr`, `indices` and the values. `limits` are `k` and the budget.
#[pyfunction]
pub fn best_entries<'py>(
    py: Python<'py>,
    factors: (SparseIn<f32>, SparseIn<f32>),
    rows_and_nodes: Numbers,
    allowed: Option<AllowedIn>,
    limits: (usize, usize, usize),
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Out<'py, i64>, Out<'py, i32>, Out<'py, f32>)> {
    let factors = (sparse(&factors.0)?, sparse(&factors.1)?);
    let asked = (slice(&rows_and_nodes.0)?, slice(&rows_and_nodes.1)?);
    let allowed = match &allowed {
        Some((linked, num_left, fillers)) => {
            Allowed { linked: Some(&linked.get().0), num_left: *num_left, fillers: slice(fillers)? }
        }
        None => Allowed::default(),
    };
    let (k, per_row, total) = limits;
    let best = call_reporting(py, threads, progress.as_ref(), |exec| {
        links::best(factors, asked, k, allowed, Budget { per_row, total }, exec)
    })?;
    Ok((vector(py, best.indptr), vector(py, best.indices), vector(py, best.values)))
}

#[pyfunction]
pub fn pair_entries<'py>(
    py: Python<'py>,
    lefts: Vec<SparseIn<f32>>,
    right: SparseIn<f32>,
    pairs: Numbers,
    threads: Option<usize>,
) -> PyResult<Out2<'py, f32>> {
    let lefts = lefts.iter().map(sparse).collect::<PyResult<Vec<_>>>()?;
    let (right, pairs) = (sparse(&right)?, (slice(&pairs.0)?, slice(&pairs.1)?));
    let values = call(py, threads, |exec| links::entries(&lefts, right, pairs, exec))?;
    matrix(py, values, [pairs.0.len(), MOST_LEFTS])
}

#[pyfunction]
pub fn pair_forms<'py>(
    py: Python<'py>,
    words: In2<i32>,
    weights: In2<f32>,
    pairs: Numbers,
    threads: Option<usize>,
) -> PyResult<Out2<'py, f32>> {
    let (z, weights) = (dense(&words)?, dense(&weights)?);
    let pairs = (slice(&pairs.0)?, slice(&pairs.1)?);
    let values = call(py, threads, |exec| links::forms(z, weights, pairs, exec))?;
    matrix(py, values, [pairs.0.len(), weights.rows])
}
