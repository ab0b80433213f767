//! What holds for every kernel, and what is refused.

use fseb_kernel::{Error, Form, GaussianHead, Kernel, Precision, Solver};
use ndarray::{Array1, Array2, Axis, array, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn matrix(rows: usize, columns: usize) -> impl Strategy<Value = Array2<f64>> {
    prop::collection::vec(-3.0..3.0, rows * columns)
        .prop_map(move |values| Array2::from_shape_vec((rows, columns), values).unwrap())
}

/// A kernel, features and outputs.
fn problem() -> impl Strategy<Value = (Kernel, Array2<f64>, Array2<f64>)> {
    let forms = prop::sample::select(&[Form::Auto, Form::Points, Form::Features][..]);
    let kernel = (0.0..10.0, 0.0..2.0, forms, prop::sample::select(Solver::ALL))
        .prop_map(|(scale, bias, form, solver)| Kernel::new(scale, bias).unwrap().with_form(form).with_solver(solver));
    (kernel, 1..30_usize, 1..12_usize, 1..4_usize)
        .prop_flat_map(|(kernel, m, d, q)| (Just(kernel), matrix(m, d), matrix(m, q)))
}

fn close(a: &Array2<f64>, b: &Array2<f64>) -> bool {
    (a - b).iter().all(|difference| difference.abs() < 1e-8)
}

fn penalty(kernel: Kernel, features: &Array2<f64>, outputs: &Array2<f64>) -> f64 {
    kernel.factor(features.view()).unwrap().penalty(outputs.view(), 2.0).unwrap().value
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn solving_undoes_the_kernel((kernel, h, f) in problem()) {
        let solved = kernel.factor(h.view())?.solve(f.view())?;
        prop_assert!(close(&kernel.matrix(h.view())?.dot(&solved), &f));
    }

    #[test]
    fn the_precision_is_the_inverse((kernel, h, _) in problem()) {
        let identity = Array2::eye(h.nrows());
        let inverse = match kernel.factor(h.view())?.precision() {
            Precision::Dense(inverse) => inverse,
            Precision::IdentityMinusGram(u) => &identity - u.dot(&u.t()),
        };
        prop_assert!(close(&inverse.dot(&kernel.matrix(h.view())?), &identity));
    }

    #[test]
    fn both_forms_have_one_determinant((kernel, h, _) in problem()) {
        let ln_det = |form| kernel.with_form(form).factor(h.view()).unwrap().ln_det();
        prop_assert!((ln_det(Form::Points) - ln_det(Form::Features)).abs() < 1e-8);
    }

    #[test]
    fn features_only_lower_the_penalty((kernel, h, f) in problem()) {
        prop_assert!(penalty(kernel, &h, &f) <= f.pow2().sum() + 1e-9);
    }

    #[test]
    fn the_order_of_the_points_does_not_matter((kernel, h, f) in problem()) {
        let reversed = |a: &Array2<f64>| a.slice(s![..;-1, ..]).to_owned();
        prop_assert!((penalty(kernel, &h, &f) - penalty(kernel, &reversed(&h), &reversed(&f))).abs() < 1e-8);
    }

    #[test]
    fn the_gradient_is_the_slope((kernel, h, f) in problem()) {
        let gradient = kernel.factor(h.view())?.penalty(f.view(), 2.0)?.gradient;
        let step = f.sin();
        let slope = (penalty(kernel, &h, &(&f + &step)) - penalty(kernel, &h, &(&f - &step))) / 2.0;
        prop_assert!((slope - (gradient * step).sum()).abs() < 1e-8);
    }

    #[test]
    fn the_divergence_is_not_negative_and_has_its_slope_as_gradient((kernel, h, f) in problem()) {
        let factor = kernel.factor(h.view())?;
        let variances = Array2::from_shape_fn((h.ncols() + 1, f.ncols()), |(i, j)| 0.1 + (i + 2 * j) as f64 / 9.0);
        let at = |[mean, features, variances]: &[Array2<f64>; 3]| {
            let (weight_variance, bias_variance) = (variances.slice(s![1.., ..]), variances.row(0));
            let head = GaussianHead { mean: mean.view(), features: features.view(), weight_variance, bias_variance };
            factor.divergence(head, 1.5).unwrap()
        };
        let parts = [f, h.cos(), variances];
        let found = at(&parts);
        prop_assert!(found.value >= 0.0);
        let in_variances = ndarray::concatenate![Axis(0), found.bias_variance.insert_axis(Axis(0)), found.weight_variance];
        for (index, gradient) in [found.mean, found.features, in_variances].into_iter().enumerate() {
            let direction = (&parts[index] * 7.0).sin();
            let moved = |step: f64| at(&std::array::from_fn(|i| if i == index { &parts[i] + &direction * step } else { parts[i].clone() })).value;
            let (slope, expected) = ((moved(1e-5) - moved(-1e-5)) / 2e-5, (gradient * &direction).sum());
            prop_assert!((slope - expected).abs() < 1e-4 * (1.0 + expected.abs()), "part {index}: {slope} for {expected}");
        }
    }

    #[test]
    fn weights_divide_the_variance_of_each_point((kernel, h, f) in problem()) {
        let weights = Array1::from_shape_fn(h.nrows(), |point| 0.05 + (point % 4) as f64);
        let factor = kernel.factor(h.view())?.with_weights(weights.view())?;
        let scales = weights.sqrt().insert_axis(Axis(1));
        let weighted = kernel.matrix(h.view())? / &scales / scales.t();
        prop_assert!(close(&weighted.dot(&factor.solve(f.view())?), &f));
        let Precision::Dense(inverse) = factor.precision() else { panic!("a weighted precision is dense") };
        prop_assert!(close(&weighted.dot(&inverse), &Array2::eye(h.nrows())));
        prop_assert!((factor.ln_det() + weights.ln().sum() - kernel.factor(h.view())?.ln_det()).abs() < 1e-8);
    }

    /// A divergence does not change when both of its distributions are stretched alike.
    #[test]
    fn a_weighted_divergence_is_the_plain_one_of_scaled_outputs((kernel, h, f) in problem()) {
        let weights = Array1::from_shape_fn(h.nrows(), |point| 0.05 + (point % 4) as f64);
        let scales = weights.sqrt().insert_axis(Axis(1));
        let features = h.cos();
        let variances = Array2::from_elem((h.ncols(), f.ncols()), 0.3);
        let no_bias = Array1::zeros(f.ncols());
        let head = GaussianHead {
            mean: f.view(),
            features: features.view(),
            weight_variance: variances.view(),
            bias_variance: no_bias.view(),
        };
        let weighted = kernel.factor(h.view())?.with_weights(weights.view())?.divergence(head, 1.5)?;

        let scaled_mean = &f * &scales;
        let scaled_features = &features * &scales;
        let scaled = GaussianHead { mean: scaled_mean.view(), features: scaled_features.view(), ..head };
        let plain = kernel.factor(h.view())?.divergence(scaled, 1.5)?;
        prop_assert!((weighted.value - plain.value).abs() < 1e-7);
        prop_assert!(close(&weighted.mean, &(plain.mean * &scales)));
        prop_assert!(close(&weighted.features, &(plain.features * &scales)));
        prop_assert!(close(&weighted.weight_variance, &plain.weight_variance));
    }

    #[test]
    fn the_automatic_scale_ignores_the_size_of_the_features((_, h, _) in problem(), size in 1e-3..1e4) {
        let matrix = |h: &Array2<f64>| Kernel::scaled_to(h.view(), 0.0).unwrap().matrix(h.view()).unwrap();
        prop_assert!(close(&matrix(&h), &matrix(&(&h * size))));
        prop_assert!((matrix(&h).diag().mean().unwrap() - 1.2).abs() < 1e-9);
    }
}

#[test]
fn the_determinant_of_a_diagonal_kernel_is_the_product() {
    let factor = Kernel::new(1.0, 0.0).unwrap().factor(array![[1.0, 0.0], [0.0, 2.0]].view()).unwrap();
    assert!((factor.ln_det() - 10.0_f64.ln()).abs() < 1e-12);
}

#[test]
fn far_more_points_than_features_never_form_the_large_matrix() {
    let precision =
        |points| Kernel::new(1.0, 0.0).unwrap().factor(Array2::ones((points, 4)).view()).unwrap().precision();
    assert!(matches!(precision(100_000), Precision::IdentityMinusGram(_)));
    assert!(matches!(precision(6), Precision::Dense(_)));
}

#[test]
fn vanishing_features_get_a_scale_of_one() {
    assert_eq!(Kernel::scaled_to(Array2::zeros((3, 2)).view(), 0.0).unwrap().feature_scale(), 1.0);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let kernel = Kernel::new(1.0, 0.0).unwrap();
    let refusal = |features: Array2<f64>| kernel.factor(features.view()).unwrap_err();
    assert_eq!(Kernel::new(-1.0, 0.0), Err(Error::Setting { name: "feature_scale", value: -1.0 }));
    assert_eq!(refusal(Array2::zeros((0, 2))), Error::NoPoints);
    assert_eq!(refusal(array![[1.0], [f64::NAN]]), Error::NotFinite { what: "features", row: 1 });
    assert_eq!(refusal(array![[1e200], [1e200]]), Error::IllConditioned);
    let factor = kernel.factor(array![[1.0], [2.0]].view()).unwrap();
    assert_eq!(factor.solve(array![[1.0]].view()), Err(Error::Rows { points: 2, rows: 1 }));
    let weighted = |weights: &[f64]| factor.clone().with_weights(weights.into()).unwrap_err();
    assert_eq!(weighted(&[1.0]), Error::Rows { points: 2, rows: 1 });
    assert_eq!(weighted(&[1.0, 0.0]), Error::Weight { row: 1, value: 0.0 });
}
