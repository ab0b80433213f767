//! Answers concurrent requests with one model of photos. It needs neither the `train` nor the `hub` feature.
//!
//!     cargo run --release --example serve -- model 127.0.0.1:8080
//!     curl --data-binary @photo.jpg http://127.0.0.1:8080
#![expect(clippy::print_stdout, clippy::print_stderr)]

mod service;

use std::error::Error;

use fseb::Model;
use tiny_http::Server;

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let [_, folder, address] = &Vec::from_iter(std::env::args())[..] else {
        eprintln!("usage: serve MODEL ADDRESS");
        std::process::exit(2);
    };
    let (model, server) = (Model::load(folder)?, Server::http(address)?);
    println!("listening on http://{}", server.server_addr());
    service::serve(&model, &server);
    Ok(())
}
