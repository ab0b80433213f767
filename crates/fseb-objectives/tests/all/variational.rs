//! The variational objectives against `eb-map`, their formulas and finite differences.

use crate::common::{Always, Tanh, assert_close, device, host, linear};
use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::nn::{BatchNorm, BatchNormConfig, Linear};
use burn::optim::GradientsParams;
use burn::tensor::Tensor;
use fseb_kernel::{GaussianHead, Kernel};
use fseb_objectives::context::UniformBox;
use fseb_objectives::{
    Batch, Categorical, EbMapConfig, Error, Input, Likelihood, Network, Objective, PriorConfig, Seed, Sigma,
    Variational, ViConfig, to_host,
};
use ndarray::{Array1, Array2, array};

const SEED: Seed = Seed::new(3);

fn batch() -> Batch<Tensor<2>, Vec<usize>> {
    Batch { inputs: Tensor::from_floats([[0.0, 1.0], [1.0, -0.5], [2.0, 2.0]], &device()), targets: vec![0, 2, 1] }
}

fn points() -> Array2<f32> {
    array![[3.0, -2.0], [-1.0, 0.5], [0.0, 4.0], [-3.0, -3.0]]
}

fn contexts() -> UniformBox {
    UniformBox::around(points().view(), 1.0).unwrap()
}

fn prior() -> PriorConfig {
    PriorConfig::default().with_tau_f(4.0).with_feature_scale(0.5).with_bias(1.0).with_context_points(5)
}

fn config() -> ViConfig {
    ViConfig::new(10).with_tau_theta(0.5).with_prior(prior())
}

fn model(sigma: Sigma) -> Variational<Tanh> {
    Variational::new(Tanh::new(2, 4, 3), sigma).unwrap()
}

fn terms<M: Module>(objective: &impl Objective<M, Input = Tensor<2>, Targets = Vec<usize>>, model: &M) -> Vec<f32> {
    objective.loss(model, batch(), SEED).unwrap().terms().iter().map(|(_, term)| term.clone().into_scalar()).collect()
}

/// Every weight of a module, or with `gradients` every gradient, in the order of a visit.
fn flat(module: &impl Module, gradients: Option<GradientsParams>) -> Vec<f32> {
    struct Collect(Option<GradientsParams>, Vec<f32>);

    impl ModuleVisitor for Collect {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            self.1.extend(host(self.0.as_ref().map_or(parameter.val(), |found| found.get(parameter.id).unwrap())));
        }
    }

    let mut collect = Collect(gradients, Vec::new());
    module.visit(&mut collect);
    collect.1
}

fn gradient<M: Module>(objective: &impl Objective<M, Input = Tensor<2>, Targets = Vec<usize>>, model: &M) -> Vec<f32> {
    flat(
        model,
        Some(GradientsParams::from_grads(objective.loss(model, batch(), SEED).unwrap().total().backward(), model)),
    )
}

/// The module with `step` added to its `index`-th value.
fn nudged<M: Module>(module: &M, index: usize, step: f32) -> M {
    struct Nudge(std::ops::RangeFrom<usize>, usize, f32);

    impl ModuleMapper for Nudge {
        fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
            let offsets = self
                .0
                .by_ref()
                .take(parameter.shape().num_elements())
                .map(|at| if at == self.1 { self.2 } else { 0.0 });
            let offsets = Tensor::<1>::upload(&Array1::from_iter(offsets), &device());
            parameter.map(|values| (values.clone() + offsets.reshape(values.dims())).detach().require_grad())
        }
    }

    module.clone().map(&mut Nudge(0.., index, step))
}

