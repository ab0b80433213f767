use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, PoisonError};

use fseb_train::{Cluster, Error};
use mpi::Threading;
use mpi::collective::SystemOperation;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

/// The most values of one message. MPI counts them in 32 bits.
const LONGEST: usize = 1 << 28;

pub(crate) struct World {
    /// Dropping it waits for the others, which after a failure would be for ever. The lock keeps calls apart.
    universe: Mutex<ManuallyDrop<Universe>>,
    rank: u32,
    ranks: u32,
    local_rank: u32,
}

impl World {
    pub(crate) fn join() -> Result<Self, Error> {
        let (universe, threading) = mpi::initialize_with_threading(Threading::Serialized)
            .ok_or_else(|| Error::Cluster("MPI has already been started in this process".into()))?;
        if threading < Threading::Serialized {
            return Err(Error::Cluster("this MPI cannot be called from other threads than the main one".into()));
        }
        let world = universe.world();
        let [rank, ranks, local_rank] =
            [world.rank(), world.size(), world.split_shared(0).rank()].map(i32::cast_unsigned);
        Ok(Self { universe: Mutex::new(ManuallyDrop::new(universe)), rank, ranks, local_rank })
    }

    fn with<T>(&self, call: impl FnOnce(SimpleCommunicator) -> T) -> T {
        let universe = self.universe.lock().unwrap_or_else(PoisonError::into_inner);
        call(universe.world())
    }

    pub(crate) fn leave(self) {
        drop(ManuallyDrop::into_inner(self.universe.into_inner().unwrap_or_else(PoisonError::into_inner)));
    }

    pub(crate) fn abort(&self, code: u8) {
        self.with(|world| world.abort(code.into()))
    }
}

/// MPI ends the job on any error of its own, so these return none.
impl Cluster for World {
    fn rank(&self) -> u32 {
        self.rank
    }

    fn ranks(&self) -> u32 {
        self.ranks
    }

    fn local_rank(&self) -> u32 {
        self.local_rank
    }

    fn sum(&self, values: &mut [f32]) -> Result<(), Error> {
        for part in values.chunks_mut(LONGEST) {
            let own = part.to_vec();
            self.with(|world| world.all_reduce_into(&own, part, SystemOperation::sum()));
        }
        Ok(())
    }

    fn broadcast(&self, mut bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
        self.with(|world| {
            let (first, mut length) = (world.process_at_rank(0), bytes.len() as u64);
            first.broadcast_into(&mut length);
            bytes.resize(length as usize, 0);
            bytes.chunks_mut(LONGEST).for_each(|part| first.broadcast_into(part));
        });
        Ok(bytes)
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("rank", &self.rank).field("ranks", &self.ranks).finish_non_exhaustive()
    }
}
