//! The requester gets exactly the files that the worker submitted.

use super::delivery::{command_in, warnings};
use crate::support::*;

const BASE: &str = r"
    printf 'one\ntwo\nthree\n' > text; echo moved > old-name; echo gone > deleted; echo sh > script
    printf '\000\001\002' > binary; printf 'a\r\nb\r\n' > crlf; printf 'caf\351\n' > latin1
    echo was-file > becomes-dir; mkdir becomes-file emptied sub; touch becomes-file/x emptied/y sub/z
    ln -s text link; ln -s sub becomes-real; echo '*.log' > .gitignore";

const EDITS: &str = r#"
    mv old-name 'new name'; git add -A; git commit -qm 'committed'
    rm -r deleted emptied; chmod +x script; git add script
    printf 'one \n\n\ttwo\nno newline' > text; printf '\377\000\376' > binary
    printf 'a\r\nc\r\nmixed\n' > crlf; printf 'na\357ve\n' > latin1; touch empty
    rm becomes-dir; mkdir becomes-dir; echo in > becomes-dir/x; rm -r becomes-file; echo f > becomes-file
    rm link becomes-real; ln -s nowhere link; ln -s ../text sub/new-link; mkdir becomes-real; echo r > becomes-real/z
    echo u > 'ünï "q" *.txt'; echo d > ./-rf; echo n > "$(printf 'line\nbreak')""#;

