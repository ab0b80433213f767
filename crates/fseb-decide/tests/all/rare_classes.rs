//! Base rates, bounds on the recall, and noticing that a class has become more common.

use fseb_decide::{AnyTask, Classes, Decider, Decision, Policy, Uncalibrated};
use ndarray::Array2;

use crate::monitoring::monitor;
use crate::simulation::{Sample, Simulation, assert_within, means_over_seeds};

/// The share of the positives in training.
const RATE: f64 = 0.03;

fn task() -> AnyTask {
    AnyTask::Classify(Classes { base_rates: vec![1.0 - RATE, RATE], ..Classes::new(vec!["neg".into(), "pos".into()]) })
}

/// The right log-odds for the base rate of training, of inputs among which positives have this `share`. Those lie
/// `separation` standard deviations from the others.
fn sample(simulation: &mut Simulation, rows: usize, share: f64, separation: f64) -> Sample {
    let truths: Vec<_> = (0..rows).map(|_| f64::from(simulation.chance(share))).collect();
    let mut logits = Array2::zeros((rows, 2));
    for (mut row, truth) in logits.outer_iter_mut().zip(&truths) {
        let feature = simulation.normal() + separation * (truth - 0.5);
        row[1] = ((RATE / (1.0 - RATE)).ln() + 2.5 * feature) as f32;
    }
    Sample { outputs: Uncalibrated::new(task().mixture(&[logits], 1.0).unwrap()), truths }
}

fn share_flagged(decider: &Decider, sample: &Sample) -> f64 {
    let predictions = sample.predicted_by(decider, &Policy::default());
    let flagged = predictions.iter().filter(|one| one.answer.as_number() == 1.0 && one.abstain.is_none());
    flagged.count() as f64 / predictions.len() as f64
}

#[test]
fn outputs_that_say_nothing_become_the_base_rates() {
    let mut simulation = Simulation::new(0);
    let (decider, _) = sample(&mut simulation, 1000, RATE, 0.0).calibrate(&task());
    let scores = sample(&mut simulation, 20_000, RATE, 0.0).scored_by(&decider, &Policy::default());
    let entropy = -RATE * RATE.ln() - (1.0 - RATE) * (1.0 - RATE).ln();
    assert_within(scores.nll.unwrap() - entropy, -0.01..0.01, "the excess of the log loss");
}

#[test]
fn a_recall_is_kept_and_flags_little_more_than_it_must() {
    let mut fresh = Simulation::new(1000);
    let [positives, negatives] = [1.0, 0.0].map(|share| sample(&mut fresh, 2000, share, 2.5));
    let [broken, false_alarms] = means_over_seeds(|simulation| {
        let (decider, _) = sample(simulation, 1000, 0.5, 2.5).calibrate(&task());
        let decider = decider.deciding(Decision::default().with_min_recall("pos", 0.9)).unwrap();
        [f64::from(share_flagged(&decider, &positives) < 0.9), share_flagged(&decider, &negatives)]
    });
    assert_within(broken, 0.0..0.14, "the share of broken bounds");
    // An oracle flags the negatives above 2.5 − 1.28 standard deviations, which are 11%.
    assert_within(false_alarms, 0.1..0.16, "the share of the negatives that are flagged");
}

#[test]
fn too_few_positives_for_a_recall_flag_every_input_and_say_so() {
    let held_out = sample(&mut Simulation::new(0), 300, RATE, 2.5);
    let decider = held_out.calibrate(&task()).0.deciding(Decision::default().with_min_recall("pos", 0.95)).unwrap();
    assert_eq!(share_flagged(&decider, &held_out), 1.0);
    assert!(decider.shortfalls(&Policy::default()).concat().contains("too few to show a recall of 0.95"));
}

#[test]
fn a_bound_on_errors_survives_tripled_positives_only_with_their_base_rate() {
    let fresh = sample(&mut Simulation::new(1000), 3000, 0.1, 2.5);
    let [with_rate, without, answered] = means_over_seeds(|simulation| {
        let (decider, _) = sample(simulation, 3000, RATE, 2.5).calibrate(&task());
        let bound = Decision::default().with_max_error(0.02);
        let [with_rate, without] = [bound.clone().with_base_rate("pos", 0.1), bound]
            .map(|decision| fresh.scored_by(&decider.deciding(decision).unwrap(), &Policy::default()));
        let is_broken = |accuracy: Option<f64>| f64::from(accuracy.is_some_and(|accuracy| accuracy < 0.98));
        [
            is_broken(with_rate.answered_accuracy),
            is_broken(without.answered_accuracy),
            1.0 - with_rate.abstain_rate.unwrap(),
        ]
    });
    assert_within(with_rate, 0.0..0.12, "the share of broken bounds");
    assert_within(without, 0.6..1.001, "the share of broken bounds without the base rate");
    assert_within(answered, 0.5..1.0, "the share that is answered");
}

#[test]
fn a_bound_that_is_kept_by_never_answering_a_class_says_so() {
    let (decider, _) = sample(&mut Simulation::new(0), 3000, RATE, 1.5).calibrate(&task());
    let bounded = decider.deciding(Decision::default().with_max_error(0.02)).unwrap();
    assert!(bounded.shortfalls(&Policy::default()).concat().contains("never answering \"pos\""));
}

#[test]
fn monitoring_notices_a_doubled_class_and_estimates_its_share() {
    let [false_alarms, alarms, estimate] = means_over_seeds(|simulation| {
        let (decider, _) = sample(simulation, 3000, RATE, 2.5).calibrate(&task());
        let [same, doubled] = [RATE, 2.0 * RATE].map(|share| monitor(&decider, &sample(simulation, 2000, share, 2.5)));
        let suggests_rate = doubled.changes.concat().contains("--base-rate \"pos=");
        [f64::from(same.drift), f64::from(suggests_rate), doubled.base_rates[1].estimate]
    });
    assert_within(false_alarms, 0.0..0.03, "the share of false alarms");
    assert_within(alarms, 0.7..1.001, "the share of alarms");
    assert_within(estimate, 0.056..0.064, "the estimated share");
}

#[test]
fn monitoring_notices_a_doubled_abstain_rate() {
    let mut simulation = Simulation::new(0);
    let (decider, _) = sample(&mut simulation, 3000, RATE, 2.5).calibrate(&task());
    let mut fresh = sample(&mut simulation, 1000, RATE, 2.5);
    fresh.outputs.failed_checks[..60].iter_mut().for_each(|checks| checks.add(fseb_decide::FailedCheck::missing("x")));
    assert!(monitor(&decider, &fresh).changes.concat().contains("the model abstains on"));
}
