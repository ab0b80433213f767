//! Fine-tuning the encoder of a table's text.

use std::sync::Arc;

use fseb_data::{Seed, Stream};
use fseb_error::{Error, Result};
use fseb_folds::{Examples, FoldData, FoldEnsemble, FoldTrainer, sampler_from_fn};
use fseb_inputs::{Encoding, texts_in};
use fseb_message::{Message, message};
use fseb_models::{Mlp, SentenceEncoder};
use fseb_network::to_host;
use fseb_predict::TextReader;
use fseb_prepare::{LabelledTable, Split};
use fseb_pretrained::PretrainedText;
use fseb_table::Series;
use ndarray::{Array2, s};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::compact::CompactTable;
use super::contexts::candidate_contexts;
use super::networks::TableJob;
use super::predictor::PredictorJob;
use super::text_networks::TEXT_CONTEXTS;
use crate::fine_tuning::job::{FineTuned, FineTuning};
use crate::fine_tuning::network::{HiddenStates, Standardisation};

/// So many blocks are trained, at most. Those below and the vectors of the tokens stay frozen.
const TRAINED_BLOCKS: usize = 6;
/// A batch of long texts is made smaller, so that it has about this many tokens.
const BATCH_TOKENS: usize = 2048;

/// The tokens of each text of one row.
type RowTokens = Vec<Vec<u32>>;

/// Makes the inputs of the blocks that are trained.
struct TextStates {
    frozen: SentenceEncoder,
    vocabulary: usize,
    table: Arc<CompactTable>,
    encoding: Encoding,
    of_rows: Vec<RowTokens>,
    /// Those of the rows that the user gave as context points.
    of_given: Vec<RowTokens>,
}

/// Refuses a table whose scores need networks on other splits, since the encoder would have seen what those hold out.
pub(super) fn check_one_split_suffices(labelled: &LabelledTable) -> Result<()> {
    let dependence = &labelled.dependence;
    let (what, remedy) = match &dependence.key {
        Some(key) => (format!("for a new {}", key.name(&labelled.columns)), "group"),
        None if dependence.time.is_some_and(|time| time.matters) => ("for later dates".to_owned(), "validation"),
        None => return Ok(()),
    };
    let cause =
        message!["the scores differ {what}, and ", Message::setting("fine_tune"), " can test only one kind of row"];
    let at_random = Message::setting_with_value("split", "random");
    let help = message![
        "hold such rows out with ",
        Message::setting(remedy),
        ", or if new rows are like the old, give ",
        at_random
    ];
    Err(Error::Setting(cause.with_help(help)))
}

/// Fits heads on the frozen features of the table, and then fine-tunes the encoder with the first of them.
pub(super) fn fine_tune(job: &TableJob, encoder: &PretrainedText, trainer: &FoldTrainer) -> Result<Option<FineTuned>> {
    let TableJob { labelled, table, labels, settings, .. } = *job;
    let frozen_heads = fit_frozen_heads(job, trainer)?;
    let encoding = frozen_heads.ensemble.spec.encoding;
    let network = encoder.spec.network;
    let width = network.transformer.width;
    let (frozen, blocks) = network.split(&encoder.weights, TRAINED_BLOCKS, trainer.device).map_err(Error::other)?;

    let reader = TextReader::new(&encoder.spec)?;
    let of_rows = tokenise(&labelled.texts(), &reader)?;
    let of_given = tokenise(&labelled.given_texts(), &reader)?;
    let mean_length = of_rows.iter().flatten().map(Vec::len).sum::<usize>().div_ceil(of_rows.len());
    let vocabulary = network.vocabulary;
    let states = Arc::new(TextStates { frozen, vocabulary, table: table.clone(), encoding, of_rows, of_given });

    let states_of = |rows: &[usize], _| {
        let tokens: Vec<_> = rows.iter().map(|&row| states.of_rows[row].clone()).collect();
        states.encode(rows, &tokens)
    };
    let data = |split: &Split| {
        let (states, pool) = (states.clone(), split.training.clone());
        Ok(FoldData {
            training: Examples::of_rows(&split.training, labels, states_of),
            held_out: Examples::of_rows(&split.held_out, labels, states_of),
            contexts: Some(sampler_from_fn(move |count, seed| Ok(states.contexts(count, &pool, seed)?))),
        })
    };
    let columns = &table.schema.texts;
    let means = Array2::from_shape_fn((columns.len(), width), |(column, feature)| columns[column].mean[feature]);
    let job = FineTuning {
        blocks,
        standardisation: Standardisation::Texts { means, scale: encoding.text_scale() },
        frozen_heads: &frozen_heads,
        labels,
        settings: &settings.recipe,
        batch_size: (BATCH_TOKENS / mean_length.max(1)).clamp(8, 32),
        // A wider encoder needs smaller steps.
        learning_rate: 1e-4 * (384.0 / width as f64).powf(1.5),
        data: &data,
    };
    job.run(trainer)
}

