//! The hub under load, compared with Redis and PostgreSQL doing the least equivalent work.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::json;
use tokio::{sync::mpsc::unbounded_channel, task::JoinSet};

use crate::{
    hub_client::{CLIENTS, Hub, SPELL, note, runtime, write},
    peers::{self, Redis},
    postgres_server,
    support::{Report, Scratch, percentile, printed},
};

const ROUNDS: usize = 3;
const SUBSCRIBERS: usize = 1000;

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
    compare(report, &hub, ("Redis XADD with appendfsync always", peer), 0.6);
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
    compare(report, &hub, ("pgbench, inserting behind one lock", peer), 4.0);
    Ok(())
}

/// Each subscriber is an agent of its own, and every event is a broadcast. The clock starts before
/// the write is sent, so the times include its flush.
pub fn subscribers(report: &mut Report) -> Result<(), String> {
    let scratch = Scratch::new();
    let hub = Hub::start(&scratch, "store", SUBSCRIBERS);
    let delays = runtime().block_on(async {
        let (woke, mut wakes) = unbounded_channel();
        for agent in 0..SUBSCRIBERS {
            let (mut lines, woke) = (hub.subscribe(agent).await, woke.clone());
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
            write(&mut writer, "event_append", &hub.tokens[0], &note("*")).await;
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
    report_memory(report, &hub, 100.0);
    Ok(())
}

/// The parts of an event that tell an agent what to do next.
#[derive(Deserialize)]
struct News {
    effect: String,
    correlation_id: String,
    created_at: String,
}

/// Each agent gives a task to the next, which wakes, claims it and replies. The first then wakes, accepts
/// the reply, and gives another. Nobody pauses, so the hub always has about a thousand writes waiting.
pub fn agents(report: &mut Report) -> Result<(), String> {
    let scratch = Scratch::new();
    let hub = Hub::start(&scratch, "store", SUBSCRIBERS);
    let (appends, text) = (hub.appends_a_second(), "word ".repeat(100));
    let (writes, delays, elapsed) = runtime().block_on(async {
        let (mut agents, mut streams, mut ends) = (JoinSet::new(), JoinSet::new(), Vec::new());
        for agent in 0..SUBSCRIBERS {
            ends.push((hub.subscribe(agent).await, hub.connect().await));
        }
        let started = Instant::now();
        let end = (started + 4 * SPELL).into();
        for (agent, (mut lines, mut connection)) in ends.into_iter().enumerate() {
            let (tell, mut inbox) = unbounded_channel();
            streams.spawn(async move {
                let mut delays = Vec::new();
                while let Ok(line) = tokio::time::timeout_at(end, lines.next_line()).await {
                    let line = line.unwrap().unwrap();
                    let Some(event) = line.strip_prefix("data: ") else { continue };
                    let news: News = serde_json::from_str(event).unwrap();
                    delays.push(
                        jiff::Timestamp::now()
                            .duration_since(news.created_at.parse().unwrap())
                            .as_secs_f64()
                            * 1e3,
                    );
                    tell.send(news).unwrap();
                }
                delays
            });
            let (token, text) = (hub.tokens[agent].clone(), text.clone());
            let to_agent = format!("agent-{}", (agent + 1) % SUBSCRIBERS);
            let create =
                json!({"project": "shop", "to_agent": to_agent, "goal": text, "done": "tested"});
            agents.spawn(async move {
                let (mut todo, mut writes) = (vec![("task_create", create.clone())], 0);
                loop {
                    for (route, body) in todo {
                        write(&mut connection, route, &token, &body.to_string()).await;
                        writes += 1;
                    }
                    let Some(News { effect, correlation_id: task, .. }) = inbox.recv().await else {
                        return writes;
                    };
                    todo = match &*effect {
                        "requested" => vec![
                            ("task_claim", json!({"task": task})),
                            ("task_reply", json!({"task": task, "status": "ready", "note": text})),
                        ],
                        "delivered" => vec![
                            ("task_accept", json!({"task": task})),
                            ("task_create", create.clone()),
                        ],
                        _ => Vec::new(),
                    };
                }
            });
        }
        let writes: u32 = agents.join_all().await.into_iter().sum();
        (writes, streams.join_all().await.concat(), started.elapsed())
    });
    let events = f64::from(writes) / elapsed.as_secs_f64();
    report.figure("event_append from 32 clients", appends, "/s");
    report.figure("events of 1,000 agents that hand work on", events, "/s");
    report.at_least("  against that", events / appends, "times", 0.5);
    report.figure(
        "from an event's created_at to its agent, median",
        percentile(delays.clone(), 50),
        "ms",
    );
    report.at_most("the same, 99th percentile", percentile(delays, 99), "ms", 50.0);
    report_memory(report, &hub, 512.0);
    Ok(())
}

fn report_memory(report: &mut Report, hub: &Hub, target_mb: f64) {
    match hub.peak_mb() {
        Some(peak_mb) => report.at_most("the hub, most resident", peak_mb, "MB", target_mb),
        None => report.left_out("the hub's memory is read from /proc"),
    }
}

fn compare(
    report: &mut Report,
    hub: &Hub,
    (name, mut peer): (&str, impl FnMut() -> f64),
    target: f64,
) {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| [peer(), hub.appends_a_second()]).collect();
    let [peer, ours] = [0, 1].map(|place| percentile(rounds.iter().map(|round| round[place]), 50));
    report.figure(name, peer, "/s");
    report.figure("event_append, each with a key", ours, "/s");
    report.at_least("  against that", ours / peer, "times", target);
}
