//! `cargo xtask dist`: builds the packages that people download.

mod native;
mod npm;

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use self::native::NativeBuild;
use crate::programs::Result;

const PACKAGES: [&str; 3] = ["cli", "wheel", "wasm"];

/// Builds the packages that are named, or all. `features` are cargo's arguments for the command and the wheel.
pub(crate) fn run(checkout: &Path, names: &[OsString], out: &Path, features: &[String]) -> Result {
    if let Some(name) = names.iter().find(|name| !PACKAGES.iter().any(|known| name == known)) {
        return Err(format!("there is no package {name:?}; choose from {}", PACKAGES.join(", ")).into());
    }
    let is_wanted = |package: &str| names.is_empty() || names.iter().any(|name| name == package);
    let out = std::path::absolute(out)?;
    fs::create_dir_all(&out)?;

    // The command and the wheel hold the npm package's files too, for their exports to the web.
    let runtime = npm::build(checkout)?;
    if is_wanted("wasm") {
        npm::pack(&runtime, &out)?;
    }
    if is_wanted("cli") || is_wanted("wheel") {
        let build = NativeBuild::prepare(checkout, &runtime, features)?;
        if is_wanted("cli") {
            build.archive(&out)?;
        }
        if is_wanted("wheel") {
            build.wheel(&out)?;
        }
    }
    println!("The packages are in {}", out.display());
    Ok(())
}
