//! Applying merges, or changes nothing.

use crate::harness::*;

/// The requester, with a delivery that made `edit` to ten lines in `a`, and to `b`.
fn delivered(world: &World, edit: &str) -> Shell {
    let (req, wrk) = world.checkouts("seq 1 10 > a; echo b > b; echo 'ignored*' > .gitignore");
    req.create("");
    wrk.sh(&format!("{edit}\nbatonlog task submit 1 --note 'A note'"));
    req
}

/// Runs `script` while `task apply` is between asking the rules and changing `a`.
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

const EDIT_LAST_LINE: &str = "seq 1 9 > a; echo theirs >> a";

#[test]
pub fn a_moved_branch_and_local_edits_are_merged() {
    let world = World::new();
    let req = delivered(&world, &format!("{EDIT_LAST_LINE}; echo new > c"));
    req.sh("(echo committed; seq 2 10) > a; git mv a renamed; git commit -qam moved");
    req.sh("(echo committed; seq 2 4; echo local; seq 6 10) > renamed; git init -q scratch-clone");
    let before = req.files(true);
    assert_eq!(row(&req.json("task apply 1 --dry-run"), "state dry_run"), "ready true");
    assert_eq!((req.files(true), world.events().len()), (before, 2));

    assert_eq!(column(&req.json("task apply 1")["files"], "path"), "c renamed");
    assert_eq!(req.sh("echo $(cat renamed c)"), "committed 2 3 4 local 6 7 8 9 theirs new");
}

