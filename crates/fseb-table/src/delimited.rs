//! CSV and its relatives: their separator and their records.

use std::collections::BTreeMap;
use std::io::{self, Read};

use super::encoding::TextFile;
use super::error::{Problem, quoted};
use super::names::find_name;
use super::number::parse_number;
use super::quotes::{CellLines, judge_lines};
use super::record::{Record, Records, take_batch};
use super::{Format, MAX_COLUMNS, MAX_ROW_BYTES};

/// In the order in which they win a tie: a comma is the likeliest to be part of a value.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// This many records at the start of a file show its separator.
const START_RECORDS: usize = 200;

#[derive(Debug, Clone)]
pub(super) struct Delimited {
    pub file: TextFile,
    pub separator: u8,
    /// Whether lines are filled up with commas, as when a spreadsheet that expects commas has saved the file again.
    has_stray_commas: bool,
}

impl Delimited {
    pub(super) fn open(file: &TextFile, format: &Format, expected: &[&str]) -> Result<Self, Problem> {
        let found = Self::with_separator(file, format, expected)?;
        let first_row = found.start().into_iter().find(|record| record.cells.len() > 1);
        let ends_in_comma = first_row.is_some_and(|record| record.cells.as_slice().ends_with(','));
        Ok(Self { has_stray_commas: ends_in_comma && found.separator != b',', ..found })
    }

    fn with_separator(file: &TextFile, format: &Format, expected: &[&str]) -> Result<Self, Problem> {
        let with = |separator| Self { file: file.clone(), separator, has_stray_commas: false };
        if let Some(separator) = format.separator {
            let byte = u8::try_from(separator).ok().filter(|byte| byte.is_ascii() && !b"\"\r\n".contains(byte));
            return byte.map(with).ok_or_else(|| Problem::new(format!("{separator:?} cannot separate cells")));
        }
        let (mut best, mut most) = (b',', 0);
        for separator in SEPARATORS {
            let agreeing = with(separator).agreeing_records();
            (best, most) = if agreeing > most { (separator, agreeing) } else { (best, most) };
        }
        let start = with(b'\t').start();
        let is_number = |record: &Record| record.cells.len() == 1 && parse_number(record.cell(0)).is_some();
        // One name over numbers such as 12,5 is one column.
        if start.len() > 1 && !start[0].cell(0).contains(',') && start[1..].iter().all(is_number) {
            return Ok(with(b'\t'));
        }
        // Under the one expected name, lines that do not split alike are texts, whatever their punctuation.
        let is_only_name =
            |record: &Record| record.cells.len() == 1 && find_name(&[record.cell(0)], expected[0]).is_some();
        let splits_alike = most > 2 && 10 * most >= 8 * start.len();
        if expected.len() == 1 && start.first().is_some_and(is_only_name) && !splits_alike {
            return Ok(with(b'\t'));
        }
        // Spaces are the last resort, and must split nearly every line alike.
        let lines = with(b',').start().len();
        Ok(with(if 2 * most < lines && 10 * with(b' ').agreeing_records() >= 9 * lines.max(1) { b' ' } else { best }))
    }

    /// The first records, up to any that cannot be read.
    fn start(&self) -> Vec<Record> {
        take_batch(&mut self.records().take_while(Result::is_ok), START_RECORDS).unwrap_or_default()
    }

    /// How many of the first records have the most usual number of cells, if that is over one.
    fn agreeing_records(&self) -> usize {
        let mut widths = BTreeMap::<usize, usize>::new();
        for record in self.start().iter().filter(|record| record.cells.len() > 1) {
            *widths.entry(record.cells.len()).or_default() += 1;
        }
        widths.into_values().max().unwrap_or(0)
    }

