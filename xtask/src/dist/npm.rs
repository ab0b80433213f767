//! The npm package, and the Rust for WebAssembly that it needs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::programs::{Result, cargo, output, program};

const TARGET: &str = "wasm32-unknown-unknown";
/// A standard library works only with its own compiler, so conda-forge must supply both.
const CONDA_RUST: &str = "1.96";
const MOST_PACKED_BYTES: u64 = 3_000_000;

/// Builds the files of the package, and returns their folder.
pub(super) fn build(checkout: &Path) -> Result<PathBuf> {
    let build_folder = checkout.join("target/wasm-build");
    let arguments = format!("rustc --locked --package fseb-wasm --crate-type cdylib --profile wasm --target {TARGET}");
    output(cargo_for_wasm(checkout, &arguments)?.arg("--target-dir").arg(&build_folder))?;

    let generated = build_folder.join("generated");
    fs::create_dir_all(&generated)?;
    let mut bindgen = cargo(checkout, "run --quiet --locked --package xtask-bindgen --features generator --target-dir");
    bindgen.arg(checkout.join("target/tools/bindgen")).arg("--");
    output(bindgen.arg(build_folder.join(TARGET).join("wasm/fseb_wasm.wasm")).arg(&generated))?;

    let folder = checkout.join("target/npm");
    fs::create_dir_all(&folder)?;
    let sources = [
        (checkout.join("crates/fseb-wasm/npm"), &["package.json", "README.md", "fseb.js", "fseb.d.ts"][..]),
        (checkout.into(), &["LICENSE-APACHE", "LICENSE-MIT"]),
        (generated, &["fseb.wasm", "instance.js"]),
    ];
    for (source, names) in sources {
        for name in names {
            // A file that is written again would make cargo build the command again.
            let contents = fs::read(source.join(name))?;
            if fs::read(folder.join(name)).ok().as_ref() != Some(&contents) {
                fs::write(folder.join(name), contents)?;
            }
        }
    }
    Ok(folder)
}

pub(super) fn pack(folder: &Path, out: &Path) -> Result {
    let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
    let name = output(program(npm, folder, "pack --loglevel=warn --pack-destination").arg(out))?;
    let name = name.trim();
    if name != concat!("fseb-", env!("CARGO_PKG_VERSION"), ".tgz") {
        return Err(format!("{name} is not of the workspace's version").into());
    }
    match out.join(name).metadata()?.len() {
        bytes if bytes > MOST_PACKED_BYTES => {
            Err(format!("{name} has {bytes} bytes, over the limit of {MOST_PACKED_BYTES}").into())
        }
        _ => Ok(()),
    }
}

/// A cargo that can build for WebAssembly. It installs the target with rustup, or else a whole Rust from conda-forge.
fn cargo_for_wasm(checkout: &Path, arguments: &str) -> Result<Command> {
    let conda = checkout.join("target/tools/wasm-rust");
    let library = output(&mut program("rustc", checkout, &format!("--print target-libdir --target {TARGET}")))?;
    if Path::new(library.trim()).exists() {
        return Ok(cargo(checkout, arguments));
    }
    if !conda.join("lib/rustlib").join(TARGET).exists() {
        if output(&mut program("rustup", checkout, &format!("target add {TARGET}"))).is_ok() {
            return Ok(cargo(checkout, arguments));
        }
        eprintln!("rustup cannot add {TARGET}, so Rust {CONDA_RUST} is taken from conda-forge");
        let install = format!(
            "create --quiet --yes --channel conda-forge rust={CONDA_RUST} rust-std-{TARGET}={CONDA_RUST} --prefix"
        );
        output(program("micromamba", checkout, &install).arg(&conda))
            .map_err(|error| format!("{error}\n  help: install the target {TARGET}, or micromamba"))?;
    }
    let programs = conda.join("bin");
    let path = env::var_os("PATH").unwrap_or_default();
    let mut command = program(programs.join("cargo"), checkout, arguments);
    command.env("PATH", env::join_paths([programs].into_iter().chain(env::split_paths(&path)))?);
    Ok(command)
}
