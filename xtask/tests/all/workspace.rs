//! What cargo knows of the workspace.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use walkdir::WalkDir;

/// What cargo prints for these arguments. It uses the crates that the build of the tests fetched.
pub(crate) fn cargo(arguments: &str) -> String {
    let output = Command::new(env!("CARGO")).args(arguments.split(' ')).arg("--frozen").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The manifest of each crate but the examples, as `cargo metadata` gives it.
pub(crate) fn packages() -> Vec<Value> {
    let mut metadata: Value = serde_json::from_str(&cargo("metadata --no-deps --format-version=1")).unwrap();
    let mut packages: Vec<Value> = serde_json::from_value(metadata["packages"].take()).unwrap();
    let is_example = |manifest: &Path| manifest.ancestors().nth(2).is_some_and(|folder| folder.ends_with("examples"));
    packages.retain(|package| !is_example(Path::new(package["manifest_path"].as_str().unwrap())));
    packages
}

/// The text of each Rust file in a crate's folder `src`, with its path from there.
pub(crate) fn sources(package: &Value) -> Vec<(PathBuf, String)> {
    let folder = Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src");
    let paths = WalkDir::new(&folder).into_iter().map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    files.map(|path| (path.strip_prefix(&folder).unwrap().into(), std::fs::read_to_string(&path).unwrap())).collect()
}
