//! The thread that runs the model on batches of slices.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fseb::{JsonReader, Model, Policy, Prediction};
use prometheus::Histogram;
use serde_json::value::RawValue;

use crate::failure::Failure;
use crate::queue::{Batches, Job, Outcome, Reply, Slice};

pub(crate) struct Worker {
    pub model: Model,
    pub policy: Policy,
    /// Whether an explanation may name the files of training photos.
    pub shows_paths: bool,
    pub batch_sizes: Histogram,
}

impl Worker {
    /// Runs until the queue is dropped.
    pub(crate) fn run(&self, batches: Batches) {
        let reader = self.model.json_reader().ok();
        for jobs in batches {
            self.batch_sizes.observe(jobs.len() as f64);
            let predict = || match &reader {
                Some(reader) => self.rows(reader, &jobs),
                None => self.photos(&jobs),
            };
            // After a panic the jobs are dropped, which their requests report as an internal error.
            let Ok(replies) = catch_unwind(AssertUnwindSafe(predict)) else { continue };
            for (job, reply) in jobs.into_iter().zip(replies) {
                let _ = job.reply.send(reply);
            }
        }
    }

    fn concealed(&self, mut prediction: Prediction) -> Prediction {
        prediction.conceal_training_data(self.shows_paths);
        prediction
    }

    fn photos(&self, jobs: &[Job]) -> Vec<Reply> {
        let photos =
            jobs.iter().filter_map(|job| if let Slice::Photo(photo) = &job.slice { Some(photo) } else { None });
        let photos: Vec<_> = photos.collect();
        let reply = |prediction| Ok(vec![Outcome { prediction: Ok(self.concealed(prediction)), remarks: Vec::new() }]);
        match self.model.predict_decoded_photos(&photos, &self.policy) {
            Ok(predictions) => predictions.into_iter().map(reply).collect(),
            Err(error) => jobs.iter().map(|_| Err(Failure::internal(&error))).collect(),
        }
    }

    fn rows(&self, reader: &JsonReader, jobs: &[Job]) -> Vec<Reply> {
        let objects: Vec<_> = jobs.iter().map(|job| objects_in(&job.slice)).collect();
        let all: Vec<_> = objects.iter().flatten().flatten().copied().collect();
        let mut predictions = self.predict(reader, &all).into_iter();
        let mut replies = Vec::new();
        for (job, objects) in jobs.iter().zip(objects) {
            let wants_remarks = matches!(job.slice, Slice::Rows { wants_remarks: true, .. });
            let outcome_of = |object: Option<&RawValue>| {
                let prediction = object.and_then(|_| predictions.next());
                let remarks = object.filter(|_| wants_remarks).and_then(|object| reader.remarks(object).ok());
                Outcome {
                    prediction: prediction
                        .unwrap_or_else(|| Err("a row must be an object of columns and their values".into())),
                    remarks: remarks.unwrap_or_default(),
                }
            };
            replies.push(Ok(objects.into_iter().map(outcome_of).collect()));
        }
        replies
    }

    /// If the model refuses the rows, each half is tried by itself, so that only those at fault fail.
    fn predict(&self, reader: &JsonReader, rows: &[&RawValue]) -> Vec<Result<Prediction, String>> {
        if rows.is_empty() {
            return Vec::new();
        }
        match reader.predict(rows, &self.policy) {
            Ok(predictions) => predictions.into_iter().map(|prediction| Ok(self.concealed(prediction))).collect(),
            Err(error) if rows.len() == 1 => vec![Err(error.to_string())],
            Err(_) => rows.chunks(rows.len().div_ceil(2)).flat_map(|half| self.predict(reader, half)).collect(),
        }
    }
}

/// Each row of a slice, if it is an object.
fn objects_in(slice: &Slice) -> Vec<Option<&RawValue>> {
    let Slice::Rows { body, rows, .. } = slice else { return Vec::new() };
    let texts = rows.iter().map(|row| &body.bytes[row.clone()]);
    texts.map(|text| serde_json::from_slice(text).ok().filter(|_| text.starts_with(b"{"))).collect()
}
