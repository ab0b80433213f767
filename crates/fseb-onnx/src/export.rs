//! A whole model as one graph.

use std::fs;
use std::path::Path;

use fseb_decide::AnyTask;
use fseb_error::{At, Error, Result};
use fseb_inputs::{Coding, Schema};
use fseb_message::{Message, message};
use fseb_predict::{Export, Location, Manifest, Model, Purpose, SavedModel, locate, write_to_disk};
use fseb_table::Kind;
use prost::Message as _;
use serde_json::json;

use crate::branch::{Evidence, Predictions};
use crate::cells::Cells;
use crate::checks::Checks;
use crate::graph::{Graph, ML_DOMAIN, Value};
use crate::keys::has_new_key;
use crate::networks::distributions;
use crate::proto::{self, Element, Entry, OperatorSet};

/// Opset 20 is the first that can split text. ONNX 1.15 brought it, with version 9 of the format.
const OPSETS: [(&str, i64); 2] = [("", 20), (ML_DOMAIN, 2)];
const FORMAT_VERSION: i64 = 9;
const PRODUCER: &str = "fseb";
/// A shorter horizon is the rounding of a time of day.
const LEAST_HORIZON: f64 = 1e-9;

/// A model as an ONNX file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Onnx {
    /// The contents of the file.
    pub bytes: Vec<u8>,
    /// These say in words what the graph does not do as the model does, and what it holds of the training data.
    pub notes: Vec<String>,
}

impl Onnx {
    /// Builds the graph, under the model's decision and its default policy. It refuses what a graph cannot compute.
    pub fn of(model: &Model) -> Result<Self> {
        let Export { model: saved, notes: of_data, .. } = model.for_export()?;
        let schema = exportable_schema(&saved.manifest)?;
        let graph = Graph::default();
        add_outputs(&graph, &saved.manifest.task, predict(&graph, model, &saved, schema)?);

        let notes = [differences(schema, &saved.manifest.task), of_data].concat();
        let mut metadata_props = vec![Entry { key: "fseb".into(), value: model.describe().to_string() }];
        metadata_props
            .extend(model.classes().map(|names| Entry { key: "classes".into(), value: json!(names).to_string() }));
        let file = proto::Model {
            ir_version: FORMAT_VERSION,
            producer_name: PRODUCER.into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            doc_string: notes.join("\n"),
            graph: graph.finish(),
            opset_import: OPSETS.map(|(domain, version)| OperatorSet { domain: domain.into(), version }).into(),
            metadata_props,
        };
        Ok(Self { bytes: file.encode_to_vec(), notes })
    }

    /// Writes the file, whole or not at all. One that is there is kept, unless it is an earlier export that this `may_replace`.
    pub fn write(&self, path: &Path, may_replace: bool) -> Result<()> {
        if path.exists() {
            let old = proto::Producer::decode(&fs::read(path).at(path)?[..]);
            if !old.is_ok_and(|old| old.producer_name == PRODUCER) {
                return Err(message!["the file that is there is no graph of fseb's"].with_help("choose another"))
                    .at(path);
            }
            if !may_replace {
                let help = message!["choose another, or replace it with ", Message::setting("force")];
                return Err(message!["the file is already there"].with_help(help)).at(path);
            }
        }
        let Location { folder: file, parent } = locate(path)?;
        let staging = tempfile::tempdir_in(&parent).at(&parent)?;
        let new = staging.path().join("new");
        write_to_disk(&new, &self.bytes).at(path)?;
        fs::rename(new, file).at(path)
    }
}

fn exportable_schema(manifest: &Manifest) -> Result<&Schema> {
    let outputs: &[&str] = if manifest.task.classes().is_some() { &["probabilities"] } else { &["lower", "upper"] };
    let is_output = |name: &&str| ["prediction", "uncertainty", "abstain"].contains(name) || outputs.contains(name);
    let why: Message = match manifest.inputs.schema() {
        None => "takes photos".into(),
        Some(schema) if !schema.texts.is_empty() => "reads text".into(),
        Some(_) if manifest.task.tags().is_some() => "predicts tags".into(),
        Some(_) if manifest.given.is_some() => "only calibrates the predictions of another".into(),
        Some(schema) if schema.features.is_empty() => "has no column".into(),
        Some(schema) => match schema.columns().map(|column| column.name).find(is_output) {
            Some(name) => message!["has a column {name:?}, which is the name of an output"],
            None => return Ok(schema),
        },
    };
    let help = message![Message::setting_with_value("format", "web"), " exports any model, for a browser or Node.js"];
    Err(Error::Unfit(
        message!["ONNX is for the classes or the number of a table, and this model ", why].with_help(help),
    ))
}

