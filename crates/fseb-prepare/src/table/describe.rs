//! What the training rows say of each column: its scale, its cycles or its categories.

use fseb_inputs::{CategoryList, Coding, DAYS_IN_YEAR, Feature, Scale};
use fseb_message::{Message, counted, listed, message};
use fseb_table::{Kind, Values, category_key};
use ndarray::Array1;

use super::columns::InputColumn;
use super::missing_marks::warn_of_missing_marks;
use crate::log::Log;

/// At most this many categories of a column get an input of their own.
const MOST_COMMON_CATEGORIES: usize = 256;
/// The columns of a wider table than this are summed up in one note.
const MOST_COLUMNS_TOLD: usize = 12;
/// Quantiles are taken from about this many rows.
const QUANTILE_SAMPLE: usize = 50_000;
/// A number beyond this counts as infinite, and is left out of a column's scale.
const LARGEST_NUMBER: f64 = 1e100;

/// What was found in one column.
struct Description {
    coding: Coding,
    /// The number of rows that have a value.
    present: usize,
    /// Whether these are numbers that could be years.
    may_be_years: bool,
    in_words: Message,
}

/// What the log says of one column.
struct Note {
    text: Message,
    may_be_years: bool,
}

/// Describes columns from these rows, and says what it found. The numbers of each get about this many `knots` at most.
pub(crate) fn describe_columns(inputs: &[&InputColumn], rows: &[usize], knots: usize, log: &Log) -> Vec<Feature> {
    let (features, notes): (Vec<_>, Vec<_>) =
        inputs.iter().map(|input| describe_column(input, rows, knots, log)).unzip();
    if features.len() <= MOST_COLUMNS_TOLD {
        notes.into_iter().for_each(|note| log.note(note.text));
        return features;
    }
    let count = |is_counted: fn(&Feature) -> bool| features.iter().filter(|feature| is_counted(feature)).count();
    let years: Vec<_> =
        features.iter().zip(&notes).filter(|(_, note)| note.may_be_years).map(|(feature, _)| &feature.name).collect();
    if !years.is_empty() {
        log.note(message![listed(&years), ": ", advice_on_years()]);
    }
    log.note(format!(
        "the inputs are {} columns: {} of numbers, {} of categories and {} of dates; {} with missing values",
        features.len(),
        count(|feature| matches!(feature.coding, Coding::Number(_))),
        count(|feature| matches!(feature.coding, Coding::Category(_))),
        count(|feature| matches!(feature.coding, Coding::Date { .. })),
        count(|feature| feature.has_missing),
    ));
    notes.into_iter().for_each(|note| log.detail(note.text));
    features
}

/// Returns the column's description, and a note that says the same in words.
fn describe_column(input: &InputColumn, rows: &[usize], knots: usize, log: &Log) -> (Feature, Note) {
    let series = &input.series;
    let Description { coding, present, may_be_years, in_words } = match series.values() {
        Values::Numbers(numbers) => describe_numbers(input, rows.iter().map(|&row| numbers[row]).collect(), knots, log),
        Values::Names { names, codes } => describe_categories(names, rows.iter().filter_map(|&row| codes[row])),
    };
    let name = series.name();
    let missing = rows.len() - present;
    let text = if missing > 0 {
        message!["{name}: ", in_words, ", {missing} missing"]
    } else {
        message!["{name}: ", in_words]
    };
    (
        Feature {
            name: name.into(),
            kind: series.kind(),
            notation: series.notation(),
            has_missing: missing > 0,
            coding,
        },
        Note { text, may_be_years },
    )
}

fn advice_on_years() -> Message {
    message!["if they are years, ", Message::setting("date"), " lets later ones pass"]
}

fn describe_numbers(input: &InputColumn, mut values: Vec<f64>, knots: usize, log: &Log) -> Description {
    let name = input.series.name();
    let infinite = values.iter().filter(|value| value.abs() > LARGEST_NUMBER).count();
    if infinite > 0 {
        let count = counted(infinite, "value");
        log.warn(format!("{name} has {count} of infinite size, which the networks see as merely very large"));
    }
    // This drops the missing values too.
    values.retain(|value| value.abs() <= LARGEST_NUMBER);
    let present = values.len() + infinite;
    let mut sample: Vec<_> = values.iter().copied().step_by(values.len() / QUANTILE_SAMPLE + 1).collect();
    sample.sort_by(f64::total_cmp);
    let scale = scale_of(&values, &sample, knots);
    let has_fractions = sample.iter().any(|value| value.fract() != 0.0);

    if input.is_date {
        return describe_dates(input, scale, has_fractions, present);
    }
    warn_of_missing_marks(name, &sample, log);
    let [low, high] = scale.range;
    let may_be_years = low > 1900.0 && high < 2100.0 && !has_fractions;
    let hint = if may_be_years { message![" (", advice_on_years(), ")"] } else { Message::default() };
    let things = if input.series.notation().is_duration { "lengths of time, in seconds" } else { "numbers" };
    let in_words = message!["{things} from {low} to {high}", hint];
    Description { coding: Coding::Number(scale), present, may_be_years, in_words }
}

