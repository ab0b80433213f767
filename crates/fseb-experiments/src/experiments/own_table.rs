//! The methods on a user's table.

use anyhow::{Context, Result, ensure};
use fseb_data::{Dataset, Rows, Seed, folds};
use fseb_inputs::Encoding;
use fseb_objectives::Categorical;
use fseb_prepare::Log;
use fseb_report::Figure;
use fseb_table::Series;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{About, Experiment};
use crate::captioned::Captioned;
use crate::classification::{self, SCALED_ECE, SCALED_NLL, Trial};
use crate::classifier::{Classifier, Known, unchanged};
use crate::contexts::TableContexts;
use crate::own_data::OwnData;
use crate::regression::{self, Coverage, Regressor, Variance};
use crate::results::Scores;
use crate::run::{Problem, Run};
use crate::settings::{MlpSettings, ScoreOn};

const TEXT: &str = "A table of your own. A fifth of its rows are the test rows, which are the same for every seed, and a \
    validation run is scored on another fifth. An eighth of the others is set aside to calibrate on. Copies of a row stay on \
    one side of each split.";
const SCORED_ONE_IN: usize = 5;
const CALIBRATED_ONE_IN: usize = 8;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TableSetup {
    score_on: ScoreOn,
    data: OwnData,
    network: MlpSettings,
    contexts: TableContexts,
    /// Only a table of numbers has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    variance: Option<Variance>,
}

/// The rows of a run, as the inputs of a network. A truth is a number, or the index of a class.
struct Parts<Y> {
    train: Dataset<Array2<f32>, Y>,
    calibration: Dataset<Array2<f32>, Y>,
    held: Dataset<Array2<f32>, Y>,
    outside: Option<Array2<f32>>,
    classes: usize,
}

impl<Y: Rows> Parts<Y> {
    fn read(run: &Run<TableSetup>, targets_of: impl Fn(Vec<f64>) -> Y) -> Result<Self> {
        let (setup, silent) = (&run.settings.setup, &Log::default());
        let mut table = setup.data.table(silent)?;
        let plan = table.split(Seed::new(0), silent)?;
        // This gives the rest of these rows, and then about one in so many of them.
        let split = |rows: &[usize], one_in: usize, seed: Seed| -> Result<[Vec<usize>; 2]> {
            let fold_of = folds(&plan.groups.take_rows(rows)?, &plan.strata.take_rows(rows)?, one_in, seed)?;
            // The first fold has the largest group, and the last ones may be empty.
            let last = fold_of.iter().copied().max().filter(|&last| last > 0).context("the table has too few rows")?;
            let side = |is_held| rows.iter().zip(&fold_of).filter(move |pair| (*pair.1 == last) == is_held);
            Ok([false, true].map(|is_held| side(is_held).map(|pair| *pair.0).collect()))
        };
        let [mut rest, mut held] = split(&Vec::from_iter(0..table.columns.rows()), SCORED_ONE_IN, Seed::new(0))?;
        if setup.score_on == ScoreOn::Validation {
            [rest, held] = split(&rest, SCORED_ONE_IN - 1, Seed::new(0))?;
        }
        let [train, calibration] = split(&rest, CALIBRATED_ONE_IN, run.seed.fork("calibration", 0))?;

        let plan = plan.clone().holding_out(|row| train.binary_search(&row).is_err(), run.seed)?;
        let schema = table.schema(&plan, silent);
        ensure!(!schema.features.is_empty(), "the table has only text, which this experiment does not read");
        let encode = |values: &[_], rows| schema.expand(schema.compact(values, rows).view(), Encoding::Plain);
        let inputs = encode(&table.input_values(), table.columns.rows());
        let all = Dataset::new(inputs, targets_of(table.columns.target.truths.clone()))?;
        let outside = table.columns.outside.as_ref().filter(|_| setup.score_on == ScoreOn::Test);
        Ok(Self {
            train: all.select(plan.training())?,
            calibration: all.select(&calibration)?,
            held: all.select(&held)?,
            outside: outside
                .map(|frame| encode(&Vec::from_iter(frame.columns().iter().map(Series::values)), frame.rows())),
            classes: table.columns.target.classes.as_ref().map_or(0, Vec::len),
        })
    }
}

/// A table whose target is a class.
pub(crate) struct Own;

impl Experiment for Own {
    const ABOUT: &About = &About {
        name: "own",
        text: TEXT,
        recipe: include_str!("../../recipes/own.toml"),
        columns: &[classification::COLUMNS, &[SCALED_NLL, SCALED_ECE]],
        figures: classification::figures,
        ..About::NONE
    };
    type Setup = TableSetup;
    type Plot = ();
    type Runs = Self;

    fn run(run: &Run<TableSetup>) -> Result<(Vec<Scores>, ())> {
        let setup = &run.settings.setup;
        let Parts { train, calibration, held, outside, classes } =
            &Parts::read(run, |truths| Vec::from_iter(truths.into_iter().map(|class| class as usize)))?;
        let fitted = run.fit(&Problem {
            model: &|seed| setup.network.init(train.inputs().ncols(), *classes, seed, run.device),
            likelihood: Categorical,
            data: train,
            contexts: &|| setup.contexts.sampler(&run.settings.context, &train.shared_inputs()),
        })?;
        let classifier = Classifier::new(run, fitted, unchanged, &Known { train, calibration: Some(calibration) })?;
        let trial = Trial { held, outside: outside.as_ref(), others: &[], calibration: Some(calibration) };
        Ok((vec![classification::score(&classifier, &trial, run.folder)?], ()))
    }
}

/// A table whose target is a number.
pub(crate) struct OwnNumbers;

impl Experiment for OwnNumbers {
    const ABOUT: &About = &About {
        name: "own",
        text: TEXT,
        recipe: include_str!("../../recipes/own-numbers.toml"),
        columns: &[regression::COLUMNS],
        ..About::NONE
    };
    type Setup = TableSetup;
    type Plot = Coverage;
    type Runs = Self;

    fn run(run: &Run<TableSetup>) -> Result<(Vec<Scores>, Coverage)> {
        let setup = &run.settings.setup;
        let as_column = |truths: Vec<f64>| Array2::from_shape_fn((truths.len(), 1), |(row, _)| truths[row] as f32);
        let Parts { train, calibration, held, outside, .. } = Parts::read(run, as_column)?;
        let variance = setup.variance.context("a target of numbers needs setup.variance")?;
        let regressor = Regressor::fit(run, (&setup.network, &setup.contexts, variance), &train)?;
        let (scores, coverage) = regressor.score(&calibration, &held, outside.as_ref())?;
        Ok((vec![scores], coverage))
    }

    fn plots(runs: &[(String, Coverage)]) -> Vec<Captioned> {
        let curves = runs.iter().enumerate().map(|(colour, (name, coverage))| (name.as_str(), colour, coverage));
        let figure = Figure::new([regression::coverage_panel("Intervals", curves)]);
        let caption =
            "The share of test targets that an interval covers against the share that it promises, after rescaling.";
        vec![Captioned { name: "coverage", caption, figure }]
    }
}
