//! The parts of the report that only a model of tags has.

use fseb_decide::{Decider, HeldOut};
use fseb_message::percent;

use super::formatting::table;
use crate::error::Result;
use crate::page::Report;

/// Adds how the model does on each tag.
pub(super) fn add_tag_table(page: Report, decider: &Decider, held_out: &HeldOut) -> Result<Report> {
    let mut tally = decider.tally(1);
    held_out.pairs().for_each(|(prediction, truth)| tally.add(prediction, truth));
    let mut rows = Vec::new();
    for (name, scores) in tally.class_scores()? {
        let [recall, precision] = [scores.recall, scores.precision].map(|share| share.map(percent).unwrap_or_default());
        rows.push([name, scores.examples.to_string(), recall, precision]);
    }
    let header = ["Tag", "Examples", "Found (recall)", "Right when named (precision)"];
    Ok(page.heading("Each tag").table(&table(header, rows)))
}

/// For each tenth of the range of probabilities, its middle, the share of its tags that are true, and their number.
pub(super) fn tag_bins(held_out: &HeldOut) -> Vec<(f64, f64, usize)> {
    let mut counts = [0; 10];
    let mut true_counts = [0; 10];
    for (prediction, truth) in held_out.pairs() {
        for (tag, probability) in prediction.answer.probabilities().iter().enumerate() {
            let bin = ((10.0 * probability) as usize).min(9);
            counts[bin] += 1;
            true_counts[bin] += usize::from(truth.tags().contains(tag));
        }
    }
    let of_bin = |bin: usize| ((bin as f64 + 0.5) / 10.0, true_counts[bin] as f64 / counts[bin] as f64, counts[bin]);
    (0..10).filter(|&bin| counts[bin] > 0).map(of_bin).collect()
}
