//! Where a table begins, and what its columns are called.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::MAX_COLUMNS;
use super::error::{Problem, quoted};
use super::names::name_key;
use super::number::parse_number;
use super::record::Record;
use super::remedy::Remedy;
use super::units::begin_with_units;

#[derive(Debug, Clone)]
pub(super) struct Header {
    /// The line of the names, or 0 if there is none.
    pub line: usize,
    /// The name of each column, and its place in a record.
    pub columns: Vec<(String, usize)>,
    /// The fewest cells that a record may have.
    pub width: usize,
    /// Whether the first cell of a row is under no name.
    pub shifted: bool,
    /// The line of the units under the names, if there is one.
    pub units_line: Option<usize>,
}

impl Header {
    /// The header of a format that names its columns apart from its rows.
    pub(super) fn of_names(names: &[String]) -> Result<Self, Problem> {
        if names.is_empty() || names.len() > MAX_COLUMNS {
            let cause = format!("it has {} columns of single values, and must have 1 to {MAX_COLUMNS}", names.len());
            return Err(Problem::new(cause));
        }
        let mut known = BTreeSet::new();
        if let Some(repeated) = names.iter().find(|&name| !known.insert(name)) {
            return Err(Problem::new(format!("two columns are named {}", quoted(repeated))).help("rename one"));
        }
        let columns = names.iter().cloned().zip(0..).collect();
        Ok(Self { line: 0, columns, width: names.len(), shifted: false, units_line: None })
    }

    /// From the first records that are not empty. `expected` are names that the header probably has.
    pub(super) fn find(start: &[Record], line: Option<usize>, expected: &[&str]) -> Result<Self, Problem> {
        let width =
            usual(start.iter().map(|record| record.cells.len())).ok_or_else(|| Problem::new("the file is empty"))?;
        let index = match line {
            Some(0) => {
                let columns = (0..width).map(|place| (format!("column{}", place + 1), place)).collect();
                return Ok(Self { line: 0, columns, width, shifted: false, units_line: None });
            }
            Some(line) => start.iter().position(|record| record.line == line).ok_or_else(|| {
                Problem::new("there are no names on this line").at(line).remedy(Remedy::ChooseHeaderLine)
            })?,
            None => locate(start, expected)?,
        };
        let (names, rows) = (&start[index], &start[index + 1..]);
        // R writes no name over the names of its rows.
        let longer = |row: &Record| row.cells.len() == names.cells.len() + 1 && !row.cell(names.cells.len()).is_empty();
        let shift = usize::from(
            rows.len() > 1 && rows.iter().all(longer) && !names.cell(0).is_empty() && {
                rows.iter().map(|row| row.cell(0)).collect::<BTreeSet<_>>().len() == rows.len()
            },
        );
        let (mut columns, mut places) = (Vec::new(), HashMap::new());
        for place in 0..names.cells.len() + shift {
            let name = place.checked_sub(shift).map_or("", |place| names.cell(place));
            let name = match name.split_whitespace().collect::<Vec<_>>().join(" ") {
                name if !name.is_empty() => name,
                _ if rows.iter().any(|row| !row.cell(place).is_empty()) => format!("column{}", place + 1),
                _ => continue,
            };
            if let Some(first) = places.insert(name.clone(), place) {
                let cause = format!("columns {} and {} are both named {}", first + 1, place + 1, quoted(&name));
                return Err(Problem::new(cause).at(names.line).remedy(Remedy::RenameColumn));
            }
            columns.push((name, place));
        }
        let width = columns.last().map_or(0, |last| last.1 + 1);
        let units_line = begin_with_units(rows).then(|| rows[0].line);
        Ok(Self { line: names.line, width, columns, shifted: shift > 0, units_line })
    }
}

/// The index of the header: the first record with the most expected names, or else the first as full as the rows.
fn locate(start: &[Record], expected: &[&str]) -> Result<usize, Problem> {
    let expected: BTreeSet<_> = expected.iter().map(|name| name_key(name)).collect();
    let full = usual(start.iter().map(|record| record.filled().count())).unwrap_or(0);
    let is_full = |record: &Record| {
        let filled = record.filled().count();
        filled >= full.min(2) && (4 * filled >= 3 * full || filled + 1 == full && record.cell(0).is_empty())
    };
    let matches = |record: &Record| record.filled().filter(|(_, cell)| expected.contains(&name_key(cell))).count();
    let candidates = start.iter().enumerate().take(100).filter(|(_, record)| is_full(record));
    if let Some((index, _)) =
        candidates.filter(|(_, record)| matches(record) > 0).min_by_key(|(_, record)| usize::MAX - matches(record))
    {
        return Ok(index);
    }
    let is_comment =
        |record: &Record| record.cell(0).starts_with('#') && record.cells.len() != start[start.len() - 1].cells.len();
    let index = start.iter().position(|record| is_full(record) && !is_comment(record)).unwrap_or(0);
    let numbers = start[index].filled().filter(|(_, cell)| parse_number(cell).is_some()).count();
    if 2 * numbers > start[index].filled().count() {
        return Err(Problem::new("the table begins with numbers, not with the names of its columns")
            .at(start[index].line)
            .remedy(Remedy::AddHeader));
    }
    Ok(index)
}

/// The most frequent of some counts; the largest, if several tie.
fn usual(counts: impl Iterator<Item = usize>) -> Option<usize> {
    let mut frequencies = BTreeMap::<usize, usize>::new();
    counts.for_each(|count| *frequencies.entry(count).or_default() += 1);
    frequencies.into_iter().max_by_key(|&(_, frequency)| frequency).map(|(count, _)| count)
}
