use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use fseb_data::{Dataset, Images};

use crate::Error;

/// Grey images in `[0, 1]` and their labels, from a pair of files in MNIST's IDX format, gzipped or not.
pub(crate) fn read_idx(images: &Path, labels: &Path) -> Result<Dataset<Images>, Error> {
    let ([count, height, width], pixels) = read_bytes(images)?;
    let ([label_count], classes) = read_bytes(labels)?;
    if label_count != count {
        return Err(Error::format(labels, format!("it has {label_count} labels for {count} images")));
    }
    let pixels = pixels.iter().map(|&pixel| f32::from(pixel) / 255.0).collect();
    let pixels = Images::from_shape_vec((count, height, width, 1), pixels);
    let pixels = pixels.map_err(|error| Error::format(images, error.to_string()))?;
    Ok(Dataset::new(pixels, classes.into_iter().map(usize::from).collect())?)
}

/// The shape and the values of an array of unsigned bytes with `D` axes.
fn read_bytes<const D: usize>(path: &Path) -> Result<([usize; D], Vec<u8>), Error> {
    let mut bytes = std::fs::read(path).map_err(Error::io(path))?;
    // By content, since a browser may unzip a download and keep its name.
    if bytes.starts_with(&[0x1f, 0x8b]) {
        let packed = std::mem::take(&mut bytes);
        let unpacked = MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes);
        unpacked.map_err(|error| Error::format(path, format!("its compression is damaged or cut short ({error})")))?;
    }
    let header = 4 + 4 * D;
    if bytes.len() < header || bytes[..4] != [0, 0, 8, D as u8] {
        return Err(Error::format(
            path,
            format!("it is not an IDX file of {}", if D == 1 { "labels" } else { "images" }),
        ));
    }
    let (sides, _) = bytes[4..header].as_chunks::<4>();
    let shape: [usize; D] = std::array::from_fn(|axis| u32::from_be_bytes(sides[axis]) as usize);
    let (promised, found) = (shape.iter().map(|&side| side as u128).product::<u128>(), bytes.len() - header);
    if promised != found as u128 || found == 0 {
        return Err(Error::format(path, format!("its header gives the shape {shape:?}, but it holds {found} values")));
    }
    bytes.drain(..header);
    Ok((shape, bytes))
}
