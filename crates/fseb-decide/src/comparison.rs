//! Two models on the same labelled examples: which is better, and which answers changed.

use std::collections::HashMap;

use fseb_message::counted;
use fseb_metrics::MeanInterval;
use ndarray::aview1;
use serde::Serialize;

use crate::decider::Decider;
use crate::error::{Error, Result};
use crate::prediction::Prediction;
use crate::record::Example;
use crate::scores::Scores;
use crate::target::Target;
use crate::truth::Truth;

/// A labelled example, and what one model made of it.
#[derive(Debug, Clone)]
pub struct Graded {
    /// Where it came from.
    pub example: Example,
    /// The name of its class, or its tags as they were written. A number has none.
    pub class: Option<String>,
    /// Its true answer. The index of a class is past the last if the model lacks the class.
    pub truth: Truth,
    /// The examples of one group are not independent.
    pub group: u64,
    /// The model's prediction.
    pub prediction: Prediction,
}

/// What comparing a new model with an old one found.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Compared {
    /// The scores of the old model.
    pub old: Scores,
    /// Those of the new one, on the same examples.
    pub new: Scores,
    /// The accuracy and the log loss, or the two errors of a number. The first gives the [`verdict`](Self::verdict).
    pub differences: Vec<Difference>,
    /// The number of answers that were right and are now wrong.
    pub broken: usize,
    /// The number of answers that were wrong and are now right.
    pub mended: usize,
    /// A number counts as right if it misses by no more than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The broken answers, and then the mended ones.
    pub changes: Vec<ChangedAnswer>,
    /// What a reader should know, in words.
    pub warnings: Vec<String>,
}

/// A score of the new model less that of the old, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The name of the score, as [`Scores::entries`] has it.
    pub score: &'static str,
    /// The old model's score, on the examples for which both models have one.
    pub old: f64,
    /// The difference.
    pub difference: f64,
    /// The lower end of the interval. Both are infinite if there is only one example or group.
    pub lower: f64,
    /// Its upper end.
    pub upper: f64,
}

/// An answer that one model has right and the other wrong.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ChangedAnswer {
    /// Where the example came from.
    pub example: Example,
    /// Whether it is the new model that is wrong.
    pub is_broken: bool,
    /// The true answer.
    pub label: String,
    /// The old model's answer.
    pub old: String,
    /// The new model's answer.
    pub new: String,
    /// Whether the model that is wrong abstains.
    pub wrong_one_abstains: bool,
}

impl Compared {
    /// Compares the examples that both lists have. For numbers, the tolerance is that of the new model's decision, or else
    /// the old model's root mean squared error.
    pub fn new([old_decider, new_decider]: [&Decider; 2], [old, new]: [&[Graded]; 2]) -> Result<Self> {
        let task = new_decider.task();
        if std::mem::discriminant(old_decider.task()) != std::mem::discriminant(task) {
            return Err(Error::OtherTask);
        }
        let of_old: HashMap<_, _> = old.iter().map(|graded| (&graded.example, graded)).collect();
        let pairs: Vec<_> = new.iter().filter_map(|new| Some([*of_old.get(&new.example)?, new])).collect();
        let score = |decider: &Decider, side: usize| {
            decider.score(pairs.iter().map(|pair| (&pair[side].prediction, pair[side].truth)))
        };
        let (old, new) = (score(old_decider, 0)?, score(new_decider, 1)?);

        let tolerance = new_decider.decision().tolerance.or(old.rmse);
        let is_wrong = |graded: &Graded| error_of(graded) > tolerance.unwrap_or_default();
        let change = |&[old, new]: &[&Graded; 2]| ChangedAnswer {
            example: new.example.clone(),
            is_broken: is_wrong(new),
            label: new.class.clone().unwrap_or_else(|| task.name_of(new.truth)),
            old: old_decider.task().name_of(old.prediction.answer.as_truth()),
            new: task.name_of(new.prediction.answer.as_truth()),
            wrong_one_abstains: if is_wrong(new) { new } else { old }.prediction.abstain.is_some(),
        };
        let mut changes: Vec<_> =
            pairs.iter().filter(|[old, new]| is_wrong(old) != is_wrong(new)).map(change).collect();
        changes.sort_by_key(|change| !change.is_broken);
        let broken = changes.iter().filter(|change| change.is_broken).count();

        let differences = if task.names().is_some() {
            [difference("accuracy", &pairs, |graded| Some(1.0 - error_of(graded))), difference("nll", &pairs, log_loss)]
        } else {
            // The difference of two roots is that of their squares, over their sum.
            let sum = (old.rmse.unwrap_or_default() + new.rmse.unwrap_or_default()).max(f64::MIN_POSITIVE);
            let of_square = |graded: &Graded| Some(error_of(graded).powi(2) / sum);
            [difference("rmse", &pairs, of_square), difference("mae", &pairs, |graded| Some(error_of(graded)))]
        };
        let mut differences: Vec<_> = differences.into_iter().flatten().collect();
        if let Some((of_roots, rmse)) = differences.first_mut().zip(old.rmse) {
            of_roots.old = rmse;
        }
        Ok(Self {
            old,
            new,
            differences,
            broken,
            mended: changes.len() - broken,
            tolerance,
            changes,
            warnings: Vec::new(),
        })
    }

