//! Early stopping: which of a network's passing weights to keep, and at what temperature.
//!
//! The weights that are kept did best on all held-out rows, so their score on those rows would flatter them. Each scoring
//! part therefore gets its predictions from the step and the temperature that did best on the other parts.

use fseb_decide::{AnyTask, Distributions, SCORING_PARTS, Target};
use fseb_error::{Error, Result};
use fseb_models::Weights;
use fseb_report::LearningCurve;
use fseb_train::Checkpoint;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// The temperatures that are tried are `2^(n/2)` for these `n`: first upward from 1, so that a tie goes to no change, and
/// then downward. The loss has one minimum, so each direction ends once it rises.
const HALF_OCTAVES: [&[i32]; 2] = [&[0, 1, 2, 3, 4, 6, 8], &[-1]];
/// The index of the choice that is made with all held-out rows. It follows those that each leave out one part.
const ALL_PARTS: usize = SCORING_PARTS;

/// The best that a network has been so far.
#[derive(Debug, Clone)]
pub(crate) struct EarlyStopping {
    pub history: History,
    /// The weights of each draw, under the prefixes `0.`, `1.` and so on.
    pub weights: Weights,
    /// The prediction for each held-out row.
    pub predictions: Distributions,
}

/// How the training of one network went. It is part of the checkpoint format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct History {
    pub(crate) curve: Vec<CurvePoint>,
    /// The best choice so far without each scoring part, and then with all of them.
    best: [Choice; SCORING_PARTS + 1],
}

/// A point of a learning curve.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct CurvePoint {
    pub step: usize,
    /// The mean loss of the steps since the point before.
    pub training_loss: f64,
    /// The held-out NLL at the best temperature, or the squared error of a regression.
    #[serde(rename = "held_out_nll")]
    pub held_out_loss: f64,
}

/// A step to stop at, and a temperature for it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub step: usize,
    pub temperature: f64,
    loss: f64,
}

/// What a network says of its held-out rows at one step.
pub(crate) struct Evaluation<'a> {
    pub step: usize,
    pub training_loss: f64,
    /// The outputs of each draw.
    pub draws: Vec<Array2<f32>>,
    pub targets: Vec<Target>,
    pub scoring_parts: &'a [usize],
    /// How much each row counts. One with a gross outlier has no say.
    pub weights: &'a [f64],
}

impl History {
    /// The step and the temperature that the model keeps.
    pub(crate) fn kept(&self) -> Choice {
        self.best[ALL_PARTS]
    }

    /// The temperature of the weights that the model keeps.
    pub fn temperature(&self) -> f64 {
        self.kept().temperature
    }

    /// The history as the report shows it.
    pub fn learning_curve(&self) -> LearningCurve {
        let line = |loss_of: fn(&CurvePoint) -> f64| {
            self.curve.iter().map(|point| (point.step as f64, loss_of(point))).collect()
        };
        let [training, held_out] = [line(|point| point.training_loss), line(|point| point.held_out_loss)];
        LearningCurve { training, held_out, kept_step: self.kept().step as f64 }
    }

    /// Whether the network has been getting worse for so long that it should stop.
    pub(crate) fn is_stale(&self, step: usize, patience: f64) -> bool {
        self.best.iter().all(|best| step as f64 > patience * (best.step + 50) as f64)
    }
}

impl EarlyStopping {
    pub(crate) fn new(held_out_rows: usize, task: &AnyTask) -> Self {
        let nothing_yet = Choice { step: 0, temperature: 1.0, loss: f64::MAX };
        Self {
            history: History { curve: Vec::new(), best: [nothing_yet; SCORING_PARTS + 1] },
            weights: Weights::default(),
            predictions: Distributions::zeros((held_out_rows, task.outputs())),
        }
    }

