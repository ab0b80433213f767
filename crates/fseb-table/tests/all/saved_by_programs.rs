//! Tables as programs export them: packed, typed, and with their own spellings.

use std::io::{Cursor, Write};

use crate::common::{cells, column, column_as, open_as, refusal};
use flate2::Compression;
use flate2::write::GzEncoder;
use fseb_table::{BadCells, Decimal, Format, Kind, Notation, Values};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rust_xlsxwriter::Workbook;
use zip::write::{SimpleFileOptions, ZipWriter};

fn zipped(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Reads the first column as a model does, which knows its kind.
fn known(bytes: impl AsRef<[u8]>, kind: Kind, notation: Notation) -> Values {
    let (file, _kept) = open_as(bytes, &Format::default()).unwrap();
    let request = file.request_known(0, kind, notation, BadCells::Refuse).unwrap();
    file.read_all(&[request]).unwrap().columns.remove(0).values
}

#[test]
fn a_zip_a_json_array_and_a_row_of_units_are_read() {
    let csv = "town,size\nBern,3\nChur,4.5\n";
    for bytes in [
        zipped(&[("towns.csv", csv), ("__MACOSX/._towns.csv", "\0")]),
        "[\n {\"town\": \"Bern\", \"size\": 3},\n {\"town\": \"Chur\",\n \"size\": 4.5}\n]".into(),
        "town,size\n,[km]\nBern,3\nChur,4.5\n".into(),
        "town,size\nBern,３\nChur,４．５\n".into(),
    ] {
        assert_eq!(column(&bytes, "size"), ["3", "4.5"], "{}", String::from_utf8_lossy(&bytes));
    }
    assert_eq!(column(cells(&["1", "#NULL!", "2"]), "x"), ["1", "", "2"]);
    assert!(refusal(zipped(&[("a.csv", csv), ("b.csv", csv)]), "size").contains("a.csv"));
}

#[test]
fn utf_16_without_its_mark_needs_its_name() {
    let bytes: Vec<_> = "town,size\nZürich,3\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(refusal(&bytes, "town").contains("--encoding"));
    let mut format = Format::default();
    format.encoding = Some("utf-16le".into());
    assert_eq!(column_as(&bytes, "town", &format).unwrap(), ["Zürich"]);
}

#[test]
fn a_quoted_cell_may_have_many_lines_that_look_like_rows() {
    let text = "n,y,town,note\n1,u,Bern,\"Hello,\nred, green, blue, pink\none, two, three, four\nup, down, left, right\"\n2,v,Chur,ok\n";
    assert_eq!(column(text, "y"), ["u", "v"]);
}

#[test]
fn the_values_of_json_keep_their_types() {
    let lines = |values: &[&str]| values.iter().map(|value| format!("{{\"x\": {value}}}\n")).collect::<String>();
    assert_eq!(column(lines(&["1500000000123", "1600000000456"]), "x"), ["1500000000123", "1600000000456"]);
    let keys = ["123456789012345678901234567891", "123456789012345678901234567892"];
    assert_eq!(column(lines(&keys.repeat(3)), "x")[..2], keys);

    assert_eq!(known(lines(&["-86400000000"]), Kind::Date, Notation::default()).number(0), -1000.0);
    let mut commas = Notation::default();
    commas.decimal = Some(Decimal::Comma);
    assert_eq!(known(lines(&["\"1,234\""]), Kind::Number, commas).number(0), 1.234);
    assert_eq!(known(lines(&["1.234"]), Kind::Number, commas).number(0), 1.234);
}

#[test]
fn a_duration_is_read_in_seconds_however_it_is_written() {
    let spellings = ["0 days 01:30:00", "1 days 00:00:00.5", "-1 days +23:00:00", "PT1H30M", "P1DT0H0M0.5S"];
    assert_eq!(column(cells(&spellings), "x"), ["5400", "86400.5", "-3600", "5400", "86400.5"]);
}

#[test]
fn hidden_rows_are_read_and_pointed_out() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["x", "y"]).unwrap().write_row_matrix(1, 0, [[1, 2], [3, 4], [5, 6]]).unwrap();
    sheet.set_row_hidden(2).unwrap();
    let (file, _kept) = open_as(workbook.save_to_buffer().unwrap(), &Format::default()).unwrap();
    assert!(file.rows() == 3 && file.notes().iter().any(|note| note.contains("hidden")), "{:?}", file.notes());
}

#[test]
fn a_file_that_swells_is_refused_at_its_limit() {
    let repeated = |text: &[u8], times| [gzip(b"x,y\n"), gzip(&text.repeat(1 << 18)).repeat(times)].concat();
    assert!(refusal(repeated(b"1,2\n", 9), "x").contains("limit of 2000000 rows"));
    assert!(refusal(repeated(b"1111", 300), "x").contains("limit of 256 MiB"));

    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    for row in 0..20_000 {
        sheet.write(row, 0, row).unwrap().write(row, 4999, 1).unwrap();
    }
    assert!(refusal(workbook.save_to_buffer().unwrap(), "x").contains("limit of 256 MiB"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_number_is_the_same_in_csv_and_in_json(values in prop::collection::vec(-1e12..1e12_f64, 1..9)) {
        let csv: String = values.iter().map(|value| format!("{value:e}\n")).collect();
        let json: Vec<_> = values.iter().map(|value| format!("{{\"x\": {value}}}")).collect();
        for text in [format!("x\n{csv}"), json.join("\n"), format!("[{}]", json.join(", "))] {
            prop_assert_eq!(known(text, Kind::Number, Notation::default()), Values::Numbers(values.clone()));
        }
    }

    #[test]
    fn a_duration_has_the_seconds_of_its_parts(days in 0..999_u32, hours in 0..24_u32, minutes in 0..60_u32, seconds in 0..60_u32) {
        let spellings = [format!("{days} days {hours:02}:{minutes:02}:{seconds:02}"), format!("P{days}DT{hours}H{minutes}M{seconds}S")];
        let expected = (((days * 24 + hours) * 60 + minutes) * 60 + seconds).to_string();
        prop_assert_eq!(column(cells(&[&spellings[0], &spellings[1]]), "x"), [expected.clone(), expected]);
    }

    /// Whatever the text, the reader does not panic, and yields as many rows as it counted.
    #[test]
    fn any_text_is_read_or_refused(text in r#"(\[|\{"x":|x,y\n)([\[\]{}",:;\n\t 0-9.PTHx３é-]|"x"|days){0,40}"#) {
        if let Ok((file, _kept)) = open_as(&text, &Format::default())
            && let Ok(request) = file.request(0, file.guess(0).kind, Notation::default())
            && let Ok(table) = file.read_all(&[request])
        {
            prop_assert_eq!(table.lines.len(), file.rows());
        }
    }
}
