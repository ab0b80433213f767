//! The splits of a training that goes on from an older model.
//!
//! Each new network starts from one old network. An example that the old one trained on must not be held out from its
//! successor, or it would flatter the scores. So the old examples keep their folds, and only the new ones are drawn.

use std::collections::{HashMap, HashSet};

use fseb_data::{Rows, Seed, folds};
use fseb_error::{Error, Result};
use fseb_inputs::SeenExamples;
use fseb_message::{Message, counted, message};

use crate::log::Log;
use crate::splits::{FOLDS, Split, SplitPlan};

/// The groups of today may join old examples of different folds, as long as this share at most is parted from its group.
const MOST_PARTED: f64 = 0.02;

/// Records the examples of a training, whose networks had these splits.
pub fn seen_examples(hashes: &[u64], plan: &SplitPlan, splits: &[&Split]) -> SeenExamples {
    let (folds_of_a_round, splits) = if plan.is_cross_validated() { (FOLDS, splits) } else { (1, &splits[..1]) };
    let fold_of_rows = |round: &[&Split]| {
        let fold_of = |row| round.iter().position(|split| split.held_out.binary_search(&row).is_ok());
        Vec::from_iter((0..hashes.len()).map(fold_of))
    };
    let is_whole = |round: &[&Split]| {
        round.len() == FOLDS && round.iter().map(|split| split.held_out.len()).sum::<usize>() == hashes.len()
    };
    let rounds = splits.chunks(folds_of_a_round);
    if plan.is_cross_validated() && !rounds.clone().all(is_whole) {
        // With too few groups to fill every fold, networks and folds do not pair up. All examples then count as trained on.
        return SeenExamples::new(hashes, &[vec![None; hashes.len()]], 1);
    }
    SeenExamples::new(hashes, &Vec::from_iter(rounds.map(fold_of_rows)), folds_of_a_round)
}

/// The examples of an old model, as they lie in the new data.
#[derive(Debug)]
pub struct OldExamples<'a> {
    seen: &'a SeenExamples,
    /// For each row, the old example that it is.
    of_rows: Vec<Option<usize>>,
}

fn needs_validation(cause: Message) -> Error {
    let validation = Message::setting("validation");
    Error::Unfit(cause.with_help(message![
        "give ",
        validation,
        " some examples that the old model never saw, or train anew"
    ]))
}

impl<'a> OldExamples<'a> {
    /// Finds them by the `hashes` of the rows. A model that does not know its examples has none, and needs `has_validation`.
    pub fn find(
        seen: Option<&'a SeenExamples>,
        hashes: &[u64],
        has_validation: bool,
        log: &Log,
    ) -> Result<Option<Self>> {
        let Some(seen) = seen else {
            let cause =
                message!["the old model does not know which examples it trained on, so none can be held out safely"];
            return if has_validation { Ok(None) } else { Err(needs_validation(cause)) };
        };
        let of_rows = seen.find(hashes);
        let is_needed = |example: &usize| *example < seen.count() && seen.was_trained_on(*example);
        let found = of_rows.iter().flatten().copied().filter(is_needed).count();
        let old = (0..seen.count()).filter(is_needed).count();
        let new = of_rows.iter().filter(|old| old.is_none()).count();
        log.note(format!("{found} of the {old} examples that the old model trained on are here, and {new} are new"));
        // Examples that were changed, as by rounding, would pass for new ones.
        if 2 * found < old && !has_validation {
            return Err(needs_validation(message![
                "the data should hold the old examples as they were, and has only {found} of {old}"
            ]));
        }
        if 10 * found < 9 * old {
            log.warn(format!(
                "{} of the old examples are absent. If they are here with other values, they flatter the scores",
                old - found
            ));
        }
        Ok(Some(Self { seen, of_rows }))
    }

    /// Finds them among the same rows for other networks of the old model, which had other splits.
    pub fn of_other_networks(seen: &'a SeenExamples, hashes: &[u64]) -> Self {
        Self { seen, of_rows: seen.find(hashes) }
    }

    /// Whether the old model had this row.
    pub fn has(&self, row: usize) -> bool {
        self.of_rows[row].is_some()
    }

    fn was_trained_on(&self, row: usize) -> bool {
        self.of_rows[row].is_some_and(|old| self.seen.was_trained_on(old))
    }

