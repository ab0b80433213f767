//! Where the files of a pretrained model come from: a folder, a single file of weights, or the Hugging Face hub.

#[cfg(feature = "hub")]
mod environment;
#[cfg(feature = "hub")]
mod snapshot;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use fseb_error::{At, Error, Result};
use fseb_message::{Message, message};
use fseb_models::Weights;
use fseb_prepare::{Log, name_of};
use serde::de::DeserializeOwned;

pub(crate) const WEIGHTS_FILE: &str = "model.safetensors";
pub(crate) const CONFIG_FILE: &str = "config.json";

/// The encoder of text, unless the user names another.
pub const DEFAULT_TEXT_ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";
/// The encoder of text that the default one cannot read.
pub const MULTILINGUAL_TEXT_ENCODER: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
/// The frozen encoder of photos.
pub const DEFAULT_TRANSFORMER: &str = "facebook/dinov2-small";
/// The network that is fine-tuned on photos.
pub const DEFAULT_RESNET: &str = "timm/resnet18.a1_in1k";
/// The commit of each default model. Its settings are those that are assumed where a file is not at hand.
const PINNED: [(&str, &str); 4] = [
    (MULTILINGUAL_TEXT_ENCODER, "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"),
    (DEFAULT_TEXT_ENCODER, "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    (DEFAULT_TRANSFORMER, "ed25f3a31f01632728cabb09d1542f84ab7b0056"),
    (DEFAULT_RESNET, "491b427b45c94c7fb0e78b5474cc919aff584bbf"),
];

/// How a model remembers its pretrained weights.
#[derive(Debug, Clone)]
pub struct Source {
    /// That of a path leaves out the folders above it.
    pub name: String,
    /// Its commit, if it came from the hub.
    pub commit: Option<String>,
}

/// What became of the search for one file.
enum Lookup {
    Found(PathBuf),
    /// The model has no such file.
    Absent,
    /// The file is not on this machine, and the hub was not asked or did not answer, for this reason.
    Unreachable(String),
}

/// The files of one pretrained model.
pub struct Repository<'a> {
    name: &'a str,
    place: Place,
    /// This says what the user can do if a file cannot be downloaded.
    advice: Message,
    /// Why the hub cannot be reached, once that has been found.
    unreachable: RefCell<Option<String>>,
    #[cfg(feature = "hub")]
    snapshot: RefCell<Option<snapshot::Snapshot>>,
    log: &'a Log<'a>,
}

enum Place {
    Folder(PathBuf),
    /// A file of weights, with no other files.
    File(PathBuf),
    Hub,
}

impl<'a> Repository<'a> {
    /// Returns `None` if the name is neither a path nor of the form `owner/model` or `owner/model@revision`.
    pub(crate) fn named(name: &'a str, advice: Message, log: &'a Log<'a>) -> Option<Self> {
        let path = Path::new(name);
        let place = match path.parent() {
            _ if path.is_dir() => Place::Folder(path.into()),
            Some(folder) if path.ends_with(WEIGHTS_FILE) => Place::Folder(folder.into()),
            _ if path.exists() || name.ends_with(".safetensors") => Place::File(path.into()),
            _ if is_hub_name(name) => Place::Hub,
            _ => return None,
        };
        Some(Self {
            name,
            place,
            advice,
            unreachable: RefCell::default(),
            #[cfg(feature = "hub")]
            snapshot: RefCell::default(),
            log,
        })
    }

    /// Looks for the files of a hub's model in the cache alone.
    #[must_use]
    pub fn without_downloads(self) -> Self {
        Self { unreachable: Some("the hub was not asked".into()).into(), ..self }
    }

    /// Whether the hub was asked, and did not answer.
    pub fn was_unreachable(&self) -> bool {
        self.unreachable.borrow().is_some()
    }

