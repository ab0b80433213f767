//! Telling a quoted text of several lines from a stray quote that has swallowed the rows after it.

/// A table with at least this many columns has rows that a text seldom resembles.
const MANY_COLUMNS: usize = 4;

/// Whether a cell holds what were meant to be rows. Its record has this many `cells`, and is `written` so in the file.
pub(super) fn swallows_rows(cell: &str, cells: usize, separator: u8, written: &[u8]) -> bool {
    if !cell.contains('\n') {
        return false;
    }
    let mut cells_of_lines =
        cell.lines().skip(1).map(|line| 1 + line.bytes().filter(|&byte| byte == separator).count());
    let is_quoted_properly = String::from_utf8_lossy(written).contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
    if !is_quoted_properly {
        return cell.ends_with('\n') && cells == 1 || cells_of_lines.any(|count| count >= cells.max(2));
    }
    // Two stray quotes, such as ditto marks, can make a proper pair.
    let begins_with_lone_quote = cell.starts_with([char::from(separator), '\n']);
    let whole_rows = cells_of_lines.filter(|&count| count == cells.max(2)).count();
    (begins_with_lone_quote || cells >= MANY_COLUMNS) && whole_rows >= 3 && 10 * whole_rows >= 7 * cell.lines().count()
}
