//! Running other programs.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

pub(crate) type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A program that runs in this folder. The `arguments` are separated by spaces.
pub(crate) fn program(name: impl AsRef<OsStr>, folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(name);
    command.current_dir(folder).args(arguments.split(' '));
    // What `cargo run` set for this program would reach build scripts, and make them run again.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

/// The cargo that started this program.
pub(crate) fn cargo(folder: &Path, arguments: &str) -> Command {
    program(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()), folder, arguments)
}

/// What a command prints to standard output.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let done = command.stderr(Stdio::inherit()).output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if done.status.success() { Ok(String::from_utf8(done.stdout)?) } else { Err(format!("{command:?} failed").into()) }
}
