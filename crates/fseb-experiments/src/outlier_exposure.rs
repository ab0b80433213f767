//! The baseline of Hendrycks, Mazeika and Dietterich (2019), on the same context points as FS-EB.

use burn::tensor::Device;
use burn::tensor::activation::log_softmax;
use fseb_data::{Batch, Rows, Seed};
use fseb_objectives::{Error, Input, Likelihood, Loss, Network, Objective};

use crate::contexts::{Boxed, Host};

/// `mean NLL + weight · (the mean cross-entropy from the uniform distribution on context points) + l2/2·‖θ‖²`.
pub(crate) struct OutlierExposure<N: Network, L> {
    pub likelihood: L,
    pub contexts: Boxed<Host<N>>,
    pub points: usize,
    pub weight: f64,
    pub l2: f64,
    pub device: Device,
}

impl<N: Network, L: Likelihood> Objective<N> for OutlierExposure<N, L> {
    type Input = N::Input;
    type Targets = L::Targets;
    type Step = Batch<N::Input, L::Targets>;

    fn prepare(&self, Batch { inputs, targets }: Self::Step, seed: Seed) -> Result<Self::Step, Error> {
        // The very points that `eb-map` draws from this seed.
        let drawn = self.contexts.sample(self.points, seed.fork("context", 0))?;
        Ok(Batch { inputs: inputs.join(N::Input::upload(drawn.points(), &self.device))?, targets })
    }

    fn evaluate(&self, model: &N, Batch { inputs, targets }: Self::Step) -> Result<Loss, Error> {
        let (outputs, rows) = (model.outputs(inputs), targets.row_count());
        let exposure = log_softmax(outputs.clone().slice_dim(0, rows..), 1).mean() * -self.weight;
        Ok(Loss::new(self.likelihood.nll(outputs.slice_dim(0, ..rows), &targets)?).plus("outliers", exposure))
    }

    fn l2(&self) -> f64 {
        self.l2
    }
}
