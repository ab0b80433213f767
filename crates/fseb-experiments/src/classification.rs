//! The scores and plots that every classification experiment has.

use anyhow::Result;
use fseb_data::{Dataset, Source};
use fseb_metrics::{Binning, Detection, Predictions, Uncertainty};
use fseb_objectives::Network;
use fseb_report::{Axis, Figure, Panel};
use serde::{Deserialize, Serialize};

use crate::captioned::Captioned;
use crate::classifier::{Classified, Classifier};
use crate::contexts::Host;
use crate::cost::Stopwatch;
use crate::folder::Folder;
use crate::lines::Line;
use crate::results::{Scores, scores_of};
use crate::table::Column;

pub(crate) const ACCURACY: Column = Column::percent("accuracy", "Accuracy %");
pub(crate) const SELECTIVE_AUC: Column = Column::percent("selective_auc_paper", "Selective AUC %");
pub(crate) const NLL: Column = Column::number("nll", "NLL", 3);
pub(crate) const ECE: Column = Column::percent("ece", "ECE %");
pub(crate) const AUROC: Column = Column::percent("ood_auroc", "AUROC %");
/// Those of the paper's tables.
pub(crate) const COLUMNS: &[Column] = &[ACCURACY, SELECTIVE_AUC, NLL, ECE, AUROC];
pub(crate) const SCALED_NLL: Column = Column::number("calibrated_nll", "Scaled NLL", 3);
pub(crate) const SCALED_ECE: Column = Column::percent("calibrated_ece", "Scaled ECE %");

const CURVES: &str = "curves";

type Curve = Vec<(f64, f64)>;

#[derive(Serialize, Deserialize)]
struct Curves {
    reliability: Curve,
    risk: Curve,
    roc: Curve,
}

/// What a classifier is scored on.
pub(crate) struct Trial<'a, X> {
    /// The test or validation examples.
    pub held: &'a Dataset<X>,
    /// Those of `ood_auroc`.
    pub outside: Option<&'a X>,
    /// More outside inputs, each with the key of its AUROC.
    pub others: &'a [(&'static str, X)],
    /// If there are such examples, the scores are also given after temperature scaling on them.
    pub calibration: Option<&'a Dataset<X>>,
}

/// Scores a classifier, and writes its logits into `folder`.
pub(crate) fn score<N: Network>(
    classifier: &Classifier<N>,
    trial: &Trial<Host<N>>,
    folder: Option<&Folder>,
) -> Result<Scores> {
    let labels = trial.held.targets();
    let stopwatch = Stopwatch::start();
    let inside = classifier.classify(trial.held.inputs())?;
    let cost = stopwatch.elapsed().per_thousand(trial.held.examples());
    let outside = trial.outside.map(|outside| classifier.classify(outside)).transpose()?;
    if let Some(folder) = folder {
        inside.save(&folder.path("logits.csv"), Some(labels))?;
        outside.iter().try_for_each(|outside| outside.save(&folder.path("logits-outside.csv"), None))?;
    }

    let evaluation = inside.predictions.against(labels)?;
    let mut scores = scores_of(evaluation.summary())?;
    cost.add_to(&mut scores, "predict");
    scores.extend(parts_of_entropy(&inside.predictions, "")?);
    let detection_of = |outside: &Classified| Detection::new(&inside.unfamiliarity, &outside.unfamiliarity);
    let mut roc = Curve::new();
    if let Some(outside) = &outside {
        let detection = detection_of(outside)?;
        scores.extend(parts_of_entropy(&outside.predictions, "ood_")?);
        scores.insert("ood_n".into(), outside.unfamiliarity.len().into());
        scores.insert("ood_auroc".into(), detection.auroc().into());
        scores.insert("ood_aupr".into(), detection.aupr().into());
        scores.insert("ood_fpr95".into(), detection.fpr95().into());
        roc = thinned(detection.roc());
    }
    for (key, other) in trial.others {
        scores.insert((*key).into(), detection_of(&classifier.classify(other)?)?.auroc().into());
    }
    if let Some(calibration) = trial.calibration {
        let found = classifier.classify(calibration.inputs())?.predictions;
        let temperature = found.against(calibration.targets())?.temperature();
        scores.extend(scaled_scores(temperature, &inside, labels, outside.as_ref())?);
    }

    let (risk, bins) = (evaluation.selective().risk_coverage(), evaluation.reliability(Binning::EqualMass, 10)?);
    let curves = Curves {
        reliability: thinned(bins.iter().map(|bin| (bin.confidence, bin.accuracy)).collect()),
        risk: thinned(risk.iter().map(|point| (point.coverage, 100.0 * point.risk)).collect()),
        roc,
    };
    scores.insert(CURVES.into(), serde_json::to_value(curves)?);
    Ok(classifier.fitted.with_facts(scores))
}

