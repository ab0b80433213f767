//! A table as a kind of input to the pipeline, up to its training.

use std::sync::Arc;

use fseb_data::Seed;
use fseb_error::Result;
use fseb_folds::{FoldEnsemble, FoldTrainer};
use fseb_inputs::row_hashes;
use fseb_models::Mlp;
use fseb_prepare::{LabelledTable, Labels, Log, SplitPlan, warn_of_leaks};
use fseb_table::Series;
use sha2::{Digest, Sha256};

use super::compact::CompactTable;
use super::networks::TableJob;
use super::settings::{TableNetwork, TableSettings};
use super::text::{add_text_to_digest, describe_texts, embed_text, load_text_encoder};
use super::text_tuning::{check_one_split_suffices, fine_tune};
use super::trained::TrainedTable;
use crate::fine_tuning::job::{FineTuned, single_split};
use crate::frozen::near_copies::NearCopies;
use crate::input_kind::{EncodedData, LabelledData};
use fseb_pretrained::PretrainedText;

/// Texts that differ in little but their spelling are at least this similar.
const NEAR_COPIES: NearCopies = NearCopies { thing: "text", similarity: 0.98 };

pub(crate) struct TableData {
    labelled: LabelledTable,
    settings: TableSettings,
    /// There is one if some input is text.
    text_encoder: Option<PretrainedText>,
}

pub(crate) struct EncodedTable {
    data: TableData,
    pub(super) labels: Labels,
    table: Arc<CompactTable>,
    /// Whether a warning has named a column that gives the target away by itself.
    has_named_leak: bool,
    /// There is one if the encoder has been fine-tuned. The table then has its new features.
    tuned: Option<TunedText>,
}

struct TunedText {
    /// The predictor, which was trained together with the encoder.
    head: FoldEnsemble<Mlp>,
    /// The table with the features of the pretrained encoder.
    frozen_table: Arc<CompactTable>,
}

impl TableData {
    pub(crate) fn new(mut labelled: LabelledTable, settings: TableSettings, log: &Log) -> Result<Self> {
        if let Some(old) = settings.old_schema() {
            labelled = labelled.with_inputs_of(old, log)?;
        }
        let text_encoder = load_text_encoder(&labelled, &settings, log)?;
        Ok(Self { labelled, settings, text_encoder })
    }
}

impl LabelledData for TableData {
    type Encoded = EncodedTable;

    fn split(&mut self, seed: Seed, log: &Log) -> Result<SplitPlan> {
        self.labelled.split(seed, log)
    }

    fn encode(self, plan: &SplitPlan, log: &Log) -> Result<EncodedTable> {
        let labelled = &self.labelled;
        if self.settings.fine_tunes {
            check_one_split_suffices(labelled)?;
        }
        let mut labels = labelled.labels(plan, log)?;
        let mut schema = labelled.schema(plan, log);
        if let Some((old, old_schema)) = self.settings.old.as_ref().zip(self.settings.old_schema()) {
            labels = old.adapt(labels, log);
            schema = schema.succeeding(old_schema);
        }
        let cells = schema.compact(&labelled.input_values(), labelled.columns.rows());
        let has_named_leak = warn_of_leaks(&schema, cells.view(), &labels, plan, log);

        let given = labelled.columns.outside.as_ref().map(|frame| {
            let values: Vec<_> = frame.columns().iter().map(Series::values).collect();
            schema.compact(&values, frame.rows())
        });
        let table = Arc::new(CompactTable { schema, cells, given });
        Ok(EncodedTable { data: self, labels, table, has_named_leak, tuned: None })
    }
}

