//! Predicting and scoring the rows of a file.

use std::collections::HashMap;
use std::path::Path;

use fseb_data::table::{Column, Format, Kind, Notation, Request, TableFile, Values, category_key};

use super::{CHUNK, TableNetworks};
use crate::error::{At, counted, listed};
use crate::{Evaluated, Model, Policy, Prediction, Result, Scores};

/// A file that has every column of a model, and no cell that cannot be read. [`Model::open_table`] makes one.
pub struct OpenTable<'a> {
    model: &'a Model,
    networks: &'a TableNetworks,
    file: TableFile,
    features: Vec<Request>,
}

/// The predictions for some consecutive rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Chunk {
    /// One for each row.
    pub predictions: Vec<Prediction>,
    /// The columns that were asked to be kept, as text.
    pub kept: Vec<Column>,
}

impl Model {
    /// Reads a CSV, TSV or xlsx file once, to check it. Its columns are matched by name, and others are ignored. The
    /// marks of missing values that were declared in training still hold.
    pub fn open_table(&self, path: impl AsRef<Path>, format: &Format) -> Result<OpenTable<'_>> {
        let (networks, mut format) = (self.table()?, format.clone());
        format.missing.extend_from_slice(&networks.schema.missing);
        format.not_missing.extend_from_slice(&networks.schema.not_missing);
        let file = TableFile::open(path, &format, &self.columns())?;
        let absent: Vec<_> = self.columns().into_iter().filter(|name| file.find(name).is_err()).collect();
        if absent.len() > 1 {
            return Err(format!(
                "the model reads the columns {}, which are not here\n  help: the file has {}",
                listed(&absent),
                listed(&file.names())
            ))
            .at(file.path());
        }
        let features = networks
            .schema
            .features
            .iter()
            .map(|feature| file.request(file.find(&feature.name)?, feature.kind, feature.notation));
        Ok(OpenTable { model: self, networks, features: features.collect::<Result<_, _>>()?, file })
    }
}

impl OpenTable<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.file.rows()
    }

    /// The lines that are not rows of the table, in words.
    pub fn notes(&self) -> &[String] {
        self.file.notes()
    }

    /// Predicts every row, in order and a chunk at a time, so that memory does not grow with a text file's length.
    pub fn predict(&self, policy: &Policy, keep: &[&str]) -> Result<impl Iterator<Item = Result<Chunk>> + use<'_>> {
        let keep = keep.iter().map(|name| self.file.request(self.file.find(name)?, Kind::Text, Notation::default()));
        self.chunks(*policy, &keep.collect::<Result<Vec<_>, _>>()?)
    }

    fn chunks(&self, policy: Policy, extra: &[Request]) -> Result<impl Iterator<Item = Result<Chunk>> + use<'_>> {
        policy.check()?;
        Ok(self.file.read(&[&self.features, extra].concat(), CHUNK)?.map(move |table| {
            let mut table = table?;
            let kept = table.columns.split_off(self.features.len());
            let columns: Vec<_> = table.columns.iter().map(|column| &column.values).collect();
            let raw = self.networks.raw(&self.model.manifest.task, &columns, table.lines.len())?;
            Ok(Chunk { predictions: self.model.calibrated(raw, &policy)?, kept })
        }))
    }

    /// Scores the model against the file's target column, and tells its rows from `outside` ones by their uncertainty.
    /// Rows without a target, or with a class that the model lacks, are left out with a warning.
    pub fn evaluate(&self, outside: Option<&OpenTable>, policy: &Policy) -> Result<Evaluated> {
        let (schema, classes) = (&self.networks.schema, self.model.classes());
        let kind = if classes.is_some() { Kind::Category } else { Kind::Number };
        let target = self.file.request(self.file.find(&schema.target)?, kind, schema.target_notation)?;
        let (mut predictions, mut truths, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        for chunk in self.chunks(*policy, &[target])? {
            let Chunk { predictions: found, kept } = chunk?;
            let of_rows = truths_of(&kept[0].values, classes.unwrap_or_default(), &mut unknown);
            for (prediction, truth) in found.into_iter().zip(of_rows).filter(|row| row.1.is_finite()) {
                predictions.push(prediction);
                truths.push(truth);
            }
        }
        let strangers = if unknown.is_empty() {
            String::new()
        } else {
            format!(", or with a class that the model lacks: {}", listed(&unknown))
        };
        if truths.is_empty() {
            return Err(format!("there is nothing to score: every row is without a target{strangers}"))
                .at(self.file.path());
        }
        let (mut scores, mut warnings) = (Scores::of(&predictions, &truths)?, self.notes().to_vec());
        if truths.len() < self.rows() {
            warnings
                .push(format!("left out {} without a target{strangers}", counted(self.rows() - truths.len(), "row")));
        }
        if let Some(outside) = outside {
            let uncertainty = |prediction: &Prediction| prediction.uncertainty;
            let mut theirs = Vec::new();
            for chunk in outside.chunks(*policy, &[])? {
                theirs.extend(chunk?.predictions.iter().map(uncertainty));
            }
            scores = scores
                .with_outside(&Vec::from_iter(predictions.iter().map(uncertainty)), &theirs)
                .at(outside.file.path())?;
            warnings.extend_from_slice(outside.notes());
        }
        Ok(Evaluated { scores, warnings })
    }
}

impl std::fmt::Debug for OpenTable<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OpenTable").field("path", &self.file.path()).finish_non_exhaustive()
    }
}

/// The values of a target column, or its indices among `classes`. Without one, a row gets NaN, and a name that is no
/// class is added to `unknown`.
pub(crate) fn truths_of(values: &Values, classes: &[String], unknown: &mut Vec<String>) -> Vec<f64> {
    let Values::Names { names, codes } = values else {
        return if let Values::Numbers(numbers) = values { numbers.clone() } else { Vec::new() };
    };
    let known: HashMap<_, _> = classes.iter().map(|class| category_key(class)).zip(0..).collect();
    let place = |name: &String| {
        let place: Option<u32> = known.get(&category_key(name)).copied();
        if place.is_none() && unknown.len() < 1000 && !unknown.contains(name) {
            unknown.push(name.clone());
        }
        place.map_or(f64::NAN, f64::from)
    };
    let places: Vec<_> = names.iter().map(place).collect();
    codes.iter().map(|code| code.map_or(f64::NAN, |code| places[code as usize])).collect()
}
