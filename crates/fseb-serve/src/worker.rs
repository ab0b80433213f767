//! The thread that runs the model on batches of slices.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fseb::{Input, Model, Outcome};
use prometheus::Histogram;
use serde_json::value::RawValue;

use crate::answers::Extras;
use crate::failure::Failure;
use crate::queue::{Batches, Job, Reply, Slice};

pub(crate) struct Worker {
    pub model: Model,
    /// What every request of its queue asks for.
    pub extras: Extras,
    /// Whether an explanation may name the files of training photos.
    pub shows_paths: bool,
    pub batch_sizes: Histogram,
}

impl Worker {
    /// Runs until the queue is dropped.
    pub(crate) fn run(&self, batches: Batches) {
        for jobs in batches {
            self.batch_sizes.observe(jobs.len() as f64);
            let predict = || if self.model.takes_photos() { self.photos(&jobs) } else { self.rows(&jobs) };
            // After a panic the jobs are dropped, which their requests report as an internal error.
            let Ok(replies) = catch_unwind(AssertUnwindSafe(predict)) else { continue };
            for (job, reply) in jobs.into_iter().zip(replies) {
                let _ = job.reply.send(reply);
            }
        }
    }

    fn concealed(&self, mut outcome: Outcome) -> Outcome {
        if let Ok(prediction) = &mut outcome.prediction {
            prediction.conceal_training_data(self.shows_paths);
        }
        outcome
    }

    fn photos(&self, jobs: &[Job]) -> Vec<Reply> {
        let photos =
            jobs.iter().filter_map(|job| if let Slice::Photo(photo) = &job.slice { Some(photo) } else { None });
        let photos: Vec<_> = photos.collect();
        match self
            .model
            .predict(Input::Pixels(&photos), &self.extras.request())
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        {
            Ok(outcomes) => outcomes.into_iter().map(|outcome| Ok(vec![self.concealed(outcome)])).collect(),
            Err(error) => jobs.iter().map(|_| Err(Failure::internal(&error))).collect(),
        }
    }

    fn rows(&self, jobs: &[Job]) -> Vec<Reply> {
        let remarks = jobs.iter().any(|job| matches!(job.slice, Slice::Rows { wants_remarks: true, .. }));
        let of_jobs: Vec<_> = jobs.iter().map(|job| rows_in(&job.slice)).collect();
        let outcomes = self.model.predict_each(&of_jobs.concat(), &Extras { remarks, ..self.extras }.request());
        let mut outcomes = outcomes.into_iter().map(|outcome| self.concealed(outcome));
        of_jobs.iter().map(|rows| Ok(outcomes.by_ref().take(rows.len()).collect())).collect()
    }
}

/// The rows of a slice. One that is not valid JSON counts as `null`, which is no object either.
fn rows_in(slice: &Slice) -> Vec<&RawValue> {
    let Slice::Rows { body, rows, .. } = slice else { return Vec::new() };
    rows.iter().map(|row| serde_json::from_slice(&body.bytes[row.clone()]).unwrap_or(RawValue::NULL)).collect()
}
