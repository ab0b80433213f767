//! Predicting the rows of a table. Each form of input is read into the same columns, which then take one path.

use std::path::Path;

use burn::tensor::Device;
use fseb_error::{Error, Result};
use fseb_inputs::{Given, Misprediction, NeededColumn, Schema, row_hashes};
use fseb_message::{Message, message};
use fseb_models::Weights;
use fseb_table::{BadCells, Column, Format, Frame, FrameError, JsonKeys, Kind, Notation, Table, TableFile, Values};
use serde_json::value::RawValue;

use super::file::requests_for;
use super::networks::TableNetworks;
use super::remarks::remarks_on;
use crate::format::manifest::Manifest;
use crate::input::{Input, OpenData};
use crate::outcome::{Outcome, Unreadable};
use crate::predictor::{Batch, Batches, Job, Predictor};

/// This many rows of a file are read at once.
const CHUNK_ROWS: usize = 2048;

pub(crate) struct TablePredictor {
    /// This has the columns of any given predictions, and then those of the networks.
    schema: Schema,
    given: Option<Given>,
    /// Whether the target of a file may hold lists.
    has_tags: bool,
    networks: TableNetworks,
    json_keys: JsonKeys,
    /// This has the marks of missing values that were declared in training.
    format: Format,
}

impl TablePredictor {
    pub(crate) fn load(schema: &Schema, manifest: &Manifest, weights: Weights, device: &Device) -> Result<Self> {
        let of_networks = &manifest.schema_of_networks(schema);
        Ok(Self {
            schema: schema.clone(),
            given: manifest.given,
            has_tags: manifest.task.tags().is_some(),
            networks: TableNetworks::load(
                of_networks,
                manifest.encoder.as_ref(),
                &manifest.ensembles,
                weights,
                device,
            )?,
            json_keys: JsonKeys::new(&schema.columns().map(|column| column.name).collect::<Vec<_>>()),
            format: schema.with_marks(Format::default()),
        })
    }

    fn predict_file<'a>(&'a self, file: &'a TableFile, job: Job) -> Result<Batches<'a>> {
        let schema = &self.schema;
        let mut requests = requests_for(schema, file, job.request.bad_cells)?;
        let mut notes = file.notes().to_vec();
        notes.extend(requests.iter().filter_map(|request| file.assumption(request)));

        // The requests are for the inputs, then for the kept columns, and then for any labels.
        let inputs = requests.len();
        let mut kept_types = Vec::new();
        for name in &job.request.keep {
            let column = file.find(name)?;
            requests.push(file.request(column, Kind::Text, Notation::default())?);
            kept_types.push(file.stored_type(column));
        }
        if job.reads_labels {
            let target = file.request(file.find(&schema.target)?, label_kind(&job), schema.target_notation)?;
            requests.push(target.keeping_spellings());
        }

        let predict = move |Table { mut columns, lines, .. }| -> Result<Batch> {
            let labels = columns.pop_if(|_| job.reads_labels).map(|column| column.values);
            let kept = columns.split_off(inputs);
            Ok(Batch { kept, labels, ..self.predict_columns(columns, lines.len(), &job)? })
        };
        let mut tables = file.read(&requests, CHUNK_ROWS)?.fuse();
        let mut read_ahead = None;
        let batches = std::iter::from_fn(move || {
            // The next rows are read while these are predicted.
            let table = read_ahead.take().or_else(|| tables.next())?;
            let batch;
            (read_ahead, batch) = rayon::join(|| tables.next(), || predict(table?));
            Some(batch)
        });
        Ok(Batches { notes, kept_types, batches: Box::new(batches) })
    }

