//! Scores on labelled data.

use fseb_decide::Scores;
use fseb_metrics::ClassScores;

use crate::input::Input;

/// A model's scores on labelled data.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Evaluated {
    /// The scores.
    pub scores: Scores,
    /// What was left out of them, and what else a reader should know, in words.
    pub warnings: Vec<String>,
    /// The name and the scores of each class or tag.
    pub classes: Vec<(String, ClassScores)>,
    /// The name and the scores of each segment, if the rows were divided by a column.
    pub segments: Vec<(String, Scores)>,
}

/// What to measure beside the scores of all inputs together.
#[derive(Debug, Clone, Copy, Default)]
pub struct Breakdown<'a> {
    /// The rows of each value of this column of a table's file are also scored. One with many numbers or dates is cut into
    /// fifths.
    pub by: Option<&'a str>,
    /// These inputs are from outside, and are to be told from the others by their uncertainty. They need no labels.
    pub outside: Option<Input<'a>>,
}
