//! Messages name settings as the front end writes them.

use fseb_error::Error;
use fseb_message::Wording;
use fseb_pipeline::{Config, Existing, Training};
use fseb_predict::Model;
use fseb_table::Remedy;

const KEYWORDS: Wording = Wording::new(|setting| match setting.value {
    Some(value) => format!("{}={value:?}", setting.name),
    None => format!("`{}`", setting.name),
});

/// Writes a table with a column `x`, and a target `y` that holds measurements.
fn table(folder: &tempfile::TempDir, x: impl Fn(usize) -> String) -> std::path::PathBuf {
    let rows: String = (0..40).map(|row| format!("{};{row}.5\n", x(row))).collect();
    let path = folder.path().join("table.csv");
    std::fs::write(&path, format!("x;y\n{rows}")).unwrap();
    path
}

#[test]
fn a_setting_out_of_range_is_named_in_the_wording_that_was_given() {
    let mut config = Config::default();
    config.learning_rate = Some(-1.0);
    let message = |training: Training| training.table("unread.csv", "y").unwrap_err().to_string();
    assert_eq!(message(Training::new(config.clone()).with_wording(KEYWORDS)), "`learning_rate` must be positive");
    assert_eq!(message(Training::new(config)), "--learning-rate must be positive");
}

#[test]
fn an_unreadable_table_has_a_typed_remedy_in_that_wording() {
    let folder = tempfile::tempdir().unwrap();
    let path = table(&folder, |row| format!("{}/{}/2024", row % 12 + 1, row / 12 + 1));
    let error = Training::new(Config::default()).with_wording(KEYWORDS).table(path, "y").unwrap_err();
    assert!(error.to_string().ends_with(r#"date_order="day-first" or date_order="month-first""#), "{error}");
    assert!(matches!(error, Error::Table(error) if error.remedy() == Some(&Remedy::SetDateOrder)));
}

#[test]
fn notes_and_the_refusal_to_replace_a_model_follow_the_wording() {
    let folder = tempfile::tempdir().unwrap();
    let path = table(&folder, |row| (row % 7).to_string());
    let train = || {
        let mut config = Config::default();
        config.epochs = Some(1);
        let training = Training::new(config).saving_to(folder.path().join("model"), Existing::default());
        training.with_wording(KEYWORDS).table(&path, "y")
    };
    let notes_of = |model: Model| model.summary().notes.iter().map(ToString::to_string).collect::<String>();
    let notes = notes_of(train().unwrap());
    assert!(notes.contains(r#"(task="classify" overrules this)"#), "{notes}");
    // The saved model keeps the setting, and not the way in which its training wrote it.
    let notes = notes_of(Model::load(folder.path().join("model")).unwrap());
    assert!(notes.contains("(--task classify overrules this)"), "{notes}");

    let refusal = train().unwrap_err().to_string();
    assert!(refusal.ends_with("choose another `out`, or replace it with `force`"), "{refusal}");
}
