//! The networks of a trained model of a table.

use burn::tensor::Device;
use fseb_data::Rows;
use fseb_decide::{AnyTask, Distributions, Uncalibrated, novelty};
use fseb_error::Result;
use fseb_inputs::{Schema, with_text};
use fseb_models::{Mlp, Weights};
use fseb_table::Values;
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::ensemble::{Ensemble, EnsembleSpec, Purpose, outputs};
use crate::format::encoder::{ENCODER_PREFIX, EncoderSpec};
use crate::neighbours::Neighbours;
use crate::text::encoder::TextEncoder;

/// This many rows go through a network at once, so that its layers stay in the cache of one core.
const BATCH_ROWS: usize = 192;

pub(crate) struct TableNetworks {
    pub schema: Schema,
    pub(crate) text_encoder: Option<TextEncoder>,
    pub(crate) ensembles: Vec<Ensemble<Mlp>>,
    /// The features of the training texts.
    neighbours: Option<Neighbours>,
}

impl TableNetworks {
    pub(crate) fn load(
        schema: &Schema,
        encoder: Option<&EncoderSpec>,
        specs: &[EnsembleSpec],
        mut weights: Weights,
        device: &Device,
    ) -> Result<Self> {
        let text_encoder = match encoder {
            Some(EncoderSpec::Text(spec)) => Some(TextEncoder::new(spec, weights.take_under(ENCODER_PREFIX), device)?),
            _ => None,
        };
        Ok(Self {
            schema: schema.clone(),
            text_encoder,
            ensembles: specs.iter().map(|spec| Ensemble::load(spec, &weights, device)).collect::<Result<_>>()?,
            neighbours: Neighbours::load(&weights, schema.text_width(), device)?,
        })
    }

    pub(crate) fn add_weights_to(&self, weights: &mut Weights) -> Result<()> {
        if let Some(encoder) = &self.text_encoder {
            weights.insert_all(ENCODER_PREFIX, encoder.weights());
        }
        self.neighbours.iter().try_for_each(|neighbours| neighbours.add_weights_to(weights))?;
        self.ensembles.iter().try_for_each(|ensemble| ensemble.add_weights_to(weights))
    }

    /// Brings a table into its compact form, with the features of any text.
    pub(crate) fn encode(&self, columns: &[&Values], rows: usize) -> Result<Array2<f32>> {
        let compact = self.schema.compact(columns, rows);
        let Some(encoder) = &self.text_encoder else { return Ok(compact) };
        let texts = &columns[self.schema.features.len()..];
        Ok(with_text(&compact, &encoder.features(&self.schema.texts, texts, rows)?))
    }

    /// Checks and predicts the rows of a table, which has the [columns](Schema::columns) of the schema.
    pub(crate) fn predict(&self, task: &AnyTask, columns: &[&Values], rows: usize) -> Result<Uncalibrated> {
        let compact = self.encode(columns, rows)?;
        let text = compact.slice(s![.., self.schema.features.len()..]);
        let distances = self.neighbours.as_ref().map(|known| known.distances(text)).transpose()?;
        let mut distributions = Distributions::zeros((rows, task.outputs()));
        let mut novelty_scores = None;
        let situations = self.schema.situations(columns, compact.view());
        let (new_rows, known_rows): (Vec<_>, Vec<_>) = (0..rows).partition(|&row| situations[row].has_new_key);
        for ensemble in &self.ensembles {
            match ensemble.spec.purpose {
                Purpose::Predictor | Purpose::NewKeys => {
                    let own_rows = if ensemble.spec.purpose == Purpose::NewKeys { &new_rows } else { &known_rows };
                    let of_own = self.run(ensemble, task, compact.select(Axis(0), own_rows).view())?;
                    for (&row, distribution) in own_rows.iter().zip(of_own.outer_iter()) {
                        distributions.row_mut(row).scaled_add(ensemble.spec.share, &distribution);
                    }
                }
                Purpose::Folds => {}
                Purpose::Detector => {
                    novelty_scores = Some(novelty(&self.run(ensemble, &AnyTask::detection(), compact.view())?));
                }
            }
        }
        let every_row: Vec<_> = (0..rows).collect();
        let failed_checks = self.schema.check(columns, &every_row);
        Ok(Uncalibrated { distributions, novelty: novelty_scores, distances, failed_checks, situations })
    }

    /// The indices of the columns in which this row has a text that is longer than the encoder reads.
    pub(crate) fn columns_with_cut_text(&self, columns: &[&Values], row: usize) -> Result<Vec<usize>> {
        let Some(encoder) = &self.text_encoder else { return Ok(Vec::new()) };
        let mut cut = Vec::new();
        for (index, values) in columns.iter().enumerate().skip(self.schema.features.len()) {
            if encoder.reader.cuts(values.name(row).unwrap_or_default())? {
                cut.push(index);
            }
        }
        Ok(cut)
    }

    fn run(&self, ensemble: &Ensemble<Mlp>, task: &AnyTask, compact: ArrayView2<f32>) -> Result<Distributions> {
        let predict = |batch| {
            let inputs = self.schema.expand(batch, ensemble.spec.encoding);
            ensemble.predict(task, |network| outputs(network, &inputs))
        };
        let batches: Vec<_> = compact.axis_chunks_iter(Axis(0), BATCH_ROWS).collect();
        let mut distributions = Distributions::zeros((0, task.outputs()));
        for of_batch in batches.into_par_iter().map(predict).collect::<Result<Vec<_>>>()? {
            distributions = distributions.chain_rows(of_batch)?;
        }
        Ok(distributions)
    }
}
