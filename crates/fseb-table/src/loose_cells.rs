//! Reading cells that come from no file, such as those of a web request or the columns of a data frame.

use std::collections::HashMap;

use serde_json::value::RawValue;

use super::cell::{Cell, CellType, Marks, trim};
use super::columns::{Builder, Column, Values};
use super::date::{DateNumber, parse_date};
use super::error::FrameError;
use super::guess::{Guess, Unused};
use super::json_object::cell_of;
use super::reading::Reading;
use super::series::Series;
use super::survey::Survey;
use super::{Format, Kind, Notation, Request};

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
        values: impl IntoIterator<Item = &'a RawValue>,
    ) -> Self {
        let marks = Marks::new(format);
        let mut builder = Builder::new(Request::new(0, kind, notation).keeping_spellings(), 0);
        for value in values {
            match cell_of(value) {
                Some((text, stored_as)) => push_alone(&mut builder, Cell { text: trim(&text), stored_as }, &marks),
                None => builder.push_unreadable(value.get()),
            }
        }
        builder.into_column(name)
    }
}

/// Adds a cell, without regard to the others of its column.
fn push_alone(builder: &mut Builder, cell: Cell, marks: &Marks) {
    let request = &mut builder.request;
    if request.kind == Kind::Date {
        if request.notation.date_order.is_none() && matches!(parse_date(cell.text), Some(Reading::Either(..))) {
            return builder.push_unreadable(cell.text);
        }
        request.date_number = cell.number().and_then(|number| DateNumber::of_range(number.any(), number.any()));
    }
    builder.push(cell, marks);
}

impl Series {
    /// Gives a column the kind that it would be taken for in a file, and keeps the [`guess`](Self::guess).
    ///
    /// Text may become numbers, dates, times or categories, and whole numbers may become categories or dates. A column that
    /// is already of another kind keeps it.
    #[must_use]
    pub fn guessed(self, format: &Format) -> Self {
        let Some(survey) = self.survey(format) else { return self };
        let guess = Guess::of(&self.name, &survey);
        let is_text = matches!(guess.unused, Some(Unused::FreeText | Unused::Identifier));
        let series = match (self.kind, guess.kind) {
            (Kind::Category, _) => self,
            (Kind::Text, Kind::Category) if is_text => self,
            (Kind::Text, _) if guess.may_be_versions => self.to_categories(),
            (_, Kind::Category) => self.to_categories(),
            (_, kind) => {
                let mut notation = Notation::shown_by(&survey, kind);
                notation.utc_offset = notation.utc_offset.or((kind == Kind::Date && guess.unix_times).then_some(0));
                match self.parsed(kind, notation, format) {
                    Ok(parsed) => parsed,
                    Err(_) if 2 * guess.distinct <= self.rows() => self.to_categories(),
                    // The few cells that are not numbers or dates have made free text of it.
                    Err(_) => return self,
                }
            }
        };
        Self { guess: Some(guess), ..series }
    }

    /// Reads a column of text as this kind, in the notation that its cells show.
    pub fn read_as(&self, kind: Kind, format: &Format) -> Result<Self, FrameError> {
        match self.survey(format).filter(|_| self.kind != Kind::Number) {
            Some(survey) => self.parsed(kind, Notation::shown_by(&survey, kind), format),
            None => Ok(self.clone()),
        }
    }

    /// Surveys a column of names or of whole numbers. Any other leaves nothing to guess.
    fn survey(&self, format: &Format) -> Option<Survey> {
        let marks = Marks::new(format);
        let mut survey = Survey::default();
        match &self.values {
            Values::Names { .. } => {
                for row in 0..self.rows() {
                    survey.add(Cell::string(trim(self.values.name(row).unwrap_or_default())), row, &marks);
                }
            }
            Values::Numbers(numbers) => {
                let are_whole = numbers.iter().all(|number| number.is_nan() || number.fract() == 0.0);
                if self.kind != Kind::Number || self.notation.is_duration || !are_whole {
                    return None;
                }
                for (row, number) in numbers.iter().enumerate() {
                    survey.add(Cell { text: &number.to_string(), stored_as: CellType::Float }, row, &marks);
                }
            }
        }
        Some(survey)
    }

