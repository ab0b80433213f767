//! Rows that are copies of each other, which every split keeps together.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use fseb_message::{Message, counted, message};
use fseb_table::Values;

use super::columns::TableColumns;
use crate::log::Log;
use crate::row_groups::{RowGroups, count_groups};
use crate::splits::MIN_EXAMPLES;

/// The values of a column are counted in about this many rows at most.
const MOST_COUNTED: usize = 20_000;

/// Groups the rows that have the same inputs, unless there are so few kinds of row that they would repeat by chance, or
/// their targets show that they are separate observations. New rows will then be repeats too.
pub(super) fn groups_of_copies(columns: &TableColumns, log: &Log) -> RowGroups {
    let rows = columns.rows();
    let mut hashers = vec![DefaultHasher::new(); rows];
    let mut copies_by_chance = rows as f64;
    for input in &columns.inputs {
        let values = input.series.values();
        for (row, hasher) in hashers.iter_mut().enumerate() {
            values.key(row).hash(hasher);
        }
        copies_by_chance *= chance_of_agreeing(values, rows);
    }
    let mut groups = RowGroups::new(rows);
    groups.join(without_common_rows(hashers.iter().map(Hasher::finish).collect(), columns, log));

    let distinct = count_groups(&groups.of_rows());
    if distinct == rows {
        groups
    } else if copies_by_chance > 2.0 || distinct < MIN_EXAMPLES {
        log.note(format!(
            "there are only {distinct} distinct rows, which repeat by chance, so splits do not keep them together"
        ));
        RowGroups::new(rows)
    } else if targets_of_repeats_differ(&groups.of_rows(), &columns.target.truths) {
        log.note(message![
            "rows that repeat the inputs of another row: ",
            (rows - distinct).to_string(),
            ". Their targets often differ, so they are no copies, and splits \
             do not keep them together. If they are of one person or thing, name its column with ",
            Message::setting("group")
        ]);
        RowGroups::new(rows)
    } else {
        let copies = counted(rows - distinct, "row");
        log.note(format!("splits keep duplicates together: {copies} with the inputs of another"));
        groups
    }
}

/// Takes the hash of each row, and drops that of a row which repeats far more often than the others of its class. Such a
/// row, as one of all zeros, will be as common among new rows, and a fold without it would not know the table.
fn without_common_rows(hashes: Vec<u64>, columns: &TableColumns, log: &Log) -> Vec<Option<u64>> {
    let class_of = |row: usize| if columns.target.classes.is_some() { columns.target.truths[row] as usize } else { 0 };
    let mut counts = HashMap::<_, usize>::new();
    for (row, &hash) in hashes.iter().enumerate() {
        *counts.entry((class_of(row), hash)).or_default() += 1;
    }
    let mut of_class = HashMap::<_, Vec<_>>::new();
    counts.iter().for_each(|(&(class, _), &count)| of_class.entry(class).or_default().push(count));
    of_class.values_mut().for_each(|counts| counts.sort_unstable());
    let median = |class: usize| of_class[&class][of_class[&class].len() / 2];

    let is_common = |class, count: usize| count >= (hashes.len() / 100).max(20 * median(class));
    let common: Vec<_> =
        counts.iter().filter(|&(&(class, _), &count)| is_common(class, count)).map(|(key, _)| key.1).collect();
    let kept: Vec<_> = hashes.iter().map(|hash| Some(*hash).filter(|hash| !common.contains(hash))).collect();
    if !common.is_empty() {
        let rows = kept.iter().filter(|hash| hash.is_none()).count();
        log.note(format!(
            "{rows} rows have inputs so common that new rows will have them too, so every fold trains on some"
        ));
    }
    kept
}

/// Whether at least a third of the rows that repeat an earlier one's inputs have another target.
fn targets_of_repeats_differ(first_of_group: &[usize], truths: &[f64]) -> bool {
    let repeats = || first_of_group.iter().enumerate().filter(|&(row, &first)| row != first);
    3 * repeats().filter(|&(row, &first)| truths[row] != truths[first]).count() >= repeats().count()
}

/// Estimates, from a sample, the chance that two unrelated rows have the same value in this column.
fn chance_of_agreeing(values: &Values, rows: usize) -> f64 {
    let step = rows / MOST_COUNTED + 1;
    let mut counts = HashMap::<_, u64>::new();
    for row in (0..rows).step_by(step) {
        *counts.entry(values.key(row)).or_default() += 1;
    }
    // Copies make even a column of measurements repeat, so the first two rows of each value do not count.
    let agreeing_pairs: u64 = counts.values().map(|count| count * count.saturating_sub(2)).sum();
    agreeing_pairs as f64 / (rows.div_ceil(step) as f64).powi(2)
}
