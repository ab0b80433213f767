//! Which examples each network trains on, and which it holds out.
//!
//! Held-out examples do three jobs: they stop the training, fit the calibration and give the scores. So that the scores
//! stay honest, the held-out examples are divided once more, into *scoring parts*. Each part is scored with the step and
//! the calibration that the other parts chose.

use std::sync::Arc;

use fseb_data::{Rows, Seed, folds};
use fseb_decide::{SCORING_PARTS, resample_for_scores};
use fseb_error::{Error, Result};

use crate::row_groups::count_groups;

/// A round of cross-validation has this many folds.
pub const FOLDS: usize = 5;
/// Training needs at least this many examples.
pub const MIN_EXAMPLES: usize = 10;

/// The rows that one network trains on, and those that it holds out. Both are in rising order.
#[derive(Debug, Clone)]
pub struct Split {
    /// The rows to train on.
    pub training: Arc<[usize]>,
    /// The rows to hold out.
    pub held_out: Arc<[usize]>,
}

impl Split {
    fn new(rows: usize, is_held_out: impl Fn(usize) -> bool) -> Self {
        let (held_out, training): (Vec<_>, Vec<_>) = (0..rows).partition(|&row| is_held_out(row));
        Self { training: training.into(), held_out: held_out.into() }
    }
}

/// How a data set is split: by cross-validation, or once for all networks.
#[derive(Debug, Clone)]
pub struct SplitPlan {
    /// The rows that some network holds out.
    pub held_out: Arc<[usize]>,
    /// The scoring part of each row. It has a meaning only for rows that are held out.
    pub scoring_parts: Vec<usize>,
    /// The group of each row. The rows of a group stay on one side of each random split.
    pub groups: Vec<usize>,
    /// Random splits give each side its share of every stratum.
    pub strata: Vec<usize>,
    /// How much each row counts. There are none if all count alike.
    weights: Arc<[f64]>,
    /// The rows with a gross outlier, in rising order. No network trains on them, and they neither stop a training nor fit a
    /// calibration. Those that are held out are scored as any other, since new data has such rows too.
    outliers: Vec<usize>,
    /// The rows that some network trains on.
    training: Vec<usize>,
    /// The split of every network, unless they are cross-validated.
    single_split: Option<Split>,
    /// A single split that was drawn at random holds out about one row in this many.
    one_in: Option<usize>,
    /// For each round of a cross-validation whose folds are not drawn, the fold of each row.
    fixed_folds: Vec<Vec<usize>>,
}

impl SplitPlan {
    /// Plans to hold out each row in turn, given the stratum and the group of each.
    pub fn cross_validation(strata: Vec<usize>, groups: Vec<usize>, seed: Seed) -> Result<Self> {
        let held_out = (0..groups.len()).collect();
        let plan = Self {
            held_out,
            scoring_parts: Vec::new(),
            groups,
            strata,
            weights: Arc::default(),
            outliers: Vec::new(),
            training: Vec::new(),
            single_split: None,
            one_in: None,
            fixed_folds: Vec::new(),
        };
        plan.with_scoring_parts(seed)
    }

    /// Changes to a single random split, which holds out about one row in `rows`.
    pub fn holding_out_one_in(self, rows: usize, seed: Seed) -> Result<Self> {
        let fold_of_row = folds(&self.groups, &self.strata, rows, seed.fork("hold out", 0))?;
        // The first fold has the largest group, and the last ones may be empty.
        let last_fold = fold_of_row.iter().copied().max().unwrap_or_default();
        Self { one_in: Some(rows), ..self }.holding_out(|row| fold_of_row[row] == last_fold, seed)
    }

    /// Changes to a single split, which holds out these rows.
    pub fn holding_out(self, is_held_out: impl Fn(usize) -> bool, seed: Seed) -> Result<Self> {
        let split = Split::new(self.groups.len(), is_held_out);
        let training = split.training.len();
        let held_out = split.held_out.len();
        if held_out < 2 || training < MIN_EXAMPLES / 2 {
            let cause = format!("the split leaves too few examples: {training} to train on and {held_out} held out");
            return Err(Error::Unfit(cause.into()));
        }
        Self { held_out: split.held_out.clone(), single_split: Some(split), ..self }.with_scoring_parts(seed)
    }

