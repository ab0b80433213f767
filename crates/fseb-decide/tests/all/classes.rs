//! What a calibrated classifier promises.

use fseb_decide::{Error, Example, FailedCheck, Policy, Reason, Uncalibrated};
use fseb_metrics::Promise;

use crate::simulation::{OVERCONFIDENCE, Simulation, assert_within, means_over_seeds, three_classes};

#[test]
fn the_temperature_undoes_overconfidence_and_held_out_scores_hold_on_new_rows() {
    let [temperature, nll_gap, accuracy_gap] = means_over_seeds(|simulation| {
        let (decider, held_out) = simulation.classifier(300, 1.5).calibrate(&three_classes());
        let printed = decider.score(held_out.pairs()).unwrap();
        let fresh = simulation.classifier(300, 1.5).scored_by(&decider, &Policy::default());
        let temperature = decider.calibration().temperature().unwrap();
        [temperature, fresh.nll.unwrap() - printed.nll.unwrap(), fresh.accuracy.unwrap() - printed.accuracy.unwrap()]
    });
    assert_within(temperature / OVERCONFIDENCE, 0.96..1.04, "the temperature, as a share of the true one");
    assert_within(nll_gap, -0.015..0.015, "the rise of the log loss on new rows");
    assert_within(accuracy_gap, -0.007..0.007, "the rise of the accuracy on new rows");
}

#[test]
fn sets_cover_a_rare_class_too_unless_only_the_overall_promise_is_asked_for() {
    let [of_rare, of_rare_if_overall, overall] = means_over_seeds(|simulation| {
        let (decider, _) = simulation.classifier(400, 1.5).calibrate(&three_classes());
        let fresh = simulation.classifier(300, 1.5);
        let coverage_of_rare = |policy: &Policy| {
            let predictions = fresh.predicted_by(&decider, policy);
            let rare: Vec<_> = predictions.iter().zip(&fresh.truths).filter(|&(_, &truth)| truth == 2.0).collect();
            rare.iter().filter(|(prediction, _)| prediction.answer.covers(2.0)).count() as f64 / rare.len() as f64
        };
        let per_class = Policy::default().with_coverage(0.85);
        let overall = per_class.with_promise(Promise::Overall);
        [
            coverage_of_rare(&per_class),
            coverage_of_rare(&overall),
            fresh.scored_by(&decider, &overall).coverage.unwrap(),
        ]
    });
    assert_within(of_rare, 0.84..0.89, "the coverage of the rare class");
    assert_within(of_rare_if_overall, 0.0..0.75, "its coverage under the overall promise");
    assert_within(overall, 0.845..0.87, "the overall coverage");
}

#[test]
fn values_that_ordinary_rows_often_have_are_tolerated_and_a_gross_error_never_is() {
    let with_blanks = |simulation: &mut Simulation| {
        let mut sample = simulation.classifier(300, 1.5);
        for checks in sample.outputs.failed_checks.iter_mut().filter(|_| simulation.normal() > 1.0) {
            checks.add(FailedCheck::missing("age"));
        }
        sample
    };
    let [rate, of_gross] = means_over_seeds(|simulation| {
        let (decider, _) = with_blanks(simulation).calibrate(&three_classes());
        let mut fresh = with_blanks(simulation);
        let rate = fresh.scored_by(&decider, &Policy::default()).abstain_rate.unwrap();

        fresh.outputs.failed_checks[0].add(FailedCheck::out_of_range("age", 4e4, [18.0, 90.0], 1e3, true));
        let first = fresh.predicted_by(&decider, &Policy::default().with_abstain_rate(0.001)).swap_remove(0);
        [rate, f64::from(matches!(first.abstain, Some(Reason::OutOfRange { .. })))]
    });
    assert_within(rate, 0.04..0.055, "the abstain rate, when one row in six has a blank");
    assert_within(of_gross, 0.999..1.001, "the share of gross errors that are abstained on");
}

#[test]
fn an_example_has_no_say_in_its_own_prediction() {
    for seed in 0..20 {
        let mut sample = Simulation::new(seed).classifier(100, 1.5);
        let (_, before) = sample.calibrate(&three_classes());
        sample.truths[0] = (sample.truths[0] + 1.0) % 3.0;
        let (_, after) = sample.calibrate(&three_classes());
        assert_eq!(after.predictions[0], before.predictions[0]);
        assert_ne!(after.predictions[1], before.predictions[1]);
    }
}

#[test]
fn an_audit_puts_changed_labels_first() {
    let [found] = means_over_seeds(|simulation| {
        let mut sample = simulation.classifier(200, 4.0);
        sample.truths[..10].iter_mut().for_each(|truth| *truth = (*truth + 1.0) % 3.0);
        let suspects = sample.calibrate(&three_classes()).0.audit().unwrap();
        [suspects[..10].iter().filter(|suspect| matches!(suspect.example, Example::Row(..=10))).count() as f64 / 10.0]
    });
    assert_within(found, 0.95..1.001, "the share of changed labels among the first suspects");
}

#[test]
fn outputs_of_another_shape_are_refused() {
    let mut sample = Simulation::new(0).classifier(50, 1.5);
    let (decider, _) = sample.calibrate(&three_classes());
    let of_two_classes = Uncalibrated::new(ndarray::Array2::from_elem((4, 2), 0.5));
    assert!(matches!(decider.predict(&of_two_classes, &Policy::default()), Err(Error::OtherTask)));

    sample.outputs.novelty = Some(vec![0.0; 3]);
    assert!(matches!(decider.predict(&sample.outputs, &Policy::default()), Err(Error::Lengths { found: 3, .. })));
}
