//! Damage beside the events: to indexes, triggers and the head row. `verify` finds it, and `rebuild` mends it.

use std::fs;

use serde_json::json;

use super::sqlite_store::filled;
use crate::support::{
    hub::{Hub, token},
    *,
};

/// Checks that `verify` reports `flaw`, and passes after a rebuild.
#[track_caller]
fn assert_found_and_mended(world: &World, flaw: &str) {
    let ops = world.as_admin(&world.agent("ops"));
    let problems = ops.run("verify --json").exits(1).json()["problems"].to_string();
    assert_has(&problems, flaw);
    assert_has(&problems, "rebuild");
    ops.ok("rebuild");
    ops.ok("verify");
}

#[apply(test!)]
#[only(Sqlite, because = "it flips a bit in SQLite's file")]
fn a_flipped_bit_in_any_index_is_found_and_mended() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--key k");
    req.create("");
    wrk.ok("task claim 2");
    req.ok("event append --type note --stream s --room r --topic t");
    req.ok("artifact put --kind note --content x");
    req.ok("token create --for a");
    let names: Vec<String> = {
        let database = world.database();
        let mut query =
            database.prepare("SELECT name FROM sqlite_schema WHERE type = 'index'").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let empty = ["tokens_revoked", "tasks_in_queue", "sqlite_autoindex_entries_1"];
    let names = Vec::from_iter(names.iter().filter(|name| !empty.contains(&name.as_str())));
    assert!(names.len() > 15);
    for name in names {
        let database = world.database();
        let find = "SELECT rootpage FROM sqlite_schema WHERE name = ?1";
        let page: usize = database.query_row(find, [name], |row| row.get(0)).unwrap();
        database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        drop(database);
        let path = world.store.join("batonlog.sqlite3");
        let mut bytes = fs::read(&path).unwrap();
        // The page's first entry: its length, the length of its header, its header, and then its key.
        let start = (page - 1) * 4096;
        let entry = start + usize::from(u16::from_be_bytes([bytes[start + 8], bytes[start + 9]]));
        let key = entry + 1 + usize::from(bytes[entry + 1]);
        bytes[key + 1] ^= 1;
        fs::write(&path, bytes).unwrap();
        // An index that finds artifacts or tasks can make those look damaged instead.
        req.run("verify").exits(1);
        req.ok("rebuild");
        assert_eq!(req.json("verify")["ok"], true, "{name}");
    }
    assert_eq!(wrk.json("watch --timeout 5s")["count"], 1);
}

#[apply(test!)]
#[only(Postgres, because = "it makes PostgreSQL skip an index")]
fn an_index_that_lacks_an_entry_is_found_and_mended() {
    for name in ["events_by_to_agent", "tasks_in_inbox", "events_id_key", "keys_pkey"] {
        let world = filled();
        let set_ready = |ready| {
            world.sql(&format!(
                "UPDATE pg_index SET indisready = {ready} WHERE indexrelid = '{name}'::regclass"
            ))
        };
        // An upsert needs its table's unique indexes, and none of these is one of those.
        set_ready(false);
        world.agent("req").create("--key k");
        set_ready(true);
        assert_found_and_mended(&world, &format!("the index {name} does not match"));
    }
}

#[apply(test!)]
fn a_missing_index_or_trigger_is_found_by_verify_and_doctor_and_mended() {
    let world = filled();
    let changes: &[_] = match world.backend.uses_postgres() {
        true => &[
            ("DROP TRIGGER rows_stay ON events", "trigger rows_stay on events"),
            ("ALTER TABLE blobs DISABLE TRIGGER table_stays", "trigger table_stays on blobs"),
            (
                "CREATE OR REPLACE FUNCTION only_erase() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'",
                "trigger rows_stay",
            ),
        ],
        false => &[
            ("DROP TRIGGER events_stay", "trigger events_stay"),
            (
                "DROP TRIGGER blobs_stay; CREATE TRIGGER blobs_stay BEFORE DELETE ON blobs BEGIN SELECT 1; END",
                "trigger blobs_stay",
            ),
        ],
    };
    let indexes = [
        ("DROP INDEX events_by_to_agent", "index events_by_to_agent"),
        ("DROP INDEX tasks_by_deadline", "index tasks_by_deadline"),
    ];
    for (sql, flaw) in changes.iter().chain(&indexes) {
        world.sql(sql);
        assert_has(world.agent("ops").run("doctor").exits(1).stdout, flaw);
        assert_found_and_mended(&world, flaw);
    }
}

