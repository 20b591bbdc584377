//! Commits that wait for a synchronous standby which never answers.

use std::net::TcpListener;

use crate::support::{postgres_server::Server, *};

only!(Postgres, because = "these tests are about PostgreSQL itself");

#[apply(test!)]
fn a_repeat_is_not_answered_until_the_standby_has_the_first_attempt() {
    let (world, server) = (World::new(), Server::new());
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "postgres://baton@{},127.0.0.1:{}/postgres?connect_timeout=1",
        silent.local_addr().unwrap(),
        server.port
    );
    let req = world.agent("req").env("BATONLOG_STORE", url);
    req.create("--to-agent req");
    server.require_an_absent_standby();
    for _ in 0..2 {
        let claim = req.spawn("--json task claim 1 --key k");
        let give_up =
            "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
        eventually("it waits for the standby", || server.sql(give_up).unwrap() == "t");
        assert_eq!(claim.finish().failed_with(1, "unreachable")["perhaps_written"], true);
    }
    assert_eq!(req.effects(1), "requested claimed");
}

#[apply(test!)]
fn an_apply_that_may_have_been_recorded_keeps_its_files() {
    let (world, server) = (World::new(), Server::new());
    let (req, wrk) = world.checkouts("echo one > a.txt");
    let [req, wrk] = [req, wrk].map(|shell| {
        shell.env("BATONLOG_STORE", format!("postgres://baton@127.0.0.1:{}/postgres", server.port))
    });
    req.create("");
    wrk.sh("echo two > a.txt; batonlog task submit 1");
    server.require_an_absent_standby();
    let apply = req.spawn("--json task apply 1 --commit");
    let cut_off =
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    eventually("it commits", || server.sql(cut_off).unwrap() == "t");
    assert_has(
        &apply.finish().failed_with(1, "unreachable")["error"],
        "the patch is in this checkout",
    );
    assert_eq!(
        (req.state(1), req.sh("git show HEAD:a.txt; git status --short")),
        ("applied".into(), "two".into())
    );
}
