//! Blurs. A `level` is a severity counted from 0.

use fseb_data::pixels::{gaussian_weights, smooth, warp};
use fseb_data::{Images, Resample, Seed, Stream, Transform};
use ndarray::{Array3, ArrayView3};
use rand::RngExt;

/// The mean over a disc, whose edge is then softened.
pub(super) fn defocus(image: ArrayView3<f32>, level: usize) -> Array3<f32> {
    let (radius, softness) = [(0.3_f32, 0.4), (0.4, 0.5), (0.5, 0.6), (1.0, 0.2), (1.5, 0.1)][level];
    let offsets = [-1.0_f32, 0.0, 1.0];
    let disc = offsets.map(|y| offsets.map(|x| f32::from(y.hypot(x) <= radius)));
    smooth(smooth(image, disc).view(), gaussian_weights(softness))
}

/// Between two blurs, each pixel takes the value of itself or of a neighbour above or to the left.
///
/// The benchmark's code reads as a swap, but it swaps two views of one array, which copies in one direction only.
pub(super) fn glass(images: Images, level: usize, stream: &mut Stream) -> Result<Images, fseb_data::Error> {
    let (sigma, rounds) = [(0.05, 1), (0.25, 1), (0.4, 1), (0.25, 2), (0.4, 2)][level];
    let blur = |images| Resample::Blur(sigma).apply(images, Seed::new(0));
    let mut images = blur(images)?;
    let (_, height, width, channels) = images.dim();
    for mut image in images.outer_iter_mut() {
        for _ in 0..rounds {
            for y in (2..height).rev() {
                for x in (2..width).rev() {
                    let from_y = y - stream.random_range(0..2);
                    let from_x = x - stream.random_range(0..2);
                    for channel in 0..channels {
                        image[[y, x, channel]] = image[[from_y, from_x, channel]];
                    }
                }
            }
        }
    }
    blur(images)
}

pub(super) fn motion(image: ArrayView3<f32>, level: usize, stream: &mut Stream) -> Array3<f32> {
    let (radius, sigma) = [(6, 1.0), (6, 1.5), (6, 2.0), (8, 2.0), (9, 2.5)][level];
    streaked(image, radius, sigma, stream.random_range(-45.0..45.0))
}

/// ImageMagick's motion blur: one half of a Gaussian, over `2·radius + 1` whole pixels in one direction.
pub(super) fn streaked(image: ArrayView3<f32>, radius: u8, sigma: f32, degrees: f32) -> Array3<f32> {
    let (height, width, _) = image.dim();
    let (sin, cos) = degrees.to_radians().sin_cos();
    let moved =
        |index: usize, offset: f32, len: usize| index.saturating_add_signed(offset.round() as isize).min(len - 1);

    let mut sum = Array3::zeros(image.raw_dim());
    let mut total = 0.0;
    for distance in (0..=2 * radius).map(f32::from) {
        let weight = (-0.5 * (distance / sigma).powi(2)).exp();
        let rows = Vec::from_iter((0..height).map(|y| moved(y, distance * sin, height)));
        let columns = Vec::from_iter((0..width).map(|x| moved(x, distance * cos, width)));
        for ((y, x, channel), sum) in sum.indexed_iter_mut() {
            *sum += weight * image[[rows[y], columns[x], channel]];
        }
        total += weight;
    }
    sum / total
}

/// The mean of the image and its enlargements by 0%, 1%, 2% and so on.
pub(super) fn zoom(image: ArrayView3<f32>, level: usize) -> Array3<f32> {
    let enlargements: u8 = [7, 12, 16, 21, 26][level];
    let mut sum = image.to_owned();
    for percent in 0..enlargements {
        sum += &enlarged(image, 1.0 + f64::from(percent) / 100.0);
    }
    sum / f32::from(enlargements + 1)
}

/// The middle of an image, enlarged to the size of the whole.
///
/// As in the benchmark, whole pixels are cut out, stretched from corner to corner, and trimmed. That moves the centre
/// by up to a pixel.
pub(super) fn enlarged(image: ArrayView3<f32>, factor: f64) -> Array3<f32> {
    let (height, width, _) = image.dim();
    let [rows, columns] = [height, width].map(|side| {
        let cut = (side as f64 / factor).ceil() as usize;
        let stretched = ((cut as f64 * factor).round_ties_even() as usize).max(side);
        let step = (cut - 1) as f32 / (stretched - 1).max(1) as f32;
        let first = ((side - cut) / 2) as f32;
        let trimmed = (stretched - side) / 2;
        Vec::from_iter((0..side).map(|pixel| first + (pixel + trimmed) as f32 * step))
    });
    warp(image, |y, x| [rows[y], columns[x]])
}
