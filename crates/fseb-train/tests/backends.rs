//! Every backend in this build computes what stock Burn computes on the CPU.
#![cfg(feature = "cpu")]

use burn::module::{Module, ModuleVisitor, Param};
use burn::optim::GradientsParams;
use burn::store::ModuleRecord;
use burn::tensor::{Device, Tensor};
use fseb_context::scrambled;
use fseb_cpu::Engine;
use fseb_data::{Batch, Images, Seed};
use fseb_models::VggConfig;
use fseb_objectives::{EbMapConfig, Input, Objective, PriorConfig};
use fseb_train::{Backend, predict};
use rand::RngExt;

const SEED: Seed = Seed::new(0);
const IMAGE: [usize; 3] = [12, 10, 1];

fn images() -> Images {
    let mut stream = SEED.stream("images");
    Images::from_shape_simple_fn((4, IMAGE[0], IMAGE[1], IMAGE[2]), || stream.random())
}

/// The loss and each gradient of one step of `eb-map` on `vgg`, the outputs after it, and the saved network.
fn one_step(device: &Device) -> (Vec<Vec<f32>>, Vec<u8>) {
    struct Gradients(GradientsParams, Vec<Vec<f32>>);

    impl ModuleVisitor for Gradients {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            self.1.extend(self.0.get::<D>(parameter.id).map(|gradient| gradient.try_into_vec_as().unwrap()));
        }
    }

    // Noise in every pixel, so that no pool has to choose between equal values.
    let noise = |images: Images, seed: Seed| {
        let mut stream = seed.stream("noise");
        Ok(images.mapv(|value| value + 0.1 * stream.random::<f32>()))
    };
    let contexts = fseb_context::Sampler::then(scrambled(images()).unwrap(), noise);
    let model = VggConfig::new(IMAGE, 3).init(SEED, device).unwrap();
    // A batch norm that has seen data spares the slower backends the passes that would set the prior's.
    let batch = Batch { inputs: Tensor::<4>::upload(&images(), device), targets: vec![0, 1, 2, 0] };
    fseb_objectives::Network::features(&model, batch.inputs.clone());
    let prior = PriorConfig::default().with_context_points(4).with_strength(1.0).with_feature_scale(1.0);
    let objective = EbMapConfig::new(100).with_tau_theta(1.0).with_prior(prior).init(&model, contexts, SEED).unwrap();

    let loss = objective.loss(&model, batch, SEED).unwrap().total();
    let mut found = Gradients(GradientsParams::from_grads(loss.backward(), &model), vec![vec![loss.into_scalar()]]);
    model.visit(&mut found);
    found.1.push(predict(&model, &images()).unwrap().into_iter().collect());
    (found.1, model.valid().into_record().into_bytes().unwrap().to_vec())
}

fn assert_agree(found: &[f32], expected: &[f32], what: &str) {
    let size = expected.iter().fold(0.0_f32, |size, value| size.max(value.abs()));
    let wrong = found.iter().zip(expected).find(|(a, b)| !a.is_finite() || (*a - *b).abs() > 1e-4 * size.max(0.1));
    assert!(
        found.len() == expected.len() && size > 0.0 && wrong.is_none(),
        "{what}: {wrong:?} among values up to {size}"
    );
}

/// The only test here that computes, since it changes the default engine of the process.
#[test]
fn the_backends_agree_on_a_step_of_vgg_and_on_its_saved_file() {
    let fastest = Engine::default();
    Engine::Stock.make_default();
    let (expected, saved) = one_step(&Device::flex().autodiff());
    assert_eq!(expected.len(), 1 + 20 + 1);
    fastest.make_default();

    for backend in [Backend::Cpu, Backend::Ndarray, Backend::Wgpu].into_iter().filter(|backend| backend.is_built()) {
        let device = backend.device().unwrap();
        for (index, (found, expected)) in one_step(&device.clone().autodiff()).0.iter().zip(&expected).enumerate() {
            assert_agree(found, expected, &format!("{backend}, tensor {index}"));
        }
        let record = ModuleRecord::from_bytes(burn::tensor::Bytes::from_bytes_vec(saved.clone())).unwrap();
        let loaded = VggConfig::new(IMAGE, 3).init(Seed::new(1), &device).unwrap().load_record(record);
        assert_agree(
            predict(&loaded, &images()).unwrap().as_slice().unwrap(),
            &expected[21],
            &format!("{backend}, loaded"),
        );
    }
}

#[test]
fn a_missing_backend_says_how_to_get_it() {
    for backend in Backend::ALL.iter().filter(|backend| !backend.is_built()) {
        assert!(backend.device().unwrap_err().to_string().contains(&format!("cargo feature `{backend}`")));
    }
    assert!("gpu".parse::<Backend>().unwrap_err().to_string().contains("wgpu"));
}
