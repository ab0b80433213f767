//! Files that are published within a tar archive.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::PathBuf;

use flate2::bufread::MultiGzDecoder;

use crate::{Error, RemoteFile, Store};

/// The contents of a file, and its path for messages.
pub(crate) type Member = (PathBuf, Vec<u8>);

impl Store {
    /// Whether this machine has `archive`, or these of its files unpacked beside where it belongs.
    pub(crate) fn has_members(&self, archive: &RemoteFile, mut names: impl Iterator<Item = String>) -> bool {
        self.find(archive).is_some() || names.all(|name| self.find(&archive.beside(&name)).is_some())
    }

    /// Some files of `archive`: unpacked ones if all are there, and otherwise from the archive, which stays packed.
    pub(crate) fn members(&self, archive: &RemoteFile, names: &[String]) -> Result<Vec<Member>, Error> {
        if let Some(paths) = names.iter().map(|name| self.find(&archive.beside(name))).collect::<Option<Vec<_>>>() {
            let read = |path: PathBuf| std::fs::read(&path).map_err(Error::io(&path)).map(|bytes| (path, bytes));
            return paths.into_iter().map(read).collect();
        }
        let path = self.fetch(archive)?;
        let mut file = BufReader::new(File::open(&path).map_err(Error::io(&path))?);
        let found = match std::io::BufRead::fill_buf(&mut file).map_err(Error::io(&path))?.starts_with(&[0x1f, 0x8b]) {
            true => tar::Archive::new(MultiGzDecoder::new(file)).entries().and_then(|entries| pick(entries, names)),
            false => tar::Archive::new(file).entries_with_seek().and_then(|entries| pick(entries, names)),
        };
        let found = found.map_err(|error| Error::format(&path, format!("it is damaged or cut short ({error})")))?;
        let member = |(name, bytes): (&String, Option<_>)| {
            Ok((path.join(name), bytes.ok_or_else(|| Error::format(&path, format!("it has no {name}")))?))
        };
        names.iter().zip(found).map(member).collect()
    }
}

fn pick<R: Read>(entries: tar::Entries<R>, names: &[String]) -> std::io::Result<Vec<Option<Vec<u8>>>> {
    let mut found = vec![None; names.len()];
    for entry in entries {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if let Some(index) = names.iter().position(|name| path.ends_with(name)) {
            if entry.read_to_end(found[index].insert(Vec::new()))? as u64 != entry.size() {
                return Err(std::io::ErrorKind::UnexpectedEof.into());
            }
            if found.iter().all(Option::is_some) {
                break;
            }
        }
    }
    Ok(found)
}
