//! `work` removes a worktree only if the log has all the work in it.

use std::path::Path;

use serde_json::Value;

use crate::{
    checkout::delivery::warnings,
    support::{stand_in::stand_in, *},
};

only!(Sqlite, because = "these tests are about git");

const SETUP: &str = r"git config --global protocol.file.allow always
    git init -q ../lib; (cd ../lib; echo 'notes' > .gitignore; git add .; git commit -qm lib); git submodule -q add $PWD/../lib vendored
    echo one > a; echo one > b; mkdir -p src/app tool/build; touch src/main.c src/app/app.csproj tool/Makefile tool/build/make.js; git add tool; printf 'lib/\nbuild/\nnode_modules/\n*.o\n*.png\nprogram\n__pycache__/\nconf.d/\n*.log\nlog/\ntmp/\nbin/\n' > .gitignore";

/// Runs an agent that edits `a` and then runs `script`. Its worktree is inside the repository.
fn work(world: &World, script: &str) -> (Shell, Value) {
    let (req, wrk) = world.checkouts(SETUP);
    req.create("");
    let agent = stand_in(&format!("echo two > a; ({script}) >&2"));
    (
        req,
        wrk.run(&format!(
            "--json work --once --repo . --worktrees trees --accept-from req {agent}"
        ))
        .json(),
    )
}

#[apply(test!)]
fn a_worktree_with_work_that_the_patch_lacks_is_kept_and_the_requester_is_told() {
    let init = "git submodule -q update --init";
    for (script, named) in [
        ("mkdir -p web/lib; echo x > web/lib/cart.js", "web/lib/cart.js"),
        (
            "mkdir src/build; echo x > src/build/plan.c; touch -t 200001010000 src/build/plan.c",
            "src/build/plan.c",
        ),
        ("echo x > logo.png", "logo.png"),
        ("mkdir conf.d; echo x > conf.d/site", "conf.d/site"),
        ("mkdir tests; echo x > tests/sample.log", "tests/sample.log"),
        (
            "mkdir tool/build/plugins; echo x > tool/build/plugins/new.js",
            "tool/build/plugins/new.js",
        ),
        ("mkdir log; echo x > log/log.go", "log/log.go"),
        ("git worktree add -q --detach tmp/other", "tmp/other"),
        ("echo mine >> $(git rev-parse --git-common-dir)/info/exclude; echo x > mine", "mine"),
        (
            "mkdir -p fixture/.git; echo x > fixture/.git/config; touch fixture/x",
            "fixture/.git/config",
        ),
        ("git update-index --assume-unchanged b; echo two > b", "skip-worktree are left out: b"),
        ("echo two > c; git add c; rm c", "not in the working tree are left out: c"),
        (
            "git worktree add -q --detach .claude/worktrees/x; touch .claude/worktrees/x/new",
            ".claude/worktrees/x",
        ),
        (
            "echo two > b; git commit -qm away b; git checkout -q HEAD~1",
            "set aside in these commits",
        ),
        ("echo two > b; git stash -q; echo three > a", "set aside in these commits or stashes"),
        ("git worktree lock .", "locked"),
        (
            &format!("{init}; git -C vendored commit -q --allow-empty -m x"),
            "unpushed commits: vendored",
        ),
        (
            &format!(
                "{init}; cd vendored; git commit -q --allow-empty -m x; git tag v1; git checkout -q HEAD~1"
            ),
            "unpushed commits: vendored",
        ),
        (
            &format!(
                "{init}; git -C vendored commit -q --allow-empty -m x; {init}; git submodule -q deinit vendored"
            ),
            "unpushed commits: vendored",
        ),
        (&format!("{init}; echo x > vendored/notes"), "vendored/notes"),
        ("echo x > vendored/old; touch -t 200001010000 vendored/old", "vendored/old"),
    ] {
        let world = World::new();
        let (req, report) = work(&world, script);
        assert_eq!(row(&report["run"], "outcome changes_in_log"), "delivered false", "{script}");
        assert_has(warnings(&report), named);
        assert_has(req.ok("task get 1"), named);
        assert!(Path::new(&text(&report["run"]["workspace"])).exists(), "{script}");
    }
}

#[apply(test!)]
fn a_worktree_whose_work_cannot_be_delivered_is_kept() {
    for (script, reason) in [
        ("echo x > vendored/helper", "inside a submodule: vendored"),
        ("rm .git", "no longer a checkout"),
        ("rm -r $(git rev-parse --git-dir)", "no longer a checkout"),
        ("git checkout -q a; mkdir lib; echo x > lib/only.js", "lib/only.js"),
        ("git commit -qam all; git reset -q --hard HEAD~1", "set aside"),
        ("git bisect start", "in the middle of a bisect"),
    ] {
        let world = World::new();
        let run = &work(&world, script).1["run"];
        assert_eq!(row(run, "outcome changes_in_log"), "undeliverable false", "{script}");
        assert_has(&run["reason"], reason);
        assert!(Path::new(&text(&run["workspace"])).join("a").exists(), "{script}");
    }
}

#[apply(test!)]
fn build_output_and_rewritten_commits_are_removed_without_a_warning() {
    for script in [
        "mkdir -p build/x node_modules/y src/__pycache__; touch build/x/out.js node_modules/y/i.js src/main.o src/__pycache__/z",
        r"printf 'ELF\0' > program; chmod +x program; mkdir .claude; echo {} > .claude/settings.local.json; mkfifo pipe",
        "git commit -qam one; echo three > a; git commit -qa --amend -m two; git reset -q --soft HEAD~1",
        "for dir in .pytest_cache dist; do mkdir $dir; echo '*' > $dir/.gitignore; touch $dir/README.md; done",
        "git commit -qam one; git reset -q --soft HEAD~1; echo three > a",
        "mkdir -p src/app/bin tmp/cache; touch src/app/bin/app.json tmp/cache/0a1b test.log",
        "git stash -q; git stash pop; git switch -qc topic; git commit -qam all; git submodule -q update --init",
    ] {
        let world = World::new();
        let (_, report) = work(&world, script);
        assert_eq!(
            (row(&report["run"], "outcome changes_in_log"), warnings(&report)),
            ("delivered true".into(), "".into()),
            "{script}"
        );
        assert!(!Path::new(&text(&report["run"]["workspace"])).exists(), "{script}");
    }
}

#[apply(test!)]
fn the_requester_is_told_even_if_the_agent_submits_by_itself() {
    let world = World::new();
    let (req, report) = work(&world, &format!("echo x > logo.png; {BINARY} task submit 1"));
    assert_eq!(row(&report["run"], "outcome changes_in_log"), "self_answered false");
    assert_has(req.ok("task get 1"), "logo.png");
}
