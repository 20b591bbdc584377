//! `task apply` while the user works in the same checkout, and the user's own safeguards.

use super::delivery::{EDIT_LAST_LINE, delivered, warnings};
use crate::support::{stand_in::with_program, *};

only!(Sqlite, because = "these tests are about local files and git");

/// The same shell, in which `script` runs once, just before batonlog runs `git WORDS`.
fn just_before(req: &Shell, words: &str, script: &str) -> Shell {
    let git = req.sh("command -v git");
    let wrapper = format!(
        "case \"$*\" in *'{words}'*) mkdir ~/once 2>/dev/null && (
             unset GIT_INDEX_FILE GIT_OBJECT_DIRECTORY; batonlog=$PPID; {script}
         ) >&2 </dev/null;; esac; exec {git} \"$@\""
    );
    with_program(req, "git", &wrapper)
}

#[apply(test!)]
fn the_users_commit_in_the_middle_of_an_apply_never_loses_the_patch() {
    let plain = "git commit -q --allow-empty -m user";
    let all = "git add -A; git commit -qm user";
    let unlocked = "git update-ref HEAD $(git commit-tree -p HEAD -m user $(cp .git/index ~/i; GIT_INDEX_FILE=~/i git write-tree))";
    for (step, script) in [
        ("checkout-index", plain),
        ("checkout-index", "echo staged >> b; git add b"),
        ("update-index -q --refresh", all),
        ("checkout-index", "git stash -qu"),
        ("unpack-objects", "git stash -qu"),
        ("update-ref", plain),
        ("update-ref", all),
        ("update-ref", unlocked),
        ("update-ref", "kill -9 $batonlog"),
        ("unpack-objects", "kill -9 $batonlog"),
    ] {
        let world = World::new();
        let req = delivered(&world, &format!("{EDIT_LAST_LINE}; echo new > patched"));
        just_before(&req, step, script).run("task apply 1 --commit");
        assert!(world.root.join("home/once").exists(), "{step}");
        if req.state(1) == "ready" {
            req.ok("task apply 1 --commit");
        }
        req.sh("git commit -q --allow-empty -m next");
        assert_eq!(
            req.sh("git status --short; git show HEAD:patched; git show HEAD:a | tail -n1"),
            "new\ntheirs",
            "{step}: {script}"
        );
        assert_eq!(
            req.sh("ls .git ../tmp | grep -e batonlog -e lock || true"),
            "",
            "{step}: {script}"
        );
    }
}

#[apply(test!)]
fn a_repeat_mends_an_index_that_lacks_what_head_has() {
    let world = World::new();
    let req = delivered(&world, "echo new > patched");
    req.sh("echo new > patched; git add patched; git commit -qm user; git rm -q patched; batonlog task apply 1 --commit");
    assert_eq!(req.sh("git status --short"), "");
}

#[apply(test!)]
fn gits_own_lock_on_the_index_is_respected() {
    let world = World::new();
    let req = delivered(&world, EDIT_LAST_LINE);
    req.write(".git/index.lock", "");
    assert_has(&req.fails("task apply 1 --commit", 1, "git_failed")["error"], "index.lock");
    assert_eq!(req.sh("rm .git/index.lock; git status --short"), "");
}

#[apply(test!)]
fn a_commit_keeps_the_marks_that_hide_local_edits() {
    for (mark, tag) in [("skip-worktree", "S"), ("assume-unchanged", "h")] {
        for (rename, name) in [("true", "a"), ("mv a moved", "moved")] {
            let world = World::new();
            let req = delivered(&world, &format!("{EDIT_LAST_LINE}; {rename}"));
            req.sh(&format!("(echo password; seq 2 10) > a; git update-index --{mark} a"));
            assert_has(
                warnings(&req.json("task apply 1 --commit")),
                "marked assume-unchanged or skip-worktree: a",
            );
            let seen = req.sh(&format!("git ls-files -v {name}; git status --short; head -n1 {name}; git show HEAD:{name} | head -n1"));
            assert_eq!(seen, format!("{tag} {name}\npassword\n1"));
        }
    }
}

#[apply(test!)]
fn each_safeguard_that_is_passed_over_is_named() {
    let hook = |dir: &str, name: &str| {
        format!("mkdir -p {dir}; printf '#!/bin/sh\\nexit 1' > {dir}/{name}; chmod +x {dir}/{name}")
    };
    for (setup, warning) in [
        ("touch .git/hooks/pre-commit".to_owned(), ""),
        (hook(".git/hooks", "pre-commit"), "without running these hooks: pre-commit"),
        (hook(".git/husky", "commit-msg") + "; git config core.hooksPath .git/husky", "hooks: commit-msg"),
        ("git config hook.lint.event pre-commit; git config hook.lint.command false".into(), "hooks: pre-commit"),
        ("echo c > .git/info/exclude".into(), "adds files that git ignores here: c"),
        ("echo 'c filter=vault' > .git/info/attributes; git config filter.vault.clean cat".into(), "without their filters: c"),
        ("git config apply.whitespace error".into(), "apply.whitespace would refuse, in: c:1"),
        (
            "(echo ours; seq 2 10) > a; echo 'a merge=mine' > .git/info/attributes; git config merge.mine.driver false".into(),
            "without their merge drivers: a",
        ),
    ] {
        let world = World::new();
        let req = delivered(&world, &format!("{EDIT_LAST_LINE}; echo 'space ' > c"));
        req.sh(&setup);
        let found = warnings(&req.json("task apply 1 --commit"));
        assert!(found.ends_with(warning) && found.lines().count() == usize::from(!warning.is_empty()), "{setup}: {found}");
    }
}

#[apply(test!)]
fn a_repeat_records_the_commit_that_a_killed_apply_made() {
    let world = World::new();
    let req = delivered(&world, EDIT_LAST_LINE);
    let script = format!("{} \"$@\"; kill -9 $batonlog", req.sh("command -v git"));
    just_before(&req, "update-ref", &script).run("task apply 1 --commit");
    assert_eq!(req.json("task apply 1 --commit")["commit"], req.sh("git rev-parse HEAD"));
}
