//! Many processes at once.

use std::{collections::BTreeSet, thread};

use crate::support::*;

#[apply(test!)]
fn of_sixteen_claims_one_wins_and_the_rest_are_told_who() {
    let world = World::new();
    let req = world.agent("req");
    for round in 0..16 {
        let (one_name, through_ack) = (round % 2 == 0, round % 4 < 2);
        let task = req.create("--to-agent '*'");
        let line = match through_ack {
            true => format!("event ack {} --status claimed", text(&task["task"]["id"])),
            false => format!("task claim {}", task["number"]),
        };
        let outputs =
            race((0..16).map(|n| {
                (world.agent(&format!("w{}", if one_name { 0 } else { n })), line.clone())
            }));
        let (winners, losers): (Vec<_>, Vec<_>) =
            outputs.into_iter().partition(|output| output.code == Some(0));
        assert_eq!(winners.len(), 1, "round {round}");
        let winner = winners[0].json()[if through_ack { "from_agent" } else { "holder" }].clone();
        for loser in losers {
            assert_eq!(loser.failed_with(3, "already_claimed")["holder"], winner);
        }
        assert_eq!(req.effects(round + 1), "requested claimed");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn twelve_processes_that_race_to_create_the_store_all_succeed() {
    for _ in 0..5 {
        let world = World::new();
        let outputs = race((0..12).map(|n| {
            (world.agent(&format!("a{n}")), "task create --to-agent w --goal g --done d".into())
        }));
        assert_eq!(
            outputs.iter().filter(|output| output.stderr.contains("Created the store")).count(),
            1
        );
        let numbers: BTreeSet<_> = outputs
            .into_iter()
            .map(|output| output.exits(0).json()["number"].as_u64().unwrap())
            .collect();
        assert_eq!(numbers, (1..=12).collect());
        assert_eq!(row(&world.agent("a").json("verify"), "ok events"), "true 12");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it chooses its own store")]
fn a_send_that_races_a_first_watch_is_never_missed() {
    let world = World::new();
    for round in 0..60 {
        // The first rounds also race to create a store.
        let store = world.root.join(format!("store{}", round.min(10)));
        let agent = |name: &str| world.agent(name).env("BATONLOG_STORE", &store);
        let send = match round % 2 {
            0 => format!("task create --to-agent w{round} --goal g --done d"),
            _ => format!("event append --type note --stream s --room r --to-agent w{round}"),
        };
        let mut racers =
            vec![(agent(&format!("w{round}")), "watch".to_owned()), (agent("req"), send)];
        racers.rotate_left(round / 2 % 2);
        let outputs = race(racers).into_iter().map(|output| output.exits(0).json());
        let seen: Vec<_> = outputs.filter_map(|output| output.get("events").cloned()).collect();
        assert_eq!(column(&seen[0], "to_agent"), format!("w{round}"));
    }
}

#[apply(test!)]
fn a_follower_beside_eight_writers_sees_every_event_once_in_order() {
    let world = World::new();
    let mut follower = world.agent("reader").spawn("watch --follow --json --limit 7");
    let batches = follower.lines();
    world.await_listening("reader", true);
    thread::scope(|scope| {
        for writer in (0..8).map(|n| world.agent(&format!("w{n}"))) {
            scope.spawn(move || {
                for _ in 0..25 {
                    writer.ok("event append --type note --stream s --room r --to-agent reader");
                }
            });
        }
    });
    world.agent("w").ok("event append --type last --stream s --room r --to-agent reader");
    let seen: Vec<_> =
        batches.flat_map(|batch| batch["events"].as_array().unwrap().clone()).take(201).collect();
    assert_eq!(seen, world.events());
    assert!(seen.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    assert!(seen.is_sorted_by_key(|event| text(&event["created_at"])));
}

#[apply(test!)]
fn racing_repeats_of_one_key_append_once() {
    let world = World::new();
    let outputs = race((0..8).map(|_| {
        (world.agent("req"), "task create --to-agent w --goal g --done d --key k".into())
    }));
    let replies: Vec<_> = outputs.into_iter().map(|output| output.exits(0).json()).collect();
    assert_eq!(replies.iter().filter(|reply| reply["replayed"] == true).count(), 7);
    assert_eq!(world.events().len(), 1);
}
