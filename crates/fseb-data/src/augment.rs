use ndarray::s;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{Error, Images, Seed, Transform};

/// Random shifts, mirror images and erased squares, drawn anew for each image. The default changes nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Augment {
    /// The largest shift along each axis, in pixels. What is uncovered becomes 0.
    pub shift: u16,
    /// Whether to mirror half of the images, left to right.
    pub flip: bool,
    /// The side of a square that becomes 0 in half of the images. It is centred on any pixel, so it may overhang.
    pub erase: u16,
}

impl Augment {
    /// Shifts of up to `shift` pixels, and mirror images if `flip`.
    pub const fn new(shift: u16, flip: bool) -> Self {
        Self { shift, flip, erase: 0 }
    }

    /// Sets [`erase`](Self::erase).
    #[must_use]
    pub const fn with_erase(self, erase: u16) -> Self {
        Self { erase, ..self }
    }
}

impl Transform<Images> for Augment {
    fn apply(&self, images: Images, seed: Seed) -> Result<Images, Error> {
        if *self == Self::default() || images.is_empty() {
            return Ok(images);
        }
        let (_, height, width, _) = images.dim();
        let mut stream = seed.stream("augment");
        let mut moved = Images::zeros(images.raw_dim());
        for (mut from, mut to) in images.outer_iter().zip(moved.outer_iter_mut()) {
            let [(rows_from, rows_to), (columns_from, columns_to)] = [height, width].map(|side| {
                let reach = usize::from(self.shift).min(side - 1);
                let offset = stream.random_range(0..=2 * reach);
                let (before, after) = (offset.saturating_sub(reach), reach.saturating_sub(offset));
                (before..side - after, after..side - before)
            });
            if self.flip && stream.random() {
                from.slice_collapse(s![.., ..;-1, ..]);
            }
            // Channel by channel, so that the inner loop runs along a row and not over one or three values.
            for channel in 0..from.dim().2 {
                let from = from.slice(s![rows_from.clone(), columns_from.clone(), channel]);
                to.slice_mut(s![rows_to.clone(), columns_to.clone(), channel]).assign(&from);
            }
            if self.erase > 0 && stream.random() {
                let [rows, columns] = [height, width].map(|side| {
                    let (centre, size) = (stream.random_range(0..side), usize::from(self.erase));
                    centre.saturating_sub(size / 2)..(centre + size.div_ceil(2)).min(side)
                });
                to.slice_mut(s![rows, columns, ..]).fill(0.0);
            }
        }
        Ok(moved)
    }
}
