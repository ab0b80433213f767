//! A decider under one policy, as plain numbers, for a program that computes its answers by other means.
//!
//! Every threshold has been looked up, so what is left is arithmetic. `docs/model-format.md` has the formulas.

use fseb_metrics::{Costs, HeldOutScores};

use crate::any_task::AnyCalibrator;
use crate::calibrated::Branch;
pub use crate::calibration::abstention::GROSS_ERROR_UNCERTAINTY;
pub use crate::checks::Tolerances;
use crate::decider::Decider;
use crate::error::{Error, Result};
use crate::later::horizons::{Band, Later};
pub use crate::later::trend::Trend;
pub use crate::numbers::calibration::Blend;
use crate::policy::Policy;
pub use crate::prediction::FAILED_CHECK_UNCERTAINTY;
use crate::rule::{BranchRules, Rule};
use crate::uncertainty_rule::UncertaintyRule;

/// All that lies between the networks of a table and its answers, but for conformal sets.
#[derive(Debug, Clone)]
pub struct Resolved<'a> {
    /// This is for every input that has no new key.
    pub usual: ResolvedBranch<'a>,
    /// There is none if the scores depend on no key.
    pub new_keys: Option<ResolvedBranch<'a>>,
    /// Whether every input with a new key is declined.
    pub declines_new_keys: bool,
}

/// The calibration of one predictor.
#[derive(Debug, Clone)]
pub struct ResolvedBranch<'a> {
    /// How its distributions become answers.
    pub answers: Answers,
    /// When the policy abstains.
    pub doubts: Doubts<'a>,
    /// What the decision changes.
    pub rule: ResolvedRule<'a>,
    /// There is none if the scores do not depend on a date.
    pub later: Option<ResolvedLater<'a>>,
}

/// How distributions become answers.
#[derive(Debug, Clone)]
pub enum Answers {
    /// The temperature of classes.
    Classes(f64),
    /// A number that has bins.
    Binned(Box<Binned>),
    /// A number in a model of format 1.
    Gaussian(Gaussian),
}

/// The calibration of a number that has bins.
#[derive(Debug, Clone)]
pub struct Binned {
    /// How much the bins count beside the Gaussian.
    pub blend: Blend,
    /// Each calibrated quantile is the blend's at this normal score.
    pub normal_scores: [f64; 25],
    /// Every interval reaches at least this normal score on either side.
    pub reach: f64,
    /// The least prediction of each fifth of the held-out rows, and the least reach from there on.
    pub fifths: Vec<[f64; 2]>,
}

/// The calibration of a Gaussian, in standardised units.
#[derive(Debug, Clone, Copy)]
pub struct Gaussian {
    /// A variance `v` becomes `scale·v + floor`.
    pub scale: f64,
    /// See [`scale`](Self::scale).
    pub floor: f64,
    /// An interval reaches this many standard deviations on either side.
    pub reach: f64,
}

/// What the uncertainty is measured against.
#[derive(Debug, Clone, Copy)]
pub struct Doubts<'a> {
    /// How it is measured.
    pub rule: UncertaintyRule,
    /// The ambiguities of the held-out examples.
    pub ambiguity: &'a HeldOutScores,
    /// Their novelties, if there is a detector.
    pub novelty: Option<&'a HeldOutScores>,
    /// A model of format 1 has none, and ranks failed checks by their excess alone.
    pub tolerances: Option<Tolerances>,
    /// The policy abstains above this uncertainty.
    pub threshold: f64,
}

/// A decision.
#[derive(Debug, Clone, Copy)]
pub struct ResolvedRule<'a> {
    /// How many times as common as in training each class now is. There are none without a base rate.
    pub factors: &'a [f64],
    /// With these, the answer is the cheapest class.
    pub costs: Option<&'a Costs>,
    /// This class is the answer wherever its probability is at least this, and nowhere else.
    pub flagging: Option<(usize, f32)>,
    /// Whether a familiar input that is flagged is always answered.
    pub answers_flagged: bool,
    /// The expected cost and the chance of an error above which a familiar input is declined. They overrule the policy.
    pub limits: Option<[f64; 2]>,
    /// The chance of an error in a number is that of a miss by more than this.
    pub tolerance: f64,
}

/// What changes past the last date.
#[derive(Debug, Clone)]
pub struct ResolvedLater<'a> {
    /// An input with a longer horizon is declined.
    pub longest_horizon: f64,
    /// This moves a number.
    pub trend: Trend,
    /// These are in the order of their horizons.
    pub bands: Vec<ResolvedBand>,
    /// An ambiguity is also ordinary if it is so among these.
    pub ambiguities: Option<&'a HeldOutScores>,
    /// The decision for later inputs.
    pub rule: ResolvedRule<'a>,
}

