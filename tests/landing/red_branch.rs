//! When the branch or the machine is at fault, no task is.

use super::fixture::*;
use crate::support::*;

#[apply(test!)]
fn on_a_red_tip_nobody_is_sent_back_each_is_tried_once_and_a_fix_lets_them_all_land() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    req.sh("echo BAD > src/b; git commit -qam red");
    (1..=2).for_each(|task| deliver(&req, &wrk, "", &format!("echo {task} > src/{task}")));
    assert_eq!(land(&req, "", 3), "1 waiting branch_failing, 2 waiting branch_failing");
    let waiting = status(&req, 1);
    assert_eq!(row(&waiting, "state reason stuck round"), "ready branch_failing true 0");
    assert_has(&waiting["explanation"], "main fails a check by itself");
    let (before, events) = (runs(&req), world.events().len());
    land(&req, "", 3);
    assert_eq!(
        (runs(&req), world.events().len()),
        (before + 1, events),
        "only the bare tip is tried again"
    );

    deliver(&req, &wrk, "", "echo good > src/b");
    assert_eq!(land(&req, "", 0), "1 landed, 2 landed, 3 landed");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the branch")]
fn a_follower_notices_a_persons_fix() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    req.sh("echo BAD > src/b; git commit -qam red");
    deliver(&req, &wrk, "", "echo 1 > src/1");
    let mut lander = req.spawn("--json land --follow 1");
    {
        let mut outcomes = lander.lines();
        assert_eq!(outcomes.next().unwrap()["reason"], "branch_failing");
        req.sh("echo good > src/b; git commit -qam green");
        assert_eq!(outcomes.next().unwrap()["outcome"], "landed");
    }
    lander.finish().exits(0);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the checks")]
fn a_check_whose_command_is_missing_lands_nothing() {
    let world = World::new();
    let (req, wrk) = shop(&world, "[[check]]\nrun = 'no-such-test-runner'");
    deliver(&req, &wrk, "", "echo 1 > src/1");
    assert_eq!((land(&req, "", 3), commits(&req, "main")), ("1 waiting branch_failing".into(), 1));
    assert_has(&status(&req, 1)["explanation"], "exited 127");
}

#[apply(test!)]
fn a_set_up_that_fails_is_the_deliverys_fault_only_if_it_works_on_the_bare_tip() {
    let world = World::new();
    let (req, wrk) = shop(&world, "[worktree]\nsetup = 'test ! -f ~/offline && ! grep BAD src/b'");
    deliver(&req, &wrk, "--check true", "echo 1 > src/1");
    deliver(&req, &wrk, "--check true", "echo BAD lockfile > src/b");
    req.sh("touch ~/offline");
    assert_eq!(land(&req, "", 3), "1 waiting check_not_run, 2 waiting check_not_run");
    assert_has(&status(&req, 2)["explanation"], "set-up 'test ! -f");
    req.sh("rm ~/offline");
    assert_eq!(land(&req, "", 3), "1 landed, 2 sent_back check_failed");
    work(&wrk, "echo good > src/b");
    assert_has(req.read("../home/brief"), "BAD lockfile");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the checks")]
fn the_projects_checks_run_on_a_task_that_was_created_without_them_and_are_the_checkouts() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    deliver(&req, &wrk, "", "echo BAD thing > src/1");
    req.write("batonlog.toml", format!("{CHECK}\n[sandbox]\nmode = 'off'"));
    assert_eq!(land(&req, "", 3), "1 sent_back check_failed");
    assert_has(&status(&req, 1)["explanation"], "a check of the project");
    assert_has(req.ok("task get 1"), "src/1:BAD thing");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the checks")]
fn a_machine_that_breaks_after_a_landing_costs_no_task_a_round() {
    let world = World::new();
    let (req, wrk) = shop(
        &world,
        "[[check]]\nrun = 'test ! -f ~/down'\n[land]\nbatch = 1\nnotify = 'touch ~/down'",
    );
    (1..=2).for_each(|task| deliver(&req, &wrk, "", &format!("echo {task} > src/{task}")));
    assert_eq!(land(&req, "", 3), "1 landed, 2 waiting branch_failing");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the checks")]
fn what_one_tasks_checks_have_built_neither_helps_nor_harms_anothers() {
    let world = World::new();
    let (req, wrk) = shop(
        &world,
        "[worktree]\nsetup = 'touch tool'\n[[check]]\nrun = 'test ! -f src/3 || test -f out/x'",
    );
    for task in 1..=3 {
        deliver(
            &req,
            &wrk,
            &format!(
                "--check 'mkdir out; touch out/x # {task}' --check 'test -f tool && mkdir out/y # {task}'"
            ),
            &format!("echo {task} > src/{task}"),
        );
    }
    assert_eq!(land(&req, "", 3), "1 landed, 2 landed, 3 sent_back check_failed");
}
