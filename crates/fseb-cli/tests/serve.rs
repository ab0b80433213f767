//! `fseb serve`, as a process of its own on a free port.
#![cfg(feature = "cpu")]

mod common;

use std::io::{Read, Write};
use std::net::TcpStream;

use common::Desk;
use common::server::{FIXTURES, Server, answer, assert_refused};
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
    write!(chunked, "POST /predict HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}").unwrap();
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
fn pages_of_other_sites_are_refused_unless_they_are_named() {
    let post = |server: &Server, headers: &str| {
        let body = body(&[row(1)]);
        let length = body.len();
        server.send(&format!(
            "POST /predict HTTP/1.1\r\n{headers}\r\nContent-Type: text/plain\r\nConnection: close\r\n\
             Content-Length: {length}\r\n\r\n{body}"
        ))
    };
    let assert_status = |answer: &str, status: &str| assert_eq!(&answer[9..12], status, "{answer}");
    let by_other_name = "Host: model.example:8080";
    let from_other_site = "Host: localhost\r\nOrigin: https://shop.example";

    let server = Server::start("format-1/classes", &[]);
    for headers in [by_other_name, from_other_site, "Host: localhost\r\nOrigin: null", "Host: localhost.example"] {
        assert_status(&post(&server, headers), "403");
    }
    for headers in ["Host: [::1]:80", "Host: 127.0.0.1:9\r\nOrigin: http://127.0.0.1:9"] {
        assert_status(&post(&server, headers), "200");
    }

    let flags = ["--allow-host", "model.example", "--allow-origin", "https://shop.example"];
    let server = Server::start("format-1/classes", &flags);
    assert_status(&post(&server, by_other_name), "200");
    assert_status(&post(&server, "Host: localhost\r\nOrigin: https://other.example"), "403");
    let preflight = format!(
        "OPTIONS /predict HTTP/1.1\r\n{from_other_site}\r\nAccess-Control-Request-Method: POST\r\nConnection: close\r\n\r\n"
    );
    for answer in [post(&server, from_other_site), server.send(&preflight)] {
        assert_status(&answer, "200");
        assert!(answer.contains("access-control-allow-origin: https://shop.example"), "{answer}");
    }
}

#[test]
fn a_long_answer_comes_in_slices_and_its_work_ends_when_its_client_leaves() {
    let server = Server::start("format-2/text", &["--max-rows", "100000"]);
    let ticket = |size: usize| json!({ "size": size % 9, "message": "reset the locked account please" });
    let predicted = || -> f64 {
        let metrics = server.ask("GET /metrics", "").1;
        let counts = metrics.lines().filter(|line| line.starts_with("fseb_predictions_total"));
        counts.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    };

    // Its client reads only the first byte, so most of this request cannot have been predicted.
    let long = body(&(0..100_000).map(ticket).collect::<Vec<_>>());
    let mut unread = server.begin("POST /predict", long.len(), "");
    unread.write_all(long.as_bytes()).unwrap();
    unread.read_exact(&mut [0]).unwrap();
    let short = server.json("POST /predict", body(&[ticket(1)]));
    drop(unread);
    while !server.ask("GET /metrics", "").1.contains("\nfseb_waiting_requests 0") {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert!(predicted() < 60_000.0, "{}", predicted());

    let request = ureq::post(format!("http://{}/predict", server.address)).config().proxy(None).build();
    let mut whole = request.send(body(&(0..1000).map(ticket).collect::<Vec<_>>())).unwrap();
    let whole: Value = serde_json::from_reader(whole.body_mut().as_reader()).unwrap();
    let last = &whole["predictions"][991];
    assert_eq!((&last["row"], &last["prediction"]), (&json!(992), &short["predictions"][0]["prediction"]));
}

#[test]
fn it_does_what_clients_expect() {
    let server = Server::start("format-3/table", &[]);
    let body = body(&[row(1)]);
    assert!(server.json("POST /predict?explain=True", &body)["predictions"][0]["because"].is_string());

    let mut half_closed = server.begin("POST /predict", body.len(), "");
    half_closed.write_all(body.as_bytes()).unwrap();
    half_closed.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(answer(half_closed).0, 200);

    let document = server.json("GET /openapi.json", "");
    let schema = &document["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"];
    assert_eq!(schema["additionalProperties"], false);
    assert_refused(server.ask("POST /predict", r#"{"rows": [], "explain": true}"#), 400, "explain");
}

#[test]
fn an_idle_connection_outlasts_the_timeout_of_a_request() {
    let server = Server::start("format-1/classes", &["--timeout", "1"]);
    let mut kept = TcpStream::connect(&server.address).unwrap();
    kept.write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    // Each of these is closed once the timeout has passed.
    for _ in 0..2 {
        assert_eq!(TcpStream::connect(&server.address).unwrap().read(&mut [0]).unwrap(), 0);
    }
    kept.write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
    assert_eq!(answer(kept).1.matches("\"ok\"").count(), 2);
}

#[test]
fn a_small_file_of_too_many_pixels_is_refused_before_it_is_decoded() {
    let mut bitmap = std::io::Cursor::new(Vec::new());
    image::RgbaImage::new(4, 4).write_to(&mut bitmap, image::ImageFormat::Bmp).unwrap();
    let mut bitmap = bitmap.into_inner();
    // These bytes of the header are the width and the height.
    bitmap[18..26].copy_from_slice(&[9000_u32.to_le_bytes(), 9000_u32.to_le_bytes()].concat());
    assert_refused(Server::start("format-1/photos", &[]).ask("POST /predict", bitmap), 413, "too many pixels");
}
