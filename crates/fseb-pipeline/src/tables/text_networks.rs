//! How the predictor of a table is trained when it reads text.

use fseb_data::Seed;
use fseb_folds::Recipe;
use fseb_message::{Message, message};
use fseb_models::{Activation, MlpConfig};
use fseb_prepare::Log;
use ndarray::{Array2, s};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::compact::CompactTable;
use super::contexts::ContextChoice;
use super::disturbance::Disturbance;
use super::settings::TableSettings;

/// A network on text alone has one hidden layer of this many units.
pub(super) const TEXT_HEAD_WIDTH: usize = 512;
/// In training, the features of text get noise of this size, relative to their own. It keeps a network from learning
/// single texts by heart.
const NOISE: f32 = 0.5;

/// The kinds of context points of text alone, each as often as it is drawn.
pub(super) const TEXT_CONTEXTS: [Disturbance; 4] =
    [Disturbance::BlendedText, Disturbance::BlendedText, Disturbance::BlendedText, Disturbance::ShuffledText];

pub(super) fn text_head(inputs: usize, outputs: usize) -> MlpConfig {
    MlpConfig::new(inputs, outputs).with_hidden([TEXT_HEAD_WIDTH]).with_activation(Activation::Gelu)
}

/// Changes the recipe of a table to suit a network on text alone.
pub(super) fn text_recipe(of_table: Recipe, rows: usize) -> Recipe {
    // A few hundred texts are learned within about a hundred steps.
    let (steps, batch_size) =
        if rows < 1000 { ((rows * 3 / 5).max(120), 64) } else { ((rows / 600 * 100).clamp(600, 6000), 128) };
    Recipe {
        steps,
        batch_size,
        learning_rate: 0.006,
        weight_decay: 0.5,
        context_points: batch_size / 2,
        sigma: 0.003,
        pause_steps: (rows / 60).clamp(25, 400),
        patience: 5.0,
        ..of_table
    }
}

/// The context points of a table in which only text can be unfamiliar.
pub(super) fn text_contexts(table: &CompactTable, settings: &TableSettings, log: &Log) -> ContextChoice {
    let mut ways = Vec::from(TEXT_CONTEXTS);
    let strength = settings.recipe.strength.unwrap_or(0.01);
    let made = format!("contexts at strength {strength}: the features of texts, summed in pairs or shuffled");
    if let Some(given) = &table.given {
        ways.extend([Disturbance::Given; 2]);
        log.note(format!("{made}, and {} given texts", given.nrows()));
    } else {
        let context = Message::setting_with_value("context", "FILE");
        log.note(message!["{made}; if you have texts that the model should not answer, add them with ", context]);
    }
    ContextChoice { ways, strength }
}

/// Adds noise to the last `text_width` inputs of each row, in proportion to their size. An empty text stays empty.
pub(super) fn with_noisy_text(mut inputs: Array2<f32>, text_width: usize, seed: Seed) -> Array2<f32> {
    if text_width == 0 {
        return inputs;
    }
    let mut stream = seed.stream("text noise");
    let first = inputs.ncols() - text_width;
    for mut features in inputs.slice_mut(s![.., first..]).outer_iter_mut() {
        let std = NOISE * (features.dot(&features) / text_width as f32).sqrt();
        features.mapv_inplace(|value| value + std * stream.sample::<f32, _>(StandardNormal));
    }
    inputs
}
