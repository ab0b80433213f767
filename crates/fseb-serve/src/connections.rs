//! Accepting connections, and closing them when they are too slow or the server stops.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio_io_timeout::TimeoutStream;

use crate::limits::{Limits, SPARE_CONNECTIONS};

/// How long a connection that is being closed is still read from.
const LINGER: Duration = Duration::from_secs(2);
/// How long to wait if a connection cannot be accepted, as when the system has no more files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// A connection buffers at most this many bytes in each direction, so its headers may be no longer.
const BUFFER_BYTES: usize = 64 << 10;

/// Serves until `stop` is ready, and then finishes the requests that are under way. A connection past the limit gets one
/// answer from `when_busy`.
pub(crate) async fn serve(
    listener: TcpListener,
    routes: Router,
    when_busy: Router,
    limits: Limits,
    stop: impl Future<Output = ()>,
) {
    let (stopping, is_stopping) = watch::channel(());
    let mut connections = JoinSet::new();
    let mut spare = VecDeque::<JoinHandle<()>>::new();
    let mut stop = pin!(stop);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        let Ok((stream, _)) = accepted else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        if connections.len() < limits.connections {
            connections.spawn(serve_connection(stream, routes.clone(), limits, true, is_stopping.clone()));
            continue;
        }
        spare.retain(|connection| !connection.is_finished());
        // The oldest makes room, so that silent clients cannot keep a check of health from being answered.
        if spare.len() >= SPARE_CONNECTIONS
            && let Some(oldest) = spare.pop_front()
        {
            oldest.abort();
            let _ = oldest.await;
        }
        spare.push_back(tokio::spawn(serve_connection(stream, when_busy.clone(), limits, false, is_stopping.clone())));
    }
    drop(listener);
    stopping.send_replace(());
    while connections.join_next().await.is_some() {}
}

/// The errors of a connection concern its client alone, so they are dropped.
async fn serve_connection(
    stream: TcpStream,
    routes: Router,
    limits: Limits,
    keeps_alive: bool,
    mut is_stopping: watch::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(limits.timeout));
    let mut stream = Box::pin(stream);

    let has_asked = AtomicBool::new(false);
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|request| {
        has_asked.store(true, Ordering::Relaxed);
        routes.call(request)
    });
    let stays_silent = async {
        tokio::time::sleep(limits.timeout).await;
        if has_asked.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
    };
    let served = {
        let mut http = http1::Builder::new();
        // The wait for headers includes the time between two requests.
        http.timer(TokioTimer::new()).header_read_timeout(limits.idle_timeout());
        http.keep_alive(keeps_alive).half_close(true).max_buf_size(BUFFER_BYTES);
        let mut connection = pin!(http.serve_connection(TokioIo::new(&mut stream), service));
        let until_stopped = async {
            tokio::select! {
                served = connection.as_mut() => return served,
                _ = is_stopping.changed() => {}
            }
            connection.as_mut().graceful_shutdown();
            connection.await
        };
        tokio::select! {
            served = until_stopped => served,
            () = stays_silent => return,
        }
    };
    if served.is_ok() {
        // A client may still be sending a body that was refused. Closing now would reset the connection, and the client
        // would never see the error.
        let _ = tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
    }
}
