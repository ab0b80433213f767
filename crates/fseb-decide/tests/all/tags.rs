//! The promises of a model of tags.

use std::collections::BTreeSet;

use fseb_decide::{AnyTask, Decision, Example, MAX_TAGS, Monitor, Policy, TagSet, Tags};
use ndarray::Array2;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::simulation::{OVERCONFIDENCE, Sample, Simulation, assert_within, means_over_seeds};

/// The share of the examples that have each tag. The last tag is a copy of the first, so tags are not independent.
const RATES: [f64; 4] = [0.4, 0.2, 0.05, 0.4];
const SEPARATION: f64 = 2.5;

fn task() -> AnyTask {
    let tags = ["common", "usual", "rare", "copy"].map(String::from).into();
    AnyTask::Tags(Tags { tags, base_rates: RATES.into() })
}

fn tagger(simulation: &mut Simulation, rows: usize) -> Sample<TagSet> {
    tagger_at(simulation, rows, RATES)
}

/// An overconfident model that also favours the second tag. Each tag has a unit Gaussian feature that its own examples raise.
fn tagger_at(simulation: &mut Simulation, rows: usize, rates: [f64; 4]) -> Sample<TagSet> {
    let mut outputs = Array2::zeros((rows, rates.len()));
    let mut truths = vec![TagSet::default(); rows];
    for (mut row, truth) in outputs.outer_iter_mut().zip(&mut truths) {
        for tag in 0..3 {
            let has_tag = simulation.chance(rates[tag]);
            let feature = simulation.normal() + SEPARATION * (f64::from(has_tag) - 0.5);
            row[tag] = (OVERCONFIDENCE * (SEPARATION * feature + f64::from(tag == 1))) as f32;
            if has_tag {
                truth.insert(tag);
            }
        }
        row[3] = row[0];
        if truth.contains(0) {
            truth.insert(3);
        }
    }
    Sample { outputs: fseb_decide::Uncalibrated::new(task().mixture(&[outputs], 1.0).unwrap()), truths }
}

#[test]
fn the_held_out_scores_and_the_promises_hold_on_new_examples() {
    let [coverage, abstained, f1_gap, overconfidence, excess_of_favoured] = means_over_seeds(|simulation| {
        let (decider, held_out) = tagger(simulation, 300).calibrate(&task());
        let fresh = tagger(simulation, 300);
        let predictions = fresh.predicted_by(&decider, &Policy::default());
        let scores = decider.score(predictions.iter().zip(fresh.truths.iter().copied())).unwrap();
        let promised = decider.score_held_out(&held_out).unwrap();
        let confidence: f64 = predictions.iter().map(|one| one.answer.confidence().unwrap() / 300.0).sum();
        let of_favoured: f64 = predictions.iter().map(|one| one.answer.probabilities()[1] / 300.0).sum();
        [
            scores.coverage.unwrap(),
            scores.abstain_rate.unwrap(),
            promised.micro_f1.unwrap() - scores.micro_f1.unwrap(),
            confidence - scores.accuracy.unwrap(),
            of_favoured - RATES[1],
        ]
    });
    assert_within(coverage, 0.895..0.92, "the coverage");
    assert_within(abstained, 0.042..0.058, "the abstain rate");
    assert_within(f1_gap, -0.005..0.005, "the excess of the held-out micro-F1");
    assert_within(overconfidence, -0.01..0.01, "the excess of the confidence over the accuracy");
    assert_within(excess_of_favoured, -0.012..0.012, "the excess of the probability of the favoured tag");
}

#[test]
fn a_bound_on_answers_with_a_wrong_tag_is_broken_by_at_most_one_model_in_ten() {
    let [broken, answered, errors_without] = means_over_seeds(|simulation| {
        let (decider, _) = tagger(simulation, 600).calibrate(&task());
        let bounded = decider.deciding(Decision::default().with_max_error(0.1)).unwrap();
        let scores = tagger(simulation, 3000).scored_by(&bounded, &Policy::default());
        let is_broken = scores.answered_accuracy.is_some_and(|accuracy| accuracy < 0.9);
        [f64::from(is_broken), 1.0 - scores.abstain_rate.unwrap(), 1.0 - scores.accuracy.unwrap()]
    });
    assert_within(errors_without, 0.15..0.25, "the error rate without the bound");
    assert_within(broken, 0.0..0.1, "the share of models that break it");
    assert_within(answered, 0.4..1.0, "the share of inputs that are answered");
}

