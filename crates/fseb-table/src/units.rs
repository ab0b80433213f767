//! Recognising a row of units, such as `mm` and `kg`, under the names of the columns.

use super::Format;
use super::cell::Marks;
use super::date::parse_date;
use super::record::Record;

/// No unit has more characters than this.
const LONGEST_UNIT: usize = 24;

/// Whether the first of the records under a header holds units, and so is no row.
///
/// It must have words where the others have numbers, and nothing that could be a value.
pub(super) fn begin_with_units(records: &[Record]) -> bool {
    let [first, rows @ ..] = records else { return false };
    let marks = Marks::new(&Format::default());
    let is_missing = |cell: &str| marks.is_missing(cell) || marks.is_missing_among_numbers(cell);
    let mut over_numbers = 0;
    let mut over_names = 0;
    let mut has_brackets = false;
    for (place, cell) in first.filled().filter(|(_, cell)| !is_missing(cell)) {
        let has_leading_digit = cell.starts_with(|c: char| c.is_ascii_digit()) && !cell.starts_with("1/");
        let is_value = first.typed_cell(place).number().is_some() || parse_date(cell).is_some() || has_leading_digit;
        if is_value || cell.chars().count() > LONGEST_UNIT || rows.iter().any(|row| row.cell(place) == cell) {
            return false;
        }
        let below: Vec<_> =
            rows.iter().map(|row| row.typed_cell(place)).filter(|cell| !is_missing(cell.text)).collect();
        let numbers = below.iter().filter(|cell| cell.number().is_some()).count();
        // The records may end with a few lines of a footer.
        if 10 * numbers > 9 * below.len() {
            over_numbers += 1;
            has_brackets |= cell.starts_with(['(', '[']);
        } else {
            over_names += 1;
        }
    }
    // One word among numbers is more likely a bad cell, unless the row holds nothing else.
    over_numbers >= 2 || has_brackets || over_numbers == 1 && over_names == 0 && first.cells.len() > 1
}
