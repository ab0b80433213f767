//! Training on another thread, while Python's own thread shows progress, fits any estimator and waits for Ctrl-C.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use fseb::{
    Backend, Config, Error, Estimator, EstimatorFold, Event, Frame, Kind, LabelledPhoto, Model, Series, Training,
};
use ndarray::Array2;
use pyo3::prelude::*;

use crate::columns::{InputColumn, Matrix, array_of, frame_of, rows_of, series_of};
use crate::errors::{from_error, from_panic};
use crate::model::{LabelledInputs, NativeModel};
use crate::settings::{KEYWORDS, from_json};
use crate::threads::on_all_cores;

/// How often Python's thread looks for events and signals.
const POLL: Duration = Duration::from_millis(20);
/// As much as a main thread has on Linux.
const STACK_BYTES: usize = 8 << 20;

/// What the training asks of Python's thread.
enum Call {
    /// Show the kind of an event, its text, and the share of the stage that is done.
    Observe((&'static str, String, f64)),
    /// Fit the estimator on some rows, predict others for these classes, and send the predictions back.
    Fit((Vec<usize>, Vec<usize>, Vec<String>), mpsc::Sender<Array2<f64>>),
}

#[pyclass(name = "Training", module = "fseb._native", frozen)]
pub(crate) struct NativeTraining {
    config: Config,
    backend: Backend,
    observer: Py<PyAny>,
    old: Option<Model>,
}

#[pymethods]
impl NativeTraining {
    #[new]
    fn new(
        py: Python<'_>,
        config: &str,
        backend: &str,
        observer: Py<PyAny>,
        old: Option<&NativeModel>,
    ) -> PyResult<Self> {
        Ok(Self {
            config: from_json(config).map_err(from_error)?,
            backend: on_all_cores(py, || backend.parse::<Backend>().map_err(Error::other))?,
            observer,
            old: old.map(|old| old.0.clone()),
        })
    }

    /// The kinds of columns that `are_named` are guessed as in a file. Of any others, only those of strings are.
    fn table(
        &self,
        py: Python<'_>,
        columns: Vec<InputColumn>,
        are_named: bool,
        target: &str,
        estimator: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<NativeModel> {
        let has_estimator = estimator.is_some();
        self.run(py, estimator, |training, estimator| {
            let rows = rows_of(&columns);
            let columns = columns.into_iter().map(|column| {
                let is_guessed = column.0 != target && (column.1 == "strings" || are_named && column.1 != "text");
                with_its_kind(series_of(&column, 0..rows), is_guessed, &self.config)
            });
            let frame = Frame::new(columns.collect::<Result<Vec<_>, _>>()?)?;
            if has_estimator { training.around(&frame, target, estimator) } else { training.frame(&frame, target) }
        })
    }

    /// Each photo has its path, its name and its class.
    fn photos(&self, py: Python<'_>, photos: Vec<(PathBuf, String, String)>) -> PyResult<NativeModel> {
        let photos: Vec<_> =
            photos.into_iter().map(|(path, name, class)| LabelledPhoto { path, name, class }).collect();
        self.run(py, None, |training, _| training.photo_files(&photos))
    }

    fn calibrate(&self, py: Python<'_>, columns: Vec<InputColumn>, target: &str) -> PyResult<NativeModel> {
        self.run(py, None, |training, _| training.calibrate_frame(&frame_of(&columns, 0..rows_of(&columns))?, target))
    }

    fn recalibrate(&self, py: Python<'_>, model: &NativeModel, inputs: LabelledInputs) -> PyResult<NativeModel> {
        self.run(py, None, |training, _| inputs.with_input(|input| training.recalibrate(&model.0, input)))
    }
}

impl NativeTraining {
    fn run(
        &self,
        py: Python<'_>,
        estimator: Option<&Bound<'_, PyAny>>,
        work: impl FnOnce(Training, &Estimator) -> Result<Model, Error> + Send,
    ) -> PyResult<NativeModel> {
        let (sender, calls) = mpsc::channel();
        let is_stopped = AtomicBool::new(false);
        let forward = |event: Event| {
            if let Some(call) = call_of(event) {
                let _ = sender.send(call);
            }
            if is_stopped.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        // No reply comes once Python's thread has met an exception.
        let fit = |EstimatorFold { training, held_out, classes, .. }: EstimatorFold| {
            let (reply, predictions) = mpsc::channel();
            let _ = sender.send(Call::Fit((training.to_vec(), held_out.to_vec(), classes.to_vec()), reply));
            predictions.recv().map_err(|_| Error::Stopped)
        };
        std::thread::scope(|scope| {
            let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
                let mut training = Training::new(self.config.clone()).with_backend(self.backend).with_wording(KEYWORDS);
                if let Some(old) = &self.old {
                    training = training.starting_from(old);
                }
                work(training.with_observer(forward), &fit)
            })?;
            let watched = watch(self.observer.bind(py), estimator, calls, || worker.is_finished());
            is_stopped.store(true, Ordering::Relaxed);
            let trained = py.detach(|| worker.join());
            watched?;
            Ok(NativeModel(trained.map_err(from_panic)?.map_err(from_error)?))
        })
    }
}

/// Gives a column the kind that is declared for it, or else, if it `is_guessed`, the one that it seems to have.
fn with_its_kind(series: Series, is_guessed: bool, config: &Config) -> Result<Series, Error> {
    let is_among = |names: &[String]| names.iter().any(|name| name == series.name());
    Ok(if is_among(&config.numeric) {
        series.read_as(Kind::Number, &config.format)?
    } else if is_among(&config.date) {
        series.read_as(Kind::Date, &config.format)?
    } else if is_guessed && !is_among(&config.categorical) && !is_among(&config.text) {
        series.guessed(&config.format)
    } else {
        series
    })
}

/// Makes the calls until the training is finished, or until Ctrl-C, the observer or the estimator raises an exception.
fn watch(
    observer: &Bound<'_, PyAny>,
    estimator: Option<&Bound<'_, PyAny>>,
    calls: mpsc::Receiver<Call>,
    is_finished: impl Fn() -> bool,
) -> PyResult<()> {
    loop {
        let was_finished = is_finished();
        for call in calls.try_iter() {
            match (call, estimator) {
                (Call::Observe(event), _) => drop(observer.call1(event)?),
                (Call::Fit(fold, reply), Some(estimator)) => {
                    let predictions: Matrix = estimator.call1(fold)?.extract()?;
                    let _ = reply.send(array_of(predictions).map_err(from_error)?);
                }
                (Call::Fit(..), None) => {}
            }
        }
        observer.py().check_signals()?;
        if was_finished {
            return Ok(());
        }
        observer.py().detach(|| std::thread::sleep(POLL));
    }
}

fn call_of(event: Event) -> Option<Call> {
    match event {
        Event::Note(note) => Some(Call::Observe(("note", note.into(), 0.0))),
        Event::Warning(warning) => Some(Call::Observe(("warning", warning.into(), 0.0))),
        Event::Progress { stage, done, .. } => Some(Call::Observe(("progress", stage.into(), done))),
        _ => None,
    }
}
