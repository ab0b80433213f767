//! A Parquet file, or a folder of the parts of one table.

mod arrow_schema;
mod cells;
mod folder;
mod periods;

use std::collections::HashMap;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use parquet::basic::{ConvertedType, Encoding, Repetition};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::schema::types::{Type, TypePtr};

use self::cells::Meaning;
use crate::MAX_COLUMNS;
use crate::cell::{Cell, CellType};
use crate::contents::Contents;
use crate::error::{Problem, nested_column_note, quoted};
use crate::record::{Record, Records};
use crate::swelling::{UNPACKED, check_rows};

/// pandas and Dask store an index that has no name under a name that begins so.
const UNNAMED_INDEX: [&str; 2] = ["__index_level_", "__null_dask_index__"];
/// This many values of a column are decoded at once.
const BATCH_VALUES: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct ParquetTable {
    parts: Vec<Part>,
    /// The columns of all parts. One that a part lacks is missing in its rows.
    pub names: Vec<String>,
    pub notes: Vec<String>,
    places: HashMap<String, usize>,
    size: Size,
}

/// The size of the parts together, as their metadata gives it.
#[derive(Debug, Default, Clone, Copy)]
struct Size {
    rows: u64,
    file_bytes: u64,
    page_bytes: u64,
}

#[derive(Debug)]
struct Part {
    origin: Origin,
    /// The columns that are read, in the order of the file.
    columns: Vec<PartColumn>,
    /// The places and the values of the columns that the names of its folders give.
    partitions: Vec<(usize, String)>,
}

/// The parts of a folder are opened one at a time, since there may be more than a process can hold open.
#[derive(Debug)]
enum Origin {
    Open(Contents),
    Path(PathBuf),
}

#[derive(Debug)]
struct PartColumn {
    field: TypePtr,
    meaning: Meaning,
    /// Its place among the table's columns.
    place: usize,
}

impl ParquetTable {
    pub(super) fn open_file(contents: Contents, may_hold_lists: &dyn Fn(&str) -> bool) -> Result<Self, Problem> {
        let mut table = Self::default();
        table.size.file_bytes = contents.given_bytes;
        table.add_part(Origin::Open(contents), Vec::new(), may_hold_lists)?;
        table.check_size()?;
        Ok(table)
    }

    /// Returns the table, and the bytes that its parts take on the disk.
    pub(super) fn open_folder(folder: &Path, may_hold_lists: &dyn Fn(&str) -> bool) -> Result<(Self, u64), Problem> {
        let mut table = Self::default();
        for part in folder::parts_in(folder)? {
            table.size.file_bytes += part.path.metadata()?.len();
            let name = part.path.strip_prefix(folder).unwrap_or(&part.path).to_owned();
            table
                .add_part(Origin::Path(part.path), part.partitions, may_hold_lists)
                .map_err(|problem| problem.in_part(&name))?;
        }
        table.check_size()?;
        let bytes = table.size.file_bytes;
        Ok((table, bytes))
    }

    fn add_part(
        &mut self,
        origin: Origin,
        partitions: Vec<(String, String)>,
        may_hold_lists: &dyn Fn(&str) -> bool,
    ) -> Result<(), Problem> {
        let reader = origin.open()?;
        let metadata = reader.metadata();
        for group in metadata.row_groups() {
            self.size.rows = self.size.rows.saturating_add(group.num_rows().unsigned_abs());
            for chunk in group.columns() {
                self.size.page_bytes = self.size.page_bytes.saturating_add(chunk.uncompressed_size().unsigned_abs());
            }
        }
        let fields = self.readable_fields(metadata, may_hold_lists);
        // An index comes first, as it does in a CSV file.
        for (name, ..) in fields.iter().filter(|(name, field, _)| name != field.name()) {
            self.place_of(name);
        }
        let mut columns = Vec::<PartColumn>::new();
        let mut is_taken = vec![false; self.names.len() + fields.len()];
        for (name, field, meaning) in fields {
            let place = self.place_of(&name);
            if std::mem::replace(&mut is_taken[place], true) {
                return Err(Problem::new(format!("two columns are named {}", quoted(&name))).help("rename one"));
            }
            columns.push(PartColumn { field, meaning, place });
        }
        let partitions = partitions.into_iter().map(|(name, value)| (self.place_of(&name), value)).collect();
        self.parts.push(Part { origin, columns, partitions });
        Ok(())
    }

