use burn::tensor::{Device, Tensor};
use fseb_data::{Batch, Seed, Stream};
use fseb_objectives::{Categorical, Input, Likelihood, Loss, Network, Objective, device_of};
use fseb_train::Ensemble;
use ndarray::Array2;
use rand::RngExt;

use crate::Error;
use crate::heads::with_drawn_heads;

/// MC dropout on the inputs of the head, which is the one place that every [`Network`] has.
///
/// As an objective, it is `mean NLL + l2/2·‖θ‖²`, with a mask of its own on each example's features. Its
/// [`ensemble`](Self::ensemble) goes on dropping features, and needs one pass through the rest of the network.
#[derive(Debug, Clone)]
pub struct McDropout<L = Categorical> {
    likelihood: L,
    rate: f64,
    l2: f64,
    /// The number of features.
    width: usize,
    device: Device,
}

/// A prepared step of [`McDropout`].
#[derive(Debug)]
pub struct McDropoutStep<X, Y> {
    batch: Batch<X, Y>,
    masks: Tensor<2>,
}

impl<L: Likelihood> McDropout<L> {
    /// Drops each feature of `model` with the probability `rate`.
    pub fn new(model: &impl Network, likelihood: L, rate: f64) -> Result<Self, Error> {
        if !(0.0..1.0).contains(&rate) {
            return Err(Error::Setting {
                name: "the rate of dropout",
                value: rate,
                expected: "at least 0 and below 1",
            });
        }
        let [width, _] = model.head().weight.dims();
        Ok(Self { likelihood, rate, l2: 0.0, width, device: device_of(model)? })
    }

    /// Sets the weight of `½‖θ‖²`, which is `τ_θ / N`.
    #[must_use]
    pub fn with_l2(self, l2: f64) -> Self {
        Self { l2, ..self }
    }

    /// The trained network under `draws` masks.
    pub fn ensemble<N: Network>(&self, model: &N, draws: usize, seed: Seed) -> Result<Ensemble<N>, Error> {
        let mut stream = seed.stream("dropout at prediction");
        with_drawn_heads(model, draws, |head| {
            for mut weights in head.outer_iter_mut().take(self.width) {
                weights *= self.factor(&mut stream);
            }
        })
    }

    /// What one feature is multiplied by. Its mean is 1.
    fn factor(&self, stream: &mut Stream) -> f32 {
        if stream.random_bool(self.rate) { 0.0 } else { 1.0 / (1.0 - self.rate) as f32 }
    }
}

impl<N: Network, L: Likelihood> Objective<N> for McDropout<L> {
    type Input = N::Input;
    type Targets = L::Targets;
    type Step = McDropoutStep<N::Input, L::Targets>;

    fn prepare(&self, batch: Batch<N::Input, L::Targets>, seed: Seed) -> Result<Self::Step, fseb_objectives::Error> {
        let mut stream = seed.stream("dropout");
        let masks = Array2::from_shape_simple_fn((batch.inputs.rows(), self.width), || self.factor(&mut stream));
        Ok(McDropoutStep { batch, masks: Tensor::<2>::upload(&masks, &self.device) })
    }

    fn evaluate(&self, model: &N, McDropoutStep { batch, masks }: Self::Step) -> Result<Loss, fseb_objectives::Error> {
        model.check(&batch.inputs)?;
        let outputs = model.apply_head(model.features(batch.inputs) * masks);
        Ok(Loss::new(self.likelihood.nll(outputs.clone(), &batch.targets)?).with_outputs(outputs))
    }

    fn l2(&self) -> f64 {
        self.l2
    }
}
