//! The records below the header, without what is not data.

use std::collections::VecDeque;

use super::date::parse_date;
use super::error::{Problem, quoted};
use super::header::Header;
use super::number::parse_number;
use super::record::{Record, Records};
use super::remedy::Remedy;

const TOTALS: [&str; 6] = ["total", "totals", "grand total", "sum", "summe", "gesamt"];
/// These may also be categories, so they begin a footer only after a gap.
const STATISTICS: [&str; 10] = ["mean", "average", "avg", "median", "min", "minimum", "max", "maximum", "count", "std"];
/// A longer run of odd records is not a footer.
const LONGEST_FOOTER: usize = 50;
/// Nor is a record of more bytes than this.
const LONGEST_FOOTER_LINE: usize = 1 << 20;

/// What was passed over.
#[derive(Debug, Clone, Default)]
pub(super) struct Skipped {
    pub above: usize,
    pub empty: usize,
    pub comments: usize,
    pub headers: usize,
    pub footer: Vec<Record>,
    /// The first row that is named like a total, and was not skipped.
    pub subtotal: Option<Record>,
    /// The first line with a cell whose own lines look like rows.
    pub line_that_may_hold_rows: Option<usize>,
}

impl Skipped {
    /// Says in words what was passed over. Without `quotes_cells`, the notes have nothing that a row holds.
    pub(super) fn notes(&self, header: &Header, quotes_cells: bool) -> Vec<String> {
        let counted = [
            (self.above, format!("above the header, which is on line {}", header.line)),
            (self.empty, "with only empty cells".into()),
            (self.comments, "of comment".into()),
            (self.headers, "repeating the header".into()),
        ];
        let lines = |count| if count == 1 { "1 line".to_owned() } else { format!("{count} lines") };
        let counted = counted.into_iter().filter(|entry| entry.0 > 0);
        let shifted = header.shifted.then(|| {
            "the rows have one cell more than the header, so the names are taken to begin at their second, as R writes them".into()
        });
        let footer = self.footer.first().map(|first| {
            let text = quoted(&first.filled().map(|cell| cell.1).collect::<Vec<_>>().join(" "));
            let text = if quotes_cells { format!(": {text}") } else { String::new() };
            format!("skipped {} below the table, from line {}{text}", lines(self.footer.len()), first.line)
        });
        let subtotal = self.subtotal.as_ref().map(|row| {
            let name = if quotes_cells { format!(", {},", quoted(first_cell(row))) } else { String::new() };
            format!("line {}{name} is read as a row; if it is a total, remove it and those like it", row.line)
        });
        let units = header.units_line.map(|line| format!("skipped line {line}, which seems to hold units"));
        let like_rows = self
            .line_that_may_hold_rows
            .map(|line| format!("a quoted cell on line {line} has lines that look like rows; it is read as one text"));
        counted
            .map(|(count, what)| format!("skipped {} {what}", lines(count)))
            .chain(units)
            .chain(like_rows)
            .chain(footer)
            .chain(subtotal)
            .chain(shifted)
            .collect()
    }
}

/// How far the records of a format can be taken for rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// People add titles, notes and totals.
    Text,
    /// They do so here too, and a record may end early.
    Sheet,
    /// Every record is a row.
    Typed,
}

pub(super) struct Body<'a> {
    records: Records<'a>,
    header: &'a Header,
    layout: Layout,
    /// Records that are known to be rows, because an ordinary one followed.
    ready: VecDeque<Record>,
    /// The line of the last ordinary row, and whether it began with a name.
    last_line: usize,
    last_was_named: bool,
    pub skipped: Skipped,
}

impl<'a> Body<'a> {
    pub(super) fn new(records: Records<'a>, header: &'a Header, layout: Layout) -> Self {
        let skipped = Skipped::default();
        Self { records, header, layout, ready: VecDeque::new(), last_line: 0, last_was_named: false, skipped }
    }

    fn is_short(&self, record: &Record) -> bool {
        self.layout == Layout::Text && record.cells.len() < self.header.width
    }

