use crate::error::check_scores;
use crate::selective::sorted_pairs;
use crate::{Error, Predictions, Uncertainty};

/// How well a score tells outside inputs from ordinary ones.
///
/// Outside inputs are the positives and should score higher. Only the order of the scores counts.
#[derive(Debug, Clone, PartialEq)]
pub struct Detection {
    /// How many inputs are flagged as the threshold falls through the distinct scores, from none to all.
    flagged: Vec<Counts>,
    total: Counts,
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
struct Counts {
    inside: f64,
    outside: f64,
}

impl Detection {
    /// From the scores of ordinary and of outside inputs.
    pub fn new(inside: &[f64], outside: &[f64]) -> Result<Self, Error> {
        check_scores(inside, "inside rows", "inside score")?;
        check_scores(outside, "outside rows", "outside score")?;
        let scores = [inside, outside].concat();
        let is_outside: Vec<_> = (0..scores.len()).map(|row| row >= inside.len()).collect();
        let mut total = Counts::default();
        let mut flagged = vec![total];
        for tied in sorted_pairs(&scores, &is_outside).chunk_by(|a, b| a.0 == b.0).rev() {
            let outside = tied.iter().filter(|row| row.1).count();
            total.outside += outside as f64;
            total.inside += (tied.len() - outside) as f64;
            flagged.push(total);
        }
        Ok(Self { flagged, total })
    }

    /// From the predictions on ordinary and on outside inputs.
    pub fn between(inside: &Predictions, outside: &Predictions, score: Uncertainty) -> Result<Self, Error> {
        Self::new(&inside.uncertainty(score)?, &outside.uncertainty(score)?)
    }

    /// The chance that an outside input scores above an ordinary one; a tie counts half.
    pub fn auroc(&self) -> f64 {
        let area = self.sum(|before, after| (after.inside - before.inside) * (after.outside + before.outside) / 2.0);
        area / (self.total.inside * self.total.outside)
    }

    /// The average precision. A score that says nothing gets the share of outside inputs.
    pub fn aupr(&self) -> f64 {
        self.sum(|before, after| (after.outside - before.outside) * after.outside / (after.outside + after.inside))
            / self.total.outside
    }

    /// The share of ordinary inputs that are flagged by the highest threshold that flags 95% of outside ones.
    pub fn fpr95(&self) -> f64 {
        let first = self.flagged.partition_point(|counts| counts.outside * 100.0 < self.total.outside * 95.0);
        self.flagged[first].inside / self.total.inside
    }

    /// The ROC curve, as (false-positive rate, true-positive rate) from (0, 0) to (1, 1).
    pub fn roc(&self) -> Vec<(f64, f64)> {
        self.flagged.iter().map(|at| (at.inside / self.total.inside, at.outside / self.total.outside)).collect()
    }

    fn sum(&self, term: impl Fn(Counts, Counts) -> f64) -> f64 {
        self.flagged.windows(2).map(|pair| term(pair[0], pair[1])).sum()
    }
}
