//! The imported encoders compute what `transformers` did, and refuse what they cannot compute.

use std::path::Path;

use burn::module::{Module, ModuleMapper, Param};
use burn::tensor::{Device, Gradients, Tensor};
use fseb_data::Images;
use fseb_models::{SentenceEncoderConfig, UpperBlocks, VisionTransformerConfig, Weights};
use fseb_network::{Input, to_host};

fn read(encoder: &str, file: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/encoders").join(encoder).join(file)).unwrap()
}

fn weights(encoder: &str) -> Weights {
    Weights::from_safetensors(&read(encoder, "model.safetensors")).unwrap()
}

fn assert_as_recorded(encoder: &str, found: impl IntoIterator<Item = f32>) {
    let recorded: Vec<f32> = serde_json::from_slice(&read(encoder, "features.json")).unwrap();
    let found: Vec<_> = found.into_iter().collect();
    assert_eq!(found.len(), recorded.len());
    for (found, recorded) in found.iter().zip(recorded) {
        assert!((found - recorded).abs() < 1e-4, "{found} is not {recorded}");
    }
}

fn import(encoder: &str, weights: Weights) -> (SentenceEncoderConfig, Weights) {
    SentenceEncoderConfig::import_bert(&read(encoder, "config.json"), weights).unwrap()
}

fn long_sentences() -> [Vec<u32>; 3] {
    [vec![0, 9, 6, 2], (0..140).map(|index| 2 + index * index % 9).collect(), vec![0, 3, 2]]
}

fn pattern(count: usize, side: usize) -> Images {
    Images::from_shape_fn((count, side, side, 3), |(_, y, x, channel)| {
        let [y, x, channel] = [y, x, channel].map(|index| index as f32);
        (0.05 * x * (channel + 1.0) + 0.11 * y).sin() + (0.003 * x * y).cos()
    })
}

/// Checks the gradient of the sum of `sin(i)` times feature `i` in every tensor of the blocks.
fn assert_gradients(blocks: UpperBlocks, states: Tensor<2>, lengths: &[usize], expected: &Weights) {
    struct ToGradients(Gradients);

    impl ModuleMapper for ToGradients {
        fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
            Param::from_tensor(parameter.val().grad(&self.0).unwrap())
        }
    }

    let features: Tensor<1> = blocks.features(states.autodiff(), lengths).flatten(0, 1);
    let factors = ndarray::Array1::from_shape_fn(features.dims()[0], |index| (index as f32).sin());
    let factors = Tensor::<1>::upload(&factors, &features.device());
    let found = blocks.map(&mut ToGradients((features * factors).sum().backward())).weights().unwrap();
    assert!(found.iter().count() >= 24);
    for (name, found) in found.iter() {
        let expected = expected.get(name).unwrap();
        let largest = expected.fold(0.0_f32, |largest, value| largest.max(value.abs()));
        assert!(largest > 0.0 && (&found - &expected).iter().all(|gap| gap.abs() < 1e-3 * largest), "{name}");
    }
}

#[test]
fn each_relative_of_bert_gives_the_recorded_features_whole_and_in_two_parts() {
    let sentences = long_sentences();
    let lengths = sentences.each_ref().map(Vec::len);
    for family in ["roberta", "mpnet", "distilbert"] {
        let (config, weights) = import(family, weights(family));
        let whole = config.build(weights.clone(), &Device::flex()).unwrap();
        assert_as_recorded(family, to_host(whole.features(&sentences).unwrap()).unwrap());
        assert!(whole.weights() == weights);

        let (lower, upper) = config.split(&weights, 1, &Device::flex()).unwrap();
        assert_as_recorded(
            family,
            to_host(upper.features(lower.hidden_states(&sentences).unwrap(), &lengths)).unwrap(),
        );
        assert!(upper.weights().unwrap().under("blocks.1.") == weights.under("blocks.1."));
    }
}

