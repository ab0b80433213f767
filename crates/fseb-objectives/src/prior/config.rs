/// How strongly the outputs on context points are pulled to zero.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Strength {
    /// `τ_f·M/N`, for `M` regularised points a step and `N` training examples: the weight of the mean penalty of a
    /// point beside the mean NLL. It carries over between data sets. Start at 0.05. A training point counts in `M`
    /// by its [weight](PriorConfig::training_weight).
    Relative(f64),
    /// `τ_f` itself.
    TauF(f64),
}

/// `s`, the weight of the frozen features in the kernel.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum FeatureScale {
    /// `0.2 / mean‖h‖²`, estimated once on context points; 1 if the features vanish.
    Auto,
    /// As given. The paper prints 1.
    Fixed(f64),
}

/// The settings of a [`FunctionPrior`](crate::FunctionPrior).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct PriorConfig {
    /// The default is a relative strength of 0.05.
    pub strength: Strength,
    /// The default is automatic.
    pub feature_scale: FeatureScale,
    /// `b`, the weight of a constant feature. The default is 0.
    pub bias: f64,
    /// The number of context points a step. The default is 32.
    pub context_points: usize,
    /// Whether the training batch is regularised too. It is not by default.
    pub training_points: bool,
    /// The weight of a training point in the penalty, where a context point has 1. The default is 1, as in the paper.
    ///
    /// Training points need only a weak pull to calibrate a network, and context points need a strong one to be
    /// detected. A weight well below 1 gives both in one run.
    pub training_weight: f64,
    /// The most rows of a training batch that are regularised. By default all are.
    ///
    /// Each regularised row costs a pass through the frozen network. With a limit, the first rows of a batch stand for
    /// all of it, and their weight is raised so that its sum stays the same. The batches must be shuffled.
    pub training_sample: Option<usize>,
}

impl Default for PriorConfig {
    fn default() -> Self {
        Self {
            strength: Strength::Relative(0.05),
            feature_scale: FeatureScale::Auto,
            bias: 0.0,
            context_points: 32,
            training_points: false,
            training_weight: 1.0,
            training_sample: None,
        }
    }
}

impl PriorConfig {
    /// Sets [`Strength::Relative`].
    pub fn with_strength(self, strength: f64) -> Self {
        Self { strength: Strength::Relative(strength), ..self }
    }

    /// Sets [`Strength::TauF`].
    pub fn with_tau_f(self, tau_f: f64) -> Self {
        Self { strength: Strength::TauF(tau_f), ..self }
    }

    /// Sets [`FeatureScale::Fixed`].
    pub fn with_feature_scale(self, feature_scale: f64) -> Self {
        Self { feature_scale: FeatureScale::Fixed(feature_scale), ..self }
    }

    /// Sets [`bias`](Self::bias).
    pub fn with_bias(self, bias: f64) -> Self {
        Self { bias, ..self }
    }

    /// Sets [`context_points`](Self::context_points).
    pub fn with_context_points(self, context_points: usize) -> Self {
        Self { context_points, ..self }
    }

    /// Sets [`training_points`](Self::training_points).
    pub fn with_training_points(self, training_points: bool) -> Self {
        Self { training_points, ..self }
    }

    /// Regularises the training batch too, with this [`training_weight`](Self::training_weight).
    pub fn with_training_weight(self, training_weight: f64) -> Self {
        Self { training_points: true, training_weight, ..self }
    }

    /// Sets [`training_sample`](Self::training_sample).
    pub fn with_training_sample(self, rows: usize) -> Self {
        Self { training_sample: Some(rows), ..self }
    }

    /// Whether the training batch has a part in the penalty.
    pub(super) fn regularises_training_points(&self) -> bool {
        self.training_points && self.training_weight > 0.0
    }
}
