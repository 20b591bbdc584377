//! Moving a local branch: the checkout that has it never loses an edit.

use super::fixture::*;
use crate::support::*;

#[apply(test!)]
fn edits_elsewhere_survive_and_one_in_the_way_blocks_only_its_delivery() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    deliver(&req, &wrk, "", "echo 1 > src/b");
    deliver(&req, &wrk, "", "echo 2 > src/2");
    req.sh("echo mine >> src/b; echo staged >> src/a; git add src/a; echo loose > notes");
    assert_eq!(land(&req, "", 3), "1 waiting branch_blocked, 2 landed");
    assert_eq!(req.sh("git status --porcelain"), "M  src/a\n M src/b\n?? notes");
    let blocked = status(&req, 1);
    assert_eq!(row(&blocked, "state round reason"), "ready 0 branch_blocked");
    assert_has(&blocked["explanation"], "has uncommitted work in src/b");
    req.sh("git checkout -q src/b");
    assert_eq!((land(&req, "", 0), req.read("src/b")), ("1 landed".into(), "1\n".into()));
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn nothing_of_the_users_is_overwritten_however_git_is_set_up() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    deliver(&req, &wrk, "", "echo 1 > src/b; echo 1 > src/new");
    req.sh(
        "git config merge.autoStash true; git config branch.main.mergeOptions '--squash --no-ff'",
    );
    for (before, after) in [
        ("echo mine > src/new", "rm src/new"),
        ("echo mine > src/new; echo new > .git/info/exclude", "rm src/new .git/info/exclude"),
        ("rm src/b", "git checkout -q src/b"),
        (
            "git update-index --assume-unchanged src/b; echo mine > src/b",
            "git update-index --no-assume-unchanged src/b; git checkout -q src/b",
        ),
        (
            "GIT_SEQUENCE_EDITOR='sed -i.old s/pick/edit/' git rebase -qi --root",
            "git rebase --abort",
        ),
    ] {
        req.sh(before);
        let files = req.files(false);
        assert_eq!(land(&req, "--branch main", 3), "1 waiting branch_blocked", "{before}");
        assert!(files == req.files(false) && commits(&req, "main") == 1, "{before}");
        req.sh(after);
    }
    assert_eq!((land(&req, "", 0), commits(&req, "main")), ("1 landed".into(), 2));
    assert_eq!(req.sh("git status --porcelain"), "");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_branch_that_another_worktree_has_is_moved_there() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    deliver(&req, &wrk, "", "echo 1 > src/1");
    req.sh("git switch -qc side; git worktree add -q ../other main");
    assert_eq!(land(&req, "--branch main", 0), "1 landed");
    assert_eq!(
        req.sh("ls src | xargs; cd ../other; ls src | xargs; git status --porcelain"),
        "a b\n1 a b"
    );
}

#[apply(test!)]
fn a_branch_that_moves_during_the_checks_is_checked_again() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    let commit =
        "cd ~/../shop; test -f src/mine || { touch src/mine; git add src; git commit -qm mine; }";
    deliver(&req, &wrk, &format!("--check '{commit}'"), "echo 1 > src/1");
    assert_eq!((land(&req, "", 0), runs(&req)), ("1 landed".into(), 2));
    assert_eq!(req.sh("git log --format=%s"), "Do it\nmine\nbase");
    assert_eq!(detail(&req, 1, "applied")["checked_tree"], req.sh("git rev-parse main^{tree}"));
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_branch_that_never_stands_still_is_given_up_on() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    deliver(
        &req,
        &wrk,
        "--check 'cd ~/../shop; echo more >> src/b; git commit -qam more'",
        "echo 1 > src/1",
    );
    assert_eq!(land(&req, "", 3), "1 waiting branch_blocked");
    assert_has(&status(&req, 1)["explanation"], "moved during every run");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_task_waits_while_the_branch_lacks_what_it_needs() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    deliver(&req, &wrk, "", "echo 1 > src/1");
    req.create("--needs 1 --check true");
    req.ok("task apply 1");
    work(&wrk, "cp src/1 src/2");
    assert_eq!(land(&req, "", 3), "2 waiting branch_blocked");
    req.sh("git add src; git commit -qm one");
    assert_eq!(land(&req, "", 0), "2 landed");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_dependant_waits_if_the_branch_has_lost_its_need() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    deliver(&req, &wrk, "", "echo 1 > src/1");
    req.create("--needs 1");
    land(&req, "", 0);
    work(&wrk, "echo 2 > src/2");
    req.sh("git commit -q --amend -m reworded; git tag amended; git reset -q --hard HEAD~");
    assert_eq!(land(&req, "", 3), "2 waiting branch_blocked");
    req.sh("git reset -q --hard amended; echo mine > src/2");
    assert_eq!(land(&req, "", 3), "2 waiting branch_blocked");
    assert_has(&status(&req, 2)["explanation"], "uncommitted work in src/2");
    req.sh("rm src/2");
    assert_eq!(land(&req, "", 0), "2 landed");
}
