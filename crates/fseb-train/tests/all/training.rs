//! The loop, its optimisers and its schedules.

use std::ops::ControlFlow;
use std::sync::Mutex;

use burn::module::Module;
use burn::optim::momentum::MomentumConfig;
use burn::optim::{AdamWConfig, GradientsParams, SgdConfig};
use burn::tensor::{Device, Tensor};
use fseb_context::{UniformBox, scrambled};
use fseb_data::{Augment, Batch, Dataset, Images, Seed, Source};
use fseb_models::{Mlp, MlpConfig, VggConfig};
use fseb_objectives::{EbMapConfig, Input, Objective, PsMapConfig, Sigma, Variational, ViConfig};
use fseb_train::{Backend, Error, Optimizer, Schedule, TrainConfig, predict};
use ndarray::{Array2, array};

const SEED: Seed = Seed::new(0);

fn device() -> Device {
    Backend::Cpu.device().unwrap().autodiff()
}

fn table() -> Dataset<Array2<f32>> {
    let inputs = Array2::from_shape_fn((10, 2), |(row, column)| ((3 * row + column) as f32).sin());
    Dataset::new(inputs, (0..10).map(|row| row % 2).collect()).unwrap()
}

fn mlp() -> Mlp {
    MlpConfig::new(2, 2).with_hidden([8]).init(SEED, &device()).unwrap()
}

#[test]
fn the_loop_takes_the_steps_of_burns_own_optimisers_on_the_whole_loss() {
    let momentum = |nesterov| Some(MomentumConfig::new().with_dampening(0.0).with_nesterov(nesterov));
    for (ours, mut theirs) in [
        (Optimizer::sgd(), SgdConfig::new().with_momentum(momentum(true)).init()),
        (Optimizer::Sgd { momentum: 0.9, nesterov: false }, SgdConfig::new().with_momentum(momentum(false)).init()),
        (Optimizer::AdamW { weight_decay: 0.3 }, AdamWConfig::new().with_epsilon(1e-8).with_weight_decay(0.3).init()),
    ] {
        let (data, mut expected) = (table(), mlp());
        let contexts = UniformBox::around(data.inputs().view(), 3.0).unwrap();
        let objective = EbMapConfig::new(10).with_tau_theta(2.0).init(&expected, contexts, SEED).unwrap();
        let found = TrainConfig::new(8, ours, 0.05).init().unwrap().fit(mlp(), &objective, &data, SEED).unwrap();

        for step in 0..8 {
            let batch =
                Batch { inputs: Tensor::<2>::upload(data.inputs(), &device()), targets: data.targets().clone() };
            let loss = objective.loss(&expected, batch, SEED.at(step)).unwrap().total();
            let gradients = GradientsParams::from_grads(loss.backward(), &expected);
            expected =
                theirs.step(0.025 * (1.0 + (step as f64 * std::f64::consts::PI / 8.0).cos()), expected, gradients);
        }
        let gap = predict(&found, data.inputs()).unwrap() - predict(&expected, data.inputs()).unwrap();
        assert!(gap.iter().all(|gap| gap.abs() < 1e-4), "{ours:?}: {gap}");
    }
}

#[test]
fn one_seed_gives_one_result_on_any_number_of_threads_and_leaves_the_prior_alone() {
    let images = Images::from_shape_fn((96, 12, 12, 1), |(n, y, x, _)| ((n * y + x) % 7) as f32 / 6.0);
    let data = Dataset::new(images, (0..96).map(|row| row % 3).collect::<Vec<_>>()).unwrap();
    let run = |seed, threads| {
        let model = VggConfig::new([12, 12, 1], 3).init(SEED, &device()).unwrap();
        let objective = EbMapConfig::new(96).init(&model, scrambled(data.shared_inputs()).unwrap(), SEED).unwrap();
        let prior = || predict(objective.prior().network(), data.inputs()).unwrap();
        let (before, source) = (prior(), data.clone().then(Augment::new(1, true)));
        let trainer = TrainConfig::new(2, Optimizer::sgd(), 0.05).with_batch_size(32).init().unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let model = pool.install(|| trainer.fit(model, &objective, &source, Seed::new(seed))).unwrap();
        assert_eq!(prior(), before);
        // Saved before anything else has touched the model.
        let loaded =
            VggConfig::new([12, 12, 1], 3).init(SEED, &device()).unwrap().load_record(model.clone().into_record());
        let outputs = predict(&model, data.inputs()).unwrap();
        assert_eq!(predict(&loaded, data.inputs()).unwrap(), outputs);
        outputs
    };
    let expected = run(0, 1);
    assert!(run(0, 2) == expected && run(0, 5) == expected);
    assert_ne!(run(1, 2), expected);
}

