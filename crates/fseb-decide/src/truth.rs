//! The true answer of an example.

use serde::{Deserialize, Serialize};

use crate::tag_set::TagSet;

/// The true answer of an example. It is part of the model format.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Truth {
    /// The index of a class, or a value in the target's units.
    Number(f64),
    /// All of its tags.
    Tags(TagSet),
}

impl Truth {
    /// The index of the class, or the value. For tags it is how many there are.
    pub fn number(self) -> f64 {
        match self {
            Self::Number(number) => number,
            Self::Tags(tags) => tags.len() as f64,
        }
    }

    /// The index of the class, for a task that has classes.
    pub fn class(self) -> usize {
        self.number() as usize
    }

    /// The tags. A class or a value has none.
    pub fn tags(self) -> TagSet {
        match self {
            Self::Number(_) => TagSet::default(),
            Self::Tags(tags) => tags,
        }
    }
}

impl From<f64> for Truth {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<TagSet> for Truth {
    fn from(tags: TagSet) -> Self {
        Self::Tags(tags)
    }
}
