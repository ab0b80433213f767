//! Settling how a column is read, before any of it is.

use super::body::Layout;
use super::date::{DateNumber, show_utc_offset};
use super::error::{Problem, quoted, shortened};
use super::kind::Kind;
use super::remedy::Remedy;
use super::request::{BadCells, Notation, Request};
use super::survey::{Readings, Survey};
use super::{DATE_SPELLINGS, DateOrder, Decimal, MAX_CATEGORIES, TableError, TableFile};

impl TableFile {
    /// Checks that the column at this index reads as `kind`.
    ///
    /// A cell such as `1,234` or `01/02/2024` is read as the [`Format`](super::Format) says; or else as the rest of the
    /// column shows, or the rest of the file; or else as is `usual`, such as in the file that a model was trained on.
    /// If nothing settles it, that is an error.
    pub fn request(&self, column: usize, kind: Kind, usual: Notation) -> Result<Request, TableError> {
        let has_durations =
            self.surveys.get(column).is_some_and(|survey| 2 * survey.lengths_of_time() > survey.values());
        let usual = Notation { is_duration: usual.is_duration || has_durations, ..usual };
        self.settle(column, kind, usual, |survey| check_cells(survey, kind, usual, false))
    }

    /// Requests a column that is known to be of this kind, as one that a model was trained on is.
    ///
    /// Numbers among dates are then read as a spreadsheet's days, as 20240305, or as Unix times, if only
    /// one of these fits them all. Categories keep their spellings.
    pub fn request_known(
        &self,
        column: usize,
        kind: Kind,
        usual: Notation,
        bad_cells: BadCells,
    ) -> Result<Request, TableError> {
        let range = self.surveys.get(column).and_then(|survey| survey.range);
        let date_number = range.filter(|_| kind == Kind::Date).and_then(|(low, high)| DateNumber::of_range(low, high));
        let request = self.settle(column, kind, usual, |survey| match bad_cells {
            BadCells::Refuse => check_cells(survey, kind, usual, date_number.is_some()),
            BadCells::List => Ok(()),
        })?;
        Ok(Request { date_number, ..request.keeping_spellings() })
    }

    fn settle(
        &self,
        column: usize,
        kind: Kind,
        usual: Notation,
        check: impl Fn(&Survey) -> Result<(), Problem>,
    ) -> Result<Request, TableError> {
        let Some(((name, _), survey)) = self.header.columns.get(column).zip(self.surveys.get(column)) else {
            return Err(Problem::new(format!("there is no column {column}")).of(&self.path));
        };
        let in_column = |problem: Problem| problem.in_column(name).of(&self.path);
        check(survey).map_err(in_column)?;
        let mut notation = Notation { utc_offset: usual.utc_offset, ..Notation::default() };
        match kind {
            Kind::Number => {
                notation.decimal = self.decimal(survey, usual).map_err(in_column)?;
                notation.is_duration = usual.is_duration;
            }
            Kind::Date => notation.date_order = self.date_order(survey, usual).map_err(in_column)?,
            Kind::Time | Kind::Category | Kind::Text => {}
        }
        Ok(Request { counts_days: self.layout() == Layout::Sheet, ..Request::new(column, kind, notation) })
    }

    /// Says in words what had to be assumed to read a column as it was written in another file, such as that of training.
    pub fn assumption(&self, request: &Request) -> Option<String> {
        let survey = self.surveys.get(request.column)?;
        let name = &self.header.columns[request.column].0;
        if request.notation.is_duration && survey.numbers.all.count > 0 {
            let unit = if request.counts_days { "days" } else { "seconds" };
            return Some(format!("{name}: training had lengths of time, and its plain numbers are taken to be {unit}"));
        }
        if request.kind == Kind::Number && !request.notation.is_duration && survey.stored_durations.count > 0 {
            return Some(format!("{name}: its lengths of time are read in seconds, and training had plain numbers"));
        }
        if !matches!(request.kind, Kind::Date | Kind::Time) || survey.dates.all.count + survey.times.count == 0 {
            return None;
        }
        match (request.notation.utc_offset, survey.utc_offsets.is_empty()) {
            (Some(minutes), true) => Some(format!(
                "{name}: its times have no offset from UTC, and are taken to be at {}, as in training",
                show_utc_offset(minutes)
            )),
            (None, false) => Some(format!(
                "{name}: its times have offsets from UTC, but the model reads the time on the clock, as in training"
            )),
            _ => None,
        }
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
        let has_stored_numbers = self.layout() == Layout::Typed || survey.stored_floats > 0;
        let otherwise = (shown(columns, marks).or(point.filter(|_| by_commas && dotted)))
            .or(usual.decimal)
            .or(point.filter(|_| by_commas || plainly || has_stored_numbers));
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

impl Notation {
    /// What the cells of one column show of how they are written.
    pub(super) fn shown_by(survey: &Survey, kind: Kind) -> Self {
        let mut notation = Self::default();
        if kind == Kind::Number {
            notation.decimal = shown([&survey.numbers].into_iter(), [Decimal::Point, Decimal::Comma]);
            notation.is_duration = 2 * survey.lengths_of_time() > survey.values();
        } else {
            notation.date_order = shown([&survey.dates].into_iter(), [DateOrder::DayFirst, DateOrder::MonthFirst]);
            notation.utc_offset = survey.utc_offsets.first().copied();
        }
        notation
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

/// Checks that every value of the column is of this kind.
fn check_cells(survey: &Survey, kind: Kind, usual: Notation, numbers_are_dates: bool) -> Result<(), Problem> {
    let Survey { numbers, dates, times, durations, stored_durations, text, .. } = survey;
    let (what, others) = match kind {
        Kind::Number if survey.booleans == survey.values() => return Ok(()),
        Kind::Number if usual.is_duration => ("a length of time", vec![&dates.all, text]),
        Kind::Number => ("a number", vec![&dates.all, times, durations, text]),
        Kind::Date if numbers_are_dates => ("a date", vec![times, durations, stored_durations, text]),
        Kind::Date => ("a date", vec![&numbers.all, times, durations, stored_durations, text]),
        Kind::Time => ("a time of day", vec![&numbers.all, &dates.all, durations, text]),
        Kind::Category | Kind::Text => return Ok(()),
    };
    let Some((line, cell)) = others.iter().filter_map(|sort| sort.first.as_ref()).min() else { return Ok(()) };
    let bad: usize = others.iter().map(|sort| sort.count).sum();
    let though = match survey.values() - bad {
        0 => String::new(),
        good => format!(", though {good} of the column's {} values are", survey.values()),
    };
    let remedy = match bad {
        _ if kind == Kind::Date && survey.nearly_dates == bad => Remedy::Advice(DATE_SPELLINGS.into()),
        1 => Remedy::CorrectCell(shortened(cell)),
        _ => Remedy::CorrectCells(bad),
    };
    Err(Problem::new(format!("{} is not {what}{though}", quoted(cell))).at(*line).remedy(remedy))
}
