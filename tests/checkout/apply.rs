//! `task apply` merges the patch, or changes nothing.

use super::delivery::{EDIT_LAST_LINE, delivered};
use crate::support::*;

#[apply(test!)]
fn a_moved_branch_and_local_edits_are_merged() {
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

#[apply(test!)]
fn a_conflict_changes_nothing_and_names_the_files() {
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

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn a_refused_apply_changes_no_file() {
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

#[apply(test!)]
fn commit_takes_the_patch_and_leaves_local_edits_out() {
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
        req.sh("git log -1 --format=%B | grep -v ^Batonlog-Log"),
        &format!(
            "Do it\n\nA note\n\nBatonlog-Requested-By: req\nBatonlog-Written-By: wrk\nBatonlog-Task: {}",
            text(&applied["id"])
        ),
    );
    req.sh("git fsck --strict");
}

#[apply(test!)]
fn a_patch_that_is_there_already_is_only_recorded() {
    let world = World::new();
    let req = delivered(&world, EDIT_LAST_LINE);
    req.sh("git checkout -qb other; batonlog task diff 1 | git apply; git commit -qam by-hand");
    let applied = req.json("task apply 1 --commit");
    assert_eq!(row(&applied, "state files commit"), "applied [] -");
    assert_has(&applied["warnings"], "for the branch main");
}
