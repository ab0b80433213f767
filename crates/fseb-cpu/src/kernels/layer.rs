//! A whole layer, forward and backward.

use pulp::Simd;

use super::Isa;
use super::activation::needs_slopes;
use super::buffer::Buffer;
use super::finish::{Finish, Finished, Moments, Pooling, ProductGradient, RunMoments, combine, pass_back_and_sum};
use super::product::{Product, Window};
use crate::Activation;

/// The shape of a layer.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Layer {
    pub isa: Isa,
    pub product: Product,
    pub activation: Activation,
    pub pool: Option<[Window; 2]>,
}

/// What a layer reads.
pub(crate) struct Operands<'a> {
    pub input: &'a [f32],
    pub weights: &'a [f32],
    pub bias: Option<&'a [f32]>,
    pub norm: Option<Norm<'a>>,
    pub residual: Option<&'a [f32]>,
}

pub(crate) struct Norm<'a> {
    pub gamma: &'a [f32],
    pub beta: &'a [f32],
    pub epsilon: f32,
    /// The statistics to use in place of the batch's.
    pub fixed: Option<Moments>,
}

pub(crate) struct Forward {
    pub output: Buffer,
    /// The statistics of the batch, if it was normalised by them.
    pub moments: Option<Moments>,
    pub saved: Saved,
}

/// What the backward pass needs besides the input, weights and output.
#[derive(Debug, Default)]
pub(crate) struct Saved {
    /// With a norm: the product, and how it was mapped.
    norm: Option<(Buffer, Affine)>,
    slopes: Option<Buffer>,
    winners: Option<Buffer>,
    winning_products: Option<Buffer>,
}

/// `scale·z + shift` for each channel, which is `gamma·(z − mean)·inverse_std + beta`.
#[derive(Debug)]
struct Affine {
    scale: Vec<f32>,
    shift: Vec<f32>,
    mean: Vec<f32>,
    inverse_std: Vec<f32>,
    by_batch: bool,
}

/// Which of the costly gradients are needed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wanted {
    pub input: bool,
    pub weights: bool,
    pub residual: bool,
}

pub(crate) struct Gradients {
    pub input: Option<Buffer>,
    pub weights: Option<Buffer>,
    pub bias: Vec<f32>,
    pub gamma: Vec<f32>,
    pub beta: Vec<f32>,
    /// The residual's gradient, if a pool made it differ from what is left in the output's.
    pub unpooled_residual: Option<Buffer>,
}

fn zip_map(a: &[f32], b: &[f32], f: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    a.iter().zip(b).map(|(&a, &b)| f(a, b)).collect()
}

impl Affine {
    /// `mean` is that of the product without its bias.
    fn new(norm: &Norm, mean: Vec<f32>, variance: &[f32]) -> Self {
        let inverse_std: Vec<_> = variance.iter().map(|variance| (variance + norm.epsilon).sqrt().recip()).collect();
        let scale = zip_map(norm.gamma, &inverse_std, |gamma, inverse| gamma * inverse);
        let shift = (0..scale.len()).map(|channel| norm.beta[channel] - mean[channel] * scale[channel]).collect();
        Self { scale, shift, mean, inverse_std, by_batch: norm.fixed.is_none() }
    }
}

impl Layer {
    /// Computes the output, and if `tracked` saves what [`backward`](Self::backward) needs.
    pub(crate) fn forward(&self, operands: &Operands, tracked: bool) -> Forward {
        with_simd!(self.isa, |simd| self.forward_with(simd, operands, tracked))
    }

    /// `values` holds the input, the weights and the output. `gradient` is the output's, and is left as that before
    /// the activation.
    pub(crate) fn backward(
        &self,
        values: [&[f32]; 3],
        saved: Saved,
        gradient: &mut [f32],
        wanted: Wanted,
    ) -> Gradients {
        with_simd!(self.isa, |simd| self.backward_with(simd, values, saved, gradient, wanted))
    }

    fn pooling(&self) -> Option<Pooling> {
        self.pool.map(|axes| Pooling::new(axes, self.product.outputs))
    }

