//! What each part of FS-EB contributes on FashionMNIST, and how simpler remedies compare.

use anyhow::Result;
use fseb_report::{Axis, Figure, Panel};

use super::fashion_mnist::{GREY_CIFAR, NOISE};
use super::{About, Experiment, FashionMnist};
use crate::captioned::Captioned;
use crate::classification::{ACCURACY, AUROC, ECE, NLL, SCALED_ECE, SCALED_NLL};
use crate::images::ImageSetup;
use crate::lines::{Line, differences};
use crate::method::Method;
use crate::results::Scores;
use crate::run::Run;
use crate::table::Column;

const SCALED_AUROC: Column = Column::percent("calibrated_ood_auroc", "Scaled AUROC %");

pub(crate) struct Ablation;

impl Experiment for Ablation {
    const ABOUT: &About = &About {
        name: "ablation",
        text: "The FashionMNIST experiment, with one thing changed in each row. The AUROC is against MNIST where no \
            other set is named. Scaled figures are after temperature scaling, so the first line also holds the baseline \
            of that name.",
        recipe: include_str!("../../recipes/ablation.toml"),
        columns: &[&[ACCURACY, NLL, ECE, AUROC, GREY_CIFAR, NOISE, SCALED_NLL, SCALED_ECE, SCALED_AUROC]],
        figures: sweeps,
        ..About::NONE
    };
    const CONTEXTS: &[&str] = FashionMnist::CONTEXTS;
    type Setup = ImageSetup;
    type Plot = ();
    type Runs = Self;

    fn run(run: &Run<ImageSetup>) -> Result<(Vec<Scores>, ())> {
        let (mut rows, ()) = FashionMnist::run(run)?;
        rows.iter_mut().for_each(|scores| drop(scores.remove("curves")));
        Ok((rows, ()))
    }
}

/// The scores against each of two settings, from the lines that differ from the first `eb-map` in that alone.
fn sweeps(lines: &[Line]) -> Vec<Captioned> {
    let Some(base) = lines.iter().find(|line| line.entry.method == Method::EB_MAP) else { return Vec::new() };
    let mut panels = Vec::new();
    for (key, label, radix) in
        [("strength", "log₁₀ of the strength", 10.0), ("context_points", "log₂ of the context points", 2.0)]
    {
        let is_on_sweep = |line: &&Line| {
            differences(&base.entry.settings, &line.entry.settings)
                .iter()
                .all(|(changed, _)| *changed == format!("prior.{key}"))
        };
        for column in [ACCURACY, ECE, AUROC] {
            let point = |line: &Line| {
                Some((
                    line.entry.settings["prior"][key].as_f64()?.log(radix),
                    column.factor * column.estimate(&line.rows)?.mean,
                ))
            };
            let mut points: Vec<_> = lines.iter().filter(is_on_sweep).filter_map(point).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (x, y) =
                (Axis::around(label, points.iter().map(|at| at.0)), Axis::around("%", points.iter().map(|at| at.1)));
            let panel = Panel::new(column.heading.trim_end_matches(" %"), x, y).line("", 0, points.clone());
            panels.extend((points.len() > 1).then(|| panel.points("", 0, points)));
        }
    }
    let caption = "eb-map against the strength of the prior, and against the context points of a step.";
    Vec::from_iter((!panels.is_empty()).then(|| Captioned { name: "sweeps", caption, figure: Figure::new(panels) }))
}
