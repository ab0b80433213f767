//! The prior on functions: a frozen network, a sampler of context points and a kernel.

mod cache;
mod config;
mod draw;

use std::fmt;

use burn::tensor::Device;
use fseb_context::{Context, Sampler};
use fseb_data::{Rows, Seed};
use fseb_kernel::Kernel;
use ndarray::Array2;

use cache::FeatureCache;
pub use config::{FeatureScale, PriorConfig, Strength};
use draw::Draw;
pub(crate) use draw::Joint;

use crate::error::{check_count, check_not_negative};
use crate::frozen::freeze;
use crate::{Error, Input, Network, device_of, to_host};

/// The context points from which batch-norm statistics and the feature scale are estimated.
const ESTIMATION_POINTS: usize = 128;

type Host<N> = <<N as Network>::Input as Input>::Host;

/// `f_k ~ N(0, K/τ_f)` on context points, where `K = s·(H Hᵀ + b·11ᵀ) + I` and `H` holds a frozen network's features.
///
/// The features of points that come unchanged from a [`Pool`](fseb_context::Pool) are computed once.
pub struct FunctionPrior<N: Network> {
    network: N,
    sampler: Box<dyn Sampler<Host<N>>>,
    kernel: Kernel,
    config: PriorConfig,
    /// That of the trained network.
    device: Device,
    cache: FeatureCache,
}

impl PriorConfig {
    /// Checks the settings, as [`init`](Self::init) also does.
    pub fn check(&self) -> Result<(), Error> {
        check_count("context_points", self.context_points)?;
        match self.strength {
            Strength::Relative(strength) => check_not_negative("strength", strength)?,
            Strength::TauF(tau_f) => check_not_negative("tau_f", tau_f)?,
        };
        if let FeatureScale::Fixed(scale) = self.feature_scale {
            check_not_negative("feature_scale", scale)?;
        }
        check_not_negative("bias", self.bias).map(drop)
    }

    /// Checks the settings and freezes a copy of `model`, freshly initialised or pretrained, which later training
    /// does not touch. Batch norms that have never seen data get their statistics from context points, once.
    pub fn init<N: Network>(
        &self,
        model: &N,
        sampler: impl Sampler<Host<N>> + 'static,
        seed: Seed,
    ) -> Result<FunctionPrior<N>, Error> {
        self.check()?;
        let device = device_of(model)?;
        let sample = sample(&sampler, ESTIMATION_POINTS, seed.rank(0).fork("prior", 0))?.into_points();
        let inputs = N::Input::upload(&sample, &device).without_autodiff();
        model.check(&inputs)?;
        let network = freeze(model, &sample, &device);
        let kernel = match self.feature_scale {
            FeatureScale::Auto => {
                Kernel::scaled_to(to_host(network.features(inputs))?.mapv(f64::from).view(), self.bias)
            }
            FeatureScale::Fixed(scale) => Kernel::new(scale, self.bias),
        }?;
        Ok(FunctionPrior { network, sampler: Box::new(sampler), kernel, config: *self, device, cache: <_>::default() })
    }
}

fn sample<X: Rows>(sampler: &dyn Sampler<X>, count: usize, seed: Seed) -> Result<Context<X>, Error> {
    let context = sampler.sample(count, seed)?;
    match context.points().row_count() {
        0 => Err(fseb_context::Error::from(fseb_data::Error::Empty).into()),
        _ => Ok(context),
    }
}

impl<N: Network> FunctionPrior<N> {
    /// The frozen network.
    pub fn network(&self) -> &N {
        &self.network
    }

    /// `s`, as given or estimated.
    pub fn feature_scale(&self) -> f64 {
        self.kernel.feature_scale()
    }

    /// Joins `batches` of context points to `training`, which is a batch of a set of `examples` rows.
    pub(crate) fn join(
        &self,
        training: N::Input,
        batches: usize,
        examples: f64,
        seed: Seed,
    ) -> Result<Joint<N::Input>, Error> {
        let of_training = self.config.training_points.then(|| self.features(training.clone())).transpose()?;
        let mut joint = Joint { inputs: training, draws: Vec::new() };
        for batch in 0..batches {
            let drawn = sample(&self.sampler, self.config.context_points, seed.fork("context", batch))?;
            let (context, start) = (N::Input::upload(drawn.points(), &self.device), joint.inputs.rows());
            let mut features = self.cache.features(drawn.ids(), |rows| match rows.len() == context.rows() {
                true => self.features(context.clone()),
                false => self.features(N::Input::upload(&drawn.points().take_rows(rows)?, &self.device)),
            })?;
            joint.inputs = joint.inputs.join(context)?;

            let mut rows = Vec::new();
            if let Some(of_training) = &of_training {
                rows.push(0..of_training.nrows());
                features = of_training.clone().chain_rows(features)?;
            }
            rows.push(start..joint.inputs.rows());
            let tau_f = match self.config.strength {
                Strength::Relative(strength) => strength * examples / features.nrows() as f64,
                Strength::TauF(tau_f) => tau_f,
            };
            let factor = self.kernel.factor(features.mapv(f64::from).view())?;
            joint.draws.push(Draw::new(rows, factor, tau_f, examples, &self.device));
        }
        Ok(joint)
    }

    fn features(&self, inputs: N::Input) -> Result<Array2<f32>, Error> {
        self.network.check(&inputs)?;
        to_host(self.network.features(inputs.without_autodiff()))
    }
}

impl<N: Network> fmt::Debug for FunctionPrior<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FunctionPrior")
            .field("config", &self.config)
            .field("kernel", &self.kernel)
            .finish_non_exhaustive()
    }
}
