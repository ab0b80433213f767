//! A model's second month: `train --from`, `recalibrate` and `compare`.

use serde_json::Value;

use crate::common::server::FIXTURES;
use crate::common::{Desk, draw, table};

const HEADER: &str = "day,shop,size,kind";

/// The size decides the class, but for noise. From row 400 on, there is a new shop with a class of its own.
fn sale(row: usize) -> String {
    let size = 9.0 * draw(row, "size");
    let (shop, kind) = if row >= 400 && draw(row, "new") < 0.25 {
        ("west", "d")
    } else {
        let class = ((size + draw(row, "noise") - 0.5) / 3.0).clamp(0.0, 2.0);
        (["North", "south", "East"][row % 3], ["a", "b", "c"][class as usize])
    };
    format!("2021-{:02}-{:02} 10:00,{shop},{size:.4},{kind}", 1 + row % 12, 1 + row % 28)
}

/// It has the model `old`, which was trained on `first.csv`.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("first.csv", table(HEADER, 0..400, sale));
    desk.write("both.csv", table(HEADER, 0..600, sale));
    desk.write("fresh.csv", table(HEADER, 600..1600, sale));
    desk.exits(0, "train first.csv --target kind --epochs 60 --out old");
    desk
}

fn compare(desk: &Desk, arguments: &str) -> Value {
    serde_json::from_str(&desk.exits(0, &format!("compare {arguments} --json"))[0]).unwrap()
}

