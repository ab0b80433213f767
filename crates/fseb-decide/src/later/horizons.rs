//! The calibration of later inputs, by their horizon.

use fseb_metrics::HeldOutScores;
use ndarray::{Axis, concatenate};
use serde::{Deserialize, Serialize};

use super::forecasts::{Forecasts, Origin, Past};
use super::trend::{SHAPES, Shape, Trend};
use crate::answer::Answer;
use crate::any_task::{AnyCalibrator, AnyTask};
use crate::calibration::fitted::Calibration;
use crate::error::{Error, Result};
use crate::held_out::HeldOut;
use crate::outputs::Uncalibrated;
use crate::policy::Policy;
use crate::prediction::{Prediction, Reason, show_horizon};
use crate::record::{Example, InputRecord, Record};
use crate::sampling::resample;

/// The bands of horizons end at these shares of the longest that was tested.
const BAND_ENDS: [f64; 4] = [1.0 / 27.0, 1.0 / 9.0, 1.0 / 3.0, 1.0];
/// A band with fewer forecasts than this joins the next. Sets of classes need three times as many.
const FEWEST_FORECASTS: usize = 30;
/// A trend goes on only if it takes the squared error of the forecasts below this share. A random walk often looks like a
/// trend, and the errors of such a lucky trend would be too small.
const GAIN_OF_A_TREND: f64 = 0.5;
/// Exponential growth must take the squared error of a straight line below this share, since it errs more where it ends.
const GAIN_OF_A_CURVE: f64 = 0.7;
/// The growth of the variance is multiplied by this, since a few origins are only a few samples of how a series moves. It is
/// about what Student's t with a dozen degrees of freedom adds.
const MARGIN: f64 = 1.3;

/// How a model answers past the last date. It is part of the model format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Later {
    column: String,
    in_days: bool,
    /// The longest horizon that was tested.
    pub(crate) tested: f64,
    pub(crate) trend: Trend,
    /// These are in the order of their horizons.
    pub(crate) bands: Vec<Band>,
    /// The ambiguities of ordinary inputs at the last date. Networks are less sure at the edge of their data, so by those of
    /// all dates every later input could seem doubtful.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ambiguities: Option<HeldOutScores>,
    /// The forecasts, if there were enough.
    pub(crate) record: Option<Record>,
}

/// What the forecasts of some horizons showed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Band {
    /// Their mean horizon.
    pub horizon: f64,
    /// Their longest.
    pub end: f64,
    /// What the variance of a number grows by, as a multiple of its own.
    pub growth: f64,
    /// Classes and tags are calibrated anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calibrator: Option<AnyCalibrator>,
}

/// One forecast, with its trend.
struct Forecast<'a> {
    origin: &'a Origin,
    row: usize,
    horizon: f64,
    answer: Answer,
}

impl Later {
    /// Fits to the forecasts of a model that has this calibration. It also returns them as the result predicts them, unless
    /// they were too few. The model then abstains on every later input.
    pub fn fit(task: &AnyTask, calibration: &Calibration, forecasts: &Forecasts) -> Result<(Self, Option<HeldOut>)> {
        let Forecasts { column, in_days, origins, past } = forecasts;
        let tested = longest_tested(origins);
        let mut later = Self {
            column: column.clone(),
            in_days: *in_days,
            tested,
            trend: Trend::default(),
            bands: vec![],
            ambiguities: None,
            record: None,
        };

        let fitter = Fitter { task, calibration, tested };
        let shape = if task.names().is_some() { None } else { fitter.choose_shape(origins, past)? };
        let mut all = Vec::new();
        for origin in origins {
            all.extend(fitter.forecasts_of(origin, shape)?);
        }
        if all.len() < FEWEST_FORECASTS {
            return Ok((Self { tested: 0.0, ..later }, None));
        }
        all.sort_by(|a, b| a.horizon.total_cmp(&b.horizon));
        later.bands = fitter.bands(&all)?;

        let mut predictions = Vec::new();
        let mut truths = Vec::new();
        let mut sampled = Vec::new();
        for origin in origins {
            let rows = fitter.tested_rows(origin);
            let outputs = origin.outputs.select(&rows);
            let at_origin = fitter.ambiguities(&origin.past)?;
            let mut of_origin =
                calibration.predict_shifted(task, &outputs, &Policy::default(), &[], Some(&at_origin))?;
            later.trend = fitter.trend(&origin.past, shape)?;
            later.adjust(task, &outputs, &Policy::default(), &[], &mut of_origin)?;
            predictions.extend(of_origin);
            truths.extend(rows.iter().map(|&row| origin.truths[row]));
            sampled.extend(rows.iter().map(|&row| origin.sampled[row]));
        }
        let examples = (1..=truths.len()).map(Example::Row).collect();
        let held_out = HeldOut::new(predictions, truths);
        later.record = Some(Record::new(examples, &held_out, InputRecord::default())?.with_sampling(&sampled));
        later.trend = fitter.trend(past, shape)?;
        later.ambiguities = Some(fitter.ambiguities(past)?);
        Ok((later, Some(held_out)))
    }

