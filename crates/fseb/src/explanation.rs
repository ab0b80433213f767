//! Why a model predicted what it did.

use std::fmt;

use serde::Serialize;

use crate::words::number;

/// What a prediction rests on. It describes the model, and not cause and effect in the world.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Explanation {
    /// The cells or words that moved the prediction most, the strongest first.
    #[non_exhaustive]
    Causes {
        /// The predicted class, whose log-odds the effects are of. For a number, they are in the target's units.
        class: Option<String>,
        /// There are three at most.
        causes: Vec<Cause>,
    },
    /// The cells that do most to make a row unfamiliar.
    #[non_exhaustive]
    Unfamiliar {
        /// Their effects are on the log-odds that the row is out of distribution.
        causes: Vec<Cause>,
    },
    /// The training photos that are most like this one, the nearest first.
    #[non_exhaustive]
    NearestPhotos {
        /// There are three at most.
        photos: Vec<NearPhoto>,
    },
}

/// A cell, or some words of a text, and how they moved a prediction.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The column.
    pub column: String,
    /// The value of the cell, or the words. It is empty for a missing value.
    pub value: String,
    /// Whether the value is part of a text.
    pub is_words: bool,
    /// How much higher the prediction is than with usual values in the cell, or without the words.
    pub effect: f64,
}

/// A training photo that is like another photo.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NearPhoto {
    /// Its path, as training was given it.
    pub path: String,
    /// Its class.
    pub class: String,
    /// The cosine of the two photos' features, which is 1 for a copy.
    pub similarity: f64,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { is_words: true, value, .. } => write!(f, "“{value}”"),
            Self { column, value, .. } if value.is_empty() => write!(f, "missing {column}"),
            Self { column, value, .. } => write!(f, "{column} = {value}"),
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = match self {
            Self::Causes { causes, .. } if causes.is_empty() => vec!["nothing stands out".into()],
            Self::Causes { class, causes } => {
                causes.iter().map(|cause| with_direction(cause, class.as_deref())).collect()
            }
            Self::Unfamiliar { causes } => causes.iter().map(|cause| format!("{cause} is unusual here")).collect(),
            Self::NearestPhotos { photos } => {
                let describe =
                    |photo: &NearPhoto| format!("like {} ({}, {:.2})", photo.path, photo.class, photo.similarity);
                photos.iter().map(describe).collect()
            }
        };
        f.write_str(&parts.join("; "))
    }
}

fn with_direction(cause: &Cause, class: Option<&str>) -> String {
    let direction = if cause.effect > 0.0 { "raises" } else { "lowers" };
    match class {
        Some(class) => format!("{cause} {direction} {class}"),
        None => format!("{cause} {direction} it by {}", number(cause.effect.abs())),
    }
}
