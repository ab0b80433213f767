use burn::tensor::Tensor;
use fseb_data::{Batch, Rows, Seed};

use super::config::Common;
use super::{Variational, ViStep, mean};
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
}

impl<N: Network, L: Likelihood> Objective<Variational<N>> for FsVi<N, L> {
    type Input = N::Input;
    type Targets = L::Targets;
    type Step = ViStep<N::Input, L::Targets>;

    fn prepare(&self, batch: Batch<N::Input, L::Targets>, seed: Seed) -> Result<Self::Step, Error> {
        self.common.prepare(&self.prior, batch, self.common.draws.likelihood, seed)
    }

    fn evaluate(&self, model: &Variational<N>, ViStep { joint, targets, noise }: Self::Step) -> Result<Loss, Error> {
        model.mean().check(&joint.inputs)?;
        let (mut nlls, mut divergences) = (Vec::new(), Vec::<Tensor<1>>::new());
        for (pass, noise) in noise.iter().enumerate() {
            let (network, _) = model.perturbed(noise);
            let features = network.features(joint.inputs.clone());
            let outputs = network.apply_head(features.clone().narrow(0, 0, targets.row_count()));
            nlls.push(self.common.base.likelihood.nll(outputs, &targets)?);
            for draw in joint.draws.iter().filter(|_| pass == 0) {
                let features = draw.rows_of(&features);
                divergences.push(draw.divergence(
                    model.mean().apply_head(features.clone()),
                    features,
                    model.head_variances(),
                )?);
            }
        }
        Ok(Loss::new(mean(nlls)).plus("function", mean(divergences)))
    }
}
