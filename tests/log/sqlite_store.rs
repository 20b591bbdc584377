//! A SQLite store cannot be changed unnoticed, and a damaged or foreign one is left alone.

use crate::support::*;

only!(Sqlite, because = "these tests inspect or damage SQLite's files");

pub fn filled() -> World {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--base-commit abcdef1 --branch main");
    wrk.write("file", "bytes");
    wrk.ok("task claim 1");
    wrk.ok("task reply 1 --status ready --note done --attach file");
    req.ok("task accept 1");
    world
}

#[apply(test!)]
fn the_database_refuses_to_change_the_log() {
    let world = filled();
    for sql in [
        "UPDATE events SET body = 'x' WHERE seq = 1",
        "DELETE FROM events",
        "INSERT OR REPLACE INTO events SELECT * FROM events WHERE seq = 4",
        "CREATE TEMP TABLE e AS SELECT * FROM events WHERE seq = 1; UPDATE e SET seq = 5; REPLACE INTO events SELECT * FROM e",
        "UPDATE blobs SET content = x'00'",
        "DELETE FROM blobs",
        "REPLACE INTO blobs SELECT sha256, x'00' FROM blobs",
    ] {
        assert_has(world.database().execute_batch(sql).unwrap_err(), "append-only");
    }
    assert_eq!(row(&world.agent("a").json("verify"), "ok events problems"), "true 4 []");
}

#[apply(test!)]
fn verify_names_the_first_damaged_event() {
    for (sql, seq) in [
        ("UPDATE events SET body = 'forged' WHERE seq = 3", 3),
        ("UPDATE events SET from_agent = 'mallory' WHERE seq = 2", 2),
        ("UPDATE events SET status = 'CLAIMED' WHERE seq = 2", 2),
        ("UPDATE events SET metadata = ' {}' WHERE seq = 1", 1),
        ("UPDATE events SET salt = NULL, body = '' WHERE seq = 3", 3),
        ("DELETE FROM events WHERE seq = 2", 2),
        ("DELETE FROM events WHERE seq = 4", 4),
        ("UPDATE blobs SET content = CAST('bytez' AS BLOB)", 3),
        ("DELETE FROM blobs", 3),
        ("UPDATE log SET id = 'log_other'", 1),
    ] {
        let world = filled();
        world.tamper(sql);
        let report = world.agent("a").run("verify --json").exits(1).json();
        assert_eq!(
            (&report["ok"], &report["problems"][0]["seq"]),
            (&false.into(), &seq.into()),
            "{sql}: {report}"
        );
    }
}

#[apply(test!)]
fn a_newer_store_is_read_and_never_written() {
    for sql in [
        "UPDATE log SET format = 3",
        "UPDATE log SET effects = effects || ' teleported'; UPDATE events SET effect = 'teleported' WHERE seq = 4",
    ] {
        let world = filled();
        world.tamper(sql);
        let (req, before) =
            (world.agent("req"), std::fs::read(world.store.join("batonlog.sqlite3")).unwrap());
        assert_has(&req.json("task history 1")["warnings"], "Upgrade batonlog");
        req.fails("task archive 1", 1, "newer_format");
        assert_eq!(std::fs::read(world.store.join("batonlog.sqlite3")).unwrap(), before);
    }
}

#[apply(test!)]
fn reads_change_and_create_nothing() {
    let reads = ["task list", "inbox", "agents", "event list", "verify"];
    let world = filled();
    let req = world.agent("req");
    req.sh("mkdir empty");
    // The -shm file is SQLite's shared memory, and holds nothing that lasts.
    let files = || {
        req.files(true)
            .into_iter()
            .filter(|(name, _)| !name.to_string_lossy().ends_with("-shm"))
            .collect::<Vec<_>>()
    };
    let before = files();
    for read in reads {
        req.ok(read);
        req.ok(&format!("{read} --store empty"));
        req.fails(&format!("{read} --store missing"), 1, "store_not_found");
    }
    req.fails("task claim 1 --store missing", 1, "store_not_found");
    req.fails("task claim 1 --store empty", 1, "not_found");
    assert_eq!(files(), before);
}

#[apply(test!)]
fn a_damaged_store_is_an_error_and_is_left_as_it_is() {
    for damage in [
        "echo 'this is no database, but it is text' > $db",
        ": > $db",
        "head -c 5000 $db > cut; mv cut $db",
    ] {
        let world = filled();
        let req = world.agent("req");
        req.sh(&format!("db=store/batonlog.sqlite3; {damage}"));
        let before = std::fs::read(world.store.join("batonlog.sqlite3")).unwrap();
        for line in ["task list", "task archive 1", "watch", "verify"] {
            req.fails(line, 1, "damaged");
        }
        assert_eq!(std::fs::read(world.store.join("batonlog.sqlite3")).unwrap(), before);
    }
}

#[apply(test!)]
fn a_lost_write_ahead_log_is_reported_as_damage() {
    for damage in ["rm $wal", "printf garbage | dd of=$wal bs=1 seek=9000 conv=notrunc 2>&1"] {
        let world = filled();
        let req = world.agent("req");
        req.sh(&format!("wal=store/batonlog.sqlite3-wal; {damage}"));
        for line in ["task list", "task archive 1"] {
            assert_has(&req.fails(line, 1, "damaged")["error"], "had 4 events");
        }
        assert_has(&req.run("verify --json").exits(1).json()["problems"], "missing");
        req.sh("rm store/bell; batonlog verify");
    }
}

#[apply(test!)]
fn the_write_ahead_log_stays_small() {
    let world = World::new();
    for _ in 0..40 {
        world.agent("req").create("");
        let wal = world.store.join("batonlog.sqlite3-wal").metadata();
        assert!(wal.map_or(0, |wal| wal.len()) < 512 << 10);
    }
}

#[apply(test!)]
fn a_mempalace_directory_is_not_taken_over() {
    let world = World::new();
    let req = world.agent("req");
    req.sh("mkdir store; touch store/logstream.sqlite3");
    for line in ["logstream list", "watch", "task create --to-agent w --goal g --done d"] {
        assert_has(&req.fails(line, 1, "foreign_store")["hint"], "batonlog import ");
    }
    assert_eq!(req.sh("ls store"), "logstream.sqlite3");
}

#[apply(test!)]
fn nothing_is_appended_after_a_gap() {
    let world = filled();
    world.tamper("DELETE FROM events WHERE seq = 4");
    let error = world.agent("req").fails("artifact put --kind note --content x", 1, "damaged");
    assert_has(&error["error"], "its events end at 3, and its head row says 4");
}