    /// The name, the field and the meaning of each column that holds one value in each row, or that may hold lists. The
    /// others get a note.
    fn readable_fields(
        &mut self,
        metadata: &ParquetMetaData,
        may_hold_lists: &dyn Fn(&str) -> bool,
    ) -> Vec<(String, TypePtr, Meaning)> {
        let arrow_types = arrow_schema::types_in(metadata.file_metadata());
        let mut fields = Vec::new();
        let mut index_columns = 0;
        for field in metadata.file_metadata().schema().get_fields() {
            let info = field.get_basic_info();
            if may_hold_lists(field.name()) && is_flat_list(field) {
                fields.push((field.name().to_owned(), field.clone(), Meaning::Plain));
                continue;
            }
            let has_parts = field.is_group() || info.converted_type() == ConvertedType::INTERVAL;
            if has_parts || info.repetition() == Repetition::REPEATED {
                self.note(nested_column_note(field.name()));
                continue;
            }
            let meaning = Meaning::of(field, arrow_types.get(field.name()));
            let mut name = field.name().to_owned();
            if UNNAMED_INDEX.iter().any(|prefix| name.starts_with(prefix)) {
                if !meaning.is_of_time() {
                    continue;
                }
                index_columns += 1;
                name = format!("column{index_columns}");
            }
            if let Some(doubt) = meaning.doubt() {
                self.note(format!("the column {} {doubt}", quoted(&name)));
            }
            if !matches!(meaning, Meaning::UnknownPeriod) {
                fields.push((name, field.clone(), meaning));
            }
        }
        fields
    }

    fn place_of(&mut self, name: &str) -> usize {
        *self.places.entry(name.to_owned()).or_insert_with(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }

    fn note(&mut self, note: String) {
        if self.notes.len() < MAX_COLUMNS && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn check_size(&self) -> Result<(), Problem> {
        let Size { rows, file_bytes, page_bytes } = self.size;
        check_rows(rows, file_bytes)?;
        // As text, a cell takes at least a character and a separator.
        let least_text_bytes = rows.saturating_mul(2 * self.names.len() as u64);
        UNPACKED.check(page_bytes.max(least_text_bytes), file_bytes)
    }

    /// The line of a record is the number of its row.
    pub(super) fn records(&self) -> Records<'_> {
        let of_part = |part| self.records_of(part).unwrap_or_else(|problem| Box::new([Err(problem)].into_iter()));
        let mut text_bytes = 0;
        Box::new(self.parts.iter().flat_map(of_part).zip(1..).map(move |(record, line)| {
            let record = Record { line, ..record.map_err(|problem| problem.at(line))? };
            // One long text in a dictionary can stand in every row.
            text_bytes += record.bytes() as u64;
            let share_read = line as f64 / self.size.rows.max(1) as f64;
            UNPACKED.check(text_bytes, (share_read * self.size.file_bytes as f64) as u64)?;
            Ok(record)
        }))
    }

    fn records_of<'a>(&'a self, part: &'a Part) -> Result<Records<'a>, Problem> {
        let reader = part.origin.open()?;
        let metadata = reader.metadata();
        let fields = part.columns.iter().map(|column| column.field.clone()).collect();
        let projection =
            Type::group_type_builder(metadata.file_metadata().schema().name()).with_fields(fields).build()?;
        // In this encoding each value repeats a part of the one before, and a batch of long ones has no bound.
        let mut chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
        let repeats_values = chunks.any(|chunk| chunk.encodings().any(|used| used == Encoding::DELTA_BYTE_ARRAY));
        let batch_size = if repeats_values { 1 } else { BATCH_VALUES };
        let mut rows =
            RowIter::from_file_into(Box::new(reader)).with_batch_size(batch_size).project(Some(projection))?;
        // The decoders panic on some damaged pages.
        let next_row = move || {
            let damaged = || Some(Err(ParquetError::General("a page is damaged".into())));
            catch_unwind(AssertUnwindSafe(|| rows.next())).unwrap_or_else(|_| damaged())
        };
        Ok(Box::new(std::iter::from_fn(next_row).map(move |row| {
            let mut cells = vec![(String::new(), CellType::String); self.names.len()];
            for (place, value) in &part.partitions {
                cells[*place] = (value.clone(), CellType::Untyped);
            }
            for ((_, value), column) in row?.into_columns().into_iter().zip(&part.columns) {
                cells[column.place] = column.meaning.cell_of(value);
            }
            let mut record = Record::default();
            for (text, stored_as) in &cells {
                record.push(Cell { text, stored_as: *stored_as });
                record.check_size()?;
            }
            Ok(record)
        })))
    }
}

/// Whether a field is a list of single values, in the standard layout or in one of the older ones.
fn is_flat_list(field: &Type) -> bool {
    let is_repeated = |field: &Type| field.get_basic_info().repetition() == Repetition::REPEATED;
    if field.is_primitive() {
        return is_repeated(field);
    }
    let [repeated] = field.get_fields() else { return false };
    let holds_values =
        repeated.is_primitive() || matches!(repeated.get_fields(), [item] if item.is_primitive() && !is_repeated(item));
    field.get_basic_info().converted_type() == ConvertedType::LIST && is_repeated(repeated) && holds_values
}

impl Origin {
    fn open(&self) -> Result<SerializedFileReader<File>, Problem> {
        let file = match self {
            Self::Open(contents) => contents.handle()?,
            Self::Path(path) => File::open(path)?,
        };
        Ok(SerializedFileReader::new(file)?)
    }
}

impl From<ParquetError> for Problem {
    fn from(error: ParquetError) -> Self {
        Self::new(format!("this is not a readable Parquet file ({error})"))
    }
}
