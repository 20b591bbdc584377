//! The part of fuzzing that `cargo test` runs: every seed, seeded mutations of the seeds, and
//! forged exports that would harm a store.

use std::{fs, panic, path::Path};

use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{RngSeed, TestRunner},
};
use serde_json::{Value, json};

use super::{
    TARGETS,
    forgery::{LONG, SHORT, nested, sealed},
    imports::import,
    log::Log,
};
use crate::{
    domain::{error::Code, hash, limits::LEASE_MS},
    engine::ops::transfer::ExportReader,
};

fn seeds(name: &str) -> Vec<Vec<u8>> {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
    let mut paths: Vec<_> = fs::read_dir(dir).unwrap().map(|file| file.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

#[test]
fn every_seed_passes_and_each_parser_accepts_one() {
    for (name, run) in TARGETS {
        let passes = |seed: &&Vec<u8>| {
            panic::catch_unwind(|| run(seed))
                .unwrap_or_else(|_| panic!("{name} fails on {}", seed.escape_ascii()))
        };
        assert!(seeds(name).iter().filter(passes).count() > 0, "{name} accepts no seed");
    }
}

#[test]
fn mutations_of_the_seeds_pass() {
    for (name, run) in TARGETS {
        let makes_a_log = ["export", "forgery", "mempalace", "chain", "plan"].contains(&name);
        let config = ProptestConfig {
            cases: if makes_a_log { 60 } else { 400 },
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            max_shrink_iters: 50,
            ..ProptestConfig::default()
        };
        // A forgery's edits are four bytes each, and the other inputs are mostly text.
        let added = match name {
            "forgery" => prop::collection::vec(any::<u8>(), 4).boxed(),
            _ => {
                prop::collection::vec(prop_oneof![9 => 32..127_u8, 1 => any::<u8>()], 0..3).boxed()
            }
        };
        let splices = prop::collection::vec((any::<Index>(), 0..3_usize, added), 1..3);
        let inputs = (select(seeds(name)), splices).prop_map(|(mut input, splices)| {
            for (place, removed, added) in splices {
                let start = place.index(input.len() + 1);
                match name {
                    "forgery" => drop(input.splice(..0, added)),
                    _ => drop(input.splice(start..input.len().min(start + removed), added)),
                }
            }
            input
        });
        let outcome = TestRunner::new(config).run(&inputs, |input| {
            run(&input);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{name}: {failure}"));
    }
}

#[test]
fn a_forgery_that_would_harm_the_store_is_refused() {
    for (history, (line, path, value, cause)) in (harmful().into_iter().map(|edit| (&*SHORT, edit)))
        .chain(harmful_to_verdicts().into_iter().map(|edit| (&*LONG, edit)))
    {
        let mut lines = history.clone();
        let (parent, field) = path.rsplit_once('/').unwrap();
        lines[line].pointer_mut(parent).expect(path)[field] = value;
        let forged = sealed(lines);
        // A forged event may refer to something that an earlier import brought in.
        let earlier = sealed([&history[..line], &history[history.len() - 1..]].concat());
        for log in [Ok(Log::empty()), Log::imported(&earlier)].into_iter().flatten() {
            let before = log.export();
            let reader = ExportReader::open(Box::new(&forged[..]), &[]).unwrap();
            let error = log.0.import(reader).expect_err(path);
            assert_eq!(error.code, Code::InvalidExport, "line {line}, {path}: {error}");
            assert!(error.to_string().contains(cause), "line {line}, {path}: {error}");
            assert!(log.export() == before);
        }
    }
}

#[test]
fn an_honest_history_is_imported_in_any_two_parts() {
    let whole = sealed(SHORT.clone());
    let parts = (1..SHORT.len()).map(|end| [&SHORT[..end], &SHORT[SHORT.len() - 1..]].concat());
    // A history cut inside one command's events, or before a redaction, is not a valid export.
    let logs: Vec<_> = parts.filter_map(|part| Log::imported(&sealed(part)).ok()).collect();
    assert_eq!(logs.len(), SHORT.len() - 6);
    for log in logs {
        log.0.import(ExportReader::open(Box::new(&whole[..]), &[]).unwrap()).unwrap();
        log.assert_sound();
    }
}

#[test]
fn what_lies_at_a_limit_is_imported() {
    let log = Log::empty();
    let metadata: Value = serde_json::from_str(&nested(64)).unwrap();
    let name = "é".repeat(128);
    let event = json!({"type": "t", "stream": name, "room": "r", "metadata": metadata, "body": "b".repeat(1 << 20)});
    log.call(&name, "event_append", event).unwrap();
    let task = json!({"to_agent": "w", "goal": "g", "done": "d", "project": "p", "max_attempts": u32::MAX});
    log.call("r", "task_create", task).unwrap();
    log.call("w", "task_claim", json!({"task": "1", "lease_ms": LEASE_MS})).unwrap();
    // The removal of a chain lists its results, in more metadata than a writer may give.
    let steps = [json!({"prompt": "p"})];
    log.call("r", "chain_create", json!({"id": "c", "project": "p", "steps": steps})).unwrap();
    for number in 0..260 {
        let result = json!({"id": format!("{number:0256}"), "chain_id": "c", "content": "c"});
        log.call("r", "result_save", result).unwrap();
    }
    log.call("r", "chain_remove", json!({"id": "c"})).unwrap();
    log.assert_sound();
}

#[test]
fn an_artifacts_id_cannot_be_given_to_other_bytes() {
    let mut lines = SHORT.clone();
    let mut artifacts = lines[6]["detail"]["artifacts"].clone();
    let sha256 = hash::sha256(b"other");
    (artifacts[0]["sha256"], artifacts[0]["size_bytes"]) = (json!(sha256), json!(5));
    let id = artifacts[0]["id"].clone();
    (lines[8]["artifact_ids"], lines[8]["detail"]["artifacts"]) = (json!([id]), artifacts);
    lines.insert(9, json!({"record": "artifact", "id": id, "sha256": sha256, "content": "other"}));
    let error = import(&sealed(lines), 1, 1).unwrap_err();
    assert!(error.to_string().contains("had other bytes before"), "{error}");
}

/// A line of a history, a field, its new value, and what the refusal must say.
type Edit = (usize, &'static str, Value, &'static str);

fn harmful() -> Vec<Edit> {
    let digest = json!("a".repeat(64));
    let erased = json!({"event": SHORT[1]["id"], "sha256": []});
    vec![
        (0, "/log_id", json!("a b"), "not a log's id"),
        (1, "/id", json!(""), "its id cannot be"),
        (1, "/type", json!("A"), "its type cannot be"),
        (1, "/stream", json!("é".repeat(129)), "its stream cannot be"),
        (1, "/room", json!("a\nb"), "its room cannot be"),
        (1, "/topic", json!(""), "its topic cannot be"),
        (1, "/from_agent", json!(""), "its from_agent cannot be"),
        (1, "/from_agent", json!("*"), "its from_agent is everyone"),
        (1, "/to_agent", json!(" w"), "its to_agent cannot be"),
        (1, "/correlation_id", json!("t1 "), "its correlation_id cannot be"),
        (1, "/branch", json!(""), "its branch cannot be"),
        (1, "/base_commit", json!("--help"), "its base_commit cannot be"),
        (1, "/body", json!("b".repeat((1 << 20) + 1)), "its body is larger"),
        (1, "/metadata", json!("{\n}"), "line break"),
        (1, "/metadata", json!(r#"{"a":"\ud800"}"#), "not valid JSON"),
        (1, "/metadata", json!(r#"{"a":1e999}"#), "not valid JSON"),
        (1, "/metadata", json!(r#"{"\ud800":1}"#), "not valid JSON"),
        (1, "/metadata", json!(nested(65)), "nested deeper"),
        (1, "/detail/later", serde_json::from_str(&nested(126)).unwrap(), "nested deeper"),
        (1, "/salt", json!("\0"), "its salt"),
        (1, "/created_at", json!("9999-12-30T22:00:00.000Z"), "its created_at"),
        (1, "/detail/max_attempts", json!(0), "its max_attempts"),
        (1, "/detail/addressees", json!(["x", "y"]), "the names in its addressees"),
        (1, "/detail/reviewers", json!(["x", "x"]), "the names in its reviewers"),
        (1, "/detail/lander", json!("*"), "the names in its lander"),
        (1, "/detail/also_to", json!([SHORT[1]["to_agent"]]), "the names in its also_to"),
        (1, "/detail/reviewers", json!(["x"]), "it needs format 2"),
        (2, "/id", SHORT[1]["id"].clone(), "event 1 has its id"),
        (2, "/detail/needs", json!(["t9"]), "t9, which is no earlier task"),
        (2, "/detail/needs", json!(["t2"]), "t2, which is no earlier task"),
        (3, "/correlation_id", json!("t2"), "not the id of task 1"),
        (3, "/detail/task", json!(9), "task 9 is missing"),
        (3, "/detail/task", Value::Null, "the task of its detail"),
        (5, "/detail/erased", erased, "the erased of its detail"),
        (5, "/detail/read", json!([1, 5]), "the read of its detail"),
        (6, "/artifact_ids", json!([]), "its artifact_ids"),
        (6, "/detail/key", json!("k"), "keys"),
        (6, "/detail/artifacts/0/size_bytes", json!(0), "the size that it gives"),
        (6, "/detail/patch/artifact_id", json!("art_9"), "its patch art_9"),
        (6, "/detail/patch/sha256", digest, "its patch"),
        (6, "/detail/patch/tree", json!("--help"), "its tree"),
        (24, "/detail/attempt", json!(u32::MAX), "its attempt"),
        (11, "/detail/supersedes", json!("t9"), "t9, which is no earlier task"),
        (12, "/detail/successor", json!("t9"), "t9, which is no earlier task"),
        (14, "/detail/lease/lease_ms", json!(i64::MIN), "its lease_ms"),
        (14, "/detail/lease/clock_behind_ms", json!(-1), "its clock_behind_ms"),
        (15, "/detail/entry/tasks", json!([5, u64::MAX]), "its number of steps"),
        (15, "/detail/entry/tasks", json!([0, 6]), "not the next tasks"),
        (15, "/detail/entry/tasks", json!([5, 9]), "a chain lacks its step"),
        (15, "/detail/entry/kind", json!("result"), "the entry of its detail"),
        (16, "/detail/step/chain_seq", json!(99), "its chain_seq"),
        (19, "/detail/entry/saved", Value::Null, "the entry of its detail"),
        (19, "/detail/entry/saved/version", json!(u64::MAX), "not the next version"),
        (19, "/detail/entry/saved/earlier_seq", json!(1), "not the next version"),
        (19, "/detail/entry/saved/title_seq", json!(99), "its title_seq"),
        (25, "/detail/task", json!(u64::MAX), "and not 7"),
        (25, "/correlation_id", json!("t1"), "tasks.id"),
    ]
}

fn harmful_to_verdicts() -> Vec<Edit> {
    vec![
        (20, "/detail/findings/0/output", json!("art_9"), "the output art_9"),
        (22, "/detail/tree", json!("HEAD"), "its tree"),
        (26, "/detail/patch/artifact_id", json!("old_patch"), "its patch old_patch"),
    ]
}