#[test]
fn the_blocks_of_sentences_and_of_images_have_the_gradients_of_pytorch() {
    let device = Device::flex().autodiff();
    let gradients = |encoder| Weights::from_safetensors(&read(encoder, "gradients.safetensors")).unwrap();

    let sentences = long_sentences();
    let (config, of_mpnet) = import("mpnet", weights("mpnet"));
    let (lower, upper) = config.split(&of_mpnet, 2, &device).unwrap();
    let states = lower.hidden_states(&sentences).unwrap();
    assert_gradients(upper, states, &sentences.each_ref().map(Vec::len), &import("mpnet", gradients("mpnet")).1);

    let import = |weights| VisionTransformerConfig::import_dinov2(&read("dinov2", "config.json"), weights).unwrap();
    let (config, of_dinov2) = import(weights("dinov2"));
    let (lower, upper) = config.split(&of_dinov2, 2, &device).unwrap();
    let states = lower.hidden_states(Tensor::<4>::upload(&pattern(2, 30), &Device::flex())).unwrap();
    assert_gradients(upper, states, &[26; 2], &import(gradients("dinov2")).1);
}

#[test]
fn in_int8_an_encoder_gives_nearly_its_features_from_a_smaller_file() {
    let (config, floats) = import("bert", weights("bert"));
    let file = floats.quantised().to_safetensors().unwrap();
    assert!(2 * file.len() < floats.to_safetensors().unwrap().len());
    let in_int8 = config.build(Weights::from_safetensors(&file).unwrap(), &Device::flex()).unwrap();
    assert_eq!(in_int8.weights().to_safetensors().unwrap(), file);

    let sentences: [&[u32]; 2] = [&[2, 9, 16, 3], &[2, 13, 30, 12, 22, 8, 7, 3]];
    let exact = to_host(config.build(floats.clone(), &Device::flex()).unwrap().features(&sentences).unwrap()).unwrap();
    let gaps = to_host(in_int8.features(&sentences).unwrap()).unwrap() - &exact;
    let share = (gaps.pow2().sum() / exact.pow2().sum()).sqrt();
    assert!((1e-4..0.02).contains(&share), "{share}");
    assert!(config.split(&floats.quantised(), 1, &Device::flex()).unwrap_err().to_string().contains("int8"));
}

#[test]
fn a_bert_gives_the_recorded_features_without_padding() {
    let (config, weights) = import("bert", weights("bert"));
    let encoder = config.build(weights, &Device::flex()).unwrap();
    let sentences: [&[u32]; 4] = [&[2, 9, 16, 3], &[2, 1, 3], &[2, 13, 30, 12, 22, 8, 7, 3], &[2, 17, 18, 3]];
    assert_as_recorded("bert", to_host(encoder.features(&sentences).unwrap()).unwrap());

    for (tokens, cause) in [(vec![], "1 to 24 tokens"), (vec![2; 25], "1 to 24 tokens"), (vec![2, 999], "token 999")] {
        let message = encoder.features(&[tokens]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn dinov2_gives_the_recorded_features_at_its_own_size_and_with_other_patches() {
    let device = Device::flex();
    let features = |config: VisionTransformerConfig, weights: &Weights| {
        let pattern = pattern(1, config.side());
        let network = config.build(weights.clone(), &device).unwrap();
        assert!(network.features(Tensor::zeros([1, 7, 7, 3], &device)).is_err());
        to_host(network.features(Tensor::<4>::upload(&pattern, &device)).unwrap()).unwrap()
    };
    let imported = VisionTransformerConfig::import_dinov2(&read("dinov2", "config.json"), weights("dinov2"));
    let (config, mut weights) = imported.unwrap();
    let at_own_size = features(config, &weights);
    let config = config.with_grid(3, &mut weights).unwrap().with_patch(8, &mut weights).unwrap();
    assert_as_recorded("dinov2", at_own_size.into_iter().chain(features(config, &weights)));
}

#[test]
fn a_relative_that_would_compute_something_else_is_refused() {
    let changes = [
        ("model_type", "deberta".into(), "\"deberta\""),
        ("is_decoder", true.into(), "is_decoder"),
        ("hidden_act", "relu".into(), "\"relu\""),
        ("position_embedding_type", "relative_key".into(), "\"relative_key\""),
        ("num_attention_heads", serde_json::Value::from(5), "5 heads"),
        ("num_hidden_layers", 3.into(), "encoder.layer.2"),
        ("intermediate_size", 1_000_000_000_000_u64.into(), "mlp.fc1.weight"),
    ];
    for (key, value, cause) in changes {
        let mut config: serde_json::Value = serde_json::from_slice(&read("bert", "config.json")).unwrap();
        config[key] = value;
        let imported = SentenceEncoderConfig::import_bert(config.to_string().as_bytes(), weights("bert"));
        let built = imported.and_then(|(config, weights)| config.build(weights, &Device::flex()));
        let message = built.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
