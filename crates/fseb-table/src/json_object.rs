//! The keys and the values of one JSON object. A value is not parsed unless it is needed, and a number keeps its digits.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::category::category_key;
use super::cell::CellType;
use super::names::name_key;

/// Finds the values of some columns in JSON objects. A key may be spelt in any way that a file's header may.
#[derive(Debug, Clone)]
pub struct JsonKeys {
    by_name: HashMap<String, usize>,
    /// For each of [`LOOSE_KEYS`], the column of each key. A key that several columns share has none.
    by_loose_key: [HashMap<String, Option<usize>>; 2],
}

const LOOSE_KEYS: [fn(&str) -> String; 2] = [category_key, name_key];
/// A longer key is not another spelling of a name.
const MOST_KEY_BYTES: usize = 1000;

impl JsonKeys {
    /// Takes the names of the columns, which must differ.
    pub fn new(names: &[&str]) -> Self {
        let index_by = |key_of: fn(&str) -> String| {
            let mut columns = HashMap::new();
            for (column, name) in names.iter().enumerate() {
                columns.entry(key_of(name)).and_modify(|shared| *shared = None).or_insert(Some(column));
            }
            columns
        };
        let by_name = names.iter().map(|&name| name.to_owned()).zip(0..).collect();
        Self { by_name, by_loose_key: LOOSE_KEYS.map(index_by) }
    }

    /// Returns the value of each column, if the object has one. It fails if `object` is any other kind of JSON.
    pub fn values_in<'a>(&self, object: &'a RawValue) -> serde_json::Result<Vec<Option<&'a RawValue>>> {
        let mut values = vec![None; self.by_name.len()];
        let mut has_other_keys = false;
        for_each_entry(object.get(), |key, value| match self.by_name.get(key) {
            Some(&column) => values[column] = Some(value),
            None => has_other_keys = true,
        })?;
        if has_other_keys && values.iter().any(Option::is_none) {
            let mut keys_left = crate::MAX_COLUMNS;
            for_each_entry(object.get(), |key, value| {
                if keys_left > 0 && key.len() <= MOST_KEY_BYTES && !self.by_name.contains_key(key) {
                    keys_left -= 1;
                    if let Some(column) = self.column_spelt_as(key) {
                        values[column].get_or_insert(value);
                    }
                }
            })?;
        }
        Ok(values)
    }

    fn column_spelt_as(&self, key: &str) -> Option<usize> {
        *self.by_loose_key.iter().zip(LOOSE_KEYS).find_map(|(columns, key_of)| columns.get(&key_of(key)))?
    }
}

/// Calls `visit` with each key and value of an object, in the order in which they are written.
pub(super) fn for_each_entry<'a>(object: &'a str, visit: impl FnMut(&str, &'a RawValue)) -> serde_json::Result<()> {
    let mut deserializer = serde_json::Deserializer::from_str(object);
    deserializer.deserialize_map(Entries(visit))?;
    deserializer.end()
}

struct Entries<F>(F);

impl<'de, F: FnMut(&str, &'de RawValue)> Visitor<'de> for Entries<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((Text(key), value)) = map.next_entry()? {
            (self.0)(&key, value);
        }
        Ok(())
    }
}

/// A string, which is copied only if it has escapes.
#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

pub(super) fn is_nested(value: &RawValue) -> bool {
    value.get().starts_with(['[', '{'])
}

/// Whether a value is a list that holds no list or object.
pub(super) fn is_flat_list(value: &RawValue) -> bool {
    Vec::<&RawValue>::deserialize(value).is_ok_and(|items| !items.into_iter().any(is_nested))
}

/// The text and the type of a value. A list or an object has none, and nor has a string that is not Unicode.
pub(super) fn cell_of(value: &RawValue) -> Option<(Cow<'_, str>, CellType)> {
    let json = value.get();
    match json.as_bytes().first()? {
        b'[' | b'{' => None,
        b'"' => Text::deserialize(value).ok().map(|Text(text)| (text, CellType::String)),
        b'n' => Some(("".into(), CellType::String)),
        b't' | b'f' => Some((json.into(), CellType::Boolean)),
        _ if json.contains(['.', 'e', 'E']) => Some((json.into(), CellType::Float)),
        _ => Some((json.into(), CellType::Integer)),
    }
}
