//! A log behind PgBouncer in transaction mode, where no session of the server is a client's own.

use crate::support::{
    hub::{Hub, token},
    pgbouncer::Pooler,
    postgres_server::{Server, path_of, shared},
    *,
};

only!(Postgres, because = "these tests are about PostgreSQL itself");

#[apply(test!)]
#[needs(PgBouncer)]
fn two_logs_that_share_the_sessions_keep_their_own_tasks() {
    let (world, pooler) = (World::new(), Pooler::new(shared(), 3));
    let logs = ["shop", "blog"].map(|name| {
        (name, world.agent(name).env("BATONLOG_STORE", pooler.url(&shared().new_log())))
    });
    let create = |(name, shell): &(&str, Shell)| {
        (shell.clone(), format!("task create --to-agent wrk --goal {name} --done d"))
    };
    for output in race(logs.iter().cycle().take(40).map(create)) {
        output.exits(0);
    }
    for (name, shell) in &logs {
        assert_eq!(column(&shell.json("task list")["tasks"], "goal"), [*name; 20].join(" "));
        assert_eq!(row(&shell.json("verify"), "ok events"), "true 20");
    }
}

#[apply(test!)]
#[needs(PgBouncer)]
fn every_kind_of_work_succeeds_and_leaves_nothing_in_the_session() {
    let (world, server) = (World::new(), Server::new());
    let pooler = Pooler::new(&server, 1);
    let req = world.agent("req").env("BATONLOG_STORE", pooler.url(&server.new_log()));
    let (admin, hub) = (token(&req, "ops", "admin"), Hub::start(&req, ""));
    let waiters = [req.env("BATONLOG_AGENT", "wrk"), hub.client(&req, &admin)]
        .map(|shell| shell.spawn("task next --wait"));
    let listening = || column(&req.json("agents")["agents"], "listening");
    eventually("both are listening", || listening() == "true true");
    let id = text(&req.create("")["task"]["id"]);
    req.create("--to-agent ops");
    waiters.into_iter().for_each(|waiter| drop(waiter.finish().exits(0)));
    eventually("neither is listening", || !listening().contains("true"));
    req.fails("task claim 1", 3, "wrong_agent");
    for line in [&*format!("redact {id} --note leaked"), "rebuild", "verify", "doctor", "export"] {
        req.ok(line);
    }
    drop(hub);

    let left = "SELECT current_setting('search_path'), current_setting('enable_seqscan'), \
                (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_listening_channels()), \
                (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')";
    let psql =
        format!("{} -XAt -h 127.0.0.1 -p {} -U baton", path_of("psql").display(), pooler.port);
    assert_eq!(
        req.sh(&format!("{psql} postgres -c \"{left}\"")).trim(),
        r#""$user", public|on|0|0|0"#
    );
}

#[apply(test!)]
#[needs(PgBouncer)]
fn a_url_that_wrongly_claims_its_own_session_blames_the_pooler_and_not_the_store() {
    let (world, pooler) = (World::new(), Pooler::new(shared(), 1));
    let url = pooler.url(&shared().new_log()) + "&pool_mode=session";
    let req = world.agent("req").env("BATONLOG_STORE", url);
    let failure = (0..5)
        .map(|_| req.run("--json artifact put --kind note --content x"))
        .find(|it| it.code != Some(0));
    assert_has(&failure.unwrap().failed_with(1, "storage")["hint"], "pooler");
}

/// With a session of its own, a waiter uses `LISTEN`, and so need not wait for its next poll.
#[apply(test!)]
fn a_direct_connection_is_recognised_with_and_without_tls() {
    let (world, server) = (World::new(), Server::new());
    server.sql("ALTER DATABASE postgres SET log_statement = 'all'").unwrap();
    for mode in ["disable", "require"] {
        let url = server.new_log().replace("disable", mode);
        world.agent("wrk").env("BATONLOG_STORE", &url).run("inbox --timeout 1ms").exits(2);
        let log = std::fs::read_to_string(server.dir.join("log")).unwrap();
        assert_has(log, &format!("LISTEN \"{}\"", url.rsplit_once('=').unwrap().1));
    }
}
