//! Values from NumPy and from closed forms, and the inputs that tools commonly get wrong.

use fseb_metrics::{Binning, Detection, Error, Predictions, Selective, Summary, Uncertainty};
use ndarray::{Array2, array};
use serde_json::Value;

fn probabilities(values: Array2<f64>) -> Predictions {
    Predictions::from_probabilities(values.view()).unwrap()
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-9, "found {found}, expected {expected}");
}

#[test]
fn scores_match_the_oracle_in_both_precisions() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../vectors/metrics.json")).unwrap();
    assert_eq!(cases.len(), 2);
    for case in &cases {
        for (single, tolerance) in [(false, 1e-6), (true, 1e-4)] {
            let read = |key: &str| {
                let rows: Vec<Vec<f64>> = serde_json::from_value(case[key].clone()).unwrap();
                let values = Array2::from_shape_vec((rows.len(), 4), rows.concat()).unwrap();
                match single {
                    true => Predictions::from_probabilities(values.mapv(|p| p as f32).view()).unwrap(),
                    false => probabilities(values),
                }
            };
            let (inside, outside) = (read("probabilities"), read("ood_probabilities"));
            let labels: Vec<usize> = serde_json::from_value(case["labels"].clone()).unwrap();
            let mut found = serde_json::to_value(inside.against(&labels).unwrap().summary()).unwrap();
            found["ood_auroc"] = Detection::between(&inside, &outside, Uncertainty::Entropy).unwrap().auroc().into();
            for key in ["accuracy", "nll", "brier", "ece", "selective_auc", "selective_auc_paper", "ood_auroc"] {
                let (found, expected) = (found[key].as_f64().unwrap(), case[key].as_f64().unwrap());
                assert!((found - expected).abs() < tolerance, "{}, {key}: {found} for {expected}", case["name"]);
            }
        }
    }
}

#[test]
fn confidence_one_falls_in_the_last_bin() {
    let predictions = probabilities(array![[0.95, 0.05], [1.0, 0.0]]);
    let evaluation = predictions.against(&[0, 1]).unwrap();
    assert_eq!(evaluation.reliability(Binning::EqualWidth, 10).unwrap().len(), 1);
    assert_close(evaluation.ece(Binning::EqualWidth, 10).unwrap(), 0.475);
}

#[test]
fn adaptive_bins_hold_equally_many() {
    let predictions = probabilities(array![[0.91, 0.09], [0.93, 0.07], [0.97, 0.03], [0.99, 0.01]]);
    let ece = predictions.against(&[0, 1, 0, 0]).unwrap().ece(Binning::EqualMass, 2).unwrap();
    assert_close(ece, ((0.92 - 0.5) + (1.0 - 0.98)) / 2.0);
}

#[test]
fn certain_and_right_predictions_score_zero() {
    let predictions = probabilities(array![[1.0, 0.0], [0.0, 1.0]]);
    let summary = predictions.against(&[0, 1]).unwrap().summary();
    assert_eq!([summary.ece, summary.adaptive_ece, summary.nll, summary.brier], [0.0; 4]);
    assert_eq!(predictions.entropy(), [0.0, 0.0]);
    assert_close(summary.selective_auc_paper, 0.999);
}

#[test]
fn probability_zero_on_the_true_class_is_floored_and_survives_json() {
    let summary = probabilities(array![[1.0, 0.0]]).against(&[1]).unwrap().summary();
    assert!((708.0..709.0).contains(&summary.nll));
    assert_eq!(serde_json::from_str::<Summary>(&serde_json::to_string(&summary).unwrap()).unwrap(), summary);
}

#[test]
fn scores_outside_the_unit_interval_are_not_squashed() {
    assert_eq!(Detection::new(&[0.97], &[1.2, 1.7]).unwrap().auroc(), 1.0);
    assert_eq!(Detection::new(&[20.0, 38.0, 41.0], &[42.0, 50.0]).unwrap().auroc(), 1.0);
}

#[test]
fn one_score_for_all_is_chance() {
    let detection = Detection::new(&[0.3; 90], &[0.3; 10]).unwrap();
    assert_eq!((detection.auroc(), detection.aupr(), detection.fpr95()), (0.5, 0.1, 1.0));
}

#[test]
fn average_precision_and_fpr95_match_a_count() {
    let detection = Detection::new(&[1.0, 2.0, 4.0, 6.0], &[3.0, 5.0, 7.0]).unwrap();
    assert_close(detection.aupr(), (1.0 + 2.0 / 3.0 + 3.0 / 5.0) / 3.0);
    assert_close(detection.fpr95(), 0.5);

    let nineteen_of_twenty: Vec<f64> = (0..20).map(f64::from).collect();
    assert_close(Detection::new(&[0.5, 1.5], &nineteen_of_twenty).unwrap().fpr95(), 0.5);
}

