//! The standard normal distribution.

use std::f64::consts::{SQRT_2, TAU};

/// The probability that a standard normal value is below `score`.
pub fn normal_level(score: f64) -> f64 {
    libm::erfc(-score / SQRT_2) / 2.0
}

pub(crate) fn normal_density(score: f64) -> f64 {
    (-score * score / 2.0).exp() / TAU.sqrt()
}

/// The inverse of [`normal_level`], for a level between 0 and 1.
pub fn normal_score(level: f64) -> f64 {
    // Newton's method on the logarithm of the lower tail converges from below, since that is concave.
    let tail = level.min(1.0 - level);
    let mut score = -(-2.0 * tail.ln()).sqrt();
    for _ in 0..5 {
        let found = normal_level(score);
        score -= (found / tail).ln() * found / normal_density(score);
    }
    if level < 0.5 { score } else { -score }
}
