use graphgait_core::graph::{Direction, Edges, Graph};
use graphgait_core::memory::Buffer;
use pyo3::prelude::*;

use crate::arrays::{In, Out, slice, view};
use crate::call::call;

/// A validated, immutable graph.
#[pyclass(frozen, module = "graphgait._native")]
pub struct Csr(pub Graph);

/// `None` means undirected if the edges are symmetric.
pub fn direction(directed: Option<bool>) -> Direction {
    match directed {
        Some(true) => Direction::Directed,
        Some(false) => Direction::Undirected,
        None => Direction::Infer,
    }
}

#[derive(FromPyObject)]
enum Ends<'py> {
    Narrow(In<'py, i32>, In<'py, i32>),
    Wide(In<'py, i64>, In<'py, i64>),
}

#[pymethods]
impl Csr {
    /// Copies and checks CSR arrays.
    #[new]
    fn new(
        py: Python,
        indptr: In<i64>,
        indices: In<i32>,
        weights: Option<In<f64>>,
        directed: bool,
    ) -> PyResult<Self> {
        let (indptr, indices) = (slice(&indptr)?, slice(&indices)?);
        let weights = weights.as_ref().map(slice).transpose()?;
        call(py, None, |exec| {
            let weights = weights.map(|weights| Buffer::Owned(weights.to_vec()));
            Graph::from_csr(
                Buffer::Owned(indptr.to_vec()),
                Buffer::Owned(indices.to_vec()),
                weights,
                directed,
                exec,
            )
            .map(Self)
        })
    }

    #[staticmethod]
    fn from_edges(
        py: Python,
        ends: Ends,
        weights: Option<In<f64>>,
        directed: Option<bool>,
        num_nodes: Option<usize>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let weights = weights.as_ref().map(slice).transpose()?;
        let edges = match &ends {
            Ends::Narrow(src, dst) => {
                let (src, dst) = (slice(src)?, slice(dst)?);
                call(py, threads, |exec| Edges::new::<i32>(src, dst, weights, num_nodes, exec))?
            }
            Ends::Wide(src, dst) => {
                let (src, dst) = (slice(src)?, slice(dst)?);
                call(py, threads, |exec| Edges::new::<i64>(src, dst, weights, num_nodes, exec))?
            }
        };
        call(py, threads, |exec| edges.build(direction(directed), exec).map(Self))
    }

    #[getter]
    fn num_nodes(&self) -> usize {
        self.0.num_nodes()
    }

    #[getter]
    fn num_edges(&self) -> usize {
        self.0.num_edges()
    }

    #[getter]
    fn num_loops(&self) -> usize {
        self.0.num_loops()
    }

    #[getter]
    fn directed(&self) -> bool {
        self.0.directed()
    }

    #[getter]
    fn indptr<'py>(this: &Bound<'py, Self>) -> PyResult<Out<'py, i64>> {
        // SAFETY: a frozen class never moves or changes its arrays.
        unsafe { view(this.get().0.indptr(), this) }
    }

    #[getter]
    fn indices<'py>(this: &Bound<'py, Self>) -> PyResult<Out<'py, i32>> {
        // SAFETY: as above.
        unsafe { view(this.get().0.indices(), this) }
    }

    #[getter]
    fn weights<'py>(this: &Bound<'py, Self>) -> PyResult<Option<Out<'py, f64>>> {
        // SAFETY: as above.
        this.get().0.weights().map(|weights| unsafe { view(weights, this) }).transpose()
    }
}