#[apply(test!)]
fn every_field_of_the_head_row_is_checked_and_mended() {
    let world = filled();
    for (change, flaw) in [
        ("UPDATE log SET ordered_after = 2", "ordered_after"),
        ("UPDATE log SET effects = ' requested'", "effects"),
        ("UPDATE log SET effects = effects || ' requestet'", "effects"),
        ("UPDATE log SET written_at = written_at + 315360000000", "written_at"),
        ("UPDATE log SET written_at = written_at - 1", "written_at"),
        ("UPDATE log SET format = 2", "format"),
        ("INSERT INTO log SELECT * FROM log", "more than one head row"),
    ] {
        world.sql(change);
        assert_found_and_mended(&world, flaw);
    }
    let created = world.agent("req").create("");
    let created_at: jiff::Timestamp = text(&created["task"]["created_at"]).parse().unwrap();
    assert!(created_at <= jiff::Timestamp::now());
}

#[apply(test!)]
fn bytes_that_no_event_names_are_reported_and_never_deleted() {
    let world = filled();
    world.sql("INSERT INTO blobs SELECT 'stray', content FROM blobs");
    let ops = world.as_admin(&world.agent("ops"));
    ops.ok("rebuild");
    assert_has(ops.run("verify").exits(1).stdout, "no event accounts for, with the digest stray");
    ops.sh("batonlog export | batonlog import - --store copy; batonlog verify --store copy");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it starts its own hub")]
fn a_long_list_is_too_large_and_never_damage() {
    let world = filled();
    let owner = world.agent("owner");
    let (token, hub) = (token(&owner, "a", "reader"), Hub::start(&owner, ""));
    let names = Vec::from_iter((0..70_000).map(|n| format!("n{n}")));
    for (operation, request) in [
        ("event_list", json!({"filter": {"exclude_from_agent": names}})),
        ("task_offer", json!({"agent": "a", "from_agent": names})),
        ("task_offer", json!({"agent": "a", "queue_projects": names})),
    ] {
        let (status, error) = hub.post(operation, &token, &request);
        assert_eq!((status, text(&error["code"])), (413, "too_large".into()), "{operation}");
    }
    // A worker passes over every task that it cannot start, and there is no limit to those.
    let except = Vec::from_iter(0..70_000);
    assert_eq!(hub.post("task_offer", &token, &json!({"agent": "a", "except": except})).0, 200);
}

#[apply(test!)]
#[only(Sqlite, because = "it overwrites a page of SQLite's file")]
fn an_index_whose_page_is_broken_is_left_behind_by_an_export() {
    let world = filled();
    let database = world.database();
    let find = "SELECT rootpage FROM sqlite_schema WHERE name = 'events_by_to_agent'";
    let page: usize = database.query_row(find, [], |row| row.get(0)).unwrap();
    database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    drop(database);
    let (path, req) = (world.store.join("batonlog.sqlite3"), world.agent("req"));
    let mut bytes = fs::read(&path).unwrap();
    bytes[(page - 1) * 4096..page * 4096].fill(0);
    fs::write(&path, bytes).unwrap();

    assert_has(req.run("verify").exits(1).stdout, "import an export into a new store");
    assert_has(&req.fails("rebuild", 1, "damaged")["hint"], "import the export into a new store");
    req.sh("batonlog export | batonlog import - --store copy; batonlog verify --store copy");
}

#[apply(test!)]
#[only(Postgres, because = "only there can a log share its schema")]
fn another_programs_tables_are_left_alone() {
    let world = filled();
    world.sql(
        "CREATE TABLE orders (id int PRIMARY KEY) PARTITION BY RANGE (id); DROP INDEX events_by_type",
    );
    assert_found_and_mended(&world, "index events_by_type");
}
