//! One uncertainty for each input, and the threshold above which a model abstains.

use std::f64::consts::LN_10;

use fseb_metrics::{HeldOutScores, Shortfall};
use serde::{Deserialize, Serialize};

use crate::checks::{FailedCheck, Tolerances};
use crate::error::Result;
use crate::outputs::Uncalibrated;
use crate::prediction::{FAILED_CHECK_UNCERTAINTY, Reason};
use crate::uncertainty_rule::UncertaintyRule;

/// A gross error has at least this uncertainty, which no threshold reaches.
pub const GROSS_ERROR_UNCERTAINTY: f64 = 11.0;
/// An input whose distance is rarer than this, which is one in fifty, is called unfamiliar even if it is ambiguous too.
const FAR: f64 = 1.7;
/// An uncertainty that is only this far above the threshold ties with it, however the processor has rounded.
const ROUNDING: f64 = 1e-4;

impl UncertaintyRule {
    /// Joins the rarities of an input's ambiguity and of its distance from the training examples.
    ///
    /// An unseen class is often a little ambiguous and a little far, so a weighted mean finds it best. Beside the other
    /// columns of a table, text may have no bearing on the answer, and only a great distance counts.
    fn with_distance(self, ambiguity: f64, distance: f64) -> f64 {
        let share = match self {
            Self::EntropyAndRank => 0.35,
            Self::DistanceAndEntropy => 0.8,
            Self::ConfidenceAndOdds => 0.0,
        };
        (ambiguity + share * (distance - ambiguity)).max(distance - 0.5)
    }

    /// `rarity` is that of the log-odds among the held-out ones.
    fn novelty(self, log_odds: f64, rarity: f64) -> f64 {
        match self {
            Self::EntropyAndRank | Self::DistanceAndEntropy => rarity - 0.5 + log_odds.max(0.0) / LN_10,
            Self::ConfidenceAndOdds => (rarity - 0.1).min(1.0) + 0.5 * log_odds / LN_10,
        }
    }
}

/// All scores are those of the held-out examples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Abstention {
    /// The ambiguity of a number is its standard deviation. That of a class depends on the rule.
    pub ambiguity: HeldOutScores,
    pub novelty: Option<HeldOutScores>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub distance: Option<HeldOutScores>,
    #[serde(default)]
    pub rule: UncertaintyRule,
    pub uncertainty: HeldOutScores,
    /// A model of format 1 has none. It abstains on every failed check, on top of the rate that is asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerances: Option<Tolerances>,
}

/// How doubtful one input is.
pub(crate) struct Doubt {
    pub uncertainty: f64,
    /// What adds most to the uncertainty, unless that is the ambiguity of the answer.
    pub cause: Option<Reason>,
}

impl Abstention {
    /// Fits to the held-out examples, whose answers have these ambiguities.
    pub(crate) fn fit(held_out: &Uncalibrated, ambiguities: &[f64], rule: UncertaintyRule) -> Result<Self> {
        let ambiguity = HeldOutScores::new(ambiguities.to_vec())?;
        let mut abstention = Self {
            uncertainty: ambiguity.clone(),
            ambiguity,
            novelty: held_out.novelty.clone().map(HeldOutScores::new).transpose()?,
            distance: held_out.distances.clone().map(HeldOutScores::new).transpose()?,
            rule,
            tolerances: Some(Tolerances::fit(&held_out.failed_checks)),
        };
        let doubts = abstention.doubts(held_out, ambiguities, None);
        abstention.uncertainty = HeldOutScores::new(doubts.iter().map(|doubt| doubt.uncertainty).collect())?;
        Ok(abstention)
    }

    /// Ranks the ambiguity, novelty and distance of each input among those of the held-out examples, and adds its checks.
    ///
    /// The ambiguity of a later input is also ordinary if it is so among those `at_last_date`.
    pub(crate) fn doubts(
        &self,
        outputs: &Uncalibrated,
        ambiguities: &[f64],
        at_last_date: Option<&HeldOutScores>,
    ) -> Vec<Doubt> {
        let doubt = |row: usize| {
            let mut ambiguity = self.ambiguity.rarity(ambiguities[row]);
            if let Some(at_last_date) = at_last_date.filter(|_| outputs.situations[row].horizon > 0.0) {
                ambiguity = ambiguity.min(at_last_date.rarity(ambiguities[row]));
            }
            let novelty = match outputs.novelty.as_ref().zip(self.novelty.as_ref()) {
                Some((log_odds, held_out)) => self.rule.novelty(log_odds[row], held_out.rarity(log_odds[row])),
                None => 0.0,
            };
            let distance = outputs.distances.as_ref().zip(self.distance.as_ref());
            let distance = distance.map(|(distances, held_out)| held_out.rarity(distances[row]));
            let of_answer = distance.map_or(ambiguity, |distance| self.rule.with_distance(ambiguity, distance));
            let is_far = self.rule != UncertaintyRule::ConfidenceAndOdds && distance.is_some_and(|rarity| rarity > FAR);
            let is_unfamiliar = is_far || novelty.max(of_answer) > ambiguity;
            let uncertainty = of_answer.max(novelty).min(FAILED_CHECK_UNCERTAINTY - 1.0);
            match outputs.failed_checks[row].worst(&self.tolerances.unwrap_or_default()) {
                Some(failed) => {
                    Doubt { uncertainty: self.after_failure(failed, uncertainty), cause: Some(failed.reason.clone()) }
                }
                None => Doubt { uncertainty, cause: is_unfamiliar.then_some(Reason::Unfamiliar) },
            }
        };
        (0..ambiguities.len()).map(doubt).collect()
    }

    /// The uncertainty of an input that failed a check, and would otherwise have had this one.
    fn after_failure(&self, failed: &FailedCheck, otherwise: f64) -> f64 {
        let severity = (1.0 + failed.excess.min(1e30)).log10();
        match self.tolerances {
            None => FAILED_CHECK_UNCERTAINTY + severity,
            Some(_) if failed.is_gross => GROSS_ERROR_UNCERTAINTY + severity,
            // At a rate below that of the failures, the mildest and least doubtful of them are answered.
            Some(_) => GROSS_ERROR_UNCERTAINTY - (1.0 + severity + otherwise / 10.0).recip(),
        }
    }

    /// The model abstains on inputs whose uncertainty is above this.
    pub(crate) fn threshold(&self, rate: f64) -> Result<f64> {
        let level = 1.0 - rate;
        if level == 1.0 {
            return Ok(f64::INFINITY);
        }
        let ceiling = if self.tolerances.is_some() { GROSS_ERROR_UNCERTAINTY } else { FAILED_CHECK_UNCERTAINTY - 1.5 };
        let quantile = self.uncertainty.threshold(level)? + ROUNDING;
        // With few held-out examples the quantile is infinite, but inputs beyond all of them should still abstain.
        let fallback = (self.uncertainty.highest() + ROUNDING).min(FAILED_CHECK_UNCERTAINTY - 1.5);
        Ok(if quantile.is_finite() { quantile.min(ceiling) } else { fallback })
    }

    /// Whether there are too few held-out examples to keep to this rate.
    pub(crate) fn shortfall(&self, rate: f64) -> Option<Shortfall> {
        self.uncertainty.shortfall(1.0 - rate).filter(|_| rate > 0.0)
    }

    /// Says in words which checks are relaxed.
    pub(crate) fn notes(&self) -> Vec<&'static str> {
        self.tolerances.unwrap_or_default().notes()
    }
}
