//! The regression benchmark on which deep ensembles and MC dropout were published.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use fseb_data::Source;
use fseb_datasets::Uci as Set;
use fseb_report::Figure;
use fseb_train::in_parallel;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{About, Experiment};
use crate::captioned::Captioned;
use crate::contexts::TableContexts;
use crate::regression::{self, Coverage, LEVELS, Regressor, Table, Variance};
use crate::results::Scores;
use crate::run::Run;
use crate::settings::{MlpSettings, ScoreOn};

/// How far one column of an outside row is moved, in its standard deviations.
const SHIFT: f64 = 8.0;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Uci {
    score_on: ScoreOn,
    datasets: Vec<String>,
    splits: NonZeroUsize,
    /// The share of the training rows that is held out to rescale the variance.
    calibration_share: f64,
    network: MlpSettings,
    contexts: TableContexts,
    variance: Variance,
}

impl Experiment for Uci {
    const ABOUT: &About = &About {
        name: "uci",
        text: "Four regression tables on their standard splits, with one recipe for all: concrete (Yeh), energy \
            (Tsanas and Xifara), kin8nm (Ghahramani) and red wine (Cortez et al.). A part of each split's training rows is \
            held out to rescale the variance. The outside inputs are the test rows with one column moved by 8 standard \
            deviations, and are ranked by the predicted variance.",
        recipe: include_str!("../../recipes/uci.toml"),
        columns: &[regression::COLUMNS],
        ..About::NONE
    };
    type Setup = Self;
    type Runs = Self;
    /// For each data set, the mean over its splits.
    type Plot = Vec<(String, Coverage)>;

    fn run(run: &Run<Self>) -> Result<(Vec<Scores>, Self::Plot)> {
        let setup = &run.settings.setup;
        let load = |name: &String| {
            let names = || Set::ALL.iter().map(Set::to_string).collect::<Vec<_>>().join(", ");
            let set = Set::ALL.iter().find(|set| set.to_string() == *name);
            let set = *set.with_context(|| format!("there is no table {name:?}; choose from {}", names()))?;
            Ok((set, set.load(run.store)?))
        };
        let tables = setup.datasets.iter().map(load).collect::<Result<Vec<_>>>()?;
        ensure!(!tables.is_empty(), "setup.datasets names no table");
        run.bar.repeat(tables.len() * setup.splits.get());

        // The processes of a cluster must train in one order.
        let workers = if run.cluster.ranks() == 1 { rayon::current_num_threads() } else { 1 };
        let (mut rows, mut plot) = (Vec::new(), Vec::new());
        for (set, table) in tables {
            let splits = Set::splits(table.examples()).take(setup.splits.get());
            let outcomes = in_parallel(splits, workers, |index, (train, test)| {
                // These networks are too small to gain much from threads, so the splits get one each.
                let part = &format!("{set}-{index}-");
                let run = Run { seed: run.seed.fork("split", index), part, threads: Some(NonZeroUsize::MIN), ..*run };
                let outcome = run_split(&run, table.select(&train)?, table.select(&test)?);
                let (mut scores, coverage) = outcome.with_context(|| format!("{set}, split {index}"))?;
                scores.extend([("dataset".into(), set.to_string().into()), ("split".into(), index.into())]);
                Ok((scores, coverage))
            });
            let outcomes = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
            let mean = |level| {
                outcomes.iter().map(|(_, coverage): &(_, Coverage)| coverage[level]).sum::<f64>()
                    / outcomes.len() as f64
            };
            plot.push((set.to_string(), (0..LEVELS.len()).map(mean).collect()));
            rows.extend(outcomes.into_iter().map(|(scores, _)| scores));
        }
        Ok((rows, plot))
    }

    fn plots(runs: &[(String, Self::Plot)]) -> Vec<Captioned> {
        let panel = |set: &Set| {
            let curves = runs.iter().enumerate().filter_map(|(colour, (name, plot))| {
                Some((name.as_str(), colour, &plot.iter().find(|(known, _)| *known == set.to_string())?.1))
            });
            let mut curves = curves.peekable();
            curves.peek()?;
            Some(regression::coverage_panel(&set.to_string(), curves))
        };
        let caption = "The share of test targets that an interval covers against the share that it promises, after \
                       rescaling, as a mean over the splits.";
        vec![Captioned { name: "coverage", caption, figure: Figure::new(Set::ALL.iter().filter_map(panel)) }]
    }
}

fn run_split(run: &Run<Uci>, mut train: Table, mut held: Table) -> Result<(Scores, Coverage)> {
    let setup = &run.settings.setup;
    if setup.score_on == ScoreOn::Validation {
        (train, held) = train.split(0.1, run.seed.fork("validation", 0))?;
    }
    let (train, calibration) = train.split(setup.calibration_share, run.seed.fork("calibration", 0))?;
    let regressor = Regressor::fit(run, (&setup.network, &setup.contexts, setup.variance), &train)?;

    let (mut moved, std, mut stream) = (held.inputs().clone(), regressor.inputs.std(), run.seed.stream("moved column"));
    for mut row in moved.outer_iter_mut() {
        let column = stream.random_range(0..row.len());
        row[column] += (std[column] * if stream.random() { SHIFT } else { -SHIFT }) as f32;
    }
    regressor.score(&calibration, &held, Some(&moved))
}
