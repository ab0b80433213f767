//! The prior on functions: a frozen network, a sampler of context points and a kernel.

mod cache;
mod config;
mod draw;

use std::fmt;
use std::ops::Range;

use burn::tensor::{Device, Tensor, TensorData};
use fseb_context::{Context, Sampler};
use fseb_data::{Rows, Seed};
use fseb_kernel::Kernel;
use ndarray::{Array1, Array2, s};

use cache::{FeatureCache, Lookup};
pub use config::{FeatureScale, PriorConfig, Strength};
pub(crate) use draw::{Centring, Draw, Head, Joint, rows_of};

use crate::checks::{check_count, check_not_negative, of_kernel};
use crate::frozen::freeze;
use crate::objective::checked_outputs;
use crate::{Error, Input, Network, ReadBack, device_of, to_host};

/// The context points from which batch-norm statistics and the feature scale are estimated.
const ESTIMATION_POINTS: usize = 128;

type Host<N> = <<N as Network>::Input as Input>::Host;

/// `f_k ~ N(m_k, K/τ_f)` on context points, where `K = s·(H Hᵀ + b·11ᵀ) + I` and `H` holds a frozen network's features. The
/// mean is 0, unless it is set to [constants](Self::with_mean) or to [another model](Self::with_mean_model). `N` is the type
/// of the frozen network, which [need not be](PriorConfig::init_from) that of the trained one.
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
    /// The number of outputs of the trained network.
    outputs: usize,
    mean: Option<Box<MeanAt<N::Input>>>,
    /// See [`Centring::scales`].
    scales: Option<Tensor<2>>,
}

