//! The sections of the report, in order.

use fseb_report::Report;

use super::classes::add_class_tables;
use super::corruptions::{Reaction, add_reactions};
use super::examples::ExampleView;
use super::figures::{add_learning_curves, add_residuals, add_trust_figure};
use super::held_out::HeldOut;
use super::importance::add_importance;
use super::summary::add_summary;
use super::verdict::add_verdict;
use crate::error::Result;
use crate::model::Model;
use crate::train::folds::fold_ensemble::FoldResults;

/// Everything that a report shows.
pub(in crate::train) struct ReportPage<'a> {
    pub title: String,
    pub model: &'a Model,
    pub held_out: &'a HeldOut<'a>,
    pub predictor: &'a FoldResults,
    /// The loss of a linear model on each held-out example, if one was trained.
    pub linear_losses: Option<&'a [f64]>,
    /// For a regression, levels of intervals with the share of the values that each held.
    pub interval_coverages: Vec<(f64, f64)>,
    pub reactions: Vec<Reaction>,
    pub examples: ExampleView<'a>,
}

impl ReportPage<'_> {
    pub(in crate::train) fn html(self) -> Result<String> {
        let Self { title, model, held_out, predictor, linear_losses, interval_coverages, reactions, examples } = self;
        let things = examples.things();
        let mut page = Report::new(format!("Predicting {title}"));
        page = add_verdict(page, model, held_out, linear_losses, things)?;
        page = add_importance(page, &model.summary().importance);
        page = add_summary(page, model.summary(), things);
        page = add_trust_figure(
            page.heading("Can its confidence be trusted?"),
            &model.manifest.task,
            held_out,
            &interval_coverages,
        )?;
        page = match model.classes() {
            Some(classes) => add_class_tables(page, classes, held_out),
            None => add_residuals(page.heading("Residuals"), held_out)?,
        };
        page = examples.add_lists(page, held_out, model.classes().unwrap_or_default())?;
        page = add_reactions(page, &reactions, things);
        page = add_learning_curves(page.heading("Learning curves"), predictor)?;
        page = page.heading("What training did, and why").list(&model.summary().notes);
        page = page.details("The settings", &serde_json::to_string_pretty(&model.manifest.config)?);
        Ok(page.html())
    }
}