/// The means of the two parts of the entropy.
fn parts_of_entropy(predictions: &Predictions, prefix: &str) -> Result<Scores> {
    let parts =
        [("expected_entropy", Uncertainty::ExpectedEntropy), ("mutual_information", Uncertainty::MutualInformation)];
    let mean = |(key, part)| {
        let values = predictions.uncertainty(part)?;
        Ok((format!("{prefix}{key}"), (values.iter().sum::<f64>() / values.len() as f64).into()))
    };
    parts.into_iter().map(mean).collect()
}

fn scaled_scores(
    temperature: f64,
    inside: &Classified,
    labels: &[usize],
    outside: Option<&Classified>,
) -> Result<Scores> {
    let inside = inside.predictions.with_temperature(temperature)?;
    let mut scores = scores_of(inside.against(labels)?.summary())?;
    scores.retain(|key, _| key != "n" && key != "accuracy");
    scores.insert("temperature".into(), temperature.into());
    if let Some(outside) = outside {
        let outside = outside.predictions.with_temperature(temperature)?;
        scores.insert("ood_auroc".into(), Detection::between(&inside, &outside, Uncertainty::Entropy)?.auroc().into());
    }
    Ok(scores.into_iter().map(|(key, value)| (format!("calibrated_{key}"), value)).collect())
}

/// About 100 points, evenly along the curve and to four decimals, the ends among them.
fn thinned(curve: Curve) -> Curve {
    let round = |value: f64| (value * 1e4).round() / 1e4;
    let points = curve.iter().step_by(curve.len() / 100 + 1).chain(curve.last());
    let mut points: Curve = points.map(|&(x, y)| (round(x), round(y))).collect();
    points.dedup();
    points
}

/// The curves of the first seed of each line.
pub(crate) fn figures(lines: &[Line]) -> Vec<Captioned> {
    let curves = |line: &Line| {
        Some((line.entry.short_title(lines), Curves::deserialize(line.rows[0].scores.get(CURVES)?).ok()?))
    };
    let curves: Vec<_> = lines.iter().filter_map(curves).collect();
    vec![diagnostics(curves.iter().map(|(title, curves)| (title.as_str(), curves)))]
}

fn diagnostics<'a>(runs: impl Iterator<Item = (&'a str, &'a Curves)> + Clone) -> Captioned {
    let all = |curve: fn(&Curves) -> &Curve| runs.clone().flat_map(move |(_, curves)| curve(curves));
    let lowest = all(|curves| &curves.reliability).fold(0.9_f64, |lowest, &(x, y)| lowest.min(x).min(y)) - 0.02;
    let highest_risk = all(|curves| &curves.risk).fold(0.1_f64, |highest, point| highest.max(point.1));
    let has_outside = all(|curves| &curves.roc).next().is_some();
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
        caption: "Accuracy against confidence, in ten bins of equal size; errors as the least certain inputs are declined; \
                  and the ROC curve for any outside set.",
        figure: Figure::new([reliability, risk].into_iter().chain(has_outside.then_some(roc))),
    }
}
