//! Hubs, networks and databases that fail. Nothing is lost, and nothing is written twice.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread,
};

use serde_json::Value;

use crate::{
    harness::*,
    hub_process::*,
    postgres_server::{self, Server},
    races::race,
};

const APPEND: &str = "--json event append --type note --stream s --room r --body";

/// Has six writers and a follower use `client` while `disrupt` runs. It is given a way to wait for
/// more writes to succeed.
fn under_load(client: &Shell, disrupt: impl FnOnce(&dyn Fn())) {
    struct Ender<'a>(&'a AtomicBool);
    impl Drop for Ender<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    let mut follower = client.spawn("watch --all --follow --from-start --json");
    let (batches, successes, is_over) =
        (follower.lines(), AtomicUsize::new(0), AtomicBool::new(false));
    let mut followed = batches
        .flat_map(|batch| batch["events"].as_array().unwrap_or_else(|| panic!("{batch}")).clone())
        .peekable();
    let write = |writer: usize| {
        let mut written = Vec::new();
        for body in (0..).map(|n| format!("{writer}-{n}")).take_while(|_| !is_over.load(SeqCst)) {
            let output = client.run(&format!("{APPEND} {body}"));
            if output.code == Some(0) {
                written.push(body);
                successes.fetch_add(1, SeqCst);
            } else {
                assert_eq!(output.failed_with(1, "unreachable").get("perhaps_written"), None);
            }
        }
        written
    };
    let mut acknowledged: Vec<_> = thread::scope(|scope| {
        let (ender, writers) = (
            Ender(&is_over),
            Vec::from_iter((0..6).map(|writer| scope.spawn(move || write(writer)))),
        );
        let progress = || {
            let wanted = successes.load(SeqCst) + 30;
            eventually("writes succeed", || successes.load(SeqCst) >= wanted);
        };
        followed.peek();
        progress();
        disrupt(&progress);
        drop(ender);
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    let events = client.json("event list --limit 10000")["events"].as_array().unwrap().clone();
    assert_eq!(followed.take(events.len()).collect::<Vec<Value>>(), events);
    let mut stored: Vec<_> = events.iter().map(|event| text(&event["body"])).collect();
    stored.sort();
    acknowledged.sort();
    assert_eq!(stored, acknowledged);
    assert_eq!(client.json("verify")["ok"], true);
}

/// The owners of a store of each kind that can be had here.
fn owners(world: &World) -> Vec<Shell> {
    let owner = world.agent("owner");
    let postgres = postgres_server::is_installed()
        .then(|| owner.env("BATONLOG_STORE", postgres_server::shared().new_log()));
    [owner].into_iter().chain(postgres).collect()
}

#[test]
fn claims_that_race_through_two_hubs_have_one_winner() {
    let world = World::new();
    for owner in owners(&world) {
        let tokens = Vec::from_iter((0..8).map(|n| token(&owner, &format!("w{n}"), "agent")));
        let hubs = [Hub::start(&owner, ""), Hub::start(&owner, "")];
        for task in 1..=6 {
            owner.create("--to-agent '*'");
            let claim = |(n, token): (usize, &String)| {
                (hubs[n % 2].client(&owner, token), format!("task claim {task}"))
            };
            let (winners, losers): (Vec<_>, Vec<_>) = race(tokens.iter().enumerate().map(claim))
                .into_iter()
                .partition(|it| it.code == Some(0));
            assert_eq!(winners.len(), 1);
            for loser in losers {
                assert_eq!(
                    loser.failed_with(3, "already_claimed")["holder"],
                    winners[0].json()["holder"]
                );
            }
        }
    }
}

#[test]
fn a_hub_that_is_killed_under_load_loses_and_repeats_nothing() {
    let world = World::new();
    for owner in owners(&world) {
        let (token, listen) =
            (token(&owner, "wrk", "agent"), format!("--listen {}", lasting_port()));
        let mut hub = Hub::start(&owner, &listen);
        under_load(&hub.client(&owner, &token), |progress| {
            for _ in 0..3 {
                hub.running.child.kill().and_then(|()| hub.running.child.wait()).unwrap();
                hub = Hub::start(&owner, &listen);
                progress();
            }
        });
    }
}

#[test]
fn a_reply_that_is_lost_on_the_way_is_asked_for_again() {
    let world = World::new();
    let owner = world.agent("owner");
    let (token, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let wrk = hub
        .client(&owner, &token)
        .env("BATONLOG_STORE", format!("http://{}", proxy.local_addr().unwrap()))
        .env("BATONLOG_AGENT", "wrk");
    owner.create("");
    let target = hub.url[7..].to_owned();
    // Two of every three connections are cut once the hub has begun to answer.
    let proxy = thread::spawn(move || {
        for (number, client) in proxy.incoming().take(6).enumerate() {
            let (mut client, mut hub) = (client.unwrap(), TcpStream::connect(&target).unwrap());
            let (mut from_client, mut to_hub) =
                (client.try_clone().unwrap(), hub.try_clone().unwrap());
            thread::spawn(move || {
                std::io::copy(&mut from_client, &mut to_hub)
                    .and_then(|_| to_hub.shutdown(Shutdown::Both))
            });
            let mut start = [0; 12];
            hub.read_exact(&mut start).unwrap();
            assert_eq!(&start, b"HTTP/1.1 200");
            if number % 3 != 0 {
                client.write_all(&start).unwrap();
            }
            if number % 3 == 2 {
                let _ = std::io::copy(&mut hub, &mut client);
            }
            let _ = client.shutdown(Shutdown::Both);
        }
    });
    let claimed = wrk.json("task claim 1");
    assert_eq!((text(&claimed["holder"]), claimed.get("replayed")), ("wrk".into(), None));
    wrk.ok("task reply 1 --status ready --note Done");
    proxy.join().unwrap();
    assert_eq!(owner.effects(1), "requested claimed delivered");
}

#[test]
fn a_failover_to_a_synchronous_standby_loses_and_repeats_nothing() {
    if !postgres_server::is_installed() {
        return;
    }
    let (world, primary) = (World::new(), Server::new());
    let standby = primary.synchronous_standby();
    // The standby comes first, so that it has to be passed over.
    let both =
        format!("postgres://baton@127.0.0.1:{},127.0.0.1:{}/postgres", standby.port, primary.port);
    let owner = world.agent("owner").env("BATONLOG_STORE", both);
    let (token, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let health = || hub.send("GET /healthz", "", &[], b"").status().as_u16();
    let direct = owner.spawn("task next --wait --agent patient");
    eventually("it waits", || owner.ok("agents").contains("patient"));
    under_load(&hub.client(&owner, &token), |progress| {
        primary.kill();
        eventually("the hub says that it is unwell", || health() == 503);
        assert_eq!(standby.sql("SELECT pg_promote()").unwrap(), "t");
        progress();
    });
    eventually("the hub is well", || health() == 200);
    owner.create("--to-agent patient");
    direct.finish().exits(0);
}

#[test]
fn an_unattended_worker_outlasts_a_restart_of_its_hub() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    let (token, listen) = (token(&req, "wrk", "agent"), format!("--listen {}", lasting_port()));
    let hub = Hub::start(&req, &listen);
    let script = "touch ~/pids; until [ -e ~/go ]; do sleep 0.05; done; echo two > a.txt";
    let _worker = hub
        .client(&wrk, &token)
        .spawn(&format!("work --repo . --accept-from req {}", crate::launch::stand_in(script)));
    req.create("");
    crate::launch::await_pids(&world);
    drop(hub);
    req.sh("touch ~/go");
    req.create("");
    // The hub stays away for longer than any one request waits for it.
    thread::sleep(std::time::Duration::from_secs(12));
    let _hub = Hub::start(&req, &listen);
    assert_eq!(
        [1, 2].map(|task| row(
            &req.json(&format!("task wait {task} --state ready")),
            "state attempt"
        )),
        ["ready 1"; 2]
    );
}

#[test]
fn a_repeat_is_not_answered_until_the_standby_has_the_first_attempt() {
    if !postgres_server::is_installed() {
        return;
    }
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

#[test]
fn an_apply_that_may_have_been_recorded_keeps_its_files() {
    if !postgres_server::is_installed() {
        return;
    }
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
