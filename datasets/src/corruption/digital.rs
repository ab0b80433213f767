//! Pixelation and the elastic transform. A `level` is a severity counted from 0.

use fseb_data::pixels::warp;
use fseb_data::{Images, Resample, Seed, Stream, Transform};
use ndarray::{Array2, Array3, ArrayView3};
use rand::RngExt;

pub(super) fn pixelate(images: Images, level: usize) -> Result<Images, fseb_data::Error> {
    let share = [0.95, 0.9, 0.85, 0.75, 0.65][level];
    let (_, height, width, _) = images.dim();
    let coarse = [height, width].map(|side| ((side as f32 * share) as usize).max(1));
    let images = Resample::Box(coarse).apply(images, Seed::new(0))?;
    Resample::Box([height, width]).apply(images, Seed::new(0))
}

/// A random affine change, and then a displacement of each pixel by smoothed noise.
pub(super) fn elastic(image: ArrayView3<f32>, level: usize, stream: &mut Stream) -> Array3<f32> {
    let (height, width, _) = image.dim();
    let side = height.min(width) as f32;
    let displacement = side * [0.0, 0.05, 0.08, 0.1, 0.1][level];
    let smoothness = side * [0.0, 0.2, 0.06, 0.04, 0.03][level];
    let jitter = side * [0.08, 0.07, 0.06, 0.05, 0.03][level];

    let image = jittered(image, jitter, stream);
    let [down, across] = [height, width].map(|len| smoothing(len, smoothness));
    let mut field = || {
        let noise = Array2::from_shape_simple_fn((height, width), || stream.random_range(-1.0..1.0));
        down.dot(&noise).dot(&across.t()) * displacement
    };
    let rows = field();
    let columns = field();
    warp(image.view(), |y, x| [y as f32 + rows[[y, x]], x as f32 + columns[[y, x]]])
}

/// The affine change that moves three corners of a square about the centre by up to `jitter` along each axis.
fn jittered(image: ArrayView3<f32>, jitter: f32, stream: &mut Stream) -> Array3<f32> {
    let (height, width, _) = image.dim();
    let reach = (height.min(width) / 3).max(1) as f32;
    let top = (height / 2) as f32 - reach;
    let right = (width / 2) as f32 + reach;
    let mut moved = |corner: [f32; 2]| corner.map(|place| place + jitter * stream.random_range(-1.0..1.0));
    let origin = moved([top, right]);
    let from_origin = |corner: [f32; 2]| [corner[0] - origin[0], corner[1] - origin[1]];
    let downward = from_origin(moved([top + 2.0 * reach, right]));
    let leftward = from_origin(moved([top, right - 2.0 * reach]));

    // A new pixel is written in terms of the two moved sides of the square, and read at the same place on the old ones.
    let cross = |a: [f32; 2], b: [f32; 2]| a[0] * b[1] - a[1] * b[0];
    let scale = 2.0 * reach / cross(downward, leftward);
    warp(image, |y, x| {
        let pixel = from_origin([y as f32, x as f32]);
        [top + scale * cross(pixel, leftward), right - scale * cross(downward, pixel)]
    })
}

/// The matrix of a Gaussian blur along an axis of `len` values, which continues as its mirror image.
fn smoothing(len: usize, sigma: f32) -> Array2<f32> {
    let reach = (3.0 * sigma).round() as isize;
    let mut weights = Array2::zeros((len, len));
    for (index, mut row) in weights.outer_iter_mut().enumerate() {
        for offset in -reach..=reach {
            let within = (index as isize + offset).rem_euclid(2 * len as isize) as usize;
            row[within.min(2 * len - 1 - within)] += (-0.5 * (offset as f32 / sigma.max(1e-6)).powi(2)).exp();
        }
        row /= row.sum();
    }
    weights
}
