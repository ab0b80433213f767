use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use fseb_download::{Download, Progress};

use crate::Error;

/// A file of a data set, and where it is published.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RemoteFile {
    pub(crate) place: PathBuf,
    pub(crate) url: String,
    pub(crate) sha256: String,
}

impl RemoteFile {
    /// A file that belongs at `place` within a data folder, with its SHA-256 in hexadecimal.
    pub fn new(place: impl Into<PathBuf>, url: impl Into<String>, sha256: impl Into<String>) -> Self {
        Self { place: place.into(), url: url.into(), sha256: sha256.into() }
    }

    /// A file that unpacking this one would leave, for looking up.
    pub(crate) fn beside(&self, name: &str) -> Self {
        Self { place: self.place.with_file_name(name), ..self.clone() }
    }

    pub(crate) fn failure(&self, cause: impl ToString) -> Error {
        Error::Download { url: self.url.clone(), place: self.place.clone(), cause: cause.to_string() }
    }
}

/// How far a download has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct DownloadProgress<'a> {
    /// The file's place within a data folder.
    pub place: &'a Path,
    /// The bytes so far.
    pub bytes: u64,
    /// The bytes in all, if the server says.
    pub total: Option<u64>,
}

/// The folders in which data sets are looked up, and the one into which they are downloaded.
///
/// Only a download is held to its checksum. A file that is already in place may be repacked or a subset, and is
/// checked by the reader of its format.
pub struct Store {
    folders: Vec<PathBuf>,
    cache: Option<PathBuf>,
    observer: Box<dyn Fn(DownloadProgress) + Send + Sync>,
}

impl Store {
    /// Looks in `folders` and then in `cache`, and downloads into `cache` if there is one.
    pub fn new(folders: Vec<PathBuf>, cache: Option<PathBuf>) -> Self {
        Self { folders, cache, observer: Box::new(|_| ()) }
    }

    /// Looks in `$FSEB_DATA`, then in Debian's `/usr/share/datasets`, then in `fseb` in the user's cache folder.
    pub fn from_env() -> Self {
        let chosen = std::env::var_os("FSEB_DATA").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let folders = chosen.into_iter().chain(["/usr/share/datasets".into()]).collect();
        Self::new(folders, dirs::cache_dir().map(|cache| cache.join("fseb")))
    }

    /// Calls `observer` as a download goes on.
    #[must_use]
    pub fn with_observer(self, observer: impl Fn(DownloadProgress) + Send + Sync + 'static) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// The path of a file on this machine, if there is one. A gzipped file is also found unzipped.
    pub fn find(&self, file: &RemoteFile) -> Option<PathBuf> {
        let unzipped = file.place.extension().is_some_and(|end| end == "gz").then(|| file.place.with_extension(""));
        let places: Vec<_> = [&file.place].into_iter().chain(&unzipped).collect();
        let folders = self.folders.iter().chain(&self.cache);
        folders.flat_map(|folder| places.iter().map(|place| folder.join(place))).find(|path| path.is_file())
    }

    /// The path of a file, which is downloaded if it is not on this machine.
    pub fn fetch(&self, file: &RemoteFile) -> Result<PathBuf, Error> {
        if let Some(path) = self.find(file) {
            return Ok(path);
        }
        let path = self.cache.as_ref().ok_or_else(|| file.failure("there is no cache folder"))?.join(&file.place);
        let observer = |Progress { bytes, total, .. }| {
            (self.observer)(DownloadProgress { place: &file.place, bytes, total });
            ControlFlow::Continue(())
        };
        match Download::new(&file.url).save(&path, Some(&file.sha256), observer) {
            Ok(()) => Ok(path),
            Err(fseb_download::Error::Write(error)) => Err(Error::io(&path)(error)),
            Err(error) => Err(file.failure(error)),
        }
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("folders", &self.folders).field("cache", &self.cache).finish_non_exhaustive()
    }
}
