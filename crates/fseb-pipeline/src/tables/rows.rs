//! What calibrating and saving need of a table, whatever predicts its target.

use std::collections::HashMap;

use fseb_decide::{
    Distributions, Example, Forecasts, InputRecord, Origin, Situation, Uncalibrated, UncertaintyRule, novelty,
};
use fseb_error::Result;
use fseb_folds::{FoldEnsemble, FoldResults};
use fseb_inputs::{Coding, KnownKeys, Schema};
use fseb_metrics::Sampled;
use fseb_models::Mlp;
use fseb_predict::{ENCODER_PREFIX, EncoderSpec, Inputs};
use fseb_prepare::{Key, LabelledTable, Labels, RowGroups, SplitPlan, Subjects, TableColumns, count_groups};
use fseb_pretrained::PretrainedText;
use fseb_report::ExampleView;
use fseb_table::{Kind, Series};
use ndarray::Axis;

use super::compact::CompactTable;
use super::forecasts::{OriginForecasts, TableForecasts};
use crate::frozen::training_neighbours::TrainingNeighbours;
use crate::input_kind::{NewKeyOutputs, SavedNetworks};

/// The report shows at most this many columns of a row.
const MOST_COLUMNS_SHOWN: usize = 12;
/// The report shows at most this many characters of a cell.
const MOST_CHARACTERS_SHOWN: usize = 160;

/// The rows of a table, as they were read and as the networks see them.
#[derive(Clone, Copy)]
pub(super) struct TableRows<'a> {
    pub labelled: &'a LabelledTable,
    pub labels: &'a Labels,
    pub table: &'a CompactTable,
}

/// The `usual` outputs for these rows, whose novelty and checks every situation shares. A row that the plan does not hold
/// out gets those of another, since they only show what is ordinary.
fn as_usual(rows: &[usize], plan: &SplitPlan, usual: &Uncalibrated) -> Uncalibrated {
    let index_of = |row: &usize| plan.held_out.binary_search(row).unwrap_or(row % plan.held_out.len());
    usual.select(&Vec::from_iter(rows.iter().map(index_of)))
}

impl<'a> TableRows<'a> {
    pub(super) fn uncertainty_rule(self) -> UncertaintyRule {
        if self.table.is_of_text() { UncertaintyRule::EntropyAndRank } else { UncertaintyRule::ConfidenceAndOdds }
    }

    /// Whose rows the usual forecasts are of. `by_key` is the plan for new keys, if those have a calibration of their own.
    pub(super) fn subjects(self, by_key: Option<&'a SplitPlan>) -> Subjects<'a> {
        match by_key {
            Some(plan) => Subjects::Known(&plan.groups),
            None if self.labelled.dependence.is_of_subjects => Subjects::New,
            None => Subjects::Any,
        }
    }

    /// Adds to the `distributions` of the plan's held-out rows how unfamiliar each of those is.
    pub(super) fn held_out_outputs(
        self,
        distributions: Distributions,
        detector: Option<&FoldEnsemble<Mlp>>,
        neighbours: Option<&TrainingNeighbours>,
        plan: &SplitPlan,
    ) -> Result<Uncalibrated> {
        let rows = &plan.held_out;
        let detected = detector.map(|detector| detector.results.out_of_fold(rows)).transpose()?;
        let distances_from = |known: &TrainingNeighbours| {
            known.distances_in_place_of(rows, self.table.text().select(Axis(0), rows).view())
        };
        Ok(Uncalibrated {
            novelty: detected.as_ref().map(novelty),
            distances: neighbours.map(distances_from).transpose()?,
            failed_checks: self.labelled.check_held_out(&self.table.schema, plan),
            ..Uncalibrated::new(distributions)
        })
    }

    /// The outputs of the rows that were held out `by_key`, as yet without forecasts.
    pub(super) fn new_key_outputs(
        self,
        key: &Key,
        by_key: &'a SplitPlan,
        results: &FoldResults,
        plan: &SplitPlan,
        usual: &Uncalibrated,
    ) -> Result<NewKeyOutputs<'a>> {
        let distributions = results.out_of_fold(&by_key.held_out)?;
        Ok(NewKeyOutputs {
            key: key.name(&self.labelled.columns),
            group_column: key.group_column(&self.labelled.columns),
            is_unseen_category: self.is_named_by_closed_category(key, by_key),
            plan: by_key,
            outputs: Uncalibrated { distributions, ..as_usual(&by_key.held_out, plan, usual) },
            forecasts: None,
        })
    }

