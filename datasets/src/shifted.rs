//! Test sets for models of CIFAR-10 whose images have shifted. Both are published as NumPy files.

use std::path::Path;

use fseb_data::{Dataset, Images};
use ndarray::{Array1, Array4, ArrayView4, s};
use ndarray_npy::{ReadNpyExt, ReadableElement};

use crate::archive::Member;
use crate::{Corruption, Error, RemoteFile, Store};

/// CIFAR-10-C (Hendrycks and Dietterich, 2019): the test images of CIFAR-10, corrupted at five severities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cifar10C;

impl Cifar10C {
    /// The official archive, of 2.9 GB. It may be left packed, or be unpacked where it lies.
    pub fn archive(self) -> RemoteFile {
        let sha256 = "c72763e101c723b7c507b96205f7e938912a5d587376173b825850cf3cb876a7";
        RemoteFile::new("cifar-10-c/CIFAR-10-C.tar", "https://zenodo.org/record/2535967/files/CIFAR-10-C.tar", sha256)
    }

    /// Whether this machine [`has`](Self::has) all of the [core](Corruption::CORE) corruptions.
    pub fn is_in(self, store: &Store) -> bool {
        Corruption::CORE.iter().all(|&corruption| self.has(corruption, store))
    }

    /// Whether this machine has this corruption, so that [`load`](Self::load) would download nothing.
    pub fn has(self, corruption: Corruption, store: &Store) -> bool {
        store.has_members(&self.archive(), Self::names(corruption).into_iter())
    }

    fn names(corruption: Corruption) -> [String; 2] {
        [&corruption.to_string().replace('-', "_"), "labels"].map(|name| format!("CIFAR-10-C/{name}.npy"))
    }

    /// The images, in `[0, 1]`, and their labels, for each severity from 1 to 5.
    pub fn load(self, corruption: Corruption, store: &Store) -> Result<Vec<Dataset<Images>>, Error> {
        let files = store.members(&self.archive(), &Self::names(corruption))?;
        let (pixels, labels) = read(&files[0], &files[1])?;
        if labels.len() % Corruption::SEVERITIES != 0 {
            return Err(Error::format(&files[0].0, format!("its {} images are not five equal parts", labels.len())));
        }
        let size = labels.len() / Corruption::SEVERITIES;
        let part = |(part, labels): (usize, &[usize])| {
            labelled(pixels.slice(s![part * size..(part + 1) * size, .., .., ..]), labels)
        };
        labels.chunks(size).enumerate().map(part).collect()
    }
}

/// CIFAR-10.1, version 6 (Recht et al., 2018): 2,000 new test images, gathered as those of CIFAR-10 were.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cifar10Point1;

impl Cifar10Point1 {
    /// The official files of the images and of the labels.
    pub fn files(self) -> [RemoteFile; 2] {
        let base = "https://github.com/modestyachts/CIFAR-10.1/blob/master/datasets";
        [
            ("cifar10.1_v6_data.npy", "2997188e5816f5bd545dc77771b6227828c28146049fcecf3fa10775474cacc6"),
            ("cifar10.1_v6_labels.npy", "ae40beda001693674edc94d925ee8268cfe68905f8f9aff800c8dcdfcd6c9448"),
        ]
        .map(|(name, sha256)| RemoteFile::new(format!("cifar-10.1/{name}"), format!("{base}/{name}?raw=true"), sha256))
    }

    /// The images, in `[0, 1]`, and their labels.
    pub fn load(self, store: &Store) -> Result<Dataset<Images>, Error> {
        let [images, labels] = self.files().map(|file| {
            let path = store.fetch(&file)?;
            std::fs::read(&path).map_err(Error::io(&path)).map(|bytes| (path, bytes))
        });
        let (pixels, labels) = read(&images?, &labels?)?;
        labelled(pixels.view(), &labels)
    }
}

fn labelled(pixels: ArrayView4<u8>, labels: &[usize]) -> Result<Dataset<Images>, Error> {
    Ok(Dataset::new(pixels.as_standard_layout().mapv(|pixel| f32::from(pixel) / 255.0), labels.to_vec())?)
}

fn read((path, images): &Member, (labels_path, labels): &Member) -> Result<(Array4<u8>, Vec<usize>), Error> {
    fn classes<T: ReadableElement + TryInto<usize>>(bytes: &[u8]) -> Option<Vec<usize>> {
        let labels = Array1::<T>::read_npy(bytes).ok()?.into_iter();
        labels.map(|label| label.try_into().ok().filter(|&label| label < 10)).collect()
    }

    let not = |path: &Path, what: &str| Error::format(path, format!("it is not a whole NumPy file of {what}"));
    let pixels = Array4::<u8>::read_npy(&images[..]).ok().filter(|pixels| pixels.dim().3 == 3 && !pixels.is_empty());
    let pixels = pixels.ok_or_else(|| not(path, "the bytes of colour images"))?;
    let found = classes::<u8>(labels).or_else(|| classes::<i32>(labels)).or_else(|| classes::<i64>(labels));
    match found.ok_or_else(|| not(labels_path, "labels from 0 to 9"))? {
        labels if labels.len() == pixels.dim().0 => Ok((pixels, labels)),
        labels => {
            Err(Error::format(labels_path, format!("it has {} labels for {} images", labels.len(), pixels.dim().0)))
        }
    }
}
