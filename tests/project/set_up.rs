//! Set-up and `.worktreeinclude`.

use super::fixture::{NO_SANDBOX, assert_passes, deliver, project, run_check, work};
use crate::{
    checkout::delivery::{patched_paths, warnings},
    support::*,
};

#[apply(test!)]
fn set_up_prepares_every_kind_of_worktree_and_what_it_makes_is_no_change() {
    let world = World::new();
    let setup = "mkdir deps; echo x > deps/tool.js; echo x > generated; echo x > notes.local; echo 2 > lock; rm batonlog.toml";
    let (req, wrk) = project(&world, &format!("[worktree]\nsetup = '{setup}'"));
    req.create("");
    let run = &work(
        &world,
        &req,
        "",
        "cp deps/tool.js src/a; git stash -qu; git stash pop; git add -A; git commit -qm all",
    )["run"];
    assert_eq!(
        (patched_paths(&req, 1), row(run, "outcome changes_in_log")),
        ("src/a".into(), "delivered true".into())
    );

    req.create("");
    let beside = wrk.cd(text(&wrk.json("task checkout 2")["path"]));
    beside.sh("cp deps/tool.js src/a; echo edited >> generated");
    assert_eq!(warnings(&beside.json("task submit 2")), "");
    assert_eq!(patched_paths(&req, 2), "generated src/a");
    assert_passes(&req, &wrk, "test -f deps/tool.js");
}

#[apply(test!)]
fn a_set_up_that_fails_blames_no_task() {
    let world = World::new();
    let (req, wrk) = project(&world, "[worktree]\nsetup = 'echo no registry; exit 7'");
    deliver(&req, &wrk, "true", "echo new > src/a");
    let said = req.run("task verify 1").exits(1).stdout;
    assert!(said.contains("could not be run") && !said.contains("task retry"), "{said}");
    let finding = &req.json("task get 1")["criteria"][0]["verdict"];
    assert_eq!(row(finding, "status exit_code"), "UNKNOWN -");
    assert_has(req.ok(&format!("artifact get {}", text(&finding["output"]))), "no registry");
    req.run("task apply 1 --verify").exits(1);
    req.fails("task apply 1", 3, "criteria_not_met");
    world.agent("stranger").fails("task verdict 1 --pass AC1", 3, "criteria_not_met");
    req.ok("task verdict 1 --pass AC1");

    req.create("");
    assert_has(&work(&world, &req, "", "touch ~/ran")["error"], "no registry");
    assert_eq!(row(&req.json("task get 2"), "state attempt"), "open 0");
    assert_eq!(req.sh("ls ~; git worktree list | wc -l").trim(), "1");
    let made = wrk.run("--json task checkout 2").exits(1).json();
    assert_has(warnings(&made), "exited 7");
    assert_eq!(wrk.cd(text(&made["path"])).read("src/a"), "old\n");
}

#[apply(test!)]
fn a_command_that_is_not_found_points_to_set_up_and_not_to_a_retry() {
    let world = World::new();
    let (req, wrk) = world.checkouts("mkdir src; echo old > src/a");
    let finding = run_check(&req, &wrk, "no-such-mocha");
    assert_eq!(row(&finding, "status exit_code sandbox"), "FAIL 127 none");
    for line in ["task verify 1", "task status 1", "task apply 1"] {
        let output = req.run(line);
        let said = output.stdout + &output.stderr;
        assert!(
            said.contains("[worktree] setup") && !said.contains("task retry"),
            "{line}: {said}"
        );
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about files")]
fn included_files_reach_a_worker_and_a_check_only_if_they_are_kept() {
    let world = World::new();
    let (req, wrk) = project(&world, &format!("[worktree]\nkeep = ['kept.local']\n{NO_SANDBOX}"));
    req.sh(r"printf '\357\273\277.env\r\n# a comment\r\n*.local\r\n!skipped.local\r\nuntracked\r\n' > .worktreeinclude
        for name in .env kept.local src/deep.local skipped.local untracked; do echo $name > $name; done; chmod 600 .env");
    assert_passes(&req, &wrk, "test -f kept.local && ! test -e .env");
    req.write("kept.local", "changed");
    assert_passes(&req, &wrk, "grep changed kept.local");
    let list = "git status --short --ignored | xargs > ~/seen; ls -l .env | cut -c1-10 >> ~/seen; echo new > src/a";
    for step in ["true", "rm batonlog.toml"] {
        req.sh(step);
        req.create("");
        let report = work(&world, &req, "", list);
        assert_eq!(req.sh("cat ~/seen"), "!! .env !! kept.local !! src/deep.local\n-rw-------");
        assert_eq!(
            (&report["run"]["changes_in_log"], warnings(&report)),
            (&true.into(), "".into())
        );
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about files")]
fn an_included_file_is_never_written_through_a_deliverys_link() {
    let world = World::new();
    let (req, wrk) = project(&world, &format!("[worktree]\nkeep = ['*.local']\n{NO_SANDBOX}"));
    req.sh("echo '*.local' > .worktreeinclude; mkdir conf ~/outside; echo x > conf/a.local");
    deliver(&req, &wrk, "test -L conf", "ln -s ~/outside conf; git add conf");
    assert_eq!(req.sh("batonlog task verify 1 >&2; ls ~/outside"), "");
}
