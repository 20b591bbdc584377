//! Landing through a remote, and fetching a task's base from one.

use super::fixture::*;
use crate::support::{stand_in::stand_in, *};

#[apply(test!)]
fn a_lander_in_another_clone_pushes_and_workers_fetch_the_new_base() {
    let world = World::new();
    let (req, _) = shop_with_remote(&world, "agent = 'lander'");
    req.sh("git clone -q ../remote.git ../box; git clone -q ../remote.git ../desk");
    let (lander, wrk) = (world.agent("lander").cd("box"), world.agent("wrk").cd("desk"));
    deliver(&req, &wrk, "", "echo 1 > src/1");
    req.create("--needs 1");
    assert_eq!(land(&lander, "--accept-from req", 0), "1 landed");
    work(&wrk, "cp src/1 src/2");
    lander.sh("echo mine > src/2");
    let landed = lander.run("land --accept-from req").exits(0);
    assert_has(landed.stderr, "the local main is behind origin");
    assert_eq!((commits(&req.cd("../remote.git"), "main"), commits(&lander, "main")), (3, 2));
    assert_eq!((lander.read("src/2"), commits(&req, "main")), ("mine\n".into(), 1));
}

#[apply(test!)]
fn a_refused_push_moves_nothing_and_blames_nobody() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "");
    deliver(&req, &wrk, "", "echo 1 > src/1");
    remote_hook(&req, "pre-receive", "echo 'main takes only pull requests'; exit 1");
    assert_eq!(land(&req, "", 3), "1 waiting branch_blocked");
    let blocked = status(&req, 1);
    assert_eq!(row(&blocked, "state round"), "ready 0");
    assert_has(&blocked["explanation"], "main takes only pull requests");
    assert_eq!((commits(&req, "main"), commits(&req, "origin/main")), (1, 1));

    req.sh("rm ../remote.git/hooks/pre-receive; mv ../remote.git ../away");
    assert_eq!(land(&req, "", 3), "1 waiting branch_blocked");
    req.sh("mv ../away ../remote.git");
    assert_eq!((land(&req, "", 0), commits(&req, "main")), ("1 landed".into(), 2));
}

#[apply(test!)]
fn a_remote_that_moves_meanwhile_is_never_overwritten() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "");
    req.sh("git clone -q ../remote.git ../theirs");
    let push =
        "cd ~/../theirs; test -f t || { touch t; git add t; git commit -qm theirs; git push -q; }";
    deliver(&req, &wrk, &format!("--check '{push}'"), "echo 1 > src/1");
    assert_eq!((land(&req, "", 0), runs(&req)), ("1 landed".into(), 2));
    assert_eq!(req.cd("../remote.git").sh("git log --format=%s main"), "Do it\ntheirs\nbase");
    assert_has(req.effects(1), "landing landing_released judged landing applied");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_branch_that_the_remote_lacks_is_made_there() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "");
    req.sh("git switch -qc night");
    deliver(&req, &wrk, "", "echo 1 > src/1");
    assert_eq!(
        (land(&req, "", 0), commits(&req.cd("../remote.git"), "night")),
        ("1 landed".into(), 2)
    );
}

#[apply(test!)]
fn a_task_is_frozen_while_it_is_pushed_and_a_slow_push_keeps_its_lease() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "");
    deliver(&req, &wrk, "", "echo 1 > src/1");
    remote_hook(&req, "pre-receive", "until test -f ~/go; do sleep 0.05; done");
    let lander = req.spawn("land --lease 1s");
    eventually("the lease is renewed", || req.effects(1).ends_with("landing landing"));
    assert_eq!(status(&req, 1)["reason"], "landing");
    wrk.sh("echo late > src/b; git diff > ../late.patch; git checkout -q src");
    assert_has(
        wrk.fails("task submit 1 --patch-file ../late.patch", 3, "wrong_state"),
        "Your patch is kept",
    );
    for verb in [
        "cancel 1",
        "retry 1",
        "reject 1",
        "accept 1",
        "apply 1",
        "verdict 1 --fail AC1",
        "edit 1 --priority 1",
    ] {
        assert_has(req.fails(&format!("task {verb}"), 3, "wrong_state"), "req is landing task 1");
    }
    req.sh("touch ~/go");
    lander.finish().exits(0);
    assert_eq!(req.state(1), "applied");
}

