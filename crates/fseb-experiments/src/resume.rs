//! Training that an interruption sets back only to the last checkpoint.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use burn::module::Module;
use fseb_data::{Seed, Source};
use fseb_objectives::{Network, Objective};
use fseb_train::{Checkpoint, Cluster, Ensemble, Fit, Trainer};

use crate::contexts::Host;
use crate::cost::{Cost, Stopwatch};
use crate::folder::Folder;
use crate::progress::Bar;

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
    /// The time of the steps that were kept is added to it.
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
        let (stopwatch, mut paused) = (Stopwatch::start(), Instant::now());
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
        let of_first = path.as_ref().filter(|_| cluster.rank() == 0).map(std::fs::read).transpose();
        if let Some(bytes) = cluster.from_first(of_first.with_context(remedy)?)? {
            let checkpoint = Checkpoint::from_bytes(&bytes).with_context(remedy)?;
            earlier = serde_json::from_slice(checkpoint.attached("cost").unwrap_or_default()).with_context(remedy)?;
            run = run.resume(&checkpoint).with_context(remedy)?;
            bar.resume_at(run.step(), run.steps());
        }

        let spent = || earlier.plus(stopwatch.elapsed());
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
