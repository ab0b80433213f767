//! The native part of the Python package `fseb`. Its types are in `python/fseb/_native.pyi`.
//!
//! Arrays of numbers cross as the bytes of `f64`s, and settings and findings as JSON.
#![cfg(feature = "python")]

mod columns;
mod errors;
mod model;
mod settings;
mod statistics;
mod tags;
mod threads;
mod training;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::model::{NativeModel, NativeRequest};
    #[pymodule_export]
    use crate::statistics::{
        bounded_threshold, classification_scores, detection_scores, feature_scale, penalty, regression_scores,
        suspicion,
    };
    #[pymodule_export]
    use crate::tags::split_tags;
    #[pymodule_export]
    use crate::training::NativeTraining;
}
