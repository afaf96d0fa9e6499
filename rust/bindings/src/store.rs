use std::path::PathBuf;

use graphgait_core::Error;
use graphgait_core::graph::Graph;
use graphgait_core::store::{self, Array, Dtype};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{In, Out, slice, view};
use crate::call::call;
use crate::graph::Csr;

/// A name, a NumPy type's name, a shape and the bytes.
type ArrayIn<'py> = (String, String, Vec<usize>, In<'py, u8>);
type ArrayOut<'py> = (String, &'static str, Vec<usize>, Out<'py, u8>);

const TYPES: [(&str, Dtype); 6] = [
    ("uint8", Dtype::U8),
    ("int32", Dtype::I32),
    ("int64", Dtype::I64),
    ("float16", Dtype::F16),
    ("float32", Dtype::F32),
    ("float64", Dtype::F64),
];

fn unsupported(dtype: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(format!("graphgait files hold no arrays of type {dtype}"))
}

fn to_arrays<'a>(arrays: &'a [ArrayIn]) -> PyResult<Vec<Array<'a>>> {
    let convert = |(name, dtype, shape, bytes): &'a ArrayIn| {
        let dtype =
            TYPES.iter().find(|known| known.0 == dtype).ok_or_else(|| unsupported(dtype))?.1;
        Ok(Array { name, dtype, shape, bytes: slice(bytes)? })
    };
    arrays.iter().map(convert).collect()
}

#[pyfunction]
pub fn write_arrays(
    py: Python,
    path: PathBuf,
    description: &str,
    arrays: Vec<ArrayIn>,
) -> PyResult<()> {
    let arrays = to_arrays(&arrays)?;
    call(py, None, |exec| store::write(&path, description, &arrays, exec))
}

#[pyfunction]
pub fn checksum(py: Python, description: &str, arrays: Vec<ArrayIn>) -> PyResult<String> {
    let arrays = to_arrays(&arrays)?;
    call(py, None, |exec| store::checksum(description, &arrays, exec))
}

/// An open, verified file.
#[pyclass(frozen, module = "graphgait._native")]
pub struct Stored(store::Stored);

#[pymethods]
impl Stored {
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        call(py, None, |exec| store::Stored::open(&path, exec).map(Self))
    }

    #[getter]
    fn description(&self) -> &str {
        self.0.description()
    }

    /// Every array, as a view of the file's bytes.
    fn arrays<'py>(this: &Bound<'py, Self>) -> PyResult<Vec<ArrayOut<'py>>> {
        let convert = |array: Array| {
            let dtype = TYPES
                .iter()
                .find(|known| known.1 == array.dtype)
                .ok_or_else(|| unsupported(array.dtype))?
                .0;
            // SAFETY: the mapping lives as long as this frozen object.
            Ok((array.name.to_owned(), dtype, array.shape.to_vec(), unsafe {
                view(array.bytes, this)
            }?))
        };
        this.get().0.arrays().into_iter().map(convert).collect()
    }

    fn graph(&self, py: Python, directed: bool, mapped: bool) -> PyResult<Csr> {
        call(py, None, |exec| {
            let missing = || Error::Invalid("the file holds no graph".into());
            let indptr = self.0.buffer("indptr", Dtype::I64, mapped, exec)?.ok_or_else(missing)?;
            let indices =
                self.0.buffer("indices", Dtype::I32, mapped, exec)?.ok_or_else(missing)?;
            let weights = self.0.buffer("weights", Dtype::F64, mapped, exec)?;
            Graph::from_csr(indptr, indices, weights, directed, exec).map(Csr)
        })
    }
}
