//! A table that lists photos by their paths.

use std::path::{Path, PathBuf};

use fseb_error::{At, Result};
use fseb_message::{listed, message};
use fseb_photo::is_named_as_photo;
use fseb_table::{Kind, Notation, TableFile, Values};
use serde::{Deserialize, Serialize};

/// This many rows decide whether a column holds the paths of photos.
const ROWS_LOOKED_AT: usize = 100;

/// The columns of the table that a model was trained from. It is part of the model format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PhotoColumns {
    /// The name of the column of paths.
    pub paths: String,
    /// The name of the column of classes or tags.
    pub target: String,
}

/// Lists the columns in which most of the first cells are named as photos.
pub fn columns_of_photos(file: &TableFile) -> Result<Vec<usize>> {
    let as_text = |column| file.request(column, Kind::Text, Notation::default());
    let requests = (0..file.names().len()).map(as_text).collect::<Result<Vec<_>, _>>()?;
    let Some(start) = file.read(&requests, ROWS_LOOKED_AT)?.next().transpose()? else { return Ok(Vec::new()) };
    let rows = start.lines.len();
    let holds_photos = |&column: &usize| {
        let cells = (0..rows).filter_map(|row| start.columns[column].values.name(row));
        2 * cells.filter(|cell| is_named_as_photo(Path::new(cell))).count() > rows
    };
    Ok((0..requests.len()).filter(holds_photos).collect())
}

/// Finds the column of this name, or else the only one that holds the paths of photos.
pub fn find_paths(file: &TableFile, name: Option<&str>) -> Result<usize> {
    if let Some(column) = name.and_then(|name| file.find(name).ok()) {
        return Ok(column);
    }
    match columns_of_photos(file)?[..] {
        [column] => Ok(column),
        [] => Err("the model takes photos, and this is neither a photo nor a table of their paths").at(file.path()),
        ref several => {
            let names: Vec<_> = several.iter().map(|&column| file.names()[column]).collect();
            Err(message!["the columns ", listed(&names), " all hold paths of photos"].with_help("keep one"))
                .at(file.path())
        }
    }
}

/// Reads the path in each row. A relative one starts from the table's folder, unless it is found only from the current
/// one. An empty cell gives an empty path.
pub fn read_paths(file: &TableFile, column: usize) -> Result<Vec<PathBuf>> {
    let cells = read_column(file, column, Kind::Text)?;
    let folder = file.path().parent().unwrap_or(Path::new(""));
    let locate = |cell: &str| {
        // A table that was written on Windows has backslashes.
        let forward = cell.replace('\\', "/");
        let places = [folder.join(cell), folder.join(&forward), cell.into(), forward.into()];
        places.into_iter().find(|place| place.is_file()).unwrap_or_else(|| folder.join(cell))
    };
    let path_in = |row| cells.name(row).filter(|cell| !cell.is_empty()).map(locate).unwrap_or_default();
    Ok((0..file.rows()).map(path_in).collect())
}

/// Reads all of a column of tags. Its cells keep their spellings, since `1,0` is two tags and not the number 1.
pub fn read_tags(file: &TableFile, column: usize) -> Result<Values> {
    let request = file.request(column, Kind::Category, Notation::default())?.keeping_spellings();
    Ok(file.read_all(&[request])?.columns.remove(0).values)
}

/// Reads all of one column, as this kind.
pub fn read_column(file: &TableFile, column: usize, kind: Kind) -> Result<Values> {
    let mut table = file.read_all(&[file.request(column, kind, Notation::default())?])?;
    Ok(table.columns.remove(0).values)
}
