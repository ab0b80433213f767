use ndarray::{Array2, ArrayView2, Axis};

/// Each row of features, scaled to length 1. A row of zeros stays as it is.
pub fn of_unit_length(features: ArrayView2<f32>) -> Array2<f32> {
    let lengths = features.map_axis(Axis(1), |row| row.dot(&row).sqrt().max(f32::MIN_POSITIVE));
    &features / &lengths.insert_axis(Axis(1))
}
