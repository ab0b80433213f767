//! The paper's Figure 1.

use anyhow::Result;
use fseb_data::{Rows, Standardiser};
use fseb_datasets::two_moons;
use fseb_objectives::Categorical;
use fseb_report::{Axis, Figure, Panel};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{About, Experiment};
use crate::captioned::Captioned;
use crate::classification::{self, ACCURACY, ECE, NLL, SELECTIVE_AUC, Trial};
use crate::classifier::{Classifier, Known, unchanged};
use crate::contexts::TableContexts;
use crate::results::Scores;
use crate::run::{Problem, Run};
use crate::settings::{MlpSettings, ScoreOn};
use crate::table::Column;

/// The grid spans ±`REACH` in standardised inputs, with `SIDE` points along each axis.
const REACH: f32 = 5.0;
const SIDE: usize = 101;
/// A point of the grid is far if no training point is within this distance.
const NEAR: f32 = 1.0;
const TEST_POINTS: usize = 2000;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TwoMoons {
    score_on: ScoreOn,
    points: usize,
    noise: f32,
    network: MlpSettings,
    contexts: TableContexts,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Plot {
    /// The training points of each class.
    train: [Vec<(f64, f64)>; 2],
    /// The probability of class 1 on the grid, row by row.
    surface: Vec<f64>,
}

impl Experiment for TwoMoons {
    const ABOUT: &About = &About {
        name: "two-moons",
        text: "Two classes in the plane, as in Figure 1 of the paper. The scores are on fresh points from the \
            same moons. The outside inputs are the points of a grid over [−5, 5]², in standardised inputs, that lie more \
            than 1 from every training point.",
        recipe: include_str!("../../recipes/two-moons.toml"),
        columns: &[&[ACCURACY, SELECTIVE_AUC, NLL, ECE, Column::percent("ood_auroc", "AUROC far %")]],
        figures: classification::figures,
        ..About::NONE
    };
    type Setup = Self;
    type Runs = Self;
    type Plot = Plot;

    fn run(run: &Run<Self>) -> Result<(Vec<Scores>, Plot)> {
        let setup = &run.settings.setup;
        let data_seed = setup.score_on.data_seed(run.seed);
        let train = two_moons(setup.points, setup.noise, data_seed)?;
        let test = two_moons(TEST_POINTS, setup.noise, data_seed.fork("held out", 0))?;
        let standardiser = Standardiser::fit(train.inputs().view())?;
        let train = train.with_inputs(standardiser.standardise(train.inputs().clone())?)?;

        let fitted = run.fit(&Problem {
            model: &|seed| setup.network.init(2, 2, seed, run.device),
            likelihood: Categorical,
            data: &train,
            contexts: &|| setup.contexts.sampler(&run.settings.context, &train.shared_inputs()),
        })?;

        let coordinate = |index: usize| REACH * (2.0 * index as f32 / (SIDE - 1) as f32 - 1.0);
        let grid = Array2::from_shape_fn((SIDE * SIDE, 2), |(row, axis)| coordinate([row % SIDE, row / SIDE][axis]));
        let is_far = |&row: &usize| {
            train.inputs().outer_iter().all(|point| (point[0] - grid[[row, 0]]).hypot(point[1] - grid[[row, 1]]) > NEAR)
        };
        let far = grid.take_rows(&(0..grid.nrows()).filter(is_far).collect::<Vec<_>>())?;
        let classifier = Classifier::new(run, fitted, unchanged, &Known { train: &train, calibration: None })?;
        let held = &test.with_inputs(standardiser.standardise(test.inputs().clone())?)?;
        let trial = Trial { held, outside: Some(&far), others: &[], calibration: None };
        let scores = classification::score(&classifier, &trial, run.folder)?;
        let surface = classifier.classify(&grid)?.predictions.probabilities().column(1).to_vec();
        let train = [0, 1].map(|class| {
            let members = train.inputs().outer_iter().zip(train.targets()).filter(|&(_, &label)| label == class);
            members.map(|(point, _)| (point[0].into(), point[1].into())).collect()
        });
        Ok((vec![scores], Plot { train, surface }))
    }

    fn plots(runs: &[(String, Plot)]) -> Vec<Captioned> {
        let panel = |(name, Plot { train, surface }): &(String, Plot)| {
            let axis = |label| Axis::new(label, -f64::from(REACH)..f64::from(REACH));
            let surface = Array2::from_shape_vec((SIDE, SIDE), surface.clone()).unwrap_or_default();
            (0..2).fold(Panel::new(name, axis("x₁"), axis("x₂")).surface(surface), |panel, class| {
                panel.points(&format!("class {class}"), class, train[class].clone())
            })
        };
        let surfaces = |name, caption, runs: &[_]| Captioned {
            name,
            caption,
            figure: Figure::new(runs.iter().map(panel)).with_colour_bar("probability of class 1"),
        };
        let caption =
            "The predicted probability of class 1 over the plane, with the training points. White is “I don't know”.";
        let (first, others) = runs.split_at(runs.len().min(2));
        let mut figures = vec![surfaces("figure-1", caption, first)];
        figures
            .extend((!others.is_empty()).then(|| surfaces("other-methods", "The same for the other methods.", others)));
        figures
    }
}
