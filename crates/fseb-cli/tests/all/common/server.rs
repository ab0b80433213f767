//! Running `fseb serve` on a free port.

#[path = "../../../../fseb-serve/tests/support/client.rs"]
mod client;

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};

use self::client::Client;
pub(crate) use self::client::{FIXTURES, answer, assert_refused};
use super::Desk;

/// It has the methods of a [`Client`] of it.
pub(crate) struct Server {
    pub process: Child,
    client: Client,
}

impl Server {
    pub(crate) fn start(model: &str, flags: &[&str]) -> Self {
        let mut command = Desk::new().command("serve --port 0");
        Self::of_command(command.current_dir(FIXTURES).arg(model).args(flags))
    }

    pub(crate) fn of_command(command: &mut Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = lines.find_map(|line| Some(line.strip_prefix("listening on http://")?.to_owned())).unwrap();
        Self { process, client: Client { address } }
    }

    #[cfg(unix)]
    pub(crate) fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
