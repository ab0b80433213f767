use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::{AHEAD, Finish, Finished, ProductGradient, chunks};
use crate::kernels::activation::store_activated;
use crate::kernels::buffer::Buffer;
use crate::kernels::pack::{LEAF, TASK_VALUES};
use crate::kernels::product::Window;
use crate::kernels::simd::splat;

/// The windows of a max-pool over one image.
pub(in crate::kernels) struct Pooling {
    /// The offsets of the pixels of every window, window by window and row by row, without the padding.
    members: Vec<usize>,
    windows: Vec<Range<usize>>,
    /// The offsets of the pixels that are in no window.
    unseen: Vec<usize>,
    overlaps: bool,
    channels: usize,
    image: usize,
}

impl Pooling {
    pub(in crate::kernels) fn new([down, across]: [Window; 2], channels: usize) -> Self {
        let span = |axis: Window, index: usize| {
            let start = index * axis.stride;
            start.saturating_sub(axis.padding)..axis.input.min(start + axis.size - axis.padding)
        };
        let (mut members, mut windows, mut seen) = (Vec::new(), Vec::new(), vec![0; down.input * across.input]);
        for window in 0..down.output() * across.output() {
            let start = members.len();
            for y in span(down, window / across.output()) {
                for x in span(across, window % across.output()) {
                    members.push((y * across.input + x) * channels);
                    seen[y * across.input + x] += 1;
                }
            }
            windows.push(start..members.len());
        }
        let unseen = (0..seen.len()).filter(|&pixel| seen[pixel] == 0).map(|pixel| pixel * channels).collect();
        let overlaps = seen.iter().any(|&count| count > 1);
        Self { members, windows, unseen, overlaps, channels, image: seen.len() * channels }
    }

    fn task_images(&self) -> usize {
        TASK_VALUES.div_ceil(self.image)
    }

    fn pooled_image(&self) -> usize {
        self.windows.len() * self.channels
    }

    /// Finishes and pools a product, and keeps what a backward pass needs if the layer is `tracked`.
    pub(in crate::kernels) fn forward<S: Simd>(
        &self,
        simd: S,
        finish: Finish,
        product: &[f32],
        tracked: bool,
        keep_products: bool,
    ) -> Finished {
        let (count, len, channels) = (product.len() / self.image, self.pooled_image(), self.channels);
        let mut output = Buffer::new(count * len);
        let mut slopes = finish.slope_buffer(count * len, tracked);
        let mut winners = tracked.then(|| Buffer::new(count * len));
        let mut products = keep_products.then(|| Buffer::new(count * len));
        let kept = chunks(&mut winners, len, count).into_par_iter().zip(chunks(&mut products, len, count));
        let images = output
            .par_chunks_mut(len)
            .zip(chunks(&mut slopes, len, count))
            .zip(kept)
            .enumerate()
            .with_min_len(self.task_images())
            .with_max_len(LEAF * self.task_images());
        images.for_each(|(image, ((output, mut slopes), (mut winners, mut products)))| {
            let product = &product[image * self.image..][..self.image];
            let residual = finish.residual.map(|residual| &residual[image * self.image..][..self.image]);
            vectorized!(simd, {
                for (index, window) in self.windows.iter().enumerate() {
                    let members = &self.members[window.clone()];
                    for_lanes!(lanes in (simd, channels) {
                        let (scale, shift) = (lanes.load(finish.scale), lanes.load(finish.shift));
                        let mut rank = splat(simd, 0.0);
                        let (mut best, mut winner, mut source) = (rank, rank, rank);
                        for (place, &pixel) in members.iter().enumerate() {
                            lanes.at(pixel + AHEAD).prefetch(product.as_ptr());
                            let raw = lanes.at(pixel).load(product);
                            let mut value = raw.mul_add(scale, shift);
                            if let Some(residual) = residual {
                                value = value + lanes.at(pixel).load(residual);
                            }
                            if place == 0 {
                                (best, source) = (value, raw);
                            } else {
                                rank = rank + 1.0;
                                winner = value.if_above(best, rank, winner);
                                source = value.if_above(best, raw, source);
                                // A NaN is never above anything, but must not be lost.
                                best = value.if_equal(value, value.if_above(best, value, best), value);
                            }
                        }
                        let at = lanes.at(index * channels);
                        store_activated(finish.activation, best, at, output, slopes.as_deref_mut());
                        if let Some(winners) = &mut winners {
                            at.store(winners, winner);
                        }
                        if let Some(products) = &mut products {
                            at.store(products, source);
                        }
                    });
                }
            });
        });
        Finished { output, slopes, winners, products }
    }

    /// Hands each pooled `gradient` to its winner. With `terms`, `out` holds the product and becomes the gradient in
    /// it; without, `out` is overwritten.
    pub(in crate::kernels) fn backward<S: Simd>(
        &self,
        simd: S,
        (gradient, winners): (&[f32], &[f32]),
        terms: Option<&ProductGradient>,
        out: &mut [f32],
    ) {
        let (len, channels) = (self.pooled_image(), self.channels);
        let images = out.par_chunks_mut(self.image).zip(gradient.par_chunks(len).zip(winners.par_chunks(len)));
        images.with_min_len(self.task_images()).with_max_len(LEAF * self.task_images()).for_each(|(out, (gradient, winners))| {
            vectorized!(simd, {
                let zero = splat(simd, 0.0);
                /// What a pixel gets whether or not it won.
                macro_rules! base {
                    ($lanes:expr, $pixel:expr) => {
                        match terms {
                            Some(terms) => $lanes
                                .at($pixel)
                                .load(out)
                                .mul_add($lanes.load(&terms.slope), $lanes.load(&terms.offset)),
                            None => zero,
                        }
                    };
                }
                // A pixel in just one window gets its base there, which saves a pass.
                for index in 0..if self.overlaps { self.image / channels } else { self.unseen.len() } {
                    let pixel = if self.overlaps { index * channels } else { self.unseen[index] };
                    for_lanes!(lanes in (simd, channels) {
                        lanes.at(pixel).store(out, base!(lanes, pixel));
                    });
                }
                for (index, window) in self.windows.iter().enumerate() {
                    let members = &self.members[window.clone()];
                    for_lanes!(lanes in (simd, channels) {
                        let at = lanes.at(index * channels);
                        let (mut share, winner, mut rank) = (at.load(gradient), at.load(winners), zero);
                        if let Some(terms) = terms {
                            share = share * lanes.load(&terms.scale);
                        }
                        for &pixel in members {
                            lanes.at(pixel + AHEAD).prefetch(out.as_ptr());
                            let before = if self.overlaps { lanes.at(pixel).load(out) } else { base!(lanes, pixel) };
                            lanes.at(pixel).store(out, winner.if_equal(rank, before + share, before));
                            rank = rank + 1.0;
                        }
                    });
                }
            });
        });
    }
}
