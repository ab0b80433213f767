//! Finding a *key*: columns whose values repeat, and by which a model can recognise the subject of a row.

use std::collections::HashMap;

use fseb_data::Seed;
use fseb_decide::FEWEST_GROUPS;
use fseb_inputs::mixed;
use fseb_table::Kind;
use ndarray::{Array2, Axis};
use rand::seq::SliceRandom;

use super::sample::{MOST_ROWS, Sample, losses, targets_of, thinned, variation};
use crate::table::columns::TableColumns;

/// The values of a column are counted in about this many rows at most.
const MOST_COUNTED: usize = 20_000;
/// Columns with fewer values than this describe the rows, and do not name subjects.
const FEWEST_VALUES: usize = 8;
/// The trees try this many single columns at most: those whose values say most of the target.
const MOST_TRIED: usize = 5;
/// A key matters from this ratio of the squared errors on new and on known values. Intervals of 90% then cover about 83%.
const LEAST_RATIO: f64 = 1.4;
/// What the trees leave unlearned of the values of a key counts from this share of the target's variance.
const LEAST_LEARNED: f64 = 0.05;
/// A column joins a key unless it takes the share of rows with a value of their own up by more than this.
const MOST_MADE_NEW: f64 = 0.02;

/// A key on which the scores depend.
#[derive(Debug, Clone)]
pub struct Key {
    /// The indices of the inputs by whose values a row is known or new.
    pub inputs: Vec<usize>,
    /// Those of them by which rows are held out together. They are fewer, so that no subject is parted.
    pub(crate) grouping: Vec<usize>,
}

/// Some columns that may be a key.
struct Candidate {
    inputs: Vec<usize>,
    /// The rows of each value, but for missing ones and those that a large share of the table has.
    groups: Vec<Vec<usize>>,
    /// The share of the rows that are in those groups.
    share: f64,
}

/// The mean squared errors of the trees, as shares of the variance of the target.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Trial {
    pub known: f64,
    pub new: f64,
}

/// A candidate on whose new values the trees did clearly worse.
struct Tried {
    candidate: Candidate,
    trial: Trial,
    /// The rows of the sample, with those of each value next to each other. The next two have an entry for each.
    rows: Vec<usize>,
    group_of: Vec<usize>,
    /// The errors of the trees that had not seen the row's value.
    errors: Array2<f64>,
}

/// Hashes the cells of these inputs in one row. There is no hash if all are missing.
pub(crate) fn value_of(columns: &TableColumns, inputs: &[usize], row: usize) -> Option<u64> {
    let cells = || inputs.iter().map(|&input| columns.inputs[input].series.values().key(row));
    cells()
        .any(|cell| cell.is_some())
        .then(|| cells().fold(1, |hash, cell| mixed(hash ^ cell.unwrap_or(u64::MAX)).wrapping_add(1)))
}

/// The rows of each value, in the order of their first rows.
pub(crate) fn rows_by_value(columns: &TableColumns, inputs: &[usize], rows: &[usize]) -> Vec<Vec<usize>> {
    let mut group_of = HashMap::new();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for &row in rows {
        let Some(value) = value_of(columns, inputs, row) else { continue };
        let group = *group_of.entry(value).or_insert(groups.len());
        groups.resize(groups.len().max(group + 1), Vec::new());
        groups[group].push(row);
    }
    groups
}

/// The inputs that are neither dates nor text.
pub(crate) fn undated_inputs(columns: &TableColumns) -> Vec<usize> {
    let is_undated =
        |&input: &usize| !columns.inputs[input].is_date && columns.inputs[input].series.kind() != Kind::Text;
    (0..columns.inputs.len()).filter(is_undated).collect()
}

/// The share of the rows of these groups that are alone in theirs.
fn share_alone(groups: &[Vec<usize>]) -> f64 {
    groups.iter().filter(|group| group.len() == 1).count() as f64 / groups.iter().map(Vec::len).sum::<usize>() as f64
}

