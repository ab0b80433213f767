//! The error that a request is answered with.

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// It is sent as `{"error": CAUSE}`.
#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub status: StatusCode,
    cause: String,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, cause: impl Into<String>) -> Self {
        Self { status, cause: cause.into() }
    }

    pub(crate) fn bad_request(cause: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub(crate) fn too_large(cause: String) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
    }

    pub(crate) fn busy(cause: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, format!("the server is busy: {cause}"))
    }

    pub(crate) fn internal(cause: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status, json_response(json!({ "error": self.cause }).to_string())).into_response();
        if self.status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

pub(crate) fn json_response(json: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], json.into()).into_response()
}
