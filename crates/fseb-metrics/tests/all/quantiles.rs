//! Distributions of any shape, against what is known of a Gaussian in closed form.

use fseb_metrics::{Gaussians, QuantileFunction, interval_score, normal_level, normal_score};
use ndarray::array;

#[test]
fn the_normal_score_undoes_the_normal_level() {
    assert!((normal_score(0.975) - 1.959_963_985).abs() < 1e-8);
    for score in [-7.0, -2.0, -0.01, 0.0, 0.3, 4.0] {
        assert!((normal_score(normal_level(score)) - score).abs() < 1e-8, "{score}");
    }
}

#[test]
fn the_crps_of_a_gaussian_is_within_a_hundredth_of_its_closed_form() {
    let gaussian = Gaussians::new(array![[3.0]].view(), array![[4.0]].view()).unwrap();
    for truth in [3.0, 3.1, 0.7, 9.0, -40.0] {
        let expected = gaussian.against(array![[truth]].view()).unwrap().summary().crps;
        let found = QuantileFunction::gaussian(3.0, 2.0).crps(truth);
        assert!((found / expected - 1.0).abs() < 0.01, "{found} is not {expected} at {truth}");
    }
}

#[test]
fn a_value_with_a_probability_of_its_own_has_a_range_of_scores() {
    let flat_in_the_middle = QuantileFunction::scores().map(|score| score - score.clamp(-1.0, 0.5));
    let distribution = QuantileFunction::new(flat_in_the_middle).within(-1.0, f64::INFINITY);
    assert_eq!(distribution.scores_of(0.0), [-1.0, 0.5]);
    assert_eq!(distribution.scores_of(4.5), [5.0, 5.0]);
    let [least, greatest] = distribution.scores_of(-1.0);
    assert!(least < -100.0 && greatest == -2.0);
    assert_eq!([f64::NEG_INFINITY, f64::INFINITY].map(|score| distribution.at_score(score)), [-1.0, f64::INFINITY]);
}

#[test]
fn the_interval_score_is_the_width_and_a_price_for_each_miss() {
    assert_eq!([2.0, 0.0, 5.0].map(|truth| interval_score(1.0, 3.0, 0.5, truth)), [2.0, 6.0, 10.0]);
}
