//! How soon a watcher wakes, and what it costs while it sleeps.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    sync::mpsc,
    thread::sleep,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::rig::{Report, Scratch, measure, percentile, reap};

/// The commit is timed by the bell, which its writer rings next and which this process hears a
/// little late too. So an upper bound stands beside it, from the event's `created_at`: that is read
/// before the event is decided, written and flushed, and is rounded down to the millisecond.
pub fn wake(report: &mut Report) {
    let scratch = Scratch::new();
    measure(&mut scratch.batonlog("event append --type first --stream s --room r"));
    let (ring, rings) = mpsc::channel();
    let config = Config::default().with_event_kinds(EventKindMask::MODIFY_DATA);
    let mut ear =
        RecommendedWatcher::new(move |_| ring.send(Timestamp::now()).unwrap_or(()), config)
            .unwrap();
    ear.watch(&scratch.0.path().join("store/bell"), RecursiveMode::NonRecursive).unwrap();
    let mut watch = scratch.batonlog("watch --agent worker --follow --json --from-start");
    let mut watcher = watch.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines();
    let mut send =
        scratch.batonlog("event append --type note --stream s --room r --to-agent worker");
    send.args(["--body", &"x".repeat(500)]).stdout(Stdio::null());
    let mut round = || {
        let mut writer = send.spawn().unwrap();
        let line = lines.next().unwrap().unwrap();
        let shown_at = Timestamp::now();
        assert!(writer.wait().unwrap().success());
        let batch: serde_json::Value = serde_json::from_str(&line).unwrap();
        let created_at: Timestamp =
            batch["events"][0]["created_at"].as_str().unwrap().parse().unwrap();
        // So that the next event finds the watcher asleep.
        sleep(Duration::from_millis(5));
        [rings.recv().unwrap(), created_at]
            .map(|start| shown_at.duration_since(start).as_secs_f64() * 1e3)
    };
    let delays: Vec<[f64; 2]> = (0..520).map(|_| round()).skip(20).collect();
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    let delay = |from: usize, percent| percentile(delays.iter().map(|delay| delay[from]), percent);
    report.at_most("commit to the watcher's output, median", delay(0, 50), "ms", 2.0);
    report.figure("commit to the watcher's output, 99th percentile", delay(0, 99), "ms");
    report.figure("created_at to the watcher's output, median", delay(1, 50), "ms");
}

/// The whole process, start-up included, beside a task whose lease is running.
pub fn idle(report: &mut Report) {
    let scratch = Scratch::new();
    measure(&mut scratch.batonlog("task create --to-agent other --goal g --done d"));
    measure(&mut scratch.batonlog("task claim 1 --agent other"));
    for (what, notify) in
        [("idle watcher over a minute", "on"), ("the same, with no file notifications", "off")]
    {
        let mut watch = scratch.batonlog("watch --agent worker --timeout 60s");
        let watcher = watch.env("BATONLOG_NOTIFY", notify).stdout(Stdio::null()).spawn().unwrap();
        let (code, cost) = reap(watcher, Instant::now());
        assert_eq!(code, 2);
        report.at_most(what, 100.0 * cost.cpu_ms / cost.wall_ms, "% core", 0.1);
    }
}
