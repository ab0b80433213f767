//! Two ranks against one process: as two threads, and with the feature `mpi` under `mpirun`.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use burn::module::Module;
use burn::tensor::Tensor;
use fseb_context::{UniformBox, scrambled};
use fseb_data::{Batch, Dataset, Images, Seed};
use fseb_models::{MlpConfig, VggConfig, Weights};
use fseb_objectives::{EbMapConfig, Loss, Objective, PsMapConfig, Sigma, Variational, ViConfig};
use fseb_train::{Backend, Cluster, Error, Optimizer, TrainConfig};
use ndarray::Array2;

const SEED: Seed = Seed::new(3);
const BATCH: usize = 7;
/// Rank 0 takes the rows before this.
const CUT: usize = 3;

/// The loss of both shards, each with the context points and the noise of its rank.
struct BothShards<'a, O>(&'a O);

impl<M: Module, O: Objective<M, Input = Tensor<2>, Targets = Vec<usize>>> Objective<M> for BothShards<'_, O> {
    type Input = Tensor<2>;
    type Targets = Vec<usize>;
    type Step = [O::Step; 2];

    fn prepare(&self, batch: Batch<Tensor<2>, Vec<usize>>, seed: Seed) -> Result<Self::Step, fseb_objectives::Error> {
        let [first, second] = [(0, 0..CUT), (1, CUT..BATCH)].map(|(rank, rows)| {
            let inputs = batch.inputs.clone().narrow(0, rows.start, rows.len());
            self.0.prepare(Batch { inputs, targets: batch.targets[rows].to_vec() }, seed.rank(rank))
        });
        Ok([first?, second?])
    }

    fn evaluate(&self, model: &M, [first, second]: Self::Step) -> Result<Loss, fseb_objectives::Error> {
        let (share, [first, second]) =
            (CUT as f64 / BATCH as f64, [first, second].map(|step| self.0.evaluate(model, step)));
        Ok(Loss::new(first?.total() * share + second?.total() * (1.0 - share)))
    }

    fn l2(&self) -> f64 {
        self.0.l2()
    }
}

#[track_caller]
fn assert_same_everywhere(cluster: &dyn Cluster, model: &impl Module) {
    let own = Weights::of(model).unwrap().to_safetensors().unwrap();
    assert!(cluster.broadcast(own.clone()).unwrap() == own, "rank {} has other weights", cluster.rank());
}

fn compare<M: Module>(
    cluster: &dyn Cluster,
    model: impl Fn() -> M,
    objective: &impl Objective<M, Input = Tensor<2>, Targets = Vec<usize>>,
    data: &Dataset<Array2<f32>>,
) {
    let trainer = || {
        TrainConfig::new(2, Optimizer::sgd(), 0.1).with_batch_size(BATCH).with_max_gradient_norm(0.5).init().unwrap()
    };
    let together = trainer().with_cluster(cluster).fit(model(), objective, data, SEED).unwrap();
    assert_same_everywhere(cluster, &together);

    let distance = |other: M| {
        let (ours, theirs) = (Weights::of(&together).unwrap(), Weights::of(&other).unwrap());
        ours.iter().flat_map(|(name, values)| (&values - &theirs.get(name).unwrap()).abs()).fold(0.0, f32::max)
    };
    assert!(distance(trainer().fit(model(), &BothShards(objective), data, SEED).unwrap()) < 1e-5);
    assert!(distance(model()) > 1e-2);
}

