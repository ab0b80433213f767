//! Unseen classes and inputs far out of range, on a real table.

use anyhow::Result;
use fseb_data::{Seed, Source, Standardiser};
use fseb_objectives::Categorical;
use fseb_report::{Axis, Figure, Panel};
use serde::{Deserialize, Serialize};

use super::{About, Experiment};
use crate::captioned::Captioned;
use crate::classification::{self, ACCURACY, ECE, NLL, Trial};
use crate::classifier::{Classifier, Known, unchanged};
use crate::contexts::TableContexts;
use crate::results::Scores;
use crate::run::{Problem, Run};
use crate::settings::{MlpSettings, ScoreOn};
use crate::table::Column;

/// Digits below this are trained on.
const KNOWN: usize = 7;
const PIXELS: usize = 64;
const HELD_OUT: f64 = 0.3;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Digits {
    score_on: ScoreOn,
    network: MlpSettings,
    contexts: TableContexts,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Plot {
    /// Of the known digits, the unseen ones and those multiplied by ten.
    entropies: [Vec<f64>; 3],
}

impl Experiment for Digits {
    const ABOUT: &About = &About {
        name: "digits",
        text: "The 8×8 handwritten digits of Alpaydin and Kaynak (UCI, CC BY 4.0), as a table of 64 columns. The \
            network learns the digits 0–6, and is scored on 30% of the rows. The outside inputs are the unseen digits 7–9 \
            among those rows and, apart from that, their known digits with every value multiplied by ten.",
        recipe: include_str!("../../recipes/digits.toml"),
        columns: &[&[
            ACCURACY,
            NLL,
            ECE,
            Column::percent("ood_auroc", "AUROC 7–9 %"),
            Column::percent("times_ten_auroc", "AUROC ×10 %"),
        ]],
        figures: classification::figures,
        ..About::NONE
    };
    type Setup = Self;
    type Runs = Self;
    type Plot = Plot;

    fn run(run: &Run<Self>) -> Result<(Vec<Scores>, Plot)> {
        let (setup, digits) = (&run.settings.setup, fseb_datasets::digits()?);
        let table = digits.with_inputs(digits.inputs().to_shape((digits.examples(), PIXELS))?.into_owned())?;
        // The test rows are the same for every seed, so that no validation run ever sees one.
        let (mut train, mut held) = table.split_stratified(HELD_OUT, Seed::new(0))?;
        if setup.score_on == ScoreOn::Validation {
            (train, held) = train.split_stratified(HELD_OUT, run.seed.fork("validation", 0))?;
        }
        let train = train.filter_classes(|digit| digit < KNOWN)?;
        let (known, unseen) =
            (held.filter_classes(|digit| digit < KNOWN)?, held.filter_classes(|digit| digit >= KNOWN)?);
        let standardiser = Standardiser::fit_jointly(train.inputs().view())?;
        let train = train.with_inputs(standardiser.standardise(train.inputs().clone())?)?;

        let fitted = run.fit(&Problem {
            model: &|seed| setup.network.init(PIXELS, KNOWN, seed, run.device),
            likelihood: Categorical,
            data: &train,
            contexts: &|| setup.contexts.sampler(&run.settings.context, &train.shared_inputs()),
        })?;

        let classifier = Classifier::new(run, fitted, unchanged, &Known { train: &train, calibration: None })?;
        let held = &known.with_inputs(standardiser.standardise(known.inputs().clone())?)?;
        let unseen = &standardiser.standardise(unseen.inputs().clone())?;
        let others = &[("times_ten_auroc", standardiser.standardise(known.inputs() * 10.0)?)];
        let trial = Trial { held, outside: Some(unseen), others, calibration: None };
        let scores = classification::score(&classifier, &trial, run.folder)?;
        let entropy = |inputs| classifier.classify(inputs).map(|found| found.predictions.entropy());
        let entropies = [entropy(held.inputs())?, entropy(unseen)?, entropy(&others[0].1)?];
        Ok((vec![scores], Plot { entropies }))
    }

    fn plots(runs: &[(String, Plot)]) -> Vec<Captioned> {
        let panel = |(name, plot): &(String, Plot)| {
            let empty = Panel::new(
                name,
                Axis::new("entropy, nats", -0.02..2.0),
                Axis::new("share of inputs at or below", -0.01..1.01),
            );
            let sets =
                ["digits 0–6", "digits 7–9", "digits 0–6, times ten"].into_iter().zip(&plot.entropies).enumerate();
            sets.fold(empty, |panel, (colour, (label, entropies))| {
                let below = |level| {
                    entropies.iter().filter(|&&entropy| entropy <= level).count() as f64 / entropies.len() as f64
                };
                panel.line(
                    label,
                    colour,
                    (-1..=200).map(|step| f64::from(step) / 100.0).map(|level| (level, below(level))),
                )
            })
        };
        let entropies = Captioned {
            name: "entropy",
            caption: "How the predictive entropy is distributed. Known digits should lie to the left, and the others to \
                      the right, near ln 7 = 1.95.",
            figure: Figure::new(runs.iter().map(panel)),
        };
        vec![entropies]
    }
}
