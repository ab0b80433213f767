//! 3×3 convolutions by Winograd's F(4×4, 3×3) (Lavin and Gray, 2016).
//!
//! A 4×4 tile of the output is `Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A`, for the 6×6 input `d` around it and a filter `g`.
//! Summed over channels, that is 36 matrix products with a quarter of the direct method's multiplications.

mod convolve;
mod few_tiles;
mod filters;
mod grid;
mod transform;
mod weight_gradient;

pub(super) use convolve::{forward, input_gradient};
pub(super) use weight_gradient::weight_gradient;

use std::ops::Range;

use super::prefetch::Prefetch;
use super::product::{Product, Window};

/// The points of a transformed tile.
const POINTS: usize = 36;

/// The 4×4 tiles of a batch of images, numbered image by image and row by row.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tiling {
    height: usize,
    width: usize,
    down: usize,
    across: usize,
    tiles: usize,
}

impl Tiling {
    /// The tiling of a product on which this method wins.
    pub(super) fn of(product: &Product) -> Option<Self> {
        let [height, width] = product.axes.map(|axis| axis.input);
        let (down, across) = (height.div_ceil(4), width.div_ceil(4));
        let tiles = product.batch * down * across;
        let fits = product.axes.iter().all(|axis| matches!(axis, Window { size: 3, stride: 1, padding: 1, .. }));
        // The transforms need enough channels to pay for them, and the tiles must not be mostly overhang. The batch
        // has no say, so that an image gives the same bits in any company.
        let pays = product.inputs.min(product.outputs) >= 16 && height * width >= 6 * down * across;
        (fits && pays).then_some(Self { height, width, down, across, tiles })
    }

    /// The image of a tile, and the row and column at which it begins.
    #[inline(always)]
    fn corner(self, tile: usize) -> (usize, usize, usize) {
        let band = tile / self.across;
        (band / self.down, band % self.down * 4, tile % self.across * 4)
    }

    /// The first pixel of a band: a row of tiles, counted through the batch.
    fn band_start(self, band: usize) -> usize {
        (band / self.down * self.height + band % self.down * 4) * self.width
    }

    /// Prefetches, in `steps`, the bands that these tiles add to those of the tiles before them, and the row below.
    fn prefetch(self, tiles: Range<usize>, images: &[f32], channels: usize, steps: usize) -> Prefetch<'_> {
        let [start, end] = [tiles.start, tiles.end].map(|tile| self.band_start(tile.div_ceil(self.across)) * channels);
        let end = images.len().min(end + self.width * channels);
        Prefetch::new(images.get(start..end).unwrap_or_default(), channels, channels, steps)
    }
}

/// The distance between the 36 matrices of `values` each, padded so that they do not all share a cache set.
fn plane(values: usize) -> usize {
    values.next_multiple_of(32) + 16
}
