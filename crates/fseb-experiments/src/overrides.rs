//! `--set KEY=VALUE`, whose value may be a list to sweep.

use std::str::FromStr;

use toml::{Table, Value};

#[derive(Debug, Clone)]
pub(crate) struct Override {
    /// The key with its value, as a table.
    pub whole: Table,
    /// If the value is a list, the key with each of its items.
    pub items: Vec<Table>,
}

impl Override {
    pub(crate) fn new(key: &str, value: &Value) -> Result<Self, String> {
        let table = |value: &Value| {
            format!("{key} = {value}").parse().map_err(|_| format!("{key:?} is not a key, such as train.epochs"))
        };
        let items = value.as_array().into_iter().flatten().map(table).collect::<Result<_, _>>()?;
        Ok(Self { whole: table(value)?, items })
    }
}

impl FromStr for Override {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as train.epochs=5")?;
        Self::new(key, &value_of(value))
    }
}

/// A shell removes the quotes of a string, so what is not TOML is one, or a list of them.
fn value_of(text: &str) -> Value {
    let text = text.trim();
    text.parse().unwrap_or_else(|_| match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(items) => items.split(',').map(value_of).collect::<Vec<_>>().into(),
        None => text.into(),
    })
}