fn predict<'g>(graph: &'g Graph, model: &Model, saved: &SavedModel, schema: &'g Schema) -> Result<Predictions<'g>> {
    let SavedModel { manifest, weights, .. } = saved;
    let columns =
        schema.features.iter().map(|feature| Cells::of(graph, schema, feature)).collect::<Result<Vec<_>>>()?;
    let predicted = |purpose| -> Result<Value> {
        let mut sum = graph.scalar(0.0);
        for spec in manifest.ensembles.iter().filter(|spec| spec.purpose == purpose) {
            sum = sum + distributions(spec, weights, &manifest.task, &columns)? * spec.share;
        }
        Ok(sum)
    };
    let detector = manifest.ensemble_for(Purpose::Detector);
    let detected = detector.map(|spec| distributions(spec, weights, &AnyTask::detection(), &columns)).transpose()?;
    let evidence = Evidence {
        checks: Checks::of(schema, &columns),
        novelty: detected.map(|probabilities| probabilities.column(1).ln() - probabilities.column(0).ln()),
        horizon: horizon(schema, &columns),
    };

    let resolved = model.decider().resolve(&model.default_policy())?;
    let mut predictions = Predictions::of(&resolved.usual, &manifest.task, predicted(Purpose::Predictor)?, &evidence)?;
    if let Some((key, branch)) = schema.key.as_ref().zip(resolved.new_keys.as_ref()) {
        let is_new = has_new_key(key, &columns);
        let of_new = Predictions::of(branch, &manifest.task, predicted(Purpose::NewKeys)?, &evidence)?;
        predictions = predictions.replacing(is_new, &of_new);
        if resolved.declines_new_keys {
            predictions.abstention = predictions.abstention.declining(is_new);
        }
    }
    let is_unreadable = columns[1..].iter().fold(columns[0].is_unreadable, |any, cells| any | cells.is_unreadable);
    predictions.abstention = predictions.abstention.declining(is_unreadable);
    Ok(predictions)
}

fn horizon<'g>(schema: &Schema, columns: &[Cells<'g>]) -> Value<'g> {
    match schema.time.map(|time| &columns[time]) {
        Some(cells) if let Coding::Date { scale, .. } = &cells.feature.coding => {
            let horizon = (cells.value - scale.range[1]).min(1e30);
            (horizon.above(LEAST_HORIZON) & !cells.is_missing).select(horizon, 0.0)
        }
        _ => columns[0].value.zeros(),
    }
}

fn add_outputs(graph: &Graph, task: &AnyTask, Predictions { prediction, details, abstention }: Predictions) {
    match task.classes() {
        Some(classes) => {
            let class = graph.texts(classes).look_up(prediction);
            graph.output("prediction", class, Element::Text, None, "The class.");
        }
        None => graph.output("prediction", prediction, Element::Double, None, "The expected value."),
    }
    let meaning = "About -log10 of the share of ordinary rows that are as doubtful.";
    graph.output("uncertainty", abstention.uncertainty, Element::Double, None, meaning);
    graph.output("abstain", abstention.abstains, Element::Boolean, None, "Whether the answer must not be relied on.");
    if let Some(classes) = task.classes() {
        let meaning = "The probability of each class, in the order of the metadata `classes`.";
        graph.output("probabilities", details, Element::Double, Some(classes.len()), meaning);
    } else {
        graph.output("lower", details.column(0), Element::Double, None, "The lower end of the interval.");
        graph.output("upper", details.column(1), Element::Double, None, "The upper end of the interval.");
    }
}

/// Says in words what the graph does not do as the model does.
fn differences(schema: &Schema, task: &AnyTask) -> Vec<String> {
    let has = |kind| schema.features.iter().any(|feature| feature.kind == kind);
    let lacking = if task.classes().is_some() { "set of classes" } else { "standard deviation, quantiles" };
    let mut notes = vec![format!("the graph gives no {lacking}, reason or explanation, and its decision is fixed")];
    if has(Kind::Category) {
        let spellings = "as it was spelt in training, in lower or upper case, or capitalised, with any spaces";
        notes.push(format!("the graph knows a category {spellings}; any other spelling is a new category"));
    }
    if has(Kind::Date) || has(Kind::Time) {
        let forms = "as 2026-01-31, 2026-01-31T14:30:00 and 14:30, without a time zone";
        notes.push(format!("the graph reads dates and times {forms}, and abstains on any other form"));
    }
    notes
}
