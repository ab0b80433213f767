//! Scoring a model's predictions, as a whole and by class and segment.

use fseb_decide::{AnyTask, Decider, ScoreTally};
use fseb_error::{At, Error, Result};
use fseb_message::{counted, listed, message};

use super::loaded::Model;
use crate::input::Input;
use crate::predictor::{Batch, Batches, Job, no_labels, only_for_tables};
use crate::request::Request;
use crate::scoring::{Breakdown, Evaluated};
use crate::table::segments::Segments;

impl Model {
    /// Scores the model on labelled inputs: a table with the target column, a table of photos and their classes, or
    /// folders of classes. Among `train/`, `val/` and `test/` folders, it takes the last that there is.
    ///
    /// Inputs that have no label or cannot be read are left out with a warning. Those of a class that the model lacks count
    /// as errors. For a model of tags, an input without a label has no tags.
    pub fn evaluate(&self, input: Input, request: &Request, breakdown: Breakdown) -> Result<Evaluated> {
        let segments = match (breakdown.by, input) {
            (None, _) => None,
            (Some(column), Input::Table(file)) => Some(Segments::by(file, column)?),
            (Some(_), _) => return Err(only_for_tables("by")),
        };
        let job = Job { reads_labels: true, ..self.job(request)? };
        let decider = job.decider.clone();

        let Batches { notes, batches, .. } = self.predictor.predict(input, job)?;
        // A fault in the outside inputs should show before the work begins.
        let outside = breakdown.outside.map(|outside| Ok::<_, Error>((outside, self.predict(outside, request)?)));
        let outside = outside.transpose()?;

        let mut evaluator = Evaluator::new(&decider, segments, notes);
        for batch in batches {
            evaluator.add(&batch?, self)?;
        }
        let inside = std::mem::take(&mut evaluator.uncertainties);
        let mut evaluated = within(input, evaluator.finish(if self.takes_photos() { "photo" } else { "row" }))?;

        if let Some((outside, predictions)) = outside {
            evaluated.warnings.extend_from_slice(predictions.notes());
            let mut uncertainties = Vec::new();
            for outcome in predictions {
                uncertainties
                    .extend(outcome?.prediction_or_warning(&mut evaluated.warnings).map(|one| one.uncertainty));
            }
            let scores = evaluated.scores.with_outside(&inside, &uncertainties);
            evaluated.scores = within(outside, scores.map_err(Error::from))?;
        }
        Ok(evaluated)
    }
}

/// Names the input's file or folder in an error, if it has one.
fn within<T>(input: Input, result: Result<T>) -> Result<T> {
    match input.path() {
        Some(path) => result.at(path),
        None => result,
    }
}

/// The scores of a data set so far, as a whole and for each segment.
struct Evaluator<'a> {
    task: &'a AnyTask,
    whole: ScoreTally<'a>,
    segments: Option<Segments>,
    of_segments: Vec<ScoreTally<'a>>,
    /// The uncertainty of each example that is scored.
    uncertainties: Vec<f64>,
    warnings: Vec<String>,
    inputs: usize,
    unlabelled: usize,
    /// The names of the classes or tags that the model lacks, and the number of their examples.
    unknown_classes: Vec<String>,
    of_unknown_classes: usize,
    /// Whether some example has a tag of the model.
    has_known_tag: bool,
}

impl<'a> Evaluator<'a> {
    fn new(decider: &'a Decider, segments: Option<Segments>, warnings: Vec<String>) -> Self {
        let count = segments.as_ref().map_or(0, |segments| segments.names.len());
        Self {
            task: decider.task(),
            whole: decider.tally(1),
            segments,
            of_segments: (0..count).map(|_| decider.tally(count)).collect(),
            uncertainties: Vec::new(),
            warnings,
            inputs: 0,
            unlabelled: 0,
            unknown_classes: Vec::new(),
            of_unknown_classes: 0,
            has_known_tag: false,
        }
    }

    /// Adds the next inputs.
    fn add(&mut self, batch: &Batch, model: &Model) -> Result<()> {
        let labels = batch.labels.as_ref().ok_or_else(no_labels)?;
        for (outcome, truth) in batch.outcomes.iter().zip(model.truths_of(labels, &mut self.unknown_classes)) {
            let row = self.inputs;
            self.inputs += 1;
            let Some(truth) = truth else {
                self.unlabelled += 1;
                continue;
            };
            let Some(prediction) = outcome.prediction_or_warning(&mut self.warnings) else { continue };

            self.whole.add(prediction, truth);
            if let Some(segments) = &self.segments {
                self.of_segments[segments.of_rows[row]].add(prediction, truth);
            }
            self.uncertainties.push(prediction.uncertainty);
            self.of_unknown_classes += usize::from(self.task.lacks(truth));
            self.has_known_tag |= truth.tags().iter().next().is_some();
        }
        Ok(())
    }

    /// `thing` is what an example is called.
    fn finish(mut self, thing: &str) -> Result<Evaluated> {
        let unknown = listed(&self.unknown_classes);
        if self.whole.examples() == 0 {
            return Err(Error::Unfit(message!["there is nothing to score: no {thing} has a target and can be read"]));
        }
        let has_tags = self.task.tags().is_some();
        if self.of_unknown_classes == self.whole.examples() && !self.has_known_tag {
            let ours = listed(self.task.names().unwrap_or_default());
            let kind = if has_tags { "tags" } else { "classes" };
            return Err(Error::Unfit(message!["its {kind} {unknown} are none of the model's {kind} {ours}"]));
        }
        if has_tags && !self.has_known_tag {
            self.warnings.push(format!("no {thing} has a tag of the model; an empty target is scored as having none"));
        }
        if self.unlabelled > 0 {
            self.warnings.push(format!("left out {} without a target", counted(self.unlabelled, "row")));
        }
        if self.of_unknown_classes > 0 && has_tags {
            let examples = counted(self.of_unknown_classes, thing);
            self.warnings.push(format!("counted as missed the tags that the model lacks, in {examples}: {unknown}"));
        } else if self.of_unknown_classes > 0 {
            self.warnings.push(format!(
                "counted as errors {} of classes that the model lacks, which only the log loss leaves out: {unknown}",
                counted(self.of_unknown_classes, thing),
            ));
        }

        let mut segments = Vec::new();
        for (name, tally) in self.segments.into_iter().flat_map(|all| all.names).zip(&self.of_segments) {
            if tally.examples() > 0 {
                segments.push((name, tally.scores()?));
            }
        }
        let classes = self.whole.class_scores()?;
        Ok(Evaluated { scores: self.whole.scores()?, warnings: self.warnings, classes, segments })
    }
}
