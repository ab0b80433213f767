use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::check_scores;

/// The scores of ordinary rows that a model did not train on, against which a new row's score is measured.
///
/// To abstain on 5% of ordinary inputs, abstain above the threshold that 95% stay within:
///
/// ```
/// use fseb_metrics::HeldOutScores;
///
/// let entropies = HeldOutScores::new((1..=99).map(|rank| f64::from(rank) / 100.0).collect())?;
/// assert_eq!(entropies.threshold(0.95)?, 0.95);
/// # Ok::<(), fseb_metrics::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub struct HeldOutScores(Vec<f64>);

/// There are too few held-out rows for a level. Its message says how many are needed.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Shortfall {
    /// The level that was asked for.
    pub level: f64,
    /// The rows that there are.
    pub rows: usize,
    /// The fewest that would do.
    pub needed: usize,
}

impl HeldOutScores {
    /// A score that exceeds another by at most this share of itself ties with it. Each processor rounds a network's `f32`
    /// in its own way, and an input that repeats held-out ones must get the same decision on all.
    pub const TIE: f64 = 1e-4;

    /// From at least one finite score, in any order.
    pub fn new(mut scores: Vec<f64>) -> Result<Self, Error> {
        check_scores(&scores, "held-out rows", "score")?;
        scores.sort_by(f64::total_cmp);
        Ok(Self(scores))
    }

    /// The least score that a new ordinary row exceeds with probability at most `1 − level`: the `⌈(n + 1)·level⌉`-th
    /// smallest. It is infinite if there is a [`shortfall`](Self::shortfall).
    pub fn threshold(&self, level: f64) -> Result<f64, Error> {
        if !(level > 0.0 && level < 1.0) {
            return Err(Error::Level(level));
        }
        Ok(self.0.get(rank(self.0.len(), level) - 1).copied().unwrap_or(f64::INFINITY))
    }

    /// The number of scores.
    pub fn rows(&self) -> usize {
        self.0.len()
    }

    /// The scores, in rising order.
    pub fn scores(&self) -> &[f64] {
        &self.0
    }

    /// The highest score.
    pub fn highest(&self) -> f64 {
        self.0[self.0.len() - 1]
    }

    /// Whether there are too few rows for a finite threshold at this level.
    pub fn shortfall(&self, level: f64) -> Option<Shortfall> {
        Shortfall::of(self.0.len(), level)
    }

    /// `−log₁₀` of the share of ordinary rows that score at least so high: 1 for one in ten, 2 for one in a hundred.
    /// It is interpolated between the held-out scores, and past the highest it keeps growing, by less than 1.
    pub fn rarity(&self, score: f64) -> f64 {
        let score = self.tied_repeat(score).unwrap_or(score);
        let (scores, below) = (&self.0, self.0.partition_point(|&known| known < score));
        let (count, highest) = (scores.len() as f64, self.highest());
        if below == scores.len() {
            let spread = Some(highest - scores[scores.len() / 2]).filter(|&spread| spread > 0.0).unwrap_or(1.0);
            return count.log10() + 1.0 - (1.0 + (1.0 + (score - highest) / spread).log10()).recip();
        }
        let short_of = if below == 0 { 0.0 } else { (scores[below] - score) / (scores[below] - scores[below - 1]) };
        (count / (count - below as f64 + short_of)).log10()
    }

    /// The rarity jumps just above a held-out score that repeats. This finds the lowest that `score` [ties](Self::TIE) with.
    fn tied_repeat(&self, score: f64) -> Option<f64> {
        let first = self.0.partition_point(|&known| known < score - Self::TIE * score.abs());
        let mut pairs = self.0[first..].windows(2).take_while(|pair| pair[0] < score);
        pairs.find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
    }
}

/// `⌈(rows + 1)·level⌉`, without the rounding error of a product such as 20 × 0.95.
fn rank(rows: usize, level: f64) -> usize {
    (((rows + 1) as f64 * level - 1e-9).ceil() as usize).max(1)
}

impl Shortfall {
    pub(crate) fn of(rows: usize, level: f64) -> Option<Self> {
        (rank(rows, level) > rows).then(|| Self {
            level,
            rows,
            needed: ((level - 1e-9) / (1.0 - level)).ceil() as usize,
        })
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { level, rows, needed } = self;
        write!(f, "a level of {level} needs {needed} held-out examples, and there are {rows}")
    }
}

impl TryFrom<Vec<f64>> for HeldOutScores {
    type Error = Error;

    fn try_from(scores: Vec<f64>) -> Result<Self, Error> {
        Self::new(scores)
    }
}

impl From<HeldOutScores> for Vec<f64> {
    fn from(scores: HeldOutScores) -> Self {
        scores.0
    }
}
