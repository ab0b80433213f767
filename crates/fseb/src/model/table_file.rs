//! Predicting and scoring the rows of a file, a chunk at a time.

use std::collections::HashMap;
use std::path::Path;

use fseb_data::table::{
    BadCells, Column, Format, Kind, Notation, Remedy, Request, StoredType, Table, TableError, TableFile,
};

use super::Model;
use super::evaluation::Segments;
use crate::error::{At, Result};
use crate::inputs::table::networks::{CHUNK_ROWS, TableNetworks};
use crate::inputs::table::truths::truths_of;
use crate::monitor::findings::Monitored;
use crate::prediction::{Policy, Prediction};
use crate::scores::Evaluated;
use crate::words::{counted, listed};

/// A file that has every column of a model, and has been checked. [`Model::open_table`] makes one.
pub struct OpenTable<'a> {
    model: &'a Model,
    networks: &'a TableNetworks,
    file: TableFile,
    features: Vec<Request>,
    notes: Vec<String>,
}

/// The predictions for some consecutive rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Chunk {
    /// The prediction for each row.
    pub predictions: Vec<Prediction>,
    /// The columns that were asked to be kept, as text.
    pub kept: Vec<Column>,
}

impl Model {
    /// Reads a [table's file](TableFile) once, to check it. Its columns are matched by name, and others are ignored. The
    /// marks of missing values that were declared in training still hold. A cell that cannot be read is an error.
    pub fn open_table(&self, path: impl AsRef<Path>, format: &Format) -> Result<OpenTable<'_>> {
        self.open_table_with(path, format, BadCells::Refuse)
    }

    /// Opens a file as [`open_table`](Self::open_table) does. With [`BadCells::List`], a row with a cell that cannot be
    /// read abstains at any rate, for the reason [`Reason::Unreadable`](crate::Reason::Unreadable).
    pub fn open_table_with(
        &self,
        path: impl AsRef<Path>,
        format: &Format,
        bad_cells: BadCells,
    ) -> Result<OpenTable<'_>> {
        let networks = self.table_networks()?;
        let format = networks.schema.with_marks(format.clone());
        let file = TableFile::open(path, &format, &self.columns())?;

        // A single absent column is reported below, with the nearest name in the file.
        let absent: Vec<_> = self.columns().into_iter().filter(|name| file.find(name).is_err()).collect();
        if absent.len() > 1 {
            let cause = format!("the model reads the columns {}, which are not here", listed(&absent));
            return Err(format!("{cause}\n  help: the file has {}", listed(&file.names()))).at(file.path());
        }
        let mut features = Vec::new();
        let mut notes = file.notes().to_vec();
        let mut name_of_column = HashMap::new();
        for feature in networks.schema.columns() {
            let column = file.find(feature.name)?;
            if let Some(other) = name_of_column.insert(column, feature.name) {
                let both = listed(&[other, feature.name]);
                return Err(format!("the model reads the columns {both}, and only one of them is here"))
                    .at(file.path());
            }
            let request = file.request_known(column, feature.kind, feature.notation, bad_cells);
            let request = request.map_err(with_advice_to_abstain)?;
            notes.extend(file.assumption(&request));
            features.push(request);
        }
        Ok(OpenTable { model: self, networks, file, features, notes })
    }
}

fn with_advice_to_abstain(error: TableError) -> TableError {
    match error.remedy() {
        Some(Remedy::CorrectCell(_) | Remedy::CorrectCells(_)) => error.with_remedy(Remedy::CorrectOrAbstain),
        _ => error,
    }
}

