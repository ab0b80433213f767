//! The losses against values computed independently, in NumPy.

use crate::common::{Always, Tanh, assert_close, device, host};
use burn::module::{Module, Param};
use burn::nn::Linear;
use burn::tensor::Tensor;
use fseb_objectives::{Batch, EbMapConfig, FunctionPrior, Input, Network, Objective, PriorConfig, PsMapConfig, Seed};
use ndarray::{Array2, Axis};
use serde_json::Value;

fn case() -> Value {
    serde_json::from_str(include_str!("../vectors/loss.json")).unwrap()
}

/// A matrix, or a vector as one row.
fn matrix(value: &Value) -> Array2<f32> {
    let rows: Vec<Vec<f32>> =
        serde_json::from_value(value.clone()).unwrap_or_else(|_| vec![serde_json::from_value(value.clone()).unwrap()]);
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

fn network(weights: &Value) -> Tanh {
    let tensor = |name: &str| Tensor::<2>::upload(&matrix(&weights[name]), &device().without_autodiff());
    let linear = |weight, bias| Linear {
        weight: Param::from_tensor(tensor(weight).autodiff()),
        bias: Some(Param::from_tensor(tensor(bias).reshape([-1]).autodiff())),
    };
    Tanh { body: linear("w1", "b1"), head: linear("w2", "b2") }
}

fn batch(case: &Value) -> Batch<Tensor<2>, Vec<usize>> {
    let inputs = Tensor::<2>::upload(&matrix(&case["x"]), &device());
    Batch { inputs, targets: serde_json::from_value(case["y"].clone()).unwrap() }
}

/// The terms of `eb-map` on the oracle's batch, with this prior and these context points.
fn terms(prior: PriorConfig, context: Array2<f32>) -> Vec<f32> {
    let case = case();
    let config = EbMapConfig::new(50).with_tau_theta(0.5).with_prior(prior);
    let objective = config.init(&network(&case["prior"]), Always(context), Seed::new(0)).unwrap();
    let loss = objective.loss(&network(&case["theta"]), batch(&case), Seed::new(0)).unwrap();
    loss.terms().iter().map(|(_, term)| term.clone().into_scalar()).collect()
}

fn paper() -> PriorConfig {
    PriorConfig::default().with_tau_f(4.0).with_feature_scale(1.0)
}

#[test]
fn eb_map_matches_the_oracle_in_loss_and_gradient() {
    let case = case();
    assert_eq!([&case["n"], &case["tau_f"], &case["tau_theta"]].map(|value| value.as_f64().unwrap()), [50.0, 4.0, 0.5]);
    let (model, contexts) = (network(&case["theta"]), Always(matrix(&case["context"])));
    let config = EbMapConfig::new(50).with_tau_theta(0.5).with_prior(paper());
    let objective = config.init(&network(&case["prior"]), contexts, Seed::new(0)).unwrap();

    let loss = objective.loss(&model, batch(&case), Seed::new(0)).unwrap().total();
    assert_close(&host(loss.clone()), &[case["loss"].as_f64().unwrap() as f32], 1e-4);
    let gradients = loss.backward();
    for (layer, weight, bias) in [(&model.body, "w1", "b1"), (&model.head, "w2", "b2")] {
        let expected = |name: &str| matrix(&case["gradient"][name]).into_raw_vec_and_offset().0;
        assert_close(&host(layer.weight.grad(&gradients).unwrap()), &expected(weight), 1e-4);
        assert_close(&host(layer.bias.as_ref().unwrap().grad(&gradients).unwrap()), &expected(bias), 1e-4);
    }
}

#[test]
fn ps_map_is_eb_map_without_the_function_term() {
    let (case, terms) = (case(), terms(paper(), matrix(&case()["context"])));
    let objective = PsMapConfig::new(50).with_tau_theta(0.5).init().unwrap();
    let loss = objective.loss(&network(&case["theta"]), batch(&case), Seed::new(0)).unwrap();
    assert_close(&host(loss.total()), &[terms[0] + terms[2]], 1e-6);
}

#[test]
fn strength_is_tau_f_times_points_over_examples() {
    let context = matrix(&case()["context"]);
    assert_close(&terms(paper().with_strength(4.0 * 6.0 / 50.0), context.clone()), &terms(paper(), context), 1e-6);
}

#[test]
fn regularised_training_points_act_and_count_as_context_points() {
    let (inputs, context) = (matrix(&case()["x"]), matrix(&case()["context"]));
    let both = ndarray::concatenate![Axis(0), inputs, context];
    let prior = paper().with_strength(0.3);
    assert_close(&terms(prior.with_training_points(true), context), &terms(prior, both), 1e-5);
}

#[test]
fn a_training_weight_of_one_is_the_papers_formula_and_one_of_zero_leaves_the_contexts_alone() {
    let prior = paper().with_strength(0.3);
    let with = |prior| terms(prior, matrix(&case()["context"]));
    assert_eq!(with(prior.with_training_weight(1.0)), with(prior.with_training_points(true)));
    assert_eq!(with(prior.with_training_weight(0.0)), with(prior));
}

/// With `K = I`, the term is `strength/2` times the weighted mean of the squared outputs.
#[test]
fn a_training_weight_scales_each_training_point_and_its_part_in_the_count() {
    let inputs = matrix(&case()["x"]);
    let context = matrix(&case()["context"]);
    let squares = |points: &Array2<f32>| {
        let outputs = network(&case()["theta"]).outputs(Tensor::<2>::upload(points, &device()));
        host(outputs.square().sum())[0]
    };
    let mean = (0.1 * squares(&inputs) + squares(&context)) / (0.1 * inputs.nrows() as f32 + context.nrows() as f32);
    let prior = paper().with_feature_scale(0.0).with_strength(0.3).with_training_weight(0.1);
    assert_close(&terms(prior, context)[1..2], &[0.3 / 2.0 * mean], 1e-5);
}

/// At this weight each sampled row weighs 1, and so acts as a context point.
#[test]
fn a_training_sample_carries_the_weight_of_the_whole_batch() {
    let inputs = matrix(&case()["x"]);
    let context = matrix(&case()["context"]);
    let both = ndarray::concatenate![Axis(0), inputs.select(Axis(0), &[0, 1]), context];
    let prior = paper().with_strength(0.3);
    let sampled = prior.with_training_weight(2.0 / inputs.nrows() as f64).with_training_sample(2);
    assert_close(&terms(sampled, context), &terms(prior, both), 1e-5);
}

/// With a head that copies given outputs out of the input, the objective's penalty is the kernel's.
#[test]
fn the_penalty_on_the_device_matches_the_oracle_in_single_precision() {
    #[derive(Module, Debug)]
    struct Lookup {
        outputs: Param<Tensor<2>>,
        head: Linear,
    }

    impl Network for Lookup {
        type Input = Tensor<2>;

        fn features(&self, inputs: Tensor<2>) -> Tensor<2> {
            inputs
        }

        fn head(&self) -> &Linear {
            &self.head
        }

        fn outputs(&self, _: Tensor<2>) -> Tensor<2> {
            Tensor::cat(vec![Tensor::zeros([1, 3], &device()), self.outputs.val()], 0)
        }
    }

    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../../fseb-kernel/tests/vectors/penalty.json")).unwrap();
    for case in &cases {
        let (features, number) = (matrix(&case["h"]), |key: &str| case[key].as_f64().unwrap());
        let outputs = Param::from_tensor(Tensor::<2>::upload(&matrix(&case["f"]), &device()));
        let model = Lookup { outputs, head: burn::nn::LinearConfig::new(1, 1).init(&device()) };
        let prior =
            paper().with_tau_f(number("tau_f")).with_feature_scale(number("feature_scale")).with_bias(number("bias"));
        let batch = Batch { inputs: Tensor::zeros([1, features.ncols()], &device()), targets: vec![0] };
        let objective = EbMapConfig::new(1).with_prior(prior).init(&model, Always(features), Seed::new(0)).unwrap();

        let penalty = objective.loss(&model, batch, Seed::new(0)).unwrap().terms()[1].1.clone();
        assert_close(&host(penalty.clone() / number("penalty")), &[1.0], 1e-4);
        let gradient = host(model.outputs.grad(&penalty.backward()).unwrap());
        assert_close(&gradient, matrix(&case["gradient"]).as_slice().unwrap(), 1e-4);
    }
}

/// A frozen network of another type, width and number of outputs than the trained one.
#[derive(Module, Debug)]
struct Teacher {
    weight: Param<Tensor<2>>,
    head: Linear,
}

impl Network for Teacher {
    type Input = Tensor<2>;

    fn features(&self, inputs: Tensor<2>) -> Tensor<2> {
        inputs.matmul(self.weight.val()).clamp_min(0.0)
    }

    fn head(&self) -> &Linear {
        &self.head
    }
}

/// The expected values are `4/2 · tr(Dᵀ K⁻¹ D)` and its gradient, by `numpy.linalg.solve`. `K` is `H Hᵀ / 2 + I`, and `D` is
/// the outputs less those of the old network.
#[test]
fn with_a_mean_or_a_teacher_or_both_the_penalty_and_its_gradient_are_those_of_a_direct_solve() {
    fn check<F: Network<Input = Tensor<2>>>(mut prior: FunctionPrior<F>, old: &Tanh, expected: &Value) {
        if expected["has_mean"] == true {
            prior = prior.with_mean_model(old).unwrap();
        }
        let model = network(&case()["theta"]);
        let contexts = prior.contexts(Seed::new(0)).unwrap();
        let added = prior.penalty(contexts.clone(), model.outputs(contexts)).unwrap();
        let objective = EbMapConfig::new(1).init_with(prior).unwrap();
        let loss = objective.loss(&model, batch(&case()), Seed::new(0)).unwrap();
        assert_close(&host(loss.outputs().unwrap()), &host(model.outputs(batch(&case()).inputs)), 1e-5);

        for penalty in [added, loss.terms()[1].1.clone()] {
            assert_close(&host(penalty.clone() / expected["penalty"].as_f64().unwrap()), &[1.0], 1e-5);
            let gradients = penalty.backward();
            for (layer, name) in [(&model.body, "w1"), (&model.head, "w2")] {
                let found = host(layer.weight.grad(&gradients).unwrap());
                assert_close(&found, matrix(&expected["gradient"][name]).as_slice().unwrap(), 1e-3);
            }
        }
    }

    let general: Value = serde_json::from_str(include_str!("../vectors/general-prior.json")).unwrap();
    let (initial, old) = (network(&case()["prior"]), network(&general["old"]));
    let weight = Param::from_tensor(Tensor::<2>::upload(&matrix(&general["teacher"]), &device()));
    let teacher = Teacher { weight, head: crate::common::linear("teacher", 7, 11) };
    let config = paper().with_feature_scale(0.5);
    for expected in general["cases"].as_array().unwrap() {
        let contexts = Always(matrix(&case()["context"]));
        if expected["has_teacher"] == true {
            check(config.init_from(&initial, &teacher, contexts, Seed::new(0)).unwrap(), &old, expected);
        } else {
            check(config.init(&initial, contexts, Seed::new(0)).unwrap(), &old, expected);
        }
    }
}

#[test]
fn a_mean_or_outputs_of_the_wrong_shape_are_refused() {
    let (model, points) = (network(&case()["theta"]), matrix(&case()["context"]));
    let prior = paper().init(&model, Always(points.clone()), Seed::new(0)).unwrap();
    let of_a_batch = model.outputs(batch(&case()).inputs.narrow(0, 0, 2));
    let error = prior.penalty(prior.contexts(Seed::new(0)).unwrap(), of_a_batch).unwrap_err();
    assert!(error.to_string().contains("a row for each context point"), "{error}");
    let error = prior.with_mean_model(&Tanh::new(points.ncols(), 4, 9)).unwrap_err();
    assert!(error.to_string().contains("outputs of the prior's mean"), "{error}");
}

#[test]
fn the_weights_of_the_outputs_divide_the_penalty_and_its_gradient_among_them() {
    let (model, points) = (network(&case()["theta"]), matrix(&case()["context"]));
    let of_weights = |weights: &[f64]| {
        let prior = paper().init(&model, Always(points.clone()), Seed::new(0)).unwrap();
        let prior = prior.with_output_weights(weights).unwrap();
        let contexts = prior.contexts(Seed::new(0)).unwrap();
        let penalty = prior.penalty(contexts.clone(), model.outputs(contexts)).unwrap();
        (host(penalty.clone())[0], host(model.head.bias.as_ref().unwrap().grad(&penalty.backward()).unwrap()))
    };
    let [(whole, gradient), (first, _), (weighted, of_weighted)] =
        [[1.0; 3], [1.0, 0.0, 0.0], [0.25, 1.0, 1.0]].map(|weights| of_weights(&weights));
    assert_close(&[weighted], &[whole - 0.75 * first], 1e-3);
    assert_close(&of_weighted, &[0.25 * gradient[0], gradient[1], gradient[2]], 1e-4);
}
