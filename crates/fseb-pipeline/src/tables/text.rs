//! Bringing a table's columns of text into its training.

use std::path::Path;

use fseb_error::{Error, Result};
use fseb_folds::FoldTrainer;
use fseb_inputs::{Schema, TextColumn, text_in, texts_in, with_text};
use fseb_message::{Message, counted, message};
use fseb_predict::{ENCODER_PREFIX, EncoderSpec, TextReader};
use fseb_prepare::{LabelledTable, Log};
use fseb_pretrained::{DEFAULT_TEXT_ENCODER, MULTILINGUAL_TEXT_ENCODER, PretrainedText, no_such_model};
use fseb_table::Series;
use sha2::{Digest, Sha256};

use super::compact::CompactTable;
use super::settings::TableSettings;
use super::text_columns::{EmbeddedTexts, TextJob};
use super::text_language::needs_other_languages;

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
        let name_one = message!["name one with ", Message::setting_with_value("text", "COLUMN")];
        for (name, is_given) in [("fine_tune", settings.fine_tunes), ("int8", settings.is_int8)] {
            if is_given {
                let cause = message![Message::setting(name), " is only for text and photos, and no column is text"];
                return Err(Error::Setting(cause.with_help(name_one)));
            }
        }
        let Some(name) = &settings.text_encoder else { return Ok(None) };
        if !name.contains('/') && !Path::new(name).exists() {
            return Err(no_such_model(name));
        }
        let model = Message::setting_with_data("model", name);
        let help = message![name_one, ", or choose mlp or linear"];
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
    let mut encoder = match &settings.text_encoder {
        Some(name) => PretrainedText::load(name, log)?,
        None => default_encoder(&texts, log)?,
    };
    if settings.is_int8 {
        encoder.weights = encoder.weights.quantised();
    }
    Ok(Some(encoder))
}

/// Loads the English encoder, or the multilingual one if that cannot read one of these columns.
fn default_encoder(columns: &[&Series], log: &Log) -> Result<PretrainedText> {
    let english = PretrainedText::load(DEFAULT_TEXT_ENCODER, log)?;
    let reader = TextReader::new(&english.spec)?;
    for column in columns {
        if needs_other_languages(column, &reader)? {
            let in_english = Message::setting_with_value("model", DEFAULT_TEXT_ENCODER);
            let name = column.name();
            log.note(message![
                "{name}: much of it does not read as English, so the encoder is the multilingual one (",
                in_english,
                " keeps the English one)"
            ]);
            return PretrainedText::load(MULTILINGUAL_TEXT_ENCODER, log);
        }
    }
    Ok(english)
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

/// Says how each column of text is read, and warns of texts that are cut short.
pub(super) fn describe_texts(labelled: &LabelledTable, encoder: &PretrainedText, log: &Log) -> Result<()> {
    let reader = TextReader::new(&encoder.spec)?;
    let arithmetic = if encoder.weights.has_int8() { " in int8" } else { "" };
    for series in labelled.texts() {
        let name = series.name();
        log.note(format!("{name}: text, embedded by {}{arithmetic}", encoder.source.name));
        let mut cut = 0;
        for text in texts_in(series.values(), series.rows()) {
            cut += usize::from(reader.cuts(text)?);
        }
        if cut > 0 {
            let (texts, most_tokens) = (counted(cut, "text"), encoder.spec.most_tokens);
            log.warn(format!(
                "{name}: the encoder reads only the first {most_tokens} tokens, which cuts {texts} short"
            ));
        }
    }
    Ok(())
}

/// Returns the table, which has no text yet, with the features of its text. They are centred as the `old_columns` were, if
/// there are any. `key` names the checkpoints.
pub(super) fn embed_text(
    table: &CompactTable,
    labelled: &LabelledTable,
    pretrained: &PretrainedText,
    old_columns: &[TextColumn],
    key: &str,
    trainer: &FoldTrainer,
) -> Result<CompactTable> {
    let job = TextJob { pretrained, columns: &labelled.texts(), given: &labelled.given_texts(), old_columns, key };
    let EmbeddedTexts { columns: texts, of_rows, of_given } = job.run(trainer)?;
    Ok(CompactTable {
        schema: Schema { texts, ..table.schema.clone() },
        cells: with_text(&table.cells, &of_rows),
        given: table.given.as_ref().map(|given| with_text(given, &of_given)),
    })
}
