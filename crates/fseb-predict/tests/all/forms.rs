//! The same rows get the same predictions, in whichever form they come.

use std::sync::LazyLock;

use fseb_decide::{Prediction, Reason};
use fseb_predict::{Input, Model, Request};
use fseb_table::{BadCells, Format, Frame, Series};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use serde_json::value::to_raw_value;

use crate::saved::{fixture, load};

/// A classifier and a regression, which both read the columns `day`, `shop` and `size`.
static MODELS: LazyLock<[Model; 2]> = LazyLock::new(|| ["../format-3/table", "../format-2/embedded"].map(load));
const NAMES: [&str; 3] = ["day", "shop", "size"];

/// The cells of a row, as text.
type Row = [String; 3];

fn row(size: impl Strategy<Value = String>) -> impl Strategy<Value = Row> {
    let day = (2019..2031, 1..13, 1..29, 0..24, prop::sample::select(&["", "Z", "+05:30"][..]))
        .prop_map(|(year, month, day, hour, zone)| format!("{year}-{month:02}-{day:02} {hour:02}:00{zone}"));
    let shop = prop::sample::select(&["North", "NORTH", "south", "West", "", "NA"][..]).prop_map(String::from);
    (day, shop, size).prop_map(Row::from)
}

fn size() -> impl Strategy<Value = String> {
    prop_oneof![(-400..4000).prop_map(|quarters| (f64::from(quarters) / 4.0).to_string()), "|NA|1e3"]
}

fn predict(model: &Model, input: Input, request: &Request) -> Result<Vec<Prediction>, fseb_error::Error> {
    model.predict(input, request)?.map(|outcome| Ok(outcome?.prediction.unwrap())).collect()
}

/// The predictions for these rows as a file, as a frame of strings and as JSON objects.
fn in_each_form(model: &Model, rows: &[Row], request: &Request) -> [Result<Vec<Prediction>, fseb_error::Error>; 3] {
    let file = tempfile::NamedTempFile::new().unwrap();
    let lines: String = rows.iter().map(|row| row.join(",") + "\n").collect();
    std::fs::write(&file, format!("{}\n{lines}", NAMES.join(","))).unwrap();
    let opened = model.open(&file, &Format::default()).unwrap();

    let series = |column: usize| Series::texts(NAMES[column], rows.iter().map(|row| Some(row[column].as_str())));
    let frame = Frame::new([0, 1, 2].map(series)).unwrap();

    let object = |[day, shop, size]: &Row| to_raw_value(&json!({ "day": day, "shop": shop, "size": size })).unwrap();
    let objects: Vec<_> = rows.iter().map(object).collect();
    let objects: Vec<_> = objects.iter().map(Box::as_ref).collect();

    [opened.input(), Input::Cells(&frame), Input::Json(&objects)].map(|input| predict(model, input, request))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_file_a_frame_and_json_records_predict_alike(rows in prop::collection::vec(row(size()), 1..8), explain: bool) {
        let mut request = Request::default();
        for model in MODELS.iter() {
            request.explain = explain && model.audit().is_ok();
            let [of_file, of_frame, of_json] = in_each_form(model, &rows, &request).map(Result::unwrap);
            prop_assert_eq!(of_file.len(), rows.len());
            prop_assert_eq!(&of_frame, &of_file);
            prop_assert_eq!(&of_json, &of_file);
        }
    }

    #[test]
    fn a_bad_cell_is_refused_or_abstained_on_in_every_form(good in row(size()), bad in row("[a-m]{4}")) {
        let rows = [good, bad];
        let mut request = Request::default();
        for refusal in in_each_form(&MODELS[0], &rows, &request) {
            prop_assert!(refusal.unwrap_err().to_string().contains(&rows[1][2]));
        }

        request.bad_cells = BadCells::List;
        let [of_file, of_frame, of_json] = in_each_form(&MODELS[0], &rows, &request).map(Result::unwrap);
        let is_unreadable = |prediction: &Prediction| matches!(prediction.abstain, Some(Reason::Unreadable { .. }));
        prop_assert!(!is_unreadable(&of_file[0]) && is_unreadable(&of_file[1]));
        prop_assert_eq!(&of_frame, &of_file);
        prop_assert_eq!(&of_json, &of_file);
    }
}

#[test]
fn a_photo_is_predicted_alike_from_its_folder_its_file_its_bytes_and_its_pixels() {
    let model = load("photos");
    let paths = [fixture("photo.png")];
    let bytes = std::fs::read(&paths[0]).unwrap();
    let pixels = fseb_photo::decode(&bytes, model.photo_side().unwrap()).unwrap();

    let of = |input| predict(&model, input, &Request::default()).unwrap();
    let of_file = of(Input::PhotoFiles(&paths));
    assert_eq!(of_file.len(), 1);
    for input in [Input::PhotoFolder(&paths[0]), Input::Photos(&[&bytes]), Input::Pixels(&[&pixels])] {
        assert_eq!(of(input), of_file);
    }
    assert!(predict(&MODELS[0], Input::PhotoFiles(&paths), &Request::default()).is_err());
}
