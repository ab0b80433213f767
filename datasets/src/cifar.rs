use fseb_data::{Dataset, Images};

use crate::{Error, RemoteFile, Split, Store};

const SIDE: usize = 32;
const PLANE: usize = SIDE * SIDE;

/// The sets of 32×32 colour photos of Krizhevsky (2009), with 50,000 for training and 10,000 for testing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cifar {
    /// CIFAR-10.
    Ten,
    /// CIFAR-100, with its fine labels.
    Hundred,
}

impl Cifar {
    /// The official archive. It may be left packed, or be unpacked where it lies.
    pub fn archive(self) -> RemoteFile {
        let (name, sha256) = match self {
            Self::Ten => ("cifar-10", "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"),
            Self::Hundred => ("cifar-100", "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"),
        };
        let file = format!("{name}-binary.tar.gz");
        RemoteFile::new(format!("{name}/{file}"), format!("https://www.cs.toronto.edu/~kriz/{file}"), sha256)
    }

    /// The images, in `[0, 1]`, and their labels.
    pub fn load(self, split: Split, store: &Store) -> Result<Dataset<Images>, Error> {
        let names = match (self, split) {
            (Self::Ten, Split::Train) => (1..=5).map(|n| format!("cifar-10-batches-bin/data_batch_{n}.bin")).collect(),
            (Self::Ten, Split::Test) => vec!["cifar-10-batches-bin/test_batch.bin".into()],
            (Self::Hundred, Split::Train) => vec!["cifar-100-binary/train.bin".into()],
            (Self::Hundred, Split::Test) => vec!["cifar-100-binary/test.bin".into()],
        };
        // A record is its labels, the finest last, and then a red, a green and a blue plane.
        let (label_bytes, classes) = if self == Self::Ten { (1, 10) } else { (2, 100) };
        let (files, size) = (store.members(&self.archive(), &names)?, label_bytes + 3 * PLANE);
        for (path, bytes) in &files {
            if bytes.is_empty() || bytes.len() % size != 0 {
                let problem = format!("its {} bytes are not whole records of {size}", bytes.len());
                return Err(Error::format(path, problem));
            }
            if let Some(label) = bytes.chunks(size).map(|record| record[label_bytes - 1]).find(|&it| it >= classes) {
                return Err(Error::format(path, format!("it has the label {label}, in a set of {classes} classes")));
            }
        }
        let records: Vec<_> = files.iter().flat_map(|(_, bytes)| bytes.chunks(size)).collect();
        let images = Images::from_shape_fn((records.len(), SIDE, SIDE, 3), |(row, y, x, channel)| {
            f32::from(records[row][label_bytes + channel * PLANE + y * SIDE + x]) / 255.0
        });
        Ok(Dataset::new(images, records.iter().map(|record| record[label_bytes - 1].into()).collect())?)
    }
}
