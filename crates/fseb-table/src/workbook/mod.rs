//! One sheet of an xlsx workbook.

mod archive;
mod merged_cells;

use std::io::BufReader;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use self::merged_cells::unmerge;
use crate::MAX_COLUMNS;
use crate::cell::{Cell, CellType};
use crate::contents::Contents;
use crate::error::Problem;
use crate::record::Record;
use crate::remedy::Remedy;
use crate::swelling::WORKBOOK;

/// About this much memory goes to each cell beside its text, even to an empty one before a filled one.
const BYTES_A_CELL: usize = 10;

/// The rows of a sheet that are not empty, in memory.
#[derive(Debug)]
pub(super) struct Sheet {
    pub name: String,
    pub records: Vec<Record>,
    /// The line and the column of each formula whose result was not saved, counted from 1.
    unsaved_formulas: Vec<(usize, usize)>,
    /// The lines of the records that a filter or a person has hidden.
    hidden_lines: Vec<usize>,
}

struct Workbook<'a> {
    contents: &'a Contents,
    xlsx: Xlsx<BufReader<Contents>>,
    memory: Memory,
}

/// Counts the memory that the cells of a workbook take.
struct Memory {
    bytes: u64,
    file_bytes: u64,
}

impl Memory {
    fn take(&mut self, cells: usize, text_bytes: usize) -> Result<(), Problem> {
        self.bytes += (BYTES_A_CELL * cells + text_bytes) as u64;
        WORKBOOK.check(self.bytes, self.file_bytes)
    }
}

impl Sheet {
    /// The sheet of this name; or else the only visible one with cells, or with the `expected` column.
    pub(super) fn open(contents: &Contents, name: Option<&str>, expected: Option<&str>) -> Result<Self, Problem> {
        archive::check_size(contents)?;
        let xlsx = Xlsx::new(BufReader::new(contents.clone()))?;
        let sheets: Vec<_> =
            xlsx.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
        let mut workbook = Workbook { contents, xlsx, memory: Memory { bytes: 0, file_bytes: contents.given_bytes } };
        if let Some(name) = name {
            let names: Vec<_> = sheets.iter().map(|sheet| &sheet.name).collect();
            return match names.iter().find(|known| known.to_lowercase() == name.to_lowercase()) {
                Some(name) => Self::read_whole(&mut workbook, name),
                None => {
                    Err(Problem::new(format!("there is no sheet {name:?}")).help(format!("the sheets are {names:?}")))
                }
            };
        }
        let visible = sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
        let mut starts =
            visible.map(|sheet| Self::read(&mut workbook, &sheet.name, 50)).collect::<Result<Vec<_>, _>>()?;
        starts.retain(|start| !start.records.is_empty());
        let has_column = |sheet: &Self| {
            let mut cells = sheet.records.iter().flat_map(Record::filled);
            expected.is_some_and(|name| cells.any(|(_, cell)| cell.eq_ignore_ascii_case(name)))
        };
        if starts.iter().any(has_column) {
            starts.retain(has_column);
        }
        match &starts.iter().map(|start| &start.name).collect::<Vec<_>>()[..] {
            [] => Err(Problem::new("the workbook is empty")),
            [name] => Self::read_whole(&mut workbook, name),
            names => {
                Err(Problem::new(format!("the table could be in any of the sheets {names:?}"))
                    .remedy(Remedy::ChooseSheet))
            }
        }
    }

    /// Warns of hidden rows, and of formulas without a result, which a program that writes workbooks leaves to the
    /// spreadsheet.
    pub(super) fn notes(&self) -> Vec<String> {
        let of_formulas = self.unsaved_formulas.first().map(|(line, column)| {
            format!(
                "formulas with no saved result are read as missing values: {}, from row {line} of column {column} on; \
                 open the workbook in a spreadsheet, and save it once",
                self.unsaved_formulas.len()
            )
        });
        let of_hidden_rows = self.hidden_lines.first().map(|line| {
            format!(
                "hidden rows are read as the others are: {}, from row {line} on; to leave them out, copy the visible rows \
                 to a sheet of their own",
                self.hidden_lines.len()
            )
        });
        of_formulas.into_iter().chain(of_hidden_rows).collect()
    }

