//! Out-of-distribution images that are drawn or made from other data, or from nothing.

use anyhow::Result;
use fseb_data::{Images, Resample, Rows, Seed, Transform, to_grey};
use ndarray::{Array1, s};
use rand::RngExt;

/// At most `most` of these images, drawn at random. Every run draws the same ones, whatever its seed.
pub(super) fn sample(images: &Images, most: usize) -> Result<Images> {
    let all = images.row_count();
    let rows = rand::seq::index::sample(&mut Seed::new(0).stream("outside images"), all, most.min(all));
    Ok(images.take_rows(&rows.into_vec())?)
}

/// Uniform noise, in the shape of these images.
pub(crate) fn noise_like(images: &Images, seed: Seed) -> Images {
    let mut stream = seed.stream("outside noise");
    Images::from_shape_simple_fn(images.raw_dim(), || stream.random())
}

/// Photos in grey, at `[height, width]`.
pub(crate) fn grey(photos: &Images, sides: [usize; 2]) -> Result<Images> {
    Ok(Resample::Cubic(sides).apply(to_grey(photos.clone()), Seed::new(0))?)
}

/// The embedded digits within a black margin of a seventh, as MNIST has.
pub(crate) fn enlarged_digits([height, width]: [usize; 2]) -> Result<Images> {
    let top = height / 7;
    let left = width / 7;
    let inner = Resample::Cubic([height - 2 * top, width - 2 * left]);
    let digits = inner.apply(fseb_datasets::digits()?.inputs().clone(), Seed::new(0))?;
    let mut framed = Images::zeros((digits.dim().0, height, width, 1));
    framed.slice_mut(s![.., top..height - top, left..width - left, ..]).assign(&digits);
    Ok(framed)
}

/// The embedded digits, each between parts of two others, in a random colour on another. One of the colour `photos`
/// shows through each, and gives it texture.
///
/// They stand in for house numbers in a validation run, which may not read SVHN.
pub(crate) fn coloured_digits(photos: &Images) -> Result<Images> {
    let digits = fseb_datasets::digits()?;
    let digits = digits.inputs();
    let count = digits.dim().0;
    // The outermost columns of an 8×8 digit are blank, and are left out.
    let mut inks = Images::zeros((count, 10, 12, 1));
    for (index, mut ink) in inks.outer_iter_mut().enumerate() {
        ink.slice_mut(s![1..9, ..2, ..]).assign(&digits.slice(s![(index + 1) % count, .., 5..7, ..]));
        ink.slice_mut(s![1..9, 3..9, ..]).assign(&digits.slice(s![index, .., 1..7, ..]));
        ink.slice_mut(s![1..9, 10.., ..]).assign(&digits.slice(s![(index + 2) % count, .., 1..3, ..]));
    }
    let (_, height, width, channels) = photos.dim();
    let inks = Resample::Cubic([height, width]).apply(inks, Seed::new(0))?;
    let sharpened = inks.mapv_into(|ink| (3.0 * ink - 1.0).clamp(0.0, 1.0));

    let mut stream = Seed::new(0).stream("coloured digits");
    let mut signs = Images::zeros((count, height, width, channels));
    let layers = sharpened.outer_iter().zip(photos.outer_iter().cycle());
    for (mut sign, (ink, photo)) in signs.outer_iter_mut().zip(layers) {
        let [background, foreground] = [(); 2].map(|()| {
            let grey = stream.random_range(0.15..0.85);
            Array1::from_shape_simple_fn(channels, || grey + stream.random_range(-0.15..0.15))
        });
        let painted = &ink * &(foreground - &background) + background;
        let texture = stream.random_range(0.0..0.5_f32);
        sign.assign(&(painted * (1.0 - texture) + &photo * texture));
    }
    Ok(signs)
}
