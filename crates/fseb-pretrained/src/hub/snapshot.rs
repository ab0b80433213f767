//! The files of one commit of a model on the hub, in the cache that Hugging Face's own client shares.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use fseb_download::{Download, Error as DownloadError};
use fseb_error::{At, Error, Result};
use fseb_message::message;

use super::environment::Environment;
use super::{Lookup, Repository, WEIGHTS_FILE};

pub(super) struct Snapshot {
    pub commit: String,
    /// The cache's folder for this model.
    folder: PathBuf,
    /// The file that is to name this commit as that of a branch, once the weights are there.
    reference: Option<PathBuf>,
}

impl Snapshot {
    fn path(&self, file: &str) -> PathBuf {
        self.folder.join("snapshots").join(&self.commit).join(file)
    }

    /// The cache notes with an empty file that a commit has no such file.
    fn note_of_absence(&self, file: &str) -> PathBuf {
        self.folder.join(".no_exist").join(&self.commit).join(file)
    }
}

impl Repository<'_> {
    /// Finds a file in the cache, or downloads it there. The first call settles the commit.
    pub(super) fn look_up_on_hub(&self, file: &str) -> Result<Lookup> {
        let hub = Environment::read()?;
        if let Some(variable) = hub.offline_variable {
            self.unreachable.borrow_mut().get_or_insert(format!("{variable} is set"));
        }
        let mut snapshot = self.snapshot.borrow_mut();
        if snapshot.is_none() {
            *snapshot = self.find_snapshot(&hub)?;
        }
        let unreachable = || Lookup::Unreachable(self.unreachable.borrow().clone().unwrap_or_default());
        let Some(snapshot) = &*snapshot else { return Ok(unreachable()) };
        let path = snapshot.path(file);
        if !path.exists() && !snapshot.note_of_absence(file).exists() {
            match self.ask(&hub, &snapshot.commit, file, |download| self.save(download, &path))? {
                None => return Ok(unreachable()),
                Some(None) => write_small_file(&snapshot.note_of_absence(file), "")?,
                Some(Some(())) => {}
            }
        }
        if let Some(reference) = snapshot.reference.as_ref().filter(|_| file == WEIGHTS_FILE && path.exists()) {
            write_small_file(reference, &snapshot.commit)?;
        }
        Ok(if path.exists() { Lookup::Found(path) } else { Lookup::Absent })
    }

    /// Takes a commit whose weights are in the cache, or else the one that the hub names.
    fn find_snapshot(&self, hub: &Environment) -> Result<Option<Snapshot>> {
        let (model, branch) = self.name.split_once('@').unwrap_or((self.name, "main"));
        let folder = hub.cache.join(format!("models--{}", model.replace('/', "--")));
        let of_commit = |commit: &str| Snapshot { commit: commit.into(), folder: folder.clone(), reference: None };
        let cached = |commit: &str| Some(of_commit(commit)).filter(|snapshot| snapshot.path(WEIGHTS_FILE).exists());
        let reference = folder.join("refs").join(branch);
        let of_branch = fs::read_to_string(&reference).ok().and_then(|commit| cached(commit.trim()));
        let fixed = self.pinned_commit().or(Some(branch).filter(|branch| is_digest(branch, 40)));
        match fixed {
            Some(commit) if cached(commit).is_some() => return Ok(cached(commit)),
            None if of_branch.is_some() => return Ok(of_branch),
            _ => {}
        }

        // Out of reach of the hub, a default model may be of whichever commit the cache has.
        let revision = fixed.map_or_else(|| branch.replace('/', "%2F"), String::from);
        let Some(headers) = self.ask(hub, &revision, WEIGHTS_FILE, |download| download.headers())? else {
            return Ok(of_branch);
        };
        let headers = headers.ok_or_else(|| {
            self.unusable(
                message!["the hub has no such model or revision, or it has no {WEIGHTS_FILE}"]
                    .with_help("check the name"),
            )
        })?;
        let commit = fixed.or(digest_in(headers.get("x-repo-commit").and_then(|value| value.to_str().ok()), 40));
        let commit = commit.ok_or_else(|| self.unusable("the server names no commit, so it is not a model hub"))?;
        Ok(Some(Snapshot { reference: fixed.is_none().then_some(reference), ..of_commit(commit) }))
    }

    /// Sends a request for a file. The outer result is `None` if the hub is out of reach, and the inner if it has no such file.
    fn ask<T>(
        &self,
        hub: &Environment,
        revision: &str,
        file: &str,
        request: impl FnOnce(&Download) -> Result<T, DownloadError>,
    ) -> Result<Option<Option<T>>> {
        if self.was_unreachable() {
            return Ok(None);
        }
        let model = self.name.split('@').next().unwrap_or_default();
        let url = format!("{}/{model}/resolve/{revision}/{file}", hub.endpoint);
        match request(&Download::new(&url).with_token(hub.token.clone()).with_timeout(hub.timeout)) {
            Ok(answer) => Ok(Some(Some(answer))),
            Err(DownloadError::NotFound) => Ok(Some(None)),
            Err(DownloadError::Stopped) => Err(Error::Stopped),
            Err(DownloadError::Unreachable(cause)) => {
                *self.unreachable.borrow_mut() = Some(cause.to_string());
                Ok(None)
            }
            // The hub does not say whether a model that it will not show is there.
            Err(DownloadError::Status(401 | 403)) => Err(self.unusable(
                message!["the hub has no such model, or it is private"]
                    .with_help("check the name; a private or gated model needs HF_TOKEN"),
            )),
            Err(cause) => {
                Err(self.unusable(message!["{file} cannot be downloaded: {cause}"].with_help("try again later")))
            }
        }
    }

    /// Downloads a file, which appears only once it is whole and has the right checksum.
    fn save(&self, download: &Download, path: &Path) -> Result<(), DownloadError> {
        // The tag of a large file is its SHA-256. That of a small one is shorter, and is not checked.
        let headers = download.headers()?;
        let sha256 =
            ["x-linked-etag", "etag"].into_iter().find_map(|name| digest_in(headers.get(name)?.to_str().ok(), 64));
        let stage = format!("downloading {}", path.file_name().unwrap_or_default().display());
        download.save(path, sha256, |now| {
            let done = now.total.map_or(0.0, |total| now.bytes as f64 / total as f64);
            if self.log.progress(&stage, done).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    }
}

fn is_digest(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn digest_in(header: Option<&str>, digits: usize) -> Option<&str> {
    Some(header?.trim_start_matches("W/").trim_matches('"')).filter(|value| is_digest(value, digits))
}

fn write_small_file(path: &Path, text: &str) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text)).at(path)
}
