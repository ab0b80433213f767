//! Predicting and scoring the photos that a table lists.

use std::path::{Path, PathBuf};

use fseb_data::table::{Format, Kind, StoredType, TableFile, Values};

use super::Model;
use super::evaluation::Segments;
use crate::error::{At, Result};
use crate::inputs::photo::table::{find_paths, read_column, read_paths};
use crate::prediction::Policy;
use crate::scores::Evaluated;
use crate::words::counted;

/// The rows of a table of photos.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct ListedPhotos {
    /// The path in each row.
    pub paths: Vec<PathBuf>,
    /// The columns that were asked to be kept, as text.
    pub kept: Vec<Values>,
    /// The type in which each of those can be written again.
    pub kept_types: Vec<StoredType>,
}

impl Model {
    /// Reads the path in each row of a table, for [`predict_photo_files`](Self::predict_photo_files).
    ///
    /// The column is the one that the model was trained from, or else the only one that holds paths of photos. A relative
    /// path starts from the table's folder.
    pub fn photos_in_table(&self, table: &Path, format: &Format, keep: &[&str]) -> Result<ListedPhotos> {
        let (file, paths) = self.open_photo_table(table, format)?;
        let mut kept = Vec::new();
        let mut kept_types = Vec::new();
        for name in keep {
            let column = file.find(name)?;
            kept.push(read_column(&file, column, Kind::Text)?);
            kept_types.push(file.stored_type(column));
        }
        Ok(ListedPhotos { paths: read_paths(&file, paths)?, kept, kept_types })
    }

    /// Scores the model as [`evaluate_photos`](Self::evaluate_photos) does, on the photos that a table lists. Their classes
    /// are in the target column of training, or in the only column beside the paths. It also scores the photos of
    /// each value of the column `by`.
    pub fn evaluate_photo_table(
        &self,
        table: &Path,
        format: &Format,
        by: Option<&str>,
        outside: Option<&Path>,
        policy: &Policy,
    ) -> Result<Evaluated> {
        let (file, paths) = self.open_photo_table(table, format)?;
        let target = match (
            self.manifest.photo_columns.as_ref().map(|columns| file.find(&columns.target)),
            file.names().len(),
        ) {
            (Some(Ok(target)), _) => target,
            (_, 2) => 1 - paths,
            (Some(Err(error)), _) => return Err(error.into()),
            (None, _) => {
                return Err("the table must have two columns: the paths of photos, and their classes").at(table);
            }
        };
        let classes = read_column(&file, target, Kind::Category)?;
        let labelled = |(row, path)| Some((path, classes.name(row)?.to_owned()));
        let photos: Vec<_> = read_paths(&file, paths)?.into_iter().enumerate().filter_map(labelled).collect();
        let mut warnings = file.notes().to_vec();
        if photos.len() < file.rows() {
            warnings.push(format!("left out {} without a target", counted(file.rows() - photos.len(), "row")));
        }
        let labelled_rows: Vec<_> = (0..file.rows()).filter(|&row| classes.name(row).is_some()).collect();
        let segments = by.map(|name| Segments::by(&file, name)).transpose()?.map(|all| all.select(&labelled_rows));
        self.score_photos(table, photos, segments, outside, policy, warnings)
    }

    /// Returns the file, and the index of its column of paths.
    fn open_photo_table(&self, table: &Path, format: &Format) -> Result<(TableFile, usize)> {
        self.photo_networks()?;
        let name = self.manifest.photo_columns.as_ref().map(|columns| columns.paths.as_str());
        let file = TableFile::open(table, format, name.as_slice())?;
        let paths = find_paths(&file, name)?;
        Ok((file, paths))
    }
}
