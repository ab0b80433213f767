//! The bytes of a table's file, which are read several times, even if they come from a pipe or are packed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::error::{Problem, quoted};
use super::swelling::{UNPACKED, check_rows};

/// The path that stands for standard input.
pub(super) const STANDARD_INPUT: &str = "-";

/// An open file. Each clone reads it from a position of its own.
///
/// A copy that has to be made is a file with no name, so even a process that is killed leaves nothing behind.
#[derive(Debug, Clone)]
pub(super) struct Contents {
    file: Arc<Mutex<File>>,
    position: u64,
    /// The size of the file as it was given, before any unpacking.
    pub given_bytes: u64,
}

impl Contents {
    pub(super) fn open(path: &Path) -> Result<Self, Problem> {
        let file = if path == STANDARD_INPUT {
            copy_of(io::stdin())?
        } else if path.metadata()?.is_file() {
            File::open(path)?
        } else {
            copy_of(File::open(path)?)?
        };
        let given = Self { given_bytes: file.metadata()?.len(), file: Arc::new(file.into()), position: 0 };
        let unpacked = match given.first_bytes()?[..] {
            [0x1f, 0x8b, ..] => Some(given.unpack_gzip()?),
            [b'P', b'K', 3, 4, ..] => given.unpack_zip()?,
            _ => None,
        };
        Ok(match unpacked {
            Some(file) => Self { file: Arc::new(file.into()), ..given },
            None => given,
        })
    }

    pub(super) fn first_bytes(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.clone().take(5).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Another handle of the file, for a reader that seeks before each read.
    #[cfg(feature = "parquet")]
    pub(super) fn handle(&self) -> io::Result<File> {
        self.lock().try_clone()
    }

    fn lock(&self) -> MutexGuard<'_, File> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unpack_gzip(&self) -> Result<File, Problem> {
        let damaged = |error| Problem::new(format!("the gzip file cannot be unpacked ({error})"));
        let decoder = MultiGzDecoder::new(self.clone());
        self.unpacked_copy(decoder, |decoder| decoder.get_ref().position, damaged)
    }

    /// Stops as soon as the copy is past a limit. `packed_bytes` says how much of the file it has come from so far.
    fn unpacked_copy<R: Read>(
        &self,
        mut decoder: R,
        packed_bytes: impl Fn(&R) -> u64,
        damaged: impl Fn(io::Error) -> Problem,
    ) -> Result<File, Problem> {
        let mut copy = tempfile::tempfile()?;
        let mut block = vec![0; 1 << 16];
        let mut bytes = 0;
        let mut lines = 0;
        while let count @ 1.. = decoder.read(&mut block).map_err(&damaged)? {
            bytes += count as u64;
            lines += block[..count].iter().filter(|&&byte| byte == b'\n').count() as u64;
            UNPACKED.check(bytes, packed_bytes(&decoder))?;
            check_rows(lines, self.given_bytes)?;
            copy.write_all(&block[..count])?;
        }
        Ok(copy)
    }

    /// Unpacks the one file of a zip archive. A workbook is such an archive too, and is left as it is.
    fn unpack_zip(&self) -> Result<Option<File>, Problem> {
        let damaged =
            |error: &dyn ToString| Problem::new(format!("the zip or xlsx file is damaged ({})", error.to_string()));
        let mut archive = ZipArchive::new(self.clone()).map_err(|error| damaged(&error))?;
        let mut names: Vec<String> = archive.file_names().flatten().map(String::from).collect();
        if names.iter().any(|name| name.eq_ignore_ascii_case("[Content_Types].xml")) {
            return Ok(None);
        }
        let is_hidden = |name: &str| name.split('/').any(|part| part.starts_with('.') || part == "__MACOSX");
        names.retain(|name| !name.ends_with('/') && !is_hidden(name));
        let [name] = &names[..] else {
            let examples: Vec<_> = names.iter().take(3).map(|name| quoted(name)).collect();
            let cause = format!("the zip file holds {} files and not one: {}", names.len(), examples.join(", "));
            return Err(Problem::new(cause).help("unpack it and name the table, or save it as CSV or xlsx"));
        };
        let entry = archive.by_name(name).map_err(|error| damaged(&error))?;
        UNPACKED.check(entry.size(), self.given_bytes)?;
        self.unpacked_copy(entry, |_| self.given_bytes, |error| damaged(&error)).map(Some)
    }
}

fn copy_of(mut bytes: impl Read) -> io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut bytes, &mut copy)?;
    Ok(copy)
}

impl Read for Contents {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.lock();
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(buffer)?;
        drop(file);
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Contents {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let mut file = self.lock();
        file.seek(SeekFrom::Start(self.position))?;
        let position = file.seek(to)?;
        drop(file);
        self.position = position;
        Ok(position)
    }
}
