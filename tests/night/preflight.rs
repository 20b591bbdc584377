//! What `run` checks before it spends anything, and which tasks and branch it takes.

use super::fixture::*;
use crate::support::{stand_in::with_program, *};

only!(Sqlite, because = "these checks are of the checkout and the machine");

fn assert_nothing_was_begun(world: &World, req: &Shell) {
    assert_eq!(req.sh("git branch --list tonight"), "");
    assert!(!world.store.exists() || world.events().is_empty());
}

#[apply(test!)]
fn a_fault_in_the_file_the_plan_or_the_machine_starts_nothing() {
    let named = |rest: &str| format!("[[agent]]\nname = 'a'\n{rest}\n");
    let fine = named("runner = 'command'\nargs = ['true']");
    for (settings, text, code, said) in [
        (String::new(), "- one", "launch_refused", "has no [[agent]]"),
        (named("runner = 'clod'"), "- one", "invalid_input", "the [[agent]] a"),
        (named("runner = 'command'"), "- one", "invalid_input", "first in args"),
        (named("runner = 'command'\nargs = ['./absent']"), "- one", "runner_missing", "absent"),
        (
            named("runner = 'codex'\n[budget]\nday_usd = 1"),
            "- one",
            "launch_refused",
            "has no price",
        ),
        (fine.repeat(2), "- one", "invalid_input", "same name"),
        (fine.replace("'a'", "'req'"), "- one", "launch_refused", "both work and land"),
        (fine.clone() + "roles = ['work', 'review']", "- one", "invalid_input", "review"),
        (fine.clone(), "- one\n  - needs: two", "invalid_input", "line 2"),
    ] {
        let world = World::new();
        let req = with_program(&project(&world, &settings, "true"), "codex", "");
        assert_has(req.fails(&format!("{} --branch tonight", plan(&req, text)), 1, code), said);
        assert_nothing_was_begun(&world, &req);
    }
}

#[apply(test!)]
fn git_must_know_who_commits() {
    let world = World::new();
    let req = project(&world, &agent(&world, "a", "work", WRITE), "true");
    req.sh("git config --global --remove-section user; git config user.useConfigOnly true");
    assert_has(req.run(plan(&req, "- one")).exits(1).stderr, "user.name");
    assert_nothing_was_begun(&world, &req);
}

#[apply(test!)]
fn a_red_tip_pays_no_agent_unless_that_is_allowed() {
    for settings in [
        "[[check]]\nrun = 'cat file-1'",
        "[worktree]\nsetup = 'cat file-1'\n[[check]]\nrun = 'true'",
    ] {
        let world = World::new();
        let req =
            project(&world, &format!("{settings}\n{}", agent(&world, "a", "work", WRITE)), "true");
        let line = format!("{} --branch tonight", plan(&req, "- Mend it"));
        let error = req.fails(&line, 3, "criteria_not_met");
        assert_has(&error["error"], "No such file");
        assert_has(&error["hint"], "--allow-red");
        assert_nothing_was_begun(&world, &req);
        if settings.starts_with("[[check]]") {
            run(&req, &format!("{line} --allow-red"), 0);
        }
    }
}

#[apply(test!)]
fn a_new_branch_starts_at_head_and_the_checkout_is_left_alone() {
    let world = World::new();
    let req = project(&world, &agent(&world, "a", "work", WRITE), "echo a > a");
    req.sh("echo edited > a");
    let line = plan(&req, "- one\n  - check: test -f file-1");
    run(&req, &format!("{line} --branch tonight"), 0);
    assert_eq!(req.sh("git status --porcelain; git diff --name-only main tonight"), " M a\nfile-1");

    assert_has(req.fails(line, 1, "invalid_input"), "task 1 is for the branch tonight");
    req.sh("git merge -q tonight");
    run(&req, line, 0);

    plan(&req, "- one\n  - check: test -f file-1\n- two");
    req.ok("plan ../plan.md --branch tonight");
    assert_has(req.fails(line, 1, "invalid_input"), "task 2 is for the branch tonight");
}

#[apply(test!)]
#[only(Sqlite | Postgres | HubOnSqlite, because = "the second hub adds nothing")]
fn it_takes_only_its_own_tasks_and_what_they_need() {
    let world = World::new();
    let req = project(
        &world,
        &format!("[[check]]\nrun = 'true'\n{}", agent(&world, "wrk", "work", WRITE)),
        "git branch -m main",
    );
    req.sh("git branch other");
    for options in ["", "", "--branch other", "--project elsewhere"] {
        req.create(options);
    }
    world.as_agent("stranger", &req).create("");
    let line = plan(&req, "- one");
    req.ok("plan ../plan.md");
    req.ok("task edit 6 --needs 1");
    // A plan that is run again resets the needs of what nobody has claimed, so this one is run without.
    assert_eq!(column(&run(&req, "run", 0).report["tasks"], "number"), "1 2 6");
    req.create("");
    plan(&req, "- one\n- two");
    assert_eq!(column(&run(&req, line, 0).report["tasks"], "number"), "6 8");
    assert_eq!([3, 4, 5, 7].map(|task| req.state(task)), ["open"; 4]);
}

#[apply(test!)]
#[only(HubOnSqlite, because = "only a hub has tokens")]
fn each_agent_needs_its_own_token_and_never_sees_the_requesters() {
    let world = World::new();
    let table = agent(&world, "a", "work", &format!("env > ~/env; {WRITE}"));
    let req = project(
        &world,
        &format!("[[check]]\nrun = 'true'\n{}", table.replace("token_file", "# ")),
        "true",
    );
    let line = plan(&req, "- one");
    assert_has(req.fails(line, 3, "wrong_agent"), "token_file");
    req.sh("sed 's/^# /token_file/' batonlog.toml > ../new; mv ../new batonlog.toml; git commit -qam token");
    run(&req, line, 0);
    req.sh("grep BATONLOG_TOKEN_FILE ~/env; ! grep -F $BATONLOG_TOKEN ~/env");
}

#[apply(test!)]
fn the_file_is_read_once() {
    let world = World::new();
    let spoil = format!("echo nonsense > {}/shop/batonlog.toml; {WRITE}", world.root.display());
    let req = project(
        &world,
        &format!("[[check]]\nrun = 'true'\n{}", agent(&world, "a", "work", &spoil)),
        "true",
    );
    run(&req, plan(&req, "- one\n- two\n  - needs: one"), 0);
}

#[apply(test!)]
fn a_plan_that_is_not_committed_is_no_change_that_a_worker_would_miss() {
    let world = World::new();
    let req = project(&world, "", "true");
    let warns = || req.run("plan plan.md --dry-run").exits(0).stderr.contains("uncommitted");
    req.write("plan.md", "- one");
    assert!(!warns());
    req.write("other.md", "");
    assert!(warns());
}

#[apply(test!)]
fn it_warns_of_work_that_could_not_land_without_a_person() {
    let world = World::new();
    let req = project(&world, &agent(&world, "a", "work", WRITE), "true");
    let night = run(&req, plan(&req, "- one\n- two\n  - criterion: Tidy"), 3);
    assert_has(&night.stderr, "task 1 has neither a check nor a reviewer");
    assert_has(&night.stderr, "task 2 has a criterion and no reviewer");
}
