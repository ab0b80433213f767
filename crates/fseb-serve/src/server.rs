//! Starting and stopping a server.

use std::io::{Error, ErrorKind, Result};
use std::net::{SocketAddr, TcpListener};

use axum::Router;
use fseb::Model;
use tokio::sync::oneshot;

use crate::access::Access;
use crate::answers::Extras;
use crate::body::BodyReader;
use crate::limits::Limits;
use crate::metrics::Metrics;
use crate::photos::{DECODING_THREADS, PhotoDecoder};
use crate::predict::Service;
use crate::queue::Queue;
use crate::slices::Workload;
use crate::worker::Worker;
use crate::{connections, description, routes};

/// An HTTP server of one model. It never reads a file or an address that a request names.
#[derive(Debug)]
#[must_use]
pub struct Server {
    model: Model,
    limits: Limits,
    access: Access,
    shows_paths: bool,
}

impl Server {
    /// Prepares a server with the default limits. It predicts under the model's [own defaults](Model::with_defaults).
    pub fn new(model: Model) -> Self {
        Self { model, limits: Limits::default(), access: Access::default(), shows_paths: false }
    }

    /// Keeps to these limits.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Answers requests whose header `Host` has one of these names, such as that of a proxy. `*` stands for any.
    ///
    /// Without this, a server on the loopback address answers only to the names of this machine, and any other to all names.
    pub fn with_allowed_hosts(mut self, hosts: impl IntoIterator<Item: Into<String>>) -> Self {
        self.access.hosts = hosts.into_iter().map(Into::into).collect();
        self
    }

    /// Lets the pages of these sites, such as `https://example.org`, call the server from a browser. `*` stands for any.
    pub fn with_allowed_origins(mut self, origins: impl IntoIterator<Item: Into<String>>) -> Self {
        self.access.origins = origins.into_iter().map(Into::into).collect();
        self
    }

    /// Sets whether the explanation of a photo names the files of the training photos that are like it.
    pub fn with_photo_paths(self, shows_paths: bool) -> Self {
        Self { shows_paths, ..self }
    }

    /// Serves until the process gets SIGTERM or Ctrl-C, and then finishes the requests that are under way. A second signal
    /// ends it at once, with an error of the kind [`ErrorKind::Interrupted`].
    ///
    /// `on_ready` is called with the address as soon as requests and signals are heeded.
    ///
    /// # Panics
    ///
    /// If it is called within a Tokio runtime, since it starts its own.
    pub fn run(mut self, listener: TcpListener, on_ready: impl FnOnce(SocketAddr)) -> Result<()> {
        self.limits = self.limits.fitted_to_files();
        self.access.is_on_loopback = listener.local_addr()?.ip().is_loopback();
        let routes = self.access.clone().guard(self.start_workers()?);
        let when_busy = self.access.guard(routes::busy_router(self.limits.connections));
        listener.set_nonblocking(true)?;

        let runtime =
            tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(DECODING_THREADS).build()?;
        let served = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let mut signals = StopSignals::new()?;
            on_ready(listener.local_addr()?);
            let (stop, is_stopped) = oneshot::channel();
            let two_signals = async {
                signals.next().await;
                let _ = stop.send(());
                signals.next().await;
            };
            tokio::select! {
                () = connections::serve(listener, routes, when_busy, self.limits, async { drop(is_stopped.await) }) => Ok(()),
                () = two_signals => Err(Error::new(ErrorKind::Interrupted, "a second signal broke off the requests under way")),
            }
        });
        runtime.shutdown_background();
        served
    }

    /// Starts the threads that run the model. They end when the routes are dropped.
    fn start_workers(&self) -> Result<Router> {
        let &Self { ref model, limits, shows_paths, .. } = self;
        let metrics = Metrics::new().map_err(Error::other)?;
        let start = |explanations: bool| -> Result<Queue> {
            let (queue, batches) = Queue::new(limits.waiting);
            let extras = Extras { explanations, remarks: false };
            let worker = Worker { model: model.clone(), extras, shows_paths, batch_sizes: metrics.batch_sizes.clone() };
            if explanations {
                // A thread of a pool finishes its task before it takes another, so predictions would wait for a shared one.
                rayon::ThreadPoolBuilder::new().build().map_err(Error::other)?.spawn(move || worker.run(batches));
            } else {
                std::thread::Builder::new().name("fseb-model".into()).spawn(move || worker.run(batches))?;
            }
            Ok(queue)
        };
        let service = Service {
            model: model.clone(),
            workload: Workload::of(model),
            bodies: BodyReader::new(limits),
            photos: PhotoDecoder::new(),
            predictions: start(false)?,
            explanations: start(true)?,
            metrics,
        };
        Ok(routes::router(service, &description::model(model, &limits), &description::openapi(model, &limits)?))
    }
}

/// SIGTERM and Ctrl-C.
#[cfg(unix)]
struct StopSignals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl StopSignals {
    fn new() -> Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};

        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

/// Ctrl-C.
#[cfg(not(unix))]
struct StopSignals;

#[cfg(not(unix))]
impl StopSignals {
    fn new() -> Result<Self> {
        Ok(Self)
    }

    async fn next(&mut self) {
        drop(tokio::signal::ctrl_c().await);
    }
}
