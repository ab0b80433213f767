//! Finding examples that are nearly the same, such as two shots of one scene, and keeping them on one side of each split.

use std::collections::BTreeMap;

use fseb_error::Result;
use fseb_folds::FoldTrainer;
use fseb_message::counted;
use fseb_predict::Neighbours;
use fseb_prepare::{RowGroups, SplitPlan};
use ndarray::{Array1, ArrayView2, Axis};

/// A held-out row is joined to at most this many of its nearest rows. Longer series are joined through each other.
const MOST_JOINED: usize = 8;
/// Near-copies make no group larger than this. In a dense data set, chains of them would otherwise join everything.
const LARGEST_GROUP: usize = 50;

/// What counts as a near-copy of one kind of example.
pub(crate) struct NearCopies {
    /// What one example is called.
    pub thing: &'static str,
    /// The least cosine similarity of their centred features.
    pub similarity: f32,
}

#[derive(Clone, Copy)]
struct Pair {
    similarity: f32,
    held_out: usize,
    training: usize,
    /// The two are joined only into a group of at most this size.
    largest_group: usize,
}

impl NearCopies {
    /// Returns a plan that keeps the near-copies among these centred features together, unless the trainer's already does.
    pub(crate) fn regroup(&self, features: ArrayView2<f32>, trainer: &FoldTrainer) -> Result<Option<SplitPlan>> {
        let FoldTrainer { plan, log, .. } = trainer;
        let mut pairs = self.pairs(features, trainer)?;
        pairs.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
        let mut groups = RowGroups::new(plan.groups.len());
        groups.join(plan.groups.iter().map(Some));
        let mut joined = Vec::new();
        for pair in pairs {
            if groups.join_up_to(pair.held_out, pair.training, pair.largest_group) {
                joined.push(pair.held_out);
            }
        }
        if joined.is_empty() {
            return Ok(None);
        }
        if !plan.is_random() {
            joined.sort_unstable();
            joined.dedup();
            let held_out = counted(joined.len(), &format!("held-out {}", self.thing));
            log.warn(format!("training has a near-copy of {held_out}, which flatters the scores"));
            return Ok(None);
        }
        let examples = counted(joined.len(), self.thing);
        log.note(format!("splits keep near-copies together: {examples} with nearly the features of another"));
        plan.regrouped(groups.of_rows(), trainer.seed).map(Some)
    }

    /// Compares the held-out rows with the training rows of their stratum. A near-copy of another class flatters no score.
    fn pairs(&self, features: ArrayView2<f32>, trainer: &FoldTrainer) -> Result<Vec<Pair>> {
        let plan = trainer.plan;
        let device = trainer.device.clone().without_autodiff();
        let origin = Array1::zeros(features.ncols());
        let by_stratum = |rows: &[usize]| {
            let mut strata = BTreeMap::<_, Vec<_>>::new();
            rows.iter().for_each(|&row| strata.entry(plan.strata[row]).or_default().push(row));
            strata
        };
        let training = by_stratum(plan.training());
        let mut pairs = Vec::new();
        for (stratum, held_out) in by_stratum(&plan.held_out) {
            let Some(training) = training.get(&stratum) else { continue };
            // Half of a class is always left to train on.
            let largest_group = (training.len() / 2).min(LARGEST_GROUP);
            let neighbours = Neighbours::new(features.select(Axis(0), training).view(), origin.clone(), &device);
            let mut of_rows = vec![Vec::<Pair>::new(); held_out.len()];
            neighbours.compare(features.select(Axis(0), &held_out).view(), |row, neighbour, similarity| {
                let pair = Pair { similarity, held_out: held_out[row], training: training[neighbour], largest_group };
                if similarity >= self.similarity && plan.groups[pair.held_out] != plan.groups[pair.training] {
                    let nearest = &mut of_rows[row];
                    nearest.insert(nearest.partition_point(|other| other.similarity >= similarity), pair);
                    nearest.truncate(MOST_JOINED);
                }
            })?;
            pairs.extend(of_rows.into_iter().flatten());
        }
        Ok(pairs)
    }
}
