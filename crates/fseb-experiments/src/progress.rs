//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::io::IsTerminal;
use std::ops::ControlFlow;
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

/// An observer for one training run.
pub(crate) fn training(label: &str) -> impl FnMut(Progress) -> ControlFlow<()> + Send + use<> {
    let bar = bar(label.into(), "{prefix} [{wide_bar}] {percent:>3}%, {eta} left, loss {msg}");
    let (is_log, start, mut logged) = (!std::io::stderr().is_terminal(), Instant::now(), Instant::now());
    move |Progress { step, steps, loss, .. }| {
        if !is_log && (step % (steps / 500).clamp(1, 10) == 0 || step == 1) {
            bar.update(|state| {
                state.set_len(steps as u64);
                state.set_pos(step as u64);
            });
            bar.set_message(format!("{loss:.3}"));
        } else if is_log && logged.elapsed() > LOG_EVERY {
            let left = HumanDuration(start.elapsed().mul_f64((steps - step) as f64 / step as f64));
            eprintln!("{}: step {step} of {steps}, {left} left, loss {loss:.3}", bar.prefix());
            logged = Instant::now();
        }
        ControlFlow::Continue(())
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
