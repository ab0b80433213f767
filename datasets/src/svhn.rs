use fseb_data::{Dataset, Images};
use matfile::{MatFile, NumericData};

use crate::{Error, RemoteFile, Store};

/// The test set of the Street View House Numbers (Netzer et al., 2011), which is for non-commercial use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Svhn;

impl Svhn {
    /// The official file.
    pub fn file(self) -> RemoteFile {
        let sha256 = "cdce80dfb2a2c4c6160906d0bd7c68ec5a99d7ca4831afa54f09182025b6a75b";
        RemoteFile::new("svhn/test_32x32.mat", "http://ufldl.stanford.edu/housenumbers/test_32x32.mat", sha256)
    }

    /// The 32×32 colour images, in `[0, 1]`, and their digits.
    pub fn load(self, store: &Store) -> Result<Dataset<Images>, Error> {
        let path = store.fetch(&self.file())?;
        let bytes = std::fs::read(&path).map_err(Error::io(&path))?;
        let file = MatFile::parse(&bytes[..]).map_err(|_| Error::format(&path, "it is not a whole MATLAB file"))?;
        let array = |name| file.find_by_name(name).map(|array| (&array.size()[..], array.data()));
        let (&[height, width, 3, count], NumericData::UInt8 { real: pixels, .. }) =
            array("X").ok_or_else(|| Error::format(&path, "it has no array X, or is cut short"))?
        else {
            return Err(Error::format(&path, "its X is not the bytes of colour images"));
        };
        // The digit 0 has the label 10.
        let labels: Vec<_> = match array("y") {
            Some((_, NumericData::UInt8 { real, .. })) => real.iter().map(|&label| usize::from(label) % 10).collect(),
            Some((_, NumericData::Double { real, .. })) => real.iter().map(|&label| label as usize % 10).collect(),
            _ => Vec::new(),
        };
        if labels.len() != count || pixels.len() != height * width * 3 * count {
            return Err(Error::format(&path, format!("it has {} labels for {count} images", labels.len())));
        }
        // MATLAB's first axis runs fastest.
        let images = Images::from_shape_fn((count, height, width, 3), |(row, y, x, channel)| {
            f32::from(pixels[((row * 3 + channel) * width + x) * height + y]) / 255.0
        });
        Ok(Dataset::new(images, labels)?)
    }
}
