use burn::optim::{AdaptiveMomentumState, ModuleOptimizer, RecordState};
use burn::tensor::{Device, Tensor};
use fseb_cpu::{AdamWStep, Engine, SgdStep};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::{check, check_fraction};

/// How a gradient becomes a step. Both are as PyTorch defines them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Optimizer {
    /// Stochastic gradient descent.
    #[non_exhaustive]
    Sgd {
        /// The momentum, undampened.
        momentum: f64,
        /// Whether to look ahead.
        nesterov: bool,
    },
    /// Adam with `β = (0.9, 0.999)` and `ε = 10⁻⁸`.
    #[non_exhaustive]
    AdamW {
        /// The decoupled decay, which is apart from an objective's `τ_θ`.
        weight_decay: f64,
    },
}

impl Optimizer {
    /// SGD with Nesterov momentum of 0.9.
    pub const fn sgd() -> Self {
        Self::sgd_with(0.9, true)
    }

    /// SGD with this momentum.
    pub const fn sgd_with(momentum: f64, nesterov: bool) -> Self {
        Self::Sgd { momentum, nesterov }
    }

    /// AdamW without decoupled decay.
    pub const fn adamw() -> Self {
        Self::adamw_with(0.0)
    }

    /// AdamW with this decoupled decay.
    pub const fn adamw_with(weight_decay: f64) -> Self {
        Self::AdamW { weight_decay }
    }

    pub(crate) fn check(self) -> Result<(), Error> {
        match self {
            Self::Sgd { momentum, .. } => check_fraction("momentum", momentum),
            Self::AdamW { weight_decay } => check("weight_decay", weight_decay, weight_decay >= 0.0, "at least 0"),
        }
    }

    /// The optimiser for a loss from which `l2/2·‖θ‖²` was left out: adding `l2·θ` to the gradient as it is used
    /// spares autodiff several passes over the weights.
    pub(crate) fn init(self, l2: f64) -> ModuleOptimizer {
        let l2 = l2 as f32;
        match self {
            Self::Sgd { momentum, nesterov } => {
                Sgd(SgdStep { learning_rate: 0.0, momentum: momentum as f32, nesterov, l2 }).into()
            }
            Self::AdamW { weight_decay } => {
                let weight_decay = weight_decay as f32;
                AdamW(AdamWStep { learning_rate: 0.0, betas: [0.9, 0.999], epsilon: 1e-8, l2, weight_decay, time: 0 })
                    .into()
            }
        }
    }
}

#[derive(Clone)]
struct Sgd(SgdStep);

#[derive(Clone, RecordState)]
struct Velocity<const D: usize> {
    velocity: Tensor<D>,
}

impl burn::optim::Optimizer for Sgd {
    type State<const D: usize> = Velocity<D>;

    fn step<const D: usize>(
        &self,
        learning_rate: f64,
        parameter: Tensor<D>,
        gradient: Tensor<D>,
        state: Option<Velocity<D>>,
    ) -> (Tensor<D>, Option<Velocity<D>>) {
        let velocity = state.map_or_else(|| gradient.zeros_like(), |state| state.velocity);
        let step = SgdStep { learning_rate: learning_rate as f32, ..self.0 };
        let [parameter, velocity] = step.apply(Engine::default(), parameter, gradient, velocity);
        (parameter, Some(Velocity { velocity }))
    }

    fn to_device<const D: usize>(state: Velocity<D>, device: &Device) -> Velocity<D> {
        Velocity { velocity: state.velocity.to_device(device) }
    }
}

#[derive(Clone)]
struct AdamW(AdamWStep);

impl burn::optim::Optimizer for AdamW {
    type State<const D: usize> = AdaptiveMomentumState<D>;

    fn step<const D: usize>(
        &self,
        learning_rate: f64,
        parameter: Tensor<D>,
        gradient: Tensor<D>,
        state: Option<Self::State<D>>,
    ) -> (Tensor<D>, Option<Self::State<D>>) {
        let (time, moments) = match state {
            Some(state) => (state.time + 1, [state.moment_1, state.moment_2]),
            None => (1, [gradient.zeros_like(), gradient.zeros_like()]),
        };
        let step = AdamWStep { learning_rate: learning_rate as f32, time, ..self.0 };
        let [parameter, moment_1, moment_2] = step.apply(Engine::default(), parameter, gradient, moments);
        (parameter, Some(AdaptiveMomentumState { time, moment_1, moment_2, max_moment_2: None }))
    }

    fn to_device<const D: usize>(state: Self::State<D>, device: &Device) -> Self::State<D> {
        state.to_device(device)
    }
}
