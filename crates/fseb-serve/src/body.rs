//! Reading the body of a request, within the limits.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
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
            let permit = Arc::clone(&self.memory).try_acquire_many_owned(bytes.len() as u32);
            let permit = permit.map_err(|_| Failure::busy("the bodies of other requests fill its memory"))?;
            match &mut held.permit {
                Some(earlier) => earlier.merge(permit),
                None => held.permit = Some(permit),
            }
            held.bytes.extend_from_slice(&bytes);
        }
        Ok(held)
    }

    fn check_size(&self, bytes: u64) -> Result<(), Failure> {
        let limit = self.limits.body_bytes;
        if bytes > limit as u64 {
            return Err(Failure::too_large(format!("the body is larger than the limit of {limit} bytes")));
        }
        Ok(())
    }

    /// Checks the form of a body of rows, and counts them. This takes no memory for the rows.
    pub(crate) fn count_rows(&self, body: &HeldBody) -> Result<usize, Failure> {
        let rows = body.rows::<IgnoredAny>()?.len();
        let limit = self.limits.rows;
        if rows > limit {
            return Err(Failure::too_large(format!("the request has {rows} rows, and the limit is {limit}")));
        }
        Ok(rows)
    }
}

impl HeldBody {
    pub(crate) fn rows<Row: DeserializeOwned>(&self) -> Result<Vec<Row>, Failure> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "an object")]
        struct Rows<Row> {
            rows: Vec<Row>,
        }

        let form =
            r#"the body must be JSON of the form {"rows": [{"COLUMN": VALUE, ...}, ...]}, with null and not NaN"#;
        let read: Result<Rows<Row>, _> = serde_json::from_slice(&self.bytes);
        read.map(|body| body.rows).map_err(|cause| Failure::bad_request(format!("{form}: {cause}")))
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
