//! Predicting several files, or a folder of them.

use crate::common::{Desk, table};

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fseb-predict/tests/format-3/table");

fn rows(range: std::ops::Range<usize>) -> String {
    table("id,day,shop,size", range, |row| format!("{row},2021-03-04 10:00,North,{row}.5"))
}

#[test]
fn files_and_folders_are_predicted_as_one_table_in_the_order_of_their_names() {
    let desk = Desk::new();
    desk.write("all.csv", rows(0..7));
    desk.write("first.csv", rows(0..2));
    desk.write("months/2.csv", rows(2..3));
    desk.write("months/10.CSV", rows(3..6).replace(',', ";"));
    desk.write("months/later/1.jsonl", r#"{"size": 6.5, "shop": "North", "day": "2021-03-04 10:00", "id": 6}"#);
    for clutter in [".hidden.csv", "_SUCCESS", "~$book.xlsx", "notes.md"] {
        desk.write(&format!("months/{clutter}"), "x");
    }
    let [printed, said] = desk.exits(0, &format!("predict {MODEL} first.csv months --keep id"));
    assert_eq!(printed, desk.exits(0, &format!("predict {MODEL} all.csv --keep id"))[0]);
    assert!(said.contains("left out: 1") && said.contains("notes.md") && said.contains("of 7 rows"), "{said}");

    let named = desk.rows(&format!("predict {MODEL} first.csv months --name-files"));
    assert_eq!(["row", "file_row"].map(|column| named[4][column].as_str()), ["5", "2"]);
    assert!(named[4]["file"].ends_with("10.CSV"));

    // An earlier output in the folder is no input.
    for _ in 0..2 {
        desk.says(0, &format!("predict {MODEL} months --out months/answers.csv --force"), &["of 5 rows"]);
    }
}

#[test]
fn a_kept_column_loses_no_value_where_its_type_differs_between_files() {
    let desk = Desk::new();
    desk.write("numbers.csv", rows(0..1));
    desk.write("names.csv", rows(1..2).replace("\n1,", "\nA-1,"));
    let [printed, _] = desk.exits(0, &format!("predict {MODEL} numbers.csv names.csv --keep id --format jsonl"));
    assert!(printed.contains(r#""id":"0""#) && printed.contains(r#""id":"A-1""#), "{printed}");
}

#[test]
fn a_bad_file_is_named_before_any_row_is_written() {
    let desk = Desk::new();
    desk.write("good.csv", rows(0..2));
    desk.write("bad.csv", rows(0..2).replace("size", "weight"));
    desk.says(1, &format!("predict {MODEL} good.csv bad.csv"), &["bad.csv", "size"]);
    desk.says(2, &format!("predict {MODEL} good.csv -"), &["standard input"]);
}

#[test]
fn a_folder_of_parquet_files_is_one_table_which_the_output_cannot_join() {
    let desk = Desk::new();
    desk.write("rows.csv", rows(0..2));
    desk.write("parts/schema.json", "{}");
    std::fs::create_dir(desk.path("parts/shop=South")).unwrap();
    desk.exits(0, &format!("predict {MODEL} rows.csv --keep day --keep size --out parts/shop=South/0.parquet"));
    let [printed, said] = desk.exits(0, &format!("predict {MODEL} parts --keep shop"));
    assert!(printed.matches("South").count() == 2 && said.contains("schema.json"), "{printed}{said}");
    desk.says(1, &format!("predict {MODEL} parts --out parts/answers.parquet"), &["write it elsewhere"]);
    desk.says(1, &format!("predict {MODEL} parts --out parts/answers.pq"), &["write it elsewhere"]);
}