#[track_caller]
fn check_gradient<M: Module>(objective: &impl Objective<M, Input = Tensor<2>, Targets = Vec<usize>>, model: &M) {
    let found = gradient(objective, model);
    let loss =
        |index, step| terms(objective, &nudged(model, index, step)).iter().map(|&term| f64::from(term)).sum::<f64>();
    let slopes: Vec<_> =
        (0..found.len()).map(|index| ((loss(index, 0.01) - loss(index, -0.01)) / 0.02) as f32).collect();
    assert_close(&found, &slopes, 1e-3);
    assert!(found.iter().filter(|value| value.abs() > 5e-3).count() > found.len() / 2, "{found:?}");
}

#[test]
fn every_gradient_is_the_slope_of_its_loss() {
    for (sigma, values) in [(Sigma::Fixed(0.2), 27), (Sigma::Learned(0.3), 54)] {
        let model = model(sigma);
        assert_eq!(flat(&model, None).len(), values);
        let several = config().with_likelihood_draws(2).with_context_batches(2).with_penalty_draws(3);
        // With the training points there are enough for the low-rank form.
        for config in [config(), several.with_prior(prior().with_training_points(true).with_context_points(10))] {
            check_gradient(&config.init_eb_vi(&model, contexts(), SEED).unwrap(), &model);
            check_gradient(&config.init_fs_vi(&model, contexts(), SEED).unwrap(), &model);
            check_gradient(&config.init_ps_vi(&model).unwrap(), &model);
        }
    }
}

#[test]
fn eb_vi_without_noise_is_eb_map() {
    let model = model(Sigma::Fixed(0.0));
    let eb_map =
        EbMapConfig::new(10).with_tau_theta(0.5).with_prior(prior()).init(model.mean(), contexts(), SEED).unwrap();
    for config in [config(), config().with_likelihood_draws(2).with_penalty_draws(3)] {
        let eb_vi = config.init_eb_vi(&model, contexts(), SEED).unwrap();
        assert_close(&terms(&eb_vi, &model), &terms(&eb_map, model.mean()), 1e-6);
        assert_close(&gradient(&eb_vi, &model), &gradient(&eb_map, model.mean()), 1e-6);
    }
}

#[test]
fn eb_vi_averages_the_likelihood_over_s_draws_and_the_penalties_over_j() {
    let model = model(Sigma::Learned(0.3));
    let eb_map = EbMapConfig::new(10).with_prior(prior()).init(model.mean(), Always(points()), SEED).unwrap();
    let of_draw = |index| {
        let network = model.draw(SEED, index).unwrap();
        let squares: f32 = flat(&network, None).iter().map(|weight| weight * weight).sum();
        [terms(&eb_map, &network), vec![0.025 * squares]].concat()
    };
    for (s, j) in [(3, 2), (1, 4)] {
        let mean = |term: usize, draws| (0..draws).map(|index| of_draw(index)[term]).sum::<f32>() / draws as f32;
        let config = config().with_likelihood_draws(s).with_penalty_draws(j).with_context_batches(2);
        let found = terms(&config.init_eb_vi(&model, Always(points()), SEED).unwrap(), &model);
        assert_close(&found, &[mean(0, s), mean(1, j), mean(2, j), -2.7 * 0.3_f32.ln()], 1e-5);
    }
}

#[test]
fn each_batch_of_context_points_is_another_draw() {
    let model = model(Sigma::Fixed(0.0));
    let penalty = |batches| {
        terms(&config().with_context_batches(batches).init_eb_vi(&model, contexts(), SEED).unwrap(), &model)[1]
    };
    assert!((penalty(1) - penalty(2)).abs() > 1e-3);
}

