//! Each limit: at it, one past it, and far past it, with memory and processor time capped.

use std::{io::Write, thread};

use serde_json::{Value, json};

use super::{
    commands::{ask, events_after, list},
    dice::Dice,
    settings::program,
};
use crate::support::*;

only!(Sqlite, because = "the caps on memory and time cover only one process");

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const APPEND: &str = "event append --type t --stream s --room r";
const CREATE: &str = "task create --to-agent ann --done d --no-repo";
/// The memory cap for a command that handles nothing as large as an artifact.
const SMALL_MIB: usize = 48;
const LARGE_MIB: usize = 400;

/// `ulimit -d` caps what a process may allocate on Linux. Other systems do not enforce it.
fn start_capped(shell: &Shell, memory_mib: usize, line: &str) -> Running {
    let caps = format!("ulimit -d {}; ulimit -t 30", memory_mib * KIB);
    shell.spawn_sh(&format!("{caps}; exec {} --json {line}", program()))
}

#[track_caller]
fn accepted(shell: &Shell, memory_mib: usize, line: &str) -> Value {
    start_capped(shell, memory_mib, line).finish().exits(0).json()
}

/// Checks that the error names the limit and does not repeat the input, and that nothing was written.
#[track_caller]
fn refused(shell: &Shell, memory_mib: usize, line: &str, limit: &str) {
    let newest = || ask(shell, "event list --order desc --limit 1")["events"][0]["seq"].clone();
    let before = newest();
    assert_names(start_capped(shell, memory_mib, line).finish(), limit);
    assert_eq!(newest(), before, "{line}");
}

#[track_caller]
fn assert_names(output: Output, limit: &str) {
    let output = output.exits(1);
    let is_clear = output.stdout.contains(limit) && output.stdout.len() < 2 * KIB;
    assert!(is_clear, "{:.300} does not name {limit}: {:.600}", output.line, output.stdout);
}

/// A store with task 1 open.
fn prepared(world: &World) -> Shell {
    let shell = world.agent("ann");
    ask(&shell, &format!("{CREATE} --goal g"));
    shell
}

#[apply(test!)]
fn a_name_is_limited_to_256_bytes() {
    let world = World::new();
    let shell = prepared(&world);
    let create = "task create --goal g --done d";
    for (line, letter) in [
        (format!("{APPEND} --agent NAME"), "é"),
        (format!("{APPEND} --to-agent NAME"), "é"),
        (format!("{APPEND} --topic NAME"), "é"),
        (format!("{APPEND} --branch NAME"), "é"),
        (format!("{APPEND} --correlation-id NAME"), "é"),
        (format!("{APPEND} --key NAME"), "é"),
        ("event append --type t --room r --stream NAME".into(), "é"),
        ("event append --type t --stream s --room NAME".into(), "é"),
        (format!("{create} --to-agent ann --project NAME"), "é"),
        (format!("{create} --to-agent ann --id NAME"), "t"),
        ("chain create NAME --step s".into(), "c"),
        ("result save NAME --content c".into(), "r"),
    ] {
        let name =
            |bytes: usize| letter.repeat(bytes / letter.len()) + &"x".repeat(bytes % letter.len());
        assert_has(accepted(&shell, SMALL_MIB, &line.replace("NAME", &name(256))), &name(256));
        for bytes in [257, 100 * KIB] {
            refused(&shell, SMALL_MIB, &line.replace("NAME", &name(bytes)), "256 bytes");
        }
    }
    ask(&shell, "verify");
}

#[apply(test!)]
fn a_body_is_limited_to_1_mib_in_any_encoding() {
    let world = World::new();
    let (shell, line) = (prepared(&world), format!("{APPEND} --body-file body"));
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    // JSON takes six bytes for the last of these.
    for most in ["x".repeat(MIB), "é".repeat(MIB / 2), "\u{1}".repeat(MIB)] {
        let marked = format!("\u{feff}{most}");
        for (bytes, more) in [(marked.clone().into(), &b"x"[..]), (utf16(&marked), b"x\0")] {
            shell.write("body", &bytes);
            assert!(accepted(&shell, SMALL_MIB, &line)["body"] == most);
            shell.write("body", [&bytes, more].concat());
            refused(&shell, SMALL_MIB, &line, "1 MiB");
        }
    }
    ask(&shell, "verify");
}

