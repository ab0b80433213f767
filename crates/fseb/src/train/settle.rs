//! From held-out predictions to a calibration, and to scores that it has not seen.

use fseb_data::Rows;
use fseb_metrics::Detection;
use fseb_models::Weights;
use ndarray::{Array1, Axis};

use super::plan::{FOLDS, PARTS, Plan};
use super::session::Session;
use super::stopping::nll;
use crate::calibration::{Calibration, Flag, Raw};
use crate::model::manifest::{FORMAT_VERSION, Inputs, Manifest, Roster};
use crate::task::{Pooled, Task};
use crate::{Model, Policy, Prediction, Result, Scores, Summary};

/// What networks that did not train on some rows say of them, or of inputs that were made from them.
pub(super) struct Evidence {
    pub rows: Vec<usize>,
    /// Of one team of predictors, or of two.
    pub teams: Vec<Pooled>,
    pub novelty: Option<Vec<f64>>,
    pub flags: Vec<Option<Flag>>,
}

impl Evidence {
    /// These of its rows, with `share` for the last team.
    fn blended(&self, places: &[usize], share: f64) -> Result<Raw> {
        let [first, last] = [0, self.teams.len() - 1].map(|team| self.teams[team].select(Axis(0), places));
        let novelty = self.novelty.as_ref().map(|scores| scores.take_rows(places)).transpose()?;
        Ok(Raw { pooled: first * (1.0 - share) + last * share, novelty, flags: self.flags.take_rows(places)? })
    }

    fn places(&self, keep: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.rows.len()).filter(|&place| keep(self.rows[place])).collect()
    }
}

/// How the model reacts to inputs that were corrupted in one way.
pub(super) struct Reaction {
    pub corruption: String,
    pub inputs: usize,
    pub abstain_rate: f64,
    pub auroc: f64,
}

pub(super) struct Settled<'a> {
    pub task: &'a Task,
    pub plan: &'a Plan,
    /// That of the last team.
    pub share: f64,
    calibration: Calibration,
    /// The share and the calibration without each part.
    without: Vec<(f64, Calibration)>,
    /// For each of the plan's held-out rows, by the calibration without its part.
    pub predictions: Vec<Prediction>,
    /// Of those rows, in the target's units.
    pub truths: Vec<f64>,
    baseline: Scores,
}

impl<'a> Settled<'a> {
    /// `evidence` is of all the plan's held-out rows.
    pub(super) fn new(task: &'a Task, plan: &'a Plan, targets: &[f32], evidence: &Evidence) -> Result<Self> {
        let calibrate = |places: Vec<usize>| -> Result<_> {
            let targets = Vec::from_iter(places.iter().map(|&place| targets[evidence.rows[place]]));
            let mut best = (f64::INFINITY, 0.0);
            for share in [0.5, 0.25, 0.75, 0.0, 1.0].into_iter().filter(|_| evidence.teams.len() > 1) {
                let pooled = evidence.blended(&places, share)?.pooled;
                let loss =
                    pooled.outer_iter().zip(&targets).map(|(row, &target)| nll(task, row, target).min(20.0)).sum();
                best = if loss < best.0 { (loss, share) } else { best };
            }
            Ok((best.1, Calibration::fit(task, &evidence.blended(&places, best.1)?, &targets)?))
        };
        let (share, calibration) = calibrate(evidence.places(|_| true))?;
        let without =
            (0..PARTS).map(|part| calibrate(evidence.places(|row| plan.parts[row] != part))).collect::<Result<_>>()?;
        let in_units = |row: &usize| match *task {
            Task::Classify { .. } => f64::from(targets[*row]),
            Task::Regress { mean, std } => f64::from(targets[*row]) * std + mean,
        };
        let (truths, baseline) = (Vec::from_iter(plan.held.iter().map(in_units)), baseline(task, plan, targets));
        let settled = Self { task, plan, share, calibration, without, predictions: Vec::new(), truths, baseline };
        Ok(Self { predictions: settled.judge(evidence)?, ..settled })
    }

    /// Allows for the model being better than its held-out predictions, which would leave its intervals too wide.
    ///
    /// A new row gets the mean of all folds' networks, and a held-out row that of one in [`FOLDS`]. The part of the
    /// squared error that comes from the luck of the deal, each team's `scatter`, shrinks by that factor.
    pub(super) fn allow_for_averaging(&mut self, evidence: &Evidence, scatter: &[Array1<f64>]) -> Result<()> {
        let of_blend = match scatter {
            [first, last] => first * (1.0 - self.share).powi(2) + last * self.share.powi(2),
            _ => scatter[0].clone(),
        };
        let spared = of_blend * (1.0 - 1.0 / FOLDS as f64);
        self.calibration.narrow(&evidence.blended(&evidence.places(|_| true), self.share)?.pooled, &spared.to_vec());
        Ok(())
    }

