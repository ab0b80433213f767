//! What calamine does not tell of a workbook: how large its parts are, and which rows are hidden.

use std::fmt::Display;
use std::io::{self, BufReader, Read};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::contents::Contents;
use crate::error::Problem;
use crate::swelling::WORKBOOK_XML;

type Archive = ZipArchive<BufReader<Contents>>;

pub(super) fn unreadable(cause: impl Display) -> Problem {
    Problem::new(format!("this is not a readable xlsx workbook ({cause})")).help("save it as CSV or xlsx")
}

fn open(contents: &Contents) -> Result<Archive, Problem> {
    ZipArchive::new(BufReader::new(contents.clone())).map_err(unreadable)
}

/// Refuses a workbook whose parts grow too much, before any of them is read into memory.
pub(super) fn check_size(contents: &Contents) -> Result<(), Problem> {
    let mut archive = open(contents)?;
    let mut bytes = 0_u64;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(unreadable)?;
        let declared_bytes = part.size();
        bytes = bytes.saturating_add(declared_bytes);
        WORKBOOK_XML.check(bytes, contents.given_bytes)?;
        if io::copy(&mut part.take(declared_bytes + 1), &mut io::sink()).map_err(unreadable)? > declared_bytes {
            return Err(unreadable("a part holds more than it says"));
        }
    }
    Ok(())
}

/// The hidden rows of a sheet, counted from 1.
pub(super) fn hidden_lines(contents: &Contents, sheet: &str) -> Result<Vec<usize>, Problem> {
    let mut archive = open(contents)?;
    let mut id = None;
    for_each_element(&mut archive, "xl/workbook.xml", "sheet", |element| {
        if attribute(element, "name").as_deref() == Some(sheet) {
            id = attribute(element, "id");
        }
    })?;
    let mut target = String::new();
    for_each_element(&mut archive, "xl/_rels/workbook.xml.rels", "Relationship", |element| {
        if attribute(element, "Id") == id {
            target = attribute(element, "Target").unwrap_or_default();
        }
    })?;
    let part = target.strip_prefix('/').map_or_else(|| format!("xl/{target}"), String::from);

    let mut hidden = Vec::new();
    let mut line = 0;
    for_each_element(&mut archive, &part, "row", |element| {
        line = attribute(element, "r").and_then(|number| number.parse().ok()).unwrap_or(line + 1);
        if matches!(attribute(element, "hidden").as_deref(), Some("1" | "true")) {
            hidden.push(line);
        }
    })?;
    Ok(hidden)
}

/// Calls `visit` with each element of this name in a part. A part that is not in its usual place has none.
fn for_each_element(
    archive: &mut Archive,
    part: &str,
    name: &str,
    mut visit: impl FnMut(&BytesStart),
) -> Result<(), Problem> {
    let Ok(part) = archive.by_name(part) else { return Ok(()) };
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(part));
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer).map_err(unreadable)? {
            Event::Start(element) | Event::Empty(element) if element.local_name().as_ref() == name => visit(&element),
            Event::Eof => return Ok(()),
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let found = element.attributes().flatten().find(|attribute| attribute.key.local_name().as_ref() == name)?;
    quick_xml::escape::unescape(&found.value).ok().map(String::from)
}
