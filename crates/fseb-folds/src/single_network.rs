//! The learner that goes on training one given network, such as an encoder with its head.

use fseb_decide::AnyTask;
use fseb_error::{Error, Result};
use fseb_objectives::Network;
use fseb_predict::HostInput;
use fseb_prepare::Split;

use crate::data::FoldData;
use crate::early_stopping::EarlyStopping;
use crate::learner::{FoldJob, FoldSchedule, FoldTrainer, Learner};
use crate::member::MemberTrainer;
use crate::recipe::Recipe;
use crate::results::Fold;

/// A network to train on the one split of a plan. A frozen copy of it is its prior.
pub struct SingleNetwork<'a, N: Network> {
    /// This names the checkpoint and keys the seed.
    pub key: &'a str,
    /// The network as training begins, on the trainer's device.
    pub network: N,
    /// What it predicts.
    pub task: &'a AnyTask,
    /// How it is trained. The method must not be variational.
    pub recipe: Recipe,
    /// This makes the data of the split.
    pub data: &'a (dyn Fn(&Split) -> Result<FoldData<'a, HostInput<N>>> + Sync),
}

impl<N: Network> SingleNetwork<'_, N> {
    /// Returns the network at its best step, without autodiff. Progress is reported under the name `stage`.
    ///
    /// # Panics
    ///
    /// If the trainer's plan is a cross-validation.
    pub fn train(&self, stage: &str, trainer: &FoldTrainer) -> Result<(N, Fold)> {
        assert!(!trainer.plan.is_cross_validated(), "one network needs one split");
        let (split, Best(best)) = trainer.fit(stage, self)?.remove(0);
        let network = best.weights.under("0.").load_into(self.network.valid()).map_err(Error::other)?;
        Ok((network, Fold { split, history: Some(best.history), predictions: best.predictions }))
    }
}

/// What is kept of the training.
pub struct Best(EarlyStopping);

impl<N: Network> Learner for SingleNetwork<'_, N> {
    type Fitted = Best;

    fn schedule(&self) -> FoldSchedule<'_> {
        FoldSchedule { key: self.key, rounds: 1, is_small: false }
    }

    fn fit(&self, &FoldJob { trainer, split, seed, threads, progress, .. }: &FoldJob) -> Result<Best> {
        let member = MemberTrainer {
            task: self.task,
            recipe: &self.recipe,
            plan: trainer.plan,
            is_weighted: trainer.plan.is_weighted(),
            succession: None,
            stops_early: true,
            seed,
            threads,
            checkpoints: trainer.checkpoints,
            checkpoint_name: self.key.into(),
            progress,
        };
        member.train(self.network.clone(), (self.data)(split)?).map(Best)
    }
}
