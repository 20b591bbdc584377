//! Hubs, networks and databases that fail. Nothing is lost, and nothing is written twice.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    thread,
};

use super::load::under_load;
use crate::support::{
    hub::{Hub, token},
    postgres_server::{Server, lasting_port},
    stand_in::{await_pids, stand_in},
    *,
};

only!(Sqlite | Postgres, because = "these tests start their own hubs");

#[apply(test!)]
fn claims_that_race_through_two_hubs_have_one_winner() {
    let world = World::new();
    let owner = world.agent("owner");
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

#[apply(test!)]
fn a_hub_that_is_killed_under_load_loses_and_repeats_nothing() {
    let world = World::new();
    let owner = world.agent("owner");
    let (token, listen) = (token(&owner, "wrk", "agent"), format!("--listen {}", lasting_port()));
    let mut hub = Hub::start(&owner, &listen);
    under_load(&hub.client(&owner, &token), |progress| {
        for _ in 0..3 {
            hub.running.child.kill().and_then(|()| hub.running.child.wait()).unwrap();
            hub = Hub::start(&owner, &listen);
            progress();
        }
    });
}

#[apply(test!)]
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

#[apply(test!)]
#[only(Postgres, because = "it needs a PostgreSQL standby")]
#[needs(Ps)]
fn a_failover_to_a_synchronous_standby_loses_and_repeats_nothing() {
    let (world, primary) = (World::new(), Server::new());
    let standby = primary.synchronous_standby();
    // The standby comes first, so that the client has to skip it.
    let both =
        format!("postgres://baton@127.0.0.1:{},127.0.0.1:{}/postgres", standby.port, primary.port);
    let owner = world.agent("owner").env("BATONLOG_STORE", both);
    let (token, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let health = || hub.send("GET /healthz", "", &[], b"").status().as_u16();
    let direct = owner.spawn("task next --wait --agent patient");
    eventually("it waits", || owner.ok("agents").contains("patient"));
    under_load(&hub.client(&owner, &token), |progress| {
        primary.kill();
        eventually("the hub reports that it is unhealthy", || health() == 503);
        assert_eq!(standby.sql("SELECT pg_promote()").unwrap(), "t");
        progress();
    });
    eventually("the hub is healthy", || health() == 200);
    owner.create("--to-agent patient");
    direct.finish().exits(0);
}

#[apply(test!)]
#[only(Sqlite, because = "it takes 12 seconds, and the outage is the same on both databases")]
fn an_unattended_worker_outlasts_a_restart_of_its_hub() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    let (token, listen) = (token(&req, "wrk", "agent"), format!("--listen {}", lasting_port()));
    let hub = Hub::start(&req, &listen);
    let script = "touch ~/pids; until [ -e ~/go ]; do sleep 0.05; done; echo two > a.txt";
    let _worker = hub
        .client(&wrk, &token)
        .spawn(&format!("work --repo . --accept-from req {}", stand_in(script)));
    req.create("");
    await_pids(&world);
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
