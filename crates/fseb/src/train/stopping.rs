//! Which of a network's passing weights to keep, and at what temperature.
//!
//! The weights that are kept did best on all held-out rows, so their score on those rows would flatter them. Each part
//! of the rows therefore gets its predictions from the step and the temperature that did best on the other parts.

use fseb_models::Weights;
use fseb_train::Checkpoint;
use ndarray::{Array2, ArrayView1};
use serde::{Deserialize, Serialize};

use super::plan::PARTS;
use crate::task::{Pooled, Task};
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub(super) struct Stopping {
    pub record: Record,
    /// Those of each draw, under the prefixes `0.`, `1.` and so on.
    pub weights: Weights,
    /// Of the held-out rows.
    pub predictions: Pooled,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub curve: Vec<Point>,
    /// The best so far without each part, and then with all.
    best: [Best; PARTS + 1],
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Point {
    pub step: usize,
    /// The mean since the point before.
    pub training_loss: f64,
    /// At the best temperature.
    pub held_out_nll: f64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Best {
    pub step: usize,
    pub temperature: f64,
    loss: f64,
}

/// The NLL of one row.
pub(super) fn nll(task: &Task, pooled: ArrayView1<f64>, target: f32) -> f64 {
    match task {
        Task::Classify { .. } => -pooled[target as usize].ln(),
        Task::Regress { .. } => {
            ((pooled[0] - f64::from(target)).powi(2) / pooled[1] + (std::f64::consts::TAU * pooled[1]).ln()) / 2.0
        }
    }
}

impl Record {
    pub(super) fn kept(&self) -> Best {
        self.best[PARTS]
    }

    /// Whether the network has long been getting worse.
    pub(super) fn is_stale(&self, step: usize) -> bool {
        self.best.iter().all(|best| step > 4 * best.step + 200)
    }
}

impl Stopping {
    pub(super) fn new(rows: usize, task: &Task) -> Self {
        let record =
            Record { curve: Vec::new(), best: [Best { step: 0, temperature: 1.0, loss: f64::MAX }; PARTS + 1] };
        Self { record, weights: Weights::default(), predictions: Pooled::zeros((rows, task.outputs())) }
    }

    /// Takes in the outputs of each draw on the held-out rows, and returns whether these weights are to be kept.
    pub(super) fn observe(
        &mut self,
        task: &Task,
        draws: &[Array2<f32>],
        held: &[(f32, usize)],
        step: usize,
        training_loss: f64,
    ) -> bool {
        let mut held_out_nll = f64::MAX;
        // From 1 upward first, so that a tie goes to no change.
        for temperature in [0, 1, 2, 3, 4, 6, 8, -1].map(|half_octaves| (f64::from(half_octaves) / 2.0).exp2()) {
            let (pooled, mut sums) = (task.pool(draws, temperature), [0.0; PARTS + 1]);
            for (row, &(target, part)) in pooled.outer_iter().zip(held) {
                let nll = nll(task, row, target).min(1e9);
                sums.iter_mut().enumerate().filter(|(index, _)| *index != part).for_each(|(_, sum)| *sum += nll);
            }
            held_out_nll = held_out_nll.min(sums[PARTS] / held.len() as f64);
            for (part, (best, loss)) in self.record.best.iter_mut().zip(sums).enumerate() {
                if loss < best.loss || loss == best.loss && step > best.step {
                    *best = Best { step, temperature, loss };
                    for (row, _) in held.iter().enumerate().filter(|(_, held)| held.1 == part) {
                        self.predictions.row_mut(row).assign(&pooled.row(row));
                    }
                }
            }
        }
        self.record.curve.push(Point { step, training_loss, held_out_nll });
        self.record.kept().step == step
    }

    pub(super) fn attach_to(&self, checkpoint: &mut Checkpoint) -> Result<()> {
        checkpoint.attach("record", serde_json::to_vec(&self.record)?);
        checkpoint.attach("weights", self.weights.to_safetensors()?);
        checkpoint.attach("predictions", self.predictions.iter().flat_map(|value| value.to_le_bytes()).collect());
        Ok(())
    }

    /// What was attached by a run with the same held-out rows as this.
    pub(super) fn restored(&self, checkpoint: &Checkpoint) -> Result<Self> {
        let foreign = || Error::Unfit("the checkpoint is of another training".into());
        let attached = |name| checkpoint.attached(name).ok_or_else(foreign);
        let predictions = attached("predictions")?.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
        Ok(Self {
            record: serde_json::from_slice(attached("record")?)?,
            weights: Weights::from_safetensors(attached("weights")?)?,
            predictions: Pooled::from_shape_vec(self.predictions.dim(), predictions).map_err(|_| foreign())?,
        })
    }
}
