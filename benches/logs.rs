//! Large logs. Real commands would take hours to write them, so one real task's events are repeated.

use std::{
    cell::LazyCell,
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
    rc::Rc,
};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Cost, Scratch, measure};

const HASHED: &str = "id seq type stream room topic from_agent to_agent correlation_id branch base_commit status \
                      content_sha256 created_at effect detail";

pub const MILLION: u64 = 1_000_000;

thread_local! {
    /// This store takes minutes to build, so the benchmark groups share it. It is removed when the
    /// thread ends.
    static LARGE: LazyCell<Rc<(Scratch, Cost)>> = LazyCell::new(|| Rc::new(imported(MILLION / 4, |_| 4)));
}

/// A store of a million events, and what importing them cost.
pub fn million() -> Rc<(Scratch, Cost)> {
    LARGE.with(|large| Rc::clone(large))
}

/// A store that has imported what `write_export` writes, and what that cost.
pub fn imported(tasks: u64, steps: impl Fn(u64) -> usize) -> (Scratch, Cost) {
    imported_over_time(tasks, 1, steps)
}

/// Like `imported`, with `gap_ms` between one event and the next.
pub fn imported_over_time(
    tasks: u64,
    gap_ms: u64,
    steps: impl Fn(u64) -> usize,
) -> (Scratch, Cost) {
    let scratch = Scratch::new();
    let export = scratch.0.path().join("log.jsonl");
    write_export(&export, tasks, gap_ms, steps);
    let cost = measure(&mut scratch.batonlog("import log.jsonl"));
    fs::remove_file(export).unwrap();
    (scratch, cost)
}

/// Each task is requested, claimed, answered and accepted, as far as `steps` says for its number.
/// The events get new ids, and are hashed as `protocol/hashing.md` says.
fn write_export(path: &Path, tasks: u64, gap_ms: u64, steps: impl Fn(u64) -> usize) {
    let lines = one_real_task();
    let (header, models) = (&lines[0], &lines[1..5]);
    let now: Timestamp = models[0]["created_at"].as_str().unwrap().parse().unwrap();
    let mut out = BufWriter::new(File::create(path).unwrap());
    writeln!(out, "{header}").unwrap();
    let (mut seq, mut hash) = (0_u64, digest([Some("batonlog/1/log"), header["log_id"].as_str()]));
    for task in 1..=tasks {
        let id_of = |place: usize| format!("evt_{:026}", task * 4 + place as u64);
        for (place, mut event) in models.iter().cloned().enumerate().take(steps(task)) {
            seq += 1;
            let mut detail = event["detail"]
                .as_str()
                .unwrap()
                .replace("\"task\":1,", &format!("\"task\":{task},"));
            for (place, model) in models.iter().enumerate() {
                detail = detail.replace(model["id"].as_str().unwrap(), &id_of(place));
            }
            event["id"] = id_of(place).into();
            let ago = SignedDuration::from_millis(((4 * tasks - seq) * gap_ms) as i64);
            event["created_at"] = format!("{:.3}", now.saturating_sub(ago).unwrap()).into();
            event["correlation_id"] =
                format!("task_fix_the_login_{:.16}", digest([Some(&*task.to_string())])).into();
            (event["detail"], event["seq"]) = (detail.into(), seq.to_string().into());
            let fields = HASHED.split_whitespace().map(|name| event[name].as_str());
            hash = digest([Some("batonlog/1/event"), Some(&*hash)].into_iter().chain(fields));
            (event["hash"], event["seq"]) = (hash.clone().into(), seq.into());
            serde_json::to_writer(&mut out, &event).unwrap();
            writeln!(out).unwrap();
        }
    }
    writeln!(out, "{}", json!({"record": "trailer", "head": {"seq": seq, "hash": hash}})).unwrap();
    out.into_inner().unwrap().sync_all().unwrap();
}

/// The lines of the export of one real task. Two of its four events have 500-byte bodies.
fn one_real_task() -> Vec<Value> {
    let (source, text) = (Scratch::new(), "word ".repeat(100));
    measure(
        source
            .batonlog("task create --to-agent bench --done tested --project shop --id TASK --goal")
            .arg(&text),
    );
    measure(&mut source.batonlog("task claim 1 --lease 24h"));
    measure(source.batonlog("task reply 1 --status ready --note").arg(&text));
    measure(&mut source.batonlog("task accept 1"));
    let export = String::from_utf8(source.batonlog("export").output().unwrap().stdout).unwrap();
    export.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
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
