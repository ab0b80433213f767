//! What a model answers, and how an answer compares with the truth.
//!
//! A *truth* is the index of a class, or a value in the target's units.

use fseb_metrics::{QuantileFunction, normal_level};
use ndarray::ArrayView1;
use serde::Serialize;

/// A class or a number, with its uncertainty.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Answer {
    /// A class. Classes are indices into the [classes](crate::Task::classes) of the task.
    #[non_exhaustive]
    Class {
        /// The likeliest class, or the cheapest if the model's [`Decision`](crate::Decision) has costs.
        class: usize,
        /// The probability of each class.
        probabilities: Vec<f64>,
        /// The conformal set, likeliest first.
        set: Vec<usize>,
    },
    /// A number, in the target's units.
    #[non_exhaustive]
    Value {
        /// The expected value.
        mean: f64,
        /// Its standard deviation.
        std: f64,
        /// The lower end of the conformal interval.
        lower: f64,
        /// The upper end.
        upper: f64,
        /// The coverage that the interval was asked to have.
        #[serde(skip)]
        coverage: f64,
        /// The whole calibrated distribution, which gives any [quantile](QuantileFunction::quantile).
        #[serde(skip)]
        distribution: Box<QuantileFunction>,
    },
}

/// How badly a label disagrees with an answer.
pub(crate) struct Disagreement {
    /// From 0 to 1, the probability of the other classes, or of a value that is less extreme than the label.
    pub suspicion: f64,
    /// This orders the examples, since the suspicion rounds to 1 long before it does.
    pub rank: [f64; 2],
}

/// The first of the classes with the highest probability.
pub(crate) fn likeliest(probabilities: &[f64]) -> usize {
    let more_likely = |best: usize, class: usize| if probabilities[class] > probabilities[best] { class } else { best };
    (0..probabilities.len()).fold(0, more_likely)
}

impl Answer {
    /// The index of the class, or the expected value.
    pub fn as_number(&self) -> f64 {
        match *self {
            Self::Class { class, .. } => class as f64,
            Self::Value { mean, .. } => mean,
        }
    }

    /// The probability of each class. A number has none.
    pub fn probabilities(&self) -> &[f64] {
        match self {
            Self::Class { probabilities, .. } => probabilities,
            Self::Value { .. } => &[],
        }
    }

    /// The loss is 1 for a wrong class, and the squared error for a number.
    pub fn loss(&self, truth: f64) -> f64 {
        match *self {
            Self::Class { class, .. } => f64::from(class != truth as usize),
            Self::Value { mean, .. } => (mean - truth).powi(2),
        }
    }

    /// Whether the conformal set or interval holds the truth.
    pub fn covers(&self, truth: f64) -> bool {
        match self {
            Self::Class { set, .. } => set.contains(&(truth as usize)),
            Self::Value { lower, upper, .. } => (*lower..=*upper).contains(&truth),
        }
    }

    /// Multiplies the probability of each class by its factor, if there are any. The set keeps its classes.
    pub(crate) fn reweight(&mut self, factors: &[f64]) {
        let Self::Class { class, probabilities, set } = self else { return };
        if factors.is_empty() {
            return;
        }
        probabilities.iter_mut().zip(factors).for_each(|(probability, factor)| *probability *= factor);
        let sum: f64 = probabilities.iter().sum();
        probabilities.iter_mut().for_each(|probability| *probability /= sum);
        *class = likeliest(probabilities);
        set.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
    }

