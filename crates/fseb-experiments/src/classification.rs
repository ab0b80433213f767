//! The scores and plots that every classification experiment has.

use anyhow::Result;
use fseb_metrics::{Binning, Detection, Predictions, Uncertainty};
use fseb_report::{Axis, Figure, Panel};
use serde::{Deserialize, Serialize};

use crate::folder::Folder;
use crate::output::Captioned;
use crate::results::{Scores, scores_of};
use crate::run::Classified;
use crate::table::Column;

pub(crate) const ACCURACY: Column = Column::percent("accuracy", "Accuracy %");
pub(crate) const SELECTIVE_AUC: Column = Column::percent("selective_auc_paper", "Selective AUC %");
pub(crate) const NLL: Column = Column::number("nll", "NLL", 3);
pub(crate) const ECE: Column = Column::percent("ece", "ECE %");

type Curve = Vec<(f64, f64)>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Curves {
    reliability: Curve,
    risk: Curve,
    roc: Curve,
}

/// Scores predictions on labelled rows and on outside ones, and writes their logits into `folder`.
pub(crate) fn score(
    folder: Option<&Folder>,
    inside: &Classified,
    labels: &[usize],
    outside: &Classified,
) -> Result<(Scores, Curves)> {
    if let Some(folder) = folder {
        inside.save(&folder.path("logits.csv"), Some(labels))?;
        outside.save(&folder.path("logits-outside.csv"), None)?;
    }
    let (inside, outside) = (&inside.predictions, &outside.predictions);
    let (evaluation, detection) = (inside.against(labels)?, Detection::between(inside, outside, Uncertainty::Entropy)?);
    let mut scores = scores_of(evaluation.summary())?;
    for (key, score) in
        [("expected_entropy", Uncertainty::ExpectedEntropy), ("mutual_information", Uncertainty::MutualInformation)]
    {
        let mean =
            |of: &Predictions| of.uncertainty(score).map(|values| values.iter().sum::<f64>() / values.len() as f64);
        scores.extend([(key.into(), mean(inside)?.into()), (format!("ood_{key}"), mean(outside)?.into())]);
    }
    scores.insert("ood_n".into(), outside.probabilities().nrows().into());
    for (key, value) in
        [("ood_auroc", detection.auroc()), ("ood_aupr", detection.aupr()), ("ood_fpr95", detection.fpr95())]
    {
        scores.insert(key.into(), value.into());
    }
    let (risk, bins) = (evaluation.selective().risk_coverage(), evaluation.reliability(Binning::EqualMass, 10)?);
    let curves = Curves {
        reliability: thinned(bins.iter().map(|bin| (bin.confidence, bin.accuracy)).collect()),
        risk: thinned(risk.iter().map(|point| (point.coverage, 100.0 * point.risk)).collect()),
        roc: thinned(detection.roc()),
    };
    Ok((scores, curves))
}

/// About 100 points, evenly along the curve and to four decimals, the ends among them.
fn thinned(curve: Curve) -> Curve {
    let round = |value: f64| (value * 1e4).round() / 1e4;
    let points = curve.iter().step_by(curve.len() / 100 + 1).chain(curve.last());
    let mut points: Curve = points.map(|&(x, y)| (round(x), round(y))).collect();
    points.dedup();
    points
}

pub(crate) fn diagnostics<'a>(runs: impl Iterator<Item = (&'a str, &'a Curves)> + Clone) -> Captioned {
    let all = |curve: fn(&Curves) -> &Curve| runs.clone().flat_map(move |(_, curves)| curve(curves));
    let lowest = all(|curves| &curves.reliability).fold(0.9_f64, |lowest, &(x, y)| lowest.min(x).min(y)) - 0.02;
    let highest_risk = all(|curves| &curves.risk).fold(0.1_f64, |highest, point| highest.max(point.1));
    let unit = |label| Axis::new(label, -0.01..1.01);

    let mut reliability =
        Panel::new("Calibration", Axis::new("confidence", lowest..1.005), Axis::new("accuracy", lowest..1.005))
            .guide("", [(lowest, lowest), (1.0, 1.0)]);
    let errors = Axis::new("errors, %", -0.02 * highest_risk..1.1 * highest_risk);
    let mut risk = Panel::new("Abstaining by entropy", unit("share answered"), errors);
    let mut roc =
        Panel::new("Detecting outside inputs", unit("ordinary inputs flagged"), unit("outside inputs flagged"))
            .guide("", [(0.0, 0.0), (1.0, 1.0)]);
    for (colour, (name, curves)) in runs.enumerate() {
        reliability =
            reliability.line(name, colour, curves.reliability.clone()).points("", colour, curves.reliability.clone());
        risk = risk.line(name, colour, curves.risk.clone());
        roc = roc.line(name, colour, curves.roc.clone());
    }
    Captioned {
        name: "diagnostics",
        caption: "Left: accuracy against confidence, in ten bins of equal size; above the diagonal a model is too modest. \
                  Middle: the errors among the answers as the least certain inputs are declined. Right: the ROC curve \
                  of the entropy, whose area is the AUROC.",
        figure: Figure::new([reliability, risk, roc]),
    }
}
