//! The notes, warnings and progress of the library, on standard error.

use std::ops::ControlFlow;

use fseb::Event;
use fseb_terminal::Bar;
pub(crate) use fseb_terminal::say;

pub(crate) fn warn_all(warnings: &[String]) {
    warnings.iter().for_each(|warning| say("warning: ", warning));
}

/// Shows the events of a training. The bar is cleared when this is dropped.
pub(crate) fn observer(is_verbose: bool) -> impl Fn(Event) -> ControlFlow<()> + Send + Sync {
    let bar = Bar::new();
    move |event| {
        match event {
            Event::Note(note) => bar.say("", note),
            Event::Detail(note) if is_verbose => bar.say("", note),
            Event::Warning(warning) => bar.say("warning: ", warning),
            Event::Progress { stage, done, .. } => bar.show(stage, done, ""),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
