//! Letting examples count by their weights.

/// Lists the indices of `weights`, each about as often as its weight says, and `times` as many in all. Equal weights give
/// each index `times` times.
pub fn resample(weights: &[f64], times: usize) -> Vec<usize> {
    let spacing = weights.iter().sum::<f64>() / (times * weights.len()) as f64;
    let mut indices = Vec::new();
    let mut so_far = 0.0;
    for (index, weight) in weights.iter().enumerate() {
        so_far += weight;
        indices.resize((so_far / spacing).round() as usize, index);
    }
    indices
}

/// Lists the indices of `weights` so that a plain score of them is the weighted one, to well within its sampling error.
pub fn resample_for_scores(weights: &[f64]) -> Vec<usize> {
    let are_equal = weights.iter().all(|&weight| weight == weights[0]);
    resample(weights, if are_equal { 1 } else { 10 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_index_is_there_as_often_as_its_weight_says() {
        assert_eq!(resample(&[0.3; 3], 1), [0, 1, 2]);
        assert_eq!(resample(&[4.0, 0.0, 2.0], 2), [0, 0, 0, 0, 2, 2]);
    }
}