    fn judge(&self, evidence: &Evidence) -> Result<Vec<Prediction>> {
        let mut judged = Vec::new();
        for (part, (share, calibration)) in self.without.iter().enumerate() {
            let places = evidence.places(|row| self.plan.parts[row] == part);
            judged.extend(places.iter().copied().zip(calibration.predict(
                self.task,
                evidence.blended(&places, *share)?,
                &Policy::default(),
            )?));
        }
        judged.sort_by_key(|(place, _)| *place);
        Ok(judged.into_iter().map(|(_, prediction)| prediction).collect())
    }

    pub(super) fn reaction(&self, corruption: &str, evidence: &Evidence) -> Result<Reaction> {
        let corrupted = self.judge(evidence)?;
        let [inside, outside] =
            [&self.predictions, &corrupted].map(|all| Vec::from_iter(all.iter().map(|one| one.uncertainty)));
        let abstained = corrupted.iter().filter(|prediction| prediction.abstain.is_some()).count();
        let (inputs, auroc) = (corrupted.len(), Detection::new(&inside, &outside)?.auroc());
        Ok(Reaction { corruption: corruption.into(), inputs, abstain_rate: abstained as f64 / inputs as f64, auroc })
    }

    /// The model, still without its report.
    pub(super) fn model(
        &self,
        session: &Session,
        inputs: Inputs,
        (committees, weights): (Vec<Roster>, Weights),
        recipes: serde_json::Value,
    ) -> Result<Model> {
        let scores = Scores::of(&self.predictions, &self.truths)?;
        self.calibration
            .shortfalls(self.task, &Policy::default())
            .into_iter()
            .for_each(|shortfall| session.warn(shortfall));
        if scores.nll.zip(self.baseline.nll).is_some_and(|(ours, trivial)| ours > trivial - 0.01) {
            session.warn("the model does no better than the baseline, which ignores the inputs");
        }
        let manifest = Manifest {
            format_version: FORMAT_VERSION,
            task: self.task.clone(),
            inputs,
            committees,
            summary: Summary { scores, baseline: self.baseline, ..session.said().clone() },
            config: serde_json::json!({ "given": session.config, "recipes": recipes }),
            fingerprint: session.fingerprint.clone(),
        };
        Model::assemble(manifest, self.calibration.clone(), &weights, &session.device)
    }
}

/// Predicts each part with the frequencies, or the mean and variance, of the training rows outside it.
fn baseline(task: &Task, plan: &Plan, targets: &[f32]) -> Scores {
    let (mut nll_sum, mut loss_sum, n) = (0.0, 0.0, plan.held.len());
    for part in 0..PARTS {
        let others = plan.trained().iter().filter(|&&row| !plan.is_cross_validated() || plan.parts[row] != part);
        let others = Array1::from_iter(others.map(|&row| f64::from(targets[row])));
        let pooled = match task {
            Task::Classify { classes } => {
                let mut counts = Array1::from_elem(classes.len(), 0.5);
                others.iter().for_each(|&class| counts[class as usize] += 1.0);
                &counts / counts.sum()
            }
            Task::Regress { .. } => ndarray::array![others.mean().unwrap_or_default(), others.var(0.0).max(1e-12)],
        };
        let likeliest =
            (0..pooled.len()).fold(0, |best, class| if pooled[class] > pooled[best] { class } else { best });
        for target in plan.held.iter().filter(|&&row| plan.parts[row] == part).map(|&row| targets[row]) {
            nll_sum += nll(task, pooled.view(), target);
            loss_sum += match task {
                Task::Classify { .. } => f64::from(likeliest != target as usize),
                Task::Regress { .. } => (pooled[0] - f64::from(target)).powi(2),
            };
        }
    }
    let (nll, loss) = (nll_sum / n as f64, loss_sum / n as f64);
    match task {
        Task::Classify { .. } => Scores { n, accuracy: Some(1.0 - loss), nll: Some(nll), ..Scores::default() },
        Task::Regress { std, .. } => {
            Scores { n, rmse: Some(loss.sqrt() * std), nll: Some(nll + std.ln()), ..Scores::default() }
        }
    }
}
