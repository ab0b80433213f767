//! The frozen prior, and what an objective refuses.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::common::{Always, Tanh, assert_close, device, host, linear};
use burn::module::Module;
use burn::nn::{BatchNorm, BatchNormConfig, Dropout, DropoutConfig, Linear};
use burn::optim::{GradientsParams, SgdConfig};
use burn::tensor::Tensor;
use fseb_objectives::context::{self, Context, Mixture, Pool, Sampler, UniformBox};
use fseb_objectives::{
    Batch, EbMapConfig, Error, Input, Loss, Network, Objective, PriorConfig, PsMapConfig, Seed, Sigma, Variational,
    ViConfig, to_host,
};
use ndarray::{Array2, Axis, array};

#[derive(Module, Debug)]
struct Normed {
    body: Linear,
    dropout: Dropout,
    norm: BatchNorm,
    head: Linear,
    /// The rows that have gone through without autodiff.
    #[module(skip)]
    frozen_rows: Arc<AtomicUsize>,
}

impl Network for Normed {
    type Input = Tensor<2>;

    fn features(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.frozen_rows.fetch_add(if inputs.is_autodiff() { 0 } else { inputs.rows() }, Ordering::Relaxed);
        self.norm.forward(self.dropout.forward(self.body.forward(inputs)))
    }

    fn head(&self) -> &Linear {
        &self.head
    }
}

fn normed(dropout: f64) -> Normed {
    Normed {
        body: linear("body", 2, 4),
        dropout: DropoutConfig::new(dropout).init(),
        norm: BatchNormConfig::new(4).with_momentum(0.03).init(&device()),
        head: linear("head", 4, 2),
        frozen_rows: Arc::default(),
    }
}

fn points() -> Array2<f32> {
    array![[10.0, 20.0], [-5.0, 30.0], [0.0, 25.0], [8.0, 12.0], [1.0, 1.0]]
}

fn batch() -> Batch<Tensor<2>, Vec<usize>> {
    Batch { inputs: Tensor::from_floats([[0.0, 1.0], [1.0, 0.0], [2.0, 2.0]], &device()), targets: vec![0, 1, 0] }
}

fn features(network: &Normed) -> Array2<f32> {
    to_host(network.features(Tensor::<2>::upload(&points(), &device().without_autodiff()))).unwrap()
}

#[test]
fn a_fresh_batch_norm_is_set_from_the_context_points_in_the_prior_alone() {
    let model = normed(0.5);
    let prior = PriorConfig::default().init(&model, Always(points()), Seed::new(0)).unwrap();
    let features = features(prior.network());
    assert_close(features.mean_axis(Axis(0)).unwrap().as_slice().unwrap(), &[0.0; 4], 1e-3);
    assert_close(features.std_axis(Axis(0), 0.0).as_slice().unwrap(), &[1.0; 4], 1e-3);
    assert!((prior.feature_scale() - 0.2 / 4.0).abs() < 1e-4);
    assert_eq!(host(model.valid().norm.running_var.value()), [1.0; 4]);
}

#[test]
fn a_pretrained_batch_norm_keeps_its_statistics() {
    let model = normed(0.0);
    model.features(batch().inputs);
    let prior = PriorConfig::default().init(&model, Always(points()), Seed::new(0)).unwrap();
    assert_eq!(features(prior.network()), features(&model.valid()));
}

#[test]
fn training_leaves_the_prior_as_it_was() {
    let mut model = normed(0.0);
    let objective = EbMapConfig::new(3).init(&model, Pool::new(points()).unwrap(), Seed::new(0)).unwrap();
    let (prior_before, model_before) = (features(objective.prior().network()), features(&model.valid()));
    let mut optimizer = SgdConfig::new().init();
    for step in 0..5 {
        let loss = objective.loss(&model, batch(), Seed::new(0).at(step)).unwrap().total();
        model = optimizer.step(0.1, model.clone(), GradientsParams::from_grads(loss.backward(), &model));
    }
    assert_eq!(features(objective.prior().network()), prior_before);
    assert_ne!(features(&model.valid()), model_before);
}

#[test]
fn the_features_of_a_pool_are_computed_once_and_change_no_loss() {
    let run = |named: bool| {
        let mixture = Mixture::of(3.0, Pool::new(points()).unwrap()).unwrap();
        let mixture = mixture.and(1.0, UniformBox::around(points().view(), 1.0).unwrap()).unwrap();
        let (model, sampler) = (normed(0.0), Forgetful { named, mixture });
        let objective = EbMapConfig::new(3).init(&model, sampler, Seed::new(0)).unwrap();
        let loss = |step| objective.loss(&model, batch(), Seed::new(0).at(step)).unwrap().total().into_scalar();
        let _: f32 = loss(0);
        model.frozen_rows.store(0, Ordering::Relaxed);
        ((1..4).map(loss).collect::<Vec<f32>>(), model.frozen_rows.load(Ordering::Relaxed))
    };
    let ((cached, cached_rows), (plain, plain_rows)) = (run(true), run(false));
    assert_eq!((cached_rows, plain_rows), (3 * 8, 3 * 32));
    assert_close(&cached, &plain, 1e-6);

    /// Draws the same points whether or not it names them.
    struct Forgetful {
        named: bool,
        mixture: Mixture<Array2<f32>>,
    }

    impl Sampler<Array2<f32>> for Forgetful {
        fn sample(&self, count: usize, seed: Seed) -> Result<Context<Array2<f32>>, context::Error> {
            let context = self.mixture.sample(count, seed)?;
            Ok(if self.named { context } else { Context::new(context.into_points()) })
        }
    }
}

