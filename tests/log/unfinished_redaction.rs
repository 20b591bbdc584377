//! A redaction that stops between erasing the content and clearing the store's files.

use crate::support::{
    hub::Hub,
    postgres_server::{Server, path_of},
    *,
};

const APPEND: &str = "event append --type note --stream s --room r --body";

fn assert_shown_as_unfinished(shell: &Shell) {
    for line in ["verify", "doctor"] {
        assert_has(shell.run(line).exits(1).stdout, "a redaction is unfinished");
    }
}

/// Starts a redaction of a secret, and returns once it is held up by a reader of the old rows.
fn held_up_in_sqlite(world: &World) -> (Running, rusqlite::Connection) {
    let req = world.agent("req");
    req.ok("result save r --content hunter2");
    let id = text(&world.events().last().unwrap()["id"]);
    let reader = world.database();
    reader.execute_batch("BEGIN").unwrap();
    reader.query_row("SELECT count(*) FROM events", [], |_| Ok(())).unwrap();
    let redaction = req.spawn(&format!("redact {id} --note leaked"));
    eventually("the content is erased", || req.ok("result get r").is_empty());
    (redaction, reader)
}

/// It runs in another process, because closing a file here would drop this process's locks on it.
fn holds_secret(world: &World) -> bool {
    !world.unnamed().sh("grep -rl hunter2 store || true").is_empty()
}

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn a_killed_redaction_shows_and_is_finished_by_a_write_a_rebuild_or_a_hub() {
    for finish in [&format!("{APPEND} next"), "rebuild", "serve"] {
        let world = World::new();
        let (req, (redaction, reader)) = (world.agent("req"), held_up_in_sqlite(&world));
        drop(redaction);
        reader.execute_batch("COMMIT").unwrap();
        assert!(holds_secret(&world));
        assert_shown_as_unfinished(&req);

        let _hub = (finish == "serve").then(|| Hub::start(&req, ""));
        if finish != "serve" {
            req.ok(finish);
        }
        eventually("it is finished", || req.run("verify").code == Some(0));
        assert!(!holds_secret(&world), "{finish}");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn ctrl_c_lets_a_redaction_finish() {
    let world = World::new();
    let (redaction, reader) = held_up_in_sqlite(&world);
    redaction.signal(libc::SIGINT);
    reader.execute_batch("COMMIT").unwrap();
    assert_has(redaction.finish().stdout, "It is gone from every file");
    assert!(!holds_secret(&world));
}

#[apply(test!)]
#[only(Postgres, because = "it holds up VACUUM")]
fn on_postgres_every_write_warns_until_it_is_finished() {
    let (world, server) = (World::new(), Server::new());
    let req = world.agent("req").env("BATONLOG_STORE", server.new_log());
    let redact =
        format!("redact {} --note leaked", text(&req.json(&format!("{APPEND} hunter2"))["id"]));
    let psql = format!("{} -X -h 127.0.0.1 -p {} -U baton", path_of("psql").display(), server.port);
    let mut other = req.spawn_sh(&format!("{psql} -c 'BEGIN; CREATE TABLE t ()' -f - template1"));
    let writers = "SELECT count(*) FROM pg_stat_activity WHERE backend_xid IS NOT NULL";
    eventually("the other has written", || server.sql(writers).unwrap() == "1");
    let redaction = req.spawn(&redact);
    eventually("the content is erased", || !req.ok("event list").contains("hunter2"));
    drop(redaction);
    other.feed(b"ROLLBACK");

    assert_shown_as_unfinished(&req);
    assert_has(&req.json(&format!("{APPEND} next"))["warnings"], "a redaction is unfinished");
    req.ok(&redact);
    req.ok("verify");
    assert_eq!(req.json(&format!("{APPEND} next")).get("warnings"), None);
}
