//! Reading dates and times in ISO 8601, with the operators on text that ONNX has.

use crate::graph::Value;
use crate::proto::Attribute;
use crate::splitting::split;

const DATE: &str = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])";
const TIME: &str = r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?";
/// The days from the first of March of the year 0 to 1970-01-01.
const DAYS_BEFORE_EPOCH: f64 = 719_468.0;

/// What a vector of texts was read as.
pub(crate) struct Read<'g> {
    /// These are days since 1970-01-01, or for a time, the fraction of a day.
    pub days: Value<'g>,
    pub is_valid: Value<'g>,
}

/// Reads dates, each of which may have a time.
pub(crate) fn read_dates(texts: Value) -> Read {
    let (texts, is_well_formed) = matching(texts, &format!("{DATE}([T ]{TIME})?"), "1970-01-01");
    let [year, month, rest] = fields(texts, "-");
    let [rest, after_letter] = fields(rest, "T");
    let [day, after_space] = fields(rest, " ");
    let [year, month, day] = [year, month, day].map(number_in);

    let start = start_of_month(year, month);
    let is_in_month = !day.above(start_of_month(year, month + 1.0) - start);
    let time = fraction_of_day(after_letter.binary("StringConcat", after_space));
    Read { days: start + (day - 1.0) + time, is_valid: is_well_formed & is_in_month }
}

pub(crate) fn read_times(texts: Value) -> Read {
    let (texts, is_valid) = matching(texts, TIME, "");
    Read { days: fraction_of_day(texts), is_valid }
}

/// Replaces each text that does not match the pattern by the `substitute`, and says which did.
fn matching<'g>(texts: Value<'g>, pattern: &str, substitute: &str) -> (Value<'g>, Value<'g>) {
    let matches = texts.graph.apply("RegexFullMatch", &[texts], vec![Attribute::text("pattern", pattern)]);
    (matches.select(texts, texts.graph.texts(&[substitute])), matches.with_last_axis())
}

/// Splits each text into at most `COUNT` fields. Those that it lacks are empty.
fn fields<'g, const COUNT: usize>(texts: Value<'g>, delimiter: &str) -> [Value<'g>; COUNT] {
    let fields = split(texts, Some(delimiter), COUNT);
    std::array::from_fn(|field| fields[field])
}

/// An empty text is 0.
fn number_in(digits: Value) -> Value {
    digits.graph.texts(&["0"]).binary("StringConcat", digits).as_double().with_last_axis()
}

fn fraction_of_day(times: Value) -> Value {
    let [hours, minutes, seconds] = fields(times, ":").map(number_in);
    ((hours * 60.0 + minutes) * 60.0 + seconds) / 86_400.0
}

/// The days from 1970-01-01 to the first of a month, which may be the thirteenth of its year.
fn start_of_month<'g>(year: Value<'g>, month: Value<'g>) -> Value<'g> {
    // Years are counted from March, so that a leap day is the last of its year.
    let is_before_march = month.below(3.0).as_double();
    let year = year - is_before_march;
    let month = month + is_before_march * 12.0 - 3.0;
    let leap_days = (year / 4.0).floor() - (year / 100.0).floor() + (year / 400.0).floor();
    let days_before_month = ((month * 153.0 + 2.0) / 5.0).floor();
    year * 365.0 + leap_days + days_before_month - DAYS_BEFORE_EPOCH
}
