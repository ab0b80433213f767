//! How a table is split: by its copies, its groups and its times.

use fseb_data::Seed;
use fseb_error::{Error, Result};
use fseb_message::{Message, counted, message};
use fseb_table::{Series, Values};

use super::columns::{InputColumn, TableColumns};
use super::dependence::Dependence;
use crate::log::Log;
use crate::row_groups::count_groups;
use crate::splits::{FOLDS, SplitPlan, deciles};
use crate::tags::strata_of_tags;

/// A table with more rows than this can spare some, and is not cross-validated.
const MOST_CROSS_VALIDATED: usize = 20_000;
/// A single split holds out about this many rows at most.
const MOST_HELD_OUT: usize = 10_000;

pub(crate) fn split_table(columns: &TableColumns, dependence: &Dependence, seed: Seed, log: &Log) -> Result<SplitPlan> {
    let rows = columns.rows();
    let groups = dependence.together.clone();
    let group_count = count_groups(&groups);
    let truths = &columns.target.truths;
    let strata = match &columns.target.tags {
        Some(tags) => strata_of_tags(&tags.sets),
        None if columns.target.classes.is_some() => truths.iter().map(|&class| class as usize).collect(),
        None => deciles(truths),
    };
    let mut plan = SplitPlan::cross_validation(strata, groups, seed)?;
    if let Some(weight) = &columns.weight {
        plan = plan.with_weights(&Vec::from_iter((0..rows).map(|row| weight.values().number(row))));
    }
    if group_count < 2 {
        let group = Message::setting("group");
        let cause =
            message!["all rows are in one ", group, ", or are joined by copies of each other, so none can be held out"];
        return Err(Error::Unfit(cause));
    }
    if dependence.is_of_subjects {
        log.note(format!("splits keep each of {group_count} groups together"));
    }

    let (plan, which) = if let Some(start) = columns.validation_start {
        warn_of_shared_groups(&plan.groups, start, log);
        (plan.holding_out(|row| row >= start, seed)?, "those of the validation file")
    } else if let Some(time) = columns.time.as_ref().filter(|_| columns.time_input().is_none()) {
        // The model cannot see how late a row is, so it has one calibration, which is that of later rows.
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

/// Marks the rows that may be trained on, before the split is drawn. The others are those of a validation file, which follow
/// the `training_rows`, or else the latest by a `time` that is none of the `inputs`.
pub(crate) fn may_train(rows: usize, training_rows: usize, time: Option<&Series>, inputs: &[InputColumn]) -> Vec<bool> {
    let is_input = |time: &Series| inputs.iter().any(|input| input.is_date && input.series.name() == time.name());
    let Some(time) = time.filter(|time| training_rows == rows && rows > 0 && !is_input(time)) else {
        return (0..rows).map(|row| row < training_rows).collect();
    };
    let times: Vec<_> = (0..rows).map(|row| time.values().number(row)).collect();
    let cut = start_of_latest(times.clone());
    times.iter().map(|&time| time < cut).collect()
}

/// The time from which about the latest fifth of these begins.
fn start_of_latest(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() - (times.len() / 5).clamp(1, MOST_HELD_OUT)]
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
    let time_setting = Message::setting("time");
    let mut start_of_group = vec![f64::INFINITY; rows];
    for (row, &group) in groups.iter().enumerate() {
        let time = times.number(row);
        if time.is_nan() {
            return Err(Error::Unfit(message![
                "line ",
                lines[row].to_string(),
                " has no value in the column of ",
                time_setting
            ]));
        }
        start_of_group[group] = start_of_group[group].min(time);
    }
    let starts: Vec<_> = groups.iter().map(|&group| start_of_group[group]).collect();
    let earliest = starts.iter().copied().fold(f64::INFINITY, f64::min);
    if starts.iter().all(|&start| start == earliest) {
        let cause =
            message!["all rows, or all groups, begin at the same ", time_setting.clone(), ", so none are the latest"];
        let group = Message::setting("group");
        let help = message![
            "use ",
            group,
            " alone for a model of new groups, or ",
            time_setting.clone(),
            " alone for later rows of the same ones"
        ];
        return Err(Error::Unfit(cause.with_help(help)));
    }

    let cut = start_of_latest(starts.clone());
    let is_late: Vec<_> = starts.iter().map(|&start| start >= cut && start > earliest).collect();
    let overlap = (0..rows).filter(|&row| !is_late[row] && times.number(row) > cut).count();
    if overlap > 0 {
        let rows = counted(overlap, "row");
        log.warn(format!("groups are held out by when they begin, and training has {rows} from after that"));
    }
    Ok(is_late)
}
