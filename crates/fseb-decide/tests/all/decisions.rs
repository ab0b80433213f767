//! Costs, bounds on errors, and the abstain rate under each.

use fseb_decide::{Decision, Policy};

use crate::simulation::{Simulation, assert_within, means_over_seeds, three_classes};

#[test]
fn the_abstain_rate_is_kept_under_every_decision_that_does_not_replace_it() {
    let mild = Decision::default().with_cost("rare", 3.0);
    let steep = Decision::default().with_cost("rare", 50.0).with_cost("common", 0.2);
    for rate in [0.02, 0.05, 0.3] {
        let policy = Policy::default().with_abstain_rate(rate);
        let found = means_over_seeds(|simulation| {
            let (decider, _) = simulation.classifier(300, 1.5).calibrate(&three_classes());
            let fresh = simulation.classifier(200, 1.5);
            let rate_under = |decision| fresh.scored_by(&decider.deciding(decision).unwrap(), &policy).abstain_rate;
            [Decision::default(), mild.clone(), steep.clone()].map(|decision| rate_under(decision).unwrap())
        });
        found
            .into_iter()
            .for_each(|found| assert_within(found - rate, -0.008..0.008, "the excess of the abstain rate"));
    }

    let [with_tolerance] = means_over_seeds(|simulation| {
        let task = simulation.numbers();
        let (decider, _) = simulation.regression(&task, 100, |normal| normal).calibrate(&task);
        let decider = decider.deciding(Decision::default().with_tolerance(3.0)).unwrap();
        [simulation
            .regression(&task, 100, |normal| normal)
            .scored_by(&decider, &Policy::default())
            .abstain_rate
            .unwrap()]
    });
    assert_within(with_tolerance, 0.04..0.058, "the abstain rate of a regression with a tolerance");
}

#[test]
fn a_bound_on_errors_is_broken_by_at_most_one_model_in_ten() {
    let [broken, answered, errors_without] = means_over_seeds(|simulation| {
        let (decider, _) = simulation.classifier(600, 1.5).calibrate(&three_classes());
        let bounded = decider.deciding(Decision::default().with_max_error(0.1)).unwrap();
        let fresh = simulation.classifier(3000, 1.5);
        let scores = fresh.scored_by(&bounded, &Policy::default());
        let is_broken = scores.answered_accuracy.is_some_and(|accuracy| accuracy < 0.9);
        [f64::from(is_broken), 1.0 - scores.abstain_rate.unwrap(), 1.0 - scores.accuracy.unwrap()]
    });
    assert_within(errors_without, 0.15..0.25, "the error rate without the bound");
    assert_within(broken, 0.0..0.1, "the share of models that break it");
    assert_within(answered, 0.45..1.0, "the share of inputs that are answered");
}

#[test]
fn a_bound_on_the_misses_of_a_number_holds_too() {
    let [broken, answered, misses_without] = means_over_seeds(|simulation| {
        let task = simulation.numbers();
        let (decider, _) = simulation.regression(&task, 300, |normal| normal).calibrate(&task);
        let bounded = decider.deciding(Decision::default().with_max_error(0.15).with_tolerance(2.5)).unwrap();
        let scores = simulation.regression(&task, 1500, |normal| normal).scored_by(&bounded, &Policy::default());
        let is_broken = scores.answered_miss_rate.is_some_and(|rate| rate > 0.15);
        [f64::from(is_broken), 1.0 - scores.abstain_rate.unwrap(), scores.miss_rate.unwrap()]
    });
    assert_within(misses_without, 0.2..0.3, "the share of misses without the bound");
    assert_within(broken, 0.0..0.1, "the share of models that break it");
    assert_within(answered, 0.2..1.0, "the share of inputs that are answered");
}

#[test]
fn a_bound_that_cannot_be_kept_declines_everything_and_says_so() {
    let mut simulation = Simulation::new(0);
    let (decider, _) = simulation.classifier(100, 0.5).calibrate(&three_classes());
    let bounded = decider.deciding(Decision::default().with_max_error(0.01)).unwrap();
    assert_eq!(simulation.classifier(100, 0.5).scored_by(&bounded, &Policy::default()).abstain_rate, Some(1.0));
    assert!(bounded.shortfalls(&Policy::default()).iter().any(|said| said.starts_with("every input is declined")));
}

#[test]
fn heeding_costs_lowers_them_and_so_does_abstaining_where_that_is_cheaper() {
    let costs = Decision::default().with_cost("rare", 10.0);
    let [ignoring, heeding, abstaining] = means_over_seeds(|simulation| {
        let (decider, _) = simulation.classifier(200, 1.5).calibrate(&three_classes());
        let fresh = simulation.classifier(200, 1.5);
        let policy = Policy::default().with_abstain_rate(0.0);
        let heeding = decider.deciding(costs.clone()).unwrap();
        let abstaining = decider.deciding(costs.clone().with_abstain_cost(0.3)).unwrap();

        let likeliest = fresh.predicted_by(&decider, &policy);
        let ignoring = heeding.score(likeliest.iter().zip(fresh.truths.iter().copied())).unwrap();
        [ignoring, fresh.scored_by(&heeding, &policy), fresh.scored_by(&abstaining, &policy)]
            .map(|scores| scores.mean_cost.unwrap())
    });
    assert!(heeding < 0.8 * ignoring && abstaining < 0.7 * heeding, "{ignoring}, {heeding}, {abstaining}");
}