#[test]
fn the_risk_coverage_curve_has_a_point_for_each_threshold() {
    let selective = Selective::new(&[0.2, 0.1, 0.2, 0.9], &[true, true, false, false]).unwrap();
    let curve = selective.risk_coverage();
    assert_eq!(curve.iter().map(|point| point.coverage).collect::<Vec<_>>(), [0.25, 0.75, 1.0]);
    for (point, risk) in curve.iter().zip([0.0, 1.0 / 3.0, 0.5]) {
        assert_close(point.risk, risk);
    }
}

#[test]
fn huge_logits_keep_their_likelihood_and_their_order() {
    let predictions = Predictions::from_logits(array![[-40_000.0, 70_000.0], [0.0, 50.0], [0.0, 45.0]].view()).unwrap();
    assert_close(predictions.against(&[0, 1, 1]).unwrap().nll(), 110_000.0 / 3.0);
    for score in [Uncertainty::Entropy, Uncertainty::TopProbability, Uncertainty::Energy] {
        assert!(predictions.uncertainty(score).unwrap().is_sorted_by(|a, b| a < b), "{score:?}");
    }
}

#[test]
fn each_uncertainty_has_its_closed_form() {
    let predictions = Predictions::from_logits(array![[0.0, 3.0_f64.ln()]].view()).unwrap();
    let score = |score| predictions.uncertainty(score).unwrap()[0];
    assert_close(score(Uncertainty::Entropy), 4.0_f64.ln() - 0.75 * 3.0_f64.ln());
    assert_close(score(Uncertainty::TopProbability), 0.25);
    assert_close(score(Uncertainty::Energy), -(4.0_f64.ln()));
    assert_eq!(probabilities(array![[1.0]]).uncertainty(Uncertainty::Energy), Err(Error::EnergyNeedsLogits));
}

#[test]
fn bad_input_is_refused_with_its_row() {
    let refusal = |values: Array2<f64>| Predictions::from_probabilities(values.view()).unwrap_err().to_string();
    assert_eq!(refusal(Array2::zeros((0, 2))), "there are no rows to score");
    assert_eq!(refusal(array![[0.5, 0.5], [f64::NAN, 0.5]]), "row 1: NaN is not a valid probability");
    assert_eq!(refusal(array![[0.5, 0.5], [-0.5, 1.5]]), "row 1: -0.5 is not a valid probability");
    assert!(refusal(array![[0.5, 0.5], [0.5, 0.25]]).starts_with("row 1: the probabilities sum to 0.75"));

    let predictions = probabilities(array![[0.5, 0.5], [0.5, 0.5]]);
    assert_eq!(predictions.against(&[0, 2]).unwrap_err(), Error::Label { row: 1, label: 2, classes: 2 });
    assert_eq!(predictions.against(&[0]).unwrap_err(), Error::Lengths { predictions: 2, labels: 1 });
    assert!(matches!(Predictions::from_logits(array![[0.0], [f64::NAN]].view()), Err(Error::Value { row: 1, .. })));
    assert!(matches!(Detection::new(&[0.0], &[0.0, f64::NAN]), Err(Error::Value { row: 1, .. })));
    assert_eq!(Detection::new(&[0.0], &[]), Err(Error::Empty("outside rows")));
}

#[test]
fn draws_average_probabilities_and_split_the_entropy() {
    let (ln_2, ln_3) = (2.0_f64.ln(), 3.0_f64.ln());
    // Draws that are sure and disagree, that agree on being unsure, and that are at 3/4 and 1/2.
    let logits = array![[[900.0, 0.0], [0.0, 0.0], [ln_3, 0.0]], [[0.0, 900.0], [5.0, 5.0], [0.0, 0.0]]];
    let mixture = Predictions::from_draws(logits.view()).unwrap();
    let score = |score, row: usize| mixture.uncertainty(score).unwrap()[row];
    for (row, expected, information) in [(0, 0.0, ln_2), (1, ln_2, 0.0)] {
        assert_close(score(Uncertainty::ExpectedEntropy, row), expected);
        assert_close(score(Uncertainty::MutualInformation, row), information);
    }
    assert_close(mixture.probabilities()[[2, 0]], 0.625);

    let sure = Predictions::from_draws(array![[[2000.0, 0.0]], [[1000.0, 0.0]]].view()).unwrap();
    assert_close(sure.against(&[1]).unwrap().nll(), 1000.0 + ln_2);
    let single = Predictions::from_draws(logits.slice(ndarray::s![..1, .., ..])).unwrap();
    assert_eq!(single, Predictions::from_logits(logits.slice(ndarray::s![0, .., ..])).unwrap());
    assert_eq!(Predictions::from_draws(logits.slice(ndarray::s![..0, .., ..])), Err(Error::Empty("draws")));
}
