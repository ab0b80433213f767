//! What a column is for, from its name and its survey.

use std::fmt;

use super::date::DateNumber;
use super::survey::Survey;
use super::{Kind, MAX_CATEGORIES, TableFile};

/// Says which dates can be read.
pub const DATE_SPELLINGS: &str = "write them as 2024-03-05, 5.3.2024 or 3/5/2024, or with English names of months";

/// What a column seems to hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Guess {
    /// How its cells read. Dates that are [`whole_numbers`](Self::whole_numbers) need [`TableFile::request_known`].
    pub kind: Kind,
    /// Why a model could learn nothing from it, if so.
    pub unused: Option<Unused>,
    /// Its distinct values, counted up to one more than [`MAX_CATEGORIES`].
    pub distinct: usize,
    /// Whether it holds numbers that are all whole.
    pub whole_numbers: bool,
    /// Whether its cells are numbers that repeat and are spelt like codes, such as `007` or `3.10`.
    pub codes: bool,
    /// Whether it spells one number in two ways, as versions do with `1.3` and `1.30`.
    pub may_be_versions: bool,
    /// Whether its numbers could be Unix times, which [`TableFile::request_known`] reads as dates.
    pub unix_times: bool,
    /// Whether it seems to hold dates that cannot all be read.
    pub unreadable_dates: bool,
    /// Whether it holds many different sentences, even if they repeat as categories do.
    pub sentences: bool,
}

/// The type that holds every value of a column as the file has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StoredType {
    /// Whole numbers of 64 bits with a sign.
    Integer,
    /// Floats. Only a format that has types stores those.
    Float,
    /// True and false, likewise.
    Boolean,
    /// Any other column. A date or a time is in ISO 8601, if the file gives it a type.
    Text,
}

/// Why a column is of no use to a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unused {
    /// It has no values.
    Empty,
    /// It has one value.
    Constant,
    /// It names or numbers the rows.
    Identifier,
    /// It names the people or the things that the rows are of, each of which has few rows.
    Subject,
    /// It holds sentences or names that seldom repeat.
    FreeText,
    /// It holds numbers that seldom repeat, of which many have a unit or other text.
    NumbersWithText,
    /// It holds dates that seldom repeat, in a spelling that is not read.
    UnreadableDates,
}

impl fmt::Display for Unused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Empty => "it is empty",
            Self::Constant => "it is constant",
            Self::Identifier => "it identifies the row",
            Self::Subject => "it identifies whom or what the row is of",
            Self::FreeText => "it is free text",
            Self::UnreadableDates => return write!(f, "it looks like dates that cannot be read; {DATE_SPELLINGS}"),
            Self::NumbersWithText => "its numbers are mixed with text, such as units; to use it, keep only the numbers",
        })
    }
}

impl TableFile {
    /// What the column at this index seems to hold. A column of numbers or dates with a few other cells is still of
    /// that kind, so that [`request`](Self::request) reports those cells.
    ///
    /// # Panics
    ///
    /// If there is no such column.
    pub fn guess(&self, column: usize) -> Guess {
        Guess::of(&self.header.columns[column].0, &self.surveys[column])
    }

    /// The type in which to write the column at this index again.
    ///
    /// # Panics
    ///
    /// If there is no such column.
    pub fn stored_type(&self, column: usize) -> StoredType {
        let survey = &self.surveys[column];
        let filled = self.rows() - survey.missing.count;
        match filled {
            0 => StoredType::Text,
            _ if survey.stored_booleans == filled => StoredType::Boolean,
            _ if survey.stored_floats == 0 && survey.exact_integers == filled => StoredType::Integer,
            _ if survey.stored_floats > 0 && survey.numbers.all.count == filled && survey.like_codes == 0 => {
                if survey.stored_floats + survey.exact_integers >= filled {
                    StoredType::Float
                } else {
                    StoredType::Text
                }
            }
            _ => StoredType::Text,
        }
    }
}

