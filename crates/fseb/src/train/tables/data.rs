//! A table as a kind of input to the pipeline.

use std::collections::HashMap;
use std::sync::Arc;

use fseb_data::table::{Kind, Series, Values};
use fseb_data::{Rows, Seed};
use ndarray::Axis;
use sha2::{Digest, Sha256};

use super::columns::TableColumns;
use super::compact::CompactTable;
use super::contexts::rows_to_disturb;
use super::describe::describe_columns;
use super::disturbance::Disturbance;
use super::importance::rank_columns;
use super::linear::linear_losses;
use super::missing_marks::without_marked_targets;
use super::networks::{TableEnsembles, TableJob, knots_per_column};
use super::outliers::rows_with_outliers;
use super::settings::{TableNetwork, TableSettings};
use super::split::split_table;
use super::target::{check_target, labels_of};
use super::text::{add_text_to_digest, embed_text, load_text_encoder};
use super::warnings::{warn_of_joint_leak, warn_of_leaks, warn_of_total_row};
use crate::calibration::{BySubset, FailedChecks, Uncalibrated, UncertaintyRule};
use crate::error::{Error, Result};
use crate::format::manifest::{Inputs, Summary};
use crate::inputs::encoder::{ENCODER_PREFIX, EncoderSpec};
use crate::inputs::table::schema::Schema;
use crate::record::{Example, InputRecord};
use crate::task::{Distributions, novelty};
use crate::train::folds::fold_ensemble::{FoldEnsemble, FoldResults};
use crate::train::folds::trainer::FoldTrainer;
use crate::train::frozen::near_copies::NearCopies;
use crate::train::frozen::training_neighbours::TrainingNeighbours;
use crate::train::input_kind::{Corrupted, EncodedData, LabelledData, SavedNetworks};
use crate::train::labels::Labels;
use crate::train::log::Log;
use crate::train::report::examples::ExampleView;
use crate::train::splits::{SCORING_PARTS, SplitPlan};
use crate::train::text::pretrained::PretrainedText;

/// The report tries these corruptions.
const CORRUPTIONS: [(Disturbance, &str); 6] = [
    (Disturbance::Moved, "One number moved by 20 standard deviations"),
    (Disturbance::Rescaled, "One number multiplied by 1,000"),
    (Disturbance::Noise, "Noise of 2 standard deviations on every number"),
    (Disturbance::Shuffle, "Each value taken from another row"),
    (Disturbance::BlendedText, "The meaning of another row's text mixed in"),
    (Disturbance::ShuffledText, "Text replaced by one of no meaning"),
];
/// The report shows at most this many columns of a row.
const MOST_COLUMNS_SHOWN: usize = 12;
/// The report shows at most this many characters of a cell.
const MOST_CHARACTERS_SHOWN: usize = 160;
/// Texts that differ in little but their spelling are at least this similar.
const NEAR_COPIES: NearCopies = NearCopies { thing: "text", similarity: 0.98 };

pub(in crate::train) struct TableData {
    columns: TableColumns,
    settings: TableSettings,
    /// There is one if some input is text.
    text_encoder: Option<PretrainedText>,
}

pub(in crate::train) struct EncodedTable {
    data: TableData,
    labels: Labels,
    table: Arc<CompactTable>,
    /// Whether a warning has named a column that gives the target away by itself.
    has_named_leak: bool,
}

impl TableData {
    /// Checks that the columns can be trained on, and warns of values that look wrong.
    pub(in crate::train) fn new(columns: TableColumns, settings: TableSettings, log: &Log) -> Result<Self> {
        let numbers = columns.inputs.iter().filter_map(|input| match input.series.values() {
            Values::Numbers(numbers) => Some(&numbers[..]),
            Values::Names { .. } => None,
        });
        warn_of_total_row(numbers.chain([&columns.target.truths[..]]), &columns.lines, log);
        let columns = without_marked_targets(columns, settings.keeps_outliers, log)?;
        check_target(&columns)?;
        if columns.inputs.is_empty() {
            let cause = "no column is left to predict from";
            let [numeric, categorical, text] = ["numeric", "categorical", "text"].map(|name| log.wording.name(name));
            let help = format!("name one with {numeric}, {categorical} or {text}");
            return Err(Error::Unfit(format!("{cause}\n  help: {help}")));
        }
        let text_encoder = load_text_encoder(&columns, &settings, log)?;
        Ok(Self { columns, settings, text_encoder })
    }

    /// Describes every column but those of text, from these rows.
    fn schema(&self, rows: &[usize], plan: &SplitPlan, log: &Log) -> Schema {
        let TableColumns { inputs, target, .. } = &self.columns;
        let knots = knots_per_column(plan.rows_per_network(), inputs.len());
        let not_text: Vec<_> = inputs.iter().filter(|input| input.series.kind() != Kind::Text).collect();
        // A frame can have a category such as `NA`, which must then stay one when the model predicts a file.
        let format = &self.settings.format;
        let mut not_missing = format.not_missing.clone();
        not_missing.extend(inputs.iter().flat_map(|input| input.series.categories_like_missing(format)));
        Schema {
            target: target.name.clone(),
            target_notation: target.notation,
            missing: self.settings.format.missing.clone(),
            not_missing,
            target_marks: target.marks.clone(),
            features: describe_columns(&not_text, rows, knots, log),
            texts: Vec::new(),
        }
    }

