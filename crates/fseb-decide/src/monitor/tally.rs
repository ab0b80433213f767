//! Counting new inputs and their predictions, and testing the counts against those of training.

use fseb_message::{Message, Wording, message, percent};
use fseb_metrics::{Event, Histogram, Rise, Shift};

use super::base_rates::{LEAST_FACTOR, Moments, Separation};
use super::findings::{ASSUMPTION, Monitored, PredictionShare};
use crate::decider::Decider;
use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::prediction::Prediction;
use crate::record::{HeldOutAnswer, Record};
use crate::task::PredictionGroups;

/// A change in a share matters from this value of Cohen's h on.
const LEAST_SHIFT: f64 = 0.2;
/// A rise of the uncertainty matters from this size on.
const LEAST_RISE: f64 = 0.15;
/// The chance of a false alarm that goes to the main test: the columns of a table, or the uncertainty of photos and text.
const MAIN_FALSE_ALARMS: f64 = 0.02;
/// The chance of a false alarm that goes to each of the four other tests.
const OTHER_FALSE_ALARMS: f64 = 0.0025;
/// With fewer inputs than this, only gross changes are found.
const FEW_INPUTS: usize = 100;

/// How a column of new inputs is compared with that of training.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// Its distribution is compared, as for numbers and categories.
    Distribution,
    /// A later date is no drift, and yet it may change the predictions and their uncertainty.
    Date,
    /// A change of text shows in the uncertainty.
    Text,
}

/// A column of the inputs. It has the histogram of the same index in the record.
#[derive(Debug, Clone)]
pub struct MonitoredColumn {
    /// Its name.
    pub name: String,
    /// How it is compared.
    pub comparison: Comparison,
}

/// Counts new inputs and their predictions, and compares them with the held-out examples of training.
#[derive(Debug)]
pub struct Monitor<'a> {
    decider: &'a Decider,
    record: &'a Record,
    columns: Vec<MonitoredColumn>,
    histograms: Vec<Histogram>,
    /// The index of each predicted class, or each predicted number.
    answers: Vec<f64>,
    uncertainties: Vec<f64>,
    abstained: usize,
    unfamiliar: usize,
    /// The sum of the chances of a wrong class, or of the variances.
    expected_loss: f64,
    /// The probabilities that each class was given.
    probabilities: Vec<Moments>,
    /// The number of answers that have each tag.
    with_tag: Vec<usize>,
    /// The number of inputs past the last date.
    later: usize,
}

/// The histogram of so many `inputs`, of which so many say `yes`.
fn yes_or_no(yes: usize, inputs: usize) -> Histogram {
    let mut histogram = Histogram::for_categories(2);
    (0..inputs).for_each(|input| histogram.add_category(Some(usize::from(input < yes))));
    histogram
}

impl<'a> Monitor<'a> {
    /// Begins with no inputs. Those of a kind such as photos have no `columns`.
    pub fn new(decider: &'a Decider, columns: Vec<MonitoredColumn>) -> Result<Self> {
        let record = decider.record("monitoring")?;
        let histograms: Vec<_> = record.inputs.histograms.iter().map(Histogram::emptied).collect();
        if histograms.len() != columns.len() {
            return Err(Error::Lengths { examples: histograms.len(), found: columns.len() });
        }
        let [answers, uncertainties] = [Vec::new(), Vec::new()];
        let probabilities = vec![Moments::default(); decider.task().classes().unwrap_or_default().len()];
        Ok(Self {
            decider,
            record,
            columns,
            histograms,
            answers,
            uncertainties,
            abstained: 0,
            unfamiliar: 0,
            expected_loss: 0.0,
            probabilities,
            with_tag: vec![0; decider.task().tags().unwrap_or_default().len()],
            later: 0,
        })
    }

    /// The histogram of each column, to which the caller adds the values of the new inputs.
    pub fn histograms_mut(&mut self) -> &mut [Histogram] {
        &mut self.histograms
    }