#[test]
pub fn a_conflict_changes_nothing_and_names_the_files() {
    for (theirs, ours, files) in [
        (&*format!("{EDIT_LAST_LINE}; echo clean > b"), "seq 1 9 > a; echo ours >> a", r#"["a"]"#),
        (EDIT_LAST_LINE, "seq 1 9 > a; echo ours >> a; git commit -qam ours", r#"["a"]"#),
        ("rm a; echo x > b", "echo more >> a; rm b", r#"["a","b"]"#),
        ("echo theirs > c", "echo ours > c", r#"["c"]"#),
        ("echo theirs > b", "mv b b.orig", r#"["b"]"#),
        (
            "echo theirs > b",
            "echo 'b merge=ours' > .gitattributes; git config merge.ours.driver true; echo ours > b",
            r#"["b"]"#,
        ),
        (
            r"printf 'theirs\0' > b",
            r"echo 'b merge=ours' > .gitattributes; git config merge.ours.driver true; printf 'ours\0' > b",
            r#"["b"]"#,
        ),
        ("echo theirs > b", "git update-index --assume-unchanged b; echo ours > b", r#"["b"]"#),
        ("echo theirs > b", "git update-index --skip-worktree b; echo ours > b", r#"["b"]"#),
        ("echo theirs > ignored; git add -f ignored", "echo ours > ignored", r#"["ignored"]"#),
        (
            "echo theirs > ignored; git add -f ignored",
            "mkdir ignored; touch ignored/mine",
            r#"["ignored/mine"]"#,
        ),
        (
            "mkdir ignored; touch ignored/x; git add -f ignored",
            "ln -s ../home ignored",
            r#"["ignored"]"#,
        ),
    ] {
        let world = World::new();
        let req = delivered(&world, theirs);
        req.sh(ours);
        let before = req.files(true);
        for options in ["", "--commit", "--dry-run"] {
            assert_eq!(
                req.fails(&format!("task apply 1 {options}"), 3, "conflict")["files"].to_string(),
                files,
                "{ours}"
            );
        }
        assert_eq!((req.files(true), &*req.state(1)), (before, "ready"), "{ours}");
    }
}

#[test]
fn a_refusal_changes_no_file() {
    let world = World::new();
    let req = delivered(&world, EDIT_LAST_LINE);
    let before = req.files(true);
    let seen = text(&req.json("task get 1")["delivery"]);
    req.fails("task apply 1 --agent other", 3, "wrong_agent");
    req.cd("../clone").ok("task submit 1 --agent wrk");
    req.fails(&format!("task apply 1 --delivery {seen}"), 3, "stale_delivery");
    world.tamper("UPDATE blobs SET content = CAST(replace(CAST(content AS TEXT), 'theirs', 'attack') AS BLOB)");
    req.fails("task apply 1", 1, "damaged");
    assert_eq!(req.files(true), before);
}

#[test]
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
    eventually("it has asked the rules", || world.root.join("staging").exists());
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

/// A kill can come too late, so it is tried until one does not.
fn crash_midway() -> (World, Shell) {
    let mut tries =
        std::iter::repeat_with(World::new).take(20).map(|world| (crash(&world, "f1000"), world));
    let ((req, _), world) = tries.find(|((_, half_written), _)| *half_written).unwrap();
    (world, req)
}

#[test]
fn after_a_crash_running_it_again_finishes_the_job() {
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

#[test]
fn another_apply_leaves_a_crashed_ones_files_alone() {
    let (_world, req) = crash_midway();
    req.sh("git add -A; git commit -qm 'keep what there is'");
    req.create("");
    req.sh("echo n > n; batonlog task submit 2 --agent wrk; rm n");
    req.ok("task apply 2");
    assert_eq!(req.sh("git status --short"), "?? n");
}

#[test]
fn an_edit_made_while_it_runs_is_not_overwritten() {
    let world = World::new();
    let req = delivered(&world, &format!("{EDIT_LAST_LINE}; echo theirs > b"));
    meanwhile(&req, "echo typed >> b");
    assert_eq!(req.fails("task apply 1", 3, "conflict")["files"][0], "b");
    assert_eq!(req.sh("echo $(cat a b)"), "1 2 3 4 5 6 7 8 9 10 b typed");
}

#[test]
fn private_files_stay_private_and_untracked_ones_stay_put() {
    let world = World::new();
    let (req, wrk) = world.checkouts("mkdir old; seq 9 > old/x; touch secret");
    req.create("");
    wrk.sh("git mv old new; echo s > secret; batonlog task submit 1");
    req.sh("chmod 600 secret; touch old/notes; echo y > old/y; git add old/y");
    req.ok("task apply 1");
    assert_eq!(req.sh("ls -l secret | cut -c1-10; echo */*"), "-rw-------\nnew/x old/notes old/y");
}

#[test]
fn a_change_that_git_would_not_see_is_not_passed_over() {
    let world = World::new();
    let (req, wrk) = world.checkouts("mkdir out; touch a out/x");
    req.create("");
    wrk.sh("rm out/x; chmod +x a; batonlog task submit 1");
    req.sh("git sparse-checkout set in; git config core.fileMode false");
    req.fails("task apply 1", 3, "unsupported_change");
    req.sh("git sparse-checkout disable");
    assert_has(&req.json("task apply 1")["warnings"], "core.fileMode");
}

#[test]
pub fn commit_takes_the_patch_and_leaves_local_edits_out() {
    let world = World::new();
    let req = delivered(&world, &format!("{EDIT_LAST_LINE}; echo new > c"));
    req.sh("(echo staged; seq 2 10) > a; echo staged > s; git add a s; echo unstaged > b; touch untracked");
    let applied = req.json("task apply 1 --commit");
    assert_eq!(applied["commit"], req.sh("git rev-parse HEAD"));
    assert_eq!(
        req.sh("git show --format= --numstat; git status --short"),
        "1\t1\ta\n1\t0\tc\nM  a\n M b\nA  s\n?? untracked"
    );
    assert_eq!(
        req.sh("echo $(git show HEAD:a) / $(git show :a)"),
        "1 2 3 4 5 6 7 8 9 theirs / staged 2 3 4 5 6 7 8 9 theirs"
    );
    assert_has(
        req.sh("git log -1 --format=%B"),
        &format!("Do it\n\nA note\n\nBatonlog-Task: {}", text(&applied["id"])),
    );
    req.sh("git fsck --strict");
}

#[test]
fn a_patch_that_is_there_already_is_only_recorded() {
    let world = World::new();
    let req = delivered(&world, EDIT_LAST_LINE);
    req.sh("git checkout -qb other; batonlog task diff 1 | git apply; git commit -qam by-hand");
    let applied = req.json("task apply 1 --commit");
    assert_eq!(row(&applied, "state files commit"), "applied [] -");
    assert_has(&applied["warnings"], "for the branch main");
}

#[test]
fn the_users_settings_change_neither_the_merge_nor_the_message() {
    let world = World::new();
    let (req, wrk) = world.checkouts("seq 1 10 > a");
    req.ok("task create --to-agent wrk --goal Café --done Done");
    wrk.sh(&format!("{EDIT_LAST_LINE}; batonlog task submit 1"));
    req.sh("git mv a renamed; git commit -qm moved
        git config merge.renames false; git config i18n.commitEncoding ISO-8859-1
        for event in post-index-change reference-transaction; do
            git config --add hook.mine.event $event
        done
        git config hook.mine.command 'touch ran'");
    req.ok("task apply 1 --commit");
    assert_eq!(req.sh("ls; git log -1 --encoding=UTF-8 --format=%s"), "renamed\nCafé");
}

#[test]
fn no_commit_is_made_in_the_middle_of_a_cherry_pick() {
    let world = World::new();
    let req = delivered(&world, EDIT_LAST_LINE);
    // Where git has reftable, which keeps the mark of a cherry-pick in no file of its own.
    req.sh("git refs migrate --ref-format=reftable || true; git update-ref CHERRY_PICK_HEAD HEAD");
    req.fails("task apply 1 --commit", 3, "conflict");
}