const DIFF_SETTINGS: &str = "
    for setting in diff.noprefix=true diff.external=false diff.context=0 diff.suppressBlankEmpty=true \
        color.ui=always apply.whitespace=error core.splitIndex=true core.safecrlf=true core.quotePath=false
    do git config --global ${setting%=*} ${setting#*=}; done";

#[apply(test!)]
fn both_trees_are_identical_after_a_hand_off() {
    for (hash, settings) in [("sha1", ""), ("sha256", DIFF_SETTINGS)] {
        let world = World::new();
        let (req, wrk) = world.pair();
        req.sh(&format!("{settings}\ngit init -q --object-format={hash} shop && cd shop && {BASE}\ngit add -A; git commit -qm base; git clone -q . ../clone"));
        let (req, wrk) = (req.cd("shop"), wrk.cd("clone").env("GIT_DIFF_OPTS", "-u0"));
        req.create("");
        wrk.ok("task claim 1");
        wrk.sh(EDITS);
        if cfg!(target_os = "linux") {
            wrk.sh(r#"echo bytes > "$(printf 'caf\351')""#);
        }
        wrk.write("ignored.log", "");

        let before = wrk.files(true);
        wrk.cd("sub").ok("task submit 1");
        assert_eq!(wrk.files(true), before, "submit changes no file, ref, index or object");

        let git_before = req.cd(".git").files(true);
        req.cd("sub").ok("task apply 1");
        wrk.sh("rm ignored.log");
        assert_eq!(req.files(false), wrk.files(false));
        assert_eq!(req.cd(".git").files(true), git_before, "apply leaves the index alone");
        assert_eq!(world.unnamed().cd("tmp").files(true).len(), 0, "no scratch file is left");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn line_ends_are_stored_as_git_would_store_them() {
    let world = World::new();
    let (req, wrk) = world.checkouts("printf 'a\\nb\\n' > text");
    wrk.sh(r"git config core.autocrlf true; printf 'a\r\nc\r\n' > text; printf 'x\r\n' > run.bat; echo '*.bat eol=crlf' > .gitattributes");
    req.create("");
    wrk.ok("task submit 1");
    req.ok("task apply 1");
    assert_eq!([req.read("text"), req.read("run.bat")], ["a\nc\n", "x\r\n"]);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn checkout_makes_a_worktree_of_the_starting_tree() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    wrk.sh("echo later > a; git commit -qam later; echo mine > untracked");
    let path = text(&wrk.json("task checkout 1")["path"]);
    assert_eq!(path, world.root.join("clone-task-1").to_str().unwrap());
    wrk.fails("task checkout 1", 1, "already_exists");
    let fresh = wrk.cd(path);
    assert_eq!(fresh.sh("ls; cat a"), "a\nold");
    fresh.write("b", "new\n");
    fresh.ok("task submit 1");
    assert_eq!(req.sh("batonlog task diff 1 | git apply --numstat"), "1\t0\tb");
    assert_has(&req.json("task diff 1")["content"], "+new");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_sparse_checkout_deletes_nothing_that_it_does_not_show() {
    let world = World::new();
    let (req, wrk) = world.checkouts("mkdir in out; echo 1 > in/a; echo 1 > out/b");
    req.create("");
    wrk.sh("git sparse-checkout set --sparse-index in; echo 2 > in/a; mkdir new; echo 3 > new/c");
    wrk.ok("task submit 1");
    req.sh("git sparse-checkout set out");
    req.ok("task apply 1 --commit");
    assert_eq!(req.sh("git show HEAD:in/a HEAD:out/b HEAD:new/c; git status --short"), "2\n1\n3");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_change_that_a_patch_cannot_carry_is_refused() {
    for (base, edit, code, names) in [
        (
            "touch a",
            "echo x > ignored; echo ignored > .git/info/exclude",
            "empty_patch",
            "nothing differs",
        ),
        (
            "touch a",
            "git checkout -q --orphan other; git commit -qm other",
            "wrong_base",
            "does not descend",
        ),
        ("touch a", "git init -q nested; touch nested/x", "unsupported_change", "nested"),
        (
            "touch a",
            "git init -q inner; git -C inner commit -q --allow-empty -m x",
            "unsupported_change",
            "inner",
        ),
        (
            "echo '*.psd filter=lfs' > .gitattributes",
            "echo big > art.psd",
            "unsupported_change",
            "art.psd",
        ),
        (
            "echo 1 > a",
            "echo 2 > a; git stash -q; echo 3 > a; git commit -qam 3; git stash pop || true",
            "unsupported_change",
            "conflicts in: a",
        ),
        (
            "touch a",
            "rm -rf .git; git init -q; git commit -q --allow-empty -m x",
            "base_missing",
            "does not have",
        ),
    ] {
        let world = World::new();
        let (req, wrk) = world.checkouts(base);
        req.create("");
        wrk.sh(edit);
        assert_has(&wrk.fails("task submit 1", 3, code)["error"], names);
        assert_eq!(world.events().len(), 1, "{edit}");
    }
}

#[apply(test!)]
fn a_patch_file_is_taken_as_bytes_and_checked_where_the_base_is() {
    let world = World::new();
    let (req, wrk) = world.checkouts(r"printf 'caf\351\r\n' > a");
    req.create("");
    wrk.sh(r"printf 'th\351\r\n' > a; git diff > ../good; LC_ALL=C sed s/caf/xyz/ ../good > ../other; head -n 6 ../good > ../cut; echo hello > ../prose; touch ../empty");
    wrk.fails("task submit 1 --patch-file ../prose", 1, "invalid_patch");
    wrk.fails("task submit 1 --patch-file ../cut", 1, "invalid_patch");
    wrk.fails("task submit 1 --patch-file ../empty", 3, "empty_patch");
    wrk.fails("task submit 1 --patch-file ../other", 3, "wrong_base");
    assert_eq!(
        wrk.json("task submit 1 --patch-file ../good")["patch"]["tree"],
        wrk.sh("git add a; git write-tree")
    );

    let outside = wrk.cd("..");
    outside.fails("task submit 1", 1, "not_a_checkout");
    assert_has(&outside.json("task submit 1 --patch-file other")["warnings"], "not checked");
    req.fails("task apply 1", 3, "conflict");
    outside.sh("batonlog task submit 1 --patch-file - < good; batonlog task diff 1 | cmp - good");
    req.ok("task apply 1");
    assert_eq!(req.files(false), wrk.files(false));
}

#[apply(test!)]
#[only(Sqlite, because = "it chooses its own store")]
fn a_store_inside_the_checkout_stays_out_of_the_patch() {
    let world = World::new();
    let req = world.checkouts("touch a").0.env("BATONLOG_STORE", ".batonlog");
    req.create("");
    assert_eq!(req.sh("echo x > a; batonlog task submit 1 --agent wrk >&2; batonlog task diff 1 | git apply --numstat"), "1\t0\ta");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_rename_travels_as_a_rename() {
    let world = World::new();
    let (req, wrk) = world.checkouts("seq 3000 > big; seq 50 > x; seq 100 150 > y; ln -s x link; echo '*.psd filter=lfs' > .gitattributes; echo pointer > a.psd");
    req.create("");
    wrk.sh("mkdir new; sed 's/^1500$/edited/' big > new/big; rm big; mv x z; mv y x; mv z y; mv link moved; mv a.psd b.psd");
    wrk.ok("task submit 1");
    let patch = req.ok("task diff 1");
    assert_has(&patch, "rename from big\nrename to new/big");
    assert!(patch.lines().count() < 300, "{patch}");
    req.ok("task apply 1");
    assert_eq!(req.files(false), wrk.files(false));
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_tasks_worktree_can_be_made_again_whatever_became_of_the_last() {
    for (fate, suffix) in [
        ("rm -rf ../clone-task-1", ""),
        ("git worktree lock ../clone-task-1; rm -rf ../clone-task-1", ""),
        ("rm -rf ../clone-task-1; mkdir ../clone-task-1", ""),
        ("mv ../clone-task-1 ../elsewhere", ""),
        ("rm -rf ../clone-task-1; ln -s nowhere ../clone-task-1", "-2"),
        ("rm -rf .git/worktrees", "-2"),
        ("rm ../clone-task-1/.git", "-2"),
        ("rm .git/worktrees/*/index", "-2"),
    ] {
        let world = World::new();
        let (req, wrk) = world.checkouts("echo old > a");
        req.create("");
        wrk.sh(&format!("batonlog task checkout 1; {fate}"));
        let made = wrk.json("task checkout 1");
        assert!(text(&made["path"]).ends_with(&format!("/clone-task-1{suffix}")), "{fate}: {made}");
        assert_eq!(warnings(&made), "", "{fate}");
        wrk.cd(text(&made["path"])).sh("echo new > a; batonlog task submit 1");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_worktree_that_was_moved_by_hand_keeps_its_own_head() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    wrk.sh("batonlog task checkout 1; mv ../clone-task-1 ../moved; batonlog task checkout 1");
    wrk.cd("../moved").sh("echo new > a; git commit -qam moved; git worktree repair");
    assert_eq!(wrk.cd("../clone-task-1").sh("git status --short; git log --format=%s"), "base");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn the_commits_of_a_deleted_worktree_are_named_when_it_is_made_again() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    wrk.sh("batonlog task checkout 1; (cd ../clone-task-1; echo new > a; git commit -qam work); rm -rf ../clone-task-1");
    let merge = command_in(&warnings(&wrk.json("task checkout 1")), "git merge");
    assert_eq!(wrk.cd("../clone-task-1").sh(&format!("{merge} >&2; cat a")), "new");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn the_variables_of_a_git_hook_change_nothing() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    let in_hook = |shell: &Shell| {
        let variables = [
            ("GIT_AUTHOR_NAME", "Another"),
            ("GIT_AUTHOR_EMAIL", "another@example.com"),
            ("GIT_AUTHOR_DATE", "@1000000000 +0000"),
            ("GIT_QUARANTINE_PATH", "/nowhere"),
            ("GIT_INDEX_FILE", ".git/other-index"),
        ];
        variables.iter().fold(shell.clone(), |shell, (name, value)| shell.env(name, value))
    };
    in_hook(&wrk)
        .sh("batonlog task checkout 1; cd ../clone-task-1; echo new > a; batonlog task submit 1");
    in_hook(&req).ok("task apply 1 --commit");
    assert_eq!(
        req.sh("git log -1 --format='%an %ae'; git log -1 --format='%at%n%ct' | uniq | wc -l"),
        "Test test@example.com\n1"
    );

    req.create("");
    req.sh("echo newer > a; batonlog task submit 2 --agent wrk; git checkout -q a");
    req.env("GIT_AUTHOR_NAME", "On Purpose").ok("task apply 2 --commit");
    assert_eq!(req.sh("git log -1 --format=%an"), "On Purpose");
}
