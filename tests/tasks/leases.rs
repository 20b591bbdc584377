//! A task comes back when its lease expires, and late work is still accepted or kept.

use crate::support::*;

#[apply(test!)]
fn a_killed_holders_task_comes_back_with_only_the_requester_watching() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    let mut holder = wrk.spawn_sh("batonlog task claim 1 --lease 1s --json; read never");
    let claimed = holder.lines().next().unwrap();
    drop(holder);

    let expiry = &req.json("watch --type task.reply")["events"][0];
    assert_eq!(row(expiry, "from_agent status effect"), "batonlog open expired");
    assert!(text(&expiry["created_at"]) >= text(&claimed["lease_expires_at"]));
    assert_eq!(wrk.json("watch")["events"][0]["effect"], "opened");
    let again = wrk.json("task claim 1");
    assert_eq!(again["attempt"], 2);
    assert_has(&again["notes"][0]["body"], "wrk was silent");
    assert_eq!(req.effects(1), "requested claimed expired opened claimed");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn a_read_shows_an_overdue_lease_and_the_next_write_records_it_even_if_refused() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--max-attempts 1");
    wrk.ok("task claim 1 --lease 10m");
    assert_eq!(req.minutes_later(9).json("task get 1")["lease_expired"], false);
    let req = req.minutes_later(11);
    assert_eq!(row(&req.json("task get 1"), "state lease_expired"), "claimed true");
    assert_has(&req.json("inbox")["warnings"], "has expired");
    assert_eq!(req.effects(1), "requested claimed");

    req.fails("task accept 1", 3, "wrong_state");
    assert_eq!((&*req.effects(1), &*req.inbox()), ("requested claimed expired", "decide 1"));
    wrk.fails("task claim 1", 3, "wrong_state");
    req.ok("task retry 1");
    assert_eq!(wrk.json("task claim 1")["attempt"], 1);
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn renewals_and_messages_extend_a_lease_and_releasing_gives_the_attempt_back() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.ok("task claim 1 --lease 10m");
    let expired_at =
        |minutes| req.minutes_later(minutes).json("task get 1")["lease_expired"] == true;
    wrk.minutes_later(8).ok("task renew 1");
    assert!(!expired_at(17) && expired_at(19));
    wrk.minutes_later(16).ok("task reply 1 --note 'Halfway'");
    req.minutes_later(20).ok("task reply 1 --note 'Good'");
    assert!(!expired_at(25) && expired_at(27));
    wrk.minutes_later(24).ok("task renew 1 --lease 2h");
    assert!(!expired_at(140));
    assert_eq!(
        row(&wrk.minutes_later(25).json("task release 1"), "state attempt holder claim"),
        "open 0 - -"
    );
    assert_eq!(column(&req.json("inbox")["messages"], "effect"), "- released");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn a_laptop_that_slept_past_its_lease_still_delivers() {
    for options in ["", "--max-attempts 1"] {
        let world = World::new();
        let (req, wrk) = world.checkouts("echo old > a");
        req.create(options);
        let claim = text(&wrk.json("task claim 1")["claim"]);
        wrk.write("a", "new\n");
        let delivered = wrk.minutes_later(600).json(&format!("task submit 1 --claim {claim}"));
        assert_eq!(row(&delivered, "state holder attempt"), "ready wrk 1");
        assert_has(req.effects(1), "expired");
        req.ok("task apply 1");
        assert_eq!(req.read("a"), "new\n");
    }
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn a_stale_process_under_the_holders_name_is_fenced_off_and_its_patch_kept() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    let stale = wrk.env("BATONLOG_CLAIM", text(&wrk.json("task claim 1")["claim"]));
    let fresh = wrk.minutes_later(61).json("task claim 1");
    for line in ["task renew 1", "task release 1", "task reply 1 --status failed --note n"] {
        stale.fails(line, 3, "stale_claim");
    }
    for look in ["task get 1", "task history 1", "task status 1", "inbox"] {
        assert_has(stale.ok(look), "--claim YOUR_CLAIM");
    }
    stale.write("a", "stale\n");
    let refusal = stale.fails("task submit 1", 3, "stale_claim");
    assert_has(&refusal["error"], &text(&refusal["artifact_id"]));
    req.sh(&format!("batonlog artifact get {} | git apply", text(&refusal["artifact_id"])));
    assert_eq!(req.read("a"), "stale\n");
    assert_eq!(
        row(&req.json("task get 1"), "state claim patch"),
        format!("claimed {} -", text(&fresh["claim"]))
    );
}