/// The user's epochs, rate and strength are for the stage after this one.
fn fit_frozen_heads(
    &TableJob { table, labels, settings, .. }: &TableJob,
    trainer: &FoldTrainer,
) -> Result<FoldEnsemble<Mlp>> {
    let settings = &settings.with_method_only();
    let ways = &if table.is_of_text() { TEXT_CONTEXTS.into() } else { candidate_contexts(table, settings) };
    let method = settings.recipe.method;
    let job = PredictorJob { table, labels, settings, method, ways, strength: 0.01, rounds: 3, remembers: false };
    job.train("frozen-head", "fitting the head", trainer)
}

fn tokenise(columns: &[&Series], reader: &TextReader) -> Result<Vec<RowTokens>> {
    let texts: Vec<Vec<_>> = columns.iter().map(|series| texts_in(series.values(), series.rows()).collect()).collect();
    let rows = texts.first().map_or(0, Vec::len);
    (0..rows).into_par_iter().map(|row| texts.iter().map(|column| reader.tokens(column[row])).collect()).collect()
}

impl TextStates {
    /// Runs the frozen blocks on the `tokens` of some examples, whose other cells are those of these `rows`.
    fn encode(&self, rows: &[usize], tokens: &[RowTokens]) -> Result<Vec<HiddenStates>, fseb_data::Error> {
        let sentences: Vec<_> = tokens.iter().flatten().filter(|text| !text.is_empty()).collect();
        let mut states = Array2::zeros((0, 0));
        if !sentences.is_empty() {
            let on_device =
                self.frozen.hidden_states(&sentences).map_err(|error| fseb_data::Error::Other(error.into()))?;
            states = to_host(on_device).map_err(|error| fseb_data::Error::Other(error.into()))?;
        }
        let inputs = self.table.inputs(rows, self.encoding);
        let others = inputs.slice(s![.., ..inputs.ncols() - self.table.schema.text_width()]);

        let mut examples = Vec::new();
        let mut first = 0;
        for (texts, others) in tokens.iter().zip(others.outer_iter()) {
            let mut sequences = Vec::new();
            for text in texts {
                sequences.push(states.slice(s![first..first + text.len(), ..]).to_owned());
                first += text.len();
            }
            examples.push(HiddenStates { sequences, other_inputs: others.to_vec() });
        }
        Ok(examples)
    }

    /// Draws rows of `pool`, and gives them texts of no class. Any that the user gave make a third of them.
    fn contexts(&self, count: usize, pool: &[usize], seed: Seed) -> Result<Vec<HiddenStates>, fseb_data::Error> {
        let mut stream = seed.stream("texts");
        let draw_row = |stream: &mut Stream| pool[stream.random_range(0..pool.len())];
        let mut rows = Vec::new();
        let mut tokens = Vec::new();
        for _ in 0..count {
            let [row, second, third] = [(); 3].map(|()| draw_row(&mut stream));
            let mut texts = self.of_rows[row].clone();
            match self.of_given.choose(&mut stream) {
                Some(given) if stream.random_ratio(1, 3) => texts.clone_from(given),
                _ if stream.random() => {
                    texts.iter_mut().for_each(|text| replace_half(text, self.vocabulary, &mut stream))
                }
                _ => {
                    for (column, text) in texts.iter_mut().enumerate() {
                        mix_in(text, [&self.of_rows[second][column], &self.of_rows[third][column]], &mut stream);
                    }
                }
            }
            rows.push(row);
            tokens.push(texts);
        }
        self.encode(&rows, &tokens)
    }
}

/// The places of a text's tokens, without the marks at each end.
fn inner_places(text: &[u32]) -> std::ops::Range<usize> {
    1.min(text.len())..text.len().saturating_sub(1).max(1.min(text.len()))
}

/// Replaces about half of the tokens with any of the vocabulary.
fn replace_half(text: &mut [u32], vocabulary: usize, stream: &mut Stream) {
    for place in inner_places(text) {
        if stream.random() {
            text[place] = stream.random_range(0..vocabulary) as u32;
        }
    }
}

/// Replaces about two in three of the tokens with those of two other texts.
fn mix_in(text: &mut [u32], others: [&[u32]; 2], stream: &mut Stream) {
    for place in inner_places(text) {
        if let Some(other) = others.get(stream.random_range(0..3))
            && let Some(&token) = other[inner_places(other)].choose(stream)
        {
            text[place] = token;
        }
    }
}
