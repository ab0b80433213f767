//! Examples that come in groups or have weights, and inputs with a new key.

use fseb_decide::{Calibrated, Decider, Decision, NewKeys, Policy, Reason};
use fseb_metrics::Sampled;

use crate::simulation::{Sample, Simulation, assert_within, means_over_seeds, three_classes};

/// Subjects that each have so many rows, which are all alike.
fn subjects(simulation: &mut Simulation, groups: usize, rows: usize) -> (Sample, Vec<Sampled>) {
    let group_of_row: Vec<_> = (0..groups * rows).map(|row| row / rows).collect();
    let sampled = group_of_row.iter().map(|&group| Sampled { group, weight: 1.0 }).collect();
    (simulation.classifier(groups, 1.5).select(&group_of_row), sampled)
}

/// The share of the answers that are wrong, and the share of the inputs that are answered, under a bound of 0.1.
fn under_bound(decider: &Decider, fresh: &Sample) -> [f64; 2] {
    let bounded = decider.deciding(Decision::default().with_max_error(0.1)).unwrap();
    let scores = fresh.scored_by(&bounded, &Policy::default());
    [1.0 - scores.answered_accuracy.unwrap_or(1.0), 1.0 - scores.abstain_rate.unwrap()]
}

#[test]
fn a_bound_on_errors_holds_when_the_groups_are_its_evidence_and_not_when_the_rows_are() {
    let fresh = Simulation::new(1000).classifier(2000, 1.5);
    let [by_groups, by_rows] = means_over_seeds(|simulation| {
        let (sample, sampled) = subjects(simulation, 60, 8);
        let deciders = [sample.calibrate_sampled(&three_classes(), &sampled), sample.calibrate(&three_classes())];
        deciders.map(|(decider, _)| f64::from(under_bound(&decider, &fresh)[0] > 0.1))
    });
    assert_within(by_groups, 0.0..0.1, "the share of broken bounds");
    assert_within(by_rows, 0.2..1.0, "the share of broken bounds when rows count as evidence");
}

#[test]
fn five_hundred_groups_let_nearly_as_much_be_answered_as_an_oracle_would() {
    let fresh = Simulation::new(1000).classifier(2000, 1.5);
    let [broken, shortfall] = means_over_seeds(|simulation| {
        let (sample, sampled) = subjects(simulation, 500, 2);
        let (decider, _) = sample.calibrate_sampled(&three_classes(), &sampled);
        let [error, answered] = under_bound(&decider, &fresh);

        let confidence_and_loss = |(prediction, &truth): (fseb_decide::Prediction, &f64)| {
            (prediction.answer.probabilities()[prediction.answer.as_number() as usize], prediction.answer.loss(truth))
        };
        let predictions = fresh.predicted_by(&decider, &Policy::default());
        let mut ranked: Vec<_> = predictions.into_iter().zip(&fresh.truths).map(confidence_and_loss).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut errors = 0.0;
        let mut of_oracle = 0;
        for (count, (_, loss)) in (1..).zip(ranked) {
            errors += loss;
            of_oracle = if errors <= 0.1 * f64::from(count) { count } else { of_oracle };
        }
        [f64::from(error > 0.1), f64::from(of_oracle) / 2000.0 - answered]
    });
    assert_within(broken, 0.0..0.12, "the share of broken bounds");
    assert_within(shortfall, 0.0..0.15, "the share that only the oracle answers");
}

#[test]
fn weights_undo_a_sample_that_left_out_easy_examples() {
    let mut simulation = Simulation::new(0);
    let [easy, hard] = [3.0, 0.3].map(|separation| simulation.classifier(1500, separation));
    let accuracy =
        |sample: &Sample| sample.scored_by(&sample.calibrate(&three_classes()).0, &Policy::default()).accuracy;
    let expected = 0.9 * accuracy(&easy).unwrap() + 0.1 * accuracy(&hard).unwrap();

    let mut both = easy.select(&Vec::from_iter((0..3000).map(|row| row % 1500)));
    both.outputs.distributions.slice_mut(ndarray::s![1500.., ..]).assign(&hard.outputs.distributions);
    both.truths[1500..].copy_from_slice(&hard.truths);
    let sampled: Vec<_> =
        (0..3000).map(|group| Sampled { group, weight: if group < 1500 { 9.0 } else { 1.0 } }).collect();
    let (decider, held_out) = both.calibrate_sampled(&three_classes(), &sampled);
    let scores = decider.score_held_out(&held_out).unwrap();
    assert_eq!(scores.n, 3000);
    assert_within(scores.accuracy.unwrap() - expected, -0.005..0.005, "the excess of the weighted accuracy");
}

#[test]
fn a_new_key_gets_its_own_calibration_or_is_declined_if_too_few_were_tested() {
    let mut simulation = Simulation::new(0);
    let (of_known, _) = simulation.classifier(500, 4.0).calibrate(&three_classes());
    let (of_new, _) = simulation.classifier(500, 0.5).calibrate(&three_classes());
    let mut fresh = simulation.classifier(100, 1.0);
    fresh.outputs.situations[50..].iter_mut().for_each(|situation| situation.has_new_key = true);

    let predict = |groups| {
        let new_keys = NewKeys { key: "patient".into(), groups, branch: of_new.calibrated().usual.clone() };
        let calibrated = Calibrated { new_keys: Some(new_keys), ..of_known.calibrated().clone() };
        fresh.predicted_by(&Decider::of(three_classes(), calibrated).unwrap(), &Policy::default())
    };
    assert_eq!(predict(100)[..50], fresh.predicted_by(&of_known, &Policy::default())[..50]);
    assert_eq!(predict(100)[50..], fresh.predicted_by(&of_new, &Policy::default())[50..]);
    assert!(predict(10)[50..].iter().all(|prediction| matches!(prediction.abstain, Some(Reason::NewKey { .. }))));
}
