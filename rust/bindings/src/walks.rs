use graphgait_core::pattern::{self, Catalog};
use graphgait_core::walk::{self, Law, Starts, random_walks};
use pyo3::prelude::*;

use crate::arrays::{In, In2, Out, Out2, dense, matrix, slice, vector};
use crate::call::{call, to_python};
use crate::graph::Csr;

/// A graph's events, for temporal walks.
#[pyclass(frozen, module = "graphgait._native")]
pub struct Timeline(pub walk::Timeline);

#[pymethods]
impl Timeline {
    #[new]
    fn new(
        py: Python,
        num_nodes: usize,
        ends: (In<i32>, In<i32>),
        moments: In<i64>,
        weights: Option<In<f64>>,
    ) -> PyResult<Self> {
        let (ends, moments) = ((slice(&ends.0)?, slice(&ends.1)?), slice(&moments)?);
        let weights = weights.as_ref().map(slice).transpose()?;
        call(py, Some(1), |_| walk::Timeline::new(num_nodes, ends, moments, weights)).map(Self)
    }
}

/// A timeline, or the graphs of a metapath's relations.
#[derive(FromPyObject)]
pub enum Route {
    Temporal(Py<Timeline>),
    Metapath(Vec<Py<Csr>>),
}

impl Route {
    pub fn borrowed(&self) -> walk::Route<'_> {
        match self {
            Self::Temporal(timeline) => walk::Route::Temporal(&timeline.get().0),
            Self::Metapath(legs) => {
                walk::Route::Metapath(legs.iter().map(|leg| &leg.get().0).collect())
            }
        }
    }
}

/// A whole set of walks, of which any rows can be asked for.
#[pyclass(frozen, module = "graphgait._native")]
pub struct Walks {
    pub graph: Py<Csr>,
    pub law: Law<'static>,
    /// With the self-loops, and without.
    routes: Option<[Route; 2]>,
    pub per_start: usize,
    nodes: Option<Vec<i64>>,
    pub threads: Option<usize>,
}

impl Walks {
    fn with_law<T>(&self, skip_loops: bool, work: impl FnOnce(Law) -> T) -> T {
        let route = self.routes.as_ref().map(|both| both[usize::from(skip_loops)].borrowed());
        work(Law { route: route.as_ref(), ..self.law })
    }

    fn starts(&self) -> Starts<'_> {
        Starts { nodes: self.nodes.as_deref(), per_start: self.per_start }
    }
}

type DistributionOut<'py> = (Out<'py, i64>, Out<'py, i32>, Out<'py, f64>, Out<'py, u64>);

#[pymethods]
impl Walks {
    #[new]
    fn new(
        graph: Py<Csr>,
        law: (usize, f64, f64, u64, bool, Option<[Route; 2]>),
        starts: Option<In<i64>>,
        per_start: usize,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let (length, p, q, seed, skip_loops, routes) = law;
        let nodes = starts.as_ref().map(slice).transpose()?.map(<[i64]>::to_vec);
        let law = Law { length, p, q, seed, skip_loops, route: None };
        let walks = Self { graph, law, routes, per_start, nodes, threads };
        walks
            .with_law(skip_loops, |law| law.check())
            .and_then(|()| walks.starts().check(&walks.graph.get().0))
            .map_err(to_python)?;
        Ok(walks)
    }

    /// The walks of rows `start..stop`.
    fn rows<'py>(&self, py: Python<'py>, start: usize, stop: usize) -> PyResult<Out2<'py, i32>> {
        let graph = &self.graph.get().0;
        let walks = call(py, self.threads, |exec| {
            self.with_law(self.law.skip_loops, |law| {
                random_walks(graph, law, self.starts(), start..stop, exec)
            })
        })?;
        matrix(py, walks, [stop - start, self.law.length])
    }

    /// The pattern shares of starts `start..stop` in CSR, and the count of each pattern.
    fn distribution<'py>(
        &self,
        py: Python<'py>,
        start: usize,
        stop: usize,
    ) -> PyResult<DistributionOut<'py>> {
        let graph = &self.graph.get().0;
        let found = call(py, self.threads, |exec| {
            self.with_law(true, |law| {
                pattern::walk_distribution(graph, law, self.starts(), start..stop, exec)
            })
        })?;
        Ok((
            vector(py, found.indptr),
            vector(py, found.columns),
            vector(py, found.shares),
            vector(py, found.totals),
        ))
    }
}

#[pyfunction]
pub fn anonymize<'py>(
    py: Python<'py>,
    walks: In2<i32>,
    threads: Option<usize>,
) -> PyResult<Out2<'py, i32>> {
    let walks = dense(&walks)?;
    let labels = call(py, threads, |exec| pattern::anonymize(walks.values, walks.columns, exec))?;
    matrix(py, labels, [walks.rows, walks.columns])
}

#[pyfunction]
pub fn pattern_count(length: usize) -> PyResult<usize> {
    Ok(Catalog::new(length).map_err(to_python)?.count())
}

#[pyfunction]
pub fn patterns(py: Python<'_>, length: usize) -> PyResult<Out2<'_, i32>> {
    let catalog = Catalog::new(length).map_err(to_python)?;
    matrix(py, call(py, Some(1), |_| Ok(catalog.patterns()))?, [catalog.count(), length])
}
