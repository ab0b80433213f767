//! The command on targets that hold several tags.

use std::io::Cursor;
use std::ops::Range;

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::json;

use crate::common::{Desk, draw, table};

const TAGS: [&str; 3] = ["action", "comedy", "drama"];
const TRAIN: &str = "--target genres --task tags --epochs 60";

/// Each of the three numbers is far from 0, and gives its row a tag if it is positive.
fn numbers(row: usize) -> [f64; 3] {
    TAGS.map(|tag| draw(row, tag) - 0.5).map(|number| 4.0 * number + number.signum())
}

fn tags_of(row: usize) -> Vec<&'static str> {
    TAGS.into_iter().zip(numbers(row)).filter(|&(_, number)| number > 0.0).map(|(tag, _)| tag).collect()
}

/// The tags of every other row are in reverse order, and `more` gives a row any further ones.
fn films(rows: Range<usize>, more: impl Fn(usize) -> Option<&'static str>) -> String {
    table("a,b,c,genres", rows, |row| {
        let mut tags = tags_of(row);
        tags.extend(more(row));
        if row % 2 == 1 {
            tags.reverse();
        }
        let [a, b, c] = numbers(row);
        format!("{a:.3},{b:.3},{c:.3},{}", tags.join(";"))
    })
}

fn films_as_json(rows: Range<usize>) -> String {
    let object = |row| {
        let [a, b, c] = numbers(row).map(|number| (number * 1000.0).round() / 1000.0);
        format!("{}\n", json!({ "a": a, "b": b, "c": c, "genres": tags_of(row) }))
    };
    rows.map(object).collect()
}

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("films.csv", films(0..200, |_| None));
    desk.write("new.csv", films(200..400, |_| None));
    desk
}

#[test]
fn tags_in_any_order_are_learned_predicted_and_scored() {
    let desk = desk();
    desk.says(0, &format!("train films.csv {TRAIN} --out model"), &["3 tags", "there is none on"]);
    let rows = desk.rows("predict model new.csv --explain");
    let mut right = 0;
    for (row, cells) in (200..).zip(&rows) {
        let is_likely = |tag: &&str| cells[&format!("p_{tag}")].parse::<f64>().unwrap() > 0.5;
        assert_eq!(cells["prediction"], Vec::from_iter(TAGS.into_iter().filter(is_likely)).join("|"));
        right += usize::from(cells["prediction"] == tags_of(row).join("|"));
    }
    assert!(right > 190, "{right}");
    let of_drama = rows.iter().find(|cells| cells["prediction"] == "drama" && cells["abstain"] == "false").unwrap();
    assert!(of_drama["because"].starts_with("c = ") && of_drama["because"].contains("raises drama"), "{of_drama:?}");

    let scores = desk.json("evaluate model new.csv --json");
    assert!((scores["accuracy"] - right as f64 / 200.0).abs() < 1e-9);
    assert!(scores["n"] == 200.0 && scores["micro_f1"] > 0.97 && scores["recall_comedy"] > 0.95, "{scores:?}");
    assert!(desk.text("model/report.html").contains("Each tag"));

    desk.write("more.csv", films(200..400, |_| Some("western")));
    desk.says(0, "evaluate model more.csv", &["counted as missed", "western"]);
    assert_eq!(desk.json("evaluate model more.csv --json")["accuracy"], 0.0);
    for flags in ["--cost drama=2", "--base-rate drama=0.1", "--min-recall drama=0.9", "--quantiles 0.5"] {
        desk.says(2, &format!("predict model new.csv {flags}"), &["this one predicts tags"]);
    }
    desk.says(2, "predict model new.csv --sets per-class", &["is for a model of classes"]);
}

#[test]
fn lists_give_the_same_model_and_a_plain_training_suggests_tags() {
    let desk = desk();
    desk.write("films.jsonl", films_as_json(0..200));
    desk.write("new.jsonl", films_as_json(200..400));
    desk.says(0, "train films.csv --target genres --epochs 1 --out classes", &["--task tags"]);
    desk.says(1, "train films.jsonl --target genres --out refused", &["holds lists", "--task tags"]);

    desk.exits(0, &format!("train films.csv {TRAIN} --out joined"));
    desk.exits(0, &format!("train films.jsonl {TRAIN} --out listed"));
    assert_eq!(desk.json("evaluate listed new.jsonl --json"), desk.json("evaluate joined new.csv --json"));
    desk.says(1, "compare classes joined new.csv", &["one of the models predicts tags"]);
}

#[test]
fn a_model_of_tags_is_audited_updated_and_recalibrated() {
    let desk = desk();
    let mislabelled = (0..200).find(|&row| numbers(row)[2] < -2.0).unwrap();
    desk.write("films.csv", films(0..200, |row| (row == mislabelled).then_some("drama")));
    desk.exits(0, &format!("train films.csv {TRAIN} --out old"));
    let suspect = &desk.rows("audit old")[0];
    assert_eq!([&suspect["row"], &suspect["tag"]], [&(mislabelled + 1).to_string(), "drama"]);

    let with_cult = |rows| films(rows, |row| (numbers(row)[0] < 0.0).then_some("cult"));
    desk.write("all.csv", with_cult(0..400));
    desk.write("fresh.csv", with_cult(400..600));
    desk.says(0, "train all.csv --target genres --from old --out new", &["new tags: \"cult\""]);
    let scores = desk.json("evaluate new fresh.csv --json");
    assert!(scores["micro_f1"] > 0.95 && scores["recall_cult"] > 0.9, "{scores:?}");
    assert!(desk.exits(0, "compare old new fresh.csv")[0].contains("The new model has a better accuracy"));

    desk.exits(0, "recalibrate new fresh.csv --max-error 0.1 --out bounded");
    desk.write("later.csv", with_cult(600..800));
    let scores = desk.json("evaluate bounded later.csv --json");
    assert!(scores["answered_accuracy"] > 0.9 && scores["abstain_rate"] < 0.3, "{scores:?}");
}

#[test]
fn photos_get_the_tags_that_a_table_gives_them() {
    let desk = Desk::new();
    // Each tag is a colour that is bright.
    let listing = |rows| {
        table("path,genres", rows, |row| {
            let colour = Rgb(numbers(row).map(|number| (128.0 + 40.0 * number) as u8));
            let mut bytes = Cursor::new(Vec::new());
            RgbImage::from_pixel(16, 16, colour).write_to(&mut bytes, ImageFormat::Png).unwrap();
            desk.write(&format!("photos/all/{row}.png"), bytes.into_inner());
            format!("photos/all/{row}.png,{}", tags_of(row).join("|"))
        })
    };
    desk.write("labels.csv", listing(0..80));
    desk.write("new.csv", listing(80..120));
    let train = format!("train labels.csv {TRAIN} --model mlp --image-size 8 --method ps-map --out model");
    desk.says(0, &train, &["read 80 photos", "3 tags"]);
    let scores = desk.json("evaluate model new.csv --json");
    assert!(scores["n"] == 40.0 && scores["micro_f1"] > 0.9, "{scores:?}");
    let row = (80..120).find(|&row| tags_of(row) == ["action", "drama"]).unwrap();
    let because = &desk.rows(&format!("predict model photos/all/{row}.png --explain"))[0]["because"];
    assert!(because.contains("(action|drama, "), "{because}");

    desk.says(2, "train photos --task tags --out refused", &["a column of paths and one of tags"]);
    desk.says(1, "evaluate model photos", &["is scored on a table"]);
    desk.says(1, "export model --out refused", &["a model of tags"]);
}
