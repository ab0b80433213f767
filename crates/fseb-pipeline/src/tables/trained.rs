//! The networks that were trained on a table, as the pipeline calibrates and saves them.

use fseb_decide::{BySubset, Example, Uncalibrated, UncertaintyRule};
use fseb_error::Result;
use fseb_folds::{FoldEnsemble, FoldResults};
use fseb_prepare::{Log, SplitPlan};
use fseb_pretrained::PretrainedText;

use super::compact::CompactTable;
use super::forecasts::TableForecasts;
use super::networks::TableEnsembles;
use super::new_keys::NewKeyNetworks;
use super::rows::TableRows;
use crate::input_kind::{NewKeyOutputs, SavedNetworks, Situations, Trained};

pub(crate) struct TrainedTable<'a> {
    pub(super) rows: TableRows<'a>,
    /// The table with the features of an encoder that has not been fine-tuned, which are those of the linear rival.
    pub(super) frozen_table: &'a CompactTable,
    pub(super) text_encoder: Option<&'a PretrainedText>,
    /// Whether the predictor is itself a linear model.
    pub(super) is_linear: bool,
    /// Whether a warning has named a column that gives the target away by itself.
    pub(super) has_named_leak: bool,
    pub(super) networks: TableEnsembles,
}

impl Trained for TrainedTable<'_> {
    fn results(&self) -> Vec<&FoldResults> {
        self.networks.all_ensembles().map(|ensemble| &ensemble.results).collect()
    }

    fn of_new_keys(&self) -> Option<(&SplitPlan, &FoldResults)> {
        self.networks.new_keys.as_ref().map(|new_keys| (&new_keys.plan, &new_keys.predictor.results))
    }

    fn uncertainty_rule(&self) -> UncertaintyRule {
        self.rows.uncertainty_rule()
    }

    fn out_of_fold(&self, plan: &SplitPlan) -> Result<Uncalibrated> {
        let TableEnsembles { predictor, detector, neighbours, .. } = &self.networks;
        let distributions = predictor.results.out_of_fold(&plan.held_out)?;
        self.rows.held_out_outputs(distributions, detector.as_ref(), neighbours.as_ref(), plan)
    }

    fn predict_by_subsets(&self) -> Result<Option<BySubset<Uncalibrated>>> {
        self.networks.predict_by_subsets(self.rows.table)
    }

    fn situations(&self, plan: &SplitPlan, usual: &Uncalibrated) -> Result<Situations<'_>> {
        let to_calibrate = |forecasts: &TableForecasts| self.rows.forecasts_to_calibrate(forecasts, plan, usual);
        let mut situations =
            Situations { forecasts: self.networks.forecasts.as_ref().map(to_calibrate), new_keys: None };
        if let Some(NewKeyNetworks { key, plan: by_key, predictor, forecasts }) = &self.networks.new_keys {
            let outputs = self.rows.new_key_outputs(key, by_key, &predictor.results, plan, usual)?;
            situations.new_keys = Some(NewKeyOutputs { forecasts: forecasts.as_ref().map(to_calibrate), ..outputs });
        }
        Ok(situations)
    }

    fn example(&self, row: usize) -> Example {
        self.rows.example(row)
    }

    fn save(&self, log: &Log) -> Result<SavedNetworks> {
        let TableEnsembles { predictor, neighbours, new_keys, .. } = &self.networks;
        let results = &predictor.results;
        if let Some(step) = results.median_best_step() {
            log.note(format!("the networks, {} in all, did best at about step {step}", results.folds.len()));
        }
        let key = new_keys.as_ref().map(|new_keys| &new_keys.key);
        let trained_on = results.folds.iter().flat_map(|fold| fold.split.training.iter().copied());
        let mut saved = self.rows.save(key, trained_on, self.text_encoder, neighbours.as_ref())?;
        for FoldEnsemble { ensemble, .. } in self.networks.all_ensembles() {
            saved.add(ensemble)?;
        }
        Ok(saved)
    }
}
