//! The baseline of Szegedy et al. (2016), which calibrates a classifier without context points.

use burn::tensor::Tensor;
use burn::tensor::activation::log_softmax;
use fseb_objectives::{Categorical, Error, Likelihood};

/// The categorical likelihood, with this share of each label spread evenly over all the classes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LabelSmoothing(pub f64);

impl Likelihood for LabelSmoothing {
    type Targets = Vec<usize>;

    fn nll(&self, outputs: Tensor<2>, labels: &Vec<usize>) -> Result<Tensor<1>, Error> {
        let Self(share) = *self;
        let nll = Categorical.nll(outputs.clone(), labels)?;
        Ok(if share == 0.0 { nll } else { nll * (1.0 - share) - log_softmax(outputs, 1).mean() * share })
    }
}

#[cfg(all(test, feature = "cpu"))]
mod tests {
    use burn::tensor::Device;

    use super::*;

    #[test]
    fn the_loss_is_the_cross_entropy_with_the_smoothed_label() {
        let logits = Tensor::from_data([[0.75_f32.ln(), 0.25_f32.ln()]], &Device::flex());
        let loss = LabelSmoothing(0.2).nll(logits, &vec![0]).unwrap().try_into_vec_as::<f32>().unwrap()[0];
        assert!((loss + 0.9 * 0.75_f32.ln() + 0.1 * 0.25_f32.ln()).abs() < 1e-6, "{loss}");
    }
}
