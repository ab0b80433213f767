//! Each method, on a problem that is small enough to solve by hand.

use fseb_baselines::{Embedded, LastLayerLaplace, Mahalanobis, McDropout, NearestNeighbour};
use fseb_data::{Batch, Dataset, Seed};
use fseb_models::{Mlp, MlpConfig, Weights};
use fseb_objectives::{Categorical, Input, Network, Objective, device_of};
use fseb_train::{Backend, predict};
use ndarray::{Array1, Array2, Axis, array, s};

/// A network whose features are its inputs. `weights` has a row for each output.
fn linear(weights: Array2<f32>, biases: Array1<f32>) -> Mlp {
    let device = Backend::Cpu.device().unwrap().autodiff();
    let model = MlpConfig::new(weights.ncols(), weights.nrows()).with_hidden([]).init(Seed::new(0), &device).unwrap();
    let mut all = Weights::default();
    all.insert("head.weight", weights.into_dyn());
    all.insert("head.bias", biases.into_dyn());
    all.load_into(model).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not {expected}");
}

#[test]
fn dropout_keeps_the_mean_of_an_output_and_gives_it_the_variance_of_its_masks() {
    let model = linear(array![[1.0, 2.0], [0.0, 0.0]], array![5.0, 0.0]);
    let ensemble = McDropout::new(&model, Categorical, 0.2).unwrap().ensemble(&model, 4000, Seed::new(0)).unwrap();
    let inputs = array![[3.0, 1.0]];
    let draws = ensemble.predict(&inputs).unwrap();
    let outputs = draws.slice(s![.., 0, 0]);
    assert_near(outputs.mean().unwrap().into(), 10.0, 0.01);
    // It is rate / (1 − rate) · Σ (weight · feature)².
    assert_near(outputs.var(0.0).into(), 0.25 * 13.0, 0.08);

    for (network, draw) in ensemble.networks().zip(draws.outer_iter()).take(20) {
        assert_eq!(predict(&network.unwrap(), &inputs).unwrap(), draw);
    }
}

#[test]
fn dropout_trains_on_the_mean_loss_over_its_masks() {
    let model = linear(array![[1.0], [0.0]], array![0.0, 0.0]);
    let inputs = <Mlp as Network>::Input::upload(&Array2::ones((20_000, 1)), &device_of(&model).unwrap());
    let batch = Batch { inputs, targets: vec![0; 20_000] };
    let loss = McDropout::new(&model, Categorical, 0.5).unwrap().loss(&model, batch, Seed::new(0)).unwrap();
    // The first logit is 0 or 2, with equal chances.
    let expected = (2.0_f64.ln() + (-2.0_f64).exp().ln_1p()) / 2.0;
    assert_near(loss.total().try_into_vec_as::<f32>().unwrap()[0].into(), expected, 0.02);
}

#[test]
fn laplace_is_that_of_logistic_regression_where_all_examples_have_one_probability() {
    // The probabilities are 3/4 and 1/4 for each example, so the Kronecker factors are exact.
    let model = linear(array![[0.0], [0.0]], array![3.0_f32.ln(), 0.0]);
    let data = Dataset::new(array![[0.0], [0.0], [1.0], [3.0]], vec![0, 0, 0, 1]).unwrap();
    let laplace = LastLayerLaplace::fit(&model, &Embedded::of(&model, &data).unwrap()).unwrap();

    // Σ φφᵀ is [[10, 4], [4, 4]], with eigenvalues 12 and 2. The curvatures are those times 2·p·(1 − p).
    let precision = laplace.prior_precision();
    assert_near(precision * 3.0_f64.ln().powi(2), 4.5 / (4.5 + precision) + 0.75 / (0.75 + precision), 1e-5);

    // The difference of the two heads has the prior precision τ/2 = 1, and so the precision [[23, 6], [6, 14]] / 8.
    let ensemble = laplace.with_prior_precision(2.0).unwrap().ensemble(4000, Seed::new(0)).unwrap();
    let logits = ensemble.predict(&array![[0.0], [2.0]]).unwrap();
    let differences = &logits.slice(s![.., .., 0]) - &logits.slice(s![.., .., 1]);
    let variances = differences.var_axis(Axis(0), 0.0);
    assert_near(variances[0_usize].into(), 8.0 * 23.0 / 286.0, 0.08);
    assert_near(variances[1_usize].into(), 8.0 * (4.0 * 14.0 - 4.0 * 6.0 + 23.0) / 286.0, 0.08);
    assert_near(differences.mean().unwrap().into(), 3.0_f64.ln(), 0.05);
}

#[test]
fn mahalanobis_measures_from_the_nearest_mean_in_units_of_the_shared_spread() {
    // The means are (0, 0) and (10, 10). The variance is 4 along (1, 1) and 1 along (1, −1).
    let features = array![[2.0, 2.0], [-2.0, -2.0], [11.0, 9.0], [9.0, 11.0]];
    let distances = |ridge| {
        let fitted = Mahalanobis::fit(features.view(), &[0, 0, 7, 7], ridge).unwrap();
        fitted.distances(array![[1.0, 1.0], [11.0, 9.0]].view()).unwrap()
    };
    assert_near(distances(1e-9)[0], (2.0_f64 / 4.0).sqrt(), 1e-6);
    assert_near(distances(1e-9)[1], 2.0_f64.sqrt(), 1e-6);
    assert_near(distances(2.0)[1], (2.0_f64 / (1.0 + 2.0 * 2.5)).sqrt(), 1e-6);
}

#[test]
fn the_nearest_neighbour_goes_by_direction_alone() {
    let known = array![[5.0, 0.0], [0.0, 0.1], [-1.0, 0.0]];
    for (k, expected) in [(1, 0.4_f64), (2, 0.8), (3, 3.2)] {
        let distances = NearestNeighbour::fit(known.view(), k).unwrap().distances(array![[30.0, 40.0]].view()).unwrap();
        assert_near(distances[0], expected.sqrt(), 1e-5);
    }
    assert!(NearestNeighbour::fit(known.view(), 4).is_err());
    assert!(NearestNeighbour::fit(known.view(), 1).unwrap().distances(array![[1.0]].view()).is_err());
}