    /// Adds the prediction for one input.
    pub fn add(&mut self, prediction: &Prediction) {
        self.answers.push(prediction.answer.as_number());
        self.uncertainties.push(prediction.uncertainty);
        self.abstained += usize::from(prediction.abstain.is_some());
        self.expected_loss += prediction.answer.expected_loss();
        self.unfamiliar += usize::from(prediction.is_unfamiliar());
        self.later += usize::from(prediction.horizon.is_some());
        prediction.answer.as_truth().tags().iter().for_each(|tag| self.with_tag[tag] += 1);
        for (moments, &probability) in self.probabilities.iter_mut().zip(prediction.answer.probabilities()) {
            moments.add(probability);
        }
    }

    /// Tests for drift. The predictions were made under `policy`, and `describe` puts the shift of a column in words.
    pub fn finish(
        self,
        policy: &Policy,
        wording: Wording,
        describe: impl Fn(usize, &Shift) -> String,
    ) -> Result<Monitored> {
        let Self { decider, record, .. } = self;
        let mut warnings = Vec::new();
        let n = self.answers.len();
        if n == 0 {
            return Err(Error::NothingToMonitor);
        }
        if n < FEW_INPUTS {
            warnings.push(format!("with fewer than {FEW_INPUTS} inputs, only a gross change can be found"));
        }
        if self.later > 0 {
            warnings.push(format!("{} of the {n} inputs lie past the last date of training", self.later));
        }
        let mut held_out: Vec<_> = decider.rule().held_out(record).collect();
        let mut held_out_answers = Vec::new();
        let mut held_out_loss = 0.0;
        for example in &mut held_out {
            decider.rule().choose(&mut example.answer);
            held_out_answers.push(example.answer.as_number());
            held_out_loss += example.answer.loss(example.truth) / record.truths.len() as f64;
        }
        let as_reported = record.abstain_rate.filter(|_| policy.abstain_rate == Policy::default().abstain_rate);
        let training_abstain_rate = match decider.held_out_abstain_rate(policy).or(as_reported) {
            Some(rate) => rate,
            None => decider.calibration().held_out_abstain_rate(policy.abstain_rate)?,
        };
        let estimated = decider.task().scores_of_loss(n, Some(self.expected_loss / n as f64));
        let in_training = decider.task().scores_of_loss(record.truths.len(), Some(held_out_loss));
        let mut found = Monitored {
            estimated_accuracy: estimated.accuracy,
            training_accuracy: in_training.accuracy,
            estimated_rmse: estimated.rmse,
            training_rmse: in_training.rmse,
            n,
            abstain_rate: self.abstained as f64 / n as f64,
            training_abstain_rate,
            assumption: ASSUMPTION,
            later: self.later,
            warnings,
            ..Monitored::default()
        };
        self.test_columns(describe, &mut found);
        self.test_uncertainty(&mut found)?;
        self.test_predictions(&held_out_answers, &mut found);
        self.test_tags(&held_out, &mut found);
        self.test_abstentions(&mut found);
        // The probabilities of unfamiliar inputs say nothing of their classes.
        if 5 * self.unfamiliar <= n {
            self.test_base_rates(&held_out, wording, &mut found);
        }
        Ok(Monitored { drift: !found.changes.is_empty(), ..found })
    }

    /// Compares how often each tag is answered.
    fn test_tags(&self, held_out: &[HeldOutAnswer], found: &mut Monitored) {
        let names = self.decider.task().tags().unwrap_or_default();
        let level = OTHER_FALSE_ALARMS / names.len() as f64;
        for (tag, (name, &now)) in names.iter().zip(&self.with_tag).enumerate() {
            let before = held_out.iter().filter(|example| example.answer.as_truth().tags().contains(tag)).count();
            let share = now as f64 / found.n as f64;
            let training_share = before as f64 / held_out.len() as f64;
            let shift = yes_or_no(before, held_out.len()).shift(&yes_or_no(now, found.n), level, LEAST_SHIFT);
            if shift.is_some() && !self.has_column(Comparison::Date) {
                let [now, before] = [share, training_share].map(percent);
                found
                    .changes
                    .push(format!("{now} of the predictions have the tag {name}, against {before} in training"));
            }
            found.predictions.push(PredictionShare { prediction: name.clone(), share, training_share });
        }
    }

