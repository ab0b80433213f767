//! Some rows of a table, in the form that the trees take.

use fseb_data::{Seed, Stream};
use fseb_inputs::{DAYS_IN_YEAR, mixed};
use fseb_table::{Kind, Values};
use ndarray::{Array2, ArrayView2, Axis};

use super::trees;
use crate::table::columns::{TableColumns, TargetColumn};

/// A sample has about this many rows at most.
pub(super) const MOST_ROWS: usize = 1500;
const FOLDS: u64 = 4;
/// More classes than this share the columns of the targets.
const MOST_CLASSES: usize = 8;
/// A missing value is below all others.
const MISSING: f64 = -1e30;

/// A column of a sample.
pub(super) struct Feature {
    /// The index of the input that it comes from.
    pub input: usize,
    /// The length in days of the cycle whose phase it is, unless it is the input's own value.
    pub period: Option<f64>,
    values: Vec<f64>,
}

pub(super) struct Sample {
    /// The row of the table that each row is.
    pub rows: Vec<usize>,
    features: Vec<Feature>,
    pub targets: Array2<f64>,
    stream: Stream,
}

/// About `most` of these rows, at random and in their order. Taking every nth would meet the same hour of each day.
pub(crate) fn thinned(rows: impl ExactSizeIterator<Item = usize>, most: usize) -> Vec<usize> {
    let count = rows.len() as u64;
    rows.filter(|&row| mixed(row as u64 + 1) % count < most as u64).collect()
}

/// The targets of some rows: a column of numbers without their extremes, or a column of 0 and 1 for each class or
/// each of the commonest tags.
pub(crate) fn targets_of(target: &TargetColumn, rows: &[usize]) -> Array2<f64> {
    if let Some(tags) = &target.tags {
        let mut commonest = tags.by_frequency();
        commonest.truncate(MOST_CLASSES);
        let has_tag = |(row, column): (usize, usize)| tags.sets[rows[row]].contains(commonest[column]).into();
        return Array2::from_shape_fn((rows.len(), commonest.len()), has_tag);
    }
    let truths: Vec<_> = rows.iter().map(|&row| target.truths[row]).collect();
    if let Some(classes) = &target.classes {
        let columns = if classes.len() == 2 { 1 } else { classes.len().min(MOST_CLASSES) };
        return Array2::from_shape_fn((rows.len(), columns), |(row, class)| {
            (truths[row] as usize % MOST_CLASSES == class).into()
        });
    }
    let mut sorted = truths.clone();
    sorted.sort_by(f64::total_cmp);
    let trimmed = &sorted[rows.len() / 100..rows.len() - rows.len() / 100];
    Array2::from_shape_fn((rows.len(), 1), |(row, _)| {
        truths[row].clamp(trimmed[0], trimmed[trimmed.len() - 1]) - trimmed[trimmed.len() / 2]
    })
}

/// The sum of the squared distances of these rows from their mean.
pub(super) fn variation(values: ArrayView2<f64>) -> f64 {
    values.mean_axis(Axis(0)).map_or(0.0, |mean| (&values - &mean).pow2().sum())
}

/// Whether rows that are in some order differ along it, by an F-test of their fifths. Chance gives an `f` of 3.3 once in a
/// hundred, and of 5 once in two thousand.
pub(crate) fn changes_along(values: ArrayView2<f64>, f: f64) -> bool {
    let rows = values.nrows();
    let within: f64 = values.axis_chunks_iter(Axis(0), rows.div_ceil(5).max(1)).map(variation).sum();
    (variation(values) - within) / 4.0 > f * within / (rows as f64 - 5.0).max(1.0)
}

impl Sample {
    pub(super) fn new(columns: &TableColumns, rows: Vec<usize>, seed: Seed) -> Self {
        let mut features = Vec::new();
        for (input, column) in
            columns.inputs.iter().enumerate().filter(|(_, column)| column.series.kind() != Kind::Text)
        {
            let values = column.series.values();
            let value = |row: usize| match values {
                Values::Numbers(numbers) => numbers[row],
                Values::Names { .. } => values.code(row).map_or(f64::NAN, |code| code as f64),
            };
            let cycles = if column.series.kind() == Kind::Date { &[1.0, 7.0, DAYS_IN_YEAR][..] } else { &[] };
            for period in [None].into_iter().chain(cycles.iter().copied().map(Some)) {
                let cell = |&row: &usize| period.map_or(value(row), |period| value(row).rem_euclid(period));
                let finite = |cell: f64| if cell.is_nan() { MISSING } else { cell.clamp(MISSING, -MISSING) };
                let values = rows.iter().map(cell).map(finite).collect();
                features.push(Feature { input, period, values });
            }
        }
        Self { targets: targets_of(&columns.target, &rows), rows, features, stream: seed.stream("trees") }
    }

    /// The errors on the `tested` rows of the sample, of trees that read the features that are `used`.
    pub(super) fn errors(
        &mut self,
        training: &[usize],
        tested: &[usize],
        used: impl Fn(&Feature) -> bool,
    ) -> Array2<f64> {
        let features: Vec<_> = self.features.iter().filter(|one| used(one)).map(|one| &one.values[..]).collect();
        self.targets.select(Axis(0), tested)
            - trees::predict(&features, self.targets.view(), training, tested, &mut self.stream)
    }

    /// The error on each row, when the rows of one of its `groups` are held out together.
    pub(super) fn cross_validated(&mut self, groups: &[usize], used: impl Fn(&Feature) -> bool) -> Array2<f64> {
        let mut errors = Array2::zeros(self.targets.dim());
        for fold in 0..FOLDS {
            let (tested, training): (Vec<_>, Vec<_>) =
                (0..groups.len()).partition(|&row| mixed(groups[row] as u64 + 7) % FOLDS == fold);
            for (&row, error) in tested.iter().zip(self.errors(&training, &tested, &used).outer_iter()) {
                errors.row_mut(row).assign(&error);
            }
        }
        errors
    }
}

/// The squared length of each row.
pub(super) fn losses(errors: &Array2<f64>) -> Vec<f64> {
    errors.outer_iter().map(|row| row.dot(&row)).collect()
}
