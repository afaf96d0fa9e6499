use graphgait_core::skipgram::{self, Settings};
use graphgait_core::walk::Law;
use numpy::PyReadwriteArray2;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{In, slice_mut};
use crate::call::call_reporting;
use crate::graph::Csr;
use crate::walks::Route;

/// Read from the attributes of a `Node2Vec`.
#[derive(FromPyObject)]
pub struct Parameters {
    p: f64,
    q: f64,
    walk_length: usize,
    walks_per_node: usize,
    window: usize,
    negatives: usize,
    epochs: usize,
    learning_rate: f64,
    sample: f64,
    #[pyo3(attribute("seed_"))]
    seed: u64,
}

/// Trains the input and the output matrix in place.
#[pyfunction]
pub fn train_skipgram<'py>(
    py: Python<'py>,
    graph: (PyRef<Csr>, Option<Route>),
    model: Parameters,
    mut matrices: (PyReadwriteArray2<'py, f32>, PyReadwriteArray2<'py, f32>),
    movable: Option<In<bool>>,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<()> {
    let Parameters { p, q, seed, walks_per_node, window, negatives, epochs, sample, .. } = model;
    let (graph, route) = (&graph.0.0, graph.1.as_ref().map(Route::borrowed));
    let law =
        Law { length: model.walk_length, p, q, seed, skip_loops: false, route: route.as_ref() };
    let settings =
        Settings { walks_per_node, window, negatives, epochs, rate: model.learning_rate, sample };
    let dim = matrices.0.shape()[1];
    let matrices = (slice_mut(&mut matrices.0)?, slice_mut(&mut matrices.1)?, dim);
    let movable = movable.as_ref().map(|flags| flags.as_slice()).transpose()?;
    call_reporting(py, threads, progress.as_ref(), |exec| {
        skipgram::train(graph, law, settings, matrices, movable, exec)
    })
}
