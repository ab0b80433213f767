//! `fseb calibrate`, on the predictions of a model that fseb did not train.

use crate::common::server::{FIXTURES, Server};
use crate::common::{Desk, draw, table};

/// The model is overconfident: its logit is three times the true one.
fn prediction(row: usize) -> String {
    let logit = 8.0 * draw(row, "logit") - 4.0;
    let is_dog = draw(row, "label") < 1.0 / (1.0 + (-logit).exp());
    let dog = 1.0 / (1.0 + (-3.0 * logit).exp());
    format!("{},{},{dog}", if is_dog { "dog" } else { "cat" }, 1.0 - dog)
}

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("held-out.csv", table("label,p_cat,p_dog", 0..2000, prediction));
    desk.write("new.csv", table("label,p_cat,p_dog", 2000..6000, prediction));
    desk
}

#[test]
fn an_overconfident_model_is_calibrated_and_keeps_its_promises_on_new_rows() {
    let desk = desk();
    desk.exits(0, "calibrate held-out.csv --max-error 0.08 --out model");
    let (raw, scores) = (desk.json("score new.csv --json"), desk.json("evaluate model new.csv --json"));
    assert!(raw["nll"] > 0.55 && scores["nll"] < 0.39 && scores["ece"] < 0.03, "{raw:?} {scores:?}");
    assert!((0.88..0.93).contains(&scores["coverage"]), "{scores:?}");
    assert!(scores["answered_accuracy"] > 0.92 && scores["abstain_rate"] < 0.55, "{scores:?}");

    desk.write("one.csv", "p_dog,p_cat\n0.9975,0.0025\n0.5,0.5\n7,-6\n");
    let rows = desk.rows("predict model one.csv");
    assert!((rows[0]["p_dog"].parse::<f64>().unwrap() - 0.88).abs() < 0.03, "{rows:?}");
    assert_eq!([&rows[1]["abstain"], &rows[2]["abstain"]], ["true", "true"]);
}

#[test]
fn the_other_commands_work_on_it() {
    let desk = desk();
    desk.exits(0, "calibrate held-out.csv --out model");
    desk.exits(0, "monitor model new.csv --fail-on-drift");
    desk.write("unsure.csv", table("p_cat,p_dog", 0..300, |_| "0.45,0.55".into()));
    desk.exits(3, "monitor model unsure.csv --fail-on-drift");

    let suspect = &desk.rows("audit model")[0];
    assert_ne!(suspect["label"], suspect["prediction"]);
    assert!(prediction(suspect["row"].parse::<usize>().unwrap() - 1).starts_with(&suspect["label"]));

    let server = Server::of_command(&mut desk.command("serve model --port 0"));
    let answer = server.json("POST /predict", r#"{"rows": [{"p_cat": 0.01, "p_dog": 0.99}]}"#);
    assert_eq!(answer["predictions"][0]["prediction"], "dog");
    desk.says(2, "train held-out.csv --target label --from model --out next", &["only calibrates given predictions"]);
}

#[test]
fn a_number_gets_intervals_that_cover() {
    let desk = Desk::new();
    let line = |row| format!("{},{}", 100.0 * draw(row, "x") + 10.0 * draw(row, "noise") - 5.0, 100.0 * draw(row, "x"));
    desk.write("held-out.csv", table("label,prediction", 0..1000, line));
    desk.write("new.csv", table("label,prediction", 1000..4000, line));
    desk.exits(0, "calibrate held-out.csv --out model");
    let scores = desk.json("evaluate model new.csv --json");
    assert!((0.88..0.93).contains(&scores["coverage"]) && (8.7..9.6).contains(&scores["interval_width"]), "{scores:?}");
}

#[test]
fn a_file_that_holds_no_predictions_is_refused_with_its_cause() {
    let desk = Desk::new();
    for (header, cells, cause) in [
        ("label,a,b", "cat,0.5,0.5", "p_<class>"),
        ("label,p_cat,p_dog", "cat,3.1,-2", "logit_<class>"),
        ("label,p_cat,p_dog", "bird,0.5,0.5", "\"bird\" is none of the classes"),
    ] {
        desk.write("bad.csv", table(header, 0..100, |_| cells.into()));
        desk.says(1, "calibrate bad.csv --out model", &["bad.csv", cause]);
        assert!(!desk.path("model").exists());
    }
}

#[test]
fn stored_models_of_given_predictions_predict_as_they_did() {
    let desk = Desk::new();
    desk.write("rows.csv", "p_cat,p_dog,prediction\n0,1,5\n0.6,0.4,80\n");
    for name in ["given-classes", "given-numbers"] {
        let recorded = std::fs::read_to_string(format!("{FIXTURES}/format-3/{name}.csv")).unwrap();
        assert_eq!(desk.exits(0, &format!("predict {FIXTURES}/format-3/{name} rows.csv"))[0], recorded);
    }
}
