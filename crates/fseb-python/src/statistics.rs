//! The scores of `fseb-metrics` and the penalty of `fseb-kernel`, for any framework.

use fseb::Error;
use fseb_kernel::Kernel;
use fseb_metrics::{Detection, ErrorBound, Gaussians, Predictions};
use pyo3::prelude::*;
use serde_json::json;

use crate::columns::{Matrix, array_of, bytes_of};
use crate::errors::detached;

fn predictions_of(values: Matrix, are_logits: bool) -> Result<Predictions, Error> {
    let values = array_of(values)?;
    Ok(if are_logits {
        Predictions::from_logits(values.view())?
    } else {
        Predictions::from_probabilities(values.view())?
    })
}

#[pyfunction]
pub(crate) fn classification_scores(
    py: Python<'_>,
    values: Matrix,
    are_logits: bool,
    labels: Vec<usize>,
) -> PyResult<String> {
    detached(py, || {
        let predictions = predictions_of(values, are_logits)?;
        let evaluation = predictions.against(&labels)?;
        let mut scores = serde_json::to_value(evaluation.summary())?;
        scores["roc_auc"] = json!(evaluation.roc_auc());
        Ok(scores.to_string())
    })
}

#[pyfunction]
pub(crate) fn suspicion(py: Python<'_>, values: Matrix, are_logits: bool, labels: Vec<usize>) -> PyResult<Vec<f64>> {
    detached(py, || Ok(predictions_of(values, are_logits)?.against(&labels)?.suspicion()))
}

#[pyfunction]
pub(crate) fn regression_scores(py: Python<'_>, mean: Matrix, variance: Matrix, targets: Matrix) -> PyResult<String> {
    detached(py, || {
        let gaussians = Gaussians::new(array_of(mean)?.view(), array_of(variance)?.view())?;
        Ok(serde_json::to_string(&gaussians.against(array_of(targets)?.view())?.summary())?)
    })
}

#[pyfunction]
pub(crate) fn detection_scores(py: Python<'_>, inside: Vec<f64>, outside: Vec<f64>) -> PyResult<String> {
    detached(py, || {
        let detection = Detection::new(&inside, &outside)?;
        Ok(json!({ "auroc": detection.auroc(), "aupr": detection.aupr(), "fpr95": detection.fpr95() }).to_string())
    })
}

#[pyfunction]
pub(crate) fn bounded_threshold(
    py: Python<'_>,
    scores: Vec<f64>,
    wrong: Vec<bool>,
    max_error: f64,
    confidence: f64,
) -> PyResult<Option<f64>> {
    detached(py, || {
        Ok(ErrorBound::new(&scores, &wrong)?.threshold(max_error, confidence)?.map(|found| found.threshold))
    })
}

#[pyfunction]
pub(crate) fn feature_scale(py: Python<'_>, features: Matrix) -> PyResult<f64> {
    detached(py, || Ok(Kernel::scaled_to(array_of(features)?.view(), 0.0).map_err(Error::other)?.feature_scale()))
}

/// Returns the penalty, and the bytes of its gradient.
#[pyfunction]
pub(crate) fn penalty(
    py: Python<'_>,
    features: Matrix,
    outputs: Matrix,
    tau_f: f64,
    feature_scale: f64,
    bias: f64,
) -> PyResult<(f64, Vec<u8>)> {
    detached(py, || {
        let kernel = Kernel::new(feature_scale, bias).map_err(Error::other)?;
        let factor = kernel.factor(array_of(features)?.view()).map_err(Error::other)?;
        let penalty = factor.penalty(array_of(outputs)?.view(), tau_f).map_err(Error::other)?;
        Ok((penalty.value, bytes_of(penalty.gradient)))
    })
}
