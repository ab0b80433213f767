//! What a model and its server give away of the data and the machine that it was trained on.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::common::server::Server;
use crate::common::{Desk, draw, table};
use flate2::Compression;
use flate2::write::GzEncoder;
use image::{Rgb, RgbImage};
use serde_json::json;

/// Every cell of the columns that are no inputs has the word `secret`, or the digits `7700`.
fn people(rows: std::ops::Range<usize>) -> String {
    table("email,number,ward,household,town,age,y", rows, |row| {
        let age = 20.0 + (6000.0 * draw(row, "age")).round() / 100.0;
        let town = if row == 5 { "Lonely" } else { ["Ash", "Elm"][row % 2] };
        let y = if age / 100.0 > draw(row, "y") { "ill" } else { "well" };
        format!(
            "secret{row}@example.org,{},secret-{},secret-home-{},{town},{age},{y}",
            977_000_000 + row,
            row % 3,
            row / 2
        )
    })
}

/// Checks that no file of the model has any of these strings, or the path of the desk.
#[track_caller]
fn assert_model_lacks(desk: &Desk, strings: &[&str]) {
    let root = desk.path("").display().to_string();
    for file in ["model.json", "calibration.json", "weights.safetensors", "report.html"] {
        let text = desk.text(&format!("model/{file}"));
        for string in strings.iter().chain([&root.trim_end_matches('/')]) {
            assert_eq!(text.find(string).map(|at| text[at..].chars().take(80).collect::<String>()), None, "{file}");
        }
    }
}

#[test]
fn a_model_of_a_table_has_no_cell_of_a_column_that_is_no_input_and_no_folder() {
    let desk = Desk::new();
    desk.write("people.csv", format!("Exported by secret@example.org\n\n{}Checked by secret\n", people(0..200)));
    desk.write("later.csv", format!("{}Checked by secret\n", people(200..260)));
    let [data, later] = ["people.csv", "later.csv"].map(|name| desk.path(name).display().to_string());
    let train = format!("train {data} --target y --ignore ward --epochs 5 --force --out model");
    for flags in [
        "--group household".to_owned(),
        format!("--ignore email --ignore household --ignore number --validation {later} --context {later}"),
    ] {
        desk.exits(0, &format!("{train} {flags}"));
        assert_model_lacks(&desk, &["secret", "977000"]);
    }
}

#[test]
fn identifiers_that_repeat_or_are_numbers_are_no_inputs() {
    // Each person has five visits and one outcome, which nothing predicts.
    let visit = |row: usize| {
        let person = row / 5;
        let long_number = |purpose| 977_000_000_000 + (1e6 * draw(person, purpose)) as u64;
        let identifiers = format!(
            "secret{person}@example.org,{},{},977000-abcd-{person:020x}",
            long_number("id"),
            long_number("phone"),
        );
        format!("{identifiers},{:.4},{:.4},{}", draw(person, "height"), draw(row, "pulse"), draw(person, "y") < 0.5)
    };
    let desk = Desk::new();
    desk.write("visits.csv", table("contact,customer_id,phone,token,height,pulse,y", 0..300, visit));
    desk.says(0, "train visits.csv --target y --epochs 30 --out model", &["contact: left out"]);
    assert_model_lacks(&desk, &["secret", "977000"]);
    assert_eq!(desk.read_json("model/model.json")["inputs"]["features"].as_array().unwrap().len(), 2);
}

#[test]
fn the_server_names_no_rare_category_and_no_exact_extreme() {
    let desk = Desk::new();
    desk.write("people.csv", people(0..200));
    desk.exits(0, "train people.csv --target y --ignore ward --ignore household --epochs 5 --out model");
    let server = Server::of_command(&mut desk.command("serve model --port 0"));
    let columns = json!([
        { "name": "town", "kind": "category", "categories": ["Ash", "Elm"] },
        { "name": "age", "kind": "number", "range": [20.0, 80.0] },
    ]);
    assert_eq!(server.json("GET /model", "")["columns"], columns);
    assert!(!server.ask("GET /openapi.json", "").1.contains("Lonely"));
    let answer = server.json("POST /predict", r#"{"rows": [{"town": "Ash", "age": 900, "email": "secret"}]}"#);
    let reason = answer["predictions"][0]["reason"].as_str().unwrap();
    assert!(reason.contains("20 to 80") && !answer.to_string().contains("secret"), "{answer}");
}

#[test]
fn photos_are_named_from_their_folder_and_the_server_names_them_only_if_told_to() {
    let desk = Desk::new();
    desk.copy_encoder("dinov2", "dino");
    let path = |index: usize| format!("photos/{}/{index}.png", ["dark", "light"][index % 2]);
    for index in 0..30 {
        let level = |channel| (100.0 * draw(index, channel)) as u8 + 150 * (index % 2) as u8;
        desk.write(&path(index), "");
        RgbImage::from_pixel(8, 8, Rgb(["r", "g", "b"].map(level))).save(desk.path(&path(index))).unwrap();
    }
    desk.write("photos/dark/broken.png", "not a photo");
    desk.write("photos/notes.txt", "");
    desk.write(
        "lists/all.csv",
        table("file,y", 0..30, |row| format!("{},{}", desk.path(&path(row)).display(), row % 2)),
    );
    let [photos, list, encoder] = ["photos", "lists/all.csv", "dino"].map(|name| desk.path(name).display().to_string());
    for data in [format!("{list} --target y"), photos] {
        desk.exits(0, &format!("train {data} --model {encoder} --image-size 16 --epochs 5 --force --out model"));
        assert_model_lacks(&desk, &[]);
    }

    let because = |flags: &str| {
        let server = Server::of_command(&mut desk.command(&format!("serve model --port 0{flags}")));
        server.json("POST /predict?explain=true", desk.read(&path(0)))["predictions"][0]["because"].to_string()
    };
    assert!(because("").contains("like a training photo (dark") && !because("").contains(".png"));
    assert!(because(" --show-photo-paths").contains("like dark/0.png (dark"));
}

#[test]
fn a_killed_command_leaves_no_unpacked_copy() {
    let desk = Desk::new();
    desk.write("people.csv", people(0..100));
    desk.exits(0, "train people.csv --target y --epochs 1 --out model");
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(people(0..20_000).as_bytes()).unwrap();
    desk.write("many.csv.gz", packed.finish().unwrap());
    std::fs::create_dir(desk.path("temporary")).unwrap();

    // The predictions do not fit in the pipe, so the command is still reading its table when it is killed.
    let mut command = desk.command("predict model many.csv.gz");
    let mut child = command.env("TMPDIR", desk.path("temporary")).stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(printed.nth(1).unwrap().unwrap().starts_with("1,"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(std::fs::read_dir(desk.path("temporary")).unwrap().count(), 0);
}
