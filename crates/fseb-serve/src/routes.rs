//! The routes of the server.

use std::future::ready;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};

use crate::failure::{Failure, json_response};
use crate::predict::Service;

/// The page loads nothing, and talks only to its own server.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; \
    img-src blob: data:; connect-src 'self'; form-action 'none'; frame-ancestors 'none'";

pub(crate) fn router(service: Service, description: &Value, openapi: &Value) -> Router {
    let constant = |json: &Value| {
        let text = Bytes::from(json.to_string());
        get(move || ready(json_response(text.clone())))
    };
    Router::new()
        .route("/", get(page))
        .route("/health", get(health))
        .route("/model", constant(description))
        .route("/openapi.json", constant(openapi))
        .route("/metrics", get(metrics))
        .route("/predict", post(predict))
        .method_not_allowed_fallback(wrong_method)
        .fallback(no_route)
        .with_state(Arc::new(service))
}

/// The routes of a connection past the limit. The server is busy, but it is up.
pub(crate) fn busy_router(limit: usize) -> Router {
    let too_many = Failure::busy(&format!("the limit of {limit} connections is reached"));
    Router::new().route("/health", get(health)).fallback(move || ready(too_many.clone()))
}

async fn health() -> Response {
    json_response(json!({ "status": "ok" }).to_string())
}

async fn page() -> impl IntoResponse {
    ([(header::CONTENT_SECURITY_POLICY, PAGE_POLICY)], Html(fseb_web::SERVED_PAGE))
}

async fn wrong_method(method: Method, uri: Uri) -> Failure {
    Failure::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
}

async fn no_route() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "the routes are /, /predict, /model, /health, /metrics and /openapi.json")
}

async fn metrics(State(service): State<Arc<Service>>) -> Result<impl IntoResponse, Failure> {
    let waiting = service.predictions.waiting() + service.explanations.waiting();
    let text = service.metrics.to_text(waiting).map_err(Failure::internal)?;
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text))
}

async fn predict(State(service): State<Arc<Service>>, uri: Uri, body: Body) -> Response {
    let start = Instant::now();
    let response = Arc::clone(&service).predict(&uri, body).await.into_response();
    service.metrics.count_request(response.status().as_str(), start.elapsed());
    response
}
