//! How much of the disk a log takes.

use std::{fs, process::Stdio};

use crate::support::{Ended, Report, Scratch, measure};

const EVENTS: u64 = 2000;
const APPEND: &str =
    "event append --type note --stream project/shop --room talk --to-agent worker --body";

pub fn usage(report: &mut Report) -> Result<(), String> {
    let (scratch, body) = (Scratch::new(), "x".repeat(500));
    let size = |name: &str| {
        fs::metadata(scratch.0.path().join("store").join(name)).map_or(0, |it| it.len())
    };
    // The store's size without its write-ahead log, after a checkpoint.
    let settled = || {
        let database =
            rusqlite::Connection::open(scratch.0.path().join("store/batonlog.sqlite3")).unwrap();
        database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        size("batonlog.sqlite3") as f64
    };
    measure(scratch.batonlog(APPEND).arg(&body));
    let empty = settled();
    // Nobody reads this watcher's output, so it soon blocks in the middle of printing.
    let mut watch = scratch.batonlog("watch --agent worker --follow --json --from-start");
    let mut watcher = Ended(watch.stdout(Stdio::piped()).spawn().unwrap());
    let append = |_| {
        measure(scratch.batonlog(APPEND).arg(&body));
        size("batonlog.sqlite3-wal")
    };
    let largest_wal = (0..EVENTS).map(append).max().unwrap();
    assert!(watcher.0.try_wait().unwrap().is_none());
    drop(watcher);
    let with_messages = settled();
    report.at_most(
        "an event with a 500-byte body",
        (with_messages - empty) / EVENTS as f64,
        "bytes",
        1500.0,
    );
    report.at_most("the largest WAL beside a stalled watcher", largest_wal as f64 / 1e6, "MB", 8.0);
    let create = "task create --to-agent worker --project shop --done tested --goal";
    (0..EVENTS).for_each(|_| _ = measure(scratch.batonlog(create).arg(&body)));
    report.figure(
        "a task with a 500-byte goal, and its projection",
        (settled() - with_messages) / EVENTS as f64,
        "bytes",
    );
    Ok(())
}
