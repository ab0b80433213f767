//! The paper's Figures 2 and 3. The runs of `cifar-10` take the scores, and this sets them out.

use std::iter::once;

use anyhow::{Result, ensure};
use fseb_datasets::Corruption;
use fseb_report::{Axis, Figure, Panel, Table};

use super::corrupted::KEY;
use super::{About, Cifar10, Experiment};
use crate::captioned::Captioned;
use crate::classification::{ACCURACY, ECE, NLL, SELECTIVE_AUC};
use crate::images::ImageSetup;
use crate::lines::Line;
use crate::results::{Row, Scores};
use crate::run::Run;
use crate::table::Column;

pub(crate) struct Cifar10C;

impl Experiment for Cifar10C {
    const ABOUT: &About = &About {
        name: "cifar-10-c",
        text: "The models of the CIFAR-10 experiment on corrupted test images (Hendrycks and Dietterich, 2019), as in \
            Figures 2 and 3 of the paper. The table gives means over the five severities, on the first of the test \
            images. A corruption that is marked as regenerated was made anew with the published parameters, since its \
            official file was not on the machine; frost and spatter cannot be, and are then left out. A star marks a \
            corruption whose like some line's context points have too.",
        recipe: Cifar10::ABOUT.recipe,
        columns: &[&[ACCURACY, SELECTIVE_AUC, NLL, ECE, Column::number("n", "Images", 0)]],
        figures,
        ..About::NONE
    };
    const CONTEXTS: &[&str] = Cifar10::CONTEXTS;
    type Setup = ImageSetup;
    type Plot = ();
    type Runs = Cifar10;

    fn run(run: &Run<ImageSetup>) -> Result<(Vec<Scores>, ())> {
        Cifar10::run(run)
    }

    fn rows(runs: Vec<Row>) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for mut run in runs {
            let parts: Vec<Scores> = run.scores.remove(KEY).map_or(Ok(Vec::new()), serde_json::from_value)?;
            rows.extend(parts.into_iter().map(|scores| Row { scores, ..run.clone() }));
        }
        ensure!(!rows.is_empty(), "no run scored any corruption; that takes setup.corrupted_images above 0");
        let marked: Vec<_> = rows
            .iter()
            .filter(|row| row.scores["in_contexts"] == true)
            .map(|row| row.scores["corruption"].clone())
            .collect();
        for Row { scores, .. } in &mut rows {
            let star = if marked.contains(&scores["corruption"]) { "*" } else { "" };
            let origin = if scores["regenerated"] == true { ", regenerated" } else { "" };
            let name = format!("{}{star}{origin}", scores["corruption"].as_str().unwrap_or_default());
            scores.insert("dataset".into(), name.into());
        }
        Ok(rows)
    }
}

/// A row for each corruption, with the accuracy and the selective AUC of each line of a CIFAR-10 experiment.
pub(crate) fn by_corruption(lines: &[Line]) -> Result<Table> {
    let of_line = |line: &Line| Cifar10C::rows(line.rows.iter().copied().cloned().collect());
    let columns = lines.iter().map(of_line).collect::<Result<Vec<_>>>()?;
    let mut names: Vec<_> = columns.iter().flatten().filter_map(|row| row.scores["corruption"].as_str()).collect();
    names.sort_unstable();
    names.dedup();

    let cell = |column: &[Row], name: &str| {
        let rows = Vec::from_iter(column.iter().filter(|row| row.scores["corruption"] == name));
        let means = ACCURACY.estimate(&rows).zip(SELECTIVE_AUC.estimate(&rows));
        means.map_or("–".into(), |(accuracy, auc)| format!("{:.1} / {:.1}", 100.0 * accuracy.mean, 100.0 * auc.mean))
    };
    let row = |name: &str| once(name.to_owned()).chain(columns.iter().map(|column| cell(column, name))).collect();
    let header = once("Corruption".to_owned()).chain(lines.iter().map(|line| line.entry.title()));
    Ok(Table { header: header.collect(), rows: names.into_iter().map(row).collect() })
}

fn figures(lines: &[Line]) -> Vec<Captioned> {
    let mut names: Vec<&str> = Vec::new();
    for name in lines.iter().flat_map(|line| &line.rows).filter_map(|row| row.dataset()) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    let panel = |name: &str, column: Column| {
        let curve = |line: &Line| {
            let point = |severity: f64| {
                let is_here = |row: &&Row| row.dataset() == Some(name) && row.number("severity") == Some(severity);
                Some((
                    severity,
                    column.factor * column.estimate(&Vec::from_iter(line.rows.iter().copied().filter(is_here)))?.mean,
                ))
            };
            Vec::from_iter((1..=Corruption::SEVERITIES).filter_map(|severity| point(severity as f64)))
        };
        let curves: Vec<_> = lines.iter().map(curve).collect();
        let y = Axis::around(column.heading, curves.iter().flatten().map(|point| point.1));
        let empty = Panel::new(name, Axis::new("severity", 0.8..5.2), y);
        lines.iter().zip(curves).enumerate().fold(empty, |panel, (colour, (line, curve))| {
            panel.line(&line.entry.short_title(lines), colour, curve.clone()).points("", colour, curve)
        })
    };
    let figure = |column| Figure::new(names.iter().map(|name| panel(name, column)));
    vec![
        Captioned {
            name: "accuracy",
            caption: "Accuracy against the severity of each corruption.",
            figure: figure(ACCURACY),
        },
        Captioned { name: "selective", caption: "The same for the selective AUC.", figure: figure(SELECTIVE_AUC) },
    ]
}
