//! What a model is given to predict.

use std::path::{Path, PathBuf};

use fseb_error::{Error, Result};
use fseb_inputs::read_column;
use fseb_table::{Frame, Kind, TableFile, Values};
use ndarray::Array3;
use serde_json::value::RawValue;

/// Some rows or photos. The columns of a table are matched by name, and those that the model does not read are ignored.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Input<'a> {
    /// A table in memory. Each column must be of the kind that it had in training, except that numbers may stand for
    /// categories, and categories for text. A value is missing only if the frame says so.
    Frame(&'a Frame),
    /// A table in memory, whose values are read as the cells of a file are. Strings become numbers, dates or times where the
    /// model needs those, and the model's marks of missing values apply.
    Cells(&'a Frame),
    /// Rows that are each the text of a JSON object. A string is read as the cell of a file is, and a key that is absent or
    /// `null` is a missing value.
    Json(&'a [&'a RawValue]),
    /// The file of a table, which is read a chunk at a time. For a model of photos, it lists their paths. A relative path
    /// starts from the table's folder.
    Table(&'a TableFile),
    /// The photos in a folder and those beneath it, or the file of one photo.
    PhotoFolder(&'a Path),
    /// The files of photos.
    PhotoFiles(&'a [PathBuf]),
    /// The files of photos, each with its class or its tags.
    LabelledPhotoFiles(&'a [(PathBuf, String)]),
    /// The bytes of JPEG, PNG, WebP, GIF, BMP or TIFF files, of any size.
    Photos(&'a [&'a [u8]]),
    /// Photos that were [decoded](fseb_photo::decode) to squares of the model's [side](crate::Model::photo_side).
    Pixels(&'a [&'a Array3<u8>]),
}

impl<'a> Input<'a> {
    /// The file or folder that it comes from, if there is one.
    pub fn path(self) -> Option<&'a Path> {
        match self {
            Self::Table(file) => Some(file.path()),
            Self::PhotoFolder(folder) => Some(folder),
            _ => None,
        }
    }

    /// The cells of one column of a table, as names.
    pub(crate) fn names(self, column: &str) -> Result<Values> {
        self.column(column, Kind::Text)
    }

    /// The cells of one column of a table, as numbers.
    pub fn numbers(self, column: &str) -> Result<Values> {
        self.column(column, Kind::Number)
    }

    fn column(self, name: &str, kind: Kind) -> Result<Values> {
        match self {
            Self::Table(file) => read_column(file, file.find(name)?, kind),
            Self::Frame(frame) | Self::Cells(frame) => {
                let series = frame.column(name)?;
                Ok(if kind == Kind::Text { series.to_categories() } else { series.as_kind(kind)?.into_owned() }
                    .values()
                    .clone())
            }
            _ => Err(Error::Unfit(format!("these inputs are no table, and have no column {name:?}").into())),
        }
    }
}

/// A file or folder that [`Model::open`](crate::Model::open) has opened.
#[derive(Debug)]
#[non_exhaustive]
pub enum OpenData {
    /// The file of a table.
    Table(Box<TableFile>),
    /// A folder of photos, or one photo.
    Photos(PathBuf),
}

impl OpenData {
    /// Its contents, as an input.
    pub fn input(&self) -> Input<'_> {
        match self {
            Self::Table(file) => Input::Table(file),
            Self::Photos(path) => Input::PhotoFolder(path),
        }
    }
}
