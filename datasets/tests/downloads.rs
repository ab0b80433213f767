//! Downloads, against a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fseb_datasets::{RemoteFile, Store};

/// Of "abc", from FIPS 180-2.
const SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const GOOD: &str = "200 OK\r\nContent-Length: 3\r\n\r\nabc";

/// A file on a server that gives these answers, one to each connection, and then goes away.
fn served(answers: &'static [&'static str]) -> RemoteFile {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/file", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (answer, connection) in answers.iter().zip(listener.incoming()) {
            let mut connection = connection.unwrap();
            BufReader::new(&connection).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(connection, "HTTP/1.1 {answer}").unwrap();
        }
    });
    RemoteFile::new("set/file.gz", url, SHA256)
}

fn files(folder: &Path) -> usize {
    std::fs::read_dir(folder.join("set")).map_or(0, Iterator::count)
}

#[test]
fn a_file_is_downloaded_through_a_redirect_and_only_once() {
    let (cache, seen) = (tempfile::tempdir().unwrap(), Arc::new(AtomicU64::new(0)));
    let counter = seen.clone();
    let store = Store::new(vec![], Some(cache.path().into()))
        .with_observer(move |progress| counter.store(progress.bytes + 10 * progress.total.unwrap(), Ordering::Relaxed));
    let file = served(&["302 Found\r\nLocation: /moved\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", GOOD]);
    for _ in 0..2 {
        assert_eq!(std::fs::read(store.fetch(&file).unwrap()).unwrap(), b"abc");
    }
    assert_eq!((files(cache.path()), seen.load(Ordering::Relaxed)), (1, 33));
}

#[test]
fn a_failed_download_leaves_nothing_says_where_the_file_belongs_and_can_be_tried_again() {
    // A download that breaks off is tried four times.
    const CUT_SHORT: &str = "200 OK\r\nContent-Length: 3\r\n\r\nab";
    let cases: [(&'static [&'static str], &str); 3] = [
        (&["200 OK\r\nContent-Length: 3\r\n\r\nabd", GOOD], "SHA-256"),
        (&[CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, GOOD], "disconnected"),
        (&["404 Not Found\r\nContent-Length: 0\r\n\r\n", GOOD], "404"),
    ];
    for (answers, cause) in cases {
        let (cache, file) = (tempfile::tempdir().unwrap(), served(answers));
        let store = Store::new(vec![], Some(cache.path().into()));
        let message = store.fetch(&file).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("$FSEB_DATA/set/file.gz"), "{message}");
        assert_eq!(files(cache.path()), 0);
        assert!(store.fetch(&file).is_ok());
    }
}

#[test]
fn a_file_in_place_wins_in_the_order_of_the_folders_whatever_its_checksum() {
    let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (store, file) = (Store::new(vec![first.path().into(), second.path().into()], None), served(&[]));
    assert!(store.fetch(&file).unwrap_err().to_string().contains("no cache folder"));
    for (folder, name) in [(&second, "set/file.gz"), (&first, "set/file")] {
        std::fs::create_dir(folder.path().join("set")).unwrap();
        std::fs::write(folder.path().join(name), "a subset").unwrap();
        assert_eq!(store.fetch(&file).unwrap(), folder.path().join(name));
    }
}