    /// Says in words what becomes of later inputs.
    pub fn note(&self) -> String {
        let Self { column, tested, trend, .. } = self;
        let Some(last) = self.bands.last() else {
            return format!(
                "{column}: there are too few dates to test a forecast, so the model abstains past the last one"
            );
        };
        let (unit, each) = if self.in_days { (" days", "a day") } else { ("", "for each step of 1") };
        let tested_far = show_horizon(*tested);
        let mut note = format!(
            "{column}: forecasts were tested up to {tested_far}{unit} ahead, and beyond that the model abstains"
        );
        if let Some(change) = trend.in_words() {
            note += &format!("; a trend of {change} {each} goes on");
        }
        if last.growth > 0.1 {
            note += &format!("; intervals grow up to {:.1} times as wide", self.widening(*tested));
        }
        note
    }

    /// Changes the predictions for those outputs that have a horizon. Each class has become more common by its factor.
    pub(crate) fn adjust(
        &self,
        task: &AnyTask,
        outputs: &Uncalibrated,
        policy: &Policy,
        factors: &[f64],
        predictions: &mut [Prediction],
    ) -> Result<()> {
        let horizon = |row: usize| outputs.situations[row].horizon;
        let later_rows = || (0..predictions.len()).filter(|&row| horizon(row) > 0.0);
        let mut answers: Vec<_> = later_rows().map(|row| (row, predictions[row].answer.clone())).collect();
        for (index, band) in self.bands.iter().enumerate() {
            let Some(calibrator) = &band.calibrator else { continue };
            let of_band: Vec<_> = answers.iter_mut().filter(|(row, _)| self.band_of(horizon(*row)) == index).collect();
            let rows: Vec<_> = of_band.iter().map(|(row, _)| *row).collect();
            if rows.is_empty() {
                continue;
            }
            let anew = calibrator.answers(task, &outputs.distributions.select(Axis(0), &rows), policy)?;
            for ((_, answer), anew) in of_band.into_iter().zip(anew) {
                *answer = anew;
                answer.reweight(factors);
            }
        }
        for (row, mut answer) in answers {
            self.trend.apply(&mut answer, horizon(row), self.widening(horizon(row)));
            predictions[row].answer = answer;
            if horizon(row) > self.tested && policy.abstain_rate > 0.0 {
                let Self { column, tested, in_days, .. } = self;
                let reason = Reason::TooLate {
                    column: column.clone(),
                    horizon: horizon(row),
                    tested: *tested,
                    in_days: *in_days,
                };
                predictions[row].mark_untested(reason);
            }
        }
        Ok(())
    }

    fn band_of(&self, horizon: f64) -> usize {
        self.bands.partition_point(|band| band.end < horizon).min(self.bands.len().saturating_sub(1))
    }

    /// The growth of the variance is linear between the bands. Past the last, it goes on as that of a random walk does.
    fn widening(&self, horizon: f64) -> f64 {
        let next = self.bands.partition_point(|band| band.horizon < horizon);
        let growth = match (next.checked_sub(1).map(|before| &self.bands[before]), self.bands.get(next)) {
            (Some(before), Some(after)) => {
                let share = (horizon - before.horizon) / (after.horizon - before.horizon);
                before.growth + share * (after.growth - before.growth)
            }
            (Some(last), None) => last.growth * horizon / last.horizon,
            (None, first) => first.map_or(0.0, |first| first.growth),
        };
        (1.0 + growth.clamp(0.0, 1e30)).sqrt()
    }
}

/// The longest horizon that two origins reach, or else that one does.
fn longest_tested(origins: &[Origin]) -> f64 {
    let reach = |origin: &Origin| origin.outputs.situations.iter().map(|row| row.horizon).fold(0.0, f64::max);
    let mut reaches: Vec<_> = origins.iter().map(reach).collect();
    reaches.sort_by(|a, b| b.total_cmp(a));
    reaches.get(1).or(reaches.first()).copied().unwrap_or_default()
}

struct Fitter<'a> {
    task: &'a AnyTask,
    calibration: &'a Calibration,
    tested: f64,
}

