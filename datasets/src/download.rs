use std::io::{Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::{Error, RemoteFile};

/// Saves `file` as `path`, whole and checked, or not at all.
pub(crate) fn download(file: &RemoteFile, path: &Path, progress: impl Fn(u64, Option<u64>)) -> Result<(), Error> {
    let response = agent(&file.url).get(&file.url).call().map_err(|error| file.failure(error))?;
    let (total, mut body) = (response.body().content_length(), response.into_body().into_reader());

    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    // It has no name, so even a process that is killed leaves nothing behind.
    let mut unchecked = tempfile::tempfile_in(folder).map_err(Error::io(folder))?;
    let (mut hash, mut chunk, mut bytes) = (Sha256::new(), vec![0; 1 << 16], 0);
    loop {
        let count = body.read(&mut chunk).map_err(|error| file.failure(error))?;
        if count == 0 {
            break;
        }
        hash.update(&chunk[..count]);
        unchecked.write_all(&chunk[..count]).map_err(Error::io(path))?;
        bytes += count as u64;
        progress(bytes, total);
    }
    let found: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    if !found.eq_ignore_ascii_case(&file.sha256) {
        return Err(file.failure(format!("its SHA-256 is {found}, not {}", file.sha256)));
    }

    let mut publish = || {
        // Created as any file is, so that whoever shares the folder can read it.
        let mut checked = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        unchecked.rewind()?;
        std::io::copy(&mut unchecked, &mut checked)?;
        checked.as_file().sync_all()?;
        checked.persist(path).map(drop).map_err(|failure| failure.error)
    };
    publish().map_err(Error::io(path))
}

fn agent(url: &str) -> ureq::Agent {
    let host = url.parse::<ureq::http::Uri>().ok().and_then(|uri| uri.host().map(str::to_owned));
    let loopback = matches!(host.as_deref(), Some("localhost" | "127.0.0.1" | "[::1]"));
    ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .proxy(ureq::Proxy::try_from_env().filter(|_| !loopback))
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(60)))
        // This is for the whole body; there is no limit to be had on silence alone.
        .timeout_recv_body(Some(Duration::from_secs(2 * 60 * 60)))
        .build()
        .into()
}
