//! Reading a table from its bytes.

use fseb_table::{Format, Notation, TableError, TableFile};
use tempfile::NamedTempFile;

pub(crate) fn open_as(bytes: impl AsRef<[u8]>, format: &Format) -> Result<(TableFile, NamedTempFile), TableError> {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Ok((TableFile::open(&file, format, &[])?, file))
}

/// One column, read as it is guessed, with NaN and a missing name as "".
pub(crate) fn column_as(bytes: impl AsRef<[u8]>, name: &str, format: &Format) -> Result<Vec<String>, TableError> {
    let (file, _kept) = open_as(bytes, format)?;
    let (index, kind) = file.find(name).map(|index| (index, file.guess(index).kind))?;
    let values = file.read_all(&[file.request(index, kind, Notation::default())?])?.columns.remove(0).values;
    let cell = |row| match values.number(row) {
        number if number.is_nan() => values.name(row).unwrap_or_default().into(),
        number => kind.show(number),
    };
    Ok((0..file.rows()).map(cell).collect())
}

pub(crate) fn column(bytes: impl AsRef<[u8]>, name: &str) -> Vec<String> {
    column_as(bytes, name, &Format::default()).unwrap()
}

pub(crate) fn refusal(bytes: impl AsRef<[u8]>, name: &str) -> String {
    column_as(bytes, name, &Format::default()).unwrap_err().to_string()
}

/// A column `x` of these cells, beside another.
pub(crate) fn cells(cells: &[&str]) -> String {
    format!("n\tx\n{}", cells.iter().map(|cell| format!("1\t{cell}\n")).collect::<String>())
}
