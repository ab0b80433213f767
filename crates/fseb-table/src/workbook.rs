//! One sheet of an xlsx workbook, as the text that its cells would have in a CSV file.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::cell::Reading;
use super::error::Problem;
use super::number::parse_number;
use super::remedy::Remedy;
use super::{MAX_CELL_BYTES, MAX_COLUMNS, Record};

/// The rows of a sheet that are not empty, in memory.
#[derive(Debug)]
pub(super) struct Sheet {
    pub name: String,
    pub records: Vec<Record>,
}

type Workbook = Xlsx<BufReader<File>>;

impl Sheet {
    /// The sheet of this name; or else the only visible one with cells, or with the `expected` column.
    pub(super) fn open(path: &Path, name: Option<&str>, expected: Option<&str>) -> Result<Self, Problem> {
        let mut workbook = Workbook::new(BufReader::new(File::open(path)?))?;
        let sheets: Vec<_> =
            workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
        if let Some(name) = name {
            let names: Vec<_> = sheets.iter().map(|sheet| &sheet.name).collect();
            return match names.iter().find(|known| known.to_lowercase() == name.to_lowercase()) {
                Some(name) => Self::read(&mut workbook, name, usize::MAX),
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
            [name] => Self::read(&mut workbook, name, usize::MAX),
            names => {
                Err(Problem::new(format!("the table could be in any of the sheets {names:?}"))
                    .remedy(Remedy::ChooseSheet))
            }
        }
    }

    fn read(workbook: &mut Workbook, name: &str, rows: usize) -> Result<Self, Problem> {
        // Cell by cell, since a sheet read whole takes the memory of the rectangle out to its farthest cell.
        let (mut reader, mut records) = (workbook.worksheet_cells_reader(name)?, Vec::<Record>::new());
        while let Some(cell) = reader.next_cell()?.filter(|_| records.len() <= rows) {
            let ((row, column), text) = (cell.get_position(), text(cell.get_value()));
            let (line, column) = (row as usize + 1, column as usize);
            if text.is_empty() {
                continue;
            }
            if column >= MAX_COLUMNS || text.len() > MAX_CELL_BYTES {
                let limits = format!("{MAX_COLUMNS} columns and {MAX_CELL_BYTES} bytes a cell");
                return Err(
                    Problem::new(format!("the cell in column {} is past the limits of {limits}", column + 1)).at(line)
                );
            }
            let mut record = records.pop_if(|last| last.line == line).unwrap_or(Record { line, cells: <_>::default() });
            record.cells.extend(std::iter::repeat_n("", column.saturating_sub(record.cells.len())));
            record.cells.push_field(&text);
            records.push(record);
        }
        Ok(Self { name: name.into(), records })
    }
}

fn text(value: &DataRef) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        // A fourth decimal keeps 1.234 from being taken for a number with a thousands separator.
        DataRef::Float(number) if matches!(parse_number(&number.to_string()), Some(Reading::Either(..))) => {
            format!("{number}0")
        }
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(value) => value.to_string().to_uppercase(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::Error(_) => "#N/A".into(),
        DataRef::DateTime(moment) if moment.is_duration() => moment.as_f64().to_string(),
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            let (date, time) = (format!("{year}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}"));
            match moment.as_f64() {
                days if days < 1.0 => time,
                days if days.fract() == 0.0 => date,
                _ => format!("{date} {time}"),
            }
        }
    }
}

impl From<XlsxError> for Problem {
    fn from(error: XlsxError) -> Self {
        Self::new(format!("this is not a readable xlsx workbook ({error})")).help("save it as CSV or xlsx")
    }
}
