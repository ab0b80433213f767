//! A table in its compact form, and its rows disturbed into context points.
//!
//! The samplers of `fseb-context` take every column for a number. These leave dates alone, and keep a category one.

use std::sync::Arc;

use fseb_context::Sampler;
use fseb_data::{Seed, Stream};
use fseb_decide::FailedChecks;
use fseb_folds::sampler_from_fn;
use fseb_inputs::{Coding, EmbeddedShape, Encoding, Scale, Schema};
use fseb_models::EmbeddedColumn;
use fseb_table::Values;
use ndarray::{Array2, ArrayView2, ArrayViewMut1, Axis, s};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::disturbance::Disturbance;
use crate::frozen::blend::blend;

/// A table with one number for each cell, as [`Schema::compact`] makes it, and then the features of any text.
#[derive(Debug)]
pub(super) struct CompactTable {
    pub schema: Schema,
    pub cells: Array2<f32>,
    /// The rows that the user gave as context points, in the same form.
    pub given: Option<Array2<f32>>,
}

/// The shape of the learned vectors of each column, in the encoding `embedded`.
pub(super) fn embedded_columns(schema: &Schema) -> Vec<EmbeddedColumn> {
    let shapes = schema.features.iter().flat_map(|feature| feature.embedded_columns());
    shapes.map(|EmbeddedShape { knots, categories }| EmbeddedColumn { knots, categories }).collect()
}

/// A column that holds numbers other than dates.
pub(super) struct NumberColumn<'a> {
    index: usize,
    scale: &'a Scale,
}

