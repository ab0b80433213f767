//! Reading cells that come from no file, such as those of a web request or the strings of a data frame.

use std::collections::HashSet;

use serde_json::Value;

use super::cell::{Marks, Reading, trim};
use super::columns::{Builder, Column, Values};
use super::date::{DateNumber, parse_date};
use super::error::FrameError;
use super::guess::seldom_repeats;
use super::series::Series;
use super::{Decimal, Format, Kind, Notation, Request};

impl Column {
    /// Reads JSON values as a column of a known kind, such as one that a model was trained on.
    ///
    /// Strings are read as the cells of a file are. Each value is read by itself, so no row depends on another. A value
    /// that is not of the kind, or is a date whose order `notation` does not settle, is
    /// [`unreadable`](Self::unreadable).
    pub fn from_json<'a>(
        name: &str,
        kind: Kind,
        notation: Notation,
        format: &Format,
        values: impl IntoIterator<Item = &'a Value>,
    ) -> Self {
        let marks = Marks::new(format);
        let request = Request { column: 0, kind, notation, keeps_spellings: true, date_number: None };
        let mut builder = Builder::new(request, 0);
        for value in values {
            builder.request = request;
            match value {
                Value::Null => builder.push("", &marks),
                Value::Array(_) | Value::Object(_) => builder.push_unreadable(&value.to_string()),
                Value::String(text) => {
                    let is_unsettled = kind == Kind::Date && notation.date_order.is_none();
                    if is_unsettled && matches!(parse_date(trim(text)), Some(Reading::Either(..))) {
                        builder.push_unreadable(text);
                    } else {
                        builder.push(trim(text), &marks);
                    }
                }
                Value::Bool(_) | Value::Number(_) => {
                    builder.request.notation.decimal = Some(Decimal::Point);
                    builder.request.date_number =
                        value.as_f64().and_then(|number| DateNumber::of_range(number, number));
                    builder.push(&value.to_string(), &marks);
                }
            }
        }
        builder.into_column(name)
    }
}

impl Series {
    /// Makes a column from strings whose kind is not known.
    ///
    /// They are dates if all can be read as dates. Otherwise they are categories, unless they seldom repeat. Those are
    /// numbers if all can be read as numbers, and else text.
    pub fn strings<S: AsRef<str>>(name: impl Into<String>, cells: &[Option<S>]) -> Self {
        let cells = || cells.iter().map(|cell| cell.as_ref().map(S::as_ref));
        let texts = Self::texts(name, cells());
        let read_as = |kind| texts.parsed(kind, Notation::default(), &Format::default()).ok();
        let distinct = cells().flatten().collect::<HashSet<_>>().len();
        if let Some(dates) = read_as(Kind::Date).filter(Self::has_numbers) {
            dates
        } else if seldom_repeats(distinct, cells().flatten().count()) {
            read_as(Kind::Number).unwrap_or(texts)
        } else {
            Self::categories(texts.name, cells())
        }
    }

    fn has_numbers(&self) -> bool {
        (0..self.rows()).any(|row| !self.values.number(row).is_nan())
    }

    /// The categories that a file of this format would take for missing values, such as `NA`.
    pub fn categories_like_missing(&self, format: &Format) -> Vec<String> {
        let (Values::Names { names, .. }, Kind::Category) = (&self.values, self.kind) else { return Vec::new() };
        let marks = Marks::new(format);
        names.iter().filter(|name| marks.is_missing(name)).cloned().collect()
    }

    /// Reads the column as the cells of a file are read. Strings become numbers, dates or times if that is the `kind`,
    /// and the format's marks become missing values. Any other change of kind is left to [`as_kind`](Self::as_kind).
    pub fn parsed(&self, kind: Kind, notation: Notation, format: &Format) -> Result<Self, FrameError> {
        let marks = Marks::new(format);
        let (names, codes) = match (&self.values, kind) {
            (Values::Names { names, codes }, Kind::Number | Kind::Date | Kind::Time) => (names, codes),
            (Values::Names { .. }, Kind::Category) => {
                let cells =
                    (0..self.rows()).map(|row| self.values.name(row).filter(|name| !marks.is_missing(trim(name))));
                return Ok(Self::categories(&self.name, cells));
            }
            (Values::Numbers(numbers), Kind::Number | Kind::Category) if self.kind == Kind::Number => {
                let numbers = numbers.iter().map(|&number| (!marks.is_declared_number(number)).then_some(number));
                return Ok(Self::numbers(&self.name, numbers));
            }
            _ => return Ok(self.clone()),
        };
        let distinct: Vec<_> = names.iter().map(|name| Value::from(name.as_str())).collect();
        let read = Column::from_json(&self.name, kind, notation, format, &distinct);
        if let Some((_, value)) = read.unreadable.first() {
            return Err(FrameError::Unreadable { column: self.name.clone(), value: value.clone(), wanted: kind });
        }
        let numbers = codes.iter().map(|code| code.map(|code| read.values.number(code as usize)));
        Ok(Self { kind, ..Self::numbers(&self.name, numbers) })
    }
}