    /// Changes to a cross-validation, whose rounds give the rows these folds.
    pub(crate) fn with_folds(self, fixed_folds: Vec<Vec<usize>>, seed: Seed) -> Result<Self> {
        let held_out = (0..self.groups.len()).collect();
        Self { held_out, single_split: None, one_in: None, fixed_folds, ..self }.with_scoring_parts(seed)
    }

    /// Changes to a single split that holds out these rows, which were drawn at random.
    pub(crate) fn holding_out_at_random(
        self,
        is_held_out: impl Fn(usize) -> bool,
        one_in: usize,
        seed: Seed,
    ) -> Result<Self> {
        Self { one_in: Some(one_in), ..self }.holding_out(is_held_out, seed)
    }

    /// Plans a single split of these rows alone, which holds out about a sixth of them. There is none if they are too few.
    pub(crate) fn within(&self, rows: &[usize], seed: Seed) -> Result<Option<Self>> {
        if rows.len() < 2 * MIN_EXAMPLES {
            return Ok(None);
        }
        let fold_of_row = folds(&self.groups.take_rows(rows)?, &self.strata.take_rows(rows)?, 6, seed)?;
        let last_fold = fold_of_row.iter().copied().max().unwrap_or_default();
        let side = |is_held_out: bool| -> Arc<[usize]> {
            rows.iter()
                .zip(&fold_of_row)
                .filter(|pair| (*pair.1 == last_fold) == is_held_out)
                .map(|pair| *pair.0)
                .collect()
        };
        let split = Split { training: side(false), held_out: side(true) };
        if split.held_out.len() < 2 || split.training.len() < MIN_EXAMPLES {
            return Ok(None);
        }
        let plan = Self { held_out: split.held_out.clone(), single_split: Some(split), one_in: None, ..self.clone() };
        plan.with_scoring_parts(seed).map(Some)
    }

    /// Lets each row count by its weight, which must be positive.
    #[must_use]
    pub fn with_weights(self, weights: &[f64]) -> Self {
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        let are_equal = weights.iter().all(|&weight| weight == weights[0]);
        let weights = weights.iter().filter(|_| !are_equal).map(|weight| weight / mean).collect();
        Self { weights, ..self }
    }

    /// Whether some rows count more than others.
    pub fn is_weighted(&self) -> bool {
        !self.weights.is_empty()
    }

    /// How much a row counts, where the mean is 1.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    /// Repeats these rows so that a plain score of them is the weighted one.
    pub fn by_weight(&self, rows: &[usize]) -> Vec<usize> {
        let weights: Vec<_> = rows.iter().map(|&row| self.weight(row)).collect();
        resample_for_scores(&weights).into_iter().map(|index| rows[index]).collect()
    }

    /// Whether the held-out rows are drawn at random, and not chosen by the user or by their time.
    pub fn is_random(&self) -> bool {
        self.is_cross_validated() || self.one_in.is_some()
    }

    /// Draws a random plan again, with other groups.
    pub fn regrouped(&self, groups: Vec<usize>, seed: Seed) -> Result<Self> {
        let plan = Self { groups, fixed_folds: Vec::new(), ..self.clone() };
        match self.one_in {
            Some(rows) => plan.holding_out_one_in(rows, seed),
            None => plan.with_scoring_parts(seed),
        }
    }

    fn with_scoring_parts(self, seed: Seed) -> Result<Self> {
        let strata: Vec<_> = self.held_out.iter().map(|&row| self.strata[row]).collect();
        let mut groups: Vec<_> = self.held_out.iter().map(|&row| self.groups[row]).collect();
        // A single group would leave nothing else to calibrate on.
        if count_groups(&groups) < 2 {
            groups = self.held_out.to_vec();
        }
        let parts = folds(&groups, &strata, SCORING_PARTS, seed.fork("parts", 0))?;
        let mut scoring_parts = vec![0; self.groups.len()];
        for (&row, part) in self.held_out.iter().zip(parts) {
            scoring_parts[row] = part;
        }
        let outliers = self.outliers.clone();
        Ok(Self { scoring_parts, ..self }.with_outliers(outliers))
    }