    fn pinned_commit(&self) -> Option<&'static str> {
        let is_this = |(name, _): &(&str, &str)| *name == self.name && matches!(self.place, Place::Hub);
        PINNED.into_iter().find(is_this).map(|(_, commit)| commit)
    }

    pub(crate) fn is_default(&self) -> bool {
        self.pinned_commit().is_some()
    }

    pub(crate) fn source(&self) -> Source {
        let name = match self.place {
            Place::Hub => self.name.into(),
            _ => name_of(Path::new(self.name)).display().to_string(),
        };
        let commit = std::cfg_select! {
            feature = "hub" => self.snapshot.borrow().as_ref().map(|snapshot| snapshot.commit.clone()),
            _ => None,
        };
        Source { name, commit }
    }

    /// Makes an error that says why this model cannot be used.
    pub(crate) fn unusable(&self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::File { path: self.name.into(), cause: cause.into() }
    }

    /// Makes the error for a file that is needed, and was not found.
    pub(crate) fn lacks(&self, file: &str) -> Error {
        let Some(cause) = &*self.unreachable.borrow() else { return self.unusable(format!("there is no {file}")) };
        let cause = format!("{file} of {} is not in the cache, and cannot be downloaded: {cause}", self.name);
        let model = self.name.split('@').next().unwrap_or_default();
        let elsewhere = format!("download its files from https://huggingface.co/{model} on another machine; ");
        Error::Unfit(Message::from(cause).with_help(message![elsewhere, self.advice.clone()]))
    }

    /// The weights must be read last, since a cache that has them is taken to have all of a model.
    pub(crate) fn weights(&self) -> Result<Weights> {
        let path = self.path_of(WEIGHTS_FILE)?;
        let file = std::fs::File::open(&path).at(&path)?;
        let length = file.metadata().at(&path)?.len();
        Weights::read_safetensors(file, length).map_err(|cause| self.unusable(cause))
    }

    pub(crate) fn read(&self, file: &str) -> Result<Vec<u8>> {
        let path = self.path_of(file)?;
        std::fs::read(&path).at(&path)
    }

    fn path_of(&self, file: &str) -> Result<PathBuf> {
        match self.look_up(file)? {
            Lookup::Found(path) => Ok(path),
            Lookup::Absent | Lookup::Unreachable(_) => Err(self.lacks(file)),
        }
    }

    /// Reads a file that not every model has. Any failure of a download is an error. Only if the hub is out of reach, and the
    /// cache has the weights, is a file that it lacks taken to be absent.
    pub(crate) fn read_if_present(&self, file: &str) -> Result<Option<Vec<u8>>> {
        match self.look_up(file)? {
            Lookup::Found(path) => std::fs::read(&path).map(Some).at(&path),
            Lookup::Absent => Ok(None),
            Lookup::Unreachable(_) if !matches!(self.look_up(WEIGHTS_FILE)?, Lookup::Found(_)) => Err(self.lacks(file)),
            Lookup::Unreachable(_) if self.is_default() => Ok(None),
            Lookup::Unreachable(_) => {
                self.log.warn(format!(
                    "the cache has no {file} of {}, and the hub cannot be asked if there is one",
                    self.name
                ));
                Ok(None)
            }
        }
    }

    /// Parses a file of JSON that not every model has.
    pub(crate) fn settings<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        let parse =
            |json: Vec<u8>| serde_json::from_slice(&json).map_err(|cause| self.unusable(format!("{file}: {cause}")));
        self.read_if_present(file)?.map(parse).transpose()
    }

    /// Whether it cannot be found out if the model has this file.
    pub(crate) fn is_unknown(&self, file: &str) -> bool {
        self.was_unreachable() && matches!(self.look_up(file), Ok(Lookup::Unreachable(_)))
    }

    fn look_up(&self, file: &str) -> Result<Lookup> {
        let found = match &self.place {
            Place::Folder(folder) if folder.join(file).exists() => Lookup::Found(folder.join(file)),
            Place::File(path) if file == WEIGHTS_FILE => Lookup::Found(path.clone()),
            Place::Folder(_) | Place::File(_) => Lookup::Absent,
            #[cfg(feature = "hub")]
            Place::Hub => self.look_up_on_hub(file)?,
            #[cfg(not(feature = "hub"))]
            Place::Hub => Lookup::Unreachable("this build lacks the feature `hub`".into()),
        };
        if let Lookup::Unreachable(cause) = &found {
            self.unreachable.borrow_mut().get_or_insert_with(|| cause.clone());
        }
        Ok(found)
    }
}

fn is_hub_name(name: &str) -> bool {
    let is_word = |part: &str| {
        let is_allowed = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
        !part.is_empty() && !part.starts_with('.') && part.chars().all(is_allowed)
    };
    let (name, revision) = name.split_once('@').unwrap_or((name, "main"));
    revision.split('/').all(is_word)
        && name.split_once('/').is_some_and(|(owner, model)| is_word(owner) && is_word(model))
}
