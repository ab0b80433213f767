//! Telling a quoted text of several lines from a stray quote that has swallowed the rows after it.

/// A table with at least this many columns has rows that a text seldom resembles.
const MANY_COLUMNS: usize = 4;

/// What the lines of a cell are. A later one is more serious.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CellLines {
    Text,
    /// The quotes are as they should be, but the lines look like rows.
    LikeRows,
    SwallowedRows,
}

/// Judges a cell of a record that has this many `cells`, and is `written` so in the file.
pub(super) fn judge_lines(cell: &str, cells: usize, separator: u8, written: &[u8]) -> CellLines {
    if !cell.contains('\n') {
        return CellLines::Text;
    }
    let mut cells_of_lines =
        cell.lines().skip(1).map(|line| 1 + line.bytes().filter(|&byte| byte == separator).count());
    let is_quoted_properly = String::from_utf8_lossy(written).contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
    if !is_quoted_properly {
        let has_rows = cell.ends_with('\n') && cells == 1 || cells_of_lines.any(|count| count >= cells.max(2));
        return if has_rows { CellLines::SwallowedRows } else { CellLines::Text };
    }
    let whole_rows = cells_of_lines.filter(|&count| count == cells.max(2)).count();
    if whole_rows < 3 || 10 * whole_rows < 7 * cell.lines().count() {
        return CellLines::Text;
    }
    // Two ditto marks make a proper pair of quotes. Each is a cell by itself, so a separator is next to one of them.
    let separator = char::from(separator);
    let are_lone_quotes = cell.starts_with([separator, '\n']) && cell.ends_with([separator, '\n']);
    if are_lone_quotes && (cell.starts_with(separator) || cell.ends_with(separator)) {
        CellLines::SwallowedRows
    } else if are_lone_quotes || cells >= MANY_COLUMNS {
        CellLines::LikeRows
    } else {
        CellLines::Text
    }
}
