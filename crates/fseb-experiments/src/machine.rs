//! What a result was measured on.

use std::process::Command;

use fseb_cpu::Engine;
use fseb_train::{Backend, Cluster};

/// The value of `key` in a file of Linux's `/proc`.
fn proc_field(file: &str, key: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    Some(text.lines().find(|line| line.starts_with(key))?.split_once(':')?.1.trim().into())
}

pub(crate) fn hardware(backend: Backend, cluster: &dyn Cluster) -> String {
    let processor = proc_field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.into());
    let device = match backend {
        Backend::Cpu => Engine::default().to_string(),
        _ => backend.devices().into_iter().min_by_key(|found| found.kind).map(|found| found.name).unwrap_or_default(),
    };
    let ranks = if cluster.ranks() > 1 { format!("{} ranks of ", cluster.ranks()) } else { String::new() };
    let threads = match rayon::current_num_threads() {
        1 => "1 thread".into(),
        count => format!("{count} threads"),
    };
    format!("{processor}, {ranks}{threads}, {backend} backend ({device})")
}

/// The commit of the checkout that this was built from, marked if that has changes.
pub(crate) fn commit() -> String {
    let describe = ["-C", env!("CARGO_MANIFEST_DIR"), "describe", "--always", "--dirty", "--exclude=*", "--abbrev=12"];
    match Command::new("git").args(describe).output() {
        Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout).trim().into(),
        _ => "unknown".into(),
    }
}

/// The processor time that this process has used, where the system tells.
pub(crate) fn cpu_seconds() -> Option<f64> {
    // After the name come eleven fields, and then the user's and the system's time in hundredths of a second.
    let text = std::fs::read_to_string("/proc/self/stat").ok()?;
    text.rsplit_once(") ")?.1.split(' ').skip(11).take(2).map(|ticks| Some(ticks.parse::<f64>().ok()? / 100.0)).sum()
}

/// The most memory that this process has held, in bytes, where the system tells.
pub(crate) fn peak_memory() -> Option<u64> {
    Some(1024 * proc_field("/proc/self/status", "VmHWM")?.strip_suffix(" kB")?.parse::<u64>().ok()?)
}
