//! The forms in which a network can be given an example.

use serde::{Deserialize, Serialize};

/// The form in which an ensemble is given an example.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    /// The row of a table, with one input for each number.
    Plain,
    /// The row of a table, in which each number is also cut into bins. Only saved models have this.
    Binned,
    /// The row of a table, with a position and a value for each cell, from which the network makes a learned vector.
    Embedded,
    /// The row of a table without its text, dates and times, so that a later date cannot be unfamiliar.
    Undated,
    /// The standardised pixels of a photo.
    Pixels,
    /// The features that the encoder, or else the first network of the predictor, finds in the example.
    Features,
}
