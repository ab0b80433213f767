//! Serial numbers, such as those of invoices. They say nothing of the target, and every later row would be out of their range.

use fseb_message::{Message, message};
use fseb_table::{Kind, Values};
use ndarray::Axis;

use super::columns::{InputColumn, TargetColumn};
use super::counted_time::find_counted_time;
use super::probe::sample::{changes_along, targets_of};
use crate::log::Log;

/// Fewer numbers than this may rise by chance, or because someone sorted a short list.
const FEWEST_ROWS: usize = 30;

/// Leaves out each guessed input of whole numbers that only rise or only fall, unless the target changes along the first
/// `training_rows` too. Such a table may be sorted by a measurement.
pub(crate) fn without_serial_numbers(
    inputs: &mut Vec<InputColumn>,
    target: &TargetColumn,
    training_rows: usize,
    log: &Log,
) {
    let labelled: Vec<_> = (0..training_rows).filter(|&row| target.truths[row].is_finite()).collect();
    let time = find_counted_time(inputs).map(|time| inputs[time.input].series.name().to_owned());
    let is_serial = |input: &InputColumn| {
        let (Kind::Number, Values::Numbers(numbers)) = (input.series.kind(), input.series.values()) else {
            return false;
        };
        let numbers = &numbers[..training_rows];
        let is_monotone = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
        let is_time = input.is_date || time.as_deref() == Some(input.series.name());
        input.is_guessed && !is_time && is_monotone && numbers.iter().all(|number| number.fract() == 0.0)
    };
    if labelled.len() < FEWEST_ROWS || !inputs.iter().any(is_serial) {
        return;
    }
    let targets = targets_of(target, &labelled);
    if targets.len_of(Axis(0)) == 0 || changes_along(targets.view(), 3.3) {
        return;
    }
    for input in inputs.extract_if(.., |input| is_serial(input)) {
        let name = input.series.name();
        let as_input = Message::setting_with_data("numeric", name);
        log.note(message!["{name}: left out, as it numbers the rows and so identifies them (", as_input, " uses it)"]);
    }
}
