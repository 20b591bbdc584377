//! What `task submit` leaves out of a patch, and how the worker chooses otherwise.

use serde_json::json;

use super::delivery::{left_out, patched_paths, warnings};
use crate::support::{mcp_client::McpClient, *};

const BASE: &str = r"echo 1 > a; echo 1 > b; mkdir src; echo 1 > src/c; printf 'x\r\ny\r\n' > crlf.txt; seq 3 > lf
    printf 'lib/\nnode_modules/\ntarget/\n*.pyc\n.env\n' > .gitignore; git add -A
    echo '*.txt text eol=lf' > .gitattributes; git add .gitattributes; git commit -qm first; git clone -q . ../clone";

/// The worker's shell, in a clone in which it has claimed task 1 and edited `a`.
fn at_work(world: &World) -> Shell {
    let (req, wrk) = world.pair();
    req.sh(&format!("git init -q shop; cd shop; {BASE}"));
    req.cd("shop").create("");
    wrk.cd("clone").sh("batonlog task claim 1; echo 2 > a");
    wrk.cd("clone")
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn what_is_not_a_change_is_left_out_without_a_warning() {
    for (edit, listed) in [
        ("touch crlf.txt", "crlf.txt line_ends"),
        (
            "mkdir .claude; echo {} > .claude/settings.local.json; : > .bashrc",
            ".bashrc harness, .claude/settings.local.json harness",
        ),
        ("echo x > src/.DS_Store; git add src; git commit -qm litter", "src/.DS_Store harness"),
        (
            "git worktree add -q .claude/worktrees/x; touch .claude/worktrees/x/new",
            ".claude/worktrees/x worktree",
        ),
        ("git worktree add -q --detach inner; git add inner", "inner worktree"),
        (
            "mkdir -p node_modules/x target/debug; touch node_modules/x/i.js target/debug/x src/c.pyc .env",
            "",
        ),
        ("mkdir lib; touch -t 200001010000 lib/old.js", ""),
        ("git update-index --assume-unchanged b; git update-index --skip-worktree src/c", ""),
    ] {
        let world = World::new();
        let wrk = at_work(&world);
        wrk.sh(edit);
        let submitted = wrk.json("task submit 1");
        let found = left_out(&submitted);
        // Whether git notices the line ends of an untouched file depends on timing.
        let found = if listed.contains("crlf") { found } else { without_crlf(&found) };
        assert_eq!(
            (patched_paths(&wrk, 1), found, warnings(&submitted)),
            ("a".into(), listed.into(), "".into()),
            "{edit}"
        );
    }
}

fn without_crlf(listed: &str) -> String {
    listed.split(", ").filter(|it| !it.starts_with("crlf")).collect::<Vec<_>>().join(", ")
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn what_may_be_work_is_left_out_with_a_warning_until_it_is_included() {
    for (edit, path, reason) in [
        ("mkdir -p web/lib; echo x > web/lib/cart.js", "web/lib/cart.js", "ignored"),
        ("mkdir src/target; echo x > src/target/mod.rs", "src/target/mod.rs", "ignored"),
        ("git update-index --assume-unchanged b; echo 2 > b", "b", "marked"),
        ("git update-index --skip-worktree b; echo 2 > b", "b", "marked"),
        ("ln -s ~ node_modules", "node_modules", "outside_link"),
        ("ln -s ../../shop src/up", "src/up", "outside_link"),
        ("ln -s .git/config config", "config", "outside_link"),
        (
            "mkdir -p lib/old/sub; (cd lib/old; seq 21000 | xargs touch; touch -t 200001010000 . .. *); echo x > lib/old/sub/new.js",
            "lib/old/sub/new.js",
            "ignored",
        ),
        (r"printf '1\r\n2\r\n3\r\n' > lf; touch -t 200001010000 lf", "lf", "line_ends"),
    ] {
        let world = World::new();
        let wrk = at_work(&world);
        wrk.sh(edit);
        let submitted = wrk.json("task submit 1");
        assert_eq!(
            (patched_paths(&wrk, 1), without_crlf(&left_out(&submitted))),
            ("a".into(), format!("{path} {reason}"))
        );
        assert_has(warnings(&submitted), &format!("left out: {path}"));
        wrk.ok(&format!("task submit 1 --include {path}"));
        assert_eq!(patched_paths(&wrk, 1), format!("a {path}"));
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn an_unusual_change_that_was_made_on_purpose_is_sent() {
    for (edit, paths, warning) in [
        (
            "ln -s /etc/hosts hosts; git add hosts",
            "a hosts",
            "links that point out of the repository: hosts",
        ),
        (r"printf '1\r\n2\r\n3\r\n' > lf", "a lf", "only the line ends of: lf"),
        (r"printf '1\r\n2\r\n3\r\n4\r\n' > lf", "a lf", "also changes the line ends of: lf"),
        ("touch crlf.txt; git commit -qam all", "a", "these are left out: crlf.txt"),
        ("git add --renormalize .", "a", "these are left out: crlf.txt"),
        (
            "echo '# more' >> .gitattributes; git add --renormalize .",
            ".gitattributes a crlf.txt",
            "",
        ),
        (
            "echo {} > .mcp.json; mkdir .claude; echo {} > .claude/settings.json",
            ".claude/settings.json .mcp.json a",
            "",
        ),
        (
            "git config core.ignoreStat true; rm .git/index; git reset -q; git add b src; echo 2 > b; rm src/c",
            "a b src/c",
            "",
        ),
        (
            "echo 2 > b; git add b; git show HEAD:b > b",
            "a",
            "staged but not in the working tree are left out: b",
        ),
    ] {
        let world = World::new();
        let wrk = at_work(&world);
        wrk.sh(edit);
        let found = warnings(&wrk.json("task submit 1"));
        assert_eq!(patched_paths(&wrk, 1), paths);
        assert!(
            found.contains(warning) && found.is_empty() == warning.is_empty(),
            "{edit}: {found}"
        );
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn exclude_takes_pathspecs_from_the_working_directory() {
    let world = World::new();
    let wrk = at_work(&world);
    wrk.sh("git rm -q b; echo 2 > src/c; git commit -qam work; echo x > src/new; echo x > notes.md; git init -q nested");
    let hint = wrk.fails("task submit 1", 3, "unsupported_change")["hint"].clone();
    assert_has(hint, "--exclude");
    for (dir, options, paths) in [
        (".", "", "a b notes.md src/c src/new"),
        (".", "--exclude b --exclude '*.md'", "a src/c src/new"),
        (".", "--exclude src/ --include src/new", "a b notes.md src/new"),
        (".", "--include src --exclude src/new", "a b notes.md src/c"),
        ("src", "--exclude c --exclude ../a", "b notes.md src/new"),
    ] {
        wrk.cd(dir).ok(&format!("task submit 1 --exclude :/nested {options}"));
        assert_eq!(patched_paths(&wrk, 1), paths, "{options}");
    }
    for path in ["notse.md", "../shop"] {
        wrk.fails(&format!("task submit 1 --exclude {path}"), 1, "invalid_input");
    }
    wrk.fails("task submit 1 --exclude .", 3, "empty_patch");
    wrk.fails("task submit 1 --exclude a --patch-file a", 1, "invalid_input");
}

#[apply(test!)]
fn a_dry_run_lists_the_files_and_writes_nothing() {
    let world = World::new();
    let wrk = at_work(&world);
    wrk.sh("echo x > notes");
    let before = world.events().len();
    let listed = wrk.json("task submit 1 --dry-run --exclude notes");
    assert_eq!(row(&listed, "state dry_run"), "claimed true");
    assert_eq!(
        (column(&listed["files"], "path"), without_crlf(&left_out(&listed))),
        ("a".into(), "notes excluded".into())
    );
    world.as_agent("other", &wrk).run("task submit 1 --dry-run").exits(3);
    let arguments = json!({"task": "1", "dry_run": true, "exclude": ["notes"]});
    assert_has(McpClient::start(&wrk, "").ok("task_submit", arguments), "nothing was sent");
    assert_eq!(world.events().len(), before);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_file_with_unconverted_line_ends_neither_blocks_a_launch_nor_conflicts() {
    let world = World::new();
    let wrk = at_work(&world);
    wrk.sh("git checkout -q a; touch crlf.txt; git worktree add -q --detach .claude/worktrees/x; batonlog task release 1");
    wrk.ok("task launch 1 --workspace . --runner command -- sh -c 'echo z >> crlf.txt'");
    let req = world.agent("req").cd("shop");
    req.sh("touch crlf.txt; batonlog task apply 1 --commit");
    assert_eq!(req.read("crlf.txt"), "x\ny\nz\n");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
#[needs(SmallDisk)]
fn the_devices_that_a_sandbox_mounts_block_nothing() {
    let world = World::new();
    let wrk = at_work(&world);
    let in_sandbox = |shell: &Shell, command: &str| {
        let mounts =
            "for f in .bashrc .gitmodules other b; do touch $f; mount --bind /dev/null $f; done";
        shell.sh(&format!("unshare -m sh -ec '{mounts}; batonlog {command}'"))
    };
    in_sandbox(&wrk, "task submit 1");
    assert_eq!(patched_paths(&wrk, 1), "a");
    let req = world.agent("req").cd("shop");
    let created = in_sandbox(&req, "--json task create --to-agent wrk --goal g --done d");
    assert!(!created.contains("uncommitted"), "{created}");
    in_sandbox(&req, "task apply 1 --commit");
    assert_eq!(req.sh("git show --format= --name-only"), "a");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_moved_file_is_never_left_out() {
    for (mover, to) in [("mv", "new.pem"), ("mv", "Thumbs.db"), ("git mv", "Thumbs.db")] {
        let world = World::new();
        let (req, wrk) = world.checkouts("seq 9 > old.pem");
        req.create("");
        wrk.sh(&format!("batonlog task claim 1; {mover} old.pem {to}; batonlog task submit 1"));
        assert_eq!(req.sh("batonlog task apply 1 >&2; ls"), to);
    }
}