impl Candidate {
    fn new(columns: &TableColumns, inputs: Vec<usize>) -> Self {
        let mut rows = thinned(0..columns.rows(), MOST_COUNTED);
        let mut groups = rows_by_value(columns, &inputs, &rows);
        // A sample of a long table seldom has two rows of a small group, unless it takes whole groups.
        if rows.len() < columns.rows() && 2 * groups.len() > rows.len() {
            let one_in = (columns.rows() / MOST_COUNTED + 1) as u64;
            let is_taken = |&row: &usize| value_of(columns, &inputs, row).is_some_and(|value| value % one_in == 0);
            rows = (0..columns.rows()).filter(is_taken).collect();
            groups = rows_by_value(columns, &inputs, &rows);
        }
        groups.retain(|group| 4 * group.len() <= rows.len());
        let share = groups.iter().map(Vec::len).sum::<usize>() as f64 / rows.len() as f64;
        Self { inputs, groups, share }
    }

    /// The share of the target's variance that is not within the groups, if enough rows repeat a value.
    fn explained_share(&self, columns: &TableColumns) -> Option<f64> {
        // A new value of a few categories is declined as unseen in any case, and a few combinations are such categories too.
        let fewest = match self.inputs[..] {
            [input] if columns.inputs[input].series.kind() == Kind::Category => FEWEST_GROUPS,
            [_] => FEWEST_VALUES,
            _ => 2 * FEWEST_VALUES,
        };
        if self.groups.len() < fewest || self.share * (1.0 - share_alone(&self.groups)) < 0.2 {
            return None;
        }
        let targets = targets_of(&columns.target, &self.groups.concat());
        let mut rest = targets.view();
        let mut within = 0.0;
        for group in &self.groups {
            let of_group;
            (of_group, rest) = rest.split_at(Axis(0), group.len());
            within += if group.len() > 1 { variation(of_group) } else { 0.0 };
        }
        let rows = targets.nrows();
        let share = 1.0 - within / (rows - self.groups.len()) as f64 / (variation(targets.view()) / (rows - 1) as f64);
        (share > 0.1).then_some(share)
    }

    /// Tries the trees on known and on new values. `together` has the groups that every split keeps whole. There is no result
    /// unless they do clearly worse on new values.
    fn try_trees(self, columns: &TableColumns, together: &[usize], seed: Seed) -> Option<Tried> {
        let mut stream = seed.stream("sample");
        let mut groups = self.groups.clone();
        groups.shuffle(&mut stream);
        let most_of_group = (MOST_ROWS / groups.len()).max(8);
        let mut rows = Vec::new();
        let mut group_of = Vec::new();
        for (index, group) in groups.iter_mut().enumerate() {
            if rows.len() < MOST_ROWS {
                group.shuffle(&mut stream);
                rows.extend(group.iter().take(most_of_group));
                group_of.resize(rows.len(), index);
            }
        }

        let mut sample = Sample::new(columns, rows, seed);
        let at_random: Vec<_> = sample.rows.iter().map(|&row| together[row]).collect();
        let known = losses(&sample.cross_validated(&at_random, |_| true));
        let errors = sample.cross_validated(&group_of, |_| true);
        let new = losses(&errors);
        let variance = variation(sample.targets.view());
        // Beside stronger columns the trees hardly learn each value, as a network does. The other rows of a value show how much
        // there is to learn.
        let corrected = losses(&without_shared_errors(&errors, &group_of, &at_random));
        let gains_more = corrected.iter().sum::<f64>() < known.iter().sum::<f64>() - LEAST_LEARNED * variance;
        let known = if gains_more { corrected } else { known };
        let trial = Trial { known: known.iter().sum::<f64>() / variance, new: new.iter().sum::<f64>() / variance };

        // The groups are the evidence for the difference.
        let mean_difference = (trial.new - trial.known) / known.len() as f64;
        let mut deviations = vec![0.0; groups.len()];
        for (row, &group) in group_of.iter().enumerate() {
            deviations[group] += (new[row] - known[row]) / variance - mean_difference;
        }
        let standard_error = deviations.iter().map(|deviation| deviation * deviation).sum::<f64>().sqrt();
        let is_clear = trial.new - trial.known > (2.0 * standard_error).max(0.02);
        let matters = is_clear && trial.new > LEAST_RATIO * trial.known;
        matters.then_some(Tried { candidate: self, trial, rows: sample.rows, group_of, errors })
    }

