//! The networks have the published sizes, take any image, and are fixed by their seed.

use burn::module::{Module, ModuleVisitor, Param};
use burn::tensor::{Device, Int, Tensor};
use fseb_data::Seed;
use fseb_models::{Architecture, Depth, Error, ImageModelConfig, MlpConfig, ResNetConfig, Stem, Weights};
use fseb_network::{Input, Network, to_host};
use ndarray::{Array1, Array4, Dimension};

const SEED: Seed = Seed::new(0);

fn images(shape: [usize; 4], device: &Device) -> Tensor<4> {
    Tensor::<1, Int>::arange(0..shape.iter().product::<usize>() as i64, device).float().sin().reshape(shape)
}

/// The number of values that take a gradient, as PyTorch counts parameters.
fn trainable(module: &impl Module) -> usize {
    struct Count(usize);

    impl ModuleVisitor for Count {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            self.0 += if parameter.is_require_grad() { parameter.shape().num_elements() } else { 0 };
        }
    }

    let mut count = Count(0);
    module.visit(&mut count);
    count.0
}

#[test]
fn sizes_are_those_of_the_same_networks_in_pytorch() {
    let device = Device::flex().autodiff();
    assert_eq!(trainable(&MlpConfig::new(2, 2).init(SEED, &device).unwrap()), 41_202);
    for (name, image, outputs, expected) in [
        ("cnn", [28, 28, 1], 10, 824_458),
        ("vgg", [28, 28, 1], 10, 426_602),
        // Six convolutions, the shifts of their batch norms, and the head.
        ("speedrun", [32, 32, 3], 10, 9 * (24 * 64 + 64 * 64 + 64 * 256 + 3 * 256 * 256) + 2 * 64 + 4 * 256 + 2570),
        ("resnet18", [32, 32, 3], 10, 11_173_962),
        ("resnet18", [224, 224, 3], 1000, 11_689_512),
        ("resnet34", [224, 224, 3], 1000, 21_797_672),
        ("resnet50", [224, 224, 3], 1000, 25_557_032),
    ] {
        let model = ImageModelConfig::new(name.parse().unwrap(), image, outputs).init(SEED, &device).unwrap();
        assert_eq!(trainable(&model), expected, "{name}");
    }
}

#[test]
fn every_network_takes_odd_and_tiny_images_and_refuses_other_shapes() {
    let device = Device::flex();
    for &architecture in Architecture::ALL {
        for [height, width, channels] in [[9, 14, 2], [1, 67, 3]] {
            let model = ImageModelConfig::new(architecture, [height, width, channels], 3).init(SEED, &device).unwrap();
            let batch = images([2, height, width, channels], &device);
            model.check(&batch).unwrap();
            let outputs = to_host(model.outputs(batch)).unwrap();
            assert!(outputs.dim() == (2, 3) && outputs.iter().all(|value| value.is_finite()), "{architecture}");
            assert!(model.check(&images([2, height, width, channels + 1], &device)).is_err(), "{architecture}");
        }
    }
}

#[test]
fn the_seed_and_member_decide_the_weights_and_the_rank_does_not() {
    let device = Device::flex();
    let outputs = |seed| {
        let model = ImageModelConfig::new(Architecture::Vgg, [8, 8, 1], 3).init(seed, &device).unwrap();
        to_host(model.outputs(images([2, 8, 8, 1], &device))).unwrap()
    };
    assert_eq!(outputs(SEED), outputs(SEED.rank(3)));
    assert_ne!(outputs(SEED), outputs(SEED.member(1)));
    assert_ne!(outputs(SEED), outputs(Seed::new(1)));
}

/// Grey images have no colour detail at all, so a batch norm without a floor would scale any such detail up without end.
#[test]
fn the_whitening_of_speedrun_does_not_amplify_noise_in_detail_that_the_training_images_lack() {
    let device = Device::flex().autodiff();
    let wave = |index: usize| ((index * index) as f32).sin();
    let grey = Array4::from_shape_fn((4, 8, 8, 3), |(image, y, x, _)| 1.4 * wave(64 * image + 8 * y + x));
    let noise =
        Array4::from_shape_fn(grey.dim(), |(image, y, x, channel)| 0.01 * wave(300 * image + 31 * y + 3 * x + channel));
    let relative_change = |architecture: Architecture| {
        let model = ImageModelConfig::new(architecture, [8, 8, 3], 3).init(SEED, &device).unwrap();
        // The next convolution starts by copying each channel to a batch norm of its own. Training mixes the channels,
        // and so does this.
        let mut weights = Weights::of(&model).unwrap();
        let shape = weights.get("convs.0.weight").unwrap().raw_dim();
        let mixing = Array1::from_shape_fn(shape.size(), wave).into_shape_with_order(shape).unwrap();
        weights.insert("convs.0.weight", mixing);
        let model = weights.load_into(model).unwrap();
        // These passes set the running statistics.
        for _ in 0..100 {
            model.features(Tensor::<4>::upload(&grey, &device));
        }
        let features = |images| to_host(model.valid().features(Tensor::<4>::upload(images, &Device::flex()))).unwrap();
        let clean = features(&grey);
        ((features(&(&grey + &noise)) - &clean).pow2().sum() / clean.pow2().sum()).sqrt()
    };
    let with_floor = relative_change(Architecture::NarrowSpeedrun);
    let without_floor = relative_change(Architecture::Airbench);
    assert!(with_floor < 0.5 && without_floor > 5.0, "{with_floor} and {without_floor}");
}

#[test]
fn bad_settings_are_refused() {
    let device = Device::flex();
    assert_eq!(MlpConfig::new(0, 2).init(SEED, &device).unwrap_err(), Error::ZeroSize("inputs"));
    assert!(MlpConfig::new(2, 2).with_hidden([4, 0]).init(SEED, &device).is_err());
    assert!(ResNetConfig::new(Depth::R18, Stem::Small, 3, 0).init(SEED, &device).is_err());
    assert!("resnet".parse::<Architecture>().unwrap_err().to_string().contains("resnet18, resnet34"));
}
