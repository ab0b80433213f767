//! Training from data to a model that answers.

mod arrays;
mod frames;
mod promises;
mod statistics;
mod wording;

use fseb_decide::{Policy, Scores};
use fseb_predict::{Breakdown, Input, Model};
use fseb_table::Frame;

/// The scores of a model on a frame that has its target.
fn scores_on(model: &Model, frame: &Frame, policy: &Policy) -> Scores {
    model.evaluate(Input::Frame(frame), &policy.into(), Breakdown::default()).unwrap().scores
}
