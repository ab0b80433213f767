//! The imported encoders compute what `transformers` did, and refuse what they cannot compute.

use std::path::Path;

use burn::tensor::{Device, Tensor};
use fseb_data::Images;
use fseb_models::{SentenceEncoderConfig, VisionTransformerConfig, Weights};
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

#[test]
fn a_bert_gives_the_recorded_features_without_padding() {
    let (config, weights) = SentenceEncoderConfig::import_bert(&read("bert", "config.json"), weights("bert")).unwrap();
    let encoder = config.build(&weights, &Device::flex()).unwrap();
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
        let pattern = Images::from_shape_fn((1, config.side(), config.side(), 3), |(_, y, x, channel)| {
            let [y, x, channel] = [y, x, channel].map(|index| index as f32);
            (0.05 * x * (channel + 1.0) + 0.11 * y).sin() + (0.003 * x * y).cos()
        });
        let network = config.build(weights, &device).unwrap();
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
        ("model_type", "roberta".into(), "\"roberta\""),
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
        let built = imported.and_then(|(config, weights)| config.build(&weights, &Device::flex()));
        let message = built.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
