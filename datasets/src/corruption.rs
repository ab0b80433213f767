use std::fmt;

use fseb_data::{Images, Resample, Seed, Transform};
use ndarray::Axis;
use rand::RngExt;
use rand_distr::{Poisson, StandardNormal};

use crate::Error;

/// The corruptions of [`Cifar10C`](crate::Cifar10C) that can be made anew, with its published parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Corruption {
    /// Gaussian noise in proportion to each value.
    SpeckleNoise,
    /// Poisson noise, as in dim light.
    ShotNoise,
    /// Gaussian noise.
    GaussianNoise,
    /// A Gaussian blur.
    GaussianBlur,
    /// Fewer and larger pixels.
    Pixelate,
    /// Each channel drawn toward its mean.
    Contrast,
    /// A higher value, at the same hue and saturation.
    Brightness,
}

impl Corruption {
    /// Every corruption.
    pub const ALL: &[Self] = &[
        Self::SpeckleNoise,
        Self::ShotNoise,
        Self::GaussianNoise,
        Self::GaussianBlur,
        Self::Pixelate,
        Self::Contrast,
        Self::Brightness,
    ];
    /// The highest severity. The lowest is 1.
    pub const SEVERITIES: usize = 5;

    fn levels(self) -> [f32; Self::SEVERITIES] {
        match self {
            Self::SpeckleNoise => [0.06, 0.1, 0.12, 0.16, 0.2],
            Self::ShotNoise => [500.0, 250.0, 100.0, 75.0, 50.0],
            Self::GaussianNoise => [0.04, 0.06, 0.08, 0.09, 0.1],
            Self::GaussianBlur => [0.4, 0.6, 0.7, 0.8, 1.0],
            Self::Pixelate => [0.95, 0.9, 0.85, 0.75, 0.65],
            Self::Contrast => [0.75, 0.5, 0.4, 0.3, 0.15],
            Self::Brightness => [0.05, 0.1, 0.15, 0.2, 0.3],
        }
    }

    /// Corrupts images in `[0, 1]`, and rounds them to 256 levels.
    pub fn apply(self, mut images: Images, severity: usize, seed: Seed) -> Result<Images, Error> {
        let level = *self.levels().get(severity.wrapping_sub(1)).ok_or(Error::Severity(severity))?;
        let (mut stream, (_, height, width, _)) = (seed.stream("corruption"), images.dim());
        match self {
            Self::SpeckleNoise => images.mapv_inplace(|x| x + x * level * stream.sample::<f32, _>(StandardNormal)),
            Self::GaussianNoise => images.mapv_inplace(|x| x + level * stream.sample::<f32, _>(StandardNormal)),
            Self::ShotNoise => {
                images.mapv_inplace(|x| Poisson::new(x * level).map_or(0.0, |photons| stream.sample(photons) / level));
            }
            Self::GaussianBlur => images = Resample::Blur(level).apply(images, seed)?,
            Self::Pixelate => {
                let coarse = Resample::Box([height, width].map(|side| ((side as f32 * level) as usize).max(1)));
                images = Resample::Box([height, width]).apply(coarse.apply(images, seed)?, seed)?;
            }
            Self::Contrast => {
                for mut image in images.outer_iter_mut() {
                    for mut channel in image.axis_iter_mut(Axis(2)) {
                        let mean = channel.mean().unwrap_or_default();
                        channel.mapv_inplace(|x| mean + (x - mean) * level);
                    }
                }
            }
            Self::Brightness => {
                for mut pixel in images.lanes_mut(Axis(3)) {
                    let value = pixel.fold(0.0_f32, |largest, &x| largest.max(x));
                    pixel.mapv_inplace(|x| (value + level).min(1.0) * if value > 0.0 { x / value } else { 1.0 });
                }
            }
        }
        Ok(images.mapv_into(|x| (x.clamp(0.0, 1.0) * 255.0).round() / 255.0))
    }
}

impl fmt::Display for Corruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::SpeckleNoise => "speckle-noise",
            Self::ShotNoise => "shot-noise",
            Self::GaussianNoise => "gaussian-noise",
            Self::GaussianBlur => "gaussian-blur",
            Self::Pixelate => "pixelate",
            Self::Contrast => "contrast",
            Self::Brightness => "brightness",
        })
    }
}
