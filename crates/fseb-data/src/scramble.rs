use ndarray::{Array2, ArrayView3, ArrayViewMut3, s};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use crate::corrupt::check_pixels;
use crate::{Error, Images, Seed, Transform};

/// The side of the grid of random values that is smoothed into a mask.
const KNOTS: usize = 5;

/// Keeps the texture of images in `[0, 1]`, of any size, and destroys their class, for use as context points.
///
/// Each image is cut by a smooth random mask and brightened by up to a factor of two. Half are then transposed,
/// and the others are put together from quarters of the whole batch.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Scramble;

impl Scramble {
    /// The transform.
    pub const fn new() -> Self {
        Self
    }
}

impl Transform<Images> for Scramble {
    fn apply(&self, mut images: Images, seed: Seed) -> Result<Images, Error> {
        check_pixels(&images)?;
        let (count, height, width, _) = images.dim();
        let mut stream = seed.stream("scramble");

        let (down, across) = (cubic_weights(height), cubic_weights(width));
        for mut image in images.outer_iter_mut() {
            let knots = Array2::from_shape_simple_fn((KNOTS, KNOTS), || stream.sample(StandardNormal));
            let field = down.dot(&knots).dot(&across.t());
            let (level, gain) = (stream.random_range(0.2..0.8), stream.random_range(1.0..2.0));
            for mut channel in image.axis_iter_mut(ndarray::Axis(2)) {
                channel.zip_mut_with(&field, |value, field: &f32| {
                    *value = if field.abs() < level { (*value * gain).min(1.0) } else { 0.0 };
                });
            }
        }

        // The quarters of an odd side overlap by a pixel, so that all have one size.
        let (tall, wide) = (height.div_ceil(2), width.div_ceil(2));
        let quarter = |index: usize| {
            let (top, left) = (index / 2 % 2 * (height - tall), index % 2 * (width - wide));
            s![top..top + tall, left..left + wide, ..]
        };
        let mut quarters: Vec<_> = (0..4 * count).collect();
        quarters.shuffle(&mut stream);
        let mut scrambled = Images::zeros(images.raw_dim());
        for (row, mut image) in scrambled.outer_iter_mut().enumerate() {
            if stream.random() {
                transpose(images.slice(s![row, .., .., ..]), image);
                continue;
            }
            for (place, &from) in quarters[4 * row..][..4].iter().enumerate() {
                image.slice_mut(quarter(place)).assign(&images.slice(s![from / 4, .., .., ..]).slice(quarter(from)));
            }
        }
        Ok(scrambled)
    }
}

/// Swaps the axes, and stretches the result back to the image's shape if that is not square.
fn transpose(from: ArrayView3<f32>, mut to: ArrayViewMut3<f32>) {
    let (height, width, _) = from.dim();
    for ((y, x, channel), value) in to.indexed_iter_mut() {
        *value = from[[x * height / width, y * width / height, channel]];
    }
}

/// The `side × KNOTS` matrix of cubic convolution (Keys, with `a = −0.75`), repeating the outer knots.
fn cubic_weights(side: usize) -> Array2<f32> {
    const A: f32 = -0.75;
    let mut weights = Array2::zeros((side, KNOTS));
    for pixel in 0..side {
        let position = (pixel as f32 + 0.5) * KNOTS as f32 / side as f32 - 0.5;
        for offset in [-1.0, 0.0, 1.0, 2.0] {
            let knot = position.floor() + offset;
            let t = (position - knot).abs();
            let weight = match t <= 1.0 {
                true => ((A + 2.0) * t - (A + 3.0)) * t * t + 1.0,
                false => A * (((t - 5.0) * t + 8.0) * t - 4.0),
            };
            weights[[pixel, (knot.max(0.0) as usize).min(KNOTS - 1)]] += weight;
        }
    }
    weights
}
