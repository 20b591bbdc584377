//! The hub under load, compared with Redis and PostgreSQL doing the least equivalent work.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    task::JoinSet,
};

use crate::{
    peers::{self, Redis},
    postgres_server,
    support::{Ended, Report, Scratch, percentile, printed},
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

type Connection = tokio::io::BufReader<TcpStream>;

pub fn on_sqlite(report: &mut Report) -> Result<(), String> {
    let (scratch, redis) = (Scratch::new(), Redis::new()?);
    let mut xadd = Command::new("redis-benchmark");
    let line = format!(
        "-p {} -c {CLIENTS} -n 60000 --csv XADD log * body {}",
        redis.port,
        "x".repeat(500)
    );
    xadd.args(line.split(' '));
    let peer = || {
        let table = printed(&mut xadd);
        let rate = table.lines().last().and_then(|line| line.split(',').nth(1));
        rate.unwrap().trim_matches('"').parse().unwrap()
    };
    let hub = Hub::start(&scratch, "store", CLIENTS);
    compare(report, &hub, ("Redis XADD with appendfsync always", peer), 0.5);
    Ok(())
}

pub fn on_postgres(report: &mut Report) -> Result<(), String> {
    let (scratch, server) = (Scratch::new(), peers::postgres()?);
    let (url, script) = (server.new_log(), scratch.0.path().join("insert.sql"));
    std::fs::write(&script, peers::POSTGRES_APPEND).unwrap();
    let mut pgbench = Command::new(postgres_server::path_of("pgbench"));
    pgbench.args(format!("-n -M prepared -c {CLIENTS} -T {} -f", SPELL.as_secs()).split(' '));
    pgbench.arg(script).arg(url.split('&').next().unwrap());
    let peer = || {
        let said = printed(&mut pgbench);
        said.split("tps = ")
            .nth(1)
            .and_then(|rest| rest.split(' ').next())
            .unwrap()
            .parse()
            .unwrap()
    };
    let hub = Hub::start(&scratch, &url, CLIENTS);
    compare(report, &hub, ("pgbench, inserting behind one lock", peer), 2.0);
    Ok(())
}

/// Each subscriber is an agent of its own, and every event is a broadcast. The clock starts before
/// the write is sent, so the times include its flush.
pub fn subscribers(report: &mut Report) -> Result<(), String> {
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
    Ok(())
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

fn note(to_agent: &str) -> String {
    json!({"type": "note", "stream": "s", "room": "r", "to_agent": to_agent, "body": "x".repeat(500)}).to_string()
}

/// Writes HTTP by hand, because the clients share two cores with the server that they measure.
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