    /// Takes in an evaluation, and returns whether the weights of its step are the best so far.
    pub(crate) fn observe(&mut self, task: &AnyTask, evaluation: &Evaluation) -> bool {
        let Evaluation { step, training_loss, scoring_parts, .. } = *evaluation;
        let directions = if task.has_temperature() { &HALF_OCTAVES } else { &[&[0][..]][..] };
        let mut lowest = [f64::MAX; SCORING_PARTS + 1];
        for &direction in directions {
            for &half_octaves in direction {
                let temperature = (f64::from(half_octaves) / 2.0).exp2();
                // Outputs that are not finite are never the best. The next step of training reports the divergence.
                let Ok(distributions) = task.mixture(&evaluation.draws, temperature) else { break };
                let losses = losses_without_each_part(&distributions, evaluation);
                if losses.iter().zip(lowest).all(|(&loss, lowest)| loss >= lowest) {
                    break;
                }
                for (part, loss) in losses.into_iter().enumerate() {
                    lowest[part] = lowest[part].min(loss);
                    self.consider(part, Choice { step, temperature, loss }, &distributions, scoring_parts);
                }
            }
        }
        let held_out_loss = lowest[ALL_PARTS] / scoring_parts.len() as f64;
        self.history.curve.push(CurvePoint { step, training_loss, held_out_loss });
        self.history.kept().step == step
    }

    /// Makes this the choice for one scoring part, if the other parts find it better than the one so far.
    fn consider(&mut self, part: usize, choice: Choice, distributions: &Distributions, scoring_parts: &[usize]) {
        let best = &mut self.history.best[part];
        if choice.loss < best.loss || choice.loss == best.loss && choice.step > best.step {
            *best = choice;
            for row in (0..scoring_parts.len()).filter(|&row| scoring_parts[row] == part) {
                self.predictions.row_mut(row).assign(&distributions.row(row));
            }
        }
    }

    pub(crate) fn attach_to(&self, checkpoint: &mut Checkpoint) -> Result<()> {
        checkpoint.attach("record", serde_json::to_vec(&self.history)?);
        checkpoint.attach("weights", self.weights.to_safetensors().map_err(Error::other)?);
        checkpoint.attach("predictions", self.predictions.iter().flat_map(|value| value.to_le_bytes()).collect());
        Ok(())
    }

    /// Reads what [`attach_to`](Self::attach_to) wrote, in a run with the same held-out rows as this one.
    pub(crate) fn restored_from(&self, checkpoint: &Checkpoint) -> Result<Self> {
        let of_another_training = || Error::Unfit("the checkpoint is of another training".into());
        let attached = |name| checkpoint.attached(name).ok_or_else(of_another_training);
        let (values, _) = attached("predictions")?.as_chunks();
        let values = values.iter().copied().map(f64::from_le_bytes).collect();
        Ok(Self {
            history: serde_json::from_slice(attached("record")?)?,
            weights: Weights::from_safetensors(attached("weights")?).map_err(Error::other)?,
            predictions: Array2::from_shape_vec(self.predictions.dim(), values).map_err(|_| of_another_training())?,
        })
    }
}

/// Sums the loss of the rows outside each scoring part, and then that of all rows.
fn losses_without_each_part(distributions: &Distributions, evaluation: &Evaluation) -> [f64; SCORING_PARTS + 1] {
    let mut sums = [0.0; SCORING_PARTS + 1];
    for (row, distribution) in distributions.outer_iter().enumerate().filter(|&(row, _)| evaluation.weights[row] > 0.0)
    {
        let loss = evaluation.weights[row] * evaluation.targets[row].held_out_loss(distribution).min(1e9);
        for (left_out, sum) in sums.iter_mut().enumerate() {
            if left_out != evaluation.scoring_parts[row] {
                *sum += loss;
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_row_is_predicted_at_the_step_that_the_other_rows_chose() {
        let task = AnyTask::detection();
        let mut stopping = EarlyStopping::new(2, &task);
        // Both rows are of class 1. Step 1 is right about the first row alone, and step 2 about the second alone.
        for (step, logits) in [(1, array![[0.0, 2.0], [1.0, 0.0]]), (2, array![[1.0, 0.0], [0.0, 3.0]])] {
            let targets = vec![Target::Class(1); 2];
            let evaluation = Evaluation {
                step,
                training_loss: 0.0,
                draws: vec![logits],
                targets,
                scoring_parts: &[0, 1],
                weights: &[1.0; 2],
            };
            assert!(stopping.observe(&task, &evaluation));
        }
        assert!(stopping.predictions.column(1).iter().all(|&right| right < 0.5), "{}", stopping.predictions);
    }
}
