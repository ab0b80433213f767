//! Bounds on errors, costs, explanations, audits and monitoring, on made-up tables whose causes are known.

use std::ops::Range;

use crate::common::{Desk, Row, draw};
use fseb::Model;
use serde_json::{Value, json};

/// The chance of leaving rises with the bill and on a monthly plan. The height and the day have no part in it.
struct Customer {
    bill: f64,
    plan: &'static str,
    height: String,
    day: String,
    leaves: bool,
    spend: f64,
}

fn customer(row: usize) -> Customer {
    let bill = (1000.0 * draw(row, "bill")).round() / 10.0;
    let is_monthly = draw(row, "plan") < 0.5;
    let log_odds = (bill - 70.0) / 10.0 + 2.0 * f64::from(is_monthly);
    Customer {
        bill,
        plan: if is_monthly { "monthly" } else { "yearly" },
        height: format!("{:.1}", 150.0 + 40.0 * draw(row, "height")),
        day: format!("2024-03-{:02}", 1 + (28.0 * draw(row, "day")) as usize),
        leaves: draw(row, "leaves") < 1.0 / (1.0 + (-log_odds).exp()),
        spend: 3.0 * bill + bill * (draw(row, "spend") - 0.5),
    }
}

fn table(rows: Range<usize>, change: impl Fn(usize, &mut Customer)) -> String {
    let mut text = "bill,plan,height,day,leaves,spend\n".to_owned();
    for row in rows {
        let mut one = customer(row);
        change(row, &mut one);
        let Customer { bill, plan, height, day, leaves, spend } = one;
        text += &format!("{bill},{plan},{height},{day},{},{spend:.2}\n", if leaves { "Yes" } else { "No" });
    }
    text
}

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("old.csv", table(0..1500, |_, _| {}));
    desk.write("new.csv", table(1500..3500, |_, _| {}));
    desk
}

const TRAIN: &str = "train old.csv --target leaves --ignore spend --epochs 20 --out model";

fn object(desk: &Desk, line: &str) -> Value {
    serde_json::from_str(&desk.exits(0, line)[0]).unwrap()
}

#[test]
fn a_bound_on_errors_is_kept_saved_and_overruled() {
    let desk = desk();
    desk.exits(0, &format!("{TRAIN} --max-error 0.05"));
    let bounded = desk.json("evaluate model new.csv --json");
    assert!(bounded["accuracy"] < 0.9 && bounded["answered_accuracy"] > 0.95, "{bounded:?}");
    assert!(bounded["abstain_rate"] < 0.6, "{bounded:?}");
    assert!(desk.json("evaluate model new.csv --json --max-error 0.1")["abstain_rate"] < bounded["abstain_rate"] - 0.1);
    assert_eq!(desk.json("evaluate model new.csv --json --abstain-rate 0")["abstain_rate"], 0.0);
    desk.says(0, "predict model new.csv --max-error 0.0001", &["but can keep a bound of", "answered 0 of 2000 rows"]);
    desk.says(2, "predict model new.csv --max-error 1.5", &["--max-error must be between 0 and 1"]);
    desk.says(2, "predict model new.csv --max-error 0.1 --abstain-rate 0.1", &["does not go with"]);

    let report = String::from_utf8(desk.read("model/report.html")).unwrap();
    assert!(report.contains("about as good as a simple linear model") && report.contains("How much can it answer"));
    let [printed, _] = desk.exits(0, "evaluate model new.csv --by plan");
    assert!(["precision", "roc_auc", "monthly", "yearly"].iter().all(|word| printed.contains(word)), "{printed}");
}

#[test]
fn a_number_needs_a_tolerance_for_its_bound() {
    let desk = desk();
    let train = "train old.csv --target spend --ignore leaves --epochs 20 --out model --max-error 0.1";
    desk.says(2, train, &["--max-error needs --tolerance"]);
    desk.exits(0, &format!("{train} --tolerance 15"));
    let scores = desk.json("evaluate model new.csv --json");
    assert!(
        scores["miss_rate"] > 0.2 && scores["answered_miss_rate"] < 0.1 && scores["abstain_rate"] < 0.7,
        "{scores:?}"
    );
    let estimate = object(&desk, "monitor model new.csv --json")["estimated_rmse"].as_f64().unwrap();
    assert!((estimate / scores["rmse"] - 1.0).abs() < 0.15, "{estimate} and {scores:?}");
}

