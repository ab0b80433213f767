//! How the networks of an ensemble are trained, and the user's settings that overrule it.

use fseb_train::Method;
use serde::Serialize;

/// This many networks stand for a variational distribution over the weights.
pub(crate) const VARIATIONAL_DRAWS: usize = 4;

/// The settings for training each network of an ensemble. The optimiser is AdamW, on a one-cycle schedule.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Recipe {
    /// The objective.
    pub method: Method,
    /// The most steps that a network takes.
    pub steps: usize,
    /// The number of examples in a step.
    pub batch_size: usize,
    /// The peak of the schedule.
    pub learning_rate: f64,
    /// AdamW's decoupled decay.
    pub weight_decay: f64,
    /// The precision of the prior over the weights.
    pub tau_theta: f64,
    /// The strength of the prior over the outputs.
    pub strength: f64,
    /// The number of context points in a step.
    pub context_points: usize,
    /// The weight of a training example in that prior, where a context point has 1.
    pub training_weight: f64,
    /// The standard deviation of the weights, for the variational methods.
    pub sigma: f64,
    /// At least this many steps pass between two evaluations on the held-out examples.
    pub pause_steps: usize,
    /// A network stops once it has trained about this many times as long as it took to do best.
    pub patience: f64,
    /// Whether a moving average of the weights is evaluated and kept, in place of the weights themselves.
    pub averages_weights: bool,
    /// Whether each gradient is scaled down to a norm of at most 1.
    pub clips_gradients: bool,
}

impl Recipe {
    /// The number of networks that each trained member consists of.
    pub fn draws(&self) -> usize {
        if self.method.is_variational() { VARIATIONAL_DRAWS } else { 1 }
    }

    /// The recipe of a network that starts from an older one, which is also the mean of its prior.
    pub fn continuing(self) -> Self {
        Self {
            steps: (self.steps * 2 / 5).max(self.steps.min(300)),
            learning_rate: self.learning_rate / 2.0,
            strength: 0.06,
            context_points: self.context_points.max(self.batch_size / 2),
            ..self
        }
    }

    /// Applies the user's settings, for a network that trains on this many rows.
    pub fn overruled_by(self, settings: &RecipeSettings, rows: usize) -> Self {
        let steps_per_epoch = (rows / self.batch_size).max(1);
        Self {
            steps: settings.epochs.map_or(self.steps, |epochs| epochs * steps_per_epoch),
            learning_rate: settings.learning_rate.unwrap_or(self.learning_rate),
            strength: settings.strength.unwrap_or(self.strength),
            ..self
        }
    }
}

/// The user's settings that apply to every kind of input, once their ranges have been checked.
#[derive(Debug, Clone, Copy)]
pub struct RecipeSettings {
    /// The objective.
    pub method: Method,
    /// The strength of the prior over the outputs.
    pub strength: Option<f64>,
    /// Every network is trained this many times.
    pub repeats: usize,
    /// The most passes over the data.
    pub epochs: Option<usize>,
    /// The peak learning rate.
    pub learning_rate: Option<f64>,
}

impl RecipeSettings {
    /// Keeps the method, and leaves all else to the recipe.
    pub fn method_only(self) -> Self {
        Self { method: self.method, strength: None, repeats: 1, epochs: None, learning_rate: None }
    }
}
