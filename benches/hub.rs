//! The hub under load, beside Redis and PostgreSQL doing the least that they can.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    task::JoinSet,
};

use crate::{
    postgres_server,
    rig::{Report, Scratch, percentile},
};

const CLIENTS: usize = 32;
const SPELL: Duration = Duration::from_secs(3);
const ROUNDS: usize = 3;
const SUBSCRIBERS: usize = 1000;

struct Hub {
    process: Ended,
    address: String,
    tokens: Vec<String>,
}

/// A server that ends with the benchmark.
struct Ended(Child);

type Connection = tokio::io::BufReader<TcpStream>;

pub fn on_sqlite(report: &mut Report) {
    let scratch = Scratch::new();
    let (hub, port) =
        (Hub::start(&scratch, "store", CLIENTS), postgres_server::lasting_port().to_string());
    let mut redis = Command::new("redis-server");
    redis.args([
        "--bind",
        "127.0.0.1",
        "--port",
        &port,
        "--appendonly",
        "yes",
        "--appendfsync",
        "always",
        "--save",
        "",
    ]);
    let Ok(_redis) = redis.current_dir(scratch.0.path()).stdout(Stdio::null()).spawn().map(Ended)
    else {
        return report.left_out("redis-server is not installed");
    };
    std::thread::sleep(Duration::from_millis(500));
    let mut xadd = Command::new("redis-benchmark");
    xadd.args([
        "-p",
        &port,
        "-c",
        &CLIENTS.to_string(),
        "-n",
        "60000",
        "--csv",
        "XADD",
        "log",
        "*",
        "body",
        &"x".repeat(500),
    ]);
    let peer = || {
        printed(&mut xadd)
            .lines()
            .last()
            .unwrap()
            .split(',')
            .nth(1)
            .unwrap()
            .trim_matches('"')
            .parse()
            .unwrap()
    };
    compare(report, &hub, ("Redis XADD with appendfsync always", peer), 0.5);
}

pub fn on_postgres(report: &mut Report) {
    if !postgres_server::is_installed() {
        return report.left_out("PostgreSQL's server is not installed");
    }
    let (scratch, server) = (Scratch::new(), postgres_server::Server::new());
    let tables = "CREATE TABLE head (seq bigint); INSERT INTO head VALUES (0); CREATE TABLE events (seq bigint PRIMARY KEY, body text)";
    for sql in ["ALTER SYSTEM SET fsync = on", "SELECT pg_reload_conf()", tables] {
        server.sql(sql).unwrap();
    }
    assert_eq!(server.sql("SHOW fsync").unwrap(), "on");
    let (url, script) = (server.new_log(), scratch.0.path().join("insert.sql"));
    let insert = "WITH next AS (UPDATE head SET seq = seq + 1 RETURNING seq) INSERT INTO events SELECT seq, repeat('x', 500) FROM next";
    std::fs::write(&script, insert).unwrap();
    let mut pgbench = Command::new(postgres_server::path_of("pgbench"));
    pgbench.args([
        "-n",
        "-M",
        "prepared",
        "-c",
        &CLIENTS.to_string(),
        "-T",
        &SPELL.as_secs().to_string(),
        "-f",
    ]);
    pgbench.arg(script).arg(url.split('&').next().unwrap());
    let peer = || {
        printed(&mut pgbench)
            .split("tps = ")
            .nth(1)
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .parse()
            .unwrap()
    };
    compare(
        report,
        &Hub::start(&scratch, &url, CLIENTS),
        ("pgbench, inserting behind one lock", peer),
        2.0,
    );
}

/// Each subscriber is an agent of its own, and every event is a broadcast. The clock starts before
/// the write is sent, so the times include its flush.
pub fn subscribers(report: &mut Report) {
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let _ = rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: files.maximum, ..files },
    );
    let scratch = Scratch::new();
    let hub = Hub::start(&scratch, "store", SUBSCRIBERS);
    let delays = runtime().block_on(async {
        let (woke, mut wakes) = tokio::sync::mpsc::unbounded_channel();
        for (number, token) in hub.tokens.iter().enumerate() {
            let (mut stream, woke) = (hub.connect().await, woke.clone());
            let request = format!("GET /v1/stream?to_agent=agent-{number} HTTP/1.1\r\nhost: hub\r\nauthorization: Bearer {token}\r\n\r\n");
            stream.write_all(request.as_bytes()).await.unwrap();
            let mut lines = stream.lines();
            assert_eq!(lines.next_line().await.unwrap().unwrap(), "HTTP/1.1 200 OK");
            tokio::spawn(async move {
                while let Ok(Some(line)) = lines.next_line().await {
                    if line.starts_with("data: ") {
                        let _ = woke.send(Instant::now());
                    }
                }
            });
        }
        let (mut writer, mut delays) = (hub.connect().await, Vec::new());
        for _ in 0..50 {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let sent_at = Instant::now();
            post(&mut writer, "event_append", &hub.tokens[0], &note("*")).await;
            for _ in 0..SUBSCRIBERS {
                delays.push((wakes.recv().await.unwrap() - sent_at).as_secs_f64() * 1e3);
            }
        }
        delays
    });
    report.figure(
        "a write to each of 1,000 subscribers, median",
        percentile(delays.clone(), 50),
        "ms",
    );
    report.at_most("the same, 99th percentile", percentile(delays, 99), "ms", 50.0);
    let Hub { process, .. } = hub;
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.0.id()));
    match status.ok().and_then(|status| {
        status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse::<f64>().ok()
    }) {
        Some(kib) => report.at_most("the hub, most resident", kib * 1024.0 / 1e6, "MB", 100.0),
        None => report.left_out("the hub's memory is read from /proc"),
    }
}

fn compare(
    report: &mut Report,
    hub: &Hub,
    (name, mut peer): (&str, impl FnMut() -> f64),
    target: f64,
) {
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|round| [peer(), hub.appends_a_second(None), hub.appends_a_second(Some(round))])
        .collect();
    let [peer, plain, keyed] =
        [0, 1, 2].map(|place| percentile(rounds.iter().map(|round| round[place]), 50));
    report.figure(name, peer, "/s");
    report.figure("event_append", plain, "/s");
    report.at_least("  against that", plain / peer, "times", target);
    report.figure("event_append, each with a key", keyed, "/s");
}

impl Hub {
    fn start(scratch: &Scratch, store: &str, agents: usize) -> Self {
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

    async fn connect(&self) -> Connection {
        let stream = TcpStream::connect(&self.address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Connection::new(stream)
    }

    /// Each client sends its next write once its last is answered.
    fn appends_a_second(&self, keys: Option<usize>) -> f64 {
        let (started, mut clients) = (Instant::now(), JoinSet::new());
        let written: usize = runtime().block_on(async {
            for token in self.tokens.clone() {
                let (mut connection, body) = (self.connect().await, note("worker"));
                clients.spawn(async move {
                    let mut count = 0;
                    while started.elapsed() < SPELL {
                        let key = keys
                            .map(|round| format!("?key={round}-{count:09}"))
                            .unwrap_or_default();
                        post(&mut connection, &format!("event_append{key}"), &token, &body).await;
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

impl Drop for Ended {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn note(to_agent: &str) -> String {
    json!({"type": "note", "stream": "s", "room": "r", "to_agent": to_agent, "body": "x".repeat(500)}).to_string()
}

/// Bare HTTP, since the clients share two cores with what they measure.
async fn post(connection: &mut Connection, route: &str, token: &str, body: &str) {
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
    connection.read_exact(&mut vec![0; length]).await.unwrap();
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
