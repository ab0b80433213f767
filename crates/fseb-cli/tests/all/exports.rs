//! What an export holds, and what it refuses. Browsers and ONNX Runtime run exports in the tests of the two packages.

use fseb_models::Weights;

use crate::common::{Desk, draw, table};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fseb-predict/tests");
const TO_WEB: &str = "--format web --runtime package";

/// The files of the package are only copied, so any will do.
fn desk_with_package() -> Desk {
    let desk = Desk::new();
    ["fseb.js", "instance.js", "fseb.wasm"].iter().for_each(|name| desk.write(&format!("package/{name}"), name));
    desk
}

fn tensor_names(desk: &Desk, folder: &str) -> Vec<String> {
    let weights = Weights::from_safetensors(&desk.read(&format!("{folder}/weights.safetensors"))).unwrap();
    weights.iter().map(|(name, _)| name.into()).collect()
}

#[test]
fn an_export_decides_as_its_model_does_without_its_labels_or_rare_categories() {
    let desk = desk_with_package();
    let row = |row| {
        let town = if row % 4 == 0 { format!("hamlet{row}") } else { format!("city{}", row % 3) };
        let size = draw(row, "size");
        format!("{town},{size:.3},{}", if size + 0.4 * draw(row, "noise") > 0.7 { "big" } else { "small" })
    };
    desk.write("known.csv", table("town,size,kind", 0..600, row));
    desk.write("held.csv", table("town,size,kind", 600..1000, row));
    desk.write("new.csv", table("town,size,kind", 500..700, row));
    let data = "known.csv --validation held.csv";
    desk.exits(0, &format!("train {data} --target kind --categorical town --epochs 20 --out model"));
    let has_secrets = |file: &str| ["hamlet", "truths"].map(|secret| desk.text(file).contains(secret));
    assert_eq!(
        [has_secrets("model/model.json"), has_secrets("model/calibration.json")],
        [[true, false], [false, true]]
    );

    let usual = desk.rows("predict model new.csv");
    for decision in
        ["--max-error 0.02", "--max-error 0.0001", "--cost big=5", "--min-recall big=0.97", "--base-rate big=0.1"]
    {
        desk.exits(0, &format!("export model {TO_WEB} --out site --force {decision}"));
        let expected = desk.rows(&format!("predict model new.csv {decision}"));
        assert!(expected != usual && desk.rows("predict site new.csv") == expected, "{decision}");
    }
    desk.exits(0, "export model --format onnx --out model.onnx");
    for file in ["site/model.json", "site/calibration.json", "model.onnx"] {
        assert_eq!(has_secrets(file), [false; 2], "{file}");
    }
    assert!(tensor_names(&desk, "site").iter().all(|name| !name.starts_with("held_out")));
    for line in ["predict site new.csv --max-error 0.1", "predict site new.csv --cost big=2", "audit site"] {
        desk.says(1, line, &["an exported model does not keep"]);
    }
}

#[test]
fn an_export_keeps_its_calibrations_for_new_keys_and_later_dates() {
    let desk = desk_with_package();
    let (model, rows) = (format!("{FIXTURES}/format-3/shops"), format!("{FIXTURES}/format-1/rows.csv"));
    let decision = "--max-error 0.3 --tolerance 5";
    desk.says(0, &format!("export {model} {TO_WEB} --out site {decision}"), &["whether training had a given value of"]);
    assert_eq!(desk.rows(&format!("predict site {rows}")), desk.rows(&format!("predict {model} {rows} {decision}")));
    assert!(!desk.text("site/calibration.json").contains("truths"));
}

#[test]
fn features_of_training_examples_are_left_out_or_named() {
    let desk = desk_with_package();
    desk.says(
        0,
        &format!("export {FIXTURES}/format-2/text {TO_WEB} --out texts"),
        &["the features of", "training texts"],
    );

    // This model measures distances from the means of its classes.
    let (model, photo) = (format!("{FIXTURES}/format-3/int8"), format!("{FIXTURES}/format-1/photo.png"));
    let [_, notes] = desk.exits(0, &format!("export {model} {TO_WEB} --out photos"));
    let weights = Weights::from_safetensors(&desk.read("photos/weights.safetensors")).unwrap();
    assert!(
        notes.contains("mean features of each class")
            && weights.get("neighbours.directions").unwrap().iter().all(|&value| value == 0.0)
    );
    assert!(!desk.text("photos/calibration.json").contains(".png"));
    assert_eq!(desk.rows(&format!("predict photos {photo}")), desk.rows(&format!("predict {model} {photo}")));
}

#[test]
fn an_export_replaces_only_another_and_only_by_force() {
    let desk = desk_with_package();
    for file in ["model.json", "calibration.json", "weights.safetensors"] {
        desk.write(&format!("model/{file}"), std::fs::read(format!("{FIXTURES}/format-3/table/{file}")).unwrap());
    }
    desk.says(1, &format!("export model {TO_WEB} --out model --force"), &["not empty"]);
    desk.says(1, "export model --format onnx --out model/weights.safetensors --force", &["is no graph"]);
    desk.exits(0, "audit model");
    for (format, out) in [(TO_WEB, "site"), ("--format onnx", "model.onnx")] {
        desk.exits(0, &format!("export model {format} --out {out}"));
        desk.says(1, &format!("export model {format} --out {out}"), &["already", "--force"]);
        desk.exits(0, &format!("export model {format} --out {out} --force"));
    }
    desk.says(1, "export model --format web --runtime model --out other", &["fseb.js"]);
    desk.says(2, "export model --coverage 0.8 --out other", &["--format"]);
    assert!(!desk.path("other").exists());
}

#[test]
fn onnx_refuses_what_a_graph_cannot_compute() {
    let desk = Desk::new();
    let cases = [
        ("format-1/photos", "takes photos"),
        ("format-2/text", "reads text"),
        ("format-3/tags", "predicts tags"),
        ("format-3/given-classes", "only calibrates"),
    ];
    for (model, why) in cases {
        desk.says(1, &format!("export {FIXTURES}/{model} --format onnx --out model.onnx"), &[why, "--format web"]);
    }
    assert!(!desk.path("model.onnx").exists());
}
