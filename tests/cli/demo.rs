//! `demo`.

use crate::support::*;

only!(Sqlite, because = "the demo makes its own store");

#[apply(test!)]
fn the_demo_carries_out_a_hand_off_and_leaves_its_store() {
    let world = World::new();
    let user = world.agent("someone");
    user.sh("git config --global commit.gpgSign true");
    let shown = user.ok("demo");
    for command in ["watch", "task create", "task claim", "task submit", "task apply"] {
        assert_has(&shown, &format!("$ batonlog {command}"));
    }
    assert_has(user.sh(shown.rsplit_once("Next: ").unwrap().1), "applied");
    assert!(!world.store.exists());
}

#[apply(test!)]
fn the_demo_of_a_fleet_lands_its_plan_through_each_setback() {
    needs_unix("git");
    let world = World::new();
    let user = world.agent("someone");
    let shown = user.ok("demo --fleet");
    for part in [
        "$ batonlog run plan.md",
        "stand-in",
        "conflict",
        "one fails",
        "failed it",
        "cannot go on for now",
        "5 of 5 tasks landed",
    ] {
        assert_has(&shown, part);
    }
    assert_eq!(user.sh(shown.rsplit_once("Next: ").unwrap().1).matches("applied").count(), 5);
    assert_eq!(user.sh("ls -A ~"), ".gitconfig");
}
