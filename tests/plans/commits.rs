//! From a commit back to its task.

use crate::support::*;

#[apply(test!)]
fn a_commit_names_its_task_whoever_made_it() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    for task in 1..=4 {
        req.create("");
        wrk.sh(&format!("git clean -qf; echo new > file{task}; batonlog task submit {task}"));
    }
    let number =
        |shell: &Shell, name: &str| shell.json(&format!("task get {name}"))["number"].take();
    assert_has(&req.fails("task get HEAD", 1, "not_found")["error"], "came from no task");
    req.fails("task trailers 1", 3, "wrong_state");

    let commit = text(&req.json("task apply 1 --commit")["commit"]);
    assert_eq!([number(&req, "HEAD"), number(&req.cd(".."), &commit[..12])], [1, 1]);
    let applied = req.ok("task apply 2");
    let commit = applied.lines().find(|line| line.starts_with("  git commit")).unwrap();
    req.sh(&format!("git add -A; {commit} -qm Mine"));
    assert_eq!([number(&req, "HEAD"), number(&req, "HEAD~1")], [2, 1]);

    req.sh("batonlog task apply 3; batonlog task apply 4; git add -A
        { echo Both; echo; batonlog task trailers 3 4; } | git commit -qF -");
    assert_eq!(
        req.fails("task get HEAD", 1, "ambiguous")["candidates"].as_array().unwrap().len(),
        2
    );
    assert_has(req.ok("verify --git"), "4 checkpoints");
    req.fails("task get no-such-thing", 1, "not_found");
}

#[apply(test!)]
fn your_own_commit_gets_the_credits_that_batonlogs_would() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("--reviewer rev --criterion Tidy");
    wrk.sh("echo new > a; batonlog task submit 1");
    world.as_agent("rev", &req).ok("task verdict 1 --pass AC1");
    let credits = "Batonlog-Requested-By: req\nBatonlog-Written-By: wrk\n\
                   Batonlog-Reviewed-By: rev\nBatonlog-Log: ";
    let applied = req.ok("task apply 1");
    let commit = applied.lines().find(|line| line.starts_with("  git commit")).unwrap();
    assert_has(req.sh(&format!("{commit} -qam Mine; git log -1 --format=%B")), credits);
    assert_has(req.ok("task trailers 1"), credits);
}
