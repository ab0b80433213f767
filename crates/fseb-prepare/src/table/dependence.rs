//! How the rows of a table depend on each other, as the user says and as the probes find.

use fseb_data::Seed;
use fseb_message::{Message, message};

use super::columns::TableColumns;
use super::copies::groups_of_copies;
use super::near_copies::join_near_copies;
use super::probe::dates::{Time, find_time};
use super::probe::keys::{Key, find_key, find_oversampling, rows_by_value, undated_inputs, value_of};
use super::settings::ColumnSettings;
use crate::log::Log;
use crate::row_groups::RowGroups;

/// What training must allow for.
#[derive(Debug, Clone, Default)]
pub struct Dependence {
    /// The group of each row that every split keeps whole.
    pub(crate) together: Vec<usize>,
    /// Whether those groups are subjects, so that the model is for new ones. Otherwise they are copies.
    pub is_of_subjects: bool,
    /// Whether the copies were made on purpose, as to balance the classes, so that new rows will not repeat them.
    pub is_oversampled: bool,
    /// The key on whose new values a model may do worse.
    pub key: Option<Key>,
    /// The column that orders the rows in time.
    pub time: Option<Time>,
}

impl Dependence {
    pub(crate) fn find(columns: &TableColumns, settings: &ColumnSettings, seed: Seed, log: &Log) -> Self {
        let rows = 0..columns.rows();
        let seed = seed.fork("probe", 0);
        let probes = settings.split.is_none() && columns.validation_start.is_none();
        let mut groups = groups_of_copies(columns, log);
        let mut found = Self::default();

        if probes && settings.group.is_none() {
            if let Some(trial) = find_oversampling(columns, &groups.of_rows(), seed) {
                let inputs = undated_inputs(columns);
                groups.join(rows.clone().map(|row| value_of(columns, &inputs, row)));
                found.is_oversampled = true;
                let ratio = trial.new / trial.known.max(1e-3);
                let at_random = Message::setting_with_value("split", "random");
                log.warn(message![
                    "the rows of a class seem to be copied, as by oversampling. A quick model errs {ratio:.1} times as much \
                     on new rows as on copies, so splits keep equal rows together (",
                    at_random,
                    " does not)"
                ]);
            } else {
                if join_near_copies(columns, &mut groups) {
                    found.is_oversampled = true;
                    log.warn(message![
                        "many rows equal others but for a little noise, so splits keep them together, and the scores \
                         are those of new rows (",
                        Message::setting_with_value("split", "random"),
                        " does not)"
                    ]);
                }
                found.key = find_key(columns, &groups.of_rows(), seed).filter(|key| tells_subjects_apart(columns, key));
            }
        }
        if let Some(group) = columns.group.as_ref().filter(|_| found.key.is_none()) {
            groups.join(rows.map(|row| group.values().code(row)));
            found.is_of_subjects = true;
        }
        found.together = groups.of_rows();

        let named = columns.time_input();
        if probes && (named.is_some() || columns.time.is_none()) {
            found.time = find_time(columns, named, &found.together, seed);
        }
        found
    }
}

/// Whether nearly every value of a key is of one subject, if a column names the subjects. That column is no input, so only the
/// key can show that a subject is new.
fn tells_subjects_apart(columns: &TableColumns, key: &Key) -> bool {
    let Some(subjects) = &columns.group else { return true };
    let values = rows_by_value(columns, &key.inputs, &Vec::from_iter(0..columns.rows()));
    let is_of_one =
        |rows: &&Vec<usize>| rows.iter().all(|&row| subjects.values().code(row) == subjects.values().code(rows[0]));
    100 * values.iter().filter(is_of_one).map(Vec::len).sum::<usize>() >= 95 * columns.rows()
}

impl Key {
    /// Joins the rows of each value to the groups that are `together` already. A value that much of the table has will
    /// never be new, and joins none.
    pub fn groups(&self, columns: &TableColumns, together: &[usize]) -> Vec<usize> {
        let rows = Vec::from_iter(0..columns.rows());
        let mut value_of_row = vec![None; rows.len()];
        for group in rows_by_value(columns, &self.grouping, &rows).iter().filter(|group| 4 * group.len() <= rows.len())
        {
            group.iter().for_each(|&row| value_of_row[row] = Some(group[0]));
        }
        let mut groups = RowGroups::new(rows.len());
        groups.join(together.iter().map(Some));
        groups.join(value_of_row);
        if let Some(subjects) = &columns.group {
            groups.join(rows.iter().map(|&row| subjects.values().code(row)));
        }
        groups.of_rows()
    }

    /// The names of its columns, to follow the word "new".
    pub fn name(&self, columns: &TableColumns) -> String {
        let names: Vec<_> = self.inputs.iter().map(|&input| columns.inputs[input].series.name()).collect();
        match &names[..] {
            [first, second, _, _, ..] => format!("{first}+{second}+…"),
            few => few.join("+"),
        }
    }

    /// The column that a user could name to hold its rows out together.
    pub fn group_column<'a>(&self, columns: &'a TableColumns) -> Option<&'a str> {
        let of_key = if let [input] = self.grouping[..] { Some(&columns.inputs[input].series) } else { None };
        columns.group.as_ref().or(of_key).map(|series| series.name())
    }
}
