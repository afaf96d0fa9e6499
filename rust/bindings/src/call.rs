//! Calling the core: without the GIL, open to Ctrl-C, and with errors as Python's own types.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use graphgait_core::{Error, Exec, Result, memory, simd};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    graphgait._native,
    CellError,
    PyValueError,
    "A field that should be a number is not. The arguments are the message and the column."
);

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Line { column: Some(column), .. } => CellError::new_err((error.to_string(), column)),
        Error::Invalid(_) | Error::Line { .. } => PyValueError::new_err(error.to_string()),
        Error::TooLarge { .. } => PyMemoryError::new_err(error.to_string()),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Io(error) => error.into(),
    }
}

/// Runs `work` with the GIL released.
pub fn call<T: Send>(
    py: Python,
    threads: Option<usize>,
    work: impl FnOnce(&Exec) -> Result<T> + Send,
) -> PyResult<T> {
    call_reporting(py, threads, None, work)
}

/// The same, calling `progress(done, total)` now and then.
pub fn call_reporting<T: Send>(
    py: Python,
    threads: Option<usize>,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Exec) -> Result<T> + Send,
) -> PyResult<T> {
    let raised = OnceLock::new();
    let poll = |done: usize, total: usize| {
        let outcome = Python::attach(|py| {
            py.check_signals()?;
            progress.map(|report| report.call1(py, (done, total)).map(drop)).transpose()
        });
        outcome.map_err(|error| raised.set(error)).is_err()
    };
    // The default reads the environment, which Python changes only while it holds the GIL.
    let threads = threads.or_else(|| Some(available_threads()));
    // A panic would reach Python as a BaseException, which `except Exception` misses.
    let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(|| work(&Exec::new(threads, &poll)))));
    match (raised.into_inner(), outcome) {
        (Some(error), _) => Err(error),
        (None, Ok(result)) => result.map_err(to_python),
        (None, Err(_)) => Err(PyRuntimeError::new_err(
            "graphgait's kernel failed; unless an input was changed during the call, this is a bug",
        )),
    }
}

/// Raises MemoryError if the machine cannot hold this many bytes.
#[pyfunction]
pub fn ensure_memory(bytes: f64, what: &str) -> PyResult<()> {
    memory::ensure(bytes, "").map_err(|error| PyMemoryError::new_err(format!("{what}{error}")))
}

/// The bytes that this process could take now without swapping.
#[pyfunction]
pub fn memory_available() -> f64 {
    memory::available()
}

/// The bytes that this process may use.
#[pyfunction]
pub fn memory_capacity() -> f64 {
    memory::capacity()
}

/// The cores that this process may use, and at most `OMP_NUM_THREADS`.
#[pyfunction]
pub fn available_threads() -> usize {
    graphgait_core::available_threads()
}

#[pyfunction]
pub fn simd_levels() -> Vec<&'static str> {
    simd::available()
}

#[pyfunction]
pub fn force_simd(level: &str) -> PyResult<()> {
    simd::force(level).map_err(to_python)
}
