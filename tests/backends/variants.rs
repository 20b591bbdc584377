//! Each variant of a test really uses the backend in its name.

use crate::support::*;

#[apply(test!)]
fn agents_reach_the_log_through_the_variants_backend() {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    let store = req.sh("echo $BATONLOG_STORE");
    assert_eq!(store.starts_with("http://127.0.0.1:"), world.backend.uses_hub(), "{store}");
    assert_eq!(world.store.join("batonlog.sqlite3").exists(), !world.backend.uses_postgres());
    assert_eq!(world.unnamed().state(1), "open");
}

#[apply(test!)]
#[only(HubOnSqlite | HubOnPostgres, because = "only a hub has roles")]
fn an_agent_is_no_admin_unless_the_test_asks() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.fails("task cancel 1 --force", 1, "forbidden");
    world.as_admin(&wrk).ok("task cancel 1 --force");
    wrk.fails("rebuild", 1, "forbidden");
}
