//! A function that is summed over the weights of a network.

/// `linear·x + square·x² + exp_of_twice·e²ˣ`, of which the penalties on weights and on their log-deviations are made.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Summand {
    /// The factor of `x`.
    pub linear: f64,
    /// The factor of `x²`.
    pub square: f64,
    /// The factor of `e²ˣ`.
    pub exp_of_twice: f64,
}

impl Summand {
    /// `x`.
    pub const VALUE: Self = Self { linear: 1.0, square: 0.0, exp_of_twice: 0.0 };
    /// `x²`.
    pub const SQUARE: Self = Self { linear: 0.0, square: 1.0, exp_of_twice: 0.0 };
}