#[test]
fn only_the_training_sample_goes_through_the_frozen_network() {
    let frozen_rows = |prior: PriorConfig| {
        let model = normed(0.0);
        let objective = EbMapConfig::new(3).with_prior(prior).init(&model, Always(points()), Seed::new(0)).unwrap();
        model.frozen_rows.store(0, Ordering::Relaxed);
        objective.loss(&model, batch(), Seed::new(0)).unwrap();
        model.frozen_rows.load(Ordering::Relaxed) - points().nrows()
    };
    let prior = PriorConfig::default().with_training_weight(0.1);
    assert_eq!(frozen_rows(prior), 3);
    assert_eq!(frozen_rows(prior.with_training_sample(2)), 2);
    assert_eq!(frozen_rows(prior.with_training_sample(9)), 3);
}

#[test]
fn the_weight_penalty_counts_each_trainable_parameter_once() {
    let shared = linear("shared", 2, 2);
    let squares: f32 = host(shared.weight.val()).iter().map(|weight| weight * weight).sum();
    let shared = Linear { bias: shared.bias.map(|bias| bias.set_require_grad(false)), ..shared };
    let model = Tanh { body: shared.clone(), head: shared };
    let loss = PsMapConfig::new(10).with_tau_theta(4.0).init().unwrap().loss(&model, batch(), Seed::new(0)).unwrap();
    assert_close(&host(loss.terms()[1].1.clone()), &[0.2 * squares], 1e-6);
}

#[test]
fn bad_settings_and_batches_are_refused_with_their_cause() {
    let model = Tanh::new(2, 4, 2);
    let init =
        |examples, prior| EbMapConfig::new(examples).with_prior(prior).init(&model, Always(points()), Seed::new(0));
    let default = PriorConfig::default();
    for (examples, prior, name) in [
        (0, default, "training examples"),
        (3, default.with_strength(-1.0), "strength"),
        (3, default.with_tau_f(f64::NAN), "tau_f"),
        (3, default.with_feature_scale(-1.0), "feature_scale"),
        (3, default.with_context_points(0), "context_points"),
        (3, default.with_training_weight(-1.0), "training_weight"),
        (3, default.with_training_sample(0), "training_sample"),
    ] {
        assert!(init(examples, prior).unwrap_err().to_string().contains(name), "{name}");
    }

    let objective = init(3, default).unwrap();
    let refusal = |batch| objective.loss(&model, batch, Seed::new(0)).unwrap_err();
    assert!(matches!(
        refusal(Batch { targets: vec![0, 2, 0], ..batch() }),
        Error::Label { row: 1, label: 2, classes: 2 }
    ));
    assert!(matches!(refusal(Batch { targets: vec![0], ..batch() }), Error::Data(_)));
    assert!(matches!(refusal(Batch { inputs: Tensor::zeros([3, 5], &device()), ..batch() }), Error::Shape { .. }));
}

#[test]
fn a_mean_moves_the_prior_as_the_opposite_change_of_the_heads_bias_would() {
    let mean = [0.7, -2.0];
    let network = Tanh::new(2, 3, 2);
    let mut moved = network.clone();
    let shift = Tensor::<1>::from_floats(mean.map(|value| value as f32), &device());
    moved.head.bias = moved.head.bias.map(|bias| bias.map(|bias| (bias + shift).detach().require_grad()));

    let batch = || Batch { inputs: Tensor::<2>::upload(&points(), &device()), targets: vec![0, 1, 0, 1, 1] };
    let (contexts, seed) = (|| Always(points()), Seed::new(0));
    let of_map = || EbMapConfig::new(5).init(&network, contexts(), seed).unwrap();
    let function = |loss: Result<Loss, Error>| host(loss.unwrap().terms()[1].1.clone());
    let expected = function(of_map().loss(&network, batch(), seed));
    assert_close(&function(of_map().with_prior_mean(&mean).unwrap().loss(&moved, batch(), seed)), &expected, 1e-5);

    let [network, moved] =
        [network.clone(), moved].map(|network| Variational::new(network, Sigma::Fixed(0.1)).unwrap());
    let of_fs_vi = || ViConfig::new(5).init_fs_vi(&network, contexts(), seed).unwrap();
    let expected = function(of_fs_vi().loss(&network, batch(), seed));
    assert_close(&function(of_fs_vi().with_prior_mean(&mean).unwrap().loss(&moved, batch(), seed)), &expected, 1e-5);
    assert!(of_map().with_prior_mean(&[0.0]).is_err() && of_map().with_prior_mean(&[0.0, f64::NAN]).is_err());
}
