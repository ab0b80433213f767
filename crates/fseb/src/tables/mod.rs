//! Models of tables: their preprocessing, and prediction.

mod expand;
mod file;
pub(crate) mod schema;

use burn::tensor::Device;
use fseb_data::table::Values;
use fseb_models::{Mlp, Weights};
use ndarray::{ArrayView2, Axis};

#[cfg(feature = "train")]
pub(crate) use file::truths_of;
pub use file::{Chunk, OpenTable};
pub(crate) use schema::Schema;

use crate::calibration::Raw;
use crate::model::manifest::{Manifest, Role};
use crate::model::{Committee, Networks, load_mlp, outputs};
use crate::task::{Pooled, Task, novelty};
use crate::{Error, Model, Policy, Prediction, Result};

/// The rows that are predicted at once.
const CHUNK: usize = 1024;

pub(crate) struct TableNetworks {
    schema: Schema,
    committees: Vec<Committee<Mlp>>,
}

impl TableNetworks {
    pub(crate) fn load(schema: &Schema, manifest: &Manifest, weights: &Weights, device: &Device) -> Result<Self> {
        let committees = manifest.committees.iter().map(|roster| {
            let outputs = if roster.role == Role::Detector { 2 } else { manifest.task.outputs() };
            Committee::load(roster, weights, |weights| load_mlp(weights, [schema.width(roster.role), outputs], device))
        });
        Ok(Self { schema: schema.clone(), committees: committees.collect::<Result<_>>()? })
    }

    pub(crate) fn weights(&self) -> Result<Weights> {
        let mut weights = Weights::default();
        self.committees.iter().try_for_each(|committee| committee.add_weights_to(&mut weights))?;
        Ok(weights)
    }

    /// From one column for each feature of the schema.
    fn raw(&self, task: &Task, columns: &[&Values], rows: usize) -> Result<Raw> {
        let compact = self.schema.compact(columns, rows);
        let mut raw = Raw {
            pooled: Pooled::zeros((rows, task.outputs())),
            novelty: None,
            flags: self.schema.flags(columns, 0..rows),
        };
        for committee in &self.committees {
            let inputs = self.schema.expand(compact.view(), committee.roster.role);
            match committee.roster.role {
                Role::Detector => {
                    raw.novelty =
                        Some(novelty(&committee.pool(&Task::detection(), |network| outputs(network, &inputs))?))
                }
                _ => raw
                    .pooled
                    .scaled_add(committee.roster.share, &committee.pool(task, |network| outputs(network, &inputs))?),
            }
        }
        Ok(raw)
    }
}

impl Model {
    /// The columns that a model of a table reads, in the order of [`predict_array`](Self::predict_array).
    pub fn columns(&self) -> Vec<&str> {
        self.table()
            .map_or(Vec::new(), |table| table.schema.features.iter().map(|feature| feature.name.as_str()).collect())
    }

    /// Predicts `[rows, columns]` of numbers, in which NaN is a missing value. A date is in days since 1970-01-01.
    /// A model that reads categories needs a file: see [`open_table`](Self::open_table).
    pub fn predict_array<T: Copy + Into<f64>>(
        &self,
        inputs: ArrayView2<T>,
        policy: &Policy,
    ) -> Result<Vec<Prediction>> {
        let (table, names) = (self.table()?, self.columns());
        if let Some(feature) =
            table.schema.features.iter().find(|feature| matches!(feature.coding, schema::Coding::Category(_)))
        {
            return Err(Error::Unfit(format!("the column {:?} holds categories, which an array cannot", feature.name)));
        }
        if inputs.ncols() != names.len() {
            return Err(Error::Unfit(format!(
                "the array has {} columns, and the model reads {}",
                inputs.ncols(),
                names.len()
            )));
        }
        let mut predictions = Vec::with_capacity(inputs.nrows());
        for chunk in inputs.axis_chunks_iter(Axis(0), CHUNK) {
            let columns = columns_of(chunk);
            let raw = table.raw(&self.manifest.task, &Vec::from_iter(&columns), chunk.nrows())?;
            predictions.extend(self.calibrated(raw, policy)?);
        }
        Ok(predictions)
    }

    fn table(&self) -> Result<&TableNetworks> {
        match &self.networks {
            Networks::Table(table) => Ok(table),
            Networks::Photos(_) => Err(Error::Unfit("the model takes photos, not a table".into())),
        }
    }
}

pub(crate) fn columns_of<T: Copy + Into<f64>>(array: ArrayView2<T>) -> Vec<Values> {
    array
        .columns()
        .into_iter()
        .map(|column| Values::Numbers(column.iter().map(|&value| value.into()).collect()))
        .collect()
}
