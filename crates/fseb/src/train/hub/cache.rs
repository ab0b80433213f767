//! Files from the Hugging Face hub, through its shared cache.
//!
//! hf-hub keeps the cache and names the addresses. Its own client would trust only built-in certificates and wait
//! without end, so `fseb-download` fetches the file.

use std::ops::ControlFlow;
use std::path::PathBuf;

use fseb_download::Download;
use hf_hub::api::sync::ApiBuilder;
use hf_hub::{Cache, CacheRepo};

use super::Lookup;
use super::environment::Environment;
use crate::error::{Error, Result};
use crate::train::log::Log;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Finds one file of the model `name` in the cache, or downloads it there.
pub(super) fn look_up(name: &str, file: &str, may_download: bool, log: &Log) -> Result<Lookup> {
    let Environment { cache, endpoint, token, is_offline, timeout } = Environment::read()?;
    let cache = Cache::new(cache);
    let repository = cache.model(name.into());
    if let Some(path) = repository.get(file) {
        return Ok(Lookup::Found(path));
    }
    if is_offline || !may_download {
        return Ok(Lookup::Unreachable(
            if is_offline { "HF_HUB_OFFLINE is set" } else { "the hub was not asked" }.into(),
        ));
    }

    let mut api = ApiBuilder::from_cache(cache);
    if let Some(endpoint) = endpoint {
        api = api.with_endpoint(endpoint);
    }
    let url = api.build().map_err(|error| Error::Other(error.into()))?.model(name.into()).url(file);
    let download = Download::new(&url).with_token(token).with_timeout(timeout);
    match save_in_cache(&download, &repository, file, log) {
        Ok(path) => Ok(Lookup::Found(path)),
        Err(cause) => match cause.downcast_ref() {
            Some(fseb_download::Error::Stopped) => Err(Error::Stopped),
            Some(fseb_download::Error::NotFound) => Ok(Lookup::Absent),
            _ => Ok(Lookup::Unreachable(cause.to_string())),
        },
    }
}

/// Downloads a file into the cache, where it appears only once it is whole and has the right checksum.
fn save_in_cache(download: &Download, repository: &CacheRepo, file: &str, log: &Log) -> Result<PathBuf, Failure> {
    // The hub says which commit this is before it redirects to the file.
    let headers = download.headers()?;
    let digest = |name: &str, digits: usize| {
        let value = headers.get(name)?.to_str().ok()?.trim_start_matches("W/").trim_matches('"');
        (value.len() == digits && value.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(value)
    };
    let commit = digest("x-repo-commit", 40).ok_or("the server names no commit, so it is not a model hub")?;
    // The tag of a large file is its SHA-256. That of a small one is shorter, and is not checked.
    let sha256 = digest("x-linked-etag", 64).or_else(|| digest("etag", 64));
    let path = repository.pointer_path(commit).join(file);
    let stage = format!("downloading {file}");
    download.save(&path, sha256, |now| {
        let done = now.total.map_or(0.0, |total| now.bytes as f64 / total as f64);
        if log.progress(&stage, done).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    repository.create_ref(commit)?;
    Ok(path)
}