impl OpenTable<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.file.rows()
    }

    /// Says in words what of the file is not read as rows and cells, and what had to be assumed.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The type in which a column that is [kept](Chunk::kept) can be written again.
    pub fn stored_type(&self, column: &str) -> Result<StoredType> {
        Ok(self.file.stored_type(self.file.find(column)?))
    }

    /// Predicts every row, in order and a chunk at a time, so that memory does not grow with a text file's length.
    pub fn predict(&self, policy: &Policy, keep: &[&str]) -> Result<impl Iterator<Item = Result<Chunk>> + use<'_>> {
        let mut kept = Vec::new();
        for name in keep {
            kept.push(self.file.request(self.file.find(name)?, Kind::Text, Notation::default())?);
        }
        self.chunks(*policy, &kept)
    }

    fn chunks(&self, policy: Policy, kept: &[Request]) -> Result<impl Iterator<Item = Result<Chunk>> + use<'_>> {
        self.model.check(&policy)?;
        let requests = [&self.features, kept].concat();
        let mut tables = self.file.read(&requests, CHUNK_ROWS)?.fuse();
        let mut next = tables.next();
        Ok(std::iter::from_fn(move || {
            // The next rows are read while these are predicted.
            let table = next.take()?;
            let chunk;
            (next, chunk) = rayon::join(|| tables.next(), || self.predict_chunk(table?, &policy));
            Some(chunk)
        }))
    }

    fn predict_chunk(&self, mut table: Table, policy: &Policy) -> Result<Chunk> {
        let kept = table.columns.split_off(self.features.len());
        let predictions = self.model.predict_read_columns(&table.columns, table.lines.len(), policy)?;
        Ok(Chunk { predictions, kept })
    }

    /// Compares the rows with those of training. They need no labels.
    pub fn monitor(&self, policy: &Policy) -> Result<Monitored> {
        let mut tally = self.model.tally()?;
        for table in self.file.read(&self.features, CHUNK_ROWS)? {
            let Table { columns, lines, .. } = table?;
            let predictions = self.model.predict_read_columns(&columns, lines.len(), policy)?;
            tally.add(&columns.iter().map(|column| &column.values).collect::<Vec<_>>(), &predictions);
        }
        tally.finish(policy, self.notes.clone())
    }

    /// Scores the model against the file's target column, and tells its rows from `outside` ones by their uncertainty.
    /// Rows without a target are left out with a warning, and those of a class that the model lacks count as errors.
    pub fn evaluate(&self, outside: Option<&OpenTable>, policy: &Policy) -> Result<Evaluated> {
        self.evaluate_by(None, outside, policy)
    }

    /// Scores the model as [`evaluate`](Self::evaluate) does, and also on the rows of each value of a `column`. One with
    /// many numbers or dates is cut into fifths.
    pub fn evaluate_by(&self, column: Option<&str>, outside: Option<&OpenTable>, policy: &Policy) -> Result<Evaluated> {
        let segments = column.map(|name| Segments::by(&self.file, name)).transpose()?;
        let schema = &self.networks.schema;
        let classes = self.model.classes();
        let kind = if classes.is_some() { Kind::Category } else { Kind::Number };
        let target =
            self.file.request(self.file.find(&schema.target)?, kind, schema.target_notation)?.keeping_spellings();

        let mut evaluator = self.model.evaluator(segments);
        let mut unknown_classes = Vec::new();
        let mut rows = 0..;
        for chunk in self.chunks(*policy, &[target])? {
            let chunk = chunk?;
            let truths = truths_of(&chunk.kept[0].values, classes.unwrap_or_default(), &mut unknown_classes);
            for ((prediction, truth), row) in chunk.predictions.iter().zip(truths).zip(&mut rows) {
                if truth.is_finite() && !schema.target_marks.contains(&truth) {
                    evaluator.add(row, prediction, truth);
                }
            }
        }

        let mut warnings = self.notes().to_vec();
        if evaluator.examples() < self.rows() {
            warnings.push(format!("left out {} without a target", counted(self.rows() - evaluator.examples(), "row")));
        }
        let mut evaluated = evaluator.finish("row", &unknown_classes, warnings).at(self.file.path())?;
        if let Some(outside) = outside {
            let with_outside = evaluated.scores.with_outside(&evaluator.uncertainties, &outside.uncertainties(policy)?);
            evaluated.scores = with_outside.at(outside.file.path())?;
            evaluated.warnings.extend_from_slice(outside.notes());
        }
        Ok(evaluated)
    }

    fn uncertainties(&self, policy: &Policy) -> Result<Vec<f64>> {
        let mut uncertainties = Vec::new();
        for chunk in self.chunks(*policy, &[])? {
            uncertainties.extend(chunk?.predictions.iter().map(|prediction| prediction.uncertainty));
        }
        Ok(uncertainties)
    }
}

impl std::fmt::Debug for OpenTable<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OpenTable").field("path", &self.file.path()).finish_non_exhaustive()
    }
}
