//! The steps of the optimisers.

/// One step of SGD: `g ← g + l2·θ`, `v ← μ·v + g`, and `θ ← θ − lr·v`, or with Nesterov `θ ← θ − lr·(g + μ·v)`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SgdStep {
    /// `lr`.
    pub learning_rate: f32,
    /// `μ`.
    pub momentum: f32,
    /// Whether to look ahead.
    pub nesterov: bool,
    /// The weight of `½‖θ‖²` in the loss.
    pub l2: f32,
}

/// One step of AdamW.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AdamWStep {
    /// The learning rate.
    pub learning_rate: f32,
    /// How slowly the mean and the mean square of the gradient change.
    pub betas: [f32; 2],
    /// What is added to the root of the mean square.
    pub epsilon: f32,
    /// The weight of `½‖θ‖²` in the loss.
    pub l2: f32,
    /// The decoupled decay: `θ` shrinks by `learning_rate · weight_decay`.
    pub weight_decay: f32,
    /// The number of this step, from 1.
    pub time: usize,
}

#[derive(Debug, Clone, Copy)]
#[cfg_attr(not(feature = "kernels"), expect(dead_code))]
pub(crate) enum Update {
    Sgd(SgdStep),
    AdamW(AdamWStep),
}
