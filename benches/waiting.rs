//! How soon a watcher wakes, and what it costs while it sleeps.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    os::unix::fs::FileExt,
    process::Stdio,
    sync::mpsc,
    thread::{self, sleep},
    time::{Duration, Instant},
};

use jiff::Timestamp;

use crate::{
    peers::MemPalace,
    support::{Ended, Report, Scratch, measure, percentile, reap},
};

/// Measures the delay from a commit to a watcher's output. The commit is timed by spinning on the
/// counter in SQLite's shared memory file, which changes as the commit becomes visible. An upper
/// bound is reported too, measured from the event's `created_at`. That time is read before the
/// event is decided, written and flushed, and is rounded down to the millisecond.
pub fn wake(report: &mut Report) -> Result<(), String> {
    let mut their_round = mempalace_wakes(MemPalace::new()?);
    let scratch = Scratch::new();
    measure(&mut scratch.batonlog("event append --type first --stream s --room r"));
    let mut watch = scratch.batonlog("watch --agent worker --follow --json --from-start");
    let mut watcher = Ended(watch.stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(watcher.0.stdout.take().unwrap()).lines();
    let mut send =
        scratch.batonlog("event append --type note --stream s --room r --to-agent worker");
    send.args(["--body", &"x".repeat(500)]).stdout(Stdio::null());
    measure(&mut send);
    lines.next().unwrap().unwrap();
    // The watcher now has the database open, so this file stays.
    let shared = File::open(scratch.0.path().join("store/batonlog.sqlite3-shm")).unwrap();
    let commits = || {
        let mut counter = [0; 4];
        shared.read_exact_at(&mut counter, 8).map(|()| counter).unwrap()
    };
    let mut round = || {
        let (before, mut unchanged_at) = (commits(), Timestamp::now());
        let (mut writer, started) = (send.spawn().unwrap(), Instant::now());
        // Keep the last time at which there was no commit yet. If this thread is held up, the
        // measured delay can then only grow.
        while let now = Timestamp::now()
            && commits() == before
        {
            assert!(started.elapsed().as_secs() < 60, "the writer has not committed");
            unchanged_at = now;
        }
        let line = lines.next().unwrap().unwrap();
        let shown_at = Timestamp::now();
        assert!(writer.wait().unwrap().success());
        let batch: serde_json::Value = serde_json::from_str(&line).unwrap();
        let created_at: Timestamp =
            batch["events"][0]["created_at"].as_str().unwrap().parse().unwrap();
        // Pause, so that the next event finds the watcher asleep.
        sleep(Duration::from_millis(5));
        [unchanged_at, created_at].map(|start| shown_at.duration_since(start).as_secs_f64() * 1e3)
    };
    let (mut delays, mut theirs) = (Vec::new(), Vec::new());
    (0..20).for_each(|_| _ = round());
    for _ in 0..25 {
        theirs.push(their_round());
        delays.extend((0..20).map(|_| round()));
    }
    let delay = |from: usize, percent| percentile(delays.iter().map(|delay| delay[from]), percent);
    report.at_most("commit to the watcher's output, median", delay(0, 50), "ms", 2.0);
    report.at_most("commit to the watcher's output, 99th percentile", delay(0, 99), "ms", 10.0);
    report.figure("created_at to the watcher's output, median", delay(1, 50), "ms");
    report.figure("  99th percentile", delay(1, 99), "ms");
    let theirs = percentile(theirs, 50);
    report.figure("MemPalace, commit to the watcher's output, median", theirs, "ms");
    report.at_least("  that against ours", theirs / delay(0, 50), "times", 200.0);
    report.figure("  that against ours from created_at", theirs / delay(1, 50), "times");
    Ok(())
}

/// Returns a function that measures one wake-up of MemPalace's watcher. The clock starts when the
/// writer prints, which is after its commit.
fn mempalace_wakes(palace: MemPalace) -> impl FnMut() -> f64 {
    let append =
        "logstream append --json --from-agent bench --type note --stream s --room r --to-agent";
    measure(palace.command(append).arg("other"));
    let mut watch = palace.command("logstream watch --agent worker --follow --json --from-start");
    let mut watcher =
        Ended(watch.env("PYTHONUNBUFFERED", "1").stdout(Stdio::piped()).spawn().unwrap());
    let ((show, shown), lines) =
        (mpsc::channel(), BufReader::new(watcher.0.stdout.take().unwrap()).lines());
    thread::spawn(move || lines.map_while(Result::ok).try_for_each(|_| show.send(Instant::now())));
    move || {
        assert!(watcher.0.try_wait().unwrap().is_none());
        // MemPalace's watcher polls less often the longer it has been idle, so each write comes
        // soon after the last.
        let mut writer = palace.command(append);
        writer.arg("worker").env("PYTHONUNBUFFERED", "1");
        let mut writer = writer.stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(writer.stdout.take().unwrap());
        output.read_line(&mut String::new()).unwrap();
        let committed_at = Instant::now();
        assert!(writer.wait().unwrap().success());
        shown.recv().unwrap().saturating_duration_since(committed_at).as_secs_f64() * 1e3
    }
}

/// Measures what an idle watcher's whole process costs, start-up included, while a task's lease is
/// running.
pub fn idle(report: &mut Report) -> Result<(), String> {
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
    Ok(())
}