fn scale_of(values: &[f64], sorted_sample: &[f64], knots: usize) -> Scale {
    let low = values.iter().copied().reduce(f64::min).unwrap_or_default();
    let high = values.iter().copied().reduce(f64::max).unwrap_or_default();
    let values = ndarray::aview1(values);
    let std = if low < high { values.std(0.0).max(1e-150) } else { 1.0 };
    let mean = values.mean().unwrap_or_default();
    let mut scale = Scale { mean, std, range: [low, high], edges: Vec::new(), positions: [0.0; 2] };

    // A value that many rows share needs only one knot, and leaves the rest to the other values.
    let longest_run = (sorted_sample.len() / knots).max(1);
    let runs = sorted_sample.chunk_by(|a, b| a == b);
    let thinned: Vec<_> = runs.flat_map(|run| run.iter().take(longest_run)).collect();
    let last = thinned.len().saturating_sub(1);
    let quantiles = (0..=knots).filter_map(|knot| thinned.get(knot * last / knots));
    scale.edges = quantiles.map(|&&value| scale.standardise(value)).collect();
    scale.edges.dedup();
    let positions: Array1<f32> = sorted_sample.iter().map(|&value| scale.position(scale.standardise(value))).collect();
    scale.positions = positions.mean().map_or([0.0; 2], |mean| [mean, positions.std(0.0)]);
    scale
}

/// A cycle is used only if training went all the way round it. Otherwise it would later be met at a phase that training
/// never saw.
fn describe_dates(input: &InputColumn, scale: Scale, has_hours: bool, present: usize) -> Description {
    let kind = input.series.kind();
    let span = scale.range[1] - scale.range[0];
    let is_calendar_date = kind == Kind::Date;
    let mut cycles = Vec::new();
    let mut uses = vec!["their order"];
    let mut add_cycle = |period: f64, harmonics: u8, name| {
        cycles.extend((1..=harmonics).map(|harmonic| period / f64::from(harmonic)));
        uses.push(name);
    };
    if is_calendar_date && span > 0.95 * DAYS_IN_YEAR && !input.skips_year {
        add_cycle(DAYS_IN_YEAR, 2, "the time of year");
    }
    if is_calendar_date && span >= 14.0 {
        add_cycle(7.0, 3, "the weekday");
    }
    if is_calendar_date && has_hours && span >= 2.0 || kind == Kind::Time {
        add_cycle(1.0, 4, "the time of day");
    }
    let things = if kind == Kind::Time { "times" } else { "dates" };
    let in_words = format!("{things}, used for {}", uses.join(", "));
    Description { coding: Coding::Date { scale, cycles }, present, may_be_years: false, in_words: in_words.into() }
}

struct CategoryCount<'a> {
    name: &'a String,
    rows: usize,
}

fn describe_categories(names: &[String], codes: impl Iterator<Item = u32>) -> Description {
    let mut counts: Vec<_> = names.iter().map(|name| CategoryCount { name, rows: 0 }).collect();
    for code in codes {
        counts[code as usize].rows += 1;
    }
    counts.retain(|count| count.rows > 0);
    counts.sort_by_cached_key(|count| (std::cmp::Reverse(count.rows), category_key(count.name), count.name));
    let present = counts.iter().map(|count| count.rows).sum();
    let common = counts.iter().take(MOST_COMMON_CATEGORIES).filter(|count| count.rows > 2).count();
    // The share of rows whose category was seen once estimates how often an ordinary row brings a new one.
    let seen_once = counts.iter().filter(|count| count.rows == 1).count();
    let closed = seen_once <= 1 || 100 * seen_once <= present;

    let mut in_words = if counts.len() == 1 { "1 category".into() } else { format!("{} categories", counts.len()) };
    if common + 1 < counts.len() {
        in_words += &format!(", of which the {} rarest count as one", counts.len() - common);
    }
    if !closed {
        in_words += "; new ones are usual, so they are no reason to abstain";
    }
    let keys = counts.into_iter().map(|count| count.name.clone()).collect();
    let list = CategoryList { keys, common, closed, seen_once: seen_once as f64 / usize::max(present, 1) as f64 };
    Description { coding: Coding::Category(list.into()), present, may_be_years: false, in_words: in_words.into() }
}
