//! The scores in sentences, and then beside the baseline's.

use fseb_decide::Scores;
use fseb_decide::Summary;
use fseb_message::{number, percent};

use super::formatting::table;
use crate::page::{Report, Table};

/// `things` is what the examples are called, such as "rows".
pub(super) fn add_summary(page: Report, summary: &Summary, things: &str) -> Report {
    let Summary { scores, baseline, .. } = summary;
    let method = format!(
        "Every figure here is of {} held-out {things}, each predicted by networks that did not train on it, and stopped and \
         calibrated on other {things}. It holds for new {things} only if they are like these.",
        scores.n
    );
    let page = page.heading("Scores").list(&sentences(scores, things));
    page.table(&score_table(scores, baseline)).paragraph(&method)
}

/// Compares the rows that have a calibration of their own with the others, if there are any.
pub(super) fn add_situations(page: Report, summary: &Summary) -> Report {
    if summary.situations.is_empty() {
        return page;
    }
    let situations = summary.situations.iter().map(|(name, scores)| (name.as_str(), scores));
    let row = |(name, scores): (&str, &Scores)| {
        let quality = scores.accuracy.map(percent).or(scores.rmse.map(number));
        let size = scores.set_size.or(scores.tag_set_size).or(scores.interval_width).map(number);
        [Some(name.into()), quality, scores.coverage.map(percent), size].map(Option::unwrap_or_default)
    };
    let header = match summary.scores.accuracy {
        Some(_) if summary.scores.tag_set_size.is_some() => {
            ["Rows", "All tags right", "Sets that hold the truth", "Tags in a set"]
        }
        Some(_) => ["Rows", "Accuracy", "Sets that hold the truth", "Classes in a set"],
        None => ["Rows", "Root mean squared error", "Intervals that hold the truth", "Width of an interval"],
    };
    page.heading("New groups and later dates")
        .paragraph("These rows get a calibration of their own. The rest of this report is of rows held out at random.")
        .table(&table(header, situations.chain([("as in training", &summary.scores)]).map(row)))
}

fn sentences(scores: &Scores, things: &str) -> Vec<String> {
    let covered = percent(scores.coverage.unwrap_or_default());
    let abstained = percent(scores.abstain_rate.unwrap_or_default());
    let mut sentences = Vec::new();
    if let Some(accuracy) = scores.answered_accuracy.map(percent) {
        sentences.push(format!("It abstains on {abstained} of {things}, and is right on {accuracy} of the others."));
    }
    if let Some(error) = scores.answered_rmse.map(number) {
        sentences.push(format!(
            "It abstains on {abstained} of {things}, and has a root mean squared error of {error} on the others."
        ));
    }
    if let Some(size) = scores.set_size {
        sentences.push(format!(
            "Its 90% sets hold the true class for {covered} of {things}, with {size:.2} classes on average."
        ));
    }
    if let Some(size) = scores.tag_set_size {
        sentences.push(format!(
            "Its 90% sets hold all the true tags for {covered} of {things}, with {size:.2} tags on average."
        ));
    }
    if let Some(width) = scores.interval_width.map(number) {
        sentences.push(format!(
            "Its 90% intervals hold the true value for {covered} of {things}, and are {width} wide on average."
        ));
    }
    sentences
}

fn score_table(scores: &Scores, baseline: &Scores) -> Table {
    let row = |name: &str, ours: Option<f64>, trivial: Option<f64>, show: fn(f64) -> String| {
        Some([name.into(), show(ours?), trivial.map(show).unwrap_or_default()])
    };
    let rows = [
        row("Micro-F1 (1 is best)", scores.micro_f1, baseline.micro_f1, number),
        row("Macro-F1 (1 is best)", scores.macro_f1, None, number),
        row("Named tags that are true", scores.micro_precision, None, percent),
        row("True tags that are named", scores.micro_recall, None, percent),
        row("Accuracy", scores.accuracy, baseline.accuracy, percent),
        row("Area under the ROC curve (1 is best)", scores.roc_auc, None, number),
        row("Average precision (1 is best)", scores.average_precision, None, number),
        row("Mean cost", scores.mean_cost, None, number),
        row("Share beyond the tolerance", scores.miss_rate, None, percent),
        row("Median error", scores.median_error, None, number),
        row("Root mean squared error", scores.rmse, baseline.rmse, number),
        row("Mean absolute error", scores.mae, None, number),
        row("Ranked probability score (lower is better)", scores.crps, None, number),
        row("Log loss (lower is better)", scores.nll, baseline.nll, number),
        row("Brier score (lower is better)", scores.brier, None, number),
        row("Gap between confidence and accuracy (ECE)", scores.ece, None, percent),
    ];
    table(["", "Model", "Ignoring the inputs"], rows.into_iter().flatten())
}
