//! Worktrees are used again, and only what the project keeps survives.

use super::fixture::{
    COUNTED_SET_UP, NO_SANDBOX, assert_passes, deliver, project, run_check, set_ups, work,
};
use crate::support::*;

only!(Sqlite, because = "these tests are about files");

fn counted(world: &World) -> (Shell, Shell) {
    project(world, &format!("{COUNTED_SET_UP}\n{NO_SANDBOX}"))
}

fn states(shell: &Shell) -> String {
    column(&shell.json("worktree list")["worktrees"], "state")
}

#[apply(test!)]
fn a_second_check_pays_for_neither_a_checkout_nor_an_unchanged_set_up() {
    let world = World::new();
    let (req, wrk) = counted(&world);
    for _ in 0..2 {
        assert_passes(&req, &wrk, "grep 1 deps/installed");
    }
    assert_eq!((set_ups(&req), states(&req)), (1, "idle".into()));
    let task = deliver(&req, &wrk, "grep 2 deps/installed", "echo 2 > lock");
    req.ok(&format!("task verify {task}"));
    assert_passes(&req, &wrk, "grep 1 deps/installed; ls -i .gitignore > ~/inode");
    assert_passes(&req, &wrk, "ls -i .gitignore | cmp - ~/inode");
    assert_eq!(set_ups(&req), 3);
}

#[apply(test!)]
fn nothing_that_a_check_leaves_reaches_the_next() {
    let world = World::new();
    let (req, wrk) = project(&world, NO_SANDBOX);
    let listing = "find . -path ./.git -prune -o -exec ls -ld {} + | cut -c1-10 | sort; find . -path ./.git -prune -o -print | sort; cat lock src/a; git status -s; git tag; git config x.y || true";
    assert_passes(&req, &wrk, &format!("({listing}) > ~/clean"));
    for mess in [
        "touch new .env src/new; mkdir -p deps/x empty; mkfifo src/pipe; git init -q src; git init -q nested",
        "cp -p lock ~/lock; echo 2 > lock; touch -r ~/lock lock; git update-index --assume-unchanged lock",
        "rm -r src; ln -s ~ src",
        "chmod 555 src; chmod 444 src/a; chmod 700 .",
        "mkdir -p closed/x; chmod 0 closed; chmod 500 src; rm lock; mkdir lock",
        "git tag left; git config x.y z; git config core.fsmonitor 'touch ~/escaped'",
    ] {
        assert_passes(&req, &wrk, mess);
        assert_passes(&req, &wrk, &format!("({listing}) | diff ~/clean -"));
    }
    assert_eq!(req.sh("ls ~"), "clean\nlock");
}

#[apply(test!)]
fn files_are_written_again_when_their_attributes_change() {
    let world = World::new();
    let (req, wrk) = project(&world, NO_SANDBOX);
    assert_passes(&req, &wrk, "test $(wc -c < lock) = 2");
    let task = deliver(
        &req,
        &wrk,
        "test $(wc -c < lock) = 3",
        "echo 'lock text eol=crlf' > .gitattributes",
    );
    req.ok(&format!("task verify {task}"));
}

#[apply(test!)]
fn what_a_delivery_did_to_the_kept_files_survives_only_if_it_landed() {
    for (check, decision, survives) in [
        ("touch deps/mark", "task apply 1 --commit", true),
        ("touch deps/mark", "task get 1", false),
        ("touch deps/mark", "task reject 1 --note no", false),
        ("touch deps/mark; false", "task get 1", false),
        ("echo mark > deps/installed; touch -t 200001010000 deps/installed", "task get 1", false),
    ] {
        let world = World::new();
        let (req, wrk) = counted(&world);
        deliver(&req, &wrk, check, "echo first > src/a");
        // The second run is of the same delivery, and must not make its changes look older.
        req.sh(&format!(
            "batonlog task verify 1 || true; batonlog task verify 1 || true; batonlog {decision}"
        ));
        let finding = run_check(&req, &wrk, "ls deps | grep mark || grep mark deps/installed");
        assert_eq!(finding["status"] == "PASS", survives, "{check}, {decision}");
        assert_eq!(set_ups(&req) == 1, survives, "{check}, {decision}");
    }
}

