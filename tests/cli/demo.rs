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
