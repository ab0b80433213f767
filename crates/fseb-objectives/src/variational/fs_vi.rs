use fseb_data::{Batch, Rows, Seed};

use super::common::Common;
use super::posterior::Noise;
use super::{Variational, mean};
use crate::objective::check_batch;
use crate::prior::{Head, Pending, rows_of};
use crate::{Categorical, Error, FunctionPrior, Likelihood, Loss, Network, Objective};

/// `fs-vi` (Rudner et al., 2022): `sampled NLL + Σ_k KL(N(m_k, S_k) ‖ N(0, K/τ_f)) / N`.
///
/// The body is drawn once, which gives the features `G` of the context points, and the head is integrated exactly:
/// `m_k = G μ_k + μ_bk` and `S_k = G diag(σ²_k) Gᵀ + σ²_bk·11ᵀ + I/τ_f`. There is no prior on the weights.
/// [`ViConfig::init_fs_vi`](crate::ViConfig::init_fs_vi) makes one.
#[derive(Debug)]
pub struct FsVi<N: Network, L = Categorical> {
    pub(super) common: Common<L>,
    pub(super) prior: FunctionPrior<N>,
}

impl<N: Network, L> FsVi<N, L> {
    /// The prior on functions.
    pub fn prior(&self) -> &FunctionPrior<N> {
        &self.prior
    }

    /// Gives the prior a [mean](FunctionPrior::with_mean).
    pub fn with_prior_mean(self, mean: &[f64]) -> Result<Self, Error> {
        Ok(Self { prior: self.prior.with_mean(mean)?, ..self })
    }
}

/// A prepared step of [`FsVi`].
#[derive(Debug)]
pub struct FsViStep<X, Y> {
    inputs: X,
    /// The head must go to the host in any case, so the prior's features wait and go with it.
    pending: Pending,
    targets: Y,
    noise: Vec<Noise>,
}

impl<M: Network<Input = N::Input>, N: Network, L: Likelihood> Objective<Variational<M>> for FsVi<N, L> {
    type Input = N::Input;
    type Targets = L::Targets;
    type Step = FsViStep<N::Input, L::Targets>;

    fn prepare(&self, batch: Batch<N::Input, L::Targets>, seed: Seed) -> Result<Self::Step, Error> {
        check_batch(&batch)?;
        let draws = self.common.draws;
        let (inputs, pending) = self.prior.start(batch.inputs, draws.context_batches, seed)?;
        Ok(FsViStep { inputs, pending, targets: batch.targets, noise: self.common.noise(draws.likelihood, seed) })
    }

    fn evaluate(&self, model: &Variational<M>, step: Self::Step) -> Result<Loss, Error> {
        let FsViStep { inputs, pending, targets, noise } = step;
        model.mean().check(&inputs)?;
        let (mut of_batch, mut heads) = (Vec::new(), Vec::new());
        for (pass, noise) in noise.iter().enumerate() {
            let (network, _) = model.perturbed(noise);
            let features = network.features(inputs.clone());
            of_batch.push(network.apply_head(features.clone().narrow(0, 0, targets.row_count())));
            for batch in pending.batches().iter().filter(|_| pass == 0) {
                let features = rows_of(&batch.rows, &features);
                let outputs = batch.centring.apply(model.mean().apply_head(features.clone()));
                heads.push(Head::new(outputs, features, model.head_variances()));
            }
        }
        let draws = self.prior.finish(pending, self.common.base.examples)?;
        let divergences =
            draws.iter().zip(heads).map(|(draw, head)| draw.divergence(head)).collect::<Result<_, _>>()?;
        Ok(self.common.mean_nll(of_batch, &targets)?.plus("function", mean(divergences)))
    }
}
