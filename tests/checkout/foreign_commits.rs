//! A delivery holds the worker's changes, and none of the commits that it has pulled.

use super::delivery::{command_in, patched_paths, warnings};
use crate::support::{stand_in::stand_in, *};

const THEIR_COMMIT: &str =
    "echo theirs > theirs; sed -i.bak 1s/.*/theirs/ a; rm a.bak; git add -A; git commit -qm theirs";

/// Task 1 is open, and `main` has since got a commit that adds a file and edits the top of `a`.
fn main_has_moved(world: &World) -> (Shell, Shell) {
    let (req, wrk) = world.checkouts("seq 20 > a");
    req.create("");
    req.sh(THEIR_COMMIT);
    (req, wrk)
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn pulled_commits_stay_behind_however_they_were_pulled() {
    let commit = "echo mine >> a; git commit -qam mine";
    for work in [
        format!("{commit}; git pull -q --rebase"),
        format!("{commit}; git pull -q --no-rebase --no-edit"),
        "git pull -q; echo mine >> a".to_owned(),
        format!(
            "base=$(git rev-parse HEAD); {commit}; git pull -q --rebase; git reset -q --soft $base"
        ),
        format!("{commit}; git pull -q --squash --no-rebase; git commit -qm squashed"),
        format!("git switch -qc topic; {commit}; git fetch -q; git merge -q --no-edit origin/main"),
        format!(
            "git remote add upstream ../shop; git remote set-url origin .; {commit}; git pull -q --rebase upstream main"
        ),
        format!(
            "git pull -q; {commit}; git -C ../shop commit -q --amend -m reworded; git fetch -q"
        ),
        format!(
            "git pull -q; {commit}; git init -q --bare ../fork; git remote add fork ../fork; git push -q fork main"
        ),
    ] {
        let world = World::new();
        let (req, wrk) = main_has_moved(&world);
        wrk.sh(&work);
        let submitted = wrk.json("task submit 1");
        assert_has(warnings(&submitted), "already on the task's branch");
        assert!(submitted["patch"].get("base_commit").is_none());
        req.sh("git revert --no-edit HEAD; batonlog task apply 1 --commit");
        assert_eq!(req.sh("ls; head -n1 a; tail -n1 a"), "a\n1\nmine", "{work}");
    }
}

#[apply(test!)]
fn changes_that_rest_on_a_pulled_commit_name_it_as_their_base() {
    for (edit, expected) in [
        ("echo mine >> theirs", "theirs mine theirs"),
        ("sed -i.bak 1s/.*/mine/ a; rm a.bak", "theirs mine"),
        ("rm theirs; echo mine >> a", "theirs"),
    ] {
        let world = World::new();
        let (req, wrk) = world.checkouts("seq 20 > a");
        req.create("--check 'test -f a'");
        req.create("--needs 1");
        let later = req.sh(&format!("{THEIR_COMMIT}; git rev-parse HEAD"));
        wrk.sh(&format!("git pull -q; {edit}"));
        let submitted = wrk.json("task submit 1");
        assert_eq!(submitted["patch"]["base_commit"], later);
        assert_eq!(world.events().last().unwrap()["base_commit"], later);
        assert_has(req.effects(1), "delivered");
        assert_has(req.ok("export").lines().next().unwrap(), r#""format":2"#);
        req.sh("batonlog task verify 1; batonlog task apply 1 --commit; batonlog verify");
        assert_eq!(req.sh("echo $(! test -f theirs || cat theirs; head -n1 a)"), expected);

        // A task with the old base starts from the later one, since the needed patch fits no other.
        wrk.sh("batonlog task checkout 2 ../second; cd ../second; echo more > more; batonlog task submit 2");
        req.ok("task apply 2 --commit");
        assert_eq!(req.files(false), wrk.cd("../second").files(false));
    }
}

#[apply(test!)]
fn a_commit_that_the_log_records_as_applied_is_not_the_workers() {
    let world = World::new();
    let (req, _) = world.checkouts("seq 20 > a");
    let wrk = world.as_agent("wrk", &req);
    (0..3).for_each(|_| drop(req.create("")));
    wrk.sh("for n in 1 2; do batonlog task checkout $n ../$n; echo $n > ../$n/file$n; done; cd ../1; batonlog task submit 1");
    // In a worktree, all that is below the applied commit is somebody else's.
    req.sh(
        "echo by-hand > hand; git add hand; git commit -qm hand; batonlog task apply 1 --commit",
    );
    wrk.cd("../2").sh("git merge -q main; batonlog task submit 2");
    assert_eq!(patched_paths(&req, 2), "file2");
    // In the checkout where it was made, the commit below is the worker's own.
    wrk.sh("echo 3 > file3; batonlog task submit 3");
    assert_eq!(patched_paths(&req, 3), "file3 hand");
    // An amended commit keeps its trailer, and is no longer the one that was applied.
    wrk.sh("git add file3; git commit -q --amend --no-edit; batonlog task submit 3");
    assert_eq!(patched_paths(&req, 3), "file1 file3 hand");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_launched_agent_that_merges_the_local_branch_delivers_only_its_own_changes() {
    let world = World::new();
    let (req, _) = main_has_moved(&world);
    let agent = stand_in(
        "echo mine > mine; git add mine; git commit -qm mine; git merge -q --no-edit main",
    );
    let report = world
        .as_agent("wrk", &req)
        .json(&format!("work --once --repo . --accept-from req {agent}"));
    assert_eq!(
        (patched_paths(&req, 1), &report["run"]["changes_in_log"]),
        ("mine".into(), &true.into())
    );
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn commits_by_other_people_that_do_travel_draw_a_warning() {
    let other = "--author 'Other <other@example.com>'";
    for (author, work, warning) in [
        (other, "git pull -q origin other", "other authors: other@example.com"),
        (other, "git fetch -q; git cherry-pick origin/other", "other authors: other@example.com"),
        ("", "git pull -q origin other", "commits that were not made in this checkout"),
        ("", "git fetch -q; echo 1 > a; git -c user.email=bot@example.com commit -qam mine", ""),
    ] {
        let world = World::new();
        let (req, wrk) = world.checkouts("seq 20 > a");
        req.create("");
        req.sh(&format!("{THEIR_COMMIT}; git switch -qc other HEAD~1; echo x > x; git add x; git commit -qm x {author}"));
        wrk.sh(work);
        let found = warnings(&wrk.json("task submit 1"));
        assert!(
            found.contains(warning) && found.is_empty() == warning.is_empty(),
            "{work}: {found}"
        );
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn the_hint_for_a_wrong_base_moves_only_the_workers_commits() {
    let world = World::new();
    let (req, wrk) = world.checkouts("seq 20 > a");
    req.sh("git switch -qc topic; echo t > topic; git add topic; git commit -qm topic");
    req.create(&format!("--branch main --base-commit {}", req.sh("git rev-parse HEAD")));
    req.sh(&format!("git switch -q main; {THEIR_COMMIT}"));
    wrk.sh("git pull -q; echo mine > mine; git add mine; git commit -qm mine");
    wrk.sh(&command_in(&text(&wrk.fails("task submit 1", 3, "wrong_base")["hint"]), "git rebase"));
    wrk.ok("task submit 1");
    assert_eq!(patched_paths(&wrk, 1), "mine");
}
