//! A `model.json` that has been changed is refused, or gives a model that works. It never makes a program panic.

use fseb_decide::Policy;
use fseb_predict::{Input, Model, ModelBytes, Request};
use fseb_table::Format;
use serde_json::{Value, json};

use crate::saved::{fixture, load, reload};

/// These parts are kept for the reader, and predicting does not use them.
const UNUSED: [&str; 2] = ["/config", "/summary"];
/// Of a long list, only this many entries are changed.
const MOST_ENTRIES: usize = 3;

/// The pointer to every value within this one.
fn places_in(value: &Value, place: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(entries) => entries.iter().map(|(key, child)| (format!("{place}/{key}"), child)).collect(),
        Value::Array(list) => list
            .iter()
            .take(MOST_ENTRIES)
            .enumerate()
            .map(|(index, child)| (format!("{place}/{index}"), child))
            .collect(),
        _ => Vec::new(),
    };
    let used = children.into_iter().filter(|(place, _)| !UNUSED.contains(&place.as_str()));
    used.flat_map(|(place, child)| [places_in(child, &place), vec![place]].concat()).collect()
}

/// Loads the model with one value of its manifest replaced.
fn load_with(good: &ModelBytes, manifest: &Value, place: &str, replacement: Value) -> Result<Model, fseb_error::Error> {
    let mut manifest = manifest.clone();
    *manifest.pointer_mut(place).unwrap() = replacement;
    let mut bytes = good.clone();
    bytes.manifest = manifest.to_string().into();
    reload(&bytes)
}

/// Predicts, explains and monitors the stored inputs. Any of that may be an error.
fn try_out(model: &Model) {
    let path = fixture(if model.takes_photos() { "photo.png" } else { "rows.csv" });
    let Ok(data) = model.open(path, &Format::default()) else { return };
    let input: Input = data.input();
    for explain in [false, true] {
        let request = Request::from(&Policy::default().with_explanations(explain));
        let layout = model.layout(&request);
        for outcome in model.predict(input, &request).into_iter().flatten().flatten() {
            assert_eq!(layout.cells(&outcome).len(), layout.columns().len());
        }
    }
    let _ = model.monitor(input, &Request::default());
}

#[test]
fn a_value_of_another_type_is_an_error_and_no_value_causes_a_panic() {
    for name in ["../format-3/table", "../format-3/tags", "../format-2/embedded", "photos"] {
        let good = load(name).to_bytes().unwrap();
        let manifest: Value = serde_json::from_slice(&good.manifest).unwrap();
        let places = places_in(&manifest, "");
        assert!(places.len() > 40, "{name}");

        for place in places {
            let own = manifest.pointer(&place).unwrap();
            let of_another_type = if own.is_boolean() { json!("yes") } else { json!(true) };
            let refusal = load_with(&good, &manifest, &place, of_another_type).expect_err(&place).to_string();
            assert!(refusal.starts_with("model.json: "), "{name}, {place}: {refusal}");

            let of_its_type = match own {
                Value::Number(_) => vec![json!(0), json!(-1), json!(7), json!(1e300), json!(u64::MAX)],
                Value::Array(list) => vec![json!([]), json!(list[..list.len() / 2]), json!([&list[..], list].concat())],
                Value::Bool(is_set) => vec![json!(!is_set)],
                Value::String(_) => vec![json!(""), json!("plain"), json!("detector"), json!("text")],
                _ => vec![Value::Null],
            };
            for replacement in of_its_type {
                let load_and_try =
                    || load_with(&good, &manifest, &place, replacement.clone()).map(|model| try_out(&model));
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(load_and_try));
                assert!(outcome.is_ok(), "{name} panics with {replacement} at {place}");
            }
        }
    }
}
