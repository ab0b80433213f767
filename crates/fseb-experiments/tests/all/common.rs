//! Running the program in a folder of its own, which is also its data folder.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

/// The arguments are split at spaces, and then each `~` becomes one.
pub(crate) fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fseb-experiments"));
    command.args(arguments.split(' ').map(|argument| argument.replace('~', " ")));
    command.current_dir(folder).env("FSEB_DATA", folder).env("XDG_CACHE_HOME", folder).env("HF_HUB_OFFLINE", "1");
    command
}

pub(crate) fn run(folder: &Path, arguments: &str) -> Output {
    command(folder, arguments).output().unwrap()
}

/// Standard output, and then standard error.
#[track_caller]
pub(crate) fn succeed(folder: &Path, arguments: &str) -> String {
    let output = run(folder, arguments);
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

pub(crate) fn rows(folder: &Path, experiment: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(folder.join("results").join(experiment).join("results.json")).unwrap();
    let results: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(results["experiment"], experiment);
    assert!(["tier", "commit", "hardware"].iter().all(|&key| results[key].is_string()));
    results["rows"].as_array().unwrap().clone()
}

pub(crate) fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    std::fs::write(folder.join(name), bytes).unwrap();
}

/// Copies the tiny DINOv2 of `fseb-models` to `dinov2` in this folder.
pub(crate) fn copy_dinov2(folder: &Path) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fseb-models/tests/encoders/dinov2");
    for name in ["config.json", "model.safetensors"] {
        write(folder, &format!("dinov2/{name}"), std::fs::read(source.join(name)).unwrap());
    }
}
