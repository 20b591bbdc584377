//! A timeout holds while the store is locked or frozen. Without it these commands would wait for minutes,
//! which is far past a test's deadline.

use crate::support::{
    hub::{Hub, token},
    postgres_server::Server,
    *,
};

#[apply(test!)]
fn a_timeout_holds_behind_an_import_that_has_stalled() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--to-agent other");
    let export = req.ok("export");
    let mut import = world.unnamed().spawn("import -");
    let without_trailer = export.trim_end().rsplit_once('\n').unwrap().0;
    let stdin = import.child.stdin.as_mut().unwrap();
    std::io::Write::write_all(stdin, format!("{without_trailer}\n").as_bytes()).unwrap();
    eventually("the import holds the lock", || {
        wrk.run("task next --timeout 100ms").code == Some(1)
    });
    assert!(import.child.try_wait().unwrap().is_none());
    wrk.run("inbox --timeout 100ms").exits(2);
}

#[apply(test!)]
#[only(Postgres, because = "it freezes a PostgreSQL server")]
#[needs(Ps)]
fn on_a_frozen_server_every_wait_ends_and_the_hub_is_unhealthy() {
    struct Thaw<'a>(&'a Server);
    impl Drop for Thaw<'_> {
        fn drop(&mut self) {
            self.0.signal("CONT");
        }
    }
    let (world, server) = (World::new(), Server::new());
    let owner = world.agent("owner").env("BATONLOG_STORE", server.new_log());
    owner.create("");
    let (token, hub) = (token(&owner, "remote", "agent"), Hub::start(&owner, ""));
    let health = || hub.send("GET /healthz", "", &[], b"").status().as_u16();
    let shells = [owner.env("BATONLOG_AGENT", "direct"), hub.client(&owner, &token)];
    let lines = ["task next", "inbox", "watch", "task wait 1", "event wait --type none"];
    let start = |shell: &Shell| lines.map(|line| shell.spawn(&format!("{line} --timeout 4s")));
    let mut waiters = Vec::from_iter(shells.iter().flat_map(start));
    eventually("they wait", || owner.ok("agents").contains("direct"));

    server.signal("STOP");
    let thaw = Thaw(&server);
    waiters.extend(shells.iter().flat_map(start));
    assert_eq!(health(), 503);
    // Without the limit, a connection would give up only after 20 seconds of silence.
    let frozen_at = std::time::Instant::now();
    for waiter in waiters {
        assert!(matches!(waiter.finish().code, Some(1 | 2)));
    }
    assert!(frozen_at.elapsed().as_secs() < 15);
    drop(thaw);
    eventually("the hub is healthy", || health() == 200);
}
