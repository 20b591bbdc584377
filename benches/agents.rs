//! How soon an agent is served, or started.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    time::Instant,
};

use serde_json::json;

use crate::support::{Report, Scratch, measure, percentile, reap};

/// From starting the process to its list of tools. Memory is read after a write and a read too.
pub fn mcp(report: &mut Report) -> Result<(), String> {
    let scratch = Scratch::new();
    let client = json!({"name": "bench", "version": "0"});
    let task = json!({"to_agent": "bench", "goal": "g", "done": "d", "no_repo": true});
    let requests = [
        (
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        ),
        ("tools/list", json!({})),
        ("tools/call", json!({"name": "task_create", "arguments": task})),
        ("tools/call", json!({"name": "inbox", "arguments": {}})),
    ];
    let session = || {
        let (mut command, started) = (scratch.batonlog("mcp"), Instant::now());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut input = server.stdin.take().unwrap();
        let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
        let answered_ms = requests.each_ref().map(|(method, params)| {
            let request =
                json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
            input.write_all(format!("{request}\n").as_bytes()).unwrap();
            let reply = replies.next().unwrap().unwrap();
            let elapsed = started.elapsed();
            assert!(
                reply.contains(r#""result":"#) && !reply.contains(r#""isError":true"#),
                "{reply}"
            );
            elapsed.as_secs_f64() * 1e3
        });
        drop(input);
        (answered_ms[1], reap(server, started).1.resident_mb)
    };
    let sessions: Vec<_> = (0..220).map(|_| session()).skip(20).collect();
    report.at_most(
        "start to the list of tools, median",
        percentile(sessions.iter().map(|it| it.0), 50),
        "ms",
        20.0,
    );
    report.at_most("most resident", percentile(sessions.iter().map(|it| it.1), 100), "MB", 20.0);
    Ok(())
}

/// From starting `task create` in a checkout of 20 files, to the first output of the runner that
/// a waiting `work` starts.
pub fn work(report: &mut Report) -> Result<(), String> {
    let (scratch, path) = (Scratch::new(), std::env::var_os("PATH").unwrap());
    let in_checkout = |mut command: Command| {
        command
            .env("PATH", &path)
            .env("HOME", scratch.0.path())
            .current_dir(scratch.0.path().join("shop"));
        command
    };
    let fill = "git init -q shop; cd shop; for n in $(seq 20); do seq 200 > $n.txt; done; git add .; \
                git -c user.name=bench -c user.email=bench@invalid commit -qm base";
    measure(Command::new("sh").args(["-ec", fill]).current_dir(scratch.0.path()));
    let mut work = in_checkout(
        scratch
            .batonlog("work --agent worker --repo . --accept-from bench --runner command -- sh -c"),
    );
    work.arg("echo started; echo more >> 1.txt").stdout(Stdio::null()).stderr(Stdio::piped());
    let mut worker = work.spawn().unwrap();
    let mut lines = BufReader::new(worker.stderr.take().unwrap()).lines();
    let mut create =
        in_checkout(scratch.batonlog("task create --to-agent worker --goal g --done d"));
    let round = |task: usize| {
        let started = Instant::now();
        let mut requester = create.stdout(Stdio::null()).spawn().unwrap();
        assert!(lines.any(|line| line.unwrap() == format!("{task}| started")));
        let elapsed = started.elapsed();
        assert!(requester.wait().unwrap().success());
        measure(&mut scratch.batonlog(&format!("task wait {task}")));
        // So that the next task finds the worker asleep.
        std::thread::sleep(std::time::Duration::from_millis(200));
        elapsed.as_secs_f64() * 1e3
    };
    let delays: Vec<_> = (1..=105).map(round).skip(5).collect();
    worker.kill().and_then(|()| worker.wait()).unwrap();
    report.at_most(
        "task create to the runner's output, median",
        percentile(delays.clone(), 50),
        "ms",
        100.0,
    );
    report.figure(
        "task create to the runner's output, 99th percentile",
        percentile(delays, 99),
        "ms",
    );
    Ok(())
}
