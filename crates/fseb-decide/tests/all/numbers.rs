//! What a calibrated regression promises.

use fseb_decide::{Answer, Policy};

use crate::simulation::{assert_within, means_over_seeds};

/// Noise with a long upper tail.
fn skewed(normal: f64) -> f64 {
    (0.8 * normal).exp() - 0.32_f64.exp()
}

#[test]
fn intervals_keep_their_coverage_and_the_abstain_rate_goes_to_the_widest() {
    let [usual, low, rate, error_share] = means_over_seeds(|simulation| {
        let task = simulation.numbers();
        let (decider, _) = simulation.regression(&task, 200, |normal| normal).calibrate(&task);
        let fresh = simulation.regression(&task, 200, |normal| normal);
        let usual = fresh.scored_by(&decider, &Policy::default());
        let other = fresh.scored_by(&decider, &Policy::default().with_coverage(0.5).with_abstain_rate(0.2));
        let error_share = other.answered_rmse.unwrap() / other.rmse.unwrap();
        [usual.coverage.unwrap(), other.coverage.unwrap(), other.abstain_rate.unwrap(), error_share]
    });
    assert_within(usual, 0.895..0.925, "the coverage of 90% intervals");
    assert_within(low, 0.49..0.54, "the coverage of 50% intervals");
    assert_within(rate, 0.185..0.21, "the abstain rate");
    // Without the widest fifth of such spreads, 0.72 of the root mean squared error is left.
    assert_within(error_share, 0.68..0.78, "the error of the answers, as a share of that of all rows");
}

#[test]
fn the_quantiles_of_skewed_noise_are_true() {
    let levels = [0.1, 0.5, 0.9];
    let shares_below = means_over_seeds(|simulation| {
        let task = simulation.numbers();
        let (decider, _) = simulation.regression(&task, 200, skewed).calibrate(&task);
        let fresh = simulation.regression(&task, 200, skewed);
        let mut below = [0.0; 3];
        for (prediction, &truth) in fresh.predicted_by(&decider, &Policy::default()).iter().zip(&fresh.truths) {
            let Answer::Value { distribution, .. } = &prediction.answer else { panic!("it is a number") };
            for (below, level) in below.iter_mut().zip(levels) {
                *below += f64::from(truth < distribution.quantile(level)) / 200.0;
            }
        }
        below
    });
    for (below, level) in shares_below.into_iter().zip(levels) {
        assert_within(below - level, -0.015..0.015, "the excess of the truths below a quantile");
    }
}
