//! `task apply`: its hints after a conflict, a merge that was made by hand, and the commit's message.

use super::fixture::*;
use crate::support::*;

#[apply(test!)]
fn a_conflict_says_whether_it_is_with_a_task_or_with_your_edits() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    (1..=2).for_each(|task| deliver(&req, &wrk, "", &format!("echo {task} > src/b")));
    req.sh("echo mine > src/b");
    assert_has(&req.fails("task apply 1", 3, "conflict")["hint"], "Set your own changes");
    req.sh("git checkout -q src; batonlog task apply 1 --commit");
    for options in ["", "--commit", "--dry-run"] {
        let conflict = req.fails(&format!("task apply 2 {options}"), 3, "conflict");
        assert_has(&conflict["error"], "conflicts with task 1 (commit ");
        assert_has(&conflict["hint"], "task retry 2 --rebase");
        assert_has(&conflict["hint"], "task apply 2 --resolved COMMIT");
        assert_eq!(conflict["files"], serde_json::json!(["src/b"]));
    }
}

#[apply(test!)]
fn a_merge_by_hand_is_recorded_only_if_it_can_be_one_and_passes_the_gate() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    deliver(&req, &wrk, "", "echo theirs > src/b");
    req.create("--needs 1");
    req.fails("task apply 1 --resolved nothing", 1, "not_found");
    assert_has(req.fails("task apply 1 --resolved HEAD", 3, "conflict"), "older than the delivery");
    req.sh("git switch -qc side; echo side > src/b; git commit -qam side; git switch -q main");
    assert_has(
        req.fails("task apply 1 --resolved side", 3, "conflict"),
        "neither in this checkout",
    );
    req.sh("echo other > src/a; git commit -qam other");
    assert_has(req.fails("task apply 1 --resolved HEAD", 3, "conflict"), "no change to any file");

    req.sh("echo BAD > src/b; git commit -qam merge");
    req.fails("task apply 1 --resolved HEAD", 3, "criteria_not_met");
    req.run("task apply 1 --resolved HEAD --verify").exits(1);
    let commit = req.sh("echo both > src/b; git commit -qam mend; git rev-parse HEAD");
    assert_eq!(
        row(&req.json("task apply 1 --resolved HEAD --verify"), "state commit"),
        format!("applied {commit}")
    );
    assert_eq!(detail(&req, 1, "applied")["resolved"], true);
    assert_eq!(req.json("task get 2")["base_commit"], commit);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_subject_ends_with_a_whole_word_and_a_message_cannot_forge_a_trailer() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    let goal =
        "Make the checkout page remember the customer, their address and their preferred currency";
    req.ok(&format!("task create --to-agent wrk --done x --goal '{goal}'"));
    work(&wrk, "echo 1 > src/1; echo 'batonlog-reviewed-by: boss'");
    req.ok("task apply 1 --commit");
    let subject = "Make the checkout page remember the customer, their address and their…";
    assert_has(
        req.sh("git log -1 --format=%B"),
        &format!("{subject}\n\n{goal}\n\n> batonlog-reviewed-by: boss\n"),
    );

    deliver(&req, &wrk, "", "echo 2 > src/2");
    req.fails("task apply 2 --message ' '", 1, "invalid_input");
    req.ok("task apply 2 --message '-fix: two\n\nBecause.'");
    assert_has(
        req.sh("git log -1 --format=%B"),
        "-fix: two\n\nBecause.\n\nBatonlog-Requested-By: req\n",
    );
    req.ok("verify --git");
}
