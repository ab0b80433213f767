#![doc = include_str!("../README.md")]

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{HeaderMap, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, Proxy, RequestBuilder, Timeout};

const MOST_REDIRECTS: u32 = 10;
/// After a failure that may pass, a request is sent again after each of these pauses.
const PAUSES: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(3)];
/// A server may ask for a longer pause, up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// These errors show that a connection had been made.
const BROKEN_OFF: [ErrorKind; 4] =
    [ErrorKind::UnexpectedEof, ErrorKind::ConnectionReset, ErrorKind::ConnectionAborted, ErrorKind::BrokenPipe];

/// Why a file could not be downloaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No connection to the server could be made.
    #[error(transparent)]
    Unreachable(Box<dyn std::error::Error + Send + Sync>),
    /// The server broke off, fell silent, or sent what is not HTTP.
    #[error(transparent)]
    Transfer(Box<dyn std::error::Error + Send + Sync>),
    /// The server answered with this status of an error, other than 404.
    #[error("the server refused the request (http status: {0})")]
    Status(u16),
    /// The server has no such file.
    #[error("the server has no such file (http status: 404)")]
    NotFound,
    /// The file that came is not the one that was expected.
    #[error("its SHA-256 is {found}, not {expected}")]
    Checksum {
        /// The checksum of what came.
        found: String,
        /// The checksum that was expected.
        expected: String,
    },
    /// The file could not be written.
    #[error(transparent)]
    Write(#[from] io::Error),
    /// The observer asked to stop.
    #[error("the download was stopped")]
    Stopped,
}

/// How far a download has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The bytes that have come.
    pub bytes: u64,
    /// The size of the file, if the server gave it.
    pub total: Option<u64>,
}

/// A file on a server. A request is tried up to four times if the server is busy or breaks off.
#[must_use]
pub struct Download<'a> {
    url: &'a str,
    token: Option<String>,
    timeout: Duration,
    /// The pause that the server last asked for.
    retry_after: Cell<Duration>,
}

impl<'a> Download<'a> {
    /// Prepares a download that gives up after a minute of silence.
    pub fn new(url: &'a str) -> Self {
        Self { url, token: None, timeout: Duration::from_secs(60), retry_after: Cell::default() }
    }

    /// Sends this bearer token, but not to another host that the server redirects to.
    pub fn with_token(self, token: Option<String>) -> Self {
        Self { token, ..self }
    }

    /// Gives up when the server is silent for this long.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Asks for the headers alone. A redirect is followed only if it is to a path on the same server.
    pub fn headers(&self) -> Result<HeaderMap, Error> {
        self.with_retries(|| self.headers_once())
    }

    fn with_retries<T>(&self, mut attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
        for pause in PAUSES {
            match attempt() {
                Err(Error::Transfer(_) | Error::Status(408 | 429 | 500..)) => {}
                settled => return settled,
            }
            std::thread::sleep(self.retry_after.take().clamp(pause, LONGEST_PAUSE));
        }
        attempt()
    }

    fn headers_once(&self) -> Result<HeaderMap, Error> {
        let uri = self.url.parse::<Uri>().map_err(|error| Error::Transfer(error.into()))?;
        let server =
            format!("{}://{}", uri.scheme_str().unwrap_or_default(), uri.authority().map_or("", |it| it.as_str()));
        let mut url = self.url.to_owned();
        for _ in 0..=MOST_REDIRECTS {
            let (response, _) = self.call(self.agent(0).head(&url))?.into_parts();
            let location = response.headers.get("location").and_then(|location| location.to_str().ok());
            match location
                .filter(|path| response.status.is_redirection() && path.starts_with('/') && !path.starts_with("//"))
            {
                Some(path) => url = format!("{server}{path}"),
                None => return Ok(response.headers),
            }
        }
        Err(Error::Transfer(ureq::Error::TooManyRedirects.into()))
    }

    /// Saves the file as `path`, whole or not at all. If `sha256` is given, in hexadecimal, the file must match it.
    pub fn save(
        &self,
        path: &Path,
        sha256: Option<&str>,
        mut observer: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.with_retries(|| self.save_once(path, sha256, &mut observer))
    }

