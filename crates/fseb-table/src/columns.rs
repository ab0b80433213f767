//! Columns in memory.

use std::collections::HashMap;
use std::ops::Range;

use super::category::{category_key, parse_boolean, spelling_key};
use super::cell::{Cell, Marks};
use super::date::{parse_date, parse_time, utc_offset};
use super::duration::{SECONDS_A_DAY, parse_duration};
use super::error::shortened;
use super::{DateOrder, Decimal, Kind, Request};

/// Some rows of a file.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// The line of the file, or the row of the sheet, on which each row begins.
    pub lines: Vec<usize>,
    /// The columns, in the order in which they were asked for.
    pub columns: Vec<Column>,
}

/// A column of a [`Table`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Column {
    /// Its name in the file.
    pub name: String,
    /// One value for each row.
    pub values: Values,
    /// The row and the beginning of each cell that is not of the column's kind. See [`BadCells`](crate::BadCells).
    pub unreadable: Vec<(usize, String)>,
}

/// The values of a [`Column`].
#[derive(Debug, Clone, PartialEq)]
pub enum Values {
    /// Numbers, dates or times of day. A missing one is NaN.
    Numbers(Vec<f64>),
    /// Categories, or text.
    Names {
        /// The distinct values, in the order and the spelling in which they first appear.
        names: Vec<String>,
        /// The index of each row's name, unless it is missing.
        codes: Vec<Option<u32>>,
    },
}

impl Column {
    /// A copy of these rows.
    #[must_use]
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let unreadable = self.unreadable.iter().filter(|(row, _)| rows.contains(row));
        let unreadable = unreadable.map(|(row, text)| (row - rows.start, text.clone())).collect();
        Self { name: self.name.clone(), values: self.values.slice(rows), unreadable }
    }
}

impl Values {
    /// A copy of these rows, with only the names that they have.
    #[must_use]
    pub fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Self::Numbers(numbers) => Self::Numbers(numbers[rows].into()),
            Self::Names { names: all_names, codes } => {
                let mut names = Vec::new();
                let mut new_codes = HashMap::new();
                let mut recode = |code: u32| {
                    *new_codes.entry(code).or_insert_with(|| {
                        names.push(all_names[code as usize].clone());
                        names.len() as u32 - 1
                    })
                };
                let codes = codes[rows].iter().map(|code| code.map(&mut recode)).collect();
                Self::Names { names, codes }
            }
        }
    }

    /// The number in a row; NaN if there is none.
    pub fn number(&self, row: usize) -> f64 {
        match self {
            Self::Numbers(numbers) => numbers.get(row).copied().unwrap_or(f64::NAN),
            Self::Names { .. } => f64::NAN,
        }
    }

    /// The index of a row's name among the distinct names, if it has one.
    pub fn code(&self, row: usize) -> Option<usize> {
        match self {
            Self::Numbers(_) => None,
            Self::Names { codes, .. } => codes.get(row)?.map(|code| code as usize),
        }
    }

    /// A key that two rows of this column share exactly if they have the same value. A missing value has none.
    pub fn key(&self, row: usize) -> Option<u64> {
        match self {
            // Adding 0 turns −0 into 0.
            Self::Numbers(_) => Some(self.number(row) + 0.0).filter(|number| !number.is_nan()).map(f64::to_bits),
            Self::Names { .. } => self.code(row).map(|code| code as u64),
        }
    }

    /// The name in a row, if there is one.
    pub fn name(&self, row: usize) -> Option<&str> {
        match self {
            Self::Numbers(_) => None,
            Self::Names { names, codes } => names.get((*codes.get(row)?)? as usize).map(String::as_str),
        }
    }
}

/// Collects the cells of one request.
pub(super) struct Builder {
    pub request: Request,
    known: HashMap<String, u32>,
    values: Values,
    unreadable: Vec<(usize, String)>,
}

