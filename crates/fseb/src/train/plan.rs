//! Which examples each network trains on, and which it holds out.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use fseb_data::{Seed, folds};

use crate::task::Task;
use crate::{Error, Result};

pub(super) const FOLDS: usize = 5;
/// Held-out examples are dealt into so many parts, and each part is scored with what the others decided.
pub(super) const PARTS: usize = 5;
/// The fewest examples to train on.
pub(super) const FEWEST: usize = 10;

/// Rows, rising.
#[derive(Debug, Clone)]
pub(super) struct Split {
    pub train: Arc<[usize]>,
    pub held: Arc<[usize]>,
}

#[derive(Debug, Clone)]
pub(super) struct Plan {
    /// The part of each row.
    pub parts: Vec<usize>,
    /// The rows that some network holds out.
    pub held: Arc<[usize]>,
    /// The split of every network, unless they are cross-validated.
    fixed: Option<Split>,
    units: Vec<usize>,
    strata: Vec<usize>,
}

impl Plan {
    /// Cross-validation, in which rows of one unit stay together.
    pub(super) fn new(task: &Task, targets: &[f32], units: Vec<usize>, seed: Seed) -> Result<Self> {
        let strata = match task {
            Task::Classify { .. } => targets.iter().map(|&class| class as usize).collect(),
            Task::Regress { .. } => {
                let mut sorted = targets.to_vec();
                sorted.sort_by(f32::total_cmp);
                targets
                    .iter()
                    .map(|target| 10 * sorted.partition_point(|other| other < target) / sorted.len())
                    .collect()
            }
        };
        let plan = Self { parts: Vec::new(), held: (0..targets.len()).collect(), fixed: None, units, strata };
        plan.with_parts(seed)
    }

    /// The same with one split, which holds out about one row in `share`.
    pub(super) fn holding_one_in(self, share: usize, seed: Seed) -> Result<Self> {
        let fold = folds(&self.units, &self.strata, share, seed.fork("hold out", 0))?;
        // The first fold has the largest unit, and the last ones may be empty.
        let last = fold.iter().copied().max().unwrap_or_default();
        self.holding(|row| fold[row] == last, seed)
    }

    /// The same with one split, which holds out these rows.
    pub(super) fn holding(self, is_held: impl Fn(usize) -> bool, seed: Seed) -> Result<Self> {
        let split = split(self.units.len(), is_held);
        if split.held.len() < 2 || split.train.len() < FEWEST / 2 {
            let (held, train) = (split.held.len(), split.train.len());
            return Err(Error::Unfit(format!(
                "the split leaves too few examples: {train} to train on and {held} held out"
            )));
        }
        Self { held: split.held.clone(), fixed: Some(split), ..self }.with_parts(seed)
    }

    fn with_parts(self, seed: Seed) -> Result<Self> {
        let of_held = |values: &[usize]| Vec::from_iter(self.held.iter().map(|&row| values[row]));
        let (mut units, mut parts) = (of_held(&self.units), vec![0; self.units.len()]);
        // With so few units, a fold could lie within one part, and leave its network nothing to be stopped on.
        if distinct(&units) < 2 * FOLDS * PARTS {
            units = self.held.to_vec();
        }
        for (&row, part) in self.held.iter().zip(folds(&units, &of_held(&self.strata), PARTS, seed.fork("parts", 0))?) {
            parts[row] = part;
        }
        Ok(Self { parts, ..self })
    }

    pub(super) fn is_cross_validated(&self) -> bool {
        self.fixed.is_none()
    }

    /// The rows that some network trains on.
    pub(super) fn trained(&self) -> &[usize] {
        self.fixed.as_ref().map_or(&self.held, |split| &split.train)
    }

    /// The rows that one network trains on, about.
    pub(super) fn training_rows(&self) -> usize {
        self.fixed.as_ref().map_or(self.held.len() * (FOLDS - 1) / FOLDS, |split| split.train.len())
    }

    /// Splits that hold each of the held-out rows out `rounds` times. Each round of cross-validation deals its own folds.
    pub(super) fn splits(&self, rounds: usize, seed: Seed) -> Result<Vec<Split>> {
        if let Some(split) = &self.fixed {
            return Ok(vec![split.clone(); rounds]);
        }
        let mut splits = Vec::new();
        for round in 0..rounds {
            let fold = folds(&self.units, &self.strata, FOLDS, seed.fork("round", round))?;
            splits.extend(
                (0..FOLDS)
                    .map(|index| split(fold.len(), |row| fold[row] == index))
                    .filter(|split| !split.held.is_empty()),
            );
        }
        Ok(splits)
    }
}

fn split(rows: usize, is_held: impl Fn(usize) -> bool) -> Split {
    let (held, train): (Vec<_>, Vec<_>) = (0..rows).partition(|&row| is_held(row));
    Split { train: train.into(), held: held.into() }
}

pub(super) fn distinct(units: &[usize]) -> usize {
    units.iter().collect::<std::collections::HashSet<_>>().len()
}

/// Joins rows into units, which end up named by their first row.
pub(super) struct Units(Vec<usize>);

impl Units {
    pub(super) fn new(rows: usize) -> Self {
        Self((0..rows).collect())
    }

    /// Joins the rows that have the same key. One without a key is joined to none.
    pub(super) fn join<K: Hash + Eq>(&mut self, keys: impl IntoIterator<Item = Option<K>>) {
        let mut first = HashMap::new();
        for (row, key) in keys.into_iter().enumerate() {
            let other = key.map_or(row, |key| *first.entry(key).or_insert(row));
            let (a, b) = (self.root(row), self.root(other));
            self.0[a.max(b)] = a.min(b);
        }
    }

    pub(super) fn of_rows(&mut self) -> Vec<usize> {
        (0..self.0.len()).map(|row| self.root(row)).collect()
    }

    fn root(&mut self, mut row: usize) -> usize {
        while self.0[row] != row {
            self.0[row] = self.0[self.0[row]];
            row = self.0[row];
        }
        row
    }
}
