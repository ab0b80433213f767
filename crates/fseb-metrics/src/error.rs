use ndarray::{Array2, ArrayView2};

/// Why predictions could not be scored. Rows are counted from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to score.
    #[error("there are no {0} to score")]
    Empty(&'static str),
    /// A value is NaN, or outside the range of its kind.
    #[error("row {row}: {value} is not a valid {kind}")]
    Value {
        /// The row.
        row: usize,
        /// The value.
        value: f64,
        /// What the value should have been.
        kind: &'static str,
    },
    /// A row of probabilities does not sum to 1.
    #[error("row {row}: the probabilities sum to {sum}, not 1; if they are logits, pass them as logits")]
    Sum {
        /// The row.
        row: usize,
        /// Its sum.
        sum: f64,
    },
    /// A label names a class that the predictions lack.
    #[error("row {row}: the label is {label}, but there are only {classes} classes, numbered from 0")]
    Label {
        /// The row.
        row: usize,
        /// Its label.
        label: usize,
        /// The number of classes.
        classes: usize,
    },
    /// There is not one label for each prediction.
    #[error("there are {predictions} predictions but {labels} labels")]
    Lengths {
        /// The number of predictions.
        predictions: usize,
        /// The number of labels.
        labels: usize,
    },
    /// Means, variances or targets do not have one shape.
    #[error("values of shape {found:?} do not match predictions of shape {expected:?}")]
    Shape {
        /// The shape to match.
        expected: Vec<usize>,
        /// The shape found.
        found: Vec<usize>,
    },
    /// An interval, a set or a threshold was asked for at an impossible level.
    #[error("the level is {0}, but must be between 0 and 1")]
    Level(f64),
    /// The weight of a row is not finite and positive.
    #[error("a weight is {0}, but must be finite and positive")]
    Weight(f64),
    /// A temperature is not finite and positive.
    #[error("the temperature is {0}, but must be finite and positive")]
    Temperature(f64),
    /// The energy was asked of probabilities.
    #[error("the energy score needs logits, and these predictions were given as probabilities")]
    EnergyNeedsLogits,
    /// A calibration error was asked over no bins.
    #[error("a calibration error needs at least one bin")]
    NoBins,
}

/// Checks that `values` has rows and that each is finite.
pub(crate) fn check_scores(values: &[f64], rows: &'static str, kind: &'static str) -> Result<(), Error> {
    if values.is_empty() {
        return Err(Error::Empty(rows));
    }
    match values.iter().position(|value| !value.is_finite()) {
        Some(row) => Err(Error::Value { row, value: values[row], kind }),
        None => Ok(()),
    }
}

/// A matrix that is not empty, in `f64`, if every value is `valid`.
pub(crate) fn checked<T: Copy + Into<f64>>(
    values: ArrayView2<T>,
    kind: &'static str,
    valid: impl Fn(f64) -> bool,
) -> Result<Array2<f64>, Error> {
    match values.dim() {
        (0, _) => return Err(Error::Empty("rows")),
        (_, 0) => return Err(Error::Empty("columns")),
        _ => {}
    }
    let values = values.mapv(Into::into);
    match values.indexed_iter().find(|&(_, &value)| !valid(value)) {
        Some(((row, _), &value)) => Err(Error::Value { row, value, kind }),
        None => Ok(values),
    }
}

/// What `read` makes of each of at least one draw.
pub(crate) fn each_draw<T>(draws: usize, read: impl Fn(usize) -> Result<T, Error>) -> Result<Vec<T>, Error> {
    if draws == 0 { Err(Error::Empty("draws")) } else { (0..draws).map(read).collect() }
}
