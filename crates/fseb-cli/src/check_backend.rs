//! `fseb check-backend`.

use std::io::Write;
use std::panic::catch_unwind;

use anyhow::{Result, bail};
use fseb::{Backend, Method};
use fseb_backend_check::{BackendCheck, Checked, Part};
use fseb_models::Architecture;
use fseb_terminal::Bar;

use crate::flags::positive;
use crate::terminal::say;

const EXAMPLES: &str = "\
Examples:
  fseb check-backend wgpu
  fseb check-backend cuda --net resnet18 --method eb-map --batch 128
  fseb check-backend wgpu --net embedding --net text-encoder --net photo-encoder";

/// What `--net` names.
#[derive(Debug, Clone, Copy)]
enum Net {
    Whole(Architecture),
    Part(Part),
}

fn net_named(name: &str) -> Result<Net, String> {
    match Part::ALL.into_iter().find(|part| part.name() == name) {
        Some(part) => Ok(Net::Part(part)),
        None => name
            .parse()
            .map(Net::Whole)
            .map_err(|error| format!("{error}, or {}", Part::ALL.map(Part::name).join(", "))),
    }
}

/// One line of the results.
#[derive(Clone, Copy)]
enum Case {
    Training(Architecture, Method),
    Part(Part),
}

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// ndarray, wgpu or cuda; cpu, which is only timed; or auto, which takes a GPU if there is one
    #[arg(default_value = "auto")]
    backend: Backend,
    /// Check only this network, or embedding, text-encoder or photo-encoder; may be repeated
    #[arg(long, value_name = "NAME", value_parser = net_named)]
    net: Vec<Net>,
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
    let cases = cases(arguments);
    let bar = Bar::new();
    for (index, &case) in cases.iter().enumerate() {
        let (network, method) = match case {
            Case::Training(network, method) => (network.to_string(), method.name()),
            Case::Part(part) => (part.name().into(), "-"),
        };
        let now = format!("; {} of {}: {network} {method}", index + 1, cases.len());
        bar.show("checking", index as f64 / cases.len() as f64, &now);
        // Burn panics when a device cannot run a kernel, and the other networks are still worth checking.
        let checked = catch_unwind(|| match case {
            Case::Training(network, method) => check.run(network, method),
            Case::Part(part) => check.run_part(part),
        });
        let (passed, line) = match checked {
            Ok(Ok(checked)) => describe(&checked),
            Ok(Err(error)) => (false, format!("  FAILED: {error}")),
            Err(_) => (false, "  FAILED: the backend panicked".into()),
        };
        failures += usize::from(!passed);
        bar.suspend(|| writeln!(stdout, "{network:<16}{method:<7}{line}"))?;
    }
    drop(bar);
    if failures > 0 {
        bail!("{backend} failed {failures} of the checks");
    }
    if backend == Backend::Cpu {
        say("", "cpu is what the other backends are checked against, so it was only timed");
    }
    Ok(())
}

/// A part has no method, so `--method` alone leaves the parts out.
fn cases(Arguments { net, method, .. }: &Arguments) -> Vec<Case> {
    let mut nets = net.clone();
    if nets.is_empty() {
        nets.extend(Part::ALL.into_iter().filter(|_| method.is_empty()).map(Net::Part));
        nets.extend(Architecture::ALL.iter().copied().map(Net::Whole));
    }
    let methods = if method.is_empty() { Method::ALL } else { method };
    let cases_of = |net| match net {
        Net::Whole(network) => methods.iter().map(|&method| Case::Training(network, method)).collect(),
        Net::Part(part) => vec![Case::Part(part)],
    };
    nets.into_iter().flat_map(cases_of).collect()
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
