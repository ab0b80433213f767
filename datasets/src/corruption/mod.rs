//! The corruptions of CIFAR-10-C. Their parameters are those that Hendrycks and Dietterich (2019) published.

mod blur;
mod colour;
mod digital;
mod jpeg;
mod noise;
mod weather;

use std::fmt;

use fseb_data::{Images, Resample, Seed, Stream, Transform};
use ndarray::{Array3, ArrayView3};

use crate::Error;

/// The corruptions of [`Cifar10C`](crate::Cifar10C). All but two can be made anew, with its published parameters.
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
    /// Some values set to 0 or 1.
    ImpulseNoise,
    /// The blur of a lens that is out of focus.
    DefocusBlur,
    /// Pixels replaced by their neighbours, as behind frosted glass.
    GlassBlur,
    /// A blur along a line.
    MotionBlur,
    /// A blur away from the centre.
    ZoomBlur,
    /// White streaks over a paler image.
    Snow,
    /// A fractal cloud over the image.
    Fog,
    /// Weaker colours at the two lowest severities, and stronger ones at the others.
    Saturate,
    /// A small affine change, and a smooth random displacement of each pixel.
    ElasticTransform,
    /// The losses of JPEG.
    JpegCompression,
    /// A photo of frost over the image. It is only in the official files.
    Frost,
    /// Drops of water or mud. It is only in the official files.
    Spatter,
}

impl Corruption {
    /// All 19 corruptions of CIFAR-10-C.
    pub const BENCHMARK: &[Self] = &[
        Self::SpeckleNoise,
        Self::ShotNoise,
        Self::GaussianNoise,
        Self::GaussianBlur,
        Self::Pixelate,
        Self::Contrast,
        Self::Brightness,
        Self::ImpulseNoise,
        Self::DefocusBlur,
        Self::GlassBlur,
        Self::MotionBlur,
        Self::ZoomBlur,
        Self::Snow,
        Self::Fog,
        Self::Saturate,
        Self::ElasticTransform,
        Self::JpegCompression,
        Self::Frost,
        Self::Spatter,
    ];
    /// The first seven of [`BENCHMARK`](Self::BENCHMARK): three noises, a blur, pixelation, contrast and brightness.
    pub const CORE: &[Self] = Self::BENCHMARK.split_at(7).0;
    /// The highest severity. The lowest is 1.
    pub const SEVERITIES: usize = 5;

    /// Whether [`apply`](Self::apply) can make it.
    pub fn can_be_regenerated(self) -> bool {
        !matches!(self, Self::Frost | Self::Spatter)
    }

    /// Corrupts images in `[0, 1]`, and rounds them to 256 levels. The parameters are meant for 32×32 pixels.
    pub fn apply(self, images: Images, severity: usize, seed: Seed) -> Result<Images, Error> {
        if !(1..=Self::SEVERITIES).contains(&severity) {
            return Err(Error::Severity(severity));
        }
        let level = severity - 1;
        let stream = &mut seed.stream("corruption");
        let corrupted = match self {
            Self::SpeckleNoise => noise::speckle(images, level, stream),
            Self::ShotNoise => noise::shot(images, level, stream),
            Self::GaussianNoise => noise::gaussian(images, level, stream),
            Self::ImpulseNoise => noise::impulse(images, level, stream),
            Self::GaussianBlur => Resample::Blur([0.4, 0.6, 0.7, 0.8, 1.0][level]).apply(images, seed)?,
            Self::DefocusBlur => for_each_image(images, |image| blur::defocus(image, level)),
            Self::GlassBlur => blur::glass(images, level, stream)?,
            Self::MotionBlur => for_each_image(images, |image| blur::motion(image, level, stream)),
            Self::ZoomBlur => for_each_image(images, |image| blur::zoom(image, level)),
            Self::Snow => for_each_image(images, |image| weather::snow(image, level, stream)),
            Self::Fog => for_each_image(images, |image| weather::fog(image, level, stream)),
            Self::Contrast => colour::contrast(images, level),
            Self::Brightness => colour::brightness(images, level),
            Self::Saturate => colour::saturate(images, level),
            Self::Pixelate => digital::pixelate(images, level)?,
            Self::ElasticTransform => for_each_image(images, |image| digital::elastic(image, level, stream)),
            Self::JpegCompression => for_each_image(images, |image| jpeg::compress(image, level)),
            Self::Frost | Self::Spatter => return Err(Error::NotRegenerated(self)),
        };
        Ok(corrupted.mapv_into(|value| (value.clamp(0.0, 1.0) * 255.0).round() / 255.0))
    }
}

fn for_each_image(mut images: Images, mut change: impl FnMut(ArrayView3<f32>) -> Array3<f32>) -> Images {
    for mut image in images.outer_iter_mut().filter(|image| !image.is_empty()) {
        let changed = change(image.view());
        image.assign(&changed);
    }
    images
}

/// A draw from the standard normal distribution.
fn normal(stream: &mut Stream) -> f32 {
    rand::RngExt::sample(stream, rand_distr::StandardNormal)
}

impl fmt::Display for Corruption {
    /// The name of the official file, with hyphens for its underscores.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::SpeckleNoise => "speckle-noise",
            Self::ShotNoise => "shot-noise",
            Self::GaussianNoise => "gaussian-noise",
            Self::GaussianBlur => "gaussian-blur",
            Self::Pixelate => "pixelate",
            Self::Contrast => "contrast",
            Self::Brightness => "brightness",
            Self::ImpulseNoise => "impulse-noise",
            Self::DefocusBlur => "defocus-blur",
            Self::GlassBlur => "glass-blur",
            Self::MotionBlur => "motion-blur",
            Self::ZoomBlur => "zoom-blur",
            Self::Snow => "snow",
            Self::Fog => "fog",
            Self::Saturate => "saturate",
            Self::ElasticTransform => "elastic-transform",
            Self::JpegCompression => "jpeg-compression",
            Self::Frost => "frost",
            Self::Spatter => "spatter",
        })
    }
}
