//! `fseb serve`, as a process of its own on a free port.
#![cfg(feature = "cpu")]

mod common;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use common::Desk;
use serde_json::{Value, json};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fseb/tests");

struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(model: &str, flags: &[&str]) -> Self {
        let mut command = Desk::new().command("serve --port 0");
        command.current_dir(FIXTURES).arg(model).args(flags).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = lines.find_map(|line| Some(line.strip_prefix("listening on http://")?.to_owned())).unwrap();
        Self { process, address }
    }

    /// Sends the head of a request whose body is to have this length.
    fn begin(&self, request: &str, length: usize, headers: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head = format!(
            "{request} HTTP/1.1\r\nHost: test\r\nConnection: close\r\n{headers}Content-Length: {length}\r\n\r\n"
        );
        stream.write_all(head.as_bytes()).unwrap();
        stream
    }

    fn ask(&self, request: &str, body: impl AsRef<[u8]>) -> (u16, String) {
        let mut stream = self.begin(request, body.as_ref().len(), "");
        stream.write_all(body.as_ref()).unwrap();
        answer(stream)
    }

    #[track_caller]
    fn json(&self, request: &str, body: impl AsRef<[u8]>) -> Value {
        let (status, body) = self.ask(request, body);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    /// Returns once the server is waiting for the body.
    fn begin_and_wait(&self, length: usize) -> TcpStream {
        let mut stream = self.begin("POST /predict", length, "Expect: 100-continue\r\n");
        let mut go_on = [0; 25];
        stream.read_exact(&mut go_on).unwrap();
        assert_eq!(&go_on, b"HTTP/1.1 100 Continue\r\n\r\n");
        stream
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn answer(mut stream: TcpStream) -> (u16, String) {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    (text[9..12].parse().unwrap(), text.split_once("\r\n\r\n").unwrap().1.into())
}

#[track_caller]
fn assert_refused((status, body): (u16, String), expected: u16, cause: &str) {
    let error: Value = serde_json::from_str(&body).unwrap();
    assert!(status == expected && error["error"].as_str().unwrap().contains(cause), "{status} {body}");
}

fn row(size: impl Into<Value>) -> Value {
    json!({ "day": "2021-03-04 10:00", "shop": "North", "size": size.into() })
}

fn body(rows: &[Value]) -> String {
    json!({ "rows": rows }).to_string()
}

#[test]
fn it_answers_as_the_command_does_and_a_bad_row_fails_alone() {
    let server = Server::start("format-1/classes", &[]);
    assert!(server.address.starts_with("127.0.0.1:"));
    let mut command = Desk::new().command("predict format-1/classes format-1/rows.csv --format jsonl");
    let printed = String::from_utf8(command.current_dir(FIXTURES).output().unwrap().stdout).unwrap();
    let expected: Value = serde_json::from_str(printed.lines().next().unwrap()).unwrap();

    let answer = server.json("POST /predict", body(&[row(1.5), json!(7), row("large"), row([1]), row("1.5")]));
    let predictions = answer["predictions"].as_array().unwrap();
    assert_eq!(predictions[0], expected);
    assert_eq!((&predictions[4]["row"], &predictions[4]["prediction"]), (&json!(5), &expected["prediction"]));
    for (prediction, cause) in predictions[1..4].iter().zip(["must be an object", "in size: large", "in size: [1]"]) {
        assert!(
            prediction["abstain"] == true && prediction["reason"].as_str().unwrap().contains(cause),
            "{prediction}"
        );
    }
    assert_eq!(server.json("POST /predict", body(&[])), json!({ "predictions": [] }));
    let (_, metrics) = server.ask("GET /metrics", "");
    assert!(metrics.contains("\nfseb_abstain_rate 0.6\n") && metrics.contains("{status=\"200\"} 2"), "{metrics}");
}

#[test]
fn concurrent_requests_each_get_their_own_answers() {
    let server = Server::start("format-2/embedded", &[]);
    let ask = |client: usize| {
        let answer = server.json("POST /predict", body(&vec![row(client as f64 / 2.0); client + 1]));
        assert_eq!(answer["predictions"].as_array().unwrap().len(), client + 1);
        answer["predictions"][client]["uncertainty"].as_f64().unwrap()
    };
    let alone: Vec<_> = (0..16).map(ask).collect();
    assert_ne!(alone[0], alone[15]);
    std::thread::scope(|scope| {
        for (client, alone) in alone.iter().enumerate() {
            scope.spawn(move || (0..10).for_each(|_| assert!((ask(client) - alone).abs() < 1e-3)));
        }
    });
}

#[test]
fn it_describes_itself_and_takes_text_and_photos() {
    let server = Server::start("format-2/text", &[]);
    assert_eq!(server.json("GET /health", "")["status"], "ok");
    assert_eq!(server.json("GET /model", "")["columns"][1], json!({ "name": "message", "kind": "text" }));
    assert!(server.ask("GET /", "").1.starts_with("<!doctype html>"));
    let answer =
        server.json("POST /predict", body(&[json!({ "size": 7, "message": "reset the locked account please" })]));
    assert_eq!(answer["predictions"][0]["prediction"], "access");
    let documented = &server.json("GET /openapi.json", "")["components"]["schemas"]["Prediction"]["properties"];
    assert!(answer["predictions"][0].as_object().unwrap().keys().all(|key| documented.get(key).is_some()));

    let server = Server::start("format-1/photos", &[]);
    let path = format!("{FIXTURES}/format-1/photo.png");
    let answer = server.json("POST /predict", std::fs::read(&path).unwrap());
    let recorded = std::fs::read_to_string(format!("{FIXTURES}/format-1/photos.csv")).unwrap();
    assert_eq!(answer["predictions"][0]["prediction"], recorded.lines().nth(1).unwrap().split(',').nth(1).unwrap());
    assert_refused(server.ask("POST /predict", body(&[json!({ "path": path })])), 400, "must be a photo");
}

#[test]
fn past_a_limit_it_names_the_cause_and_goes_on() {
    let server = Server::start("format-1/classes", &["--max-rows", "2", "--max-body-bytes", "1000", "--timeout", "2"]);
    let mut silent = TcpStream::connect(&server.address).unwrap();
    let slow = server.begin("POST /predict", 10, "");
    drop(server.begin_and_wait(10));
    assert_refused(server.ask("POST /predict", "{\"rows\": ["), 400, "must be JSON");
    assert_refused(server.ask("POST /predict", body(&[row(1), row(2), row(3)])), 413, "3 rows, and the limit is 2");
    assert_refused(server.ask("POST /predict", vec![b' '; 5 << 20]), 413, "limit of 1000 bytes");
    assert_refused(server.ask("POST /predict?explain=true", body(&[row(1)])), 400, "train it again");
    assert_refused(server.ask("GET /predict", ""), 405, "does not take GET");
    assert_refused(server.ask("GET /model.json", ""), 404, "the routes are");

    let mut chunked = TcpStream::connect(&server.address).unwrap();
    let chunks = format!("200\r\n{:512}\r\n", "").repeat(3);
    write!(chunked, "POST /predict HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}").unwrap();
    assert_refused(answer(chunked), 413, "limit of 1000 bytes");
    assert_refused(answer(slow), 408, "did not arrive within 2s");
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
    assert_eq!(server.json("POST /predict", body(&[row(1)]))["predictions"][0]["row"], 1);
}

#[test]
#[cfg(unix)]
fn a_request_under_way_holds_its_connection_and_is_finished_after_sigterm() {
    let mut server = Server::start("format-1/classes", &["--max-connections", "1", "--timeout", "600"]);
    let body = body(&[row(1)]);
    let mut under_way = server.begin_and_wait(body.len());
    assert_refused(server.ask("GET /health", ""), 503, "limit of 1 connections");

    let kill = format!("kill -TERM {}", server.process.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    while TcpStream::connect(&server.address).is_ok() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    under_way.write_all(body.as_bytes()).unwrap();
    assert_eq!(answer(under_way).0, 200);
    assert!(server.process.wait().unwrap().success());
}