#[apply(test!)]
fn set_up_runs_again_if_its_script_or_its_result_has_changed() {
    let world = World::new();
    let settings = "[worktree]\nsetup = 'sh ./install.sh'\nsetup_when = ['lock']\nkeep = ['deps']";
    let (req, wrk) = project(&world, &format!("{settings}\n{NO_SANDBOX}"));
    req.sh(
        "echo 'echo run >> ~/set-ups; touch deps' > install.sh; git add .; git commit -qm install",
    );
    deliver(&req, &wrk, "rm deps", "echo first > src/a");
    req.ok("task apply 1 --verify --commit");
    assert_passes(&req, &wrk, "test -f deps");
    let task = deliver(&req, &wrk, "true", "echo : >> install.sh");
    req.ok(&format!("task verify {task}"));
    assert_eq!(set_ups(&req), 3);
}

#[apply(test!)]
fn an_agent_gets_the_last_ones_directory_and_nothing_of_its_git() {
    let world = World::new();
    let (req, _) = counted(&world);
    (0..2).for_each(|_| drop(req.create("")));
    let first = work(
        &world,
        &req,
        "",
        "echo first > first; git add .; git commit -qm first; touch deps/cache test.log; mkdir -p __pycache__/x; git rm -q --cached first; rm test.log",
    );
    req.ok("task apply 1 --commit");
    let look = "(ls . deps; git reflog | wc -l; git log --format=%s; git status -s) | xargs > ~/seen; echo x > second";
    let second = work(&world, &req, "", look);
    assert_eq!(row(&second["run"], "outcome changes_in_log"), "delivered true");
    assert_eq!(first["run"]["workspace"], second["run"]["workspace"]);
    assert_eq!(req.sh("cat ~/seen"), ".: batonlog.toml deps lock src deps: cache installed 1 base");
    assert_eq!((set_ups(&req), req.sh("git worktree list | wc -l").trim()), (1, "1"));
}

#[apply(test!)]
fn a_worktree_with_unsaved_work_is_neither_reused_nor_removed_unasked() {
    for script in
        ["echo x > src/a; echo work > notes.local", "echo work > notes.local; kill -9 $PPID"]
    {
        let world = World::new();
        let (req, _) = counted(&world);
        (0..2).for_each(|_| drop(req.create("")));
        let agent = stand_in::stand_in(script);
        world.as_agent("wrk", &req).run(&format!("work --once --repo . --accept-from req {agent}"));
        work(&world, &req, "", "test ! -e notes.local; echo x > src/a");
        assert_eq!(states(&req), "holds_work idle");
        let left = &req.json("worktree remove")["worktrees"];
        let path = text(&left[0]["path"]);
        assert_eq!(
            (column(left, "state"), req.cd(&path).read("notes.local")),
            ("holds_work".into(), "work\n".into())
        );
        assert_has(
            &req.fails(&format!("worktree remove {path}"), 1, "invalid_input")["hint"],
            "--force",
        );
        req.fails("worktree remove . --force", 1, "not_found");
        req.ok(&format!("worktree remove {path} --force"));
        assert_eq!((states(&req), req.sh("git worktree list | wc -l").trim()), ("".into(), "1"));
    }
}

#[apply(test!)]
fn with_no_project_file_only_a_worktree_with_work_stays() {
    let world = World::new();
    let (req, _) = world.checkouts("echo '*.local' > .gitignore");
    for script in ["touch a", "touch a notes.local"] {
        req.create("--check true");
        work(&world, &req, "--run-checks", script);
    }
    assert_eq!(states(&req), "holds_work");
    req.ok("worktree remove --force");
    assert_eq!((states(&req), req.sh("git worktree list | wc -l").trim()), ("".into(), "1"));
}

