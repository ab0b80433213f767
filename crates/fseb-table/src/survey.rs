//! What one pass over a column finds, in bounded memory.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::MAX_CATEGORIES;
use super::body::Body;
use super::category::{parse_boolean, spelling_key};
use super::cell::{Cell, CellType, Marks};
use super::date::{DateNumber, looks_like_date, parse_date, parse_time, utc_offset};
use super::duration::parse_duration;
use super::error::{Problem, shortened};
use super::header::Header;
use super::reading::Reading;
use super::record::take_batch;
use super::swelling::check_rows;

/// About this many cells are surveyed at a time.
const BATCH_CELLS: usize = 1 << 15;
/// A float holds any whole number of this many digits exactly.
const EXACT_DIGITS: usize = 15;
/// The spellings of a column's numbers are counted while there are at most this many.
const MOST_SPELLINGS: usize = 500;
/// With more spellings than this, only the target can show that numbers are versions.
const MOST_PLAIN_VERSIONS: usize = 100;

/// How many cells are of some sort, and the first of them with its line.
#[derive(Debug, Clone, Default)]
pub(super) struct Seen {
    pub count: usize,
    pub first: Option<(usize, String)>,
}

impl Seen {
    #[inline]
    fn add(&mut self, line: usize, cell: &str) {
        if self.count == 0 {
            self.first = Some((line, shortened(cell)));
        }
        self.count += 1;
    }
}

/// The cells that read as numbers, or as dates, by the conventions that read them.
#[derive(Debug, Clone, Default)]
pub(super) struct Readings {
    pub all: Seen,
    pub only_first: Seen,
    pub only_second: Seen,
    pub either: Seen,
}

