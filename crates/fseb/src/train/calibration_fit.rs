//! From out-of-fold predictions to a calibration, and to predictions that can be scored honestly.

use fseb_data::Rows;
use ndarray::{Array1, Axis};

use super::labels::Labels;
use super::splits::{FOLDS, SCORING_PARTS, SplitPlan};
use crate::calibration::{Calibration, Uncalibrated, UncertaintyRule};
use crate::error::Result;
use crate::prediction::{Policy, Prediction};

/// What networks that did not train on some rows say of them, or of inputs that were made from them.
pub(super) struct OutOfFold {
    pub rows: Vec<usize>,
    pub outputs: Uncalibrated,
}

impl OutOfFold {
    /// The indices, among [`rows`](Self::rows), of the rows that are wanted.
    fn indices_where(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.rows.len()).filter(|&index| is_wanted(self.rows[index])).collect()
    }

    fn outputs_at(&self, indices: &[usize]) -> Result<Uncalibrated> {
        let Uncalibrated { distributions, novelty, distances, failed_checks } = &self.outputs;
        Ok(Uncalibrated {
            distributions: distributions.select(Axis(0), indices),
            novelty: novelty.as_ref().map(|scores| scores.take_rows(indices)).transpose()?,
            distances: distances.as_ref().map(|scores| scores.take_rows(indices)).transpose()?,
            failed_checks: failed_checks.take_rows(indices)?,
        })
    }
}

pub(super) struct CalibrationFit<'a> {
    labels: &'a Labels,
    plan: &'a SplitPlan,
    /// The model keeps this one, which was fitted to all held-out rows.
    pub of_model: Calibration,
    /// Each of these was fitted without one scoring part, and predicts that part.
    without_part: Vec<Calibration>,
}

impl<'a> CalibrationFit<'a> {
    /// Fits to the predictions for all of the plan's held-out rows.
    pub(super) fn new(
        held_out: &OutOfFold,
        labels: &'a Labels,
        plan: &'a SplitPlan,
        rule: UncertaintyRule,
    ) -> Result<Self> {
        let fit_to = |indices: Vec<usize>| {
            let targets = labels.of_rows(&held_out.rows.take_rows(&indices)?);
            Calibration::fit(&labels.task, &held_out.outputs_at(&indices)?, &targets, rule)
        };
        let of_model = fit_to(held_out.indices_where(|row| !plan.is_outlier(row)))?;
        let mut without_part = Vec::new();
        for part in 0..SCORING_PARTS {
            let is_outside = |row| plan.scoring_parts[row] != part;
            let ordinary = held_out.indices_where(|row| is_outside(row) && !plan.is_outlier(row));
            without_part.push(fit_to(if ordinary.is_empty() { held_out.indices_where(is_outside) } else { ordinary })?);
        }
        Ok(Self { labels, plan, of_model, without_part })
    }

    /// Allows for a cross-validated regression being better than its out-of-fold predictions, which would leave its
    /// intervals too wide.
    ///
    /// A new row gets the mean of the networks of all folds, and a held-out row that of one fold in [`FOLDS`]. The part of
    /// the squared error that comes from the draw of the folds shrinks by that factor. `variances` holds that part.
    pub(super) fn allow_for_smaller_errors(&mut self, held_out: &OutOfFold, variances: Array1<f64>) {
        let savings = variances * (1.0 - 1.0 / FOLDS as f64);
        self.of_model.narrow(&self.labels.task, &held_out.outputs.distributions, &savings.to_vec());
    }

    /// Calibrates each row with the fit that left out its scoring part.
    pub(super) fn predict_held_out(&self, held_out: &OutOfFold, policy: &Policy) -> Result<Vec<Prediction>> {
        let mut indexed = Vec::new();
        for (part, calibration) in self.without_part.iter().enumerate() {
            let indices = held_out.indices_where(|row| self.plan.scoring_parts[row] == part);
            let predictions = calibration.predict(&self.labels.task, held_out.outputs_at(&indices)?, policy)?;
            indexed.extend(indices.into_iter().zip(predictions));
        }
        indexed.sort_by_key(|(index, _)| *index);
        Ok(indexed.into_iter().map(|(_, prediction)| prediction).collect())
    }
}