#[apply(test!)]
fn checks_that_run_at_once_share_nothing_and_few_worktrees_stay() {
    let world = World::new();
    let (req, wrk) = project(&world, NO_SANDBOX);
    deliver(
        &req,
        &wrk,
        "mkdir ~/begun-$$ mine; until test -e ~/go; do sleep 0.05; done",
        "echo new > src/a",
    );
    let running: Vec<_> = (0..10).map(|_| req.spawn("task verify 1")).collect();
    eventually("all have begun", || req.sh("ls ~").lines().count() == 10);
    assert_eq!(req.json("worktree remove --force")["removed"].to_string(), "[]");
    assert_eq!(states(&req), ["in_use"; 10].join(" "));
    req.sh("touch ~/go");
    running.into_iter().for_each(|verify| drop(verify.finish().exits(0)));
    req.ok("task verify 1");
    assert_eq!(states(&req), ["idle"; 8].join(" "));
}

#[apply(test!)]
fn no_worktrees_path_has_a_space() {
    let world = World::new();
    let (req, _) = project(&world, NO_SANDBOX);
    req.sh("cp -R . '../my shop'");
    let req = req.cd("../my shop").env("XDG_DATA_HOME", world.root.join("my data"));
    let plain = "case $PWD in *' '*) false; esac";
    for step in ["true", "git rm -q batonlog.toml; git commit -qm gone"] {
        req.sh(step);
        req.create(&format!("--check {}", shlex::try_quote(plain).unwrap()));
        let report = work(&world, &req, "--run-checks", &format!("{plain}; touch new"));
        assert_eq!(row(&report["run"], "outcome checks_passed"), "delivered true");
    }
}

#[apply(test!)]
fn set_up_runs_again_if_it_makes_more_than_is_kept() {
    for (setup, first_check) in [
        ("touch deps version.local", "true"),
        ("touch deps src/deps", "rm src/deps"),
        ("mkdir -p out/deps", "true"),
    ] {
        let world = World::new();
        let settings =
            format!("[worktree]\nsetup = '{setup}'\nsetup_when = ['lock']\nkeep = ['deps']");
        let (req, wrk) = project(&world, &format!("{settings}\n{NO_SANDBOX}"));
        deliver(&req, &wrk, first_check, "echo first > src/a");
        req.ok("task apply 1 --verify --commit");
        assert_passes(&req, &wrk, &format!("test -e {}", setup.rsplit(' ').next().unwrap()));
    }
}

#[apply(test!)]
fn what_set_up_installed_for_a_delivery_serves_no_other_until_it_lands() {
    let world = World::new();
    let settings = "[worktree]\nsetup = 'cat lock >> deps'\nsetup_when = ['lock']\nkeep = ['deps']";
    let (req, wrk) = project(&world, &format!("{settings}\n{NO_SANDBOX}"));
    deliver(&req, &wrk, "grep extra deps", "echo extra >> lock");
    req.ok("task verify 1");
    assert_eq!(run_check(&req, &wrk, "grep extra deps")["status"], "FAIL");
}

#[apply(test!)]
fn new_source_with_a_kept_name_is_delivered_and_does_not_survive() {
    let world = World::new();
    let (req, _) = project(&world, &format!("[worktree]\nkeep = ['target']\n{NO_SANDBOX}"));
    (0..2).for_each(|_| drop(req.create("")));
    work(&world, &req, "", "mkdir target src/target; touch target/out src/target/mod.rs");
    assert_eq!(column(&req.json("task apply 1 --commit")["files"], "path"), "src/target/mod.rs");
    let second = work(&world, &req, "", "test -e target/out; test ! -e src/target; touch new");
    assert_eq!(second["run"]["outcome"], "delivered");
}

#[apply(test!)]
fn the_directory_of_a_killed_check_is_not_used_again() {
    let world = World::new();
    let (req, wrk) = project(&world, NO_SANDBOX);
    deliver(&req, &wrk, "ln lock ~/lock; kill -9 $PPID", "echo new > src/a");
    req.run("task verify 1");
    assert_passes(&req, &wrk, "test -f ~/lock && test ! lock -ef ~/lock");
}
