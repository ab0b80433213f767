//! How a table is split: by its copies, groups and times.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use fseb_data::table::Values;

use super::Data;
use crate::error::counted;
use crate::task::Task;
use crate::train::plan::{FEWEST, FOLDS, Plan, Units, distinct};
use crate::train::session::Session;
use crate::{Error, Result};

/// A larger table can spare rows, and is not cross-validated.
const SMALL: usize = 20_000;

fn bits(values: &Values, row: usize) -> u64 {
    match values {
        // Adding 0 makes −0 the same as 0.
        Values::Numbers(numbers) => (numbers[row] + 0.0).to_bits(),
        Values::Names { codes, .. } => codes[row].map_or(u64::MAX, u64::from),
    }
}

impl Data {
    /// The plan, and the unit of each row.
    pub(super) fn plan(&self, session: &Session, task: &Task, targets: &[f32]) -> Result<(Plan, Vec<usize>)> {
        let (rows, seed, mut units) = (targets.len(), session.seed, self.copies(session));
        if let Some(Values::Names { codes, .. }) = &self.group {
            units.join(codes.iter().copied());
        }
        let units = units.of_rows();
        let (count, plan) = (distinct(&units), Plan::new(task, targets, units.clone(), seed)?);
        if count < 2 {
            return Err(Error::Unfit(
                "all rows are in one --group, or are joined by copies of each other, so none can be held out".into(),
            ));
        } else if self.group.is_some() {
            session.note(format!("splits keep each of {count} groups together"));
        }

        let (plan, how) = match (self.held_from, &self.time) {
            (Some(first), _) => {
                let shared = (first..rows).filter(|&row| units[row] < first).count();
                if shared > 0 {
                    session.warn(format!(
                        "{} of the validation file copy a training row or share its group, which flatters the scores",
                        counted(shared, "row")
                    ));
                }
                (plan.holding(|row| row >= first, seed)?, "those of the validation file")
            }
            (None, Some(times)) => {
                // A unit is as late as its first row, so that nothing in the held-out rows was seen before.
                let mut starts = vec![f64::INFINITY; rows];
                for (row, &unit) in units.iter().enumerate() {
                    if times.number(row).is_nan() {
                        return Err(Error::Unfit(format!(
                            "line {} has no value in the column of --time",
                            self.lines[row]
                        )));
                    }
                    starts[unit] = starts[unit].min(times.number(row));
                }
                let mut sorted = Vec::from_iter(units.iter().map(|&unit| starts[unit]));
                sorted.sort_by(f64::total_cmp);
                let cut = sorted[rows - (rows / 5).clamp(1, SMALL / 2)];
                let is_late = |row: usize| starts[units[row]] >= cut && starts[units[row]] > sorted[0];
                if sorted[0] == sorted[rows - 1] {
                    let cause = "all rows, or all groups, begin at the same --time, so none are the latest";
                    let help =
                        "use --group alone for a model of new groups, or --time alone for later rows of the same ones";
                    return Err(Error::Unfit(format!("{cause}\n  help: {help}")));
                }
                let overlap = (0..rows).filter(|&row| !is_late(row) && times.number(row) > cut).count();
                if overlap > 0 {
                    session.warn(format!(
                        "groups are held out by when they begin, and training has {} from after that",
                        counted(overlap, "row")
                    ));
                }
                (
                    plan.holding(is_late, seed)?,
                    if self.group.is_some() { "those of the groups that begin last" } else { "the latest" },
                )
            }
            _ if rows > SMALL => {
                (plan.holding_one_in((rows / (SMALL / 2)).max(10), seed)?, "drawn at random, as the table is large")
            }
            _ => (plan, ""),
        };
        session.note(match plan.is_cross_validated() {
            true => format!(
                "{}-fold cross-validation, as the table is small: every row both trains and is held out",
                FOLDS.min(count)
            ),
            false => format!("held out {}: {how}", counted(plan.held.len(), "row")),
        });
        Ok((plan, units))
    }

    /// Joins the rows with the same inputs, unless there are so few kinds of row that they would repeat by chance. New
    /// rows will then be repeats too.
    fn copies(&self, session: &Session) -> Units {
        let (rows, mut hashers) = (self.truths.len(), vec![DefaultHasher::new(); self.truths.len()]);
        let mut chance = rows as f64;
        for input in &self.inputs {
            hashers.iter_mut().enumerate().for_each(|(row, hasher)| bits(&input.values, row).hash(hasher));
            let (mut counts, step) = (HashMap::<u64, u64>::new(), rows / SMALL + 1);
            (0..rows).step_by(step).for_each(|row| *counts.entry(bits(&input.values, row)).or_default() += 1);
            // Copies make even a column of measurements repeat, so the two commonest rows of each value do not count.
            let alike: u64 = counts.values().map(|count| count * count.saturating_sub(2)).sum();
            chance *= alike as f64 / (rows.div_ceil(step) as f64).powi(2);
        }
        let mut units = Units::new(rows);
        units.join(hashers.iter().map(|hasher| Some(hasher.finish())));
        match distinct(&units.of_rows()) {
            kinds if kinds == rows => units,
            kinds if chance > 2.0 || kinds < FEWEST => {
                session.note(format!(
                    "there are only {kinds} distinct rows, which repeat by chance, so splits do not keep them together"
                ));
                Units::new(rows)
            }
            kinds => {
                session.note(format!(
                    "splits keep duplicates together: {} with the inputs of another",
                    counted(rows - kinds, "row")
                ));
                units
            }
        }
    }
}