    fn read_whole(workbook: &mut Workbook, name: &str) -> Result<Self, Problem> {
        let mut sheet = Self::read(workbook, name, usize::MAX)?;
        unmerge(&mut sheet.records, &workbook.xlsx.merge_cells_by_sheet_name(name)?, &mut workbook.memory)?;
        sheet.hidden_lines = archive::hidden_lines(workbook.contents, name)?;
        sheet.hidden_lines.retain(|line| sheet.records.binary_search_by_key(line, |record| record.line).is_ok());
        Ok(sheet)
    }

    fn read(workbook: &mut Workbook, name: &str, rows: usize) -> Result<Self, Problem> {
        // Cell by cell, since a sheet read whole takes the memory of the rectangle out to its farthest cell.
        let mut reader = workbook.xlsx.worksheet_cells_reader(name)?;
        let mut records = Vec::<Record>::new();
        let mut unsaved_formulas = Vec::new();
        let mut blank_formulas = Vec::new();
        let mut has_results = false;
        while let Some(cell) = reader.next_cell_with_formula()?.filter(|_| records.len() <= rows) {
            let line = cell.pos.0 as usize + 1;
            let column = cell.pos.1 as usize;
            let (text, stored_as) = cell_of(&cell.value);
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                unsaved_formulas.push((line, column + 1));
            } else if cell.formula.is_some() && text.is_empty() {
                blank_formulas.push((line, column + 1));
            } else if cell.formula.is_some() {
                has_results = true;
            }
            if text.is_empty() {
                continue;
            }
            if column >= MAX_COLUMNS {
                let cause = format!("the cell in column {} is past the limit of {MAX_COLUMNS} columns", column + 1);
                return Err(Problem::new(cause).at(line));
            }
            let mut record = records.pop_if(|last| last.line == line).unwrap_or_else(|| Record::on_line(line));
            let empty_cells = column.saturating_sub(record.cells.len());
            workbook.memory.take(empty_cells + 1, text.len())?;
            (0..empty_cells).for_each(|_| record.push(Cell::EMPTY));
            record.push(Cell { text: &text, stored_as });
            record.check_size()?;
            records.push(record);
        }
        // A formula may give blank text. If all of them do, they were never worked out.
        if !has_results {
            unsaved_formulas.extend(blank_formulas);
        }
        Ok(Self { name: name.into(), records, unsaved_formulas, hidden_lines: Vec::new() })
    }
}

fn cell_of(value: &DataRef) -> (String, CellType) {
    match value {
        DataRef::Empty => (String::new(), CellType::String),
        DataRef::Int(number) => (number.to_string(), CellType::Integer),
        // A workbook keeps every number as a float.
        DataRef::Float(number) if number.fract() == 0.0 => (number.to_string(), CellType::Integer),
        DataRef::Float(number) => (number.to_string(), CellType::Float),
        DataRef::Bool(value) => (value.to_string().to_uppercase(), CellType::Boolean),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            (text.clone(), CellType::String)
        }
        DataRef::SharedString(text) => ((*text).into(), CellType::String),
        DataRef::Error(_) => ("#N/A".into(), CellType::String),
        DataRef::DateTime(moment) if moment.is_duration() => {
            let milliseconds = (moment.as_f64() * 86_400_000.0).round();
            ((milliseconds / 1000.0).to_string(), CellType::Duration)
        }
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, millisecond) = moment.to_ymd_hms_milli();
            let date = format!("{year}-{month:02}-{day:02}");
            let fraction = if millisecond == 0 { String::new() } else { format!(".{millisecond:03}") };
            let time = format!("{hour:02}:{minute:02}:{second:02}{fraction}");
            let text = match moment.as_f64() {
                0.0..1.0 => time,
                days if days.fract() == 0.0 => date,
                _ => format!("{date} {time}"),
            };
            (text, CellType::String)
        }
    }
}

impl From<XlsxError> for Problem {
    fn from(error: XlsxError) -> Self {
        archive::unreadable(error)
    }
}
