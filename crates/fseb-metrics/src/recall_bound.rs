//! A threshold for flagging a class, with a finite-sample bound on the share of it that is found.

use crate::Error;
use crate::error::check_scores;
use crate::evidence::{GroupWeights, Sampled, Trials, heaviest};

/// The highest score that at least the share `recall` of a class reaches, with this `confidence`. There is none if the
/// examples are too few to show that of any score.
///
/// `scores` are those of held-out examples of the class, and are higher where it is likelier. For independent examples the
/// threshold is an order statistic, and the promise is exact.
///
/// ```
/// use fseb_metrics::{Sampled, recall_threshold};
///
/// let scores: Vec<_> = (1..=100).map(f64::from).collect();
/// assert_eq!(recall_threshold(&scores, &Sampled::independent(100), 0.9, 0.9)?, Some(6.0));
/// # Ok::<(), fseb_metrics::Error>(())
/// ```
pub fn recall_threshold(
    scores: &[f64],
    sampled: &[Sampled],
    recall: f64,
    confidence: f64,
) -> Result<Option<f64>, Error> {
    if let Some(&level) = [recall, confidence].iter().find(|&&level| !(level > 0.0 && level < 1.0)) {
        return Err(Error::Level(level));
    }
    check_scores(scores, "held-out rows", "score")?;
    let heaviest = heaviest(sampled, scores.len())?;
    let mut all = GroupWeights::default();
    sampled.iter().for_each(|&row| all.add(row));

    let mut rising: Vec<_> = scores.iter().zip(sampled).collect();
    rising.sort_by(|a, b| a.0.total_cmp(b.0));
    let mut missed = GroupWeights::default();
    let mut highest = None;
    for (&score, &row) in rising {
        if Trials::of(&all, &missed, heaviest).p_value(1.0 - recall) > 1.0 - confidence {
            break;
        }
        highest = Some(score);
        missed.add(row);
    }
    Ok(highest)
}
