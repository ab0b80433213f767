//! How a table is split: by its copies, its groups and its times.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use fseb_data::Seed;
use fseb_data::table::Values;

use super::columns::TableColumns;
use crate::error::{Error, Result};
use crate::train::log::Log;
use crate::train::row_groups::{RowGroups, count_groups};
use crate::train::splits::{FOLDS, MIN_EXAMPLES, SplitPlan, deciles};
use crate::words::counted;

/// A table with more rows than this can spare some, and is not cross-validated.
const MOST_CROSS_VALIDATED: usize = 20_000;
/// A single split holds out about this many rows at most.
const MOST_HELD_OUT: usize = 10_000;

pub(super) fn split_table(columns: &TableColumns, seed: Seed, log: &Log) -> Result<SplitPlan> {
    let rows = columns.rows();
    let mut groups = groups_of_copies(columns, log);
    if let Some(group) = &columns.group {
        groups.join((0..rows).map(|row| group.values().code(row)));
    }
    let groups = groups.of_rows();
    let group_count = count_groups(&groups);
    let truths = &columns.target.truths;
    let is_of_classes = columns.target.classes.is_some();
    let strata = if is_of_classes { truths.iter().map(|&class| class as usize).collect() } else { deciles(truths) };
    let plan = SplitPlan::cross_validation(strata, groups, seed)?;
    if group_count < 2 {
        let group = log.wording.name("group");
        let cause =
            format!("all rows are in one {group}, or are joined by copies of each other, so none can be held out");
        return Err(Error::Unfit(cause));
    }
    if columns.group.is_some() {
        log.note(format!("splits keep each of {group_count} groups together"));
    }

    let (plan, which) = if let Some(start) = columns.validation_start {
        warn_of_shared_groups(&plan.groups, start, log);
        (plan.holding_out(|row| row >= start, seed)?, "those of the validation file")
    } else if let Some(time) = &columns.time {
        let is_late = latest_rows(time.values(), &plan.groups, &columns.lines, log)?;
        let which = if columns.group.is_some() { "those of the groups that begin last" } else { "the latest" };
        (plan.holding_out(|row| is_late[row], seed)?, which)
    } else if rows > MOST_CROSS_VALIDATED {
        (plan.holding_out_one_in((rows / MOST_HELD_OUT).max(10), seed)?, "drawn at random, as the table is large")
    } else {
        let folds = FOLDS.min(group_count);
        log.note(format!(
            "{folds}-fold cross-validation, as the table is small: every row both trains and is held out"
        ));
        return Ok(plan);
    };
    log.note(format!("held out {}: {which}", counted(plan.held_out.len(), "row")));
    Ok(plan)
}

fn warn_of_shared_groups(groups: &[usize], validation_start: usize, log: &Log) {
    let shared = groups[validation_start..].iter().filter(|&&group| group < validation_start).count();
    if shared > 0 {
        let rows = counted(shared, "row");
        log.warn(format!(
            "{rows} of the validation file copy a training row or share its group, which flatters the scores"
        ));
    }
}

/// Marks about the latest fifth of the rows. A group is as late as its first row, so that nothing in the held-out rows
/// was seen before.
fn latest_rows(times: &Values, groups: &[usize], lines: &[usize], log: &Log) -> Result<Vec<bool>> {
    let rows = groups.len();
    let time_setting = log.wording.name("time");
    let mut start_of_group = vec![f64::INFINITY; rows];
    for (row, &group) in groups.iter().enumerate() {
        let time = times.number(row);
        if time.is_nan() {
            return Err(Error::Unfit(format!("line {} has no value in the column of {time_setting}", lines[row])));
        }
        start_of_group[group] = start_of_group[group].min(time);
    }
    let starts: Vec<_> = groups.iter().map(|&group| start_of_group[group]).collect();
    let mut sorted = starts.clone();
    sorted.sort_by(f64::total_cmp);
    let earliest = sorted[0];
    if earliest == sorted[rows - 1] {
        let cause = format!("all rows, or all groups, begin at the same {time_setting}, so none are the latest");
        let group = log.wording.name("group");
        let help = format!(
            "use {group} alone for a model of new groups, or {time_setting} alone for later rows of the same ones"
        );
        return Err(Error::Unfit(format!("{cause}\n  help: {help}")));
    }

    let cut = sorted[rows - (rows / 5).clamp(1, MOST_HELD_OUT)];
    let is_late: Vec<_> = starts.iter().map(|&start| start >= cut && start > earliest).collect();
    let overlap = (0..rows).filter(|&row| !is_late[row] && times.number(row) > cut).count();
    if overlap > 0 {
        let rows = counted(overlap, "row");
        log.warn(format!("groups are held out by when they begin, and training has {rows} from after that"));
    }
    Ok(is_late)
}

/// Groups the rows that have the same inputs, unless there are so few kinds of row that they would repeat by chance, or
/// their targets show that they are separate observations. New rows will then be repeats too.
fn groups_of_copies(columns: &TableColumns, log: &Log) -> RowGroups {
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
    groups.join(hashers.iter().map(|hasher| Some(hasher.finish())));

    let distinct = count_groups(&groups.of_rows());
    if distinct == rows {
        groups
    } else if copies_by_chance > 2.0 || distinct < MIN_EXAMPLES {
        log.note(format!(
            "there are only {distinct} distinct rows, which repeat by chance, so splits do not keep them together"
        ));
        RowGroups::new(rows)
    } else if targets_of_repeats_differ(&groups.of_rows(), &columns.target.truths) {
        log.note(format!(
            "rows that repeat the inputs of another row: {}. Their targets often differ, so they are no copies, and splits \
             do not keep them together. If they are of one person or thing, name its column with {}",
            rows - distinct,
            log.wording.name("group")
        ));
        RowGroups::new(rows)
    } else {
        let copies = counted(rows - distinct, "row");
        log.note(format!("splits keep duplicates together: {copies} with the inputs of another"));
        groups
    }
}

/// Whether at least a third of the rows that repeat an earlier one's inputs have another target.
fn targets_of_repeats_differ(first_of_group: &[usize], truths: &[f64]) -> bool {
    let repeats = || first_of_group.iter().enumerate().filter(|&(row, &first)| row != first);
    3 * repeats().filter(|&(row, &first)| truths[row] != truths[first]).count() >= repeats().count()
}

/// Estimates, from a sample, the chance that two unrelated rows have the same value in this column.
fn chance_of_agreeing(values: &Values, rows: usize) -> f64 {
    let step = rows / MOST_CROSS_VALIDATED + 1;
    let mut counts = HashMap::<_, u64>::new();
    for row in (0..rows).step_by(step) {
        *counts.entry(values.key(row)).or_default() += 1;
    }
    // Copies make even a column of measurements repeat, so the first two rows of each value do not count.
    let agreeing_pairs: u64 = counts.values().map(|count| count * count.saturating_sub(2)).sum();
    agreeing_pairs as f64 / (rows.div_ceil(step) as f64).powi(2)
}
