//! Rows as JSON Lines. A number that is not finite, such as the end of an unbounded interval, is `null`.

use std::io::Write;

use anyhow::Result;
use serde_json::Value;

use super::{Cell, Column, RowWriter, Sink};

pub(super) struct JsonRows {
    sink: Sink,
    /// The name of each column, as JSON.
    keys: Vec<String>,
}

impl JsonRows {
    pub(super) fn begin(sink: Sink, columns: &[Column]) -> Self {
        Self { sink, keys: columns.iter().map(|column| json(&column.name.as_str().into())).collect() }
    }
}

impl RowWriter for JsonRows {
    fn write(&mut self, cells: &[Cell]) -> Result<()> {
        let mut separator = '{';
        for (key, cell) in self.keys.iter().zip(cells) {
            write!(self.sink, "{separator}{key}:{}", json(&serde_json::to_value(cell)?))?;
            separator = ',';
        }
        Ok(writeln!(self.sink, "}}")?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        Ok(self.sink.flush()?)
    }
}

/// JSON may leave the control characters from U+007F on as they are, and a terminal would obey some of them.
pub(crate) fn json(value: &Value) -> String {
    let text = value.to_string();
    if !text.contains(char::is_control) {
        return text;
    }
    text.chars().map(|c| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}