    /// Without a `format`, the values are taken as they are.
    fn predict_frame<'a>(&'a self, frame: &Frame, format: Option<&Format>, job: Job) -> Result<Batches<'a>> {
        let schema = &self.schema;
        let read = |name, kind, notation| frame.column(name)?.to_column(kind, notation, format);
        let columns = schema.columns().map(|column| read(column.name, column.kind, column.notation));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let labels = job.reads_labels.then(|| read(&schema.target, label_kind(&job), schema.target_notation));
        let labels = labels.transpose()?.map(|column| column.values);
        self.check_in_memory(&columns, &job)?;

        let rows = frame.rows();
        Ok(one_batch(move || Ok(Batch { labels, ..self.predict_columns(columns, rows, &job)? })))
    }

    /// Only the values that the model needs are parsed, so other keys take no memory.
    fn predict_json<'a>(&'a self, rows: &[&RawValue], job: Job) -> Result<Batches<'a>> {
        let are_objects: Vec<_> = rows.iter().map(|row| row.get().starts_with('{')).collect();
        let objects = rows.iter().zip(&are_objects).filter(|&(_, &is_object)| is_object);
        let objects = objects.map(|(row, _)| self.json_keys.values_in(row)).collect::<Result<Vec<_>, _>>()?;

        let mut columns = Vec::new();
        for (index, NeededColumn { name, kind, notation }) in self.schema.columns().enumerate() {
            let values = objects.iter().map(|object| object[index].unwrap_or(RawValue::NULL));
            columns.push(Column::from_json(name, kind, notation, &self.format, values));
        }
        self.check_in_memory(&columns, &job)?;

        let count = objects.len();
        Ok(one_batch(move || {
            let batch = self.predict_columns(columns, count, &job)?;
            let mut of_objects = batch.outcomes.into_iter();
            let outcome = |is_object: bool| {
                let of_object = if is_object { of_objects.next() } else { None };
                of_object.unwrap_or_else(|| Outcome::new(Err(Unreadable::NotAnObject)))
            };
            Ok(Batch { outcomes: are_objects.into_iter().map(outcome).collect(), ..batch })
        }))
    }

    /// Refuses what the request does not allow of columns that come from no file.
    fn check_in_memory(&self, columns: &[Column], job: &Job) -> Result<()> {
        if !job.request.keep.is_empty() {
            return Err(Error::Setting(message![Message::setting("keep"), " is only for the file of a table"]));
        }
        for (column, needed) in columns.iter().zip(self.schema.columns()) {
            if let (Some((_, value)), BadCells::Refuse) = (column.unreadable.first(), job.request.bad_cells) {
                let column = column.name.clone();
                return Err(FrameError::Unreadable { column, value: value.clone(), wanted: needed.kind }.into());
            }
        }
        Ok(())
    }

    /// Predicts the rows of the model's own columns.
    fn predict_columns(&self, columns: Vec<Column>, rows: usize, job: &Job) -> Result<Batch> {
        let Job { decider, policy, request, .. } = job;
        let networks = &self.networks;
        let all: Vec<&Values> = columns.iter().map(|column| &column.values).collect();
        let (of_given, values) = all.split_at(self.schema.features.len() - networks.schema.features.len());
        let mut outputs = networks.predict(decider.task(), values, rows)?;
        let mut faults = Vec::new();
        if let Some(given) = self.given {
            let predictions;
            (predictions, faults) = given.read(of_given, rows);
            outputs.distributions = decider.task().distributions_of_given(predictions.view());
        }
        let mut predictions = decider.predict(&outputs, policy)?;
        for Misprediction { row, column, value } in faults {
            predictions[row].mark_unreadable(&columns[column].name, &value);
        }
        if policy.explain {
            networks.explain(decider, values, &mut predictions)?;
        }
        // A row names the first of its unreadable cells.
        for Column { name, unreadable, .. } in columns.iter().rev() {
            unreadable.iter().for_each(|(row, value)| predictions[*row].mark_unreadable(name, value));
        }

        let mut outcomes = Vec::with_capacity(rows);
        for (row, mut prediction) in predictions.into_iter().enumerate() {
            let mut cut = networks.columns_with_cut_text(values, row)?;
            cut.iter_mut().for_each(|column| *column += of_given.len());
            prediction.is_text_cut = !cut.is_empty();
            let remarks = if request.remarks { remarks_on(&self.schema, &columns, row, &cut) } else { Vec::new() };
            outcomes.push(Outcome { remarks, ..Outcome::new(Ok(prediction)) });
        }
        let hashes = if job.reads_labels { row_hashes(values, rows) } else { Vec::new() };
        Ok(Batch { outcomes, columns, outputs: Some(outputs), hashes, ..Batch::default() })
    }
}

impl Predictor for TablePredictor {
    fn open(&self, path: &Path, format: &Format) -> Result<OpenData> {
        let schema = &self.schema;
        let names: Vec<_> = schema.columns().map(|column| column.name).collect();
        let lists = self.has_tags.then_some(schema.target.as_str());
        Ok(OpenData::Table(TableFile::open_with_lists(path, &schema.with_marks(format.clone()), &names, lists)?.into()))
    }

    fn predict<'a>(&'a self, input: Input<'a>, job: Job) -> Result<Batches<'a>> {
        match input {
            Input::Table(file) => self.predict_file(file, job),
            Input::Frame(frame) => self.predict_frame(frame, None, job),
            Input::Cells(frame) => self.predict_frame(frame, Some(&self.format), job),
            Input::Json(rows) => self.predict_json(rows, job),
            _ => Err(Error::Unfit("the model takes a table, not photos".into())),
        }
    }

    fn add_weights_to(&self, weights: &mut Weights) -> Result<()> {
        self.networks.add_weights_to(weights)
    }
}

fn label_kind(job: &Job) -> Kind {
    if job.decider.task().names().is_some() { Kind::Category } else { Kind::Number }
}

fn one_batch<'a>(predict: impl FnOnce() -> Result<Batch> + 'a) -> Batches<'a> {
    Batches { notes: Vec::new(), kept_types: Vec::new(), batches: Box::new(std::iter::once_with(predict)) }
}
