//! The scores that `train` and `evaluate` print are those that new rows get.

use crate::common::{Desk, draw, table};
use serde_json::Value;

const TRAIN: &str = "train table.csv --target y --epochs 30 --force --out model";

/// A row in which `y` is ten times `x`, with noise, and then `shift` more.
fn on_a_line(row: usize, shift: f64) -> String {
    format!("{:.4},{:.4}", draw(row, "x"), 10.0 * draw(row, "x") + draw(row, "noise") + shift)
}

fn summary(desk: &Desk, pointer: &str) -> f64 {
    desk.read_json("model/model.json")["summary"].pointer(pointer).and_then(Value::as_f64).unwrap()
}

#[test]
fn the_latest_rows_have_no_say_in_the_scale_of_the_target_if_they_are_held_out() {
    let desk = Desk::new();
    let task = |shift: f64| {
        let line = |row| format!("{row},{}", on_a_line(row, if row >= 190 { shift } else { 0.0 }));
        desk.write("table.csv", table("step,x,y", 0..200, line));
        desk.exits(0, &format!("{TRAIN} --time step --ignore step"));
        desk.read_json("model/model.json")["task"].take()
    };
    assert_eq!(task(0.0), task(8.0));
}

#[test]
fn outliers_are_not_trained_on_but_count_in_the_scores() {
    let desk = Desk::new();
    let with_outlier = |row| on_a_line(row, if row % 200 == 77 { 1e5 } else { 0.0 });
    desk.write("table.csv", table("x,y", 0..200, with_outlier));
    desk.write("later.csv", table("x,y", 200..300, with_outlier));
    desk.write("clean.csv", table("x,y", 300..400, with_outlier));
    for (flags, rows) in [("", 200.0), (" --validation later.csv", 100.0)] {
        desk.says(0, &format!("{TRAIN}{flags}"), &["but not from the held-out scores"]);
        assert!(summary(&desk, "/scores/n") == rows && summary(&desk, "/scores/rmse") > 1000.0);
        assert!(desk.json("evaluate model clean.csv --json")["rmse"] < 1.0);
    }
    let suspects = desk.rows("audit model");
    assert_eq!((&suspects[0]["validation_row"][..], suspects[0].get("row")), ("78", None));
}

#[test]
fn rows_of_a_class_that_the_model_lacks_are_errors() {
    let desk = Desk::new();
    let line = |row, classes: usize| {
        format!("{:.3},{}", (row % 2) as f64 + 0.1 * draw(row, "x"), ["a", "b", "a", "c"][row % classes])
    };
    desk.write("table.csv", table("x,y", 0..100, |row| line(row, 2)));
    desk.write("new.csv", table("x,y", 100..200, |row| line(row, 4)));
    desk.exits(0, TRAIN);
    let scores = desk.json("evaluate model new.csv --json");
    assert_eq!([scores["n"], scores["accuracy"]], [100.0, 0.75]);
    assert!(scores["coverage"] <= 0.75, "{scores:?}");
    desk.says(0, "evaluate model new.csv", &["25 rows", "\"c\""]);
}

#[test]
fn the_baseline_of_three_equal_classes_is_a_third() {
    let desk = Desk::new();
    desk.write("table.csv", table("x,y", 0..42, |row| format!("{:.3},{}", draw(row, "x"), ["a", "b", "c"][row % 3])));
    desk.exits(0, TRAIN);
    assert!((summary(&desk, "/baseline/accuracy") - 1.0 / 3.0).abs() < 1e-9);
}

#[test]
fn columns_that_spell_the_target_together_draw_a_warning() {
    let desk = Desk::new();
    let header: String = (0..10).map(|class| format!("is_{class},")).collect();
    let line = |row: usize| (0..10).map(|class| format!("{},", u8::from(row % 10 == class))).collect::<String>();
    desk.write(
        "table.csv",
        table(&format!("{header}x,y"), 0..300, |row| format!("{}{:.3},c{}", line(row), draw(row, "x"), row % 10)),
    );
    desk.says(0, TRAIN, &["the inputs together nearly determine the target", "\"is_"]);
}