impl Readings {
    #[inline]
    fn add(&mut self, reading: Reading, line: usize, cell: &str) {
        self.all.add(line, cell);
        match reading {
            Reading::Same(_) => {}
            Reading::OnlyFirst(_) => self.only_first.add(line, cell),
            Reading::OnlySecond(_) => self.only_second.add(line, cell),
            Reading::Either(..) => self.either.add(line, cell),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Survey {
    pub missing: Seen,
    pub numbers: Readings,
    pub dates: Readings,
    pub times: Seen,
    /// The lengths of time that are written as text, but not as a time of day is.
    pub durations: Seen,
    /// The cells that the file stores as lengths of time.
    pub stored_durations: Seen,
    pub text: Seen,
    /// The whole numbers that 64 bits hold, and that would be written again as they are.
    pub exact_integers: usize,
    /// The cells that the file stores as floats, and as booleans.
    pub stored_floats: usize,
    pub stored_booleans: usize,
    /// Whether some number is no whole minute when it counts milliseconds.
    pub splits_minutes: bool,
    /// Whether some number is no whole minute when it counts seconds.
    pub splits_minutes_as_seconds: bool,
    /// Whether some number does not spell a date as 20240305 does.
    pub has_other_than_packed_dates: bool,
    pub words: usize,
    /// The cells of text that begin as a number does, such as "12 kg" or "<5".
    pub nearly_numbers: usize,
    /// The numbers with a per cent sign, and those without that are not 0.
    pub percents: Seen,
    pub not_percents: Seen,
    pub fractions: bool,
    /// The cells of text that are `true` or `false`.
    pub booleans: usize,
    /// The cells of text that may be dates in a spelling that is not read.
    pub nearly_dates: usize,
    /// The cells of text that are e-mail addresses, and those that are UUIDs or other long hexadecimal numbers.
    pub addresses: usize,
    pub hashes: usize,
    /// The distinct offsets from UTC, in minutes.
    pub utc_offsets: Vec<i16>,
    /// The numbers that are nothing but digits.
    pub plain_digits: usize,
    /// Those of them that a number cannot stand for, since they begin with a zero or are too long.
    pub like_codes: usize,
    /// How often each spelling of a number is there, until there are too many.
    pub spellings: BTreeMap<String, usize>,
    /// The least and the greatest of all numbers.
    pub range: Option<(f64, f64)>,
    /// Hashes of the distinct values, until there are more than [`MAX_CATEGORIES`].
    distinct: HashSet<u64>,
    /// The cells that went into `distinct`, and the range of the numbers among them.
    pub counted: usize,
    pub counted_range: Option<(f64, f64)>,
}

impl Survey {
    pub(super) fn add(&mut self, typed: Cell, line: usize, marks: &Marks) {
        let cell = typed.text;
        if marks.is_missing(cell) {
            self.missing.count += 1;
            if !cell.is_empty() {
                self.missing.first.get_or_insert_with(|| (line, cell.into()));
            }
            return;
        }
        let number = typed.number();
        if let Some(number) = number {
            self.add_number(number, line, typed);
        } else if typed.stored_as == CellType::Duration {
            self.stored_durations.add(line, cell);
        } else if marks.is_missing_among_numbers(cell) {
            // Missing among numbers, and a value among categories: it says nothing of the kind.
        } else if let Some(date) = parse_date(cell) {
            self.dates.add(date, line, cell);
            self.add_offset(cell);
        } else if parse_time(cell).is_some() {
            self.times.add(line, cell);
            self.add_offset(cell);
        } else if parse_duration(cell).is_some() {
            self.durations.add(line, cell);
        } else {
            self.stored_booleans += usize::from(typed.stored_as == CellType::Boolean);
            self.text.add(line, cell);
            let unsigned = cell.trim_start_matches(['<', '>', '~', '≤', '≥', '-', ' ']);
            let rest = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || ".,:".contains(c));
            self.nearly_numbers += usize::from(
                rest.len() < unsigned.len() && rest.len() < 8 && !rest.contains(|c: char| c.is_ascii_digit()),
            );
            self.booleans += usize::from(parse_boolean(cell).is_some());
            self.nearly_dates += usize::from(looks_like_date(cell));
            let is_address =
                cell.split_once('@').is_some_and(|(_, domain)| domain.contains('.')) && !cell.contains(' ');
            self.addresses += usize::from(is_address);
            self.hashes += usize::from(cell.len() >= 24 && cell.chars().all(|c| c.is_ascii_hexdigit() || c == '-'));
            self.words += count_words(cell);
        }
        if self.distinct.len() <= MAX_CATEGORIES {
            let hasher = BuildHasherDefault::<DefaultHasher>::default();
            let number = number.map(Reading::any);
            let exact_number = number.filter(|_| !is_too_long(cell));
            self.distinct.insert(exact_number.map_or_else(|| hasher.hash_one(spelling_key(cell)), f64::to_bits));
            self.counted += 1;
            self.counted_range = self.range;
        }
    }

    fn add_number(&mut self, reading: Reading, line: usize, typed: Cell) {
        let cell = typed.text;
        let number = reading.any();
        self.numbers.add(reading, line, cell);
        if !cell.ends_with(|c: char| c.is_ascii_digit()) && cell.contains('%') {
            self.percents.add(line, cell);
        } else if number != 0.0 {
            self.not_percents.add(line, cell);
        }
        self.fractions = self.fractions || number.fract() != 0.0;
        let (low, high) = self.range.unwrap_or((number, number));
        self.range = Some((low.min(number), high.max(number)));

        self.splits_minutes = self.splits_minutes || number % 60_000.0 != 0.0;
        self.splits_minutes_as_seconds = self.splits_minutes_as_seconds || number % 60.0 != 0.0;
        self.has_other_than_packed_dates = self.has_other_than_packed_dates || !DateNumber::is_packed(number);
        self.stored_floats += usize::from(typed.stored_as == CellType::Float);
        self.exact_integers += usize::from(typed.stored_as != CellType::String && is_exact_integer(cell));

        let is_digits = !self.fractions && (cell.bytes().all(|byte| byte.is_ascii_digit()) || is_too_long(cell));
        if is_digits && typed.stored_as != CellType::Float {
            self.plain_digits += 1;
            self.like_codes += usize::from(cell.len() > 1 && cell.starts_with('0') || is_too_long(cell));
        }
        if self.spellings.len() <= MOST_SPELLINGS {
            match self.spellings.get_mut(cell) {
                Some(count) => *count += 1,
                None => drop(self.spellings.insert(cell.into(), 1)),
            }
        }
    }

    fn add_offset(&mut self, cell: &str) {
        if let Some(offset) = utc_offset(cell).filter(|offset| !self.utc_offsets.contains(offset)) {
            self.utc_offsets.push(offset);
        }
    }

    /// Whether the numbers may be versions, among which 3.1 and 3.10 are both usual. Prices in two styles look the same.
    pub(super) fn may_be_versions(&self) -> bool {
        let is_version = |text: &str| {
            let is_count = |part: &str| part.parse::<u16>().is_ok_and(|count| count.to_string() == part);
            text.split_once('.').is_some_and(|(major, minor)| is_count(major) && is_count(minor))
        };
        let is_usual = |text: &str| self.spellings.get(text).is_some_and(|&count| count >= 3);
        self.numbers.all.count == self.values()
            && self.spellings.len() <= MOST_SPELLINGS
            && self.spellings.keys().all(|text| is_version(text))
            && self.spellings.keys().any(|text| is_usual(text) && is_usual(&format!("{text}0")))
    }

    /// Whether the spellings alone show that the numbers are versions.
    pub(super) fn has_versions(&self) -> bool {
        // A version 3.50 comes after many others such as 3.41. A price of 3.50 needs none.
        let minors = || self.spellings.keys().filter_map(|text| text.split_once('.')?.1.parse::<u16>().ok());
        let counts_up = minors().all(|minor| minor <= 20) || minors().any(|minor| minor > 10 && minor % 5 != 0);
        self.spellings.len() <= MOST_PLAIN_VERSIONS && self.may_be_versions() && counts_up
    }

    /// The cells that are lengths of time. Beside those, what looks like a time of day is one too.
    pub(super) fn lengths_of_time(&self) -> usize {
        match self.durations.count + self.stored_durations.count {
            0 => 0,
            count => count + self.times.count,
        }
    }

    /// The number of distinct values, or one more than [`MAX_CATEGORIES`].
    pub(super) fn distinct(&self) -> usize {
        self.distinct.len()
    }

    /// The cells that hold a value of any sort.
    pub(super) fn values(&self) -> usize {
        let of_time = self.dates.all.count + self.times.count + self.durations.count + self.stored_durations.count;
        self.numbers.all.count + of_time + self.text.count
    }
}

/// Surveys each column of these rows, and counts them. The next rows are read while the last ones are surveyed.
pub(super) fn survey_rows(
    rows: &mut Body,
    header: &Header,
    marks: &Marks,
    file_bytes: u64,
) -> Result<(Vec<Survey>, usize), Problem> {
    let mut surveys = vec![Survey::default(); header.columns.len()];
    let mut count = 0;
    let batch_rows = BATCH_CELLS.div_ceil(header.columns.len().max(1));
    let mut read_batch = || take_batch(rows, batch_rows);
    let mut batch = read_batch()?;
    while !batch.is_empty() {
        let survey_batch = || {
            for record in &batch {
                for (survey, (_, place)) in surveys.iter_mut().zip(&header.columns) {
                    survey.add(record.typed_cell(*place), record.line, marks);
                }
            }
        };
        count += batch.len();
        check_rows(count as u64, file_bytes)?;
        batch = rayon::join(&mut read_batch, survey_batch).0?;
    }
    Ok((surveys, count))
}

/// Whether a cell is a whole number that a float would round.
fn is_too_long(cell: &str) -> bool {
    let digits = cell.strip_prefix('-').unwrap_or(cell);
    digits.len() > EXACT_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_exact_integer(cell: &str) -> bool {
    let has_plain_start = cell == "0" || !cell.strip_prefix('-').unwrap_or(cell).starts_with(['0', '+']);
    has_plain_start && cell.parse::<i64>().is_ok()
}

/// Counts the words of a cell. In a script without spaces, three letters count as one.
fn count_words(cell: &str) -> usize {
    // These are Thai, Lao, Tibetan, Burmese, Khmer, the Japanese syllables and the Chinese characters.
    let is_unspaced = |character: &char| matches!(character, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}');
    let unspaced = if cell.is_ascii() { 0 } else { cell.chars().filter(is_unspaced).count() };
    cell.split_whitespace().count().max(unspaced / 3)
}
