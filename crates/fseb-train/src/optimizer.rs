use burn::module::{Module, ModuleMapper, Param};
use burn::optim::GradientsParams;
use burn::tensor::Tensor;
use fseb_cpu::{AdamWStep, Engine, SgdStep};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::{check, check_fraction};
use crate::orthogonalise::orthogonalise;
use crate::parameters::replace;

/// Muon leaves a matrix with a shorter side to Adam. Such are a first convolution and most heads.
const NARROWEST: usize = 16;

/// How a gradient becomes a step. SGD and AdamW are as PyTorch defines them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Optimizer {
    /// Stochastic gradient descent.
    Sgd {
        /// The momentum, undampened.
        momentum: f64,
        /// Whether to look ahead.
        nesterov: bool,
    },
    /// Adam with `β = (0.9, 0.999)` and `ε = 10⁻⁸`.
    AdamW {
        /// The decoupled decay, which is apart from an objective's `τ_θ`. A learned `σ` is not decayed.
        weight_decay: f64,
    },
    /// Muon (Jordan, 2024): the Nesterov momentum of each matrix or kernel is made orthogonal, and given the size of
    /// a typical Adam step (Liu et al., 2025). Vectors, and matrices with a side under 16, take Adam's step, at the
    /// same rate and without decay. On short runs of convolutional networks it needs fewer epochs than SGD.
    Muon {
        /// The momentum.
        momentum: f64,
        /// The decoupled decay, which is apart from an objective's `τ_θ`.
        weight_decay: f64,
    },
}

impl Optimizer {
    /// SGD with Nesterov momentum of 0.9.
    pub const fn sgd() -> Self {
        Self::Sgd { momentum: 0.9, nesterov: true }
    }

    /// AdamW without decoupled decay.
    pub const fn adamw() -> Self {
        Self::AdamW { weight_decay: 0.0 }
    }

    pub(crate) fn check(self) -> Result<(), Error> {
        match self {
            Self::Muon { momentum, weight_decay } => {
                check_fraction("momentum", momentum).and(Self::AdamW { weight_decay }.check())
            }
            Self::Sgd { momentum, .. } => check_fraction("momentum", momentum),
            Self::AdamW { weight_decay } => check("weight_decay", weight_decay, weight_decay >= 0.0, "at least 0"),
        }
    }
}

/// An optimiser and what it remembers.
///
/// Burn's own keys its state by parameter ids, which are random, and loads it onto the default device. This goes by
/// position, so that another process can take it up.
pub(crate) struct Stepper {
    pub optimizer: Optimizer,
    /// The loss leaves `l2/2·‖θ‖²` out: adding `l2·θ` to the gradient as it is used spares autodiff several passes.
    pub l2: f32,
    /// The learning rate of the biases, as a multiple of that of the other parameters.
    pub bias_factor: f32,
    /// For each float tensor of the model, in the order of a visit: its velocity or its two moments, flat; or nothing
    /// while it has had no gradient.
    pub state: Vec<Vec<Tensor<1>>>,
}

impl Stepper {
    /// Takes step number `time`, counted from 1.
    pub(crate) fn step<M: Module>(&mut self, model: M, gradients: GradientsParams, rate: f64, time: usize) -> M {
        model.map(&mut Step {
            stepper: self,
            gradients,
            learning_rate: rate as f32,
            time,
            position: 0,
            in_ln_sigma: false,
            at_bias: false,
        })
    }
}

struct Step<'a> {
    stepper: &'a mut Stepper,
    gradients: GradientsParams,
    learning_rate: f32,
    time: usize,
    position: usize,
    /// Whether the parameters at hand are the `ln σ` of a variational network.
    in_ln_sigma: bool,
    at_bias: bool,
}

fn is_ln_sigma(field: &str, container: &str) -> bool {
    field == "ln_sigma" && container == "Struct:Variational"
}

impl ModuleMapper for Step<'_> {
    fn enter_module(&mut self, name: &str, container: &str) {
        self.in_ln_sigma |= is_ln_sigma(name, container);
        self.at_bias = matches!(name, "bias" | "beta") && !self.in_ln_sigma;
    }

    fn exit_module(&mut self, name: &str, container: &str) {
        self.in_ln_sigma &= !is_ln_sigma(name, container);
    }

    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let Stepper { optimizer, l2, bias_factor, state } = &mut *self.stepper;
        let learning_rate = self.learning_rate * if self.at_bias { *bias_factor } else { 1.0 };
        self.position += 1;
        state.resize_with(state.len().max(self.position), Vec::new);
        let Some(gradient) = self.gradients.remove::<D>(parameter.id) else { return parameter };
        let state = &mut state[self.position - 1];
        let mut known = std::mem::take(state).into_iter();
        let mut next = || known.next().map_or_else(|| gradient.zeros_like(), |flat| flat.reshape(gradient.dims()));

        let shape = gradient.dims();
        let matrix = [shape[0], shape[1..].iter().product()];
        let optimizer = match *optimizer {
            Optimizer::Muon { .. } if matrix[0].min(matrix[1]) < NARROWEST => Optimizer::adamw(),
            // Decay would draw `ln σ` toward 0, and so `σ` toward 1.
            Optimizer::AdamW { .. } if self.in_ln_sigma => Optimizer::adamw(),
            optimizer => optimizer,
        };
        replace(parameter, |value| match optimizer {
            Optimizer::Muon { momentum, weight_decay } => {
                let gradient = if *l2 > 0.0 { gradient.clone() + value.clone() * *l2 } else { gradient.clone() };
                let velocity = next() * momentum + gradient.clone();
                let direction = orthogonalise((gradient + velocity.clone() * momentum).reshape(matrix)).reshape(shape);
                *state = vec![velocity.reshape([-1])];
                let size = 0.2 * (matrix[0].max(matrix[1]) as f32).sqrt();
                value * (1.0 - learning_rate * weight_decay as f32) - direction * (learning_rate * size)
            }
            Optimizer::Sgd { momentum, nesterov } => {
                let step = SgdStep { learning_rate, momentum: momentum as f32, nesterov, l2: *l2 };
                let [value, velocity] = step.apply(Engine::default(), value, gradient.clone(), next());
                *state = vec![velocity.reshape([-1])];
                value
            }
            Optimizer::AdamW { weight_decay } => {
                let (weight_decay, time) = (weight_decay as f32, self.time);
                let step = AdamWStep { learning_rate, betas: [0.9, 0.999], epsilon: 1e-8, l2: *l2, weight_decay, time };
                let [value, mean, square] = step.apply(Engine::default(), value, gradient.clone(), [next(), next()]);
                *state = vec![mean.reshape([-1]), square.reshape([-1])];
                value
            }
        })
    }
}
