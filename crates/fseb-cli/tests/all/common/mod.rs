//! Running the command in a folder of its own.

pub(crate) mod server;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Output};

use fseb_data::Seed;
use rand::RngExt;
use serde_json::Value;

pub(crate) struct Desk(tempfile::TempDir);

pub(crate) type Row = BTreeMap<String, String>;

impl Desk {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.read(name)).into()
    }

    pub(crate) fn read_json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// Copies one of the tiny encoders of `fseb-models`, `bert` or `dinov2`, to this folder.
    pub(crate) fn copy_encoder(&self, encoder: &str, folder: &str) {
        let source = format!("{}/../fseb-models/tests/encoders/{encoder}", env!("CARGO_MANIFEST_DIR"));
        for file in std::fs::read_dir(source).unwrap().map(Result::unwrap) {
            self.write(&format!("{folder}/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
        }
    }

    /// Puts a tiny encoder in the cache, as the hub's `model`.
    pub(crate) fn cache_encoder(&self, encoder: &str, model: &str) {
        self.copy_encoder(encoder, &self.cached(model, ""));
    }

    /// Enters a model of the hub in the cache, and returns where one of its files goes.
    pub(crate) fn cached(&self, model: &str, file: &str) -> String {
        let folder = format!("hf/hub/models--{}", model.replace('/', "--"));
        self.write(&format!("{folder}/refs/main"), "0123");
        format!("{folder}/snapshots/0123/{file}")
    }

    /// With an empty cache of weights, and no way to the hub.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fseb"));
        command.args(line.split(' ')).current_dir(&self.0).env("HF_HOME", self.path("hf")).env("HF_HUB_OFFLINE", "1");
        command.env_remove("HF_HUB_CACHE").env_remove("HUGGINGFACE_HUB_CACHE").env_remove("HF_TOKEN");
        command
    }

    /// Starts the training of this `model`, and kills it once it has saved this checkpoint. It must not have finished by then.
    #[track_caller]
    pub(crate) fn kill_at_checkpoint(&self, training: &mut Command, model: &str, checkpoint: &str) {
        let checkpoint = self.path(&format!("{model}.checkpoints/{checkpoint}.safetensors"));
        let mut child = training.stderr(std::process::Stdio::null()).spawn().unwrap();
        while !checkpoint.exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(checkpoint.exists() && !self.path(model).exists(), "the training ended before it was killed");
    }

    /// Standard output and standard error of a command that exits with `code`.
    #[track_caller]
    pub(crate) fn exits(&self, code: i32, line: &str) -> [String; 2] {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "fseb {line}\n{stderr}");
        [stdout, stderr]
    }

    /// Checks the exit code, and that standard error has each of these.
    #[track_caller]
    pub(crate) fn says(&self, code: i32, line: &str, expected: &[&str]) {
        let [stdout, stderr] = self.exits(code, line);
        expected.iter().for_each(|expected| assert!(stderr.contains(expected), "{expected:?} is not in:\n{stderr}"));
        assert!(code == 0 || stdout.is_empty(), "{stdout}");
    }

    #[track_caller]
    pub(crate) fn rows(&self, line: &str) -> Vec<Row> {
        csv::Reader::from_reader(self.exits(0, line)[0].as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> BTreeMap<String, f64> {
        let object: BTreeMap<String, Value> = serde_json::from_str(&self.exits(0, line)[0]).unwrap();
        object.into_iter().map(|(key, value)| (key, value.as_f64().unwrap())).collect()
    }
}

/// Evenly spread over `[0, 1)`, and for different `step`s independent of each other.
pub(crate) fn spread(row: usize, step: f64) -> f64 {
    ((row + 1) as f64 * step.sqrt()).fract()
}

/// An independent draw from `[0, 1)` for each row and purpose.
pub(crate) fn draw(row: usize, purpose: &str) -> f64 {
    Seed::new(0).at(row).stream(purpose).random()
}

/// The text of a CSV file with one line for each of these rows.
pub(crate) fn table(header: &str, rows: std::ops::Range<usize>, line: impl Fn(usize) -> String) -> String {
    format!("{header}\n{}\n", rows.map(line).collect::<Vec<_>>().join("\n"))
}
