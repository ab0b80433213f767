//! Writing the rows of `fseb predict` and `fseb audit`, in any format and to any place.

mod csv_rows;
mod json_rows;
mod parquet_rows;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fseb::rows::{Cell, Column, ColumnKind, Digits};
use tempfile::TempPath;

pub(crate) use self::json_rows::json;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum OutputFormat {
    Csv,
    Jsonl,
    Parquet,
}

#[derive(Debug, clap::Args)]
pub(crate) struct OutputFlags {
    /// The file to write, in place of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The format to write [default: as the name of --out ends, or else csv]
    #[arg(long)]
    format: Option<OutputFormat>,
    /// Replace the file of --out, if it is there
    #[arg(long, requires = "out")]
    force: bool,
}

type Sink = BufWriter<Box<dyn Write + Send>>;

trait RowWriter {
    /// Writes one cell for each column.
    fn write(&mut self, cells: &[Cell]) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// Rows on their way out. A file appears only once it is whole.
pub(crate) struct Output {
    rows: Box<dyn RowWriter>,
    /// The file that is being written, and the name that it will get.
    file: Option<(TempPath, PathBuf)>,
}

impl OutputFlags {
    /// The name `-` stands for standard output.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.out.as_deref().filter(|&path| path != "-")
    }

    pub(crate) fn format(&self) -> OutputFormat {
        self.format.unwrap_or(match self.out.as_deref().map(extension).unwrap_or_default().as_str() {
            "jsonl" | "ndjson" | "json" => OutputFormat::Jsonl,
            "parquet" | "pq" => OutputFormat::Parquet,
            _ => OutputFormat::Csv,
        })
    }

    /// Refuses to lose a file, before any work is done.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(path) = self.file() else { return Ok(()) };
        if path.exists() && !path.is_file() {
            bail!(
                "{}: this is not a file\n  help: choose another --out, or leave it out for standard output",
                path.display()
            );
        }
        if path.exists() && !self.force {
            bail!(
                "{}: the file is already there\n  help: choose another --out, or replace it with --force",
                path.display()
            );
        }
        if self.format.is_none() && ["gz", "xlsx", "tsv"].contains(&extension(path).as_str()) {
            bail!(fseb::Error::Setting("--out writes .csv, .jsonl and .parquet files; name one of those".into()));
        }
        Ok(())
    }

    /// `classes` are all the names that a cell of names can hold.
    pub(crate) fn begin(&self, columns: &[Column], classes: &[String]) -> Result<Output> {
        let (sink, file): (Box<dyn Write + Send>, _) = match self.file() {
            None => (Box::new(std::io::stdout()), None),
            Some(path) => {
                let (file, temporary) = file_beside(path).with_context(|| path.display().to_string())?;
                (Box::new(file), Some((temporary, path.to_owned())))
            }
        };
        let sink = BufWriter::with_capacity(1 << 16, sink);
        let rows: Box<dyn RowWriter> = match self.format() {
            OutputFormat::Csv => Box::new(csv_rows::CsvRows::begin(sink, columns, classes)?),
            OutputFormat::Jsonl => Box::new(json_rows::JsonRows::begin(sink, columns)),
            OutputFormat::Parquet => Box::new(parquet_rows::ParquetRows::begin(sink, columns)?),
        };
        Ok(Output { rows, file })
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Makes a hidden file in the folder of `path`, with the permissions that `path` has or would get.
fn file_beside(path: &Path) -> std::io::Result<(std::fs::File, TempPath)> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let made = tempfile::Builder::new().prefix(".fseb-").make_in(folder, |path| std::fs::File::create_new(path))?;
    if let Ok(old) = path.metadata() {
        made.as_file().set_permissions(old.permissions())?;
    }
    Ok(made.into_parts())
}

impl Output {
    pub(crate) fn write(&mut self, cells: &[Cell]) -> Result<()> {
        self.rows.write(cells)
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.rows.finish()?;
        let Some((temporary, path)) = self.file else { return Ok(()) };
        temporary.persist(&path).with_context(|| path.display().to_string())
    }
}
