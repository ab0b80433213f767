use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::body::Layout;
use super::cell::Marks;
use super::columns::Builder;
use super::error::{Problem, quoted};
use super::header::Header;
use super::names::{advice_for_unknown_name, find_name};
use super::source::Source;
use super::survey::{Survey, survey_rows};
use super::{Format, MAX_ROW_BYTES, Request, Table, TableError};

/// A chunk of rows ends early once it has this many bytes.
const CHUNK_BYTES: usize = 2 * MAX_ROW_BYTES;

/// A file whose layout is known and whose columns have been surveyed. It is CSV, TSV, xlsx, JSON or, with the
/// feature `parquet`, Parquet or a folder of its parts. A file may be packed with gzip or zip.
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
    notes_without_cells: Vec<String>,
    /// The index of the column of each name.
    columns: HashMap<String, usize>,
}

impl TableFile {
    /// Opens a file by its content, whatever its extension. `expected` are names that its header probably has, which
    /// help to tell it from a title. The path `-` stands for standard input.
    pub fn open(path: impl AsRef<Path>, format: &Format, expected: &[&str]) -> Result<Self, TableError> {
        Self::open_with_lists(path, format, expected, None)
    }

    /// Does as [`open`](Self::open), which leaves out each column of lists in JSON or Parquet, but keeps the one that is
    /// named `lists`. Its cells are the lists as JSON, which [`split_tags`](crate::split_tags) reads.
    pub fn open_with_lists(
        path: impl AsRef<Path>,
        format: &Format,
        expected: &[&str],
        lists: Option<&str>,
    ) -> Result<Self, TableError> {
        Self::survey(path.as_ref(), format, expected, lists).map_err(|problem| problem.of(path.as_ref()))
    }

    fn survey(path: &Path, format: &Format, expected: &[&str], lists: Option<&str>) -> Result<Self, Problem> {
        let may_hold_lists = |name: &str| lists.is_some_and(|lists| find_name(&[name], lists).is_some());
        let (source, file_bytes) = Source::open(path, format, expected, &may_hold_lists)?;
        let header = source.header(format, expected)?;
        let marks = Marks::new(format);
        let mut body = source.body(&header);
        let (surveys, rows) = survey_rows(&mut body, &header, &marks, file_bytes)?;
        let notes = |quotes_cells| [source.notes(), body.skipped.notes(&header, quotes_cells)].concat();
        let [notes, notes_without_cells] = [true, false].map(notes);
        drop(body);
        let columns = header.columns.iter().map(|(name, _)| name.clone()).zip(0..).collect();
        let format = format.clone();
        Ok(Self {
            path: path.into(),
            format,
            header,
            surveys,
            source,
            marks,
            rows,
            notes,
            notes_without_cells,
            columns,
        })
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

    /// The same [`notes`](Self::notes), but with nothing quoted from a row, for a record that others will see.
    pub fn notes_without_cells(&self) -> &[String] {
        &self.notes_without_cells
    }

    /// The first mark, other than a blank, that was taken for a missing value in the column at this index.
    pub fn missing_mark(&self, column: usize) -> Option<&str> {
        self.surveys.get(column)?.missing.first.as_ref().map(|first| first.1.as_str())
    }

    /// The offsets from UTC, in minutes, of the times in the column at this index. They are in the order in which they
    /// first appear.
    pub fn utc_offsets(&self, column: usize) -> &[i16] {
        self.surveys.get(column).map_or(&[], |survey| &survey.utc_offsets)
    }

    /// The index of the column of this name. Letter case, spaces, underscores, hyphens and dots count only
    /// where two columns differ by no more.
    pub fn find(&self, name: &str) -> Result<usize, TableError> {
        if let Some(&column) = self.columns.get(name) {
            return Ok(column);
        }
        let names = self.names();
        find_name(&names, name).ok_or_else(|| {
            let problem = Problem::new(format!("there is no column {}", quoted(name)));
            problem.help(advice_for_unknown_name(&names, name)).of(&self.path)
        })
    }

    /// These columns, in chunks of at most `rows` rows. A chunk of very long rows has fewer.
    pub fn read(
        &self,
        requests: &[Request],
        rows: usize,
    ) -> Result<impl Iterator<Item = Result<Table, TableError>> + Send + use<'_>, TableError> {
        self.chunks(requests, rows.max(1), CHUNK_BYTES)
    }

    fn chunks(
        &self,
        requests: &[Request],
        rows: usize,
        most_bytes: usize,
    ) -> Result<impl Iterator<Item = Result<Table, TableError>> + Send + use<'_>, TableError> {
        let place = |request: &Request| self.header.columns.get(request.column).map(|column| (*request, column));
        let columns: Vec<_> = requests
            .iter()
            .map(place)
            .collect::<Option<_>>()
            .ok_or_else(|| Problem::new("a request is for a column of another file").of(&self.path))?;
        let mut body = self.source.body(&self.header);
        Ok(std::iter::from_fn(move || {
            let mut builders: Vec<_> =
                columns.iter().map(|column| Builder::new(column.0, rows.min(self.rows))).collect();
            let mut lines = Vec::new();
            let mut bytes = 0;
            for record in body.by_ref().take(rows) {
                let record = match record {
                    Ok(record) => record,
                    Err(problem) => return Some(Err(problem.of(&self.path))),
                };
                for (builder, (_, (_, place))) in builders.iter_mut().zip(&columns) {
                    builder.push(record.typed_cell(*place), &self.marks);
                }
                lines.push(record.line);
                bytes += record.bytes();
                if bytes >= most_bytes {
                    break;
                }
            }
            let columns = builders.into_iter().zip(&columns);
            let columns = columns.map(|(builder, (_, (name, _)))| builder.into_column(name));
            (!lines.is_empty()).then(|| Ok(Table { lines, columns: columns.collect() }))
        }))
    }

    /// These columns, whole. A table without rows is an error.
    pub fn read_all(&self, requests: &[Request]) -> Result<Table, TableError> {
        let empty = || Err(Problem::new("the table has a header but no rows").of(&self.path));
        self.chunks(requests, usize::MAX, usize::MAX)?.next().unwrap_or_else(empty)
    }

    pub(super) fn layout(&self) -> Layout {
        self.source.layout()
    }

    pub(super) fn separator(&self) -> Option<char> {
        match &self.source {
            Source::Text(text) => Some(text.separator.into()),
            _ => None,
        }
    }
}