    /// Adds `shift` to a number, and multiplies its spread by `widening`. It stays within the limits of the target.
    pub(crate) fn move_and_widen(&mut self, shift: f64, widening: f64) {
        let Self::Value { mean, std, lower, upper, distribution, .. } = self else { return };
        let [lowest, highest] = [f64::NEG_INFINITY, f64::INFINITY].map(|score| distribution.at_score(score));
        let old_mean = *mean;
        let moved = |value: f64| old_mean + shift + widening * (value - old_mean);
        let unlimited = distribution.clone().within(f64::NEG_INFINITY, f64::INFINITY);
        let quantiles = QuantileFunction::scores().map(|score| moved(unlimited.at_score(score)));
        **distribution = QuantileFunction::new(quantiles).within(lowest, highest);
        *std *= widening;
        for value in [mean, lower, upper] {
            *value = moved(*value).max(lowest).min(highest);
        }
    }

    /// The factor by which the interval of a number must widen to hold the truth.
    pub(crate) fn widening_to_hold(&self, truth: f64) -> f64 {
        let &Self::Value { mean, std, lower, upper, .. } = self else { return 1.0 };
        // An interval that ends at its prediction would need an endless factor.
        let reach = if truth > mean { upper - mean } else { mean - lower }.max(std / 2.0);
        ((truth - mean).abs() / reach).min(1e6)
    }

    /// The loss that the model itself expects.
    pub(crate) fn expected_loss(&self) -> f64 {
        match self {
            Self::Class { .. } => self.risk(0.0),
            Self::Value { std, .. } => std * std,
        }
    }

    /// The model's own chance that the class is wrong, or that the number misses by more than `tolerance`.
    pub(crate) fn risk(&self, tolerance: f64) -> f64 {
        match self {
            // The sum of the other classes keeps its digits where the chosen one has rounded to 1.
            Self::Class { class, probabilities, .. } => {
                probabilities[..*class].iter().chain(&probabilities[class + 1..]).sum()
            }
            Self::Value { mean, distribution, .. } => {
                // A record keeps only these quantiles, and new inputs must be ranked as its examples were.
                let kept = QuantileFunction::new(QuantileFunction::scores().map(|score| distribution.at_score(score)));
                let [lowest, _] = kept.scores_of(mean - tolerance);
                let [_, highest] = kept.scores_of(mean + tolerance);
                normal_level(lowest) + normal_level(-highest)
            }
        }
    }

    pub(crate) fn disagreement_with(&self, label: f64) -> Disagreement {
        match self {
            Self::Class { probabilities, .. } => {
                let of_label = probabilities[label as usize];
                Disagreement { suspicion: 1.0 - of_label, rank: [-of_label, 0.0] }
            }
            Self::Value { mean, distribution, .. } => {
                let [least, greatest] = distribution.scores_of(label);
                let from_median = least.max(-greatest).max(0.0);
                let rank = [from_median, (label - mean).abs()];
                Disagreement { suspicion: 2.0 * normal_level(from_median) - 1.0, rank }
            }
        }
    }

    /// What a record keeps of it: the probabilities of the classes, or the mean of a number and its quantiles less that.
    pub(crate) fn recorded(&self) -> (Option<f64>, Vec<f32>) {
        match self {
            Self::Class { probabilities, .. } => (None, probabilities.iter().map(|&value| value as f32).collect()),
            Self::Value { mean, distribution, .. } => {
                let offsets = QuantileFunction::scores().map(|score| (distribution.at_score(score) - mean) as f32);
                (Some(*mean), offsets.into())
            }
        }
    }

    /// Undoes [`recorded`](Self::recorded), but for the set or the interval.
    pub(crate) fn from_recorded(mean: Option<f64>, values: ArrayView1<f32>) -> Self {
        let Some(mean) = mean else {
            let probabilities: Vec<_> = values.iter().map(|&probability| f64::from(probability)).collect();
            return Self::Class { class: likeliest(&probabilities), probabilities, set: Vec::new() };
        };
        let distribution = QuantileFunction::new(std::array::from_fn(|index| mean + f64::from(values[index])));
        let std = (distribution.at_score(1.0) - distribution.at_score(-1.0)) / 2.0;
        Self::Value { mean, std, lower: mean, upper: mean, coverage: 0.0, distribution: distribution.into() }
    }
}
