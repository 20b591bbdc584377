//! Jobs whose cost could grow with the square of their size. Each is measured at one size and at ten
//! times that.

use std::{
    process::{Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    hub_client::{Connection, Hub, runtime, write},
    support::{Ended, Report, Scratch, measure, percentile, printed},
};

/// Sets a job up at this size, and returns how many milliseconds it takes.
type Job = fn(&mut Log, usize) -> f64;

/// A new store with a hub, through which it is filled.
struct Log {
    connection: Connection,
    runtime: tokio::runtime::Runtime,
    hub: Hub,
    scratch: Scratch,
}

pub fn at_ten_times(report: &mut Report) -> Result<(), String> {
    let jobs: [(&str, usize, Job); 10] = [
        ("a first watch --follow on unread messages", 5000, first_watch),
        ("a first watch --follow on open tasks", 2000, first_watch_of_tasks),
        ("task_sources on a line of applied patches", 1000, sources),
        ("verify, with events that name one 32 MiB artifact", 10, verify),
        ("all steps of a chain, with 20 KB results", 100, chain),
        ("100 renewals of a task that has dependants", 1000, renewals),
        ("superseding one task again and again", 100, |log, size| supersede(log, size, false)),
        ("the same, with a dependant and a failure each time", 100, |log, size| {
            supersede(log, size, true)
        }),
        ("100 broadcasts and tasks for unseen names, by listeners", 100, broadcasts),
        ("30 idle seconds of work, by tasks whose base is missing", 100, idle_work),
    ];
    for (name, size, job) in jobs {
        let [small, large] = [size, 10 * size].map(|size| job(&mut Log::new(1), size));
        report.figure(&format!("{name}: {size}"), small, "ms");
        report.at_most("  ten times as many, against that", large / small, "times", 12.0);
    }
    Ok(())
}

impl Log {
    fn new(agents: usize) -> Self {
        let (scratch, runtime) = (Scratch::new(), runtime());
        let hub = Hub::start(&scratch, "store", agents);
        Self { connection: runtime.block_on(hub.connect()), runtime, hub, scratch }
    }

    fn post(&mut self, route: &str, body: Value) -> Vec<u8> {
        let body = body.to_string();
        self.runtime.block_on(write(&mut self.connection, route, &self.hub.tokens[0], &body))
    }

    /// `more` has the fields that differ from a plain task for the token's own agent.
    fn create(&mut self, more: Value) {
        let mut task = json!({"project": "shop", "to_agent": "agent-0", "goal": "g", "done": "d"});
        task.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.post("task_create", task);
    }

    fn watch_ms(&self) -> f64 {
        measure(&mut self.scratch.batonlog("watch --follow --json --timeout 1ms")).wall_ms
    }
}

fn time_ms(job: impl FnOnce()) -> f64 {
    let started = Instant::now();
    job();
    started.elapsed().as_secs_f64() * 1e3
}

fn first_watch(log: &mut Log, size: usize) -> f64 {
    let note = json!({"type": "note", "stream": "s", "room": "r", "to_agent": "bench"});
    (0..size).for_each(|_| drop(log.post("event_append", note.clone())));
    log.watch_ms()
}

fn first_watch_of_tasks(log: &mut Log, size: usize) -> f64 {
    (0..size).for_each(|_| log.create(json!({"to_agent": "bench"})));
    log.watch_ms()
}

fn sources(log: &mut Log, size: usize) -> f64 {
    for number in 1..=size {
        let needs = Vec::from_iter((number > 1).then(|| (number - 1).to_string()));
        log.create(json!({"needs": needs, "branch": "main", "base_commit": "a".repeat(40)}));
        log.post(
            "task_submit",
            json!({"task": number.to_string(), "patch": {"content": "diff\n"}}),
        );
        log.post("task_apply", json!({"task": number.to_string()}));
    }
    let request = json!({"task": size.to_string(), "direct": true});
    percentile((0..5).map(|_| time_ms(|| drop(log.post("task_sources", request.clone())))), 50)
}

fn verify(log: &mut Log, size: usize) -> f64 {
    let stored = log.post("artifact_put", json!({"kind": "file", "content": "x".repeat(32 << 20)}));
    let id = serde_json::from_slice::<Value>(&stored).unwrap()["id"].take();
    let note = json!({"type": "note", "stream": "s", "room": "r", "artifact_ids": [id]});
    (0..size).for_each(|_| drop(log.post("event_append", note.clone())));
    measure(&mut log.scratch.batonlog("verify")).wall_ms
}

fn chain(log: &mut Log, size: usize) -> f64 {
    let steps = vec![json!({"prompt": "Go on from {previous}"}); size];
    log.post("chain_create", json!({"id": "c", "project": "shop", "steps": steps}));
    let step =
        |step| json!({"id": "c", "step": step, "result": "r".repeat(20_000), "nearby": true});
    time_ms(|| (1..=size).for_each(|number| drop(log.post("chain_step", step(number)))))
}

fn renewals(log: &mut Log, size: usize) -> f64 {
    log.create(json!({}));
    (0..size).for_each(|_| log.create(json!({"needs": ["1"]})));
    log.post("task_claim", json!({"task": "1"}));
    time_ms(|| (0..100).for_each(|_| drop(log.post("task_renew", json!({"task": "1"})))))
}

fn supersede(log: &mut Log, size: usize, fails: bool) -> f64 {
    log.create(json!({}));
    log.create(if fails { json!({"needs": ["1"]}) } else { json!({}) });
    time_ms(|| {
        for task in [1].into_iter().chain(3..size + 2).map(|number| number.to_string()) {
            if fails {
                log.post("task_reply", json!({"task": task, "status": "failed", "note": "n"}));
            }
            log.create(json!({"supersedes": task}));
        }
    })
}

fn broadcasts(log: &mut Log, size: usize) -> f64 {
    *log = Log::new(size);
    let _streams = Vec::from_iter((0..size).map(|it| log.runtime.block_on(log.hub.subscribe(it))));
    log.connection = log.runtime.block_on(log.hub.connect());
    time_ms(|| {
        ["*", "unseen"].repeat(50).into_iter().for_each(|to| log.create(json!({"to_agent": to})))
    })
}

/// The processor time of `work` and of its git commands, once it has looked at every task.
fn idle_work(log: &mut Log, size: usize) -> f64 {
    let task = json!({"to_agent": "bench", "branch": "main", "base_commit": "a".repeat(40)});
    (0..size).for_each(|_| log.create(task.clone()));
    let script = "git init -q shop && git -C shop -c user.name=a -c user.email=a@b commit -q --allow-empty -m a";
    printed(Command::new("sh").args(["-c", script]).current_dir(log.scratch.0.path()));
    let mut work =
        log.scratch.batonlog("work --repo shop --accept-from agent-0 --runner command -- true");
    work.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", log.scratch.0.path());
    let work = Ended(work.stdout(Stdio::null()).spawn().unwrap());
    while !printed(&mut log.scratch.batonlog(&format!("task get {size} --json")))
        .contains("base_unavailable")
    {
        sleep(Duration::from_millis(200));
    }
    // These fields count hundredths of a second: its own in user and kernel mode, and its children's.
    let used_ms = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", work.0.id())).unwrap();
        stat.split(' ')
            .skip(13)
            .take(4)
            .map(|ticks| ticks.parse::<f64>().unwrap() * 10.0)
            .sum::<f64>()
    };
    let before = used_ms();
    sleep(Duration::from_secs(30));
    (used_ms() - before).max(10.0)
}
