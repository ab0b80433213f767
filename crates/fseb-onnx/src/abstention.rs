//! The uncertainty of each row, and whether the policy abstains on it.

use std::f64::consts::LN_10;

use fseb_decide::UncertaintyRule;
use fseb_decide::resolved::{Doubts, FAILED_CHECK_UNCERTAINTY, GROSS_ERROR_UNCERTAINTY};
use fseb_metrics::HeldOutScores;

use crate::checks::{Checks, Failure};
use crate::graph::Value;

#[derive(Clone, Copy)]
pub(crate) struct Abstention<'g> {
    pub uncertainty: Value<'g>,
    pub abstains: Value<'g>,
    /// Whether it abstains because of the input itself, and not because of the answer.
    pub is_unfamiliar: Value<'g>,
}

impl<'g> Abstention<'g> {
    /// Takes the [`rarity`] of each answer's ambiguity, and the log-odds of any detector.
    pub(crate) fn of(doubts: &Doubts, ambiguity: Value<'g>, log_odds: Option<Value<'g>>, checks: &Checks<'g>) -> Self {
        let novelty = match log_odds.zip(doubts.novelty) {
            Some((log_odds, held_out)) => novelty(doubts.rule, log_odds, rarity(log_odds, held_out)),
            None => ambiguity.zeros(),
        };
        let usual = ambiguity.max(novelty).min(FAILED_CHECK_UNCERTAINTY - 1.0);
        let Failure { exists: has_failed, is_gross, excess } = checks.worst(doubts.tolerances.unwrap_or_default());
        let severity = (1.0 + excess.min(1e30)).log10();
        let after_failure = match doubts.tolerances {
            None => severity + FAILED_CHECK_UNCERTAINTY,
            Some(_) => is_gross.select(severity, -1.0 / (1.0 + severity + usual / 10.0)) + GROSS_ERROR_UNCERTAINTY,
        };
        let uncertainty = has_failed.select(after_failure, usual);
        let abstains = uncertainty.above(doubts.threshold);
        Self { uncertainty, abstains, is_unfamiliar: abstains & (has_failed | novelty.above(ambiguity)) }
    }

    /// Abstains on these rows at any rate.
    pub(crate) fn declining(self, rows: Value<'g>) -> Self {
        Self {
            uncertainty: rows.select(self.uncertainty.max(GROSS_ERROR_UNCERTAINTY), self.uncertainty),
            abstains: self.abstains | rows,
            is_unfamiliar: self.is_unfamiliar | rows,
        }
    }

    /// Takes these `rows` from the `other`.
    pub(crate) fn replacing(self, rows: Value<'g>, other: Self) -> Self {
        Self {
            uncertainty: rows.select(other.uncertainty, self.uncertainty),
            abstains: rows.select_boolean(other.abstains, self.abstains),
            is_unfamiliar: rows.select_boolean(other.is_unfamiliar, self.is_unfamiliar),
        }
    }
}

fn novelty<'g>(rule: UncertaintyRule, log_odds: Value<'g>, rarity: Value<'g>) -> Value<'g> {
    match rule {
        UncertaintyRule::EntropyAndRank | UncertaintyRule::DistanceAndEntropy => {
            rarity - 0.5 + log_odds.max(0.0) / LN_10
        }
        UncertaintyRule::ConfidenceAndOdds => (rarity - 0.1).min(1.0) + 0.5 * log_odds / LN_10,
    }
}

/// Does as `HeldOutScores::rarity`.
pub(crate) fn rarity<'g>(score: Value<'g>, held_out: &HeldOutScores) -> Value<'g> {
    let (scores, highest) = (held_out.scores(), held_out.highest());
    let score = tied_with_repeats(score, scores);
    let count = scores.len() as f64;
    let spread = Some(highest - scores[scores.len() / 2]).filter(|&spread| spread > 0.0).unwrap_or(1.0);
    let past_highest = count.log10() + 1.0 - 1.0 / (1.0 + (1.0 + (score - highest).max(0.0) / spread).log10());

    let below = score.rank_among(scores);
    // This is the table of the search, so it is stored once.
    let table = score.graph.vector(scores.iter().copied().chain([f64::INFINITY]));
    let [previous, next] = [(below - 1.0).max(0.0), below].map(|index| table.look_up(index));
    let short_of = below.equals(0.0).select(0.0, (next - score) / (next - previous));
    below.equals(count).select(past_highest, (count / (count - below + short_of)).log10())
}

/// Lowers each score to the lowest that it ties with, among the held-out `scores` that repeat.
fn tied_with_repeats<'g>(score: Value<'g>, scores: &[f64]) -> Value<'g> {
    let repeats: Vec<_> = scores.chunk_by(|a, b| a == b).filter(|run| run.len() > 1).map(|run| run[0]).collect();
    if repeats.is_empty() {
        return score;
    }
    let first = (score - score.unary("Abs") * HeldOutScores::TIE).rank_among(&repeats);
    score.min(score.graph.vector(repeats.into_iter().chain([f64::INFINITY])).look_up(first))
}