#[test]
fn several_marks_of_a_missing_target_are_left_out() {
    let desk = Desk::new();
    let line = |row: usize| match row % 25 {
        mark @ (3 | 4) => format!("{:.4},{}", draw(row, "x"), 995 + mark),
        _ => on_a_line(row, 0.0),
    };
    desk.write("table.csv", table("x,y", 0..300, line));
    desk.says(0, TRAIN, &["998 in 12 rows", "999 in 12 rows", "left out"]);
    assert!(summary(&desk, "/scores/rmse") < 1.0 && desk.json("evaluate model table.csv --json")["rmse"] < 1.0);
}

#[test]
fn a_price_or_a_dose_that_a_category_foretells_stays_a_number() {
    let desk = Desk::new();
    let price = |row: usize| {
        if row.is_multiple_of(8) { "firm,0.5,999".into() } else { format!("home,{}", on_a_line(row, 0.0)) }
    };
    desk.write("table.csv", table("plan,x,y", 0..200, price));
    desk.says(0, TRAIN, &["if that marks a missing value"]);
    assert_eq!(summary(&desk, "/scores/n"), 200.0);

    desk.write(
        "table.csv",
        table("drug,x,y", 0..300, |row| format!("d{},{:.3},{}", row % 15, draw(row, "x"), 1 + row % 15 * 7 % 15)),
    );
    desk.says(0, TRAIN, &["y: the target, a number"]);
}

#[test]
fn numbers_with_no_order_are_classes() {
    let desk = Desk::new();
    let cell = |row: usize, input: &str| format!("{:.3},", 10.0 * draw(row % 15, input) + draw(1000 + row, input));
    let line = |row| format!("{}{}", ["a", "b", "c", "d"].map(|input| cell(row, input)).concat(), row % 15);
    desk.write("table.csv", table("a,b,c,d,y", 0..300, line));
    desk.says(0, TRAIN, &["its numbers show no order", "15 classes"]);
}

#[test]
fn a_negative_value_is_named_in_a_column_that_never_had_one() {
    let desk = Desk::new();
    desk.write("table.csv", table("x,y", 0..200, |row| on_a_line(row, 0.0)));
    desk.exits(0, TRAIN);
    desk.write("new.csv", "x\n-0.01\n0\n");
    let rows = desk.rows("predict model new.csv");
    assert!(rows[0]["abstain"] == "true" && rows[0]["reason"].contains("x: -0.01"), "{rows:?}");
    assert!(!rows[1]["reason"].contains("range"), "{rows:?}");
}

#[test]
fn a_report_lists_the_important_columns_first_and_calls_an_error_one() {
    let desk = Desk::new();
    let header: String = (0..14).map(|column| format!("noise{column},")).collect();
    let noise = |row| (0..14).map(|column| format!("{:.2},", draw(row, &column.to_string()))).collect::<String>();
    desk.write("table.csv", table(&format!("{header}cause,y"), 0..300, |row| noise(row) + &on_a_line(row, 0.0)));
    desk.exits(0, TRAIN);
    let report = desk.text("model/report.html");
    assert!(
        report.contains(">Prediction</th><th class=\"number\">cause</th>") && report.contains("leaves out 3 columns")
    );
    assert!(report.contains("Always predicting the mean has a root mean squared error of"));
}

#[test]
fn the_linear_rival_learns_many_classes_from_few_rows() {
    // A rival that starts from random weights keeps too much of them to reach this accuracy.
    let desk = Desk::new();
    let header: String = (0..400).map(|column| format!("x{column},")).collect();
    let centre = |row: usize, column| draw(400 * (row % 60) + column, "centre");
    let cell = |row: usize, column| format!("{:.2},", draw(400 * row + column, "x") + 0.35 * centre(row, column));
    let line = |row| format!("{}c{}", (0..400).map(|column| cell(row, column)).collect::<String>(), row % 60);
    desk.write("table.csv", table(&format!("{header}y"), 0..300, line));
    desk.exits(0, "train table.csv --target y --epochs 1 --method ps-map --out model");
    assert!(summary(&desk, "/linear/accuracy") > 0.74, "{}", summary(&desk, "/linear/accuracy"));
}
