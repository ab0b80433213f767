//! The server, on a thread and a free port of its own.

#[path = "support/client.rs"]
mod client;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use client::{Client, FIXTURES, answer, assert_refused};
use fseb::Model;
use fseb_serve::{Limits, Server};
use serde_json::{Value, json};

/// Serves one of the stored models until the tests end.
fn start(model: &str, configure: impl FnOnce(Server) -> Server) -> Client {
    let server = configure(Server::new(Model::load(format!("{FIXTURES}/{model}")).unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || server.run(listener, drop).unwrap());
    Client { address }
}

fn start_limited(model: &str, change: impl FnOnce(&mut Limits)) -> Client {
    let mut limits = Limits::default();
    change(&mut limits);
    start(model, |server| server.with_limits(limits))
}

fn row(size: impl Into<Value>) -> Value {
    json!({ "day": "2021-03-04 10:00", "shop": "North", "size": size.into() })
}

fn body(rows: &[Value]) -> String {
    json!({ "rows": rows }).to_string()
}

#[test]
fn concurrent_requests_each_get_their_own_answers() {
    let server = start("format-2/embedded", |server| server);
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
    let server = start("format-2/text", |server| server);
    assert_eq!(server.json("GET /health", "")["status"], "ok");
    assert_eq!(server.json("GET /model", "")["columns"][1], json!({ "name": "message", "kind": "text" }));
    assert!(server.ask("GET /", "").1.starts_with("<!doctype html>"));
    let answer =
        server.json("POST /predict", body(&[json!({ "size": 7, "message": "reset the locked account please" })]));
    assert_eq!(answer["predictions"][0]["prediction"], "access");
    let documented = &server.json("GET /openapi.json", "")["components"]["schemas"]["Prediction"]["properties"];
    assert!(answer["predictions"][0].as_object().unwrap().keys().all(|key| documented.get(key).is_some()));

    let server = start("format-1/photos", |server| server);
    let path = format!("{FIXTURES}/format-1/photo.png");
    let answer = server.json("POST /predict", std::fs::read(&path).unwrap());
    let recorded = std::fs::read_to_string(format!("{FIXTURES}/format-1/photos.csv")).unwrap();
    assert_eq!(answer["predictions"][0]["prediction"], recorded.lines().nth(1).unwrap().split(',').nth(1).unwrap());
    assert_refused(server.ask("POST /predict", body(&[json!({ "path": path })])), 400, "must be a photo");
}

#[test]
fn past_a_limit_it_names_the_cause_and_goes_on() {
    let server = start_limited("format-1/classes", |limits| {
        limits.rows = 2;
        limits.body_bytes = 1000;
        limits.timeout = Duration::from_secs(2);
    });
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
fn pages_of_other_sites_are_refused_unless_they_are_named() {
    let post = |server: &Client, headers: &str| {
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

    let server = start("format-1/classes", |server| server);
    for headers in [by_other_name, from_other_site, "Host: localhost\r\nOrigin: null", "Host: localhost.example"] {
        assert_status(&post(&server, headers), "403");
    }
    for headers in ["Host: [::1]:80", "Host: 127.0.0.1:9\r\nOrigin: http://127.0.0.1:9"] {
        assert_status(&post(&server, headers), "200");
    }

    let server = start("format-1/classes", |server| {
        server.with_allowed_hosts(["model.example"]).with_allowed_origins(["https://shop.example"])
    });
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
    let server = start_limited("format-2/text", |limits| limits.rows = 100_000);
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
        std::thread::sleep(Duration::from_millis(10));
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
    let server = start("format-3/table", |server| server);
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
    let server = start_limited("format-1/classes", |limits| limits.timeout = Duration::from_secs(1));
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
    assert_refused(start("format-1/photos", |server| server).ask("POST /predict", bitmap), 413, "too many pixels");
}
