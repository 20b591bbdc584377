//! Work on a whole log of a million events.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
    time::Instant,
};

use rusqlite::Connection;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::rig::{Cost, Report, Scratch, measure};

const COMMANDS: [&str; 5] =
    ["import log.jsonl", "verify", "export", "export --out again.jsonl", "rebuild"];
const HASHED: &str = "id seq type stream room topic from_agent to_agent correlation_id branch base_commit status \
                      content_sha256 created_at effect detail";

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
    write_export(&scratch.0.path().join("log.jsonl"), events);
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

/// One real task's four events, repeated under new ids and hashed as `protocol/hashing.md` says.
fn write_export(path: &Path, events: u64) {
    let (source, text) = (Scratch::new(), "word ".repeat(100));
    measure(
        source
            .batonlog("task create --to-agent bench --done tested --project shop --id TASK --goal")
            .arg(&text),
    );
    measure(&mut source.batonlog("task claim 1"));
    measure(source.batonlog("task reply 1 --status ready --note").arg(&text));
    measure(&mut source.batonlog("task accept 1"));
    let export = String::from_utf8(source.batonlog("export").output().unwrap().stdout).unwrap();
    let lines: Vec<Value> =
        export.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (header, models) = (&lines[0], &lines[1..5]);

    let mut out = BufWriter::new(File::create(path).unwrap());
    writeln!(out, "{header}").unwrap();
    let mut hash = digest([Some("batonlog/1/log"), header["log_id"].as_str()]);
    for seq in 1..=events {
        let (task, mut event) = ((seq - 1) / 4 + 1, models[(seq as usize - 1) % 4].clone());
        let id_of = |place: usize| format!("evt_{:026}", (task - 1) * 4 + place as u64 + 1);
        let mut detail =
            event["detail"].as_str().unwrap().replace("\"task\":1,", &format!("\"task\":{task},"));
        for (place, model) in models.iter().enumerate() {
            detail = detail.replace(model["id"].as_str().unwrap(), &id_of(place));
        }
        event["id"] = id_of((seq as usize - 1) % 4).into();
        event["correlation_id"] =
            format!("task_fix_the_login_{:.16}", digest([Some(&*task.to_string())])).into();
        (event["detail"], event["seq"]) = (detail.into(), seq.to_string().into());
        let fields = HASHED.split_whitespace().map(|name| event[name].as_str());
        hash = digest([Some("batonlog/1/event"), Some(&*hash)].into_iter().chain(fields));
        (event["hash"], event["seq"]) = (hash.clone().into(), seq.into());
        serde_json::to_writer(&mut out, &event).unwrap();
        writeln!(out).unwrap();
    }
    writeln!(out, "{}", json!({"record": "trailer", "head": {"seq": events, "hash": hash}}))
        .unwrap();
    out.into_inner().unwrap().sync_all().unwrap();
}

fn digest<'a>(fields: impl IntoIterator<Item = Option<&'a str>>) -> String {
    let mut hasher = Sha256::new();
    for field in fields {
        match field {
            Some(text) => hasher
                .update([&[1][..], &(text.len() as u64).to_be_bytes(), text.as_bytes()].concat()),
            None => hasher.update([0]),
        }
    }
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
