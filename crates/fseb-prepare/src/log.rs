//! What a training tells its observer, and how the observer stops it.

use std::ops::ControlFlow;
use std::path::{Display, Path};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use fseb_decide::Summary;
use fseb_error::{Error, Result};
use fseb_message::{Message, Wording};
use fseb_table::TableFile;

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

/// It is told of each event, and may stop the training.
pub type Observer<'a> = Box<dyn Fn(Event) -> ControlFlow<()> + Send + Sync + 'a>;

/// Passes events on to the observer, and keeps the notes and warnings for the model's summary.
#[derive(Default)]
pub struct Log<'a> {
    observer: Option<Observer<'a>>,
    /// The observer is told of settings in this way.
    wording: Wording,
    summary: Mutex<Summary>,
    is_stopped: AtomicBool,
}

/// The last part of a path, which is all that a model keeps of it.
pub fn name_of(path: &Path) -> &Path {
    path.file_name().map_or(Path::new("."), Path::new)
}

impl<'a> Log<'a> {
    /// Begins with no notes. The observer is told of settings in this wording.
    pub fn new(observer: Option<Observer<'a>>, wording: Wording) -> Self {
        Self { observer, wording, ..Self::default() }
    }

    /// Notes something of a file. The observer is told its path, and the model keeps only its name.
    pub fn note_of_file(&self, path: &Path, note: impl Fn(Display) -> String) {
        self.tell(Event::Note(&note(path.display())));
        self.lock().notes.push(note(name_of(path).display()).into());
    }

    /// Warns of something of a file, in the same way.
    pub fn warn_of_file(&self, path: &Path, warning: impl Fn(Display) -> String) {
        self.warn_but_keep(&warning(path.display()), warning(name_of(path).display()));
    }

    /// Warns of what of a table is not read as rows. The model keeps that without any cell, which could identify someone.
    /// A table other than that of training `is_named`.
    pub fn warn_of_reading(&self, file: &TableFile, is_named: bool) {
        let with_name =
            |path: &Path, note: &str| if is_named { format!("{}: {note}", path.display()) } else { note.into() };
        for (note, without_cells) in file.notes().iter().zip(file.notes_without_cells()) {
            self.warn_but_keep(&with_name(file.path(), note), with_name(name_of(file.path()), without_cells));
        }
    }

    /// Tells the observer one warning, and keeps another in its place, which is fit for anyone who gets the model.
    fn warn_but_keep(&self, told: &str, kept: impl Into<Message>) {
        self.tell(Event::Warning(told));
        self.lock().warnings.push(kept.into());
    }

    /// Notes what was made of the data, or what was chosen and why.
    pub fn note(&self, note: impl Into<Message>) {
        let note = note.into();
        self.tell(Event::Note(&note.worded(self.wording)));
        self.lock().notes.push(note);
    }

    /// Keeps a note that few readers need.
    pub(crate) fn detail(&self, note: Message) {
        self.tell(Event::Detail(&note.worded(self.wording)));
        self.lock().notes.push(note);
    }

    /// Tells the observer of something that concerns this run alone, and so does not belong in the model.
    pub fn note_without_keeping(&self, note: &str) {
        self.tell(Event::Note(note));
    }

    /// Warns of what may make the model or its scores misleading.
    pub fn warn(&self, warning: impl Into<Message>) {
        let warning = warning.into();
        self.warn_but_keep(&warning.worded(self.wording), warning);
    }

    /// Reports progress, and fails if training is to stop.
    pub fn progress(&self, stage: &str, done: f64) -> Result<()> {
        self.tell(Event::Progress { stage, done });
        if self.is_stopped.load(Ordering::Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    /// Makes every later report of progress fail, on any thread.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    /// A summary with the notes and warnings so far, and no scores.
    pub fn summary(&self) -> Summary {
        self.lock().clone().with_wording(self.wording)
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