    fn test_abstentions(&self, found: &mut Monitored) {
        let examples = self.record.truths.len();
        let before = yes_or_no((found.training_abstain_rate * examples as f64).round() as usize, examples);
        let is_beyond_chance = before.shift(&yes_or_no(self.abstained, found.n), OTHER_FALSE_ALARMS, 0.05).is_some();
        if is_beyond_chance && found.abstain_rate > LEAST_FACTOR * found.training_abstain_rate {
            let [now, before] = [found.abstain_rate, found.training_abstain_rate].map(percent);
            found.changes.push(format!("the model abstains on {now} of the inputs, against {before} in training"));
        }
    }

    /// Estimates the share of each class, and reports the one that has risen most surely.
    fn test_base_rates(&self, held_out: &[HeldOutAnswer], wording: Wording, found: &mut Monitored) {
        let classes = self.decider.task().classes().unwrap_or_default();
        let separations = Separation::of_each(held_out, classes.len(), &self.decider.rule().factors);
        let of_class = |class: usize| separations[class].estimate(&classes[class], &self.probabilities[class]);
        let estimates: Vec<_> = (0..classes.len()).filter_map(of_class).collect();
        let risen = estimates.iter().filter(|(rate, _)| rate.estimate > LEAST_FACTOR * rate.assumed);
        let level = OTHER_FALSE_ALARMS / (classes.len() as f64 - 1.0);
        if let Some((rate, _)) = risen.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, p_value)| *p_value < level) {
            let class = &rate.class;
            let [now, before] = [rate.estimate, rate.assumed].map(percent);
            let setting =
                Message::setting_with_data("base_rate", &format!("{class}={:.3}", rate.estimate.clamp(0.001, 0.999)));
            let change = message![
                "about {now} of the inputs seem to be {class}, against {before} (",
                setting,
                " corrects for that)"
            ];
            found.changes.push(change.worded(wording));
        }
        found.base_rates = estimates.into_iter().map(|(rate, _)| rate).collect();
    }

    fn has_column(&self, comparison: Comparison) -> bool {
        self.columns.iter().any(|column| column.comparison == comparison)
    }

    fn test_columns(&self, describe: impl Fn(usize, &Shift) -> String, found: &mut Monitored) {
        let false_alarms =
            if self.has_column(Comparison::Distribution) { MAIN_FALSE_ALARMS } else { OTHER_FALSE_ALARMS };
        let level = false_alarms / self.histograms.len() as f64;
        let pairs = self.record.inputs.histograms.iter().zip(&self.histograms).enumerate();
        let mut shifts: Vec<_> = pairs
            .filter_map(|(column, (before, now))| Some((column, before.shift(now, level, LEAST_SHIFT)?)))
            .collect();
        shifts.sort_by(|a, b| b.1.size.total_cmp(&a.1.size));
        for (column, shift) in shifts {
            let name = &self.columns[column].name;
            found.columns.push(name.clone());
            found.changes.push(format!("{name}: {}", describe(column, &shift)));
        }
    }

    fn test_uncertainty(&self, found: &mut Monitored) -> Result<()> {
        if self.has_column(Comparison::Date) && !self.has_column(Comparison::Text) {
            return Ok(());
        }
        let level = if self.has_column(Comparison::Distribution) { OTHER_FALSE_ALARMS } else { MAIN_FALSE_ALARMS };
        let rise = Rise::between(self.decider.calibration().held_out_uncertainties(), &self.uncertainties)?;
        if rise.p_value > level || rise.size < LEAST_RISE {
            return Ok(());
        }
        found.changes.push("the model is less certain of these inputs than of those in training".into());
        // If no other column has changed, the text must have.
        if found.columns.is_empty() {
            let texts = self.columns.iter().filter(|column| column.comparison == Comparison::Text);
            found.columns.extend(texts.map(|column| column.name.clone()));
        }
        Ok(())
    }

    fn test_predictions(&self, held_out: &[f64], found: &mut Monitored) {
        let PredictionGroups { names, cuts } = self.decider.task().prediction_groups(held_out);
        let count = |answers: &[f64]| {
            let mut histogram = Histogram::for_categories(names.len());
            answers.iter().for_each(|answer| histogram.add_category(Some(cuts.partition_point(|cut| cut <= answer))));
            histogram
        };
        let before = count(held_out);
        let now = count(&self.answers);
        let shift = before.shift(&now, OTHER_FALSE_ALARMS, LEAST_SHIFT).filter(|_| !self.has_column(Comparison::Date));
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
