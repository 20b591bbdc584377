//! Shallow, partial and squashed histories.

use super::delivery::{command_in, patched_paths, warnings};
use crate::support::*;

only!(Sqlite, because = "these tests are about git");

const SQUASH: &str = "git switch -q main; git merge -q --squash topic >&2; git commit -qm squashed; git branch -qD topic";

/// Task 1 starts from the branch `topic`, which `shop` is on.
fn on_topic(world: &World, options: &str) -> Shell {
    let (req, _) = world.checkouts("seq 20 > a; mkdir far; echo far > far/b");
    req.sh("git config uploadpack.allowFilter true; git switch -qc topic; echo t > topic; git add topic; git commit -qm topic");
    req.create(&format!("--branch main --base-commit {} {options}", req.sh("git rev-parse HEAD")));
    req
}

fn clone_of_shop(shell: &Shell, options: &str, name: &str) -> Shell {
    shell.sh(&format!("git clone -q {options} \"file://$PWD\" ../{name}"));
    shell.cd(shell.dir.with_file_name(name))
}

#[apply(test!)]
fn a_patch_whose_files_are_all_there_applies_without_its_base() {
    let edit_top = "sed -i.bak 1s/.*/top/ a; rm a.bak; git commit -qam top";
    for (edit, later, clone, check) in [
        ("echo mine >> a", "true", "", "grep mine a"),
        (
            "echo mine >> a; git mv far near",
            edit_top,
            "",
            "grep mine a; grep top a; test -f near/b",
        ),
        ("echo mine >> a", "git mv a moved; git commit -qm moved", "", "grep mine moved"),
        ("echo mine >> a", edit_top, "--depth 1", "grep mine a; grep top a"),
        ("echo mine > new", edit_top, "--depth 1", "grep mine new"),
    ] {
        let world = World::new();
        let req = on_topic(&world, "");
        req.sh(&format!("{edit}; batonlog task submit 1 --agent wrk; git reset -q --hard; git clean -fdq; {SQUASH}; {later}"));
        let fresh = clone_of_shop(&req, clone, "fresh");
        assert_has(
            warnings(&fresh.json("task apply 1 --commit")),
            "does not have the task's base commit",
        );
        assert_eq!(
            fresh.sh(&format!("({check}) >&2; git status --short; cat topic")),
            "t",
            "{edit}"
        );
    }
}

#[apply(test!)]
fn a_patch_is_not_applied_to_a_repository_that_lacks_its_files() {
    for edit in ["echo mine >> a", "echo mine > new", "git mv topic moved", "chmod +x topic"] {
        let world = World::new();
        let req = on_topic(&world, "");
        req.sh(&format!("{edit}; batonlog task submit 1 --agent wrk; git init -q ../blog; cd ../blog; echo t > topic; git add .; git commit -qm x"));
        req.cd("../blog").fails("task apply 1", 3, "base_missing");
    }
}

#[apply(test!)]
fn a_patch_without_its_base_is_not_moved_to_other_lines_that_look_alike() {
    let world = World::new();
    let (req, wrk) = world.checkouts("(seq 9; seq 9) > a");
    req.create("");
    wrk.sh("sed -i.bak 5s/.*/mine/ a; rm a.bak; batonlog task submit 1");
    req.sh("sed -i.bak 5s/.*/ours/ a; git commit -qam ours");
    clone_of_shop(&req, "--depth 1", "fresh").fails("task apply 1", 3, "base_missing");
}

#[apply(test!)]
fn checks_and_dependants_go_on_after_a_squash() {
    let world = World::new();
    let req = on_topic(&world, "--check 'grep mine a && test -f far/b'");
    req.sh(&format!(
        "echo mine >> a; batonlog task submit 1 --agent wrk; git checkout -q a; {SQUASH}"
    ));
    let fresh = clone_of_shop(&req, "", "fresh");
    fresh.create("--needs 1");
    fresh.sh("batonlog task verify 1; batonlog task apply 1; batonlog task checkout 2 ../second; grep mine ../second/a");
}

#[apply(test!)]
fn the_hint_for_a_missing_base_fetches_it() {
    for (history, clone, kind) in [
        (
            "git switch -q main; git merge -q topic; git commit -q --allow-empty -m later",
            "--depth 1",
            "shallow clone",
        ),
        ("git switch -q main", "--single-branch", "repository"),
        (SQUASH, "", "repository"),
        (SQUASH, "--depth 1", "shallow clone"),
    ] {
        let world = World::new();
        let req = on_topic(&world, "");
        req.sh(history);
        let wrk = world.as_agent("wrk", &clone_of_shop(&req, clone, "worker"));
        let refusal = wrk.fails("task checkout 1", 3, "base_missing");
        assert_has(&refusal["error"], &format!("the {kind} at"));
        wrk.sh(&command_in(&text(&refusal["hint"]), "git fetch"));
        // Where `main` has the base or its squash, the worker can go on in its own checkout.
        let place = if clone == "--single-branch" {
            text(&wrk.json("task checkout 1")["path"])
        } else {
            ".".into()
        };
        wrk.cd(place).sh("echo mine >> a; batonlog task submit 1");
        assert_eq!(patched_paths(&wrk, 1), "a");
    }
}

#[apply(test!)]
fn a_shallow_clone_that_has_the_base_but_not_the_history_says_so() {
    let world = World::new();
    let req = on_topic(&world, "");
    req.sh("git switch -q main; git merge -q topic; git commit -q --allow-empty -m later");
    let wrk = world.as_agent("wrk", &clone_of_shop(&req, "--depth 1", "worker"));
    wrk.sh("git fetch -q --depth 1 origin topic; echo mine >> a");
    let refusal = wrk.fails("task submit 1", 3, "wrong_base");
    assert_has(&refusal["error"], "shallow");
    wrk.sh(&format!(
        "{}; batonlog task submit 1",
        command_in(&text(&refusal["hint"]), "git fetch")
    ));
}

#[apply(test!)]
fn a_partial_clone_fetches_only_what_it_needs_and_only_once() {
    let world = World::new();
    let req = on_topic(&world, "--check 'git log -p >/dev/null && test -f far/b'");
    req.sh("echo changed > far/b; git commit -qam changed");
    req.create("--check 'git log -p >/dev/null'");
    req.create("--check 'test -f far/b'");
    let partial = clone_of_shop(&req, "--filter=blob:none --sparse", "partial");
    let offline = |script: &str| format!("mv ../shop ../away; {script}; mv ../away ../shop");
    partial.sh(&offline("echo mine >> a; for n in 2 3; do batonlog task submit $n --agent wrk; done; git checkout -q a"));
    partial.sh("mv ../shop ../away");
    assert_has(&partial.fails("task verify 3", 1, "git_failed")["hint"], "partial clone");
    partial.sh("git remote set-url origin near:shop; git config url.../.insteadOf near:");
    partial.sh("mv ../away ../shop; batonlog task verify 2");
    partial.sh(&offline("batonlog task verify 3; batonlog task apply 3 --commit"));
    partial.sh("git fsck");
}

#[apply(test!)]
fn a_killed_git_is_not_taken_for_a_missing_base() {
    let world = World::new();
    let req = on_topic(&world, "");
    let git = req.sh("command -v git");
    let script = format!("case \"$*\" in *--verify*) kill -9 $$;; esac; exec {git} \"$@\"");
    let error =
        stand_in::with_program(&req, "git", &script).fails("task checkout 1", 1, "git_failed");
    assert_has(&error["error"], "was killed");
}
