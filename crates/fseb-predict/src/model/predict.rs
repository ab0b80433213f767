//! The one way to predict, which every front end takes.

use std::path::Path;

use fseb_error::{Error, Result};
use fseb_message::{Message, message};
use fseb_table::Format;
use serde_json::value::RawValue;

use super::loaded::Model;
use crate::input::{Input, OpenData};
use crate::outcome::{Outcome, Unreadable};
use crate::predictions::Predictions;
use crate::predictor::Job;
use crate::request::Request;
use crate::rows::RowLayout;

impl Model {
    /// Opens a file or folder of inputs. `-` stands for standard input. The marks of missing values that were declared in
    /// training are added to `format`.
    pub fn open(&self, path: impl AsRef<Path>, format: &Format) -> Result<OpenData> {
        self.predictor.open(path.as_ref(), format)
    }

    /// Predicts rows or photos. The request and the columns are checked at once, and the work is done as the outcomes are
    /// taken.
    pub fn predict<'a>(&'a self, input: Input<'a>, request: &Request) -> Result<Predictions<'a>> {
        let batches = self.predictor.predict(input, self.job(request)?)?;
        let layout = self.layout(request).with_kept(&request.keep, &batches.kept_types);
        Ok(Predictions::new(layout, batches))
    }

    /// Predicts an [`Input::Json`] whose rows must not fail each other. If the model refuses them, each half is tried by
    /// itself, until only those at fault are [refused](Unreadable::Refused).
    pub fn predict_each(&self, rows: &[&RawValue], request: &Request) -> Vec<Outcome> {
        if rows.is_empty() {
            return Vec::new();
        }
        match self.predict(Input::Json(rows), request).and_then(Iterator::collect) {
            Ok(outcomes) => outcomes,
            Err(error) if rows.len() == 1 => vec![Outcome::new(Err(Unreadable::Refused(error.to_string())))],
            Err(_) => rows.chunks(rows.len().div_ceil(2)).flat_map(|half| self.predict_each(half, request)).collect(),
        }
    }

    /// Checks that the model can do what the request asks.
    pub fn check(&self, request: &Request) -> Result<()> {
        self.job(request).map(drop)
    }

    /// How the outcomes of this request become rows, but for any columns that it keeps.
    pub fn layout(&self, request: &Request) -> RowLayout<'_> {
        let explains = request.policy_over(self.default_policy()).explain;
        RowLayout::new(&self.manifest.task, self.takes_photos(), &request.quantiles, explains)
    }

    pub(super) fn job(&self, request: &Request) -> Result<Job> {
        let decider = self.with_defaults(request)?.decider;
        let policy = request.policy_over(self.default_policy());
        if policy.explain && self.manifest.given.is_some() {
            let why = " needs the model that made the predictions, and this one only calibrates them";
            return Err(Error::Setting(message![Message::setting("explain"), why]));
        }
        if policy.explain && self.takes_photos() {
            decider.record("an explanation")?;
        } else if policy.explain {
            decider.histograms("an explanation")?;
        }
        if self.manifest.task.names().is_some() && !request.quantiles.is_empty() {
            let predicted = if self.tags().is_some() { "tags" } else { "classes" };
            let quantiles = Message::setting("quantiles");
            return Err(Error::Setting(message![
                quantiles,
                " is for a model of a number, and this one predicts {predicted}"
            ]));
        }
        Ok(Job { decider, policy, request: request.clone(), reads_labels: false })
    }
}
