//! The saved form of a model, which docs/model-format.md describes.

pub(crate) mod bytes;
pub(crate) mod encoder;
pub(crate) mod folder;
pub(crate) mod manifest;
mod version_1;

pub(crate) const MANIFEST_FILE: &str = "model.json";
pub(crate) const CALIBRATION_FILE: &str = "calibration.json";
pub(crate) const WEIGHTS_FILE: &str = "weights.safetensors";
pub(crate) const REPORT_FILE: &str = "report.html";