    fn forward_with<S: Simd>(&self, simd: S, operands: &Operands, tracked: bool) -> Forward {
        let Operands { input, weights, residual, ref norm, .. } = *operands;
        let channels = self.product.outputs;
        let (ones, zeros) = (vec![1.0; channels], vec![0.0; channels]);
        let bias = operands.bias.unwrap_or(&zeros);
        let plain = Finish { scale: &ones, shift: bias, residual, activation: self.activation };
        let mut affine = norm.as_ref().and_then(|norm| {
            let fixed = norm.fixed.as_ref()?;
            Some(Affine::new(norm, zip_map(&fixed.mean, bias, |mean, bias| mean - bias), &fixed.variance))
        });
        let (by_batch, keep_product) = (norm.is_some() && affine.is_none(), norm.is_some() && tracked);

        // Where nothing needs the bare product, the rest of the layer is folded into the pass that computes it.
        let keep_slopes = tracked && needs_slopes(self.activation);
        let can_fold = !by_batch && !keep_product && !keep_slopes && self.pool.is_none();
        let folded = can_fold.then(|| plain.through(affine.as_ref()));
        let (product, runs) = self.product.forward(simd, input, weights, &|offset, run: &mut [f32]| {
            if let Some(finish) = folded {
                finish.run(simd, offset, None, run, None);
            }
            by_batch.then(|| RunMoments::of(simd, run, channels))
        });
        if folded.is_some() {
            return Forward { output: product, moments: None, saved: Saved::default() };
        }

        let moments = norm.as_ref().filter(|_| by_batch).map(|norm| {
            let Moments { mean, variance } = RunMoments::merge(&runs.into_iter().flatten().collect::<Vec<_>>());
            let with_bias = zip_map(&mean, bias, |mean, bias| mean + bias);
            affine = Some(Affine::new(norm, mean, &variance));
            Moments { mean: with_bias, variance }
        });
        let finish = plain.through(affine.as_ref());
        let Finished { output, slopes, winners, products } = match self.pooling() {
            Some(pooling) => pooling.forward(simd, finish, &product, tracked, keep_product),
            None => finish.copy(simd, &product, tracked),
        };
        let norm = affine.map(|affine| (product, affine));
        Forward { output, moments, saved: Saved { norm, slopes, winners, winning_products: products } }
    }

    fn backward_with<S: Simd>(
        &self,
        simd: S,
        [input, weights, output]: [&[f32]; 3],
        Saved { norm, slopes, winners, winning_products }: Saved,
        gradient: &mut [f32],
        wanted: Wanted,
    ) -> Gradients {
        let (pixels, channels) = (self.product.output_pixels(), self.product.outputs);
        let centred = norm
            .as_ref()
            .map(|(product, affine)| (&winning_products.as_ref().unwrap_or(product)[..], &affine.mean[..]));
        let sums =
            pass_back_and_sum(simd, self.activation, slopes.as_deref().unwrap_or(output), centred, gradient, channels);
        let (gradient, pool) = (&*gradient, self.pooling().zip(winners));
        let unpool = || {
            let (pooling, winners) = pool.as_ref()?;
            let mut unpooled = Buffer::new(pixels * channels);
            pooling.backward(simd, (gradient, winners), None, &mut unpooled);
            Some(unpooled)
        };

        let (mut bias, mut gamma) = (sums.plain.clone(), Vec::new());
        let in_product = match norm {
            None => unpool(),
            Some((mut product, Affine { scale, mean, inverse_std, by_batch, .. })) => {
                gamma = zip_map(&sums.weighted, &inverse_std, |sum, inverse| sum * inverse);
                // The batch's own mean takes any bias away again.
                bias = zip_map(&scale, &sums.plain, |scale, sum| if by_batch { 0.0 } else { scale * sum });
                let share = if by_batch { -1.0 / pixels as f32 } else { 0.0 };
                let slope: Vec<_> = (0..channels).map(|c| share * scale[c] * gamma[c] * inverse_std[c]).collect();
                let offset = (0..channels).map(|c| share * scale[c] * sums.plain[c] - slope[c] * mean[c]).collect();
                let terms = ProductGradient { scale, slope, offset };
                match &pool {
                    Some((pooling, winners)) => pooling.backward(simd, (gradient, winners), Some(&terms), &mut product),
                    None => combine(simd, &terms, gradient, &mut product),
                }
                Some(product)
            }
        };
        let in_product = in_product.as_deref().unwrap_or(gradient);
        let of_input = || wanted.input.then(|| self.product.input_gradient(simd, in_product, weights));
        let of_weights = || wanted.weights.then(|| self.product.weight_gradient(simd, in_product, input));
        // Large products each divide evenly among the threads, and side by side would leave one with a long last task.
        let (weights, input) =
            if self.product.is_small() { rayon::join(of_weights, of_input) } else { (of_weights(), of_input()) };
        let unpooled_residual = wanted.residual.then(unpool).flatten();
        Gradients { input, weights, bias, gamma, beta: sums.plain, unpooled_residual }
    }
}

impl<'a> Finish<'a> {
    /// This, with the scale and shift of a norm if there is one.
    fn through(self, affine: Option<&'a Affine>) -> Self {
        affine.map_or(self, |affine| Self { scale: &affine.scale, shift: &affine.shift, ..self })
    }
}
