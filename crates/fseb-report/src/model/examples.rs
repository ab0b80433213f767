//! The lists of single examples: the most uncertain, and the most confidently wrong.

use fseb_decide::{Answer, AnyTask, HeldOut, Truth};
use fseb_message::{counted, number, percent};
use ndarray::Array3;

use crate::error::{Error, Result};
use crate::page::{Report, Table};

/// Each list has at most this many examples.
const LIST_LENGTH: usize = 24;

/// Reads the thumbnail of the held-out photo of some index.
type ReadThumbnail<'a> = dyn Fn(usize) -> Result<Thumbnail, Box<dyn std::error::Error + Send + Sync>> + 'a;

/// How the report shows an example, given its index among the held-out ones.
pub enum ExampleView<'a> {
    /// An example is a row of a table.
    Rows {
        /// The names of the columns. The first is that of the row's number.
        header: Vec<String>,
        /// This gives the cells under the header.
        cells: Box<dyn Fn(usize) -> Vec<String> + 'a>,
        /// The number of the table's columns that are not shown.
        columns_left_out: usize,
    },
    /// An example is a photo.
    Photos {
        /// This reads it.
        thumbnail: Box<ReadThumbnail<'a>>,
    },
}

/// A photo, as the report shows it.
pub struct Thumbnail {
    /// Its pixels, as `[height, width, 3]`.
    pub pixels: Array3<u8>,
    /// What the model calls it.
    pub name: String,
}

/// What was true of one example and what the model said, in words.
struct Verdict {
    index: usize,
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

    /// Adds both lists. A regression has no list of wrong answers.
    pub(super) fn add_lists(&self, page: Report, held_out: &HeldOut, task: &AnyTask) -> Result<Report> {
        let HeldOut { predictions, truths, .. } = held_out;
        let things = self.things();
        let verdict_at = |index| verdict(held_out, index, task);
        let mut most_uncertain: Vec<_> = (0..predictions.len()).collect();
        most_uncertain.sort_by(|&a, &b| predictions[b].uncertainty.total_cmp(&predictions[a].uncertainty));
        let page = page.heading(&format!("The most uncertain {things}"));
        let page = self.add_list(page, most_uncertain.iter().copied().map(verdict_at))?;

        let is_wrong = |&index: &usize| predictions[index].answer.loss(truths[index]) > 0.0;
        let mut wrong: Vec<_> = (0..predictions.len()).filter(is_wrong).collect();
        let confidence = |index: usize| predictions[index].answer.confidence().unwrap_or_default();
        wrong.sort_by(|&a, &b| confidence(b).total_cmp(&confidence(a)));
        if task.names().is_none() || wrong.is_empty() {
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
                let line = |Verdict { index, truth, answer, reason }| {
                    let mut cells = cells(index);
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
                for Verdict { index, truth, answer, reason } in verdicts {
                    let Thumbnail { pixels, name } = thumbnail(index).map_err(Error::Photo)?;
                    pictures.push((pixels, format!("{name}\nIs: {truth}\nSays: {answer}\n{reason}")));
                }
                Ok(page.gallery(&pictures)?)
            }
        }
    }
}

fn verdict(held_out: &HeldOut, index: usize, task: &AnyTask) -> Verdict {
    let prediction = &held_out.predictions[index];
    let truth = held_out.truths[index];
    let reason = prediction.abstain.as_ref().map(ToString::to_string).unwrap_or_default();
    let named = |truth: Truth| match truth {
        Truth::Tags(tags) if tags.is_empty() => "no tag".into(),
        _ => task.name_of(truth),
    };
    let spread = match prediction.answer {
        Answer::Value { lower, upper, .. } => format!("{} to {}", number(lower), number(upper)),
        ref answer => answer.confidence().map(percent).unwrap_or_default(),
    };
    Verdict {
        index,
        truth: named(truth),
        answer: format!("{} ({spread})", named(prediction.answer.as_truth())),
        reason,
    }
}
