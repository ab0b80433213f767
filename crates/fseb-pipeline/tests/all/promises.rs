//! What training prints holds for new subjects, later dates and rare classes.

use fseb_data::{Seed, Stream};
use fseb_decide::{Policy, Reason};
use fseb_pipeline::{Config, Training};
use fseb_predict::Model;
use fseb_table::{Frame, Series};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::scores_on;

fn normal(stream: &mut Stream) -> f64 {
    stream.sample(StandardNormal)
}

fn classes(is_positive: impl IntoIterator<Item = bool>) -> Series {
    Series::categories("y", is_positive.into_iter().map(|is_positive| Some(if is_positive { "pos" } else { "neg" })))
}

/// Trains a model, and returns it as it is loaded again.
fn train(frame: &Frame, change: impl FnOnce(&mut Config)) -> Model {
    let mut config = Config::default();
    change(&mut config);
    let bytes = Training::new(config).frame(frame, "y").unwrap().to_bytes().unwrap();
    Model::from_bytes(&bytes.manifest, &bytes.calibration, &bytes.weights).unwrap()
}

/// Six visits of each of these members, whose class is a coin.
fn visits(members: std::ops::Range<usize>, seed: u64) -> Frame {
    let of_visits = |trait_of: &dyn Fn(&mut Stream) -> f64, name: &'static str| -> Vec<f64> {
        members.clone().flat_map(|member| [trait_of(&mut Seed::new(member as u64).stream(name)); 6]).collect()
    };
    let mut stream = Seed::new(seed).stream("visits");
    let columns = [
        Series::numbers("age", of_visits(&|stream| stream.random_range(20..80).into(), "age")),
        Series::numbers("height", of_visits(&|stream| stream.random_range(1500..2000).into(), "height")),
        Series::numbers("spent", (0..6 * members.len()).map(|_| normal(&mut stream))),
        classes(of_visits(&normal, "class").into_iter().map(|coin| coin > 0.0)),
    ];
    Frame::new(columns).unwrap()
}

#[test]
fn known_subjects_are_recognised_and_new_ones_get_no_false_confidence() {
    let model = train(&visits(0..60, 0), |config| config.epochs = Some(120));
    let known = scores_on(&model, &visits(0..60, 1), &Policy::default());
    assert!(known.accuracy > Some(0.95) && known.abstain_rate < Some(0.15), "{known:?}");
    let new = scores_on(&model, &visits(100..300, 1), &Policy::default());
    assert!(new.nll < Some(0.75) && new.coverage > Some(0.8), "{new:?}");

    let (name, printed) = &model.summary().situations[0];
    assert!(name.starts_with("new ") && printed.accuracy < Some(0.7), "{name}: {printed:?}");
    assert!(model.summary().scores.accuracy > Some(0.9));
}

#[test]
fn a_trend_is_followed_and_dates_far_from_training_are_declined() {
    let days = |days: std::ops::Range<i32>| {
        let mut stream = Seed::new(days.len() as u64).stream("noise");
        let values = days.clone().map(|day| 500.0 + 0.5 * f64::from(day) + 3.0 * normal(&mut stream));
        Frame::new([Series::dates("day", days.map(|day| 19_000.0 + f64::from(day))), Series::numbers("y", values)])
            .unwrap()
    };
    let model = train(&days(0..300), |config| config.epochs = Some(100));
    let scores = scores_on(&model, &days(300..420), &Policy::default());
    assert!(scores.coverage > Some(0.8) && scores.rmse < Some(6.0), "{scores:?}");
    assert_eq!(model.summary().situations[0].0, "later dates");

    let reason = |day: i32| model.predict_frame(&days(day..day + 1), &Policy::default()).unwrap().remove(0).abstain;
    assert!(matches!(reason(600), Some(Reason::TooLate { .. })));
    assert!(matches!(reason(-600), Some(Reason::TooEarly { .. })));
    let monitored = |range| model.monitor_frame(&days(range), &Policy::default()).unwrap();
    assert_eq!(monitored(290..400).later, 100);
    assert_eq!(monitored(-700..-600).columns, ["day"]);
}

#[test]
fn the_prior_does_not_flatten_a_tail_of_positives() {
    let table = |seed| {
        let mut stream = Seed::new(seed).stream("tail");
        let mut log_odds =
            || if stream.random_bool(0.05) { stream.random_range(-3.0..6.0) } else { normal(&mut stream) / 2.0 - 6.0 };
        let log_odds: Vec<f64> = (0..3000).map(|_| log_odds()).collect();
        let is_positive: Vec<_> = log_odds.iter().map(|odds| stream.random_bool(1.0 / (1.0 + (-odds).exp()))).collect();
        Frame::new([Series::numbers("x", log_odds), classes(is_positive)]).unwrap()
    };
    let log_loss = |method| {
        let model = train(&table(0), |config| (config.model, config.method) = (Some("linear".into()), method));
        scores_on(&model, &table(1), &Policy::default()).nll.unwrap()
    };
    let [with_prior, without] = [fseb_train::Method::EbMap, fseb_train::Method::PsMap].map(log_loss);
    assert!(with_prior < 1.1 * without, "{with_prior} against {without}");
}

#[test]
fn rows_count_by_their_weights() {
    // Both classes are as common, but where `x` is positive the positives weigh four times as much.
    let x = || (0..800).map(|row| f64::from(row / 2) - 199.5);
    let is_positive = || (0..800).map(|row| row % 2 == 0);
    let weights = x().zip(is_positive()).map(|(x, is_positive)| if x > 0.0 && is_positive { 4.0 } else { 1.0 });
    let frame = Frame::new([Series::numbers("x", x()), Series::numbers("w", weights), classes(is_positive())]).unwrap();
    let model = train(&frame, |config| (config.weight, config.epochs) = (Some("w".into()), Some(30)));

    let new = Frame::new([Series::numbers("x", [-100.0, 100.0])]).unwrap();
    for (prediction, expected) in model.predict_frame(&new, &Policy::default()).unwrap().iter().zip([0.5, 0.8]) {
        assert!((prediction.answer.probabilities()[1] - expected).abs() < 0.1, "{prediction:?}");
    }
    assert!(model.summary().scores.accuracy > Some(0.66));
}
