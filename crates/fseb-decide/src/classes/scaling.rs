//! Correcting the probabilities of a model that fseb did not train.
//!
//! A temperature is enough for our own networks. A forest also has probabilities of exactly 0 and 1, and a model that was trained
//! with class weights favours some classes. So the logit of class `k` becomes `a·ln(p + floor) + c·p + b_k`. With two classes,
//! that includes Platt scaling of both the probability and the log-odds.

use fseb_metrics::Predictions;
use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, s};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::task::Distributions;

/// The floors that are tried. The first changes nothing, and is not tried if some probabilities are 0.
const FLOORS: [f64; 4] = [0.0, 1e-4, 2e-3, 2e-2];
/// A probability below this was 0.
const ZERO: f64 = 1e-250;
/// With more classes than this, they get no biases.
const MOST_BIASES: usize = 100;
/// About this many probabilities at most are used to fit it.
const MOST_VALUES: usize = 400_000;
const MOST_ITERATIONS: usize = 30;
/// Each coefficient has a Gaussian prior of this precision around no change.
const RIDGE: f64 = 0.1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaling {
    floor: f64,
    /// `a`, and then perhaps `c`, and then perhaps each `b_k`.
    coefficients: Vec<f64>,
}

/// Held-out probabilities and their labels, with the logarithms for one floor.
struct Examples<'a> {
    probabilities: ArrayView2<'a, f64>,
    logarithms: Array2<f64>,
    labels: &'a [usize],
}

impl Scaling {
    /// Fits each form, and takes the best by Akaike's criterion.
    pub(crate) fn fit(distributions: &Distributions, labels: &[usize]) -> Result<Self> {
        let step = distributions.len() / MOST_VALUES + 1;
        let probabilities = distributions.slice(s![..;step, ..]);
        let labels = &Vec::from_iter(labels.iter().copied().step_by(step));
        let classes = probabilities.ncols();
        let has_zeros = distributions.iter().any(|&probability| probability < ZERO);

        let mut best = (f64::INFINITY, Self { floor: 0.0, coefficients: vec![1.0] });
        for (index, &floor) in FLOORS[usize::from(has_zeros)..].iter().enumerate() {
            let examples = Examples { probabilities, logarithms: (&probabilities + floor).ln(), labels };
            let mut coefficients = vec![1.0];
            for count in [1, 2, 2 + classes].into_iter().filter(|&count| count <= 2 + MOST_BIASES) {
                coefficients.resize(count, 0.0);
                let loss = examples.minimise(&mut coefficients)?;
                // The biases have one degree of freedom fewer than their number, and another floor counts as one.
                let criterion = loss + (count.min(1 + classes) + index.min(1)) as f64;
                if criterion < best.0 {
                    best = (criterion, Self { floor, coefficients: coefficients.clone() });
                }
            }
        }
        Ok(best.1)
    }

    pub(crate) fn apply(&self, distributions: &Distributions) -> Result<Predictions> {
        let logits = logits(distributions.view(), &(distributions + self.floor).ln(), &self.coefficients);
        Ok(Predictions::from_logits(logits.view())?)
    }
}

fn logits(probabilities: ArrayView2<f64>, logarithms: &Array2<f64>, coefficients: &[f64]) -> Array2<f64> {
    let mut logits = logarithms * coefficients.first().copied().unwrap_or(1.0);
    logits.scaled_add(coefficients.get(1).copied().unwrap_or(0.0), &probabilities);
    if let Some(biases) = coefficients.get(2..).filter(|biases| biases.len() == logits.ncols()) {
        logits += &aview1(biases);
    }
    logits
}

impl Examples<'_> {
    /// Moves the coefficients to the lowest loss by Newton's method, and returns that loss.
    fn minimise(&self, coefficients: &mut Vec<f64>) -> Result<f64> {
        let (mut loss, mut scaled) = self.loss(coefficients)?;
        for _ in 0..MOST_ITERATIONS {
            let step = self.newton_step(coefficients, &scaled);
            let shortened = |halvings| (&aview1(coefficients) - &(&step * 0.5_f64.powi(halvings))).to_vec();
            let mut trials = (0..20).map(shortened).filter_map(|trial| Some((self.loss(&trial).ok()?, trial)));
            let Some(((lower, of_trial), trial)) = trials.find(|((found, _), _)| *found < loss) else { break };
            let gain = loss - lower;
            (loss, scaled, *coefficients) = (lower, of_trial, trial);
            if gain < 0.01 {
                break;
            }
        }
        Ok(loss)
    }

    /// The summed NLL with the prior, and the scaled probabilities.
    fn loss(&self, coefficients: &[f64]) -> Result<(f64, Array2<f64>)> {
        let scaled = Predictions::from_logits(logits(self.probabilities, &self.logarithms, coefficients).view())?;
        let nll = scaled.against(self.labels)?.nll() * self.labels.len() as f64;
        Ok((nll + RIDGE / 2.0 * change_of(coefficients).pow2().sum(), scaled.probabilities().to_owned()))
    }

    /// The logits are linear in the coefficients. So the gradient is the expected feature less that of the label, and the
    /// Hessian is the covariance of the features under the `scaled` probabilities.
    fn newton_step(&self, coefficients: &[f64], scaled: &Array2<f64>) -> Array1<f64> {
        let count = coefficients.len();
        let features = &[self.logarithms.view(), self.probabilities][..count.min(2)];
        let mut expected = Array2::zeros((scaled.nrows(), count));
        let mut hessian = Array2::eye(count) * RIDGE;
        let mut gradient = change_of(coefficients) * RIDGE;
        for (index, feature) in features.iter().enumerate() {
            let weighted = scaled * feature;
            expected.column_mut(index).assign(&weighted.sum_axis(Axis(1)));
            gradient[index] -= self.labels.iter().enumerate().map(|(row, &label)| feature[[row, label]]).sum::<f64>();
            for (other, second) in features.iter().enumerate() {
                hessian[[index, other]] += (&weighted * second).sum();
            }
            if count > 2 {
                hessian.slice_mut(s![index, 2..]).assign(&weighted.sum_axis(Axis(0)));
                hessian.slice_mut(s![2.., index]).assign(&weighted.sum_axis(Axis(0)));
            }
        }
        if count > 2 {
            expected.slice_mut(s![.., 2..]).assign(scaled);
            self.labels.iter().for_each(|&label| gradient[2 + label] -= 1.0);
            hessian.slice_mut(s![2.., 2..]).diag_mut().scaled_add(1.0, &scaled.sum_axis(Axis(0)));
        }
        solve(hessian - expected.t().dot(&expected), gradient + expected.sum_axis(Axis(0)))
    }
}

/// How far the coefficients are from those that change nothing.
fn change_of(coefficients: &[f64]) -> Array1<f64> {
    coefficients.iter().enumerate().map(|(index, value)| value - f64::from(index == 0)).collect()
}

/// Gauss-Jordan elimination, which needs no pivoting since the matrix is positive definite.
fn solve(mut matrix: Array2<f64>, mut vector: Array1<f64>) -> Array1<f64> {
    for pivot in 0..vector.len() {
        let (of_pivot, value) = (matrix.row(pivot).to_owned(), vector[pivot]);
        for row in (0..vector.len()).filter(|&row| row != pivot) {
            let factor = matrix[[row, pivot]] / of_pivot[pivot];
            matrix.row_mut(row).scaled_add(-factor, &of_pivot);
            vector[row] -= factor * value;
        }
    }
    vector / matrix.diag()
}