    pub(super) fn records(&self) -> Records<'static> {
        let text = self.file.read();
        let has_stray_commas = self.has_stray_commas;
        let (separator, mut builder) = (self.separator, csv::ReaderBuilder::new());
        let lines = Lines {
            text: text.chain(&b"\n"[..]),
            last: b'\n',
            spaces: separator == b' ',
            unclaimed: 0,
            recent: Vec::new(),
            recent_start: 0,
        };
        let mut reader = builder.has_headers(false).flexible(true).delimiter(separator).from_reader(lines);
        let (mut cells, mut failed) = (csv::StringRecord::new(), false);
        Box::new(std::iter::from_fn(move || {
            let start = reader.position().line() as usize;
            let first_byte = reader.position().byte();
            reader.get_mut().unclaimed = 0;
            let record = match reader.read_record(&mut cells) {
                _ if failed => return None,
                Ok(false) => return None,
                Ok(true) => {
                    let end = reader.position().clone();
                    let written = reader.get_mut().between(first_byte, end.byte());
                    checked(&cells, start, end.line() as usize, separator, written)
                }
                Err(error) => Err(Problem::new(error).at(start)),
            };
            failed = record.is_err();
            Some(if has_stray_commas { record.map(without_stray_commas) } else { record })
        }))
    }
}

fn without_stray_commas(mut record: Record) -> Record {
    if let Some(last) = record.cells.iter().next_back().map(str::to_owned) {
        record.cells.truncate(record.cells.len() - 1);
        record.cells.push_field(last.trim_end_matches(','));
    }
    record
}

/// A record that was read between two lines, after any blank ones. `written` is its text in the file.
fn checked(
    cells: &csv::StringRecord,
    start: usize,
    end: usize,
    separator: u8,
    written: &[u8],
) -> Result<Record, Problem> {
    let breaks = if end == start + 1 { 0 } else { cells.as_slice().matches('\n').count() };
    let line = end.saturating_sub(breaks + 1).max(start);
    if cells.len() > MAX_COLUMNS {
        let cause = format!("it has {} cells, and the limit is {MAX_COLUMNS} columns", cells.len());
        return Err(Problem::new(cause).at(line));
    }
    let judged = cells.iter().map(|cell| (judge_lines(cell, cells.len(), separator, written), cell));
    let worst = (breaks > 0 && separator != b' ').then(|| judged.max()).flatten();
    if let Some((CellLines::SwallowedRows, cell)) = worst {
        let cause = format!("a quote is opened before {} and not closed, so it swallows the next rows", quoted(cell));
        return Err(Problem::new(cause).at(line).help("close the quote, or remove it"));
    }
    // After a run of spaces at the end of a line, there is no cell.
    let kept = cells.len() - usize::from(separator == b' ' && cells.iter().next_back() == Some(""));
    let may_hold_rows = matches!(worst, Some((CellLines::LikeRows, _)));
    // A clone would be as large as the longest record so far.
    let mut copy = csv::StringRecord::with_capacity(cells.as_slice().len(), kept);
    copy.extend(cells.iter().take(kept));
    Ok(Record { line, cells: copy, types: Vec::new(), may_hold_rows })
}

/// Text whose lines all end in `\n`, so that they can be counted.
struct Lines<R> {
    text: R,
    last: u8,
    /// Whether a run of spaces and tabs becomes one space, and none at the start of a line.
    spaces: bool,
    /// The bytes read since the last record ended.
    unclaimed: usize,
    /// The bytes that were handed on, from the offset `recent_start`.
    recent: Vec<u8>,
    recent_start: u64,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.read_with_plain_breaks(buffer)?;
        self.recent.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

impl<R: Read> Lines<R> {
    /// Returns the bytes between two offsets. Those before them may be forgotten.
    fn between(&mut self, start: u64, end: u64) -> &[u8] {
        if start - self.recent_start > 1 << 16 {
            self.recent.drain(..(start - self.recent_start) as usize);
            self.recent_start = start;
        }
        &self.recent[(start - self.recent_start) as usize..(end - self.recent_start) as usize]
    }

    fn read_with_plain_breaks(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (read, mut kept) = (self.text.read(buffer)?, 0);
            self.unclaimed += read;
            if self.unclaimed > MAX_ROW_BYTES {
                let cause = format!("the row is over the limit of {MAX_ROW_BYTES} bytes; is a quote not closed?");
                return Err(io::Error::other(cause));
            }
            if !self.spaces && self.last != b'\r' && !buffer[..read].contains(&b'\r') {
                return Ok(read);
            }
            for index in 0..read {
                let byte = if self.spaces && buffer[index] == b'\t' { b' ' } else { buffer[index] };
                let repeats = self.spaces && byte == b' ' && b" \r\n".contains(&self.last);
                if !repeats && (self.last, byte) != (b'\r', b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
                self.last = byte;
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
