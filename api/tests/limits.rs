//! The server's limits, on a plain listener with small ones.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use axum::routing::get;
use berthd_api::{App, Limits, Server, webhook_router};
use berthd_model::{Mirror, Settings, State, Time};
use berthd_policy::Config;
use tokio::runtime::Runtime;

const MIB: usize = 1 << 20;

struct Listening {
    address: SocketAddr,
    _runtime: Runtime,
}

fn listen(limits: Limits) -> Listening {
    let app =
        App::new(Mirror::new(State::new(Settings::default(), Time(0))), Config::default(), None, limits);
    async fn broken() -> &'static str {
        panic!("on purpose")
    }
    let router = webhook_router(app.clone()).route("/broken", get(broken));
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(Server { app, router, tls: None }.run(listener, std::future::pending()));
    Listening { address, _runtime: runtime }
}

impl Listening {
    /// Opens a connection and sends `text`, or as much of it as the server takes.
    fn send(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(text.as_bytes()).ok();
        stream
    }

    fn post(&self, length: usize, body: &str) -> TcpStream {
        self.send(&format!("POST /mutate HTTP/1.1\r\nContent-Length: {length}\r\n\r\n{body}"))
    }

    fn review(&self, padding: &str) -> Option<u16> {
        let body = format!(
            r#"{{"kind":"AdmissionReview","request":{{"uid":"1","operation":"DELETE","kind":{{}}}},"x":{padding}}}"#
        );
        status(&self.post(body.len(), &body))
    }
}

/// The status of the answer; `None` if the server closes the connection without one.
fn status(stream: &TcpStream) -> Option<u16> {
    let mut line = String::new();
    match BufReader::new(stream).read_line(&mut line) {
        Err(error) if error.kind() != std::io::ErrorKind::ConnectionReset => panic!("{error}"),
        _ => line.split(' ').nth(1)?.parse().ok(),
    }
}

fn string_of(bytes: usize) -> String {
    format!("\"{}\"", "x".repeat(bytes))
}

fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60));
    }
}

#[test]
fn a_review_of_twenty_mebibytes_is_decided_and_one_past_the_limit_is_refused_unread() {
    let server = listen(Limits { patience: Duration::from_secs(60), ..Limits::default() });
    assert_eq!(server.review(&string_of(20 * MIB)), Some(200));
    assert_eq!(status(&server.post(Limits::default().body_bytes + 1, "")), Some(413));
}

#[test]
fn a_chunked_body_is_refused_when_it_passes_the_limit() {
    let server = listen(Limits { body_bytes: 100, ..Limits::default() });
    let chunks = format!("40\r\n{}\r\n", "x".repeat(64)).repeat(2);
    assert_eq!(
        status(&server.send(&format!("POST /mutate HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}"))),
        Some(413)
    );
}

#[test]
fn deep_nesting_and_too_many_values_are_refused() {
    let server = listen(Limits::default());
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(server.review(&nested(127)), Some(200));
    assert_eq!(server.review(&nested(1_000_000)), Some(400));
    assert_eq!(server.review(&format!(r#"{{"env":[{}0]}}"#, "0,".repeat(3_000_000))), Some(400));
}

#[test]
fn large_bodies_share_a_budget_that_small_ones_do_not_need() {
    let server =
        listen(Limits { bytes_in_flight: MIB, patience: Duration::from_secs(600), ..Limits::default() });
    let large = string_of(MIB / 2);
    let mut hog = None;
    eventually(|| {
        // The two can race for the budget, and then it is the hog that is refused.
        hog = Some(server.post(2 * MIB, &"x".repeat(MIB - 1)));
        (0..20).any(|_| server.review(&large) != Some(200))
    });
    assert_eq!(server.review("0"), Some(200));
    drop(hog);
    eventually(|| server.review(&large) == Some(200));
}

#[test]
fn connections_past_the_limit_are_closed_until_there_is_room() {
    let server = listen(Limits { connections: 2, ..Limits::default() });
    let held = [(); 2].map(|()| server.send("GET /healthz HTTP/1.1\r\n\r\n"));
    assert_eq!(held.each_ref().map(status), [Some(200); 2]);
    assert_eq!(server.review("0"), None);
    drop(held);
    eventually(|| server.review("0") == Some(200));
}

#[test]
fn a_client_that_stalls_is_dropped() {
    let short = Duration::from_millis(300);
    let server = listen(Limits { patience: short, ..Limits::default() });
    assert_eq!(status(&server.post(10, "{")), Some(408));
    let server = listen(Limits { idle: short, ..Limits::default() });
    assert_eq!(status(&server.send("POST /mutate HTT")), None);
}

#[test]
fn a_client_that_takes_no_answer_loses_its_connection() {
    let server = listen(Limits { connections: 1, patience: Duration::from_secs(2), ..Limits::default() });
    // The answer repeats the uid, so it is larger than the kernel's buffers.
    let body = format!(
        r#"{{"kind":"AdmissionReview","request":{{"uid":{},"operation":"DELETE","kind":{{}}}}}}"#,
        string_of(12 * MIB)
    );
    let mut deaf = server.post(body.len(), &body);
    eventually(|| server.review("0") == Some(200));
    assert!(deaf.read_to_end(&mut Vec::new()).unwrap_or(0) < 12 * MIB);
}

#[test]
fn a_panic_costs_only_its_own_request() {
    let server = listen(Limits::default());
    let mut answers = String::new();
    let mut stream =
        server.send("GET /broken HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n");
    stream.read_to_string(&mut answers).unwrap();
    assert!(answers.starts_with("HTTP/1.1 500") && answers.contains("HTTP/1.1 200"), "{answers}");
}
