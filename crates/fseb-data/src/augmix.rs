use ndarray::{Array3, ArrayView3, ArrayViewMut2, Axis};
use rand::RngExt;
use rand_distr::Exp1;
use serde::{Deserialize, Serialize};

use crate::corrupt::check_pixels;
use crate::pixels::warp;
use crate::{Error, Images, Seed, Stream, Transform};

/// AugMix (Hendrycks et al., 2020), for images in `[0, 1]` of any size.
///
/// Each image goes through several chains of random operations. The results are mixed with random weights, and the
/// mixture is blended with the image itself. One chain of one operation, at severity 10 and with no blending, is an
/// augmentation in the manner of TrivialAugment (Müller and Hutter, 2021).
///
/// The operations are autocontrast, equalising, posterising, solarising, rotation, shear and translation. None of
/// them is a corruption of CIFAR-10-C: there is no noise, no blur, and no random change of brightness or contrast.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AugMix {
    /// The largest magnitude of an operation, from 0 to 10. At 10 a rotation reaches 30 degrees. The default is 3.
    pub severity: u8,
    /// The number of chains. The default is 3.
    pub chains: u8,
    /// The most operations in a chain. The default is 3.
    pub depth: u8,
    /// Whether the mixture is blended with the unchanged image. It is by default.
    pub blend: bool,
}

impl Default for AugMix {
    fn default() -> Self {
        Self { severity: 3, chains: 3, depth: 3, blend: true }
    }
}

impl AugMix {
    fn check(&self) -> Result<(), Error> {
        if self.severity > 10 {
            return Err(Error::Setting { name: "the severity of AugMix", expected: "from 0 to 10" });
        }
        if self.chains == 0 || self.depth == 0 {
            return Err(Error::Setting { name: "the chains and the depth of AugMix", expected: "at least 1" });
        }
        Ok(())
    }

    /// The image after one chain of operations.
    fn chain(&self, image: ArrayView3<f32>, stream: &mut Stream) -> Array3<f32> {
        let mut image = image.to_owned();
        for _ in 0..stream.random_range(1..=self.depth) {
            let operation = Operation::ALL[stream.random_range(0..Operation::ALL.len())];
            let magnitude = stream.random_range(-1.0..1.0) * f32::from(self.severity) / 10.0;
            image = operation.apply(image, magnitude);
        }
        image
    }
}

impl Transform<Images> for AugMix {
    fn apply(&self, mut images: Images, seed: Seed) -> Result<Images, Error> {
        self.check()?;
        check_pixels(&images)?;
        let mut stream = seed.stream("augmix");
        for mut image in images.outer_iter_mut() {
            let kept = if self.blend { stream.random::<f32>() } else { 0.0 };
            // Exponential draws over their sum are uniform over all the ways to share out a whole.
            let draws: Vec<f32> = (0..self.chains).map(|_| stream.sample::<f32, _>(Exp1) + f32::EPSILON).collect();
            let total: f32 = draws.iter().sum();

            let mut mixture = &image * kept;
            for draw in draws {
                mixture.scaled_add((1.0 - kept) * draw / total, &self.chain(image.view(), &mut stream));
            }
            image.zip_mut_with(&mixture, |value, mixed| *value = mixed.clamp(0.0, 1.0));
        }
        Ok(images)
    }
}

#[derive(Debug, Clone, Copy)]
enum Operation {
    Autocontrast,
    Equalise,
    Posterise,
    Solarise,
    Rotate,
    ShearAcross,
    ShearDown,
    TranslateAcross,
    TranslateDown,
}

impl Operation {
    const ALL: [Self; 9] = [
        Self::Autocontrast,
        Self::Equalise,
        Self::Posterise,
        Self::Solarise,
        Self::Rotate,
        Self::ShearAcross,
        Self::ShearDown,
        Self::TranslateAcross,
        Self::TranslateDown,
    ];