#[test]
fn costs_choose_the_cheapest_answer() {
    let desk = desk();
    desk.write("costs.toml", "[cost]\nYes = { No = 5 }\n");
    desk.exits(0, &format!("{TRAIN} --config costs.toml"));
    let number = |row: &Row, column: &str| row[column].parse::<f64>().unwrap();
    let assert_threshold = |flags: &str, threshold: f64| {
        let rows = desk.rows(&format!("predict model new.csv{flags}"));
        let is_clear = |row: &&Row| (number(row, "p_Yes") - threshold).abs() > 1e-5;
        assert!(
            rows.iter().filter(is_clear).all(|row| (row["prediction"] == "Yes") == (number(row, "p_Yes") > threshold))
        );
    };
    assert_threshold("", 1.0 / 6.0);
    assert_threshold(" --cost No=3", 0.75);

    let mut total = 0.0;
    for row in desk.rows("predict model new.csv --keep leaves --abstain-cost 0.4") {
        let cost_of_error = if row["leaves"] == "Yes" { 5.0 } else { 1.0 };
        total +=
            if row["abstain"] == "true" { 0.4 } else { cost_of_error * f64::from(row["prediction"] != row["leaves"]) };
    }
    let mean_cost = desk.json("evaluate model new.csv --json --abstain-cost 0.4")["mean_cost"];
    assert!((mean_cost - total / 2000.0).abs() < 1e-9);
    assert!(mean_cost < desk.json("evaluate model new.csv --json")["mean_cost"]);
    for rate in [0.15, 0.3] {
        let found = desk.json(&format!("evaluate model new.csv --json --abstain-rate {rate}"))["abstain_rate"];
        assert!((found - rate).abs() < 0.025, "{found} for {rate}");
    }
    desk.says(2, "predict model new.csv --cost Maybe=2", &["--cost names \"Maybe\"", "No"]);
}

#[test]
fn explanations_and_the_ranking_name_the_true_causes() {
    let desk = desk();
    desk.exits(0, TRAIN);
    let importance = Model::load(desk.path("model")).unwrap().summary().importance.clone();
    assert_eq!([&importance[0].0, &importance[1].0], ["bill", "plan"]);
    assert!(importance[2].1 < importance[1].1 / 5.0, "{importance:?}");

    desk.write("two.csv", "bill,plan,height,day\n95,monthly,170,2024-03-05\n10,monthly,170,2024-03-05\n");
    let rows = desk.rows("predict model two.csv --explain");
    assert!(rows[0]["because"].starts_with("bill = 95 raises Yes; plan = monthly raises Yes"), "{rows:?}");
    assert!(rows[1]["because"].starts_with("bill = 10 raises No; plan = monthly lowers No"), "{rows:?}");
    assert!(!desk.rows("predict model two.csv")[0].contains_key("because"));
}

#[test]
fn an_unfamiliar_row_names_the_columns_that_do_not_fit() {
    let desk = Desk::new();
    let line = |row| {
        let [size, other] = ["size", "other"].map(|purpose| 100.0 * draw(row, purpose));
        format!(
            "{size:.1},{:.1},{:.1},{other:.1},{}\n",
            size + draw(row, "width"),
            size + draw(row, "depth"),
            other > 50.0
        )
    };
    desk.write("old.csv", format!("length,width,depth,other,kind\n{}", (0..600).map(line).collect::<String>()));
    desk.exits(0, "train old.csv --target kind --epochs 60 --out model");
    desk.write("odd.csv", "length,width,depth,other\n50,95,50,20\n");
    let row = &desk.rows("predict model odd.csv --explain")[0];
    assert!(row["reason"].starts_with("unfamiliar") && row["because"].starts_with("width = 95 is unusual"), "{row:?}");
}

#[test]
fn an_audit_puts_changed_labels_first() {
    let desk = Desk::new();
    let is_changed = |row: usize| row % 50 == 7 && (customer(row).bill - 50.0).abs() > 10.0;
    desk.write("old.csv", table(0..1000, |row, one| one.leaves = (one.bill > 50.0) != is_changed(row)));
    desk.exits(0, TRAIN);
    let rows = desk.rows("audit model");
    let changed = (0..1000).filter(|&row| is_changed(row)).count();
    assert!(rows.len() == 1000 && changed > 10);
    for row in &rows[..changed] {
        assert!(is_changed(row["row"].parse::<usize>().unwrap() - 1) && row["label"] != row["prediction"], "{row:?}");
    }
}

