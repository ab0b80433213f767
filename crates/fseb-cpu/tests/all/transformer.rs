//! The kernels of a transformer against its definition in stock operations.

use burn::tensor::{Device, Tensor, TensorData};
use fseb_cpu::{BlockShape, BlockWeights, Engine, NormPlacement, Pooling, TransformerBlocks, WeightAndBias};

/// Values without a pattern, within `±bound`.
fn scattered(count: usize, bound: f32) -> Vec<f32> {
    (0..count).map(|index| bound * ((index * index % 9973) as f32).sin()).collect()
}

fn blocks(shape: BlockShape, engine: Engine) -> TransformerBlocks {
    let BlockShape { width, hidden, .. } = shape;
    let weights = scattered(4 * width * hidden + 100, 2.0 / (width as f32).sqrt());
    let scales = scattered(width + 100, 1.5);
    let linear = |start: usize, outputs: usize, inputs: usize| WeightAndBias {
        weight: &weights[start..][..outputs * inputs],
        bias: &weights[start + 7..][..outputs],
    };
    let norm = |start: usize| WeightAndBias { weight: &scales[start..][..width], bias: &weights[start..][..width] };
    let block = |start: usize| BlockWeights {
        attention_norm: norm(start),
        query_key_value: linear(start + 1, 3 * width, width),
        projection: linear(start + 2, width, width),
        mlp_norm: norm(start + 3),
        expansion: linear(start + 4, hidden, width),
        contraction: linear(start + 5, width, hidden),
    };
    TransformerBlocks::new(shape, &[block(0), block(20)], norm(40), engine, &Device::flex())
}

fn encode(blocks: &TransformerBlocks, tokens: &[f32], lengths: &[usize]) -> Vec<f32> {
    let rows: usize = lengths.iter().sum();
    let tokens = Tensor::from_data(TensorData::new(tokens.to_vec(), [rows, tokens.len() / rows]), &Device::flex());
    blocks.forward(tokens, lengths).try_to_vec_as().unwrap()
}

#[test]
fn every_engine_computes_what_stock_operations_do() {
    // The sizes end within a vector, a slab and a pass, and the longest sequence takes two tasks.
    let lengths = [1, 7, 7, 260, 50, 3];
    for (width, heads, hidden) in [(12, 3, 20), (96, 3, 400), (128, 2, 128)] {
        let tokens = scattered(lengths.iter().sum::<usize>() * width, 2.0);
        for norms in [NormPlacement::Before, NormPlacement::After] {
            for pooling in [Pooling::First, Pooling::Mean] {
                let shape = BlockShape { width, heads, hidden, epsilon: 1e-3, norms, pooling };
                let expected = encode(&blocks(shape, Engine::Stock), &tokens, &lengths);
                for engine in Engine::available() {
                    let found = encode(&blocks(shape, engine), &tokens, &lengths);
                    assert_eq!(found.len(), lengths.len() * width);
                    for (found, expected) in found.iter().zip(&expected) {
                        assert!((found - expected).abs() < 2e-4, "{engine}, {shape:?}: {found} is not {expected}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_sequence_gives_the_same_bits_in_any_batch() {
    let width = 72;
    let shape =
        BlockShape { width, heads: 9, hidden: 80, epsilon: 1e-6, norms: NormPlacement::After, pooling: Pooling::Mean };
    let blocks = blocks(shape, Engine::default());
    let tokens = scattered(75 * width, 2.0);
    let together = encode(&blocks, &tokens, &[60, 11, 4]);
    assert_eq!(encode(&blocks, &tokens[60 * width..71 * width], &[11]), together[width..2 * width]);
}
