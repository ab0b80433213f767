//! Rows as Parquet, a group of them at a time.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use parquet::basic::{Compression, LogicalType, Repetition, Type as PhysicalType};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{Type, TypePtr};

use super::{Cell, Column, ColumnKind, RowWriter, Sink};

/// A group of rows is written once it has this many cells, which bounds the memory.
const GROUP_CELLS: usize = 1 << 19;

pub(super) struct ParquetRows {
    file: SerializedFileWriter<Sink>,
    columns: Vec<PendingColumn>,
    pending_cells: usize,
}

/// The cells of one column that are not yet written. Only the list of its own kind has any values.
#[derive(Default)]
struct PendingColumn {
    counts: Vec<i64>,
    numbers: Vec<f64>,
    booleans: Vec<bool>,
    texts: Vec<ByteArray>,
    /// For each value, and for each missing one, how many levels of the column's type are there.
    definitions: Vec<i16>,
    /// For each of them, 1 if it goes on with the list of the value before, and otherwise 0.
    repetitions: Vec<i16>,
}

impl ParquetRows {
    pub(super) fn begin(sink: Sink, columns: &[Column]) -> Result<Self> {
        let fields = columns.iter().map(field).collect::<Result<_>>()?;
        let schema = Type::group_type_builder("predictions").with_fields(fields).build()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(sink, Arc::new(schema), Arc::new(properties))?;
        Ok(Self { file, columns: columns.iter().map(|_| PendingColumn::default()).collect(), pending_cells: 0 })
    }

    fn write_group(&mut self) -> Result<()> {
        let kinds: Vec<_> = self.file.schema_descr().columns().iter().map(|column| column.physical_type()).collect();
        let mut group = self.file.next_row_group()?;
        for (pending, kind) in self.columns.iter_mut().zip(kinds) {
            let mut writer = group.next_column()?.context("the schema lacks a column")?;
            std::mem::take(pending).write_to(&mut writer, kind)?;
            writer.close()?;
        }
        group.close()?;
        self.pending_cells = 0;
        Ok(())
    }
}

fn field(column: &Column) -> Result<TypePtr> {
    let leaf = |name: &str, kind, repetition| {
        let logical_type = (kind == PhysicalType::BYTE_ARRAY).then_some(LogicalType::String);
        Type::primitive_type_builder(name, kind).with_logical_type(logical_type).with_repetition(repetition).build()
    };
    let optional = |kind| leaf(&column.name, kind, Repetition::OPTIONAL);
    let field = match column.kind {
        ColumnKind::Count | ColumnKind::Integer => optional(PhysicalType::INT64)?,
        ColumnKind::Number => optional(PhysicalType::DOUBLE)?,
        ColumnKind::Boolean => optional(PhysicalType::BOOLEAN)?,
        ColumnKind::Text => optional(PhysicalType::BYTE_ARRAY)?,
        ColumnKind::Names => {
            let element = leaf("element", PhysicalType::BYTE_ARRAY, Repetition::REQUIRED)?;
            let list = Type::group_type_builder("list").with_repetition(Repetition::REPEATED);
            Type::group_type_builder(&column.name)
                .with_repetition(Repetition::OPTIONAL)
                .with_logical_type(Some(LogicalType::List))
                .with_fields(vec![list.with_fields(vec![element.into()]).build()?.into()])
                .build()?
        }
    };
    Ok(field.into())
}

impl PendingColumn {
    fn push(&mut self, cell: &Cell) {
        match cell {
            Cell::Missing => {}
            &Cell::Count(count) => self.counts.push(count.cast_signed()),
            &Cell::Integer(value) => self.counts.push(value),
            &Cell::Number(value, _) => self.numbers.push(value),
            &Cell::Boolean(value) => self.booleans.push(value),
            Cell::Text(text) => self.texts.push(text.as_ref().into()),
            Cell::Names(names) => self.texts.extend(names.iter().map(|&name| ByteArray::from(name))),
        }
        let (definition, values) = match cell {
            Cell::Missing => (0, 1),
            Cell::Names(names) if !names.is_empty() => (2, names.len()),
            _ => (1, 1),
        };
        self.definitions.extend(std::iter::repeat_n(definition, values));
        self.repetitions.extend((0..values).map(|index| i16::from(index > 0)));
    }

    fn write_to(self, writer: &mut SerializedColumnWriter, kind: PhysicalType) -> Result<()> {
        let definitions = Some(&self.definitions[..]);
        let repetitions = Some(&self.repetitions[..]);
        match kind {
            PhysicalType::INT64 => writer.typed::<Int64Type>().write_batch(&self.counts, definitions, None),
            PhysicalType::DOUBLE => writer.typed::<DoubleType>().write_batch(&self.numbers, definitions, None),
            PhysicalType::BOOLEAN => writer.typed::<BoolType>().write_batch(&self.booleans, definitions, None),
            _ => writer.typed::<ByteArrayType>().write_batch(&self.texts, definitions, repetitions),
        }?;
        Ok(())
    }
}

impl RowWriter for ParquetRows {
    fn write(&mut self, cells: &[Cell]) -> Result<()> {
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.push(cell);
        }
        self.pending_cells += cells.len();
        if self.pending_cells >= GROUP_CELLS { self.write_group() } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.pending_cells > 0 {
            self.write_group()?;
        }
        Ok(self.file.into_inner()?.flush()?)
    }
}
