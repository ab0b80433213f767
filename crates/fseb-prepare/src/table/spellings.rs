//! Whether spellings that differ in letter case are one category, as `North` and `NORTH`, or two, as `AA` and `Aa`.
//!
//! They are one, unless each is common and the data shows that their rows differ.

use std::collections::{BTreeMap, HashMap};

use fseb_error::Result;
use fseb_message::{Message, listed, message};
use fseb_table::{Kind, Series, Values, category_key};

use super::columns::InputColumn;
use super::settings::ColumnSettings;
use crate::log::Log;

/// Spellings of the same meaning are taken for different ones about this often.
const FALSE_ALARM_RATE: f64 = 0.001;
/// The classes of a target stay apart only if some input tells them apart by at least this gap. A smaller one may only
/// show that two sources, which spell alike things differently, were joined into one table.
const LEAST_GAP_OF_CLASSES: f64 = 0.4;

/// Merges the spellings of the target and of each input, unless the settings or the data keep them apart. Only the rows
/// that `have_a_say` are evidence.
pub(crate) fn merge_spellings(
    inputs: &mut [InputColumn],
    target: &mut Series,
    have_a_say: &[bool],
    settings: &ColumnSettings,
    log: &Log,
) {
    let evidence: Vec<_> = inputs
        .iter()
        .filter(|input| !input.is_date && input.series.kind() != Kind::Text)
        .map(|input| input.series.values())
        .collect();
    merge_column(target, &evidence, LEAST_GAP_OF_CLASSES, have_a_say, settings, log);
    for input in inputs {
        merge_column(&mut input.series, &[target.values()], 0.0, have_a_say, settings, log);
    }
}

/// Makes numbers of each input that may be versions, unless the rows of two spellings of one number differ in the target.
pub(crate) fn settle_versions(
    inputs: &mut [InputColumn],
    target: &Series,
    have_a_say: &[bool],
    settings: &ColumnSettings,
    log: &Log,
) -> Result<()> {
    for InputColumn { series, .. } in inputs.iter_mut().filter(|input| input.may_be_versions) {
        let Values::Names { names, codes } = series.values() else { continue };
        let rows_of = |code: usize| {
            (0..codes.len()).filter(|&row| have_a_say[row] && codes[row] == Some(code as u32)).collect::<Vec<_>>()
        };
        let with_zero = |(code, name)| Some([code, names.iter().position(|other| *other == format!("{name}0"))?]);
        let pairs: Vec<_> = names.iter().enumerate().filter_map(with_zero).collect();
        let differs = |pair: &&[usize; 2]| {
            let [shorter, longer] = pair.map(rows_of);
            rows_differ(target.values(), [&shorter, &longer], pairs.len(), 0.0)
        };
        match pairs.iter().find(differs) {
            Some(pair) => log.note(message![
                series.name(),
                ": ",
                listed(&pair.map(|code| &names[code])),
                " differ in their rows, so its numbers are categories (",
                Message::setting_with_data("numeric", series.name()),
                " overrules this)"
            ]),
            None => *series = series.read_as(Kind::Number, &settings.format)?,
        }
    }
    Ok(())
}

/// Merges every spelling of a column, as suits the names of groups.
pub(crate) fn without_letter_case(mut series: Series) -> Series {
    if let Values::Names { names, .. } = series.values() {
        let mut kept: Vec<_> = (0..names.len()).collect();
        for group in groups_of_spellings(names) {
            group.iter().for_each(|&code| kept[code] = group[0]);
        }
        series.merge_names(&kept);
    }
    series
}

