use ndarray::{Array3, Axis};
use rand::RngExt;

use crate::corrupt::check_pixels;
use crate::pixels::{gaussian_weights, smooth};
use crate::{Augment, Error, Images, Seed, Transform, to_grey};

/// What the authors of FS-EB do to their context images, which are in `[0, 1]` and of any size.
///
/// Each image is shifted by up to an eighth of its shorter side, perhaps mirrored, and blurred over 3×3 pixels.
/// Half are inverted, except where they are black: the authors solarise at a threshold of 0.5, on values that run to
/// 255. Brightness and contrast then vary by ±50%, in either order.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct PaperDistort;

impl PaperDistort {
    /// The transform.
    pub const fn new() -> Self {
        Self
    }
}

impl Transform<Images> for PaperDistort {
    fn apply(&self, images: Images, seed: Seed) -> Result<Images, Error> {
        check_pixels(&images)?;
        let side = images.dim().1.min(images.dim().2);
        let mut images = Augment::new(u16::try_from(side / 8).unwrap_or(u16::MAX), true).apply(images, seed)?;
        let mut stream = seed.stream("paper distort");
        for mut original in images.outer_iter_mut() {
            let mut image = smooth(original.view(), gaussian_weights(stream.random_range(0.1..2.0)));
            if stream.random() {
                image.mapv_inplace(|value| if value < 0.5 / 255.0 { value } else { 1.0 - value });
            }
            let mut changes = [scale_brightness, scale_contrast];
            if stream.random() {
                changes.reverse();
            }
            for change in changes {
                image = change(image, stream.random_range(0.5..1.5)).mapv_into(|value| value.clamp(0.0, 1.0));
            }
            original.assign(&image);
        }
        Ok(images)
    }
}

fn scale_brightness(image: Array3<f32>, factor: f32) -> Array3<f32> {
    image * factor
}

/// Scales each value's distance from the mean grey of the image.
fn scale_contrast(image: Array3<f32>, factor: f32) -> Array3<f32> {
    let mean = to_grey(image.clone().insert_axis(Axis(0))).mean().unwrap_or_default();
    image.mapv_into(|value| mean + (value - mean) * factor)
}
