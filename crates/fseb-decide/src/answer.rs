//! What a model answers, and how an answer compares with the truth.

use fseb_metrics::{QuantileFunction, normal_level};
use ndarray::ArrayView1;
use serde::Serialize;

use crate::tag_set::TagSet;
use crate::truth::Truth;

/// A class, a number or some tags, with its uncertainty.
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
    /// Any number of tags, which are indices into the [tags](crate::Task::tags) of the task.
    #[non_exhaustive]
    Tags {
        /// The tags that are likelier than not.
        tags: TagSet,
        /// The probability of each tag.
        probabilities: Vec<f64>,
        /// The chance that a tag of the answer is wrong, or that one is missing.
        risk: f64,
        /// The conformal set, which is meant to hold every true tag.
        set: TagSet,
    },
}

/// How badly a label disagrees with an answer.
pub(crate) struct Disagreement {
    /// From 0 to 1, the probability of the other classes, of a value that is less extreme than the label, or that the
    /// most doubtful tag is labelled wrongly.
    pub suspicion: f64,
    /// This orders the examples, since the suspicion rounds to 1 long before it does.
    pub rank: [f64; 2],
}

/// The first of the classes with the highest probability.
pub(crate) fn likeliest(probabilities: &[f64]) -> usize {
    let more_likely = |best: usize, class: usize| if probabilities[class] > probabilities[best] { class } else { best };
    (0..probabilities.len()).fold(0, more_likely)
}

/// The tags that are likelier than not.
pub(crate) fn likely_tags(probabilities: &[f64]) -> TagSet {
    (0..probabilities.len()).filter(|&tag| probabilities[tag] > 0.5).collect()
}

/// For each tag, the probability that this label is wrong about it.
pub(crate) fn doubts_of_label(probabilities: &[f64], label: TagSet) -> Vec<f64> {
    let doubt = |(tag, &probability): (usize, &f64)| if label.contains(tag) { 1.0 - probability } else { probability };
    probabilities.iter().enumerate().map(doubt).collect()
}

impl Answer {
    /// The index of the class, the expected value, or the number of tags.
    pub fn as_number(&self) -> f64 {
        match *self {
            Self::Class { class, .. } => class as f64,
            Self::Value { mean, .. } => mean,
            Self::Tags { tags, .. } => tags.len() as f64,
        }
    }

    /// The truth for which this answer would be exactly right.
    pub fn as_truth(&self) -> Truth {
        match *self {
            Self::Tags { tags, .. } => tags.into(),
            _ => self.as_number().into(),
        }
    }

    /// The probability that the class is right, or that all the tags are. A number has none.
    pub fn confidence(&self) -> Option<f64> {
        match self {
            Self::Class { class, probabilities, .. } => Some(probabilities[*class]),
            Self::Value { .. } => None,
            Self::Tags { risk, .. } => Some(1.0 - risk),
        }
    }

    /// The class or the tag that an explanation is about. Among tags, that is the likeliest.
    pub fn explained_index(&self) -> Option<usize> {
        match self {
            Self::Class { class, .. } => Some(*class),
            Self::Value { .. } => None,
            Self::Tags { probabilities, .. } => Some(likeliest(probabilities)),
        }
    }

    /// The probability of each class or tag. A number has none.
    pub fn probabilities(&self) -> &[f64] {
        match self {
            Self::Class { probabilities, .. } | Self::Tags { probabilities, .. } => probabilities,
            Self::Value { .. } => &[],
        }
    }

    /// The loss is 1 for a wrong class or for tags that are not exactly right, and the squared error for a number.
    pub fn loss(&self, truth: impl Into<Truth>) -> f64 {
        let truth = truth.into();
        match *self {
            Self::Class { class, .. } => f64::from(class != truth.class()),
            Self::Value { mean, .. } => (mean - truth.number()).powi(2),
            Self::Tags { tags, .. } => f64::from(tags != truth.tags()),
        }
    }

    /// Whether the conformal set or interval holds the truth.
    pub fn covers(&self, truth: impl Into<Truth>) -> bool {
        let truth = truth.into();
        match self {
            Self::Class { set, .. } => set.contains(&truth.class()),
            Self::Value { lower, upper, .. } => (*lower..=*upper).contains(&truth.number()),
            Self::Tags { set, .. } => truth.tags().is_subset(*set),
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
            Self::Class { .. } | Self::Tags { .. } => self.risk(0.0),
            Self::Value { std, .. } => std * std,
        }
    }

    /// The model's own chance that the class or a tag is wrong, or that the number misses by more than `tolerance`.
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
            Self::Tags { risk, .. } => *risk,
        }
    }

    pub(crate) fn disagreement_with(&self, label: Truth) -> Disagreement {
        match self {
            Self::Class { probabilities, .. } => {
                let of_label = probabilities[label.class()];
                Disagreement { suspicion: 1.0 - of_label, rank: [-of_label, 0.0] }
            }
            Self::Value { mean, distribution, .. } => {
                let [least, greatest] = distribution.scores_of(label.number());
                let from_median = least.max(-greatest).max(0.0);
                let rank = [from_median, (label.number() - mean).abs()];
                Disagreement { suspicion: 2.0 * normal_level(from_median) - 1.0, rank }
            }
            Self::Tags { probabilities, .. } => {
                let doubts = doubts_of_label(probabilities, label.tags());
                let suspicion = doubts[likeliest(&doubts)];
                Disagreement { suspicion, rank: [suspicion, doubts.iter().sum()] }
            }
        }
    }

    /// What a record keeps of it: the probabilities of the classes, or the mean of a number and its quantiles less that.
    /// The probabilities of tags are followed by the risk.
    pub(crate) fn recorded(&self) -> (Option<f64>, Vec<f32>) {
        match self {
            Self::Class { probabilities, .. } => (None, probabilities.iter().map(|&value| value as f32).collect()),
            Self::Value { mean, distribution, .. } => {
                let offsets = QuantileFunction::scores().map(|score| (distribution.at_score(score) - mean) as f32);
                (Some(*mean), offsets.into())
            }
            Self::Tags { probabilities, risk, .. } => {
                (None, probabilities.iter().chain([risk]).map(|&value| value as f32).collect())
            }
        }
    }

    /// Undoes [`recorded`](Self::recorded), but for the set or the interval. The truth shows whether it is of tags.
    pub(crate) fn from_recorded(mean: Option<f64>, values: ArrayView1<f32>, truth: Truth) -> Self {
        let Some(mean) = mean else {
            let mut probabilities: Vec<_> = values.iter().map(|&probability| f64::from(probability)).collect();
            if let Some(risk) = probabilities.pop_if(|_| matches!(truth, Truth::Tags(_))) {
                return Self::Tags { tags: likely_tags(&probabilities), probabilities, risk, set: TagSet::default() };
            }
            return Self::Class { class: likeliest(&probabilities), probabilities, set: Vec::new() };
        };
        let distribution = QuantileFunction::new(std::array::from_fn(|index| mean + f64::from(values[index])));
        let std = (distribution.at_score(1.0) - distribution.at_score(-1.0)) / 2.0;
        Self::Value { mean, std, lower: mean, upper: mean, coverage: 0.0, distribution: distribution.into() }
    }
}
