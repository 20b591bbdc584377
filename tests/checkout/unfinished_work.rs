//! An unfinished git operation, or a conflict, is never delivered.

use super::delivery::{command_in, patched_paths};
use crate::support::*;

only!(Sqlite, because = "these tests are about git");

/// `side` has a commit that conflicts with the worker's, and then one that does not.
const BRANCHES: &str =
    "git switch -qc side; echo side > a; git commit -qam one; echo side > b; git commit -qam two
    git switch -q main; echo mine > a; git commit -qam mine";

#[apply(test!)]
fn submit_is_refused_during_any_operation_and_its_hint_ends_that() {
    for (begin, name) in [
        ("git merge side", "a merge"),
        ("git merge --no-commit -s ours side", "a merge"),
        ("git rebase side", "a rebase"),
        ("git rebase --apply side", "a rebase"),
        ("git rebase --exec false HEAD~1", "a rebase"),
        ("git format-patch -1 --stdout side~1 | git am -3", "a git am"),
        ("git cherry-pick side~1", "a cherry-pick"),
        ("git cherry-pick main..side; echo both > a; git commit -qam both", "a cherry-pick"),
        ("echo again > a; git commit -qam again; git revert HEAD~1", "a revert"),
        ("git cherry-pick HEAD", "a cherry-pick"),
        ("git bisect start", "a bisect"),
    ] {
        let world = World::new();
        let (req, wrk) = world.checkouts("echo base > a; echo base > b");
        req.create("");
        let wrk = wrk.env("EDITOR", "false");
        wrk.sh(&format!("{BRANCHES}\n(set +e; {begin}; git add -A) >&2"));
        let refusal = wrk.fails("task submit 1", 3, "unsupported_change");
        assert_has(&refusal["error"], &format!("in the middle of {name}"));
        let hint = text(&refusal["hint"]);
        let mut finish = command_in(&hint, "git");
        if begin == "git cherry-pick HEAD" {
            finish += &format!(" || {}", command_in(&hint, "git cherry-pick --skip"));
        }
        wrk.sh(&format!("! grep -q '<<<' a || echo resolved > a; git add a; {finish}"));
        wrk.ok("task submit 1");
    }
}

#[apply(test!)]
fn conflict_markers_are_refused_unless_they_are_meant() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo base > a; echo base > b");
    req.create("");
    wrk.sh(&format!("{BRANCHES}; git merge side >&2 || git commit -qam unresolved; git diff origin/main > ../patch"));
    for (dir, options) in [(".", ""), (".", "--patch-file ../patch"), ("..", "--patch-file patch")]
    {
        let refusal =
            wrk.cd(dir).fails(&format!("task submit 1 {options}"), 3, "unsupported_change");
        assert_eq!(refusal["files"].to_string(), r#"["a"]"#);
        wrk.cd(dir).ok(&format!("task submit 1 {options} --include a"));
    }
    wrk.sh(r"printf 'mine\r\n>>>>>>> side\r\n' > 'é b'; printf 'Title\n=======\n>>> 1 + 1\n  <<<<<<< quoted\n' > a");
    assert_eq!(
        wrk.fails("task submit 1", 3, "unsupported_change")["files"].to_string(),
        r#"["é b"]"#
    );
    wrk.sh("echo '?*b -diff' > .git/info/attributes");
    wrk.fails("task submit 1", 3, "unsupported_change");
    wrk.sh("echo '?*b conflict-marker-size=32' > .git/info/attributes; batonlog task submit 1");
    assert_has(patched_paths(&wrk, 1), "a b ");
}
