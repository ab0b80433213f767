//! Refusing the requests that a web page of another site makes through a visitor's browser.
//!
//! Such a page can post to this machine, which shows in the header `Origin`. It can also have its own name resolve to this
//! machine, and then read the answers, which shows in the header `Host`.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::failure::Failure;

/// This stands for any host, or any origin.
const ANY: &str = "*";

#[derive(Debug, Clone, Default)]
pub(crate) struct Access {
    /// The names by which the server is reached, beside those of this machine.
    pub hosts: Vec<String>,
    /// The sites whose pages may call the server.
    pub origins: Vec<String>,
    /// Whether the server listens for this machine alone.
    pub is_on_loopback: bool,
}

impl Access {
    pub(crate) fn guard(self, routes: Router) -> Router {
        let access = Arc::new(self);
        let mut routes = routes;
        if !access.origins.is_empty() {
            let of_origins = Arc::clone(&access);
            let origins = AllowOrigin::predicate(move |origin, _| of_origins.names_origin(text_of(origin)));
            let cors = CorsLayer::new().allow_origin(origins).allow_methods([Method::GET, Method::POST]);
            routes = routes.layer(cors.allow_headers(AllowHeaders::mirror_request()));
        }
        routes.layer(from_fn_with_state(access, check))
    }

    fn names_host(&self, authority: &str) -> bool {
        self.hosts.iter().any(|named| host_of(named).is_some() && host_of(named) == host_of(authority))
    }

    fn names_origin(&self, origin: &str) -> bool {
        self.origins.iter().any(|named| named == ANY || named.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }

    fn allows_host(&self, authority: &str) -> bool {
        // A server that is open to other machines cannot know its names, unless it is told them.
        if self.hosts.iter().any(|named| named == ANY) || !self.is_on_loopback && self.hosts.is_empty() {
            return true;
        }
        let host = host_of(authority).unwrap_or_default();
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if !self.is_on_loopback || address.is_loopback() || address.is_unspecified() => true,
            _ => host == "localhost" || host.ends_with(".localhost") || self.names_host(authority),
        }
    }

    /// The server's own page may be reached through a proxy that changes the header `Host`.
    fn allows_origin(&self, origin: &str, host: &str) -> bool {
        let authority = origin.split_once("://").map(|(_, authority)| authority);
        let is_own =
            authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host) || self.names_host(authority));
        is_own || self.names_origin(origin)
    }
}

/// The name or the address in an authority such as `Example.org:8080`.
fn host_of(authority: &str) -> Option<String> {
    Some(authority.parse::<Authority>().ok()?.host().trim_end_matches('.').to_ascii_lowercase())
}

fn text_of(value: &HeaderValue) -> &str {
    value.to_str().unwrap_or_default()
}

async fn check(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    // Every browser sends a host, so a request without one is from a program.
    let host = request.headers().get(header::HOST).map(text_of);
    let origin = request.headers().get(header::ORIGIN).map(text_of);
    let cause = match (host, origin) {
        (Some(host), _) if !access.allows_host(host) => {
            "the server does not answer to the name in the header Host; name it with --allow-host"
        }
        (_, Some(origin)) if !access.allows_origin(origin, host.unwrap_or_default()) => {
            "pages of the site in the header Origin may not call the server; name it with --allow-origin"
        }
        _ => return next.run(request).await,
    };
    Failure::new(StatusCode::FORBIDDEN, cause).into_response()
}
