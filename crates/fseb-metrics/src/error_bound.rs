//! A threshold for answering, with a finite-sample bound on the share of wrong answers.

use crate::Error;
use crate::error::check_scores;
use crate::exact_tests::binomial_at_most;
use crate::selective::sorted_pairs;

/// About this many thresholds are tested.
const THRESHOLDS: usize = 200;
/// Testing can begin anew at each of these shares of the held-out rows.
const STARTS: [f64; 4] = [1.0 / 27.0, 1.0 / 9.0, 1.0 / 3.0, 1.0];

/// Finds how many inputs can be answered while at most a given share of the answers is wrong.
///
/// The method is Learn-then-Test (Angelopoulos et al., 2021). Each threshold gets an exact binomial test, from the
/// strictest to the loosest, and the fallback procedure (Wiens, 2003) limits the chance that any passes wrongly. The
/// promise needs held-out rows that are independent draws from the inputs to come. It does not need calibrated scores.
///
/// ```
/// use fseb_metrics::ErrorBound;
///
/// // The model is right on the 600 inputs that it is surest of, and on half of the others.
/// let scores: Vec<_> = (0..1000).map(f64::from).collect();
/// let wrong: Vec<_> = (0..1000).map(|row| row >= 600 && row % 2 == 0).collect();
/// let bound = ErrorBound::new(&scores, &wrong)?.threshold(0.1, 0.9)?.expect("the bound can be kept");
/// assert!(bound.answered > 0.7 && bound.error < 0.1);
/// # Ok::<(), fseb_metrics::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct ErrorBound {
    /// The scores, in rising order.
    scores: Vec<f64>,
    /// The number of wrong answers up to and with each row.
    errors: Vec<usize>,
}

/// A threshold that keeps a bound, and what it does to the held-out rows.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct BoundedThreshold {
    /// The bound that it keeps.
    pub max_error: f64,
    /// An input is answered if its score is at most this.
    pub threshold: f64,
    /// The share of the held-out rows that are answered.
    pub answered: f64,
    /// The share of those that are wrong.
    pub error: f64,
}

impl ErrorBound {
    /// Takes a score for each held-out row that is higher where an error is likelier, and whether its answer was wrong.
    pub fn new(scores: &[f64], wrong: &[bool]) -> Result<Self, Error> {
        check_scores(scores, "held-out rows", "score")?;
        if scores.len() != wrong.len() {
            return Err(Error::Lengths { predictions: scores.len(), labels: wrong.len() });
        }
        let mut bound = Self { scores: Vec::new(), errors: Vec::new() };
        let mut errors = 0;
        for (score, is_wrong) in sorted_pairs(scores, wrong) {
            errors += usize::from(is_wrong);
            bound.scores.push(score);
            bound.errors.push(errors);
        }
        Ok(bound)
    }

    /// The loosest threshold under which at most the share `max_error` of the answers is wrong, with this `confidence`.
    /// There is none if the model errs too often, or the rows are too few to show that it does not.
    pub fn threshold(&self, max_error: f64, confidence: f64) -> Result<Option<BoundedThreshold>, Error> {
        if let Some(&level) = [max_error, confidence].iter().find(|&&level| !(level > 0.0 && level < 1.0)) {
            return Err(Error::Level(level));
        }
        let rows = self.scores.len();
        let starts = starts(rows, max_error, 1.0 - confidence);
        let mut counts: Vec<_> = (1..=THRESHOLDS).map(|step| (rows * step).div_ceil(THRESHOLDS)).collect();
        counts.extend(&starts);
        counts.sort_unstable();
        counts.dedup();

        // A test that passes hands its level on to the next, and one that fails loses it.
        let mut level = 0.0;
        let mut loosest = None;
        for count in counts {
            if starts.contains(&count) {
                level += (1.0 - confidence) / starts.len() as f64;
            }
            let threshold = self.scores[count - 1];
            let answered = self.scores.partition_point(|&score| score <= threshold);
            let errors = self.errors[answered - 1];
            if level > 0.0 && binomial_at_most(errors, answered, max_error) <= level {
                let error = errors as f64 / answered as f64;
                let answered = answered as f64 / rows as f64;
                loosest = Some(BoundedThreshold { max_error, threshold, answered, error });
            } else {
                level = 0.0;
            }
        }
        Ok(loosest)
    }

    /// The threshold of the lowest bound that can be kept at all, among bounds of two significant digits from 0.001 on.
    pub fn lowest(&self, confidence: f64) -> Result<Option<BoundedThreshold>, Error> {
        for divisor in [10_000.0, 1000.0, 100.0] {
            for digits in 10..100 {
                if let Some(found) = self.threshold(f64::from(digits) / divisor, confidence)? {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }
}

/// The numbers of answered rows at which testing begins. One that could not pass even with no errors would waste its
/// share of the level, and is left out.
fn starts(rows: usize, max_error: f64, level: f64) -> Vec<usize> {
    let mut starts: Vec<_> = STARTS.iter().map(|share| (share * rows as f64).ceil() as usize).collect();
    starts.dedup();
    while starts.len() > 1 && binomial_at_most(0, starts[0], max_error) > level / starts.len() as f64 {
        starts.remove(0);
    }
    starts
}
