//! Between NumPy arrays and slices, without copies.

use bytemuck::Pod;
use graphgait_core::products::{Dense, Sparse};
use numpy::ndarray::{ArrayView1, Dimension};
use numpy::prelude::*;
use numpy::{
    Element, PyArray1, PyArray2, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2,
    PyReadwriteArray2,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub type In<'py, T> = PyReadonlyArray1<'py, T>;
pub type In2<'py, T> = PyReadonlyArray2<'py, T>;
pub type Out<'py, T> = Bound<'py, PyArray1<T>>;
pub type Out2<'py, T> = Bound<'py, PyArray2<T>>;
/// A CSR matrix: `indptr`, `indices`, `data` and the number of columns.
pub type SparseIn<'py, T> = (In<'py, i64>, In<'py, i32>, In<'py, T>, usize);

/// The elements in C order, as a type of the same size: the core's indices are unsigned.
pub fn slice<'a, T: Element + Pod, U: Pod, D: Dimension>(
    array: &'a PyReadonlyArray<T, D>,
) -> PyResult<&'a [U]> {
    if array.is_empty() {
        return Ok(&[]);
    }
    require_c_order(array.is_c_contiguous() && array.data().is_aligned())?;
    Ok(bytemuck::cast_slice(array.as_slice()?))
}

pub fn slice_mut<'a>(array: &'a mut PyReadwriteArray2<f32>) -> PyResult<&'a mut [f32]> {
    require_c_order(array.is_c_contiguous() && array.data().is_aligned())?;
    Ok(array.as_slice_mut()?)
}

/// NumPy's own conversion to a slice would accept Fortran order.
fn require_c_order(holds: bool) -> PyResult<()> {
    if holds {
        Ok(())
    } else {
        Err(PyValueError::new_err("the array must be aligned and in C order"))
    }
}

pub fn dense<'a, T: Element + Pod, U: Pod>(array: &'a In2<T>) -> PyResult<Dense<'a, U>> {
    Ok(Dense { values: slice(array)?, rows: array.shape()[0], columns: array.shape()[1] })
}

pub fn sparse<'a, T: Element + Pod>(
    (indptr, indices, values, columns): &'a SparseIn<T>,
) -> PyResult<Sparse<'a, T>> {
    Ok(Sparse {
        indptr: slice(indptr)?,
        indices: slice(indices)?,
        values: slice(values)?,
        columns: *columns,
    })
}

/// Hands a vector over to NumPy.
pub fn vector<T: Pod, U: Element + Pod>(py: Python<'_>, values: Vec<T>) -> Out<'_, U> {
    PyArray1::from_vec(py, bytemuck::cast_vec(values))
}

pub fn matrix<T: Pod, U: Element + Pod>(
    py: Python<'_>,
    values: Vec<T>,
    shape: [usize; 2],
) -> PyResult<Out2<'_, U>> {
    vector(py, values).reshape(shape)
}

/// A read-only view, which keeps `owner` alive. NumPy refuses to make it writable again.
///
/// # Safety
/// `values` must stay in place and unchanged for as long as `owner` lives.
pub unsafe fn view<'py, T: Pod, U: Element + Pod>(
    values: &[T],
    owner: &Bound<'py, PyAny>,
) -> PyResult<Out<'py, U>> {
    let values = ArrayView1::from(bytemuck::cast_slice::<T, U>(values));
    // SAFETY: the caller's promise.
    let array = unsafe { PyArray1::borrow_from_array(&values, owner.clone()) };
    array.call_method1("setflags", (false,))?;
    Ok(array)
}
