//! What is predicted, and how the outputs of several networks are pooled.

use fseb_metrics::{Gaussians, Predictions};
use ndarray::{Array2, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::Result;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Task {
    /// The outputs are logits.
    Classify { classes: Vec<String> },
    /// The outputs are the mean and log-variance of `(target − mean) / std`.
    Regress { mean: f64, std: f64 },
}

/// Predictions in a form whose weighted mean is their mixture: a row of probabilities, or the mean and the variance
/// of a standardised target.
pub(crate) type Pooled = Array2<f64>;

impl Task {
    pub(crate) fn outputs(&self) -> usize {
        match self {
            Self::Classify { classes } => classes.len(),
            Self::Regress { .. } => 2,
        }
    }

    /// That of the networks which tell context points, class 1, from the data.
    pub(crate) fn detection() -> Self {
        Self::Classify { classes: vec!["familiar".into(), "unfamiliar".into()] }
    }

    /// The mixture of one member's draws. `temperature` divides logits, and multiplies a variance.
    pub(crate) fn pool(&self, draws: &[Array2<f32>], temperature: f64) -> Pooled {
        let (mut pooled, share) = (Pooled::zeros(draws[0].dim()), 1.0 / draws.len() as f64);
        for draw in draws {
            for (outputs, mut sums) in draw.outer_iter().zip(pooled.outer_iter_mut()) {
                if let Self::Regress { .. } = self {
                    sums[0] += share * f64::from(outputs[0]);
                    sums[1] += share * temperature * f64::from(outputs[1]).clamp(-30.0, 30.0).exp();
                    continue;
                }
                let largest = outputs.fold(f32::MIN, |a, &b| a.max(b));
                let weights = outputs.mapv(|logit| (f64::from(logit - largest) / temperature).max(-600.0).exp());
                sums.scaled_add(share / weights.sum(), &weights);
            }
        }
        for draw in draws.iter().filter(|_| matches!(self, Self::Regress { .. })) {
            let spread = (draw.column(0).mapv(f64::from) - pooled.column(0)).pow2();
            pooled.column_mut(1).scaled_add(share, &spread);
        }
        pooled
    }
}

pub(crate) fn probabilities(pooled: ArrayView2<f64>) -> Result<Predictions> {
    Ok(Predictions::from_logits(pooled.ln().view())?)
}

/// With the variance `scale·v + floor`.
pub(crate) fn gaussians(pooled: ArrayView2<f64>, scale: f64, floor: f64) -> Result<Gaussians> {
    Ok(Gaussians::new(pooled.slice(s![.., ..1]), (&pooled.slice(s![.., 1..]) * scale + floor).view())?)
}

/// The log-odds of "unfamiliar", from the pooled outputs of [`Task::detection`].
pub(crate) fn novelty(pooled: &Pooled) -> Vec<f64> {
    pooled.axis_iter(Axis(0)).map(|row| row[1].ln() - row[0].ln()).collect()
}