#[apply(test!)]
fn metadata_is_limited_to_64_kib_and_64_levels() {
    let world = World::new();
    let (shell, line) = (prepared(&world), format!("{APPEND} --metadata-file metadata"));
    let long = |bytes: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8));
    let deep =
        |levels: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(levels - 1), "]".repeat(levels - 1));
    for most in [long(64 * KIB), deep(64)] {
        shell.write("metadata", &most);
        let kept = accepted(&shell, SMALL_MIB, &line)["metadata"].to_string();
        assert!(kept == most);
    }
    for (over, limit) in [
        (long(64 * KIB + 1), "64 KiB"),
        (long(MIB + 1), "64 KiB"),
        (deep(65), "64 levels"),
        (deep(30_000), "64 levels"),
        ("[".repeat(MIB), "64 KiB"),
    ] {
        shell.write("metadata", over);
        refused(&shell, SMALL_MIB, &line, limit);
    }
    ask(&shell, "verify");
}

#[apply(test!)]
fn an_artifact_is_limited_to_64_mib() {
    let world = World::new();
    let shell = prepared(&world);
    let mut bytes = Dice(0).bytes(MIB).repeat(64);
    shell.write("most", &bytes);
    let id = text(&accepted(&shell, LARGE_MIB, "artifact put --kind file --file most")["id"]);
    accepted(&shell, LARGE_MIB, &format!("artifact get {id} --out back"));
    assert!(std::fs::read(world.root.join("back")).unwrap() == bytes);
    // Under a key the request is also written out, to be compared with a repeat.
    accepted(&shell, LARGE_MIB + 112, "artifact put --kind file --file most --key k");
    if cfg!(target_os = "linux") {
        // This also shows that the cap holds.
        refused(&shell, SMALL_MIB, "artifact put --kind file --file most", "memory");
        refused(&shell, SMALL_MIB, &format!("artifact get {id} --out back"), "more memory");
    }
    bytes.push(0);
    shell.write("over", bytes);
    refused(&shell, LARGE_MIB, "artifact put --kind file --file over", "64 MiB");
}

#[apply(test!)]
fn a_saved_result_is_limited_to_64_mib() {
    let world = World::new();
    let (shell, most) = (prepared(&world), "x".repeat(64 * MIB));
    shell.write("most", &most);
    accepted(&shell, LARGE_MIB, "result save r --content-file most");
    assert!(shell.read("store/results/r.md").contains(&most));
    shell.write("over", most + "x");
    refused(&shell, LARGE_MIB, "result save r --content-file over", "64 MiB");
}

#[apply(test!)]
fn a_list_is_limited_to_256_items_and_a_chain_to_1000_steps() {
    let world = World::new();
    let shell = prepared(&world);
    let steps = |count: usize| shell.write("steps", json!(vec!["s"; count]).to_string());
    let chain = "chain create c --no-repo --steps-file steps";
    for count in [1001, 100_000] {
        steps(count);
        refused(&shell, SMALL_MIB, chain, "1000");
    }
    steps(1000);
    assert_eq!(accepted(&shell, SMALL_MIB, chain)["steps_total"], 1000);

    shell.write("file", "bytes");
    accepted(&shell, SMALL_MIB, &format!("task reply 1 --note n {}", "--attach file ".repeat(256)));
    let attached = ask(&shell, "event list --order desc --limit 1")["events"][0].clone();
    let ids = list(&attached["artifact_ids"]);
    assert_eq!(ids.len(), 256);
    let create = format!("{CREATE} --goal g");
    type Line<'a> = &'a dyn Fn(usize) -> String;
    let lists: [(&str, Line, Option<&str>); 4] = [
        (&create, &|n| format!(" --needs {}", n % 1000 + 1), Some("needs")),
        (&create, &|n| format!(" --criterion c{n}"), Some("criteria")),
        (APPEND, &|n| format!(" --artifact-id {}", text(&ids[n % 256])), Some("artifact_ids")),
        ("task reply 1 --note n", &|_| " --attach file".into(), None),
    ];
    for (command, item, field) in lists {
        let line = |count| command.to_owned() + &String::from_iter((0..count).map(item));
        if let Some(field) = field {
            assert_eq!(list(&accepted(&shell, SMALL_MIB, &line(256))[field]).len(), 256);
        }
        for count in [257, 2500] {
            refused(&shell, SMALL_MIB, &line(count), "256");
        }
    }
    ask(&shell, "verify");
}