#[test]
fn the_scores_count_each_tag_and_an_unknown_one_as_missed() {
    let (decider, _) = tagger(&mut Simulation::new(0), 300).calibrate(&task());
    // The answers are the first two tags, the third, and none.
    let outputs = ndarray::array![[30.0, 30.0, -30.0, -30.0], [-30.0, -30.0, 30.0, -30.0], [-30.0; 4]];
    let outputs = fseb_decide::Uncalibrated::new(task().mixture(&[outputs], 1.0).unwrap());
    let truths = [vec![0], vec![2, 3, MAX_TAGS], vec![]].map(TagSet::from_iter).into();
    let scores = Sample { outputs, truths }.scored_by(&decider, &Policy::default());
    assert_eq!([scores.micro_precision, scores.micro_recall], [Some(2.0 / 3.0), Some(0.5)]);
    assert_eq!([scores.micro_f1, scores.macro_f1, scores.accuracy], [Some(4.0 / 7.0), Some(0.5), Some(1.0 / 3.0)]);
}

#[test]
fn an_audit_names_the_tag_that_a_label_lacks() {
    let mut sample = tagger(&mut Simulation::new(1), 300);
    let of_usual = sample.outputs.distributions.column(1);
    let surest = (0..300).max_by(|&a, &b| of_usual[a].total_cmp(&of_usual[b])).unwrap();
    sample.truths[surest] = sample.truths[surest].iter().filter(|&tag| tag != 1).collect();
    let suspects = sample.calibrate(&task()).0.audit().unwrap();
    let found = suspects[..2].iter().find(|suspect| suspect.example == Example::Row(surest + 1)).unwrap();
    let tags = found.tags.as_ref().unwrap();
    assert!(tags.tag == "usual" && tags.prediction.contains("usual") && !tags.label.contains("usual"), "{tags:?}");
}

#[test]
fn monitoring_names_a_tag_that_has_become_common_and_seldom_raises_a_false_alarm() {
    let [false_alarms, named] = means_over_seeds(|simulation| {
        let (decider, _) = tagger(simulation, 300).calibrate(&task());
        let mut changes_at = |rates| {
            let mut monitor = Monitor::new(&decider, Vec::new()).unwrap();
            let predictions = tagger_at(simulation, 300, rates).predicted_by(&decider, &Policy::default());
            predictions.iter().for_each(|prediction| monitor.add(prediction));
            monitor.finish(&Policy::default(), Default::default(), |_, _| String::new()).unwrap().changes
        };
        let is_alarm = !changes_at(RATES).is_empty();
        let is_named = changes_at([0.4, 0.2, 0.4, 0.4]).iter().any(|change| change.contains("the tag rare"));
        [is_alarm, is_named].map(f64::from)
    });
    assert_within(false_alarms, 0.0..0.05, "the share of false alarms");
    assert_within(named, 0.9..1.01, "the share of trials that name the tag");
}

#[test]
fn a_setting_of_another_task_is_refused_by_its_name() {
    let plain = Decision::default;
    for (name, decision) in [
        ("cost", plain().with_cost("rare", 3.0)),
        ("abstain-cost", plain().with_abstain_cost(0.2)),
        ("min-recall", plain().with_min_recall("rare", 0.9)),
        ("base-rate", plain().with_base_rate("rare", 0.2)),
        ("tolerance", plain().with_tolerance(1.0)),
    ] {
        let refusal = decision.check(&task()).unwrap_err().to_string();
        assert!(refusal.contains(name) && refusal.ends_with("this one predicts tags"), "{refusal}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_set_of_tags_agrees_with_a_set_of_numbers(
        first in prop::collection::btree_set(0..MAX_TAGS, 0..4),
        second in prop::collection::btree_set(0..MAX_TAGS, 0..200),
    ) {
        let [own, other] = [&first, &second].map(|numbers| TagSet::from_iter(numbers.iter().copied()));
        prop_assert_eq!(&BTreeSet::from_iter(other.iter()), &second);
        prop_assert_eq!(other.len(), second.len());
        prop_assert_eq!(own.is_subset(other), first.is_subset(&second));
    }

    #[test]
    fn any_held_out_examples_give_probabilities_that_keep_their_order(
        examples in prop::collection::vec((-60.0_f32..60.0, any::<bool>()), 10..40),
    ) {
        let task = AnyTask::Tags(Tags { tags: vec!["only".into()], base_rates: vec![0.3] });
        let outputs = Array2::from_shape_fn((examples.len(), 1), |(row, _)| examples[row].0);
        let outputs = fseb_decide::Uncalibrated::new(task.mixture(&[outputs], 1.0).unwrap());
        let truths = examples.iter().map(|&(_, has_tag)| TagSet::from_iter(has_tag.then_some(0))).collect();
        let sample = Sample { outputs, truths };
        let predictions = sample.predicted_by(&sample.calibrate(&task).0, &Policy::default());
        let mut pairs: Vec<_> = examples.iter().zip(&predictions).collect();
        pairs.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
        let probabilities: Vec<_> = pairs.iter().map(|(_, prediction)| prediction.answer.probabilities()[0]).collect();
        prop_assert!(probabilities.is_sorted(), "{:?}", probabilities);
        prop_assert!(predictions.iter().all(|one| (0.0..=1.0).contains(&one.answer.confidence().unwrap())));
    }
}
