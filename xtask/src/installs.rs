//! `cargo xtask installs`: uses the crates as others do, from a copy outside the checkout.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::programs::{Result, cargo, output, program};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const UNPUBLISHED: [&str; 6] = [
    "--exclude=xtask",
    "--exclude=xtask-bindgen",
    "--exclude=fseb-experiments",
    "--exclude=fseb-python",
    "--exclude=fseb-wasm",
    "--exclude=signals",
];

/// A new project, whose program is the example in a crate's README.
struct Consumer {
    name: &'static str,
    of: &'static str,
    /// The rest of that dependency's table, and then the other dependencies.
    options: &'static str,
    others: &'static str,
    /// What it must not build.
    spared: &'static [&'static str],
    /// `run`, or `check` for what needs a GPU or a long build. The tests of the workspace run every example.
    command: &'static str,
}

const WITHOUT_BURN: Consumer =
    Consumer { name: "", of: "", options: "", others: r#"ndarray = "0.17""#, spared: &["burn"], command: "run" };

const CONSUMERS: [Consumer; 4] = [
    Consumer { name: "metrics", of: "fseb-metrics", ..WITHOUT_BURN },
    Consumer { name: "kernel", of: "fseb-kernel", command: "check", ..WITHOUT_BURN },
    Consumer {
        name: "objectives",
        of: "fseb-objectives",
        options: "",
        others: r#"ndarray = "0.17"
            burn = { version = "0.22", default-features = false, features = ["std", "optim", "autodiff", "flex"] }"#,
        spared: &["fseb-models", "fseb-train"],
        command: "run",
    },
    Consumer {
        name: "wgpu",
        of: "fseb",
        options: r#", default-features = false, features = ["wgpu", "train"]"#,
        others: r#"tempfile = "3""#,
        spared: &["burn-flex"],
        command: "check",
    },
];

/// Runs the checks that are named, or all. `profile` is that of `cargo install`; all else is unoptimised.
pub(crate) fn run(checkout: &Path, names: &[impl AsRef<OsStr>], profile: &str) -> Result {
    let known = Vec::from_iter(["packages", "git"].into_iter().chain(CONSUMERS.iter().map(|consumer| consumer.name)));
    if let Some(name) = names.iter().map(AsRef::as_ref).find(|name| !known.iter().any(|known| name == known)) {
        return Err(format!("there is no check {name:?}; choose from {}", known.join(", ")).into());
    }
    let root = env::temp_dir().join(format!("fseb-installs-{}", std::process::id()));
    fs::create_dir(&root)?;
    let target = env::var_os("CARGO_TARGET_DIR").map_or(Ok(root.join("target")), std::path::absolute)?;
    let place = Place { source: root.join("source"), target, root };
    let check_all = || -> Result {
        place.copy(checkout)?;
        place.unpack()?;
        for &name in known.iter().filter(|&known| names.is_empty() || names.iter().any(|name| name.as_ref() == *known))
        {
            let start = std::time::Instant::now();
            match CONSUMERS.iter().find(|consumer| consumer.name == name) {
                Some(consumer) => place.consume(consumer)?,
                None if name == "git" => place.install(profile)?,
                None => place.verify()?,
            }
            println!("{name}: passed in {} s", start.elapsed().as_secs());
        }
        Ok(())
    };
    check_all().map_err(|error| format!("{error}\nIts files are left in {}", place.root.display()))?;
    Ok(fs::remove_dir_all(&place.root)?)
}

struct Place {
    root: PathBuf,
    /// A repository of the checkout's files, as they are now.
    source: PathBuf,
    /// Shared by all builds.
    target: PathBuf,
}

impl Place {
    fn cargo(&self, folder: &Path, arguments: &str) -> Command {
        let mut cargo = cargo(folder, arguments);
        cargo.env("CARGO_TARGET_DIR", &self.target);
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
        cargo
    }

    fn copy(&self, checkout: &Path) -> Result {
        let files = output(&mut program("git", checkout, "ls-files -z --cached --others --exclude-standard"))?;
        for file in files.split('\0').filter(|file| checkout.join(file).is_file()) {
            let copy = self.source.join(file);
            fs::create_dir_all(copy.parent().unwrap_or(&self.source))?;
            fs::copy(checkout.join(file), copy)?;
        }
        let commit =
            "-c user.name=xtask -c user.email= -c commit.gpgsign=false commit --quiet --no-verify --message=Copy";
        ["init --quiet", "add --all", commit]
            .iter()
            .try_for_each(|step| output(&mut program("git", &self.source, step)).map(drop))
    }

    fn package(&self, name: &str) -> PathBuf {
        self.root.join(format!("packages/{name}-{VERSION}"))
    }

    /// Packages the published crates without building them, and unpacks them.
    fn unpack(&self) -> Result {
        let (packed, unpacked) = (self.root.join("packed"), self.root.join("packages"));
        let mut package = self.cargo(&self.source, "package --workspace --locked --no-verify --quiet");
        output(package.args(UNPUBLISHED).arg("--target-dir").arg(&packed))?;
        fs::create_dir(&unpacked)?;
        for file in fs::read_dir(packed.join("package"))? {
            let file = file?.path();
            if file.extension().is_some_and(|extension| extension == "crate") {
                output(program("tar", &unpacked, "-xzf").arg(file))?;
            }
        }
        Ok(())
    }

    /// Cargo builds each package against the packages of the others, which leaves the binary of the last.
    fn verify(&self) -> Result {
        for package in fs::read_dir(self.root.join("packages"))? {
            let package = package?.path();
            let manifest = fs::read_to_string(package.join("Cargo.toml"))?;
            let has_key = |key: &&str| manifest.lines().any(|line| line.starts_with(&format!("{key} = ")));
            let keys = ["description", "license", "rust-version", "keywords", "categories"];
            let files = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"];
            let mut lacking = keys.into_iter().filter(|key| !has_key(key));
            if let Some(part) = lacking.next().or(files.into_iter().find(|file| !package.join(file).is_file())) {
                return Err(format!("{} has no {part}", package.display()).into());
            }
        }
        let binary = self.target.join(format!("debug/fseb{}", env::consts::EXE_SUFFIX));
        if binary.exists() {
            fs::remove_file(&binary)?;
        }
        output(self.cargo(&self.source, "package --workspace --locked").args(UNPUBLISHED))?;
        self.train_and_predict(&binary)
    }

    fn install(&self, profile: &str) -> Result {
        let (installed, url) = (self.root.join("installed"), format!("file://{}", self.source.display()));
        let mut install = self.cargo(&self.root, "install --locked fseb-cli");
        output(install.args(["--git", &url, "--profile", profile, "--root"]).arg(&installed))?;
        self.train_and_predict(&installed.join("bin/fseb"))
    }

    fn train_and_predict(&self, binary: &Path) -> Result {
        let row = |row| format!("{},{}\n", row * 7 % 20, if row * 7 % 20 < 10 { "low" } else { "high" });
        fs::write(self.root.join("known.csv"), format!("level,kind\n{}", String::from_iter((0..100).map(row))))?;
        fs::write(self.root.join("new.csv"), "level\n1\n18\n5000\n")?;
        output(&mut program(binary, &self.root, "train known.csv --target kind --epochs 40 --out model --force"))?;
        let printed = output(&mut program(binary, &self.root, "predict model new.csv"))?;
        match printed.lines().collect::<Vec<_>>()[..] {
            [_, low, high, odd]
                if low.starts_with("1,low,") && high.starts_with("2,high,") && odd.contains(",true,out of range") =>
            {
                Ok(())
            }
            _ => Err(format!("{} predicted wrongly:\n{printed}", binary.display()).into()),
        }
    }

    fn consume(&self, &Consumer { name, of, options, others, spared, command }: &Consumer) -> Result {
        let readme = fs::read_to_string(self.package(of).join("README.md"))?.replace('\r', "");
        let example = readme.split_once("```rust\n").and_then(|(_, rest)| rest.split_once("```"));
        let mut manifest = format!(
            "[package]\nname = \"uses-{name}\"\nedition = \"2024\"\n[workspace]\n\
             [dependencies]\n{of} = {{ version = \"{VERSION}\"{options} }}\n{others}\n[patch.crates-io]\n"
        );
        for package in fs::read_dir(self.root.join("packages"))? {
            let folder = package?.file_name().to_string_lossy().into_owned();
            let package = folder.trim_end_matches(VERSION).trim_end_matches('-');
            manifest += &format!("{package} = {{ path = \"../packages/{folder}\" }}\n");
        }
        let project = self.root.join(name);
        fs::create_dir_all(project.join("src"))?;
        fs::write(project.join("src/main.rs"), example.ok_or(format!("the README of {of} has no example"))?.0)?;
        fs::write(project.join("Cargo.toml"), manifest)?;
        // So that no new release of another crate changes the outcome.
        fs::copy(self.source.join("Cargo.lock"), project.join("Cargo.lock"))?;

        let tree = output(&mut self.cargo(&project, "tree --quiet --edges normal,build --prefix none"))?;
        if let Some(built) = tree.lines().find(|line| spared.iter().any(|spared| line.starts_with(spared))) {
            return Err(format!("a project that depends on {of} builds {built}").into());
        }
        output(self.cargo(&project, command).arg("--quiet")).map(drop)
    }
}