#[test]
fn clipping_a_large_gradient_does_not_depend_on_the_threads() {
    let run = |threads| {
        let model = MlpConfig::new(2, 2).with_hidden([2100, 2100]).init(SEED, &device()).unwrap();
        let trainer = TrainConfig::new(2, Optimizer::sgd(), 10.0).with_max_gradient_norm(1e-3).init().unwrap();
        let trainer = trainer.with_threads(std::num::NonZeroUsize::new(threads).unwrap());
        predict(&trainer.fit(model, &PsMapConfig::new(10).init().unwrap(), &table(), SEED).unwrap(), table().inputs())
            .unwrap()
    };
    assert_eq!(run(1), run(3));
}

#[test]
fn each_epoch_is_another_order_of_distinct_rows() {
    let seen = Mutex::new(Vec::new());
    let data = Dataset::new(Array2::from_shape_fn((10, 2), |(row, _)| row as f32), vec![0; 10]).unwrap();
    let source = data.then(|inputs: Array2<f32>, _| {
        seen.lock().unwrap().extend(inputs.column(0).iter().map(|&row| row as usize));
        Ok(inputs)
    });
    let trainer = TrainConfig::new(2, Optimizer::sgd(), 0.01).with_batch_size(3).init().unwrap();
    trainer.fit(mlp(), &PsMapConfig::new(10).init().unwrap(), &source, SEED).unwrap();

    let seen = seen.into_inner().unwrap();
    assert_eq!(seen.len(), 18);
    assert_ne!(seen[..9], seen[9..]);
    assert!(seen.chunks(9).all(|epoch| epoch.iter().collect::<std::collections::HashSet<_>>().len() == 9));
}