    fn input_values(&self) -> Vec<&Values> {
        self.columns.inputs.iter().map(|input| input.series.values()).collect()
    }
}

impl LabelledData for TableData {
    type Encoded = EncodedTable;

    fn split(&self, seed: Seed, log: &Log) -> Result<SplitPlan> {
        let plan = split_table(&self.columns, seed, log)?;
        let outliers =
            if self.settings.keeps_outliers { Vec::new() } else { rows_with_outliers(&self.columns, &plan, log) };
        Ok(plan.with_outliers(outliers))
    }

    fn encode(self, plan: &SplitPlan, log: &Log) -> Result<EncodedTable> {
        let labels = labels_of(&self.columns, plan.training(), log)?;
        let schema = self.schema(plan.training(), plan, log);
        let cells = schema.compact(&self.input_values(), self.columns.rows());
        let has_named_leak = warn_of_leaks(&schema, cells.view(), &labels, plan, log);
        let given =
            self.columns.outside.as_ref().map(|frame| {
                schema.compact(&frame.columns().iter().map(Series::values).collect::<Vec<_>>(), frame.rows())
            });
        Ok(EncodedTable { data: self, labels, table: Arc::new(CompactTable { schema, cells, given }), has_named_leak })
    }
}

impl EncodedData for EncodedTable {
    type Networks = TableEnsembles;

    fn uncertainty_rule(&self) -> UncertaintyRule {
        if self.table.is_of_text() { UncertaintyRule::EntropyAndRank } else { UncertaintyRule::ConfidenceAndOdds }
    }

    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn digest(&self, plan: &SplitPlan) -> Result<Sha256> {
        let Labels { task, targets } = self.labels();
        let description = serde_json::to_vec(&(&self.table.schema, task, &*plan.held_out, &plan.groups))?;
        let mut digest = Sha256::new_with_prefix(description);
        let targets: Vec<_> = targets.iter().map(|target| target.number()).collect();
        let cells = self.table.cells.as_slice().unwrap_or_default();
        let given = self.table.given.as_ref().and_then(|given| given.as_slice());
        for values in cells.chunks(1 << 16).chain([&targets[..]]).chain(given) {
            let bytes: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
            digest.update(bytes);
        }
        if let Some(encoder) = &self.data.text_encoder {
            add_text_to_digest(&self.data.columns, encoder, &mut digest)?;
        }
        Ok(digest)
    }

    fn embed(&mut self, trainer: &FoldTrainer) -> Result<Option<SplitPlan>> {
        let Some(encoder) = &self.data.text_encoder else { return Ok(None) };
        self.table = embed_text(&self.table, &self.data.columns, encoder, trainer)?.into();
        // Rows that share a text and differ in other columns are no copies.
        if self.table.is_of_text() { NEAR_COPIES.regroup(self.table.text(), trainer) } else { Ok(None) }
    }

    fn train(&self, trainer: &FoldTrainer) -> Result<TableEnsembles> {
        TableJob { table: &self.table, labels: self.labels(), settings: &self.data.settings }.train(trainer)
    }

    fn predictor(networks: &TableEnsembles) -> &FoldResults {
        &networks.predictor.results
    }

    fn detector(networks: &TableEnsembles) -> Option<&FoldResults> {
        networks.detector.as_ref().map(|detector| &detector.results)
    }

    fn novelty(distributions: &Distributions) -> Vec<f64> {
        novelty(distributions)
    }

    fn distances(&self, networks: &TableEnsembles, rows: &[usize]) -> Result<Option<Vec<f64>>> {
        let Some(neighbours) = &networks.neighbours else { return Ok(None) };
        neighbours.distances_in_place_of(rows, self.table.text().select(Axis(0), rows).view()).map(Some)
    }

    /// Under cross-validation the model's schema has seen every row, and no row could fail its checks. Each scoring
    /// part is then checked against a schema of the other parts.
    fn check_held_out(&self, plan: &SplitPlan) -> Vec<FailedChecks> {
        let columns = self.data.input_values();
        if !plan.is_cross_validated() {
            return self.table.schema.check(&columns, &plan.held_out);
        }
        let mut failed_checks = vec![FailedChecks::default(); plan.held_out.len()];
        let silent = Log::default();
        for part in 0..SCORING_PARTS {
            let schema = self.data.schema(&plan.training_outside(part), plan, &silent);
            let rows: Vec<_> = plan.held_out.iter().copied().filter(|&row| plan.scoring_parts[row] == part).collect();
            for (&row, failed) in rows.iter().zip(schema.check(&columns, &rows)) {
                failed_checks[row] = failed;
            }
        }
        failed_checks
    }

