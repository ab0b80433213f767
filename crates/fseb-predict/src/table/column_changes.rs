//! What a network would output if one column of a row had another value, for many columns at once.
//!
//! Running the network on each changed row would take time in the square of the number of columns. One column changes only
//! a few inputs of the first layer, so its weighted sums are corrected for those, and only the later layers run again.

use std::ops::Range;

use burn::tensor::Tensor;
use fseb_error::{Error, Result};
use fseb_inputs::{Encoding, Schema};
use fseb_models::Mlp;
use fseb_network::{Input, device_of, to_host};
use ndarray::{Array2, s};

/// One column takes its value from another row.
#[derive(Debug, Clone, Copy)]
pub struct Change {
    /// Its index among the [columns](Schema::columns) of the schema.
    pub column: usize,
    /// The row that has the other value.
    pub from_row: usize,
}

/// One network, made ready for trying changes of single columns.
pub struct ColumnChanges<'a> {
    network: &'a Mlp,
    /// The weights of the first layer, as `[inputs, units]`.
    weights: Array2<f32>,
    /// The inputs of the first layer that each column makes.
    spans: Vec<Range<usize>>,
}

impl<'a> ColumnChanges<'a> {
    /// Takes a network whose inputs are the rows of `schema` in this encoding.
    pub fn new(network: &'a Mlp, schema: &Schema, encoding: Encoding) -> Result<Self> {
        let weights = to_host(network.first_layer().weight.val()).map_err(Error::other)?;
        let of_texts = schema.texts.iter().map(|text| if encoding == Encoding::Undated { 0 } else { text.mean.len() });
        let text_width: usize = of_texts.clone().sum();
        // An embedding makes the same number of inputs from each position and value.
        let before_embedding = (schema.width(encoding) - text_width).max(1);
        let after_embedding = weights.nrows() - text_width;
        let of_features =
            schema.features.iter().map(|feature| feature.width(encoding) * after_embedding / before_embedding);
        let mut spans = Vec::new();
        let mut start = 0;
        for width in of_features.chain(of_texts) {
            spans.push(start..start + width);
            start += width;
        }
        Ok(Self { network, weights, spans })
    }

    /// Returns the outputs for the first row of `inputs`, and then for that row after each change.
    pub fn outputs(&self, inputs: &Array2<f32>, changes: &[Change]) -> Result<Array2<f32>> {
        let device = device_of(self.network).map_err(Error::other)?;
        let of_layer = self.network.first_layer_inputs(Tensor::<2>::upload(inputs, &device));
        let unchanged =
            to_host(self.network.first_layer().forward(of_layer.clone().narrow(0, 0, 1))).map_err(Error::other)?;
        let of_layer = to_host(of_layer).map_err(Error::other)?;

        let mut sums = Array2::zeros((1 + changes.len(), self.weights.ncols()));
        sums.assign(&unchanged);
        for (mut sums, change) in sums.slice_mut(s![1.., ..]).outer_iter_mut().zip(changes) {
            for input in self.spans[change.column].clone() {
                let difference = of_layer[[change.from_row, input]] - of_layer[[0, input]];
                if difference != 0.0 {
                    sums.scaled_add(difference, &self.weights.row(input));
                }
            }
        }
        to_host(self.network.outputs_after_first_layer(Tensor::<2>::upload(&sums, &device))).map_err(Error::other)
    }
}

#[cfg(test)]
mod tests {
    use fseb_network::Backend;
    use fseb_table::{Series, Values};

    use super::*;
    use crate::ensemble::{Ensemble, outputs};
    use crate::format::bytes::SavedModel;

    #[test]
    fn a_change_gives_the_outputs_of_the_changed_row() {
        for fixture in ["format-1/classes", "format-2/embedded", "format-2/table"] {
            let SavedModel { manifest, weights, .. } =
                SavedModel::read(format!("{}/tests/{fixture}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            let schema = manifest.inputs.schema().unwrap();
            let of_column = |name| match name {
                "day" => Series::dates(name, [18_690.4, 18_800.0]),
                "shop" => Series::categories(name, ["North", "South"].map(Some)),
                _ => Series::numbers(name, [1.5, 4.0]),
            };
            let series: Vec<_> = schema.columns().map(|column| of_column(column.name)).collect();
            let compact = schema.compact(&series.iter().map(Series::values).collect::<Vec<&Values>>(), 2);
            for spec in &manifest.ensembles {
                let ensemble = Ensemble::<Mlp>::load(spec, &weights, &Backend::Cpu.device().unwrap()).unwrap();
                let network = &ensemble.members[0][0];
                let encoding = ensemble.spec.encoding;
                let changes: Vec<_> = (0..series.len()).map(|column| Change { column, from_row: 1 }).collect();
                let changer = ColumnChanges::new(network, schema, encoding).unwrap();
                let found = changer.outputs(&schema.expand(compact.view(), encoding), &changes).unwrap();
                let cell = |(row, column)| compact[[usize::from(row == column + 1), column]];
                let changed = Array2::from_shape_fn((1 + series.len(), series.len()), cell);
                let expected = outputs(network, &schema.expand(changed.view(), encoding)).unwrap();
                assert!((&found - &expected).iter().all(|gap| gap.abs() < 1e-3), "{fixture}: {found} {expected}");
                assert_ne!(found.row(0), found.row(series.len()));
            }
        }
    }
}
