//! The features of training examples, and how far a new example is from the nearest of them.
//!
//! A classifier can be sure of an input that is like nothing it has seen. The distance finds such inputs.

use burn::module::Param;
use burn::nn::Linear;
use burn::tensor::{Device, Tensor};
use fseb_cpu::Dense;
use fseb_data::unit_rows;
use fseb_error::{Error, Result};
use fseb_models::Weights;
use fseb_network::{Input, to_host};
use ndarray::{Array1, Array2, ArrayView2, Axis, Ix1, Ix2, s};

use crate::class_means::ClassMeans;

/// The names of its tensors in a saved model begin with this.
pub(crate) const NEIGHBOURS_PREFIX: &str = "neighbours.";
const DIRECTIONS: &str = "neighbours.directions";
/// About this many similarities are computed at once.
const SIMILARITIES_AT_ONCE: usize = 1 << 21;
/// Rows are compared in multiples of this, since WebAssembly loads a part of a vector several times as slowly as a whole one.
const VECTOR_LANES: usize = 4;

/// The features of some training examples, on a device.
pub struct Neighbours {
    /// Directions are measured from this point, which is the mean of the training features.
    origin: Array1<f32>,
    /// The direction of each example, at unit length.
    directions: Tensor<2>,
    /// If there are any, the distance is measured from them, and the examples serve only to explain.
    pub class_means: Option<ClassMeans>,
}

impl Neighbours {
    /// Keeps these examples, whose directions are measured from `origin`.
    pub fn new(features: ArrayView2<f32>, origin: Array1<f32>, device: &Device) -> Self {
        let directions = Tensor::<2>::upload(&unit_rows(&features - &origin), device);
        Self { origin, directions, class_means: None }
    }

    /// The direction of each row from the origin, at unit length.
    pub fn directions_of(&self, features: ArrayView2<f32>) -> Array2<f32> {
        unit_rows(&features - &self.origin)
    }

    /// Finds the neighbours among a model's weights, if it has any. They must have `width` features.
    pub(crate) fn load(weights: &Weights, width: usize, device: &Device) -> Result<Option<Self>> {
        let Some(directions) = weights.get(DIRECTIONS) else { return Ok(None) };
        let directions = directions.into_dimensionality::<Ix2>().ok();
        let origin = weights.get("neighbours.origin").and_then(|origin| origin.into_dimensionality::<Ix1>().ok());
        match directions.zip(origin) {
            Some((directions, origin))
                if directions.nrows() > 0 && [directions.ncols(), origin.len()] == [width; 2] =>
            {
                let directions = Tensor::<2>::upload(&directions.to_owned(), device);
                Ok(Some(Self { origin: origin.to_owned(), directions, class_means: ClassMeans::load(weights, width)? }))
            }
            _ => Err(Error::Unfit("the model's neighbours do not have the features of its encoder".into())),
        }
    }

    /// Adds their tensors to the weights of a whole model.
    pub fn add_weights_to(&self, weights: &mut Weights) -> Result<()> {
        weights.insert("neighbours.origin", self.origin.clone().into_dyn());
        weights.insert(DIRECTIONS, to_host(self.directions.clone()).map_err(Error::other)?.into_dyn());
        self.class_means.iter().for_each(|means| means.add_weights_to(weights));
        Ok(())
    }

    /// The distance of each row from the nearest class mean, or else one minus its cosine similarity to the nearest example.
    pub(crate) fn distances(&self, features: ArrayView2<f32>) -> Result<Vec<f64>> {
        let Some(means) = &self.class_means else { return self.distances_among(features, |_, _| true) };
        Ok(self.directions_of(features).outer_iter().map(|direction| means.distance(direction)).collect())
    }

    /// Takes the features of training examples out of a model's weights, unless its distances need them. It returns the
    /// number of examples that are left.
    pub(crate) fn leave_out_examples(weights: &mut Weights, uses_distances: bool) -> usize {
        let Some(&[count, width]) = weights.get(DIRECTIONS).as_ref().map(|directions| directions.shape()) else {
            return 0;
        };
        if uses_distances && !ClassMeans::are_among(weights) {
            return count;
        }
        // One example without a direction keeps the shape that a model must have.
        weights.insert(DIRECTIONS, Array2::zeros((1, width)).into_dyn());
        0
    }

    /// Measures the distance of each row from its nearest neighbour. `counts` is given a row and a neighbour, and says whether that pair
    /// counts. A row at the origin, such as an empty text, has no direction and a distance of 0.
    pub fn distances_among(
        &self,
        features: ArrayView2<f32>,
        counts: impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<f64>> {
        let mut highest = vec![-1.0; features.nrows()];
        self.compare(features, |row, neighbour, similarity| {
            if similarity > highest[row] && counts(row, neighbour) {
                highest[row] = similarity;
            }
        })?;
        let distance = |(row, highest)| if row == self.origin { 0.0 } else { 1.0 - f64::from(highest) };
        Ok(features.outer_iter().zip(highest).map(distance).collect())
    }

    /// The index and the cosine similarity of the `count` nearest neighbours of each row, the nearest first.
    pub(crate) fn nearest(&self, features: ArrayView2<f32>, count: usize) -> Result<Vec<Vec<(usize, f32)>>> {
        let mut nearest = vec![Vec::<(usize, f32)>::new(); features.nrows()];
        self.compare(features, |row, neighbour, similarity| {
            let place = nearest[row].partition_point(|&(_, known)| known >= similarity);
            nearest[row].insert(place, (neighbour, similarity));
            nearest[row].truncate(count);
        })?;
        Ok(nearest)
    }

    /// Calls `visit` with the index of each row, the index of each neighbour, and their cosine similarity.
    pub fn compare(&self, features: ArrayView2<f32>, mut visit: impl FnMut(usize, usize, f32)) -> Result<()> {
        let [neighbours, _] = self.directions.dims();
        let batch_size = (SIMILARITIES_AT_ONCE / neighbours).max(16);
        for (number, batch) in features.axis_chunks_iter(Axis(0), batch_size).enumerate() {
            // The rows take the place of a layer's weights, since the kernels copy those and read the inputs in place.
            let mut padded = Array2::zeros((batch.nrows().next_multiple_of(VECTOR_LANES), batch.ncols()));
            padded.slice_mut(s![..batch.nrows(), ..]).assign(&self.directions_of(batch));
            let rows = Tensor::<2>::upload(&padded, &self.directions.device());
            let layer = Linear { weight: Param::from_tensor(rows.transpose()), bias: None };
            let similarities = to_host(Dense::new(&layer).forward(self.directions.clone())).map_err(Error::other)?;
            for (neighbour, of_neighbour) in similarities.outer_iter().enumerate() {
                for (index, &similarity) in of_neighbour.iter().take(batch.nrows()).enumerate() {
                    visit(number * batch_size + index, neighbour, similarity);
                }
            }
        }
        Ok(())
    }
}
