use fseb_data::{Batch, Rows, Seed, Source};
use fseb_objectives::{Input, Network};
use fseb_train::features_and_outputs;
use ndarray::Array2;

use crate::Error;

/// This many examples are read from a source at once.
const BATCH: usize = 256;

/// What a trained network makes of its training examples.
#[derive(Debug, Clone)]
pub struct Embedded<Y = Vec<usize>> {
    /// `[examples, D]`.
    pub features: Array2<f32>,
    /// `[examples, outputs]`.
    pub outputs: Array2<f32>,
    /// The target of each example.
    pub targets: Y,
}

impl<Y: Rows> Embedded<Y> {
    /// Passes every example through the network. The source should have no augmentation.
    pub fn of<N: Network>(
        model: &N,
        data: &(impl Source<Inputs = <N::Input as Input>::Host, Targets = Y> + ?Sized),
    ) -> Result<Self, Error> {
        let rows = Vec::from_iter(0..data.examples());
        let mut batches = rows.chunks(BATCH).map(|rows| -> Result<_, Error> {
            let Batch { inputs, targets } = data.batch(rows, Seed::new(0))?;
            let [features, outputs] = features_and_outputs(model, &inputs)?;
            Ok(((features, outputs), targets))
        });
        let mut all = batches.next().ok_or(fseb_data::Error::Empty)??;
        for batch in batches {
            all = all.chain_rows(batch?)?;
        }
        let ((features, outputs), targets) = all;
        Ok(Self { features, outputs, targets })
    }
}
