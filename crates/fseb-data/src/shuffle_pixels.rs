use ndarray::s;
use rand::seq::SliceRandom;

use crate::{Error, Images, Seed, Transform};

/// Puts the pixels of each image in a random order, for use as context points.
///
/// An image keeps its colours and loses all of its structure, so a network learns to be unsure of noise.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct ShufflePixels;

impl ShufflePixels {
    /// The transform.
    pub const fn new() -> Self {
        Self
    }
}

impl Transform<Images> for ShufflePixels {
    fn apply(&self, images: Images, seed: Seed) -> Result<Images, Error> {
        let (_, height, width, _) = images.dim();
        let mut stream = seed.stream("shuffle pixels");
        let mut order: Vec<_> = (0..height * width).collect();
        let mut shuffled = Images::zeros(images.raw_dim());
        for (image, mut target) in images.outer_iter().zip(shuffled.outer_iter_mut()) {
            order.shuffle(&mut stream);
            for (mut pixel, &source) in target.rows_mut().into_iter().zip(&order) {
                pixel.assign(&image.slice(s![source / width, source % width, ..]));
            }
        }
        Ok(shuffled)
    }
}
