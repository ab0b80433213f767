use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::body::Layout;
use super::cell::Marks;
use super::columns::Builder;
use super::delimited::MAX_RECORD_BYTES;
use super::error::{Problem, quoted};
use super::header::Header;
use super::names::{advice_for_unknown_name, find_name};
use super::source::{Source, plain_copy};
use super::survey::{Survey, survey_rows};
use super::{Column, Decimal, Format, Frame, Request, Series, Table, TableError};

/// A file whose layout is known and whose columns have been surveyed. It is CSV, TSV, xlsx, JSON Lines or, with the
/// feature `parquet`, Parquet, and it may be packed with gzip.
///
/// It is read in constant memory however long it is, but for the sheet of a workbook, which is held whole.
#[derive(Debug)]
pub struct TableFile {
    pub(super) path: PathBuf,
    pub(super) format: Format,
    pub(super) header: Header,
    pub(super) surveys: Vec<Survey>,
    source: Source,
    marks: Marks,
    rows: usize,
    notes: Vec<String>,
    /// The copy that is read in place of a pipe or a packed file.
    _copy: Option<NamedTempFile>,
}

impl TableFile {
    /// Opens a file by its content, whatever its extension. `expected` are names that its header probably has, which
    /// help to tell it from a title.
    pub fn open(path: impl AsRef<Path>, format: &Format, expected: &[&str]) -> Result<Self, TableError> {
        Self::survey(path.as_ref(), format, expected, super::MAX_CELL_BYTES)
            .map_err(|problem| problem.of(path.as_ref()))
    }

    /// Opens a file as [`open`](Self::open) does, but lets a cell have up to 16 MiB, as a whole document may.
    pub fn open_with_long_cells(
        path: impl AsRef<Path>,
        format: &Format,
        expected: &[&str],
    ) -> Result<Self, TableError> {
        Self::survey(path.as_ref(), format, expected, MAX_RECORD_BYTES).map_err(|problem| problem.of(path.as_ref()))
    }

    fn survey(path: &Path, format: &Format, expected: &[&str], most_cell_bytes: usize) -> Result<Self, Problem> {
        let copy = plain_copy(path)?;
        let source = Source::open(copy.as_ref().map_or(path, NamedTempFile::path), format, expected)?;
        let header = source.header(format, expected)?;
        let mut format = format.clone();
        if source.layout() == Layout::Typed {
            format.decimal = Some(Decimal::Point);
        }

        let marks = Marks::new(&format);
        let mut body = source.body(&header)?;
        let (surveys, rows) = survey_rows(&mut body, &header, &marks, most_cell_bytes)?;
        let notes = [source.notes(), body.skipped.notes(&header)].concat();
        drop(body);
        Ok(Self { path: path.into(), format, header, surveys, source, marks, rows, notes, _copy: copy })
    }

    /// The path that it was opened with.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The names of the columns.
    pub fn names(&self) -> Vec<&str> {
        self.header.columns.iter().map(|column| column.0.as_str()).collect()
    }

    /// How the file is written, in words, such as `UTF-8, separated by ';'`.
    pub fn dialect(&self) -> String {
        self.source.dialect()
    }

    /// Says in words what of the file is not read as rows and cells.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The first mark, other than a blank, that was taken for a missing value in the column at this index.
    pub fn missing_mark(&self, column: usize) -> Option<&str> {
        self.surveys.get(column)?.missing.first.as_ref().map(|first| first.1.as_str())
    }

    /// Whether the column at this index has dates or times as text, and none of them has an offset from UTC.
    pub fn lacks_utc_offsets(&self, column: usize) -> bool {
        let has_times = |survey: &&Survey| survey.dates.all.count + survey.times.count > 0;
        self.surveys.get(column).filter(has_times).is_some_and(|survey| survey.utc_offsets.is_empty())
    }

    /// The offsets from UTC, in minutes, of the times in the column at this index. They are in the order in which they
    /// first appear.
    pub fn utc_offsets(&self, column: usize) -> &[i16] {
        self.surveys.get(column).map_or(&[], |survey| &survey.utc_offsets)
    }

    /// The index of the column of this name. Letter case, spaces, underscores, hyphens and dots count only
    /// where two columns differ by no more.
    pub fn find(&self, name: &str) -> Result<usize, TableError> {
        let names = self.names();
        find_name(&names, name).ok_or_else(|| {
            let problem = Problem::new(format!("there is no column {}", quoted(name)));
            problem.help(advice_for_unknown_name(&names, name)).of(&self.path)
        })
    }

    /// These columns, in chunks of at most `rows` rows.
    pub fn read(
        &self,
        requests: &[Request],
        rows: usize,
    ) -> Result<impl Iterator<Item = Result<Table, TableError>> + Send + use<'_>, TableError> {
        let place = |request: &Request| self.header.columns.get(request.column).map(|column| (*request, column));
        let columns: Vec<_> = requests
            .iter()
            .map(place)
            .collect::<Option<_>>()
            .ok_or_else(|| Problem::new("a request is for a column of another file").of(&self.path))?;
        let (mut body, rows) = (self.source.body(&self.header).map_err(|problem| problem.of(&self.path))?, rows.max(1));
        Ok(std::iter::from_fn(move || {
            let mut builders: Vec<_> =
                columns.iter().map(|column| Builder::new(column.0, rows.min(self.rows))).collect();
            let mut lines = Vec::new();
            for record in body.by_ref().take(rows) {
                let record = match record {
                    Ok(record) => record,
                    Err(problem) => return Some(Err(problem.of(&self.path))),
                };
                for (builder, (_, (_, place))) in builders.iter_mut().zip(&columns) {
                    builder.push(record.cell(*place), &self.marks);
                }
                lines.push(record.line);
            }
            let columns = builders.into_iter().zip(&columns);
            let columns = columns.map(|(builder, (_, (name, _)))| builder.into_column(name));
            (!lines.is_empty()).then(|| Ok(Table { lines, columns: columns.collect() }))
        }))
    }

    /// These columns, whole. A table without rows is an error.
    pub fn read_all(&self, requests: &[Request]) -> Result<Table, TableError> {
        let empty = || Err(Problem::new("the table has a header but no rows").of(&self.path));
        self.read(requests, usize::MAX)?.next().unwrap_or_else(empty)
    }

    /// These columns, whole, with their kinds. A column that is requested twice is in the frame twice.
    pub fn read_frame(&self, requests: &[Request]) -> Result<Frame, TableError> {
        let Table { lines, columns } = self.read_all(requests)?;
        let mut series = Vec::new();
        for (Column { name, values, .. }, request) in columns.into_iter().zip(requests) {
            series.push(Series { name, kind: request.kind, notation: request.notation, values });
        }
        Ok(Frame { columns: series, lines })
    }

    pub(super) fn is_json(&self) -> bool {
        matches!(self.source, Source::JsonLines(_))
    }

    pub(super) fn separator(&self) -> Option<char> {
        match &self.source {
            Source::Text(text) => Some(text.separator.into()),
            _ => None,
        }
    }
}
