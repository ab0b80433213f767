//! Why a model predicted what it did.

use std::fmt;

use fseb_message::{number, shortened};
use serde::Serialize;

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
    /// Its path from the folder of training. It is empty if it has been concealed.
    pub path: String,
    /// Its class.
    pub class: String,
    /// The cosine of the two photos' features, which is 1 for a copy.
    pub similarity: f64,
}

impl Explanation {
    /// Names the cells or words that moved the log-odds of a `class`, or else a number.
    pub fn of_causes(class: Option<String>, causes: Vec<Cause>) -> Self {
        Self::Causes { class, causes }
    }

    /// Names the cells that make a row unfamiliar.
    pub fn of_unfamiliar(causes: Vec<Cause>) -> Self {
        Self::Unfamiliar { causes }
    }

    /// Names the training photos that are most like a photo.
    pub fn of_photos(photos: Vec<NearPhoto>) -> Self {
        Self::NearestPhotos { photos }
    }
}

impl Cause {
    /// A cause whose effect has not been measured yet.
    pub fn new(column: &str, value: String, is_words: bool) -> Self {
        Self { column: column.into(), value, is_words, effect: 0.0 }
    }
}

impl NearPhoto {
    /// A photo of this path and class.
    pub fn new(path: String, class: String, similarity: f64) -> Self {
        Self { path, class, similarity }
    }

    pub(crate) fn conceal(&mut self, keeps_path: bool) {
        // A model of format 2 may have whole paths, of which the folder of the class and the name are enough.
        let parts: Vec<_> = self.path.rsplit(['/', '\\']).collect();
        let is_absolute = parts.last().is_some_and(|first| first.is_empty() || first.ends_with(':'));
        match parts[..] {
            _ if !keeps_path => self.path.clear(),
            [name, folder, _, ..] if is_absolute => self.path = format!("{folder}/{name}"),
            _ => {}
        }
    }
}

impl fmt::Display for NearPhoto {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let photo = if self.path.is_empty() { "a training photo" } else { &self.path };
        write!(f, "like {photo} ({}, {:.2})", self.class, self.similarity)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { is_words: true, value, .. } => write!(f, "“{}”", shortened(value)),
            Self { column, value, .. } if value.is_empty() => write!(f, "missing {column}"),
            Self { column, value, .. } => write!(f, "{column} = {}", shortened(value)),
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
            Self::NearestPhotos { photos } => photos.iter().map(ToString::to_string).collect(),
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
