use fseb_data::Seed;
use fseb_objectives::Network;
use fseb_train::Ensemble;
use ndarray::{Array2, ArrayView2, Axis, s};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::checks::{check_positive, check_rows};
use crate::eigen::Eigen;
use crate::heads::{head_matrix, with_drawn_heads};
use crate::{Embedded, Error};

/// A Gaussian around the head of a trained classifier, with the precision `A ⊗ G + τ·I`.
///
/// `A` is the mean of `φ φᵀ` over the training examples, where `φ` holds the features and a 1 for the bias. `G` is the sum
/// of `diag(p) − p pᵀ`, where `p` holds the probabilities. `τ` is the precision of the prior.
#[derive(Debug, Clone)]
pub struct LastLayerLaplace<N> {
    model: N,
    of_inputs: Eigen,
    of_outputs: Eigen,
    /// The eigenvalues of `A ⊗ G`, in the shape of the head.
    curvatures: Array2<f64>,
    prior_precision: f64,
}

impl<N: Network> LastLayerLaplace<N> {
    /// Fits the factors, and takes the `τ` of the highest marginal likelihood.
    pub fn fit<Y>(model: &N, training: &Embedded<Y>) -> Result<Self, Error> {
        let [width, classes] = model.head().weight.dims();
        check_rows(training.features.view(), width)?;
        check_rows(training.outputs.view(), classes)?;
        let head = head_matrix(model)?.mapv(f64::from);

        let mut inputs = Array2::ones((training.features.nrows(), head.nrows()));
        inputs.slice_mut(s![.., ..width]).assign(&training.features.mapv(f64::from));
        let of_inputs = Eigen::of(&(inputs.t().dot(&inputs) / inputs.nrows() as f64))?;

        let probabilities = softmax(training.outputs.view());
        let diagonal = Array2::from_diag(&probabilities.sum_axis(Axis(0)));
        let of_outputs = Eigen::of(&(diagonal - probabilities.t().dot(&probabilities)))?;

        let curvatures = &of_inputs.values.view().insert_axis(Axis(1)) * &of_outputs.values;
        let prior_precision = most_likely_precision(&curvatures, head.pow2().sum());
        Ok(Self { model: model.valid(), of_inputs, of_outputs, curvatures, prior_precision })
    }

    /// `τ`.
    pub fn prior_precision(&self) -> f64 {
        self.prior_precision
    }

    /// Sets `τ`, such as to one that was chosen on held-out examples.
    pub fn with_prior_precision(self, precision: f64) -> Result<Self, Error> {
        Ok(Self { prior_precision: check_positive("the precision of the prior", precision)?, ..self })
    }

    /// The network with `draws` heads from the Gaussian.
    pub fn ensemble(&self, draws: usize, seed: Seed) -> Result<Ensemble<N>, Error> {
        let mut stream = seed.stream("laplace");
        let deviations = self.curvatures.mapv(|curvature| (curvature + self.prior_precision).powf(-0.5));
        with_drawn_heads(&self.model, draws, |head| {
            let noise = deviations.mapv(|deviation| deviation * stream.sample::<f64, _>(StandardNormal));
            let change = self.of_inputs.vectors.dot(&noise).dot(&self.of_outputs.vectors.t());
            head.zip_mut_with(&change, |weight, change| *weight += *change as f32);
        })
    }
}

fn softmax(logits: ArrayView2<f32>) -> Array2<f64> {
    let mut probabilities = logits.mapv(f64::from);
    for mut row in probabilities.outer_iter_mut() {
        let largest = row.fold(f64::MIN, |largest, &logit| largest.max(logit));
        row.mapv_inplace(|logit| (logit - largest).exp());
        row /= row.sum();
    }
    probabilities
}

/// The marginal likelihood is highest where `τ·‖θ‖² = Σ λ / (λ + τ)` (MacKay, 1992). This finds that by bisection of `ln τ`.
fn most_likely_precision(curvatures: &Array2<f64>, squared_norm: f64) -> f64 {
    let (mut low, mut high) = (1e-8_f64, 1e8_f64);
    for _ in 0..50 {
        let middle = (low * high).sqrt();
        let determined: f64 = curvatures.iter().map(|curvature| curvature / (curvature + middle)).sum();
        if middle * squared_norm < determined { low = middle } else { high = middle }
    }
    low
}
