//! From one value a cell to the inputs of a network. A table stays compact, and each batch is expanded as it is used.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView2};

use super::schema::{Coding, Feature, Scale, Schema};
use crate::model::manifest::Role;

/// Standardised numbers are squashed to within this. Far past the context points, a network is sure of itself again.
const CEILING: f32 = 8.0;

impl Schema {
    /// The inputs of a network in this role.
    pub(crate) fn width(&self, role: Role) -> usize {
        self.features.iter().map(|feature| feature.width(role)).sum()
    }

    pub(crate) fn expand(&self, compact: ArrayView2<f32>, role: Role) -> Array2<f32> {
        let (width, mut start) = (self.width(role), 0);
        let mut inputs = vec![0.0; compact.nrows() * width];
        for (feature, column) in self.features.iter().zip(compact.columns()) {
            let end = start + feature.width(role);
            for (&value, row) in column.iter().zip(inputs.chunks_exact_mut(width.max(1))).filter(|_| end > start) {
                feature.write(value, role, &mut row[start..end]);
            }
            start = end;
        }
        Array2::from_shape_vec((compact.nrows(), width), inputs).expect("it has this size")
    }
}

impl Feature {
    fn width(&self, role: Role) -> usize {
        usize::from(self.gaps)
            + match &self.coding {
                // Detectors never see a date, so that a later one cannot be unfamiliar.
                Coding::Moment { .. } if role == Role::Detector => return 0,
                Coding::Moment { scale, cycles } => scale.width(role) + 2 * cycles.len(),
                Coding::Measure(scale) => scale.width(role),
                Coding::Category(levels) => {
                    levels.saved.common + usize::from(levels.saved.common < levels.saved.keys.len())
                }
            }
    }

    /// Fills the feature's inputs, which are all 0.
    fn write(&self, value: f32, role: Role, inputs: &mut [f32]) {
        let (gap, inputs) = inputs.split_at_mut(self.gaps.into());
        gap.fill(value.is_nan().into());
        match &self.coding {
            Coding::Measure(scale) | Coding::Moment { scale, .. } if value.is_nan() => scale.write(0.0, role, inputs),
            Coding::Category(_) if value.is_nan() => {}
            Coding::Measure(scale) => scale.write(value, role, inputs),
            Coding::Moment { scale, cycles } => {
                let [first, last] = scale.range.map(|end| scale.standardise(end));
                scale.write(value.max(first).min(last), role, inputs);
                let days = f64::from(value.clamp(-1e9, 1e9)) * scale.std + scale.mean;
                for (period, pair) in cycles.iter().zip(inputs[scale.width(role)..].as_chunks_mut().0) {
                    *pair = <[f64; 2]>::from((TAU * days / period).sin_cos()).map(|value| value as f32);
                }
            }
            Coding::Category(levels) => {
                // A new category has no input, unless rare ones share one.
                inputs.get_mut((value as usize).min(levels.saved.common)).into_iter().for_each(|input| *input = 1.0);
            }
        }
    }
}

impl Scale {
    fn width(&self, role: Role) -> usize {
        1 + if role == Role::Binned && self.edges.len() > 2 { self.edges.len() - 1 } else { 0 }
    }

    /// The squashed value; and for a binned network, how much of each bin lies below it.
    fn write(&self, value: f32, role: Role, inputs: &mut [f32]) {
        inputs[0] = CEILING * (value / CEILING).tanh();
        for (input, [low, high]) in inputs[1..self.width(role)].iter_mut().zip(self.edges.array_windows()) {
            *input = ((value - low) / (high - low)).clamp(0.0, 1.0) - 0.5;
        }
    }
}
