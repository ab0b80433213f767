//! A table in memory.

use std::collections::HashSet;

use ndarray::{ArrayView1, ArrayView2};

use super::error::FrameError;
use super::file::TableFile;
use super::names::{advice_for_unknown_name, find_name};
use super::series::Series;
use super::{Column, Request, Table, TableError};

/// A table in memory: named columns of one length, each of numbers, dates, times, categories or text.
///
/// ```
/// use fseb_table::{Frame, Kind, Series};
///
/// let frame = Frame::new([
///     Series::categories("island", [Some("Dream"), None, Some("Biscoe")]),
///     Series::numbers("mass", [Some(3750.0), Some(3800.0), None]),
///     Series::dates("seen", [13_828.0, 13_833.0, 13_833.0]),
/// ])?;
/// assert_eq!(frame.rows(), 3);
/// assert_eq!(frame.column("seen")?.kind(), Kind::Date);
/// # Ok::<(), fseb_table::FrameError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Frame {
    pub(super) columns: Vec<Series>,
    pub(super) lines: Vec<usize>,
}

impl Frame {
    /// Makes a frame of columns that have the same length and different names.
    pub fn new(columns: impl IntoIterator<Item = Series>) -> Result<Self, FrameError> {
        let columns: Vec<_> = columns.into_iter().collect();
        let expected = columns.first().map_or(0, Series::rows);
        let mut names = HashSet::new();
        for series in &columns {
            if series.rows() != expected {
                return Err(FrameError::Length { column: series.name.clone(), found: series.rows(), expected });
            }
            if !names.insert(series.name()) {
                return Err(FrameError::RepeatedName { column: series.name.clone() });
            }
        }
        Ok(Self { columns, lines: (0..expected).collect() })
    }

    /// Makes a frame of `[rows, columns]` of numbers, in which NaN is a missing value. The columns are named `column1`,
    /// `column2` and so on.
    pub fn from_array<T: Copy + Into<f64>>(numbers: ArrayView2<T>) -> Self {
        let series_of = |(column, number): (ArrayView1<T>, usize)| {
            Series::numbers(format!("column{number}"), column.iter().map(|&value| -> f64 { value.into() }))
        };
        Self {
            columns: numbers.columns().into_iter().zip(1..).map(series_of).collect(),
            lines: (0..numbers.nrows()).collect(),
        }
    }

    /// Adds a column, such as a target, which must be as long as the others and have a new name.
    pub fn with_column(mut self, series: Series) -> Result<Self, FrameError> {
        self.columns.push(series);
        Self::new(self.columns)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The line of its file on which each row began. A frame that was made in memory has the indices of its rows.
    pub fn lines(&self) -> &[usize] {
        &self.lines
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Series] {
        &self.columns
    }

    /// Takes the frame apart into its columns.
    pub fn into_columns(self) -> Vec<Series> {
        self.columns
    }

    /// The index of the column of this name. Letter case, spaces, underscores, hyphens and dots count only
    /// where two columns differ by no more.
    pub fn find(&self, name: &str) -> Result<usize, FrameError> {
        let names: Vec<_> = self.columns.iter().map(Series::name).collect();
        find_name(&names, name)
            .ok_or_else(|| FrameError::NoColumn { column: name.into(), advice: advice_for_unknown_name(&names, name) })
    }

    /// The column that [`find`](Self::find) finds.
    pub fn column(&self, name: &str) -> Result<&Series, FrameError> {
        Ok(&self.columns[self.find(name)?])
    }

    /// Adds the rows of a frame that has columns of the same kinds in the same order. After an error, nothing has changed.
    pub fn append(&mut self, other: Self) -> Result<(), FrameError> {
        if other.columns.len() != self.columns.len() {
            return Err(FrameError::Width { found: other.columns.len(), expected: self.columns.len() });
        }
        if let Some((ours, theirs)) = self.columns.iter().zip(&other.columns).find(|(a, b)| a.kind != b.kind) {
            return Err(FrameError::Kind { column: theirs.name.clone(), found: theirs.kind, wanted: ours.kind });
        }
        for (ours, theirs) in self.columns.iter_mut().zip(other.columns) {
            ours.append(theirs);
        }
        self.lines.extend(other.lines);
        Ok(())
    }
}

impl TableFile {
    /// These columns, whole, with their kinds. A column that is requested twice is in the frame twice.
    pub fn read_frame(&self, requests: &[Request]) -> Result<Frame, TableError> {
        let Table { lines, columns } = self.read_all(requests)?;
        let mut series = Vec::new();
        for (Column { name, values, .. }, request) in columns.into_iter().zip(requests) {
            series.push(Series { name, kind: request.kind, notation: request.notation, values, guess: None });
        }
        Ok(Frame { columns: series, lines })
    }
}
