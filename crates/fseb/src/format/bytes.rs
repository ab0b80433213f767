//! Turning the parts of a model into the bytes of its files, and back. The versions of the format are told apart here.

use fseb_models::Weights;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::manifest::{Inputs, Manifest};
use super::version_1::OldManifest;
use super::{CALIBRATION_FILE, MANIFEST_FILE, WEIGHTS_FILE};
use crate::calibration::Calibration;
use crate::error::{At, Error, Result};
use crate::record::Record;

/// The version that is written. Every earlier one can be read.
const FORMAT_VERSION: u64 = 3;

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

impl std::fmt::Debug for ModelBytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModelBytes").finish_non_exhaustive()
    }
}

/// A model whose networks have not been built.
pub(crate) struct SavedModel {
    pub manifest: Manifest,
    pub calibration: Calibration,
    /// A model of format 1 has none, and nor has one whose networks were trained by other means.
    pub record: Option<Record>,
    pub weights: Weights,
}

/// The whole of `calibration.json`.
#[derive(Serialize, Deserialize)]
struct CalibrationFile {
    #[serde(flatten)]
    calibration: Calibration,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    record: Option<Record>,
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
    /// Reads a model of any known version. An error names the file at fault, without its folder.
    pub(crate) fn from_bytes(manifest: &[u8], calibration: &[u8], weights: &[u8]) -> Result<Self> {
        let Version { format_version } = parse(manifest, MANIFEST_FILE)?;
        if format_version > FORMAT_VERSION {
            return Err(Error::NewerFormat { found: format_version, known: FORMAT_VERSION });
        }
        let calibration_bytes = calibration;
        let CalibrationFile { calibration, record } = parse(calibration_bytes, CALIBRATION_FILE)?;
        let mut tensors = Weights::from_safetensors(weights).at(WEIGHTS_FILE)?;
        let manifest = if format_version < 2 {
            parse::<OldManifest>(manifest, MANIFEST_FILE)?.upgrade(&tensors)
        } else {
            let file: ManifestFile = parse(manifest, MANIFEST_FILE)?;
            check_sum(weights, Some(&file.weights_sha256)).at(WEIGHTS_FILE)?;
            if format_version > 2 {
                check_sum(calibration_bytes, file.calibration_sha256.as_deref()).at(CALIBRATION_FILE)?;
            }
            file.manifest
        };
        manifest.check(&tensors).map_err(damaged).at(MANIFEST_FILE)?;
        let record = record.map(|record| record.with_weights_from(&mut tensors, &manifest.task));
        let record = record.transpose().map_err(damaged).at(CALIBRATION_FILE)?;
        if let (Some(record), Inputs::Table(schema)) = (&record, &manifest.inputs)
            && record.inputs.histograms.len() != schema.columns().count()
        {
            return Err(damaged("it does not describe the model's columns")).at(CALIBRATION_FILE);
        }
        Ok(Self { manifest, calibration, record, weights: tensors })
    }

    pub(crate) fn into_bytes(mut self) -> Result<ModelBytes> {
        if let Some(record) = &self.record {
            record.add_weights_to(&mut self.weights);
        }
        let weights = self.weights.to_safetensors()?;
        let calibration = serde_json::to_vec(&CalibrationFile { calibration: self.calibration, record: self.record })?;
        let file = ManifestFile {
            format_version: FORMAT_VERSION,
            weights_sha256: hex(Sha256::new_with_prefix(&weights)),
            calibration_sha256: Some(hex(Sha256::new_with_prefix(&calibration))),
            manifest: self.manifest,
        };
        Ok(ModelBytes { manifest: serde_json::to_vec_pretty(&file)?, calibration, weights })
    }
}

fn check_sum(bytes: &[u8], expected: Option<&str>) -> Result<(), String> {
    if expected == Some(&hex(Sha256::new_with_prefix(bytes))) {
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

/// Finishes a digest, and writes it in hexadecimal.
pub(crate) fn hex(digest: Sha256) -> String {
    digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
