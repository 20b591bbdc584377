//! Export, import, backup and rebuild.

use std::{io::Write, thread};

use crate::support::{sample_logs::varied, *};

fn everything(shell: &Shell) -> [serde_json::Value; 5] {
    ["event list --limit 10000", "task list", "inbox --agent wrk", "result get r", "verify"]
        .map(|read| shell.json(read))
}

/// A store of its own with some thousands of events.
fn large(world: &World) -> Shell {
    let me = world.agent("me");
    me.write("steps.json", serde_json::json!(vec!["x".repeat(1000); 1000]).to_string());
    (0..5).for_each(|n| drop(me.ok(&format!("chain create c{n} --steps-file steps.json"))));
    me
}

#[apply(test!)]
#[only(Sqlite, because = "it chooses its own store")]
fn export_then_import_gives_the_same_log_however_the_file_was_saved() {
    let world = varied();
    let req = world.agent("req");
    let export = req.ok("export");
    let utf16: Vec<u8> =
        format!("\u{feff}{export}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}\r\n{}", export.replace('\n', "\r\n \r\n"));
    for (number, bytes) in
        [export.as_bytes(), export.trim_end().as_bytes(), windows.as_bytes(), &utf16]
            .into_iter()
            .enumerate()
    {
        let copy = req.env("BATONLOG_STORE", format!("copy{number}"));
        assert_eq!(
            copy.run_with("import - --json", bytes).exits(0).json()["head"],
            req.json("verify")["head"]
        );
        assert_eq!((everything(&copy), copy.ok("export")), (everything(&req), export.clone()));
    }
    let replay = "task create --to-agent wrk --goal 'Grüße 日本語 🙂' --done d --criterion c --branch b --base-commit abcdef1 --key k --store copy0";
    assert_eq!(req.json(replay)["replayed"], true);
}

#[apply(test!)]
fn a_later_export_adds_only_what_is_new_redactions_included() {
    let world = varied();
    let req = world.agent("req");
    let secret = text(&req.json("artifact put --kind note --content hunter2")["id"]);
    req.sh("batonlog export --out first.jsonl; batonlog import first.jsonl --store copy; grep -rq hunter2 copy");
    world.as_admin(&req).ok(&format!("redact {secret} --note leaked"));
    req.ok("export --out second.jsonl");
    assert_eq!(row(&req.json("import second.jsonl --store copy"), "imported skipped"), "1 13");
    assert_eq!(row(&req.json("import first.jsonl --store copy"), "imported skipped"), "0 13");
    assert_eq!(everything(&req.env("BATONLOG_STORE", "copy")), everything(&req));
    assert_eq!(req.sh("grep -rl hunter2 copy || true"), "");
}

#[apply(test!)]
fn a_failed_import_gives_the_line_and_changes_nothing() {
    let world = varied();
    let req = world.agent("req");
    let admin = world.as_admin(&req);
    admin.ok("backup prefix");
    admin.ok("backup fork");
    req.ok("task cancel 2 --store fork");
    req.create("--store unrelated");
    req.ok("task reply 1 --note one");
    req.ok("task reply 1 --note two");
    let export = req.ok("export");
    let lines: Vec<_> = export.lines().collect();
    let (count, join) = (lines.len(), |lines: &[&str]| lines.join("\n"));
    let swapped =
        [&lines[..count - 3], &[lines[count - 2], lines[count - 3], lines[count - 1]]].concat();
    for (store, file, code, cause) in [
        (
            "prefix",
            join(&lines[..count - 1]),
            "invalid_export",
            format!("line {}: event 15: the export is cut off", count - 1),
        ),
        (
            "prefix",
            export[..export.len() - 300].to_owned(),
            "invalid_export",
            format!("line {}: event 14: it cannot be read", count - 1),
        ),
        (
            "prefix",
            join(&swapped),
            "invalid_export",
            format!("line {}: event 13: it is missing or out of place", count - 2),
        ),
        (
            "prefix",
            export.replace("\"two\"", "\"too\""),
            "invalid_export",
            format!("line {}: event 14: its body", count - 1),
        ),
        ("prefix", export.repeat(2), "invalid_export", format!("line {}", count + 1)),
        (
            "prefix",
            "Dear auditor".to_owned(),
            "invalid_export",
            "line 1: this is neither".to_owned(),
        ),
        ("prefix", String::new(), "invalid_export", "line 1".to_owned()),
        (
            "prefix",
            export.replacen("\"format\":1", "\"format\":3", 1),
            "newer_format",
            "format 3".to_owned(),
        ),
        (
            "fork",
            export.clone(),
            "unrelated_log",
            format!("line {}: the export and this store differ from event 13 on", count - 2),
        ),
        ("unrelated", export.clone(), "unrelated_log", "line 1".to_owned()),
    ] {
        let target = req.env("BATONLOG_STORE", store);
        let before = target.ok("export");
        req.write("bad.jsonl", file);
        assert_has(text(&target.fails("import bad.jsonl", 1, code)["error"]), &cause);
        assert_eq!(target.ok("export"), before);
        target.ok("verify");
    }
    req.fails("import /dev/zero --store new", 1, "invalid_export");
    req.fails("import prefix/batonlog.sqlite3 --store new", 1, "invalid_export");
    assert!(!world.root.join("new").exists());
}

