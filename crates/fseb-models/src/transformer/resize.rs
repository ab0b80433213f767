//! Bicubic resizing as a matrix, with the two filters of PyTorch's `interpolate`.

use ndarray::{Array2, Array3, ArrayView3};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Filter {
    /// It has four taps at any scale, and repeats the values at the edge.
    Plain,
    /// It widens when it shrinks an image, and leaves out what lies past the edge, as Pillow's does.
    Antialiased,
}

/// Makes the `[to, from]` matrix that resizes one axis.
pub(super) fn resizing(from: usize, to: usize, filter: Filter) -> Array2<f32> {
    let scale = from as f64 / to as f64;
    let sharpness = if filter == Filter::Plain { -0.75 } else { -0.5 };
    let spread = if filter == Filter::Plain { 1.0 } else { scale.max(1.0) };
    let last = from as i64 - 1;
    let mut matrix = Array2::<f64>::zeros((to, from));
    for (index, mut row) in matrix.outer_iter_mut().enumerate() {
        let centre = (index as f64 + 0.5) * scale - 0.5;
        for tap in (centre - 2.0 * spread).floor() as i64..=(centre + 2.0 * spread).ceil() as i64 {
            if filter == Filter::Plain || (0..=last).contains(&tap) {
                row[tap.clamp(0, last) as usize] += cubic((tap as f64 - centre).abs() / spread, sharpness);
            }
        }
        row /= row.sum();
    }
    matrix.mapv(|weight| weight as f32)
}

/// The cubic convolution kernel of Keys (1981), whose parameter is `a`.
fn cubic(distance: f64, a: f64) -> f64 {
    match distance {
        ..1.0 => ((a + 2.0) * distance - (a + 3.0)) * distance * distance + 1.0,
        1.0..2.0 => a * (((distance - 5.0) * distance + 8.0) * distance - 4.0),
        _ => 0.0,
    }
}

/// Applies a `[to, from]` matrix along both axes of each square plane.
pub(super) fn resize_planes(planes: ArrayView3<f32>, matrix: &Array2<f32>) -> Array3<f32> {
    let mut resized = Array3::zeros((planes.dim().0, matrix.nrows(), matrix.nrows()));
    for (mut to, from) in resized.outer_iter_mut().zip(planes.outer_iter()) {
        to.assign(&matrix.dot(&from).dot(&matrix.t()));
    }
    resized
}
