//! Batches, halving, and whom the queue blames.

use super::fixture::*;
use crate::support::*;

#[apply(test!)]
fn a_batch_is_checked_once_and_lands_as_one_commit_each_on_exactly_the_checked_tree() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    let own = "--check 'git rev-parse HEAD^{tree} >> ~/trees'";
    (1..=3).for_each(|task| deliver(&req, &wrk, own, &format!("echo {task} > src/{task}")));
    req.create("--needs 1 --needs 3");

    assert_eq!(land(&req, "", 0), "1 landed, 2 landed, 3 landed");
    let (tip, tree) = (req.sh("git rev-parse main"), req.sh("git rev-parse main^{tree}"));
    assert_eq!(
        (runs(&req), req.sh("cat ~/trees"), req.sh("git status --porcelain")),
        (1, tree.clone(), String::new())
    );
    for (task, name) in [(1, "main~2"), (2, "main~1"), (3, "main")] {
        let expected =
            req.sh(&format!("git rev-parse {name} {name}^{{tree}} main^{{tree}} | xargs"));
        assert_eq!(row(&detail(&req, task, "applied"), "commit tree checked_tree"), expected);
        assert_eq!(req.effects(task), "requested claimed delivered judged landing applied");
        req.ok(&format!("task validate {task}"));
    }
    assert_eq!(row(&req.json("task get 4"), "state base_commit"), format!("open {tip}"));
    assert_eq!(land(&req, "", 2), "");
    req.ok("verify --git");
}

#[apply(test!)]
fn one_bad_delivery_is_sent_back_with_its_output_and_the_others_land() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    for task in 1..=5 {
        deliver(
            &req,
            &wrk,
            "",
            &format!("echo {} > src/{task}", if task == 3 { "BAD luck" } else { "fine" }),
        );
    }
    assert_eq!(
        land(&req, "", 3),
        "1 landed, 2 landed, 3 sent_back check_failed, 4 landed, 5 landed"
    );
    assert!(runs(&req) <= 6, "{} runs", runs(&req));
    assert_eq!(req.effects(4), "requested claimed delivered judged landing applied");
    let sent_back = status(&req, 3);
    assert_eq!(row(&sent_back, "state round attempt"), "open 1 0");
    assert_has(&sent_back["explanation"], "it fails AC1: 'echo run");
    assert_has(&sent_back["explanation"], "merged with task 2 (commit");

    work(&wrk, "grep BAD src/3 && test -f src/2 && echo good > src/3");
    assert_has(req.read("../home/brief"), "src/3:BAD luck");
    assert_eq!((land(&req, "", 0), req.read("src/3")), ("3 landed".into(), "good\n".into()));
}

#[apply(test!)]
fn a_conflict_with_a_landed_task_costs_no_round_and_comes_back_to_be_resolved() {
    let world = World::new();
    let (req, wrk) = shop(&world, &format!("{CHECK}\n[land]\nrounds = 0"));
    deliver(&req, &wrk, "", "echo one > src/b");
    deliver(&req, &wrk, "", "echo two > src/b; echo more > src/new");
    assert_eq!(land(&req, "", 3), "1 landed, 2 sent_back conflict");
    let (sent_back, tip) = (status(&req, 2), req.sh("git rev-parse main"));
    assert_eq!(row(&sent_back, "state round base_commit"), format!("open 0 {tip}"));
    assert_has(
        &sent_back["explanation"],
        &format!("It conflicts with task 1 (commit {tip:.12}) in src/b."),
    );
    assert_eq!(sent_back["sent_back"]["files"], serde_json::json!(["src/b"]));

    let line = format!(
        "--json work --once --repo . --accept-from req {}",
        stand_in::stand_in("echo Done.")
    );
    assert_has(&wrk.run(&line).exits(1).json()["run"]["reason"], "conflict markers to: src/b");
    work(&wrk, "grep '^<<<<<<< ' src/b && echo both > src/b");
    assert_has(req.read("../home/brief"), "a side deleted:\n    src/b\n");
    assert_eq!(land(&req, "", 0), "2 landed");
    assert_eq!(req.sh("cat src/b src/new"), "both\nmore");
}

