//! The opening of the report: whether the model is worth having, and how much it can be left to answer.

use fseb_decide::Scores;
use fseb_decide::{Decider, HeldOut, Policy, Summary};
use fseb_message::{number, percent};

use super::formatting::table;
use super::summary::add_situations;
use crate::error::Result;
use crate::page::Report;

/// The report says how many inputs can be answered under each of these bounds.
const BOUNDS: [f64; 3] = [0.01, 0.05, 0.1];

/// `linear_losses` has the loss of a linear model on each held-out example, if one was trained.
pub(super) fn add_verdict(
    page: Report,
    summary: &Summary,
    held_out: &HeldOut,
    linear_losses: Option<&[f64]>,
    things: &str,
) -> Report {
    let Summary { scores, baseline, linear, warnings, .. } = summary;
    let has_tags = scores.tag_set_size.is_some();
    let mut sentences = vec![match (scores.accuracy, scores.median_error) {
        (Some(accuracy), _) if has_tags => {
            format!("The model gets every tag right on {} of {things} that it has not seen.", percent(accuracy))
        }
        (Some(accuracy), _) => format!("The model is right on {} of {things} that it has not seen.", percent(accuracy)),
        (None, median) => {
            format!("Half of the model's predictions are off by less than {}.", number(median.unwrap_or_default()))
        }
    }];
    if let Some((linear, losses)) = linear.zip(linear_losses) {
        sentences.push(compare_with_linear(scores, &linear, held_out, losses));
    }
    let commonest = if has_tags { "set of tags" } else { "class" };
    let of_commonest = |trivial| format!("Always naming the commonest {commonest} is right on {}.", percent(trivial));
    sentences.extend(baseline.accuracy.map(of_commonest));
    sentences.extend(scores.micro_f1.map(|f1| format!("Tag by tag, the model has a micro-F1 of {}.", number(f1))));
    let of_mean = |rmse| format!("Always predicting the mean has a root mean squared error of {}.", number(rmse));
    sentences.extend(baseline.rmse.map(of_mean));
    if !summary.situations.is_empty() {
        sentences
            .push("That is for rows like those of training, and not for the new groups or later dates below.".into());
    }
    let page = page.lead(&sentences.join(" "));
    let warnings: Vec<_> = warnings.iter().map(ToString::to_string).collect();
    let page = if warnings.is_empty() { page } else { page.heading("Warnings").list(&warnings) };
    add_situations(page, summary)
}

/// A difference counts if it is over two standard errors of the paired losses.
fn compare_with_linear(scores: &Scores, linear: &Scores, held_out: &HeldOut, linear_losses: &[f64]) -> String {
    let gains: ndarray::Array1<f64> =
        linear_losses.iter().zip(&held_out.likeliest_losses).map(|(theirs, ours)| theirs - ours).collect();
    let margin = 2.0 * gains.std(0.0) / (gains.len() as f64).sqrt();
    let mean_gain = gains.mean().unwrap_or_default();
    let judgement = match mean_gain {
        gain if gain > margin => "better than",
        gain if gain < -margin => "worse than",
        _ => "about as good as",
    };
    match linear.accuracy {
        Some(theirs) if scores.mean_cost.is_some() => {
            let [ours, theirs] = [theirs + mean_gain, theirs].map(percent);
            format!(
                "Without its costs it is right on {ours}, which is {judgement} the {theirs} of a simple linear model."
            )
        }
        Some(theirs) => format!("That is {judgement} a simple linear model, which is right on {}.", percent(theirs)),
        None => {
            let [ours, theirs] = [scores.rmse, linear.rmse].map(|rmse| number(rmse.unwrap_or_default()));
            format!(
                "Its root mean squared error is {ours}, which is {judgement} the {theirs} of a simple linear model."
            )
        }
    }
}

pub(super) fn add_bounds(page: Report, decider: &Decider, summary: &Summary, things: &str) -> Result<Report> {
    let mut decision = decider.decision().clone().abstaining_by_rate();
    let mut method = "Each bound holds with 90% confidence, for new inputs that are like those of training.".to_owned();
    if let Some(rmse) = summary.scores.rmse {
        let round_tolerance = format!("{:.1e}", 2.0 * rmse).parse().unwrap_or(rmse);
        let tolerance = *decision.tolerance.get_or_insert(round_tolerance);
        method += &format!(" An error is a miss by more than {tolerance}.");
    }
    if decider.task().tags().is_some() {
        method += " An error is an answer that has a wrong tag, or lacks a true one.";
    }
    let mut rows = Vec::new();
    for bound in BOUNDS {
        let bounded = decider.deciding(decision.clone().with_max_error(bound))?;
        let answered = 1.0 - bounded.held_out_abstain_rate(&Policy::default()).unwrap_or(1.0);
        rows.push([format!("{:.0}%", 100.0 * bound), percent(answered)]);
    }
    if rows.iter().any(|[_, answered]| *answered == percent(0.0)) {
        method += &format!(
            " Where it answers none, it errs too often, or there are too few {things} to show that it does not."
        );
    }
    Ok(page.table(&table(["Errors among its answers, at most", "It can answer"], rows)).paragraph(&method))
}
