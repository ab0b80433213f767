//! Tables on which a simple method misleads: skewed targets, gross outliers, rare categories and scattered blanks.

use fseb_data::Seed;
use fseb_decide::{Answer, Policy, Prediction, Reason, Scores};
use fseb_pipeline::{Config, Training};
use fseb_predict::Model;
use fseb_table::{Frame, Series};
use rand::RngExt;
use rand_distr::{StandardNormal, Zeta};

/// The inputs of a made-up table, and its target `y`.
struct Table {
    inputs: Vec<Series>,
    targets: Vec<f64>,
}

impl Table {
    fn frame(&self) -> Frame {
        Frame::new(self.inputs.iter().cloned().chain([Series::numbers("y", self.targets.clone())])).unwrap()
    }

    fn train_with(&self, mut config: Config) -> Model {
        config.epochs = Some(60);
        Training::new(config).frame(&self.frame(), "y").unwrap()
    }

    fn train(&self) -> Model {
        self.train_with(Config::default())
    }

    fn predicted_by(&self, model: &Model, rate: f64) -> Vec<Prediction> {
        model.predict_frame(&self.frame(), &Policy::default().with_abstain_rate(rate)).unwrap()
    }

    fn scores_of(&self, model: &Model, rate: f64) -> Scores {
        crate::scores_on(model, &self.frame(), &Policy::default().with_abstain_rate(rate))
    }
}

fn normal(rows: usize, seed: u64, column: usize) -> Vec<f64> {
    let mut stream = Seed::new(seed).fork("column", column).stream("values");
    (0..rows).map(|_| stream.sample(StandardNormal)).collect()
}

/// The target is a function of the input `a` and of two normal values that the model does not see.
fn of_one_input(rows: usize, seed: u64, target: fn([f64; 3]) -> f64) -> Table {
    let [a, b, first, second] = [0, 1, 2, 3].map(|column| normal(rows, seed, column));
    let targets = (0..rows).map(|row| target([a[row], first[row], second[row]])).collect();
    Table { inputs: vec![Series::numbers("a", a), Series::numbers("b", b)], targets }
}

fn line([a, noise, _]: [f64; 3]) -> f64 {
    20.0 * a + 4.0 * noise
}

fn classes([a, noise, _]: [f64; 3]) -> f64 {
    f64::from(a + 0.7 * noise > 0.0)
}

#[test]
fn a_target_that_was_never_negative_gets_no_negative_prediction_bound_or_quantile() {
    let claims = |[a, first, second]: [f64; 3]| f64::from(a + 0.5 * first > 0.9) * (6.0 + 0.4 * second).exp();
    let skewed = |[a, noise, _]: [f64; 3]| (6.0 + 1.5 * a + 0.5 * noise).exp();
    for target in [claims, skewed] {
        let model = of_one_input(500, 0, target).train();
        let fresh = of_one_input(2000, 1, target);
        for prediction in fresh.predicted_by(&model, 0.05) {
            let Answer::Value { mean, lower, upper, distribution, .. } = prediction.answer else { unreachable!() };
            assert!(0.0 <= lower && lower <= mean && mean <= upper, "{lower}, {mean}, {upper}");
            assert!(distribution.quantile(0.001) >= 0.0 && distribution.quantile(0.9) <= upper + 1e-6);
        }
        let coverage = fresh.scores_of(&model, 0.05).coverage.unwrap();
        assert!((0.87..0.96).contains(&coverage), "{coverage}");
    }
}

#[test]
fn skewed_noise_gets_skewed_intervals_and_quantiles_that_are_true() {
    let target = |[a, noise, _]: [f64; 3]| a + noise.exp();
    let fresh = of_one_input(2000, 1, target);
    let predictions = fresh.predicted_by(&of_one_input(800, 0, target).train(), 0.05);
    let mut reaches = [0.0; 2];
    let mut below = [0.0; 3];
    let levels = [0.1, 0.5, 0.9];
    for (prediction, &truth) in predictions.iter().zip(&fresh.targets) {
        let Answer::Value { lower, upper, distribution, .. } = &prediction.answer else { unreachable!() };
        reaches[0] += distribution.quantile(0.5) - lower;
        reaches[1] += upper - distribution.quantile(0.5);
        for (below, level) in below.iter_mut().zip(levels) {
            *below += f64::from(truth < distribution.quantile(level)) / 2000.0;
        }
    }
    assert!(reaches[1] > 2.5 * reaches[0], "{reaches:?}");
    assert!(below.iter().zip(levels).all(|(below, level)| (below - level).abs() < 0.05), "{below:?}");
}

