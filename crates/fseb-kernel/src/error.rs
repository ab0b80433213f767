use ndarray::ArrayView2;

/// Why a kernel could not be built or applied.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is negative, infinite or NaN.
    #[error("{name} is {value}, but must be finite and not negative")]
    Setting {
        /// The setting's name.
        name: &'static str,
        /// The value that it was given.
        value: f64,
    },
    /// The features have no rows.
    #[error("the kernel needs at least one context point")]
    NoPoints,
    /// An input holds a NaN or an infinity.
    #[error("the {what} of context point {row} are not all finite")]
    NotFinite {
        /// Which input.
        what: &'static str,
        /// The first such row, counted from 0.
        row: usize,
    },
    /// An input has not one row for each point.
    #[error("the kernel is over {points} points, but was given {rows} rows")]
    Rows {
        /// The kernel's size.
        points: usize,
        /// The input's rows.
        rows: usize,
    },
    /// The weight of a point is zero, negative, infinite or NaN.
    #[error("the weight of point {row} is {value}, but must be finite and positive")]
    Weight {
        /// The first such point, counted from 0.
        row: usize,
        /// Its weight.
        value: f64,
    },
    /// A head has not one variance for each weight and bias.
    #[error("a head of {features} features and {outputs} outputs needs {features}×{outputs} and {outputs} variances")]
    Variances {
        /// The number of features.
        features: usize,
        /// The number of outputs.
        outputs: usize,
    },
    /// The features are so large that rounding swallows the kernel's identity term.
    #[error("the features are too large for the kernel to be factorised; lower feature_scale")]
    IllConditioned,
}

pub(crate) fn check_setting(name: &'static str, value: f64) -> Result<f64, Error> {
    if value.is_finite() && value >= 0.0 { Ok(value) } else { Err(Error::Setting { name, value }) }
}

pub(crate) fn check_finite(what: &'static str, values: ArrayView2<f64>) -> Result<(), Error> {
    match values.outer_iter().position(|row| row.iter().any(|value| !value.is_finite())) {
        Some(row) => Err(Error::NotFinite { what, row }),
        None => Ok(()),
    }
}