#[apply(test!)]
#[only(Sqlite, because = "it starts over 600 processes, and the other races cover each backend")]
fn delivery_racing_expiry_has_exactly_one_outcome() {
    let world = World::new();
    let (req, wrk, rival) = (world.agent("req"), world.agent("wrk"), world.agent("rival"));
    let mut outcomes = std::collections::BTreeSet::new();
    for number in 1..=200 {
        req.create("--to-agent '*'");
        // The deadline falls before, between and after the two racers.
        wrk.ok(&format!("task claim {number} --lease {}ms", 1 << (number / 2 % 12)));
        let mut racers = vec![
            (wrk.clone(), format!("task reply {number} --status ready --note done")),
            (rival.clone(), format!("task claim {number}")),
        ];
        racers.rotate_left(number as usize % 2);
        let mut codes: Vec<_> = race(racers).iter().map(|output| output.code.unwrap()).collect();
        codes.rotate_left(number as usize % 2);
        outcomes.insert((codes, req.effects(number)));
    }
    let in_time = (vec![0, 3], "requested claimed delivered".to_owned());
    let late = (vec![0, 3], "requested claimed expired opened delivered".to_owned());
    let too_late = (vec![3, 0], "requested claimed expired opened claimed".to_owned());
    assert!(
        outcomes.len() > 1 && outcomes.is_subset(&[in_time, late, too_late].into()),
        "{outcomes:?}"
    );
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn a_clock_that_steps_backwards_breaks_neither_order_nor_leases() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.ok("task claim 1");
    let yesterday = -24 * 60;
    req.minutes_later(yesterday).create("");
    wrk.minutes_later(yesterday).ok("task claim 2 --lease 10m");
    let states_at = |minutes| {
        req.minutes_later(yesterday + minutes).ok("event append --type tick --stream s --room r");
        [req.state(1), req.state(2)]
    };
    assert_eq!(
        [states_at(9), states_at(11), states_at(61)],
        [["claimed"; 2], ["claimed", "open"], ["open"; 2]]
    );
    assert!(world.events().is_sorted_by_key(|event| text(&event["created_at"])));
    req.ok("verify");

    // A waiter wakes at the deadline, although the log's timestamps are ahead of the clock.
    wrk.minutes_later(yesterday + 62).ok("task claim 1 --lease 200ms");
    req.minutes_later(yesterday + 62).ok("task wait 1 --state open");
}

#[apply(test!)]
fn cancelling_rejecting_and_retrying_each_wake_a_filtered_watch() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let watch = "watch --type task.request --type task.reply --type patch.ready --json";
    req.create("");
    wrk.ok(watch);
    wrk.ok("task reply 1 --status ready --note done");
    for (verb, status) in [("reject", "failed"), ("retry", "open"), ("cancel", "cancelled")] {
        let watcher = wrk.spawn(watch);
        world.await_listening("wrk", true);
        req.ok(&format!("task {verb} 1"));
        assert_eq!(column(&watcher.finish().exits(0).json()["events"], "status"), status);
    }
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn task_wait_returns_when_the_holders_lease_expires() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.ok("task claim 1 --lease 100ms");
    assert_has(req.ok("task wait 1"), "wrk was silent");
    req.run("task wait 1 --timeout 10ms").exits(2);
    assert_eq!(column(&wrk.json("watch --type task.request")["events"], "seq"), "1");

    wrk.ok("task claim 1");
    req.minutes_later(61).fails("task apply 1", 3, "wrong_state");
    assert_eq!(req.state(1), "open");
}
