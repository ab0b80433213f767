//! Bringing a table's columns of text into its training.

use std::path::Path;

use fseb_data::table::{Kind, Series};
use sha2::{Digest, Sha256};

use super::columns::TableColumns;
use super::compact::CompactTable;
use super::settings::TableSettings;
use crate::error::{Error, Result};
use crate::inputs::table::schema::{Schema, with_text};
use crate::inputs::text::features::text_in;
use crate::train::folds::trainer::FoldTrainer;
use crate::train::hub::DEFAULT_TEXT_ENCODER;
use crate::train::log::Log;
use crate::train::text::columns::{EmbeddedTexts, TextJob};
use crate::train::text::pretrained::{PretrainedText, no_such_model};

impl TableColumns {
    fn texts(&self) -> Vec<&Series> {
        self.inputs.iter().map(|input| &input.series).filter(|series| series.kind() == Kind::Text).collect()
    }

    /// The same columns of the rows that the model should not answer.
    fn given_texts(&self) -> Vec<&Series> {
        self.outside.iter().flat_map(|frame| frame.columns()).filter(|series| series.kind() == Kind::Text).collect()
    }
}

/// Loads an encoder if some input is text.
pub(super) fn load_text_encoder(
    columns: &TableColumns,
    settings: &TableSettings,
    log: &Log,
) -> Result<Option<PretrainedText>> {
    let texts = columns.texts();
    if texts.is_empty() {
        let Some(name) = &settings.text_encoder else { return Ok(None) };
        if !name.contains('/') && !Path::new(name).exists() {
            return Err(no_such_model(name));
        }
        let model = log.wording.with_data("model", name);
        let help = format!("name one with {}, or choose mlp or linear", log.wording.with_value("text", "COLUMN"));
        return Err(Error::Setting(format!("{model} would encode text, and no column is text\n  help: {help}")));
    }
    if let Some(empty) =
        texts.iter().find(|series| (0..series.rows()).all(|row| text_in(series.values(), row).is_none()))
    {
        return Err(Error::Unfit(format!("the column {:?} holds no text", empty.name())));
    }
    if settings.contexts.is_some() && texts.len() == columns.inputs.len() {
        let context = log.wording.name("context");
        return Err(Error::Setting(format!(
            "for text alone, {context} takes a file of texts that should not be answered"
        )));
    }
    PretrainedText::load(settings.text_encoder.as_deref().unwrap_or(DEFAULT_TEXT_ENCODER), log).map(Some)
}

pub(super) fn add_text_to_digest(columns: &TableColumns, encoder: &PretrainedText, digest: &mut Sha256) -> Result<()> {
    digest.update(serde_json::to_vec(&encoder.spec)?);
    digest.update(encoder.weights.to_safetensors()?);
    for series in columns.texts().into_iter().chain(columns.given_texts()) {
        digest.update(series.name());
        for row in 0..series.rows() {
            // No text in UTF-8 has this byte, so it marks where each begins.
            digest.update([0xff]);
            digest.update(series.values().name(row).unwrap_or_default());
        }
    }
    Ok(())
}

/// Returns the table with the features of its text.
pub(super) fn embed_text(
    table: &CompactTable,
    columns: &TableColumns,
    pretrained: &PretrainedText,
    trainer: &FoldTrainer,
) -> Result<CompactTable> {
    let job = TextJob { pretrained, columns: &columns.texts(), given: &columns.given_texts() };
    let EmbeddedTexts { columns: texts, of_rows, of_given } = job.run(trainer)?;
    Ok(CompactTable {
        schema: Schema { texts, ..table.schema.clone() },
        cells: with_text(&table.cells, &of_rows),
        given: table.given.as_ref().map(|given| with_text(given, &of_given)),
    })
}
