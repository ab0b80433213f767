//! The Arrow schema that pandas, Polars and others keep in a Parquet file, since Parquet's own types cannot say everything.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parquet::file::metadata::FileMetaData;
use polars_arrow_format::ipc::planus::{self, ReadAsRoot};
use polars_arrow_format::ipc::{FieldRef, MessageHeaderRef, MessageRef, TimeUnit, TypeRef};

/// What Arrow knows of a column, and Parquet does not.
#[derive(Debug)]
pub(super) enum ArrowType {
    /// Parquet stores an instant in UTC, whatever its zone.
    Timestamp { zone: Option<String> },
    /// Parquet stores a duration as a whole number.
    Duration { ticks_per_second: f64 },
    /// A period of pandas, such as a month, is stored as its number.
    Period { frequency: String },
}

/// The types by the names of their columns. There are none if the file has no schema that can be read.
pub(super) fn types_in(metadata: &FileMetaData) -> HashMap<String, ArrowType> {
    let entries = metadata.key_value_metadata().into_iter().flatten();
    let encoded = entries.filter(|entry| entry.key == "ARROW:schema").find_map(|entry| entry.value.as_deref());
    let bytes = encoded.and_then(|encoded| STANDARD.decode(encoded).ok()).unwrap_or_default();
    // The message follows a marker and its length, except in the oldest files.
    let message = bytes.strip_prefix(&[0xff; 4]).and_then(|rest| rest.get(4..)).unwrap_or(&bytes);
    types_in_message(message).unwrap_or_default()
}

fn types_in_message(message: &[u8]) -> planus::Result<HashMap<String, ArrowType>> {
    let mut types = HashMap::new();
    if let Some(MessageHeaderRef::Schema(schema)) = MessageRef::read_as_root(message)?.header()? {
        for field in schema.fields()?.into_iter().flatten() {
            let field = field?;
            types.extend(field.name()?.map(String::from).zip(type_of(field)?));
        }
    }
    Ok(types)
}

fn type_of(field: FieldRef) -> planus::Result<Option<ArrowType>> {
    let mut metadata = HashMap::new();
    for entry in field.custom_metadata()?.into_iter().flatten() {
        let entry = entry?;
        metadata.extend(entry.key()?.zip(entry.value()?));
    }
    if metadata.get("ARROW:extension:name") == Some(&"pandas.period") {
        let json = metadata.get("ARROW:extension:metadata").unwrap_or(&"");
        let details: serde_json::Value = serde_json::from_str(json).unwrap_or_default();
        return Ok(Some(ArrowType::Period { frequency: details["freq"].as_str().unwrap_or_default().into() }));
    }
    Ok(match field.type_()? {
        Some(TypeRef::Timestamp(timestamp)) => {
            Some(ArrowType::Timestamp { zone: timestamp.timezone()?.filter(|zone| !zone.is_empty()).map(String::from) })
        }
        Some(TypeRef::Duration(duration)) => {
            let ticks_per_second = match duration.unit()? {
                TimeUnit::Second => 1.0,
                TimeUnit::Millisecond => 1e3,
                TimeUnit::Microsecond => 1e6,
                TimeUnit::Nanosecond => 1e9,
            };
            Some(ArrowType::Duration { ticks_per_second })
        }
        _ => None,
    })
}
