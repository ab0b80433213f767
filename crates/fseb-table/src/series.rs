//! One column of a table in memory.

use std::borrow::Cow;
use std::collections::HashMap;

use super::category::spelling_key;
use super::columns::Values;
use super::error::FrameError;
use super::guess::Guess;
use super::kind::Kind;
use super::request::Notation;

/// A column of a [`Frame`](crate::Frame): a name, a kind, and one value or none for each row.
#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) notation: Notation,
    pub(super) values: Values,
    pub(super) guess: Option<Guess>,
}

impl Series {
    fn new(name: String, kind: Kind, values: Values) -> Self {
        Self { name, kind, notation: Notation::default(), values, guess: None }
    }

    /// Makes a column of numbers. NaN and `None` are missing values.
    pub fn numbers(name: impl Into<String>, numbers: impl IntoIterator<Item: Into<Option<f64>>>) -> Self {
        let numbers = numbers.into_iter().map(|number| number.into().unwrap_or(f64::NAN)).collect();
        Self::new(name.into(), Kind::Number, Values::Numbers(numbers))
    }

    /// Makes a column of numbers that are lengths of time, from their seconds.
    pub fn durations(name: impl Into<String>, seconds: impl IntoIterator<Item: Into<Option<f64>>>) -> Self {
        Self { notation: Notation { is_duration: true, ..Notation::default() }, ..Self::numbers(name, seconds) }
    }

    /// Makes a column of dates, from days since 1970-01-01. The fraction of a day is its time.
    pub fn dates(name: impl Into<String>, days: impl IntoIterator<Item: Into<Option<f64>>>) -> Self {
        Self { kind: Kind::Date, ..Self::numbers(name, days) }
    }

    /// Makes a column of times of day, from fractions of a day.
    pub fn times(name: impl Into<String>, fractions: impl IntoIterator<Item: Into<Option<f64>>>) -> Self {
        Self { kind: Kind::Time, ..Self::numbers(name, fractions) }
    }

    /// Makes a column of categories. `None` and blank text are missing values. Spellings that differ in letter case stay
    /// apart, until [`merge_names`](Self::merge_names) joins them.
    pub fn categories<S: AsRef<str>>(name: impl Into<String>, cells: impl IntoIterator<Item = Option<S>>) -> Self {
        let mut names = Vec::new();
        let mut code_of_key = HashMap::new();
        let mut code_of = |cell: &str| {
            *code_of_key.entry(spelling_key(cell)).or_insert_with(|| {
                names.push(cell.to_owned());
                names.len() as u32 - 1
            })
        };
        let mut codes = Vec::new();
        for cell in cells {
            let text = cell.as_ref().map(|cell| cell.as_ref().trim());
            codes.push(text.filter(|text| !text.is_empty()).map(&mut code_of));
        }
        Self::new(name.into(), Kind::Category, Values::Names { names, codes })
    }

    /// Makes a column of free text. `None` is an empty text.
    pub fn texts<S: Into<String>>(name: impl Into<String>, cells: impl IntoIterator<Item = Option<S>>) -> Self {
        let mut names = Vec::new();
        let mut code_of_text = HashMap::new();
        let mut code_of = |text: String| {
            *code_of_text.entry(text).or_insert_with_key(|text| {
                names.push(text.clone());
                names.len() as u32 - 1
            })
        };
        let codes = cells.into_iter().map(|cell| Some(code_of(cell.map(Into::into).unwrap_or_default()))).collect();
        Self::new(name.into(), Kind::Text, Values::Names { names, codes })
    }

    /// The name of the column.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What its values are.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// How its values were written, if they were read from a file.
    pub fn notation(&self) -> Notation {
        self.notation
    }

    /// What it seems to hold, if it was [`guessed`](Self::guessed).
    pub fn guess(&self) -> Option<Guess> {
        self.guess
    }

    /// The value of each row.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match &self.values {
            Values::Numbers(numbers) => numbers.len(),
            Values::Names { codes, .. } => codes.len(),
        }
    }

    /// Copies these rows, in this order.
    ///
    /// # Panics
    ///
    /// If there is no such row.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        let values = match &self.values {
            Values::Numbers(numbers) => Values::Numbers(rows.iter().map(|&row| numbers[row]).collect()),
            Values::Names { names, codes } => {
                Values::Names { names: names.clone(), codes: rows.iter().map(|&row| codes[row]).collect() }
            }
        };
        Self { name: self.name.clone(), values, ..*self }
    }

    /// Joins categories. `kept[code]` is the code of the name that stands for the name with this code from now on.
    ///
    /// # Panics
    ///
    /// If `kept` lacks a code of this column, or holds one that it does not have.
    pub fn merge_names(&mut self, kept: &[usize]) {
        let Values::Names { names, codes } = &mut self.values else { return };
        let mut new_names = Vec::new();
        let mut new_codes = vec![None; names.len()];
        for code in codes.iter_mut().flatten() {
            let old = kept[*code as usize];
            *code = *new_codes[old].get_or_insert_with(|| {
                new_names.push(names[old].clone());
                new_names.len() as u32 - 1
            });
        }
        *names = new_names;
    }

    /// Makes each distinct value a category. A date or a time is named as in ISO 8601.
    #[must_use]
    pub fn to_categories(&self) -> Self {
        match &self.values {
            Values::Numbers(numbers) => {
                // Adding 0 turns −0 into 0.
                let name_of = |&number: &f64| (!number.is_nan()).then(|| self.kind.show(number + 0.0));
                Self::categories(&self.name, numbers.iter().map(name_of))
            }
            Values::Names { .. } => Self::categories(&self.name, (0..self.rows()).map(|row| self.values.name(row))),
        }
    }

    /// Returns the column as this kind. Any column can become categories, and categories can become text. No other
    /// change of kind is made.
    pub fn as_kind(&self, kind: Kind) -> Result<Cow<'_, Self>, FrameError> {
        if kind == self.kind {
            Ok(Cow::Borrowed(self))
        } else if kind == Kind::Category {
            Ok(Cow::Owned(self.to_categories()))
        } else if kind == Kind::Text && self.kind == Kind::Category {
            Ok(Cow::Owned(Self { kind, ..self.clone() }))
        } else {
            Err(FrameError::Kind { column: self.name.clone(), found: self.kind, wanted: kind })
        }
    }

    /// Adds the rows of a column of the same kind.
    pub(super) fn append(&mut self, other: Self) {
        match (&mut self.values, other.values) {
            (Values::Numbers(numbers), Values::Numbers(more)) => numbers.extend(more),
            (Values::Names { names, codes }, Values::Names { names: other_names, codes: other_codes }) => {
                let key_of = |name: &str| if self.kind == Kind::Text { name.to_owned() } else { spelling_key(name) };
                let code_of_key: HashMap<_, u32> = names.iter().map(|name| key_of(name)).zip(0..).collect();
                let mut new_codes = Vec::new();
                for name in other_names {
                    new_codes.push(code_of_key.get(&key_of(&name)).copied().unwrap_or_else(|| {
                        names.push(name);
                        names.len() as u32 - 1
                    }));
                }
                codes.extend(other_codes.into_iter().map(|code| code.map(|code| new_codes[code as usize])));
            }
            _ => unreachable!("columns of one kind hold one sort of values"),
        }
    }
}
