//! Weights from the Hugging Face hub, through its shared cache.
//!
//! hf-hub keeps the cache and names the addresses. Its own client would trust only built-in certificates and wait
//! without end, so `fseb-download` fetches the file.

use std::env;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use fseb_data::table::Wording;
use fseb_download::Download;
use hf_hub::api::sync::ApiBuilder;
use hf_hub::{Cache, CacheRepo};

use crate::error::{Error, Result};

/// This is told the share of a download that is done. It fails if the download is to stop.
type Progress<'a> = &'a dyn Fn(f64) -> Result<()>;
type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Reads an environment variable. An empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Returns the path of one file of the model `name`, and downloads it if the cache lacks it.
pub(super) fn fetch(name: &str, file: &str, progress: Progress, wording: Wording) -> Result<PathBuf> {
    let caches = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".cache")));
    let home = variable("HF_HOME").map(PathBuf::from).or_else(|| Some(caches?.join("huggingface")));
    let home = home.ok_or_else(|| Error::Setting("there is no home folder to keep weights in; set HF_HOME".into()))?;
    let cache = Cache::new(variable("HF_HUB_CACHE").map_or_else(|| home.join("hub"), PathBuf::from));
    let repository = cache.model(name.into());
    if let Some(path) = repository.get(file) {
        return Ok(path);
    }

    let mut api = ApiBuilder::from_cache(cache);
    if let Some(endpoint) = variable("HF_ENDPOINT") {
        api = api.with_endpoint(endpoint.trim_end_matches('/').into());
    }
    let url = api.build().map_err(|error| Error::Other(error.into()))?.model(name.into()).url(file);
    let token = variable("HF_TOKEN").or_else(|| Cache::new(home.join("hub")).token());
    let offline =
        variable("HF_HUB_OFFLINE").is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()));
    let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse::<u16>().ok()).unwrap_or(30);
    let download = Download::new(&url).with_token(token).with_timeout(Duration::from_secs(seconds.into()));
    let fetched = if offline {
        Err("HF_HUB_OFFLINE is set".into())
    } else {
        save_in_cache(&download, &repository, file, progress)
    };
    fetched.map_err(|cause| {
        if let Some(fseb_download::Error::Stopped) = cause.downcast_ref() {
            return Error::Stopped;
        }
        let cause = format!("the weights of {name} are not in the cache, and cannot be downloaded: {cause}");
        let from_file = wording.with_value("model", "FILE");
        let from_scratch = wording.with_value("model", "vgg");
        let help =
            format!("get {url} elsewhere and pass it with {from_file}, or train from scratch with {from_scratch}");
        Error::Unfit(format!("{cause}\n  help: {help}"))
    })
}

/// Downloads a file into the cache, where it appears only once it is whole and has the right checksum.
fn save_in_cache(
    download: &Download,
    repository: &CacheRepo,
    name: &str,
    progress: Progress,
) -> Result<PathBuf, Failure> {
    // The hub says which commit this is before it redirects to the file.
    let headers = download.headers()?;
    let digest = |name: &str, digits: usize| {
        let value = headers.get(name)?.to_str().ok()?.trim_matches('"');
        (value.len() == digits && value.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(value)
    };
    let commit = digest("x-repo-commit", 40).ok_or("the server names no commit, so it is not a model hub")?;
    let path = repository.pointer_path(commit).join(name);
    download.save(&path, digest("x-linked-etag", 64), |now| {
        let done = now.total.map_or(0.0, |total| now.bytes as f64 / total as f64);
        if progress(done).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    repository.create_ref(commit)?;
    Ok(path)
}
