//! A Parquet file, as the text that its cells would have in a CSV file.

use std::fmt::Write;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use jiff::civil::{DateTime, Time, date};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::{Type, TypePtr};

use super::error::Problem;
use super::pandas_metadata::PandasColumn;
use super::{Record, Records};

/// pandas stores the numbers of the rows under this name, if they do not simply count up.
const PANDAS_INDEX: &str = "__index_level_";
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

pub(super) struct ParquetFile {
    reader: SerializedFileReader<File>,
    /// The columns that hold one value in each row.
    columns: Vec<TypePtr>,
    /// The names of those that hold lists, maps or structs.
    pub nested: Vec<String>,
}

impl ParquetFile {
    pub(super) fn open(path: &Path) -> Result<Self, Problem> {
        let reader = SerializedFileReader::new(File::open(path)?)?;
        let mut columns = Vec::new();
        let mut nested = Vec::new();
        for column in reader.metadata().file_metadata().schema().get_fields() {
            let info = column.get_basic_info();
            let has_parts = column.is_group() || info.converted_type() == ConvertedType::INTERVAL;
            if has_parts || info.repetition() == Repetition::REPEATED {
                nested.push(column.name().to_owned());
            } else if !column.name().starts_with(PANDAS_INDEX) {
                columns.push(column.clone());
            }
        }
        Ok(Self { reader, columns, nested })
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name().to_owned()).collect()
    }

    /// The line of a record is the number of its row.
    pub(super) fn records(&self) -> Result<Records<'_>, Problem> {
        let name = self.reader.metadata().file_metadata().schema().name();
        let projection = Type::group_type_builder(name).with_fields(self.columns.clone()).build()?;
        let entries = self.reader.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        let json = entries.filter(|entry| entry.key == "pandas").find_map(|entry| entry.value.as_deref());
        let metadata = json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let of_pandas: Vec<_> = self
            .columns
            .iter()
            .map(|column| PandasColumn::find(&metadata, column.name()).unwrap_or_default())
            .collect();
        let mut rows = self.reader.get_row_iter(Some(projection))?;
        // The decoders panic on some damaged pages.
        let next_row = move || {
            let damaged = || Some(Err(ParquetError::General("a page is damaged".into())));
            catch_unwind(AssertUnwindSafe(|| rows.next())).unwrap_or_else(|_| damaged())
        };
        Ok(Box::new(std::iter::from_fn(next_row).zip(1..).map(move |(row, line)| {
            let row = row?;
            let cells = row
                .get_column_iter()
                .enumerate()
                .map(|(place, (_, field))| text(field, &self.columns[place], &of_pandas[place]));
            Ok(Record { line, cells: cells.collect() })
        })))
    }
}

impl std::fmt::Debug for ParquetFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ParquetFile").finish_non_exhaustive()
    }
}

fn text(field: &Field, column: &Type, of_pandas: &PandasColumn) -> String {
    let logical_type = column.get_basic_info().logical_type_ref();
    let is_utc = matches!(logical_type, Some(LogicalType::Timestamp(timestamp)) if timestamp.is_adjusted_to_u_t_c);
    let zone = is_utc.then(|| of_pandas.zone.clone().unwrap_or(TimeZone::UTC));
    match (field, logical_type) {
        (&Field::Long(ticks), _) if let Some(per_second) = of_pandas.ticks_per_second => {
            (ticks as f64 / per_second).to_string()
        }
        (Field::Null, _) => String::new(),
        (Field::Str(text), _) => text.clone(),
        (Field::Bytes(bytes), _) => bytes.as_utf8().map_or_else(|_| hexadecimal(bytes.data()), str::to_owned),
        (Field::Float16(number), _) => number.to_string(),
        (Field::Float(number), _) => number.to_string(),
        (Field::Double(number), _) => number.to_string(),
        (&Field::TimeMillis(since), _) => time_of_day(SignedDuration::from_millis(since.into())),
        (&Field::TimeMicros(since), _) => time_of_day(SignedDuration::from_micros(since)),
        (&Field::Date(days), _) => {
            let day = EPOCH.checked_add(SignedDuration::from_hours(24 * i64::from(days)));
            day.map_or_else(|_| PAST_THE_CALENDAR.into(), |day| day.date().to_string())
        }
        (&Field::TimestampMillis(since), _) => moment(SignedDuration::from_millis(since), zone),
        (&Field::TimestampMicros(since), _) => moment(SignedDuration::from_micros(since), zone),
        // The library has no field of its own for the times that only a logical type describes.
        (&Field::Long(count), Some(LogicalType::Timestamp(timestamp))) => moment(duration(count, timestamp.unit), zone),
        (&Field::Long(count), Some(LogicalType::Time(time))) => time_of_day(duration(count, time.unit)),
        // What is left are whole numbers, decimals and booleans.
        (other, _) => other.to_string().trim_end_matches('.').to_owned(),
    }
}

const PAST_THE_CALENDAR: &str = "a date outside the years -9999 to 9999";

fn duration(count: i64, unit: TimeUnit) -> SignedDuration {
    match unit {
        TimeUnit::MILLIS => SignedDuration::from_millis(count),
        TimeUnit::MICROS => SignedDuration::from_micros(count),
        TimeUnit::NANOS => SignedDuration::from_nanos(count),
    }
}

/// Without a zone, a timestamp is the time on some clock. With one, it is an instant.
fn moment(since_epoch: SignedDuration, zone: Option<TimeZone>) -> String {
    let text = match zone {
        None => EPOCH.checked_add(since_epoch).map(|moment| moment.to_string()),
        Some(zone) => Timestamp::from_duration(since_epoch)
            .map(|instant| instant.display_with_offset(zone.to_offset(instant)).to_string()),
    };
    text.unwrap_or_else(|_| PAST_THE_CALENDAR.into())
}

fn time_of_day(since_midnight: SignedDuration) -> String {
    Time::midnight().wrapping_add(since_midnight).to_string()
}

fn hexadecimal(bytes: &[u8]) -> String {
    let mut text = "0x".to_owned();
    for byte in bytes {
        write!(text, "{byte:02x}").expect("a string takes any text");
    }
    text
}

impl From<ParquetError> for Problem {
    fn from(error: ParquetError) -> Self {
        Self::new(format!("this is not a readable Parquet file ({error})"))
    }
}
