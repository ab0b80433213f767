//! `cargo xtask bench`: times the steps of the real training loop, on random data.

use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::Result;
use burn::tensor::Device;
use fseb_context::{Sampler, UniformBox, scrambled};
use fseb_cpu::Engine;
use fseb_data::{Augment, Dataset, Images, Seed, Source, Standardiser};
use fseb_models::{Architecture, ImageModelConfig, MlpConfig};
use fseb_objectives::{Categorical, ReadBack};
use fseb_train::{Backend, Cluster, Method, MethodConfig, Optimizer, Schedule, TrainConfig, Trainer};
use ndarray::Array2;
use rand::RngExt;
use serde::Serialize;

use crate::machine;
use crate::settings::Posterior;

/// Steps that are run before the timed ones.
const WARM_UP: usize = 3;
/// The batches in the data set.
const BATCHES: usize = 16;
const SEED: Seed = Seed::new(0);

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// mlp on 2 columns; cnn, vgg or vgg-wide on 28×28×1; speedrun, speedrun-narrow, airbench, resnet18, resnet34 or
    /// resnet50 on 32×32×3
    #[arg(long)]
    net: Architecture,
    /// ps-map, eb-map, eb-vi, fs-vi or ps-vi
    #[arg(long)]
    method: Method,
    /// Training examples a step
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = positive())]
    batch: usize,
    /// Context points a step
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = positive())]
    context_batch: usize,
    /// Steps to time
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = positive())]
    steps: usize,
    /// cpu, ndarray, wgpu or cuda; or auto, which takes a GPU if --features has a backend that finds one
    #[arg(long, default_value_t)]
    backend: Backend,
    /// On the cpu backend: avx512, avx2, neon, portable or stock
    #[arg(long, default_value_t)]
    engine: Engine,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn positive() -> clap::builder::RangedU64ValueParser<usize> {
    (1..=1 << 24).into()
}

#[derive(Debug, Serialize)]
struct Timing {
    /// The median.
    step_seconds: f64,
    mean_step_seconds: f64,
    steps: usize,
    /// The waits for the device.
    read_backs_per_step: f64,
    threads: usize,
    hardware: String,
    /// Of all threads together, on multiply-adds in registers.
    peak_gflops: Option<f64>,
    /// After a tenth of the steps.
    early_peak_bytes: Option<u64>,
    peak_bytes: Option<u64>,
}

pub(crate) fn run(arguments: &Arguments, cluster: &dyn Cluster) -> Result<()> {
    arguments.engine.make_default();
    let (mut ends, mut reads, mut early_peak_bytes) = (Vec::new(), Vec::new(), None);
    let config = TrainConfig::new(usize::MAX, Optimizer::sgd(), 0.01).with_batch_size(arguments.batch);
    // The run is cut short, so that the last timed step too prepares a next one.
    let trainer = config.with_schedule(Schedule::Constant).init()?.with_cluster(cluster).with_observer(|progress| {
        ends.push(Instant::now());
        reads.push(ReadBack::count());
        if progress.step == WARM_UP + arguments.steps / 10 {
            early_peak_bytes = machine::peak_memory();
        }
        if progress.step < WARM_UP + arguments.steps { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    train(arguments, trainer, &arguments.backend.device_in(cluster)?.autodiff())?;
    if cluster.rank() > 0 {
        return Ok(());
    }

    let mut seconds: Vec<_> =
        ends[WARM_UP - 1..WARM_UP + arguments.steps].windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64()).collect();
    seconds.sort_by(f64::total_cmp);
    let steps = seconds.len();
    let timing = Timing {
        step_seconds: (seconds[(steps - 1) / 2] + seconds[steps / 2]) / 2.0,
        mean_step_seconds: seconds.iter().sum::<f64>() / steps as f64,
        steps,
        read_backs_per_step: (reads[WARM_UP - 1 + steps] - reads[WARM_UP - 1]) as f64 / steps as f64,
        threads: rayon::current_num_threads(),
        hardware: machine::hardware(arguments.backend, cluster),
        peak_gflops: (arguments.backend == Backend::Cpu).then(|| peak_gflops(arguments.engine)).flatten(),
        early_peak_bytes,
        peak_bytes: machine::peak_memory(),
    };
    if arguments.json {
        println!("{}", serde_json::to_string(&timing)?);
    } else {
        let Arguments { net, method, .. } = arguments;
        println!(
            "{net}, {method}: {:.2} ms a step (median of {steps}) on {}",
            1e3 * timing.step_seconds,
            timing.hardware
        );
    }
    Ok(())
}

/// Trains as the experiments do: images are augmented and standardised, and every step draws fresh context points
/// and puts them through the prior.
fn train(arguments: &Arguments, trainer: Trainer, device: &Device) -> Result<()> {
    let examples = BATCHES * arguments.batch;
    let mut config = Posterior::default().over(MethodConfig::new(arguments.method, Categorical));
    (config.tau_theta, config.prior.context_points) = (1.0, arguments.context_batch);
    let (mut stream, labels) = (SEED.stream("data"), Vec::from_iter((0..examples).map(|row| row % 2)));
    let [height, width, channels] = match arguments.net {
        Architecture::Mlp => {
            let data = Dataset::new(Array2::from_shape_simple_fn((examples, 2), || stream.random()), labels)?;
            let (network, contexts) =
                (MlpConfig::new(2, 2).init(SEED, device)?, UniformBox::around(data.inputs().view(), 4.0)?);
            return Ok(config.fit(network, Some(Box::new(contexts)), &data, SEED, trainer).map(drop)?);
        }
        Architecture::Cnn | Architecture::Vgg | Architecture::WideVgg => [28, 28, 1],
        _ => [32, 32, 3],
    };
    let data =
        Dataset::new(Images::from_shape_simple_fn((examples, height, width, channels), || stream.random()), labels)?;
    let standardiser = Standardiser::fit(data.inputs().view())?;
    let network = ImageModelConfig::new(arguments.net, [height, width, channels], 10).init(SEED, device)?;
    let contexts = scrambled(data.shared_inputs())?.then(standardiser.clone());
    let data = data.then(Augment::new(1, true)).then(standardiser);
    Ok(config.fit(network, Some(Box::new(contexts)), &data, SEED, trainer).map(drop)?)
}

/// The best of a few short runs on every thread at once.
fn peak_gflops(engine: Engine) -> Option<f64> {
    let once = |_| {
        let start = Instant::now();
        let done: u64 =
            rayon::broadcast(|_| fseb_cpu::multiply_adds(engine, 1 << 22)).into_iter().sum::<Option<_>>()?;
        Some(2e-9 * done as f64 / start.elapsed().as_secs_f64())
    };
    (0..5).filter_map(once).reduce(f64::max)
}
