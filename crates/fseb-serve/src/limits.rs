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
    /// The requests that wait for the model or are being answered. As many more may ask for explanations. The default is 256.
    pub waiting: usize,
    /// The open connections. The default is 1,000. It is lowered if the process may not open so many files.
    pub connections: usize,
    /// The time that a client has to begin its first request, and to send each body. A connection is also closed if
    /// its client reads nothing of an answer for this long. The default is 10 seconds.
    pub timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { body_bytes: 10 << 20, rows: 10_000, waiting: 256, connections: 1000, timeout: Duration::from_secs(10) }
    }
}

/// Past the limit of connections, this many more are kept open to answer `/health`, or to be told that the server is busy.
pub(crate) const SPARE_CONNECTIONS: usize = 32;
/// This many files are left for the rest of the process.
const OTHER_FILES: usize = 32;
/// Load balancers commonly keep a connection for 60 seconds, and would send requests into one that was closed before.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

impl Limits {
    /// Asks the system for as many files as the connections need, and lowers their limit if it allows fewer.
    pub(crate) fn fitted_to_files(self) -> Self {
        let reserved = SPARE_CONNECTIONS + OTHER_FILES;
        let wanted = self.connections.saturating_add(reserved);
        let files = rlimit::increase_nofile_limit(wanted as u64).map_or(wanted, |files| files as usize);
        Self { connections: self.connections.min(files.saturating_sub(reserved)).max(1), ..self }
    }

    /// How long a connection is kept between two requests.
    pub(crate) fn idle_timeout(&self) -> Duration {
        self.timeout.max(IDLE_TIMEOUT)
    }

    /// The bytes of all the bodies that are held at one time.
    pub(crate) fn held_bytes(&self) -> usize {
        self.body_bytes.saturating_mul(2).max(256 << 20)
    }
}
