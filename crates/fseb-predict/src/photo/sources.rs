//! Finding the photos that an input names, with their labels and the other cells of their rows.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use fseb_error::{At, Error, Result};
use fseb_inputs::{PhotoColumns, find_paths, read_column, read_paths, read_tags};
use fseb_photo::{ClassFolders, Listing, Unreadable, decode, read};
use fseb_table::{Column, Kind, Notation, Series, StoredType, TableFile, Values};
use ndarray::Array3;

use crate::input::Input;
use crate::predictor::{Job, no_labels, only_for_tables};

/// Where the pixels of one photo are.
pub(super) enum PhotoSource<'a> {
    File(Cow<'a, Path>),
    Bytes(&'a [u8]),
    Pixels(&'a Array3<u8>),
}

impl PhotoSource<'_> {
    pub(super) fn pixels(&self, side: u32) -> Result<Cow<'_, Array3<u8>>, Unreadable> {
        match *self {
            Self::File(ref path) => read(path, side).map(Cow::Owned),
            Self::Bytes(bytes) => decode(bytes, side).map(Cow::Owned),
            Self::Pixels(pixels) => Ok(Cow::Borrowed(pixels)),
        }
    }
}

/// The photos of an input. The labels and each kept column have one value for each.
#[derive(Default)]
pub(super) struct PhotoList<'a> {
    pub photos: Vec<PhotoSource<'a>>,
    pub labels: Option<Values>,
    pub kept: Vec<Column>,
    pub kept_types: Vec<StoredType>,
    pub notes: Vec<String>,
}

impl<'a> PhotoList<'a> {
    /// `columns` are those of the table that the model was trained from, if there was one.
    pub(super) fn of(input: Input<'a>, columns: Option<&PhotoColumns>, job: &Job) -> Result<Self> {
        match input {
            Input::Table(file) => Self::in_table(file, columns, job),
            Input::Frame(_) | Input::Cells(_) | Input::Json(_) => Err(takes_photos()),
            _ if !job.request.keep.is_empty() => Err(only_for_tables("keep")),
            Input::PhotoFolder(_) if job.reads_labels && job.decider.task().tags().is_some() => {
                Err(Error::Unfit("a model of tags is scored on a table of the paths of photos and their tags".into()))
            }
            Input::PhotoFolder(folder) if job.reads_labels => Ok(Self::in_class_folders(ClassFolders::of(folder)?)),
            Input::LabelledPhotoFiles(photos) => Ok(Self::labelled(photos.to_vec())),
            _ if job.reads_labels => Err(no_labels()),
            Input::PhotoFolder(folder) => Self::in_folder(folder),
            Input::PhotoFiles(paths) => Ok(Self::new(paths.iter().map(|path| PhotoSource::File(path.into())))),
            Input::Photos(photos) => Ok(Self::new(photos.iter().copied().map(PhotoSource::Bytes))),
            Input::Pixels(photos) => Ok(Self::new(photos.iter().copied().map(PhotoSource::Pixels))),
        }
    }

    fn new(photos: impl Iterator<Item = PhotoSource<'a>>) -> Self {
        Self { photos: photos.collect(), ..Self::default() }
    }

    fn of_paths(paths: Vec<PathBuf>) -> Self {
        Self::new(paths.into_iter().map(|path| PhotoSource::File(path.into())))
    }

    fn in_folder(folder: &Path) -> Result<Self> {
        let Listing { photos, strays, .. } = Listing::of(folder)?;
        if photos.is_empty() {
            return Err("the model takes photos, and there are none here").at(folder);
        }
        let count = strays.len();
        let note =
            |first: &PathBuf| format!("passed over files that are not photos, such as {}: {count}", first.display());
        Ok(Self { notes: strays.first().map(note).into_iter().collect(), ..Self::of_paths(photos) })
    }

    /// Picks the part of a data set that gives the most honest scores, and says so if it is not the whole.
    fn in_class_folders(folders: ClassFolders) -> Self {
        let (photos, note) = if !folders.is_split {
            (folders.training, None)
        } else if !folders.test.is_empty() {
            (folders.test, Some("only the test folder is scored"))
        } else if !folders.validation.is_empty() {
            let note = "only the validation folder is scored; if training held it out, it also calibrated the model";
            (folders.validation, Some(note))
        } else {
            (folders.training, Some("the training folder is scored, which flatters a model that was trained on it"))
        };
        Self { notes: note.map(String::from).into_iter().collect(), ..Self::labelled(photos) }
    }

    fn labelled(photos: Vec<(PathBuf, String)>) -> Self {
        let (paths, classes): (Vec<_>, Vec<_>) = photos.into_iter().unzip();
        let labels = Series::categories("class", classes.iter().map(Some)).values().clone();
        Self { labels: Some(labels), ..Self::of_paths(paths) }
    }

    /// The paths are in the column that the model was trained from, or else in the only one that holds paths of photos. The
    /// classes are in the target column of training, or else in the only column beside the paths.
    fn in_table(file: &TableFile, columns: Option<&PhotoColumns>, job: &Job) -> Result<Self> {
        let paths = find_paths(file, columns.map(|columns| columns.paths.as_str()))?;
        let mut list = Self { notes: file.notes().to_vec(), ..Self::of_paths(read_paths(file, paths)?) };

        for name in &job.request.keep {
            let column = file.find(name)?;
            list.kept.extend(file.read_all(&[file.request(column, Kind::Text, Notation::default())?])?.columns);
            list.kept_types.push(file.stored_type(column));
        }
        if job.reads_labels {
            let target = match (columns.map(|columns| file.find(&columns.target)), file.names().len()) {
                (Some(Ok(target)), _) => target,
                (_, 2) => 1 - paths,
                (Some(Err(error)), _) => return Err(error.into()),
                (None, _) => {
                    return Err("the table must have two columns: the paths of photos, and their classes")
                        .at(file.path());
                }
            };
            let has_tags = job.decider.task().tags().is_some();
            list.labels =
                Some(if has_tags { read_tags(file, target)? } else { read_column(file, target, Kind::Category)? });
        }
        Ok(list)
    }
}

/// The error for a model of photos that is given rows.
pub(crate) fn takes_photos() -> Error {
    Error::Unfit("the model takes photos, not a table".into())
}
