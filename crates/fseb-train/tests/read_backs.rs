//! How often a step waits for its device. The count is the process's, so this file has one test.
#![cfg(feature = "cpu")]

use std::ops::ControlFlow;

use burn::module::Module;
use burn::tensor::Tensor;
use fseb_context::UniformBox;
use fseb_data::{Dataset, Seed};
use fseb_models::MlpConfig;
use fseb_objectives::{EbMapConfig, Objective, PriorConfig, PsMapConfig, ReadBack, Sigma, Variational, ViConfig};
use fseb_train::{Backend, Optimizer, TrainConfig};
use ndarray::Array2;

const SEED: Seed = Seed::new(0);
const STEPS: usize = 4;

fn check<M: Module>(
    name: &str,
    model: impl Fn() -> M,
    objective: &impl Objective<M, Input = Tensor<2>, Targets = Vec<usize>>,
    data: &Dataset<Array2<f32>>,
) {
    let run = |steps, lag| {
        let (mut losses, before) = (Vec::new(), ReadBack::count());
        let config = TrainConfig::new(steps, Optimizer::adamw(), 0.01).with_max_gradient_norm(1.0);
        let trainer = config.init().unwrap().with_lag(lag).with_observer(|now| {
            losses.push(now.loss);
            ControlFlow::Continue(())
        });
        drop(trainer.fit(model(), objective, data, SEED).unwrap());
        (losses, (ReadBack::count() - before) as usize)
    };
    let ((at_once, _), (lagging, reads)) = (run(STEPS, false), run(STEPS, true));
    // The start and the end of a run take some more, which the difference leaves out.
    assert_eq!(run(2 * STEPS, true).1 - reads, STEPS, "{name}");
    assert!(lagging.len() == STEPS && lagging.iter().zip(at_once).all(|(a, b)| (a - b).abs() < 1e-4), "{name}");
}

#[test]
fn every_method_reads_back_once_a_step_and_reports_the_same_losses() {
    let data = Dataset::new(Array2::from_shape_fn((4, 2), |(row, at)| (row + at) as f32), vec![0, 0, 1, 1]).unwrap();
    let contexts = || UniformBox::around(data.inputs().view(), 4.0).unwrap();
    let prior = PriorConfig::default().with_context_points(4).with_training_points(true);
    let vi = ViConfig::new(4).with_tau_theta(1.0).with_prior(prior).with_context_batches(2);
    for backend in [Backend::Cpu, Backend::Wgpu].into_iter().filter(|backend| backend.is_built()) {
        let device = backend.device().unwrap().autodiff();
        let point = || MlpConfig::new(2, 2).with_hidden([4]).init(SEED, &device).unwrap();
        let spread = || Variational::new(point(), Sigma::Learned(0.01)).unwrap();
        check("ps-map", point, &PsMapConfig::new(4).init().unwrap(), &data);
        check("eb-map", point, &EbMapConfig::new(4).with_prior(prior).init(&point(), contexts(), SEED).unwrap(), &data);
        check("eb-vi", spread, &vi.init_eb_vi(&spread(), contexts(), SEED).unwrap(), &data);
        check("fs-vi", spread, &vi.init_fs_vi(&spread(), contexts(), SEED).unwrap(), &data);
        check("ps-vi", spread, &vi.init_ps_vi(&spread()).unwrap(), &data);
    }
}
