//! What the default embedding measures of a graph.

use graphgait_core::structure::{self, Louvain, Signal, Step};
use pyo3::prelude::*;

use crate::arrays::{In, In2, Out, Out2, dense, matrix, slice, vector};
use crate::call::{call, call_reporting};
use crate::graph::Csr;

/// The graph, its arcs' values, and each node's own weight and scale.
type StepIn<'py> = (Py<Csr>, Option<In<'py, f32>>, In<'py, f32>, In<'py, f32>);

#[derive(FromPyObject)]
pub enum SignalIn<'py> {
    Rows(In2<'py, f32>, In<'py, f32>),
    Marks(In<'py, i32>, In<'py, f32>),
    Signs(In<'py, u32>),
}

/// Pairs of bfloat16 values, as one word each.
#[pyfunction]
pub fn smooth<'py>(
    py: Python<'py>,
    step: StepIn,
    signal: SignalIn,
    columns: (usize, usize),
    weights: Vec<f32>,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Out2<'py, u32>> {
    let columns = columns.0..columns.1;
    let step = Step {
        graph: &step.0.get().0,
        values: step.1.as_ref().map(slice).transpose()?,
        own: slice(&step.2)?,
        scale: slice(&step.3)?,
    };
    let signal = match &signal {
        SignalIn::Rows(x, factors) => Signal::Rows(dense(x)?, slice(factors)?),
        SignalIn::Marks(columns, values) => {
            Signal::Marks { columns: slice(columns)?, values: slice(values)? }
        }
        SignalIn::Signs(words) => Signal::Signs(slice(words)?),
    };
    let words = call_reporting(py, threads, progress.as_ref(), |exec| {
        structure::smooth(step, signal, columns.clone(), &weights, exec)
    })?;
    matrix(py, words, [step.graph.num_nodes(), columns.len().div_ceil(32) * 16])
}

#[pyfunction]
pub fn partition<'py>(
    py: Python<'py>,
    graph: &Csr,
    weights: (Option<In<f32>>, In<f32>),
    most: u32,
    seed: u64,
    is_serial: bool,
    threads: Option<usize>,
) -> PyResult<Out<'py, i32>> {
    let weights = (weights.0.as_ref().map(slice).transpose()?, slice(&weights.1)?);
    let settings = Louvain { most, seed, is_serial };
    Ok(vector(
        py,
        call(py, threads, |exec| structure::partition(&graph.0, weights, settings, exec))?,
    ))
}

#[pyfunction]
pub fn clustering<'py>(
    py: Python<'py>,
    graph: &Csr,
    threads: Option<usize>,
) -> PyResult<Out<'py, f32>> {
    Ok(vector(py, call(py, threads, |exec| structure::clustering(&graph.0, exec))?))
}