    /// Changes a plan, so that no network holds out what its predecessor trained on.
    pub fn restrict(&self, plan: &SplitPlan, has_validation: bool, seed: Seed, log: &Log) -> Result<SplitPlan> {
        let rows = plan.groups.len();
        if has_validation {
            let trained = plan.held_out.iter().filter(|&&row| self.was_trained_on(row)).count();
            if self.seen.are_reused(trained, plan.held_out.len()) {
                let examples = counted(trained, "example");
                return Err(needs_validation(message!["the old model trained on {examples} of the validation set"]));
            }
            return Ok(plan.clone());
        }
        // An example of a still earlier training is in no fold.
        let all_have_folds = self.of_rows.iter().flatten().all(|&old| old < self.seen.count());
        if plan.is_random() && self.seen.folds_of_a_round > 1 && all_have_folds {
            let rounds =
                (0..self.seen.rounds()).map(|round| self.folds_of_round(plan, round, seed.fork("inherited", round)));
            log.note("the old examples keep their folds, so that no network holds out what it began by knowing");
            return plan.clone().with_folds(rounds.collect::<Result<_>>()?, seed);
        }

        let trained: HashSet<_> =
            (0..rows).filter(|&row| self.was_trained_on(row)).map(|row| plan.groups[row]).collect();
        let is_free = |row: usize| !trained.contains(&plan.groups[row]);
        let restricted = if plan.is_random() {
            // The new rows make up for what the old ones lack of the usual number, but half of them at least are trained on.
            let usual = if plan.is_cross_validated() { rows / FOLDS } else { plan.held_out.len() }.max(1);
            let lacking = usual.saturating_sub((0..rows).filter(|&row| self.has(row) && is_free(row)).count());
            let new = (0..rows).filter(|&row| !self.has(row)).count();
            let one_in = (rows / usual).max(2);
            let drawn = self.draw_new(plan, (new / lacking.max(1)).clamp(2, one_in), seed.fork("inherited", 0))?;
            let of_old: HashSet<_> = (0..rows).filter(|&row| self.has(row)).map(|row| plan.groups[row]).collect();
            let is_held_out = |row| is_free(row) && (of_old.contains(&plan.groups[row]) || drawn.get(&row) == Some(&0));
            plan.clone().holding_out_at_random(is_held_out, one_in, seed)
        } else {
            plan.clone().holding_out(|row| is_free(row) && plan.held_out.binary_search(&row).is_ok(), seed)
        };
        let restricted =
            restricted.map_err(|_| needs_validation(message!["too few examples are new to the old model"]))?;
        log.note(format!(
            "held out {}, which the old model did not train on",
            counted(restricted.held_out.len(), "example")
        ));
        Ok(restricted)
    }

    /// Draws one of so many folds for each new row.
    fn draw_new(&self, plan: &SplitPlan, count: usize, seed: Seed) -> Result<HashMap<usize, usize>> {
        let new: Vec<_> = (0..plan.groups.len()).filter(|&row| !self.has(row)).collect();
        if new.is_empty() {
            return Ok(HashMap::new());
        }
        let drawn = folds(&plan.groups.take_rows(&new)?, &plan.strata.take_rows(&new)?, count, seed)?;
        Ok(new.into_iter().zip(drawn).collect())
    }

    /// A new row goes with the first old one of its group, if there is one.
    fn folds_of_round(&self, plan: &SplitPlan, round: usize, seed: Seed) -> Result<Vec<usize>> {
        let old_fold = |row: usize| self.seen.fold(self.of_rows[row]?, round);
        let mut of_groups = HashMap::new();
        let mut parted = 0;
        for (row, fold) in (0..plan.groups.len()).filter_map(|row| Some((row, old_fold(row)?))) {
            parted += usize::from(*of_groups.entry(plan.groups[row]).or_insert(fold) != fold);
        }
        if parted as f64 > MOST_PARTED * plan.groups.len() as f64 {
            return Err(needs_validation(message![
                "the old model did not keep together the groups that this data has"
            ]));
        }
        let drawn = self.draw_new(plan, FOLDS, seed)?;
        let fold_of = |row| old_fold(row).or(of_groups.get(&plan.groups[row]).or(drawn.get(&row)).copied());
        Ok((0..plan.groups.len()).map(|row| fold_of(row).unwrap_or_default()).collect())
    }
}
