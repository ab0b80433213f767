//! A table as a kind of input to the pipeline, up to its training.

use std::sync::Arc;

use fseb_data::Seed;
use fseb_error::Result;
use fseb_folds::FoldTrainer;
use fseb_inputs::row_hashes;
use fseb_prepare::{LabelledTable, Labels, Log, SplitPlan, warn_of_leaks};
use fseb_table::Series;
use sha2::{Digest, Sha256};

use super::compact::CompactTable;
use super::networks::TableJob;
use super::settings::{TableNetwork, TableSettings};
use super::text::{add_text_to_digest, embed_text, load_text_encoder};
use super::trained::TrainedTable;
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
        Ok(EncodedTable { data: self, labels, table: Arc::new(CompactTable { schema, cells, given }), has_named_leak })
    }
}

impl EncodedTable {
    pub(super) fn job(&self) -> TableJob<'_> {
        TableJob {
            labelled: &self.data.labelled,
            table: &self.table,
            labels: &self.labels,
            settings: &self.data.settings,
        }
    }

    pub(super) fn text_encoder(&self) -> Option<&PretrainedText> {
        self.data.text_encoder.as_ref()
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
        self.table = embed_text(&self.table, &self.data.labelled, encoder, old_columns, trainer)?.into();

        // Rows that share a text and differ in other columns are no copies.
        if self.table.is_of_text() { NEAR_COPIES.regroup(self.table.text(), trainer) } else { Ok(None) }
    }

    fn train(&self, trainer: &FoldTrainer) -> Result<TrainedTable<'_>> {
        Ok(TrainedTable {
            rows: self.job().rows(),
            text_encoder: self.text_encoder(),
            is_linear: self.data.settings.network == TableNetwork::Linear,
            has_named_leak: self.has_named_leak,
            networks: self.job().train(trainer)?,
        })
    }
}
