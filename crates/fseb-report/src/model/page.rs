//! The sections of the report, in order.

use fseb_decide::{AnyTask, Decider, HeldOut, Summary};

use super::classes::add_class_tables;
use super::corruptions::{Reaction, add_reactions};
use super::curves::{LearningCurve, add_learning_curves};
use super::examples::ExampleView;
use super::figures::{add_residuals, add_trust_figure};
use super::importance::add_importance;
use super::summary::add_summary;
use super::tags::add_tag_table;
use super::verdict::{add_bounds, add_verdict};
use crate::error::Result;
use crate::page::Report;

/// Everything that the report of a training shows.
pub struct ModelReport<'a> {
    /// What is predicted from what, to follow "Predicting".
    pub title: String,
    /// The model's task, record and decision.
    pub decider: &'a Decider,
    /// Its scores, notes and warnings.
    pub summary: &'a Summary,
    /// The settings of its training, as text.
    pub settings: String,
    /// The predictions for the held-out examples.
    pub held_out: &'a HeldOut,
    /// How each member of the ensemble learned. There are none for a model that is not trained in steps.
    pub learning_curves: Vec<LearningCurve>,
    /// The loss of a linear model on each held-out example, if one was trained.
    pub linear_losses: Option<&'a [f64]>,
    /// For a regression, levels of intervals with the share of the values that each held.
    pub interval_coverages: Vec<(f64, f64)>,
    /// How the model reacts to corrupted inputs.
    pub reactions: Vec<Reaction>,
    /// How single examples are shown.
    pub examples: ExampleView<'a>,
}

impl ModelReport<'_> {
    /// Writes the report as a self-contained HTML page.
    pub fn html(self) -> Result<String> {
        let Self { decider, summary, held_out, examples, .. } = &self;
        let things = examples.things();
        let task = decider.task();

        let mut page = Report::new(format!("Predicting {}", self.title));
        page = add_verdict(page, summary, held_out, self.linear_losses, things);
        page = add_bounds(page.heading("How much can it answer by itself?"), decider, summary, things)?;
        page = add_importance(page, &summary.importance);
        page = add_summary(page, summary, things);
        page =
            add_trust_figure(page.heading("Can its confidence be trusted?"), task, held_out, &self.interval_coverages)?;
        page = match task {
            AnyTask::Classify(task) => add_class_tables(page, &task.classes, held_out),
            AnyTask::Regress(_) => add_residuals(page.heading("Residuals"), held_out)?,
            AnyTask::Tags(_) => add_tag_table(page, decider, held_out)?,
        };
        page = examples.add_lists(page, held_out, task)?;
        page = add_reactions(page, &self.reactions, things);
        if !self.learning_curves.is_empty() {
            page = add_learning_curves(page.heading("Learning curves"), &self.learning_curves)?;
        }
        let notes: Vec<_> = summary.notes.iter().map(ToString::to_string).collect();
        page = page.heading("What training did, and why").list(&notes);
        Ok(page.details("The settings", &self.settings).html())
    }
}
