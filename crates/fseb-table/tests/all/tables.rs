//! Tables as people save them.

use crate::common::{cells, column, column_as, open_as, refusal};
use fseb_table::{DateOrder, Decimal, Format, Kind, MAX_COLUMNS, MAX_ROW_BYTES, Notation, TableFile, Unused, Values};
use rust_xlsxwriter::{ExcelDateTime, Workbook};
use tempfile::NamedTempFile;

const PLAIN: &str = "town,size,price\nZürich,3,1.5\nGenève,4,2.25\nBern,5,-3\n";

#[test]
fn every_dialect_gives_the_same_table() {
    let utf16 = |order: fn(u16) -> [u8; 2], text: &str| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
    let texts = [
        PLAIN.to_owned(),
        PLAIN.trim_end().into(),
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace('\n', "\r\r\n"),
        PLAIN.replace(',', "\t"),
        PLAIN.replace(',', " | "),
        PLAIN.replace(',', "   "),
        PLAIN.replace(',', ";").replace('.', ","),
        PLAIN.replace('\n', ",,\n"),
        PLAIN.replace("Bern", " \"Bern\"").replace("size", "\"size\""),
        format!("\u{feff}{PLAIN}\u{1a}"),
        format!("sep=;\n{}", PLAIN.replace(',', ";")),
        format!("Prices, by town\nExported today,,\n\n{PLAIN},,\n\nTotal,12,0.75\nSource: a survey\n"),
        format!("# one, two, three, four\n{}", PLAIN.replace("Bern", "\n,,\n# checked\ntown,size,price\nBern")),
        "\"town\",\"size\",\"price\"\n\"1\",Zürich,3,1.5\n\"2\",Genève,4,2.25\n\"3\",Bern,5,-3\n".into(),
    ];
    let latin = PLAIN.chars().map(|c| c as u8).collect();
    let marked = format!("\u{feff}{PLAIN}");
    let encoded = [latin, utf16(u16::to_le_bytes, &marked), utf16(u16::to_be_bytes, &marked)];
    for bytes in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let shown = String::from_utf8_lossy(&bytes);
        assert_eq!(column(&bytes, "town"), ["Zürich", "Genève", "Bern"], "{shown}");
        assert_eq!(column(&bytes, "PRICE"), ["1.5", "2.25", "-3"], "{shown}");
    }
}

#[test]
fn what_is_skipped_is_told() {
    let (file, _kept) = open_as(format!("Prices\n{PLAIN},,\nTotal,12,0.75\n"), &Format::default()).unwrap();
    let notes = file.notes().join("\n");
    assert!(
        notes.contains("1 line above") && notes.contains("only empty") && notes.contains("line 7: \"Total 12"),
        "{notes}"
    );
}

#[test]
fn the_last_rows_are_a_footer_only_if_they_are_no_data() {
    let table = "state,a,b\ngood,1,2\npoor,3,4\n";
    assert_eq!(column(format!("{table}average,5,6\naverage,7,8\nfair,,\n"), "a"), ["1", "3", "5", "7", ""]);
    for footer in ["Total,4,6\nMax,3,4\n", "\nAverage,2,3\n", "Source: a survey,,\n"] {
        assert_eq!(column(format!("{table}{footer}"), "a"), ["1", "3"]);
    }
    let (file, _kept) = open_as(format!("{table}East Total,4,6\ngood,1,2\n"), &Format::default()).unwrap();
    assert!(file.notes()[0].contains("line 4, \"East Total\""));
}

#[test]
fn an_accent_after_the_first_megabyte_decides_the_encoding() {
    let mut bytes = format!("n,town\n{}", "1,Bern\n".repeat(200_000)).into_bytes();
    bytes.extend(b"2,Z\xfcrich\n");
    assert_eq!(column(bytes, "town").pop().unwrap(), "Zürich");
}

#[test]
fn numbers_are_read_however_they_are_written() {
    let english = ["1,234.5", "1,234", "$1,200", "(3.5)", "−2", "1e3", "+.5", "12,34,567", "1'000", "7-"];
    let expected = ["1234.5", "1234", "1200", "-3.5", "-2", "1000", "0.5", "1234567", "1000", "-7"];
    assert_eq!(column(cells(&english), "x"), expected);
    assert_eq!(column(cells(&["12.5%", "0"]), "x"), ["0.125", "0"]);
    assert!(refusal(cells(&["12.5%", "12.5"]), "x").contains("different units"));
    assert_eq!(column("x\n12,5\n33,7\n", "x"), ["12.5", "33.7"]);
    let german = ["1.234,5", "1.234", "1,234", "1\u{a0}234,5 €", "1,5E-2", "0,125"];
    assert_eq!(column(cells(&german), "x"), ["1234.5", "1234", "1.234", "1234.5", "0.015", "0.125"]);
}

