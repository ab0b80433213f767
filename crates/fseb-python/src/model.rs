//! A trained model.

use std::ops::Range;
use std::path::PathBuf;

use fseb::{Backend, Error, Input, Kind, Model, Outcome, Policy, Promise, Request, SavedModel, comparison_page};
use pyo3::prelude::*;
use serde_json::json;

use crate::columns::{InputColumn, OutputColumn, frame_of, rows_of, to_python};
use crate::errors::{detached, from_error};
use crate::settings::{KEYWORDS, from_json};
use crate::threads::on_all_cores;

/// Ctrl-C is looked for after this many rows, after this many that are explained or have text, and after this many photos.
const ROWS_AT_ONCE: usize = 16_384;
const SLOW_ROWS_AT_ONCE: usize = 64;
const PHOTOS_AT_ONCE: usize = 32;

#[pyclass(name = "Request", module = "fseb._native", frozen)]
pub(crate) struct NativeRequest(Request);

#[pymethods]
impl NativeRequest {
    /// `policy` has the estimator's own coverage and abstain rate, and whether its sets keep their coverage for each class.
    /// The other arguments are those of one call.
    #[new]
    fn new(
        policy: (f64, Option<f64>, bool),
        coverage: Option<f64>,
        abstain_rate: Option<f64>,
        decision: &str,
        explain: bool,
        quantiles: Vec<f64>,
    ) -> PyResult<Self> {
        let (own_coverage, own_rate, is_per_class) = policy;
        let mut own = Policy::default().with_coverage(own_coverage);
        own.abstain_rate = own_rate.unwrap_or(own.abstain_rate);
        own.promise = if is_per_class { Promise::PerClass } else { Promise::Overall };

        let mut request = Request::from(&own);
        request.coverage = coverage;
        request.abstain_rate = abstain_rate;
        request.decision = from_json(decision).map_err(from_error)?;
        request.explain = explain;
        request.wording = KEYWORDS;
        request.quantiles = quantiles;
        request.check().map_err(from_error)?;
        Ok(Self(request))
    }
}

/// A table that has the model's target, or the path and the class of each photo.
#[derive(FromPyObject)]
pub(crate) enum LabelledInputs {
    Table(Vec<InputColumn>),
    Photos(Vec<(PathBuf, String)>),
}

impl LabelledInputs {
    pub(crate) fn with_input<T>(&self, work: impl FnOnce(Input) -> Result<T, Error>) -> Result<T, Error> {
        match self {
            Self::Table(columns) => work(Input::Cells(&frame_of(columns, 0..rows_of(columns))?)),
            Self::Photos(photos) => work(Input::LabelledPhotoFiles(photos)),
        }
    }
}

#[pyclass(name = "Model", module = "fseb._native", frozen)]
pub(crate) struct NativeModel(pub Model);

impl NativeModel {
    /// Gives `predict` the indices of `step` of the inputs at a time, and looks for Ctrl-C in between.
    fn predict_in_steps(
        &self,
        py: Python<'_>,
        request: &NativeRequest,
        count: usize,
        step: usize,
        predict: impl Fn(&Model, Range<usize>) -> Result<Vec<Outcome>, Error> + Sync,
    ) -> PyResult<Vec<Outcome>> {
        // This prepares any bound on errors once for all steps.
        let model = detached(py, || self.0.with_defaults(&request.0))?;
        let mut outcomes = Vec::with_capacity(count);
        // A table with no rows is still checked for its columns.
        for start in (0..count.max(1)).step_by(step) {
            for mut outcome in on_all_cores(py, || predict(&model, start..count.min(start + step)))? {
                outcome.row += start as u64;
                outcomes.push(outcome);
            }
            py.check_signals()?;
        }
        Ok(outcomes)
    }
}

/// The manifest, the calibration, the weights and the report.
type Saved = (Vec<u8>, Vec<u8>, Vec<u8>, Option<String>);

