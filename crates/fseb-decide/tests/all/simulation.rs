//! Made-up models whose faults are known, and deciders that are calibrated on them as a training does.

use fseb_decide::{
    AnyTask, CrossFit, Decider, Example, HeldOut, HeldOutLabel, InputRecord, Numbers, Policy, Prediction, Record,
    SCORING_PARTS, Scores, Truth, Uncalibrated, UncertaintyRule,
};
use fseb_metrics::Sampled;
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

pub(crate) const SEEDS: u64 = 200;
/// The share of the examples that each class has.
pub(crate) const SHARES: [f64; 3] = [0.6, 0.3, 0.1];
/// The classifier's logits are this many times as large as they should be.
pub(crate) const OVERCONFIDENCE: f64 = 2.5;

/// The outputs of a model for some examples, and their truths.
pub(crate) struct Sample<T = f64> {
    pub outputs: Uncalibrated,
    pub truths: Vec<T>,
}

pub(crate) struct Simulation(ChaCha8Rng);

impl Simulation {
    pub(crate) fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub(crate) fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    pub(crate) fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    /// An overconfident classifier of [`three_classes`], with a detector that sees nothing but noise. Each class has a unit
    /// Gaussian feature that its own examples raise by `separation`, so the true posterior is known.
    pub(crate) fn classifier(&mut self, rows: usize, separation: f64) -> Sample {
        let mut logits = Array2::zeros((rows, SHARES.len()));
        let mut truths = Vec::new();
        for mut row in logits.outer_iter_mut() {
            let level: f64 = self.0.random();
            let truth = usize::from(level > SHARES[0]) + usize::from(level > SHARES[0] + SHARES[1]);
            for (class, logit) in row.indexed_iter_mut() {
                let feature = self.normal() + if class == truth { separation } else { 0.0 };
                *logit = (OVERCONFIDENCE * (SHARES[class].ln() + separation * feature)) as f32;
            }
            truths.push(truth as f64);
        }
        let mut outputs = Uncalibrated::new(three_classes().mixture(&[logits], 1.0).unwrap());
        outputs.novelty = Some((0..rows).map(|_| self.normal() - 2.0).collect());
        Sample { outputs, truths }
    }

    /// A regression that knows the mean of each row and how its spread varies, but takes that spread for half its size. The
    /// noise is `noise` of a standard normal value, and must have a mean of 0.
    pub(crate) fn regression(&mut self, task: &AnyTask, rows: usize, noise: fn(f64) -> f64) -> Sample {
        let AnyTask::Regress(Numbers { mean: centre, std: unit, .. }) = *task else { panic!("it needs a regression") };
        let mut outputs = Array2::zeros((rows, task.outputs()));
        let mut truths = Vec::new();
        for mut row in outputs.outer_iter_mut() {
            let mean = 50.0 + 10.0 * self.normal();
            let spread = 2.0 * (0.5 * self.normal()).exp();
            row[0] = ((mean - centre) / unit) as f32;
            row[1] = (2.0 * (spread / 2.0 / unit).ln()) as f32;
            truths.push(mean + spread * noise(self.normal()));
        }
        Sample { outputs: Uncalibrated::new(task.mixture(&[outputs], 1.0).unwrap()), truths }
    }

    /// The task of the [`regression`](Self::regression).
    pub(crate) fn numbers(&mut self) -> AnyTask {
        let training: Vec<_> = (0..100).map(|_| 50.0 + 10.0 * self.normal()).collect();
        AnyTask::Regress(Numbers::of(&training).unwrap())
    }
}

pub(crate) fn three_classes() -> AnyTask {
    AnyTask::classify(["common", "usual", "rare"].map(String::from).into())
}

impl<T: Into<Truth> + Copy> Sample<T> {
    /// Takes these for the held-out examples of a model. It also returns their own predictions.
    pub(crate) fn calibrate(&self, task: &AnyTask) -> (Decider, HeldOut) {
        self.calibrate_sampled(task, &Sampled::independent(self.truths.len()))
    }

    /// The same for examples that have these groups and weights.
    pub(crate) fn calibrate_sampled(&self, task: &AnyTask, sampled: &[Sampled]) -> (Decider, HeldOut) {
        let label = |(row, &truth): (&Sampled, _)| HeldOutLabel {
            weight: row.weight,
            ..HeldOutLabel::new(truth, row.group % SCORING_PARTS)
        };
        let labels: Vec<_> = sampled.iter().zip(&self.truths).map(label).collect();
        let fit = CrossFit::new(task, &self.outputs, &labels, UncertaintyRule::ConfidenceAndOdds).unwrap();
        let held_out =
            HeldOut::new(fit.predict(&self.outputs, &labels, &Policy::default()).unwrap(), self.truths.clone());

        let examples = (1..=labels.len()).map(Example::Row).collect();
        let record = Record::new(examples, &held_out, InputRecord::default()).unwrap().with_sampling(sampled);
        (Decider::new(task.clone(), fit.of_model, Some(record)).unwrap(), held_out)
    }

    /// The examples of these indices.
    pub(crate) fn select(&self, indices: &[usize]) -> Self {
        Self {
            outputs: self.outputs.select(indices),
            truths: indices.iter().map(|&index| self.truths[index]).collect(),
        }
    }

    pub(crate) fn predicted_by(&self, decider: &Decider, policy: &Policy) -> Vec<Prediction> {
        decider.predict(&self.outputs, policy).unwrap()
    }

    pub(crate) fn scored_by(&self, decider: &Decider, policy: &Policy) -> Scores {
        decider.score(self.predicted_by(decider, policy).iter().zip(self.truths.iter().copied())).unwrap()
    }
}

/// The mean, over all seeds, of each figure that a trial returns.
pub(crate) fn means_over_seeds<const N: usize>(trial: impl Fn(&mut Simulation) -> [f64; N]) -> [f64; N] {
    let mut means = [0.0; N];
    for seed in 0..SEEDS {
        for (mean, figure) in means.iter_mut().zip(trial(&mut Simulation::new(seed))) {
            *mean += figure / SEEDS as f64;
        }
    }
    means
}

#[track_caller]
pub(crate) fn assert_within(found: f64, expected: std::ops::Range<f64>, what: &str) {
    assert!(expected.contains(&found), "{what} is {found}, and not within {expected:?}");
}