#[test]
fn an_ambiguous_number_is_settled_by_other_columns_or_refused() {
    assert_eq!(column("a;x\n0,5;1,234\n", "x"), ["1.234"]);
    assert_eq!(column("a;x\n0.5;1,234\n", "x"), ["1234"]);
    assert!(refusal(cells(&["953", "1.001"]), "x").contains("--decimal"));
    let message = refusal("a;x\n1;2\n1;1,234\n", "x");
    assert!(message.contains("line 3, column \"x\"") && message.contains("--decimal"), "{message}");
    let mut format = Format::default();
    format.decimal = Some(Decimal::Comma);
    assert_eq!(column_as("a;x\n1;1.234\n", "x", &format).unwrap(), ["1234"]);
}

#[test]
fn missing_marks_depend_on_the_kind_of_column() {
    assert_eq!(column(cells(&["1", "", "NA", "n/a", "NULL", "?", "-", "#DIV/0!", "None"]), "x")[1..], [""; 8]);
    assert_eq!(column(cells(&["+", "-", "None", "NaN"]), "x"), ["+", "-", "None", ""]);
    let mut format = Format::default();
    (format.missing, format.not_missing) = (vec!["−200".into()], vec!["NA".into()]);
    assert_eq!(column_as(cells(&["2,5", "-200", "-200,0"]), "x", &format).unwrap(), ["2.5", "", ""]);
    assert_eq!(column_as(cells(&["EU", "NA"]), "x", &format).unwrap(), ["EU", "NA"]);
}

#[test]
fn categories_ignore_case_and_spacing() {
    assert_eq!(column(cells(&["Zürich", "ZU\u{308}RICH"]), "x"), ["Zürich"; 2]);
    assert_eq!(column(cells(&["New York", " new  YORK", "1", "1.0"]), "x"), ["New York", "New York", "1", "1"]);
}

#[test]
fn dates_and_times_are_read_in_their_usual_forms() {
    let forms =
        ["2024-03-05", "2024/3/5", "5.3.2024", "05.03.24", "5 Mar 2024", "5-Mar-24", "Tuesday, March 5th, 2024"];
    assert_eq!(column(cells(&forms), "x"), ["2024-03-05"; 7]);
    let forms = ["2024-03-05T18:30:00Z", "2024-03-05 18:30:00.000+02:00", "5 March 2024 6:30 PM"];
    assert_eq!(column(cells(&forms), "x"), ["2024-03-05T18:30:00"; 3]);
    assert_eq!(column(cells(&["18:30", "6:30:00 pm", "18.30.00"]), "x"), ["18:30:00"; 3]);
    assert_eq!(column(cells(&["1/2/2024", "13/2/2024"]), "x"), ["2024-02-01", "2024-02-13"]);
    assert_eq!(column(cells(&["1/2/2024", "2/13/2024"]), "x"), ["2024-01-02", "2024-02-13"]);

    assert!(refusal(cells(&["1/2/2024"]), "x").contains("--date-order"));
    let mut format = Format::default();
    format.date_order = Some(DateOrder::MonthFirst);
    assert_eq!(column_as(cells(&["1/2/2024"]), "x", &format).unwrap(), ["2024-01-02"]);
}

#[test]
fn columns_that_teach_nothing_are_recognised() {
    let row = |n: usize| {
        format!("{},{},{},same,,Person number {n},{},{}.5\n", n * 7 % 100, 5000 + 991 * n * n, n % 4, n * n % 37, n)
    };
    let text = format!(
        "n,CustomerID,store_id,constant,blank,name,citric acid,size\n{}",
        (0..100).map(row).collect::<String>()
    );
    let (file, _kept) = open_as(text, &Format::default()).unwrap();
    let (identifier, text) = (Some(Unused::Identifier), Some(Unused::FreeText));
    let expected = [identifier, identifier, None, Some(Unused::Constant), Some(Unused::Empty), text, None, None];
    assert_eq!([0, 1, 2, 3, 4, 5, 6, 7].map(|column| file.guess(column).unused), expected);
    assert_eq!([2, 6].map(|column| file.guess(column).kind), [Kind::Category, Kind::Number]);
}

