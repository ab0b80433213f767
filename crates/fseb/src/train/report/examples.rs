//! The lists of single examples: the most uncertain, and the most confidently wrong.

use fseb_report::{Report, Table};
use ndarray::Array3;

use super::held_out::HeldOut;
use crate::error::Result;
use crate::prediction::Answer;
use crate::words::{counted, number, percent};

/// Each list has at most this many examples.
const LIST_LENGTH: usize = 24;

/// How the report shows an example, given its row in the data set.
pub(in crate::train) enum ExampleView<'a> {
    Rows { header: Vec<String>, cells: Box<dyn Fn(usize) -> Vec<String> + 'a>, columns_left_out: usize },
    Photos { thumbnail: Box<dyn Fn(usize) -> Result<Thumbnail> + 'a> },
}

pub(in crate::train) struct Thumbnail {
    pub pixels: Array3<u8>,
    pub name: String,
}

/// What was true of one example and what the model said, in words.
struct Verdict {
    row: usize,
    truth: String,
    answer: String,
    /// This is empty if the model did not abstain.
    reason: String,
}

impl ExampleView<'_> {
    /// What the examples are called.
    pub(super) fn things(&self) -> &'static str {
        match self {
            Self::Rows { .. } => "rows",
            Self::Photos { .. } => "photos",
        }
    }

    /// Adds both lists. A regression has no `classes`, and no list of wrong answers.
    pub(super) fn add_lists(&self, page: Report, held_out: &HeldOut, classes: &[String]) -> Result<Report> {
        let HeldOut { predictions, truths, .. } = held_out;
        let things = self.things();
        let verdict_at = |index| verdict(held_out, index, classes);
        let mut most_uncertain: Vec<_> = (0..predictions.len()).collect();
        most_uncertain.sort_by(|&a, &b| predictions[b].uncertainty.total_cmp(&predictions[a].uncertainty));
        let page = page.heading(&format!("The most uncertain {things}"));
        let page = self.add_list(page, most_uncertain.iter().copied().map(verdict_at))?;

        let is_wrong = |&index: &usize| predictions[index].answer.loss(truths[index]) > 0.0;
        let mut wrong: Vec<_> = (0..predictions.len()).filter(is_wrong).collect();
        let confidence = |index: usize| match &predictions[index].answer {
            Answer::Class { class, probabilities, .. } => probabilities[*class],
            Answer::Value { .. } => 0.0,
        };
        wrong.sort_by(|&a, &b| confidence(b).total_cmp(&confidence(a)));
        if classes.is_empty() || wrong.is_empty() {
            return Ok(page);
        }
        let page = page
            .heading(&format!("The most confidently wrong {things}"))
            .paragraph("Check their labels first. An audit of the model ranks all of them.");
        self.add_list(page, wrong.into_iter().map(verdict_at))
    }

    fn add_list(&self, page: Report, verdicts: impl Iterator<Item = Verdict>) -> Result<Report> {
        let verdicts = verdicts.take(LIST_LENGTH);
        match self {
            Self::Rows { header, cells, columns_left_out } => {
                let (row_name, columns) = header.split_at(1);
                let header =
                    [row_name, &["Truth", "Prediction"].map(String::from), columns, &["Abstains".into()]].concat();
                let line = |Verdict { row, truth, answer, reason }| {
                    let mut cells = cells(row);
                    cells.splice(1..1, [truth, answer]);
                    cells.push(reason);
                    cells
                };
                let mut order = "The columns that matter most come first.".to_owned();
                if *columns_left_out > 0 {
                    order +=
                        &format!(" The list leaves out {} that matter less.", counted(*columns_left_out, "column"));
                }
                let page = if columns.len() > 1 { page.paragraph(&order) } else { page };
                Ok(page.table(&Table { header, rows: verdicts.map(line).collect() }))
            }
            Self::Photos { thumbnail } => {
                let mut pictures = Vec::new();
                for Verdict { row, truth, answer, reason } in verdicts {
                    let Thumbnail { pixels, name } = thumbnail(row)?;
                    pictures.push((pixels, format!("{name}\nIs: {truth}\nSays: {answer}\n{reason}")));
                }
                Ok(page.gallery(&pictures)?)
            }
        }
    }
}

fn verdict(held_out: &HeldOut, index: usize, classes: &[String]) -> Verdict {
    let prediction = &held_out.predictions[index];
    let truth = held_out.truths[index];
    let row = held_out.rows[index];
    let reason = prediction.abstain.as_ref().map(ToString::to_string).unwrap_or_default();
    match &prediction.answer {
        Answer::Class { class, probabilities, .. } => {
            let answer = format!("{} ({})", classes[*class], percent(probabilities[*class]));
            Verdict { row, truth: classes[truth as usize].clone(), answer, reason }
        }
        &Answer::Value { mean, lower, upper, .. } => {
            let answer = format!("{} ({} to {})", number(mean), number(lower), number(upper));
            Verdict { row, truth: number(truth), answer, reason }
        }
    }
}
