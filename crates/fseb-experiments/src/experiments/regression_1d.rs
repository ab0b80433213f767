//! A curve with a gap: does the band widen where there is no data?

use anyhow::Result;
use fseb_datasets::{CURVE_PIECES, gapped_curve};
use fseb_metrics::Detection;
use fseb_report::{Axis, Figure, Panel};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{About, Experiment};
use crate::captioned::Captioned;
use crate::classification::NLL;
use crate::contexts::TableContexts;
use crate::regression::{RMSE, Regressor, Variance};
use crate::results::{Scores, scores_of};
use crate::run::Run;
use crate::settings::{MlpSettings, ScoreOn};
use crate::table::Column;

/// The grid spans ±`REACH`.
const REACH: f32 = 6.0;
const GRID_POINTS: usize = 481;
/// A point is away from the data if it is further than this from both pieces.
const NEAR: f32 = 0.5;
const TEST_POINTS: usize = 2000;
const LEVEL: f64 = 0.9;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Regression1d {
    score_on: ScoreOn,
    points: usize,
    noise: f32,
    network: MlpSettings,
    contexts: TableContexts,
    variance: Variance,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Plot {
    train: Vec<(f64, f64)>,
    /// `x`, and the band's low end, mean and high end there.
    band: Vec<[f64; 4]>,
}

impl Experiment for Regression1d {
    const ABOUT: &About = &About {
        name: "regression-1d",
        text: "A noisy curve with data on [−3, −1] and [1, 3] alone. The scores are on fresh points from those \
            pieces. The last two columns give the mean width of the 90% band in the gap, |x| < 0.5, and beyond the data, \
            3.5 < |x| ≤ 6, as multiples of its width on the data.",
        recipe: include_str!("../../recipes/regression-1d.toml"),
        columns: &[&[
            RMSE,
            NLL,
            Column::number("crps", "CRPS", 3),
            Column::percent("coverage", "In 90% band, %"),
            Column::number("gap_width_ratio", "Width in gap", 1),
            Column::number("beyond_width_ratio", "Width beyond", 1),
        ]],
        ..About::NONE
    };
    type Setup = Self;
    type Runs = Self;
    type Plot = Plot;

    fn run(run: &Run<Self>) -> Result<(Vec<Scores>, Plot)> {
        let setup = &run.settings.setup;
        let data_seed = setup.score_on.data_seed(run.seed);
        let train = gapped_curve(setup.points, setup.noise, data_seed)?;
        let test = gapped_curve(TEST_POINTS, setup.noise, data_seed.fork("held out", 0))?;
        let regressor = Regressor::fit(run, (&setup.network, &setup.contexts, setup.variance), &train)?;

        let on_data = regressor.predict(test.inputs())?;
        let summary = on_data.against(test.targets().view())?.summary();
        let grid = Array2::from_shape_fn((GRID_POINTS, 1), |(row, _)| {
            REACH * (2.0 * row as f32 / (GRID_POINTS - 1) as f32 - 1.0)
        });
        let on_grid = regressor.predict(&grid)?;
        let ([low, high], mean, variance) = (on_grid.interval(LEVEL)?, on_grid.mean(), on_grid.uncertainty());
        let band: Vec<_> = (0..GRID_POINTS)
            .map(|row| [grid[[row, 0]].into(), low[[row, 0]], mean[[row, 0]], high[[row, 0]]])
            .collect();

        let rows =
            |keep: fn(f32) -> bool| (0..GRID_POINTS).filter(|&row| keep(grid[[row, 0]].abs())).collect::<Vec<_>>();
        let (gap, beyond) = (rows(|x| x < CURVE_PIECES[1].start - NEAR), rows(|x| x > CURVE_PIECES[1].end + NEAR));
        let width =
            |rows: &[usize]| rows.iter().map(|&row| band[row][3] - band[row][1]).sum::<f64>() / rows.len() as f64;
        let away: Vec<_> = gap.iter().chain(&beyond).map(|&row| variance[row]).collect();
        let mut scores = scores_of(summary)?;
        scores.insert("gap_width_ratio".into(), (width(&gap) / summary.interval_width).into());
        scores.insert("beyond_width_ratio".into(), (width(&beyond) / summary.interval_width).into());
        scores.insert("ood_auroc".into(), Detection::new(&on_data.uncertainty(), &away)?.auroc().into());
        let train = train.inputs().iter().zip(train.targets()).map(|(&x, &y)| (x.into(), y.into())).collect();
        Ok((vec![regressor.fitted.with_facts(scores)], Plot { train, band }))
    }

    fn plots(runs: &[(String, Plot)]) -> Vec<Captioned> {
        let panel = |(name, Plot { train, band }): &(String, Plot)| {
            Panel::new(name, Axis::new("x", -f64::from(REACH)..f64::from(REACH)), Axis::new("y", -4.5..4.5))
                .band("90% band", 0, band.iter().map(|&[x, low, _, high]| (x, low, high)))
                .points("training points", 1, train.clone())
                .line("mean", 0, band.iter().map(|&[x, _, mean, _]| (x, mean)))
        };
        let caption = "The predicted mean, and the band that should hold 90% of the values.";
        vec![Captioned { name: "bands", caption, figure: Figure::new(runs.iter().map(panel)) }]
    }
}
