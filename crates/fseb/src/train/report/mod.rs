//! `report.html`: how a model did on held-out data, for someone who must decide whether to trust it.

mod classes;
mod figures;

use fseb_report::{Report, Table};
use ndarray::Array3;

use super::settle::{Reaction, Settled};
use super::stopping::Record;
use crate::model::manifest::Role;
use crate::{Answer, Model, Prediction, Result, Scores};

/// The examples in each list.
const LISTED: usize = 12;

/// How the report shows single examples, by their row.
pub(super) enum Examples<'a> {
    /// The names of some columns, and a row's cells.
    Rows(Vec<String>, &'a dyn Fn(usize) -> Vec<String>),
    /// A thumbnail and a name.
    Photos(&'a dyn Fn(usize) -> Result<(Array3<u8>, String)>),
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// To four significant digits.
fn number(value: f64) -> String {
    match value.abs().log10().floor() {
        magnitude if (-4.0..9.0).contains(&magnitude) => format!("{value:.0$}", (3.0 - magnitude).max(0.0) as usize),
        magnitude if magnitude.is_finite() => format!("{value:.3e}"),
        _ => value.to_string(),
    }
}

fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Table {
    Table { header: header.map(String::from).into(), rows: rows.into_iter().map(Vec::from).collect() }
}

pub(super) fn page(
    title: &str,
    model: &Model,
    settled: &Settled,
    curves: &[(Role, &[Record])],
    reactions: &[Reaction],
    examples: Examples,
) -> Result<String> {
    let (summary, things) = (model.summary(), if model.takes_photos() { "photos" } else { "rows" });
    let mut page = Report::new(format!("Predicting {title}")).heading("Summary").list(&in_words(
        &summary.scores,
        &summary.baseline,
        things,
    ));
    page = page.table(&scores(&summary.scores, &summary.baseline)).paragraph(&format!(
        "Every figure here is of {} held-out {things}, each predicted by networks that did not train on it, and stopped and \
         calibrated on other {things}. It holds for new {things} only if they are like these.",
        summary.scores.n
    ));
    if !summary.warnings.is_empty() {
        page = page.heading("Warnings").list(&summary.warnings);
    }
    page = figures::trust(page.heading("Can its confidence be trusted?"), settled)?;
    page = match model.classes() {
        Some(names) => classes::sections(page, names, settled),
        None => figures::residuals(page.heading("Residuals"), settled)?,
    };

    let mut order = Vec::from_iter(0..settled.predictions.len());
    order.sort_by(|&a, &b| settled.predictions[b].uncertainty.total_cmp(&settled.predictions[a].uncertainty));
    page = list(page.heading(&format!("The most uncertain {things}")), model, settled, &order, &examples)?;
    let wrong = |&place: &usize| settled.predictions[place].answer.loss(settled.truths[place]) > 0.0;
    let confidently_wrong = Vec::from_iter(order.into_iter().rev().filter(wrong));
    if model.classes().is_some() && !confidently_wrong.is_empty() {
        page = page.heading(&format!("The most confidently wrong {things}")).paragraph("Check their labels first.");
        page = list(page, model, settled, &confidently_wrong, &examples)?;
    }

    let rows = reactions.iter().map(|one| {
        [one.corruption.clone(), one.inputs.to_string(), percent(one.abstain_rate), format!("{:.3}", one.auroc)]
    });
    page = page.heading(&format!("How it reacts to corrupted {things}")).paragraph(
        "The AUROC is the chance that a corrupted input is more uncertain than an ordinary one: 1 is always, and 0.5 is a \
         coin's toss. Some of these corruptions are like the context points of training, and so easier than others would be.",
    );
    page = page.table(&table(["Corruption", "Tried", "Abstained on", "AUROC"], rows));
    page = figures::learning(page.heading("Learning curves"), curves)?
        .heading("What training did, and why")
        .list(&summary.notes);
    Ok(page.details("The settings", &serde_json::to_string_pretty(&model.manifest.config)?).html())
}

fn in_words(scores: &Scores, baseline: &Scores, things: &str) -> Vec<String> {
    let (covered, abstained) =
        (percent(scores.coverage.unwrap_or_default()), percent(scores.abstain_rate.unwrap_or_default()));
    let sentences = [
        scores.accuracy.zip(baseline.accuracy).map(|(ours, trivial)| {
            format!(
                "The model is right on {} of {things}. Always naming the commonest class is right on {}.",
                percent(ours),
                percent(trivial)
            )
        }),
        scores.rmse.zip(baseline.rmse).map(|(ours, trivial)| {
            format!(
                "The model is typically off by {}. Always predicting the mean is off by {}.",
                number(ours),
                number(trivial)
            )
        }),
        scores.answered_accuracy.map(|rest| {
            format!("It abstains on {abstained} of {things}, and is right on {} of the others.", percent(rest))
        }),
        scores.answered_rmse.map(|rest| {
            format!("It abstains on {abstained} of {things}, and is off by {} on the others.", number(rest))
        }),
        scores.set_size.map(|size| {
            format!("Its 90% sets hold the true class for {covered} of {things}, with {size:.2} classes on average.")
        }),
        scores.interval_width.map(|width| {
            format!(
                "Its 90% intervals hold the true value for {covered} of {things}, and are {} wide on average.",
                number(width)
            )
        }),
    ];
    sentences.into_iter().flatten().collect()
}

fn scores(scores: &Scores, baseline: &Scores) -> Table {
    let named = [
        ("Accuracy", scores.accuracy, baseline.accuracy, percent as fn(f64) -> String),
        ("Root mean squared error", scores.rmse, baseline.rmse, number),
        ("Negative log-likelihood (lower is better)", scores.nll, baseline.nll, number),
        ("Brier score (lower is better)", scores.brier, None, number),
        ("Gap between confidence and accuracy (ECE)", scores.ece, None, percent),
    ];
    let rows = named.into_iter().filter_map(|(name, ours, trivial, show)| {
        Some([name.into(), show(ours?), trivial.map(show).unwrap_or_default()])
    });
    table(["", "Model", "Baseline"], rows)
}

/// The first of these held-out examples.
fn list(page: Report, model: &Model, settled: &Settled, places: &[usize], examples: &Examples) -> Result<Report> {
    let classes = model.classes().unwrap_or_default();
    let verdicts = places.iter().take(LISTED).map(|&place| {
        let (Prediction { answer, abstain, .. }, truth) = (&settled.predictions[place], settled.truths[place]);
        let (truth, said) = match answer {
            Answer::Class { class, probabilities, .. } => {
                (classes[truth as usize].clone(), format!("{} ({})", classes[*class], percent(probabilities[*class])))
            }
            Answer::Value { mean, std, .. } => (number(truth), format!("{} ± {}", number(*mean), number(*std))),
        };
        (settled.plan.held[place], [truth, said, abstain.as_ref().map(ToString::to_string).unwrap_or_default()])
    });
    match examples {
        Examples::Rows(names, cells) => {
            let header =
                ["Truth", "Prediction", "Abstains"].map(String::from).into_iter().chain(names.clone()).collect();
            Ok(page.table(&Table {
                header,
                rows: verdicts.map(|(row, verdict)| verdict.into_iter().chain(cells(row)).collect()).collect(),
            }))
        }
        Examples::Photos(thumbnail) => {
            let pictures = verdicts.map(|(row, [truth, said, reason])| {
                thumbnail(row).map(|(pixels, name)| (pixels, format!("{name}\nIs: {truth}\nSays: {said}\n{reason}")))
            });
            Ok(page.gallery(&pictures.collect::<Result<Vec<_>>>()?)?)
        }
    }
}
