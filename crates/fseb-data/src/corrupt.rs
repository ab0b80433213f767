use rand::RngExt;

use crate::{Augment, Error, Images, Seed, Transform};

/// Mild corruptions of images in `[0, 1]`, of any size, for use as context points.
///
/// Each image is shifted by up to a seventh of its shorter side and perhaps mirrored. Half are inverted, except
/// where they are 0, so that a black background stays black. Brightness and contrast then vary by ±50%.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Corrupt;

impl Corrupt {
    /// The transform.
    pub const fn new() -> Self {
        Self
    }
}

impl Transform<Images> for Corrupt {
    fn apply(&self, images: Images, seed: Seed) -> Result<Images, Error> {
        check_pixels(&images)?;
        let (_, height, width, _) = images.dim();
        let shift = u16::try_from(height.min(width) / 7).unwrap_or(u16::MAX);
        let mut images = Augment::new(shift, true).apply(images, seed)?;
        let mut stream = seed.stream("corrupt");
        for mut image in images.outer_iter_mut() {
            let (invert, brightness, contrast) =
                (stream.random::<bool>(), stream.random_range(0.5..1.5), stream.random_range(0.5..1.5));
            image.mapv_inplace(|value| brightness * if invert && value > 0.0 { 1.0 - value } else { value });
            let mean = image.mean().unwrap_or_default();
            image.mapv_inplace(|value| (mean + (value - mean) * contrast).clamp(0.0, 1.0));
        }
        Ok(images)
    }
}

pub(crate) fn check_pixels(images: &Images) -> Result<(), Error> {
    for (row, image) in images.outer_iter().enumerate() {
        if let Some(&value) = image.iter().find(|value| !(0.0..=1.0).contains(*value)) {
            return Err(Error::PixelRange { row, value });
        }
    }
    Ok(())
}
