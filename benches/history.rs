//! Work on a whole log of a million events.

use std::{fs, time::Instant};

use rusqlite::Connection;

use crate::{
    logs,
    rig::{Cost, Report, Scratch, measure},
};

const COMMANDS: [&str; 5] =
    ["import log.jsonl", "verify", "export", "export --out again.jsonl", "rebuild"];

pub fn whole_log(report: &mut Report) {
    const EVENTS: u64 = 1_000_000;
    let (small, _) = run(EVENTS / 10);
    let (large, scratch) = run(EVENTS);
    let bare = bare_inserts_per_second(&scratch, EVENTS);
    report.figure("bare batched inserts", bare, "/s");
    let targets = [(bare / 2.0).round(), 200_000.0, 200_000.0, 200_000.0, 100_000.0];
    for (((command, small), large), target) in COMMANDS.iter().zip(small).zip(large).zip(targets) {
        report.at_least(command, EVENTS as f64 / large.wall_ms * 1e3, "/s", target);
        report.at_most("  most resident", large.resident_mb, "MB", 100.0);
        report.at_most("  against 100,000 events", large.wall_ms / small.wall_ms, "times", 12.0);
    }
}

fn run(events: u64) -> ([Cost; 5], Scratch) {
    let scratch = Scratch::new();
    logs::write_export(&scratch.0.path().join("log.jsonl"), events / 4, |_| 4);
    let costs = COMMANDS.map(|command| measure(&mut scratch.batonlog(command)));
    ["log.jsonl", "again.jsonl"]
        .iter()
        .for_each(|file| fs::remove_file(scratch.0.path().join(file)).unwrap());
    (costs, scratch)
}

/// The same rows into the same table and indexes, a hundred to each durable transaction.
fn bare_inserts_per_second(scratch: &Scratch, events: u64) -> f64 {
    let bare = Connection::open(scratch.0.path().join("bare.sqlite3")).unwrap();
    bare.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").unwrap();
    bare.execute("ATTACH ?1 AS source", [scratch.0.path().join("store/batonlog.sqlite3").to_str()])
        .unwrap();
    let schema = "SELECT group_concat(sql, ';') FROM source.sqlite_schema WHERE tbl_name = 'events' AND type <> 'trigger'";
    bare.execute_batch(&bare.query_row(schema, [], |row| row.get::<_, String>(0)).unwrap())
        .unwrap();
    let mut insert = bare
        .prepare("INSERT INTO main.events SELECT * FROM source.events WHERE seq > ?1 LIMIT 100")
        .unwrap();
    let started = Instant::now();
    (0..events).step_by(100).for_each(|after| assert_eq!(insert.execute([after]), Ok(100)));
    events as f64 / started.elapsed().as_secs_f64()
}
