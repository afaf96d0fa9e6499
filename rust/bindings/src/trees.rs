use graphgait_core::trees;
use pyo3::prelude::*;

use crate::arrays::{In, In2, Out, Out2, dense, matrix, slice, vector};
use crate::call::call;

/// The columns, the cuts and the leaves of one tree.
#[pyfunction]
pub fn grow_tree<'py>(
    py: Python<'py>,
    bins: In2<u8>,
    derivatives: In2<f32>,
    sample: (In<i32>, In<i32>),
    depth: usize,
) -> PyResult<(Out<'py, i32>, Out<'py, u8>, Out<'py, f32>)> {
    let (bins, derivatives) = (dense(&bins)?, dense(&derivatives)?);
    let sample = (slice(&sample.0)?, slice(&sample.1)?);
    let tree = call(py, Some(1), |_| trees::grow(bins, derivatives, sample, depth))?;
    Ok((vector(py, tree.columns), vector(py, tree.cuts), vector(py, tree.leaves)))
}

#[pyfunction]
pub fn sum_trees<'py>(
    py: Python<'py>,
    bins: In2<u8>,
    splits: (In2<i32>, In2<u8>),
    leaves: In2<f32>,
    threads: Option<usize>,
) -> PyResult<Out2<'py, f32>> {
    let (bins, leaves) = (dense(&bins)?, dense(&leaves)?);
    let splits = (dense(&splits.0)?, dense(&splits.1)?);
    let sums = call(py, threads, |exec| trees::sum(bins, splits, leaves, exec))?;
    matrix(py, sums, [bins.rows, leaves.columns])
}

#[pyfunction]
pub fn bin_columns<'py>(
    py: Python<'py>,
    x: In2<f32>,
    edges: In2<f32>,
    threads: Option<usize>,
) -> PyResult<Out2<'py, u8>> {
    let (x, edges) = (dense(&x)?, dense(&edges)?);
    matrix(py, call(py, threads, |exec| trees::bins(x, edges, exec))?, [x.rows, x.columns])
}