#[test]
fn monitoring_names_a_broken_column_but_not_a_later_date_or_a_tiny_change() {
    let desk = desk();
    desk.exits(0, TRAIN);
    let monitor = |rows: Range<usize>, change: fn(usize, &mut Customer)| {
        desk.write("now.csv", table(rows, change));
        object(&desk, "monitor model now.csv --json")
    };
    assert_eq!(monitor(2000..3000, |_, one| one.day = "2031-07-01".into())["drift"], false);
    assert_eq!(monitor(2000..40_000, |_, one| one.bill *= 1.03)["drift"], false);
    assert_eq!(monitor(2000..3000, |_, one| one.height = "170".into())["columns"], json!(["height"]));
    assert_eq!(monitor(2000..3000, |_, one| one.height.clear())["columns"], json!(["height"]));
    assert_eq!(monitor(2000..3000, |_, one| one.plan = "<b>")["columns"], json!(["plan"]));
    let found = monitor(2000..3000, |_, one| one.bill += 15.0);
    assert_eq!((&found["drift"], &found["columns"]), (&json!(true), &json!(["bill"])));

    desk.exits(3, "monitor model now.csv --fail-on-drift --html drift.html");
    assert!(String::from_utf8(desk.read("drift.html")).unwrap().contains("The data has drifted"));
    desk.says(1, "monitor model now.csv --html drift.html", &["already there", "--force"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let unread = desk.command("monitor model now.csv --fail-on-drift").stdout(writer).output().unwrap();
    assert_eq!(unread.status.code(), Some(3));
    let reported = &desk.read_json("model/model.json")["summary"]["scores"]["abstain_rate"];
    assert_eq!(&found["training_abstain_rate"], reported);
    let estimate =
        object(&desk, "monitor model new.csv --json --fail-on-drift")["estimated_accuracy"].as_f64().unwrap();
    assert!((estimate - desk.json("evaluate model new.csv --json")["accuracy"]).abs() < 0.03);
}

#[test]
fn a_model_of_format_1_takes_costs_and_must_be_trained_again_for_the_rest() {
    let desk = Desk::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../fseb-predict/tests/format-1");
    for file in ["classes/model.json", "classes/calibration.json", "classes/weights.safetensors", "rows.csv"] {
        desk.write(file, std::fs::read(format!("{fixtures}/{file}")).unwrap());
    }
    let predict = "predict classes rows.csv";
    for line in [
        "audit classes",
        "monitor classes rows.csv",
        &format!("{predict} --explain"),
        &format!("{predict} --max-error 0.1"),
    ] {
        desk.says(1, line, &["train it again"]);
    }
    let class = desk.rows(predict)[0]["prediction"].clone();
    assert_ne!(desk.rows(&format!("{predict} --cost {class}=0"))[0]["prediction"], class);
}

#[test]
fn a_recall_and_a_base_rate_are_flags_and_their_mistakes_are_named() {
    let desk = Desk::new();
    let line = |row| format!("{},{}\n", customer(row).bill, if customer(row).leaves { "leaves" } else { "stays" });
    desk.write("old.csv", format!("bill,y\n{}", String::from_iter((0..600).map(line))));
    desk.write("new.csv", format!("bill,y\n{}", String::from_iter((600..2600).map(line))));
    desk.exits(0, "train old.csv --target y --epochs 10 --split random --out model");

    let scores = |flags: &str| desk.json(&format!("evaluate model new.csv {flags} --json"));
    let usual = desk.json("evaluate model new.csv --json");
    assert!(usual["recall_leaves"] < 0.85 && usual["average_precision"] > 0.7, "{usual:?}");
    assert!(scores("--min-recall leaves=0.95")["recall_leaves"] > 0.95);
    assert!(scores("--base-rate leaves=0.05")["recall_leaves"] < 0.5);

    desk.says(2, "predict model new.csv --min-recall gone=0.9", &["--min-recall names \"gone\""]);
    desk.says(2, "predict model new.csv --base-rate leaves=0.6 --base-rate stays=0.6", &["must add up to 1"]);
    desk.says(
        2,
        "train old.csv --target y --split random --time bill --out other",
        &["does not go with --split random"],
    );
}
