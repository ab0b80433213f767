//! `fseb serve`.

use std::net::TcpListener;
use std::time::Duration;

use anyhow::{Context, Result};
use fseb_serve::{Limits, Server};

use crate::flags::{ModelFlags, positive};
use crate::terminal::say;

const EXAMPLES: &str = r#"Examples:
  fseb serve model --port 8080
  curl localhost:8080/predict --json '{"rows": [{"island": "Dream", "mass": 3750}]}'
  curl localhost:8080/predict --data-binary @photo.jpg"#;

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The address to listen on; 0.0.0.0 lets other machines in, and the server asks them for no password
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port; with 0 the system picks a free one
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,
    /// Also answer to this name in the header Host, such as that of a proxy, or * for any; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Let the pages of this site call the server, such as https://example.org, or * for any; may be repeated
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    allow_origin: Vec<String>,
    /// Name the files of training photos in explanations
    #[arg(long)]
    show_photo_paths: bool,
    /// The most bytes of a request's body
    #[arg(long, value_name = "N", default_value_t = Limits::default().body_bytes, value_parser = positive())]
    max_body_bytes: usize,
    /// The most rows of a request
    #[arg(long, value_name = "N", default_value_t = Limits::default().rows, value_parser = positive())]
    max_rows: usize,
    /// The most requests that wait for the model
    #[arg(long, value_name = "N", default_value_t = Limits::default().waiting, value_parser = positive())]
    max_waiting: usize,
    /// The most open connections
    #[arg(long, value_name = "N", default_value_t = Limits::default().connections, value_parser = positive())]
    max_connections: usize,
    /// The seconds that a client has to begin its first request, and to send each body
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().timeout.as_secs() as usize, value_parser = positive())]
    timeout: usize,
    #[command(flatten)]
    model: ModelFlags,
}

fn origin(text: &str) -> Result<String, &'static str> {
    let is_origin = text.split_once("://").is_some_and(|(_, host)| !host.trim_end_matches('/').contains('/'));
    if is_origin || text == "*" {
        Ok(text.into())
    } else {
        Err("give a scheme and a host, such as https://example.org")
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { host, port, .. } = arguments;
    let model = arguments.model.load()?;
    let mut limits = Limits::default();
    limits.body_bytes = arguments.max_body_bytes;
    limits.rows = arguments.max_rows;
    limits.waiting = arguments.max_waiting;
    limits.connections = arguments.max_connections;
    limits.timeout = Duration::from_secs(arguments.timeout as u64);
    let listener =
        TcpListener::bind((host.as_str(), *port)).with_context(|| format!("cannot listen on {host}:{port}"))?;
    let server = Server::new(model)
        .with_limits(limits)
        .with_allowed_hosts(&arguments.allow_host)
        .with_allowed_origins(&arguments.allow_origin)
        .with_photo_paths(arguments.show_photo_paths);
    Ok(server.run(listener, |address| say("", &format!("listening on http://{address}")))?)
}