#[test]
fn an_update_learns_a_new_class_and_category_and_breaks_little() {
    let desk = desk();
    let before = desk.read("old/weights.safetensors");
    desk.says(0, "train both.csv --target kind --from old --epochs 60 --out new", &[r#"new classes: "d""#]);
    assert!(desk.read("old/weights.safetensors") == before);

    let found = compare(&desk, "old new fresh.csv --html changes.html");
    let [broken, mended] = ["broken", "mended"].map(|key| found[key].as_f64().unwrap());
    let [old, new] = ["old", "new"].map(|key| found[key]["accuracy"].as_f64().unwrap());
    assert!(broken < 25.0 && mended > 220.0, "{broken} {mended}");
    assert!((new - old - (mended - broken) / 1000.0).abs() < 1e-9);
    assert_eq!(new, desk.json("evaluate new fresh.csv --json")["accuracy"]);
    assert!(found["differences"][0]["lower"].as_f64().unwrap() > 0.15);
    assert!(desk.text("changes.html").contains("better accuracy"));

    let same = compare(&desk, "new new fresh.csv");
    assert_eq!([&same["broken"], &same["mended"]], [0, 0]);
    desk.says(0, "compare old new both.csv", &["the old model saw 400 of", "the new model saw 600 of"]);
    desk.says(2, "train both.csv --target kind --from old --out old --force", &["another folder"]);
    desk.says(2, "train both.csv --target size --from old --out other", &["predicts \"kind\""]);
}

#[test]
fn what_the_first_model_trained_on_is_remembered_through_an_update_that_lacked_it() {
    let desk = desk();
    desk.write("second.csv", table(HEADER, 400..600, sale));
    desk.write("all.csv", table(HEADER, 0..600, sale) + &table("", 2000..2100, sale)[1..]);
    desk.exits(0, "train second.csv --target kind --from old --validation fresh.csv --epochs 5 --out second");
    desk.says(0, "train all.csv --target kind --from second --epochs 5 --out third", &["100 are new"]);
    assert!(desk.rows("audit third").iter().all(|held_out| held_out["row"].parse::<usize>().unwrap() > 600));
    desk.says(1, "recalibrate second first.csv --out leaked", &["400 examples that the model has seen"]);
}

#[test]
fn new_rows_of_a_group_of_training_are_not_fresh() {
    let desk = Desk::new();
    let header = format!("{HEADER},customer");
    desk.write("first.csv", table(&header, 0..300, |row| format!("{},{}", sale(row), row % 50)));
    desk.write("later.csv", table(&header, 1000..1400, |row| format!("{},{}", sale(row % 100 + 300), row % 100)));
    desk.exits(0, "train first.csv --target kind --group customer --ignore day --epochs 5 --out old");
    desk.says(0, "recalibrate old later.csv --out new", &["left out 200 examples"]);
}

/// The labels are noise, which the old networks have learnt by heart. Only an example that they never saw shows that.
#[test]
fn no_example_is_held_out_from_the_successor_of_a_network_that_trained_on_it() {
    let desk = Desk::new();
    let line = |row| {
        let cells: Vec<_> = (0..20).map(|column| format!("{:.3}", draw(row, &column.to_string()))).collect();
        format!("{},{}", cells.join(","), draw(row, "label") < 0.5)
    };
    let header = Vec::from_iter((0..20).map(|column| format!("x{column}"))).join(",") + ",y";
    desk.write("first.csv", table(&header, 0..300, line));
    // In another order, and with new rows among them.
    desk.write("both.csv", table(&header, 0..360, |row| line(row * 7 % 360)));
    desk.exits(0, "train first.csv --target y --method ps-map --out old");
    desk.exits(0, "train both.csv --target y --from old --seed 5 --out new");

    let on_its_own_rows = desk.json("evaluate old first.csv --json")["accuracy"];
    let printed = desk.read_json("new/model.json")["summary"]["scores"]["accuracy"].as_f64().unwrap();
    assert!(on_its_own_rows > 0.62 && printed < 0.58, "{on_its_own_rows} {printed}");
}

#[test]
fn a_model_of_an_earlier_release_needs_validation_data() {
    let desk = Desk::new();
    desk.write("both.csv", table(HEADER, 0..600, sale));
    desk.write("fresh.csv", table(HEADER, 600..900, sale));
    let train = format!("train both.csv --target kind --from {FIXTURES}/format-1/classes --epochs 150 --out new");
    desk.says(1, &train, &["--validation"]);
    desk.exits(0, &format!("{train} --validation fresh.csv"));
    assert!(desk.json("evaluate new fresh.csv --json")["accuracy"] > 0.85);

    // This one predicts a number.
    let train = format!("train both.csv --target size --ignore kind --from {FIXTURES}/format-2/table --epochs 10");
    desk.exits(0, &format!("{train} --validation fresh.csv --out numbers"));
    assert!(desk.json("evaluate numbers fresh.csv --json")["rmse"] < 3.0);
}

#[test]
fn recalibrating_restores_the_promises_after_the_labels_have_grown_noisy() {
    let desk = desk();
    let noisy = |row: usize| {
        let size = 9.0 * draw(row, "size");
        let class = ((size + 2.4 * draw(row, "noise") - 1.2) / 3.0).clamp(0.0, 2.0);
        format!("2021-05-05 10:00,south,{size:.4},{}", ["a", "b", "c"][class as usize])
    };
    desk.write("now.csv", table(HEADER, 2000..3200, noisy));
    desk.write("later.csv", table(HEADER, 4000..7000, noisy));
    desk.exits(0, "recalibrate old now.csv --max-error 0.1 --out new");

    let old = desk.json("evaluate old later.csv --max-error 0.1 --json");
    let new = desk.json("evaluate new later.csv --json");
    assert!((old["accuracy"] - new["accuracy"]).abs() < 0.01);
    assert!(old["coverage"] < 0.88 && old["answered_accuracy"] < 0.89, "{old:?}");
    assert!(new["coverage"] > 0.88 && new["answered_accuracy"] > 0.9 && new["nll"] < old["nll"], "{new:?}");

    desk.says(1, "recalibrate old first.csv --out leaked", &["400 examples that the model has seen"]);
    desk.says(2, "recalibrate old now.csv --out old --force", &["another folder"]);
}

/// The hashes must be the same in every release.
#[test]
fn a_stored_model_still_knows_its_examples() {
    let fixture = format!("{FIXTURES}/format-3/hashed");
    let train = format!("train {fixture}-training.csv --target kind --from {fixture} --epochs 5 --out new");
    Desk::new().says(0, &train, &["40 of the 40 examples", "0 are new"]);
}
