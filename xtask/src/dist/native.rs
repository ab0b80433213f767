//! The command's archive and the wheel, for the system that builds them.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::programs::{Result, cargo, output, program};

/// On Linux, both run on this version of glibc and on every later one. Zig has its headers and its symbols.
const OLDEST_GLIBC: &str = "2.28";
const PYTHON_TOOLS: &str =
    if cfg!(target_os = "linux") { "maturin==1.* cargo-zigbuild==0.* ziglang==0.15.*" } else { "maturin==1.*" };

/// One build of the dependencies serves both packages.
pub(super) struct NativeBuild<'a> {
    checkout: &'a Path,
    runtime: &'a Path,
    features: &'a [String],
    /// The programs of a Python environment that has the tools.
    tools: PathBuf,
    target: PathBuf,
}

impl<'a> NativeBuild<'a> {
    /// Installs the tools. `runtime` is the folder of the npm package.
    pub(super) fn prepare(checkout: &'a Path, runtime: &'a Path, features: &'a [String]) -> Result<Self> {
        let (python, programs) = if cfg!(windows) { ("python", "Scripts") } else { ("python3", "bin") };
        let environment = checkout.join("target/tools/python");
        output(program(python, checkout, "-m venv").arg(&environment))?;
        let tools = environment.join(programs);
        output(&mut program(
            tools.join("pip"),
            checkout,
            &format!("install --quiet --disable-pip-version-check {PYTHON_TOOLS}"),
        ))?;

        let build = Self { checkout, runtime, features, tools, target: checkout.join("target/dist-build") };
        if cfg!(target_os = "linux") {
            let flags = format!("-target {ARCH}-linux-gnu.{OLDEST_GLIBC}");
            let folder = r#"PATH="$(dirname "$0"):$PATH""#;
            fs::write(
                build.c_compiler(),
                format!("#!/bin/sh\n{folder} exec cargo-zigbuild zig cc -- {flags} \"$@\"\n"),
            )?;
            output(program("chmod", checkout, "+x").arg(build.c_compiler()))?;
        }
        Ok(build)
    }

    fn c_compiler(&self) -> PathBuf {
        self.tools.join("zig-cc")
    }

    fn run(&self, command: &mut Command) -> Result {
        command.args(self.features).env("CARGO_TARGET_DIR", &self.target).env("FSEB_WEB_RUNTIME", self.runtime);
        if cfg!(target_os = "linux") {
            let linker = format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_LINKER", ARCH.to_uppercase());
            command.env("CC", self.c_compiler()).env(linker, self.c_compiler());
        }
        output(command).map(drop)
    }

    pub(super) fn archive(&self, out: &Path) -> Result {
        self.run(&mut cargo(self.checkout, "build --locked --release --package fseb-cli"))?;
        let name = format!("fseb-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
        let folder = self.target.join(&name);
        fs::create_dir_all(&folder)?;
        let command = format!("fseb{EXE_SUFFIX}");
        fs::copy(self.target.join("release").join(&command), folder.join(&command))?;
        for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
            fs::copy(self.checkout.join(file), folder.join(file))?;
        }
        // GNU tar takes the drive of a Windows path for a host, so it is given only names.
        let archive = format!("{name}.tar.gz");
        output(&mut program("tar", &self.target, &format!("-czf {archive} {name}")))?;
        fs::copy(self.target.join(&archive), out.join(&archive))?;
        Ok(())
    }

    pub(super) fn wheel(&self, out: &Path) -> Result {
        let arguments = "build --release --manifest-path crates/fseb-python/Cargo.toml --features python --out";
        let mut maturin = program(self.tools.join("maturin"), self.checkout, arguments);
        maturin.arg(out);
        if cfg!(target_os = "linux") {
            // With this, maturin refuses a library that needs a later glibc.
            maturin.args(["--compatibility", &format!("manylinux_{}", OLDEST_GLIBC.replace('.', "_"))]);
        }
        self.run(&mut maturin)
    }
}
