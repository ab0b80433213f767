//! Standard error: messages, and progress as a bar on a terminal or a line now and then in a log.

use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use fseb::Event;
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

const LOG_EVERY: Duration = Duration::from_secs(30);
const UNITS: u64 = 1000;

/// Messages quote users' files, whose control characters must not reach the terminal.
pub(crate) fn say(prefix: &str, message: &str) {
    eprintln!("{prefix}{}", message.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}"));
}

pub(crate) fn warn_all(warnings: &[String]) {
    warnings.iter().for_each(|warning| say("warning: ", warning));
}

/// Shows the events of a training. The bar is cleared when this is dropped.
pub(crate) fn observer() -> impl Fn(Event) -> ControlFlow<()> + Send + Sync {
    let style =
        ProgressStyle::with_template("{prefix} [{wide_bar}] {percent:>3}%, {eta} left").expect("it is a constant");
    let bar = ProgressBar::new(UNITS).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
    let logged = (!std::io::stderr().is_terminal()).then(|| Mutex::new(Instant::now()));
    move |event| {
        let print = |prefix, message| {
            if bar.prefix().is_empty() { say(prefix, message) } else { bar.suspend(|| say(prefix, message)) }
        };
        match event {
            Event::Note(note) => print("", note),
            Event::Warning(warning) => print("warning: ", warning),
            Event::Progress { stage, done, .. } => {
                if bar.prefix() != stage {
                    bar.set_prefix(stage.to_owned());
                    bar.reset();
                }
                bar.set_position((done * UNITS as f64) as u64);
                if let Some(mut logged) =
                    logged.as_ref().map(|logged| logged.lock().unwrap_or_else(PoisonError::into_inner))
                    && logged.elapsed() > LOG_EVERY
                {
                    eprintln!("{stage}: {:.0}%, {} left", 100.0 * done, HumanDuration(bar.eta()));
                    *logged = Instant::now();
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