#[apply(test!)]
fn a_conflict_with_a_persons_commit_costs_a_round_and_past_the_last_the_task_fails() {
    let world = World::new();
    let (req, wrk) = shop(&world, &format!("{CHECK}\n[land]\nrounds = 1\nagent = 'lander'"));
    let lander = world.as_agent("lander", &req);
    deliver(&req, &wrk, "", "echo one > src/b");
    let commit = req.sh("echo mine > src/b; git commit -qam mine; git rev-parse HEAD");
    assert_eq!(land(&lander, "--accept-from req", 3), "1 sent_back conflict");
    assert_has(
        &status(&req, 1)["explanation"],
        &format!("conflicts with commit {commit:.12} in src/b"),
    );
    work(&wrk, "echo BAD > src/b");
    assert_eq!(land(&lander, "--accept-from req", 3), "1 failed rounds_exhausted");
    assert_eq!(row(&status(&req, 1), "state reason stuck round"), "failed rounds_exhausted true 1");
    assert_eq!(req.inbox(), "decide 1");

    wrk.sh("echo late > src/b; git diff > ../late.patch; git checkout -q src");
    wrk.fails("task submit 1 --patch-file ../late.patch", 3, "wrong_state");
    lander.fails("task retry 1", 3, "wrong_agent");
    assert_eq!(row(&req.json("task retry 1 --rebase"), "state round"), "open 0");
    work(&wrk, "grep BAD src/b && echo good > src/b");
    assert_eq!(land(&lander, "--accept-from req", 0), "1 landed");
}

#[apply(test!)]
fn a_delivery_that_breaks_an_earlier_ones_check_is_blamed_and_must_pass_that_check_next_time() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    deliver(&req, &wrk, "--check 'echo looking for b; test -f src/b'", "echo uses b > src/1");
    deliver(&req, &wrk, "--check true", "rm src/b");
    assert_eq!(land(&req, "", 3), "1 landed, 2 sent_back broke_other_task");
    assert_has(&status(&req, 2)["explanation"], "it fails a check of task 1: 'echo looking");
    work(&wrk, "true");
    assert_has(req.read("../home/brief"), "\n    looking for b\n");
    assert_eq!(land(&req, "", 3), "2 sent_back broke_other_task");
    // The person removes the file too, so the other task's check says nothing against this one.
    work(&wrk, "echo 2 > src/2");
    req.sh("git rm -q src/b; git commit -qm gone");
    assert_eq!(land(&req, "", 0), "2 landed");
}

#[apply(test!)]
fn only_reviewed_work_lands_and_a_failed_review_goes_back_with_its_reason() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    let rev = world.as_agent("rev", &req);
    deliver(&req, &wrk, "--reviewer rev", "echo 1 > src/1");
    assert_eq!((land(&req, "", 2), runs(&req)), (String::new(), 0));
    assert_eq!(land(&req, "1", 3), "1 waiting awaiting_review");
    rev.ok("task verdict 1 --fail AC2 --note 'It has no test'");
    assert_eq!(land(&req, "", 3), "1 sent_back review_failed");
    work(&wrk, "test -f src/1 && echo test > src/1.test");
    assert_has(req.read("../home/brief"), "It has no test");
    rev.ok("task verdict 1 --pass AC2");
    assert_eq!(land(&req, "", 0), "1 landed");
    let trailers = req.sh("git log -1 --format='%(trailers:only)' | head -3");
    assert_eq!(
        trailers,
        "Batonlog-Requested-By: req\nBatonlog-Written-By: wrk\nBatonlog-Reviewed-By: rev"
    );
}

