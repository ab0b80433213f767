use ndarray::Array2;

/// Scales each row to a length of 1. A row of zeros stays as it is.
pub fn unit_rows(mut rows: Array2<f32>) -> Array2<f32> {
    for mut row in rows.outer_iter_mut() {
        let length = row.dot(&row).sqrt();
        row /= length.max(1e-12);
    }
    rows
}
