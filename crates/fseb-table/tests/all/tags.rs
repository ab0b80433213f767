//! Cells that hold several tags, and columns of lists.

use fseb_table::{Format, Kind, Notation, TableFile, split_tags};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn tags_in(cell: &str) -> Vec<String> {
    split_tags(cell, |_| false)
}

/// The tags in each row of the column `lists`, and the names of all columns that are read.
fn read_lists(bytes: &[u8], lists: &str) -> (Vec<Vec<String>>, Vec<String>) {
    let path = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&path, bytes).unwrap();
    let file = TableFile::open_with_lists(&path, &Format::default(), &[], Some(lists)).unwrap();
    let request = file.request(file.find(lists).unwrap(), Kind::Category, Notation::default()).unwrap();
    let values = file.read_all(&[request]).unwrap().columns.remove(0).values;
    let rows = (0..file.rows()).map(|row| tags_in(values.name(row).unwrap_or_default())).collect();
    (rows, file.names().into_iter().map(String::from).collect())
}

#[test]
fn every_usual_way_to_write_tags_gives_the_same_ones() {
    for cell in ["a|b c", " a ; b c;", "a,b c", r#"["a", null, "b c"]"#, "['a', \"b c\"]", "['a' 'b c']", "[a, b c]"] {
        assert_eq!(tags_in(cell), ["a", "b c"], "{cell}");
    }
    assert_eq!(tags_in("[1, 20]"), ["1", "20"]);
    assert_eq!(tags_in("[a]|[b]"), ["[a]", "[b]"]);
    assert!(["", "[]", " | "].into_iter().all(|cell| tags_in(cell).is_empty()));
}

#[test]
fn only_the_column_that_is_named_may_hold_lists() {
    let json = b"{\"x\": 1, \"Tags\": [\"a\", \"b\"], \"other\": [1]}\n{\"x\": 2, \"Tags\": []}\n{\"x\": 3, \"Tags\": \"c;d\"}";
    let (rows, names) = read_lists(json, "tags");
    assert_eq!(rows, [vec!["a", "b"], vec![], vec!["c", "d"]]);
    assert_eq!(names, ["x", "Tags"]);
}

/// pyarrow wrote this file, with a list of strings and a list of integers beside a number.
#[cfg(feature = "parquet")]
#[test]
fn a_list_in_parquet_is_read() {
    let parquet = include_bytes!("../lists.parquet");
    let (rows, names) = read_lists(parquet, "tags");
    assert_eq!(rows, [vec!["a", "b, c"], vec![], vec![], vec!["d"]]);
    assert_eq!(names, ["x", "tags"]);
    assert_eq!(read_lists(parquet, "codes").0, [vec!["1", "20"], vec!["3"], vec![], vec![]]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn tags_that_are_joined_or_listed_come_back(
        tags in prop::collection::vec("[a-zé0-9]([a-z '.-]{0,6}[a-z])?", 0..5),
        separator in "[|;,] ?",
    ) {
        prop_assert_eq!(&tags_in(&tags.join(&separator)), &tags);
        prop_assert_eq!(&tags_in(&serde_json::json!(tags).to_string()), &tags);
    }

    #[test]
    fn the_tags_of_any_cell_come_back_from_a_prediction(cell in r#"[\[\]"'|;, aé\\]{0,12}"#) {
        let tags = tags_in(&cell);
        prop_assert!(tags.iter().all(|tag| !tag.is_empty() && !tag.contains('|')));
        let is_known = |name: &str| tags.iter().any(|tag| tag == name);
        prop_assert_eq!(&split_tags(&tags.join("|"), is_known), &tags);
    }
}
