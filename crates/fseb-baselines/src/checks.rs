use fseb_data::check_finite;
use ndarray::ArrayView2;

use crate::Error;

pub(crate) fn check_positive(name: &'static str, value: f64) -> Result<f64, Error> {
    let is_valid = value.is_finite() && value > 0.0;
    is_valid.then_some(value).ok_or(Error::Setting { name, value, expected: "finite and positive" })
}

/// Checks that these are finite rows of this `width`.
pub(crate) fn check_rows(rows: ArrayView2<f32>, width: usize) -> Result<(), Error> {
    if rows.ncols() != width {
        return Err(fseb_data::Error::Shape { expected: vec![width], found: vec![rows.ncols()] }.into());
    }
    Ok(check_finite(rows)?)
}
