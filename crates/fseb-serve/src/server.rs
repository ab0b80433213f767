//! Starting and stopping a server.

use std::io::{Error, ErrorKind, Result};
use std::net::{SocketAddr, TcpListener};

use axum::Router;
use fseb::{Model, Policy};

use crate::body::BodyReader;
use crate::limits::Limits;
use crate::metrics::Metrics;
use crate::queue::Queue;
use crate::routes::{self, Service};
use crate::worker::Worker;
use crate::{connections, description};

/// An HTTP server of one model. It never reads a file or an address that a request names.
#[derive(Debug)]
#[must_use]
pub struct Server {
    model: Model,
    policy: Policy,
    limits: Limits,
}

impl Server {
    /// Prepares a server with the default policy and limits.
    pub fn new(model: Model) -> Self {
        Self { model, policy: Policy::default(), limits: Limits::default() }
    }

    /// Predicts under this policy. Each request says for itself whether it wants explanations.
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy: policy.with_explanations(false), ..self }
    }

    /// Keeps to these limits.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Serves until the process gets SIGTERM or Ctrl-C, and then finishes the requests that are under way.
    ///
    /// `on_ready` is called with the address as soon as requests and signals are heeded.
    ///
    /// # Panics
    ///
    /// If it is called within a Tokio runtime, since it starts its own.
    pub fn run(self, listener: TcpListener, on_ready: impl FnOnce(SocketAddr)) -> Result<()> {
        self.model.check(&self.policy).map_err(|error| Error::new(ErrorKind::InvalidInput, error))?;
        let limits = self.limits;
        let routes = self.start_workers()?;
        listener.set_nonblocking(true)?;
        tokio::runtime::Runtime::new()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let stop = stop_signal()?;
            on_ready(listener.local_addr()?);
            connections::serve(listener, routes, limits, stop).await;
            Ok(())
        })
    }

    /// Starts the threads that run the model. They end when the routes are dropped.
    fn start_workers(self) -> Result<Router> {
        let Self { model, policy, limits } = self;
        let metrics = Metrics::new().map_err(Error::other)?;
        let start = |policy| -> Result<Queue> {
            let (queue, batches) = Queue::new(limits.waiting);
            let worker = Worker { model: model.clone(), policy, batch_sizes: metrics.batch_sizes.clone() };
            std::thread::Builder::new().name("fseb-model".into()).spawn(move || worker.run(batches))?;
            Ok(queue)
        };
        let predictions = start(policy)?;
        let explanations = start(policy.with_explanations(true))?;
        let of_model = description::model(&model, &policy, &limits);
        let openapi = description::openapi(&model, &limits)?;
        let service = Service { model, policy, bodies: BodyReader::new(limits), predictions, explanations, metrics };
        Ok(routes::router(service, &of_model, &openapi))
    }
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
