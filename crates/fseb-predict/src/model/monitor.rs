//! Comparing new inputs with those of training.

use fseb_decide::{Monitor, Monitored};
use fseb_error::Result;
use fseb_inputs::Schema;

use super::loaded::Model;
use crate::input::Input;
use crate::predictor::{Batch, Batches};
use crate::request::Request;

impl Model {
    /// Compares inputs with those of training. They need no labels. One that cannot be read is left out with a warning.
    pub fn monitor(&self, input: Input, request: &Request) -> Result<Monitored> {
        let job = self.job(request)?;
        let decider = job.decider.clone();
        let policy = job.policy;
        let schema = self.manifest.inputs.schema();
        let mut monitor = Monitor::new(&decider, schema.map(Schema::monitored_columns).unwrap_or_default())?;

        let Batches { notes: mut warnings, batches, .. } = self.predictor.predict(input, job)?;
        for batch in batches {
            let Batch { outcomes, columns, .. } = batch?;
            if let Some(schema) = schema {
                let values: Vec<_> = columns.iter().map(|column| &column.values).collect();
                let rows = outcomes.iter().filter(|outcome| outcome.prediction.is_ok()).count();
                schema.count(&values, rows, monitor.histograms_mut());
            }
            for prediction in outcomes.iter().filter_map(|outcome| outcome.prediction_or_warning(&mut warnings)) {
                monitor.add(prediction);
            }
        }

        let describe =
            |column, shift: &_| schema.map(|schema| schema.describe_shift(column, shift)).unwrap_or_default();
        let mut found = monitor.finish(&policy, request.wording, describe)?;
        found.warnings.splice(..0, warnings);
        Ok(found)
    }
}
