use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::body::Body;
use super::cell::Marks;
use super::columns::Builder;
use super::delimited::Delimited;
use super::error::{Problem, quoted};
use super::header::Header;
use super::names::{advice_for_unknown_name, find_name};
use super::survey::Survey;
use super::workbook::Sheet;
use super::{Column, Format, Frame, Record, Records, Request, Series, Table, TableError};

/// A CSV, TSV or xlsx file whose layout is known and whose columns have been surveyed.
///
/// A text file is read in constant memory, however long it is. The sheet of a workbook is held whole.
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
    /// The copy of a pipe, which cannot be read twice.
    _spool: Option<NamedTempFile>,
}

#[derive(Debug)]
enum Source {
    Text(Delimited),
    Sheet(Sheet),
}

impl Source {
    fn open(path: &Path, format: &Format, expected: &[&str]) -> Result<Self, Problem> {
        let mut magic = Vec::new();
        File::open(path)?.take(4).read_to_end(&mut magic)?;
        match magic[..] {
            [b'P', b'K', 3, 4] => {
                Sheet::open(path, format.sheet.as_deref(), expected.first().copied()).map(Self::Sheet)
            }
            [0xd0, 0xcf, ..] => {
                Err(Problem::new("this is an old or encrypted Excel file").help("save it as CSV or xlsx"))
            }
            [0x1f, 0x8b, ..] => Err(Problem::new("the file is compressed").help("unpack it with gunzip")),
            _ => Delimited::open(path, format).map(Self::Text),
        }
    }

    fn records(&self) -> Result<Records<'_>, Problem> {
        match self {
            Self::Text(text) => text.records(),
            Self::Sheet(sheet) => Ok(Box::new(sheet.records.iter().cloned().map(Ok))),
        }
    }

    fn body<'a>(&'a self, header: &'a Header) -> Result<Body<'a>, Problem> {
        Ok(Body::new(self.records()?, header, matches!(self, Self::Sheet(_))))
    }
}

impl TableFile {
    /// Opens a file by its content, whatever its extension. `expected` are names that its header probably has, which
    /// help to tell it from a title.
    pub fn open(path: impl AsRef<Path>, format: &Format, expected: &[&str]) -> Result<Self, TableError> {
        Self::survey(path.as_ref(), format, expected).map_err(|problem| problem.of(path.as_ref()))
    }

    fn survey(path: &Path, format: &Format, expected: &[&str]) -> Result<Self, Problem> {
        let mut spool = None;
        match path.metadata()? {
            found if found.is_dir() => return Err(Problem::new("this is a folder, not a table")),
            found if found.is_file() => {}
            _ => drop(std::io::copy(&mut File::open(path)?, spool.insert(NamedTempFile::new()?))?),
        }
        let source = Source::open(spool.as_ref().map_or(path, NamedTempFile::path), format, expected)?;
        let filled = source.records()?.filter(|record| !record.as_ref().is_ok_and(|r| r.filled().next().is_none()));
        let start: Vec<Record> =
            filled.take(200 + format.header_line.unwrap_or(0).min(10_000)).collect::<Result<_, _>>()?;
        let header = Header::find(&start, format.header_line, expected)?;

        let (marks, mut surveys, mut rows) = (Marks::new(format), vec![Survey::default(); header.columns.len()], 0);
        let mut body = source.body(&header)?;
        for record in &mut body {
            let record = record?;
            for (survey, (_, place)) in surveys.iter_mut().zip(&header.columns) {
                survey.add(record.cell(*place), record.line, &marks);
            }
            rows += 1;
        }
        let notes = body.skipped.notes(&header);
        drop(body);
        Ok(Self {
            path: path.into(),
            format: format.clone(),
            header,
            surveys,
            source,
            marks,
            rows,
            notes,
            _spool: spool,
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
        match &self.source {
            Source::Text(text) => format!("{}, separated by {:?}", text.encoding.name(), char::from(text.separator)),
            Source::Sheet(sheet) => format!("sheet {:?}", sheet.name),
        }
    }

    /// The lines that are not rows of the table, in words.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The first mark, other than a blank, that was taken for a missing value in the column at this index.
    pub fn missing_mark(&self, column: usize) -> Option<&str> {
        self.surveys.get(column)?.missing.first.as_ref().map(|first| first.1.as_str())
    }

    /// The index of the column of this name. Letter case and spacing count only where two columns differ by no more.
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
    ) -> Result<impl Iterator<Item = Result<Table, TableError>> + use<'_>, TableError> {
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
            let columns =
                columns.map(|(builder, (_, (name, _)))| Column { name: name.clone(), values: builder.values });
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
        for (Column { name, values }, request) in columns.into_iter().zip(requests) {
            series.push(Series { name, kind: request.kind, notation: request.notation, values });
        }
        Ok(Frame { columns: series, lines })
    }

    pub(super) fn separator(&self) -> Option<char> {
        match &self.source {
            Source::Text(text) => Some(text.separator.into()),
            Source::Sheet(_) => None,
        }
    }
}
