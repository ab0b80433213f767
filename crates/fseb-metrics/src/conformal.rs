//! Split conformal prediction, at a level that can be chosen after calibration.

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use crate::regression::check_shape;
use crate::{Error, Evaluation, Gaussians, HeldOutScores, Predictions, RegressionEvaluation, Shortfall};

/// For whom the sets of [`ConformalSets`] hold the true class as often as was asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Promise {
    /// For the rows of each class, so that a rare class is covered too. A class with too few held-out rows for the
    /// level gets the threshold of `Overall`, and no promise of its own.
    #[default]
    PerClass,
    /// For all rows together. The sets are smaller, but may nearly always miss a rare class.
    Overall,
}

/// Sets of classes that hold the true one with a chosen probability, for rows like the held-out ones.
///
/// A class is in the set if its probability is no lower than that of the true class usually is. A set that would be
/// empty gets the likeliest class, so a model that is right more often than the level covers more than was asked.
///
/// ```
/// use fseb_metrics::{ConformalSets, Predictions, Promise};
/// use ndarray::{Array2, array};
///
/// // Any model's logits on held-out rows: it favours class 0, and is wrong one time in four.
/// let logits = Array2::from_shape_fn((40, 3), |(_, class)| [4.0, 1.0, -9.0][class]);
/// let labels: Vec<_> = (0..40).map(|row| usize::from(row % 4 == 0)).collect();
/// let held_out = Predictions::from_logits(logits.view())?;
/// let temperature = held_out.against(&labels)?.temperature();
/// let conformal = ConformalSets::fit(&held_out.with_temperature(temperature)?.against(&labels)?)?;
///
/// let new = Predictions::from_logits(array![[4.0, 1.0, -9.0]].view())?.with_temperature(temperature)?;
/// assert_eq!(conformal.sets(&new, 0.9, Promise::Overall)?, [[0, 1]]);
/// # Ok::<(), fseb_metrics::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConformalSets {
    /// `−ln p` of the true class.
    overall: HeldOutScores,
    by_class: Vec<Option<HeldOutScores>>,
}

impl ConformalSets {
    /// From predictions on rows that the model did not train on.
    pub fn fit(held_out: &Evaluation) -> Result<Self, Error> {
        let ln_probabilities = held_out.predictions.ln_probabilities();
        let mut by_class = vec![Vec::new(); ln_probabilities.ncols()];
        for (row, &label) in held_out.labels.iter().enumerate() {
            by_class[label].push(-ln_probabilities[[row, label]]);
        }
        let overall = HeldOutScores::new(by_class.concat())?;
        Ok(Self { overall, by_class: by_class.into_iter().map(|scores| HeldOutScores::new(scores).ok()).collect() })
    }

    /// The set of each row, likeliest class first. With a [`shortfall`](Self::shortfall), every set is full.
    pub fn sets(&self, predictions: &Predictions, level: f64, promise: Promise) -> Result<Vec<Vec<usize>>, Error> {
        let (ln_probabilities, overall) = (predictions.ln_probabilities(), self.overall.threshold(level)?);
        check_shape(&[self.by_class.len()], &[ln_probabilities.ncols()])?;
        let own = |scores: &Option<HeldOutScores>| {
            scores.as_ref()?.threshold(level).ok().filter(|own| own.is_finite() && promise == Promise::PerClass)
        };
        let with_ties = |threshold| threshold * (1.0 + HeldOutScores::TIE);
        let thresholds: Vec<_> = self.by_class.iter().map(|scores| with_ties(own(scores).unwrap_or(overall))).collect();
        let sets = ln_probabilities.outer_iter().zip(predictions.classes()).map(|(row, likeliest)| {
            let mut set: Vec<_> = (0..row.len()).filter(|&class| -row[class] <= thresholds[class]).collect();
            set.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
            if set.is_empty() { vec![likeliest] } else { set }
        });
        Ok(sets.collect())
    }

    /// Whether there were too few held-out rows for this level.
    pub fn shortfall(&self, level: f64) -> Option<Shortfall> {
        self.overall.shortfall(level)
    }

    /// The classes that had too few held-out rows for a promise of their own at this level.
    pub fn class_shortfalls(&self, level: f64) -> Vec<(usize, Shortfall)> {
        let of =
            |scores: &Option<HeldOutScores>| scores.as_ref().map_or(Shortfall::of(0, level), |s| s.shortfall(level));
        self.by_class.iter().enumerate().filter_map(|(class, scores)| Some((class, of(scores)?))).collect()
    }
}

/// Intervals that hold the target with a chosen probability, for rows like the held-out ones, whatever the shape of
/// the errors. Their width follows the predicted standard deviation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConformalIntervals {
    /// `|error| / std`.
    by_target: Vec<HeldOutScores>,
}

impl ConformalIntervals {
    /// From predictions on rows that the model did not train on.
    pub fn fit(held_out: &RegressionEvaluation) -> Result<Self, Error> {
        let scores = held_out.scores(|z, _| z.abs());
        let by_target = scores.columns().into_iter().map(|scores| HeldOutScores::new(scores.to_vec()));
        Ok(Self { by_target: by_target.collect::<Result<_, _>>()? })
    }

    /// The lower and the upper ends. With a [`shortfall`](Self::shortfall), they are infinite.
    pub fn intervals(&self, predictions: &Gaussians, level: f64) -> Result<[Array2<f64>; 2], Error> {
        check_shape(&[self.by_target.len()], &[predictions.mean().ncols()])?;
        let factors = self.by_target.iter().map(|scores| scores.threshold(level)).collect::<Result<Array1<_>, _>>()?;
        let reach = predictions.variance().sqrt() * factors;
        Ok([&predictions.mean() - &reach, &predictions.mean() + &reach])
    }

    /// Whether there were too few held-out rows for this level.
    pub fn shortfall(&self, level: f64) -> Option<Shortfall> {
        self.by_target.first()?.shortfall(level)
    }
}
