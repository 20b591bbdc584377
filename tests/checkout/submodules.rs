//! A patch carries the pointers of submodules, and none of their files.

use super::delivery::{left_out, patched_paths, warnings};
use crate::support::*;

only!(Sqlite, because = "these tests are about git");

const LIBRARY: &str = "git config --global protocol.file.allow always; git init -q ../lib
    for n in 1 2 3; do (cd ../lib; echo $n > code; git add code; git commit -qm $n); done";

/// Both checkouts have the submodule `lib` checked out, one commit behind its newest.
fn with_submodule(world: &World, options: &str) -> (Shell, Shell) {
    let setup = format!(
        "{LIBRARY}; echo 1 > a; mkdir dir; touch dir/x; git submodule -q add \"$PWD/../lib\"; git -C lib checkout -q HEAD~1"
    );
    let (req, wrk) = world.checkouts(&setup);
    wrk.sh("git submodule -q update --init");
    req.create(options);
    (req, wrk)
}

#[apply(test!)]
fn a_pointer_is_added_moved_or_removed_as_git_would() {
    let add = "git submodule -q add \"$PWD/../lib\"";
    for edit in [
        format!("{add} vendor/other"),
        "git -C lib checkout -q main".to_owned(),
        "git -C lib checkout -q HEAD~1; git commit -qam back".to_owned(),
        "git rm -q lib".to_owned(),
        "git mv lib moved".to_owned(),
        format!("git rm -qr dir; {add} dir"),
        format!("git rm -q a; {add} a"),
    ] {
        for commit in ["--commit", "--verify"] {
            let world = World::new();
            let (req, wrk) = with_submodule(&world, "--check true");
            let tree =
                wrk.sh(&format!("{edit}; batonlog task submit 1 >&2; git add -A; git write-tree"));
            req.ok("task verify 1");
            assert_has(warnings(&req.json(&format!("task apply 1 {commit}"))), "submodules");
            let result = match commit {
                "--commit" => "git diff --cached --quiet; git rev-parse HEAD^{tree}",
                _ => "git add .gitmodules; git write-tree",
            };
            assert_eq!(req.sh(result), tree, "{edit} {commit}");
            assert_eq!(
                req.sh("cat lib/code; git submodule -q update --init"),
                "2",
                "its checkout stays"
            );
        }
    }
}

#[apply(test!)]
fn a_submodule_can_become_a_directory_unless_it_is_checked_out() {
    let world = World::new();
    let (req, wrk) = with_submodule(&world, "");
    wrk.sh(
        "git rm -q lib; mkdir lib; echo copied | tee lib/code > lib/other; batonlog task submit 1",
    );
    assert_eq!(req.fails("task apply 1 --commit", 3, "conflict")["files"][0], "lib");
    assert_eq!(req.sh("git submodule -q deinit lib; batonlog task apply 1 --commit >&2; git status -s; cat lib/other"), "copied");
}

#[apply(test!)]
fn two_moves_apply_in_turn_without_an_update_between_them() {
    let world = World::new();
    let (req, wrk) = with_submodule(&world, "");
    wrk.sh("git -C lib checkout -q main; batonlog task submit 1");
    req.ok("task apply 1 --commit");
    req.create("");
    wrk.sh("git pull -q; git -C lib checkout -q HEAD~2; batonlog task submit 2");
    assert_eq!(
        req.sh("batonlog task apply 2 --commit >&2; git submodule -q update; cat lib/code"),
        "1"
    );
}

#[apply(test!)]
fn uncommitted_work_in_a_submodule_is_refused_until_it_is_excluded() {
    for edit in [
        "echo edited > lib/code",
        "touch lib/new",
        "git submodule -q deinit lib; mkdir lib/src; touch lib/src/new",
    ] {
        let world = World::new();
        let (_, wrk) = with_submodule(&world, "");
        wrk.sh(&format!("echo 2 > a; {edit}"));
        assert_has(
            &wrk.fails("task submit 1", 3, "unsupported_change")["error"],
            "inside a submodule: lib",
        );
        wrk.ok("task submit 1 --exclude lib");
        assert_eq!(patched_paths(&wrk, 1), "a");
    }
}

#[apply(test!)]
fn a_pointer_to_an_unpushed_commit_draws_a_warning() {
    let world = World::new();
    let (_, wrk) = with_submodule(&world, "");
    wrk.sh("git -C lib commit -q --allow-empty -m local; git -C lib tag v1");
    assert_has(warnings(&wrk.json("task submit 1")), "until you push them: lib");
}

#[apply(test!)]
fn a_submodule_that_was_not_updated_after_a_pull_is_not_moved_back() {
    let world = World::new();
    let (req, wrk) = with_submodule(&world, "");
    req.sh("git -C lib checkout -q main; git commit -qam newer");
    req.create("");
    wrk.sh("git pull -q; echo 2 > a");
    for (task, step) in [(1, "true"), (2, "true"), (1, "git commit -qam all"), (2, "true")] {
        wrk.sh(step);
        assert_eq!(left_out(&wrk.json(&format!("task submit {task}"))), "lib stale_submodule");
        assert_eq!(patched_paths(&wrk, task), "a");
    }
}

#[apply(test!)]
fn litter_in_a_submodule_is_not_work() {
    let world = World::new();
    let (_, wrk) = with_submodule(&world, "");
    wrk.sh("echo 2 > a; mkdir lib/__pycache__; touch lib/__pycache__/x lib/.DS_Store");
    assert_eq!(warnings(&wrk.json("task submit 1")), "");
    assert_eq!(patched_paths(&wrk, 1), "a");
}