    /// Says in a sentence which model is better, if the examples show that.
    pub fn verdict(&self) -> String {
        let Some(&Difference { score, lower, upper, .. }) = self.differences.first() else { return String::new() };
        let name = Scores::plain_name(score).unwrap_or(score);
        if lower <= 0.0 && upper >= 0.0 {
            return format!("There is no clear difference in {name}, on {}.", counted(self.new.n, "example"));
        }
        let is_better = (lower > 0.0) == (score == "accuracy");
        format!("The new model has a {} {name}, beyond chance.", if is_better { "better" } else { "worse" })
    }

    /// Says in a sentence how many answers changed.
    pub fn changes_in_words(&self) -> String {
        let right =
            self.tolerance.map(|tolerance| format!(", where right is within {}", fseb_message::number(tolerance)));
        format!(
            "Broken: {}. Mended: {}{}.",
            counted(self.broken, "right answer"),
            self.mended,
            right.unwrap_or_default()
        )
    }

    /// The name of each score, its two values, and any difference with its interval. `show` writes a number.
    pub fn table(&self, show: impl Fn(f64) -> String) -> Vec<[String; 4]> {
        let of_old: HashMap<_, _> = self.old.entries().into_iter().collect();
        let row = |(name, new): (&str, f64)| {
            let found = self.differences.iter().find(|found| found.score == name);
            let difference = found
                .map(|found| format!("{} ({} to {})", show(found.difference), show(found.lower), show(found.upper)));
            let new = found.map_or(new, |found| found.old + found.difference);
            let old = found.map(|found| found.old).or(of_old.get(name).copied()).map(&show);
            [
                Scores::plain_name(name).unwrap_or(name).into(),
                old.unwrap_or_default(),
                show(new),
                difference.unwrap_or_default(),
            ]
        };
        self.new.entries().into_iter().map(row).collect()
    }
}

/// The absolute error of a number. It is 1 for a wrong class.
fn error_of(graded: &Graded) -> f64 {
    graded.prediction.answer.loss(graded.truth).sqrt()
}

/// There is none if the model lacks the class or one of the tags.
fn log_loss(graded: &Graded) -> Option<f64> {
    let probabilities = graded.prediction.answer.probabilities();
    match graded.truth {
        Truth::Number(class) => Some(-probabilities.get(class as usize)?.max(1e-300).ln()),
        Truth::Tags(tags) => (tags.unknown() == 0).then(|| Target::Tags(tags).nll(aview1(probabilities))),
    }
}

/// The mean of the paired differences, over the examples for which both models have a value. Each group is one piece of evidence.
fn difference(
    score: &'static str,
    pairs: &[[&Graded; 2]],
    value: impl Fn(&Graded) -> Option<f64>,
) -> Option<Difference> {
    let mut groups = std::collections::BTreeMap::<u64, (f64, f64)>::new();
    let mut sum_of_old = 0.0;
    for [old, new] in pairs {
        let Some((old, of_new)) = value(old).zip(value(new)) else { continue };
        sum_of_old += old;
        let (sum, count) = groups.entry(new.group).or_default();
        (*sum, *count) = (*sum + of_new - old, *count + 1.0);
    }
    let (sum, count) = groups.values().fold((0.0, 0.0), |all, group| (all.0 + group.0, all.1 + group.1));
    let mean = sum / count;
    let mean_size = count / groups.len() as f64;
    let of_groups: Vec<_> = groups.values().map(|(sum, size)| (sum - mean * size) / mean_size).collect();
    let mut margin = MeanInterval::of(&of_groups)?.margin.unwrap_or(f64::INFINITY);
    if score == "accuracy" {
        // A few changed answers, or none, would show too little variance. This is as if one more had changed.
        margin = margin.hypot(1.96 / groups.len() as f64);
    }
    Some(Difference { score, old: sum_of_old / count, difference: mean, lower: mean - margin, upper: mean + margin })
}
