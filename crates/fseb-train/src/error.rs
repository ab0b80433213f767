use crate::Method;

/// Why training could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of its range.
    #[error("{name} is {value}, but must be {expected}")]
    Setting {
        /// The setting's name.
        name: &'static str,
        /// The value that it was given.
        value: f64,
        /// The values that it may have.
        expected: &'static str,
    },
    /// The name is not that of a method.
    #[error("there is no method {0:?}; choose from ps-map, eb-map, eb-vi, fs-vi, ps-vi")]
    UnknownMethod(String),
    /// The method was given no sampler.
    #[error("{0} needs a sampler of context points")]
    NoContexts(Method),
    /// There is no device to train on.
    #[error(transparent)]
    Backend(#[from] fseb_network::BackendError),
    /// The processes of a cluster cannot work together.
    #[error("cannot run on several processes: {0}")]
    Cluster(String),
    /// The model cannot take gradients.
    #[error("the model is on a device without autodiff; create it on `device.autodiff()`, or call `model.train()`")]
    NoAutodiff,
    /// The loss or the weights are no longer finite.
    #[error(
        "training diverged at step {step} of {steps}: {what}; lower the learning rate or the prior's strength, \
         and check that the inputs are finite and standardised"
    )]
    Diverged {
        /// The step, counted from 1.
        step: usize,
        /// The steps that were planned.
        steps: usize,
        /// What is not finite.
        what: String,
    },
    /// A checkpoint is damaged, too new, or from another kind of run.
    #[error("cannot use the checkpoint: {0}")]
    Checkpoint(String),
    /// The threads could not be started.
    #[error("cannot start the training threads: {0}")]
    Threads(String),
    /// A batch could not be read.
    #[error(transparent)]
    Data(#[from] fseb_data::Error),
    /// The objective failed.
    #[error(transparent)]
    Objective(#[from] fseb_objectives::Error),
}

pub(crate) fn check(name: &'static str, value: f64, valid: bool, expected: &'static str) -> Result<(), Error> {
    if valid && value.is_finite() { Ok(()) } else { Err(Error::Setting { name, value, expected }) }
}

pub(crate) fn check_fraction(name: &'static str, value: f64) -> Result<(), Error> {
    check(name, value, (0.0..1.0).contains(&value), "at least 0 and below 1")
}
