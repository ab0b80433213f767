//! Columns in memory.

use std::collections::HashMap;

use super::cell::Marks;
use super::date::{parse_date, parse_time};
use super::number::parse_number;
use super::{DateOrder, Decimal, Kind, Request, category_key};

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

impl Values {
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
    request: Request,
    known: HashMap<String, u32>,
    pub values: Values,
}

impl Builder {
    pub(super) fn new(request: Request, rows: usize) -> Self {
        let values = match request.kind {
            Kind::Category | Kind::Text => Values::Names { names: Vec::new(), codes: Vec::with_capacity(rows) },
            Kind::Number | Kind::Date | Kind::Time => Values::Numbers(Vec::with_capacity(rows)),
        };
        Self { request, known: HashMap::new(), values }
    }

    pub(super) fn push(&mut self, cell: &str, marks: &Marks) {
        let Request { kind, notation, .. } = self.request;
        let cell = Some(cell).filter(|cell| kind == Kind::Text || !marks.is_missing(cell));
        match &mut self.values {
            Values::Numbers(numbers) => {
                let value = cell.and_then(|cell| match kind {
                    Kind::Date => Some(parse_date(cell)?.value(notation.date_order == Some(DateOrder::MonthFirst))),
                    Kind::Time => parse_time(cell),
                    _ => Some(parse_number(cell)?.value(notation.decimal == Some(Decimal::Comma))),
                });
                numbers.push(value.unwrap_or(f64::NAN));
            }
            Values::Names { names, codes } => codes.push(cell.map(|cell| {
                let key = if kind == Kind::Text { cell.into() } else { category_key(cell) };
                *self.known.entry(key).or_insert_with(|| {
                    names.push(cell.into());
                    names.len() as u32 - 1
                })
            })),
        }
    }
}