impl Guess {
    pub(super) fn of(name: &str, survey: &Survey) -> Self {
        let (values, distinct) = (survey.values(), survey.distinct());
        let mostly = |count: usize| {
            let others = values - count;
            count > 0 && (others <= (values / 50).min(2) || distinct > 10 && 10 * others <= values)
        };
        let whole_numbers = survey.numbers.all.count == values && !survey.fractions;
        let seldom_repeats = seldom_repeats(distinct, survey.counted);
        let is_padded = survey.plain_digits == values && survey.like_codes > 0 && !seldom_repeats;
        let has_versions = survey.has_versions();
        let codes = is_padded || has_versions;
        let unix_times = whole_numbers && survey.range.is_some_and(|(low, high)| DateNumber::are_unix_times(low, high));
        let kind = match () {
            _ if has_versions || (is_padded && !fills_its_range(survey)) => Kind::Category,
            _ if whole_numbers && is_unix_time(name, survey) => Kind::Date,
            _ if whole_numbers && is_key(name) && distinct > 2 => Kind::Category,
            _ if whole_numbers && is_personal_number(name, survey) => Kind::Category,
            _ if whole_numbers && is_packed_date(name, survey) => Kind::Date,
            _ if mostly(survey.numbers.all.count) || mostly(survey.lengths_of_time()) => Kind::Number,
            _ if mostly(survey.dates.all.count) => Kind::Date,
            _ if mostly(survey.times.count) => Kind::Time,
            _ => Kind::Category,
        };
        let like_dates = survey.dates.all.count + survey.nearly_dates;
        let unreadable_dates = survey.nearly_dates > 0 && 10 * like_dates >= 9 * values;
        let numeric = survey.numbers.all.count + survey.nearly_numbers + survey.times.count;
        let unused = match kind {
            _ if distinct == 0 => Some(Unused::Empty),
            // A tick or a blank is a column of two values.
            _ if distinct == 1 && survey.missing.count == 0 => Some(Unused::Constant),
            Kind::Category if seldom_repeats && unreadable_dates => Some(Unused::UnreadableDates),
            Kind::Category if seldom_repeats && !whole_numbers && 10 * numeric >= 9 * values && !is_key(name) => {
                Some(Unused::NumbersWithText)
            }
            Kind::Category if seldom_repeats && survey.words >= 2 * values => Some(Unused::FreeText),
            Kind::Category if seldom_repeats => Some(Unused::Identifier),
            Kind::Category if names_subjects(name, survey) => Some(Unused::Subject),
            Kind::Number if !survey.fractions && survey.lengths_of_time() == 0 && numbers_rows(name, survey) => {
                Some(Unused::Identifier)
            }
            _ => None,
        };
        let sentences = kind == Kind::Category && distinct >= 30 && survey.words >= 4 * values;
        let may_be_versions = survey.may_be_versions();
        Self { sentences, kind, unused, distinct, whole_numbers, codes, may_be_versions, unix_times, unreadable_dates }
    }
}

/// Whether so many `values` have too many `distinct` ones to be categories.
fn seldom_repeats(distinct: usize, values: usize) -> bool {
    distinct > MAX_CATEGORIES || distinct >= 10 && 2 * distinct > values
}

