/// Why a network could not be run, or an objective built or evaluated. Rows are counted from 0.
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
    /// The network has no parameters, and so no device.
    #[error("the network has no parameters")]
    NoParameters,
    /// No parameter of the network takes a gradient.
    #[error("the network has no trainable parameters; create it on `device.autodiff()`, and do not freeze all of it")]
    NothingToTrain,
    /// Inputs, context points or targets do not have the shape that they must have.
    #[error("the {what} have shape {found:?}, but must have {expected}")]
    Shape {
        /// Which of them.
        what: &'static str,
        /// Their shape.
        found: Vec<usize>,
        /// The shape that they must have, in words.
        expected: String,
    },
    /// A label names a class that the network has no output for.
    #[error("row {row} of the batch has label {label}, but the network has {classes} classes, numbered from 0")]
    Label {
        /// The row.
        row: usize,
        /// Its label.
        label: usize,
        /// The number of outputs.
        classes: usize,
    },
    /// The batch is unfit.
    #[error(transparent)]
    Data(#[from] fseb_data::Error),
    /// The sampler failed.
    #[error(transparent)]
    Context(#[from] fseb_context::Error),
    /// The prior's kernel could not be built.
    #[error(transparent)]
    Kernel(Box<dyn std::error::Error + Send + Sync>),
    /// Values could not be read back from the device.
    #[error("cannot read from the device: {0}")]
    Device(String),
    /// The error of a network, likelihood or objective from outside this crate.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}
