//! Talking to a server without an HTTP client, which would hide what is tested. The tests of the command use this too.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub(crate) const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fseb-predict/tests");

pub(crate) struct Client {
    pub address: String,
}

impl Client {
    /// Sends the head of a request whose body is to have this length.
    pub(crate) fn begin(&self, request: &str, length: usize, headers: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head = format!(
            "{request} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{headers}Content-Length: {length}\r\n\r\n"
        );
        stream.write_all(head.as_bytes()).unwrap();
        stream
    }

    pub(crate) fn ask(&self, request: &str, body: impl AsRef<[u8]>) -> (u16, String) {
        let mut stream = self.begin(request, body.as_ref().len(), "");
        stream.write_all(body.as_ref()).unwrap();
        answer(stream)
    }

    #[track_caller]
    pub(crate) fn json(&self, request: &str, body: impl AsRef<[u8]>) -> Value {
        let (status, body) = self.ask(request, body);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    /// Sends a whole request as it is, and returns the head and the body of the answer.
    pub(crate) fn send(&self, request: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        text
    }

    /// Returns once the server is waiting for the body.
    pub(crate) fn begin_and_wait(&self, length: usize) -> TcpStream {
        let mut stream = self.begin("POST /predict", length, "Expect: 100-continue\r\n");
        let mut go_on = [0; 25];
        stream.read_exact(&mut go_on).unwrap();
        assert_eq!(&go_on, b"HTTP/1.1 100 Continue\r\n\r\n");
        stream
    }
}

pub(crate) fn answer(mut stream: TcpStream) -> (u16, String) {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    (text[9..12].parse().unwrap(), text.split_once("\r\n\r\n").unwrap().1.into())
}

#[track_caller]
pub(crate) fn assert_refused((status, body): (u16, String), expected: u16, cause: &str) {
    let error: Value = serde_json::from_str(&body).unwrap();
    assert!(status == expected && error["error"].as_str().unwrap().contains(cause), "{status} {body}");
}
