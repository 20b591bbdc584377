//! Idempotency keys.

use crate::support::*;

#[apply(test!)]
fn every_write_can_be_repeated_under_its_key() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    wrk.write("a", "new\n");
    let steps = [
        (&req, "task create --to-agent wrk --goal g --done d"),
        (&wrk, "task next"),
        (&wrk, "task release 1"),
        (&wrk, "task claim 1"),
        (&wrk, "task renew 1"),
        (&wrk, "task reply 1 --status ready --note n"),
        (&req, "task reject 1"),
        (&req, "task retry 1"),
        (&wrk, "task submit 1"),
        (&req, "task apply 1 --commit"),
        (&req, "task archive 1"),
        (&req, "event append --type t --stream s --room r --metadata '{\"a\":1}'"),
        (&req, "artifact put --kind note --content c"),
    ];
    for (number, (shell, line)) in steps.into_iter().enumerate() {
        let first = shell.json(&format!("{line} --key k{number}"));
        let events = world.events();
        let again = shell.json(&format!("--key k{number} {line}"));
        assert!(first.get("replayed").is_none() && again["replayed"] == true, "{line}");
        assert_eq!((&again["id"], world.events()), (&first["id"], events), "{line}");
    }
    req.fails("task apply 1 --key k9", 1, "key_reused");
    // A repeat is compared only by what the caller gave, so a new HEAD or a new diff does not matter.
    assert_eq!(req.json(&format!("{} --key k0", steps[0].1))["replayed"], true);
    wrk.sh("git checkout -q a");
    assert_eq!(wrk.json("task submit 1 --key k8")["replayed"], true);
}

#[apply(test!)]
fn a_key_belongs_to_one_agent_and_one_request() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--key k");
    req.fails(
        "task create --to-agent wrk --goal other --done 'It is done' --key k",
        1,
        "key_reused",
    );
    req.fails("task cancel 1 --key k", 1, "key_reused");
    assert_eq!(wrk.create("--key k")["number"], 2);

    req.fails("task claim 1 --key refused", 3, "wrong_agent");
    assert_eq!(req.create("--key refused")["number"], 3);
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn a_replayed_claim_that_was_lost_is_refused() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let request = text(&req.create("")["task"]["id"]);
    req.create("");
    let claims = [
        format!("event ack {request} --status claimed --key a"),
        "task claim 2 --key b".to_owned(),
    ];
    claims.iter().for_each(|claim| drop(wrk.ok(claim)));
    for claim in claims {
        wrk.minutes_later(61).fails(&claim, 3, "stale_claim");
    }
}