#[apply(test!)]
#[only(Sqlite, because = "it chooses its own store")]
fn an_import_killed_midway_leaves_a_good_store() {
    let world = World::new();
    let me = large(&world);
    let export = me.ok("export");
    let mut importing = me.spawn("import - --store copy");
    // A pipe holds little, so once this is written the import is deep in its transaction.
    importing
        .child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(&export.as_bytes()[..export.len() - 1000])
        .unwrap();
    drop(importing);
    assert_eq!(row(&me.json("verify --store copy"), "ok events"), "true 0");
    me.run_with("import - --store copy", export.as_bytes()).exits(0);
    assert_eq!(me.json("verify --store copy"), me.json("verify"));
}

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn a_rebuild_killed_midway_leaves_a_good_store() {
    let world = World::new();
    let me = large(&world);
    let (before, lock) =
        (me.json("verify"), std::fs::File::open(world.store.join("write.lock")).unwrap());
    world.tamper("DELETE FROM unread; INSERT INTO unread VALUES ('marker', 1)");
    let is_midway = |_: &u32| {
        let mut rebuilding = me.spawn("rebuild");
        eventually("it has the lock, or is done", || {
            let is_free = lock.try_lock_shared().is_ok() && lock.unlock().is_ok();
            !is_free || rebuilding.child.try_wait().unwrap().is_some()
        });
        thread::sleep(std::time::Duration::from_millis(20));
        drop(rebuilding);
        let stays = world.database().execute("DELETE FROM unread", []).unwrap() == 1;
        assert_eq!(me.json("verify"), before);
        world.tamper("INSERT INTO unread VALUES ('marker', 1)");
        stays
    };
    assert!((0..10).any(|attempt| is_midway(&attempt)));
}

#[apply(test!)]
fn rebuild_and_backup_run_while_others_read_and_write() {
    let world = World::new();
    let req = world.agent("req");
    let admin = world.as_admin(&req);
    req.create("");
    thread::scope(|scope| {
        let writer = scope.spawn(|| (0..60).for_each(|_| drop(req.create(""))));
        scope.spawn(|| (0..60).for_each(|_| assert_eq!(req.state(1), "open")));
        for number in (0..).take_while(|number| *number < 3 || !writer.is_finished()) {
            admin.ok("rebuild");
            let copied = admin.json(&format!("backup copy{number}"));
            assert_eq!(req.json(&format!("verify --store copy{number}"))["head"], copied["head"]);
        }
    });
    assert_eq!(row(&req.json("verify"), "ok events"), "true 61");
}

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn a_backup_is_restored_by_moving_it_into_place() {
    let world = varied();
    let req = world.agent("req");
    let before = everything(&req);
    req.ok("backup monday");
    req.fails("backup monday", 1, "already_exists");
    req.ok("task cancel 1");
    req.sh("mv store damaged; cp -r monday store");
    assert_eq!(everything(&req), before);
    let watcher = req
        .spawn(&format!("watch --agent wrk --since-event-id {}", text(&world.events()[11]["id"])));
    req.ok("task accept 1");
    assert_has(watcher.finish().exits(0).stdout, "completed");
}
