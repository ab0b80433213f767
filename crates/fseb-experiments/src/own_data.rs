//! The data that a user gives to the experiment `own`.

use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fseb_photo::Listing;
use fseb_prepare::{ColumnSettings, Event, LabelledTable, Log};
use fseb_table::{TableFile, Wording};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Usage;

#[derive(Debug, clap::Args)]
pub(crate) struct DataFlags {
    /// For `own`: your table, or your folder with one folder of images for each class
    #[arg(long, value_name = "DATA")]
    data: Option<PathBuf>,
    /// The column of that table to predict
    #[arg(long, value_name = "COLUMN", requires = "data")]
    target: Option<String>,
    /// Inputs that a model should be unsure of: a table with the same columns, or a folder of images
    #[arg(long, value_name = "DATA", requires = "data")]
    outside: Option<PathBuf>,
}

/// The `setup.data` of a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OwnData {
    pub path: PathBuf,
    /// A folder of images has none.
    pub target: Option<String>,
    pub outside: Option<PathBuf>,
    /// It covers the contents of the files, so that changed data makes new runs.
    digest: String,
}

impl DataFlags {
    pub(crate) fn read(&self) -> Result<Option<OwnData>> {
        let Self { data: Some(path), target, outside } = self else { return Ok(None) };
        let mut digest = Sha256::new();
        for path in [path].into_iter().chain(outside) {
            add_contents(&mut digest, path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        let mistake = match (path.is_dir(), target) {
            (true, Some(_)) => Some("the classes of a folder of images are its folders, so leave --target out"),
            (false, None) => Some("name the column to predict with --target"),
            _ if outside.as_ref().is_some_and(|outside| outside.is_dir() != path.is_dir()) => {
                Some("--data and --outside must both be tables, or both be folders of images")
            }
            _ => None,
        };
        if let Some(mistake) = mistake {
            return Err(Usage(mistake.into()).into());
        }
        let digest = hex::encode(&digest.finalize()[..8]);
        Ok(Some(OwnData { path: path.clone(), target: target.clone(), outside: outside.clone(), digest }))
    }
}

fn add_contents(digest: &mut Sha256, path: &Path) -> Result<()> {
    let files = if path.is_dir() { Listing::of(path)?.photos } else { vec![path.into()] };
    for file in files {
        // The folders that an image is in give its class.
        digest.update(file.strip_prefix(path)?.as_os_str().as_encoded_bytes());
        let mut bytes = Vec::new();
        // An image that cannot be read is reported when the images are decoded.
        match File::open(&file).and_then(|mut file| file.read_to_end(&mut bytes)) {
            Err(error) if file == path => return Err(error.into()),
            _ => digest.update(bytes),
        }
    }
    Ok(())
}

impl OwnData {
    /// Reads the table as `fseb train` does, with any outside rows beside it.
    pub(crate) fn table(&self, log: &Log) -> Result<LabelledTable> {
        let target = self.target.as_deref().context("setup.data has no target")?;
        let settings = ColumnSettings { context_file: self.outside.clone(), ..ColumnSettings::default() };
        let file = TableFile::open(&self.path, &settings.format, &[target])?;
        Ok(LabelledTable::from_file(file, target, &settings, log)?)
    }
}

/// A log that prints what was made of the data.
pub(crate) fn printing_log() -> Log<'static> {
    let print = |event: Event| {
        match event {
            Event::Note(note) => fseb_terminal::say("", note),
            Event::Warning(warning) => fseb_terminal::say("warning: ", warning),
            _ => {}
        }
        ControlFlow::Continue(())
    };
    Log::new(Some(Box::new(print)), Wording::default())
}
