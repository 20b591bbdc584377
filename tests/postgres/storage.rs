//! Moving, protecting and redacting a log in PostgreSQL.

use std::fs;

use crate::support::{
    hub::{Hub, token},
    postgres_server::{Server, path_of, shared},
    *,
};

only!(Postgres, because = "these tests are about PostgreSQL itself");

#[apply(test!)]
fn a_log_moves_between_sqlite_postgres_and_a_hub_with_the_same_head() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    let [req, wrk] = [req, wrk].map(|shell| shell.env("BATONLOG_STORE", &world.store));
    req.create("--criterion Tidy");
    req.run_with("event append --type t --stream s --room r --body-file - --metadata '{\"z\": 1.50, \"a\": 2}'", "nul \0 and 日本".as_bytes()).exits(0);
    wrk.sh(r"batonlog task claim 1; printf '\377\000' > b.bin; batonlog task submit 1; batonlog result save r --content secret");
    wrk.ok(&format!("redact {} --note leaked", text(&req.json("event list")["events"][4]["id"])));
    let [direct, behind_hub] = [(); 2].map(|()| req.env("BATONLOG_STORE", shared().new_log()));
    let admin = token(&behind_hub, "admin", "admin");
    let hub = Hub::start(&behind_hub, "");
    let stores =
        [direct, hub.client(&req, &admin), req.env("BATONLOG_STORE", world.root.join("back"))];
    let (export, head) = (req.ok("export"), req.json("verify")["head"].clone());
    for (number, store) in stores.iter().enumerate() {
        let before = if number == 0 { &req } else { &stores[number - 1] };
        store.run_with("import -", before.ok("export").as_bytes()).exits(0);
        store.ok(&format!("backup ../backup-{number}"));
        for store in [store, &req.env("BATONLOG_STORE", format!("../backup-{number}"))] {
            assert_eq!(
                (store.ok("export"), &store.json("verify")["head"]),
                (export.clone(), &head)
            );
        }
    }
}

#[apply(test!)]
fn the_database_refuses_to_change_the_log_and_verify_finds_tampering() {
    let (world, url) = (World::new(), shared().new_log());
    let req = world.agent("req").env("BATONLOG_STORE", &url);
    req.fails("task list", 1, "store_not_found");
    req.fails("task claim 1", 1, "store_not_found");
    req.create("");
    req.ok("artifact put --kind note --content kept");
    let sql = |sql: &str| {
        shared().sql(&format!("SET search_path = {}; {sql}", url.rsplit_once('=').unwrap().1))
    };
    for change in [
        "DELETE FROM events",
        "UPDATE events SET from_agent = 'x'",
        "UPDATE events SET body = '', metadata = '{}', salt = NULL",
        "TRUNCATE events",
        "DELETE FROM blobs",
        "UPDATE blobs SET content = 'x'",
        "TRUNCATE blobs",
    ] {
        assert_has(sql(change).unwrap_err(), "append-only");
    }
    sql("UPDATE tasks SET state = 'failed'; DROP TABLE unread").unwrap();
    assert_eq!(req.run("verify --json").exits(1).json()["problems"].as_array().unwrap().len(), 2);
    req.ok("rebuild");
    req.ok("verify");
    sql("ALTER TABLE events DISABLE TRIGGER rows_stay; UPDATE events SET body = 'forged' WHERE seq = 1").unwrap();
    assert_eq!(req.run("verify --json").exits(1).json()["problems"][0]["seq"], 1);

    shared().sql("CREATE SCHEMA taken; CREATE TABLE taken.events (id int)").unwrap();
    req.env("BATONLOG_STORE", format!("{url}&schema=taken")).fails(
        "artifact put --kind note --content x",
        1,
        "foreign_store",
    );
    req.env("BATONLOG_STORE", format!("{url}&schema=a%22%3B%20b%3F")).create("");
    assert_eq!(
        req.env("BATONLOG_STORE", format!("{url}&schema=a%22%3B%20b%3F")).json("verify")["ok"],
        true
    );
}