    /// Whether a column of the key has a category for nearly every group of the plan, and allows no new ones.
    fn is_named_by_closed_category(self, key: &Key, plan: &SplitPlan) -> bool {
        let groups = count_groups(&plan.groups);
        key.inputs.iter().any(|&input| match &self.table.schema.features[input].coding {
            Coding::Category(categories) => categories.list.closed && 10 * categories.list.keys.len() >= 9 * groups,
            _ => false,
        })
    }

    pub(super) fn forecasts_to_calibrate(
        self,
        forecasts: &TableForecasts,
        plan: &SplitPlan,
        usual: &Uncalibrated,
    ) -> Forecasts {
        let dates = &self.labelled.columns.inputs[forecasts.input].series;
        // The rows of one date may all be wrong together, and so may those of one group.
        let mut groups = RowGroups::new(plan.groups.len());
        match self.labelled.dependence.is_of_subjects {
            true => groups.join(plan.groups.iter().map(Some)),
            false => groups.join((0..plan.groups.len()).map(|row| dates.values().key(row))),
        }
        let groups = groups.of_rows();
        let origin = |OriginForecasts { rows, horizons, distributions, past }: &OriginForecasts| Origin {
            outputs: Uncalibrated {
                distributions: distributions.clone(),
                situations: horizons.iter().map(|&horizon| Situation { has_new_key: false, horizon }).collect(),
                ..as_usual(rows, plan, usual)
            },
            truths: rows.iter().map(|&row| self.labels.targets[row].truth()).collect(),
            sampled: rows.iter().map(|&row| Sampled { group: groups[row], weight: plan.weight(row) }).collect(),
            past: past.clone(),
        };
        Forecasts {
            column: dates.name().into(),
            in_days: dates.kind() == Kind::Date,
            origins: forecasts.origins.iter().map(origin).collect(),
            past: forecasts.past.clone(),
        }
    }

    pub(super) fn example(self, row: usize) -> Example {
        Example::Row(self.labelled.columns.numbers[row])
    }

    /// All that the model needs but its ensembles. It knows the values of any `key` in the rows that it `trained_on`.
    pub(super) fn save(
        self,
        key: Option<&Key>,
        trained_on: impl Iterator<Item = usize>,
        text_encoder: Option<&PretrainedText>,
        neighbours: Option<&TrainingNeighbours>,
    ) -> Result<SavedNetworks> {
        let schema = &self.table.schema;
        let texts = &self.labelled.input_values()[schema.features.len()..];
        let record =
            InputRecord { histograms: schema.histograms(self.table.cells.view(), texts), ..InputRecord::default() };
        let key = key.map(|key| KnownKeys::new(key.inputs.clone(), trained_on.map(|row| self.table.cells.row(row))));
        let mut saved = SavedNetworks::new(Inputs::Table(Schema { key, ..schema.clone() }), record);
        if let Some(PretrainedText { source, spec, weights }) = text_encoder {
            saved.pretrained = Some(source.clone());
            saved.encoder = Some(EncoderSpec::Text(spec.clone()));
            saved.weights.insert_all(ENCODER_PREFIX, weights.clone());
        }
        if let Some(TrainingNeighbours { neighbours, .. }) = neighbours {
            neighbours.add_weights_to(&mut saved.weights)?;
        }
        Ok(saved)
    }

    pub(super) fn title(self) -> String {
        let columns = &self.labelled.columns;
        format!("{} from {}", columns.target.name, columns.source)
    }

    pub(super) fn example_view(self, rows: &'a [usize], importance: &[(String, f64)]) -> ExampleView<'a> {
        let TableColumns { inputs, numbers, validation_start, .. } = &self.labelled.columns;
        let rank_of: HashMap<_, usize> = importance.iter().map(|(name, _)| name.as_str()).zip(0..).collect();
        let mut shown: Vec<_> = inputs.iter().map(|input| &input.series).collect();
        shown.sort_by_key(|series| rank_of.get(series.name()));
        shown.truncate(MOST_COLUMNS_SHOWN);

        let row_name = if validation_start.is_some() { "Row of the validation file" } else { "Row" };
        let header = [row_name].into_iter().chain(shown.iter().map(|series| series.name())).map(String::from).collect();
        let columns_left_out = inputs.len() - shown.len();
        let cells = move |index: usize| {
            let row = rows[index];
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
