use pulp::Simd;
use rayon::prelude::*;

use super::{AHEAD, Finish, Finished, PIXEL_BLOCK, ProductGradient, chunks, task_len};
use crate::Activation;
use crate::kernels::activation::{pass_back, store_activated};
use crate::kernels::buffer::Buffer;
use crate::kernels::pack::LEAF;
use crate::kernels::simd::splat;

/// Runs a block for each vector of some pixels, with what the first block loads once for its channels.
macro_rules! for_pixels {
    (($simd:expr, $len:expr, $channels:expr), |$lanes:ident| { $($before:tt)* }, |$at:ident| $each:block $(, $after:block)?) => {
        for start in (0..$len).step_by(PIXEL_BLOCK * $channels) {
            let end = $len.min(start + PIXEL_BLOCK * $channels);
            for_lanes!($lanes in ($simd, $channels) {
                $($before)*
                let mut pixel = start;
                while pixel < end {
                    let $at = $lanes.at(pixel);
                    $each
                    pixel += $channels;
                }
                $($after)?
            });
        }
    };
}

impl Finish<'_> {
    /// Finishes the run of pixels that begins at `offset` of the batch: from `product` if given, else in place.
    pub(in crate::kernels) fn run<S: Simd>(
        self,
        simd: S,
        offset: usize,
        product: Option<&[f32]>,
        out: &mut [f32],
        mut slopes: Option<&mut [f32]>,
    ) {
        let (len, channels) = (out.len(), self.scale.len());
        let residual = self.residual.map(|residual| &residual[offset..offset + len]);
        vectorized!(simd, {
            for_pixels!(
                (simd, len, channels),
                |lanes| {
                    let (scale, shift) = (lanes.load(self.scale), lanes.load(self.shift));
                },
                |at| {
                    at.at(AHEAD).prefetch(out.as_ptr());
                    at.at(AHEAD).prefetch(product.unwrap_or(out).as_ptr());
                    let mut value = at.load(product.unwrap_or(out)).mul_add(scale, shift);
                    if let Some(residual) = residual {
                        at.at(AHEAD).prefetch(residual.as_ptr());
                        value = value + at.load(residual);
                    }
                    store_activated(self.activation, value, at, out, slopes.as_deref_mut());
                }
            );
        });
    }

    /// Finishes a whole product, and leaves it as it is.
    pub(in crate::kernels) fn copy<S: Simd>(self, simd: S, product: &[f32], tracked: bool) -> Finished {
        let len = task_len(self.scale.len());
        let mut output = Buffer::new(product.len());
        let mut slopes = self.slope_buffer(product.len(), tracked);
        let targets = output.par_chunks_mut(len).zip(chunks(&mut slopes, len, product.len().div_ceil(len)));
        targets.zip(product.par_chunks(len)).with_max_len(LEAF).enumerate().for_each(
            |(task, ((out, slopes), product))| {
                self.run(simd, task * len, Some(product), out, slopes);
            },
        );
        Finished { output, slopes, winners: None, products: None }
    }
}

/// Sums by channel of the gradient `g` before the activation.
pub(in crate::kernels) struct GradientSums {
    /// `Σ g`.
    pub plain: Vec<f32>,
    /// `Σ g·(product − mean)`.
    pub weighted: Vec<f32>,
}

/// Takes `gradient` back through the activation, in place, and sums it. `saved` is what [`pass_back`] takes, and
/// `centred` holds the product and its mean.
pub(in crate::kernels) fn pass_back_and_sum<S: Simd>(
    simd: S,
    activation: Activation,
    saved: &[f32],
    centred: Option<(&[f32], &[f32])>,
    gradient: &mut [f32],
    channels: usize,
) -> GradientSums {
    let step = task_len(channels);
    let parts = gradient.par_chunks_mut(step).with_max_len(LEAF).enumerate().map(|(task, gradient)| {
        let (len, mut plain, mut weighted) = (gradient.len(), vec![0.0; channels], vec![0.0; channels]);
        let saved = &saved[task * step..][..len];
        let centred = centred.map(|(product, mean)| (&product[task * step..][..len], mean));
        vectorized!(simd, {
            for_pixels!(
                (simd, len, channels),
                |lanes| {
                    let (mut first, mut second) = (splat(simd, 0.0), splat(simd, 0.0));
                },
                |at| {
                    at.at(AHEAD).prefetch(gradient.as_ptr());
                    let mut value = at.load(gradient);
                    if activation != Activation::Identity {
                        at.at(AHEAD).prefetch(saved.as_ptr());
                        value = pass_back(activation, value, at.load(saved));
                        at.store(gradient, value);
                    }
                    first = first + value;
                    if let Some((product, mean)) = centred {
                        at.at(AHEAD).prefetch(product.as_ptr());
                        second = value.mul_add(at.load(product) - lanes.load(mean), second);
                    }
                },
                {
                    lanes.add_to(&mut plain, first);
                    lanes.add_to(&mut weighted, second);
                }
            );
            [plain, weighted]
        })
    });
    let parts: Vec<_> = parts.collect();
    let [plain, weighted] = [0, 1].map(|which| {
        let mut total = vec![0.0; channels];
        for part in &parts {
            total.iter_mut().zip(&part[which]).for_each(|(total, &term)| *total += f64::from(term));
        }
        total.into_iter().map(|total| total as f32).collect()
    });
    GradientSums { plain, weighted }
}

/// Turns `product` into the gradient in it, from the `gradient` before the activation.
pub(in crate::kernels) fn combine<S: Simd>(simd: S, terms: &ProductGradient, gradient: &[f32], product: &mut [f32]) {
    let channels = terms.scale.len();
    let step = task_len(channels);
    product.par_chunks_mut(step).zip(gradient.par_chunks(step)).with_max_len(LEAF).for_each(|(product, gradient)| {
        let len = product.len();
        vectorized!(simd, {
            for_pixels!(
                (simd, len, channels),
                |lanes| {
                    let scale = lanes.load(&terms.scale);
                    let (slope, offset) = (lanes.load(&terms.slope), lanes.load(&terms.offset));
                },
                |at| {
                    at.at(AHEAD).prefetch(gradient.as_ptr());
                    at.at(AHEAD).prefetch(product.as_ptr());
                    at.store(product, at.load(gradient).mul_add(scale, at.load(product).mul_add(slope, offset)));
                }
            );
        });
    });
}
