//! The load generator: HTTP/1.1 with keep-alive, on one thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio_rustls::TlsConnector;

use crate::support::Daemon;
use crate::{machine, median};

const CONNECTIONS: usize = 16;
const ANSWER_DEADLINE: Duration = Duration::from_secs(60);

/// Texts to expect in an answer.
pub const ALLOWED: &str = r#""allowed":true"#;
pub const PATCHED: &str = r#""patch":""#;

type Connection = SendRequest<Full<Bytes>>;

/// A server to measure.
#[derive(Clone)]
pub struct Target {
    pub name: &'static str,
    pub token: Option<String>,
    /// Replaces the load's path.
    pub path: Option<String>,
    pid: u32,
    address: String,
    tls: Option<TlsConnector>,
    /// Every answer must hold all of these.
    expected: &'static [&'static str],
}

/// What to send.
#[derive(Clone)]
pub struct Load {
    pub path: String,
    /// Sent in turn. An empty one makes a GET.
    pub bodies: Vec<Bytes>,
    pub duration: Duration,
    /// Requests a second. Without it, each connection sends as soon as it has its answer.
    pub rate: Option<f64>,
}

/// The outcome of a run. Times are in microseconds.
pub struct Sample {
    pub cpu: f64,
    pub p50: f64,
    pub p99: f64,
    pub per_second: f64,
    pub answer_bytes: f64,
}

impl Target {
    /// The server at `host:port`, over TLS if there is a certificate to trust.
    #[allow(deprecated, reason = "the daemon uses ring too")]
    pub fn new(
        name: &'static str,
        pid: u32,
        address: &str,
        ca: Option<&str>,
        expected: &'static [&str],
    ) -> Self {
        let tls = ca.map(|pem| {
            let mut roots = rustls::RootCertStore::empty();
            roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
            Arc::new(
                rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
                    .with_safe_default_protocol_versions()
                    .unwrap()
                    .with_root_certificates(roots)
                    .with_no_client_auth(),
            )
            .into()
        });
        Self { name, token: None, path: None, pid, address: address.to_owned(), tls, expected }
    }

    /// A daemon's TLS listener.
    pub fn webhook(name: &'static str, daemon: &Daemon, expected: &'static [&str]) -> Self {
        let address = daemon.webhook_address().to_string();
        Self::new(name, daemon.process().id(), &address, Some(&daemon.certificate().pem), expected)
    }

    /// A daemon's query listener.
    pub fn query(name: &'static str, daemon: &Daemon, expected: &'static [&str]) -> Self {
        Self::new(
            name,
            daemon.process().id(),
            daemon.query().url().trim_start_matches("http://"),
            None,
            expected,
        )
    }

    async fn connect(&self) -> Connection {
        async fn start(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Connection {
            let (sender, driver) = handshake(TokioIo::new(stream)).await.unwrap();
            tokio::spawn(driver);
            sender
        }
        let stream = TcpStream::connect(&self.address).await.expect("cannot connect");
        stream.set_nodelay(true).unwrap();
        let Some(tls) = &self.tls else { return start(stream).await };
        let host = self.address.rsplit_once(':').unwrap().0.to_owned().try_into().unwrap();
        start(tls.connect(host, stream).await.expect("the TLS handshake failed")).await
    }

    /// Sends the load's request of this number, checks the answer and returns its length.
    async fn ask(&self, connection: &mut Connection, load: &Load, number: usize) -> usize {
        let (path, body) =
            (self.path.as_ref().unwrap_or(&load.path), &load.bodies[number % load.bodies.len()]);
        let mut request = if body.is_empty() { http::Request::get(path) } else { http::Request::post(path) };
        request = request.header("host", &self.address).header("content-type", "application/json");
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        connection.ready().await.expect("the connection was closed");
        let response = connection.send_request(request.body(body.clone().into()).unwrap()).await.unwrap();
        let (status, answer) = (response.status(), response.collect().await.unwrap().to_bytes());
        let Self { name, expected, .. } = self;
        let answer = str::from_utf8(&answer).unwrap();
        assert!(
            status == 200 && expected.iter().all(|text| answer.contains(text)),
            "{name} must answer {path} with 200 and {expected:?}, but sent {status} {answer:.2000}"
        );
        answer.len()
    }
}

impl Load {
    /// A closed loop.
    pub fn new(path: &str, bodies: impl IntoIterator<Item = String>, duration: Duration) -> Self {
        Self {
            path: path.to_owned(),
            bodies: bodies.into_iter().map(Bytes::from).collect(),
            duration,
            rate: None,
        }
    }

