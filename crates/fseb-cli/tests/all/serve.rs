//! `fseb serve`, as a process of its own on a free port.

use std::io::Write;
use std::net::TcpStream;

use crate::common::Desk;
use crate::common::server::{FIXTURES, Server, answer, assert_refused};
use serde_json::{Value, json};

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
#[cfg(unix)]
fn a_request_under_way_holds_its_connection_and_is_finished_after_sigterm() {
    let mut server = Server::start("format-1/classes", &["--max-connections", "1", "--timeout", "600"]);
    let body = body(&[row(1)]);
    let mut under_way = server.begin_and_wait(body.len());
    assert_refused(server.ask("GET /model", ""), 503, "limit of 1 connections");
    assert_eq!(server.json("GET /health", "")["status"], "ok");

    server.terminate();
    while TcpStream::connect(&server.address).is_ok() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    under_way.write_all(body.as_bytes()).unwrap();
    assert_eq!(answer(under_way).0, 200);
    assert!(server.process.wait().unwrap().success());
}

#[test]
#[cfg(unix)]
fn a_second_signal_ends_it_at_once() {
    let mut server = Server::start("format-1/classes", &["--timeout", "600"]);
    let _never_finished = server.begin_and_wait(10);
    server.terminate();
    while TcpStream::connect(&server.address).is_ok() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    server.terminate();
    assert!(!server.process.wait().unwrap().success());
}

#[test]
#[cfg(unix)]
fn its_connections_fit_the_files_that_it_may_open() {
    let mut command = std::process::Command::new("sh");
    let line = r#"ulimit -n 100 && exec "$0" serve format-1/classes --port 0 --timeout 600"#;
    let server = Server::of_command(command.current_dir(FIXTURES).args(["-c", line, env!("CARGO_BIN_EXE_fseb")]));
    assert_eq!(server.json("GET /model", "")["limits"]["connections"], 36);
    let _silent: Vec<_> = (0..120).map(|_| TcpStream::connect(&server.address).unwrap()).collect();
    assert_eq!(server.json("GET /health", "")["status"], "ok");
}

#[test]
fn its_flags_set_its_limits_and_whom_it_answers() {
    let limits = ["--max-rows", "2", "--max-body-bytes", "1000", "--max-waiting", "3", "--timeout", "7"];
    let access = ["--allow-host", "model.example", "--allow-origin", "https://shop.example", "--coverage", "0.8"];
    let server = Server::start("format-1/classes", &[&limits[..], &access].concat());

    let described = server.json("GET /model", "");
    let limits = ["rows", "body_bytes", "waiting", "timeout_seconds"].map(|name| described["limits"][name].as_f64());
    assert_eq!(limits, [2.0, 1000.0, 3.0, 7.0].map(Some));
    assert_eq!(described["coverage"], 0.8);
    let request =
        "GET /model HTTP/1.1\r\nHost: model.example\r\nOrigin: https://shop.example\r\nConnection: close\r\n\r\n";
    assert!(server.send(request).starts_with("HTTP/1.1 200"));
}
