//! Training on arrays of numbers: honest scores, every method, and resuming.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use fseb_data::Seed;
use fseb_decide::{Answer, Policy, Reason};
use fseb_error::Error;
use fseb_pipeline::{Config, Event, Existing, Method, Training};
use fseb_predict::Model;
use fseb_table::{Frame, Series};
use ndarray::{Array2, array};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::scores_on;

fn of_values(inputs: &Array2<f64>, targets: &[f64]) -> Frame {
    Frame::from_array(inputs.view()).with_column(Series::numbers("target", targets.to_vec())).unwrap()
}

fn of_classes(inputs: &Array2<f64>, labels: &[usize]) -> Frame {
    let classes = Series::categories("target", labels.iter().map(|label| Some(label.to_string())));
    Frame::from_array(inputs.view()).with_column(classes).unwrap()
}

fn normal(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut stream = Seed::new(seed).stream("data");
    Array2::from_shape_simple_fn((rows, columns), || stream.sample(StandardNormal))
}

/// Two inputs, and a target whose noise has a standard deviation of 5.
fn linear(rows: usize, seed: u64) -> (Array2<f64>, Vec<f64>) {
    let inputs = normal(rows, 2, seed);
    let targets = inputs.dot(&array![20.0, -10.0]) + 1000.0 + &normal(rows, 1, seed + 100).column(0) * 5.0;
    (inputs, targets.to_vec())
}

fn config(epochs: usize) -> Config {
    let mut config = Config::default();
    config.epochs = Some(epochs);
    config
}

#[test]
fn a_regression_reaches_the_noise_and_keeps_its_promises_on_new_rows() {
    let ((inputs, targets), (new, truths)) = (linear(600, 0), linear(2000, 1));
    let model = Training::new(config(40)).frame(&of_values(&inputs, &targets), "target").unwrap();
    for (coverage, rate) in [(0.9, 0.05), (0.6, 0.3)] {
        let policy = Policy::default().with_coverage(coverage).with_abstain_rate(rate);
        let scores = scores_on(&model, &of_values(&new, &truths), &policy);
        let near = |found: Option<f64>, expected: f64, gap| (found.unwrap() - expected).abs() < gap;
        assert!(near(scores.rmse, 5.0, 0.4) && near(scores.coverage, coverage, 0.05), "{scores:?}");
        assert!(near(scores.abstain_rate, rate, rate / 2.0), "{scores:?}");
    }
    assert!((model.summary().baseline.rmse.unwrap() - 525_f64.sqrt()).abs() < 2.0);

    let odd = array![[0.0, 1e300], [f64::NAN, 0.0], [f64::NEG_INFINITY, 0.0]];
    let odd = model.predict_frame(&Frame::from_array(odd.view()), &Policy::default()).unwrap();
    assert!(matches!(&odd[0].abstain, Some(Reason::OutOfRange { column, .. }) if column == "column2"));
    assert!(matches!(&odd[1].abstain, Some(Reason::Missing { column, .. }) if column == "column1"));
    assert!(
        odd.iter()
            .all(|one| one.uncertainty.is_finite()
                && matches!(one.answer, Answer::Value { mean, .. } if mean.is_finite()))
    );
}

#[test]
fn labels_that_are_noise_score_as_noise_even_when_every_row_is_there_three_times() {
    let (once, coins) = (normal(100, 6, 0), normal(100, 1, 1));
    let inputs = Array2::from_shape_fn((300, 6), |(row, column)| once[[row % 100, column]]);
    let labels = Vec::from_iter((0..300).map(|row| usize::from(coins[[row % 100, 0]] > 0.0)));
    let model = Training::new(config(100)).frame(&of_classes(&inputs, &labels), "target").unwrap();
    let summary = model.summary();
    assert!(summary.scores.accuracy.unwrap() < 0.62 && summary.scores.nll.unwrap() > 0.66, "{summary:?}");
    assert!(summary.warnings.iter().any(|warning| warning.to_string().contains("no better than the baseline")));
}

