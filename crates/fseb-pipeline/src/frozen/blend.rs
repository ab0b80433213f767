//! Context points between the classes: sums of the features of two examples.

use fseb_data::Stream;
use ndarray::{ArrayView2, ArrayViewMut1};
use rand::RngExt;

/// Adds the centred features of a random row of `pool` to `features`, and restores their length.
///
/// An example of an unseen class often resembles two known ones a little, and so does this sum.
pub(crate) fn blend(mut features: ArrayViewMut1<f32>, all: ArrayView2<f32>, pool: &[usize], stream: &mut Stream) {
    let length = features.dot(&features).sqrt();
    features += &all.row(pool[stream.random_range(0..pool.len())]);
    features *= length / features.dot(&features).sqrt().max(1e-6);
}
