//! One table, saved in every format, and predictions written in every format.

use std::io::Write;
use std::sync::Arc;

use crate::common::{Desk, spread};
use flate2::Compression;
use flate2::write::GzEncoder;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int32Type, Int64Type};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rust_xlsxwriter::{Format, Formula, Workbook};
use serde_json::Value;

const ROWS: usize = 60;

fn site(row: usize) -> &'static str {
    ["east", "north", "west"][row / 20]
}

/// It has three decimals, so that its point might separate thousands.
fn width(row: usize) -> f64 {
    (1001.0 + 2.0 * (4000.0 * spread(row, 2.0)).floor()) / 1000.0
}

fn depth(row: usize) -> Option<f64> {
    (row % 7 != 3).then(|| (100.0 * spread(row, 3.0)).floor() / 4.0)
}

fn y(row: usize) -> f64 {
    (20.0 * width(row)).round() + site(row).len() as f64 + 0.5
}

fn csv() -> String {
    let depth = |row| depth(row).map(|depth| depth.to_string()).unwrap_or_default();
    let line = |row| format!("{},{},{},{}\n", site(row), width(row), depth(row), y(row));
    format!("site,Size width,Size depth,y\n{}", (0..ROWS).map(line).collect::<String>())
}

/// A missing value has no key, and `tags` is nested.
fn json_lines() -> String {
    let line = |row| {
        let depth = depth(row).map(|depth| format!(r#""Size depth": {depth}, "#)).unwrap_or_default();
        format!(r#"{{"site": "{}", "Size width": {}, {depth}"tags": [1], "y": {}}}"#, site(row), width(row), y(row))
            + "\r\n"
    };
    (0..ROWS).map(line).collect()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// Each line was filled up with commas by a spreadsheet that took the semicolons for text.
fn resaved() -> String {
    let german = csv().replace(',', ";").replace('.', ",");
    german.lines().map(|line| format!("{line}{}\n", ",".repeat(4 - line.matches(',').count()))).collect::<String>()
        + ",,,,\n;;;,,\n"
}

/// The sites are merged downward, and the header has two rows.
fn workbook() -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    let plain = Format::new();
    sheet.merge_range(0, 0, 1, 0, "site", &plain).unwrap();
    sheet.merge_range(0, 1, 0, 2, "Size", &plain).unwrap();
    sheet.merge_range(0, 3, 1, 3, "y", &plain).unwrap();
    sheet.write_row(1, 1, ["width", "depth"]).unwrap();
    for (row, line) in (0..ROWS).zip(2..) {
        if row % 20 == 0 {
            sheet.merge_range(line, 0, line + 19, 0, site(row), &plain).unwrap();
        }
        sheet.write_row(line, 1, [Some(width(row)), depth(row), Some(y(row))]).unwrap();
    }
    workbook.save_to_buffer().unwrap()
}

/// `tags` is nested, and `seen` is one instant in nanoseconds.
fn parquet() -> Vec<u8> {
    let schema = "message table { required binary site (STRING); required double size_width; repeated int32 tags; \
                  optional double size_depth; required double y; required int64 seen (TIMESTAMP(NANOS, true)); }";
    let mut file =
        SerializedFileWriter::new(Vec::new(), Arc::new(parse_message_type(schema).unwrap()), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let rows = || 0..ROWS;
    let has_depth: Vec<_> = rows().map(|row| i16::from(depth(row).is_some())).collect();
    for column in 0..6 {
        let mut writer = group.next_column().unwrap().unwrap();
        match column {
            0 => writer.typed::<ByteArrayType>().write_batch(
                &rows().map(|row| ByteArray::from(site(row))).collect::<Vec<_>>(),
                None,
                None,
            ),
            1 => writer.typed::<DoubleType>().write_batch(&rows().map(width).collect::<Vec<_>>(), None, None),
            2 => writer.typed::<Int32Type>().write_batch(&[1; ROWS], Some(&[1; ROWS]), Some(&[0; ROWS])),
            3 => writer.typed::<DoubleType>().write_batch(
                &rows().filter_map(depth).collect::<Vec<_>>(),
                Some(&has_depth),
                None,
            ),
            4 => writer.typed::<DoubleType>().write_batch(&rows().map(y).collect::<Vec<_>>(), None, None),
            _ => writer.typed::<Int64Type>().write_batch(&[1_709_663_400_000_000_000; ROWS], None, None),
        }
        .unwrap();
        writer.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

fn trained() -> Desk {
    let desk = Desk::new();
    desk.write("table.csv", csv());
    desk.exits(0, "train table.csv --target y --epochs 10 --out model");
    desk
}

#[test]
fn every_way_to_save_a_table_gives_the_same_model_and_predictions() {
    let desk = trained();
    let expected = desk.rows("predict model table.csv");
    let nested = "the column \"tags\" is left out, as it is nested";
    for (name, bytes, said) in [
        ("table.csv.gz", gzip(&csv()), "read 60 rows"),
        ("table.jsonl", json_lines().into(), nested),
        ("table.jsonl.gz", gzip(&json_lines()), nested),
        ("table.parquet", parquet(), nested),
        ("resaved.csv", resaved().into(), "read 60 rows of 4 columns"),
        ("table.xlsx", workbook(), "Size depth: numbers"),
    ] {
        desk.write(name, bytes);
        desk.says(0, &format!("train {name} --target y --epochs 10 --force --out other"), &[said]);
        assert!(desk.read("other/weights.safetensors") == desk.read("model/weights.safetensors"), "{name}");
        assert_eq!(desk.rows(&format!("predict model {name}")), expected, "{name}");
    }
    assert_eq!(desk.rows("predict model table.parquet --keep seen")[0]["seen"], "2024-03-05T18:30:00+00:00");
}

#[test]
fn a_damaged_file_of_any_format_is_refused_with_its_cause() {
    let desk = trained();
    let cut_short = |bytes: Vec<u8>| bytes[..bytes.len() - 20].to_vec();
    for (bytes, expected) in [
        (cut_short(gzip(&csv())), "the gzip file cannot be unpacked"),
        (cut_short(parquet()), "not a readable Parquet file"),
        (cut_short(json_lines().into()), "line 60: the line is not one JSON object"),
        (br#"{"y": 1, "y": 2}"#.to_vec(), "line 1: the key \"y\" is there twice"),
        (br#"[ {"y": 1}, {"y""#.to_vec(), "JSON"),
    ] {
        desk.write("damaged", bytes);
        desk.says(1, "predict model damaged --out predictions.csv", &[expected]);
        assert!(!desk.path("predictions.csv").exists());
    }
}

#[test]
fn formulas_with_no_saved_result_are_pointed_out() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().set_formula_result_default("");
    sheet.write_row(0, 0, ["a", "y"]).unwrap();
    for row in 1..30 {
        sheet.write(row, 0, row * row).unwrap().write_formula(row, 1, Formula::new("=2*A2")).unwrap();
    }
    let desk = Desk::new();
    desk.write("table.xlsx", workbook.save_to_buffer().unwrap());
    desk.says(1, "train table.xlsx --target y --out model", &["no saved result", "save it once"]);
}

#[test]
fn predictions_are_the_same_in_every_format_and_replace_no_file_unasked() {
    let desk = trained();
    let line = "predict model table.csv --quantiles 0.1,0.9 --keep site";
    let expected = desk.rows(line);
    desk.exits(0, &format!("{line} --out out.jsonl"));
    desk.exits(0, &format!("{line} --out out.parquet"));
    let text = String::from_utf8(desk.read("out.jsonl")).unwrap();
    let file = SerializedFileReader::new(std::fs::File::open(desk.path("out.parquet")).unwrap()).unwrap();
    assert_eq!([text.lines().count(), file.metadata().file_metadata().num_rows() as usize], [ROWS; 2]);
    for ((expected, json), row) in expected.iter().zip(text.lines()).zip(file) {
        let json: Value = serde_json::from_str(json).unwrap();
        let row = row.unwrap().into_columns();
        assert_eq!([json.as_object().unwrap().len(), row.len()], [expected.len(); 2]);
        for (name, field) in row {
            let in_json = json[&name].to_string();
            match expected[&name].parse::<f64>() {
                Ok(number) => {
                    let found = [field.to_string(), in_json].map(|text| text.parse::<f64>().unwrap());
                    assert!(found[0] == found[1] && (found[0] - number).abs() < 0.01, "{name}");
                }
                Err(_) => assert!(field.to_string() == in_json && in_json.contains(&expected[&name]), "{name}"),
            }
        }
        assert!(json["lower"].as_f64() <= json["q_0.1"].as_f64() && json["q_0.1"].as_f64() < json["q_0.9"].as_f64());
    }

    desk.says(1, "predict model table.csv --out out.jsonl", &["--force"]);
    assert_eq!(desk.read("out.jsonl"), text.as_bytes());
    desk.exits(0, "predict model table.csv --out out.jsonl --force --format csv");
    assert!(desk.read("out.jsonl").starts_with(b"row,prediction,uncertainty,abstain,reason,std,lower,upper\n"));
    desk.says(2, "predict model table.csv --quantiles 90", &["between 0 and 1"]);
}

#[test]
fn kept_columns_keep_their_types() {
    let desk = trained();
    let line = |row| {
        format!(r#"{{"key": {}, "code": "{row}", "site": "east", "Size width": 2, "Size depth": 1}}"#, i64::MAX - row)
    };
    desk.write("keys.jsonl", (0..3).map(line).collect::<Vec<_>>().join("\n"));
    let first = |file: &str| -> Value {
        let [printed, _] = desk.exits(0, &format!("predict model {file} --keep key --keep code --format jsonl"));
        serde_json::from_str(printed.lines().next().unwrap()).unwrap()
    };
    let keep = "--keep key --keep code --keep site --keep size_width --keep size_depth";
    desk.exits(0, &format!("predict model keys.jsonl {keep} --out keys.parquet"));
    for file in ["keys.jsonl", "keys.parquet"] {
        assert_eq!([&first(file)["key"], &first(file)["code"]], [&Value::from(i64::MAX), &Value::from("0")], "{file}");
    }
}