/// What the forecasts of some horizons showed.
#[derive(Debug, Clone, Copy)]
pub struct ResolvedBand {
    /// Their mean horizon.
    pub horizon: f64,
    /// Their longest.
    pub end: f64,
    /// What the variance of a number grows by, as a multiple of its own.
    pub growth: f64,
    /// The temperature of classes.
    pub temperature: Option<f64>,
}

impl Decider {
    /// Resolves a decider of classes or of a number, whose distributions come from fseb's own networks. The distances from
    /// training examples, which only text and photos have, are left out.
    pub fn resolve(&self, policy: &Policy) -> Result<Resolved<'_>> {
        policy.check()?;
        let new_keys = self.calibrated().new_keys.as_ref();
        let abstains = self.rule().underlying(policy).abstain_rate > 0.0;
        Ok(Resolved {
            usual: resolve_branch(&self.calibrated().usual, &self.rules[0], policy)?,
            new_keys: new_keys.map(|new| resolve_branch(&new.branch, &self.rules[1], policy)).transpose()?,
            declines_new_keys: abstains && new_keys.is_some_and(|new| !new.is_tested()),
        })
    }
}

fn resolve_branch<'a>(branch: &'a Branch, rules: &'a BranchRules, policy: &Policy) -> Result<ResolvedBranch<'a>> {
    let underlying = rules.within.underlying(policy);
    let abstention = &branch.calibration.abstention;
    let doubts = Doubts {
        rule: abstention.rule,
        ambiguity: &abstention.ambiguity,
        novelty: abstention.novelty.as_ref(),
        tolerances: abstention.tolerances,
        threshold: abstention.threshold(underlying.abstain_rate)?,
    };
    let answers = resolve_answers(&branch.calibration.answers, underlying.coverage)?;
    let width_factor = match &branch.calibration.answers {
        AnyCalibrator::Numbers(numbers) => numbers.narrowing.sqrt(),
        _ => 1.0,
    };
    let rule = resolve_rule(&rules.within, policy, width_factor);
    let resolve_later = |later: &'a Later| ResolvedLater {
        longest_horizon: if underlying.abstain_rate > 0.0 { later.tested } else { f64::INFINITY },
        trend: later.trend,
        bands: later.bands.iter().map(resolve_band).collect(),
        ambiguities: later.ambiguities.as_ref(),
        rule: rules.later.as_ref().map_or(rule, |for_later| resolve_rule(for_later, policy, 1.0)),
    };
    Ok(ResolvedBranch { answers, doubts, rule, later: branch.later.as_ref().map(resolve_later) })
}

fn resolve_answers(calibrator: &AnyCalibrator, coverage: f64) -> Result<Answers> {
    Ok(match calibrator {
        AnyCalibrator::Classes(classes) if classes.scaling.is_none() => Answers::Classes(classes.temperature),
        AnyCalibrator::Numbers(numbers) => Answers::Binned(Box::new(Binned {
            blend: numbers.blend,
            normal_scores: numbers.narrowed_scores(),
            reach: numbers.overall_reach(coverage)?,
            fifths: numbers.fifths.iter().map(|fifth| [fifth.least_mean, fifth.least_reach(coverage)]).collect(),
        })),
        AnyCalibrator::Gaussian(gaussian) => Answers::Gaussian(Gaussian {
            scale: gaussian.scale,
            floor: gaussian.floor,
            reach: gaussian.reach(coverage)?,
        }),
        _ => return Err(Error::OtherTask),
    })
}

fn resolve_rule<'a>(rule: &'a Rule, policy: &Policy, width_factor: f64) -> ResolvedRule<'a> {
    ResolvedRule {
        factors: &rule.factors,
        costs: rule.costs.as_ref(),
        flagging: rule.flagging,
        answers_flagged: !rule.decision.replaces_rate(),
        limits: rule.limits(policy).map(|limits| [limits.cost, limits.risk]),
        tolerance: width_factor * rule.decision.tolerance.unwrap_or_default(),
    }
}

fn resolve_band(&Band { horizon, end, growth, ref calibrator }: &Band) -> ResolvedBand {
    let temperature = match calibrator {
        Some(AnyCalibrator::Classes(classes)) => Some(classes.temperature),
        _ => None,
    };
    ResolvedBand { horizon, end, growth, temperature }
}
