//! Bringing a table's columns of text into its training.

use std::path::Path;

use fseb_error::{Error, Result};
use fseb_folds::FoldTrainer;
use fseb_inputs::{Schema, TextColumn, text_in, with_text};
use fseb_message::{Message, message};
use fseb_predict::{ENCODER_PREFIX, EncoderSpec};
use fseb_prepare::{LabelledTable, Log};
use sha2::{Digest, Sha256};

use super::compact::CompactTable;
use super::settings::TableSettings;
use super::text_columns::{EmbeddedTexts, TextJob};
use fseb_pretrained::DEFAULT_TEXT_ENCODER;
use fseb_pretrained::{PretrainedText, no_such_model};

/// Loads an encoder if some input is text.
pub(super) fn load_text_encoder(
    labelled: &LabelledTable,
    settings: &TableSettings,
    log: &Log,
) -> Result<Option<PretrainedText>> {
    if let Some(old) = &settings.old {
        let Some(EncoderSpec::Text(spec)) = old.manifest.encoder.clone() else { return Ok(None) };
        return Ok(Some(PretrainedText { source: old.source(), spec, weights: old.weights.under(ENCODER_PREFIX) }));
    }
    let texts = labelled.texts();
    if texts.is_empty() {
        let Some(name) = &settings.text_encoder else { return Ok(None) };
        if !name.contains('/') && !Path::new(name).exists() {
            return Err(no_such_model(name));
        }
        let model = Message::setting_with_data("model", name);
        let help =
            message!["name one with ", Message::setting_with_value("text", "COLUMN"), ", or choose mlp or linear"];
        return Err(Error::Setting(message![model, " would encode text, and no column is text"].with_help(help)));
    }
    if let Some(empty) =
        texts.iter().find(|series| (0..series.rows()).all(|row| text_in(series.values(), row).is_none()))
    {
        return Err(Error::Unfit(format!("the column {:?} holds no text", empty.name()).into()));
    }
    if settings.contexts.is_some() && texts.len() == labelled.columns.inputs.len() {
        let context = Message::setting("context");
        return Err(Error::Setting(message![
            "for text alone, ",
            context,
            " takes a file of texts that should not be answered"
        ]));
    }
    PretrainedText::load(settings.text_encoder.as_deref().unwrap_or(DEFAULT_TEXT_ENCODER), log).map(Some)
}

pub(super) fn add_text_to_digest(
    labelled: &LabelledTable,
    encoder: &PretrainedText,
    digest: &mut Sha256,
) -> Result<()> {
    digest.update(serde_json::to_vec(&encoder.spec)?);
    digest.update(encoder.weights.to_safetensors().map_err(Error::other)?);
    for series in labelled.texts().into_iter().chain(labelled.given_texts()) {
        digest.update(series.name());
        for row in 0..series.rows() {
            // No text in UTF-8 has this byte, so it marks where each begins.
            digest.update([0xff]);
            digest.update(series.values().name(row).unwrap_or_default());
        }
    }
    Ok(())
}

/// Returns the table with the features of its text. They are centred as the `old_columns` were, if there are any.
pub(super) fn embed_text(
    table: &CompactTable,
    labelled: &LabelledTable,
    pretrained: &PretrainedText,
    old_columns: &[TextColumn],
    trainer: &FoldTrainer,
) -> Result<CompactTable> {
    let job = TextJob { pretrained, columns: &labelled.texts(), given: &labelled.given_texts(), old_columns };
    let EmbeddedTexts { columns: texts, of_rows, of_given } = job.run(trainer)?;
    Ok(CompactTable {
        schema: Schema { texts, ..table.schema.clone() },
        cells: with_text(&table.cells, &of_rows),
        given: table.given.as_ref().map(|given| with_text(given, &of_given)),
    })
}
