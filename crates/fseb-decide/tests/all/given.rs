//! The calibration of predictions that another model made.

use fseb_decide::{Policy, Uncalibrated};
use ndarray::{Array2, Axis, aview1};

use crate::simulation::{OVERCONFIDENCE, SHARES, Sample, Simulation, means_over_seeds, three_classes};

/// The true probabilities of a sample of the simulated classifier.
fn true_probabilities(sample: &Sample) -> Array2<f64> {
    normalised(sample.outputs.distributions.powf(1.0 / OVERCONFIDENCE))
}

fn normalised(weights: Array2<f64>) -> Array2<f64> {
    &weights / &weights.sum_axis(Axis(1)).insert_axis(Axis(1))
}

/// The mean NLL of new examples beyond that of their true probabilities, and the coverage, when a model has this `fault`.
fn excess_loss_and_coverage(fault: fn(Array2<f64>) -> Array2<f64>) -> [f64; 2] {
    means_over_seeds(|simulation| {
        let task = three_classes().for_given();
        let [held_out, new] = [500, 500].map(|rows| simulation.classifier(rows, 1.5));
        let given = |sample: &Sample| Sample {
            outputs: Uncalibrated::new(
                task.distributions_of_given(normalised(fault(true_probabilities(sample))).view()),
            ),
            truths: sample.truths.clone(),
        };
        let scores = given(&new).scored_by(&given(&held_out).calibrate(&task).0, &Policy::default());
        let truth = true_probabilities(&new);
        let best = new.truths.iter().enumerate().map(|(row, &class)| -truth[[row, class as usize]].ln() / 500.0);
        [scores.nll.unwrap() - best.sum::<f64>(), scores.coverage.unwrap()]
    })
}

#[test]
fn a_model_with_balanced_class_weights_gets_the_base_rates_back() {
    let [excess, coverage] = excess_loss_and_coverage(|probabilities| probabilities / aview1(&SHARES));
    assert!(excess < 0.01 && (0.89..0.94).contains(&coverage), "{excess} {coverage}");
}

#[test]
fn the_zeros_of_a_small_forest_cost_little() {
    let [excess, coverage] = excess_loss_and_coverage(|probabilities| (probabilities * 10.0).round());
    assert!(excess < 0.02 && coverage > 0.89, "{excess} {coverage}");
}

#[test]
fn intervals_cover_both_small_and_large_predictions_whose_errors_differ() {
    let [of_small, of_large] = means_over_seeds(|simulation| {
        let task = simulation.numbers().for_given();
        let sample = |simulation: &mut Simulation, mean_size: f64, sizes: f64| {
            let predictions =
                Array2::from_shape_simple_fn((600, 1), || (mean_size + sizes * simulation.normal()).exp());
            let truths = predictions.iter().map(|prediction| prediction * (1.0 + 0.2 * simulation.normal())).collect();
            Sample { outputs: Uncalibrated::new(task.distributions_of_given(predictions.view())), truths }
        };
        let (decider, _) = sample(simulation, 3.0, 1.0).calibrate(&task);
        [2.0, 4.0].map(|size| sample(simulation, size, 0.1).scored_by(&decider, &Policy::default()).coverage.unwrap())
    });
    assert!(of_small > 0.85 && of_large > 0.7, "{of_small} {of_large}");
}