impl CompactTable {
    pub(super) fn number_columns(&self) -> Vec<NumberColumn<'_>> {
        let mut columns = Vec::new();
        for (index, feature) in self.schema.features.iter().enumerate() {
            if let Coding::Number(scale) = &feature.coding {
                columns.push(NumberColumn { index, scale });
            }
        }
        columns
    }

    /// The features of each row's text. There are no columns if the table has no text.
    pub(super) fn text(&self) -> ArrayView2<'_, f32> {
        self.cells.slice(s![.., self.schema.features.len()..])
    }

    /// Whether some column is neither text nor a date, and so is one that a detector can watch.
    pub(super) fn has_numbers_or_categories(&self) -> bool {
        self.schema.features.iter().any(|feature| !matches!(feature.coding, Coding::Date { .. }))
    }

    /// Whether the table has text, and beside that at most dates.
    pub(super) fn is_of_text(&self) -> bool {
        !self.schema.texts.is_empty() && !self.has_numbers_or_categories()
    }

    /// The inputs of a network for these rows.
    pub(super) fn inputs(&self, rows: &[usize], encoding: Encoding) -> Array2<f32> {
        self.schema.expand(self.cells.select(Axis(0), rows).view(), encoding)
    }

    /// Makes a sampler that disturbs rows of `pool`, each in one of `ways`, and turns them into inputs.
    pub(super) fn sampler(
        self: &Arc<Self>,
        ways: &[Disturbance],
        pool: &[usize],
        encoding: Encoding,
    ) -> Box<dyn Sampler<Array2<f32>>> {
        let table = self.clone();
        let ways = ways.to_vec();
        let pool = pool.to_vec();
        sampler_from_fn(move |count, seed| {
            Ok(table.schema.expand(table.drawn(count, &ways, &pool, seed).view(), encoding))
        })
    }

    /// Draws so many compact rows of `pool`, each disturbed in one of `ways`.
    pub(super) fn drawn(&self, count: usize, ways: &[Disturbance], pool: &[usize], seed: Seed) -> Array2<f32> {
        let mut stream = seed.stream("rows");
        let rows: Vec<_> = (0..count).map(|_| pool[stream.random_range(0..pool.len())]).collect();
        self.disturbed(&rows, ways, pool, seed)
    }

    /// Returns these compact rows, each disturbed in one of `ways`. Shuffling takes its values from the rows of `pool`.
    pub(super) fn disturbed(&self, rows: &[usize], ways: &[Disturbance], pool: &[usize], seed: Seed) -> Array2<f32> {
        let mut cells = self.cells.select(Axis(0), rows);
        let numbers = self.number_columns();
        let first_of_text = self.schema.features.len();
        let mut stream = seed.stream("disturb");
        for mut row in cells.outer_iter_mut() {
            match ways[stream.random_range(0..ways.len())] {
                way @ (Disturbance::Spikes | Disturbance::Moved | Disturbance::Rescaled) => {
                    disturb_some_numbers(row, way, &numbers, &mut stream);
                }
                Disturbance::Given => {
                    self.given.iter().for_each(|given| row.assign(&given.row(stream.random_range(0..given.nrows()))));
                }
                Disturbance::BlendedText => blend(row.slice_mut(s![first_of_text..]), self.text(), pool, &mut stream),
                Disturbance::ShuffledText => {
                    for (column, value) in row.indexed_iter_mut().skip(first_of_text) {
                        *value = self.cells[[pool[stream.random_range(0..pool.len())], column]];
                    }
                }
                way => self.disturb_every_cell(row, way, pool, &mut stream),
            }
        }
        cells
    }

    fn disturb_every_cell(&self, mut row: ArrayViewMut1<f32>, way: Disturbance, pool: &[usize], stream: &mut Stream) {
        for ((column, value), feature) in row.indexed_iter_mut().zip(&self.schema.features) {
            *value = match (way, &feature.coding) {
                (_, Coding::Date { .. }) => continue,
                (Disturbance::Shuffle, _) => self.cells[[pool[stream.random_range(0..pool.len())], column]],
                (Disturbance::Noise, Coding::Number(_)) => *value + 2.0 * stream.sample::<f32, _>(StandardNormal),
                (Disturbance::Box, Coding::Number(scale)) => {
                    let [low, high] = scale.range.map(|end| scale.standardise(end));
                    low - 4.0 + stream.random::<f32>() * (high - low + 8.0)
                }
                (Disturbance::Box, Coding::Category(categories)) => {
                    stream.random_range(0..=categories.list.common) as f32
                }
                _ => continue,
            };
        }
    }

    /// Checks the numbers of some compact rows, as a model checks those of a new row.
    pub(super) fn check_numbers(&self, cells: &Array2<f32>) -> Vec<FailedChecks> {
        let mut schema = Schema { features: Vec::new(), key: None, time: None, ..self.schema.clone() };
        let mut columns = Vec::new();
        for NumberColumn { index, scale } in self.number_columns() {
            schema.features.push(self.schema.features[index].clone());
            columns.push(Values::Numbers(cells.column(index).iter().map(|&value| scale.in_units(value)).collect()));
        }
        let columns: Vec<_> = columns.iter().collect();
        let rows: Vec<_> = (0..cells.nrows()).collect();
        schema.check(&columns, &rows)
    }
}

fn disturb_some_numbers(mut row: ArrayViewMut1<f32>, way: Disturbance, numbers: &[NumberColumn], stream: &mut Stream) {
    let count = if way == Disturbance::Spikes { stream.random_range(1..=2) } else { 1 };
    for &NumberColumn { index, scale } in numbers.sample(stream, count) {
        // A missing number counts as the mean.
        let value = if row[index].is_nan() { 0.0 } else { row[index] };
        let sign = if stream.random() { 1.0 } else { -1.0 };
        row[index] = match way {
            Disturbance::Spikes => value + sign * stream.random_range(2.0..=5.0_f32).exp2(),
            Disturbance::Moved => value + sign * 20.0,
            // A 0 must stay as it is, though its standardised value was rounded.
            _ if value == scale.standardise(0.0) => value,
            _ => scale.standardise(1000.0 * scale.in_units(value)),
        };
    }
}
