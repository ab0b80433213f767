//! Training on a table in memory, and predicting one.

use std::fmt::Write;

use fseb_decide::{Policy, Reason};
use fseb_pipeline::{Config, Training};
use fseb_predict::Model;
use fseb_table::{Format, Frame, Series};

const ROWS: usize = 90;
/// This is 2024-01-01, in days since 1970-01-01.
const NEW_YEAR: f64 = 19_723.0;

fn shop(row: usize) -> Option<&'static str> {
    [Some("North"), Some("south"), Some("NORTH"), Some("East"), None][row % 5]
}

fn size(row: usize) -> Option<f64> {
    (row % 11 != 3).then_some((row * 37 % 64) as f64 / 8.0)
}

fn grade(row: usize) -> Option<&'static str> {
    (row != 7).then_some(if size(row) > Some(4.0) { "large" } else { "small" })
}

fn frame() -> Frame {
    Frame::new([
        Series::dates("day", (0..ROWS).map(|row| NEW_YEAR + (row % 28) as f64)),
        Series::categories("shop", (0..ROWS).map(shop)),
        Series::numbers("floor", (0..ROWS).map(|row| (row % 3) as f64)),
        Series::numbers("size", (0..ROWS).map(size)),
        Series::categories("grade", (0..ROWS).map(grade)),
    ])
    .unwrap()
}

fn config() -> Config {
    let mut config = Config::default();
    config.epochs = Some(20);
    config.categorical = vec!["floor".into()];
    config
}

fn train() -> Model {
    Training::new(config()).frame(&frame(), "grade").unwrap()
}

#[test]
fn a_frame_gives_the_model_and_the_predictions_of_a_file_with_the_same_values() {
    let mut text = "day,shop,floor,size,grade\n".to_owned();
    for row in 0..ROWS {
        let size = size(row).map(|size| size.to_string()).unwrap_or_default();
        let [shop, grade] = [shop(row), grade(row)].map(Option::unwrap_or_default);
        writeln!(text, "2024-01-{:02},{shop},{},{size},{grade}", row % 28 + 1, row % 3).unwrap();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();

    let from_file = Training::new(config()).table(&file, "grade").unwrap();
    let from_frame = train();
    assert!(from_frame.to_bytes().unwrap().weights == from_file.to_bytes().unwrap().weights);
    assert!(from_frame.summary().warnings.contains(&"left out 1 row without a target".into()));

    let policy = Policy::default();
    let table = from_frame.open_table(&file, &Format::default()).unwrap();
    let of_file: Vec<_> = table.predict(&policy, &[]).unwrap().flat_map(|chunk| chunk.unwrap().predictions).collect();
    assert_eq!(of_file.len(), ROWS);
    assert_eq!(from_file.predict_frame(&frame(), &policy).unwrap(), of_file);
}

#[test]
fn columns_are_matched_by_name_and_must_be_of_their_kind() {
    let model = train();
    let predict = |size: Series| {
        let day = Series::dates("day", [NEW_YEAR]);
        let frame =
            Frame::new([size, Series::numbers("floor", [1.0]), Series::categories("Shop", [Some("West")]), day]);
        model.predict_frame(&frame?, &Policy::default())
    };
    let predictions = predict(Series::numbers("size", [2.0])).unwrap();
    assert!(matches!(&predictions[0].abstain, Some(Reason::UnseenCategory { value, .. }) if value == "West"));

    for (column, expected) in [
        (Series::categories("size", [Some("2")]), "the column \"size\" holds categories, but must hold numbers"),
        (Series::numbers("sizes", [2.0]), "no column \"size\"\n  help: did you mean \"sizes\"?"),
        (Series::numbers("size", [2.0, 3.0]), "the column \"floor\" has 1 rows, and the first column has 2"),
        (Series::numbers("floor", [2.0]), "two columns named \"floor\""),
    ] {
        let message = predict(column).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_frame_is_split_by_its_time_and_its_groups() {
    let mut config = config();
    config.time = Some("day".into());
    let by_time = Training::new(config.clone()).frame(&frame(), "size").unwrap();
    assert!(by_time.classes().is_none());
    assert!(by_time.summary().notes.iter().any(|note| note.to_string().starts_with("day: forecasts were tested")));

    config.time = None;
    config.group = Some("day".into());
    let by_group = Training::new(config).frame(&frame(), "grade").unwrap();
    assert_eq!(Vec::from_iter(by_group.columns().iter().map(|column| column.name)), ["shop", "floor", "size"]);
    assert!(by_group.summary().notes.iter().any(|note| note.to_string().contains("groups together")));
}

#[test]
fn a_regression_is_explained_by_the_head_that_predicts() {
    let cost = (0..ROWS).map(|row| (row % 2 * 40 + row % 7) as f64);
    let plans = |rows| Series::categories("plan", (0..rows).map(|row| Some(["basic", "gold"][row % 2])));
    let mut config = Config::default();
    config.epochs = Some(10);
    let trained =
        Training::new(config).frame(&Frame::new([plans(ROWS), Series::numbers("cost", cost)]).unwrap(), "cost");
    let bytes = trained.unwrap().to_bytes().unwrap();
    // Format 2 has no checksum of the calibration, so the share of the bins can be set.
    let manifest = String::from_utf8(bytes.manifest).unwrap().replace("\"format_version\": 3", "\"format_version\": 2");
    let mut calibration: serde_json::Value = serde_json::from_slice(&bytes.calibration).unwrap();
    let effects = [0.0, 1.0].map(|share| {
        calibration["answers"]["blend"]["moments_share"] = share.into();
        let model = Model::from_bytes(manifest.as_bytes(), calibration.to_string().as_bytes(), &bytes.weights).unwrap();
        let policy = Policy::default().with_explanations(true).with_abstain_rate(0.0);
        let predictions = serde_json::json!(model.predict_frame(&Frame::new([plans(2)]).unwrap(), &policy).unwrap());
        let number = |pointer| predictions.pointer(pointer).unwrap().as_f64().unwrap();
        let effect = number("/1/because/causes/0/effect");
        let difference = number("/1/answer/mean") - number("/0/answer/mean");
        // The usual plan is each of the two half of the time.
        assert!((effect / difference - 0.5).abs() < 0.05, "{effect} for {difference}");
        effect
    });
    assert_ne!(effects[0], effects[1]);
}
