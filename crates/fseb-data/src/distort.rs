use std::f32::consts::PI;

use ndarray::{ArrayViewMut3, Axis};
use rand::RngExt;

use crate::corrupt::check_pixels;
use crate::resample::luma;
use crate::{Augment, Error, Images, Resample, Seed, Stream, Transform};

/// A strong distortion of context images, which are in `[0, 1]` and of any size. The paper's is the milder
/// [`PaperDistort`](crate::PaperDistort).
///
/// Each image is shifted by up to an eighth of its shorter side, perhaps mirrored, and blurred. Half are solarised.
/// Brightness and contrast then vary by ±50%, and in RGB images so does the saturation, and the hue is turned.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Distort;

impl Distort {
    /// The transform.
    pub const fn new() -> Self {
        Self
    }
}

impl Transform<Images> for Distort {
    fn apply(&self, images: Images, seed: Seed) -> Result<Images, Error> {
        check_pixels(&images)?;
        let side = images.dim().1.min(images.dim().2);
        let mut images = Augment::new(u16::try_from(side / 8).unwrap_or(u16::MAX), true).apply(images, seed)?;
        let mut stream = seed.stream("distort");
        for mut image in images.outer_iter_mut() {
            let blurred = Resample::Blur(stream.random_range(0.1..2.0) * side as f32 / 32.0).image(image.view());
            let (solarise, brightness, contrast) =
                (stream.random::<bool>(), stream.random_range(0.5..1.5), stream.random_range(0.5..1.5));
            image.zip_mut_with(&blurred, |to, &value| {
                *to = (brightness * if solarise { value.min(1.0 - value) } else { value }).min(1.0);
            });
            let mean = image.mean().unwrap_or_default();
            image.mapv_inplace(|value| mean + (value - mean) * contrast);
            if image.dim().2 == 3 {
                recolour(image.view_mut(), &mut stream);
            }
            image.mapv_inplace(|value| value.clamp(0.0, 1.0));
        }
        Ok(images)
    }
}

/// Scales each pixel's distance from grey, and turns it about the grey axis.
fn recolour(mut image: ArrayViewMut3<f32>, stream: &mut Stream) {
    let (saturation, (sin, cos)) = (stream.random_range(0.5..1.5), stream.random_range(-PI..PI).sin_cos());
    for mut pixel in image.lanes_mut(Axis(2)) {
        let grey = luma(pixel.iter());
        let colour = [0, 1, 2].map(|channel| saturation * (pixel[channel] - grey));
        let mean = colour.iter().sum::<f32>() / 3.0;
        for channel in 0..3 {
            let across = (colour[(channel + 2) % 3] - colour[(channel + 1) % 3]) / 3.0_f32.sqrt();
            pixel[channel] = grey + mean + cos * (colour[channel] - mean) + sin * across;
        }
    }
}
