//! Reading `batonlog.toml`.

use serde_json::json;

use super::fixture::{NO_SANDBOX, deliver, project, work};
use crate::support::{mcp_client::McpClient, stand_in::stand_in, *};

const SHOP: &str =
    "project = 'store'\n[[check]]\nname = 'tests'\nrun = 'test -f lock'\n[[check]]\nrun = 'true'";

#[apply(test!)]
fn a_task_gets_the_projects_name_and_then_its_checks() {
    let world = World::new();
    let (req, _) = project(&world, SHOP);
    let task = req.cd("src").create("--criterion Readable --check true");
    assert_eq!(
        (text(&task["project"]), column(&task["criteria"], "check")),
        ("store".into(), "- true test -f lock".into())
    );
    let task = req.create("--no-repo --project other");
    assert_eq!(row(&task, "project criteria"), "other []");
    let arguments = json!({"to_agent": "wrk", "goal": "g", "done": "d"});
    McpClient::start(&req, "").ok("task_create", arguments.clone());
    assert_eq!(column(&req.json("task get 3")["criteria"], "check"), "test -f lock true");

    req.write("../other.toml", "project = 'named'");
    assert_eq!(req.create("--config ../other.toml")["project"], "named");
    McpClient::start(&req, "--config ../other.toml").ok("task_create", arguments);
    assert_eq!(req.json("task get 5")["project"], "named");
    req.fails("task list --config nowhere.toml", 1, "not_found");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about a file")]
fn a_mistake_is_reported_with_its_line_and_its_remedy() {
    let world = World::new();
    let (req, _) = project(&world, "");
    for (settings, line, advice) in [
        ("\n\n[worktree]\nsetpu = 'x'", 4, "The nearest key is setup."),
        ("[worktree]\nsetup-when = []", 2, "The nearest key is setup_when."),
        ("[[checks]]\nrun = 'x'", 1, "The nearest key is check."),
        ("[[check]]\nrun = 'x'\n[[check]]\nrun = 'y'\nretry = 1", 5, "The nearest key is retries."),
        ("check = [{run = 'x', timout = '1s'}]", 1, "The nearest key is timeout."),
        ("setup = 'x'", 1, "Put setup under [worktree]."),
        ("[sandbox]\nproject = 'x'", 2, "at the top of the file"),
        ("\n[check]\nrun = 'x'", 2, "[[check]]"),
        ("[[check]]\nname = 'x'", 1, "missing field `run`"),
        ("[[check]]\nrun = ' '", 2, "the command is empty"),
        ("[[check]]\nrun = 'x'\ntimeout = '10'", 3, "such as 90s"),
        ("[[check]]\nrun = 'x'\nretries = 11", 3, "at most 10"),
        ("[sandbox]\nmode = 'strict'", 2, "required"),
        ("[worktree]\nkeep = ['../x']", 2, "inside the checkout"),
        ("project = “shop”", 1, "straight quotes"),
    ] {
        req.write("batonlog.toml", settings);
        let error = req.fails("task create --to-agent wrk --goal g --done d", 1, "invalid_input");
        assert_has(&error["error"], &format!("batonlog.toml, line {line}: "));
        assert_has(row(&error, "error hint"), advice);
        assert_has(req.run("doctor").exits(1).stdout, advice);
    }
    assert!(!world.store.exists());
}

#[apply(test!)]
#[only(Sqlite, because = "it is about a file")]
fn the_file_is_read_as_windows_saves_it() {
    let world = World::new();
    let (req, _) = project(&world, "");
    let saved =
        "\u{feff}project = 'café'\r\n[[check]]\r\nrun = \"\"\"\r\ntrue\r\ntrue\r\n\"\"\"\r\n";
    for bytes in [saved.into(), saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()]
    {
        req.write("batonlog.toml", bytes);
        let task = req.create("");
        assert_eq!(
            (text(&task["project"]), text(&task["criteria"][0]["check"])),
            ("café".into(), "true\ntrue".into())
        );
    }
}

#[apply(test!)]
fn every_run_of_a_flaky_check_is_recorded_and_it_has_its_own_time_limit() {
    let world = World::new();
    let flaky = "echo x >> ~/runs; test $(wc -l < ~/runs) = 3";
    let (req, wrk) = project(
        &world,
        &format!(
            "[[check]]\nrun = '{flaky}'\nretries = 5\n[[check]]\nrun = 'sleep 600'\ntimeout = '50ms'\n{NO_SANDBOX}"
        ),
    );
    deliver(&req, &wrk, "true", "echo new > src/a");
    let task = req.run("--json task verify 1").exits(1).json();
    assert_eq!(column(&task["criteria"], "status"), "PASS PASS FAIL");
    assert_has(&task["failures"][0]["reason"], "timed out");
    let events = world.events();
    let findings =
        events.iter().filter_map(|event| event["detail"]["findings"].as_array()).flatten();
    let runs: Vec<_> =
        findings.filter(|it| it["criterion"] == 2).map(|it| text(&it["status"])).collect();
    assert_eq!(runs, ["FAIL", "FAIL", "PASS"]);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about files")]
fn a_delivery_never_supplies_the_file() {
    let world = World::new();
    let (req, _) = project(
        &world,
        &format!("project = 'shop'\n[worktree]\nsetup = 'echo ours > deps'\n{NO_SANDBOX}"),
    );
    let edit = "sed -i.bak 's/ours/theirs/; s/shop/theirs/' batonlog.toml; rm batonlog.toml.bak";
    (0..3).for_each(|_| drop(req.create("--check 'grep ours deps'")));
    assert_eq!(work(&world, &req, "--run-checks", edit)["run"]["checks_passed"], true);
    req.ok("task verify 1");

    let beside = req.cd(text(&req.json("task checkout 2")["path"]));
    beside.sh(&format!("{edit}; batonlog task verify 1"));
    assert_eq!(beside.create("--dry-run")["project"], "shop");
    let launch = format!("--json task launch 3 --workspace . --run-checks {}", stand_in(edit));
    assert_eq!(world.as_agent("wrk", &req).run(&launch).json()["run"]["checks_passed"], true);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn work_reads_the_file_once_and_takes_only_its_projects_tasks() {
    let world = World::new();
    let (req, _) = project(
        &world,
        &format!("project = 'shop'\n[worktree]\nsetup = 'echo first > deps'\n{NO_SANDBOX}"),
    );
    let agent = stand_in("cp deps src/a");
    let _worker =
        world.as_agent("wrk", &req).spawn(&format!("work --repo . --accept-from req {agent}"));
    world.await_listening("wrk", true);
    req.write("batonlog.toml", "project = 'shop'\n[worktree]\nsetup = 'echo second > deps'");
    req.create("--project other");
    req.create("");
    eventually("the task is delivered", || req.state(2) == "ready");
    assert_has(req.ok("task diff 2"), "+first");
    assert_eq!(req.state(1), "open");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about files")]
fn a_retry_does_not_see_what_the_failed_run_mended() {
    let world = World::new();
    let formatter = "grep -q tidy src/a || { echo tidy > src/a; false; }";
    let (req, wrk) =
        project(&world, &format!("[[check]]\nrun = '{formatter}'\nretries = 1\n{NO_SANDBOX}"));
    deliver(&req, &wrk, "true", "echo messy > src/a");
    req.run("task verify 1").exits(1);
}
