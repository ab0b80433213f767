//! Text files: their encoding, their separator and their records.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::{Problem, quoted};
use super::number::parse_number;
use super::{Format, MAX_CELL_BYTES, MAX_COLUMNS, Record, Records};

/// In the order in which they win a tie: a comma is the likeliest to be part of a value.
const SEPARATORS: [u8; 4] = *b"\t;|,";
const BLOCK: u64 = 1 << 20;
/// The detector of encodings is slow on text that is not ASCII, so it reads only this many blocks from where that begins.
const ENOUGH_BLOCKS: usize = 2;
/// Past this, a record is not worth reading to its end.
const MAX_RECORD_BYTES: usize = 1 << 24;

#[derive(Debug, Clone)]
pub(super) struct Delimited {
    path: PathBuf,
    pub encoding: &'static Encoding,
    pub separator: u8,
}

impl Delimited {
    pub(super) fn open(path: &Path, format: &Format) -> Result<Self, Problem> {
        let encoding = match &format.encoding {
            Some(label) => Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                Problem::new(format!("there is no encoding {label:?}")).help("give one such as utf-8 or windows-1252")
            })?,
            None => detect_encoding(path)?,
        };
        let with = |separator| Self { path: path.into(), encoding, separator };
        if let Some(separator) = format.separator {
            let byte = u8::try_from(separator).ok().filter(|byte| byte.is_ascii() && !b"\"\r\n".contains(byte));
            return byte.map(with).ok_or_else(|| Problem::new(format!("{separator:?} cannot separate cells")));
        }
        let (mut best, mut most) = (b',', 0);
        for separator in SEPARATORS {
            let agreeing = with(separator).agreeing_records()?;
            (best, most) = if agreeing > most { (separator, agreeing) } else { (best, most) };
        }
        let start = Vec::from_iter(with(b'\t').records()?.take(200).map_while(Result::ok));
        let is_number = |record: &Record| record.cells.len() == 1 && parse_number(record.cell(0)).is_some();
        // One name over numbers such as 12,5 is one column.
        if start.len() > 1 && !start[0].cell(0).contains(',') && start[1..].iter().all(is_number) {
            return Ok(with(b'\t'));
        }
        // Spaces are the last resort, and must split nearly every line alike.
        let lines = with(b',').records()?.take(200).count();
        Ok(with(if 2 * most < lines && 10 * with(b' ').agreeing_records()? >= 9 * lines { b' ' } else { best }))
    }

    /// How many of the first records have the most usual number of cells, if that is over one.
    fn agreeing_records(&self) -> Result<usize, Problem> {
        let mut widths = BTreeMap::<usize, usize>::new();
        for record in self.records()?.take(200).map_while(Result::ok).filter(|record| record.cells.len() > 1) {
            *widths.entry(record.cells.len()).or_default() += 1;
        }
        Ok(widths.into_values().max().unwrap_or(0))
    }

    pub(super) fn records(&self) -> Result<Records<'static>, Problem> {
        let mut decoding = DecodeReaderBytesBuilder::new();
        let text =
            decoding.encoding(Some(self.encoding)).bom_override(true).strip_bom(true).build(File::open(&self.path)?);
        let (separator, mut builder) = (self.separator, csv::ReaderBuilder::new());
        let lines = Lines { text: text.chain(&b"\n"[..]), last: b'\n', spaces: separator == b' ', unclaimed: 0 };
        let mut reader = builder.has_headers(false).flexible(true).delimiter(separator).from_reader(lines);
        let (mut cells, mut failed) = (csv::StringRecord::new(), false);
        Ok(Box::new(std::iter::from_fn(move || {
            let start = reader.position().line() as usize;
            reader.get_mut().unclaimed = 0;
            let record = match reader.read_record(&mut cells) {
                _ if failed => return None,
                Ok(false) => return None,
                Ok(true) => checked(&cells, start, reader.position().line() as usize, separator),
                Err(error) => Err(Problem::new(error).at(start)),
            };
            failed = record.is_err();
            Some(record)
        })))
    }
}

