//! `task apply` protects the checkout from crashes, concurrent edits and unusual git settings.

use super::delivery::{EDIT_LAST_LINE, delivered};
use crate::support::*;

only!(Sqlite, because = "these tests are about local files and git");

/// Arranges for `script` to run after `task apply` has checked the rules and before it changes `a`.
fn meanwhile(req: &Shell, script: &str) {
    req.write(
        ".git/meanwhile",
        format!(
            "unset GIT_INDEX_FILE GIT_OBJECT_DIRECTORY\n({script}) >&2 </dev/null || exit 1\ncat"
        ),
    );
    req.sh(
        "echo 'a filter=m' > .git/info/attributes; git config filter.m.smudge 'sh .git/meanwhile'",
    );
    req.sh("git config filter.m.clean cat; git config filter.m.required true");
}

#[apply(test!)]
fn files_index_and_head_are_restored_if_the_write_fails_or_the_record_is_refused() {
    for (script, exit, code) in [
        ("false".to_owned(), 1, "git_failed"),
        ("echo in-the-way > z".to_owned(), 1, "io"),
        (format!("{BINARY} task cancel 1"), 3, "wrong_state"),
        (format!("cd ../clone && {BINARY} task submit 1 --agent wrk"), 3, "stale_delivery"),
    ] {
        for options in ["", "--commit"] {
            let world = World::new();
            let req = delivered(
                &world,
                &format!("{EDIT_LAST_LINE}; rm b; mkdir -p b/deep; touch b/deep/c z"),
            );
            req.sh("(echo local; seq 2 10) > a; chmod 600 a");
            meanwhile(&req, &script);
            let state = || {
                (req.sh("rm -f z; git rev-parse HEAD; git ls-files -s; ls .git"), req.files(false))
            };
            let before = state();
            req.fails(&format!("task apply 1 {options}"), exit, code);
            assert_eq!(state(), before, "{script} {options}");
        }
    }
}

/// Kills an apply once `file` exists, and says whether it was still writing files.
fn crash(world: &World, file: &str) -> (Shell, bool) {
    let req = delivered(
        world,
        "for n in $(seq 1000 1600); do echo $n > f$n; done; mv a z; echo theirs >> z; echo B > b",
    );
    req.sh("(echo local; seq 2 10) > a");
    meanwhile(&req, "touch ../staging; until [ -e ../locked ]; do sleep 0.01; done");
    req.sh("echo 'z filter=m' > .git/info/attributes");
    let applying = req.spawn("task apply 1");
    eventually("the apply has checked the rules", || world.root.join("staging").exists());
    let lock = std::fs::File::open(world.store.join("write.lock")).unwrap();
    lock.lock().unwrap();
    req.write("../locked", "");
    let started = std::time::Instant::now();
    while !req.dir.join(file).exists() {
        assert!(started.elapsed() < DEADLINE);
    }
    drop((applying, lock));
    assert_eq!(req.state(1), "ready");
    let half_written = !req.dir.join("z").exists();
    (req, half_written)
}

/// Repeats the crash until a kill lands while files are still being written.
fn crash_midway() -> (World, Shell) {
    let mut tries =
        std::iter::repeat_with(World::new).take(20).map(|world| (crash(&world, "f1000"), world));
    let ((req, _), world) = tries.find(|((_, half_written), _)| *half_written).unwrap();
    (world, req)
}

#[apply(test!)]
fn running_apply_again_after_a_crash_finishes_the_job() {
    let ((_world, midway), written) = (crash_midway(), World::new());
    for req in [midway, crash(&written, "z").0] {
        req.ok("task apply 1");
        assert_eq!(
            req.sh("echo $(cat z b) $(ls | wc -l)"),
            "local 2 3 4 5 6 7 8 9 10 theirs B 603"
        );
        assert!(!req.sh("ls .git").contains("batonlog"));
    }
}

#[apply(test!)]
fn applying_another_task_leaves_the_files_of_a_crashed_apply_alone() {
    let (_world, req) = crash_midway();
    req.sh("git add -A; git commit -qm 'keep what there is'");
    req.create("");
    req.sh("echo n > n; batonlog task submit 2 --agent wrk; rm n");
    req.ok("task apply 2");
    assert_eq!(req.sh("git status --short"), "?? n");
}

#[apply(test!)]
fn an_edit_made_during_an_apply_is_not_overwritten() {
    let world = World::new();
    let req = delivered(&world, &format!("{EDIT_LAST_LINE}; echo theirs > b"));
    meanwhile(&req, "echo typed >> b");
    assert_eq!(req.fails("task apply 1", 3, "conflict")["files"][0], "b");
    assert_eq!(req.sh("echo $(cat a b)"), "1 2 3 4 5 6 7 8 9 10 b typed");
}

#[apply(test!)]
fn file_modes_and_untracked_files_are_preserved() {
    let world = World::new();
    let (req, wrk) = world.checkouts("mkdir old; seq 9 > old/x; touch secret");
    req.create("");
    wrk.sh("git mv old new; echo s > secret; batonlog task submit 1");
    req.sh("chmod 600 secret; touch old/notes; echo y > old/y; git add old/y");
    req.ok("task apply 1");
    assert_eq!(req.sh("ls -l secret | cut -c1-10; echo */*"), "-rw-------\nnew/x old/notes old/y");
}

#[apply(test!)]
fn a_change_that_git_settings_would_hide_is_refused_or_warned_about() {
    let world = World::new();
    let (req, wrk) = world.checkouts("mkdir out; touch a out/x");
    req.create("");
    wrk.sh("rm out/x; chmod +x a; batonlog task submit 1");
    req.sh("git sparse-checkout set in; git config core.fileMode false");
    req.fails("task apply 1", 3, "unsupported_change");
    req.sh("git sparse-checkout disable");
    assert_has(&req.json("task apply 1")["warnings"], "core.fileMode");
}

#[apply(test!)]
fn the_users_settings_change_neither_the_merge_nor_the_message() {
    let world = World::new();
    let (req, wrk) = world.checkouts("seq 1 10 > a");
    req.ok("task create --to-agent wrk --goal Café --done Done");
    wrk.sh(&format!("{EDIT_LAST_LINE}; batonlog task submit 1"));
    req.sh("(echo ours; seq 2 10) > a; git mv a renamed; git commit -qam moved
        git config merge.renames false; git config merge.default binary; git config i18n.commitEncoding ISO-8859-1
        for event in post-index-change reference-transaction; do
            git config --add hook.mine.event $event
        done
        git config hook.mine.command 'touch ran'");
    req.ok("task apply 1 --commit");
    assert_eq!(req.sh("ls; git log -1 --encoding=UTF-8 --format=%s"), "renamed\nCafé");
}

#[apply(test!)]
fn no_commit_is_made_in_the_middle_of_a_cherry_pick() {
    let world = World::new();
    let req = delivered(&world, EDIT_LAST_LINE);
    // With reftable, where git has it, CHERRY_PICK_HEAD is not a file that could be looked for.
    req.sh("git refs migrate --ref-format=reftable || true; git update-ref CHERRY_PICK_HEAD HEAD");
    req.fails("task apply 1 --commit", 3, "conflict");
}
