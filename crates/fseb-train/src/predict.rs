use burn::nn::Linear;
use burn::tensor::Tensor;
use fseb_cpu::Dense;
use fseb_data::Rows;
use fseb_objectives::{Input, Network, device_of, to_host};
use ndarray::{Array2, Array3, s};

use crate::Error;

/// The rows of one forward pass.
const BATCH: usize = 256;

type Host<N> = <<N as Network>::Input as Input>::Host;

/// The network's outputs, `[rows, outputs]`, in inference mode and a batch at a time.
pub fn predict<N: Network>(model: &N, inputs: &Host<N>) -> Result<Array2<f32>, Error> {
    in_batches(model, inputs, model.head().weight.dims()[1], N::outputs)
}

/// The network's features, `[rows, D]`, and its outputs, from one pass like that of [`predict`].
pub fn features_and_outputs<N: Network>(model: &N, inputs: &Host<N>) -> Result<[Array2<f32>; 2], Error> {
    let [width, outputs] = model.head().weight.dims();
    let both = in_batches(model, inputs, width + outputs, |model, batch| {
        let features = model.features(batch);
        Tensor::cat(vec![features.clone(), model.apply_head(features)], 1)
    })?;
    Ok([s![.., ..width], s![.., width..]].map(|columns| both.slice(columns).to_owned()))
}

/// The outputs of each of these heads on the network's features: `[heads, rows, outputs]`.
pub(crate) fn predict_with_heads<N: Network>(
    model: &N,
    heads: &[Linear],
    inputs: &Host<N>,
) -> Result<Array3<f32>, Error> {
    let [_, outputs] = model.head().weight.dims();
    let side_by_side = in_batches(model, inputs, heads.len() * outputs, |model, batch| {
        let features = model.features(batch);
        Tensor::cat(heads.iter().map(|head| Dense::new(head).forward(features.clone())).collect(), 1)
    })?;
    let shape = (heads.len(), inputs.row_count(), outputs);
    Ok(Array3::from_shape_fn(shape, |(head, row, output)| side_by_side[[row, head * outputs + output]]))
}

/// `forward` gives `width` values for each row.
fn in_batches<N: Network>(
    model: &N,
    inputs: &Host<N>,
    width: usize,
    forward: impl Fn(&N, N::Input) -> Tensor<2>,
) -> Result<Array2<f32>, Error> {
    let model = model.valid();
    let (device, rows) = (device_of(&model)?, Vec::from_iter(0..inputs.row_count()));
    let mut values = Array2::zeros((rows.len(), width));
    for rows in rows.chunks(BATCH) {
        let batch = N::Input::upload(&inputs.take_rows(rows)?, &device);
        model.check(&batch)?;
        values.slice_mut(s![rows[0]..rows[0] + rows.len(), ..]).assign(&to_host(forward(&model, batch))?);
    }
    Ok(values)
}