impl Builder {
    pub(super) fn new(request: Request, rows: usize) -> Self {
        let values = match request.kind {
            Kind::Category | Kind::Text => Values::Names { names: Vec::new(), codes: Vec::with_capacity(rows) },
            Kind::Number | Kind::Date | Kind::Time => Values::Numbers(Vec::with_capacity(rows)),
        };
        Self { request, known: HashMap::new(), values, unreadable: Vec::new() }
    }

    pub(super) fn push(&mut self, typed: Cell, marks: &Marks) {
        let request = &self.request;
        let cell = Some(typed.text).filter(|cell| request.kind == Kind::Text || !marks.is_missing(cell));
        match &mut self.values {
            Values::Numbers(numbers) => {
                let value = cell.and_then(|_| request.number(typed));
                if let Some(cell) = cell.filter(|cell| value.is_none() && !marks.is_missing_among_numbers(cell)) {
                    self.unreadable.push((numbers.len(), shortened(cell)));
                }
                numbers.push(value.unwrap_or(f64::NAN));
            }
            Values::Names { names, codes } => codes.push(cell.map(|cell| {
                let key = match request.kind {
                    Kind::Text => cell.into(),
                    _ if request.keeps_spellings => spelling_key(cell),
                    _ => category_key(cell),
                };
                *self.known.entry(key).or_insert_with(|| {
                    names.push(cell.into());
                    names.len() as u32 - 1
                })
            })),
        }
    }

    /// Adds a missing value in place of a cell that cannot be read.
    pub(super) fn push_unreadable(&mut self, cell: &str) {
        let row = match &mut self.values {
            Values::Numbers(numbers) => {
                numbers.push(f64::NAN);
                numbers.len() - 1
            }
            Values::Names { codes, .. } => {
                codes.push(None);
                codes.len() - 1
            }
        };
        self.unreadable.push((row, shortened(cell)));
    }

    pub(super) fn into_column(self, name: &str) -> Column {
        Column { name: name.into(), values: self.values, unreadable: self.unreadable }
    }
}

impl Request {
    /// The number, date or time in a cell.
    fn number(&self, typed: Cell) -> Option<f64> {
        let cell = typed.text;
        let number = || Some(typed.number()?.value(self.notation.decimal == Some(Decimal::Comma)));
        match self.kind {
            Kind::Date => match parse_date(cell) {
                Some(date) => {
                    let is_month_first = self.notation.date_order == Some(DateOrder::MonthFirst);
                    Some(self.in_own_zone(date.value(is_month_first), utc_offset(cell)))
                }
                None => {
                    let way = self.date_number?;
                    Some(self.in_own_zone(way.days(number()?)?, way.utc_offset()))
                }
            },
            Kind::Time => match typed.stored_seconds() {
                Some(seconds) => Some(seconds / SECONDS_A_DAY),
                None => Some(self.in_own_zone(parse_time(cell)?, utc_offset(cell)).rem_euclid(1.0)),
            },
            _ if self.notation.is_duration => {
                let seconds_of_unit = if self.counts_days { SECONDS_A_DAY } else { 1.0 };
                let on_clock = || Some((parse_time(cell)? * SECONDS_A_DAY).round());
                let plain = || Some(number()? * seconds_of_unit);
                typed.stored_seconds().or_else(|| parse_duration(cell)).or_else(plain).or_else(on_clock)
            }
            _ => number().or_else(|| typed.stored_seconds()).or_else(|| parse_boolean(cell).map(f64::from)),
        }
    }

    /// Converts the time on a clock with this offset to the offset of the notation, if both are known.
    fn in_own_zone(&self, days: f64, offset: Option<i16>) -> f64 {
        let Some((own, offset)) = self.notation.utc_offset.zip(offset) else { return days };
        // One instant must be one number, from whichever zone it comes.
        let milliseconds = (days * 86_400_000.0).round() + 60_000.0 * f64::from(own - offset);
        milliseconds / 86_400_000.0
    }
}