/// The last word of a name such as `customer_id` or `PassengerId`, in lower case.
fn last_word(name: &str) -> String {
    let word = name.rsplit(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    let pairs = word.char_indices().skip(1).zip(word.chars());
    let start = pairs.filter(|((_, next), before)| before.is_lowercase() && next.is_uppercase()).last();
    word[start.map_or(0, |((start, _), _)| start)..].to_lowercase()
}

/// Whether numbers under this name are names, whose size means nothing.
fn is_key(name: &str) -> bool {
    last_word(name) == "id" || name.to_lowercase().starts_with("id_")
}

/// Whether long whole numbers are those of a telephone, an account or a document.
fn is_personal_number(name: &str, survey: &Survey) -> bool {
    let words = ["phone", "telephone", "tel", "mobile", "fax", "ssn", "passport", "mrn", "no", "nr", "number", "key"];
    words.contains(&last_word(name).as_str()) && survey.range.is_some_and(|(low, _)| low >= 1e6)
}

/// Whether categories are e-mail addresses, or are keys that each have too few rows to learn from.
fn names_subjects(name: &str, survey: &Survey) -> bool {
    let are_most = |count: usize| 2 * count > survey.values();
    let are_keys = is_key(name) || is_personal_number(name, survey) || are_most(survey.hashes);
    let have_few_rows = survey.distinct() >= 20 && survey.counted <= 10 * survey.distinct();
    are_keys && have_few_rows || are_most(survey.addresses) && survey.distinct() >= 10
}

/// Whether there are many whole numbers with few gaps between them, as padded measurements such as ages have.
fn fills_its_range(survey: &Survey) -> bool {
    let (low, high) = survey.counted_range.unwrap_or_default();
    survey.distinct() > 31 && high - low < 10.0 * survey.distinct() as f64
}

/// Whether whole numbers are dates such as 20240305.
fn is_packed_date(name: &str, survey: &Survey) -> bool {
    let is_named_so = ["date", "day", "datum"].contains(&last_word(name).as_str());
    survey.range.is_some() && !survey.has_other_than_packed_dates && (is_named_so || survey.distinct() >= 10)
}

/// Whether whole numbers are Unix times in seconds, or in milliseconds as pandas writes them in JSON. Their size alone does
/// not show that, so they must have the name of a date, or all be whole minutes.
fn is_unix_time(name: &str, survey: &Survey) -> bool {
    let is_named_so = ["at", "date", "datetime", "timestamp", "stamp", "ts", "created", "modified"]
        .contains(&last_word(name).as_str());
    let splits_minutes = match survey.range {
        Some((low, high)) if (1e11..5e12).contains(&high.max(-low)) => survey.splits_minutes,
        // These are the years from 1979 to 2049.
        Some((low, high)) if low > 3e8 && high < 2.5e9 => survey.splits_minutes_as_seconds,
        _ => return false,
    };
    is_named_so || !splits_minutes && survey.distinct() >= 10
}

/// Tells whether a name such as `week` or `day_index` may be that of a count of time. If so, it returns the number after which
/// a calendar would start that count again, or 0.
pub fn cycle_of_time_named(name: &str) -> Option<f64> {
    let endings = ["index", "idx", "number", "num", "no", "nr"];
    let lower_case = name.to_lowercase();
    let name = endings.iter().find_map(|ending| lower_case.strip_suffix(ending)).unwrap_or(name);
    match last_word(name).as_str() {
        "t" | "time" | "timestamp" | "timestep" | "date" | "period" | "step" | "year" | "yr" => Some(0.0),
        "quarter" => Some(4.0),
        "month" => Some(12.0),
        "week" => Some(53.0),
        "day" => Some(31.0),
        "hour" => Some(24.0),
        _ => None,
    }
}

/// Whether whole numbers never repeat, though their name or their narrow range says that measurements would.
fn numbers_rows(name: &str, survey: &Survey) -> bool {
    if cycle_of_time_named(name).is_some() {
        return false;
    }
    let named =
        ["", "index", "row", "no", "nr", "number", "key", "unnamed", "column"].contains(&last_word(name).as_str());
    let (count, (low, high)) = (survey.counted as f64, survey.counted_range.unwrap_or_default());
    let expected_repeats = count * (count - 1.0) / 2.0 / (high - low + 1.0);
    // Long numbers under a name such as `PID` are too sparse to repeat in any case.
    let is_long_key = name.len() <= 4 && name.ends_with("ID") && name != "PAID" && low >= 100_000.0;
    survey.distinct() == survey.counted && (expected_repeats > 8.0 || named && expected_repeats > 1.0 || is_long_key)
}
