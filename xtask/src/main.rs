//! `cargo xtask`: runs cargo with the right profile and features. It has no dependencies, so it builds in a second.
#![expect(clippy::print_stdout, clippy::print_stderr)]

mod dist;
mod installs;
mod programs;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

const USAGE: &str = "\
Usage: cargo xtask <COMMAND>

Commands:
  reproduce  Run experiments, and write their tables, figures and reports
  results    Bring the tables and figures of the manual up to date with docs/results
  bench      Time a training step
  test       Run every test; further arguments go to `cargo test`
  dist       Build the command's archive, the wheel and the npm package, into --out <DIR> [default: target/dist];
             name some of cli, wheel and wasm to build only those
  installs   Package the crates, install the command and build new projects on them, outside the checkout;
             name some of packages, git, metrics, kernel, objectives and wgpu to check only those

`cargo xtask reproduce --help` and `cargo xtask bench --help` list their options.
These cargo options are taken by all, but `installs` takes only the profile, and `dist` only the features:
      --features <LIST>  Also build these, such as `lapack`; `--backend` turns on its own
      --profile <NAME>   Build with this profile [default: release]";

/// The backends that are features which are off by default.
const OPTIONAL_BACKENDS: [&str; 3] = ["ndarray", "wgpu", "cuda"];

fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
    // One optimised build of Burn serves tests and experiments alike.
    let profile = take(&mut arguments, "--profile").unwrap_or_else(|| "release".into());
    let features = take(&mut arguments, "--features").unwrap_or_default();
    let backend = take(&mut arguments.clone(), "--backend").filter(|name| OPTIONAL_BACKENDS.contains(&name.as_str()));
    let features = features.split([',', ' ']).filter(|name| !name.is_empty()).chain(backend.as_deref());
    let features = features.map(|name| format!("--features={name}"));

    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace");
    let (cargo_command, passed) = match arguments.first().and_then(|command| command.to_str()) {
        Some("reproduce" | "results" | "bench") => {
            ("run --package fseb-experiments", [&["--".into()], &arguments[..]].concat())
        }
        Some("test") => ("test --workspace", arguments[1..].to_vec()),
        Some("installs") => return exit_code(installs::run(checkout, &arguments[1..], &profile)),
        Some("dist") => {
            let out = take(&mut arguments, "--out").map_or_else(|| checkout.join("target/dist"), Into::into);
            return exit_code(dist::run(checkout, &arguments[1..], &out, &features.collect::<Vec<_>>()));
        }
        Some("help" | "--help" | "-h") => {
            println!("{USAGE}");
            return ExitCode::SUCCESS;
        }
        other => {
            let mistake = other.map_or("name a command".into(), |name| format!("there is no command {name:?}"));
            eprintln!("error: {mistake}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    };

    let mut cargo = programs::cargo(Path::new("."), cargo_command);
    cargo.args(["--profile", &profile]).args(features);
    cargo.arg("--manifest-path").arg(checkout.join("Cargo.toml")).args(passed);
    match cargo.status() {
        Ok(status) => ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)),
        Err(error) => {
            eprintln!("error: cannot run cargo: {error}");
            ExitCode::FAILURE
        }
    }
}

fn exit_code(done: programs::Result) -> ExitCode {
    done.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Removes `--flag VALUE` or `--flag=VALUE`, and returns the value.
fn take(arguments: &mut Vec<OsString>, flag: &str) -> Option<String> {
    let joined = |argument: &OsString| Some(argument.to_str()?.strip_prefix(flag)?.strip_prefix('=')?.to_owned());
    let index = arguments.iter().position(|argument| argument == flag || joined(argument).is_some())?;
    if arguments[index] != flag {
        return joined(&arguments.remove(index));
    }
    let value = arguments.get(index + 1)?.to_str()?.to_owned();
    arguments.drain(index..index + 2);
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_is_taken_in_either_spelling_and_the_rest_is_kept() {
        let mut arguments =
            ["bench", "--profile=dev", "--backend", "wgpu", "--json", "--features"].map(OsString::from).to_vec();
        assert_eq!(take(&mut arguments, "--backend").as_deref(), Some("wgpu"));
        assert_eq!(take(&mut arguments, "--profile").as_deref(), Some("dev"));
        assert_eq!(take(&mut arguments, "--features"), None);
        assert_eq!(arguments, ["bench", "--json", "--features"]);
    }
}
