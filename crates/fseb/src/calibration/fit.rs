//! Fitting a calibration to held-out predictions.

use fseb_metrics::{ConformalIntervals, ConformalSets, HeldOutScores};
use ndarray::{Array2, ArrayView2};

use super::{AnswerCalibration, Calibration, Rarity, Uncalibrated, rarities};
use crate::error::Result;
use crate::task::{Distributions, Target, Task, class_predictions, gaussians};

/// A learned variance is too sure of some rows, so one of these shares of it is replaced by its mean.
const CONSTANT_SHARES: [f64; 8] = [0.0, 0.03, 0.1, 0.2, 0.35, 0.5, 0.75, 0.95];

impl Calibration {
    /// Fits to the outputs for some held-out examples, and their targets.
    pub(crate) fn fit(task: &Task, outputs: &Uncalibrated, targets: &[Target]) -> Result<Self> {
        let answers = match task {
            Task::Classify { .. } => fit_classes(outputs.distributions.view(), targets)?,
            Task::Regress { .. } => fit_values(outputs.distributions.view(), targets)?,
        };
        let ambiguities = answers.ambiguity(&outputs.distributions)?;
        let ambiguity = HeldOutScores::new(ambiguities.clone())?;
        let novelty = outputs.novelty.clone().map(HeldOutScores::new).transpose()?;
        let rarities = rarities(&ambiguities, outputs.novelty.as_deref(), &ambiguity, novelty.as_ref());
        let uncertainty = HeldOutScores::new(rarities.iter().map(Rarity::uncertainty).collect())?;
        Ok(Self { answers, ambiguity, novelty, uncertainty })
    }

    /// Narrows the variance of a regression whose squared errors on new rows are lower than on the `held_out` rows.
    /// `savings` says by how much, for each of those rows.
    pub(crate) fn narrow(&mut self, held_out: &Distributions, savings: &[f64]) {
        if let AnswerCalibration::Values { scale, floor, narrowing, .. } = &mut self.answers {
            let variances = held_out.outer_iter().map(|row| *scale * row[1] + *floor);
            let saved_shares: f64 = savings.iter().zip(variances).map(|(saving, variance)| saving / variance).sum();
            *narrowing = (1.0 - saved_shares / savings.len() as f64).max(0.5);
        }
    }

    /// The factor by which [`narrow`](Self::narrow) changed the width of every interval.
    pub(crate) fn width_factor(&self) -> f64 {
        match self.answers {
            AnswerCalibration::Values { narrowing, .. } => narrowing.sqrt(),
            AnswerCalibration::Classes { .. } => 1.0,
        }
    }
}

fn fit_classes(distributions: ArrayView2<f64>, targets: &[Target]) -> Result<AnswerCalibration> {
    let labels: Vec<_> = targets.iter().filter_map(|target| target.class()).collect();
    let predictions = class_predictions(distributions)?;
    let temperature = predictions.against(&labels)?.temperature();
    let sets = ConformalSets::fit(&predictions.with_temperature(temperature)?.against(&labels)?)?;
    Ok(AnswerCalibration::Classes { temperature, sets })
}

fn fit_values(distributions: ArrayView2<f64>, targets: &[Target]) -> Result<AnswerCalibration> {
    let targets = Array2::from_shape_fn((targets.len(), 1), |(row, _)| targets[row].number());
    let mean_variance = distributions.column(1).mean().unwrap_or_default();
    let mut lowest_nll = f64::INFINITY;
    let mut scale = 1.0;
    let mut floor = 0.0;
    for share in CONSTANT_SHARES {
        let learned = 1.0 - share;
        let constant = share * mean_variance;
        let factor = gaussians(distributions, learned, constant)?.against(targets.view())?.variance_scale()[0];
        let rescaled = gaussians(distributions, factor * learned, factor * constant)?;
        let nll = rescaled.against(targets.view())?.summary().nll;
        if nll < lowest_nll {
            lowest_nll = nll;
            scale = factor * learned;
            floor = factor * constant;
        }
    }
    let intervals = ConformalIntervals::fit(&gaussians(distributions, scale, floor)?.against(targets.view())?)?;
    Ok(AnswerCalibration::Values { scale, floor, narrowing: 1.0, intervals })
}
