//! Rows that are copies of each other but for a little noise, as in an augmented table or in repeated measurements.

use std::ops::Range;

use fseb_table::{Kind, Values};
use ndarray::{Array1, Array2, ArrayView1};

use super::columns::TableColumns;
use super::probe::sample::thinned;
use crate::row_groups::RowGroups;

/// Distances are measured on so many columns of numbers. In fewer, rows often lie close together by chance.
const COLUMNS: Range<usize> = 3..24;
/// The neighbours of about this many rows are looked at.
const MOST_TRIED: usize = 100;
/// A row has at most this many near copies.
const MOST_COPIES: usize = 50;
/// The nearest row that is no copy is at least this many times as far away as the copies.
const LEAST_GAP: f32 = 5.0;
/// The table has near copies if this share of the rows have some. Rows along a line reach a quarter by chance.
const LEAST_SHARE: f64 = 0.3;

/// Joins the near copies in `groups`, and returns whether the table has any.
pub(super) fn join_near_copies(columns: &TableColumns, groups: &mut RowGroups) -> bool {
    let Some(points) = standardised_numbers(columns) else { return false };
    let tried = thinned(0..points.nrows(), MOST_TRIED);
    let mut reaches: Vec<_> = tried.iter().filter_map(|&row| reach_of_copies(&points, row)).collect();
    if reaches.len() < 10 || (reaches.len() as f64) < LEAST_SHARE * tried.len() as f64 {
        return false;
    }
    reaches.sort_by(f32::total_cmp);
    let radius = 2.0 * reaches[reaches.len() / 2];

    // Rows within the radius are also that near along any one direction, so only neighbours in that order are compared.
    let direction = Array1::from_iter((1..=points.ncols()).map(|column| (column as f32).sqrt()));
    let places = points.dot(&direction) / direction.dot(&direction).sqrt();
    let mut rows = Vec::from_iter(0..points.nrows());
    rows.sort_by(|&a, &b| places[a].total_cmp(&places[b]));
    for (rank, &row) in rows.iter().enumerate() {
        let mut near = rows[rank + 1..].iter().take_while(|&&other| places[other] - places[row] <= radius);
        if let Some(&copy) = near.find(|&&other| distance(points.row(row), points.row(other)) <= radius) {
            groups.join_up_to(row, copy, 2 * MOST_COPIES);
        }
    }
    true
}

/// A missing or infinite number is taken for the mean of its column. There is no result if the columns are too few.
fn standardised_numbers(columns: &TableColumns) -> Option<Array2<f32>> {
    let inputs = columns.inputs.iter().filter(|input| !input.is_date && input.series.kind() == Kind::Number);
    let standardised = |values: &Values| {
        let numbers = (0..columns.rows()).map(|row| values.number(row));
        let finite = Array1::from_iter(numbers.clone().filter(|number| number.is_finite()));
        let (mean, std) = (finite.mean()?, finite.std(0.0));
        let cell = |number: f64| if number.is_finite() { ((number - mean) / std) as f32 } else { 0.0 };
        // Rows gather at the values of a flag or a small count without being copies.
        let mut sample = Vec::from_iter(thinned(0..finite.len(), 500).into_iter().map(|row| finite[row].to_bits()));
        sample.sort_unstable();
        sample.dedup();
        (std.is_normal() && sample.len() >= 20).then(|| Vec::from_iter(numbers.map(cell)))
    };
    let kept: Vec<_> = inputs.filter_map(|input| standardised(input.series.values())).take(COLUMNS.end).collect();
    let points = || Array2::from_shape_fn((columns.rows(), kept.len()), |(row, column)| kept[column][row]);
    (kept.len() >= COLUMNS.start).then(points)
}

fn distance(one: ArrayView1<f32>, other: ArrayView1<f32>) -> f32 {
    one.iter().zip(other).map(|(one, other)| (one - other).powi(2)).sum::<f32>().sqrt()
}

/// The distance of the furthest near copy of a row, if it has any. Rows that equal it in half of their cells are passed over,
/// since those cells are a key.
fn reach_of_copies(points: &Array2<f32>, row: usize) -> Option<f32> {
    let row = points.row(row);
    let equal_cells = |other: &ArrayView1<f32>| row.iter().zip(other).filter(|(ours, theirs)| ours == theirs).count();
    let others = points.outer_iter().filter(|other| 2 * equal_cells(other) < row.len());
    let mut distances: Vec<_> = others.map(|other| distance(row, other)).collect();
    // A large part of a table that lies apart from the rest is no set of copies.
    let most = MOST_COPIES.min(distances.len() / 20);
    if most > 0 {
        distances.select_nth_unstable_by(most, f32::total_cmp);
    }
    distances.truncate(most + 1);
    distances.sort_by(f32::total_cmp);
    let gap = distances.array_windows().rfind(|&&[inside, outside]| outside > LEAST_GAP * inside);
    gap.map(|&[inside, _]| inside)
}