    /// Whether the record is a note or a total if no ordinary row follows it.
    fn may_be_footer(&self, record: &Record) -> bool {
        let (columns, filled, first) = (self.header.columns.len(), record.filled().take(3).count(), first_cell(record));
        let apart = record.line > self.last_line + 1;
        // Under a column of names, a lone name is a row whose other values are missing.
        let is_name = !apart && self.last_was_named && !first.contains(':') && first.split(' ').count() <= 2;
        // So is a lone date, under a column of anything else.
        let is_date = !apart && !self.last_was_named && filled == 1 && parse_date(record.cell(0)).is_some();
        let sparse = filled == 1 && (columns > 2 || apart && columns == 2) || filled == 2 && apart && columns > 4;
        let summary = is_among(&TOTALS, first) && self.skipped.subtotal.is_none()
            || is_among(&STATISTICS, first) && (apart || !self.last_was_named);
        let is_odd = self.is_short(record) || sparse && !is_name && !is_date && parse_number(first).is_none();
        record.bytes() <= LONGEST_FOOTER_LINE && (is_odd || columns > 1 && summary)
    }

    fn check(&self, record: Record) -> Result<Record, Problem> {
        let columns = &self.header.columns;
        if self.is_short(&record) {
            let cause = format!("the row has {} cells, but the header has {}", record.cells.len(), self.header.width);
            return Err(Problem::new(cause).at(record.line).help("fill the row up with separators, or remove it"));
        }
        let unnamed = |&(place, _): &(usize, &str)| columns.binary_search_by_key(&place, |column| column.1).is_err();
        match (record.cells.len() > columns.len()).then(|| record.filled().find(unnamed)).flatten() {
            Some((place, cell)) => {
                let cause = format!(
                    "cell {}, {}, is under none of the header's {} names",
                    place + 1,
                    quoted(cell),
                    columns.len()
                );
                Err(Problem::new(cause).at(record.line).remedy(Remedy::QuoteOrSetSeparator))
            }
            None => Ok(record),
        }
    }
}

impl Iterator for Body<'_> {
    type Item = Result<Record, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.layout == Layout::Typed {
            return self.records.next();
        }
        while self.ready.is_empty() {
            let record = match self.records.next()? {
                Ok(record) => record,
                Err(problem) => return Some(Err(problem)),
            };
            let is_blank = record.filled().next().is_none();
            let is_name = |(name, place): &(String, usize)| record.cell(*place) == name;
            let is_comment = record.cell(0).starts_with('#') && record.cells.len() != self.header.width;
            if record.may_hold_rows {
                self.skipped.line_that_may_hold_rows.get_or_insert(record.line);
            }
            if record.line <= self.header.line || Some(record.line) == self.header.units_line {
                self.skipped.above += usize::from(record.line < self.header.line && !is_blank);
            } else if is_blank && self.layout == Layout::Text && self.header.width == 1 && record.cells.len() == 1 {
                // In a file of one column this is a missing value, since a line with nothing on it makes no record.
                if record.cells.as_slice().is_empty() || self.skipped.footer.len() >= LONGEST_FOOTER {
                    self.ready.extend(self.skipped.footer.drain(..).chain([record]));
                } else {
                    self.skipped.footer.push(record);
                }
            } else if is_blank {
                self.skipped.empty += 1;
            } else if is_comment && self.layout == Layout::Text {
                self.skipped.comments += 1;
            } else if self.header.columns.iter().all(is_name) {
                self.skipped.headers += 1;
            } else if self.last_line > 0 && self.may_be_footer(&record) && self.skipped.footer.len() < LONGEST_FOOTER {
                self.skipped.footer.push(record);
            } else {
                self.last_line = record.line;
                self.last_was_named = record.cell(0).starts_with(char::is_alphabetic);
                self.ready.extend(self.skipped.footer.drain(..).chain([record]));
                if self.skipped.subtotal.is_none() {
                    let is_total = |word: &str| is_among(&["total", "subtotal"], word);
                    let has_number = |row: &Record| row.filled().any(|(_, cell)| parse_number(cell).is_some());
                    let named =
                        |row: &&Record| first_cell(row).rsplit(' ').next().is_some_and(is_total) && has_number(row);
                    self.skipped.subtotal = self.ready.iter().find(named).cloned();
                }
            }
        }
        self.ready.pop_front().map(|record| self.check(record))
    }
}

fn first_cell(record: &Record) -> &str {
    record.filled().next().map_or("", |cell| cell.1)
}

fn is_among(words: &[&str], cell: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(cell.trim_end_matches(':')))
}