#[apply(test!)]
fn a_worker_that_cannot_get_a_base_says_so_once_and_fetches_only_if_asked() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo 1 > a");
    req.sh(
        "git clone -q --bare . ../remote.git; git remote add origin ../remote.git; git fetch -q",
    );
    wrk.sh("git remote set-url origin ../remote.git");
    req.sh("echo 2 > a; git commit -qam two");
    req.create("");
    let once = |options: &str| {
        format!("work --once --repo . --accept-from req {options} {}", stand_in("echo 3 > a"))
    };
    wrk.fails(&once(""), 3, "base_missing");
    wrk.fails(&once("--fetch"), 3, "base_missing");
    assert_eq!(column(&req.json("task history 1")["events"], "type"), "task.request task.obstacle");
    assert_eq!(row(&status(&req, 1), "state reason stuck attempt"), "open base_unavailable true 0");
    assert!(world.events().iter().all(|event| event["effect"] != "upgraded"));

    req.sh("git push -q origin main");
    wrk.fails(&once(""), 3, "base_missing");
    wrk.ok(&once("--fetch"));
    assert_eq!(status(&req, 1)["reason"], "awaiting_review");
}

#[apply(test!)]
fn a_task_on_an_unpushed_commit_draws_a_warning_and_can_be_moved_to_a_pushed_one() {
    let world = World::new();
    let (req, _) = shop_with_remote(&world, "");
    assert!(!req.create("")["warnings"].to_string().contains("pushed"));
    req.sh("echo 2 > src/b; git commit -qam two");
    assert_has(&req.create("")["warnings"], "has not been pushed to origin");
    assert_eq!(
        req.json("task retry 2 --rebase")["base_commit"],
        req.sh("git rev-parse origin/main")
    );
}

#[apply(test!)]
#[only(HubOnSqlite, because = "only a hub takes tokens")]
fn the_projects_lander_uses_the_token_that_the_project_file_names() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "agent = 'lander'\ntoken_file = '~/lander.token'");
    world.agent("lander").sh("echo $BATONLOG_TOKEN > ~/lander.token");
    deliver(&req, &wrk, "", "echo 1 > src/1");
    assert_eq!(land(&req, "--agent lander --accept-from req", 0), "1 landed");
    assert_eq!(req.json("task get 1")["landing"]["lander"], "lander");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_delivery_on_an_unpushed_commit_is_not_blamed_and_never_takes_that_commits_changes() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "");
    req.sh("echo private > src/wip; git add src; git commit -qm wip");
    deliver(&req, &wrk, "", "echo more >> src/wip");
    deliver(&req, &wrk, "--reviewer rev", "echo 2 >> src/wip");
    req.ok("task verdict 2 --fail AC2");
    assert_eq!(land(&req, "", 3), "1 waiting base_unavailable, 2 sent_back review_failed");
    assert_eq!(req.json("task get 2")["base_commit"], req.sh("git rev-parse main"));
    req.sh("git push -q origin main");
    assert_eq!(land(&req, "", 0), "1 landed");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_delivery_that_the_remote_refuses_does_not_hold_up_its_batch() {
    let world = World::new();
    let (req, wrk) = shop_with_remote(&world, "");
    (1..=2).for_each(|task| deliver(&req, &wrk, "", &format!("echo {task} > src/{task}")));
    remote_hook(&req, "pre-receive", "read old new ref; ! git cat-file -e $new:src/1");
    assert_eq!(land(&req, "", 3), "1 waiting branch_blocked, 2 landed");
}
