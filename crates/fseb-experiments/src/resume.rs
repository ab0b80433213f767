//! Training that an interruption sets back only to the last checkpoint.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use burn::module::Module;
use fseb_data::{Seed, Source};
use fseb_objectives::{Network, Objective};
use fseb_train::{Checkpoint, Cluster, Ensemble, Fit, Trainer};
use serde::{Deserialize, Serialize};

use crate::folder::Folder;
use crate::machine;
use crate::progress::Bar;
use crate::run::Host;

/// The time that went into steps which were kept.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Cost {
    pub seconds: f64,
    /// Summed over the threads, where the system tells. Other work on the machine changes it little.
    pub cpu_seconds: Option<f64>,
}

impl Cost {
    fn plus(self, other: Self) -> Self {
        let cpu_seconds = other.cpu_seconds.map(|more| more + self.cpu_seconds.unwrap_or_default());
        Self { seconds: self.seconds + other.seconds, cpu_seconds: cpu_seconds.or(self.cpu_seconds) }
    }
}

pub(crate) struct Resumable<'a, S: ?Sized> {
    pub trainer: Trainer<'a>,
    pub data: &'a S,
    pub seed: Seed,
    pub cluster: &'a dyn Cluster,
    pub bar: &'a Bar,
    /// On rank 0, where checkpoints go and how often.
    pub checkpoints: Option<(&'a Folder, Duration)>,
    /// That of the checkpoint's file.
    pub name: String,
    /// What this training takes is added to it.
    pub cost: &'a mut Cost,
}

impl<N: Network, S: Source<Inputs = Host<N>> + ?Sized> Fit<N, S::Targets> for Resumable<'_, S> {
    type Output = Result<Ensemble<N>>;

    fn fit<M: Module, O: Objective<M, Input = N::Input, Targets = S::Targets>>(
        self,
        model: M,
        objective: &O,
        ensemble: impl Fn(&M) -> Result<Ensemble<N>, fseb_train::Error>,
    ) -> Self::Output {
        let Self { trainer, data, seed, cluster, bar, checkpoints, name, cost } = self;
        let (start, cpu_start, mut paused) = (Instant::now(), machine::cpu_seconds(), Instant::now());
        let trainer = trainer.with_cluster(cluster).with_observer(|progress| {
            bar.observe(progress);
            if checkpoints.is_none_or(|(_, every)| paused.elapsed() < every) {
                return ControlFlow::Continue(());
            }
            paused = Instant::now();
            ControlFlow::Break(())
        });
        let (mut run, mut earlier) = (trainer.start(model, objective, data, seed)?, Cost::default());
        let path = checkpoints.map(|(folder, _)| folder.path(&name)).filter(|path| path.exists());
        let remedy = || format!("{}; delete it to start this run anew", path.clone().unwrap_or_default().display());
        if let Some(bytes) = cluster.from_first(|| path.as_ref().map(std::fs::read).transpose().with_context(remedy))? {
            let checkpoint = Checkpoint::from_bytes(&bytes).with_context(remedy)?;
            earlier = serde_json::from_slice(checkpoint.attached("cost").unwrap_or_default()).with_context(remedy)?;
            run = run.resume(&checkpoint).with_context(remedy)?;
            bar.resume_at(run.step(), run.steps());
        }

        let spent = || {
            let cpu_seconds = machine::cpu_seconds().zip(cpu_start).map(|(now, start)| now - start);
            earlier.plus(Cost { seconds: start.elapsed().as_secs_f64(), cpu_seconds })
        };
        while run.step() < run.steps() {
            run = run.advance(usize::MAX)?;
            let Some((folder, _)) = checkpoints else { continue };
            let mut checkpoint = run.checkpoint()?;
            checkpoint.attach("cost", serde_json::to_vec(&spent())?);
            folder.write(&name, checkpoint.to_bytes()?)?;
        }
        *cost = cost.plus(spent());
        Ok(ensemble(run.model())?)
    }
}
