//! The plots of a report.

use fseb_metrics::{Binning, Gaussians};
use fseb_report::{Axis, Figure, Panel, Report};
use ndarray::Array2;

use crate::model::manifest::Role;
use crate::scores::probabilities;
use crate::task::Task;
use crate::train::settle::Settled;
use crate::train::stopping::{Point, Record};
use crate::{Answer, Result};

/// The most dots of a scatter plot.
const DOTS: usize = 1000;
const DIAGONAL: [(f64, f64); 2] = [(0.0, 0.0), (1.0, 1.0)];

/// The mean, standard deviation and truth of each held-out row of a regression.
fn values(settled: &Settled) -> Vec<[f64; 3]> {
    let rows =
        settled.predictions.iter().zip(&settled.truths).filter_map(|(prediction, &truth)| match prediction.answer {
            Answer::Value { mean, std, .. } => Some([mean, std, truth]),
            Answer::Class { .. } => None,
        });
    rows.collect()
}

/// Reliability, and risk against coverage.
pub(super) fn trust(page: Report, settled: &Settled) -> Result<Report> {
    let classify = matches!(settled.task, Task::Classify { .. });
    let (reliability, caption) = if classify {
        let labels = Vec::from_iter(settled.truths.iter().map(|&class| class as usize));
        let bins = probabilities(&settled.predictions)?.against(&labels)?.reliability(Binning::EqualWidth, 10)?;
        let tops = Vec::from_iter(
            bins.iter().map(|bin| (((10.0 * bin.confidence).floor().min(9.0) + 0.5) / 10.0, bin.accuracy)),
        );
        let panel = Panel::new("Reliability", Axis::new("confidence", 0.0..1.0), Axis::new("share right", 0.0..1.08))
            .bars("", 0, 0.094, tops.clone())
            .guide("perfect", DIAGONAL)
            .texts(tops.into_iter().zip(bins.iter().map(|bin| bin.count.to_string())));
        (
            panel,
            "Left: how often it is right at each level of confidence, with the number of examples over each bar; a bar of few says little.",
        )
    } else {
        let rows = values(settled);
        let [means, stds, truths] =
            [0, 1, 2].map(|part| Array2::from_shape_fn((rows.len(), 1), |(row, _)| rows[row][part]));
        let gaussians = Gaussians::new(means.view(), stds.pow2().view())?;
        let scored = gaussians.against(truths.view())?;
        let level = |tenths| Ok((f64::from(tenths) / 10.0, scored.intervals(f64::from(tenths) / 10.0)?.coverage));
        let tops = (1..10).map(level).collect::<Result<Vec<_>>>()?;
        let counts = tops.iter().map(|&top| (top, format!("{:.0}", top.1 * rows.len() as f64)));
        let panel = Panel::new(
            "Reliability",
            Axis::new("level of the interval", 0.0..1.0),
            Axis::new("share within it", 0.0..1.08),
        );
        let caption = "Left: how many true values, of which the number is over each bar, lie within the Gaussian interval of each level.";
        (panel.bars("", 0, 0.094, tops.clone()).guide("perfect", DIAGONAL).texts(counts), caption)
    };

    let mut rows = Vec::from_iter(
        settled.predictions.iter().zip(&settled.truths).map(|(one, &truth)| (one.uncertainty, one.answer.loss(truth))),
    );
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let risk = |percent: usize| {
        let answered = &rows[..(rows.len() * percent).div_ceil(100)];
        let mean = answered.iter().map(|row| row.1).sum::<f64>() / answered.len() as f64;
        (percent as f64 / 100.0, if classify { mean } else { mean.sqrt() })
    };
    let curve = Vec::from_iter((5..=100).map(risk));
    let risks =
        Axis::around(if classify { "share wrong" } else { "RMSE" }, curve.iter().map(|point| point.1).chain([0.0]));
    let selective =
        Panel::new("Risk against coverage", Axis::new("share answered", 0.0..1.0), risks).line("", 1, curve);
    let caption = format!("{caption} Right: its error if it answers only the least uncertain examples.");
    Ok(page.figure(&Figure::new([reliability, selective]), &caption)?)
}

pub(super) fn residuals(page: Report, settled: &Settled) -> Result<Report> {
    let rows = Vec::from_iter(values(settled).into_iter().step_by(settled.truths.len() / DOTS + 1));
    let scatter = |title: &str, x: &str, of: fn(&[f64; 3]) -> f64| {
        let points = Vec::from_iter(rows.iter().map(|row| (of(row), row[2] - row[0])));
        let (across, up) = (points.iter().map(|point| point.0), points.iter().map(|point| point.1));
        let ends = [f64::min, f64::max].map(|end| (across.clone().reduce(end).unwrap_or_default(), 0.0));
        Panel::new(title, Axis::around(x, across), Axis::around("truth − prediction", up))
            .points("", 0, points.clone())
            .guide("", ends)
    };
    let panels = [
        scatter("By prediction", "prediction", |row| row[0]),
        scatter("By stated doubt", "predicted std", |row| row[1]),
    ];
    Ok(page.figure(
        &Figure::new(panels),
        "Errors should lie evenly about 0, and spread wider where the model says that it is less sure.",
    )?)
}

pub(super) fn learning(page: Report, curves: &[(Role, &[Record])]) -> Result<Report> {
    let points = || curves.iter().flat_map(|team| team.1).flat_map(|record| &record.curve);
    let panel = |title: &str, of: fn(&Point) -> f64, dots: bool| {
        let mut panel = Panel::new(
            title,
            Axis::around("step", points().map(|point| point.step as f64)),
            Axis::around("nats", points().map(of)),
        );
        for (colour, (role, records)) in curves.iter().enumerate() {
            let label = if curves.len() > 1 { format!("{} inputs", role.name()) } else { String::new() };
            for record in *records {
                panel = panel.line(&label, colour, record.curve.iter().map(|point| (point.step as f64, of(point))));
            }
        }
        let kept = curves
            .iter()
            .flat_map(|team| team.1)
            .filter_map(|record| record.curve.iter().find(|point| point.step == record.kept().step));
        if dots { panel.points("best step", 6, kept.map(|point| (point.step as f64, of(point)))) } else { panel }
    };
    let panels = [
        panel("Training loss", |point| point.training_loss, false),
        panel("Held-out NLL", |point| point.held_out_nll, true),
    ];
    let caption = "One line for each network. These curves chose the weights, so their lowest points are a little better than the scores above.";
    Ok(page.figure(&Figure::new(panels), caption)?)
}
