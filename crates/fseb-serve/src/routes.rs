//! The routes of the server.

use std::future::ready;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use fseb::{Model, Policy};
use serde_json::{Value, json};

use crate::answers;
use crate::body::BodyReader;
use crate::failure::{Failure, json_response};
use crate::metrics::Metrics;
use crate::queue::Queue;

/// The page loads nothing, and talks only to its own server.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; \
    img-src blob: data:; connect-src 'self'; form-action 'none'; frame-ancestors 'none'";

/// What the requests share.
pub(crate) struct Service {
    pub model: Model,
    pub policy: Policy,
    pub bodies: BodyReader,
    pub predictions: Queue,
    /// Explanations are slow, so they have a queue and a thread of their own.
    pub explanations: Queue,
    pub metrics: Metrics,
}

pub(crate) fn router(service: Service, description: &Value, openapi: &Value) -> Router {
    let constant = |json: &Value| {
        let text = json.to_string();
        get(move || ready(json_response(text.clone())))
    };
    Router::new()
        .route("/", get(page))
        .route("/health", constant(&json!({ "status": "ok" })))
        .route("/model", constant(description))
        .route("/openapi.json", constant(openapi))
        .route("/metrics", get(metrics))
        .route("/predict", post(predict))
        .method_not_allowed_fallback(wrong_method)
        .fallback(no_route)
        .with_state(Arc::new(service))
}

async fn page() -> impl IntoResponse {
    ([(header::CONTENT_SECURITY_POLICY, PAGE_POLICY)], Html(include_str!("page.html")))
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
    let response = service.predict(uri.query(), body).await.into_response();
    service.metrics.count_request(response.status().as_str(), start.elapsed());
    response
}

impl Service {
    async fn predict(&self, query: Option<&str>, body: Body) -> Result<Response, Failure> {
        let explains = match query.unwrap_or_default() {
            "" | "explain=false" => false,
            "explain=true" => true,
            _ => return Err(Failure::bad_request("the only query is explain=true")),
        };
        let policy = self.policy.with_explanations(explains);
        self.model.check(&policy).map_err(|error| Failure::bad_request(error.to_string()))?;
        let body = self.bodies.read(body).await?;
        let inputs = if self.model.takes_photos() { 1 } else { self.bodies.count_rows(&body)? };

        let queue = if explains { &self.explanations } else { &self.predictions };
        let reply = queue.submit(body, inputs)?.await;
        let outcomes = reply.map_err(|_| Failure::internal("the model failed, and the server's log says why"))??;
        outcomes.iter().for_each(|outcome| self.metrics.count_outcome(outcome));
        answers::to_json(&self.model, &outcomes, explains).map(json_response).map_err(Failure::internal)
    }
}
