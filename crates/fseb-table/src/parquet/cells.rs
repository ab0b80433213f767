//! From the values of a Parquet column to cells.

use jiff::civil::Time;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as PhysicalType};
use parquet::record::{Field, List};
use parquet::schema::types::Type;

use super::arrow_schema::ArrowType;
use super::periods::{EPOCH, Period};
use crate::cell::CellType;
use crate::date::utc_offset;

const PAST_THE_CALENDAR: &str = "a date outside the years -9999 to 9999";

/// What the values of a column stand for.
#[derive(Debug)]
pub(super) enum Meaning {
    /// Each value says that by itself.
    Plain,
    Date,
    /// The time on some clock.
    LocalTime,
    /// An instant. Without a zone, it is read in UTC.
    Instant(Option<TimeZone>),
    TimeOfDay,
    Duration {
        ticks_per_second: f64,
    },
    Period(Period),
    UnknownPeriod,
}

impl Meaning {
    pub(super) fn of(field: &Type, arrow_type: Option<&ArrowType>) -> Self {
        let info = field.get_basic_info();
        match (arrow_type, info.logical_type_ref()) {
            (Some(&ArrowType::Duration { ticks_per_second }), _) => Self::Duration { ticks_per_second },
            (Some(ArrowType::Period { frequency }), _) => {
                Period::of(frequency).map_or(Self::UnknownPeriod, Self::Period)
            }
            (Some(ArrowType::Timestamp { zone: Some(zone) }), _) => Self::Instant(zone_named(zone)),
            (Some(ArrowType::Timestamp { zone: None }), _) => Self::LocalTime,
            (_, Some(LogicalType::Timestamp(timestamp))) if !timestamp.is_adjusted_to_u_t_c => Self::LocalTime,
            (_, Some(LogicalType::Timestamp(_))) => Self::Instant(None),
            (_, Some(LogicalType::Time(time))) if time.unit == TimeUnit::NANOS => Self::TimeOfDay,
            // Spark writes instants in this way.
            _ if field.get_physical_type() == PhysicalType::INT96 => Self::Instant(None),
            _ => match info.converted_type() {
                ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIMESTAMP_MICROS => Self::Instant(None),
                ConvertedType::DATE => Self::Date,
                _ => Self::Plain,
            },
        }
    }

    pub(super) fn is_of_time(&self) -> bool {
        !matches!(self, Self::Plain)
    }

    /// What a reader should be told of such a column, to follow its name.
    pub(super) fn doubt(&self) -> Option<&'static str> {
        match self {
            Self::Instant(None) => Some("has instants with no known time zone, so their times are read in UTC"),
            Self::UnknownPeriod => Some("is left out, as it has periods of an unknown length"),
            _ => None,
        }
    }

    /// The text and the type of a value.
    pub(super) fn cell_of(&self, value: Field) -> (String, CellType) {
        let string = |text: Option<String>| (text.unwrap_or_else(|| PAST_THE_CALENDAR.into()), CellType::String);
        let float = |text: String| (text, CellType::Float);
        match (self, value) {
            (_, Field::Null) => (String::new(), CellType::String),
            (Self::Duration { ticks_per_second }, Field::Long(ticks)) => {
                ((ticks as f64 / ticks_per_second).to_string(), CellType::Duration)
            }
            (Self::Period(period), Field::Long(number)) => string(period.text(number)),
            (_, Field::Date(days)) => string(Period::Day.text(days.into())),
            (_, Field::TimestampMillis(since)) => string(self.moment(SignedDuration::from_millis(since))),
            (_, Field::TimestampMicros(since)) => string(self.moment(SignedDuration::from_micros(since))),
            (_, Field::TimeMillis(since)) => string(Some(time_of_day(SignedDuration::from_millis(since.into())))),
            (_, Field::TimeMicros(since)) => string(Some(time_of_day(SignedDuration::from_micros(since)))),
            // The library has no field of its own for nanoseconds.
            (Self::LocalTime | Self::Instant(_), Field::Long(since)) => {
                string(self.moment(SignedDuration::from_nanos(since)))
            }
            (Self::TimeOfDay, Field::Long(since)) => string(Some(time_of_day(SignedDuration::from_nanos(since)))),
            (_, Field::ListInternal(list)) => (serde_json::json!(self.items_of(&list)).to_string(), CellType::String),
            (_, Field::Str(text)) => (text, CellType::String),
            (_, Field::Bytes(bytes)) => {
                (bytes.as_utf8().map_or_else(|_| hexadecimal(bytes.data()), str::to_owned), CellType::String)
            }
            (_, Field::Bool(value)) => (value.to_string(), CellType::Boolean),
            (_, Field::Float16(number)) => float(number.to_string()),
            (_, Field::Float(number)) => float(number.to_string()),
            (_, Field::Double(number)) => float(number.to_string()),
            // What is left are whole numbers and decimals.
            (_, number) => match number.to_string().trim_end_matches('.') {
                decimal if decimal.contains('.') => float(decimal.into()),
                whole => (whole.into(), CellType::Integer),
            },
        }
    }

    /// The text of each item of a list. The library reads an older layout as a list within a list, and an item as a group.
    fn items_of(&self, list: &List) -> Vec<String> {
        let texts_of = |item: &Field| match item {
            Field::ListInternal(inner) => self.items_of(inner),
            Field::Group(parts) => parts.get_column_iter().map(|(_, part)| self.cell_of(part.clone()).0).collect(),
            value => vec![self.cell_of(value.clone()).0],
        };
        list.elements().iter().flat_map(texts_of).collect()
    }

    fn moment(&self, since_epoch: SignedDuration) -> Option<String> {
        let Self::Instant(zone) = self else { return Some(EPOCH.checked_add(since_epoch).ok()?.to_string()) };
        let instant = Timestamp::from_duration(since_epoch).ok()?;
        let offset = zone.as_ref().map_or(Offset::UTC, |zone| zone.to_offset(instant));
        Some(instant.display_with_offset(offset).to_string())
    }
}

/// A zone is named as `Asia/Tokyo` or as `+09:00`.
fn zone_named(name: &str) -> Option<TimeZone> {
    let Some(minutes) = utc_offset(&format!("00:00{name}")) else { return TimeZone::get(name).ok() };
    Some(TimeZone::fixed(Offset::from_seconds(60 * i32::from(minutes)).ok()?))
}

fn time_of_day(since_midnight: SignedDuration) -> String {
    Time::midnight().wrapping_add(since_midnight).to_string()
}

fn hexadecimal(bytes: &[u8]) -> String {
    format!("0x{}", hex::encode(bytes))
}
