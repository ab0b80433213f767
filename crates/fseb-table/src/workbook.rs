//! One sheet of an xlsx workbook, as the text that its cells would have in a CSV file.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::cell::Reading;
use super::error::Problem;
use super::merged_cells::unmerge;
use super::number::parse_number;
use super::remedy::Remedy;
use super::{MAX_CELL_BYTES, MAX_COLUMNS, Record};

/// The rows of a sheet that are not empty, in memory.
#[derive(Debug)]
pub(super) struct Sheet {
    pub name: String,
    pub records: Vec<Record>,
    /// The line and the column of each formula whose result was not saved, counted from 1.
    unsaved_formulas: Vec<(usize, usize)>,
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

    /// Warns of formulas without a result, which a program that writes workbooks leaves to the spreadsheet.
    pub(super) fn notes(&self) -> Vec<String> {
        let Some((line, column)) = self.unsaved_formulas.first() else { return Vec::new() };
        vec![format!(
            "formulas with no saved result are read as missing values: {}, from row {line} of column {column} on; open the \
             workbook in a spreadsheet, and save it once",
            self.unsaved_formulas.len()
        )]
    }

    fn read_whole(workbook: &mut Workbook, name: &str) -> Result<Self, Problem> {
        let mut sheet = Self::read(workbook, name, usize::MAX)?;
        unmerge(&mut sheet.records, &workbook.merge_cells_by_sheet_name(name)?);
        Ok(sheet)
    }

    fn read(workbook: &mut Workbook, name: &str, rows: usize) -> Result<Self, Problem> {
        // Cell by cell, since a sheet read whole takes the memory of the rectangle out to its farthest cell.
        let (mut reader, mut records) = (workbook.worksheet_cells_reader(name)?, Vec::<Record>::new());
        let mut unsaved_formulas = Vec::new();
        let mut blank_formulas = Vec::new();
        let mut has_results = false;
        while let Some(cell) = reader.next_cell_with_formula()?.filter(|_| records.len() <= rows) {
            let line = cell.pos.0 as usize + 1;
            let column = cell.pos.1 as usize;
            let text = text(&cell.value);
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
        // A formula may give blank text. If all of them do, they were never worked out.
        if !has_results {
            unsaved_formulas.extend(blank_formulas);
        }
        Ok(Self { name: name.into(), records, unsaved_formulas })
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
