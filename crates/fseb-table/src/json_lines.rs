//! JSON Lines: one object on each line, whose keys are the columns.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::io::{BufRead, BufReader, Read};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::delimited::MAX_RECORD_BYTES;
use super::encoding::TextFile;
use super::error::{Problem, quoted};
use super::{MAX_COLUMNS, Record, Records};

/// This much of a file's start shows whether it is JSON.
const START_BYTES: u64 = 4096;

#[derive(Debug)]
pub(super) struct JsonLines {
    file: TextFile,
    /// The keys in the order in which they first appear, without those that are nested.
    pub names: Vec<String>,
    /// The keys that hold a list or an object in some line.
    pub nested: Vec<String>,
}

impl JsonLines {
    /// Reads the file once to collect its keys, if it begins as JSON does.
    pub(super) fn open(file: &TextFile) -> Result<Option<Self>, Problem> {
        let mut start = Vec::new();
        file.read()?.take(START_BYTES).read_to_end(&mut start)?;
        start.retain(|byte| !byte.is_ascii_whitespace());
        if start.starts_with(b"[{\"") {
            return Err(Problem::new("this is a JSON array, and not JSON Lines").help(ONE_OBJECT_A_LINE));
        }
        if !start.starts_with(b"{\"") {
            return Ok(None);
        }

        let mut names = Vec::new();
        let mut known = BTreeSet::new();
        let mut nested = BTreeSet::new();
        for object in objects(file)? {
            let (line, Object(entries)) = object?;
            for (key, value) in entries {
                if value.is_array() || value.is_object() {
                    nested.insert(key.clone());
                }
                if !known.contains(&key) {
                    known.insert(key.clone());
                    names.push(key);
                }
            }
            if names.len() > MAX_COLUMNS {
                return Err(Problem::new(format!("there are more keys than the limit of {MAX_COLUMNS}")).at(line));
            }
        }
        names.retain(|name| !nested.contains(name));
        Ok(Some(Self { file: file.clone(), names, nested: nested.into_iter().collect() }))
    }

    /// A key that a line lacks is a missing value.
    pub(super) fn records(&self) -> Result<Records<'_>, Problem> {
        let places: HashMap<_, usize> = self.names.iter().map(String::as_str).zip(0..).collect();
        Ok(Box::new(objects(&self.file)?.map(move |object| {
            let (line, Object(entries)) = object?;
            let mut cells = vec![None; places.len()];
            for (key, value) in entries {
                let Some(&place) = places.get(key.as_str()) else { continue };
                if cells[place].replace(text(value)).is_some() {
                    return Err(Problem::new(format!("the key {} is there twice", quoted(&key))).at(line));
                }
            }
            Ok(Record { line, cells: cells.into_iter().map(Option::unwrap_or_default).collect() })
        })))
    }
}

const ONE_OBJECT_A_LINE: &str = "write each row as one object on a line of its own";

/// The object on each line that is not blank, with the number of its line.
fn objects(file: &TextFile) -> Result<impl Iterator<Item = Result<(usize, Object), Problem>> + Send + use<>, Problem> {
    let mut reader = BufReader::new(file.read()?);
    let mut text = String::new();
    let mut line = 0;
    Ok(std::iter::from_fn(move || {
        text.clear();
        while text.trim().is_empty() {
            line += 1;
            text.clear();
            match reader.by_ref().take(MAX_RECORD_BYTES as u64).read_line(&mut text) {
                Ok(0) => return None,
                Ok(MAX_RECORD_BYTES) => {
                    let cause = format!("the line is over the limit of {MAX_RECORD_BYTES} bytes");
                    return Some(Err(Problem::new(cause).at(line)));
                }
                Ok(_) => {}
                Err(error) => return Some(Err(Problem::new(error).at(line))),
            }
        }
        let not_an_object = |error: serde_json::Error| {
            let cause = format!("the line is not one JSON object, from character {} on", error.column());
            let help =
                if text.contains("NaN") { "JSON has no NaN, so write null in its place" } else { ONE_OBJECT_A_LINE };
            Problem::new(cause).at(line).help(help)
        };
        Some(serde_json::from_str(text.trim_end()).map(|object| (line, object)).map_err(not_an_object))
    }))
}

fn text(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// The entries of a JSON object, in the order in which they are written.
struct Object(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
