//! Turning the parts of a model into the bytes of its files, and back. The versions of the format are told apart here.

use std::io::{self, Read};
use std::path::PathBuf;

use fseb_decide::Calibrated;
use fseb_error::{At, Error, Result};
use fseb_models::Weights;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::manifest::{Inputs, Manifest};
use super::version_1::OldManifest;
use super::{CALIBRATION_FILE, MANIFEST_FILE, WEIGHTS_FILE};

/// The version that is written. Every earlier one can be read.
const FORMAT_VERSION: u64 = 3;

/// The names of the records' tensors begin with this.
const RECORD_PREFIX: &str = "held_out.";

/// The contents of the three files that a model needs. [`Model::from_bytes`](crate::Model::from_bytes) reads them.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelBytes {
    /// The contents of `model.json`.
    pub manifest: Vec<u8>,
    /// The contents of `calibration.json`.
    pub calibration: Vec<u8>,
    /// The contents of `weights.safetensors`.
    pub weights: Vec<u8>,
}

impl ModelBytes {
    /// The name and the contents of each file.
    pub fn into_files(self) -> Vec<(&'static str, Vec<u8>)> {
        vec![(MANIFEST_FILE, self.manifest), (CALIBRATION_FILE, self.calibration), (WEIGHTS_FILE, self.weights)]
    }
}

impl std::fmt::Debug for ModelBytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModelBytes").finish_non_exhaustive()
    }
}

/// A model whose networks have not been built.
#[derive(Debug)]
pub struct SavedModel {
    /// The contents of `model.json`.
    pub manifest: Manifest,
    /// Its calibrations and records.
    pub calibrated: Calibrated,
    /// The tensors of its networks.
    pub weights: Weights,
    pub(crate) report: Option<String>,
    /// Errors name its files as those of this folder, which is empty if it was not read from one.
    pub(crate) folder: PathBuf,
}

/// The whole of `model.json`, in the current format.
#[derive(Serialize, Deserialize)]
struct ManifestFile {
    format_version: u64,
    weights_sha256: String,
    /// Format 2 has none.
    calibration_sha256: Option<String>,
    #[serde(flatten)]
    manifest: Manifest,
}

/// The one key that every version of `model.json` has.
#[derive(Deserialize)]
struct Version {
    format_version: u64,
}

impl SavedModel {
    /// Joins the parts of a model. One of format 1 has no record, and nor has one whose networks were trained by other means.
    pub fn new(manifest: Manifest, calibrated: Calibrated, weights: Weights) -> Self {
        Self { manifest, calibrated, weights, report: None, folder: PathBuf::new() }
    }

    /// Reads a model of any known version. An error names the file at fault, without its folder.
    pub fn from_bytes(manifest: &[u8], calibration: &[u8], weights: &[u8]) -> Result<Self> {
        Self::from_files(manifest, calibration, weights, weights.len() as u64)
    }

    /// Does as [`from_bytes`](Self::from_bytes), with weights that are still to be read and are of this `length`.
    pub(super) fn from_files(manifest: &[u8], calibration: &[u8], weights: impl Read, length: u64) -> Result<Self> {
        let Version { format_version } = parse(manifest, MANIFEST_FILE)?;
        if format_version > FORMAT_VERSION {
            return Err(Error::NewerFormat { found: format_version, known: FORMAT_VERSION });
        }
        let mut calibrated: Calibrated = parse(calibration, CALIBRATION_FILE)?;
        let mut weights = Digesting { reader: weights, digest: Sha256::new() };
        let mut tensors = Weights::read_safetensors(&mut weights, length).at(WEIGHTS_FILE)?;
        let manifest = if format_version < 2 {
            parse::<OldManifest>(manifest, MANIFEST_FILE)?.upgrade(&tensors)
        } else {
            let file: ManifestFile = parse(manifest, MANIFEST_FILE)?;
            check_sum(weights.digest, Some(&file.weights_sha256)).at(WEIGHTS_FILE)?;
            if format_version > 2 {
                check_sum(Sha256::new_with_prefix(calibration), file.calibration_sha256.as_deref())
                    .at(CALIBRATION_FILE)?;
            }
            file.manifest
        };
        manifest.check(&tensors).map_err(damaged).at(MANIFEST_FILE)?;
        for (name, record) in calibrated.records_mut() {
            let outputs = tensors.remove(&format!("{RECORD_PREFIX}{name}"));
            record.set_outputs(outputs.and_then(|outputs| outputs.into_dimensionality().ok()).unwrap_or_default());
        }
        if !calibrated.suits(&manifest.task) {
            return Err(damaged("its held-out examples do not fit the model")).at(CALIBRATION_FILE);
        }
        if let (Some(record), Inputs::Table(schema)) = (&calibrated.usual.record, &manifest.inputs)
            && record.inputs.histograms.len() != schema.columns().count()
        {
            return Err(damaged("it does not describe the model's columns")).at(CALIBRATION_FILE);
        }
        Ok(Self::new(manifest, calibrated, tensors))
    }

    /// Makes the contents of its files, in the current format.
    pub fn into_bytes(mut self) -> Result<ModelBytes> {
        for (name, record) in self.calibrated.records_mut() {
            self.weights.insert(format!("{RECORD_PREFIX}{name}"), record.outputs().to_owned().into_dyn());
        }
        let weights = self.weights.to_safetensors().map_err(Error::other)?;
        let calibration = serde_json::to_vec(&self.calibrated)?;
        let file = ManifestFile {
            format_version: FORMAT_VERSION,
            weights_sha256: checksum(&weights),
            calibration_sha256: Some(checksum(&calibration)),
            manifest: self.manifest,
        };
        Ok(ModelBytes { manifest: serde_json::to_vec_pretty(&file)?, calibration, weights })
    }
}

/// A reader that digests all that is read from it.
struct Digesting<R> {
    reader: R,
    digest: Sha256,
}

impl<R: Read> Read for Digesting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.digest.update(&buffer[..count]);
        Ok(count)
    }
}

fn check_sum(digest: Sha256, expected: Option<&str>) -> Result<(), String> {
    if expected == Some(&hex::encode(digest.finalize())) {
        return Ok(());
    }
    Err(format!("the file is damaged, or is another model's: its checksum is not the one in {MANIFEST_FILE}"))
}

fn parse<T: DeserializeOwned>(bytes: &[u8], file: &str) -> Result<T> {
    serde_json::from_slice(bytes).map_err(damaged).at(file)
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the file is truncated or damaged ({cause})")
}

fn checksum(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
