//! Accepting connections, and closing them when they are too slow or the server stops.

use std::future::ready;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::http::header;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_io_timeout::TimeoutStream;

use crate::failure::Failure;
use crate::limits::Limits;

/// How long a connection that is being closed is still read from.
const LINGER: Duration = Duration::from_secs(2);
/// How long to wait if a connection cannot be accepted, as when the process has no more files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Serves until `stop` is ready, and then finishes the requests that are under way.
pub(crate) async fn serve(listener: TcpListener, routes: Router, limits: Limits, stop: impl Future<Output = ()>) {
    let too_many = Failure::busy(&format!("the limit of {} connections is reached", limits.connections));
    let refusal = Router::new().fallback(move || ready(([(header::CONNECTION, "close")], too_many.clone())));
    let (stopping, is_stopping) = watch::channel(());
    let mut connections = JoinSet::new();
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
        let routes = if connections.len() < limits.connections { &routes } else { &refusal };
        connections.spawn(serve_connection(stream, routes.clone(), limits.timeout, is_stopping.clone()));
    }
    drop(listener);
    stopping.send_replace(());
    while connections.join_next().await.is_some() {}
}

/// The errors of a connection concern its client alone, so they are dropped.
async fn serve_connection(stream: TcpStream, routes: Router, timeout: Duration, mut is_stopping: watch::Receiver<()>) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(timeout));
    let mut stream = Box::pin(stream);

    let served = {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(timeout);
        let mut connection = pin!(http.serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(routes)));
        tokio::select! {
            served = connection.as_mut() => served,
            _ = is_stopping.changed() => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        }
    };
    if served.is_ok() {
        // A client may still be sending a body that was refused. Closing now would reset the connection, and the client
        // would never see the error.
        let _ = tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
    }
}