/// This gives `m` at some points without autodiff, as a row for each or as one for all.
type MeanAt<X> = dyn Fn(X) -> Result<Tensor<2>, Error> + Send + Sync;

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
        self.init_from(model, model, sampler, seed)
    }

    /// As [`init`](Self::init), but the kernel of `model` comes from the features of `teacher`. That may be any network on the
    /// same device that takes the same inputs, such as a larger pretrained one.
    pub fn init_from<N: Network>(
        &self,
        model: &impl Network<Input = N::Input>,
        teacher: &N,
        sampler: impl Sampler<Host<N>> + 'static,
        seed: Seed,
    ) -> Result<FunctionPrior<N>, Error> {
        self.check()?;
        let device = device_of(model)?;
        let sample = sample(&sampler, ESTIMATION_POINTS, seed.rank(0).fork("prior", 0))?.into_points();
        let inputs = N::Input::upload(&sample, &device).without_autodiff();
        model.check(&inputs)?;
        teacher.check(&inputs)?;
        let network = freeze(teacher, &sample, &device);
        let kernel = match self.feature_scale {
            FeatureScale::Auto => {
                Kernel::scaled_to(to_host(network.features(inputs))?.mapv(f64::from).view(), self.bias)
            }
            FeatureScale::Fixed(scale) => Kernel::new(scale, self.bias),
        }
        .map_err(of_kernel)?;
        Ok(FunctionPrior {
            network,
            sampler: Box::new(sampler),
            kernel,
            config: *self,
            device,
            cache: <_>::default(),
            outputs: model.head().weight.dims()[1],
            mean: None,
            scales: None,
        })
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
    /// Pulls the outputs toward `mean`, which has a finite value for each. With the logarithms of the shares of the classes,
    /// "I don't know" is the base rates.
    pub fn with_mean(self, mean: &[f64]) -> Result<Self, Error> {
        if let Some(&value) = mean.iter().find(|value| !value.is_finite()) {
            return Err(Error::Setting { name: "the prior's mean", value, expected: "finite" });
        }
        let row = self.row_of_outputs("the length of the prior's mean", mean.to_vec())?;
        Ok(Self { mean: Some(Box::new(move |_| Ok(row.clone()))), ..self })
    }

    /// Multiplies the pull on each output by its weight. An old model as the mean knows nothing of a new class, whose output
    /// should therefore get a small one.
    pub fn with_output_weights(self, weights: &[f64]) -> Result<Self, Error> {
        let scale = |&weight| check_not_negative("the weight of an output", weight).map(f64::sqrt);
        let scales = weights.iter().map(scale).collect::<Result<_, _>>()?;
        Ok(Self { scales: Some(self.row_of_outputs("the number of weights of outputs", scales)?), ..self })
    }

    fn row_of_outputs(&self, name: &'static str, values: Vec<f64>) -> Result<Tensor<2>, Error> {
        if values.len() != self.outputs {
            return Err(Error::Setting { name, value: values.len() as f64, expected: "the number of outputs" });
        }
        Ok(Tensor::from_data(TensorData::new(values, [1, self.outputs]), &self.device.clone().without_autodiff()))
    }

    /// Pulls the outputs toward those of a frozen copy of `model`. With an older model as the mean, training changes only what
    /// the new data asks for.
    pub fn with_mean_model(self, model: &impl Network<Input = N::Input>) -> Result<Self, Error> {
        let [_, outputs] = model.head().weight.dims();
        if outputs != self.outputs {
            let name = "the number of outputs of the prior's mean";
            return Err(Error::Setting { name, value: outputs as f64, expected: "that of the trained network" });
        }
        let frozen = model.valid();
        Ok(Self { mean: Some(Box::new(move |points| checked_outputs(&frozen, points))), ..self })
    }

    /// Draws the context points of one step. Give each step its own seed: `seed.at(step)`.
    pub fn contexts(&self, seed: Seed) -> Result<N::Input, Error> {
        let drawn = sample(&self.sampler, self.config.context_points, seed.fork("context", 0))?;
        Ok(N::Input::upload(drawn.points(), &self.device))
    }

    /// The penalty on `outputs`, which a forward pass of your own gave for these `contexts`.
    ///
    /// With a [relative](Strength::Relative) strength, it is the term to add to a mean loss. With `τ_f` given, it is `R` itself,
    /// and is yet to be divided by the number of training examples. Send the contexts through the network in one batch with
    /// the training inputs, or a batch norm will tell them apart.
    pub fn penalty(&self, contexts: N::Input, outputs: Tensor<2>) -> Result<Tensor<1>, Error> {
        let rows = contexts.rows();
        if outputs.dims() != [rows, self.outputs] {
            let expected = format!("a row for each context point, {:?}", [rows, self.outputs]);
            return Err(Error::Shape { what: "outputs", found: outputs.dims().to_vec(), expected });
        }
        let features = self.features(contexts.clone())?.wait()?;
        let all = std::iter::once(0..rows).collect();
        Ok(self.draw(all, &features, &Array1::ones(rows), self.centring_at(contexts)?, 1.0)?.penalty(&outputs))
    }

    /// The frozen network.
    pub fn network(&self) -> &N {
        &self.network
    }

    /// `s`, as given or estimated.
    pub fn feature_scale(&self) -> f64 {
        self.kernel.feature_scale()
    }

    /// Sets `s`, in place of the one that was given or estimated.
    pub fn with_feature_scale(self, feature_scale: f64) -> Result<Self, Error> {
        Ok(Self { kernel: Kernel::new(feature_scale, self.config.bias).map_err(of_kernel)?, ..self })
    }

    /// `tr(K⁻¹)/M` for the step that has this training batch and seed. It is 1 for `K = I`, and falls toward 0 as the frozen
    /// features take over the kernel.
    pub fn mean_precision(&self, training: N::Input, seed: Seed) -> Result<f64, Error> {
        Ok(self.join(training, 1, 1.0, seed)?.draws[0].mean_precision())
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
        let training = regularised.clone().map(|sample| self.features(sample)).transpose()?;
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
            let centring = match regularised.clone().filter(|_| self.mean.is_some()) {
                Some(sample) => self.centring_at(sample.join(context.clone())?)?,
                None => self.centring_at(context.clone())?,
            };
            inputs = inputs.join(context)?;
            let rows = shared.clone().into_iter().chain([own]).collect();
            pending.batches.push(PendingBatch { rows, centring, known, computed });
        }
        Ok((inputs, pending))
    }

    /// The second half, which factorises the kernel of each batch.
    pub(crate) fn finish(&self, pending: Pending, examples: f64) -> Result<Vec<Draw>, Error> {
        let Pending { training, training_rows, batches } = pending;
        let training = training.map(ReadBack::wait).transpose()?;
        let draw = |PendingBatch { rows, centring, known, computed }| {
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
            self.draw(rows, &features, &weights, centring, examples)
        };
        batches.into_iter().map(draw).collect()
    }

    /// Factorises the kernel of these `rows` of a joint batch, whose points have these frozen features and weights.
    fn draw(
        &self,
        rows: Vec<Range<usize>>,
        features: &Array2<f32>,
        weights: &Array1<f64>,
        centring: Centring,
        examples: f64,
    ) -> Result<Draw, Error> {
        let tau_f = match self.config.strength {
            Strength::Relative(strength) => strength * examples / weights.sum(),
            Strength::TauF(tau_f) => tau_f,
        };
        let factor = self.kernel.factor(features.mapv(f64::from).view());
        let factor = factor.and_then(|factor| factor.with_weights(weights.view())).map_err(of_kernel)?;
        Ok(Draw::new(rows, factor, centring, tau_f, examples, &self.device))
    }

    fn centring_at(&self, points: N::Input) -> Result<Centring, Error> {
        let mean = self.mean.as_ref().map(|mean| mean(points.without_autodiff())).transpose()?;
        Ok(Centring { mean, scales: self.scales.clone() })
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
    batches: Vec<PendingBatch>,
}

/// One batch of context points.
#[derive(Debug)]
pub(crate) struct PendingBatch {
    /// Its regularised rows of the joint batch.
    pub rows: Vec<Range<usize>>,
    pub centring: Centring,
    /// The features that the cache had, and then the others.
    known: Lookup,
    computed: Option<ReadBack>,
}

impl Pending {
    pub(crate) fn batches(&self) -> &[PendingBatch] {
        &self.batches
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
