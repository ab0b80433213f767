//! The prior on functions: a frozen network, a sampler of context points and a kernel.

mod cache;
mod config;
mod draw;

use std::fmt;
use std::ops::Range;

use burn::tensor::Device;
use fseb_context::{Context, Sampler};
use fseb_data::{Rows, Seed};
use fseb_kernel::Kernel;
use ndarray::{Array1, s};

use cache::{FeatureCache, Lookup};
pub use config::{FeatureScale, PriorConfig, Strength};
pub(crate) use draw::{Draw, Head, Joint, rows_of};

use crate::error::{check_count, check_not_negative};
use crate::frozen::freeze;
use crate::{Error, Input, Network, ReadBack, device_of, to_host};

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
        check_not_negative("training_weight", self.training_weight)?;
        if let Some(rows) = self.training_sample {
            check_count("training_sample", rows)?;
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
        let (inputs, pending) = self.start(training, batches, seed)?;
        Ok(Joint { inputs, draws: self.finish(pending, examples)? })
    }

    /// The first half of [`join`](Self::join), which does not wait for the device.
    pub(crate) fn start(&self, mut inputs: N::Input, batches: usize, seed: Seed) -> Result<(N::Input, Pending), Error> {
        let regularised = self.config.regularises_training_points().then(|| self.sample_of(&inputs));
        let shared = regularised.as_ref().map(|sample| 0..sample.rows());
        let training = regularised.map(|sample| self.features(sample)).transpose()?;
        let mut pending = Pending { training, training_rows: inputs.rows(), batches: Vec::new() };
        for batch in 0..batches {
            let drawn = sample(&self.sampler, self.config.context_points, seed.fork("context", batch))?;
            let (context, known) = (N::Input::upload(drawn.points(), &self.device), self.cache.look_up(drawn.ids()));
            let computed = match known.missing() {
                rows if rows.is_empty() => None,
                rows if rows.len() == context.rows() => Some(self.features(context.clone())?),
                rows => Some(self.features(N::Input::upload(&drawn.points().take_rows(&rows)?, &self.device))?),
            };
            let own = inputs.rows()..inputs.rows() + context.rows();
            inputs = inputs.join(context)?;
            pending.batches.push((shared.clone().into_iter().chain([own]).collect(), known, computed));
        }
        Ok((inputs, pending))
    }

    /// The second half, which factorises the kernel of each batch.
    pub(crate) fn finish(&self, pending: Pending, examples: f64) -> Result<Vec<Draw>, Error> {
        let Pending { training, training_rows, batches } = pending;
        let training = training.map(ReadBack::wait).transpose()?;
        let draw = |(rows, known, computed): (_, _, Option<ReadBack>)| {
            let mut features =
                self.cache.complete(known, computed.map(ReadBack::wait).transpose()?.unwrap_or_default())?;
            if let Some(training) = &training {
                features = training.clone().chain_rows(features)?;
            }
            let mut weights = Array1::ones(features.nrows());
            if let Some(sampled) = training.as_ref().map(|training| training.nrows()) {
                let stands_for = training_rows as f64 / sampled as f64;
                weights.slice_mut(s![..sampled]).fill(self.config.training_weight * stands_for);
            }
            let tau_f = match self.config.strength {
                Strength::Relative(strength) => strength * examples / weights.sum(),
                Strength::TauF(tau_f) => tau_f,
            };
            let factor = self.kernel.factor(features.mapv(f64::from).view())?.with_weights(weights.view())?;
            Ok(Draw::new(rows, factor, tau_f, examples, &self.device))
        };
        batches.into_iter().map(draw).collect()
    }

    /// The rows of a training batch that are regularised.
    fn sample_of(&self, batch: &N::Input) -> N::Input {
        let limit = self.config.training_sample.filter(|&rows| rows < batch.rows());
        limit.and_then(|rows| batch.first_rows(rows)).unwrap_or_else(|| batch.clone())
    }

    fn features(&self, inputs: N::Input) -> Result<ReadBack, Error> {
        self.network.check(&inputs)?;
        Ok(ReadBack::of(self.network.features(inputs.without_autodiff())))
    }
}

/// The frozen features of a step's regularised points, on their way to the host.
#[derive(Debug)]
pub(crate) struct Pending {
    training: Option<ReadBack>,
    /// The rows of the whole training batch, of which `training` may be a sample.
    training_rows: usize,
    /// For each batch of context points: its regularised rows of the joint batch, and its known and other features.
    batches: Vec<(Vec<Range<usize>>, Lookup, Option<ReadBack>)>,
}

impl Pending {
    pub(crate) fn rows(&self) -> impl Iterator<Item = &[Range<usize>]> {
        self.batches.iter().map(|batch| &batch.0[..])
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
