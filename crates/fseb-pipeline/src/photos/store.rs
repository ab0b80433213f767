//! The photos of a training, decoded once into a temporary file so that memory does not grow with their number.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use fseb_data::Images;
use fseb_decide::InputRecord;
use fseb_error::{At, Result};
use fseb_inputs::{Preprocessing, hash_of_bytes};
use fseb_photo::{Unreadable, read};
use fseb_prepare::Log;
use ndarray::Array3;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::classes::class_named;
use super::files::{PhotoFile, Usage};

/// The readable photos. Its rows are the training photos, then those for validation, and then the unrelated ones.
pub(super) struct PhotoStore {
    pub preprocessing: Preprocessing,
    /// The classes of the training photos, in the order of their folders. With tags, each set that any photo has is a class.
    pub classes: Vec<String>,
    pub has_tags: bool,
    pub photos: Vec<StoredPhoto>,
    /// The first row that is not a training photo.
    pub validation_start: usize,
    /// The first row that has no class.
    pub unrelated_start: usize,
    /// A digest of the pixels and the usage of every photo.
    pub digest: Sha256,
    /// Why the first photo that was skipped could not be read.
    pub first_failure: Option<Unreadable>,
    pixels: Mutex<File>,
}

pub(super) struct StoredPhoto {
    pub path: PathBuf,
    /// What the model calls it.
    pub name: String,
    /// An unrelated photo has no class.
    pub class: Option<usize>,
    /// Copies of one photo have the same hash of their pixels.
    pub hash: u64,
    pub group: Option<String>,
}

struct Decoded {
    pixels: Vec<u8>,
    hash: [u8; 32],
}

fn decode(path: &Path, side: u32) -> Result<Decoded, Unreadable> {
    let (pixels, _) = read(path, side)?.into_raw_vec_and_offset();
    let hash = Sha256::digest(&pixels).into();
    Ok(Decoded { pixels, hash })
}

impl PhotoStore {
    /// Decodes the files into a temporary file in `scratch`. One that cannot be used is skipped with a warning.
    pub(super) fn decode(
        files: &[PhotoFile],
        preprocessing: Preprocessing,
        has_tags: bool,
        scratch: &Path,
        log: &Log,
    ) -> Result<Self> {
        let side = preprocessing.side;
        let batch_size = preprocessing.batch_size().max(rayon::current_num_threads());
        let mut store = Self {
            preprocessing,
            classes: Vec::new(),
            has_tags,
            photos: Vec::new(),
            validation_start: 0,
            unrelated_start: 0,
            digest: Sha256::new(),
            first_failure: None,
            pixels: Mutex::new(tempfile::tempfile_in(scratch).at(scratch)?),
        };
        for (number, batch) in files.chunks(batch_size).enumerate() {
            log.progress("decoding photos", (number * batch_size) as f64 / files.len() as f64)?;
            let decoded: Vec<_> = batch.par_iter().map(|file| decode(&file.path, side)).collect();
            for (file, photo) in batch.iter().zip(decoded) {
                match (photo, file.class.as_ref().filter(|_| file.usage == Usage::Validation)) {
                    (Err(cause), _) => {
                        log.warn_of_file(&file.path, |path| format!("skipped {path}: {cause}"));
                        store.first_failure.get_or_insert(cause);
                    }
                    (_, Some(class)) if !has_tags && class_named(&store.classes, class).is_none() => {
                        log.warn_of_file(&file.path, |path| format!("skipped {path}: training has no class {class:?}"));
                    }
                    (Ok(photo), _) => store.push(file, photo).at(scratch)?,
                }
            }
        }
        Ok(store)
    }

    fn push(&mut self, file: &PhotoFile, photo: Decoded) -> io::Result<()> {
        let class_name = file.class.as_ref();
        let is_training = file.usage == Usage::Training;
        if let Some(name) = class_name
            && (is_training || self.has_tags)
            && !self.classes.contains(name)
        {
            self.classes.push(name.clone());
        }
        self.validation_start += usize::from(is_training);
        self.unrelated_start += usize::from(class_name.is_some());

        self.digest.update(photo.hash);
        self.digest.update(class_name.map_or("", String::as_str));
        self.digest.update([u8::from(is_training)]);
        self.digest.update(file.group.as_deref().unwrap_or_default());
        let class = class_name.and_then(|name| class_named(&self.classes, name));
        let PhotoFile { path, name, group, .. } = file;
        self.photos.push(StoredPhoto {
            path: path.clone(),
            name: name.clone(),
            class,
            hash: hash_of_bytes(&photo.pixels),
            group: group.clone(),
        });
        self.pixels.get_mut().unwrap_or_else(PoisonError::into_inner).write_all(&photo.pixels)
    }

    /// Reads these rows, as pixels in `[0, 1]`.
    pub(super) fn pixels(&self, rows: impl IntoIterator<Item = usize>) -> Result<Images, fseb_data::Error> {
        let side = self.preprocessing.side as usize;
        let mut file = self.pixels.lock().unwrap_or_else(PoisonError::into_inner);
        let read_row = |row: usize| {
            let mut photo = Array3::zeros((side, side, 3));
            file.seek(SeekFrom::Start(row as u64 * photo.len() as u64))?;
            file.read_exact(photo.as_slice_mut().unwrap_or_default())?;
            Ok(photo)
        };
        let photos: io::Result<Vec<_>> = rows.into_iter().map(read_row).collect();
        Ok(self.preprocessing.stack(&photos.map_err(|error| fseb_data::Error::Other(error.into()))?))
    }

    /// What a model keeps of the photos of these rows, for its explanations.
    pub(super) fn record_of(&self, rows: &[usize]) -> InputRecord {
        let photos = rows.iter().map(|&row| &self.photos[row]);
        InputRecord {
            photos: photos.map(|photo| (photo.name.clone(), photo.class.unwrap_or_default())).collect(),
            photo_tags: if self.has_tags { self.classes.clone() } else { Vec::new() },
            ..InputRecord::default()
        }
    }

    pub(super) fn unrelated_rows(&self) -> Range<usize> {
        self.unrelated_start..self.photos.len()
    }
}
