//! The opening of the report: the scores in sentences, and then beside the baseline's.

use fseb_report::{Report, Table};

use super::formatting::{number, percent, table};
use crate::format::manifest::Summary;
use crate::scores::Scores;

/// `things` is what the examples are called, such as "rows".
pub(super) fn add_summary(page: Report, summary: &Summary, things: &str) -> Report {
    let Summary { scores, baseline, warnings, .. } = summary;
    let method = format!(
        "Every figure here is of {} held-out {things}, each predicted by networks that did not train on it, and stopped and \
         calibrated on other {things}. It holds for new {things} only if they are like these.",
        scores.n
    );
    let page = page
        .heading("Summary")
        .list(&sentences(scores, baseline, things))
        .table(&score_table(scores, baseline))
        .paragraph(&method);
    if warnings.is_empty() { page } else { page.heading("Warnings").list(warnings) }
}

fn sentences(scores: &Scores, baseline: &Scores, things: &str) -> Vec<String> {
    let covered = percent(scores.coverage.unwrap_or_default());
    let abstained = percent(scores.abstain_rate.unwrap_or_default());
    let mut sentences = Vec::new();
    if let (Some(ours), Some(trivial)) = (scores.accuracy.map(percent), baseline.accuracy.map(percent)) {
        sentences.push(format!(
            "The model is right on {ours} of {things}. Always naming the commonest class is right on {trivial}."
        ));
    }
    if let (Some(ours), Some(trivial)) = (scores.rmse.map(number), baseline.rmse.map(number)) {
        sentences
            .push(format!("The model is typically off by {ours}. Always predicting the mean is off by {trivial}."));
    }
    if let Some(accuracy) = scores.answered_accuracy.map(percent) {
        sentences.push(format!("It abstains on {abstained} of {things}, and is right on {accuracy} of the others."));
    }
    if let Some(error) = scores.answered_rmse.map(number) {
        sentences.push(format!("It abstains on {abstained} of {things}, and is off by {error} on the others."));
    }
    if let Some(size) = scores.set_size {
        sentences.push(format!(
            "Its 90% sets hold the true class for {covered} of {things}, with {size:.2} classes on average."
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
        row("Accuracy", scores.accuracy, baseline.accuracy, percent),
        row("Root mean squared error", scores.rmse, baseline.rmse, number),
        row("Mean absolute error", scores.mae, None, number),
        row("Continuous ranked probability score (lower is better)", scores.crps, None, number),
        row("Negative log-likelihood (lower is better)", scores.nll, baseline.nll, number),
        row("Brier score (lower is better)", scores.brier, None, number),
        row("Gap between confidence and accuracy (ECE)", scores.ece, None, percent),
    ];
    table(["", "Model", "Baseline"], rows.into_iter().flatten())
}
