//! Training in several processes at once.

use std::fmt::Debug;

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::optim::GradientsParams;
use burn::tensor::{Device, Tensor, TensorData};
use fseb_objectives::ReadBack;

use crate::Error;
use crate::parameters::replace;

/// Processes that train one model together. `fseb-mpi` has one for MPI.
///
/// Every process makes the same calls in the same order, one at a time but from any thread.
pub trait Cluster: Debug + Send + Sync {
    /// The number of this process, from 0.
    fn rank(&self) -> u32;

    /// The number of processes.
    fn ranks(&self) -> u32;

    /// The number of this process among those on its machine, which picks its GPU.
    fn local_rank(&self) -> u32 {
        self.rank()
    }

    /// Replaces `values` with their sums over all processes. Each must get the very same sums.
    fn sum(&self, values: &mut [f32]) -> Result<(), Error>;

    /// The `bytes` of rank 0.
    fn broadcast(&self, bytes: Vec<u8>) -> Result<Vec<u8>, Error>;
}

/// A cluster of this process alone.
#[derive(Debug, Clone, Copy, Default)]
pub struct Alone;

impl Cluster for Alone {
    fn rank(&self) -> u32 {
        0
    }

    fn ranks(&self) -> u32 {
        1
    }

    fn sum(&self, _: &mut [f32]) -> Result<(), Error> {
        Ok(())
    }

    fn broadcast(&self, bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
        Ok(bytes)
    }
}

impl dyn Cluster + '_ {
    /// The `bytes` of rank 0, if it has any. Those of the other ranks are ignored.
    pub fn from_first(&self, mut bytes: Option<Vec<u8>>) -> Result<Option<Vec<u8>>, Error> {
        bytes.iter_mut().for_each(|bytes| bytes.push(0));
        let mut bytes = self.broadcast(bytes.unwrap_or_default())?;
        Ok(bytes.pop().map(|_| bytes))
    }

    /// The `decision` of rank 0.
    pub fn agree(&self, decision: bool) -> Result<bool, Error> {
        Ok(self.broadcast(vec![decision.into()])? == [1])
    }
}

/// This process's rows of a batch, and their share of it. If there are too few, it takes one that counts for nothing.
pub(crate) fn shard<'a>(cluster: &dyn Cluster, rows: &'a [usize]) -> (&'a [usize], f32) {
    let [start, end] = [0, 1].map(|next| rows.len() * (cluster.rank() as usize + next) / cluster.ranks() as usize);
    (&rows[start..end.max(start + 1)], (end - start) as f32 / rows.len() as f32)
}

/// The sums over the cluster of `share` times each gradient and the `loss`, and whether any process wants to `stop`.
/// They travel as one message.
pub(crate) fn combine(
    cluster: &dyn Cluster,
    model: &impl Module,
    gradients: GradientsParams,
    loss: Tensor<1>,
    share: f32,
    stop: bool,
) -> Result<(GradientsParams, f64, bool), Error> {
    struct Flatten<'a>(&'a GradientsParams, Vec<Tensor<1>>);

    impl ModuleVisitor for Flatten<'_> {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            // Zeros where there is no gradient, since another process may have one.
            let gradient =
                || self.0.get::<D>(parameter.id).unwrap_or_else(|| parameter.val().without_autodiff().zeros_like());
            self.1.extend(parameter.is_require_grad().then(|| gradient().reshape([-1])));
        }
    }

    struct Unflatten<'a>(Parts<'a>, GradientsParams);

    impl ModuleVisitor for Unflatten<'_> {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            if parameter.is_require_grad() {
                self.1.register(parameter.id, self.0.next(parameter.val().dims()));
            }
        }
    }

    let (device, mut flat) = (loss.device().without_autodiff(), Flatten(&gradients, vec![loss.without_autodiff()]));
    model.visit(&mut flat);
    let mut values = gather(flat.1, share)?;
    values.push(stop.into());
    cluster.sum(&mut values)?;
    let mut summed = Unflatten(Parts(&values[1..], &device), GradientsParams::new());
    model.visit(&mut summed);
    Ok((summed.1, values[0].into(), values.last() != Some(&0.0)))
}

/// Gives every process the mean of their batch norms' running statistics, each of which has seen only its own shards.
pub(crate) fn share_statistics<M: Module>(cluster: &dyn Cluster, model: M, device: &Device) -> Result<M, Error> {
    struct Statistics<'a> {
        is_at_one: bool,
        found: Vec<Tensor<1>>,
        means: Option<Parts<'a>>,
    }

    impl ModuleMapper for Statistics<'_> {
        fn enter_module(&mut self, name: &str, _: &str) {
            self.is_at_one = name.starts_with("running_");
        }

        fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
            match &mut self.means {
                Some(means) if self.is_at_one => return replace(parameter, |old| means.next(old.dims())),
                None if self.is_at_one => self.found.push(parameter.val().without_autodiff().reshape([-1])),
                _ => {}
            }
            parameter
        }
    }

    let mut statistics = Statistics { is_at_one: false, found: Vec::new(), means: None };
    let model = model.map(&mut statistics);
    if statistics.found.is_empty() {
        return Ok(model);
    }
    let (mut values, device) =
        (gather(statistics.found, 1.0 / cluster.ranks() as f32)?, device.clone().without_autodiff());
    cluster.sum(&mut values)?;
    Ok(model.map(&mut Statistics { is_at_one: false, found: Vec::new(), means: Some(Parts(&values, &device)) }))
}

/// `factor` times the values of all these tensors, on the host.
fn gather(tensors: Vec<Tensor<1>>, factor: f32) -> Result<Vec<f32>, Error> {
    Ok((ReadBack::of(Tensor::cat(tensors, 0).unsqueeze()).wait()? * factor).into_raw_vec_and_offset().0)
}

/// What [`gather`] gave, as tensors again.
struct Parts<'a>(&'a [f32], &'a Device);

impl Parts<'_> {
    fn next<const D: usize>(&mut self, shape: [usize; D]) -> Tensor<D> {
        let (part, rest) = self.0.split_at(shape.iter().product());
        self.0 = rest;
        Tensor::from_data(TensorData::new(part.to_vec(), shape), self.1)
    }
}

impl From<&dyn Cluster> for fseb_network::Placement {
    fn from(cluster: &dyn Cluster) -> Self {
        Self { ranks: cluster.ranks(), local_rank: cluster.local_rank() }
    }
}
