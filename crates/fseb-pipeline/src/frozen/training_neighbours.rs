//! Choosing the neighbours that a model keeps, and measuring held-out examples against them.

use fseb_error::Result;
use fseb_folds::FoldTrainer;
use fseb_predict::Neighbours;
use ndarray::{Array1, ArrayView2, Axis};

/// A model keeps the features of at most this many examples, which bounds its size and the time of a prediction.
const MOST_NEIGHBOURS: usize = 16_000;

pub(crate) struct TrainingNeighbours {
    pub neighbours: Neighbours,
    /// The row of each neighbour.
    pub rows: Vec<usize>,
    group_of_row: Vec<usize>,
}

impl TrainingNeighbours {
    /// Keeps an even sample of the plan's training rows.
    pub(crate) fn new(features: ArrayView2<f32>, origin: Array1<f32>, trainer: &FoldTrainer) -> Self {
        let training = trainer.plan.training();
        let count = training.len().min(MOST_NEIGHBOURS);
        let rows: Vec<_> = (0..count).map(|index| training[index * training.len() / count]).collect();
        let device = trainer.device.clone().without_autodiff();
        Self {
            neighbours: Neighbours::new(features.select(Axis(0), &rows).view(), origin, &device),
            rows,
            group_of_row: trainer.plan.groups.clone(),
        }
    }

    /// Measures features that belong to these rows, or were made from them. A row's own group does not count, since a new
    /// example will have none.
    pub(crate) fn distances_in_place_of(&self, rows: &[usize], features: ArrayView2<f32>) -> Result<Vec<f64>> {
        let is_stranger =
            |index: usize, neighbour: usize| self.group_of_row[rows[index]] != self.group_of_row[self.rows[neighbour]];
        self.neighbours.distances_among(features, is_stranger)
    }
}
