//! What is particular to a log in PostgreSQL.

use std::{
    fs,
    io::{self, Write},
};

use crate::{
    harness::*,
    hub_process::{Hub, lasting_port, token},
    postgres_server::{Server, is_installed, path_of, shared, write_certificate},
};

#[test]
fn a_log_moves_either_way_with_the_same_head() {
    if !is_installed() {
        return;
    }
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create("--criterion Tidy");
    req.run_with("event append --type t --stream s --room r --body-file - --metadata '{\"z\": 1.50, \"a\": 2}'", "nul \0 and 日本".as_bytes()).exits(0);
    wrk.sh(r"batonlog task claim 1; printf '\377\000' > b.bin; batonlog task submit 1; batonlog result save r --content secret");
    wrk.ok(&format!("redact {} --note leaked", text(&world.events()[4]["id"])));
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

#[test]
fn the_database_refuses_to_change_the_log_and_verify_finds_what_is_forced() {
    if !is_installed() {
        return;
    }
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

#[test]
fn a_password_is_never_printed_and_tls_is_checked_when_asked() {
    if !is_installed() {
        return;
    }
    let (world, server) = (World::new(), shared());
    server.sql("CREATE ROLE locked LOGIN PASSWORD 's3cret/@?x'; CREATE SCHEMA barred; CREATE SCHEMA own AUTHORIZATION locked").unwrap();
    write_certificate(&world.root.join("other.pem"), &world.root.join("other.key"));
    let (place, trusted) =
        (format!("localhost:{}/postgres?schema=own", server.port), server.dir.join("server.crt"));
    let create = "task create --to-agent a --goal g --done d";
    for (url, exit, said) in [
        (
            format!("locked:s3cret/@%3Fx@{place}&sslmode=require"),
            0,
            "--store 'postgres://locked@localhost",
        ),
        (
            format!(
                "locked@{place}&password=s3cret/@?x&sslmode=verify-full&sslrootcert={}",
                trusted.display()
            ),
            0,
            "verify-full",
        ),
        (
            format!("locked:s3cret%2F%40%3Fx@{place}&sslmode=verify-full&sslrootcert=other.pem"),
            1,
            "certificate",
        ),
        (format!("locked:s3cret-wrong@{place}"), 1, "password authentication failed"),
        (format!("locked:s3cret%2F%40%3Fx@{place}&schema=barred"), 1, "GRANT USAGE"),
        (format!("locked@{place}"), 1, "PGPASSWORD"),
        (format!("locked:a?s3cret=x@{place}"), 1, "cannot be read"),
        (
            format!("locked:s3cret@127.0.0.1:{}/postgres", lasting_port()),
            1,
            "Check that the server runs",
        ),
    ] {
        let shell = world.agent("req").env("BATONLOG_STORE", format!("postgres://{url}"));
        let outputs = [
            shell.run(create).exits(exit),
            shell.run("doctor"),
            shell.run("setup claude --dry-run"),
        ];
        let printed: String =
            outputs.iter().map(|output| format!("{}{}", output.stdout, output.stderr)).collect();
        assert!(printed.contains(said) && !printed.contains("s3cret"), "{url}: {printed}");
    }
    let pasted = format!("task get 1 --store postgres://locked@{place}");
    world
        .agent("req")
        .env("BATONLOG_STORE", format!("postgres://locked:s3cret%2F%40%3Fx@{place}"))
        .ok(&pasted);
    world
        .agent("req")
        .env("PGPASSWORD", "s3cret/@?x")
        .ok(&format!("task get 1 --store postgres://locked@{place}"));
}

#[test]
fn a_redaction_that_could_not_rewrite_the_tables_says_so() {
    if !is_installed() {
        return;
    }
    let (world, url) = (World::new(), shared().new_log());
    let req = world.agent("req").env("BATONLOG_STORE", &url);
    let redact = format!("redact {} --note leaked", text(&req.create("")["task"]["id"]));
    let schema = url.rsplit_once('=').unwrap().1;
    let grants = format!(
        "CREATE ROLE guest LOGIN; GRANT USAGE ON SCHEMA {schema} TO guest; GRANT ALL ON ALL TABLES IN SCHEMA {schema} TO guest"
    );
    shared().sql(&grants).unwrap();
    let error =
        req.env("BATONLOG_STORE", url.replace("baton@", "guest@")).fails(&redact, 1, "read_only");
    assert_has(&error["error"], "may still be in the store's files");
    req.ok(&redact);
}

#[test]
fn a_redaction_waits_for_a_writer_in_another_database() {
    if !is_installed() {
        return;
    }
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

#[test]
fn a_server_with_a_publication_and_a_version_1_certificate_works() {
    if !is_installed() {
        return;
    }
    let (world, server) = (World::new(), Server::new());
    let req =
        world.agent("req").env("BATONLOG_STORE", server.new_log().replace("disable", "require"));
    let made = req.cd(&server.dir).sh(
        "openssl req -new -key server.key -subj /CN=db | openssl x509 -req -key server.key -out server.crt
         openssl x509 -in server.crt -noout -text",
    );
    if !made.contains("Version: 1") {
        writeln!(
            io::stderr(),
            "LEFT OUT: a version 1 certificate, which this OpenSSL does not make"
        )
        .unwrap();
    }
    server.sql("CREATE PUBLICATION everything FOR ALL TABLES").unwrap();
    for version in ["TLSv1.2", "TLSv1.3"] {
        server.sql(&format!("ALTER SYSTEM SET ssl_max_protocol_version = '{version}'")).unwrap();
        server.sql("SELECT pg_reload_conf()").unwrap();
        let used = "SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        eventually("the server has reloaded", || server.sql(used).unwrap() == version);
        req.create("");
    }
}
