use std::f32::consts::PI;

use fseb_data::{Dataset, Seed};
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::Error;
use crate::error::check_noise;

/// Two interleaved half circles of radius 1, one for each class, with Gaussian `noise` on both coordinates.
///
/// The points are evenly spaced along the arcs, as in scikit-learn's `make_moons`, and the classes alternate.
pub fn two_moons(points: usize, noise: f32, seed: Seed) -> Result<Dataset<Array2<f32>>, Error> {
    check_noise(noise)?;
    let mut stream = seed.stream("two moons");
    let inputs = Array2::from_shape_fn((points, 2), |(row, axis)| {
        let on_this_moon = (points + 1 - row % 2) / 2;
        let (sin, cos) = (PI * (row / 2) as f32 / (on_this_moon - 1).max(1) as f32).sin_cos();
        let point = if row % 2 == 0 { [cos, sin] } else { [1.0 - cos, 0.5 - sin] };
        point[axis] + noise * stream.sample::<f32, _>(StandardNormal)
    });
    Ok(Dataset::new(inputs, (0..points).map(|row| row % 2).collect())?)
}
