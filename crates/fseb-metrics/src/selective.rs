use crate::Error;
use crate::error::check_scores;

/// How accuracy changes as a model abstains on its least certain predictions.
#[derive(Debug, Clone, PartialEq)]
pub struct Selective {
    /// Rising.
    uncertainty: Vec<f64>,
    /// The accuracy on the first `n + 1` predictions, where tied ones share their mean.
    accuracy: Vec<f64>,
}

/// One point of the risk–coverage curve.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct RiskCoverage {
    /// The largest uncertainty that is answered.
    pub threshold: f64,
    /// The share of predictions that are answered.
    pub coverage: f64,
    /// The share of those that are wrong.
    pub risk: f64,
}

/// The scores with their flags, by rising score.
pub(crate) fn sorted_pairs(scores: &[f64], flags: &[bool]) -> Vec<(f64, bool)> {
    let mut pairs: Vec<_> = scores.iter().copied().zip(flags.iter().copied()).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs
}

impl Selective {
    /// From any score that is higher for less certain predictions.
    pub fn new(uncertainty: &[f64], correct: &[bool]) -> Result<Self, Error> {
        check_scores(uncertainty, "rows", "uncertainty")?;
        if uncertainty.len() != correct.len() {
            return Err(Error::Lengths { predictions: uncertainty.len(), labels: correct.len() });
        }
        Ok(Self::ranked(uncertainty, correct))
    }

    pub(crate) fn ranked(uncertainty: &[f64], correct: &[bool]) -> Self {
        let rows = sorted_pairs(uncertainty, correct);
        let (mut accuracy, mut right_before) = (Vec::with_capacity(rows.len()), 0.0);
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            let right = tied.iter().filter(|row| row.1).count() as f64;
            for taken in 1..=tied.len() {
                let expected = right_before + right * taken as f64 / tied.len() as f64;
                accuracy.push(expected / (accuracy.len() + 1) as f64);
            }
            right_before += right;
        }
        Self { uncertainty: rows.iter().map(|row| row.0).collect(), accuracy }
    }

    /// The mean, over `n = 1..N`, of the accuracy on the `n` most certain predictions.
    pub fn auc(&self) -> f64 {
        self.accuracy.iter().sum::<f64>() / self.accuracy.len() as f64
    }

    /// The paper's figure: trapezoids over the percentiles 0.1, 1, 2, …, 100 of the uncertainty. A model that is
    /// always right scores 0.999.
    pub fn auc_paper(&self) -> f64 {
        let percentiles = std::iter::once(0.1).chain((1..=100).map(f64::from));
        let curve: Vec<_> = percentiles
            .map(|percent| {
                // An interpolated percentile admits the same predictions as the value just below it.
                let below = ((self.uncertainty.len() - 1) as f64 * (percent / 100.0)) as usize;
                (percent, self.at(self.uncertainty[below]).risk)
            })
            .collect();
        curve.windows(2).map(|p| (p[1].0 - p[0].0) * (1.0 - (p[0].1 + p[1].1) / 2.0)).sum::<f64>() / 100.0
    }

    /// The risk–coverage curve: one point for each distinct uncertainty, by rising coverage.
    pub fn risk_coverage(&self) -> Vec<RiskCoverage> {
        self.uncertainty.chunk_by(|a, b| a == b).map(|tied| self.at(tied[0])).collect()
    }

    /// The curve at one of the uncertainties.
    fn at(&self, threshold: f64) -> RiskCoverage {
        let answered = self.uncertainty.partition_point(|&value| value <= threshold);
        let coverage = answered as f64 / self.uncertainty.len() as f64;
        RiskCoverage { threshold, coverage, risk: 1.0 - self.accuracy[answered - 1] }
    }
}
