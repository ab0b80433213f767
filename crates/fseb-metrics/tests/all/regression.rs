//! Gaussian predictions, against closed forms and numerical integrals.

use fseb_metrics::{Error, Gaussians};
use ndarray::{Array2, array};

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-6, "found {found}, expected {expected}");
}

#[test]
fn scores_have_their_closed_forms() {
    let predictions = Gaussians::new(array![[1.0, 0.0]].view(), array![[4.0, 1.0]].view()).unwrap();
    let evaluation = predictions.against(array![[5.0, 0.0]].view()).unwrap();
    let summary = evaluation.summary();
    assert_close(summary.rmse, 8.0_f64.sqrt());
    assert_close(summary.nll, 0.918_938_533 + (2.0 + 2.0_f64.ln()) / 2.0);
    assert_close(summary.coverage, 0.5);
    assert_close(summary.interval_width, 3.0 * 1.644_853_627);
    let wide = evaluation.intervals(0.99).unwrap();
    assert_close(wide.coverage, 1.0);
    assert_close(wide.width, 3.0 * 2.575_829_304);
}

#[test]
fn crps_is_the_squared_gap_between_the_distribution_functions() {
    let (mean, std, target, step) = (1.0, 2.0, 2.5, 1e-3);
    let (mut below, mut integral) = (0.0, 0.0);
    for x in (-20_000..20_000).map(|index| (f64::from(index) + 0.5) * step) {
        let mass = step * (-((x - mean) / std).powi(2) / 2.0).exp() / (std * std::f64::consts::TAU.sqrt());
        integral += step * (below + mass / 2.0 - f64::from(x > target)).powi(2);
        below += mass;
    }
    let predictions = Gaussians::new(array![[mean]].view(), array![[std * std]].view()).unwrap();
    assert_close(predictions.against(array![[target]].view()).unwrap().summary().crps, integral);
}

#[test]
fn draws_split_the_variance_into_noise_and_disagreement() {
    let mixture = Gaussians::from_draws(array![[[1.0]], [[5.0]]].view(), array![[[1.0]], [[2.0]]].view()).unwrap();
    let parts =
        |p: &Gaussians| [p.mean()[[0, 0]], p.noise_variance()[[0, 0]], p.model_variance()[[0, 0]], p.uncertainty()[0]];
    assert_eq!(parts(&mixture), [3.0, 1.5, 4.0, 5.5]);
    assert_eq!(parts(&mixture.in_units(&[10.0], &[2.0]).unwrap()), [16.0, 6.0, 16.0, 22.0]);
}

#[test]
fn the_variance_scale_of_each_target_minimises_the_nll() {
    let targets = array![[3.0, 0.1], [-1.0, -0.3], [2.0, 0.0]];
    let predictions =
        Gaussians::new(Array2::zeros((3, 2)).view(), array![[1.0, 2.0], [3.0, 1.0], [0.5, 1.0]].view()).unwrap();
    let best = predictions.against(targets.view()).unwrap().variance_scale();
    let nll = |[first, second]: [f64; 2]| {
        let scaled = predictions.with_variance_scale(&[best[0] * first, best[1] * second]).unwrap();
        scaled.against(targets.view()).unwrap().summary().nll
    };
    assert!(
        [[1.05, 1.0], [0.95, 1.0], [1.0, 1.05], [1.0, 0.95]].into_iter().all(|nudged| nll(nudged) > nll([1.0, 1.0]))
    );
    assert_eq!(predictions.against(predictions.mean()).unwrap().variance_scale(), [1e-6; 2]);
}

#[test]
fn bad_input_is_refused_with_its_row() {
    let (ones, bad) = (array![[1.0], [1.0]], array![[1.0], [f64::NAN]]);
    assert!(matches!(Gaussians::new(bad.view(), ones.view()), Err(Error::Value { row: 1, kind: "mean", .. })));
    assert!(matches!(Gaussians::new(ones.view(), array![[0.0], [1.0]].view()), Err(Error::Value { row: 0, .. })));
    let predictions = Gaussians::new(ones.view(), ones.view()).unwrap();
    assert!(matches!(predictions.against(bad.view()), Err(Error::Value { row: 1, kind: "target", .. })));
    assert!(matches!(predictions.against(array![[1.0]].view()), Err(Error::Shape { .. })));
    assert!(matches!(predictions.with_variance_scale(&[1.0, 1.0]), Err(Error::Shape { .. })));
    assert_eq!(predictions.interval(90.0), Err(Error::Level(90.0)));
}