#[apply(test!)]
fn a_page_holds_50_items_by_default_and_at_most_10000() {
    let world = World::new();
    let shell = prepared(&world);
    shell.write("steps", json!(vec!["s"; 1000]).to_string());
    for chain in 0..10 {
        ask(&shell, &format!("chain create c{chain} --no-repo --steps-file steps"));
    }
    for command in ["event list", "task list"] {
        for (option, count) in [("", 50), ("--limit 10000", 10_000)] {
            let page = accepted(&shell, 2 * SMALL_MIB, &format!("{command} {option}"));
            assert_eq!(row(&page, "count has_more"), format!("{count} true"));
        }
        for over in ["10001", "99999999999999999999999"] {
            refused(&shell, SMALL_MIB, &format!("{command} --limit {over}"), "10000");
        }
    }
}

#[apply(test!)]
fn a_page_ends_once_it_holds_16_mib() {
    let world = World::new();
    let shell = prepared(&world);
    shell.write("body", "x".repeat(MIB));
    for _ in 0..18 {
        let append = format!("{} {APPEND} --body-file body > /dev/null", program());
        shell.sh(&append);
    }
    let page = accepted(&shell, LARGE_MIB, "event list --order asc --limit 10000");
    assert_eq!(row(&page, "count has_more"), "17 true");
    assert_eq!(column(&events_after(&shell, list(&page["events"])).into(), "seq"), "18 19");
}

#[apply(test!)]
fn a_lease_lasts_up_to_a_hundred_years() {
    let world = World::new();
    let shell = prepared(&world);
    refused(&shell, SMALL_MIB, "task claim 1 --lease 36500d1ms", "100 years");
    refused(&shell, SMALL_MIB, "task claim 1 --lease 99999999999999999999d", "100 years");
    accepted(&shell, SMALL_MIB, "task claim 1 --lease 36500d");
    let has_ended = |days: i64| {
        ask(&shell.minutes_later(days * 24 * 60), "task get 1")["lease_expired"] == true
    };
    assert_eq!([36_499, 36_501].map(has_ended), [false, true]);
}

#[apply(test!)]
fn input_that_never_ends_is_refused() {
    let world = World::new();
    let shell = prepared(&world);
    for (line, memory_mib, limit) in [
        (&*format!("{APPEND} --body-file -"), SMALL_MIB, "1 MiB"),
        (&format!("{APPEND} --metadata-file -"), SMALL_MIB, "64 KiB"),
        (&format!("{CREATE} --goal-file -"), SMALL_MIB, "1 MiB"),
        (&format!("{CREATE} --goal g --criterion-file -"), SMALL_MIB, "1 MiB"),
        ("task reply 1 --note-file -", SMALL_MIB, "1 MiB"),
        ("queue create --type t --description-file -", SMALL_MIB, "1 MiB"),
        ("task reply 1 --note n --attach -", 2 * SMALL_MIB, "64 MiB"),
        ("task submit 1 --patch-file -", 2 * SMALL_MIB, "64 MiB"),
        ("artifact put --kind file", 2 * SMALL_MIB, "64 MiB"),
        ("result save r --content-file -", 3 * SMALL_MIB, "64 MiB"),
        ("chain create c --steps-file -", 3 * SMALL_MIB, "64 MiB"),
        ("import -", SMALL_MIB, "header"),
        ("verify -", SMALL_MIB, "header"),
    ] {
        let mut running = start_capped(&shell, memory_mib, line);
        let (mut stdin, block) = (running.child.stdin.take().unwrap(), vec![b'x'; MIB]);
        let feeder = thread::spawn(move || while stdin.write_all(&block).is_ok() {});
        assert_names(running.finish(), limit);
        feeder.join().unwrap();
    }
    assert_eq!(row(&ask(&shell, "verify"), "ok events"), "true 1");
}