#[pymethods]
impl NativeModel {
    /// Restores a pickled model, onto the CPU.
    #[new]
    fn restore(
        py: Python<'_>,
        manifest: &[u8],
        calibration: &[u8],
        weights: &[u8],
        report: Option<&str>,
    ) -> PyResult<Self> {
        let model = on_all_cores(py, || Model::from_bytes(manifest, calibration, weights))?;
        Ok(Self(match report {
            Some(report) => model.with_report(report),
            None => model,
        }))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<Saved> {
        let bytes = detached(py, || self.0.to_bytes())?;
        Ok((bytes.manifest, bytes.calibration, bytes.weights, self.0.report().map(Into::into)))
    }

    #[staticmethod]
    fn load(py: Python<'_>, folder: PathBuf, backend: &str) -> PyResult<Self> {
        let load = || {
            let device = backend.parse::<Backend>().and_then(Backend::device).map_err(Error::other)?;
            SavedModel::read(folder)?.build(&device)
        };
        on_all_cores(py, load).map(Self)
    }

    fn save(&self, py: Python<'_>, folder: PathBuf, request: &NativeRequest, force: bool) -> PyResult<()> {
        detached(py, || self.0.with_defaults(&request.0)?.write(folder, force))
    }

    /// Returns the notes on the export. Without a `format`, it is for timm.
    fn export(
        &self,
        py: Python<'_>,
        out: PathBuf,
        format: Option<&str>,
        request: &NativeRequest,
        force: bool,
        runtime: Option<PathBuf>,
    ) -> PyResult<Vec<String>> {
        detached(py, || {
            let model = self.0.with_defaults(&request.0)?;
            match format {
                None => model.export(&out),
                Some("web") => fseb_web::export(&model, runtime.as_deref(), &out, force),
                Some("onnx") => {
                    let graph = fseb_onnx::Onnx::of(&model)?;
                    graph.write(&out, force).map(|()| graph.notes)
                }
                Some(other) => {
                    Err(Error::Setting(format!("`format` must be 'onnx' or 'web', and is {other:?}").into()))
                }
            }
        })
    }

    fn describe(&self) -> String {
        let policy = self.0.default_policy();
        let summary = self.0.summary();
        let worded = |messages: &[fseb::Message]| messages.iter().map(|one| one.worded(KEYWORDS)).collect();
        let mut worded_summary = json!(summary);
        worded_summary["notes"] = worded(&summary.notes);
        worded_summary["warnings"] = worded(&summary.warnings);

        let description = json!({
            "classes": self.0.classes(),
            "tags": self.0.tags(),
            "columns": self.0.columns(),
            "given_columns": self.0.given_columns(),
            "target": self.0.target(),
            "takes_photos": self.0.takes_photos(),
            "decision": self.0.decision(),
            "summary": worded_summary,
            "validation_file": self.0.validation_file(),
            "coverage": policy.coverage,
            "abstain_rate": Some(policy.abstain_rate).filter(|&rate| rate != Policy::default().abstain_rate),
            "sets": if policy.promise == Promise::PerClass { "per-class" } else { "overall" },
        });
        description.to_string()
    }

    fn report(&self) -> Option<&str> {
        self.0.report()
    }

    fn deciding(&self, py: Python<'_>, decision: &str) -> PyResult<Self> {
        detached(py, || self.0.deciding(from_json(decision)?)).map(Self)
    }

    fn shortfalls(&self, py: Python<'_>, request: &NativeRequest) -> PyResult<Vec<String>> {
        detached(py, || Ok(self.0.with_defaults(&request.0)?.shortfalls()))
    }

    /// Also returns the number of rows whose text was cut short.
    fn predict_table(
        &self,
        py: Python<'_>,
        columns: Vec<InputColumn>,
        request: &NativeRequest,
    ) -> PyResult<(Vec<OutputColumn>, usize)> {
        let is_slow = request.0.explain || self.0.columns().iter().any(|column| column.kind == Kind::Text);
        let step = if is_slow { SLOW_ROWS_AT_ONCE } else { ROWS_AT_ONCE };
        let outcomes = self.predict_in_steps(py, request, rows_of(&columns), step, |model, rows| {
            model.predict(Input::Cells(&frame_of(&columns, rows)?), &request.0)?.collect()
        })?;
        let is_cut = |outcome: &&Outcome| outcome.prediction.as_ref().is_ok_and(|prediction| prediction.is_text_cut);
        Ok((to_python(py, &self.0.layout(&request.0), &outcomes)?, outcomes.iter().filter(is_cut).count()))
    }

    fn predict_photos(
        &self,
        py: Python<'_>,
        paths: Vec<PathBuf>,
        request: &NativeRequest,
    ) -> PyResult<Vec<OutputColumn>> {
        let outcomes = self.predict_in_steps(py, request, paths.len(), PHOTOS_AT_ONCE, |model, rows| {
            model.predict(Input::PhotoFiles(&paths[rows]), &request.0)?.collect()
        })?;
        to_python(py, &self.0.layout(&request.0), &outcomes)
    }

    fn monitor_table(&self, py: Python<'_>, columns: Vec<InputColumn>, request: &NativeRequest) -> PyResult<String> {
        on_all_cores(py, || {
            let frame = frame_of(&columns, 0..rows_of(&columns))?;
            Ok(serde_json::to_string(&self.0.monitor(Input::Cells(&frame), &request.0)?)?)
        })
    }

    fn monitor_photos(&self, py: Python<'_>, paths: Vec<PathBuf>, request: &NativeRequest) -> PyResult<String> {
        on_all_cores(py, || Ok(serde_json::to_string(&self.0.monitor(Input::PhotoFiles(&paths), &request.0)?)?))
    }

    /// Returns what was found as JSON, and as a page. Each model has the same examples, with the columns that it reads.
    fn compare(
        &self,
        py: Python<'_>,
        new: &Self,
        inputs: [LabelledInputs; 2],
        request: &NativeRequest,
    ) -> PyResult<(String, String)> {
        on_all_cores(py, || {
            let of_old = inputs[0].with_input(|input| self.0.label(input, &request.0, None))?;
            let of_new = inputs[1].with_input(|input| new.0.label(input, &request.0, None))?;
            let compared = of_old.compared_with(&of_new)?;
            Ok((serde_json::to_string(&compared)?, comparison_page(&compared, "the examples of X")))
        })
    }

    fn audit(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || Ok(serde_json::to_string(&self.0.audit()?)?))
    }
}