#[test]
fn a_broken_file_is_refused_with_its_line() {
    let numbers: String = (0..50).map(|n| format!("a,{n}\r\n")).collect();
    let cases = [
        (format!("k,x\r\n\r\n{numbers}a,12O\r\n"), "line 53, column \"x\": \"12O\" is not a number"),
        (format!("k,x\n\"two\nlines\",1\nshort\n{numbers}"), "line 4: the row has 1 cells"),
        (format!("k,x\na,1\na,1,5\n{numbers}"), "line 3: cell 3, \"5\""),
        (format!("k,x\na,1\na,\"2\n{numbers}"), "a quote is opened"),
        (format!("x,k,x\n{}", "1,2,3\n".repeat(3)), "columns 1 and 3 are both named \"x\""),
        ("1,2\n3,4\n".into(), "--header-line 0"),
        ("k,x\n".into(), "no rows"),
        (String::new(), "the file is empty"),
        ("\u{1}\0\u{2}\u{3}\0\u{4}".into(), "not a text file"),
        (format!("k,x\n{},1\n", "a".repeat(2 * MAX_ROW_BYTES)), "the limit of 16777216 bytes"),
        (format!("x{}\n", ",k".repeat(MAX_COLUMNS)), "the limit is 5000 columns"),
        ("k,xx1\na,1\n".into(), "the columns are \"k\", \"xx1\""),
    ];
    for (text, expected) in cases {
        let message = refusal(text, "x");
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn chunks_hold_every_row_once() {
    let (file, _kept) = open_as(PLAIN, &Format::default()).unwrap();
    let size = file.request(1, Kind::Number, Notation::default()).unwrap();
    let chunks = file.read(&[size], 2).unwrap().map(|chunk| chunk.unwrap().columns.remove(0).values);
    assert_eq!(Vec::from_iter(chunks), [Values::Numbers(vec![3.0, 4.0]), Values::Numbers(vec![5.0])]);
}

#[test]
fn a_workbook_keeps_its_numbers_and_dates_and_asks_for_the_sheet() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().set_name("Data").unwrap();
    let (date, style) =
        (ExcelDateTime::from_ymd(2024, 2, 1).unwrap(), rust_xlsxwriter::Format::new().set_num_format("dd/mm/yy"));
    sheet.write(0, 1, "A title").unwrap().write_row(2, 1, ["x", "day", "ok"]).unwrap();
    sheet.write(3, 1, 1.234).unwrap().write_with_format(3, 2, &date, &style).unwrap().write(3, 3, true).unwrap();
    sheet.write(4, 1, "2,5").unwrap().write_with_format(4, 2, &date, &style).unwrap();
    let bytes = workbook.save_to_buffer().unwrap();
    assert_eq!(
        ["x", "day", "ok"].map(|name| column(&bytes, name)),
        [["1.234", "2.5"], ["2024-02-01"; 2], ["TRUE", ""]]
    );

    workbook.add_worksheet().set_name("More").unwrap().write_column(0, 0, ["x", "7"]).unwrap();
    let (bytes, mut format) = (workbook.save_to_buffer().unwrap(), Format::default());
    assert!(refusal(&bytes, "x").contains("--sheet"));
    format.sheet = Some("more".into());
    assert_eq!(column_as(&bytes, "x", &format).unwrap(), ["7"]);
}

#[test]
fn texts_are_read_whole_whatever_their_lines_and_punctuation() {
    let texts = |bytes: &str| {
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let table = TableFile::open(&file, &Format::default(), &["text"]).unwrap();
        assert_eq!(table.notes(), [""; 0]);
        let request = table.request(table.find("text").unwrap(), Kind::Text, Notation::default()).unwrap();
        let values = table.read_all(&[request]).unwrap().columns.remove(0).values;
        (0..table.rows()).map(|row| values.name(row).unwrap().to_owned()).collect::<Vec<_>>()
    };
    let letter = "Hello,\nit broke, again\nand, worse, twice\nno, really\nyes, it did\nThanks,\n";
    assert_eq!(texts(&format!("team,text\na,my total\nb,\"{letter}\"")), ["my total", letter.trim()]);
    assert_eq!(texts("text,team\nmy total,a\nhi,b\n"), ["my total", "hi"]);
    assert_eq!(texts("text\nwell, no\n\"a, b\"\none; two\n"), ["well, no", "a, b", "one; two"]);
    let sums = "paid\n1,200 on Monday\n3,400 on Tuesday\n5,600 \"late\"\n7,800 today";
    assert_eq!(texts(&format!("text,team\n\"{}\",a\n", sums.replace('"', "\"\""))), [sums]);
    assert_eq!(texts("text\none\n\"\"\n  \ntwo\n"), ["one", "", "", "two"]);
    let long = "a".repeat(200_000);
    assert_eq!(texts(&format!("text,team\n{long},a\n")), [long]);
}

#[test]
fn stray_quotes_never_swallow_rows_in_silence() {
    let rows = "b, 2\nc, 3\nd, 4\ne, 5\n";
    let dittos = format!("x,k\n1,\"\n{rows}6,\"\n");
    for text in [format!("k, x\n\"a, 1\n{rows}\"f, 6\n{rows}"), format!("k, x\n\"a, 1\n{rows}"), dittos] {
        assert!(refusal(&text, "x").contains("line 2: a quote is opened"), "{text}");
    }
}
