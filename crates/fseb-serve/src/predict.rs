//! Answering `POST /predict`.
//!
//! A long answer is sent slice by slice, and the next slice is predicted only once the last has been taken. So an answer is
//! never held whole, and the work ends when its client leaves.

use std::ops::Range;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::Query;
use axum::http::Uri;
use axum::response::Response;
use fseb::Model;
use http_body_util::channel::{Channel, Sender};
use serde::Deserialize;

use crate::answers::{AnswerWriter, Extras};
use crate::body::{BodyReader, HeldBody};
use crate::failure::{Failure, json_response};
use crate::metrics::Metrics;
use crate::photos::PhotoDecoder;
use crate::queue::{Queue, Slice};
use crate::slices::Workload;

/// What the requests share.
pub(crate) struct Service {
    pub model: Model,
    pub workload: Workload,
    pub bodies: BodyReader,
    pub photos: PhotoDecoder,
    pub predictions: Queue,
    /// Explanations are slow, so they have a queue and threads of their own.
    pub explanations: Queue,
    pub metrics: Metrics,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Switches {
    explain: Option<String>,
    remarks: Option<String>,
}

fn extras_in(uri: &Uri) -> Result<Extras, Failure> {
    let refusal = || Failure::bad_request("the query may have explain and remarks, each as true or false");
    let is_on = |value: Option<String>| match value.map(|value| value.to_lowercase()).as_deref() {
        None | Some("false" | "0") => Ok(false),
        Some("true" | "1" | "") => Ok(true),
        Some(_) => Err(refusal()),
    };
    let Query(Switches { explain, remarks }) = Query::try_from_uri(uri).map_err(|_| refusal())?;
    Ok(Extras { explanations: is_on(explain)?, remarks: is_on(remarks)? })
}

impl Service {
    pub(crate) async fn predict(self: Arc<Self>, uri: &Uri, body: Body) -> Result<Response, Failure> {
        let extras = extras_in(uri)?;
        self.model.check(&extras.request()).map_err(|error| Failure::bad_request(error.to_string()))?;
        let body = self.bodies.read(body).await?;
        let place = self.queue_for(extras).take_place()?;
        if let Some(side) = self.model.photo_side() {
            let _memory = self.bodies.reserve(3 * (side as usize).pow(2))?;
            let photo = Slice::Photo(self.photos.decode(body, side).await?);
            let mut writer = AnswerWriter::new(&self.model, extras);
            return self.answer(photo, self.workload.of_photo(), extras, &mut writer, true).await.map(json_response);
        }

        let rows = self.bodies.find_rows(&body)?;
        let body = Arc::new(body);
        let (count, work) = self.workload.next_slice(&rows, extras);
        if count == rows.len() {
            let slice = Slice::Rows { body, rows, wants_remarks: extras.remarks };
            let mut writer = AnswerWriter::new(&self.model, extras);
            return self.answer(slice, work, extras, &mut writer, true).await.map(json_response);
        }
        let (mut sender, parts) = Channel::<Bytes, &'static str>::new(1);
        tokio::spawn(async move {
            // The status has been sent, so a failure can only break the connection off.
            if self.send_slices(body, &rows, extras, &mut sender).await.is_none() {
                sender.abort("the answer was not finished");
            }
            drop(place);
        });
        Ok(json_response(Body::new(parts)))
    }

    fn queue_for(&self, extras: Extras) -> &Queue {
        if extras.explanations { &self.explanations } else { &self.predictions }
    }

    /// Returns `None` if the model fails, or the client leaves.
    async fn send_slices(
        &self,
        body: Arc<HeldBody>,
        mut rows: &[Range<usize>],
        extras: Extras,
        sender: &mut Sender<Bytes, &'static str>,
    ) -> Option<()> {
        let mut writer = AnswerWriter::new(&self.model, extras);
        while !rows.is_empty() {
            let (count, work) = self.workload.next_slice(rows, extras);
            let slice =
                Slice::Rows { body: Arc::clone(&body), rows: rows[..count].into(), wants_remarks: extras.remarks };
            rows = &rows[count..];
            let part = self.answer(slice, work, extras, &mut writer, rows.is_empty()).await.ok()?;
            sender.send_data(part.into()).await.ok()?;
        }
        Some(())
    }

    /// Predicts a slice, and returns its part of the answer.
    async fn answer(
        &self,
        slice: Slice,
        work: f64,
        extras: Extras,
        writer: &mut AnswerWriter<'_>,
        is_last: bool,
    ) -> Result<Vec<u8>, Failure> {
        let outcomes = self.queue_for(extras).predict(slice, work).await?;
        outcomes.iter().for_each(|outcome| self.metrics.count_outcome(outcome));
        writer.write(outcomes, is_last).map_err(Failure::internal)
    }
}
