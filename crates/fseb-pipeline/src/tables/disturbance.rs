//! The ways in which a row of a table is changed into a context point.

use std::fmt;
use std::str::FromStr;

use fseb_error::{Error, Result};
use fseb_message::message;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Disturbance {
    /// Each value is taken from another row.
    Shuffle,
    /// Every number gets noise of two standard deviations.
    Noise,
    /// One or two numbers are moved by 4 to 32 standard deviations.
    Spikes,
    /// Every number is anywhere within four standard deviations of its range, and every category is any.
    Box,
    /// The row is replaced by one that the user gave as an example of what not to answer.
    Given,
    /// The features of another row's text are added to the row's own.
    BlendedText,
    /// Each feature of the text is taken from another row.
    ShuffledText,
    /// One number is moved by 20 standard deviations. Only the report uses this.
    Moved,
    /// One number is multiplied by 1,000. Only the report uses this.
    Rescaled,
}

impl Disturbance {
    /// Training draws its context points from these.
    pub(super) const CONTEXTS: [Self; 4] = [Self::Shuffle, Self::Noise, Self::Spikes, Self::Box];
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Disturbance {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::CONTEXTS.into_iter().find(|known| known.to_string() == name.trim()).ok_or_else(|| {
            let help = "join some of shuffle, noise, spikes and box with +, or name a file";
            Error::Setting(message!["there is no context {name:?} for a table; {help}"])
        })
    }
}
