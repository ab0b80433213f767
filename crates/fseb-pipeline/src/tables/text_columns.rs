//! Embedding the columns of text of a training.

use fseb_error::Result;
use fseb_folds::FoldTrainer;
use fseb_inputs::{TextColumn, text_in, texts_in};
use fseb_predict::TextEncoder;
use fseb_table::Series;
use ndarray::{Array2, s};

use crate::frozen::encoder::{Encoder, EncodingJob};
use crate::frozen::features::mean_of_rows;
use fseb_pretrained::PretrainedText;

/// Progress is reported after this many texts.
const BATCH_TEXTS: usize = 256;

impl Encoder for TextEncoder {
    type Batch = Vec<String>;

    fn width(&self) -> usize {
        self.width
    }

    fn encode(&self, texts: Vec<String>) -> Result<Array2<f32>> {
        self.embed(&texts.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

/// The columns of text of a table, as features.
pub(crate) struct EmbeddedTexts {
    pub columns: Vec<TextColumn>,
    /// The features of each row of the data, for one column after another.
    pub of_rows: Array2<f32>,
    /// The same for the rows that the user gave as context points.
    pub of_given: Array2<f32>,
}

/// The work of embedding them.
pub(crate) struct TextJob<'a> {
    pub pretrained: &'a PretrainedText,
    pub columns: &'a [&'a Series],
    /// The same columns of the rows that the user gave as context points. It is empty if there are none.
    pub given: &'a [&'a Series],
    /// The same columns as an older model has them, whose networks need the old means. It is empty if there is none.
    pub old_columns: &'a [TextColumn],
    /// This names the checkpoints.
    pub key: &'a str,
}

impl TextJob<'_> {
    pub(crate) fn run(&self, trainer: &FoldTrainer) -> Result<EmbeddedTexts> {
        let PretrainedText { spec, weights, .. } = self.pretrained;
        let encoder = TextEncoder::new(spec, weights.clone(), &trainer.device.clone().without_autodiff())?;
        let width = encoder.width;
        let rows = self.columns.first().map_or(0, |series| series.rows());
        let all_rows = rows + self.given.first().map_or(0, |series| series.rows());
        let mut features = Array2::zeros((all_rows, self.columns.len() * width));
        let mut columns = Vec::new();
        for (index, &series) in self.columns.iter().enumerate() {
            let with_given = [series].into_iter().chain(self.given.get(index).copied());
            let texts: Vec<_> = with_given.flat_map(|series| texts_in(series.values(), series.rows())).collect();
            let batches: Vec<_> = texts.chunks(BATCH_TEXTS).collect();
            let batch = |number: usize| Ok(batches[number].iter().map(|&text| text.to_owned()).collect());
            let key = format!("{}-{index}", self.key);
            let job = EncodingJob { stage: "embedding text", key: &key, batches: batches.len(), batch: &batch };
            let mut vectors = job.run(&encoder, trainer)?;

            let mut column = describe(series, &vectors, trainer.plan.training());
            self.old_columns.get(index).into_iter().for_each(|old| column.mean.clone_from(&old.mean));
            column.standardise(vectors.view_mut());
            features.slice_mut(s![.., index * width..(index + 1) * width]).assign(&vectors);
            columns.push(column);
        }
        let of_given = features.slice(s![rows.., ..]).to_owned();
        Ok(EmbeddedTexts { columns, of_rows: features.slice_move(s![..rows, ..]), of_given })
    }
}

fn describe(series: &Series, vectors: &Array2<f32>, training: &[usize]) -> TextColumn {
    let present: Vec<_> = training.iter().copied().filter(|&row| text_in(series.values(), row).is_some()).collect();
    let mean = mean_of_rows(vectors, &present);
    TextColumn { name: series.name().into(), has_missing: present.len() < training.len(), mean: mean.to_vec() }
}
