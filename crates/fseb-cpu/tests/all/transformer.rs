//! The kernels of a transformer against its definition in stock operations.

use burn::tensor::{Device, Tensor, TensorData};
use fseb_cpu::{
    BlockShape, BlockWeights, Engine, LinearWeights, Matrix, NormPlacement, NormWeights, Pooling, RelativeBias,
    SelfAttention, TransformerBlocks, layer_norm,
};

/// The sizes end within a vector, a slab and a pass.
const SIZES: [(usize, usize, usize); 3] = [(12, 3, 20), (96, 3, 400), (128, 2, 128)];
/// The longest sequence takes two tasks.
const LENGTHS: [usize; 6] = [1, 7, 7, 260, 50, 3];

/// Values without a pattern, within `±bound`.
fn scattered(count: usize, bound: f32) -> Vec<f32> {
    (0..count).map(|index| bound * ((index * index % 9973) as f32).sin()).collect()
}

fn relative_bias(heads: usize) -> RelativeBias {
    RelativeBias { values: scattered(heads * 9, 2.0).into(), reach: 4 }
}

fn norm(width: usize, start: usize) -> NormWeights {
    NormWeights { weight: scattered(start + width, 1.5).split_off(start), bias: scattered(width, 0.2) }
}

fn block(BlockShape { width, hidden, .. }: BlockShape, start: usize, is_int8: bool) -> BlockWeights {
    let bound = 2.0 / (width as f32).sqrt();
    let linear = |start: usize, outputs: usize, inputs: usize| {
        let values = scattered(start + outputs * inputs, 1.0).split_off(start).into_iter();
        let weight = if is_int8 {
            let scales = scattered(outputs, 0.5).iter().map(|change| (1.0 + change) * bound / 64.0).collect();
            Matrix::Int8 { values: values.map(|value| (64.0 * value).round() as i8).collect(), scales }
        } else {
            Matrix::Float(values.map(|value| bound * value).collect())
        };
        LinearWeights { weight, bias: scattered(start + outputs, bound).split_off(start) }
    };
    BlockWeights {
        attention_norm: norm(width, start),
        query_key_value: linear(start + 1, 3 * width, width),
        projection: linear(start + 2, width, width),
        mlp_norm: norm(width, start + 3),
        expansion: linear(start + 4, hidden, width),
        contraction: linear(start + 5, width, hidden),
    }
}

/// An encoder that pools by the mean gets a relative bias too.
fn encoder(shape: BlockShape, blocks: &[BlockWeights], engine: Engine) -> TransformerBlocks {
    let bias = (shape.pooling == Pooling::Mean).then(|| relative_bias(shape.heads));
    let mut encoder = TransformerBlocks::new(shape, norm(shape.width, 40), bias, engine, &Device::flex());
    blocks.iter().for_each(|block| encoder.push(block.clone()));
    encoder
}

fn matrix(values: &[f32], rows: usize, device: &Device) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values.to_vec(), [rows, values.len() / rows]), device)
}

fn encode(blocks: &TransformerBlocks, tokens: &[f32], lengths: &[usize]) -> Vec<f32> {
    blocks.forward(matrix(tokens, lengths.iter().sum(), &Device::flex()), lengths).try_to_vec_as().unwrap()
}

fn assert_near(found: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() < tolerance, "{what}: {found} is not {expected}");
    }
}

#[test]
fn every_engine_computes_what_stock_operations_do() {
    for (width, heads, hidden) in SIZES {
        let tokens = scattered(LENGTHS.iter().sum::<usize>() * width, 2.0);
        for norms in [NormPlacement::Before, NormPlacement::After] {
            for pooling in [Pooling::First, Pooling::Mean] {
                let shape = BlockShape { width, heads, hidden, epsilon: 1e-3, norms, pooling };
                let blocks = [block(shape, 0, false), block(shape, 20, false)];
                let expected = encode(&encoder(shape, &blocks, Engine::Stock), &tokens, &LENGTHS);
                for engine in Engine::available() {
                    let found = encode(&encoder(shape, &blocks, engine), &tokens, &LENGTHS);
                    assert_near(&found, &expected, 2e-4, &format!("{engine}, {shape:?}"));
                }
            }
        }
    }
}

