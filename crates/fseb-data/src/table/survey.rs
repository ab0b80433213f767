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
    /// Cells such as "-", which are missing among numbers and a value among categories.
    pub dashes: usize,
    pub numbers: Readings,
    pub dates: Readings,
    pub times: Seen,
    pub text: Seen,
    pub words: usize,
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
            self.fractions = self.fractions || number.any().fract() != 0.0;
        } else if marks.is_missing_among_numbers(cell) {
            self.dashes += 1;
        } else if let Some(date) = parse_date(cell) {
            self.dates.add(date, line, cell);
        } else if parse_time(cell).is_some() {
            self.times.add(line, cell);
        } else {
            self.text.add(line, cell);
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
