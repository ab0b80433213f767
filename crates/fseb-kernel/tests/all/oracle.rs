//! The kernel against values computed independently, in NumPy.

use fseb_kernel::{Form, GaussianHead, Kernel, Solver};
use ndarray::Array2;
use serde_json::Value;

fn matrix(value: &Value) -> Array2<f64> {
    let rows: Vec<Vec<f64>> = serde_json::from_value(value.clone()).unwrap();
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

#[test]
fn penalty_and_gradient_match_the_oracle_in_every_form_and_solver() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../vectors/penalty.json")).unwrap();
    assert_eq!(cases.len(), 7);
    for case in &cases {
        let number = |key: &str| case[key].as_f64().unwrap();
        for &solver in Solver::ALL {
            for form in [Form::Auto, Form::Points, Form::Features] {
                let kernel = Kernel::new(number("feature_scale"), number("bias")).unwrap();
                let factor = kernel.with_solver(solver).with_form(form).factor(matrix(&case["h"]).view()).unwrap();
                let penalty = factor.penalty(matrix(&case["f"]).view(), number("tau_f")).unwrap();

                let name = format!("{}, {solver:?}, {form:?}", case["name"]);
                assert!((penalty.value / number("penalty") - 1.0).abs() < 1e-6, "{name}: {}", penalty.value);
                let worst = (penalty.gradient - matrix(&case["gradient"])).fold(0.0_f64, |a, b| a.max(b.abs()));
                assert!(worst < 1e-6, "{name}: the gradient is off by {worst}");
            }
        }
    }
}

#[test]
fn the_divergence_matches_the_oracle_in_every_form_and_solver() {
    let case: Value = serde_json::from_str(include_str!("../vectors/kl.json")).unwrap();
    let number = |key: &str| case[key].as_f64().unwrap();
    let [mean, features, weight_variance, prior] = ["mean", "h", "weight_var", "prior_h"].map(|key| matrix(&case[key]));
    let bias_variance: Vec<f64> = serde_json::from_value(case["bias_var"].clone()).unwrap();
    let head = GaussianHead {
        mean: mean.view(),
        features: features.view(),
        weight_variance: weight_variance.view(),
        bias_variance: bias_variance.as_slice().into(),
    };
    for &solver in Solver::ALL {
        for form in [Form::Points, Form::Features] {
            let kernel =
                Kernel::new(number("feature_scale"), number("bias")).unwrap().with_solver(solver).with_form(form);
            let found = kernel.factor(prior.view()).unwrap().divergence(head, number("tau_f")).unwrap().value;
            assert!((found - number("kl")).abs() < 1e-6, "{solver:?}, {form:?}: {found}");
        }
    }
}
