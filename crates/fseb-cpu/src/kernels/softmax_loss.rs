//! The cross-entropy of logits.

/// Returns the mean loss of the rows, one for each label, and turns the logits into its gradient.
pub(crate) fn differentiate(logits: &mut [f32], labels: &[usize]) -> f32 {
    let classes = logits.len() / labels.len();
    let share = (labels.len() as f32).recip();
    let mut total = 0.0;
    for (row, &label) in logits.chunks_exact_mut(classes).zip(labels) {
        let largest = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let of_label = row[label] - largest;
        let mut sum = 0.0;
        for value in row.iter_mut() {
            *value = (*value - largest).exp();
            sum += *value;
        }
        total += f64::from(sum.ln() - of_label);
        for value in row.iter_mut() {
            *value *= share / sum;
        }
        row[label] -= share;
    }
    total as f32 * share
}
