//! The plots of a report.

use fseb_decide::{Answer, AnyTask, HeldOut, Policy, Prediction};
use fseb_metrics::Binning;

use super::tags::tag_bins;
use crate::error::Result;
use crate::figure::{Axis, Panel};
use crate::page::Report;

/// A scatter plot has about this many dots at most.
const MOST_DOTS: usize = 1000;
const DIAGONAL: [(f64, f64); 2] = [(0.0, 0.0), (1.0, 1.0)];
const BAR_WIDTH: f64 = 0.094;

/// The levels at which the intervals of a regression are checked.
const LEVELS: [f64; 5] = [0.5, 0.6, 0.7, 0.8, 0.9];

/// For a regression, each level with the share of the held-out values that its intervals hold. `predict` calibrates the
/// held-out examples under a policy.
pub fn interval_coverages(
    task: &AnyTask,
    held_out: &HeldOut,
    predict: impl Fn(&Policy) -> Result<Vec<Prediction>, fseb_decide::Error>,
) -> Result<Vec<(f64, f64)>> {
    let mut coverages = Vec::new();
    for level in LEVELS.into_iter().filter(|_| task.names().is_none()) {
        let predictions = predict(&Policy::default().with_coverage(level))?;
        let covered =
            predictions.iter().zip(&held_out.truths).filter(|(prediction, truth)| prediction.answer.covers(**truth));
        coverages.push((level, covered.count() as f64 / predictions.len() as f64));
    }
    Ok(coverages)
}

/// Adds the reliability diagram, and the error against the share that is answered.
pub(super) fn add_trust_figure(
    page: Report,
    task: &AnyTask,
    held_out: &HeldOut,
    coverages: &[(f64, f64)],
) -> Result<Report> {
    let (reliability, shown) = match task {
        AnyTask::Classify(_) => (
            class_reliability(held_out)?,
            "how often it is right at each level of confidence, with the number of examples over each bar; a bar of few says little",
        ),
        AnyTask::Tags(_) => (
            tag_reliability(held_out),
            "how often a tag is true at each probability, with the number of tags over each bar; a bar of few says little",
        ),
        AnyTask::Regress(_) => (
            interval_reliability(coverages),
            "how often its intervals hold the true value, at each level that can be asked of them",
        ),
    };
    let caption = format!(
        "The first plot shows {shown}. The second shows its error if it answers only the least uncertain examples."
    );
    page.panels([reliability, errors_among_answers(task, held_out)], &caption)
}

fn class_reliability(held_out: &HeldOut) -> Result<Panel> {
    let labels: Vec<_> = held_out.truths.iter().map(|truth| truth.class()).collect();
    let bins = probabilities(&held_out.predictions)?.against(&labels)?.reliability(Binning::EqualWidth, 10)?;
    let middle_of_bin = |confidence: f64| ((10.0 * confidence).floor().min(9.0) + 0.5) / 10.0;
    let tops: Vec<_> = bins.iter().map(|bin| (middle_of_bin(bin.confidence), bin.accuracy)).collect();
    let counts = bins.iter().map(|bin| bin.count.to_string());
    let panel = Panel::new(
        "Is it as right as it says?",
        Axis::new("confidence", 0.0..1.0),
        Axis::new("share right", 0.0..1.08),
    );
    Ok(panel.bars("", 0, BAR_WIDTH, tops.clone()).guide("perfect", DIAGONAL).texts(tops.into_iter().zip(counts)))
}

fn tag_reliability(held_out: &HeldOut) -> Panel {
    let bins = tag_bins(held_out);
    let tops: Vec<_> = bins.iter().map(|&(middle, share, _)| (middle, share)).collect();
    let counts = bins.iter().map(|(_, _, count)| count.to_string());
    let across = Axis::new("probability of a tag", 0.0..1.0);
    let panel = Panel::new("Is it as right as it says?", across, Axis::new("share true", 0.0..1.08));
    panel.bars("", 0, BAR_WIDTH, tops.clone()).guide("perfect", DIAGONAL).texts(tops.into_iter().zip(counts))
}

fn interval_reliability(coverages: &[(f64, f64)]) -> Panel {
    let across = Axis::new("level asked for", 0.4..1.0);
    let panel = Panel::new("Do its intervals hold?", across, Axis::new("share that hold the truth", 0.0..1.08));
    let shares = coverages.iter().map(|&top| (top, format!("{:.0}%", 100.0 * top.1)));
    panel.bars("", 0, BAR_WIDTH, coverages.to_vec()).guide("perfect", [(0.4, 0.4), (1.0, 1.0)]).texts(shares)
}

fn errors_among_answers(task: &AnyTask, held_out: &HeldOut) -> Panel {
    let losses = held_out.losses_by_uncertainty();
    let is_classifier = task.names().is_some();
    let point = |percent: usize| {
        let answered = &losses[..(losses.len() * percent).div_ceil(100)];
        let mean_loss = answered.iter().sum::<f64>() / answered.len() as f64;
        (percent as f64 / 100.0, if is_classifier { mean_loss } else { mean_loss.sqrt() })
    };
    let curve: Vec<_> = (5..=100).map(point).collect();
    let risks = curve.iter().map(|&(_, risk)| risk).chain([0.0, if is_classifier { 0.01 } else { 0.0 }]);
    let up = Axis::around(if is_classifier { "share wrong" } else { "RMSE" }, risks);
    Panel::new("Errors among the answers", Axis::new("share answered", 0.0..1.0), up).line("", 1, curve)
}

/// Adds the errors of a regression, against its predictions and against their standard deviations.
pub(super) fn add_residuals(page: Report, held_out: &HeldOut) -> Result<Report> {
    let mut by_mean = Vec::new();
    let mut by_std = Vec::new();
    for (prediction, truth) in held_out.pairs().step_by(held_out.truths.len() / MOST_DOTS + 1) {
        if let Answer::Value { mean, std, .. } = prediction.answer {
            by_mean.push((mean, truth.number() - mean));
            by_std.push((std, truth.number() - mean));
        }
    }
    let panels = [
        residual_panel("By prediction", "prediction", &by_mean),
        residual_panel("By predicted spread", "predicted standard deviation", &by_std),
    ];
    let caption = "Errors should lie evenly about 0, and spread wider where the model says that it is less sure.";
    page.panels(panels, caption)
}

fn residual_panel(title: &str, x_label: &str, points: &[(f64, f64)]) -> Panel {
    let xs = || points.iter().map(|&(x, _)| x);
    let residuals = points.iter().map(|&(_, residual)| residual);
    let zero_line = [f64::min, f64::max].map(|extreme| (xs().reduce(extreme).unwrap_or_default(), 0.0));
    Panel::new(title, Axis::around(x_label, xs()), Axis::around("truth − prediction", residuals))
        .points("", 0, points.to_vec())
        .guide("", zero_line)
}

/// Collects the probabilities that a classifier predicted.
fn probabilities(predictions: &[Prediction]) -> Result<fseb_metrics::Predictions> {
    let rows = predictions.iter().flat_map(|prediction| prediction.answer.probabilities());
    let values: Vec<_> = rows.copied().collect();
    let table = ndarray::Array2::from_shape_vec((predictions.len(), values.len() / predictions.len()), values);
    Ok(fseb_metrics::Predictions::from_probabilities(table.expect("the predictions are of one model").view())?)
}
