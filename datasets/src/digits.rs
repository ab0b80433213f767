use std::io::read_to_string;
use std::path::Path;

use flate2::read::GzDecoder;
use fseb_data::{Dataset, Images};
use ndarray::{Array2, s};

use crate::Error;

/// 1,797 handwritten digits, as 8×8 images in `[0, 1]`.
///
/// They are from *Optical Recognition of Handwritten Digits*, by E. Alpaydin and C. Kaynak (1998), in the UCI Machine
/// Learning Repository, under CC BY 4.0.
pub fn digits() -> Result<Dataset<Images>, Error> {
    let name = Path::new("digits.csv.gz");
    let text = read_to_string(GzDecoder::new(&include_bytes!("../data/digits.csv.gz")[..])).map_err(Error::io(name))?;
    let values: Option<Vec<u8>> =
        text.lines().flat_map(|line| line.split(',')).map(|value| value.parse().ok()).collect();
    let table = values
        .and_then(|values| Array2::from_shape_vec((text.lines().count(), 65), values).ok())
        .ok_or_else(|| Error::format(name, "not 65 small integers on each line"))?;
    let images =
        Images::from_shape_fn((table.nrows(), 8, 8, 1), |(row, y, x, _)| f32::from(table[[row, 8 * y + x]]) / 16.0);
    Ok(Dataset::new(images, table.slice(s![.., 64]).iter().map(|&label| label.into()).collect())?)
}
