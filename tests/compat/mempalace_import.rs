//! Importing a MemPalace logstream.

use rusqlite::Connection;
use serde_json::json;

use crate::support::*;

only!(Sqlite | Postgres, because = "a hub imports only batonlog's own exports");

/// A palace with the columns of the oldest versions, whose rows stay in its write-ahead log for as
/// long as the connection is open.
fn palace(world: &World) -> Connection {
    std::fs::create_dir(world.root.join("palace")).unwrap();
    let palace = Connection::open(world.root.join("palace/logstream.sqlite3")).unwrap();
    let tables = "PRAGMA journal_mode = WAL;
        CREATE TABLE events (id, type, stream, room, from_agent, to_agent, correlation_id, branch, base_commit, status, body, created_at, metadata_json);
        CREATE TABLE artifacts (id, kind, sha256, size_bytes, content, created_by, created_at, metadata_json);
        CREATE TABLE event_artifacts (event_id, artifact_id)";
    palace.execute_batch(tables).unwrap();
    palace
}

/// Each line is an id, a type, a writer, a task and a status.
fn write(palace: &Connection, events: &str) {
    let insert = "INSERT INTO events (id, type, from_agent, correlation_id, status, stream, room, to_agent, body, created_at, metadata_json)
                  VALUES (?1, ?2, ?3, ?4, ?5, 'project/calc', 'delegation', '*', 'text', '2025-05-01T10:00:00Z', '{\"n\": 1}')";
    for event in events.trim().lines() {
        palace.execute(insert, rusqlite::params_from_iter(event.split_whitespace())).unwrap();
    }
}

#[apply(test!)]
fn imported_events_go_through_the_rules_and_refusals_are_reported() {
    let world = World::new();
    let palace = palace(&world);
    write(
        &palace,
        "
        e1 task.request lead t1 open
        e2 event.ack    a    t1 claimed
        e3 event.ack    b    t1 claimed
        e4 patch.ready  a    t1 ready
        e5 event.ack    lead t1 failed
        e6 patch.ready  a    t1 ready
        e7 event.ack    lead t1 applied
        e8 task.request lead t2 open
        e9 event.ack    b    t2 claimed",
    );
    let more = "INSERT INTO artifacts (id, kind, content, created_by, created_at, metadata_json) VALUES
            ('p1', 'patch', 'one', 'a', '2025-05-01T09:00:00Z', '{}'), ('p2', 'patch', 'two', 'a', '2025-05-01T09:30:00Z', '{}'),
            ('alone', 'note', 'kept', 'c', '2025-05-01T09:45:00Z', '{\"k\": 1}');
        INSERT INTO event_artifacts VALUES ('e4', 'p1'), ('e6', 'p2');
        UPDATE events SET base_commit = 'main' WHERE id = 'e8'";
    palace.execute_batch(more).unwrap();
    let me = world.agent("me");
    let source = || me.sh("cd palace; cksum logstream.sqlite3 logstream.sqlite3-wal; ls");
    let before = source();

    let report = me.json("import palace/logstream.sqlite3");
    assert_eq!(
        (row(&report, "imported skipped"), column(&report["refused"], "id"), source()),
        ("9 0".into(), "e3".into(), before)
    );
    assert_eq!(column(&me.json("task list")["tasks"], "state"), "applied claimed");
    assert_eq!(column(&me.json("task list")["tasks"], "unchecked"), "true -");
    assert_eq!(
        row(&world.events()[2], "id effect status created_at"),
        "e3 - claimed 2025-05-01T10:00:00.000Z"
    );
    assert_eq!(world.events()[7]["metadata"], json!({"n": 1, "imported_base_commit": "main"}));
    assert_eq!(
        row(&me.json("artifact get p2"), "content created_by created_at"),
        "two a 2025-05-01T09:30:00.000Z"
    );
    assert_eq!(
        row(&me.json("artifact get alone"), "content created_by metadata"),
        r#"kept c {"k":1}"#
    );

    // An imported claim has no lease until its holder writes again.
    me.minutes_later(10_000).create("");
    assert_eq!(row(&me.json("task get t2"), "state lease_expires_at"), "claimed -");
    assert!(world.agent("b").json("task renew t2")["lease_expires_at"].is_string());

    palace
        .execute_batch("ALTER TABLE events ADD topic; ALTER TABLE events ADD origin_seq")
        .unwrap();
    write(&palace, "e10 task.reply b t2 blocked");
    palace
        .execute_batch("UPDATE events SET topic = 'auth', origin_seq = 1 WHERE id = 'e10'")
        .unwrap();
    assert_eq!(row(&me.json("import palace"), "imported skipped refused"), "1 9 []");
    assert_eq!(row(&world.events().pop().unwrap(), "seq topic effect"), "13 auth blocked");
    me.sh("batonlog verify; batonlog export | batonlog import - --store copy");
}

