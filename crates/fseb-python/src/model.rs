//! A trained model.

use std::path::PathBuf;

use fseb::data::table::Kind;
use fseb::rows::{Cell, PredictionRows};
use fseb::{Backend, Error, Model, Policy, Promise};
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
        let model = on_all_cores(py, || Model::from_bytes(manifest, calibration, weights))?;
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
        on_all_cores(py, || Model::load_on(folder, &backend.parse::<Backend>()?.device()?)).map(Self::new)
    }

    fn save(&self, py: Python<'_>, folder: PathBuf, policy: &NativePolicy, force: bool) -> PyResult<()> {
        detached(py, || {
            let model = self.0.with_default_policy(policy.0)?;
            if force { model.save_over(folder) } else { model.save(folder) }
        })
    }

    fn describe(&self) -> String {
        let policy = self.0.default_policy();
        let description = json!({
            "classes": self.0.classes(),
            "columns": self.0.input_columns(),
            "takes_photos": self.0.takes_photos(),
            "decision": self.0.decision(),
            "summary": self.0.summary(),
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

    fn overruled(&self, py: Python<'_>, decision: &str, by_rate: bool) -> PyResult<Self> {
        detached(py, || self.0.overruled(from_json(decision)?, by_rate)).map(Self)
    }

    fn shortfalls(&self, py: Python<'_>, policy: &NativePolicy) -> PyResult<Vec<String>> {
        detached(py, || Ok(self.0.shortfalls(&policy.0)))
    }

    /// Also returns the number of rows whose text was cut short.
    fn predict_table(
        &self,
        py: Python<'_>,
        columns: Vec<InputColumn>,
        policy: &NativePolicy,
        quantiles: Vec<f64>,
    ) -> PyResult<(Vec<OutputColumn>, usize)> {
        if !quantiles.iter().all(|&level| level > 0.0 && level < 1.0) {
            return Err(from_error(Error::Setting("`quantiles` must be between 0 and 1, such as 0.9".into())));
        }
        let layout = PredictionRows::new(self.0.classes(), policy.0.explain).with_quantiles(&quantiles);
        let is_slow = policy.0.explain || self.0.input_columns().iter().any(|column| column.kind == Kind::Text);
        let step = if is_slow { SLOW_ROWS_AT_ONCE } else { ROWS_AT_ONCE };
        let count = rows_of(&columns);
        let mut rows = Vec::new();
        let mut cut_texts = 0;
        // A table with no rows is still checked for its columns.
        for start in (0..count.max(1)).step_by(step) {
            on_all_cores(py, || {
                let frame = self.0.parse_frame(&frame_of(&columns, start..count.min(start + step))?)?;
                for prediction in self.0.predict_frame(&frame, &policy.0)? {
                    let mut cells = vec![Cell::Count(rows.len() as u64 + 1)];
                    layout.add_cells(&prediction, &mut cells);
                    rows.push(cells);
                    cut_texts += usize::from(prediction.is_text_cut);
                }
                Ok(())
            })?;
            py.check_signals()?;
        }
        Ok((to_python(py, layout.columns(false), &rows)?, cut_texts))
    }

    fn predict_photos(
        &self,
        py: Python<'_>,
        paths: Vec<PathBuf>,
        policy: &NativePolicy,
    ) -> PyResult<Vec<OutputColumn>> {
        let layout = PredictionRows::new(self.0.classes(), policy.0.explain);
        let mut rows = Vec::new();
        for paths in paths.chunks(PHOTOS_AT_ONCE) {
            on_all_cores(py, || {
                for photo in self.0.predict_photo_files(paths, &policy.0)? {
                    let (path, prediction) = photo?;
                    let mut cells = vec![Cell::Text(path.to_string_lossy())];
                    match prediction {
                        Ok(prediction) => layout.add_cells(&prediction, &mut cells),
                        Err(cause) => layout.add_unreadable(cause, &mut cells),
                    }
                    rows.push(cells);
                }
                Ok(())
            })?;
            py.check_signals()?;
        }
        to_python(py, layout.columns(true), &rows)
    }

    fn monitor_table(&self, py: Python<'_>, columns: Vec<InputColumn>, policy: &NativePolicy) -> PyResult<String> {
        on_all_cores(py, || {
            let frame = self.0.parse_frame(&frame_of(&columns, 0..rows_of(&columns))?)?;
            Ok(serde_json::to_string(&self.0.monitor_frame(&frame, &policy.0)?)?)
        })
    }

    fn monitor_photos(&self, py: Python<'_>, paths: Vec<PathBuf>, policy: &NativePolicy) -> PyResult<String> {
        on_all_cores(py, || Ok(serde_json::to_string(&self.0.monitor_photo_files(&paths, &policy.0)?)?))
    }

    fn audit(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || Ok(serde_json::to_string(&self.0.audit()?)?))
    }
}
