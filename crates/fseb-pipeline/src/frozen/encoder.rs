//! A frozen backbone, and running it over a whole data set.

use fseb_data::Rows;
use fseb_error::{Error, Result};
use fseb_folds::FoldTrainer;
use fseb_models::Weights;
use ndarray::{Array2, s};

/// The features of this many batches make one checkpoint.
const BATCHES_PER_CHECKPOINT: usize = 16;

/// A network that turns each example into a vector of features, and is not trained.
pub(crate) trait Encoder {
    /// A batch of examples, such as the pixels of some photos.
    type Batch;

    /// The number of features of each example.
    fn width(&self) -> usize;

    /// Returns a row of features for each example.
    fn encode(&self, batch: Self::Batch) -> Result<Array2<f32>>;
}

/// The work of encoding a data set.
pub(crate) struct EncodingJob<'a, B> {
    /// Progress is reported under this name.
    pub stage: &'a str,
    /// This names the checkpoints.
    pub key: &'a str,
    pub batches: usize,
    /// This makes the batch of the given number.
    pub batch: &'a dyn Fn(usize) -> Result<B>,
}

impl<B> EncodingJob<'_, B> {
    /// Encodes every batch, except those that an interrupted training already saved.
    pub(crate) fn run(&self, encoder: &impl Encoder<Batch = B>, trainer: &FoldTrainer) -> Result<Array2<f32>> {
        let mut features = Array2::zeros((0, encoder.width()));
        for first_batch in (0..self.batches).step_by(BATCHES_PER_CHECKPOINT) {
            let name = format!("{}-{first_batch}", self.key);
            if let Some(saved) = trainer.checkpoints.load(&name, parse_checkpoint)? {
                features = features.chain_rows(saved)?;
                continue;
            }
            let first_row = features.nrows();
            for number in first_batch..self.batches.min(first_batch + BATCHES_PER_CHECKPOINT) {
                trainer.log.progress(self.stage, number as f64 / self.batches as f64)?;
                features = features.chain_rows(encoder.encode((self.batch)(number)?)?)?;
            }
            trainer.checkpoints.save(&name, || {
                let mut checkpoint = Weights::default();
                checkpoint.insert("features", features.slice(s![first_row.., ..]).into_owned().into_dyn());
                checkpoint.to_safetensors().map_err(Error::other)
            })?;
        }
        Ok(features)
    }
}

fn parse_checkpoint(bytes: &[u8]) -> Result<Array2<f32>> {
    let checkpoint = Weights::from_safetensors(bytes).map_err(Error::other)?;
    let features = checkpoint.get("features").and_then(|features| features.into_owned().into_dimensionality().ok());
    features.ok_or_else(|| Error::Unfit("it holds no features".into()))
}
