//! JSON objects whose keys are the columns: one on each line, or all in one array.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::cell::{Cell, CellType};
use super::encoding::TextFile;
use super::error::{Problem, nested_column_note, quoted};
use super::json_object::{cell_of, for_each_entry, is_flat_list, is_nested};
use super::record::{Record, Records};
use super::{MAX_COLUMNS, MAX_ROW_BYTES};

const ONE_OBJECT_A_ROW: &str = "write each row as one object, as pandas does with orient=\"records\"";

#[derive(Debug)]
pub(super) struct JsonFile {
    file: TextFile,
    pub is_array: bool,
    /// The keys in the order in which they first appear, without those that are nested.
    pub names: Vec<String>,
    /// The keys that hold a list or an object in some row, and so are left out.
    nested: BTreeSet<String>,
}

/// The text of each row, with the number of its line, or in an array its place.
type Rows = Box<dyn Iterator<Item = Result<(usize, String), Problem>> + Send>;

impl JsonFile {
    /// Reads the file once, to collect its keys.
    pub(super) fn open(file: TextFile, is_array: bool, may_hold_lists: &dyn Fn(&str) -> bool) -> Result<Self, Problem> {
        let mut json = Self { file, is_array, names: Vec::new(), nested: BTreeSet::new() };
        let mut known = BTreeSet::new();
        let mut bytes_of_names = 0;
        for row in json.rows() {
            let (line, text) = row?;
            let collect = |key: &str, value| {
                if known.len() <= MAX_COLUMNS && !known.contains(key) {
                    bytes_of_names += key.len();
                    known.insert(key.to_owned());
                    json.names.push(key.to_owned());
                }
                if is_nested(value) && known.contains(key) && !(may_hold_lists(key) && is_flat_list(value)) {
                    json.nested.insert(key.to_owned());
                }
            };
            for_each_entry(&text, collect).map_err(|error| not_an_object(&text, &error).at(line))?;
            if known.len() > MAX_COLUMNS || bytes_of_names > MAX_ROW_BYTES {
                let cause = format!("the keys are past the limit of {MAX_COLUMNS} columns or {MAX_ROW_BYTES} bytes");
                return Err(Problem::new(cause).at(line));
            }
        }
        json.names.retain(|name| !json.nested.contains(name));
        if json.names.is_empty() {
            return Err(Problem::new("every key holds a list or an object").help(ONE_OBJECT_A_ROW));
        }
        Ok(json)
    }

    pub(super) fn notes(&self) -> Vec<String> {
        self.nested.iter().map(|name| nested_column_note(name)).collect()
    }

    /// A key that a row lacks is a missing value.
    pub(super) fn records(&self) -> Records<'_> {
        let places: HashMap<_, usize> = self.names.iter().map(String::as_str).zip(0..).collect();
        Box::new(self.rows().map(move |row| {
            let (line, text) = row?;
            let mut values = vec![None; places.len()];
            let mut repeated = None;
            let place_value = |key: &str, value| {
                if places.get(key).is_some_and(|&place| values[place].replace(value).is_some()) {
                    repeated = Some(quoted(key));
                }
            };
            for_each_entry(&text, place_value).map_err(|error| not_an_object(&text, &error).at(line))?;
            if let Some(key) = repeated {
                return Err(Problem::new(format!("the key {key} is there twice")).at(line));
            }
            let mut record = Record::on_line(line);
            for value in values {
                let value = value.unwrap_or(RawValue::NULL);
                let cell = if is_nested(value) { Some((value.get().into(), CellType::String)) } else { cell_of(value) };
                let (text, stored_as) = cell.ok_or_else(|| Problem::new("a string is not Unicode").at(line))?;
                record.push(Cell { text: &text, stored_as });
            }
            Ok(record)
        }))
    }

    fn rows(&self) -> Rows {
        let mut reader = BufReader::new(self.file.read());
        if self.is_array {
            let element = move |place| {
                let text = next_element(&mut reader, place).map_err(|problem| problem.at(place)).transpose()?;
                Some(text.map(|text| (place, text)))
            };
            return Box::new((1..).map_while(element).fuse());
        }
        let line = move |number| {
            let text = next_line(&mut reader).map_err(|problem| problem.at(number)).transpose()?;
            Some(text.map(|text| (number, text)))
        };
        Box::new((1..).map_while(line).filter(|line| !line.as_ref().is_ok_and(|(_, text)| text.trim().is_empty())))
    }
}

fn next_line(reader: &mut impl BufRead) -> Result<Option<String>, Problem> {
    let mut text = String::new();
    match reader.take(MAX_ROW_BYTES as u64).read_line(&mut text)? {
        0 => Ok(None),
        MAX_ROW_BYTES => Err(too_long()),
        _ => Ok(Some(text)),
    }
}

/// Reads the element at this place of an array, counted from 1.
fn next_element(reader: &mut impl BufRead, place: usize) -> Result<Option<String>, Problem> {
    match next_sign(reader)? {
        Some(b'[') if place == 1 => {}
        Some(b',') => {}
        Some(b']') if next_sign(reader)?.is_none() => return Ok(None),
        _ => return Err(Problem::new("the file is not one whole JSON array of objects").help(ONE_OBJECT_A_ROW)),
    }
    let mut limited = reader.take(MAX_ROW_BYTES as u64);
    match Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(&mut limited)) {
        Ok(element) => Ok(Some(element.get().to_owned())),
        Err(_) if limited.limit() == 0 => Err(too_long()),
        Err(error) => Err(Problem::new(format!("this element of the array is not JSON ({error} of the element)"))),
    }
}

/// The next byte that is not blank.
fn next_sign(reader: &mut impl BufRead) -> io::Result<Option<u8>> {
    reader.bytes().find(|byte| !byte.as_ref().is_ok_and(u8::is_ascii_whitespace)).transpose()
}

fn too_long() -> Problem {
    Problem::new(format!("the row is over the limit of {MAX_ROW_BYTES} bytes"))
}

fn not_an_object(text: &str, error: &serde_json::Error) -> Problem {
    let cause = format!("the line is not one JSON object, from character {} on", error.column());
    let help = if text.contains("NaN") { "JSON has no NaN, so write null in its place" } else { ONE_OBJECT_A_ROW };
    Problem::new(cause).help(help)
}