#[test]
fn a_gross_outlier_is_named_and_spoils_nothing() {
    let fresh = of_one_input(1000, 1, line);
    let clean_error = fresh.scores_of(&of_one_input(300, 0, line).train(), 0.05).rmse.unwrap();
    let mut in_input = of_one_input(300, 0, line);
    let mut a = normal(300, 0, 0);
    a[7] = 999_999.0;
    in_input.inputs[0] = Series::numbers("a", a);
    let mut in_target = of_one_input(300, 0, line);
    in_target.targets[7] = 99_999.0;

    let far = Table {
        inputs: vec![Series::numbers("a", [45.0, -45.0]), Series::numbers("b", [0.0; 2])],
        targets: vec![0.0; 2],
    };
    for (table, warning) in [(&in_input, "a is 999999 on line 7"), (&in_target, "y is 99999 on line 7")] {
        let model = table.train();
        assert!(
            model.summary().warnings.iter().any(|said| said.to_string().starts_with(warning)),
            "{:?}",
            model.summary()
        );
        assert!(fresh.scores_of(&model, 0.05).rmse.unwrap() < 1.15 * clean_error);
        assert!(
            far.predicted_by(&model, 0.05).iter().all(|one| matches!(one.abstain, Some(Reason::OutOfRange { .. })))
        );
    }
    let mut config = Config::default();
    config.keep_outliers = true;
    assert_eq!(in_target.train_with(config).summary().scores.n, 300);
}

fn with_rare_categories(rows: usize, seed: u64) -> Table {
    let mut table = of_one_input(rows, seed, classes);
    let mut stream = Seed::new(seed).stream("categories");
    let zipf = Zeta::new(2.5_f64).unwrap();
    for column in 0..25 {
        let cells = (0..rows).map(|_| Some(format!("v{}", stream.sample(zipf))));
        table.inputs.push(Series::categories(format!("c{column}"), cells));
    }
    table
}

fn with_scattered_blanks(rows: usize, seed: u64) -> Table {
    let mut table = of_one_input(rows, seed, classes);
    let mut stream = Seed::new(seed).stream("blanks");
    for column in 4..84 {
        let cells = normal(rows, seed, column).into_iter().map(|value| (!stream.random_bool(0.0012)).then_some(value));
        table.inputs.push(Series::numbers(format!("x{column}"), cells));
    }
    table
}

#[test]
fn all_reasons_together_keep_to_the_rate_and_a_change_of_units_abstains_at_any() {
    for make in [with_rare_categories, with_scattered_blanks] {
        let model = make(800, 0).train();
        let mut fresh = make(3000, 1);
        assert!((model.summary().scores.abstain_rate.unwrap() - 0.05).abs() < 0.01);
        for rate in [0.01, 0.05] {
            let found = fresh.scores_of(&model, rate).abstain_rate.unwrap();
            assert!((found - rate).abs() < 0.02, "{found} for {rate}");
        }
        // The rate is spent on the rows that are likeliest to be wrong.
        let predictions = fresh.predicted_by(&model, 0.05);
        let reasons: Vec<_> = predictions.iter().filter_map(|one| one.abstain.as_ref()).collect();
        let ambiguous = reasons.iter().filter(|reason| matches!(reason, Reason::Ambiguous(_))).count();
        assert!(3 * ambiguous > 2 * reasons.len(), "{ambiguous} of {}", reasons.len());

        fresh.inputs[0] = Series::numbers("a", vec![1000.0; 3000]);
        assert_eq!(fresh.scores_of(&model, 0.002).abstain_rate, Some(1.0));
    }
}

#[test]
fn rows_with_the_same_inputs_and_other_targets_are_no_copies() {
    let mut table = of_one_input(300, 0, line);
    let people: Vec<_> = (0..300).map(|row| row % 100).collect();
    table.inputs =
        (0..5).map(|column| Series::numbers(format!("x{column}"), normal(100, 0, column)).select(&people)).collect();
    assert!(table.train().summary().notes.iter().any(|note| note.to_string().contains("they are no copies")));
}
