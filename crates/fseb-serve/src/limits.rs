//! The most that clients can ask of a server.

use std::time::Duration;

/// The most that clients can ask of a [`Server`](crate::Server). Past a limit it answers at once with an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes of a request's body. The default is 10 MiB.
    pub body_bytes: usize,
    /// The rows of a request. The default is 10,000.
    pub rows: usize,
    /// The requests that wait for the model. As many more may wait for explanations. The default is 256.
    pub waiting: usize,
    /// The open connections. The default is 1,000.
    pub connections: usize,
    /// The time that a client has to send its headers, and again to send its body. A connection is also closed if it is
    /// idle for this long, or if its client reads nothing of an answer for this long. The default is 10 seconds.
    pub timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { body_bytes: 10 << 20, rows: 10_000, waiting: 256, connections: 1000, timeout: Duration::from_secs(10) }
    }
}

impl Limits {
    /// The bytes of all the bodies that are held at one time.
    pub(crate) fn held_bytes(&self) -> usize {
        self.body_bytes.saturating_mul(2).max(256 << 20)
    }
}
