//! No file makes the reader panic, whatever its bytes.

use fseb_table::{BadCells, Format, Kind, Notation};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::common::open_as;

const KINDS: [Kind; 5] = [Kind::Number, Kind::Date, Kind::Time, Kind::Category, Kind::Text];

/// Reads every column as every kind. Any of that may be an error.
fn read_in_every_way(bytes: &[u8]) {
    let Ok((file, _kept)) = open_as(bytes, &Format::default()) else { return };
    for column in 0..file.names().len() {
        let _ = file.guess(column);
        let requests = KINDS.map(|kind| file.request_known(column, kind, Notation::default(), BadCells::List));
        if let Ok(table) = file.read_all(&requests.into_iter().flatten().collect::<Vec<_>>()) {
            assert_eq!(table.lines.len(), file.rows());
        }
    }
}

/// A small, sound file of each format.
fn sound_files() -> Vec<Vec<u8>> {
    let csv = "day;price;note\n01/02/2024 10:00+01:00;1.234,5;\"a \"\"b\"\"\"\n13/02/2024;-7e3;é\n";
    let lines = "{\"day\": \"2024-02-01\", \"n\": 1.5, \"x\": [1]}\n{\"day\": null, \"n\": \"P1DT2H\"}\n";
    let utf_16 = [0xfeff].into_iter().chain(csv.encode_utf16()).flat_map(u16::to_le_bytes).collect();

    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    std::io::Write::write_all(&mut packed, csv.as_bytes()).unwrap();
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_row(0, 0, ["a", "b"]).unwrap().write_row(1, 0, [1.5, 2.0]).unwrap();

    let mut files =
        vec![csv.into(), lines.into(), utf_16, packed.finish().unwrap(), workbook.save_to_buffer().unwrap()];
    if cfg!(feature = "parquet") {
        // pandas wrote it, with a column of each of eight types and no compression.
        files.push(include_bytes!("../typed.parquet").into());
    }
    files
}

static SOUND_FILES: std::sync::LazyLock<Vec<Vec<u8>>> = std::sync::LazyLock::new(sound_files);

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn random_bytes_are_read_or_refused(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        read_in_every_way(&bytes);
    }

    #[test]
    fn text_of_the_characters_that_mean_something_is_read_or_refused(text in "[-+0-9,;.:/\"'{}\\[\\] \t\r\nTPZeé%０]{0,80}") {
        read_in_every_way(text.as_bytes());
    }

    #[test]
    fn a_damaged_file_of_any_format_is_read_or_refused(
        file in any::<Index>(),
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..4),
        end in prop::option::weighted(0.2, any::<Index>()),
    ) {
        let mut bytes = file.get(&SOUND_FILES).clone();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(end.map_or(usize::MAX, |end| end.index(bytes.len())));
        read_in_every_way(&bytes);
    }
}
