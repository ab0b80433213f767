//! The costs of wrong answers, and the answer that costs least.

use ndarray::{Array2, ArrayView1};

use crate::Error;
use crate::error::checked;

/// What each answer costs, for each true class.
///
/// ```
/// use fseb_metrics::Costs;
/// use ndarray::array;
///
/// // To miss class 1 costs five times as much as a false alarm, so a chance of 20% is enough to name it.
/// let costs = Costs::new(array![[0.0, 1.0], [5.0, 0.0]])?;
/// assert_eq!(costs.cheapest(array![0.8, 0.2].view()), (1, 0.8));
/// # Ok::<(), fseb_metrics::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Costs(Array2<f64>);

impl Costs {
    /// Takes a square matrix with a row for each true class and a column for each answer. No cost may be negative.
    pub fn new(matrix: Array2<f64>) -> Result<Self, Error> {
        if !matrix.is_square() {
            return Err(Error::Shape { expected: vec![matrix.nrows(); 2], found: matrix.shape().into() });
        }
        checked(matrix.view(), "cost", |cost| cost.is_finite() && cost >= 0.0).map(Self)
    }

    /// The cost of this answer for an input of this true class.
    ///
    /// # Panics
    ///
    /// If either is not a class.
    pub fn of(&self, truth: usize, answer: usize) -> f64 {
        self.0[[truth, answer]]
    }

    /// The answer with the least expected cost under these probabilities, and that cost. The probabilities must be
    /// calibrated for it to be the cheapest in fact.
    ///
    /// # Panics
    ///
    /// If there is not one probability for each class.
    pub fn cheapest(&self, probabilities: ArrayView1<f64>) -> (usize, f64) {
        let expected = probabilities.dot(&self.0);
        let cheapest = expected.into_iter().enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        cheapest.expect("the matrix is not empty")
    }
}
