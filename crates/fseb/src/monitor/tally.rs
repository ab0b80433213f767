//! Counting new inputs and their predictions, and testing the counts against those of training.

use fseb_data::table::Values;
use fseb_metrics::{Event, Histogram, Rise};

use super::findings::{ASSUMPTION, Monitored, PredictionShare};
use crate::calibration::Calibration;
use crate::decision::rule::Rule;
use crate::error::{Error, Result};
use crate::inputs::table::schema::{Coding, Schema};
use crate::prediction::{Answer, Policy, Prediction};
use crate::record::Record;
use crate::scores::finite_mean;
use crate::task::Task;
use crate::words::{number, percent};

/// A change in a share matters from this value of Cohen's h on.
const LEAST_SHIFT: f64 = 0.2;
/// A rise of the uncertainty matters from this size on.
const LEAST_RISE: f64 = 0.15;
/// The chance of a false alarm that goes to the main test: the columns of a table, or the uncertainty of photos and text.
const MAIN_FALSE_ALARMS: f64 = 0.02;
/// The chance of a false alarm that goes to each of the two other tests.
const OTHER_FALSE_ALARMS: f64 = 0.005;
/// With fewer inputs than this, only gross changes are found.
const FEW_INPUTS: usize = 100;

/// The parts of a model that new inputs are compared with.
pub(crate) struct Reference<'a> {
    pub task: &'a Task,
    /// A model of photos has none.
    pub schema: Option<&'a Schema>,
    pub record: &'a Record,
    pub calibration: &'a Calibration,
    pub rule: &'a Rule,
}

pub(crate) struct Tally<'a> {
    reference: Reference<'a>,
    histograms: Vec<Histogram>,
    /// The index of each predicted class, or each predicted number.
    answers: Vec<f64>,
    uncertainties: Vec<f64>,
    abstained: usize,
    /// The sum of the chances of a wrong class, or of the variances.
    expected_loss: f64,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(reference: Reference<'a>) -> Self {
        let histograms = reference.record.inputs.histograms.iter().map(Histogram::emptied).collect();
        Self { reference, histograms, answers: Vec::new(), uncertainties: Vec::new(), abstained: 0, expected_loss: 0.0 }
    }

    /// Adds some inputs. Photos have no `columns`.
    pub(crate) fn add(&mut self, columns: &[&Values], predictions: &[Prediction]) {
        if let Some(schema) = self.reference.schema {
            schema.count(columns, predictions.len(), &mut self.histograms);
        }
        for Prediction { answer, uncertainty, abstain, .. } in predictions {
            self.answers.push(as_number(answer));
            self.uncertainties.push(*uncertainty);
            self.abstained += usize::from(abstain.is_some());
            self.expected_loss += match answer {
                Answer::Class { .. } => self.reference.rule.risk(answer, 1.0),
                Answer::Value { std, .. } => std * std,
            };
        }
    }

    pub(crate) fn finish(self, policy: &Policy, mut warnings: Vec<String>) -> Result<Monitored> {
        let Reference { task, record, calibration, rule, .. } = self.reference;
        let n = self.answers.len();
        if n == 0 {
            return Err(Error::Unfit("there are no inputs to monitor".into()));
        }
        if n < FEW_INPUTS {
            warnings.push(format!("with fewer than {FEW_INPUTS} inputs, only a gross change can be found"));
        }
        let mut held_out_answers = Vec::new();
        let mut held_out_loss = 0.0;
        for mut example in record.held_out() {
            rule.choose(&mut example.answer);
            held_out_answers.push(as_number(&example.answer));
            held_out_loss += example.answer.loss(example.truth) / record.truths.len() as f64;
        }
        let as_reported = record.abstain_rate.filter(|_| policy.abstain_rate == Policy::default().abstain_rate);
        let training_abstain_rate = match rule.held_out_abstain_rate(record, policy).or(as_reported) {
            Some(rate) => rate,
            None => calibration.held_out_abstain_rate(policy.abstain_rate)?,
        };
        let mut found = Monitored {
            n,
            abstain_rate: self.abstained as f64 / n as f64,
            training_abstain_rate,
            assumption: ASSUMPTION,
            warnings,
            ..Monitored::default()
        };
        let loss = self.expected_loss / n as f64;
        if let Task::Classify { .. } = task {
            found.estimated_accuracy = Some(1.0 - loss);
            found.training_accuracy = Some(1.0 - held_out_loss);
        } else {
            found.estimated_rmse = Some(loss.sqrt());
            found.training_rmse = Some(held_out_loss.sqrt());
        }
        self.test_columns(&mut found);
        self.test_uncertainty(&mut found)?;
        self.test_predictions(&held_out_answers, &mut found);
        Ok(Monitored { drift: !found.changes.is_empty(), ..found })
    }

    fn codings(&self) -> impl Iterator<Item = &Coding> {
        self.reference.schema.into_iter().flat_map(|schema| &schema.features).map(|feature| &feature.coding)
    }

    /// Whether the inputs have numbers or categories, whose distributions can be compared.
    fn has_comparable_columns(&self) -> bool {
        self.codings().any(|coding| !matches!(coding, Coding::Date { .. }))
    }

    /// A later date is no drift, and yet it may change the predictions and their uncertainty.
    fn has_dates(&self) -> bool {
        self.codings().any(|coding| matches!(coding, Coding::Date { .. }))
    }

    fn test_columns(&self, found: &mut Monitored) {
        let Some(schema) = self.reference.schema else { return };
        let false_alarms = if self.has_comparable_columns() { MAIN_FALSE_ALARMS } else { OTHER_FALSE_ALARMS };
        let level = false_alarms / self.histograms.len() as f64;
        let pairs = self.reference.record.inputs.histograms.iter().zip(&self.histograms).enumerate();
        let mut shifts: Vec<_> = pairs
            .filter_map(|(column, (before, now))| Some((column, before.shift(now, level, LEAST_SHIFT)?)))
            .collect();
        shifts.sort_by(|a, b| b.1.size.total_cmp(&a.1.size));
        let names: Vec<_> = schema.columns().map(|column| column.name).collect();
        for (column, shift) in shifts {
            found.columns.push(names[column].into());
            found.changes.push(format!("{}: {}", names[column], schema.describe_shift(column, &shift)));
        }
    }

    fn test_uncertainty(&self, found: &mut Monitored) -> Result<()> {
        let texts = self.reference.schema.map_or(&[][..], |schema| &schema.texts);
        if self.has_dates() && texts.is_empty() {
            return Ok(());
        }
        let level = if self.has_comparable_columns() { OTHER_FALSE_ALARMS } else { MAIN_FALSE_ALARMS };
        let rise = Rise::between(self.reference.calibration.held_out_uncertainties(), &self.uncertainties)?;
        if rise.p_value > level || rise.size < LEAST_RISE {
            return Ok(());
        }
        found.changes.push("the model is less certain of these inputs than of those in training".into());
        // If no other column has changed, the text must have.
        if found.columns.is_empty() {
            found.columns.extend(texts.iter().map(|column| column.name.clone()));
        }
        Ok(())
    }

    fn test_predictions(&self, held_out: &[f64], found: &mut Monitored) {
        let (names, cuts) = groups_of_predictions(self.reference.task, held_out);
        let count = |answers: &[f64]| {
            let mut histogram = Histogram::for_categories(names.len());
            answers.iter().for_each(|answer| histogram.add_category(Some(cuts.partition_point(|cut| cut <= answer))));
            histogram
        };
        let before = count(held_out);
        let now = count(&self.answers);
        let shift = before.shift(&now, OTHER_FALSE_ALARMS, LEAST_SHIFT).filter(|_| !self.has_dates());
        if let Some(shift) = shift
            && let Event::Category(group) = shift.event
        {
            let [share, training_share] = [shift.now, shift.before].map(percent);
            found
                .changes
                .push(format!("{share} of the predictions are {}, against {training_share} in training", names[group]));
        }
        for (group, prediction) in names.into_iter().enumerate() {
            let share = now.counts()[group] as f64 / self.answers.len() as f64;
            let training_share = before.counts()[group] as f64 / held_out.len() as f64;
            found.predictions.push(PredictionShare { prediction, share, training_share });
        }
    }
}