    fn predict_by_subsets(&self, networks: &TableEnsembles) -> Result<Option<BySubset<Uncalibrated>>> {
        networks.predict_by_subsets(&self.table)
    }

    fn linear_losses(&self, trainer: &FoldTrainer) -> Result<Option<Vec<f64>>> {
        let is_worth_comparing = self.data.settings.network != TableNetwork::Linear;
        is_worth_comparing.then(|| linear_losses(&self.table, self.labels(), trainer)).transpose()
    }

    fn importance(&self, networks: &TableEnsembles, trainer: &FoldTrainer) -> Result<Vec<(String, f64)>> {
        rank_columns(&self.table, self.labels(), &networks.predictor, trainer)
    }

    fn warn_of_perfect_scores(&self, summary: &Summary, log: &Log) {
        if !self.has_named_leak {
            warn_of_joint_leak(summary, log);
        }
    }

    fn example(&self, row: usize) -> Example {
        Example::Row(self.data.columns.numbers[row])
    }

    fn input_record(&self, _: &TableEnsembles) -> InputRecord {
        let schema = &self.table.schema;
        let texts = &self.data.input_values()[schema.features.len()..];
        InputRecord { histograms: schema.histograms(self.table.cells.view(), texts), ..InputRecord::default() }
    }

    fn save(&self, networks: &TableEnsembles, log: &Log) -> Result<SavedNetworks> {
        let results = &networks.predictor.results;
        log.note(format!(
            "the networks, {} in all, did best at about step {}",
            results.folds.len(),
            results.median_best_step()
        ));
        let mut saved = SavedNetworks::new(Inputs::Table(self.table.schema.clone()));
        for FoldEnsemble { ensemble, .. } in [&networks.predictor].into_iter().chain(&networks.detector) {
            saved.add(ensemble)?;
        }
        if let Some(PretrainedText { source, spec, weights }) = &self.data.text_encoder {
            saved.pretrained = Some(source.clone());
            saved.encoder = Some(EncoderSpec::Text(spec.clone()));
            saved.weights.insert_all(ENCODER_PREFIX, weights.clone());
        }
        if let Some(TrainingNeighbours { neighbours, .. }) = &networks.neighbours {
            neighbours.add_weights_to(&mut saved.weights)?;
        }
        Ok(saved)
    }

    fn corrupt(&self, networks: &TableEnsembles, trainer: &FoldTrainer) -> Result<Vec<Corrupted>> {
        let table = &self.table;
        let rows = rows_to_disturb(trainer.plan);
        let mut corrupted = Vec::new();
        for (way, description) in CORRUPTIONS {
            let cells = table.disturbed(&rows, &[way], &trainer.plan.held_out, trainer.seed.fork("report", 0));
            // A corruption may leave a row as it was, such as by multiplying a 0. Bits compare missing values too.
            let has_changed = |&index: &usize| {
                cells
                    .row(index)
                    .iter()
                    .zip(table.cells.row(rows[index]))
                    .any(|(new, old)| new.to_bits() != old.to_bits())
            };
            let changed: Vec<_> = (0..rows.len()).filter(has_changed).collect();
            if !changed.is_empty() {
                let outputs =
                    networks.predict_in_place_of(rows.take_rows(&changed)?, &cells.take_rows(&changed)?, table)?;
                corrupted.push(Corrupted { description, outputs });
            }
        }
        Ok(corrupted)
    }

    fn title(&self) -> Result<String> {
        Ok(format!("{} from {}", self.data.columns.target.name, self.data.columns.source))
    }

    fn example_view(&self, importance: &[(String, f64)]) -> ExampleView<'_> {
        let TableColumns { inputs, numbers, validation_start, .. } = &self.data.columns;
        let rank_of: HashMap<_, usize> = importance.iter().map(|(name, _)| name.as_str()).zip(0..).collect();
        let mut shown: Vec<_> = inputs.iter().map(|input| &input.series).collect();
        shown.sort_by_key(|series| rank_of.get(series.name()));
        shown.truncate(MOST_COLUMNS_SHOWN);
        let row_name = if validation_start.is_some() { "Row of the validation file" } else { "Row" };
        let header = [row_name].into_iter().chain(shown.iter().map(|series| series.name())).map(String::from).collect();
        let columns_left_out = inputs.len() - shown.len();
        let cells = move |row: usize| {
            [numbers[row].to_string()].into_iter().chain(shown.iter().map(|series| show_cell(series, row))).collect()
        };
        ExampleView::Rows { header, cells: Box::new(cells), columns_left_out }
    }
}

fn show_cell(series: &Series, row: usize) -> String {
    let number = series.values().number(row);
    if number.is_nan() {
        series.values().name(row).unwrap_or_default().chars().take(MOST_CHARACTERS_SHOWN).collect()
    } else {
        series.kind().show(number)
    }
}
