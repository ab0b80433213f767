//! One cell: its type, its blanks, and whether it is missing.

use super::Format;
use super::number::parse_number;
use super::reading::Reading;

/// Missing in any column, in any letter case.
const ALWAYS_MISSING: [&str; 23] = [
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nan",
    "nat",
    "null",
    "?",
    "\\n",
    "#n/a",
    "#nv",
    "#div/0!",
    "#value!",
    "#ref!",
    "#num!",
    "#name?",
    "#null!",
    "#spill!",
    "#calc!",
    "#field!",
    "#blocked!",
    "#unknown!",
    "#error!",
];

/// Missing among numbers and dates. As a category, "none" or "-" may well be a value.
const MISSING_AMONG_NUMBERS: [&str; 17] = [
    "-",
    "--",
    "---",
    "–",
    "—",
    ".",
    "..",
    "...",
    "*",
    "none",
    "nil",
    "missing",
    "unknown",
    "undefined",
    "nd",
    "n.d.",
    "(blank)",
];

/// Every usual mark of a missing value, in lower case. Some of them count only among numbers and dates.
pub fn usual_missing_marks() -> impl Iterator<Item = &'static str> {
    ALWAYS_MISSING.into_iter().chain(MISSING_AMONG_NUMBERS)
}

/// The type that a file gives to a cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CellType {
    /// The format has no types, as CSV has none.
    Untyped,
    /// Text, or a date or a time in ISO 8601. It is read as a cell with no type is.
    String,
    Integer,
    Float,
    Boolean,
    /// Its text is a number of seconds.
    Duration,
}

/// The value of a cell as text, which has one meaning if the cell has a type.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cell<'a> {
    pub text: &'a str,
    pub stored_as: CellType,
}

impl<'a> Cell<'a> {
    pub(super) const EMPTY: Self = Self::string("");

    pub(super) const fn string(text: &'a str) -> Self {
        Self { text, stored_as: CellType::String }
    }

    /// A number that is stored as one never has a decimal comma or a thousands separator.
    #[inline]
    pub(super) fn number(self) -> Option<Reading> {
        match self.stored_as {
            CellType::Untyped | CellType::String => parse_number(self.text),
            CellType::Integer | CellType::Float => self.text.parse().ok().map(Reading::Same),
            CellType::Boolean | CellType::Duration => None,
        }
    }

    /// The seconds of a cell that is stored as a duration.
    pub(super) fn stored_seconds(self) -> Option<f64> {
        (self.stored_as == CellType::Duration).then(|| self.text.parse().ok())?
    }
}

/// Without the blanks around it, and the quotes that a space after the separator hides from a CSV parser.
pub(super) fn trim(cell: &str) -> &str {
    if matches!(cell.as_bytes(), [b'#'..=b'~', .., b'#'..=b'~'] | [b'#'..=b'~']) {
        return cell;
    }
    let blank = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}' | '\0');
    let trimmed = cell.trim_matches(blank);
    match trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if cell.starts_with(' ') => inner.trim_matches(blank),
        _ => trimmed,
    }
}

/// The values of those declared marks of a missing value that are numbers.
pub fn numeric_marks(marks: &[String]) -> Vec<f64> {
    marks.iter().filter_map(|mark| parse_number(trim(mark))).map(|number| number.any()).collect()
}

/// The marks of a missing value.
#[derive(Debug, Clone)]
pub(super) struct Marks {
    declared: Vec<String>,
    /// The declared marks that are numbers, so that `-200` also finds `-200,0`.
    numbers: Vec<f64>,
    exempt: Vec<String>,
}

impl Marks {
    pub(super) fn new(format: &Format) -> Self {
        let trimmed = |marks: &[String]| marks.iter().map(|mark| trim(mark).to_owned()).collect();
        let numbers = numeric_marks(&format.missing);
        Self { declared: trimmed(&format.missing), numbers, exempt: trimmed(&format.not_missing) }
    }

    #[inline]
    pub(super) fn is_missing(&self, cell: &str) -> bool {
        // No usual mark ends in a digit.
        let ends_in_digit = cell.as_bytes().last().is_some_and(u8::is_ascii_digit);
        !(ends_in_digit && self.declared.is_empty()) && self.is_any_mark(cell)
    }

    fn is_any_mark(&self, cell: &str) -> bool {
        cell.is_empty()
            || self.declared.iter().any(|mark| mark.eq_ignore_ascii_case(cell))
            || self.is_among(&ALWAYS_MISSING, cell)
            || !self.numbers.is_empty() && parse_number(cell).is_some_and(|number| self.numbers.contains(&number.any()))
    }

    pub(super) fn is_declared_number(&self, number: f64) -> bool {
        self.numbers.contains(&number)
    }

    pub(super) fn is_missing_among_numbers(&self, cell: &str) -> bool {
        self.is_among(&MISSING_AMONG_NUMBERS, cell)
    }

    fn is_among(&self, marks: &[&str], cell: &str) -> bool {
        !cell.ends_with(|c: char| c.is_ascii_digit())
            && marks.iter().any(|mark| mark.eq_ignore_ascii_case(cell))
            && !self.exempt.iter().any(|mark| mark.eq_ignore_ascii_case(cell))
    }
}
