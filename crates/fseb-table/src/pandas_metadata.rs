//! What pandas notes of a column in a Parquet file, since Parquet's own types cannot say it.

use jiff::tz::{Offset, TimeZone};
use serde_json::Value;

#[derive(Debug, Clone, Default)]
pub(super) struct PandasColumn {
    /// The zone of a timestamp, which Parquet stores in UTC.
    pub zone: Option<TimeZone>,
    /// The ticks in a second of a duration, which Parquet stores as a whole number.
    pub ticks_per_second: Option<f64>,
}

impl PandasColumn {
    /// Finds a column in the JSON that pandas keeps under the key `pandas`.
    pub(super) fn find(metadata: &Value, name: &str) -> Option<Self> {
        let column = metadata["columns"].as_array()?.iter().find(|column| column["field_name"] == name)?;
        let ticks_per_second = match column["numpy_type"].as_str()? {
            "timedelta64[s]" => Some(1.0),
            "timedelta64[ms]" => Some(1e3),
            "timedelta64[us]" => Some(1e6),
            "timedelta64[ns]" => Some(1e9),
            _ => None,
        };
        Some(Self { zone: column["metadata"]["timezone"].as_str().and_then(zone), ticks_per_second })
    }
}

/// A zone is named as `Asia/Tokyo` or as `+09:00`.
fn zone(name: &str) -> Option<TimeZone> {
    let Some(minutes) = super::date::utc_offset(&format!("00:00{name}")) else { return TimeZone::get(name).ok() };
    Some(TimeZone::fixed(Offset::from_seconds(60 * i32::from(minutes)).ok()?))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;

    use super::*;

    #[test]
    fn zones_and_units_are_found_by_the_name_of_their_column() {
        let zoned = |name, zone| json!({ "field_name": name, "numpy_type": "datetime64[ns]", "metadata": { "timezone": zone } });
        let waited = json!({ "field_name": "waited", "numpy_type": "timedelta64[us]", "metadata": null });
        let metadata = json!({ "columns": [zoned("named", "Asia/Tokyo"), zoned("fixed", "-03:30"), waited] });
        let find = |name| PandasColumn::find(&metadata, name).unwrap();
        let offsets =
            ["named", "fixed"].map(|name| find(name).zone.unwrap().to_offset(Timestamp::UNIX_EPOCH).seconds());
        assert_eq!(offsets, [9 * 3600, -12_600]);
        assert_eq!(find("waited").ticks_per_second, Some(1e6));
    }
}
