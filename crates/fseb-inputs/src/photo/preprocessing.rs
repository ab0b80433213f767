//! From decoded photos to the inputs of a network.

use std::ops::RangeInclusive;

use fseb_data::{Images, Standardiser, to_grey};
use ndarray::Array3;
use serde::{Deserialize, Serialize};

/// The side that photos are resized to must be in this range.
pub const SIDES: RangeInclusive<u32> = 8..=1024;

/// How a photo is resized and standardised. It is part of the model format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    /// Photos are stretched to a square of this side.
    pub side: u32,
    /// The mean of each channel, for pixels in `[0, 1]`. The channels are red, green and blue, or grey alone.
    pub mean: Vec<f32>,
    /// The standard deviation of each channel.
    pub std: Vec<f32>,
}

impl Preprocessing {
    /// Whether the side is in range, and there are one or three channels.
    pub fn is_valid(&self) -> bool {
        SIDES.contains(&self.side) && matches!(self.mean.len(), 1 | 3) && self.std.len() == self.mean.len()
    }

    /// The height, the width and the channels of a standardised photo.
    pub fn shape(&self) -> [usize; 3] {
        [self.side as usize, self.side as usize, self.mean.len()]
    }

    /// The number of photos that go through a network at once. They have about as many pixels as 16 of 224×224.
    pub fn batch_size(&self) -> usize {
        (800_000 / self.side.pow(2) as usize).clamp(2, 256)
    }

    /// Stacks decoded photos into a batch of pixels in `[0, 1]`.
    pub fn stack<'a>(&self, photos: impl IntoIterator<Item = &'a Array3<u8>>) -> Images {
        let side = self.side as usize;
        let mut values = Vec::new();
        for photo in photos {
            values.extend(photo.as_slice().unwrap_or_default().iter().map(|&value| f32::from(value) / 255.0));
        }
        let count = values.len() / (side * side * 3);
        Images::from_shape_vec((count, side, side, 3), values).expect("the photos were decoded to this size")
    }

    /// Standardises pixels in `[0, 1]`, after making them grey if the network takes one channel.
    pub fn standardise(&self, images: Images) -> Images {
        let images = if self.mean.len() == 1 { to_grey(images) } else { images };
        let standardiser = Standardiser::new(self.mean.iter().copied().zip(self.std.iter().copied()));
        standardiser.standardise(images).expect("the images have one channel for each mean")
    }
}
