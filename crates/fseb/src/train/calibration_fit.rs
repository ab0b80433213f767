//! From out-of-fold predictions to a calibration, and to predictions that can be scored honestly.

use fseb_data::Rows;
use ndarray::{Array1, Axis};

use super::labels::Labels;
use super::splits::{FOLDS, SCORING_PARTS, SplitPlan};
use crate::calibration::{Calibration, FailedCheck, Uncalibrated};
use crate::error::Result;
use crate::prediction::{Policy, Prediction};
use crate::task::Distributions;

/// The share of each predictor in a blend is a multiple of one over this.
const SHARE_STEPS: usize = 4;

/// What networks that did not train on some rows say of them, or of inputs that were made from them.
pub(super) struct OutOfFold {
    pub rows: Vec<usize>,
    /// The distributions of each ensemble that predicts the target.
    pub predictors: Vec<Distributions>,
    pub novelty: Option<Vec<f64>>,
    pub failed_checks: Vec<Option<FailedCheck>>,
}

impl OutOfFold {
    /// The indices, among [`rows`](Self::rows), of the rows that are wanted.
    fn indices_where(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.rows.len()).filter(|&index| is_wanted(self.rows[index])).collect()
    }

    /// Takes the rows at these indices, and averages the predictors with these shares.
    fn blend(&self, indices: &[usize], shares: &[f64]) -> Result<Uncalibrated> {
        let mut distributions = Distributions::zeros((indices.len(), self.predictors[0].ncols()));
        for (predictor, &share) in self.predictors.iter().zip(shares) {
            distributions.scaled_add(share, &predictor.select(Axis(0), indices));
        }
        let novelty = self.novelty.as_ref().map(|scores| scores.take_rows(indices)).transpose()?;
        Ok(Uncalibrated { distributions, novelty, failed_checks: self.failed_checks.take_rows(indices)? })
    }
}

/// The share of each predictor, and the calibration of their blend.
pub(super) struct CalibratedBlend {
    pub shares: Vec<f64>,
    pub calibration: Calibration,
}

impl CalibratedBlend {
    /// Fits to the out-of-fold predictions at these indices.
    fn fit(outputs: &OutOfFold, indices: &[usize], labels: &Labels) -> Result<Self> {
        let targets = labels.of_rows(&outputs.rows.take_rows(indices)?);
        let mut candidates = candidate_shares(outputs.predictors.len());
        let mut best = 0;
        let mut lowest_loss = f64::INFINITY;
        for (candidate, shares) in candidates.iter().enumerate() {
            let blend = outputs.blend(indices, shares)?.distributions;
            // The cap keeps one wild row from deciding the shares.
            let loss = blend.outer_iter().zip(&targets).map(|(row, target)| target.nll(row).min(20.0)).sum();
            if loss < lowest_loss {
                lowest_loss = loss;
                best = candidate;
            }
        }
        let shares = candidates.swap_remove(best);
        let calibration = Calibration::fit(&labels.task, &outputs.blend(indices, &shares)?, &targets)?;
        Ok(Self { shares, calibration })
    }
}

/// Lists every way to share a prediction among this many predictors. The most even come first, and so win ties.
fn candidate_shares(predictors: usize) -> Vec<Vec<f64>> {
    let mut candidates = vec![Vec::new()];
    for _ in 0..predictors {
        let mut longer = Vec::new();
        for steps in &candidates {
            let left = SHARE_STEPS - steps.iter().sum::<usize>();
            longer.extend((0..=left).rev().map(|next| [&steps[..], &[next]].concat()));
        }
        candidates = longer;
    }
    candidates.retain(|steps| steps.iter().sum::<usize>() == SHARE_STEPS);
    candidates.sort_by_key(|steps| steps.iter().map(|step| step * step).sum::<usize>());
    candidates.iter().map(|steps| steps.iter().map(|&step| step as f64 / SHARE_STEPS as f64).collect()).collect()
}

pub(super) struct CalibrationFit<'a> {
    labels: &'a Labels,
    plan: &'a SplitPlan,
    /// The model keeps this one, which was fitted to all held-out rows.
    pub of_model: CalibratedBlend,
    /// Each of these was fitted without one scoring part, and predicts that part.
    without_part: Vec<CalibratedBlend>,
}

impl<'a> CalibrationFit<'a> {
    /// Fits to the predictions for all of the plan's held-out rows.
    pub(super) fn new(outputs: &OutOfFold, labels: &'a Labels, plan: &'a SplitPlan) -> Result<Self> {
        let of_model = CalibratedBlend::fit(outputs, &outputs.indices_where(|_| true), labels)?;
        let mut without_part = Vec::new();
        for part in 0..SCORING_PARTS {
            let others = outputs.indices_where(|row| plan.scoring_parts[row] != part);
            without_part.push(CalibratedBlend::fit(outputs, &others, labels)?);
        }
        Ok(Self { labels, plan, of_model, without_part })
    }

    /// Allows for a cross-validated regression being better than its out-of-fold predictions, which would leave its
    /// intervals too wide.
    ///
    /// A new row gets the mean of the networks of all folds, and a held-out row that of one fold in [`FOLDS`]. The part of
    /// the squared error that comes from the draw of the folds shrinks by that factor. `variances` holds that part for
    /// each predictor.
    pub(super) fn allow_for_averaging(&mut self, outputs: &OutOfFold, variances: &[Array1<f64>]) -> Result<()> {
        let CalibratedBlend { shares, calibration } = &mut self.of_model;
        let mut variance_of_blend = Array1::zeros(outputs.rows.len());
        for (variance, share) in variances.iter().zip(shares.iter()) {
            variance_of_blend.scaled_add(share.powi(2), variance);
        }
        let savings = variance_of_blend * (1.0 - 1.0 / FOLDS as f64);
        let blend = outputs.blend(&outputs.indices_where(|_| true), shares)?;
        calibration.narrow(&blend.distributions, &savings.to_vec());
        Ok(())
    }

    /// Calibrates each row with the fit that left out its scoring part, under the default policy.
    pub(super) fn predict_held_out(&self, outputs: &OutOfFold) -> Result<Vec<Prediction>> {
        let mut indexed = Vec::new();
        for (part, fit) in self.without_part.iter().enumerate() {
            let indices = outputs.indices_where(|row| self.plan.scoring_parts[row] == part);
            let blend = outputs.blend(&indices, &fit.shares)?;
            let predictions = fit.calibration.predict(&self.labels.task, blend, &Policy::default())?;
            indexed.extend(indices.into_iter().zip(predictions));
        }
        indexed.sort_by_key(|(index, _)| *index);
        Ok(indexed.into_iter().map(|(_, prediction)| prediction).collect())
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::task::{Target, Task};

    #[test]
    fn any_predictor_can_take_the_whole_share_and_a_tie_is_shared_evenly() {
        let labels = Labels { task: Task::detection(), targets: vec![Target::Class(0), Target::Class(1)] };
        let shares_of = |predictors| {
            let outputs = OutOfFold { rows: vec![0, 1], predictors, novelty: None, failed_checks: vec![None; 2] };
            CalibratedBlend::fit(&outputs, &[0, 1], &labels).unwrap().shares
        };
        let right = array![[0.75, 0.25], [0.25, 0.75]];
        let wrong = array![[0.25, 0.75], [0.75, 0.25]];
        assert_eq!(shares_of(vec![wrong.clone(), right.clone(), wrong]), [0.0, 1.0, 0.0]);
        assert_eq!(shares_of(vec![right.clone(), right]), [0.5, 0.5]);
    }
}
