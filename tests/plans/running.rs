//! Running a plan, and running it again.

use crate::support::*;

const PLAN: &str = "\
- ui
  - needs: api, schema
- schema
- api
  - needs: schema
- docs
";

fn run(shell: &Shell, plan: &str) -> serde_json::Value {
    shell.write("cart.md", plan);
    shell.json("plan cart.md")
}

fn outcomes(shell: &Shell, plan: &str) -> String {
    column(&run(shell, plan)["tasks"], "outcome")
}

#[apply(test!)]
fn a_plan_is_drawn_and_then_created_in_the_order_of_its_needs() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    req.write("cart.md", PLAN);
    let before = req.ok("export");
    let drawn = req.ok("plan cart.md --dry-run");
    let graph: Vec<_> = drawn
        .lines()
        .skip(2)
        .take(4)
        .map(|it| it.split("  open").next().unwrap().split("  waiting").next().unwrap().trim_end())
        .collect();
    assert_eq!(graph, ["2 schema", "└─ 3 api", "   └─ 4 ui", "5 docs"], "{drawn}");
    assert_has(&drawn, "needs 2, 3");
    assert_eq!(req.ok("export"), before);

    let tasks = &run(&req, PLAN)["tasks"];
    assert_eq!(column(tasks, "name"), "ui schema api docs");
    assert_eq!(column(tasks, "number"), "4 2 3 5");
    assert_eq!(column(tasks, "state"), "waiting open waiting open");
    assert_eq!(column(&req.json("task list --tag cart")["tasks"], "number"), "2 3 4 5");
    wrk.ok("task reply 2 --status ready --note done");
    req.ok("task accept 2");
    assert_eq!(req.state(3), "open");
    assert_has(req.ok("export").lines().next().unwrap(), r#""format":1"#);
    req.ok("verify");
}

#[apply(test!)]
fn running_it_again_adds_edits_and_reports() {
    let world = World::new();
    let (req, wrk) = world.pair();
    run(&req, PLAN);
    let before = req.ok("export");
    assert_eq!(outcomes(&req, PLAN), "unchanged unchanged unchanged unchanged");
    assert_eq!(req.ok("export"), before);

    wrk.ok("task claim 1");
    req.ok("task edit 2 --no-tags");
    let changed =
        "- ui\n  - priority: 2\n- schema\n  - done: Tested\n- api\n  - needs: ui, auth\n- auth";
    let again = run(&req, changed);
    assert_eq!(column(&again["tasks"], "outcome"), "edited left edited created");
    assert_eq!(
        column(&again["tasks"], "differences"),
        r#"["needs","priority"] ["done"] ["needs"] -"#
    );
    assert_eq!(column(&again["tasks"], "state"), "open claimed waiting open");
    assert_eq!(column(&again["dropped"], "name"), "docs");
    assert_eq!(req.json("task get 1")["done"], "schema");
    let report = req.ok("plan cart.md");
    assert_has(&report, "task 1 (schema, claimed): definition of done");
    assert_has(&report, "batonlog task cancel 4");
    assert_eq!(outcomes(&wrk, "- ui\n- auth"), "left unchanged");

    // The same names in another plan or project are other tasks.
    for options in ["--name other", "--project other"] {
        assert_eq!(
            column(&req.json(&format!("plan cart.md {options}"))["tasks"], "outcome"),
            "created created"
        );
    }
    req.ok("verify");
    req.sh("batonlog export > log.jsonl && BATONLOG_TOKEN= batonlog import log.jsonl --store copy && batonlog verify --store copy");
}

#[apply(test!)]
fn a_mistake_in_a_late_task_undoes_the_earlier_ones() {
    let world = World::new();
    let (req, _) = world.pair();
    run(&req, "- a");
    let before = req.ok("export");
    req.write("cart.md", "- a\n  - priority: 1\n- b\n- c\n  - to: batonlog");
    assert_eq!(req.fails("plan cart.md", 1, "invalid_input")["line"], 4);
    assert_eq!(req.ok("export"), before);
}

#[apply(test!)]
fn ticking_an_item_frees_what_needs_it() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let plan = |first: &str| format!("- {first}\n- b\n  - needs: a");
    run(&req, &plan("a"));
    assert_eq!(row(&run(&req, &plan("[x] a"))["tasks"][0], "outcome state"), "edited open");
    assert_eq!(column(&run(&req, &plan("a"))["tasks"], "state"), "open waiting");
    wrk.ok("task reply 1 --status ready --note done");
    req.ok("task accept 1");
    assert_eq!(outcomes(&req, &plan("[x] a")), "unchanged");
}

#[apply(test!)]
fn a_task_is_known_again_after_a_race_a_repeat_or_a_redaction() {
    let world = World::new();
    let (req, _) = world.pair();
    req.write("cart.md", PLAN);
    for output in race((0..4).map(|_| (req.clone(), "plan cart.md".to_owned()))) {
        assert_eq!(column(&output.exits(0).json()["tasks"], "number"), "3 1 2 4");
    }
    req.write("cart.md", format!("{PLAN}- new"));
    let [first, again] = [0; 2].map(|_| req.json("plan cart.md --key k"));
    assert_eq!((&again["replayed"], &again["tasks"]), (&true.into(), &first["tasks"]));

    let request = text(&req.json("task history 4")["events"][0]["id"]);
    world.as_admin(&req).ok(&format!("redact {request} --note secret"));
    assert_eq!(row(&run(&req, PLAN)["tasks"][3], "number outcome goal"), "4 edited docs");
}

#[apply(test!)]
fn the_project_file_gives_the_defaults() {
    let world = World::new();
    let agent =
        |name, roles| format!("[[agent]]\nname = '{name}'\nrunner = 'codex'\nroles = {roles}\n");
    let settings = "[[check]]\nrun = 'true'\n[land]\nagent = 'merger'\n[budget]\ntask_usd = 5\n";
    let (req, _) = world.checkouts("echo old > a");
    req.write("batonlog.toml", settings.to_owned() + &agent("ann", "['work', 'review']"));
    req.write("cart.md", "- a\n  - check: ls\n- b\n  - to: cy\n  - reviewer: dee");
    assert_has(
        &req.fails("plan cart.md", 1, "invalid_input")["error"],
        "line 1: the task 'a': ann",
    );

    req.write("batonlog.toml", req.read("batonlog.toml") + &agent("bob", "['work']"));
    let tasks = &req.json("plan cart.md --branch feature")["tasks"];
    let fields = "to_agents reviewers lander branch";
    assert_eq!(row(&tasks[0], fields), r#"["ann","bob"] ["ann"] merger feature"#);
    assert_eq!(row(&tasks[1], fields), r#"["cy"] ["dee"] merger feature"#);
    assert_eq!(column(&tasks[0]["criteria"], "text"), "ls true a");
    assert_eq!(
        (&tasks[0]["budget_usd"], text(&tasks[0]["base_commit"])),
        (&5.0.into(), req.sh("git rev-parse HEAD"))
    );
    req.ok("task edit 1 --budget-usd 9");
    let again = req.json("plan cart.md");
    assert_eq!(column(&again["tasks"], "outcome"), "unchanged unchanged");
    assert_has(&again["warnings"], "stays on the branch");
    assert_eq!(column(&req.json("task edit 1 --no-criteria")["criteria"], "text"), "true a");
}