    /// `magnitude` is from −1 to 1. Its sign is the direction of an operation that has one.
    fn apply(self, image: Array3<f32>, magnitude: f32) -> Array3<f32> {
        let (height, width, _) = image.dim();
        let [down, across] = [height, width].map(|side| (magnitude * side as f32 / 3.0).round());
        let shear = 0.3 * magnitude;
        let (sin, cos) = (30.0 * magnitude).to_radians().sin_cos();
        match self {
            Self::Autocontrast => for_each_channel(image, stretch),
            Self::Equalise => for_each_channel(image, equalise),
            Self::Posterise => {
                let bits = 4 - (4.0 * magnitude.abs()).min(3.0) as u32;
                image.mapv_into(|value| f32::from(level(value) & u8::MAX << (8 - bits)) / 255.0)
            }
            Self::Solarise => image.mapv_into(|value| if value > 1.0 - magnitude.abs() { 1.0 - value } else { value }),
            Self::Rotate => about_centre(image, |y, x| [cos * y - sin * x, sin * y + cos * x]),
            Self::ShearAcross => about_centre(image, |y, x| [y, x + shear * y]),
            Self::ShearDown => about_centre(image, |y, x| [y + shear * x, x]),
            Self::TranslateAcross => about_centre(image, |y, x| [y, x + across]),
            Self::TranslateDown => about_centre(image, |y, x| [y + down, x]),
        }
    }
}

/// The nearest of 256 levels.
fn level(value: f32) -> u8 {
    (255.0 * value + 0.5) as u8
}

/// A [`warp`] whose rows and columns are counted from the centre of the image.
fn about_centre(image: Array3<f32>, source: impl Fn(f32, f32) -> [f32; 2]) -> Array3<f32> {
    let (height, width, _) = image.dim();
    let [middle_row, middle_column] = [height, width].map(|side| (side as f32 - 1.0) / 2.0);
    warp(image.view(), |y, x| {
        let [y, x] = source(y as f32 - middle_row, x as f32 - middle_column);
        [y + middle_row, x + middle_column]
    })
}

fn for_each_channel(mut image: Array3<f32>, change: fn(ArrayViewMut2<f32>)) -> Array3<f32> {
    image.axis_iter_mut(Axis(2)).for_each(change);
    image
}

/// Makes the darkest value 0 and the brightest 1.
fn stretch(mut channel: ArrayViewMut2<f32>) {
    let darkest = channel.fold(1.0, |darkest, value| value.min(darkest));
    let brightest = channel.fold(0.0, |brightest, value| value.max(brightest));
    if level(brightest) > level(darkest) {
        channel.mapv_inplace(|value| (value - darkest) / (brightest - darkest));
    }
}

/// Replaces each value by the share of the values that are darker, of those below the brightest.
fn equalise(mut channel: ArrayViewMut2<f32>) {
    let mut counts = [0_usize; 256];
    channel.for_each(|&value| counts[usize::from(level(value))] += 1);
    let mut darker = [0; 256];
    for level in 1..256 {
        darker[level] = darker[level - 1] + counts[level - 1];
    }
    let below_brightest = counts.iter().rposition(|&count| count > 0).map_or(0, |brightest| darker[brightest]);
    if below_brightest > 0 {
        channel.mapv_inplace(|value| darker[usize::from(level(value))] as f32 / below_brightest as f32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_a_row(operation: Operation, magnitude: f32, levels: &[u8]) -> Vec<u8> {
        let image = Array3::from_shape_fn((1, levels.len(), 1), |(_, x, _)| f32::from(levels[x]) / 255.0);
        operation.apply(image, magnitude).iter().copied().map(level).collect()
    }

    #[test]
    fn each_operation_has_the_values_of_its_definition() {
        assert_eq!(on_a_row(Operation::Autocontrast, 0.0, &[50, 60, 100]), [0, 51, 255]);
        assert_eq!(on_a_row(Operation::Equalise, 0.0, &[9, 10, 11, 200]), [0, 85, 170, 255]);
        assert_eq!(on_a_row(Operation::Posterise, 0.0, &[15, 17, 255]), [0, 16, 240]);
        assert_eq!(on_a_row(Operation::Posterise, -1.0, &[127, 129]), [0, 128]);
        assert_eq!(on_a_row(Operation::Solarise, -0.25, &[190, 192]), [190, 63]);
        assert_eq!(on_a_row(Operation::TranslateAcross, 1.0, &[1, 2, 3, 4, 5, 6]), [3, 4, 5, 6, 5, 4]);
        for operation in [Operation::Autocontrast, Operation::Equalise] {
            assert_eq!(on_a_row(operation, 1.0, &[70, 70]), [70, 70], "a flat image stays as it is");
        }
    }

    #[test]
    fn a_rotation_of_the_largest_magnitude_turns_a_slope_by_thirty_degrees() {
        let slope = Array3::from_shape_fn((9, 9, 1), |(_, x, _)| x as f32);
        let turned = Operation::Rotate.apply(slope, 1.0);
        assert!((turned[[4, 4, 0]] - 4.0).abs() < 1e-5);
        assert!((turned[[5, 4, 0]] - 4.5).abs() < 1e-5);
    }
}