    /// Adds each column that hardly varies within the groups. Two subjects then seldom pass for one, as two of one age would.
    fn to_key(&self, columns: &TableColumns) -> Key {
        let rows = self.groups.concat();
        let most_alone = share_alone(&self.groups) + MOST_MADE_NEW;
        let agreement = |input: usize, pairs: &mut dyn Iterator<Item = (usize, usize)>| {
            let values = columns.inputs[input].series.values();
            let agree: Vec<_> = pairs.map(|(one, other)| values.key(one) == values.key(other)).collect();
            agree.iter().filter(|&&agrees| agrees).count() as f64 / agree.len() as f64
        };
        let steadiness = |input: usize| {
            let within = agreement(input, &mut self.groups.iter().flat_map(|group| halves_paired(group)));
            let by_chance = agreement(input, &mut halves_paired(&rows));
            (input, (within - by_chance) / (1.0 - by_chance))
        };
        let mut others: Vec<_> = undated_inputs(columns).into_iter().map(steadiness).collect();
        others.retain(|(input, steadiness)| !self.inputs.contains(input) && *steadiness > 0.2);
        others.sort_by(|a, b| b.1.total_cmp(&a.1));

        let mut inputs = self.inputs.clone();
        for (input, _) in others.into_iter().take(20) {
            let wider = [&inputs[..], &[input]].concat();
            if share_alone(&rows_by_value(columns, &wider, &rows)) <= most_alone {
                inputs = wider;
            }
        }
        Key { inputs, grouping: self.inputs.clone() }
    }
}

impl Tried {
    fn gain(&self) -> f64 {
        self.trial.new - self.trial.known
    }

    /// Whether it has a few values, of which one fills much of the table. Such a column is more likely a setting of an
    /// experiment than the name of a subject.
    fn is_lopsided(&self) -> bool {
        self.candidate.groups.len() < FEWEST_GROUPS && self.candidate.share < 0.75
    }

    /// Whether a `finer` key only divides these subjects, as a store and its kind of offer do. Most of what the rows of a
    /// subject have in common is then shared across the values of that key.
    fn is_divided_by(&self, finer: &Key, columns: &TableColumns) -> bool {
        let loss_beside = |together: &[usize]| -> f64 {
            losses(&without_shared_errors(&self.errors, &self.group_of, together)).iter().sum()
        };
        let value = |&row: &usize| value_of(columns, &finer.grouping, row).unwrap_or_default() as usize;
        let loss: f64 = losses(&self.errors).iter().sum();
        let gain_across_values = loss - loss_beside(&Vec::from_iter(self.rows.iter().map(value)));
        let gain_of_any_rows = loss - loss_beside(&self.rows);
        let is_within = self.candidate.inputs.iter().all(|input| finer.inputs.contains(input));
        is_within && gain_across_values > 0.5 * gain_of_any_rows.max(0.0)
    }
}

/// Takes from the error of each row the mean error of the others in its group, but for those that are held out `together` with
/// it. That mean is shrunk toward 0, as if by one more row. The rows of a group must be next to each other.
fn without_shared_errors(errors: &Array2<f64>, group_of: &[usize], together: &[usize]) -> Array2<f64> {
    let mut corrected = errors.clone();
    let rows = Vec::from_iter(0..group_of.len());
    for group in rows.chunk_by(|&a, &b| group_of[a] == group_of[b]) {
        for &row in group {
            let others: Vec<_> = group.iter().copied().filter(|&other| together[other] != together[row]).collect();
            let share = (others.len() as f64 + 1.0).recip();
            others.iter().for_each(|&other| corrected.row_mut(row).scaled_add(-share, &errors.row(other)));
        }
    }
    corrected
}

