/// Why data could not be built, split or transformed. Rows are counted from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are no rows, or they hold no values.
    #[error("the data is empty")]
    Empty,
    /// There is not one target for each input.
    #[error("there are {inputs} inputs but {targets} targets")]
    Lengths {
        /// The number of inputs.
        inputs: usize,
        /// The number of targets.
        targets: usize,
    },
    /// A row past the end was asked for.
    #[error("row {row} was asked for, but there are only {rows}")]
    Row {
        /// The row.
        row: usize,
        /// The number of rows.
        rows: usize,
    },
    /// Rows have another shape than those that they must match.
    #[error("rows of shape {found:?} do not match rows of shape {expected:?}")]
    Shape {
        /// The shape to match.
        expected: Vec<usize>,
        /// The shape found.
        found: Vec<usize>,
    },
    /// A row holds a NaN or an infinity.
    #[error("row {row} holds a value that is not finite")]
    NotFinite {
        /// The first such row.
        row: usize,
    },
    /// A split would leave one side without rows.
    #[error("holding out a share of {share} of {rows} rows leaves one side of the split empty")]
    Split {
        /// The share to hold out.
        share: f64,
        /// The number of rows.
        rows: usize,
    },
    /// An image transform was given standardised or 8-bit pixels.
    #[error("image {row} has the value {value}, outside [0, 1]; corrupt or scramble images before standardising them")]
    PixelRange {
        /// The image.
        row: usize,
        /// The value.
        value: f32,
    },
    /// A setting of a transform is out of its range.
    #[error("{name} must be {expected}")]
    Setting {
        /// What the setting is.
        name: &'static str,
        /// The values that it may have.
        expected: &'static str,
    },
    /// The error of a source or transform from outside this crate.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}
