//! Weights in PyTorch's names and layout.

use burn::tensor::{Device, Tensor};
use fseb_data::Seed;
use fseb_models::{Architecture, Depth, Error, ImageModelConfig, MlpConfig, Weights};
use fseb_network::{Network, to_host};
use ndarray::array;

#[test]
fn a_resnet_has_torchvisions_names_and_survives_a_file() {
    let network = |seed| {
        ImageModelConfig::new(Architecture::ResNet(Depth::R18), [8, 8, 3], 5)
            .init(Seed::new(seed), &Device::flex())
            .unwrap()
    };
    let weights = Weights::from_safetensors(&Weights::of(&network(0)).unwrap().to_safetensors().unwrap()).unwrap();
    // The 122 entries of torchvision's, without the 20 counters of its batch norms.
    assert_eq!(weights.iter().count(), 102);
    for (name, shape) in [
        ("fc.weight", &[5, 512][..]),
        ("layer2.0.downsample.0.weight", &[128, 64, 1, 1]),
        ("layer4.1.bn2.bias", &[512]),
    ] {
        assert_eq!(weights.get(name).unwrap().shape(), shape);
    }
    let outputs = |network: fseb_models::ImageModel| {
        to_host(network.outputs(Tensor::ones([1, 8, 8, 3], &Device::flex()))).unwrap()
    };
    assert_eq!(outputs(weights.load_into(network(1)).unwrap()), outputs(network(0)));
    assert_ne!(outputs(network(1)), outputs(network(0)));

    assert_eq!(Depth::of(&weights), Ok(Depth::R18));
    let mut relative = weights;
    relative.insert("layer1.0.se.fc1.weight", array![1.0].into_dyn());
    assert!(Depth::of(&relative).unwrap_err().to_string().contains("layer1.0.se.fc1.weight"));
}

#[test]
fn a_linear_weight_is_outputs_by_inputs_and_a_misfit_is_named() {
    let linear = |inputs| MlpConfig::new(inputs, 2).with_hidden([]).init(Seed::new(0), &Device::flex()).unwrap();
    let mut weights = Weights::default();
    weights.insert("head.weight", array![[1.0, 2.0], [3.0, 4.0]].into_dyn());
    assert_eq!(weights.load_into(linear(2)).unwrap_err(), Error::MissingTensor("head.bias".into()));
    weights.insert("head.bias", array![0.0, 0.5].into_dyn());
    let outputs = weights.load_into(linear(2)).unwrap().outputs(Tensor::from_floats([[1.0, 10.0]], &Device::flex()));
    assert_eq!(to_host(outputs).unwrap(), array![[21.0, 43.5]]);
    assert!(matches!(weights.load_into(linear(3)), Err(Error::TensorShape { .. })));
}

#[test]
fn half_precision_is_read_and_a_truncated_file_is_not() {
    let header = br#"{"x":{"dtype":"F16","shape":[2],"data_offsets":[0,4]},"n":{"dtype":"U8","shape":[1],"data_offsets":[4,5]}}"#;
    let bytes = [&(header.len() as u64).to_le_bytes()[..], header, &[0x00, 0x3c, 0x00, 0xc1, 7]].concat();
    let weights = Weights::from_safetensors(&bytes).unwrap();
    assert_eq!(Vec::from_iter(weights.iter()), [("x", array![1.0, -2.5].into_dyn().view())]);
    for length in [0, 20, bytes.len() - 1] {
        assert!(Weights::from_safetensors(&bytes[..length]).unwrap_err().to_string().contains("truncated"));
    }
}
