//! How a score changes when all members of an ensemble are averaged.
//!
//! Under cross-validation, a held-out row is predicted by the few members that did not train on it, and a new row by all.
//! The mean of more members is steadier, so new rows have fewer extreme scores, and a threshold that was set on held-out
//! rows is passed too seldom. Training rows show the size of that effect, since many members trained on each of them.

/// Every row of a cross-validation, as subsets of the saved members predict it.
pub struct BySubset<T> {
    /// These members held the row out.
    pub held_out: T,
    /// These are as few, and trained on it. A row is there once for each choice of them.
    pub few: T,
    /// These are all that trained on it.
    pub many: T,
}

/// Moves each held-out score to the rank among them that the mean of many members would give it.
pub(crate) fn as_if_averaged(held_out: &[f64], few: Vec<f64>, many: Vec<f64>) -> Vec<f64> {
    let [ranked, few, many] = [held_out.to_vec(), few, many].map(Ranked::new);
    held_out.iter().map(|&score| ranked.quantile(few.level(many.quantile(ranked.level(score))))).collect()
}

/// Scores in rising order.
struct Ranked(Vec<f64>);

impl Ranked {
    fn new(mut scores: Vec<f64>) -> Self {
        scores.sort_by(f64::total_cmp);
        Self(scores)
    }

    /// The share of the scores that are below this one, counting half of those that equal it.
    fn level(&self, score: f64) -> f64 {
        let below = self.0.partition_point(|&known| known < score);
        let up_to = self.0.partition_point(|&known| known <= score);
        (below + up_to) as f64 / (2 * self.0.len()) as f64
    }

    fn quantile(&self, level: f64) -> f64 {
        self.0[((level * self.0.len() as f64) as usize).min(self.0.len() - 1)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_out_scores_draw_in_as_far_as_those_of_training_rows_do() {
        let evenly =
            |low: f64, high: f64| (0..100).map(|row| low + (high - low) * f64::from(row) / 99.0).collect::<Vec<_>>();
        let held_out = evenly(0.0, 99.0);
        assert_eq!(as_if_averaged(&held_out, evenly(-2.0, 2.0), evenly(-2.0, 2.0)), held_out);
        let averaged = as_if_averaged(&held_out, evenly(-2.0, 2.0), evenly(-1.0, 1.0));
        assert_eq!([averaged[0], averaged[99]], [25.0, 75.0]);
    }
}