    /// The categories that a file of this format would take for missing values, such as `NA`.
    pub fn categories_like_missing(&self, format: &Format) -> Vec<String> {
        let (Values::Names { names, .. }, Kind::Category) = (&self.values, self.kind) else { return Vec::new() };
        let marks = Marks::new(format);
        names.iter().filter(|name| marks.is_missing(name)).cloned().collect()
    }

    /// Reads the column as the cells of a file are read. Strings become numbers, dates or times if that is the `kind`, numbers
    /// become dates, and the format's marks become missing values. Any other change of kind is left to
    /// [`as_kind`](Self::as_kind).
    pub fn parsed(&self, kind: Kind, notation: Notation, format: &Format) -> Result<Self, FrameError> {
        let (series, unreadable) = self.parsed_or_listed(kind, notation, format);
        match unreadable.into_iter().next() {
            Some((_, value)) => Err(FrameError::Unreadable { column: self.name.clone(), value, wanted: kind }),
            None => Ok(series),
        }
    }

    /// Takes the column as one of a known kind, such as one that a model was trained on. With a `format`, it is first
    /// [`parsed`](Self::parsed), and the cells that cannot be read are listed in the result.
    pub fn to_column(&self, kind: Kind, notation: Notation, format: Option<&Format>) -> Result<Column, FrameError> {
        let parsed = format.map(|format| self.parsed_or_listed(kind, notation, format));
        let (series, unreadable) = parsed.unwrap_or_else(|| (self.clone(), Vec::new()));
        let Self { name, values, .. } = if series.kind == kind { series } else { series.as_kind(kind)?.into_owned() };
        Ok(Column { name, values, unreadable })
    }

    /// Also returns the row and the text of each cell that cannot be read, which becomes a missing value.
    fn parsed_or_listed(&self, kind: Kind, notation: Notation, format: &Format) -> (Self, Vec<(usize, String)>) {
        let marks = Marks::new(format);
        let mut builder = Builder::new(Request::new(0, kind, notation), 0);
        let codes = match (&self.values, kind) {
            (Values::Names { names, codes }, Kind::Number | Kind::Date | Kind::Time) => {
                names.iter().for_each(|name| push_alone(&mut builder, Cell::string(trim(name)), &marks));
                codes.clone()
            }
            (Values::Numbers(numbers), Kind::Date) if self.kind == Kind::Number => {
                let [low, high] = [f64::min, f64::max].map(|pick| numbers.iter().copied().fold(f64::NAN, pick));
                builder.request.date_number = DateNumber::of_range(low, high);
                for number in numbers {
                    builder.push(Cell { text: &number.to_string(), stored_as: CellType::Float }, &marks);
                }
                (0..numbers.len() as u32).map(Some).collect()
            }
            (Values::Names { .. }, Kind::Category) => {
                let cells =
                    (0..self.rows()).map(|row| self.values.name(row).filter(|name| !marks.is_missing(trim(name))));
                return (Self::categories(&self.name, cells), Vec::new());
            }
            (Values::Numbers(numbers), Kind::Number | Kind::Category) if self.kind == Kind::Number => {
                let numbers = numbers.iter().map(|&number| (!marks.is_declared_number(number)).then_some(number));
                return (Self { notation: self.notation, ..Self::numbers(&self.name, numbers) }, Vec::new());
            }
            _ => return (self.clone(), Vec::new()),
        };
        let read = builder.into_column(&self.name);
        let text_of_code: HashMap<_, _> = read.unreadable.iter().map(|(code, text)| (*code, text)).collect();
        let unreadable_in = |row: usize| Some((row, text_of_code.get(&(codes[row]? as usize))?.to_string()));
        let unreadable = (0..codes.len()).filter_map(unreadable_in).collect();
        let numbers = codes.iter().map(|code| code.map(|code| read.values.number(code as usize)));
        (Self { kind, notation, ..Self::numbers(&self.name, numbers) }, unreadable)
    }
}
