//! What a training tells its observer, and how the observer stops it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use fseb_data::table::Wording;

use crate::error::{Error, Result};
use crate::format::manifest::Summary;

/// What an observer is told.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// What was made of the data, or what was chosen and why.
    Note(&'a str),
    /// What was made of one ordinary column of a wide table. A [`Note`](Self::Note) sums these up.
    Detail(&'a str),
    /// What may make the model or its scores misleading.
    Warning(&'a str),
    /// How far a stage has come.
    #[non_exhaustive]
    Progress {
        /// What is being done.
        stage: &'a str,
        /// The share of it that is done.
        done: f64,
    },
}

pub(super) type Observer<'a> = Box<dyn Fn(Event) -> ControlFlow<()> + Send + Sync + 'a>;

/// Passes events on to the observer, and keeps the notes and warnings for the model's summary.
#[derive(Default)]
pub(super) struct Log<'a> {
    observer: Option<Observer<'a>>,
    /// Notes, warnings and errors name settings in this way.
    pub wording: Wording,
    summary: Mutex<Summary>,
    is_stopped: AtomicBool,
}

impl<'a> Log<'a> {
    pub(super) fn new(observer: Option<Observer<'a>>, wording: Wording) -> Self {
        Self { observer, wording, ..Self::default() }
    }

    pub(super) fn note(&self, note: impl Into<String>) {
        let note = note.into();
        self.tell(Event::Note(&note));
        self.lock().notes.push(note);
    }

    /// Keeps a note that few readers need.
    pub(super) fn detail(&self, note: String) {
        self.tell(Event::Detail(&note));
        self.lock().notes.push(note);
    }

    /// Tells the observer of something that concerns this run alone, and so does not belong in the model.
    pub(super) fn note_without_keeping(&self, note: &str) {
        self.tell(Event::Note(note));
    }

    pub(super) fn warn(&self, warning: impl Into<String>) {
        let warning = warning.into();
        self.tell(Event::Warning(&warning));
        self.lock().warnings.push(warning);
    }

    /// Reports progress, and fails if training is to stop.
    pub(super) fn progress(&self, stage: &str, done: f64) -> Result<()> {
        self.tell(Event::Progress { stage, done });
        if self.is_stopped.load(Ordering::Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    /// Makes every later report of progress fail, on any thread.
    pub(super) fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    /// A summary with the notes and warnings so far, and no scores.
    pub(super) fn summary(&self) -> Summary {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, Summary> {
        self.summary.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, event: Event) {
        if self.observer.as_ref().is_some_and(|observer| observer(event).is_break()) {
            self.stop();
        }
    }
}
