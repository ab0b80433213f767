//! The likelihood that the networks of a task are trained with.

use std::f32::consts::TAU;
use std::sync::Arc;

use burn::tensor::Tensor;
use fseb_objectives::{Categorical, Error, Input, Likelihood, to_host};
use ndarray::{Array2, s};

use crate::target_bins::TargetBins;
use crate::task::{GAUSSIAN_OUTPUTS, Target, Task};

/// The NLL of the bins counts this much, beside that of the Gaussian.
const BINS_WEIGHT: f32 = 0.3;
/// The log-variance is held within these, so that a row which is fitted exactly cannot take over the gradient.
const LN_VARIANCES: [f32; 2] = [-12.0, 8.0];

/// The likelihood of either task. As one type, it spares a second copy of every method in the binary.
#[derive(Debug, Clone)]
pub(super) enum TaskLikelihood {
    Categorical,
    /// The outputs are a Gaussian and a distribution over bins, which are trained together.
    Values(Arc<TargetBins>),
}

impl TaskLikelihood {
    pub(super) fn of(task: &Task) -> Self {
        match task {
            Task::Regress { bins: Some(bins), .. } => Self::Values(Arc::new(bins.clone())),
            _ => Self::Categorical,
        }
    }
}

impl Likelihood for TaskLikelihood {
    type Targets = Vec<Target>;

    fn nll(&self, outputs: Tensor<2>, targets: &Vec<Target>) -> Result<Tensor<1>, Error> {
        let Self::Values(bins) = self else {
            return Categorical.nll(outputs, &targets.iter().filter_map(|target| target.class()).collect());
        };
        // The gradient is known in closed form, and takes the host far less time than two dozen small operations.
        let (loss, gradients) = differentiate(bins, to_host(outputs.clone().without_autodiff())?, targets);
        let gradients = Tensor::<2>::upload(&gradients, &outputs.device());
        let slope = (outputs * gradients).sum();
        Ok(slope.clone() - slope.without_autodiff() + loss)
    }
}

/// Returns the mean loss of the rows, and its gradient in their outputs.
///
/// The Gaussian's gradient is that of β-NLL with β = ½ (Seitzer et al., 2022): it is weighted by the standard deviation,
/// so that rows which fit badly early on are not given up.
fn differentiate(bins: &TargetBins, mut outputs: Array2<f32>, targets: &[Target]) -> (f32, Array2<f32>) {
    let mut of_logits = bins.probabilities(outputs.slice(s![.., GAUSSIAN_OUTPUTS..]));
    let mut loss = 0.0;
    for (row, &target) in targets.iter().enumerate() {
        let Target::Value { standardised, bin, .. } = target else { continue };
        let ln_variance = outputs[[row, 1]].clamp(LN_VARIANCES[0], LN_VARIANCES[1]);
        let std = (ln_variance / 2.0).exp();
        let score = (outputs[[row, 0]] - standardised) / std;
        loss += (score * score + ln_variance + TAU.ln()) / 2.0;
        outputs[[row, 0]] = score;
        outputs[[row, 1]] = std * (1.0 - score * score) / 2.0;

        let probability = &mut of_logits[[row, usize::from(bin)]];
        loss -= BINS_WEIGHT * probability.ln();
        *probability -= 1.0;
    }
    outputs.slice_mut(s![.., GAUSSIAN_OUTPUTS..]).assign(&(bins.smoothed(of_logits.view()) * BINS_WEIGHT));
    let share = (targets.len() as f32).recip();
    (loss * share, outputs * share)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target_bins::Bin;

    #[test]
    fn the_gradient_is_that_of_the_loss_but_for_the_weight_of_the_gaussian() {
        let bin = |share| Bin { share, mean: 0.0, variance: 0.0, quantiles: Default::default() };
        let bins = TargetBins { bins: [0.5, 0.3, 0.2].map(bin).into(), lowest: None, highest: None };
        let targets = [Target::Value { value: 0.0, standardised: 0.75, bin: 1 }];
        let outputs = ndarray::array![[0.2, -1.0, 0.3, -0.4, 0.1]];
        let (_, gradients) = differentiate(&bins, outputs.clone(), &targets);
        for (index, gradient) in gradients.into_iter().enumerate() {
            let loss_after = |step: f32| {
                let mut moved = outputs.clone();
                moved[[0, index]] += step;
                differentiate(&bins, moved, &targets).0
            };
            let weight = if index < GAUSSIAN_OUTPUTS { (-0.5_f32).exp() } else { 1.0 };
            let expected = weight * (loss_after(0.01) - loss_after(-0.01)) / 0.02;
            assert!((gradient - expected).abs() < 1e-4, "output {index}: {gradient} is not {expected}");
        }
    }
}
