//! What one pass over a column finds, in bounded memory.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::cell::{Marks, Reading};
use super::date::{parse_date, parse_time};
use super::number::parse_number;
use super::{MAX_CATEGORIES, category_key};

/// How many cells are of some sort, and the first of them with its line.
#[derive(Debug, Clone, Default)]
pub(super) struct Seen {
    pub count: usize,
    pub first: Option<(usize, String)>,
}

impl Seen {
    fn add(&mut self, line: usize, cell: &str) {
        self.count += 1;
        self.first.get_or_insert_with(|| (line, cell.into()));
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
    pub text: Seen,
    pub words: usize,
    /// The cells of text that begin as a number does, such as "12 kg" or "<5".
    pub nearly_numbers: usize,
    /// The numbers with a per cent sign, and those without that are not 0.
    pub percents: Seen,
    pub not_percents: Seen,
    pub fractions: bool,
    /// Hashes of the distinct values, until there are more than [`MAX_CATEGORIES`].
    distinct: HashSet<u64>,
    /// The cells that went into `distinct`, and the range of the numbers among them.
    pub counted: usize,
    pub range: Option<(f64, f64)>,
}

impl Survey {
    pub(super) fn add(&mut self, cell: &str, line: usize, marks: &Marks) {
        if marks.is_missing(cell) {
            self.missing.count += 1;
            if !cell.is_empty() {
                self.missing.first.get_or_insert_with(|| (line, cell.into()));
            }
            return;
        }
        let number = parse_number(cell);
        if let Some(number) = number {
            self.numbers.add(number, line, cell);
            if cell.contains('%') {
                self.percents.add(line, cell);
            } else if number.any() != 0.0 {
                self.not_percents.add(line, cell);
            }
            self.fractions = self.fractions || number.any().fract() != 0.0;
        } else if marks.is_missing_among_numbers(cell) {
            // Missing among numbers, and a value among categories: it says nothing of the kind.
        } else if let Some(date) = parse_date(cell) {
            self.dates.add(date, line, cell);
        } else if parse_time(cell).is_some() {
            self.times.add(line, cell);
        } else {
            self.text.add(line, cell);
            let unsigned = cell.trim_start_matches(['<', '>', '~', '≤', '≥', '-', ' ']);
            let rest = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || ".,:".contains(c));
            self.nearly_numbers += usize::from(
                rest.len() < unsigned.len() && rest.len() < 8 && !rest.contains(|c: char| c.is_ascii_digit()),
            );
            self.words += cell.split_whitespace().count();
        }
        if self.distinct.len() <= MAX_CATEGORIES {
            let hasher = BuildHasherDefault::<DefaultHasher>::default();
            let number = number.map(Reading::any);
            self.distinct.insert(number.map_or_else(|| hasher.hash_one(category_key(cell)), f64::to_bits));
            self.counted += 1;
            if let Some(number) = number {
                self.range =
                    Some(self.range.map_or((number, number), |(low, high)| (low.min(number), high.max(number))));
            }
        }
    }

    /// The number of distinct values, or one more than [`MAX_CATEGORIES`].
    pub(super) fn distinct(&self) -> usize {
        self.distinct.len()
    }

    /// The cells that hold a value of any sort.
    pub(super) fn values(&self) -> usize {
        self.numbers.all.count + self.dates.all.count + self.times.count + self.text.count
    }
}
