//! Model folders: those of every format version, damaged ones, and what a loaded model keeps.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use fseb_decide::{Answer, Policy, Prediction};
use fseb_error::Error;
use fseb_predict::{Model, ModelBytes};
use fseb_table::Format;

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1").join(name)
}

fn predict_rows(model: &Model) -> Vec<Prediction> {
    let table = model.open_table(fixture("rows.csv"), &Format::default()).unwrap();
    table.predict(&Policy::default(), &[]).unwrap().flat_map(|chunk| chunk.unwrap().predictions).collect()
}

/// Compares with what the release that wrote the model printed.
fn assert_as_recorded(name: &str, model: &Model, predictions: &[Prediction]) {
    let recorded = std::fs::read_to_string(fixture(&format!("{name}.csv"))).unwrap();
    assert_eq!(predictions.len(), recorded.lines().count() - 1);
    for (prediction, line) in predictions.iter().zip(recorded.lines().skip(1)) {
        let cells = Vec::from_iter(line.split(','));
        let found = match &prediction.answer {
            Answer::Class { probabilities, set, .. } => {
                let names = set.iter().map(|&class| model.classes().unwrap()[class].as_str());
                assert_eq!(BTreeSet::from_iter(names), cells[6].split('|').collect());
                probabilities.clone()
            }
            Answer::Tags { tags, probabilities, set, .. } => {
                assert_eq!([tags, set].map(|tags| tags.joined(model.tags().unwrap())), [cells[1], cells[6]]);
                probabilities.clone()
            }
            Answer::Value { std, lower, upper, .. } => vec![*std, *lower, *upper],
            _ => unreachable!(),
        };
        let pairs = found.iter().rev().zip(cells.iter().rev()).chain([(&prediction.uncertainty, &cells[2])]);
        pairs.for_each(|(found, cell)| {
            assert!((found - cell.parse::<f64>().unwrap()).abs() < 2e-3, "{found} in {line}")
        });
        assert_eq!(prediction.abstain.as_ref().map(ToString::to_string).unwrap_or_default(), cells[4]);
    }
}

#[test]
fn models_of_format_1_predict_as_they_did() {
    for name in ["classes", "values"] {
        let model = Model::load(fixture(name)).unwrap();
        assert_as_recorded(name, &model, &predict_rows(&model));
    }
    let files = ["model.json", "calibration.json", "weights.safetensors"]
        .map(|file| std::fs::read(fixture("photos").join(file)).unwrap());
    let model = Model::from_bytes(&files[0], &files[1], &files[2]).unwrap();
    let predictions = model.predict_photos(&[std::fs::read(fixture("photo.png")).unwrap()], &Policy::default());
    assert_as_recorded("photos", &model, &[predictions.unwrap().remove(0).unwrap()]);
}

/// Loads a fixture whose weights may be compressed.
pub(crate) fn load(name: &str) -> Model {
    let read = |file: &str| std::fs::read(fixture(name).join(file));
    let weights = read("weights.safetensors").unwrap_or_else(|_| {
        let mut weights = Vec::new();
        GzDecoder::new(&read("weights.safetensors.gz").unwrap()[..]).read_to_end(&mut weights).unwrap();
        weights
    });
    Model::from_bytes(&read("model.json").unwrap(), &read("calibration.json").unwrap(), &weights).unwrap()
}

/// Predicts the photo or the rows of the fixtures, whichever the model takes.
pub(crate) fn predict(model: &Model) -> Vec<Prediction> {
    if !model.takes_photos() {
        return predict_rows(model);
    }
    let photo = std::fs::read(fixture("photo.png")).unwrap();
    model.predict_photos(&[photo], &Policy::default()).unwrap().into_iter().map(Result::unwrap).collect()
}

pub(crate) fn reload(bytes: &ModelBytes) -> Result<Model, Error> {
    Model::from_bytes(&bytes.manifest, &bytes.calibration, &bytes.weights)
}

#[test]
fn every_kind_of_network_of_format_1_is_upgraded_whole() {
    for name in ["classes", "values", "variational", "photos", "cnn", "resnet"] {
        let old = load(name);
        assert_as_recorded(name, &old, &predict(&old));
        let bytes = old.to_bytes().unwrap();
        assert!(bytes.manifest.starts_with(b"{\n  \"format_version\": 3,"), "{name}");
        let upgraded = reload(&bytes).unwrap();
        assert_eq!(predict(&upgraded), predict(&old), "{name}");
        assert_eq!(upgraded.summary(), old.summary(), "{name}");
    }
    let folder = tempfile::tempdir().unwrap();
    load("resnet").export(&folder).unwrap();
    assert!(std::fs::read_to_string(folder.path().join("config.json")).unwrap().contains("\"resnet18\""));
}

#[test]
fn a_model_in_int8_predicts_as_it_did_and_is_saved_unchanged() {
    let model = load("../format-3/int8");
    let prediction = predict(&model).remove(0);
    // Another processor may round an input to the next step.
    assert!((prediction.answer.probabilities()[0] - 0.9865).abs() < 0.005, "{prediction:?}");
    assert!((prediction.uncertainty - 2.116).abs() < 0.05, "{prediction:?}");
    let stored = std::fs::read(fixture("../format-3/int8/weights.safetensors")).unwrap();
    assert!(model.to_bytes().unwrap().weights == stored);
}

