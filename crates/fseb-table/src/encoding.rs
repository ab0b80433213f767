//! Turning the bytes of a text file into UTF-8.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Format;
use super::error::Problem;

const BLOCK: u64 = 1 << 20;
/// The detector of encodings is slow on text that is not ASCII, so it reads only this many blocks from where that begins.
const ENOUGH_BLOCKS: usize = 2;

/// A text file whose encoding is known.
#[derive(Debug, Clone)]
pub(super) struct TextFile {
    path: PathBuf,
    pub encoding: &'static Encoding,
}

impl TextFile {
    pub(super) fn open(path: &Path, format: &Format) -> Result<Self, Problem> {
        let encoding = match &format.encoding {
            Some(label) => Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                Problem::new(format!("there is no encoding {label:?}")).help("give one such as utf-8 or windows-1252")
            })?,
            None => detect_encoding(path)?,
        };
        Ok(Self { path: path.into(), encoding })
    }

    /// Reads the file from its start, as UTF-8 without a byte order mark.
    pub(super) fn read(&self) -> io::Result<impl Read + Send + use<>> {
        let file = File::open(&self.path)?;
        Ok(DecodeReaderBytesBuilder::new().encoding(Some(self.encoding)).bom_override(true).strip_bom(true).build(file))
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
