//! `fseb check-backend`.

use std::io::Write;
use std::panic::catch_unwind;

use anyhow::{Result, bail};
use fseb::{Backend, Method};
use fseb_backend_check::{BackendCheck, Checked};
use fseb_models::Architecture;

use crate::flags::positive;
use crate::terminal::say;

const EXAMPLES: &str = "\
Examples:
  fseb check-backend wgpu
  fseb check-backend cuda --net resnet18 --method eb-map --batch 128";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// ndarray, wgpu or cuda; cpu, which is only timed; or auto, which takes a GPU if there is one
    #[arg(default_value = "auto")]
    backend: Backend,
    /// Check only this network; may be repeated
    #[arg(long, value_name = "NAME")]
    net: Vec<Architecture>,
    /// Check only this method; may be repeated
    #[arg(long, value_name = "NAME")]
    method: Vec<Method>,
    /// The training examples of a step, which has as many context points
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(2..=4096))]
    batch: u16,
    /// The steps to time
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = positive())]
    steps: usize,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let backend = arguments.backend;
    backend.device()?;
    let check = BackendCheck { backend, batch: arguments.batch.into(), steps: arguments.steps };

    let mut stdout = std::io::stdout().lock();
    let (version, system, processor) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
    writeln!(stdout, "fseb {version} on {system} {processor}, with batches of {}", check.batch)?;
    for found in Backend::ALL.iter().filter(|&&one| one == backend || one == Backend::Cpu).flat_map(|one| one.devices())
    {
        writeln!(stdout, "{}: {}", found.backend, found.name)?;
    }
    let header = columns(["loss", "update", "outputs", "ms a step", "on cpu"].map(String::from));
    writeln!(stdout, "\n{:<16}{:<7}{header}  result", "network", "method")?;

    let mut failures = 0;
    for &network in or_all(&arguments.net, Architecture::ALL) {
        for &method in or_all(&arguments.method, Method::ALL) {
            // Burn panics when a device cannot run a kernel, and the other networks are still worth checking.
            let (passed, line) = match catch_unwind(|| check.run(network, method)) {
                Ok(Ok(checked)) => describe(&checked),
                Ok(Err(error)) => (false, format!("  FAILED: {error}")),
                Err(_) => (false, "  FAILED: the backend panicked".into()),
            };
            failures += usize::from(!passed);
            writeln!(stdout, "{network:<16}{method:<7}{line}")?;
        }
    }
    if failures > 0 {
        bail!("{backend} failed {failures} of the checks");
    }
    if backend == Backend::Cpu {
        say("", "cpu is what the other backends are checked against, so it was only timed");
    }
    Ok(())
}

fn or_all<'a, T>(chosen: &'a [T], all: &'a [T]) -> &'a [T] {
    if chosen.is_empty() { all } else { chosen }
}

/// Returns whether the check passed, and its figures.
fn describe(checked: &Checked) -> (bool, String) {
    let [time, cpu_time] = [checked.step_seconds, checked.cpu_step_seconds].map(|time| format!("{:.1}", 1e3 * time));
    let Some(differences) = checked.differences else {
        return (true, format!("{}  timed", columns(["-".into(), "-".into(), "-".into(), time, cpu_time])));
    };
    let [loss, update, outputs] =
        [differences.loss, differences.update, differences.outputs].map(|one| format!("{one:.1e}"));
    let result = if differences.are_small() { "agrees" } else { "DIFFERS" };
    (differences.are_small(), format!("{}  {result}", columns([loss, update, outputs, time, cpu_time])))
}

fn columns(cells: [String; 5]) -> String {
    cells.map(|cell| format!("{cell:>11}")).concat()
}
