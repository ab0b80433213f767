//! The progress of runs and of downloads, on standard error.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use fseb_datasets::DownloadProgress;
use fseb_train::Progress;

/// The progress of a row of a recipe, which may take several trainings, in turn or at once.
pub(crate) struct Bar {
    /// A hidden bar has none.
    shown: Option<fseb_terminal::Bar>,
    label: String,
    trainings: AtomicUsize,
    units_done: AtomicUsize,
}

impl Bar {
    /// Every training counts as so many units, however many steps it has.
    const UNITS: usize = 200;

    pub(crate) fn new(label: &str, trainings: usize) -> Self {
        let shown = Some(fseb_terminal::Bar::new());
        Self { shown, label: label.into(), trainings: trainings.into(), units_done: 0.into() }
    }

    pub(crate) fn hidden() -> Self {
        Self { shown: None, label: String::new(), trainings: 1.into(), units_done: 0.into() }
    }

    /// Expects `times` as many trainings.
    pub(crate) fn repeat(&self, times: usize) {
        self.trainings.store(times * self.trainings.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// Counts the steps that a checkpoint holds.
    pub(crate) fn resume_at(&self, step: usize, steps: usize) {
        let Some(bar) = &self.shown else { return };
        bar.say("", &format!("{}: resuming at step {step} of {steps}", self.label));
        bar.show(&self.label, self.advance(step * Self::UNITS / steps), "");
        bar.reset_estimate();
    }

    pub(crate) fn observe(&self, Progress { step, steps, loss, .. }: Progress) {
        let units = step * Self::UNITS / steps - (step - 1) * Self::UNITS / steps;
        if let Some(bar) = self.shown.as_ref().filter(|_| units > 0) {
            bar.show(&self.label, self.advance(units), &format!(", loss {loss:.3}"));
        }
    }

    /// Counts some more units, and returns the share of all trainings that is done.
    fn advance(&self, units: usize) -> f64 {
        let done = self.units_done.fetch_add(units, Ordering::Relaxed) + units;
        done as f64 / (Self::UNITS * self.trainings.load(Ordering::Relaxed)) as f64
    }
}

/// An observer for all downloads.
pub(crate) fn downloads() -> impl Fn(DownloadProgress) + Send + Sync {
    let current = Mutex::new(None::<(String, fseb_terminal::Bar)>);
    move |DownloadProgress { place, bytes, total, .. }| {
        let label = format!("downloading {}", place.display());
        let mut current = current.lock().unwrap_or_else(PoisonError::into_inner);
        // A download of unknown size is seen to be over only when the next one begins.
        current.take_if(|(shown, _)| *shown != label);
        let (_, bar) = current.get_or_insert_with(|| {
            fseb_terminal::say("", &label);
            (label.clone(), fseb_terminal::Bar::new())
        });
        let done = total.map_or(0.0, |total| bytes as f64 / total as f64);
        bar.show(&label, done, &format!(", {} MB", bytes / 1_000_000));
        if total == Some(bytes) {
            *current = None;
        }
    }
}
