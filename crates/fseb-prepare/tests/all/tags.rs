//! Targets that hold several tags.

use fseb_prepare::{ColumnSettings, LabelledTable, Log, TaskKind};
use fseb_table::TableFile;

/// Reads a table whose targets repeat these cells, and returns its tags and its warnings.
fn read(cells: [&str; 3], settings: &ColumnSettings) -> (Vec<String>, Vec<String>) {
    let path = tempfile::NamedTempFile::new().unwrap();
    let lines: String =
        (0..30).map(|row| format!("{},{}\n", f64::from(row % 7) / 3.0, cells[row as usize % 3])).collect();
    std::fs::write(&path, format!("x,y\n{lines}")).unwrap();
    let log = Log::default();
    let file = TableFile::open(&path, &settings.format, &["y"]).unwrap();
    let table = LabelledTable::from_file(file, "y", settings, &log).unwrap();
    assert_eq!(table.columns.rows(), 30);
    (table.columns.target.tags.unwrap().names, log.summary().warnings.iter().map(ToString::to_string).collect())
}

#[test]
fn a_tag_that_is_read_as_a_missing_value_draws_a_warning() {
    let mut settings = ColumnSettings { task: Some(TaskKind::Tags), ..ColumnSettings::default() };
    assert_eq!(read(["EU", "EU|Asia", ""], &settings), (vec!["Asia".into(), "EU".into()], vec![]));

    let (tags, warnings) = read(["EU", "EU|Asia", "NA"], &settings);
    assert!(tags.len() == 2 && warnings[0].ends_with("--not-missing \"NA\""), "{warnings:?}");

    settings.format.not_missing.push("NA".into());
    assert_eq!(read(["EU", "EU|Asia", "NA"], &settings).0, ["Asia", "EU", "NA"]);
}
