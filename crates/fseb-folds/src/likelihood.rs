//! The likelihood that the networks of a task are trained with.

use std::f32::consts::TAU;
use std::sync::Arc;

use burn::tensor::Tensor;
use burn::tensor::activation::{log_sigmoid, log_softmax, sigmoid};
use fseb_cpu::{Engine, with_gradient};
use fseb_decide::{AnyTask, GAUSSIAN_OUTPUTS, Numbers, Target, TargetBins};
use fseb_error::Result;
use fseb_objectives::{Categorical, Error, Input, Likelihood, to_host};
use ndarray::{Array1, Array2, s};

/// The NLL of the bins counts this much, beside that of the Gaussian.
const BINS_WEIGHT: f32 = 0.3;
/// The log-variance is held within these, so that a row which is fitted exactly cannot take over the gradient.
const LN_VARIANCES: [f32; 2] = [-12.0, 8.0];

/// The likelihood of any task. As one type, it spares a second copy of every method in the binary.
#[derive(Debug, Clone)]
pub(crate) enum TaskLikelihood {
    Categorical,
    /// The outputs are a Gaussian and a distribution over bins, which are trained together.
    Values(Arc<TargetBins>),
    /// Each output is added to the log-odds of its tag's base rate, which these are.
    Tags(Arc<Array1<f32>>),
}

impl TaskLikelihood {
    pub(crate) fn of(task: &AnyTask) -> Self {
        match task {
            AnyTask::Regress(Numbers { bins: Some(bins), .. }) => Self::Values(Arc::new(bins.clone())),
            AnyTask::Tags(task) => Self::Tags(Arc::new(task.base_log_odds().mapv(|log_odds| log_odds as f32))),
            _ => Self::Categorical,
        }
    }
}

impl Likelihood for TaskLikelihood {
    type Targets = Vec<Target>;

    fn nll(&self, outputs: Tensor<2>, targets: &Vec<Target>) -> Result<Tensor<1>, Error> {
        let bins = match self {
            Self::Categorical => {
                return Categorical.nll(outputs, &targets.iter().filter_map(|target| target.class()).collect());
            }
            Self::Tags(base_log_odds) => return Ok(nll_of_tags(outputs, base_log_odds, targets)),
            Self::Values(bins) => bins,
        };
        // The gradient is known in closed form. On a CPU, plain loops take far less time than two dozen small operations,
        // but a GPU would have to be waited for.
        let values = outputs.clone().without_autodiff();
        let device = values.device();
        let (loss, gradients) = if fseb_network::is_host(&device) {
            let (loss, gradients) = differentiate(bins, to_host(values)?, targets);
            (Tensor::from_floats([loss], &device), Tensor::<2>::upload(&gradients, &device))
        } else {
            differentiate_on_device(bins, values, targets)
        };
        Ok(with_gradient(Engine::default(), loss, outputs, gradients))
    }
}