#[test]
fn in_int8_every_engine_rounds_as_stock_operations_do() {
    // A value halfway between two steps may be rounded either way. With sequences of one token, that touches few rows.
    let lengths = [1; 40];
    for (width, heads, hidden) in SIZES {
        let shape =
            BlockShape { width, heads, hidden, epsilon: 1e-3, norms: NormPlacement::After, pooling: Pooling::Mean };
        let blocks = [block(shape, 0, true)];
        let tokens = scattered(lengths.len() * width, 2.0);
        let expected = encode(&encoder(shape, &blocks, Engine::Stock), &tokens, &lengths);
        for engine in Engine::available() {
            let found = encode(&encoder(shape, &blocks, engine), &tokens, &lengths);
            assert_near(&found, &expected, 0.1, &format!("{engine}, {shape:?}"));
            let equal = found.iter().zip(&expected).filter(|(found, expected)| (*found - *expected).abs() < 1e-4);
            assert!(10 * equal.count() > 8 * found.len(), "{engine}, {shape:?}");
        }
    }
}

#[test]
fn the_engines_that_fuse_products_give_the_same_bits() {
    let fuses = |engine: &Engine| ![Engine::Portable, Engine::Stock].contains(engine);
    for (width, heads, hidden) in SIZES {
        let shape =
            BlockShape { width, heads, hidden, epsilon: 1e-3, norms: NormPlacement::After, pooling: Pooling::Mean };
        let blocks = [block(shape, 0, true), block(shape, 20, true)];
        let tokens = scattered(LENGTHS.iter().sum::<usize>() * width, 2.0);
        let encoded = |engine| encode(&encoder(shape, &blocks, engine), &tokens, &LENGTHS);
        for engine in Engine::available().filter(fuses) {
            assert!(encoded(engine) == encoded(Engine::default()), "{engine}, {shape:?}");
        }
    }
}

#[test]
fn a_sequence_gives_the_same_bits_in_any_batch() {
    let width = 72;
    let shape =
        BlockShape { width, heads: 9, hidden: 80, epsilon: 1e-6, norms: NormPlacement::After, pooling: Pooling::Mean };
    for is_int8 in [false, true] {
        let blocks = encoder(shape, &[block(shape, 0, is_int8), block(shape, 20, is_int8)], Engine::default());
        let tokens = scattered(75 * width, 2.0);
        let together = encode(&blocks, &tokens, &[60, 11, 4]);
        assert_eq!(encode(&blocks, &tokens[60 * width..71 * width], &[11]), together[width..2 * width]);
    }
}

#[test]
fn the_weights_come_back_as_they_were_given() {
    let (norms, pooling) = (NormPlacement::Before, Pooling::First);
    let shape = BlockShape { width: 72, heads: 9, hidden: 130, epsilon: 1e-6, norms, pooling };
    let blocks = [block(shape, 0, false), block(shape, 20, true)];
    for engine in Engine::available() {
        assert!(encoder(shape, &blocks, engine).weights() == blocks, "{engine}");
    }
}

#[test]
fn attention_and_layer_norm_have_the_gradients_of_stock_operations() {
    let device = Device::flex().autodiff();
    let rows = LENGTHS.iter().sum();
    for (width, heads, has_bias) in [(12, 3, true), (70, 2, false), (160, 2, true)] {
        let relative_bias = has_bias.then(|| relative_bias(heads));
        let attention = SelfAttention { heads, lengths: LENGTHS.into(), relative_bias };
        let NormWeights { weight, bias } = norm(width, 5);
        let differentiate = |engine| -> [Vec<f32>; 4] {
            let input = matrix(&scattered(rows * 3 * width, 2.0), rows, &device).require_grad();
            let [weight, bias] =
                [&weight, &bias].map(|values| Tensor::<1>::from_floats(&values[..], &device).require_grad());
            let mixed = attention.forward(engine, input.clone());
            let output = layer_norm(engine, mixed, weight.clone(), bias.clone(), 1e-3);
            let gradients = (output.clone() * matrix(&scattered(rows * width, 0.1), rows, &device)).sum().backward();
            let [of_weight, of_bias] = [weight, bias].map(|tensor| tensor.grad(&gradients).unwrap().unsqueeze());
            [output, input.grad(&gradients).unwrap(), of_weight, of_bias].map(|tensor| tensor.try_to_vec_as().unwrap())
        };
        let expected = differentiate(Engine::Stock);
        for engine in Engine::available() {
            for (found, expected) in differentiate(engine).iter().zip(&expected) {
                assert_near(found, expected, 2e-4, &format!("{engine}, a width of {width}"));
            }
        }
    }
}
