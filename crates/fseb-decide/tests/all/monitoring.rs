//! How often monitoring raises an alarm.

use fseb_decide::{Decider, Monitor, Monitored, Policy};
use fseb_message::Wording;

use crate::simulation::{Sample, assert_within, means_over_seeds, three_classes};

pub(crate) fn monitor(decider: &Decider, sample: &Sample) -> Monitored {
    let mut monitor = Monitor::new(decider, Vec::new()).unwrap();
    sample.predicted_by(decider, &Policy::default()).iter().for_each(|prediction| monitor.add(prediction));
    monitor.finish(&Policy::default(), Wording::default(), |_, _| String::new()).unwrap()
}

#[test]
fn unchanged_inputs_seldom_raise_an_alarm_and_unfamiliar_ones_do() {
    let [false_alarms, alarms, estimate_gap] = means_over_seeds(|simulation| {
        let (decider, _) = simulation.classifier(300, 1.5).calibrate(&three_classes());
        let mut fresh = simulation.classifier(300, 1.5);
        let unchanged = monitor(&decider, &fresh);
        let accuracy = fresh.scored_by(&decider, &Policy::default()).accuracy.unwrap();

        fresh.outputs.novelty.as_mut().unwrap()[..100].fill(5.0);
        let changed = monitor(&decider, &fresh);
        [f64::from(unchanged.drift), f64::from(changed.drift), unchanged.estimated_accuracy.unwrap() - accuracy]
    });
    assert_within(false_alarms, 0.0..0.05, "the share of false alarms");
    assert_within(alarms, 0.95..1.001, "the share of alarms when a third of the inputs are unfamiliar");
    assert_within(estimate_gap, -0.008..0.008, "the excess of the estimated accuracy");
}

#[test]
fn a_shift_of_predicted_numbers_raises_an_alarm() {
    let [false_alarms, alarms] = means_over_seeds(|simulation| {
        let task = simulation.numbers();
        let (decider, _) = simulation.regression(&task, 200, |normal| normal).calibrate(&task);
        let mut fresh = simulation.regression(&task, 200, |normal| normal);
        let unchanged = monitor(&decider, &fresh);

        fresh.outputs.distributions.column_mut(0).mapv_inplace(|standardised| standardised + 1.0);
        [f64::from(unchanged.drift), f64::from(monitor(&decider, &fresh).drift)]
    });
    assert_within(false_alarms, 0.0..0.05, "the share of false alarms");
    assert_within(alarms, 0.95..1.001, "the share of alarms when predictions rise by a standard deviation");
}
