use std::ops::Range;

use fseb_data::{Dataset, Seed};
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::Error;
use crate::error::check_noise;

/// Where [`gapped_curve`] has data.
pub const CURVE_PIECES: [Range<f32>; 2] = [-3.0..-1.0, 1.0..3.0];

/// `y = sin 2x + x/2`, with Gaussian `noise`, at points drawn uniformly from the two [`CURVE_PIECES`] in turn.
pub fn gapped_curve(points: usize, noise: f32, seed: Seed) -> Result<Dataset<Array2<f32>, Array2<f32>>, Error> {
    check_noise(noise)?;
    let mut stream = seed.stream("gapped curve");
    let inputs = Array2::from_shape_fn((points, 1), |(row, _)| stream.random_range(CURVE_PIECES[row % 2].clone()));
    let targets = inputs.map(|x: &f32| (2.0 * x).sin() + x / 2.0 + noise * stream.sample::<f32, _>(StandardNormal));
    Ok(Dataset::new(inputs, targets)?)
}
