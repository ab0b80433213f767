//! Operations on one image of `[height, width, channels]`, from which augmentations and corruptions are built.
//!
//! Beyond its edges, an image continues as its mirror image about the outermost pixels.

use ndarray::{Array3, ArrayView3};

/// The pixel that stands at `index` of an axis of `len` pixels.
fn mirrored(index: isize, len: usize) -> usize {
    if (0..len as isize).contains(&index) {
        return index as usize;
    }
    let period = (2 * len as isize - 2).max(1);
    let within = index.rem_euclid(period);
    within.min(period - within) as usize
}

/// A new image of the same shape, each of whose pixels is a weighted sum of `N` old ones.
///
/// `terms` is given the row and column of a new pixel, and returns the row, column and weight of each old one.
fn combine<const N: usize>(
    image: ArrayView3<f32>,
    terms: impl Fn(usize, usize) -> [(isize, isize, f32); N],
) -> Array3<f32> {
    let (height, width, channels) = image.dim();
    let image = image.as_standard_layout();
    let old = image.as_slice().expect("the layout is standard");
    let mut new = Vec::with_capacity(old.len());
    for y in 0..height {
        for x in 0..width {
            let terms = terms(y, x)
                .map(|(y, x, weight)| ((mirrored(y, height) * width + mirrored(x, width)) * channels, weight));
            let value =
                |channel: usize| terms.iter().map(|&(start, weight)| weight * old[start + channel]).sum::<f32>();
            new.extend((0..channels).map(value));
        }
    }
    Array3::from_shape_vec((height, width, channels), new).expect("there is a value for each pixel and channel")
}

/// Moves the pixels of an image, with bilinear interpolation.
///
/// `source` is given the row and column of a new pixel, and returns the row and column at which to read the old image.
pub fn warp(image: ArrayView3<f32>, source: impl Fn(usize, usize) -> [f32; 2]) -> Array3<f32> {
    combine(image, |y, x| {
        let [(top, down), (left, across)] = source(y, x).map(|place| (place.floor() as isize, place - place.floor()));
        let bottom = top.saturating_add(1);
        let right = left.saturating_add(1);
        [
            (top, left, (1.0 - down) * (1.0 - across)),
            (top, right, (1.0 - down) * across),
            (bottom, left, down * (1.0 - across)),
            (bottom, right, down * across),
        ]
    })
}

/// Replaces each pixel by a weighted mean of the 3×3 pixels around it. The weights need not add up to 1.
pub fn smooth(image: ArrayView3<f32>, weights: [[f32; 3]; 3]) -> Array3<f32> {
    let total: f32 = weights.as_flattened().iter().sum();
    combine::<9>(image, |y, x| {
        std::array::from_fn(|tap| {
            ((y + tap / 3) as isize - 1, (x + tap % 3) as isize - 1, weights[tap / 3][tap % 3] / total)
        })
    })
}

/// The weights for [`smooth`] of a Gaussian whose standard deviation is `sigma` pixels.
pub fn gaussian_weights(sigma: f32) -> [[f32; 3]; 3] {
    let side = (-0.5 / (sigma * sigma)).exp();
    [side, 1.0, side].map(|row| [row * side, row, row * side])
}
