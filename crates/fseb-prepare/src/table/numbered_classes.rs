//! Telling classes that are numbered from numbers that count or measure something.
//!
//! The inputs show it. If rows that are alike mostly have the same number, and those with another have any other and not a
//! near one, the numbers have no order.

use std::collections::BTreeSet;

use fseb_data::Seed;
use fseb_table::{Kind, Values};
use rand::seq::SliceRandom;

use super::columns::InputColumn;
use crate::labels::MAX_CLASSES;

/// This many rows look for their neighbours, among so many rows and by so many columns.
const QUERIES: usize = 300;
const CANDIDATES: usize = 2000;
const MOST_COLUMNS: usize = 1000;
/// A text is compared by this many words.
const MOST_WORDS: usize = 64;
/// Numbers that do not begin at 0 or 1 are taken for classes only if there are this few.
const MOST_UNUSUAL_NUMBERS: usize = 30;
/// At least this share of the rows must have the number of their nearest neighbour.
const LEAST_AGREEMENT: f64 = 0.35;
/// If the nearest row with another number is at least this share as far off in number as any row, there is no order.
const LEAST_DISORDER: f64 = 0.5;

/// Whether these values of a target are the numbers of classes.
pub(crate) fn are_unordered(targets: &[f64], inputs: &[InputColumn]) -> bool {
    let mut rows: Vec<_> = (0..targets.len()).filter(|&row| targets[row].is_finite()).collect();
    if !are_like_class_numbers(&rows.iter().map(|&row| targets[row]).collect::<Vec<_>>()) {
        return false;
    }
    // Categories have no order themselves, and so cannot show one.
    let inputs: Vec<_> = inputs.iter().filter(|input| input.series.kind() != Kind::Category).collect();
    rows.shuffle(&mut Seed::new(0).stream("order"));
    rows.truncate(CANDIDATES);
    let queries = rows.len().min(QUERIES);
    let mut distances = vec![vec![0.0; rows.len()]; queries];
    for input in inputs.iter().step_by(inputs.len().div_ceil(MOST_COLUMNS).max(1)) {
        add_distances(input, &rows, &mut distances);
    }

    let numbers: Vec<_> = rows.iter().map(|&row| targets[row]).collect();
    let [mut agreeing, mut agreeing_by_chance, mut gaps, mut gaps_by_chance] = [0.0; 4];
    for (query, distances) in distances.iter().enumerate() {
        let gap = |other: usize| (numbers[other] - numbers[query]).abs();
        let by_distance = |a: &usize, b: &usize| distances[*a].total_cmp(&distances[*b]);
        let others = || (0..rows.len()).filter(|&other| other != query);
        let differing: Vec<_> = others().filter(|&other| gap(other) > 0.0).collect();
        agreeing += f64::from(others().min_by(by_distance).is_some_and(|nearest| gap(nearest) == 0.0));
        agreeing_by_chance += 1.0 - differing.len() as f64 / (rows.len() - 1) as f64;
        gaps += differing.iter().copied().min_by(by_distance).map_or(0.0, gap);
        gaps_by_chance += differing.iter().copied().map(gap).sum::<f64>() / differing.len().max(1) as f64;
    }
    agreeing >= (LEAST_AGREEMENT * queries as f64).max(3.0 * agreeing_by_chance)
        && gaps >= LEAST_DISORDER * gaps_by_chance
}

/// Whether the values are whole numbers that repeat, with few gaps between them.
fn are_like_class_numbers(values: &[f64]) -> bool {
    let mut distinct = BTreeSet::new();
    for &value in values {
        distinct.insert(value as i64);
        if value.fract() != 0.0 || distinct.len() > MAX_CLASSES {
            return false;
        }
    }
    let Some((&first, &last)) = distinct.first().zip(distinct.last()) else { return false };
    let is_dense = distinct.len() as f64 >= 0.8 * (last as f64 - first as f64 + 1.0);
    let has_usual_start = matches!(first, 0 | 1);
    is_dense && values.len() >= 5 * distinct.len() && (has_usual_start || distinct.len() <= MOST_UNUSUAL_NUMBERS)
}

/// Adds how far each of the first rows is from each row in one column. Two unrelated rows are about 1 apart.
fn add_distances(input: &InputColumn, rows: &[usize], distances: &mut [Vec<f32>]) {
    let values = input.series.values();
    match values {
        Values::Numbers(numbers) => {
            let present: ndarray::Array1<f64> =
                rows.iter().map(|&row| numbers[row]).filter(|x| x.is_finite()).collect();
            let Some(mean) = present.mean() else { return };
            let unit = (2.0 * present.var(0.0)).sqrt().max(f64::MIN_POSITIVE);
            let standardise = |&row: &usize| if numbers[row].is_finite() { (numbers[row] - mean) / unit } else { 0.0 };
            let standardised: Vec<_> = rows.iter().map(|row| standardise(row) as f32).collect();
            for (query, distances) in standardised.iter().zip(distances) {
                distances.iter_mut().zip(&standardised).for_each(|(sum, other)| *sum += (query - other).powi(2));
            }
        }
        Values::Names { .. } => {
            let words_of = |&row: &usize| -> BTreeSet<_> {
                values
                    .name(row)
                    .unwrap_or_default()
                    .split_whitespace()
                    .take(MOST_WORDS)
                    .map(str::to_lowercase)
                    .collect()
            };
            let words: Vec<_> = rows.iter().map(words_of).collect();
            for (query, distances) in words.iter().zip(distances) {
                for (sum, other) in distances.iter_mut().zip(&words) {
                    let shared = query.intersection(other).count();
                    *sum += 1.0 - shared as f32 / (query.len() + other.len() - shared).max(1) as f32;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fseb_table::Series;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;

    /// Judges 450 rows of 15 numbers, whose four inputs lie around the `centre` of their number.
    fn judge(seed: u64, noise: f64, centre: impl Fn(usize, f64) -> f64) -> bool {
        let mut stream = Seed::new(seed).stream("table");
        let numbers: Vec<usize> = (0..450).map(|_| stream.random_range(0..15)).collect();
        let mut normal = || stream.sample::<f64, _>(StandardNormal);
        let inputs = [(); 4].map(|()| {
            let centres: Vec<_> = (0..15).map(|number| centre(number, normal())).collect();
            let values: Vec<_> = numbers.iter().map(|&number| centres[number] + noise * normal()).collect();
            InputColumn::new(Series::numbers("x", values), Kind::Number)
        });
        are_unordered(&numbers.iter().map(|&number| number as f64).collect::<Vec<_>>(), &inputs)
    }

    #[test]
    fn scattered_classes_are_told_from_a_scale_and_from_noise() {
        let count = |judge: &dyn Fn(u64) -> bool| (0..40).filter(|&seed| judge(seed)).count();
        assert!(count(&|seed| judge(seed, 1.0, |_, random| 4.0 * random)) >= 39);
        for noise in [0.05, 1.0, 5.0, 1000.0] {
            assert_eq!(count(&|seed| judge(seed, noise, |number, _| number as f64)), 0, "{noise}");
        }
    }
}
