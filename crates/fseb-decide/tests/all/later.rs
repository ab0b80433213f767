//! Forecasts of made-up series, by a model that predicts the level of their last days.

use fseb_decide::{
    Answer, AnyTask, Decider, Forecasts, Later, Numbers, Origin, Past, Policy, Prediction, Reason, Situation,
    Uncalibrated,
};
use fseb_metrics::Sampled;
use ndarray::Array2;

use crate::simulation::{Sample, Simulation, assert_within, means_over_seeds};

const DAYS: usize = 300;
const NOISE: f64 = 3.0;

/// A series of twice the days of training. Its level rises by `slope` a day, and takes steps of this standard deviation.
struct Series {
    levels: Vec<f64>,
    values: Vec<f64>,
    task: AnyTask,
    /// The model's standard deviation is this many times as great when it predicts from the last day of training.
    doubt_at_last_day: f64,
}

impl Series {
    fn new(simulation: &mut Simulation, slope: f64, step: f64) -> Self {
        let mut levels = vec![1000.0];
        (1..2 * DAYS).for_each(|day| levels.push(levels[day - 1] + slope + step * simulation.normal()));
        let values: Vec<_> = levels.iter().map(|level| level + NOISE * simulation.normal()).collect();
        Self { task: AnyTask::Regress(Numbers::of(&values[..DAYS]).unwrap()), levels, values, doubt_at_last_day: 1.0 }
    }

    /// Predicts these days, each as the level of the day that `known` gives for it.
    fn predict(&self, days: std::ops::Range<usize>, known: impl Fn(usize) -> usize) -> Sample {
        let AnyTask::Regress(Numbers { mean, std, .. }) = self.task else { unreachable!() };
        let mut outputs = Array2::zeros((days.len(), self.task.outputs()));
        let mut situations = Vec::new();
        for (mut row, day) in outputs.outer_iter_mut().zip(days.clone()) {
            row[0] = ((self.levels[known(day)] - mean) / std) as f32;
            let doubt = if known(day) == DAYS - 1 { self.doubt_at_last_day } else { 1.0 };
            row[1] = (2.0 * (doubt * NOISE / std).ln()) as f32;
            situations.push(Situation { has_new_key: false, horizon: day.saturating_sub(known(day)) as f64 });
        }
        let outputs = Uncalibrated { situations, ..Uncalibrated::new(self.task.mixture(&[outputs], 1.0).unwrap()) };
        Sample { outputs, truths: self.values[days].into() }
    }

    fn past(&self, last: usize) -> Past {
        let Sample { outputs, truths } = self.predict(0..last + 1, |_| last);
        let truths = truths.into_iter().map(Into::into).collect();
        Past { ages: (0..=last).map(|day| (last - day) as f64).collect(), distributions: outputs.distributions, truths }
    }

    /// Calibrates on the days of training, and predicts the days after them.
    fn forecast(&self) -> Vec<(Prediction, f64)> {
        let origin = |last: usize| {
            let Sample { outputs, truths } = self.predict(last + 1..DAYS, |_| last);
            let truths: Vec<_> = truths.into_iter().map(Into::into).collect();
            Origin { sampled: Sampled::independent(truths.len()), outputs, truths, past: self.past(last) }
        };
        let origins = [120, 156, 192, 228, 264].map(origin).into();
        let forecasts = Forecasts { column: "day".into(), in_days: true, origins, past: self.past(DAYS - 1) };
        let mut calibrated = self.predict(0..DAYS, |day| day).calibrate(&self.task).0.calibrated().clone();
        calibrated.usual.later = Some(Later::fit(&self.task, &calibrated.usual.calibration, &forecasts).unwrap().0);

        let future = self.predict(DAYS..2 * DAYS, |_| DAYS - 1);
        let decider = Decider::of(self.task.clone(), calibrated).unwrap();
        future.predicted_by(&decider, &Policy::default()).into_iter().zip(future.truths).collect()
    }
}

fn coverage(forecasts: &[(Prediction, f64)]) -> f64 {
    forecasts.iter().filter(|(prediction, truth)| prediction.answer.covers(*truth)).count() as f64
        / forecasts.len() as f64
}

fn width((prediction, _): &(Prediction, f64)) -> f64 {
    let Answer::Value { lower, upper, .. } = prediction.answer else { unreachable!() };
    upper - lower
}

#[test]
fn the_intervals_of_a_random_walk_widen_and_hold_it() {
    let [soon, late, growth] = means_over_seeds(|simulation| {
        let forecasts = Series::new(simulation, 0.0, 3.0).forecast();
        [coverage(&forecasts[..20]), coverage(&forecasts[70..140]), width(&forecasts[100]) / width(&forecasts[0])]
    });
    assert_within(soon, 0.85..0.98, "the coverage of the first days");
    assert_within(late, 0.82..0.97, "the coverage of the last days that were tested");
    assert_within(growth, 2.5..10.0, "the growth of the width");
}

#[test]
fn a_trend_goes_on_as_far_as_it_was_tested() {
    let forecasts = Series::new(&mut Simulation::new(0), 0.5, 0.0).forecast();
    assert_within(coverage(&forecasts[..140]), 0.85..1.001, "the coverage");
    assert_within(width(&forecasts[139]), 8.0..20.0, "the width");
    let is_too_late = |(prediction, _): &(Prediction, f64)| matches!(prediction.abstain, Some(Reason::TooLate { .. }));
    assert_eq!(forecasts.iter().position(is_too_late), Some(143));
    assert!(forecasts[143..].iter().all(is_too_late));
    assert_eq!(forecasts[9].0.horizon, Some(10.0));
}

#[test]
fn a_model_that_is_less_sure_at_the_last_date_still_answers_after_it() {
    let series = Series { doubt_at_last_day: 1.2, ..Series::new(&mut Simulation::new(0), 0.5, 0.0) };
    assert!(series.forecast()[..100].iter().all(|(prediction, _)| prediction.abstain.is_none()));
}

#[test]
fn growth_by_a_share_goes_on_as_such() {
    let mut series = Series::new(&mut Simulation::new(0), 0.0, 0.0);
    for (day, (level, value)) in series.levels.iter_mut().zip(&mut series.values).enumerate() {
        let growth = *level * (0.004 * day as f64).exp_m1();
        *level += growth;
        *value += growth;
    }
    let forecasts = series.forecast();
    assert_within(coverage(&forecasts[..140]), 0.85..1.001, "the coverage");
    assert_within(width(&forecasts[139]), 8.0..60.0, "the width");
}