    /// One run.
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(&self, target: &Target) -> Sample {
        let (mut connections, mut answer_bytes) = (Vec::new(), 0.0);
        for _ in 0..CONNECTIONS {
            let mut connection = target.connect().await;
            answer_bytes = target.ask(&mut connection, self, 0).await as f64;
            connections.push(connection);
        }
        let (start, cpu_before) = (Instant::now(), machine::cpu_seconds(target.pid));
        let schedule = Schedule::start(self);
        let mut senders = tokio::task::JoinSet::new();
        for mut connection in connections {
            let (load, target, schedule) = (self.clone(), target.clone(), schedule.clone());
            senders.spawn(async move {
                let mut latencies = Vec::new();
                while let Some((number, due)) = schedule.next().await {
                    target.ask(&mut connection, &load, number as usize).await;
                    latencies.push(due.elapsed());
                }
                latencies
            });
        }
        let finished = tokio::time::timeout(self.duration + ANSWER_DEADLINE, senders.join_all());
        let mut latencies = finished.await.expect("the server does not keep up").concat();
        let (seconds, cpu) = (start.elapsed().as_secs_f64(), machine::cpu_seconds(target.pid) - cpu_before);

        latencies.sort_unstable();
        let percentile = |percent: usize| latencies[latencies.len() * percent / 100].as_secs_f64() * 1e6;
        let count = latencies.len() as f64;
        Sample {
            cpu: cpu * 1e6 / count,
            p50: percentile(50),
            p99: percentile(99),
            per_second: count / seconds,
            answer_bytes,
        }
    }
}

/// When each request is due. At a fixed rate, latency counts from then and not from when a connection
/// came free, so that a stall weighs as much as all the requests that it held up.
struct Schedule {
    start: Instant,
    duration: Duration,
    interval: Option<Duration>,
    next: AtomicU32,
    released: Semaphore,
}

impl Schedule {
    fn start(load: &Load) -> Arc<Self> {
        let (start, duration) = (Instant::now(), load.duration);
        let interval = load.rate.map(|rate| Duration::from_secs_f64(1.0 / rate));
        let schedule =
            Arc::new(Self { start, duration, interval, next: 0.into(), released: Semaphore::new(0) });
        if let Some(interval) = interval {
            let schedule = schedule.clone();
            // tokio's timers tick in milliseconds, which is longer than what is being measured.
            std::thread::spawn(move || {
                for offset in (0..).map(|number| interval * number).take_while(|offset| *offset < duration) {
                    std::thread::sleep(offset.saturating_sub(start.elapsed()));
                    schedule.released.add_permits(1);
                }
                schedule.released.add_permits(CONNECTIONS);
            });
        }
        schedule
    }

    async fn next(&self) -> Option<(u32, Instant)> {
        if self.interval.is_some() {
            self.released.acquire().await.ok()?.forget();
        }
        let number = self.next.fetch_add(1, Relaxed);
        let offset = self.interval.map_or_else(|| self.start.elapsed(), |interval| interval * number);
        (offset < self.duration).then_some((number, self.start + offset))
    }
}

/// Runs each target in turn, `rounds` times over, and gives each one's medians.
pub fn alternate(rounds: usize, targets: &[&Target], run: impl Fn(&Target) -> Sample) -> Vec<Sample> {
    let runs: Vec<Sample> = (0..rounds).flat_map(|_| targets).map(|target| run(target)).collect();
    let medians = |at: usize| {
        let of = |figure: fn(&Sample) -> f64| median(runs[at..].iter().step_by(targets.len()).map(figure));
        Sample {
            cpu: of(|run| run.cpu),
            p50: of(|run| run.p50),
            p99: of(|run| run.p99),
            per_second: of(|run| run.per_second),
            answer_bytes: of(|run| run.answer_bytes),
        }
    };
    (0..targets.len()).map(medians).collect()
}