impl Fitter<'_> {
    fn tested_rows(&self, origin: &Origin) -> Vec<usize> {
        (0..origin.truths.len()).filter(|&row| origin.outputs.situations[row].horizon <= self.tested).collect()
    }

    /// Each is raised a little, so that an input like all others is not set apart by a rounding error.
    fn ambiguities(&self, past: &Past) -> Result<HeldOutScores> {
        let exact = self.calibration.ambiguities(self.task, &Uncalibrated::new(past.distributions.clone()))?;
        Ok(HeldOutScores::new(exact.iter().map(|ambiguity| ambiguity + 0.02 * ambiguity.abs()).collect())?)
    }

    /// Without a `shape` there is no trend.
    fn trend(&self, past: &Past, shape: Option<Shape>) -> Result<Trend> {
        let Some(shape) = shape else { return Ok(Trend::default()) };
        let answers = self.calibration.answers(self.task, &past.distributions, &Policy::default())?;
        let predictions: Vec<_> = answers.iter().map(Answer::as_number).collect();
        let truths: Vec<_> = past.truths.iter().map(|truth| truth.number()).collect();
        Ok(Trend::fit(&past.ages, &predictions, &truths, shape))
    }

    fn forecasts_of<'a>(&self, origin: &'a Origin, shape: Option<Shape>) -> Result<Vec<Forecast<'a>>> {
        let examples = origin.outputs.checked_rows(self.task.outputs())?;
        if let Some(found) = [origin.truths.len(), origin.sampled.len()].into_iter().find(|&found| found != examples) {
            return Err(Error::Lengths { examples, found });
        }
        let trend = self.trend(&origin.past, shape)?;
        let answers = self.calibration.answers(self.task, &origin.outputs.distributions, &Policy::default())?;
        let forecast = |(row, mut answer): (usize, Answer)| {
            let horizon = origin.outputs.situations[row].horizon;
            trend.apply(&mut answer, horizon, 1.0);
            (horizon <= self.tested).then_some(Forecast { origin, row, horizon, answer })
        };
        Ok(answers.into_iter().enumerate().filter_map(forecast).collect())
    }

    /// The shape whose trend forecasts best, if that is far better than none, and worse from at most one origin in five.
    fn choose_shape(&self, origins: &[Origin], past: &Past) -> Result<Option<Shape>> {
        let loss = |forecast: &Forecast| forecast.answer.loss(forecast.origin.truths[forecast.row]);
        let losses = |shape| -> Result<Vec<f64>> {
            origins.iter().map(|origin| Ok(self.forecasts_of(origin, shape)?.iter().map(loss).sum())).collect()
        };
        let without_trend = losses(None)?;
        let mut lowest = GAIN_OF_A_TREND * without_trend.iter().sum::<f64>();
        let mut best: Option<Shape> = None;
        for shape in SHAPES {
            if self.trend(past, Some(shape))? == Trend::default() {
                continue;
            }
            let with_trend = losses(Some(shape))?;
            let worse = with_trend.iter().zip(&without_trend).filter(|(with, without)| with > without).count();
            let sum: f64 = with_trend.iter().sum();
            let replaces_line = shape.is_exponential && best.is_some_and(|best| !best.is_exponential);
            let limit = if replaces_line { GAIN_OF_A_CURVE * lowest } else { lowest };
            if sum < limit && 5 * worse <= origins.len() {
                (lowest, best) = (sum, Some(shape));
            }
        }
        Ok(best)
    }

    /// Takes forecasts in the order of their horizons.
    fn bands(&self, mut forecasts: &[Forecast]) -> Result<Vec<Band>> {
        let fewest = if self.task.names().is_some() { 3 * FEWEST_FORECASTS } else { FEWEST_FORECASTS };
        let mut bands: Vec<Band> = Vec::new();
        for end in BAND_ENDS.map(|share| share * self.tested) {
            let count = forecasts.partition_point(|forecast| forecast.horizon <= end);
            let (of_band, rest) = forecasts.split_at(count);
            if rest.is_empty() || count.min(rest.len()) >= fewest {
                let band = self.band(of_band, end)?;
                // An error never shrinks with the horizon, so where it seems to, that was luck.
                bands.push(Band { growth: band.growth.max(bands.last().map_or(0.0, |last| last.growth)), ..band });
                forecasts = rest;
            }
            if forecasts.is_empty() {
                break;
            }
        }
        Ok(bands)
    }

    fn band(&self, forecasts: &[Forecast], end: f64) -> Result<Band> {
        let horizon = forecasts.iter().map(|forecast| forecast.horizon).sum::<f64>() / forecasts.len() as f64;
        let weights: Vec<_> = forecasts.iter().map(|forecast| forecast.origin.sampled[forecast.row].weight).collect();
        let forecasts: Vec<_> = resample(&weights, 1).into_iter().map(|index| &forecasts[index]).collect();
        let truths: Vec<_> = forecasts.iter().map(|forecast| forecast.origin.truths[forecast.row]).collect();
        if self.task.names().is_some() {
            let row_of = |forecast: &&Forecast| forecast.origin.outputs.distributions.select(Axis(0), &[forecast.row]);
            let rows: Vec<_> = forecasts.iter().map(row_of).collect();
            let rows: Vec<_> = rows.iter().map(|row| row.view()).collect();
            let distributions = concatenate(Axis(0), &rows).map_err(|_| Error::OtherTask)?;
            let calibrator = AnyCalibrator::fit(self.task, &distributions, &truths)?;
            return Ok(Band { horizon, end, growth: 0.0, calibrator: Some(calibrator) });
        }
        let needed =
            forecasts.iter().zip(&truths).map(|(forecast, &truth)| forecast.answer.widening_to_hold(truth.number()));
        let widening = HeldOutScores::new(needed.collect())?.threshold(Policy::default().coverage)?;
        Ok(Band { horizon, end, growth: MARGIN * (widening.powi(2) - 1.0).max(0.0), calibrator: None })
    }
}
