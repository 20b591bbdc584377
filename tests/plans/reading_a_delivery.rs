//! `task diff` and `task checkout --delivered`.

use crate::support::*;

const FILES: &str = "mkdir src; seq 9 > src/a.js; seq 20 > old; echo x > gone; echo 1 > lock";
const EDITS: &str = r"sed -e 's/^3$/-- three/' -e '/^4$/d' src/a.js > t; mv t src/a.js
    git mv old 'new name'; rm gone; seq 500 > lock; printf '\0\1' > 'src/é.bin'
    printf -- '-- a/x\n++ b/x\n' > src/tricky";

fn delivered(world: &World) -> (Shell, Shell) {
    let (req, wrk) = world.checkouts(FILES);
    req.create("");
    wrk.sh(&format!("{EDITS}; batonlog task submit 1"));
    (req, wrk)
}

fn paths(shell: &Shell, arguments: &str) -> String {
    column(&shell.json(&format!("task diff 1 --stat {arguments}"))["files"], "path")
}

#[apply(test!)]
fn the_summary_counts_the_lines_of_each_file() {
    let world = World::new();
    let (req, _) = delivered(&world);
    let files = req.json("task diff 1 --stat")["files"].take();
    let rows = files.as_array().unwrap().iter();
    let rows: Vec<_> =
        rows.map(|it| row(it, "change path added_lines removed_lines binary")).collect();
    assert_eq!(
        rows,
        [
            "deleted gone 0 1 false",
            "modified lock 499 0 false",
            "renamed new name 0 0 false",
            "modified src/a.js 1 2 false",
            "added src/tricky 2 0 false",
            "added src/é.bin 0 0 true",
        ]
    );
    let shown = req.ok("task diff 1 --stat");
    assert_has(&shown, "old => new name");
    assert_has(&shown, "6 files changed, with 502 lines added and 3 removed.");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the patch's text")]
fn paths_choose_files_and_the_rest_is_still_a_patch() {
    let world = World::new();
    let (req, _) = delivered(&world);
    assert_eq!(paths(&req, "-- src/"), "src/a.js src/tricky src/é.bin");
    assert_eq!(paths(&req, "-- '*.js' old"), "new name src/a.js");
    assert_eq!(paths(&req, "-- ':!lock' ':!src'"), "gone new name");
    assert_eq!(paths(&req.cd("src"), "-- a.js ../lock"), "lock src/a.js");
    assert_has(&req.fails("task diff 1 -- sr", 1, "not_found")["hint"], "src/a.js");
    assert_eq!(req.ok("task diff 1 -- ."), req.ok("task diff 1"));
    req.sh("batonlog task diff 1 -- src | git apply");
    assert_eq!(req.sh("git status --porcelain | wc -l").trim(), "3");
    assert_eq!(req.read("lock"), "1\n");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the patch's text")]
fn a_patch_that_git_did_not_write_is_split_too() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    let file =
        |name| format!("--- a/{name}\t2026-01-01\n+++ b/{name}\n@@ -1 +1 @@\n--- x\n+++ y\n");
    wrk.write("patch", file("one") + &file("two"));
    wrk.ok("task submit 1 --patch-file patch");
    assert_eq!(paths(&req, ""), "one two");
    assert_eq!(req.ok("task diff 1 two"), file("two"));
}

#[cfg(unix)]
#[apply(test!)]
#[only(Sqlite, because = "it is about the terminal")]
fn only_a_terminal_gets_the_pager_and_it_gets_escaped_text() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    wrk.sh(r"printf '\033]0;title\007\n' > a; batonlog task submit 1");
    let paged = req.env("PAGER", "sed 's/^/paged /'");
    let shown = on_terminal(&paged, "task diff 1");
    assert_has(&shown, "paged \x1b[32m+\\u{1b}]0;title");
    assert!(!on_terminal(&paged.env("NO_COLOR", "1"), "task diff 1").contains('\x1b'));
    assert!(!paged.ok("task diff 1").contains("paged"));
    for (shell, line) in [
        (paged.clone(), "task diff 1 --no-pager"),
        (paged.env("BATONLOG_PAGER", ""), "task diff 1"),
        (paged.env("PAGER", "no-such-pager"), "task diff 1"),
    ] {
        assert_eq!(on_terminal(&shell, line), shown.replace("paged ", ""), "{line}");
    }
}

#[apply(test!)]
fn the_delivered_tree_can_be_checked_out_with_what_the_task_needs() {
    let world = World::new();
    let (req, wrk) = delivered(&world);
    req.create("--needs 1");
    req.fails("task checkout 2 --delivered", 3, "no_patch");
    req.ok("task apply 1");
    wrk.ok("task checkout 2 ../second");
    wrk.cd("../second").sh("echo more >> lock; batonlog task submit 2");
    let before = req.files(false);
    let made = req.json("task checkout 2 --delivered");
    assert!(text(&made["path"]).ends_with("shop-task-2-delivered"), "{made}");
    let worktree = req.cd(text(&made["path"]));
    assert_eq!(worktree.sh("git status --porcelain; git write-tree"), made["patch"]["tree"]);
    assert_eq!(req.files(false), before);
    let refusal = req.fails("task checkout 2 --delivered", 1, "already_exists");
    assert_has(&refusal["hint"], "git worktree remove");
}
