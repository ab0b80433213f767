//! The vectors of the cells of a table.

use burn::tensor::Tensor;

/// The rows that one column has in the table of an [`Embed`]: first its knots, and then its categories.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct EmbeddedColumn {
    /// The points between which a number is interpolated.
    pub knots: usize,
    /// The values that have a vector of their own, such as categories, or the mark of a missing number.
    pub categories: usize,
}

impl EmbeddedColumn {
    /// The number of its rows.
    pub fn rows(self) -> usize {
        self.knots.saturating_add(self.categories)
    }
}

/// Turns each cell of a table into a vector: a piecewise linear function of a number (Gorishniy, Rubachev and Babenko,
/// 2022), or the vector of a category.
///
/// A cell is a position among its column's rows, and a value. Its vector is `scale·(T(position) + value·slope)`, where
/// `T` interpolates between rows. A category's row of `T` is its row of `steps`. A knot's is the sum of the steps up to
/// it, less half the sum of them all, so that neighbouring knots learn together.
#[derive(Debug, Clone)]
#[must_use]
pub struct Embed<'a> {
    /// Each has at least one row.
    pub columns: &'a [EmbeddedColumn],
    /// `[rows of all columns, D]`.
    pub steps: Tensor<2>,
    /// `[columns, D]`.
    pub slopes: Tensor<2>,
    /// `[columns]`.
    pub scales: Tensor<1>,
}
