//! Training on another thread, while Python's own thread shows progress and waits for Ctrl-C.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use fseb::data::table::Kind;
use fseb::{Backend, Config, Error, Event, Frame, LabelledPhoto, Model, Series, Training};
use pyo3::prelude::*;

use crate::columns::{InputColumn, rows_of, series_of};
use crate::errors::{from_error, from_panic};
use crate::model::NativeModel;
use crate::settings::{KEYWORDS, from_json};
use crate::threads::on_all_cores;

/// How often Python's thread looks for events and signals.
const POLL: Duration = Duration::from_millis(20);
/// As much as a main thread has on Linux.
const STACK_BYTES: usize = 8 << 20;

/// The kind of an event, its text, and the share of the stage that is done.
type Message = (&'static str, String, f64);

/// The kinds of columns that `are_named` are guessed as in a file. Of any others, only those of strings are.
#[pyfunction]
pub(crate) fn train_table(
    columns: Vec<InputColumn>,
    are_named: bool,
    target: &str,
    config: &str,
    backend: &str,
    observer: &Bound<'_, PyAny>,
) -> PyResult<NativeModel> {
    train(config, backend, observer, |training, config| {
        let rows = rows_of(&columns);
        let columns = columns.into_iter().map(|column| {
            let is_guessed = column.0 != target && (column.1 == "strings" || are_named && column.1 != "text");
            with_its_kind(series_of(&column, 0..rows), is_guessed, config)
        });
        training.frame(&Frame::new(columns.collect::<Result<Vec<_>, _>>()?)?, target)
    })
}

/// Each photo has its path, its name and its class.
#[pyfunction]
pub(crate) fn train_photos(
    photos: Vec<(PathBuf, String, String)>,
    config: &str,
    backend: &str,
    observer: &Bound<'_, PyAny>,
) -> PyResult<NativeModel> {
    let photos: Vec<_> = photos.into_iter().map(|(path, name, class)| LabelledPhoto { path, name, class }).collect();
    train(config, backend, observer, |training, _| training.photo_files(&photos))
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

fn train(
    config: &str,
    backend: &str,
    observer: &Bound<'_, PyAny>,
    run: impl FnOnce(Training, &Config) -> Result<Model, Error> + Send,
) -> PyResult<NativeModel> {
    let py = observer.py();
    let (config, backend) = on_all_cores(py, || Ok((from_json::<Config>(config)?, backend.parse::<Backend>()?)))?;
    let (sender, messages) = mpsc::channel();
    let is_stopped = AtomicBool::new(false);
    let forward = |event: Event| {
        if let Some(message) = message_of(event) {
            let _ = sender.send(message);
        }
        if is_stopped.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
            let training = Training::new(config.clone()).with_backend(backend).with_wording(KEYWORDS);
            run(training.with_observer(forward), &config)
        })?;
        let watched = watch(observer, &messages, || worker.is_finished());
        is_stopped.store(true, Ordering::Relaxed);
        let trained = py.detach(|| worker.join());
        watched?;
        Ok(NativeModel::new(trained.map_err(from_panic)?.map_err(from_error)?))
    })
}

/// Passes messages on until the training is finished, or until Ctrl-C or the observer raises an exception.
fn watch(
    observer: &Bound<'_, PyAny>,
    messages: &mpsc::Receiver<Message>,
    is_finished: impl Fn() -> bool,
) -> PyResult<()> {
    loop {
        let was_finished = is_finished();
        for message in messages.try_iter() {
            observer.call1(message)?;
        }
        observer.py().check_signals()?;
        if was_finished {
            return Ok(());
        }
        observer.py().detach(|| std::thread::sleep(POLL));
    }
}

fn message_of(event: Event) -> Option<Message> {
    match event {
        Event::Note(note) => Some(("note", note.into(), 0.0)),
        Event::Warning(warning) => Some(("warning", warning.into(), 0.0)),
        Event::Progress { stage, done, .. } => Some(("progress", stage.into(), done)),
        _ => None,
    }
}
