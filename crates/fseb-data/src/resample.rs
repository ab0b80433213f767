//! Changes to images in which each new pixel is a weighted mean of old ones, first down and then across.

use ndarray::{Array2, Array3, ArrayView3, Axis};

use crate::{Error, Images, Seed, Transform};

/// Resizes or blurs images.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Resample {
    /// To `[height, width]` with the Catmull-Rom cubic, as photos are resized. Values are clamped to `[0, 1]`.
    Cubic([usize; 2]),
    /// To `[height, width]`, each pixel being the mean of those whose centres it covers, or else the nearest.
    Box([usize; 2]),
    /// A Gaussian blur of this standard deviation in pixels. The edge pixels repeat outward.
    Blur(f32),
}

impl Resample {
    /// The `new × old` matrix for one axis.
    fn weights(self, axis: usize, old: usize) -> Array2<f32> {
        let new = if let Self::Cubic(sides) | Self::Box(sides) = self { sides[axis] } else { old };
        let (ratio, mut weights) = (old as f32 / new as f32, Array2::zeros((new, old)));
        for (pixel, mut row) in weights.outer_iter_mut().enumerate() {
            // Only a blur looks past the edge.
            let margin = if let Self::Blur(sigma) = self { (4.0 * sigma).min(old as f32).ceil() as isize } else { 0 };
            for from in -margin..old as isize + margin {
                let offset = (from as f32 + 0.5 - (pixel as f32 + 0.5) * ratio) / ratio.max(1.0);
                row[from.clamp(0, old as isize - 1) as usize] += match (self, offset.abs()) {
                    (Self::Cubic(_), t @ ..1.0) => (1.5 * t - 2.5) * t * t + 1.0,
                    (Self::Cubic(_), t @ ..2.0) => ((2.5 - 0.5 * t) * t - 4.0) * t + 2.0,
                    (Self::Cubic(_), _) => 0.0,
                    (Self::Box(_), _) => f32::from(offset > -0.5 && offset <= 0.5),
                    (Self::Blur(sigma), t) => (-0.5 * (t / sigma.max(1e-6)).powi(2)).exp(),
                };
            }
            row /= row.sum();
        }
        weights
    }

    fn matrices(self, height: usize, width: usize) -> [Array2<f32>; 2] {
        [self.weights(0, height), self.weights(1, width).reversed_axes()]
    }

    /// One image of `[height, width, channels]`.
    pub(crate) fn image(self, image: ArrayView3<f32>) -> Array3<f32> {
        mix(image, &self.matrices(image.dim().0, image.dim().1))
    }
}

fn mix(image: ArrayView3<f32>, [down, across]: &[Array2<f32>; 2]) -> Array3<f32> {
    let mut mixed = Array3::zeros((down.nrows(), across.ncols(), image.dim().2));
    for (from, mut to) in image.axis_iter(Axis(2)).zip(mixed.axis_iter_mut(Axis(2))) {
        to.assign(&down.dot(&from).dot(across));
    }
    mixed
}

impl Transform<Images> for Resample {
    fn apply(&self, images: Images, _: Seed) -> Result<Images, Error> {
        let (count, height, width, channels) = images.dim();
        if height == 0 || width == 0 {
            return Err(Error::Empty);
        }
        let matrices = self.matrices(height, width);
        let mut resampled = Images::zeros((count, matrices[0].nrows(), matrices[1].ncols(), channels));
        for (from, mut to) in images.outer_iter().zip(resampled.outer_iter_mut()) {
            to.assign(&mix(from, &matrices));
        }
        Ok(if let Self::Cubic(_) = self { resampled.mapv_into(|value| value.clamp(0.0, 1.0)) } else { resampled })
    }
}

/// RGB images as grey ones, by the luma of ITU-R BT.601. Images with another number of channels are left as they are.
pub fn to_grey(images: Images) -> Images {
    match images.dim().3 {
        3 => images.map_axis(Axis(3), |pixel| luma(pixel.iter())).insert_axis(Axis(3)),
        _ => images,
    }
}

pub(crate) fn luma<'a>(pixel: impl Iterator<Item = &'a f32>) -> f32 {
    pixel.zip([0.299, 0.587, 0.114]).map(|(value, weight)| value * weight).sum::<f32>().min(1.0)
}
