//! The samplers and products that the encoders use.

use graphgait_core::products;
use graphgait_core::sample::{self, Receptive};
use pyo3::prelude::*;

use crate::arrays::{In, In2, Out, Out2, SparseIn, dense, matrix, slice, sparse, vector};
use crate::call::call;
use crate::graph::Csr;
use crate::walks::Walks;

#[pyfunction]
pub fn sparse_times_dense<'py>(
    py: Python<'py>,
    a: SparseIn<f32>,
    x: In2<f32>,
    threads: Option<usize>,
) -> PyResult<Out2<'py, f32>> {
    let (a, x) = (sparse(&a)?, dense(&x)?);
    let product = call(py, threads, |exec| products::sparse_times_dense(a, x, exec))?;
    matrix(py, product, [a.indptr.len() - 1, x.columns])
}

#[pyfunction]
pub fn gated_sum<'py>(
    py: Python<'py>,
    a: (In2<f32>, In<i32>),
    b: (In2<f32>, In<i32>),
    into: (usize, In<i32>),
    threads: Option<usize>,
) -> PyResult<Out2<'py, f32>> {
    let (a, b) = ((dense(&a.0)?, slice(&a.1)?), (dense(&b.0)?, slice(&b.1)?));
    let into = (into.0, slice(&into.1)?);
    matrix(
        py,
        call(py, threads, |exec| products::gated_sum(a, b, into, exec))?,
        [into.0, a.0.columns],
    )
}

#[pyfunction]
pub fn receptive_terms<'py>(
    py: Python<'py>,
    walks: &Walks,
    nodes: In<i64>,
    sample: Option<(usize, u64)>,
    radius: Option<usize>,
) -> PyResult<(Out<'py, i32>, Out<'py, i32>, Out<'py, i32>)> {
    let (graph, nodes) = (&walks.graph.get().0, slice(&nodes)?);
    let receptive = Receptive { walks_per_node: walks.per_start, sample, radius };
    let terms = call(py, walks.threads, |exec| {
        sample::receptive_terms(graph, walks.law, receptive, nodes, exec)
    })?;
    Ok((vector(py, terms.owners), vector(py, terms.members), vector(py, terms.patterns)))
}

#[pyfunction]
pub fn pattern_triples<'py>(
    py: Python<'py>,
    shares: SparseIn<f64>,
    mean: In<f64>,
    count: usize,
    seed: u64,
) -> PyResult<Out2<'py, i32>> {
    let (shares, mean) = (sparse(&shares)?, slice(&mean)?);
    let triples = call(py, Some(1), |_| sample::pattern_triples(shares, mean, count, seed))?;
    let shape = [triples.len(), 3];
    matrix(py, triples.into_flattened(), shape)
}

#[pyfunction]
pub fn sample_arcs<'py>(
    py: Python<'py>,
    graph: &Csr,
    nodes: In<i64>,
    fanout: usize,
    seed: u64,
    threads: Option<usize>,
) -> PyResult<(Out<'py, i64>, Out<'py, i64>)> {
    let nodes = slice(&nodes)?;
    let (starts, arcs) =
        call(py, threads, |exec| sample::sample_arcs(&graph.0, nodes, fanout, seed, exec))?;
    Ok((vector(py, starts), vector(py, arcs)))
}

#[pyfunction]
pub fn relabel<'py>(
    py: Python<'py>,
    targets: In<i64>,
    members: In<i32>,
) -> PyResult<(Out<'py, i64>, Out<'py, i32>)> {
    let (targets, members) = (slice(&targets)?, slice(&members)?);
    let (nodes, numbers) = call(py, Some(1), |exec| sample::relabel(targets, members, exec))?;
    Ok((vector(py, nodes), vector(py, numbers)))
}