impl EncodedTable {
    pub(super) fn job(&self) -> TableJob<'_> {
        TableJob {
            labelled: &self.data.labelled,
            table: &self.table,
            labels: &self.labels,
            settings: &self.data.settings,
            tuned_head: self.tuned.as_ref().map(|tuned| &tuned.head),
        }
    }

    pub(super) fn text_encoder(&self) -> Option<&PretrainedText> {
        self.data.text_encoder.as_ref()
    }

    /// Fine-tunes the encoder on one split of the trainer's plan. If that helps, the table gets the new features, and that
    /// split is returned.
    fn fine_tune(&mut self, without_text: &CompactTable, trainer: &FoldTrainer) -> Result<Option<SplitPlan>> {
        let Some(mut encoder) = self.data.text_encoder.clone() else { return Ok(None) };
        let plan = single_split(trainer.plan, trainer)?;
        let trainer = &trainer.on_plan(&plan);
        let Some(FineTuned { weights, head }) = fine_tune(&self.job(), &encoder, trainer)? else { return Ok(None) };

        encoder.weights.insert_all("", weights);
        let columns = &self.table.schema.texts;
        let table = embed_text(without_text, &self.data.labelled, &encoder, columns, "tuned-text", trainer)?;
        self.tuned = Some(TunedText { head, frozen_table: std::mem::replace(&mut self.table, table.into()) });
        self.data.text_encoder = Some(encoder);
        Ok(Some(plan))
    }
}

impl EncodedData for EncodedTable {
    type Trained<'a> = TrainedTable<'a>;

    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn hashes(&self) -> Vec<u64> {
        row_hashes(&self.data.labelled.input_values(), self.table.cells.nrows())
    }

    fn group_names(&self) -> Vec<&str> {
        self.data.labelled.columns.group_names()
    }

    fn digest(&self, plan: &SplitPlan) -> Result<Sha256> {
        let Labels { task, targets } = self.labels();
        let description = serde_json::to_vec(&(&self.table.schema, task, &*plan.held_out, &plan.groups))?;
        let mut digest = Sha256::new_with_prefix(description);

        let mut targets: Vec<_> = targets.iter().map(|target| target.number()).collect();
        if plan.is_weighted() {
            targets.extend((0..plan.groups.len()).map(|row| plan.weight(row) as f32));
        }
        let cells = self.table.cells.as_slice().unwrap_or_default();
        let given = self.table.given.as_ref().and_then(|given| given.as_slice());
        for values in cells.chunks(1 << 16).chain([&targets[..]]).chain(given) {
            let bytes: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
            digest.update(bytes);
        }
        if let Some(encoder) = &self.data.text_encoder {
            add_text_to_digest(&self.data.labelled, encoder, &mut digest)?;
        }
        Ok(digest)
    }

    fn embed(&mut self, trainer: &FoldTrainer) -> Result<Option<SplitPlan>> {
        let Some(encoder) = &self.data.text_encoder else { return Ok(None) };
        let old_columns = self.data.settings.old_schema().map_or(&[][..], |old| &old.texts);
        describe_texts(&self.data.labelled, encoder, trainer.log)?;
        let without_text = self.table.clone();
        self.table = embed_text(&without_text, &self.data.labelled, encoder, old_columns, "text", trainer)?.into();

        // Rows that share a text and differ in other columns are no copies.
        let regrouped = if self.table.is_of_text() { NEAR_COPIES.regroup(self.table.text(), trainer)? } else { None };
        if !self.data.settings.fine_tunes {
            return Ok(regrouped);
        }
        let trainer = trainer.on_plan(regrouped.as_ref().unwrap_or(trainer.plan));
        let of_encoder = self.fine_tune(&without_text, &trainer)?;
        // The user's epochs, rate and strength were for the encoder, and would not suit any other network.
        self.data.settings = self.data.settings.with_method_only();
        Ok(of_encoder.or(regrouped))
    }

    fn train(&self, trainer: &FoldTrainer) -> Result<TrainedTable<'_>> {
        Ok(TrainedTable {
            rows: self.job().rows(),
            frozen_table: self.tuned.as_ref().map_or(&self.table, |tuned| &tuned.frozen_table),
            text_encoder: self.text_encoder(),
            is_linear: self.data.settings.network == TableNetwork::Linear,
            has_named_leak: self.has_named_leak,
            networks: self.job().train(trainer)?,
        })
    }
}