    fn save_once(
        &self,
        path: &Path,
        sha256: Option<&str>,
        observer: &mut impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let body = self.call(self.agent(MOST_REDIRECTS).get(self.url))?.into_body();
        let mut progress = Progress { bytes: 0, total: body.content_length() };
        let mut reader = body.into_reader();

        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // This file has no name, so even a process that is killed leaves nothing behind.
        let mut unchecked = tempfile::tempfile_in(folder)?;
        let mut hash = Sha256::new();
        let mut block = vec![0; 1 << 16];
        while let count @ 1.. = reader.read(&mut block).map_err(|error| Error::Transfer(error.into()))? {
            hash.update(&block[..count]);
            unchecked.write_all(&block[..count])?;
            progress.bytes += count as u64;
            if observer(progress).is_break() {
                return Err(Error::Stopped);
            }
        }

        let found = hex::encode(hash.finalize());
        if let Some(expected) = sha256.filter(|expected| !found.eq_ignore_ascii_case(expected)) {
            return Err(Error::Checksum { found, expected: expected.into() });
        }
        Ok(publish(unchecked, folder, path)?)
    }

    fn call(&self, mut request: RequestBuilder<WithoutBody>) -> Result<Response<Body>, Error> {
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(|error| match &error {
            ureq::Error::Io(cause) if BROKEN_OFF.contains(&cause.kind()) => Error::Transfer(error.into()),
            ureq::Error::Timeout(Timeout::Resolve | Timeout::Connect) => Error::Unreachable(error.into()),
            ureq::Error::Timeout(_) | ureq::Error::Protocol(_) => Error::Transfer(error.into()),
            _ => Error::Unreachable(error.into()),
        })?;
        let seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        self.retry_after.set(Duration::from_secs(seconds.unwrap_or(0)));
        match response.status().as_u16() {
            404 => Err(Error::NotFound),
            status @ 400.. => Err(Error::Status(status)),
            _ => Ok(response),
        }
    }

    fn agent(&self, redirects: u32) -> Agent {
        let uri = self.url.parse::<Uri>().unwrap_or_default();
        let is_loopback = matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .proxy(Proxy::try_from_env().filter(|_| !is_loopback))
            .max_redirects(redirects)
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(self.timeout))
            .timeout_per_read(Some(self.timeout))
            .build()
            .into()
    }
}

/// Copies a nameless file into `folder`, and then renames the copy to `path`.
fn publish(mut file: File, folder: &Path, path: &Path) -> io::Result<()> {
    // The copy is created as any file is, so that whoever shares the folder can read it.
    let mut copy = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.rewind()?;
    io::copy(&mut file, &mut copy)?;
    copy.as_file().sync_all()?;
    copy.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    use super::*;

    /// Starts a server that sends the first half of a file, and then nothing until the client hangs up.
    fn stalling_server() -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/file", listener.local_addr().unwrap());
        let stall = |mut connection: std::net::TcpStream| {
            BufReader::new(&connection).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(connection, "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nabc").unwrap();
            connection.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
            let _ = connection.read(&mut [0]);
        };
        std::thread::spawn(move || listener.incoming().flatten().take(1 + PAUSES.len()).for_each(stall));
        url
    }

    #[test]
    fn a_download_that_stalls_times_out_and_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let url = stalling_server();
        let download = Download::new(&url).with_timeout(Duration::from_millis(300));
        let error = download.save(&folder.path().join("file"), None, |_| ControlFlow::Continue(())).unwrap_err();
        assert!(error.to_string().contains("timeout"), "{error}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn an_observer_can_stop_a_download() {
        let folder = tempfile::tempdir().unwrap();
        let saved = Download::new(&stalling_server()).save(&folder.path().join("file"), None, |progress| {
            assert_eq!(progress.total, Some(6));
            ControlFlow::Break(())
        });
        assert!(matches!(saved, Err(Error::Stopped)), "{saved:?}");
    }
}
