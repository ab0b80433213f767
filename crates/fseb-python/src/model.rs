//! A trained model.

use std::path::PathBuf;

use fseb::rows::{Cell, PredictionRows};
use fseb::{Backend, Error, Model, Policy, Promise};
use pyo3::prelude::*;
use serde_json::json;

use crate::columns::{InputColumn, OutputColumn, frame_of, to_python};
use crate::errors::{detached, from_error};
use crate::settings::{KEYWORDS, from_json};

#[pyclass(name = "Policy", module = "fseb._native", frozen)]
pub(crate) struct NativePolicy(Policy);

#[pymethods]
impl NativePolicy {
    #[new]
    fn new(coverage: f64, abstain_rate: Option<f64>, per_class: bool, explain: bool) -> PyResult<Self> {
        let mut policy = Policy::default().with_coverage(coverage).with_explanations(explain);
        policy.abstain_rate = abstain_rate.unwrap_or(policy.abstain_rate);
        policy.promise = if per_class { Promise::PerClass } else { Promise::Overall };
        policy.check().map_err(from_error)?;
        Ok(Self(policy))
    }
}

#[pyclass(name = "Model", module = "fseb._native", frozen)]
pub(crate) struct NativeModel(Model);

impl NativeModel {
    pub(crate) fn new(model: Model) -> Self {
        Self(model.with_wording(KEYWORDS))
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
        let model = detached(py, || Model::from_bytes(manifest, calibration, weights))?;
        Ok(Self::new(match report {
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
        detached(py, || Model::load_on(folder, &backend.parse::<Backend>()?.device()?)).map(Self::new)
    }

    fn save(&self, py: Python<'_>, folder: PathBuf, force: bool) -> PyResult<()> {
        detached(py, || if force { self.0.save_over(folder) } else { self.0.save(folder) })
    }

    fn describe(&self) -> String {
        let description = json!({
            "classes": self.0.classes(),
            "columns": self.0.input_columns(),
            "takes_photos": self.0.takes_photos(),
            "decision": self.0.decision(),
            "summary": self.0.summary(),
        });
        description.to_string()
    }

    fn report(&self) -> Option<&str> {
        self.0.report()
    }

    fn deciding(&self, py: Python<'_>, decision: &str) -> PyResult<Self> {
        detached(py, || self.0.deciding(from_json(decision)?)).map(Self)
    }

    fn overruled(&self, py: Python<'_>, decision: &str, by_rate: bool) -> PyResult<Self> {
        detached(py, || self.0.overruled(from_json(decision)?, by_rate)).map(Self)
    }

    fn shortfalls(&self, py: Python<'_>, policy: &NativePolicy) -> PyResult<Vec<String>> {
        detached(py, || Ok(self.0.shortfalls(&policy.0)))
    }

    fn predict_table(
        &self,
        py: Python<'_>,
        columns: Vec<InputColumn>,
        policy: &NativePolicy,
        quantiles: Vec<f64>,
    ) -> PyResult<Vec<OutputColumn>> {
        let layout = PredictionRows::new(self.0.classes(), policy.0.explain).with_quantiles(&quantiles);
        let rows = detached(py, || {
            if !quantiles.iter().all(|&level| level > 0.0 && level < 1.0) {
                return Err(Error::Setting("`quantiles` must be between 0 and 1, such as 0.9".into()));
            }
            let frame = self.0.parse_frame(&frame_of(columns)?)?;
            let mut rows = Vec::new();
            for (number, prediction) in (1..).zip(self.0.predict_frame(&frame, &policy.0)?) {
                let mut cells = vec![Cell::Count(number)];
                layout.add_cells(&prediction, &mut cells);
                rows.push(cells);
            }
            Ok(rows)
        })?;
        to_python(py, layout.columns(false), &rows)
    }

    fn predict_photos(
        &self,
        py: Python<'_>,
        paths: Vec<PathBuf>,
        policy: &NativePolicy,
    ) -> PyResult<Vec<OutputColumn>> {
        let layout = PredictionRows::new(self.0.classes(), policy.0.explain);
        let rows = detached(py, || {
            let mut rows = Vec::new();
            for photo in self.0.predict_photo_files(&paths, &policy.0)? {
                let (path, prediction) = photo?;
                let mut cells = vec![Cell::Text(path.to_string_lossy())];
                match prediction {
                    Ok(prediction) => layout.add_cells(&prediction, &mut cells),
                    Err(cause) => layout.add_unreadable(cause, &mut cells),
                }
                rows.push(cells);
            }
            Ok(rows)
        })?;
        to_python(py, layout.columns(true), &rows)
    }

    fn monitor_table(&self, py: Python<'_>, columns: Vec<InputColumn>, policy: &NativePolicy) -> PyResult<String> {
        detached(py, || {
            let frame = self.0.parse_frame(&frame_of(columns)?)?;
            Ok(serde_json::to_string(&self.0.monitor_frame(&frame, &policy.0)?)?)
        })
    }

    fn monitor_photos(&self, py: Python<'_>, paths: Vec<PathBuf>, policy: &NativePolicy) -> PyResult<String> {
        detached(py, || Ok(serde_json::to_string(&self.0.monitor_photo_files(&paths, &policy.0)?)?))
    }

    fn audit(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || Ok(serde_json::to_string(&self.0.audit()?)?))
    }
}
