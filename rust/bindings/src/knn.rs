use graphgait_core::knn::{self as search, Approximation, Excluded, Metric, Neighbours, Real};
use graphgait_core::{Exec, Result};
use numpy::Element;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{In2, Out2, SparseIn, dense, matrix, slice, sparse};
use crate::call::call_reporting;

type Found<'py> = (Out2<'py, i32>, Out2<'py, f32>);
/// The metric's name, the Gaussian kernel's width and the Mahalanobis factor.
type MetricIn<'py> = (String, f64, Option<In2<'py, f64>>);

/// The rows, and any queries with what is no answer to each.
type RowsIn<'py, T> = (In2<'py, T>, Option<(In2<'py, T>, SparseIn<'py, u8>)>);

#[derive(FromPyObject)]
pub enum Rows<'py> {
    Single(RowsIn<'py, f32>),
    Double(RowsIn<'py, f64>),
}

/// Borrows the arrays for a search that can then run without the GIL.
fn prepared<'a, T: Real + Element>(
    (x, queries): &'a RowsIn<T>,
    k: usize,
    metric: Metric<'a>,
    approximation: Option<Approximation<'a>>,
) -> PyResult<impl FnOnce(&Exec) -> Result<Neighbours> + Send + 'a> {
    let x = dense::<_, T>(x)?;
    let queries = match queries {
        Some((queries, excluded)) => Some((dense(queries)?, Excluded(sparse(excluded)?))),
        None => None,
    };
    Ok(move |exec: &Exec| match queries {
        Some((queries, excluded)) => {
            search::knn_queries((x, queries), k, metric, excluded, approximation, exec)
        }
        None => search::knn(x, k, metric, approximation, exec),
    })
}

fn to_metric<'a>((name, sigma, factor): &'a MetricIn) -> PyResult<Metric<'a>> {
    Ok(match (name.as_str(), factor) {
        ("cosine", _) => Metric::Cosine,
        ("dot", _) => Metric::Dot,
        ("euclidean", _) => Metric::Euclidean,
        ("gaussian", _) => Metric::Gaussian(*sigma),
        ("mahalanobis", Some(factor)) => Metric::Mahalanobis(slice(factor)?),
        _ => return Err(PyValueError::new_err(format!("unknown metric {name:?}"))),
    })
}

fn to_arrays(py: Python<'_>, found: Neighbours, k: usize) -> PyResult<Found<'_>> {
    let shape = [found.indices.len() / k, k];
    Ok((matrix(py, found.indices, shape)?, matrix(py, found.scores, shape)?))
}

#[pyfunction]
pub fn knn<'py>(
    py: Python<'py>,
    x: Rows,
    k: usize,
    metric: MetricIn,
    approximation: Option<(f64, u64, Option<In2<i32>>)>,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Found<'py>> {
    let (metric, progress) = (to_metric(&metric)?, progress.as_ref());
    let approximation = match &approximation {
        Some((recall, seed, start)) => Some(Approximation {
            recall: *recall,
            seed: *seed,
            start: start.as_ref().map(dense).transpose()?,
        }),
        None => None,
    };
    let found = match &x {
        Rows::Single(x) => {
            call_reporting(py, threads, progress, prepared(x, k, metric, approximation)?)?
        }
        Rows::Double(x) => {
            call_reporting(py, threads, progress, prepared(x, k, metric, approximation)?)?
        }
    };
    to_arrays(py, found, k)
}

#[pyfunction]
pub fn knn_sparse<'py>(
    py: Python<'py>,
    x: SparseIn<f64>,
    queries: Option<(usize, SparseIn<u8>)>,
    k: usize,
    metric: MetricIn,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Found<'py>> {
    let (x, metric) = (sparse(&x)?, to_metric(&metric)?);
    let queries = match &queries {
        Some((first, excluded)) => Some((*first, Excluded(sparse(excluded)?))),
        None => None,
    };
    to_arrays(
        py,
        call_reporting(py, threads, progress.as_ref(), |exec| {
            search::knn_sparse(x, k, metric, queries, exec)
        })?,
        k,
    )
}
