//! A lander that is killed leaves the log and the branch in a state that the next one settles.

use super::fixture::*;
use crate::support::*;

/// Starts a lander that a hook can kill, with `kill -9 $(cat ~/pid)`.
fn doomed_lander(req: &Shell, options: &str) {
    req.spawn_sh(&format!("echo $$ > ~/pid; exec batonlog land {options}")).finish();
}

#[apply(test!)]
fn a_kill_between_the_push_and_the_record_lands_the_batch_once() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "agent = 'lander'");
    (1..=2).for_each(|task| deliver(&req, &wrk, "", &format!("echo {task} >> src/{task}")));
    req.create("--needs 2");
    remote_hook(&req, "post-receive", "kill -9 $(cat ~/pid)");
    doomed_lander(&req, "--lease 1h");
    let remote = req.cd("../remote.git");
    assert_eq!(
        (commits(&remote, "main"), req.state(1), req.state(3)),
        (3, "ready".into(), "waiting".into())
    );

    req.sh("rm ../remote.git/hooks/post-receive; git clone -q ../remote.git ../box");
    let tip = remote.sh("git rev-parse main");
    req.cd("../box").sh("echo later > src/1; git commit -qam later; git push -q");
    assert_eq!(
        land(&world.agent("lander").cd("box"), "--accept-from req", 0),
        "1 landed, 2 landed"
    );
    assert_eq!((commits(&remote, "main"), runs(&req)), (4, 1));
    assert_eq!(row(&req.json("task get 3"), "state base_commit"), format!("open {tip}"));
}

#[apply(test!)]
fn a_kill_before_the_push_is_released_when_its_lease_ends() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "agent = 'lander'");
    deliver(&req, &wrk, "", "echo 1 >> src/1");
    remote_hook(&req, "pre-receive", "kill -9 $(cat ~/pid); exit 1");
    doomed_lander(&req, "--lease 1s");
    req.sh("rm ../remote.git/hooks/pre-receive");
    assert_eq!(land(&world.as_agent("lander", &req), "--accept-from req", 0), "1 landed");
    assert_has(req.effects(1), "landing landing_released judged landing applied");
    assert_eq!(commits(&req, "origin/main"), 2);
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn an_abandoned_landing_shows_as_stuck_and_can_be_overridden() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "");
    deliver(&req, &wrk, "", "echo 1 >> src/1");
    remote_hook(&req, "pre-receive", "kill -9 $(cat ~/pid); exit 1");
    doomed_lander(&req, "--lease 5m");
    req.fails("task cancel 1 --force", 3, "wrong_state");
    req.fails("task edit 1 --check false", 3, "wrong_state");
    let later = req.minutes_later(6);
    assert_eq!(row(&status(&later, 1), "reason stuck"), "landing true");
    assert_has(later.fails("task cancel 1", 3, "wrong_state"), "batonlog land");
    later.ok("task cancel 1 --force");
}

#[apply(test!)]
fn a_push_that_arrives_after_its_landing_was_released_is_still_recorded() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "");
    deliver(&req, &wrk, "", "echo 1 >> src/b");
    remote_hook(&req, "pre-receive", "exit 1");
    land(&req, "", 3);
    let commit = text(&detail(&req, 1, "landing")["commit"]);
    req.sh(&format!("rm ../remote.git/hooks/pre-receive; git merge -q {commit}; echo 2 > src/b; git commit -qam later; git push -q origin main"));
    assert_eq!(land(&req, "", 0), "1 landed");
    assert_eq!(req.json("task get 1")["applied_commit"], commit);
}

/// Each lander gets one run of git further than the last before it is killed, until one finishes.
#[apply(test!)]
#[only(Sqlite | Postgres, because = "it starts a hundred landers, and a hub adds no step to them")]
fn a_lander_that_is_killed_at_every_run_of_git_still_gets_there() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    for edit in ["echo 1 > src/b", "echo BAD > src/2", "echo 3 > src/b", "echo 4 > src/4"] {
        deliver(&req, &wrk, "", edit);
    }
    let git = req.sh("mkdir ../bin; command -v git");
    let count = r#"echo >> ~/calls; test $(wc -l < ~/calls) -ne $(cat ~/limit) || { GIT "$@"; kill -9 $(cat ~/pid); exit; }"#;
    req.write(
        "../bin/git",
        format!("#!/bin/sh\n{}\nexec {git} \"$@\"\n", count.replace("GIT", &git)),
    );
    req.sh("chmod +x ../bin/git");
    let (mut limit, mut kills, mut events) = (1, 0, world.events().len());
    loop {
        let script = format!(
            ": > ~/calls; echo {limit} > ~/limit; echo $$ > ~/pid; PATH=~/../bin:$PATH exec batonlog land --lease 100ms"
        );
        if req.spawn_sh(&script).finish().code.is_some() {
            break;
        }
        req.sh("! git grep BAD main -- src");
        // After a step that the log has, the next lander's work is new from its first runs of git on.
        let now = world
            .events()
            .iter()
            .filter(|it| {
                ["applied", "retried"].contains(&it["effect"].as_str().unwrap_or_default())
            })
            .count();
        (limit, kills, events) = (if now == events { limit + 1 } else { 1 }, kills + 1, now);
        assert!(kills < 1000, "the landers get nowhere");
    }
    assert!(kills > 50, "only {kills} kills");
    let states =
        [1, 2, 3, 4].map(|task| row(&req.json(&format!("task get {task}")), "state round"));
    assert_eq!(states, ["applied 0", "open 1", "open 0", "applied 0"]);
    assert_eq!((commits(&req, "main"), req.sh("git status --porcelain")), (3, String::new()));
    req.ok("verify --git");
}