/// Pairs each row of the first half with one of the second.
fn halves_paired(rows: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    rows.iter().copied().zip(rows[rows.len().div_ceil(2)..].iter().copied())
}

/// Finds the key on whose new values the trees do worst, if any matters. `together` has the group of each row that every
/// split keeps whole.
pub(crate) fn find_key(columns: &TableColumns, together: &[usize], seed: Seed) -> Option<Key> {
    let undated = undated_inputs(columns);
    let mut repeating = Vec::new();
    let mut candidates = Vec::new();
    for &input in &undated {
        let candidate = Candidate::new(columns, vec![input]);
        if candidate.groups.is_empty() || candidate.share * share_alone(&candidate.groups) < 0.05 {
            repeating.push(input);
        }
        candidates.extend(candidate.explained_share(columns).map(|share| (share, candidate)));
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        candidates.truncate(MOST_TRIED);
    }
    // A subject may be known by several coarse columns together, and a copy by its whole row.
    let mut several = vec![repeating, undated];
    several.dedup();
    let several = several.into_iter().filter(|inputs| inputs.len() > 1).map(|inputs| Candidate::new(columns, inputs));
    let several = several.filter(|candidate| candidate.explained_share(columns).is_some());

    let candidates = candidates.into_iter().map(|(_, candidate)| candidate).chain(several);
    let mut tried: Vec<_> = candidates.filter_map(|candidate| candidate.try_trees(columns, together, seed)).collect();
    if !tried.iter().all(Tried::is_lopsided) {
        tried.retain(|tried| !tried.is_lopsided());
    }
    tried.sort_by_key(|tried| tried.candidate.groups.len());
    let greatest = tried.iter().map(Tried::gain).fold(0.0, f64::max);

    // Holding out a coarse column, such as an age, also holds out the subjects. The finest one is nearest to them.
    let mut key = tried.iter().rfind(|tried| tried.gain() > 0.7 * greatest)?.candidate.to_key(columns);
    for coarser in tried.iter().rev() {
        if coarser.is_divided_by(&key, columns) {
            key.grouping.clone_from(&coarser.candidate.inputs);
        }
    }
    Some(key)
}

/// Whether the rows of one class were copied to make it common, so that the trees score well by remembering them. A new row
/// may then equal one of them by chance, and says nothing by that.
pub(crate) fn find_oversampling(columns: &TableColumns, together: &[usize], seed: Seed) -> Option<Trial> {
    let classes = columns.target.classes.as_ref()?.len();
    let candidate = Candidate::new(columns, undated_inputs(columns));
    // The rows of each class, and how many distinct ones they are.
    let mut counts = vec![[0.0_f64; 2]; classes];
    for group in &candidate.groups {
        let mut of_rows: Vec<_> = group.iter().map(|&row| columns.target.truths[row] as usize).collect();
        of_rows.sort_unstable();
        for run in of_rows.chunk_by(|a, b| a == b) {
            counts[run[0]][0] += run.len() as f64;
            counts[run[0]][1] += 1.0;
        }
    }
    let [rows, distinct] = counts.iter().copied().max_by(|a, b| a[1].total_cmp(&b[1]))?;
    let is_copied = |&[own_rows, own_distinct]: &[f64; 2]| own_rows / own_distinct > 2.0 * rows / distinct;
    let is_suspect = counts.iter().any(is_copied) && candidate.explained_share(columns).is_some();
    Some(is_suspect.then(|| candidate.try_trees(columns, together, seed))??.trial)
}
