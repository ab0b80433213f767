#![doc = include_str!("../README.md")]

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

/// A log gets a line of progress this often.
const LOG_EVERY: Duration = Duration::from_secs(30);
/// A whole stage counts as this many positions of the bar.
const POSITIONS: u64 = 1000;

/// Prints a message. It may quote users' files, so its control characters are replaced.
///
/// A message that cannot be written is dropped, since the work that it is about may still succeed.
pub fn say(prefix: &str, message: &str) {
    let _ = writeln!(std::io::stderr(), "{prefix}{}", printable(message));
}

/// Replaces the control characters that a terminal would obey, but for line breaks.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// The progress of one stage of work after another. It is cleared from a terminal when it is dropped.
#[derive(Debug)]
pub struct Bar {
    bar: ProgressBar,
    /// When the last line was written, if standard error is a log.
    last_line: Option<Mutex<Instant>>,
}

impl Bar {
    /// Makes a bar, which appears with its first stage.
    pub fn new() -> Self {
        let template = "{prefix} [{wide_bar}] {percent:>3}%, {eta} left{msg}";
        let style = ProgressStyle::with_template(template).expect("the template is a constant").progress_chars("=> ");
        let bar = ProgressBar::new(POSITIONS).with_style(style).with_finish(ProgressFinish::AndClear);
        let last_line = (!std::io::stderr().is_terminal()).then(|| Mutex::new(Instant::now()));
        Self { bar, last_line }
    }

    /// Shows that this share of `stage` is done. `detail` follows the time that is left.
    pub fn show(&self, stage: &str, done: f64, detail: &str) {
        if self.bar.prefix() != stage {
            self.bar.set_prefix(stage.to_owned());
            self.bar.reset();
        }
        if self.bar.message() != detail {
            self.bar.set_message(detail.to_owned());
        }
        self.bar.set_position((done * POSITIONS as f64) as u64);

        let Some(last_line) = &self.last_line else { return };
        let mut last_line = last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if last_line.elapsed() > LOG_EVERY {
            say("", &format!("{stage}: {:.0}%, {} left{detail}", 100.0 * done, HumanDuration(self.bar.eta())));
            *last_line = Instant::now();
        }
    }

    /// Estimates the time that is left from now on, as after a jump to a checkpoint.
    pub fn reset_estimate(&self) {
        self.bar.reset_eta();
    }

    /// Prints a message above the bar, as [`say`] does.
    pub fn say(&self, prefix: &str, message: &str) {
        self.suspend(|| say(prefix, message));
    }

    /// Hides the bar while something else is printed.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        if self.bar.prefix().is_empty() { print() } else { self.bar.suspend(print) }
    }
}

impl Default for Bar {
    fn default() -> Self {
        Self::new()
    }
}
