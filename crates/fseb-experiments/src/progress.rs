//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use fseb_datasets::DownloadProgress;
use fseb_train::Progress;
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

const LOG_EVERY: Duration = Duration::from_secs(30);

fn bar(label: String, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constants").progress_chars("=> ");
    ProgressBar::no_length().with_style(style).with_prefix(label).with_finish(ProgressFinish::AndClear)
}

/// The progress of a row of a recipe, which may take several trainings, in turn or at once.
pub(crate) struct Bar {
    bar: ProgressBar,
    trainings: AtomicUsize,
    /// When it last wrote a line, if standard error is a log.
    logged: Option<Mutex<Instant>>,
}

impl Bar {
    /// Every training counts as so many units, however many steps it has.
    const UNITS: usize = 200;

    pub(crate) fn new(label: &str, trainings: usize) -> Self {
        let bar = bar(label.into(), "{prefix} [{wide_bar}] {percent:>3}%, {eta} left, loss {msg}");
        let logged = (!std::io::stderr().is_terminal()).then(|| Mutex::new(Instant::now()));
        Self { bar, trainings: trainings.into(), logged }
    }

    pub(crate) fn hidden() -> Self {
        Self { bar: ProgressBar::hidden(), trainings: 1.into(), logged: None }
    }

    /// Expects `times` as many trainings.
    pub(crate) fn repeat(&self, times: usize) {
        self.trainings.store(times * self.trainings.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// Counts the steps that a checkpoint holds.
    pub(crate) fn resume_at(&self, step: usize, steps: usize) {
        if !self.bar.prefix().is_empty() {
            let message = format!("{}: resuming at step {step} of {steps}", self.bar.prefix());
            self.bar.suspend(|| eprintln!("{message}"));
        }
        self.bar.inc((step * Self::UNITS / steps) as u64);
        self.bar.reset_eta();
    }

    pub(crate) fn observe(&self, Progress { step, steps, loss, .. }: Progress) {
        let (bar, units) = (&self.bar, step * Self::UNITS / steps - (step - 1) * Self::UNITS / steps);
        if units == 0 {
            return;
        }
        let all = (Self::UNITS * self.trainings.load(Ordering::Relaxed)) as u64;
        bar.set_length(all);
        bar.inc(units as u64);
        bar.set_message(format!("{loss:.3}"));
        if let Some(mut logged) = self.logged.as_ref().and_then(|logged| logged.lock().ok())
            && logged.elapsed() > LOG_EVERY
        {
            eprintln!(
                "{}: {}%, {} left, loss {loss:.3}",
                bar.prefix(),
                100 * bar.position() / all,
                HumanDuration(bar.eta())
            );
            *logged = Instant::now();
        }
    }
}

/// An observer for all downloads.
pub(crate) fn downloads() -> impl Fn(DownloadProgress) + Send + Sync {
    let current = Mutex::new(ProgressBar::hidden());
    move |DownloadProgress { place, bytes, total, .. }| {
        let (mut current, label) =
            (current.lock().unwrap_or_else(PoisonError::into_inner), place.display().to_string());
        if current.prefix() != label {
            current.finish_and_clear();
            eprintln!("downloading {label}");
            *current = bar(label, "[{wide_bar}] {bytes}, {eta} left");
        }
        current.set_length(total.unwrap_or(bytes));
        current.set_position(bytes);
        if total == Some(bytes) {
            current.finish_and_clear();
        }
    }
}
