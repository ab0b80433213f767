//! From the compact form of a table to the inputs of a network.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView2, Axis, s};

use super::schema::{CEILING, Coding, Feature, Scale, Schema};
use crate::encoding::Encoding;

/// Beside embedded columns, the features of text are scaled by this, so that their number does not drown the columns out.
const TEXT_SCALE: f32 = 0.5;
/// Columns are expanded for this many rows at a time, so that those rows stay in the cache however wide they are.
const BLOCK_ROWS: usize = 16;

impl Encoding {
    /// The factor on the features of text, which are the last inputs of a network.
    pub fn text_scale(self) -> f32 {
        if self == Self::Embedded { TEXT_SCALE } else { 1.0 }
    }
}

impl Schema {
    /// The number of inputs that a row has in this encoding.
    pub fn width(&self, encoding: Encoding) -> usize {
        let of_text = if encoding == Encoding::Undated { 0 } else { self.text_width() };
        self.features.iter().map(|feature| feature.width(encoding)).sum::<usize>() + of_text
    }

    /// Turns compact rows into the inputs of a network.
    pub fn expand(&self, compact: ArrayView2<f32>, encoding: Encoding) -> Array2<f32> {
        let width = self.width(encoding);
        let mut inputs = Array2::zeros((compact.nrows(), width));
        let blocks = compact.axis_chunks_iter(Axis(0), BLOCK_ROWS);
        for (compact, mut block) in blocks.zip(inputs.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS)) {
            self.write_features(compact, encoding, width, block.as_slice_mut().expect("whole rows are contiguous"));
        }
        let start: usize = self.features.iter().map(|feature| feature.width(encoding)).sum();
        if start < width {
            let scale = encoding.text_scale();
            inputs.slice_mut(s![.., start..]).scaled_add(scale, &compact.slice(s![.., self.features.len()..]));
        }
        inputs
    }

    /// Fills the inputs of the features, in rows of this `width`.
    fn write_features(&self, compact: ArrayView2<f32>, encoding: Encoding, width: usize, inputs: &mut [f32]) {
        let mut start = 0;
        for (feature, column) in self.features.iter().zip(compact.columns()) {
            let end = start + feature.width(encoding);
            if end == start {
                continue;
            }
            for (&value, row) in column.iter().zip(inputs.chunks_exact_mut(width)) {
                match encoding {
                    Encoding::Embedded => feature.write_embedded(value, row[start..end].as_chunks_mut().0),
                    _ => feature.write(value, encoding, &mut row[start..end]),
                }
            }
            start = end;
        }
    }
}

impl Feature {
    /// The number of inputs that it makes in this encoding.
    pub fn width(&self, encoding: Encoding) -> usize {
        let for_value = match &self.coding {
            _ if encoding == Encoding::Embedded => return self.embedded_width(),
            Coding::Date { .. } if encoding == Encoding::Undated => return 0,
            Coding::Date { scale, cycles } => scale.width(encoding) + 2 * cycles.len(),
            Coding::Number(scale) => scale.width(encoding),
            Coding::Category(categories) => {
                let has_rare = categories.list.common < categories.list.keys.len();
                categories.list.common + usize::from(has_rare)
            }
        };
        usize::from(self.has_missing) + for_value
    }

    /// Fills the feature's inputs, which must all be 0.
    fn write(&self, value: f32, encoding: Encoding, inputs: &mut [f32]) {
        let (is_missing, inputs) = inputs.split_at_mut(self.has_missing.into());
        is_missing.fill(value.is_nan().into());
        match &self.coding {
            Coding::Number(scale) | Coding::Date { scale, .. } if value.is_nan() => scale.write(0.0, encoding, inputs),
            Coding::Category(_) if value.is_nan() => {}
            Coding::Number(scale) => scale.write(value, encoding, inputs),
            Coding::Date { scale, cycles } => {
                let [first, last] = scale.range.map(|end| scale.standardise(end));
                scale.write(value.max(first).min(last), encoding, inputs);
                let days = scale.in_units(value.clamp(-1e9, 1e9));
                let (pairs, _) = inputs[scale.width(encoding)..].as_chunks_mut();
                for (period, pair) in cycles.iter().zip(pairs) {
                    let (sine, cosine) = (TAU * days / period).sin_cos();
                    *pair = [sine as f32, cosine as f32];
                }
            }
            Coding::Category(categories) => {
                // A new category has no input, unless the rare ones share one.
                if let Some(input) = inputs.get_mut((value as usize).min(categories.list.common)) {
                    *input = 1.0;
                }
            }
        }
    }
}

impl Scale {
    /// The number of inputs that its value makes in this encoding, which is not the embedded one.
    pub fn width(&self, encoding: Encoding) -> usize {
        let has_bins = encoding == Encoding::Binned && self.edges.len() > 2;
        if has_bins { self.edges.len() } else { 1 }
    }

    /// Writes the squashed value, and for each bin how much of it lies below the value.
    fn write(&self, value: f32, encoding: Encoding, inputs: &mut [f32]) {
        // This is the hyperbolic tangent, by a faster way.
        inputs[0] = CEILING * (1.0 - 2.0 / ((2.0 * value / CEILING).exp() + 1.0));
        for (input, [low, high]) in inputs[1..self.width(encoding)].iter_mut().zip(self.edges.array_windows()) {
            *input = ((value - low) / (high - low)).clamp(0.0, 1.0) - 0.5;
        }
    }
}
