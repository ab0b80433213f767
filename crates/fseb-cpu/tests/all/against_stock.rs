//! Every layer against stock Burn, over random shapes, on each instruction set of this machine.

use burn::module::{Module, Param, RunningState};
use burn::nn::conv::Conv2dConfig;
use burn::nn::{BatchNorm, BatchNormConfig, LinearConfig, PaddingConfig2d};
use burn::tensor::{Device, Tensor, TensorData};
use fseb_cpu::{
    Activation, AdamWStep, Conv, Dense, Embed, EmbeddedColumn, Engine, MaxPool, SgdStep, flatten, global_average_pool,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Values in `centre ± spread` that depend on `salt` alone.
fn values<const D: usize>(shape: [usize; D], salt: u64, centre: f32, spread: f32, device: &Device) -> Tensor<D> {
    let mut state = salt.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        centre + spread * ((state >> 40) as f32 / (1 << 23) as f32 - 1.0)
    };
    let values: Vec<f32> = std::iter::repeat_with(next).take(shape.iter().product()).collect();
    Tensor::from_data(TensorData::new(values, shape), device)
}

fn host<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

/// Named tensors that a run of a layer gave.
type Outcome = Vec<(&'static str, Vec<f32>)>;

/// Checks every engine against stock Burn.
fn agree(run: impl Fn(Engine) -> Outcome) -> Result<(), TestCaseError> {
    let expected = run(Engine::Stock);
    for engine in Engine::available().filter(|&engine| engine != Engine::Stock) {
        let found = run(engine);
        prop_assert_eq!(found.len(), expected.len());
        for ((name, found), (_, expected)) in found.iter().zip(&expected) {
            prop_assert_eq!(found.len(), expected.len());
            let size = expected.iter().fold(1.0_f32, |size, value| size.max(value.abs()));
            let wrong = found.iter().zip(expected).find(|(a, b)| !a.is_finite() || (*a - *b).abs() > 3e-4 * size);
            prop_assert!(wrong.is_none(), "{engine}, {name}: {wrong:?}, of values up to {size}");
        }
    }
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mode {
    Train,
    /// Gradients, but the running statistics.
    FrozenNorm,
    /// Gradients in the input alone.
    FrozenWeights,
    Inference,
}

/// What a convolution and a dense layer share.
#[derive(Debug, Clone, Copy)]
struct Options {
    mode: Mode,
    bias: bool,
    norm: bool,
    activation: Activation,
}

fn options() -> impl Strategy<Value = Options> {
    let mode = select(&[Mode::Train, Mode::Train, Mode::FrozenNorm, Mode::FrozenWeights, Mode::Inference][..]);
    let activation = select(&[Activation::Identity, Activation::Relu, Activation::Tanh, Activation::Elu][..]);
    (mode, any::<[bool; 2]>(), activation).prop_map(|(mode, [bias, norm], activation)| Options {
        mode,
        bias,
        norm,
        activation,
    })
}

impl Options {
    fn device(self) -> Device {
        if self.mode == Mode::Inference { Device::flex() } else { Device::flex().autodiff() }
    }

    fn input<const D: usize>(self, shape: [usize; D], salt: u64) -> Tensor<D> {
        let input = values(shape, salt, 0.2, 1.0, &self.device());
        if self.mode == Mode::Inference { input } else { input.require_grad() }
    }

    fn parameter<const D: usize>(self, shape: [usize; D], salt: u64, centre: f32, spread: f32) -> Param<Tensor<D>> {
        let parameter = Param::from_tensor(values(shape, salt, centre, spread, &self.device()));
        parameter.set_require_grad(self.mode != Mode::FrozenWeights)
    }

    fn batch_norm(self, channels: usize) -> BatchNorm {
        let device = self.device();
        BatchNorm {
            // Some are negative, which turns a pool's choice around.
            gamma: self.parameter([channels], 4, 0.5, 1.0),
            beta: self.parameter([channels], 5, 0.0, 0.5),
            training: Param::from_bool(self.mode != Mode::FrozenNorm),
            running_mean: RunningState::new(values([channels], 6, 0.0, 0.5, &device)),
            running_var: RunningState::new(values([channels], 7, 1.0, 0.5, &device)),
            ..BatchNormConfig::new(channels).init(&device)
        }
    }

    /// The output, the running statistics and every gradient that exists.
    fn outcome<const D: usize>(
        self,
        output: Tensor<D>,
        operands: Vec<(&'static str, Tensor<D>)>,
        bias: Option<Param<Tensor<1>>>,
        norm: &BatchNorm,
    ) -> Outcome {
        let settled = norm.valid();
        let mut outcome = vec![
            ("shape", output.dims().map(|side| side as f32).to_vec()),
            ("output", host(output.clone())),
            ("running mean", host(settled.running_mean.value())),
            ("running variance", host(settled.running_var.value())),
        ];
        if self.mode != Mode::Inference {
            let gradients = (values(output.dims(), 8, 0.0, 1.0, &self.device()) * output).sum().backward();
            outcome.extend(operands.iter().filter_map(|(name, tensor)| Some((*name, host(tensor.grad(&gradients)?)))));
            let by_channel = [("bias", bias.as_ref()), ("gamma", Some(&norm.gamma)), ("beta", Some(&norm.beta))];
            outcome.extend(
                by_channel.iter().filter_map(|(name, tensor)| Some((*name, host((*tensor)?.grad(&gradients)?)))),
            );
        }
        outcome
    }
}

#[derive(Debug, Clone, Copy)]
struct ConvCase {
    options: Options,
    input: [usize; 4],
    outputs: usize,
    size: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    residual: bool,
    pool: Option<MaxPool>,
}

impl ConvCase {
    fn product_side(&self, axis: usize) -> usize {
        (self.input[axis + 1] + 2 * self.padding[axis] + self.stride[axis]).saturating_sub(self.size[axis])
            / self.stride[axis]
    }

    /// Whether the windows fit, and a batch norm has enough values to be well conditioned.
    fn is_valid(&self) -> bool {
        let least = |axis: usize| self.pool.map_or(1, |pool| pool.size[axis] - 2 * pool.padding[axis]);
        let pixels = self.input[0] * self.product_side(0) * self.product_side(1);
        (0..2).all(|axis| self.product_side(axis) >= least(axis)) && (!self.options.norm || pixels >= 6)
    }

    fn run(&self, engine: Engine) -> Outcome {
        let (Self { options, input, outputs, size, stride, padding: [top, left], .. }, inputs) = (*self, self.input[3]);
        let mut conv = Conv2dConfig::new([inputs, outputs], size)
            .with_stride(stride)
            .with_padding(PaddingConfig2d::Explicit(top, left, top, left))
            .init(&options.device());
        let spread = (3.0 / (inputs * size[0] * size[1]) as f32).sqrt();
        conv.weight = options.parameter([outputs, inputs, size[0], size[1]], 2, 0.0, spread);
        conv.bias = options.bias.then(|| options.parameter([outputs], 3, 0.0, 0.5));
        let norm = options.batch_norm(outputs);

        let images = options.input(input, 1);
        let mut operands = vec![("input", images.clone()), ("weights", conv.weight.val())];
        let mut layer = Conv::new(&conv).activation(options.activation).engine(engine);
        if options.norm {
            layer = layer.norm(&norm);
        }
        if self.residual {
            let residual = options.input([input[0], self.product_side(0), self.product_side(1), outputs], 9);
            operands.push(("residual", residual.clone()));
            layer = layer.residual(residual);
        }
        if let Some(pool) = self.pool {
            layer = layer.max_pool(pool);
        }
        options.outcome(layer.forward(images), operands, conv.bias.clone(), &norm)
    }
}

fn pool() -> impl Strategy<Value = Option<MaxPool>> {
    let overlapping = MaxPool::new([3, 3], [2, 2], [1, 1]);
    let with_gaps = MaxPool::new([1, 2], [1, 3], [0, 0]);
    select(vec![None, None, Some(MaxPool::HALVE), Some(overlapping), Some(with_gaps)])
}

fn any_conv() -> impl Strategy<Value = ConvCase> {
    let side = || select(&[1, 2, 3, 5, 7][..]);
    let windows = ([side(), side()], [1..4_usize, 1..4], [0..4_usize, 0..4]);
    (options(), [1..5_usize, 1..12, 1..12, 1..20], 1..80_usize, windows, any::<bool>(), pool())
        .prop_map(|(options, input, outputs, (size, stride, padding), residual, pool)| ConvCase {
            options,
            input,
            outputs,
            size,
            stride,
            padding,
            residual,
            pool,
        })
        .prop_filter("the windows must fit", ConvCase::is_valid)
}

fn three_by_three(options: Options, input: [usize; 4], outputs: usize) -> ConvCase {
    ConvCase { options, input, outputs, size: [3; 2], stride: [1; 2], padding: [1; 2], residual: false, pool: None }
}

/// With enough channels for Winograd's method.
fn winograd_conv() -> impl Strategy<Value = ConvCase> {
    (options(), [1..6_usize, 3..14, 3..14, 16..40], 16..80_usize, any::<bool>(), pool()).prop_map(
        |(options, input, outputs, residual, pool)| ConvCase {
            residual,
            pool,
            ..three_by_three(options, input, outputs)
        },
    )
}

fn dense(options: Options, [rows, inputs, outputs]: [usize; 3], engine: Engine) -> Outcome {
    let mut linear = LinearConfig::new(inputs, outputs).init(&options.device());
    linear.weight = options.parameter([inputs, outputs], 2, 0.0, (3.0 / inputs as f32).sqrt());
    linear.bias = options.bias.then(|| options.parameter([outputs], 3, 0.0, 0.5));
    let (norm, input) = (options.batch_norm(outputs), options.input([rows, inputs], 1));
    let layer = Dense::new(&linear).activation(options.activation).engine(engine);
    let output = if options.norm { layer.norm(&norm) } else { layer }.forward(input.clone());
    options.outcome(output, vec![("input", input), ("weights", linear.weight.val())], linear.bias.clone(), &norm)
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn convolutions_of_any_window(case in any_conv()) {
        agree(|engine| case.run(engine))?;
    }

    #[test]
    fn dense_layers(options in options(), rows in 1..70_usize, inputs in 1..300_usize, outputs in 1..140_usize) {
        prop_assume!(!options.norm || rows >= 6);
        agree(|engine| dense(options, [rows, inputs, outputs], engine))?;
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn winograd_convolutions(case in winograd_conv()) {
        agree(|engine| case.run(engine))?;
    }

    /// GELU saves its slopes in passes of their own, with and without a pool, a norm and a residual.
    #[test]
    fn layers_with_gelu(case in winograd_conv(), rows in 6..70_usize) {
        let options = Options { activation: Activation::Gelu, ..case.options };
        agree(|engine| ConvCase { options, ..case }.run(engine))?;
        agree(|engine| dense(options, [rows, case.input[3], case.outputs], engine))?;
    }

    #[test]
    fn optimiser_steps(len in prop_oneof![1..70_usize, 70_000..140_000_usize], nesterov: bool, time in 1..50_usize) {
        let tensor = |salt, centre| values([len], salt, centre, 1.0, &Device::flex());
        let sgd = SgdStep { learning_rate: 0.1, momentum: 0.9, nesterov, l2: 0.3 };
        let adamw = AdamWStep { learning_rate: 0.1, betas: [0.9, 0.99], epsilon: 0.01, l2: 0.3, weight_decay: 0.2, time };
        agree(|engine| {
            let shared = tensor(1, 0.0);
            let by_sgd = sgd.apply(engine, shared.clone(), tensor(2, 0.0), tensor(3, 0.0));
            let by_adamw = adamw.apply(engine, tensor(1, 0.0), tensor(2, 0.0), [tensor(3, 0.0), tensor(4, 1.1)]);
            let names = ["SGD", "velocity", "AdamW", "mean", "square", "a tensor that shared the parameter"];
            names.into_iter().zip(by_sgd.into_iter().chain(by_adamw).chain([shared]).map(host)).collect()
        })?;
    }
}

/// Smooth, since among so many values some would fall on either side of a ReLU's kink by rounding.
const SMOOTH: Options = Options { mode: Mode::Train, bias: false, norm: true, activation: Activation::Tanh };

/// Large enough for several blocks of channels, groups of pixels and passes over the filters.
fn large_convs() -> [ConvCase; 5] {
    [
        three_by_three(SMOOTH, [13, 4, 3, 270], 290),
        three_by_three(SMOOTH, [9, 30, 18, 17], 33),
        three_by_three(SMOOTH, [1, 5, 230, 16], 16),
        three_by_three(SMOOTH, [11, 28, 28, 1], 32),
        ConvCase { stride: [2; 2], ..three_by_three(SMOOTH, [10, 17, 16, 70], 130) },
    ]
}

#[test]
fn layers_that_are_cut_into_many_tasks() {
    for case in large_convs() {
        agree(|engine| case.run(engine)).unwrap_or_else(|error| panic!("{case:?}: {error}"));
    }
    agree(|engine| dense(SMOOTH, [600, 700, 70], engine)).unwrap();
}

/// Otherwise every comparison here would be of stock Burn with itself.
#[test]
fn the_kernels_are_what_runs_and_so_round_differently() {
    let conv = three_by_three(SMOOTH, [3, 8, 8, 16], 16);
    for engine in Engine::available().filter(|&engine| engine != Engine::Stock) {
        assert!(conv.run(engine) != conv.run(Engine::Stock), "{engine}");
        assert!(dense(SMOOTH, [8, 8, 8], engine) != dense(SMOOTH, [8, 8, 8], Engine::Stock), "{engine}");
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    for case in large_convs() {
        let case = ConvCase { pool: Some(MaxPool::HALVE), ..case };
        let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let [one, two, five] = [1, 2, 5].map(|threads| pool(threads).install(|| case.run(Engine::default())));
        assert!(one == two && one == five, "{case:?}");
    }
}

fn identity_layer(engine: Engine, activation: Activation, norm: Option<&BatchNorm>, input: Tensor<2>) -> Vec<f32> {
    let mut linear = LinearConfig::new(1, 1).with_bias(false).init(&input.device());
    linear.weight = Param::from_data([[1.0]], &input.device());
    let layer = Dense::new(&linear).activation(activation).engine(engine);
    host(norm.map_or(layer.clone(), |norm| layer.norm(norm)).forward(input))
}

#[test]
fn tanh_is_accurate_everywhere_and_no_activation_hides_a_nan() {
    let points: Vec<f32> = (-400..400).flat_map(|power| [1.0, -1.0].map(|sign| sign * 1.05_f32.powi(power))).collect();
    let column =
        |values: &[f32]| Tensor::from_data(TensorData::new(values.to_vec(), [values.len(), 1]), &Device::flex());
    for engine in Engine::available().filter(|&engine| engine != Engine::Stock) {
        for (x, found) in points.iter().zip(identity_layer(engine, Activation::Tanh, None, column(&points))) {
            assert!((found / x.tanh() - 1.0).abs() < 5e-7, "{engine}: tanh {x} is not {found}");
        }
        for activation in [Activation::Relu, Activation::Tanh, Activation::Elu] {
            assert!(identity_layer(engine, activation, None, column(&[f32::NAN]))[0].is_nan());
        }
    }
}

#[test]
fn a_pool_does_not_hide_a_nan() {
    let conv = Conv2dConfig::new([1, 1], [1, 1]).init(&Device::flex());
    let image = Tensor::from_data([[[[1.0], [f32::NAN]], [[3.0], [-2.0]]]], &Device::flex());
    assert!(host(Conv::new(&conv).max_pool(MaxPool::HALVE).forward(image))[0].is_nan());
}

#[test]
fn an_image_gives_the_same_bits_alone_as_in_a_batch() {
    let options = Options { mode: Mode::Inference, ..SMOOTH };
    for stride in [1, 2] {
        let output = |count| {
            ConvCase { stride: [stride; 2], ..three_by_three(options, [count, 4, 4, 40], 70) }.run(Engine::default())
        };
        assert!(output(50)[1].1.starts_with(&output(1)[1].1));
    }
}

#[test]
fn a_large_mean_does_not_drown_the_variance() {
    let device = Device::flex().autodiff();
    let (norm, input) = (BatchNormConfig::new(1).init(&device), values([5000, 1], 1, 3000.0, 1.0, &device));
    let output = identity_layer(Engine::default(), Activation::Identity, Some(&norm), input);
    assert!((output.iter().map(|value| value * value).sum::<f32>() / 5000.0 - 1.0).abs() < 1e-3);
}

#[test]
fn views_dilation_and_checkpointing_give_the_stock_result() {
    for (dilation, checkpointing) in [(1, false), (2, false), (1, true)] {
        let device = Device::flex().autodiff();
        let device = if checkpointing { device.gradient_checkpointing() } else { device };
        let mut conv = Conv2dConfig::new([3, 4], [3, 3]).with_dilation([dilation; 2]).with_bias(false).init(&device);
        conv.weight = Param::from_tensor(values([4, 3, 3, 3], 2, 0.0, 0.3, &device));
        agree(|engine| {
            let images = values([3, 3, 7, 6], 1, 0.0, 1.0, &device).permute([0, 2, 3, 1]).narrow(0, 1, 2);
            let output = Conv::new(&conv).engine(engine).forward(images);
            let gradients = output.clone().sum().backward();
            vec![("output", host(output)), ("weights", host(conv.weight.grad(&gradients).unwrap()))]
        })
        .unwrap();
    }
}

#[test]
fn images_flatten_channel_by_channel() {
    let images = Tensor::<4>::from_data([[[[1.0, 10.0], [2.0, 20.0]], [[3.0, 30.0], [6.0, 60.0]]]], &Device::flex());
    assert_eq!(host(flatten(images.clone())), [1.0, 2.0, 3.0, 6.0, 10.0, 20.0, 30.0, 60.0]);
    assert_eq!(host(global_average_pool(images)), [3.0, 30.0]);
}

#[test]
fn an_embedding_and_its_gradients_agree() {
    let columns = [(5, 1), (0, 4), (1, 1), (3, 0)].map(|(knots, categories)| EmbeddedColumn { knots, categories });
    let device = Device::flex().autodiff();
    // The positions lie between rows, and also past both ends of every column.
    let cells = values([9, 8], 1, 2.5, 4.0, &device);
    for width in [2, 4, 8, 16, 5] {
        let run = |engine| {
            let steps = values([15, width], 2, 0.0, 1.0, &device).require_grad();
            let slopes = values([4, width], 3, 0.0, 1.0, &device).require_grad();
            let scales = values([4], 4, 1.0, 0.9, &device).require_grad();
            let embed =
                Embed { columns: &columns, steps: steps.clone(), slopes: slopes.clone(), scales: scales.clone() };
            let output = embed.forward(engine, cells.clone());
            let gradients = (output.clone() * values([9, 4 * width], 5, 0.0, 1.0, &device)).sum().backward();
            vec![
                ("output", host(output)),
                ("steps", host(steps.grad(&gradients).unwrap())),
                ("slopes", host(slopes.grad(&gradients).unwrap())),
                ("scales", host(scales.grad(&gradients).unwrap())),
            ]
        };
        agree(run).unwrap();
    }
}

#[test]
fn a_number_is_embedded_between_its_knots_and_a_category_has_its_own_row() {
    let device = Device::flex();
    let columns = [EmbeddedColumn { knots: 3, categories: 1 }];
    // The knots lie at 2 − 7, 2 + 4 − 7 and 2 + 4 + 8 − 7.
    let steps = Tensor::<2>::from_data([[2.0; 4], [4.0; 4], [8.0; 4], [100.0; 4]], &device);
    let cells = Tensor::<2>::from_data([[0.0, 0.0], [1.25, 0.0], [3.0, 0.0], [2.0, 3.0]], &device);
    for engine in Engine::available() {
        let scales = Tensor::full([1], 0.5, &device);
        let embed = Embed { columns: &columns, steps: steps.clone(), slopes: Tensor::ones([1, 4], &device), scales };
        assert_eq!(host(embed.forward(engine, cells.clone()).narrow(1, 0, 1)), [-2.5, 0.5, 50.0, 5.0], "{engine}");
    }
}