fn merge_column(
    series: &mut Series,
    evidence: &[&Values],
    least_gap: f64,
    have_a_say: &[bool],
    settings: &ColumnSettings,
    log: &Log,
) {
    let (Kind::Category, Values::Names { names, codes }) = (series.kind(), series.values()) else { return };
    let mut groups = groups_of_spellings(names);
    if groups.is_empty() {
        return;
    }
    let mut rows_of = vec![Vec::new(); names.len()];
    for (row, code) in codes.iter().enumerate().filter(|&(row, _)| have_a_say[row]) {
        code.iter().for_each(|&code| rows_of[code as usize].push(row));
    }
    for group in &mut groups {
        group.sort_by_key(|&code| std::cmp::Reverse(rows_of[code].len()));
    }
    // Numbers such as 1 and 1.0 have no letter case, and are always one category.
    let may_stand_alone = |code: usize, first: usize| {
        let rows = rows_of[code].len();
        rows >= 5 && 20 * rows >= rows_of[first].len() && names[code].contains(char::is_alphabetic)
    };
    let pairs = || groups.iter().flat_map(|group| group[1..].iter().map(|&code| (code, group[0])));
    // A column that tells all capitals from all small letters, whatever the class, marks the source of a row.
    let in_one_style = |pick: fn(usize, usize, bool) -> usize| -> Vec<_> {
        pairs().flat_map(|(code, first)| &rows_of[pick(code, first, names[code] < names[first])]).copied().collect()
    };
    let capitals = in_one_style(|code, first, is_capital| if is_capital { code } else { first });
    let small = in_one_style(|code, first, is_capital| if is_capital { first } else { code });
    let marks_source =
        |values: &Values| least_gap > 0.0 && groups.len() > 1 && rows_differ(values, [&capitals, &small], 1, 0.9);
    let evidence: Vec<_> = evidence.iter().filter(|values| !marks_source(values)).collect();
    let differs = |(code, first): (usize, usize)| {
        let samples = [&rows_of[code][..], &rows_of[first][..]];
        let tests = evidence.len() * pairs().count();
        may_stand_alone(code, first) && evidence.iter().any(|values| rows_differ(values, samples, tests, least_gap))
    };
    let asked = settings.is_case_sensitive(series.name());
    let counts_case = asked.unwrap_or_else(|| pairs().any(differs));

    let mut kept: Vec<_> = (0..names.len()).collect();
    let mut merged = Vec::new();
    let mut apart = Vec::new();
    for (code, first) in pairs() {
        if counts_case && (asked.is_some() || may_stand_alone(code, first)) {
            apart.push([&names[first], &names[code]]);
        } else {
            merged.push([&names[first], &names[code]]);
            kept[code] = first;
        }
    }
    let name = series.name();
    if let Some(pair) = apart.first().filter(|_| asked.is_none()) {
        let overrule = Message::setting_with_data("case_insensitive", name);
        log.note(message![
            "{name}: spellings such as ",
            listed(pair),
            " stay apart, as their rows differ (",
            overrule,
            " overrules this)"
        ]);
    }
    if let Some(pair) = merged.first().filter(|_| asked.is_none()) {
        let overrule = Message::setting_with_data("case_sensitive", name);
        log.note(message![
            "{name}: spellings such as ",
            listed(pair),
            " are merged into one category (",
            overrule,
            " overrules this)"
        ]);
    }
    series.merge_names(&kept);
}

/// The codes of the names that share their [`category_key`] with another.
fn groups_of_spellings(names: &[String]) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (code, name) in names.iter().enumerate() {
        groups.entry(category_key(name)).or_default().push(code);
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}

/// Whether two sets of rows have clearly different values in a column, when this is one of so many `tests`.
///
/// The gap is the greatest difference in the share of a category, or in the share below a number. Hoeffding's bound says
/// how large it can be by chance.
pub(crate) fn rows_differ(values: &Values, samples: [&[usize]; 2], tests: usize, least_gap: f64) -> bool {
    let weights = [1.0 / samples[0].len() as f64, -1.0 / samples[1].len() as f64];
    let weighted_rows =
        samples.into_iter().zip(weights).flat_map(|(rows, weight)| rows.iter().map(move |&row| (row, weight)));
    let differences: Vec<f64> = match values {
        Values::Names { names, .. } => {
            let keys: Vec<_> = names.iter().map(|name| category_key(name)).collect();
            let mut of_category = HashMap::<_, f64>::new();
            for (row, weight) in weighted_rows {
                *of_category.entry(values.code(row).map(|code| &keys[code])).or_default() += weight;
            }
            of_category.into_values().collect()
        }
        Values::Numbers(numbers) => {
            let mut sorted: Vec<_> = weighted_rows.map(|(row, weight)| (numbers[row], weight)).collect();
            sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut below = 0.0;
            let add_run = |run: &[(f64, f64)]| {
                below += run.iter().map(|(_, weight)| weight).sum::<f64>();
                below
            };
            sorted.chunk_by(|a, b| a.0.total_cmp(&b.0).is_eq()).map(add_run).collect()
        }
    };
    let gap = differences.iter().fold(0.0, |gap, difference| difference.abs().max(gap));
    let by_chance = ((weights[0] - weights[1]) * (2.0 * tests as f64 / FALSE_ALARM_RATE).ln() / 2.0).sqrt();
    gap > by_chance.max(least_gap)
}
