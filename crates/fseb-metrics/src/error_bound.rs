//! A threshold for answering, with a finite-sample bound on the share of wrong answers.

use crate::Error;
use crate::error::check_scores;
use crate::evidence::{GroupWeights, Sampled, Trials, heaviest};

/// About this many thresholds are tested.
const THRESHOLDS: usize = 200;
/// Testing can begin anew at each of these shares of the held-out rows.
const STARTS: [f64; 4] = [1.0 / 27.0, 1.0 / 9.0, 1.0 / 3.0, 1.0];

/// The start that the scores foretell gets this share of the level. The rest goes to an earlier one, in case they are too hopeful.
const MAIN_START: f64 = 0.9;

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
    /// The answers up to and with each row.
    trials: Vec<Trials>,
    /// The share of errors that the scores foretell, up to and with each row. There are none unless the scores are chances.
    foretold: Vec<f64>,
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
        Ok(Self { foretold: Vec::new(), ..Self::of_sample(scores, wrong, &Sampled::independent(scores.len()))? })
    }

    /// Takes rows that come in groups or have weights. The groups are then the evidence, and the bound is on the weighted
    /// share of errors.
    ///
    /// Such evidence is scarce, so the scores should be the model's own chances of an error. Testing then begins where they
    /// foretell the clearest pass. If they are wrong, less is answered, and the promise still holds.
    pub fn of_sample(scores: &[f64], wrong: &[bool], sampled: &[Sampled]) -> Result<Self, Error> {
        check_scores(scores, "held-out rows", "score")?;
        if scores.len() != wrong.len() {
            return Err(Error::Lengths { predictions: scores.len(), labels: wrong.len() });
        }
        let heaviest = heaviest(sampled, scores.len())?;
        let mut rising: Vec<_> = (0..scores.len()).collect();
        rising.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));

        let mut bound = Self { scores: Vec::new(), trials: Vec::new(), foretold: Vec::new() };
        let mut foretold_errors = 0.0;
        let mut answers = GroupWeights::default();
        let mut errors = GroupWeights::default();
        for row in rising {
            answers.add(sampled[row]);
            if wrong[row] {
                errors.add(sampled[row]);
            }
            bound.scores.push(scores[row]);
            let trials = Trials::of(&answers, &errors, heaviest);
            foretold_errors += sampled[row].weight * scores[row];
            bound.foretold.push(foretold_errors / trials.weight);
            bound.trials.push(trials);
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
        let starts = self.starts(max_error, 1.0 - confidence);
        let mut counts: Vec<_> = (1..=THRESHOLDS).map(|step| (rows * step).div_ceil(THRESHOLDS)).collect();
        counts.extend(starts.iter().map(|&(count, _)| count));
        counts.sort_unstable();
        counts.dedup();

        // A test that passes hands its level on to the next, and one that fails loses it.
        let mut level = 0.0;
        let mut loosest = None;
        for count in counts {
            level += starts.iter().filter(|start| start.0 == count).map(|start| start.1).sum::<f64>();
            let threshold = self.scores[count - 1];
            let answered = self.scores.partition_point(|&score| score <= threshold);
            let trials = self.trials[answered - 1];
            if level > 0.0 && trials.p_value(max_error) <= level {
                let answered = trials.weight / self.trials[rows - 1].weight;
                loosest = Some(BoundedThreshold { max_error, threshold, answered, error: trials.error_rate });
            } else {
                level = 0.0;
            }
        }
        Ok(loosest)
    }

    /// The numbers of answered rows at which testing begins, each with its part of the `level`.
    fn starts(&self, max_error: f64, level: f64) -> Vec<(usize, f64)> {
        let rows = self.scores.len();
        if self.foretold.is_empty() {
            let starts = even_starts(&self.trials, max_error, level);
            return starts.iter().map(|&count| (count, level / starts.len() as f64)).collect();
        }
        let could_pass = |&row: &usize| self.trials[row].without_errors().p_value(max_error) <= MAIN_START * level;
        let clearness = |row: &usize| (max_error - self.foretold[*row]) * (self.trials[*row].count as f64).sqrt();
        let clearest = (0..rows).filter(could_pass).max_by(|a, b| clearness(a).total_cmp(&clearness(b)));
        let main = clearest.map_or(rows, |row| row + 1);
        vec![(main.div_ceil(3), (1.0 - MAIN_START) * level), (main, MAIN_START * level)]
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

/// The [`STARTS`], as numbers of answered rows. One that could not pass even with no errors would waste its
/// share of the level, and is left out.
fn even_starts(trials: &[Trials], max_error: f64, level: f64) -> Vec<usize> {
    let rows = trials.len();
    let mut starts: Vec<_> = STARTS.iter().map(|share| (share * rows as f64).ceil() as usize).collect();
    starts.dedup();
    while starts.len() > 1 && trials[starts[0] - 1].without_errors().p_value(max_error) > level / starts.len() as f64 {
        starts.remove(0);
    }
    starts
}