/// A record that was read between two lines, after any blank ones.
fn checked(cells: &csv::StringRecord, start: usize, end: usize, separator: u8) -> Result<Record, Problem> {
    let breaks = if end == start + 1 { 0 } else { cells.as_slice().matches('\n').count() };
    let line = end.saturating_sub(breaks + 1).max(start);
    if cells.len() > MAX_COLUMNS {
        let cause = format!("it has {} cells, and the limit is {MAX_COLUMNS} columns", cells.len());
        return Err(Problem::new(cause).at(line));
    }
    let swallows_rows = |cell: &&str| {
        let separators = |line: &str| line.bytes().filter(|&byte| byte == separator).count();
        let whole_rows = cell.lines().skip(1).filter(|line| separators(line) + 1 >= cells.len().max(2)).count();
        cell.ends_with('\n') && whole_rows > 0 || whole_rows >= 3 && 10 * whole_rows >= 8 * cell.lines().count()
    };
    if let Some(cell) = (breaks > 0 && separator != b' ').then(|| cells.iter().find(swallows_rows)).flatten() {
        let cause = format!("a quote is opened before {} and not closed, so it swallows the next rows", quoted(cell));
        return Err(Problem::new(cause).at(line).help("close the quote, or remove it"));
    }
    if let Some(cell) = (cells.as_slice().len() > MAX_CELL_BYTES)
        .then(|| cells.iter().find(|cell| cell.len() > MAX_CELL_BYTES))
        .flatten()
    {
        let cause = format!("the cell {} has {} bytes, and the limit is {MAX_CELL_BYTES}", quoted(cell), cell.len());
        return Err(Problem::new(cause).at(line).help("shorten it, or look for a quote that is not closed"));
    }
    // After a run of spaces at the end of a line, there is no cell.
    let kept = cells.len() - usize::from(separator == b' ' && cells.iter().next_back() == Some(""));
    let mut cells = cells.clone();
    cells.truncate(kept);
    Ok(Record { line, cells })
}

/// Text whose lines all end in `\n`, so that they can be counted.
struct Lines<R> {
    text: R,
    last: u8,
    /// Whether a run of spaces and tabs becomes one space, and none at the start of a line.
    spaces: bool,
    /// The bytes read since the last record ended.
    unclaimed: usize,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (read, mut kept) = (self.text.read(buffer)?, 0);
            self.unclaimed += read;
            if self.unclaimed > MAX_RECORD_BYTES {
                let cause = format!("the row is over the limit of {MAX_RECORD_BYTES} bytes; is a quote not closed?");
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

/// The first accent may come late, so this reads on until it has seen some text that is not ASCII.
fn detect_encoding(path: &Path) -> Result<&'static Encoding, Problem> {
    let mut file = File::open(path)?;
    let mut block = Vec::new();
    file.by_ref().take(BLOCK).read_to_end(&mut block)?;
    if let Some((encoding, _)) = Encoding::for_bom(&block) {
        return Ok(encoding);
    }
    // The detector does not know UTF-16, in which every other byte of Latin text is zero.
    let start = &block[..block.len().min(4096)];
    match [0, 1].map(|parity| start.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count()) {
        [0, 0] => {}
        [even, odd] if 4 * odd > start.len() && 10 * even < odd => return Ok(UTF_16LE),
        [even, odd] if 4 * even > start.len() && 10 * odd < even => return Ok(UTF_16BE),
        _ if start.iter().rev().skip_while(|&&byte| byte == 0).all(|&byte| byte != 0) => {}
        _ => return Err(Problem::new("this is not a text file or an xlsx workbook").help("save it as CSV or xlsx")),
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut evidence = 0;
    while !block.is_empty() && evidence < ENOUGH_BLOCKS {
        evidence += usize::from(detector.feed(&block, false));
        block.clear();
        file.by_ref().take(BLOCK).read_to_end(&mut block)?;
    }
    if block.is_empty() {
        detector.feed(&[], true);
    }
    Ok(detector.guess(None, Utf8Detection::Allow))
}
