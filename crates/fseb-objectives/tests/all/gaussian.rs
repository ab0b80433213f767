//! The Gaussian likelihoods against their densities.

use crate::common::{assert_close, device, host};
use burn::tensor::Tensor;
use fseb_objectives::{Error, Gaussian, Likelihood};
use ndarray::array;

fn minus_ln_density(error: f32, std: f32) -> f32 {
    -((-(error / std).powi(2) / 2.0).exp() / (std * std::f32::consts::TAU.sqrt())).ln()
}

#[test]
fn fixed_noise_sums_over_targets_and_averages_over_rows() {
    let (likelihood, outputs) =
        (Gaussian::fixed(2.0).unwrap(), Tensor::from_floats([[1.0, 0.0], [0.0, 0.0]], &device()));
    let expected = [1.0, 3.0, 0.0, 0.5].map(|error| minus_ln_density(error, 2.0)).iter().sum::<f32>() / 2.0;
    assert_close(&host(likelihood.nll(outputs, &array![[0.0, 3.0], [0.0, 0.5]]).unwrap()), &[expected], 1e-5);
    assert_eq!(likelihood.moments(array![[1.0, 3.0]].view()).unwrap(), [array![[1.0, 3.0]], array![[4.0, 4.0]]]);
}

#[test]
fn learned_outputs_are_the_means_and_then_the_log_variances() {
    let outputs = [[1.0, 2.0, 0.0, 9.0_f32.ln()]];
    let nll = Gaussian::learned().nll(Tensor::from_floats(outputs, &device()), &array![[0.5, 6.0]]).unwrap();
    assert_close(&host(nll), &[minus_ln_density(0.5, 1.0) + minus_ln_density(4.0, 3.0)], 1e-5);
    let [mean, variance] = Gaussian::learned().moments(ndarray::arr2(&outputs).view()).unwrap();
    assert!(mean == array![[1.0, 2.0]] && (variance - array![[1.0, 9.0]]).iter().all(|gap| gap.abs() < 1e-5));
}

#[test]
fn beta_scales_the_gradient_by_a_power_of_the_variance_and_nothing_else() {
    let gradient = |beta| {
        let outputs = Tensor::from_floats([[1.0, 9.0_f32.ln()]], &device()).require_grad();
        let nll = Gaussian::learned_with_beta(beta).unwrap().nll(outputs.clone(), &array![[7.0]]).unwrap();
        host(outputs.grad(&nll.backward()).unwrap())
    };
    assert_close(&gradient(0.0), &[-6.0 / 9.0, -1.5], 1e-5);
    assert_close(&gradient(0.5), &[-2.0, -4.5], 1e-5);
}

#[test]
fn bad_settings_and_shapes_are_refused() {
    assert!(
        Gaussian::fixed(0.0).is_err() && Gaussian::fixed(-1.0).is_err() && Gaussian::learned_with_beta(2.0).is_err()
    );
    assert!(matches!(
        Gaussian::learned().nll(Tensor::zeros([1, 1], &device()), &array![[0.0]]),
        Err(Error::Shape { .. })
    ));
    assert!(Gaussian::learned().moments(array![[0.0]].view()).is_err());
}
