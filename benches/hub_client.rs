//! A running hub, and clients that cost as little as they can.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, Lines},
    net::TcpStream,
    task::JoinSet,
};

use crate::support::{Ended, Scratch, printed};

pub const CLIENTS: usize = 32;
pub const SPELL: Duration = Duration::from_secs(3);

pub struct Hub {
    process: Ended,
    address: String,
    pub tokens: Vec<String>,
}

pub type Connection = tokio::io::BufReader<TcpStream>;

impl Hub {
    /// Its agents are called `agent-0`, `agent-1` and so on.
    pub fn start(scratch: &Scratch, store: &str, agents: usize) -> Self {
        let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        let most_files = rustix::process::Rlimit { current: files.maximum, ..files };
        let _ = rustix::process::setrlimit(rustix::process::Resource::Nofile, most_files);
        let command = |line: &str| {
            let mut command = scratch.batonlog(line);
            command.env("BATONLOG_STORE", store);
            command
        };
        let field = |json: &str, name: &str| {
            serde_json::from_str::<Value>(json).unwrap()[name].as_str().unwrap().to_owned()
        };
        let token = |number| {
            field(
                &printed(&mut command(&format!("token create --json --for agent-{number}"))),
                "token",
            )
        };
        let tokens = (0..agents).map(token).collect();
        let mut process =
            Ended(command("serve --json --listen 0").stdout(Stdio::piped()).spawn().unwrap());
        let first =
            BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address: field(&first, "url").replace("http://", ""), tokens }
    }

    /// The most memory that it has had, or `None` on a system that does not say.
    pub fn peak_mb(&self) -> Option<f64> {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).ok()?;
        let kib: f64 = status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()?;
        Some(kib * 1024.0 / 1e6)
    }

    /// The lines of the stream of an agent's events.
    pub async fn subscribe(&self, agent: usize) -> Lines<Connection> {
        let (mut stream, token) = (self.connect().await, &self.tokens[agent]);
        let request = format!(
            "GET /v1/stream?to_agent=agent-{agent} HTTP/1.1\r\nhost: hub\r\nauthorization: Bearer {token}\r\n\r\n"
        );
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut lines = stream.lines();
        assert_eq!(lines.next_line().await.unwrap().unwrap(), "HTTP/1.1 200 OK");
        lines
    }

    pub async fn connect(&self) -> Connection {
        let stream = TcpStream::connect(&self.address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Connection::new(stream)
    }

    /// Each client sends its next write once its last is answered.
    pub fn appends_a_second(&self) -> f64 {
        let (started, mut clients) = (Instant::now(), JoinSet::new());
        let written: usize = runtime().block_on(async {
            for token in &self.tokens[..CLIENTS] {
                let token = token.clone();
                let (mut connection, body) = (self.connect().await, note("worker"));
                clients.spawn(async move {
                    let mut count = 0;
                    while started.elapsed() < SPELL {
                        write(&mut connection, "event_append", &token, &body).await;
                        count += 1;
                    }
                    count
                });
            }
            clients.join_all().await.into_iter().sum()
        });
        written as f64 / started.elapsed().as_secs_f64()
    }
}

pub fn note(to_agent: &str) -> String {
    json!({"type": "note", "stream": "s", "room": "r", "to_agent": to_agent, "body": "x".repeat(500)}).to_string()
}

/// Writes HTTP by hand, because the clients share two cores with the server that they measure.
pub async fn post(connection: &mut Connection, route: &str, token: &str, body: &str) -> Vec<u8> {
    let request = format!(
        "POST /v1/{route} HTTP/1.1\r\nhost: hub\r\nauthorization: Bearer {token}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    connection.write_all(request.as_bytes()).await.unwrap();
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert!(connection.read_line(&mut head).await.unwrap() > 0);
    }
    assert!(head.starts_with("HTTP/1.1 200"), "{head}");
    let length =
        head.split("content-length: ").nth(1).unwrap().lines().next().unwrap().parse().unwrap();
    let mut reply = vec![0; length];
    connection.read_exact(&mut reply).await.unwrap();
    reply
}

/// Sends a write with a key of the kind that batonlog's own commands make up.
pub async fn write(connection: &mut Connection, route: &str, token: &str, body: &str) -> Vec<u8> {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    let route = format!("{route}?key=auto_{:026}", WRITES.fetch_add(1, Relaxed));
    post(connection, &route, token, body).await
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}
