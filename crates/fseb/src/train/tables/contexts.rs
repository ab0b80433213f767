//! Context points for a table of numbers, categories and dates: compact rows, disturbed.
//!
//! The samplers of `fseb-context` take every column for a number. These leave dates alone, and keep a category one.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use fseb_data::{Seed, Stream};
use ndarray::{Array2, ArrayViewMut1, Axis};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use crate::tables::Schema;
use crate::tables::schema::{Coding, Scale};
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Disturbance {
    /// Each value from another row.
    Shuffle,
    /// Noise of two standard deviations on every number.
    Noise,
    /// One or two numbers moved by 4 to 32 standard deviations.
    Spikes,
    /// Every number anywhere within four standard deviations of its range, and any category.
    Box,
    /// One number moved by 20 standard deviations. This and the next are only for the report.
    Moved,
    /// One number multiplied by 1,000.
    Rescaled,
}

impl Disturbance {
    pub(super) const CONTEXTS: [Self; 4] = [Self::Shuffle, Self::Noise, Self::Spikes, Self::Box];
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Disturbance {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::CONTEXTS.into_iter().find(|known| known.to_string() == name.trim());
        known.ok_or_else(|| {
            Error::Setting(format!(
                "there is no context {name:?} for a table; join some of shuffle, noise, spikes and box with +"
            ))
        })
    }
}

/// A table with one value a cell: see [`Schema::compact`].
#[derive(Debug)]
pub(super) struct Compact {
    pub schema: Schema,
    pub cells: Array2<f32>,
}

impl Compact {
    /// The columns of numbers.
    pub(super) fn measures(&self) -> Vec<(usize, &Scale)> {
        let codings = self.schema.features.iter().map(|feature| &feature.coding).enumerate();
        codings
            .filter_map(
                |(column, coding)| if let Coding::Measure(scale) = coding { Some((column, scale)) } else { None },
            )
            .collect()
    }

    pub(super) fn rows(&self, rows: impl IntoIterator<Item = usize>) -> Array2<f32> {
        self.cells.select(Axis(0), &Vec::from_iter(rows))
    }

    /// These rows, each disturbed in one of `ways`, with values from the rows of `pool`.
    pub(super) fn disturbed(&self, rows: &[usize], ways: &[Disturbance], pool: &[usize], seed: Seed) -> Array2<f32> {
        let (mut cells, measures, mut stream) =
            (self.rows(rows.iter().copied()), self.measures(), seed.stream("disturb"));
        for row in cells.outer_iter_mut() {
            self.disturb(row, ways[stream.random_range(0..ways.len())], pool, &measures, &mut stream);
        }
        cells
    }

    fn disturb(
        &self,
        mut row: ArrayViewMut1<f32>,
        way: Disturbance,
        pool: &[usize],
        measures: &[(usize, &Scale)],
        stream: &mut Stream,
    ) {
        let known = |value: f32| if value.is_nan() { 0.0 } else { value };
        if let Disturbance::Spikes | Disturbance::Moved | Disturbance::Rescaled = way {
            let count = if way == Disturbance::Spikes { stream.random_range(1..=2) } else { 1 };
            for &(column, scale) in measures.sample(stream, count) {
                let (value, sign) = (known(row[column]), if stream.random() { 1.0 } else { -1.0 });
                row[column] = match way {
                    Disturbance::Spikes => value + sign * stream.random_range(2.0..=5.0_f32).exp2(),
                    Disturbance::Moved => value + sign * 20.0,
                    // A 0 stays as it is, but for the rounding of its standardised value.
                    _ if value == scale.standardise(0.0) => value,
                    _ => scale.standardise(1000.0 * (f64::from(value) * scale.std + scale.mean)),
                };
            }
            return;
        }
        for ((column, value), feature) in row.indexed_iter_mut().zip(&self.schema.features) {
            *value = match (way, &feature.coding) {
                (_, Coding::Moment { .. }) => continue,
                (Disturbance::Shuffle, _) => self.cells[[pool[stream.random_range(0..pool.len())], column]],
                (Disturbance::Noise, Coding::Measure(_)) => *value + 2.0 * stream.sample::<f32, _>(StandardNormal),
                (Disturbance::Box, Coding::Measure(scale)) => {
                    let [low, high] = scale.range.map(|end| scale.standardise(end));
                    low - 4.0 + stream.random::<f32>() * (high - low + 8.0)
                }
                (Disturbance::Box, Coding::Category(levels)) => stream.random_range(0..=levels.saved.common) as f32,
                _ => continue,
            };
        }
    }

    /// Draws from the rows of `pool`, and expands them for a network in this role.
    pub(super) fn sampler(
        self: &Arc<Self>,
        ways: &[Disturbance],
        pool: &[usize],
        role: crate::model::manifest::Role,
    ) -> Box<dyn fseb_context::Sampler<Array2<f32>>> {
        let (table, ways, pool) = (self.clone(), ways.to_vec(), pool.to_vec());
        Box::new(crate::train::member::Drawn(move |count, seed: Seed| {
            let mut stream = seed.stream("rows");
            let rows = Vec::from_iter((0..count).map(|_| pool[stream.random_range(0..pool.len())]));
            Ok(table.schema.expand(table.disturbed(&rows, &ways, &pool, seed).view(), role))
        }))
    }
}
