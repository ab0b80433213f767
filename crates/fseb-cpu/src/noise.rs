use burn::tensor::Tensor;

use crate::Engine;

/// `exp(ln_scale)·noise`, value by value and in one pass: how far a draw moves each weight of a Bayesian network.
///
/// The kernels hold `ln_scale` within ±80.
#[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
pub fn scaled_noise(engine: Engine, ln_scale: Tensor<1>, noise: Tensor<1>) -> Tensor<1> {
    #[cfg(feature = "kernels")]
    if let Some(scaled) = crate::flex::scaled_noise(engine, &ln_scale, &noise) {
        return scaled;
    }
    ln_scale.exp() * noise
}