#[test]
fn fs_vi_draws_the_body_and_integrates_the_head() {
    let (model, context) = (model(Sigma::Learned(0.3)), Tensor::<2>::upload(&points(), &device()));
    let (drawn, read) = (model.draw(SEED, 0).unwrap(), |matrix| to_host(matrix).unwrap().mapv(f64::from));
    let features = drawn.features(context.clone());
    let (mean, features, variances) =
        (read(model.mean().head.forward(features.clone())), read(features), Array2::from_elem((4, 3), 0.09));
    let head = GaussianHead {
        mean: mean.view(),
        features: features.view(),
        weight_variance: variances.view(),
        bias_variance: variances.row(0),
    };
    let factor = Kernel::new(0.5, 1.0).unwrap().factor(read(model.mean().features(context)).view()).unwrap();
    let nll = Categorical.nll(drawn.outputs(batch().inputs), &batch().targets).unwrap().into_scalar();

    let found = terms(&config().init_fs_vi(&model, Always(points()), SEED).unwrap(), &model);
    assert_close(&found, &[nll, factor.divergence(head, 4.0).unwrap().value as f32 / 10.0], 1e-5);
}

#[test]
fn ps_vi_has_the_divergence_between_two_gaussians() {
    for model in [model(Sigma::Fixed(0.3)), model(Sigma::Learned(0.3))] {
        let prior_std = 2.0_f32.sqrt();
        let each = |mean: &f32| (prior_std / 0.3).ln() + (0.09 + mean * mean) / (2.0 * prior_std * prior_std) - 0.5;
        let expected = flat(model.mean(), None).iter().map(each).sum::<f32>() / 10.0;
        assert_close(&terms(&config().init_ps_vi(&model).unwrap(), &model)[1..], &[expected], 1e-5);
    }
}

#[derive(Module, Debug)]
struct Mixed {
    frozen: Linear,
    twice: [Linear; 2],
    norm: BatchNorm,
    head: Linear,
}

impl Network for Mixed {
    type Input = Tensor<2>;

    fn features(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.norm.forward(self.twice.iter().fold(self.frozen.forward(inputs), |x, layer| layer.forward(x)))
    }

    fn head(&self) -> &Linear {
        &self.head
    }
}

#[test]
fn noise_reaches_each_trainable_weight_once_in_training_at_inference_and_after_loading() {
    let build = |sigma| {
        let (shared, norm) = (linear("shared", 40, 40), BatchNormConfig::new(40).init(&device()));
        let network = Mixed {
            frozen: linear("frozen", 2, 40).no_grad(),
            twice: [shared.clone(), shared],
            norm,
            head: linear("head", 40, 3),
        };
        Variational::new(network, Sigma::Learned(sigma)).unwrap()
    };
    let model = build(0.5);
    assert_eq!(model.sigma().unwrap().dims(), [41 * 40 + 2 * 40 + 41 * 3]);
    for model in [model.valid(), build(0.1).load_record(model.clone().into_record()), model] {
        let drawn = model.draw(SEED, 0).unwrap();
        assert_eq!(flat(&drawn.frozen, None), flat(&model.mean().frozen, None));
        assert_eq!(flat(&drawn.twice[0], None), flat(&drawn.twice[1], None));
        assert_eq!(host(drawn.norm.running_var.value()), [1.0; 40]);
        let noise = Array1::from(flat(&drawn.twice[0], None)) - Array1::from(flat(&model.mean().twice[0], None));
        assert!(noise.mean().unwrap().abs() < 0.04 && (noise.std(0.0) - 0.5).abs() < 0.03);
    }
}

#[test]
fn bad_settings_are_refused() {
    let network = || Tanh::new(2, 4, 3);
    assert!(
        Variational::new(network(), Sigma::Learned(0.0)).is_err()
            && Variational::new(network(), Sigma::Fixed(-1.0)).is_err()
    );
    assert!(matches!(Variational::new(network().valid(), Sigma::Fixed(0.1)), Err(Error::NothingToTrain)));
    for (config, sigma, name) in [
        (config().with_tau_theta(0.0), 0.1, "tau_theta"),
        (config(), 0.0, "sigma"),
        (config().with_likelihood_draws(0), 0.1, "draws"),
    ] {
        assert!(config.init_ps_vi(&model(Sigma::Fixed(sigma))).unwrap_err().to_string().contains(name), "{name}");
    }
}