/// What each of two ranks does.
fn work(cluster: &dyn Cluster) {
    assert_eq!(cluster.ranks(), 2);
    let device = Backend::Cpu.device().unwrap().autodiff();
    let labels = Vec::from_iter((0..21).map(|row| row % 2));
    let data = Dataset::new(Array2::from_shape_fn((21, 3), |(row, at)| ((3 * row + at) as f32).sin()), labels.clone())
        .unwrap();
    let contexts = || UniformBox::around(data.inputs().view(), 4.0).unwrap();
    let point = || MlpConfig::new(3, 2).with_hidden([8]).init(SEED, &device).unwrap();
    let spread = || Variational::new(point(), Sigma::Learned(0.05)).unwrap();
    let vi = ViConfig::new(21).with_tau_theta(1.0);
    compare(cluster, point, &PsMapConfig::new(21).with_tau_theta(1.0).init().unwrap(), &data);
    compare(cluster, point, &EbMapConfig::new(21).init(&point(), contexts(), SEED).unwrap(), &data);
    compare(cluster, spread, &vi.init_eb_vi(&spread(), contexts(), SEED).unwrap(), &data);
    compare(cluster, spread, &vi.init_fs_vi(&spread(), contexts(), SEED).unwrap(), &data);
    compare(cluster, spread, &vi.init_ps_vi(&spread()).unwrap(), &data);

    // Batch norms end alike too, and one rank's observer stops both.
    let images = Images::from_shape_fn((21, 8, 8, 1), |(n, y, x, _)| ((n * 64 + y * 8 + x) as f32).sin().abs());
    let (data, model) =
        (Dataset::new(images, labels).unwrap(), VggConfig::new([8, 8, 1], 2).init(SEED, &device).unwrap());
    let objective = EbMapConfig::new(21).init(&model, scrambled(data.shared_inputs()).unwrap(), SEED).unwrap();
    let trainer =
        TrainConfig::new(9, Optimizer::sgd(), 0.1).with_batch_size(BATCH).init().unwrap().with_cluster(cluster);
    let trainer = trainer.with_observer(|now| match (cluster.rank(), now.step) {
        (1, 2) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    let run = trainer.start(model, &objective, &data, SEED).unwrap().advance(usize::MAX).unwrap();
    assert_eq!(run.step(), 3);
    assert_same_everywhere(cluster, run.model());
    let variances = Weights::of(run.model()).unwrap().get("norms.0.running_var").unwrap().to_owned();
    assert!(variances.iter().all(|&variance| (0.5..0.99).contains(&variance)), "{variances}");
}

/// One of two threads, with a line to the other and one from it.
#[derive(Debug)]
struct Pair(u32, Sender<Vec<u8>>, Mutex<Receiver<Vec<u8>>>);

impl Pair {
    fn swap(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.1.send(bytes).unwrap();
        self.2.lock().unwrap().recv().unwrap()
    }
}

impl Cluster for Pair {
    fn rank(&self) -> u32 {
        self.0
    }

    fn ranks(&self) -> u32 {
        2
    }

    fn sum(&self, values: &mut [f32]) -> Result<(), Error> {
        let theirs = self.swap(values.iter().flat_map(|value| value.to_le_bytes()).collect());
        values.iter_mut().zip(theirs.as_chunks().0).for_each(|(value, &other)| *value += f32::from_le_bytes(other));
        Ok(())
    }

    fn broadcast(&self, bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
        let theirs = self.swap(bytes.clone());
        Ok(if self.0 == 0 { bytes } else { theirs })
    }
}

#[test]
fn two_threads_make_the_update_of_one_process() {
    let [(to_first, from_second), (to_second, from_first)] = [channel(), channel()];
    std::thread::scope(|scope| {
        scope.spawn(|| work(&Pair(0, to_second, from_second.into())));
        scope.spawn(|| work(&Pair(1, to_first, from_first.into())));
    });
}

/// It starts itself under `mpirun`.
#[cfg(feature = "mpi")]
#[test]
fn two_ranks_make_the_update_of_one_process() {
    let job = fseb_mpi::Job::join().unwrap();
    if job.cluster().ranks() > 1 {
        work(job.cluster());
        assert_eq!(job.cluster().local_rank(), job.cluster().rank());
        return job.finish();
    }
    let mut mpirun = std::process::Command::new("mpirun");
    let output = mpirun.args(["-n", "2"]).arg(std::env::current_exe().unwrap()).arg("two_ranks").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && printed.matches("1 passed").count() == 2, "{printed}");
}
