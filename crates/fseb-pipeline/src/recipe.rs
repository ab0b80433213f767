//! How the networks of an ensemble are trained, and the user's settings that overrule it.

use fseb_error::{Error, Result};
use fseb_message::{Message, message};
use fseb_train::Method;
use serde::Serialize;

use crate::config::Config;

/// This many networks stand for a variational distribution over the weights.
pub(crate) const VARIATIONAL_DRAWS: usize = 4;

/// The settings for training each network of an ensemble. The optimiser is AdamW, on a one-cycle schedule.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Recipe {
    pub method: Method,
    pub steps: usize,
    pub batch_size: usize,
    pub learning_rate: f64,
    pub weight_decay: f64,
    pub tau_theta: f64,
    pub strength: f64,
    pub context_points: usize,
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
    pub(crate) fn draws(&self) -> usize {
        if self.method.is_variational() { VARIATIONAL_DRAWS } else { 1 }
    }

    /// The recipe of a network that starts from an older one, which is also the mean of its prior.
    pub(crate) fn continuing(self) -> Self {
        Self {
            steps: (self.steps * 2 / 5).max(self.steps.min(300)),
            learning_rate: self.learning_rate / 2.0,
            strength: 0.06,
            context_points: self.context_points.max(self.batch_size / 2),
            ..self
        }
    }

    /// Applies the user's settings, for a network that trains on this many rows.
    pub(crate) fn overruled_by(self, settings: &RecipeSettings, rows: usize) -> Self {
        let steps_per_epoch = (rows / self.batch_size).max(1);
        Self {
            steps: settings.epochs.map_or(self.steps, |epochs| epochs * steps_per_epoch),
            learning_rate: settings.learning_rate.unwrap_or(self.learning_rate),
            strength: settings.strength.unwrap_or(self.strength),
            ..self
        }
    }
}

/// The settings of a [`Config`] that apply to every kind of input, once their ranges have been checked.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RecipeSettings {
    pub method: Method,
    pub strength: Option<f64>,
    /// Every network is trained this many times.
    pub repeats: usize,
    epochs: Option<usize>,
    learning_rate: Option<f64>,
}

impl RecipeSettings {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let Config { method, strength, ensemble, epochs, learning_rate, .. } = *config;
        let refuse = |name, range| Err(Error::Setting(message![Message::setting(name), " must be {range}"]));
        if ensemble.is_some_and(|size| !(1..=100).contains(&size)) {
            return refuse("ensemble", "from 1 to 100");
        }
        if epochs.is_some_and(|epochs| !(1..=1_000_000).contains(&epochs)) {
            return refuse("epochs", "from 1 to 1000000");
        }
        if strength.is_some_and(|strength| !strength.is_finite() || strength < 0.0) {
            return refuse("strength", "at least 0");
        }
        if learning_rate.is_some_and(|rate| !rate.is_finite() || rate <= 0.0) {
            return refuse("learning_rate", "positive");
        }
        if !method.has_contexts() && (config.context.is_some() || strength.is_some()) {
            let settings = message![Message::setting("context"), " and ", Message::setting("strength")];
            let cause = message!["ps-map and ps-vi have no context points, so ", settings, " do not go with them"];
            return Err(Error::Setting(cause));
        }
        Ok(Self { method, strength, repeats: ensemble.unwrap_or(1), epochs, learning_rate })
    }

    /// Keeps the method, and leaves all else to the recipe.
    pub(crate) fn method_only(self) -> Self {
        Self { method: self.method, strength: None, repeats: 1, epochs: None, learning_rate: None }
    }
}