/// A rebuild at every write would give the same answers, slowly. Only a changed row can reveal it.
#[apply(test!)]
fn an_upgraded_log_is_not_rebuilt_by_later_writes_of_any_role() {
    let (world, url) = (World::new(), shared().new_log());
    let req = world.agent("req").env("BATONLOG_STORE", &url);
    let schema = url.rsplit_once('=').unwrap().1;
    let sql = |sql: &str| shared().sql(&format!("SET search_path = {schema}; {sql}")).unwrap();
    req.create("");
    req.ok("task edit 1 --priority 5");
    sql(&format!(
        "UPDATE tasks SET edited_seq = 999; CREATE ROLE visitor LOGIN; GRANT USAGE ON SCHEMA {schema} TO visitor;
         GRANT ALL ON ALL TABLES IN SCHEMA {schema} TO visitor"
    ));
    req.create("");
    req.env("BATONLOG_STORE", url.replace("baton@", "visitor@")).create("");
    assert_has(sql("SELECT edited_seq FROM tasks WHERE number = 1"), "999");
}

#[apply(test!)]
fn a_redaction_that_could_not_rewrite_the_tables_says_so() {
    let (world, url) = (World::new(), shared().new_log());
    let req = world.agent("req").env("BATONLOG_STORE", &url);
    let redact = format!("redact {} --note leaked", text(&req.create("")["task"]["id"]));
    let schema = url.rsplit_once('=').unwrap().1;
    let grants = format!(
        "CREATE ROLE guest LOGIN; GRANT USAGE ON SCHEMA {schema} TO guest; \
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO guest"
    );
    shared().sql(&grants).unwrap();
    let error =
        req.env("BATONLOG_STORE", url.replace("baton@", "guest@")).fails(&redact, 1, "read_only");
    assert_has(&error["error"], "may still be in the store's files");
    req.ok(&redact);
}

#[apply(test!)]
fn a_redaction_waits_for_a_writer_in_another_database() {
    let (world, server) = (World::new(), Server::new());
    let url = server.new_log();
    let req = world.agent("req").env("BATONLOG_STORE", &url);
    let id = text(&req.json("event append --type t --stream s --room r --body hunter2")["id"]);
    let holds_it = || {
        let table = format!("{}.events", url.rsplit_once('=').unwrap().1);
        let file = server.sql(&format!("CHECKPOINT; SELECT pg_relation_filepath('{table}')"));
        String::from_utf8_lossy(&fs::read(server.dir.join(file.unwrap())).unwrap())
            .contains("hunter2")
    };
    let count = |condition: &str| {
        server.sql(&format!("SELECT count(*) FROM pg_stat_activity WHERE {condition}")).unwrap()
    };
    assert!(holds_it());
    let psql = format!("{} -X -h 127.0.0.1 -p {} -U baton", path_of("psql").display(), server.port);
    let mut other = req.spawn_sh(&format!("{psql} -c 'BEGIN; CREATE TABLE t ()' -f - template1"));
    eventually("the other has written", || count("backend_xid IS NOT NULL") == "1");

    let mut redaction = req.spawn(&format!("redact {id} --note leaked"));
    eventually("the redaction has looked for older transactions", || {
        count("query LIKE '%age(%' AND pid <> pg_backend_pid()") == "1"
            || redaction.child.try_wait().unwrap().is_some()
    });
    other.feed(b"ROLLBACK");
    redaction.finish().exits(0);
    assert!(!holds_it());
}

/// PostgreSQL refuses to update a published table that has no replica identity.
#[apply(test!)]
fn a_database_that_publishes_every_table_takes_writes() {
    let (world, server) = (World::new(), Server::new());
    let req = world.agent("req").env("BATONLOG_STORE", server.new_log());
    server.sql("CREATE PUBLICATION everything FOR ALL TABLES").unwrap();
    req.create("");
    assert_eq!(req.create("")["number"], 2);
}

#[apply(test!)]
fn a_role_keeps_its_rights_when_an_upgrade_adds_tables() {
    let (world, url) = (World::new(), shared().new_log());
    let req = world.agent("req").env("BATONLOG_STORE", &url);
    req.create("");
    let schema = url.rsplit_once('=').unwrap().1;
    let grants = format!(
        "CREATE ROLE earlier LOGIN; GRANT USAGE ON SCHEMA {schema} TO earlier; \
         GRANT ALL ON ALL TABLES IN SCHEMA {schema} TO earlier"
    );
    shared().sql(&grants).unwrap();
    req.create("--to-agent wrk --to-agent bob");
    let bob = world.agent("bob").env("BATONLOG_STORE", url.replace("baton@", "earlier@"));
    assert_eq!(bob.json("task next")["number"], 2);
}