#[test]
fn an_observer_sees_each_step_and_can_end_the_run() {
    let mut seen = Vec::new();
    let trainer = TrainConfig::new(50, Optimizer::adamw(), 0.01).init().unwrap().with_observer(|progress| {
        seen.push((progress.step, progress.steps));
        if progress.step == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    trainer.fit(mlp(), &PsMapConfig::new(10).init().unwrap(), &table(), SEED).unwrap();
    assert_eq!(seen, [(1, 50), (2, 50), (3, 50)]);
}

#[test]
fn a_run_that_diverges_stops_with_advice() {
    let objective = PsMapConfig::new(2).init().unwrap();
    let fit = |epochs, rate, data| {
        TrainConfig::new(epochs, Optimizer::sgd(), rate).init()?.fit(mlp(), &objective, &data, SEED)
    };

    let message =
        fit(5, 0.1, Dataset::new(array![[0.0, 1.0], [f32::NAN, 0.0]], vec![0, 1]).unwrap()).unwrap_err().to_string();
    assert!(message.contains("step 1 of 5: the loss is NaN") && message.contains("learning rate"), "{message}");
    assert!(matches!(fit(1, 1e60, table()), Err(Error::Diverged { step: 1, .. })));
}

#[test]
fn schedules_pass_through_their_corners() {
    let at = |schedule: Schedule| [0, 20, 60, 100].map(|step| (schedule.factor(step, 100) * 1e4).round() / 1e4);
    assert_eq!(at(Schedule::Constant), [1.0; 4]);
    assert_eq!(at(Schedule::one_cycle(0.2)), [0.04, 1.0, 0.5, 0.0]);
    assert_eq!(at(Schedule::cosine(0.05)), [1.0, 0.9093, 0.3782, 0.05]);
}

#[test]
fn mistakes_are_refused_with_their_remedy() {
    let config = TrainConfig::new(1, Optimizer::sgd(), 0.1);
    for (config, name) in [
        (TrainConfig::new(0, Optimizer::sgd(), 0.1), "epochs"),
        (TrainConfig::new(1, Optimizer::sgd(), f64::NAN), "learning_rate"),
        (TrainConfig::new(1, Optimizer::Sgd { momentum: 1.0, nesterov: false }, 0.1), "momentum"),
        (config.with_batch_size(0), "batch_size"),
        (config.with_schedule(Schedule::one_cycle(1.0)), "warmup"),
    ] {
        assert!(config.init().unwrap_err().to_string().contains(name), "{name}");
    }
    let (frozen, objective) = (mlp().valid(), PsMapConfig::new(10).init().unwrap());
    assert!(matches!(config.init().unwrap().fit(frozen, &objective, &table(), SEED), Err(Error::NoAutodiff)));
    let error = config.init().unwrap().fit(mlp().no_grad(), &objective, &table(), SEED).unwrap_err();
    assert!(error.to_string().contains("no trainable parameters"));
    assert!(predict(&mlp(), &array![[1.0]]).unwrap_err().to_string().contains("rows of shape [2]"));
}

#[test]
fn weight_decay_shrinks_the_weights_and_leaves_a_learned_sigma_alone() {
    let after_one_step = |weight_decay| {
        let model = Variational::new(mlp(), Sigma::Learned(0.001)).unwrap();
        let objective = ViConfig::new(10).with_tau_theta(1.0).init_ps_vi(&model).unwrap();
        let trainer = TrainConfig::new(1, Optimizer::AdamW { weight_decay }, 0.1).init().unwrap();
        let model = trainer.fit(model, &objective, &table(), SEED).unwrap();
        let sigma = model.sigma().unwrap().try_into_vec_as::<f32>().unwrap();
        (sigma, predict(model.mean(), table().inputs()).unwrap())
    };
    let (plain_sigma, plain_outputs) = after_one_step(0.0);
    let (decayed_sigma, decayed_outputs) = after_one_step(5.0);
    assert_eq!(decayed_sigma, plain_sigma);
    assert_ne!(decayed_outputs, plain_outputs);
}

/// The weights of [`mlp`] after so many steps of SGD without momentum, at a constant rate.
fn weights_after(steps: usize, change: impl Fn(TrainConfig) -> TrainConfig) -> fseb_models::Weights {
    let plain = Optimizer::Sgd { momentum: 0.0, nesterov: false };
    let config = change(TrainConfig::new(steps, plain, 0.5).with_schedule(Schedule::Constant));
    let trained = config.init().unwrap().fit(mlp(), &PsMapConfig::new(10).init().unwrap(), &table(), SEED);
    fseb_models::Weights::of(&trained.unwrap()).unwrap()
}

#[test]
fn an_averaged_run_ends_with_the_mean_of_its_last_weights() {
    let last = [4, 5, 6].map(|steps| weights_after(steps, |config| config));
    for (name, found) in weights_after(6, |config| config.with_averaged_share(0.5)).iter() {
        let gap = last.iter().fold(found.to_owned(), |gap, weights| gap - &weights.get(name).unwrap() / 3.0);
        assert!(gap.iter().all(|gap| gap.abs() < 1e-6), "{name}: {gap}");
    }
}

#[test]
fn the_rate_of_the_biases_moves_only_them() {
    let (start, usual) = (fseb_models::Weights::of(&mlp()).unwrap(), weights_after(1, |config| config));
    for (name, found) in weights_after(1, |config| config.with_bias_learning_rate(2.0)).iter() {
        let (start, factor) = (start.get(name).unwrap(), if name.ends_with("bias") { 4.0 } else { 1.0 });
        let gap = (&found - &start) - (&usual.get(name).unwrap() - &start) * factor;
        assert!(gap.iter().all(|gap| gap.abs() < 1e-6), "{name}: {gap}");
    }
}
