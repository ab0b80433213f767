//! Weights from the Hugging Face hub, through its shared cache.
//!
//! hf-hub keeps the cache and names the addresses. Its own client would trust only built-in certificates and wait
//! without end, so the download is made here.

use std::env;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use hf_hub::api::sync::ApiBuilder;
use hf_hub::{Cache, CacheRepo};
use sha2::{Digest, Sha256};
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};

use crate::error::{Error, Result};
use crate::format::bytes::hex;

/// This is told the share of a download that is done. It fails if the download is to stop.
type Progress<'a> = &'a dyn Fn(f64) -> Result<()>;
type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Reads an environment variable. An empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Returns the path of one file of the model `name`, and downloads it if the cache lacks it.
pub(super) fn fetch(name: &str, file: &str, progress: Progress) -> Result<PathBuf> {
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
    let fetched =
        if offline { Err("HF_HUB_OFFLINE is set".into()) } else { download(&url, token, &repository, file, progress) };
    fetched.map_err(|cause| match cause.downcast::<Error>() {
        Ok(stopped) => *stopped,
        Err(cause) => Error::Unfit(format!(
            "the weights of {name} are not in the cache, and cannot be downloaded: {cause}\n  help: get {url} elsewhere and pass \
             it with --model FILE, or train from scratch with --model vgg"
        )),
    })
}

/// Downloads a file into the cache, where it appears only once it is whole and has the right checksum.
fn download(
    url: &str,
    token: Option<String>,
    repository: &CacheRepo,
    name: &str,
    progress: Progress,
) -> Result<PathBuf, Failure> {
    let patience = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse::<u16>().ok()).unwrap_or(30);
    let agent = |redirects| -> ureq::Agent {
        let config =
            ureq::Agent::config_builder().max_redirects(redirects).redirect_auth_headers(RedirectAuthHeaders::SameHost);
        let config = config.tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        let config =
            config.timeout_connect(Some(Duration::from_secs(15))).timeout_recv_body(Some(Duration::from_secs(3600)));
        config.timeout_recv_response(Some(Duration::from_secs(patience.into()))).build().into()
    };
    let ask = |request: ureq::RequestBuilder<_>| match &token {
        Some(token) => request.header("authorization", format!("Bearer {token}")).call(),
        None => request.call(),
    };
    // The hub says which commit this is before it redirects to the file.
    let head = ask(agent(0).head(url))?;
    let digest = |name: &str, digits: usize| {
        let value = head.headers().get(name)?.to_str().ok()?.trim_matches('"');
        (value.len() == digits && value.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(value)
    };
    let commit = digest("x-repo-commit", 40).ok_or("the server names no commit, so it is not a model hub")?;
    let mut body = ask(agent(10).get(url))?.into_body();
    let length = body.content_length();
    let folder = repository.pointer_path(commit);
    std::fs::create_dir_all(&folder)?;

    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    let mut reader = body.as_reader();
    let mut block = vec![0; 1 << 16];
    let mut found = Sha256::new();
    let mut done = 0;
    while let read @ 1.. = reader.read(&mut block)? {
        file.write_all(&block[..read])?;
        found.update(&block[..read]);
        done += read;
        progress(length.map_or(0.0, |length| done as f64 / length as f64))?;
    }
    if digest("x-linked-etag", 64).is_some_and(|expected| expected != hex(found)) {
        return Err("the file came with the wrong checksum".into());
    }
    file.persist(folder.join(name))?;
    repository.create_ref(commit)?;
    Ok(folder.join(name))
}
