//! The environment variables of Hugging Face's own client.

use std::path::PathBuf;
use std::time::Duration;

use fseb_error::{Error, Result};

pub(super) struct Environment {
    pub cache: PathBuf,
    pub endpoint: String,
    pub token: Option<String>,
    /// The variable that forbids downloads, if one does.
    pub offline_variable: Option<&'static str>,
    /// A download ends when the server is silent for this long.
    pub timeout: Duration,
}

impl Environment {
    pub(super) fn read() -> Result<Self> {
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(caches?.join("huggingface")));
        let cache = path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE"));
        let cache = cache.or_else(|| Some(home.as_ref()?.join("hub")));
        let token_file = path("HF_TOKEN_PATH").or_else(|| Some(home?.join("token")));
        let token = variable("HF_TOKEN").or_else(|| std::fs::read_to_string(token_file?).ok());
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse::<u16>().ok());
        Ok(Self {
            cache: cache
                .ok_or_else(|| Error::Setting("there is no home folder to keep weights in; set HF_HOME".into()))?,
            endpoint: variable("HF_ENDPOINT")
                .as_deref()
                .unwrap_or("https://huggingface.co")
                .trim_end_matches('/')
                .into(),
            token: token.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            offline_variable: ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find(|name| is_on(name)),
            timeout: Duration::from_secs(seconds.unwrap_or(30).into()),
        })
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
}

/// A leading `~` stands for the home folder.
fn path(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(variable(name)?);
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => Some(home.join(rest)),
        _ => Some(path),
    }
}