#[test]
fn models_of_formats_2_and_3_predict_as_they_did() {
    let of_format_2 = ["table", "embedded", "photos", "airbench"].map(|name| format!("../format-2/{name}"));
    let of_format_3 = ["table", "shops", "tags"].map(|name| format!("../format-3/{name}"));
    for name in of_format_2.iter().chain(&of_format_3) {
        let model = load(name);
        assert_as_recorded(name, &model, &predict(&model));
    }
}

#[test]
fn a_changed_weight_or_size_is_found_before_any_network_is_built() {
    let good = load("classes").to_bytes().unwrap();
    let mut bytes = good.clone();
    *bytes.weights.last_mut().unwrap() ^= 1;
    let message = reload(&bytes).unwrap_err().to_string();
    assert!(message.starts_with("weights.safetensors: the file is damaged"), "{message}");

    for place in ["/ensembles/0/network/hidden/0", "/inputs/features/1/coding/category/common"] {
        let mut manifest: serde_json::Value = serde_json::from_slice(&good.manifest).unwrap();
        *manifest.pointer_mut(place).unwrap() = 1_000_000_000_000_u64.into();
        let mut bytes = good.clone();
        bytes.manifest = manifest.to_string().into();
        let message = reload(&bytes).unwrap_err().to_string();
        assert!(message.starts_with("model.json: the file is truncated or damaged"), "{message}");
    }
}

#[test]
fn a_prediction_can_be_written_as_json() {
    let json = serde_json::to_value(&predict_rows(&load("classes"))[3]).unwrap();
    assert_eq!(json["answer"]["kind"], "class");
    assert_eq!(json["answer"]["set"], serde_json::json!([1]));
    let reason = serde_json::json!({ "kind": "unseen-category", "details": { "column": "shop", "value": "West" } });
    assert_eq!(json["abstain"], reason);
}

#[test]
fn a_truncated_file_or_a_newer_format_says_which() {
    let model = Model::load(fixture("classes")).unwrap();
    let changed = |file: &str, change: fn(Vec<u8>) -> Vec<u8>| {
        let folder = tempfile::tempdir().unwrap();
        model.save(&folder).unwrap();
        std::fs::write(folder.path().join(file), change(std::fs::read(folder.path().join(file)).unwrap())).unwrap();
        Model::load(&folder).unwrap_err()
    };
    for file in ["model.json", "calibration.json", "weights.safetensors"] {
        let message = changed(file, |bytes| bytes[..bytes.len() - 9].into()).to_string();
        assert!(message.contains(&format!("{file}: the file is truncated")), "{message}");
    }
    let newer = changed("model.json", |_| br#"{"format_version": 4, "all else": "has changed"}"#.into());
    assert!(matches!(newer, Error::NewerFormat { found: 4, known: 3 }));
}

#[test]
fn an_unknown_architecture_is_blamed_on_the_file_that_names_it() {
    let [manifest, calibration, weights] = ["model.json", "calibration.json", "weights.safetensors"]
        .map(|file| std::fs::read(fixture("photos").join(file)).unwrap());
    let mut manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap();
    manifest["inputs"]["architecture"] = "lenet".into();
    let message = Model::from_bytes(manifest.to_string().as_bytes(), &calibration, &weights).unwrap_err().to_string();
    assert!(message.starts_with("model.json: ") && message.contains("lenet"), "{message}");
}

#[test]
fn saving_replaces_only_a_model_and_only_when_asked() {
    let [classes, values] = ["classes", "values"].map(|name| Model::load(fixture(name)).unwrap());
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("deep/model");
    classes.save(&folder).unwrap();
    std::fs::write(folder.join("notes.txt"), "mine").unwrap();
    assert!(values.save(&folder).unwrap_err().to_string().contains("--force"));
    assert!(values.write(root.path(), true).unwrap_err().to_string().contains("holds no model"));
    assert_eq!(predict_rows(&Model::load(&folder).unwrap()), predict_rows(&classes));

    values.write(&folder, true).unwrap();
    assert_eq!(predict_rows(&Model::load(&folder).unwrap()), predict_rows(&values));
    assert_eq!(std::fs::read_to_string(folder.join("notes.txt")).unwrap(), "mine");
    assert_eq!(std::fs::read_dir(root.path().join("deep")).unwrap().count(), 1);
}

#[test]
fn a_save_that_stopped_after_any_of_its_moves_holds_the_new_model() {
    let [old, new] = ["classes", "values"].map(|name| Model::load(fixture(name)).unwrap());
    let files = ["calibration.json", "model.json", "weights.safetensors"];
    for moved in 0..=files.len() {
        let folder = tempfile::tempdir().unwrap();
        old.save(&folder).unwrap();
        let waiting = folder.path().join(".fseb-new");
        new.save(&waiting).unwrap();
        files[..moved].iter().for_each(|file| std::fs::rename(waiting.join(file), folder.path().join(file)).unwrap());
        assert_eq!(predict_rows(&Model::load(&folder).unwrap()), predict_rows(&new));

        old.write(&folder, true).unwrap();
        assert!(predict_rows(&Model::load(&folder).unwrap()) == predict_rows(&old) && !waiting.exists());
    }
}
