//! The part of a training step that does not depend on the weights.

use burn::module::Module;
use burn::tensor::Device;
use fseb_data::{Batch, Seed, Source};
use fseb_objectives::{Input, Objective};

use crate::batches::Batches;
use crate::cluster::shard;
use crate::{Cluster, Error};

/// Reads each step's batch, and has the objective prepare it.
pub(crate) struct Loader<'a, O, S: ?Sized> {
    pub data: &'a S,
    pub batches: Batches,
    pub objective: &'a O,
    pub cluster: &'a dyn Cluster,
    pub seed: Seed,
    pub device: Device,
}

/// A step that needs only the model to be taken.
pub(crate) struct Prepared<T> {
    pub step: T,
    /// The share of the whole batch that this process has.
    pub share: f32,
}

impl<O, S: ?Sized> Loader<'_, O, S> {
    /// Prepares the step of this index, counted from 0.
    pub(crate) fn prepare<M>(&mut self, index: usize) -> Result<Prepared<O::Step>, Error>
    where
        M: Module,
        O: Objective<M>,
        S: Source<Inputs = <O::Input as Input>::Host, Targets = O::Targets>,
    {
        let mut seed = self.seed.at(index);
        if self.cluster.ranks() > 1 {
            seed = seed.rank(self.cluster.rank());
        }
        let (rows, share) = shard(self.cluster, self.batches.rows(index));
        let Batch { inputs, targets } = self.data.batch(rows, seed)?;
        let batch = Batch { inputs: O::Input::upload(&inputs, &self.device), targets };
        Ok(Prepared { step: self.objective.prepare(batch, seed)?, share })
    }
}
