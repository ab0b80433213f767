//! Reading the body of a request, within the limits.

use std::ops::Range;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::failure::Failure;
use crate::limits::Limits;

/// A body, which counts against the server's memory until it is dropped.
#[derive(Default)]
pub(crate) struct HeldBody {
    pub bytes: Vec<u8>,
    permit: Option<OwnedSemaphorePermit>,
}

pub(crate) struct BodyReader {
    limits: Limits,
    /// It has one permit for each byte that may still be held.
    memory: Arc<Semaphore>,
}

impl BodyReader {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, memory: Semaphore::new(limits.held_bytes().min(Semaphore::MAX_PERMITS)).into() }
    }

    pub(crate) async fn read(&self, body: Body) -> Result<HeldBody, Failure> {
        let timeout = self.limits.timeout;
        tokio::time::timeout(timeout, self.read_frames(body)).await.unwrap_or_else(|_| {
            Err(Failure::new(StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive within {timeout:?}")))
        })
    }

    async fn read_frames(&self, mut body: Body) -> Result<HeldBody, Failure> {
        self.check_size(body.size_hint().lower())?;
        let mut held = HeldBody::default();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| Failure::bad_request(format!("the body is incomplete: {cause}")))?;
            let Ok(bytes) = frame.into_data() else { continue };
            self.check_size((held.bytes.len() + bytes.len()) as u64)?;
            let permit = self.reserve(bytes.len())?;
            match &mut held.permit {
                Some(earlier) => earlier.merge(permit),
                None => held.permit = Some(permit),
            }
            held.bytes.extend_from_slice(&bytes);
        }
        Ok(held)
    }

    /// Counts these bytes against the server's memory, until the permit is dropped.
    pub(crate) fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Failure> {
        let permit = Arc::clone(&self.memory).try_acquire_many_owned(bytes as u32);
        permit.map_err(|_| Failure::busy("other requests fill its memory"))
    }

    fn check_size(&self, bytes: u64) -> Result<(), Failure> {
        let limit = self.limits.body_bytes;
        if bytes > limit as u64 {
            return Err(Failure::too_large(format!("the body is larger than the limit of {limit} bytes")));
        }
        Ok(())
    }

    /// Checks the form of a body of rows, and finds the bytes of each. The rows themselves are not parsed.
    pub(crate) fn find_rows(&self, body: &HeldBody) -> Result<Vec<Range<usize>>, Failure> {
        let limit = self.limits.rows;
        // Counting takes no memory. Each row has at least two bytes, so a short body needs no count.
        let rows = if body.bytes.len() > 2 * limit { body.rows::<IgnoredAny>()?.len() } else { 0 };
        if rows > limit {
            return Err(Failure::too_large(format!("the request has {rows} rows, and the limit is {limit}")));
        }
        let place_of = |row: &RawValue| {
            let start = row.get().as_ptr().addr() - body.bytes.as_ptr().addr();
            start..start + row.get().len()
        };
        Ok(body.rows::<&RawValue>()?.into_iter().map(place_of).collect())
    }
}

impl HeldBody {
    fn rows<'a, Row: Deserialize<'a>>(&'a self) -> Result<Vec<Row>, Failure> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "an object")]
        struct Rows<Row> {
            rows: Vec<Row>,
        }

        let form =
            r#"the body must be JSON of the form {"rows": [{"COLUMN": VALUE, ...}, ...]}, with null and not NaN"#;
        let read: Result<Rows<Row>, _> = serde_json::from_slice(&self.bytes);
        // The cause may quote a value of any length.
        read.map(|body| body.rows).map_err(|cause| Failure::bad_request(format!("{form}: {:.300}", cause.to_string())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_body_holds_its_share_of_the_memory_until_it_is_dropped() {
        let reader = BodyReader { limits: Limits::default(), memory: Semaphore::new(10).into() };
        let first = reader.read("1234567".into()).await.unwrap();
        assert_eq!(reader.read("1234".into()).await.err().unwrap().status, StatusCode::SERVICE_UNAVAILABLE);
        drop(first);
        assert_eq!(reader.read("1234".into()).await.unwrap().bytes, b"1234");
    }
}
