#![doc = include_str!("../README.md")]

#[cfg(feature = "mpi")]
mod world;

use std::time::Duration;

use fseb_train::{Alone, Cluster, Error};

/// How long the other processes give the first to report an error that they all have.
const GRACE: Duration = Duration::from_secs(5);

/// This process's place among those that a launcher started.
///
/// If it is dropped without [`finish`](Self::finish), as after an error or a panic, MPI is not finalised, and the
/// launcher ends the other processes once this one exits.
#[derive(Debug)]
#[must_use]
pub struct Job {
    #[cfg(feature = "mpi")]
    world: Option<world::World>,
}

impl Job {
    /// A process that works by itself, whatever started it.
    pub fn alone() -> Self {
        Self {
            #[cfg(feature = "mpi")]
            world: None,
        }
    }

    /// Joins the others. Call it once, on the main thread.
    ///
    /// It fails if `mpirun` started several processes and the feature `mpi` is off, or is for another MPI, since each
    /// would then do all the work and write the same files.
    pub fn join() -> Result<Self, Error> {
        let job = Self {
            #[cfg(feature = "mpi")]
            world: ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK"]
                .iter()
                .any(|name| std::env::var_os(name).is_some())
                .then(world::World::join)
                .transpose()?,
        };
        // Open MPI's and MPICH's. Slurm's are left out, since its tasks may well be independent.
        let started =
            ["OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS"].iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
        match started.filter(|&started: &u32| started > job.cluster().ranks()) {
            Some(_) if cfg!(feature = "mpi") => {
                Err(Error::Cluster("this mpirun is not of the MPI that the program was built with".into()))
            }
            Some(_) => Err(Error::Cluster(
                "this build has no MPI; build again with the cargo feature `mpi`, or to work alone, unset \
                 OMPI_COMM_WORLD_SIZE and MPI_LOCALNRANKS"
                    .into(),
            )),
            None => Ok(job),
        }
    }

    /// The processes.
    pub fn cluster(&self) -> &dyn Cluster {
        #[cfg(feature = "mpi")]
        if let Some(world) = &self.world {
            return world;
        }
        &Alone
    }

    /// Waits for the others, and leaves.
    pub fn finish(self) {
        #[cfg(feature = "mpi")]
        self.world.into_iter().for_each(world::World::leave);
    }

    /// Ends every process with this exit code, after a failure in this one.
    ///
    /// `report` is given a prefix such as `"rank 3: "`, and should print the cause. Every process but the first waits
    /// a few seconds before that, so that a mistake which they all find is reported once.
    pub fn fail(self, code: u8, report: impl FnOnce(&str)) -> ! {
        match self.cluster().rank() {
            0 => report(""),
            rank => {
                std::thread::sleep(GRACE);
                report(&format!("rank {rank}: "));
            }
        }
        #[cfg(feature = "mpi")]
        if let Some(world) = &self.world {
            world.abort(code);
        }
        std::process::exit(code.into())
    }
}
