//! Where the files of a pretrained model come from: a folder, a single file of weights, or the Hugging Face hub.

#[cfg(feature = "hub")]
mod cache;
#[cfg(feature = "hub")]
mod environment;

use std::path::{Path, PathBuf};

use fseb_models::Weights;

use super::log::Log;
use crate::error::{At, Error, Result};

pub(super) const WEIGHTS_FILE: &str = "model.safetensors";
pub(super) const CONFIG_FILE: &str = "config.json";

/// What became of the search for one file.
enum Lookup {
    Found(PathBuf),
    /// The model has no such file.
    Absent,
    /// The file is not on this machine, and the hub could not be asked for this reason.
    Unreachable(String),
}

/// A pretrained model, as a user names it.
pub(super) struct Repository<'a> {
    name: &'a str,
    place: Place,
    /// This sentence says what the user can do if a file cannot be downloaded.
    advice: String,
    #[cfg_attr(not(feature = "hub"), expect(dead_code))]
    may_download: bool,
    log: &'a Log<'a>,
}

enum Place {
    Folder(PathBuf),
    /// A file of weights, with no other files.
    File(PathBuf),
    Hub,
}

impl<'a> Repository<'a> {
    /// Returns `None` if the name is neither a path nor of the form `owner/model`.
    pub(super) fn named(name: &'a str, advice: String, log: &'a Log<'a>) -> Option<Self> {
        let path = Path::new(name);
        let place = match path.parent() {
            _ if path.is_dir() => Place::Folder(path.into()),
            Some(folder) if path.ends_with(WEIGHTS_FILE) => Place::Folder(folder.into()),
            _ if path.exists() || name.ends_with(".safetensors") => Place::File(path.into()),
            _ if is_hub_name(name) => Place::Hub,
            _ => return None,
        };
        Some(Self { name, place, advice, may_download: true, log })
    }

    /// Looks for the files of a hub's model in the cache alone.
    pub(super) fn without_downloads(self) -> Self {
        Self { may_download: false, ..self }
    }

    /// The name by which a model remembers it. That of a path leaves out the folders above it.
    pub(super) fn recorded_name(&self) -> String {
        let last_part = Path::new(self.name).file_name().filter(|_| !matches!(self.place, Place::Hub));
        last_part.map_or(self.name.into(), |part| part.to_string_lossy().into())
    }

    /// Makes an error that says why this model cannot be used.
    pub(super) fn unusable(&self, cause: impl ToString) -> Error {
        Error::File { path: self.name.into(), cause: cause.to_string() }
    }

    pub(super) fn weights(&self) -> Result<Weights> {
        let path = self.required(WEIGHTS_FILE)?;
        Weights::from_safetensors(&std::fs::read(&path).at(&path)?).at(&path)
    }

    pub(super) fn read(&self, file: &str) -> Result<Vec<u8>> {
        let path = self.required(file)?;
        std::fs::read(&path).at(&path)
    }

    /// Reads a file that not every model has. If the hub cannot be asked, this warns that `otherwise` is assumed.
    pub(super) fn read_if_present(&self, file: &str, otherwise: &str) -> Result<Option<Vec<u8>>> {
        match self.look_up(file)? {
            Lookup::Found(path) => std::fs::read(&path).map(Some).at(&path),
            Lookup::Absent => Ok(None),
            Lookup::Unreachable(cause) => {
                self.log.warn(format!("{file} of {} cannot be downloaded ({cause}), so {otherwise}", self.name));
                Ok(None)
            }
        }
    }

    fn required(&self, file: &str) -> Result<PathBuf> {
        match self.look_up(file)? {
            Lookup::Found(path) => Ok(path),
            Lookup::Absent => Err(self.unusable(format!("there is no {file}"))),
            Lookup::Unreachable(cause) => {
                let cause = format!("{file} of {} is not in the cache, and cannot be downloaded: {cause}", self.name);
                let address = format!("https://huggingface.co/{}/resolve/main/{file}", self.name);
                Err(Error::Unfit(format!("{cause}\n  help: download {address} on another machine. {}", self.advice)))
            }
        }
    }

    fn look_up(&self, file: &str) -> Result<Lookup> {
        Ok(match &self.place {
            Place::Folder(folder) if folder.join(file).exists() => Lookup::Found(folder.join(file)),
            Place::File(path) if file == WEIGHTS_FILE => Lookup::Found(path.clone()),
            Place::Folder(_) | Place::File(_) => Lookup::Absent,
            #[cfg(feature = "hub")]
            Place::Hub => cache::look_up(self.name, file, self.may_download, self.log)?,
            #[cfg(not(feature = "hub"))]
            Place::Hub => Lookup::Unreachable("this build lacks the feature `hub`".into()),
        })
    }
}

/// Whether a name has the form `owner/model`.
fn is_hub_name(name: &str) -> bool {
    let is_word = |part: &str| {
        let is_allowed = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
        !part.is_empty() && !part.starts_with('.') && part.chars().all(is_allowed)
    };
    name.split_once('/').is_some_and(|(owner, model)| is_word(owner) && is_word(model))
}
