//! Work on a whole log of a million events.

use std::{fs, time::Instant};

use rusqlite::Connection;

use crate::{
    logs,
    support::{Cost, Report, Scratch, measure, median_ms, percentile},
};

const COMMANDS: [&str; 4] = ["verify", "export", "export --out again.jsonl", "rebuild"];
const RUNS: usize = 3;

pub fn whole_log(report: &mut Report) -> Result<(), String> {
    let ((small, small_import), (large, large_import)) =
        (&logs::imported(logs::MILLION / 40, |_| 4), &*logs::million());
    let bare = bare_inserts_per_second(large, logs::MILLION);
    report.figure("bare batched inserts", bare, "/s");
    judge(report, "import", [&[*small_import], &[*large_import]], (bare / 2.0).round());
    let mut times_ms = Vec::new();
    for (command, target) in COMMANDS.iter().zip([200_000.0, 200_000.0, 200_000.0, 100_000.0]) {
        let run = |store: &Scratch| {
            let cost = measure(&mut store.batonlog(command));
            let _ = fs::remove_file(store.0.path().join("again.jsonl"));
            cost
        };
        let (small, large): (Vec<_>, Vec<_>) = (0..RUNS).map(|_| (run(small), run(large))).unzip();
        judge(report, command, [&small, &large], target);
        times_ms.push(median_ms(&large));
    }
    report.at_least(
        "the rate of verify, against that of export",
        times_ms[1] / times_ms[0],
        "times",
        1.0,
    );
    Ok(())
}

fn judge(report: &mut Report, command: &str, [small, large]: [&[Cost]; 2], target: f64) {
    report.at_least(command, logs::MILLION as f64 / median_ms(large) * 1e3, "/s", target);
    report.at_most(
        "  most resident",
        percentile(large.iter().map(|it| it.resident_mb), 100),
        "MB",
        100.0,
    );
    let most = if command == "import" { 11.0 } else { 12.0 };
    report.at_most("  against 100,000 events", median_ms(large) / median_ms(small), "times", most);
}

/// The baseline: inserts the same rows into the same table and indexes, a hundred in each durable
/// transaction.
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