    /// Keeps these rows, which are in rising order, from being trained on.
    pub(crate) fn with_outliers(self, outliers: Vec<usize>) -> Self {
        let mut plan = Self { outliers, ..self };
        plan.training = plan.ordinary(plan.single_split.as_ref().map_or(&plan.held_out, |split| &split.training));
        plan
    }

    /// Whether this row has a gross outlier.
    pub fn is_outlier(&self, row: usize) -> bool {
        self.outliers.binary_search(&row).is_ok()
    }

    /// These rows, without the outliers.
    pub fn ordinary(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().copied().filter(|&row| !self.is_outlier(row)).collect()
    }

    /// Whether each row is held out in turn, and not some of them once.
    pub fn is_cross_validated(&self) -> bool {
        self.single_split.is_none()
    }

    /// The rows that some network trains on.
    pub fn training(&self) -> &[usize] {
        &self.training
    }

    /// The training rows that may be used to predict this scoring part. Under cross-validation, every row is both a
    /// training row and a held-out one, so the part's own rows are left out.
    pub fn training_outside(&self, part: usize) -> Vec<usize> {
        let is_outside = |&row: &usize| !self.is_cross_validated() || self.scoring_parts[row] != part;
        self.training().iter().copied().filter(is_outside).collect()
    }

    /// About how many rows one network trains on.
    pub fn rows_per_network(&self) -> usize {
        if self.is_cross_validated() { self.training.len() * (FOLDS - 1) / FOLDS } else { self.training.len() }
    }

    /// Makes splits that hold out each of the held-out rows `rounds` times. Each round of cross-validation draws its
    /// own folds.
    pub fn splits(&self, rounds: usize, seed: Seed) -> Result<Vec<Split>> {
        let without_outliers = |split: Split| Split { training: self.ordinary(&split.training).into(), ..split };
        if let Some(split) = &self.single_split {
            return Ok(vec![without_outliers(split.clone()); rounds]);
        }
        let mut splits = Vec::new();
        for round in 0..rounds {
            let fold_of_row = match self.fixed_folds.get(round) {
                Some(fixed) => fixed.clone(),
                None => folds(&self.groups, &self.strata, FOLDS, seed.fork("round", round))?,
            };
            for fold in 0..FOLDS {
                splits.push(without_outliers(Split::new(fold_of_row.len(), |row| fold_of_row[row] == fold)));
            }
        }
        splits.retain(|split| !split.held_out.is_empty());
        Ok(splits)
    }
}

/// The strata of a regression are the deciles of its values. Those of a classifier are its classes.
pub fn deciles(values: &[f64]) -> Vec<usize> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    values.iter().map(|value| 10 * sorted.partition_point(|other| other < value) / sorted.len()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Twenty groups of three rows.
    fn plan() -> SplitPlan {
        let strata = (0..60).map(|row| row % 2).collect();
        SplitPlan::cross_validation(strata, (0..60).map(|row| row / 3 * 3).collect(), Seed::new(0)).unwrap()
    }

    #[test]
    fn few_groups_each_stay_within_one_scoring_part() {
        let parts = plan().scoring_parts;
        assert!(parts.chunks(3).all(|group| group.iter().all(|&part| part == group[0])), "{parts:?}");
        assert!((0..SCORING_PARTS).all(|part| parts.contains(&part)));
    }

    #[test]
    fn an_outlier_is_held_out_and_never_trained_on() {
        let plan = plan().with_outliers(vec![7]);
        let splits = plan.splits(1, Seed::new(1)).unwrap();
        assert!(!plan.training().contains(&7) && splits.iter().all(|split| !split.training.contains(&7)));
        assert_eq!(splits.iter().filter(|split| split.held_out.contains(&7)).count(), 1);
    }

    #[test]
    fn each_round_holds_out_every_row_once_and_never_parts_a_group() {
        let plan = plan();
        let mut times_held_out = [0; 60];
        for split in plan.splits(2, Seed::new(1)).unwrap() {
            for &row in split.held_out.iter() {
                times_held_out[row] += 1;
                assert!(split.training.iter().all(|other| other / 3 != row / 3), "the group of row {row} is parted");
            }
        }
        assert_eq!(times_held_out, [2; 60]);
    }
}
