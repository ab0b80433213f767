//! Bounds on errors, scores of classes and tests of drift, on simulated data whose truth is known.

use fseb_metrics::{ClassScores, Costs, ErrorBound, Event, Histogram, Predictions, Rise, normal_score};
use ndarray::array;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

fn uniform_source() -> impl FnMut() -> f64 {
    let mut source = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    move || (f64::from(source.next_u32()) + 0.5) / 2_f64.powi(32)
}

/// A row with the score `s` is wrong with the chance `floor + slope·s`, so the threshold `t` has the true error
/// `floor + slope·t/2`.
#[test]
fn the_true_error_exceeds_the_bound_in_at_most_a_tenth_of_the_trials() {
    let mut uniform = uniform_source();
    let cases = [(2000, 0.0, 0.4, 0.4), (200, 0.0, 0.4, 0.05), (1000, 0.101, 0.0, 0.0), (1000, 0.05, 0.2, 0.05)];
    for (rows, floor, slope, least_answered) in cases {
        let mut broken = 0;
        let mut answered = 0.0;
        for _ in 0..500 {
            let scores: Vec<_> = (0..rows).map(|_| uniform()).collect();
            let wrong: Vec<_> = scores.iter().map(|score| uniform() < floor + slope * score).collect();
            if let Some(bound) = ErrorBound::new(&scores, &wrong).unwrap().threshold(0.1, 0.9).unwrap() {
                broken += usize::from(floor + slope * bound.threshold / 2.0 > 0.1);
                answered += bound.answered / 500.0;
            }
        }
        assert!(broken <= 50 && answered >= least_answered, "{rows} rows: {broken} broken, {answered} answered");
    }
}

#[test]
fn too_few_rows_keep_no_bound_and_the_lowest_one_is_named() {
    let bound = ErrorBound::new(&[0.0; 20], &[false; 20]).unwrap();
    assert_eq!(bound.threshold(0.05, 0.9).unwrap(), None);
    // Twenty right answers happen one time in ten at an error rate of 10.9%.
    assert_eq!(bound.lowest(0.9).unwrap().unwrap().max_error, 0.11);
    assert!(bound.threshold(1.0, 0.9).is_err());
}

#[test]
fn classes_are_scored_as_by_counting() {
    let scores = ClassScores::of_each(&[0, 0, 0, 1], &[0, 0, 1, 1], 3).unwrap();
    let pairs: Vec<_> = scores.iter().map(|class| (class.precision, class.recall)).collect();
    assert_eq!(pairs, [(Some(2.0 / 3.0), Some(1.0)), (Some(1.0), Some(0.5)), (None, None)]);

    let probabilities = array![[1.0, 0.0], [0.5, 0.5], [0.75, 0.25], [0.25, 0.75]];
    let predictions = Predictions::from_probabilities(probabilities.view()).unwrap();
    assert_eq!(predictions.against(&[0, 0, 1, 1]).unwrap().roc_auc(), Some(0.75));
    assert_eq!(predictions.against(&[0; 4]).unwrap().roc_auc(), None);
    assert_eq!(predictions.against(&[0, 0, 1, 1]).unwrap().suspicion(), [0.0, 0.5, 0.75, 0.25]);
    assert!(Costs::new(array![[0.0, -1.0], [1.0, 0.0]]).is_err());
}

fn counted(reference: &Histogram, values: impl Iterator<Item = f64>) -> Histogram {
    let mut histogram = reference.emptied();
    values.for_each(|value| histogram.add_number(value));
    histogram
}

#[test]
fn a_shift_must_be_beyond_chance_and_large_enough() {
    let mut uniform = uniform_source();
    let mut sample = |rows, mean: f64| Vec::from_iter((0..rows).map(|_| mean + normal_score(uniform())));
    let mut alarms = 0;
    for _ in 0..200 {
        let reference = Histogram::of_numbers(&sample(300, 0.0));
        let fresh = counted(&reference, sample(200, 0.0).into_iter());
        alarms += usize::from(reference.shift(&fresh, 0.05, 0.0).is_some());
    }
    assert!(alarms <= 10, "{alarms}");

    let reference = Histogram::of_numbers(&sample(50_000, 0.0));
    let slight = counted(&reference, sample(50_000, 0.1).into_iter());
    assert!(reference.shift(&slight, 0.01, 0.0).is_some() && reference.shift(&slight, 0.01, 0.2).is_none());
    let shift = reference.shift(&counted(&reference, sample(1000, 0.5).into_iter()), 0.01, 0.2).unwrap();
    assert!(shift.now < shift.before, "{shift:?}");
}

#[test]
fn a_column_of_nearly_all_zeros_is_seen_to_be_stuck() {
    let reference = Histogram::of_numbers(&Vec::from_iter((0..3000).map(|row| f64::from(row % 33 == 0))));
    let shift = reference.shift(&counted(&reference, [0.0; 1000].into_iter()), 0.001, 0.2).unwrap();
    assert_eq!((shift.event, shift.now), (Event::AtMost(0.0), 1.0));
}

#[test]
fn a_minority_of_high_scores_is_a_rise_and_fresh_scores_are_none() {
    let mut uniform = uniform_source();
    let mut alarms = [0, 0];
    for _ in 0..400 {
        let reference: Vec<_> = (0..300).map(|_| uniform()).collect();
        let fresh: Vec<_> = (0..200).map(|_| uniform()).collect();
        let mixed: Vec<_> = (0..200).map(|row| if row < 40 { 1.0 - 0.1 * uniform() } else { uniform() }).collect();
        for (count, new) in alarms.iter_mut().zip([fresh, mixed]) {
            *count += usize::from(Rise::between(&reference, &new).unwrap().p_value < 0.025);
        }
    }
    assert!(alarms[0] <= 20 && alarms[1] >= 380, "{alarms:?}");
    assert!(Rise::between(&[1.0; 50], &[1.0; 50]).unwrap().p_value > 0.4);
}
