//! Fitting a calibration to held-out predictions.

use fseb_metrics::ConformalSets;
use ndarray::ArrayView2;

use super::abstention::{Abstention, UncertaintyRule};
use super::averaging::{BySubset, as_if_averaged};
use super::values::{Heads, ValueCalibration};
use super::{AnswerCalibration, Calibration, Uncalibrated};
use crate::error::Result;
use crate::task::{Distributions, Target, Task, class_predictions};

impl Calibration {
    /// Fits to the outputs for some held-out examples, and their targets.
    pub(crate) fn fit(task: &Task, outputs: &Uncalibrated, targets: &[Target], rule: UncertaintyRule) -> Result<Self> {
        let answers = match Heads::of_rows(task, &outputs.distributions) {
            Some(heads) => {
                let rows: Vec<_> = heads.iter().zip(targets.iter().map(|target| target.truth())).collect();
                AnswerCalibration::Distributions(ValueCalibration::fit(&rows)?.into())
            }
            None => fit_classes(outputs.distributions.view(), targets)?,
        };
        let abstention = Abstention::fit(outputs, &answers.ambiguity(task, &outputs.distributions, rule)?, rule)?;
        Ok(Self { answers, abstention })
    }

    /// Sets the threshold of abstention for the scores of the whole ensemble, and not for those of held-out rows.
    pub(crate) fn allow_for_steadier_scores(&mut self, task: &Task, by_subset: BySubset<Uncalibrated>) -> Result<()> {
        let BySubset { mut held_out, few, many } = by_subset;
        let ambiguity =
            |outputs: &Uncalibrated| self.answers.ambiguity(task, &outputs.distributions, self.abstention.rule);
        let ambiguities = as_if_averaged(&ambiguity(&held_out)?, ambiguity(&few)?, ambiguity(&many)?);
        if let (Some(novelty), Some(few), Some(many)) = (&mut held_out.novelty, few.novelty, many.novelty) {
            *novelty = as_if_averaged(novelty, few, many);
        }
        self.abstention = Abstention::fit(&held_out, &ambiguities, self.abstention.rule)?;
        Ok(())
    }

    /// Narrows the distributions of a regression whose squared errors on new rows are lower than on the `held_out` rows.
    /// `savings` says by how much for each of those rows, in standardised units.
    pub(crate) fn narrow(&mut self, task: &Task, held_out: &Distributions, savings: &[f64]) {
        if let AnswerCalibration::Distributions(values) = &mut self.answers
            && let Task::Regress { std, .. } = task
            && let Some(heads) = Heads::of_rows(task, held_out)
        {
            let saved_share = |(saving, heads): (&f64, &Heads)| saving * std * std / values.blend.variance(heads);
            let saved_shares: f64 = savings.iter().zip(&heads).map(saved_share).sum();
            values.narrowing = (1.0 - saved_shares / savings.len() as f64).max(0.5);
        }
    }

    /// Says in words what the held-out examples chose.
    pub(crate) fn notes(&self) -> Vec<String> {
        let mut notes: Vec<_> = self.abstention.notes().into_iter().map(String::from).collect();
        if let AnswerCalibration::Distributions(values) = &self.answers {
            let shape = match values.blend.quantiles_share {
                0.0 => "one shape for all rows, scaled to each".to_owned(),
                share => format!("a shape that is {:.0}% each row's own", 100.0 * share),
            };
            notes.push(format!("intervals have {shape}, as that suits held-out rows best"));
        }
        notes
    }
}

fn fit_classes(distributions: ArrayView2<f64>, targets: &[Target]) -> Result<AnswerCalibration> {
    let labels: Vec<_> = targets.iter().filter_map(|target| target.class()).collect();
    let predictions = class_predictions(distributions)?;
    let temperature = predictions.against(&labels)?.temperature();
    let sets = ConformalSets::fit(&predictions.with_temperature(temperature)?.against(&labels)?)?;
    Ok(AnswerCalibration::Classes { temperature, sets })
}
