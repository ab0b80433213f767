//! Turning the bytes of a text file into UTF-8.

use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Format;
use super::contents::Contents;
use super::error::Problem;

const BLOCK: u64 = 1 << 20;
/// The detector of encodings is slow on text that is not ASCII, so it reads only this many blocks from where that begins.
const ENOUGH_BLOCKS: usize = 2;

/// A text file whose encoding is known.
#[derive(Debug, Clone)]
pub(super) struct TextFile {
    contents: Contents,
    pub encoding: &'static Encoding,
}

impl TextFile {
    pub(super) fn open(contents: Contents, format: &Format) -> Result<Self, Problem> {
        let encoding = match (&format.encoding, Encoding::for_bom(&contents.first_bytes()?)) {
            (_, Some((encoding, _))) => encoding,
            (Some(label), None) => Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                Problem::new(format!("there is no encoding {label:?}")).help("give one such as utf-8 or windows-1252")
            })?,
            (None, None) => guess_encoding(contents.clone())?,
        };
        Ok(Self { contents, encoding })
    }

    /// Reads the file from its start, as UTF-8 without a byte order mark.
    pub(super) fn read(&self) -> impl Read + Send + use<> {
        DecodeReaderBytesBuilder::new().encoding(Some(self.encoding)).strip_bom(true).build(self.contents.clone())
    }
}

fn guess_encoding(mut contents: Contents) -> io::Result<&'static Encoding> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut blocks_of_evidence = 0;
    let mut is_at_end = false;
    while !is_at_end && blocks_of_evidence < ENOUGH_BLOCKS {
        let mut block = Vec::new();
        is_at_end = contents.by_ref().take(BLOCK).read_to_end(&mut block)? == 0;
        blocks_of_evidence += usize::from(detector.feed(&block, is_at_end));
    }
    Ok(detector.guess(None, Utf8Detection::Allow))
}