fn as_number(answer: &Answer) -> f64 {
    match *answer {
        Answer::Class { class, .. } => class as f64,
        Answer::Value { mean, .. } => mean,
    }
}

/// The names of the classes, or of the quarters of the held-out predictions; and the least answer of each but the first.
fn groups_of_predictions(task: &Task, held_out: &[f64]) -> (Vec<String>, Vec<f64>) {
    if let Task::Classify { classes } = task {
        return (classes.clone(), (1..classes.len()).map(|class| class as f64).collect());
    }
    let mut sorted = held_out.to_vec();
    sorted.sort_by(f64::total_cmp);
    // Predictions may gather at a few values, and the full ensemble's lie a little apart from the held-out ones. So each
    // cut is the mean of a stretch of predictions, which seldom falls on such a value.
    let stretch = |quarter: usize| &sorted[(2 * quarter - 1) * sorted.len() / 8..(2 * quarter + 1) * sorted.len() / 8];
    let spread = sorted[sorted.len() - 1] - sorted[0];
    let is_wide = |stretch: &&[f64]| stretch.len() > 1 && stretch[stretch.len() - 1] - stretch[0] > 0.05 * spread;
    let cuts: Vec<_> =
        (1..4).map(stretch).filter(is_wide).filter_map(|stretch| finite_mean(stretch.iter().copied())).collect();
    let name = |group: usize| match (group.checked_sub(1).map(|below| cuts[below]), cuts.get(group)) {
        (Some(low), Some(&high)) => format!("{} to {}", number(low), number(high)),
        (Some(low), None) => format!("{} or more", number(low)),
        (None, Some(&high)) => format!("below {}", number(high)),
        (None, None) => "any value".into(),
    };
    ((0..=cuts.len()).map(name).collect(), cuts)
}