/// The binary cross-entropy, summed over the tags and averaged over the rows.
fn nll_of_tags(outputs: Tensor<2>, base_log_odds: &Array1<f32>, targets: &[Target]) -> Tensor<1> {
    let values = outputs.clone().without_autodiff();
    let device = values.device();
    let shape = (targets.len(), base_log_odds.len());
    let sign = |(row, tag): (usize, usize)| if targets[row].truth().tags().contains(tag) { 1.0 } else { -1.0 };
    let signs = Tensor::<2>::upload(&Array2::from_shape_fn(shape, sign), &device);
    let bases = Tensor::<2>::upload(&Array2::from_shape_fn((1, shape.1), |(_, tag)| base_log_odds[tag]), &device);

    let log_odds_of_truth = (values + bases) * signs.clone();
    let rows = targets.len() as f32;
    let loss = log_sigmoid(log_odds_of_truth.clone()).sum() / -rows;
    let gradients = sigmoid(log_odds_of_truth.neg()) * signs / -rows;
    with_gradient(Engine::default(), loss, outputs, gradients)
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

/// Computes what [`differentiate`] does, without reading from the device.
fn differentiate_on_device(bins: &TargetBins, outputs: Tensor<2>, targets: &[Target]) -> (Tensor<1>, Tensor<2>) {
    let rows = targets.len();
    let count = bins.bins.len();
    let device = outputs.device();
    let upload = |array: Array2<f32>| Tensor::<2>::upload(&array, &device);
    let is_in_bin =
        |(row, index): (usize, usize)| matches!(targets[row], Target::Value { bin, .. } if usize::from(bin) == index);
    let true_bins = upload(Array2::from_shape_fn((rows, count), |at| is_in_bin(at).into()));
    let standardised = upload(Array2::from_shape_fn((rows, 1), |(row, _)| targets[row].number()));
    let ln_shares = upload(Array2::from_shape_fn((1, count), |(_, bin)| bins.bins[bin].share.ln() as f32));
    let smoothing = upload(bins.smoothed(Array2::eye(count).view()));

    let ln_variance = outputs.clone().narrow(1, 1, 1).clamp(LN_VARIANCES[0], LN_VARIANCES[1]);
    let std = (ln_variance.clone() / 2.0).exp();
    let score = (outputs.clone().narrow(1, 0, 1) - standardised) / std.clone();
    let squared_score = score.clone() * score.clone();
    let ln_probabilities =
        log_softmax(outputs.narrow(1, GAUSSIAN_OUTPUTS, count).matmul(smoothing.clone()) + ln_shares, 1);

    let of_gaussian = ((squared_score.clone() + ln_variance + TAU.ln()) / 2.0).sum();
    let of_bins = (ln_probabilities.clone() * true_bins.clone()).sum() * -BINS_WEIGHT;
    let by_ln_variance = std * (squared_score.neg() + 1.0) / 2.0;
    let by_logits = (ln_probabilities.exp() - true_bins).matmul(smoothing) * BINS_WEIGHT;
    ((of_gaussian + of_bins) / rows as f32, Tensor::cat(vec![score, by_ln_variance, by_logits], 1) / rows as f32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use fseb_decide::Bin;

    #[test]
    fn the_loss_of_tags_and_its_gradient_are_those_of_a_logistic_regression() {
        // With their bases, the odds are 3 and 1/3 in the first row, and 1 and 1 in the second.
        let ln_3 = 3_f32.ln();
        let device = fseb_train::Backend::Cpu.device().unwrap().autodiff();
        let outputs = Tensor::<2>::upload(&ndarray::array![[ln_3, 0.0], [0.0, ln_3]], &device).require_grad();
        let targets = [vec![0, 1], vec![]].map(|tags| Target::Tags(tags.into_iter().collect()));
        let loss = nll_of_tags(outputs.clone(), &ndarray::array![0.0, -ln_3], &targets);
        let gradients = to_host(outputs.grad(&loss.backward()).unwrap()).unwrap();
        let expected_loss = -(0.75_f32 * 0.25 * 0.5 * 0.5).ln() / 2.0;
        assert!((to_host(loss.unsqueeze::<2>()).unwrap()[[0, 0]] - expected_loss).abs() < 1e-5);
        let expected = ndarray::array![[-0.25, -0.75], [0.5, 0.5]] / 2.0;
        assert!((gradients - expected).iter().all(|gap| gap.abs() < 1e-5));
    }

    #[test]
    fn the_device_computes_the_loss_and_the_gradient_that_the_host_does() {
        let bin = |share| Bin { share, mean: 0.0, variance: 0.0, quantiles: Default::default() };
        let bins = TargetBins { bins: [0.5, 0.3, 0.2].map(bin).into(), lowest: None, highest: None };
        let targets = [(0.75, 1), (-2.0, 0)].map(|(standardised, bin)| Target::Value { value: 0.0, standardised, bin });
        let outputs = ndarray::array![[0.2, -1.0, 0.3, -0.4, 0.1], [-1.5, 9.0, 2.0, 0.0, -1.0]];
        let device = fseb_train::Backend::Cpu.device().unwrap();
        let (loss, gradients) = differentiate_on_device(&bins, Tensor::<2>::upload(&outputs, &device), &targets);
        let (expected_loss, expected) = differentiate(&bins, outputs, &targets);
        assert!((to_host(loss.unsqueeze::<2>()).unwrap()[[0, 0]] - expected_loss).abs() < 1e-4);
        assert!((to_host(gradients).unwrap() - expected).iter().all(|gap| gap.abs() < 1e-4));
    }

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
