//! Choosing the neighbours that a model keeps, and measuring held-out examples against them.

use fseb_baselines::Mahalanobis;
use fseb_decide::SCORING_PARTS;
use fseb_error::{Error, Result};
use fseb_folds::FoldTrainer;
use fseb_predict::{ClassMeans, Neighbours};
use fseb_prepare::SplitPlan;
use ndarray::{Array1, ArrayView2, Axis};

/// A model keeps the features of at most this many examples, which bounds its size and the time of a prediction.
const MOST_NEIGHBOURS: usize = 16_000;
/// The covariance within the classes gains this many times its mean eigenvalue, since there are often fewer examples than features.
const RIDGE: f64 = 10.0;

pub(crate) struct TrainingNeighbours {
    pub neighbours: Neighbours,
    /// The row of each neighbour.
    pub rows: Vec<usize>,
    group_of_row: Vec<usize>,
    /// For each scoring part, the class means of the rows outside it. It is empty if the model has none.
    means_of_parts: Vec<ClassMeans>,
    part_of_row: Vec<usize>,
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
            means_of_parts: Vec::new(),
            part_of_row: trainer.plan.scoring_parts.clone(),
        }
    }

    /// Makes the distance that from the nearest class mean, given the features and the class of every row.
    pub(crate) fn with_class_means(
        mut self,
        features: ArrayView2<f32>,
        classes: &[usize],
        plan: &SplitPlan,
    ) -> Result<Self> {
        let directions = self.neighbours.directions_of(features);
        let fit = |rows: &[usize]| -> Result<ClassMeans> {
            let labels: Vec<_> = rows.iter().map(|&row| classes[row]).collect();
            let fitted =
                Mahalanobis::fit(directions.select(Axis(0), rows).view(), &labels, RIDGE).map_err(Error::other)?;
            let (whitener, means) = fitted.whitener_and_means();
            Ok(ClassMeans { whitener: whitener.mapv(|value| value as f32), means: means.mapv(|value| value as f32) })
        };
        let of_all = fit(plan.training())?;
        let of_part = |part| match &plan.training_outside(part)[..] {
            rows if rows.len() == plan.training().len() => Ok(of_all.clone()),
            rows => fit(rows),
        };
        let of_parts = (0..SCORING_PARTS).map(of_part).collect::<Result<Vec<_>>>()?;
        self.neighbours.class_means = Some(of_all);
        Ok(Self { means_of_parts: of_parts, ..self })
    }

    /// Measures features that belong to these rows, or were made from them. A row's own group does not count, since a new
    /// example will have none.
    pub(crate) fn distances_in_place_of(&self, rows: &[usize], features: ArrayView2<f32>) -> Result<Vec<f64>> {
        if !self.means_of_parts.is_empty() {
            let directions = self.neighbours.directions_of(features);
            let distance =
                |(&row, direction): (&usize, _)| self.means_of_parts[self.part_of_row[row]].distance(direction);
            return Ok(rows.iter().zip(directions.outer_iter()).map(distance).collect());
        }
        let is_stranger =
            |index: usize, neighbour: usize| self.group_of_row[rows[index]] != self.group_of_row[self.rows[neighbour]];
        self.neighbours.distances_among(features, is_stranger)
    }
}