#[apply(test!)]
#[only(Sqlite, because = "it chooses its own store")]
fn the_hint_in_a_palaces_directory_is_a_command_that_works() {
    let world = World::new();
    write(&palace(&world), "e1 task.request lead t1 open");
    let me = world.agent("me").env("BATONLOG_STORE", "");
    let hint = text(&me.fails("logstream list --palace palace", 1, "foreign_store")["hint"]);
    me.sh(hint.split('`').nth(1).unwrap());
    assert_eq!(me.json("logstream list --palace palace")["count"], 1);
}

#[apply(test!)]
fn a_row_that_cannot_be_kept_fails_the_whole_import() {
    let world = World::new();
    let palace = palace(&world);
    write(&palace, "e1 task.request lead t1 open\ne2 event.ack a t1 claimed");
    palace.execute_batch("UPDATE events SET created_at = 'soon' WHERE id = 'e2'").unwrap();
    assert_has(&world.agent("me").fails("import palace", 1, "invalid_input")["error"], "row 2");
    assert_eq!(world.events().len(), 0);
}

#[apply(test!)]
fn artifacts_whose_ids_differ_only_in_space_are_both_kept() {
    let world = World::new();
    let (req, palace) = (world.agent("req"), palace(&world));
    let rows = "INSERT INTO events (id, type, stream, room, from_agent, created_at) VALUES ('e1', 'note', 's', 'r', 'req', '2026-03-15');
        INSERT INTO artifacts (id, kind, content) VALUES ('a', 'note', 'one'), ('a ', 'note', 'two');
        INSERT INTO event_artifacts VALUES ('e1', 'a'), ('e1', 'a ')";
    palace.execute_batch(rows).unwrap();
    assert_has(&req.json("import palace")["warnings"], "is kept as a_");
    req.ok("export --out export");
    let copy = req.env("BATONLOG_STORE", "copy");
    copy.ok("import export");
    let ids = copy.json("event list")["events"][0]["artifact_ids"].clone();
    let content = |place: usize| copy.json(&format!("artifact get {}", text(&ids[place])));
    assert_eq!([0, 1].map(|place| text(&content(place)["content"])), ["one", "two"]);
}

#[apply(test!)]
fn times_out_of_order_are_still_found() {
    let world = World::new();
    let (palace, me) = (palace(&world), world.agent("me"));
    write(&palace, &(1..=5).map(|n| format!("e{n} note a - open\n")).collect::<String>());
    for (id, month) in [("e1", 3), ("e2", 9), ("e3", 1), ("e4", 7), ("e5", 2)] {
        let time = format!("2025-0{month}-01T00:00:00Z");
        palace.execute("UPDATE events SET created_at = ?1 WHERE id = ?2", [&time, id]).unwrap();
    }
    let append = "event append --type note --stream s --room r --body b";
    me.ok(append);
    me.ok("import palace");
    let later: Vec<_> = (1..=6).map(|day| me.minutes_later(day * 1440).json(append)).collect();
    me.sh("batonlog export | batonlog import - --store copy");

    let events = world.events();
    let mut times: Vec<_> = events.iter().map(|event| text(&event["created_at"])).collect();
    times.extend(["2020-01-01T00:00:00.000Z", "2999-01-01T00:00:00.000Z"].map(String::from));
    for store in [me.clone(), me.env("BATONLOG_STORE", "copy")] {
        for time in &times {
            let expected = events.iter().filter(|event| text(&event["created_at"]) >= *time);
            let found = store.json(&format!("event list --since-created-at {time}"));
            assert_eq!(
                column(&found["events"], "seq"),
                column(&expected.cloned().collect(), "seq")
            );
        }
    }
    assert_eq!(later[5]["seq"], 12);
}