#[apply(test!)]
fn a_failing_check_is_run_again_before_any_review_and_nobody_elses_pass_is_trusted() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    let rev = world.as_agent("rev", &req);
    deliver(&req, &wrk, "--reviewer rev", "echo BAD > src/1");
    deliver(&req, &wrk, "--reviewer rev --check 'test -f src/later'", "echo 2 > src/2");
    deliver(&req, &wrk, "", "echo BAD > src/3");
    rev.run("task verify 1").exits(1);
    rev.run("task verify 2").exits(1);
    rev.ok("task verdict 3 --pass AC1");
    assert_eq!(rev.inbox(), "");
    req.sh("touch src/later; git add src; git commit -qm later");
    assert_eq!(land(&req, "", 3), "1 sent_back check_failed, 2 checked, 3 sent_back check_failed");
    assert_eq!((rev.inbox(), land(&req, "", 2)), ("review 2".into(), String::new()));
    rev.ok("task verdict 2 --pass AC3");
    assert_eq!(land(&req, "", 0), "2 landed");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the checks")]
fn a_flaky_checks_every_run_is_recorded_and_one_check_cannot_mend_the_files_for_the_next() {
    let world = World::new();
    let flaky = "[[check]]\nrun = 'test -f ~/failed || { touch ~/failed; exit 1; }'\nretries = 1";
    let (req, wrk) = shop(&world, &format!("{flaky}\n{CHECK}"));
    deliver(&req, &wrk, "", "echo 1 > src/1");
    assert_eq!(land(&req, "", 0), "1 landed");
    assert_eq!(req.effects(1), "requested claimed delivered judged judged landing applied");
    deliver(&req, &wrk, "--check 'echo good > src/2'", "echo BAD > src/2");
    assert_eq!(land(&req, "", 3), "2 sent_back check_failed");
}

#[apply(test!)]
fn following_lands_a_pipeline_as_it_is_delivered_and_ends_with_the_named_tasks() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    req.create("");
    req.create("--needs 1");
    req.create("--needs 2");
    let mut lander = req.spawn("--json land --follow 1 2 3");
    world.await_listening("req", true);
    {
        let mut outcomes = lander.lines();
        for task in 1..=3 {
            work(
                &wrk,
                &format!("test $(git rev-list --count HEAD) = {task}; echo {task} >> src/b"),
            );
            assert_eq!(row(&outcomes.next().unwrap(), "number outcome"), format!("{task} landed"));
        }
    }
    lander.finish().exits(0);
    assert_eq!(req.read("src/b"), "b\n1\n2\n3\n");
}

#[apply(test!)]
fn two_landers_land_each_task_once() {
    let world = World::new();
    let (req, wrk) = shop(&world, &format!("{CHECK}\n[land]\nbatch = 2\nagent = 'lander'"));
    (1..=5).for_each(|task| deliver(&req, &wrk, "", &format!("echo {task} >> src/{task}")));
    let landers = [
        (req.clone(), "land".to_owned()),
        (world.as_agent("lander", &req), "land --accept-from req".to_owned()),
    ];
    for ended in race(landers) {
        assert!([Some(0), Some(2)].contains(&ended.code), "{}{}", ended.stdout, ended.stderr);
    }
    assert_eq!((commits(&req, "main"), req.sh("git status --porcelain")), (6, String::new()));
    for task in 1..=5 {
        assert_eq!(req.effects(task).matches("applied").count(), 1);
        req.sh(&format!(
            "git merge-base --is-ancestor {} main",
            text(&detail(&req, task, "applied")["commit"])
        ));
    }
}

#[apply(test!)]
fn a_patch_that_the_branch_has_already_lands_with_no_commit() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    deliver(&req, &wrk, "", "echo same > src/b");
    req.sh("echo same > src/b; git commit -qam same");
    assert_eq!((land(&req, "", 0), commits(&req, "main"), runs(&req)), ("1 landed".into(), 2, 1));
}