#[test]
fn inputs_that_do_not_fit_together_are_unfamiliar_though_each_is_in_range() {
    // The last two columns agree, and say nothing of the class.
    let mut inputs = normal(400, 3, 0);
    inputs.outer_iter_mut().for_each(|mut row| row[2] = row[1] + 0.1 * row[2]);
    let labels = Vec::from_iter(inputs.column(0).iter().map(|&x| usize::from(x > 0.0)));
    let model = Training::new(config(60)).frame(&of_classes(&inputs, &labels), "target").unwrap();
    let rows = array![[1.0, 1.0, 1.0], [1.0, 1.5, -1.5], [0.0, 0.0, 0.0]];
    let reasons =
        model.predict_frame(&Frame::from_array(rows.view()), &Policy::default().with_abstain_rate(0.1)).unwrap();
    assert!(matches!(
        Vec::from_iter(reasons.iter().map(|one| &one.abstain))[..],
        [None, Some(Reason::Unfamiliar), Some(Reason::Ambiguous(_))]
    ));
}

#[test]
fn a_cross_validated_row_is_checked_against_the_other_rows() {
    let (mut inputs, targets) = linear(100, 0);
    inputs[[40, 1]] = 9.0;
    let model = Training::new(config(10)).frame(&of_values(&inputs, &targets), "target").unwrap();
    assert_eq!(model.report().unwrap().matches("out of range in column2: 9 ").count(), 1);
}

#[test]
fn the_printed_width_of_the_intervals_is_the_one_that_new_rows_get() {
    // With many inputs and few rows the folds disagree, so their mean has much narrower intervals than each of them.
    let inputs = normal(60, 20, 0);
    let targets = inputs.sum_axis(ndarray::Axis(1)).to_vec();
    let model = Training::new(config(200)).frame(&of_values(&inputs, &targets), "target").unwrap();
    let fresh = of_values(&normal(500, 20, 1), &[0.0; 500]);
    let on_new_rows = scores_on(&model, &fresh, &Policy::default()).interval_width.unwrap();
    let printed = model.summary().scores.interval_width.unwrap();
    assert!((printed / on_new_rows - 1.0).abs() < 0.05, "{printed} was printed, and new rows got {on_new_rows}");
}

#[test]
fn every_method_learns_and_is_the_same_after_saving() {
    let inputs = normal(120, 2, 0);
    let labels = Vec::from_iter(inputs.column(0).iter().map(|&x| usize::from(x > 0.0)));
    for &method in Method::ALL {
        let mut config = config(30);
        config.method = method;
        let (model, folder) = (
            Training::new(config).frame(&of_classes(&inputs, &labels), "target").unwrap(),
            tempfile::tempdir().unwrap(),
        );
        assert!(model.summary().scores.accuracy.unwrap() > 0.9, "{method}");
        model.save(&folder).unwrap();
        let predict = |model: &Model| {
            model.predict_frame(&Frame::from_array(inputs.view()), &Policy::default().with_coverage(0.97)).unwrap()
        };
        assert_eq!(predict(&Model::load(&folder).unwrap()), predict(&model));
        assert_eq!(model.classes().unwrap(), ["0", "1"]);
    }
}

#[test]
fn a_training_that_is_stopped_twice_ends_with_the_weights_of_an_unbroken_one() {
    let ((inputs, targets), folder) = (linear(100, 0), tempfile::tempdir().unwrap());
    let train = |name: &str, existing, seed, patience: usize| {
        let (seen, mut config) = (AtomicUsize::new(0), config(30));
        config.seed = seed;
        let observer = move |event: Event| match event {
            Event::Progress { .. } if seen.fetch_add(1, Ordering::Relaxed) >= patience => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        };
        let training = Training::new(config).with_observer(observer).saving_to(folder.path().join(name), existing);
        // How much is finished at a stop depends on how many networks train at once.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        pool.install(|| training.frame(&of_values(&inputs, &targets), "target"))
    };
    let (fresh, resume) = (Existing::default(), Existing::default().with_resume(true));
    train("unbroken", fresh, 0, usize::MAX).unwrap();
    for existing in [fresh, resume] {
        assert!(matches!(train("broken", existing, 0, 300), Err(Error::Stopped)));
    }
    assert!(!folder.path().join("broken").exists());
    assert!(train("broken", fresh, 0, usize::MAX).unwrap_err().to_string().contains("--resume"));
    assert!(train("broken", resume, 1, usize::MAX).unwrap_err().to_string().contains("other data or settings"));
    // Too little patience for a whole training, which takes over 750 steps.
    train("broken", resume, 0, 500).unwrap();

    for file in ["weights.safetensors", "calibration.json", "model.json", "report.html"] {
        let [unbroken, broken] =
            ["unbroken", "broken"].map(|name| std::fs::read(folder.path().join(name).join(file)).unwrap());
        assert!(unbroken == broken, "{file}");
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
}
