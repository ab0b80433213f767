//! The columns of tables, on their way from and to Python.

use std::ops::Range;

use fseb::rows::{Cell, Column, ColumnKind, RowLayout};
use fseb::{Error, Frame, Outcome, Series};
use ndarray::Array2;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyList};

/// The name, the kind and the values of a column of inputs.
pub(crate) type InputColumn = (String, String, InputValues);
/// The name, the kind and the values of a column of results.
pub(crate) type OutputColumn = (String, String, Py<PyAny>);
/// The bytes of a matrix, its rows and its columns.
pub(crate) type Matrix = (PyBackedBytes, usize, usize);

#[derive(FromPyObject)]
pub(crate) enum InputValues {
    Numbers(PyBackedBytes),
    Strings(Vec<Option<String>>),
}

pub(crate) fn array_of((bytes, rows, columns): Matrix) -> Result<Array2<f64>, Error> {
    Array2::from_shape_vec((rows, columns), numbers_of(&bytes)).map_err(Error::other)
}

fn numbers_of(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().map(|&number| f64::from_ne_bytes(number)).collect()
}

pub(crate) fn bytes_of(numbers: impl IntoIterator<Item = f64>) -> Vec<u8> {
    numbers.into_iter().flat_map(f64::to_ne_bytes).collect()
}

/// The number of rows of a table.
pub(crate) fn rows_of(columns: &[InputColumn]) -> usize {
    match columns.first() {
        Some((_, _, InputValues::Numbers(bytes))) => bytes.len() / size_of::<f64>(),
        Some((_, _, InputValues::Strings(cells))) => cells.len(),
        None => 0,
    }
}

/// Strings of the kind `strings` become text, whose kind is yet to be found.
pub(crate) fn series_of((name, kind, values): &InputColumn, rows: Range<usize>) -> Series {
    match values {
        InputValues::Numbers(bytes) => {
            let numbers = numbers_of(&bytes[size_of::<f64>() * rows.start..size_of::<f64>() * rows.end]);
            match kind.as_str() {
                "date" => Series::dates(name, numbers),
                "time" => Series::times(name, numbers),
                "duration" => Series::durations(name, numbers),
                _ => Series::numbers(name, numbers),
            }
        }
        InputValues::Strings(cells) => {
            let cells = cells[rows].iter().map(Option::as_deref);
            if kind == "category" { Series::categories(name, cells) } else { Series::texts(name, cells) }
        }
    }
}

pub(crate) fn frame_of(columns: &[InputColumn], rows: Range<usize>) -> Result<Frame, Error> {
    Ok(Frame::new(columns.iter().map(|column| series_of(column, rows.clone())))?)
}

/// Turns rows into columns. One of numbers becomes bytes, in which NaN is a missing value, and any other a list.
pub(crate) fn to_python(py: Python<'_>, layout: &RowLayout, outcomes: &[Outcome]) -> PyResult<Vec<OutputColumn>> {
    let rows: Vec<_> = outcomes.iter().map(|outcome| layout.cells(outcome)).collect();
    let mut output = Vec::new();
    for (index, Column { name, kind }) in layout.columns().into_iter().enumerate() {
        let cells = rows.iter().map(|row| &row[index]);
        let values = if kind == ColumnKind::Number {
            let numbers = cells.map(|cell| if let Cell::Number(number, _) = cell { *number } else { f64::NAN });
            PyBytes::new(py, &bytes_of(numbers)).into_py_any(py)?
        } else {
            let objects = cells.map(|cell| object_of(py, cell)).collect::<PyResult<Vec<_>>>()?;
            PyList::new(py, objects)?.into_py_any(py)?
        };
        output.push((name, format!("{kind:?}").to_lowercase(), values));
    }
    Ok(output)
}

fn object_of(py: Python<'_>, cell: &Cell) -> PyResult<Py<PyAny>> {
    match cell {
        Cell::Missing => Ok(py.None()),
        Cell::Count(count) => count.into_py_any(py),
        Cell::Integer(number) => number.into_py_any(py),
        Cell::Number(number, _) => number.into_py_any(py),
        Cell::Boolean(value) => value.into_py_any(py),
        Cell::Text(text) => text.into_py_any(py),
        Cell::Names(names) => names.into_py_any(py),
    }
}
