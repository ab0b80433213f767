use fseb_data::Rows;
use fseb_objectives::{Input, Network, device_of, to_host};
use ndarray::{Array2, s};

use crate::Error;

/// The rows of one forward pass.
const BATCH: usize = 256;

/// The network's outputs, `[rows, outputs]`, in inference mode and a batch at a time.
pub fn predict<N: Network>(model: &N, inputs: &<N::Input as Input>::Host) -> Result<Array2<f32>, Error> {
    let model = model.valid();
    let (device, rows) = (device_of(&model)?, Vec::from_iter(0..inputs.row_count()));
    let mut outputs = Array2::zeros((rows.len(), model.head().weight.dims()[1]));
    for rows in rows.chunks(BATCH) {
        let batch = N::Input::upload(&inputs.take_rows(rows)?, &device);
        model.check(&batch)?;
        outputs.slice_mut(s![rows[0]..rows[0] + rows.len(), ..]).assign(&to_host(model.outputs(batch))?);
    }
    Ok(outputs)
}
