//! Settling how a column is read, before any of it is.

use serde::{Deserialize, Serialize};

use super::error::{Problem, quoted, shortened};
use super::remedy::Remedy;
use super::survey::{Readings, Seen, Survey};
use super::{DateOrder, Decimal, MAX_CATEGORIES, TableError, TableFile};

/// How the cells of a column are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// As numbers. `12%` is 0.12.
    Number,
    /// As days since 1970-01-01, with the time of day as their fraction.
    Date,
    /// As times of day, in fractions of a day.
    Time,
    /// As one of a few names: see [`category_key`](super::category_key).
    Category,
    /// As they stand, but for blanks around them.
    Text,
}

/// How a column writes what could be read in two ways, where that is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Notation {
    /// For numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Decimal>,
    /// For dates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
}

/// A column of a [`TableFile`] whose every cell is known to read as its kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Request {
    pub(super) column: usize,
    pub(super) kind: Kind,
    pub(super) notation: Notation,
}

impl Request {
    /// The notation that was settled on.
    pub fn notation(&self) -> Notation {
        self.notation
    }
}

impl TableFile {
    /// Checks that the column at this index reads as `kind`.
    ///
    /// A cell such as `1,234` or `01/02/2024` is read as the [`Format`](super::Format) says; or else as the rest of the
    /// column shows, or the rest of the file; or else as is `usual`, such as in the file that a model was trained on.
    /// If nothing settles it, that is an error.
    pub fn request(&self, column: usize, kind: Kind, usual: Notation) -> Result<Request, TableError> {
        let Some(((name, _), survey)) = self.header.columns.get(column).zip(self.surveys.get(column)) else {
            return Err(Problem::new(format!("there is no column {column}")).of(&self.path));
        };
        let notation = match kind {
            Kind::Number => self.decimal(survey, usual).map(|decimal| Notation { decimal, date_order: None }),
            Kind::Date => self.date_order(survey, usual).map(|date_order| Notation { date_order, decimal: None }),
            Kind::Time => check_only(survey, &survey.times, "a time of day").map(|()| Notation::default()),
            Kind::Category | Kind::Text => Ok(Notation::default()),
        };
        Ok(Request { column, kind, notation: notation.map_err(|problem| problem.in_column(name).of(&self.path))? })
    }

    /// Refuses a column with more than [`MAX_CATEGORIES`] distinct values.
    pub fn check_categories(&self, request: &Request) -> Result<(), TableError> {
        match self.surveys.get(request.column).is_some_and(|survey| survey.distinct() > MAX_CATEGORIES) {
            true => Err(Problem::new(format!("it has more than the limit of {MAX_CATEGORIES} categories"))
                .in_column(&self.header.columns[request.column].0)
                .help("merge the rare ones, or leave the column out")
                .of(&self.path)),
            false => Ok(()),
        }
    }

    fn decimal(&self, survey: &Survey, usual: Notation) -> Result<Option<Decimal>, Problem> {
        check_only(survey, &survey.numbers.all, "a number")?;
        if let Some(((line, with), (_, without))) =
            survey.percents.first.as_ref().zip(survey.not_percents.first.as_ref())
        {
            let cause = format!(
                "{} has a per cent sign and {} has none, so they may be in different units",
                quoted(with),
                quoted(without)
            );
            return Err(Problem::new(cause).at(*line).help("write them all with it, or all without"));
        }
        let (marks, either) = ([Decimal::Point, Decimal::Comma], &survey.numbers.either);
        let columns = self.surveys.iter().filter(|other| other.text.count == 0).map(|other| &other.numbers);
        let dotted = either.first.as_ref().is_some_and(|(_, cell)| cell.contains('.'));
        let (by_commas, point) = (self.separator() == Some(','), Some(Decimal::Point));
        // A file that commas separate hardly has decimal commas. Elsewhere 1.234 means what it seems to, unless it
        // stands beside 987, or in a file of semicolons.
        let plainly = dotted && self.separator() != Some(';') && either.count == survey.numbers.all.count;
        let otherwise = (shown(columns, marks).or(point.filter(|_| by_commas && dotted)))
            .or(usual.decimal)
            .or(point.filter(|_| by_commas || plainly));
        choose_convention(
            &survey.numbers,
            marks,
            self.format.decimal,
            otherwise,
            "have a decimal mark or a thousands separator",
            Remedy::SetDecimal,
        )
    }

    fn date_order(&self, survey: &Survey, usual: Notation) -> Result<Option<DateOrder>, Problem> {
        check_only(survey, &survey.dates.all, "a date")?;
        let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
        let otherwise = shown(self.surveys.iter().map(|other| &other.dates), orders).or(usual.date_order);
        choose_convention(
            &survey.dates,
            orders,
            self.format.date_order,
            otherwise,
            "begin with its day or its month",
            Remedy::SetDateOrder,
        )
    }
}

/// The one convention that the cells of these columns show, if there is one.
fn shown<'a, T: Copy>(columns: impl Iterator<Item = &'a Readings>, [first, second]: [T; 2]) -> Option<T> {
    match columns.fold((0, 0), |(a, b), column| (a + column.only_first.count, b + column.only_second.count)) {
        (1.., 0) => Some(first),
        (0, 1..) => Some(second),
        _ => None,
    }
}

/// Chooses the convention of a column, or fails if a cell could be read either way and nothing decides.
fn choose_convention<T: Copy>(
    column: &Readings,
    conventions: [T; 2],
    declared: Option<T>,
    otherwise: Option<T>,
    doubt: &str,
    remedy: Remedy,
) -> Result<Option<T>, Problem> {
    let both = column.only_first.first.as_ref().zip(column.only_second.first.as_ref());
    let chosen = declared.or_else(|| shown([column].into_iter(), conventions)).or(otherwise.filter(|_| both.is_none()));
    match (chosen, &column.either.first) {
        (None, Some((line, cell))) => {
            let mixed = both.map(|(a, b)| format!(", and the column has both {} and {}", quoted(&a.1), quoted(&b.1)));
            let cause = format!("{} may {doubt}{}", quoted(cell), mixed.unwrap_or_default());
            Err(Problem::new(cause).at(*line).remedy(remedy))
        }
        _ => Ok(chosen),
    }
}

/// Checks that the column has no values but the `wanted` ones.
fn check_only(survey: &Survey, wanted: &Seen, what: &str) -> Result<(), Problem> {
    let sorts = [&survey.numbers.all, &survey.dates.all, &survey.times, &survey.text];
    let others = sorts.into_iter().filter(|&sort| !std::ptr::eq(sort, wanted)).filter_map(|sort| sort.first.as_ref());
    let Some((line, cell)) = others.min() else { return Ok(()) };
    let though = match wanted.count {
        0 => String::new(),
        count => format!(", though {count} of the column's {} values are", survey.values()),
    };
    let remedy = match survey.values() - wanted.count {
        1 => Remedy::CorrectCell(shortened(cell)),
        others => Remedy::CorrectCells(others),
    };
    Err(Problem::new(format!("{} is not {what}{though}", quoted(cell))).at(*line).remedy(remedy))
}
