//! The ways in which the uncertainty of an answer is measured.

use serde::{Deserialize, Serialize};

/// How the ambiguity of a class is measured, and how a detector's log-odds are weighed against it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UncertaintyRule {
    /// The ambiguity is the entropy.
    ///
    /// An input must be three times as rare in its novelty as in its ambiguity to count the same. A few held-out inputs
    /// cannot show that anything is very rare, so odds in favour of "unfamiliar" count too.
    #[default]
    EntropyAndRank,
    /// As [`EntropyAndRank`](Self::EntropyAndRank), but the distance counts for more than the entropy. It suits the distance
    /// from the means of the classes.
    DistanceAndEntropy,
    /// The ambiguity is the probability of being wrong.
    ///
    /// A rank alone counts as one in ten at most, and the odds count both ways. An ordinary row that is a little unusual is
    /// no more often wrong than another, so the rate is left to ambiguous rows unless the detector is fairly sure.
    ConfidenceAndOdds,
}
