//! Creating, finding, claiming and finishing a task.

use serde_json::json;

use crate::support::*;

#[apply(test!)]
fn a_hand_off_is_four_commands_and_each_wakes_the_other_agent() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    let worker_waits = wrk.spawn("watch --json");
    world.await_listening("wrk", true);

    let created = req.create("");
    assert_eq!(
        row(&created, "number state project branch from_agent to_agent listening"),
        "1 open shop main req wrk true"
    );
    assert_eq!(created["base_commit"], req.sh("git rev-parse HEAD"));
    assert_eq!(worker_waits.finish().exits(0).json()["events"], json!([created["task"]]));

    let requester_waits = req.spawn("watch --type patch.ready --json");
    let claimed = wrk.json("task claim 1");
    assert_eq!(row(&claimed, "state holder attempt"), "claimed wrk 1");
    wrk.write("a", "new\n");
    let submitted = wrk.json("task submit 1 --note 'Made it new'");
    assert_eq!(submitted["patch"]["tree"], wrk.sh("git add -A && git write-tree"));
    assert_eq!(requester_waits.finish().exits(0).json()["events"][0]["id"], submitted["delivery"]);

    assert_eq!(row(&req.json("task apply 1"), "state result"), "applied Made it new");
    assert_eq!(req.read("a"), "new\n");
    let events: Vec<_> = world
        .events()
        .iter()
        .map(|event| row(event, "seq type stream room status effect to_agent"))
        .collect();
    assert_eq!(
        events,
        [
            "1 task.request project/shop delegation open requested wrk",
            "2 event.ack project/shop delegation claimed claimed req",
            "3 patch.ready project/shop patches ready delivered req",
            "4 event.ack project/shop delegation applied applied wrk",
        ]
    );
    assert!(world.events().iter().all(|event| event["correlation_id"] == created["id"]));
    assert_eq!(row(&req.json("verify"), "ok events"), "true 4");
}

#[apply(test!)]
#[only(Sqlite, because = "it chooses its own store")]
fn the_pasted_line_and_the_brief_are_enough_in_a_bare_shell() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    let req = req.env("BATONLOG_STORE", "../it's a store");
    let created = req.create("--to-agent='-odd $name'");
    let line = text(&created["handoff"]);
    assert!(
        line.starts_with(&format!("Open batonlog task {} as -odd $name", text(&created["id"]))),
        "{line}"
    );
    assert_eq!(req.ok("task handoff 1"), format!("{line}\n"));

    let bare = wrk.env("BATONLOG_STORE", "").env("BATONLOG_AGENT", "");
    let brief = bare.sh(&line[line.rfind("batonlog task claim").unwrap()..]);
    assert_has(&brief, "Do it\n\nDefinition of done:\n  It is done");
    bare.write("a", "new\n");
    bare.sh(brief.rsplit_once("Next: ").unwrap().1);
    assert_eq!(req.state(1), "ready");
}

#[apply(test!)]
#[only(Sqlite, because = "it chooses its own store")]
fn the_default_store_is_shared_and_is_not_named_in_the_handoff_line() {
    needs_unix("Linux's data directory");
    let world = World::new();
    let req = world.unnamed().env("BATONLOG_STORE", "");
    assert_eq!(req.json("task list")["count"], 0);
    assert!(!world.root.join("home/.local").exists());
    let created = req.create("--to-agent '*'");
    assert_eq!(created["from_agent"], "login");
    let line = text(&created["handoff"]);
    assert!(
        line.starts_with(&format!("Open batonlog task {}. ", text(&created["id"])))
            && !line.contains("--store"),
        "{line}"
    );
    assert_eq!(req.cd("tmp").json("task list --store=~/.local/share/batonlog")["count"], 1);
    assert_eq!(req.env("XDG_DATA_HOME", &world.root).json("task list")["count"], 0);
}

#[apply(test!)]
fn a_task_is_named_by_number_id_prefix_or_pasted_line() {
    let world = World::new();
    let req = world.agent("req");
    let first = req.create("");
    let second = req.create("");
    req.create("--id release-1.2");
    let id = text(&first["id"]);
    for name in
        ["1", "#1", &id, &id[..id.len() - 1], &id["task_".len()..], &text(&first["handoff"])]
    {
        assert_eq!(
            req.json(&format!("task get {}", shlex::try_quote(name).unwrap()))["id"],
            first["id"],
            "{name}"
        );
    }
    assert_eq!(req.json("task get rel")["number"], 3);
    req.ok("event append --type task.request --stream s --room r --correlation-id 2");
    assert_eq!(
        [req.json("task get 2"), req.json("task get 'Open batonlog task 2.'")]
            .map(|task| task["number"].clone()),
        [2, 4]
    );
    let error = req.fails("task get task_do", 1, "ambiguous");
    assert_has(&error["error"], &id);
    assert_has(&error["error"], &text(&second["id"]));
    req.fails("task create --to-agent wrk --goal g --done d --id release-1.2", 1, "already_exists");
}

#[apply(test!)]
fn a_dry_run_shows_the_exact_task_and_appends_nothing() {
    let world = World::new();
    let (req, _) = world.checkouts("touch a");
    let shown = req.create("--dry-run");
    // A hub creates its store as it starts. Otherwise a dry run must not create one.
    if !world.backend.uses_hub() {
        req.fails("task list", 1, "store_not_found");
    }
    let created = req.create(&format!("--id {}", text(&shown["id"])));
    let same = "id number goal done project branch base_commit from_agent to_agent handoff";
    assert_eq!(row(&shown, same), row(&created, same));
    assert_eq!(shown["task"]["body"], created["task"]["body"]);
    assert_eq!(req.create("--dry-run --supersedes 1")["dry_run"], true);
    assert_eq!(world.events().len(), 1);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn create_reads_the_checkout() {
    let world = World::new();
    let (req, _) = world.checkouts("mkdir sub && touch sub/a");
    let first = req.sh("git rev-parse HEAD");
    req.sh("git branch old && git commit -q --allow-empty -m second && git worktree add -q --detach ../elsewhere");
    let second = req.sh("git rev-parse HEAD");
    let place =
        |shell: &Shell, options: &str| row(&shell.create(options), "project branch base_commit");
    assert_eq!(place(&req.cd("sub"), ""), format!("shop main {second}"));
    assert_eq!(place(&req.cd("../elsewhere"), ""), format!("shop - {second}"));
    assert_eq!(place(&req, "--branch old"), format!("shop old {first}"));
    assert_eq!(
        place(&req, &format!("--base-commit {}", first[..8].to_uppercase())),
        format!("shop main {first}")
    );
    assert_eq!(
        place(&req, "--base-commit abcdef1 --branch b --project 'My Shop'"),
        "My Shop b abcdef1"
    );
    assert_eq!(place(&req, "--no-repo"), "shop - -");
    assert_eq!(req.create("--project 'My Shöp/x'")["task"]["stream"], "project/my_shöp_x");

    assert!(req.create("").get("warnings").is_none());
    assert_has(&req.create("--branch mian")["warnings"], "no branch 'mian'");
    assert_has(&req.create("--base-commit abcdef1")["warnings"], "no commit abcdef1");
    req.write("untracked", "");
    assert_has(&req.create("")["warnings"], "uncommitted changes");
    let outside = world.agent("req").create("");
    assert_eq!(row(&outside, "project base_commit"), "default -");
    assert_has(&outside["warnings"], "no repository");
}

#[apply(test!)]
fn next_takes_the_highest_priority_then_the_oldest() {
    let world = World::new();
    let (req, wrk) = world.pair();
    for options in [
        "--priority -1",
        "",
        "--to-agent '*'",
        "--to-agent '*' --priority 5",
        "--to-agent other --priority 9",
        "--project web",
    ] {
        req.create(options);
    }
    wrk.create("--to-agent '*' --priority 9");
    assert_eq!(wrk.json("task next --project web")["number"], 6);
    assert_eq!([(); 4].map(|()| wrk.json("task next")["number"].clone()), [4, 2, 3, 1]);
    wrk.fails("task next", 2, "nothing_to_claim");
    wrk.fails("task next --wait --timeout 10ms", 2, "nothing_to_claim");

    let late = world.agent("late").spawn("task next --wait --project api --json");
    world.await_listening("late", true);
    req.create("--to-agent late --project api");
    assert_eq!(row(&late.finish().exits(0).json(), "number holder"), "8 late");
}

#[apply(test!)]
fn a_question_is_answered_and_a_retry_carries_what_was_said() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.ok("task claim 1");
    assert_eq!(
        row(&req.run("task wait 1 --timeout 10ms --json").exits(2).json(), "state timed_out"),
        "claimed true"
    );

    let requester_waits = req.spawn("task wait 1 --json");
    wrk.write("trace.bin", b"\xff\x00");
    wrk.ok("task reply 1 --status blocked --note 'Which page?' --attach trace.bin");
    assert_eq!(
        row(&requester_waits.finish().exits(0).json(), "state result"),
        "blocked Which page?"
    );

    wrk.run("task wait 1 --timeout 10ms").exits(2);
    let worker_waits = wrk.spawn("task wait 1");
    req.ok("task reply 1 --note '- the dashboard'");
    assert_has(worker_waits.finish().exits(0).stdout, "- the dashboard");

    wrk.ok("task reply 1 --status READY --note 'Use /dash'");
    req.fails("task apply 1", 3, "no_patch");
    req.ok("task reject 1 --note 'That is a 404'");
    assert_eq!(
        row(&req.json("task retry 1"), "state holder attempt delivery result"),
        "open - 0 - -"
    );
    let brief = wrk.json("task claim 1");
    assert_eq!(
        column(&brief["notes"], "body"),
        "Which page? - the dashboard Use /dash That is a 404"
    );
    assert_eq!(
        wrk.run(&format!("artifact get {}", text(&brief["notes"][0]["artifact_ids"][0]))).bytes,
        b"\xff\x00"
    );

    wrk.ok("task reply 1 --status ready --note 'Use /dashboard'");
    assert_eq!(row(&req.json("task accept 1"), "state result"), "completed Use /dashboard");
    assert_eq!(
        req.effects(1),
        "requested claimed blocked - delivered rejected retried claimed delivered accepted"
    );
}

#[apply(test!)]
fn superseding_is_one_step_and_only_the_requester_may_do_it() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.ok("task claim 1");
    let operator = world.agent("operator");
    operator.fails("task create --to-agent wrk --goal g --done d --supersedes 1", 3, "wrong_agent");
    assert_eq!(world.events().len(), 2);

    let successor = world.as_admin(&operator).create("--supersedes 1 --force");
    assert_eq!(
        row(&req.json("task get 1"), "state superseded_by"),
        format!("superseded {}", text(&successor["id"]))
    );
    let notice = &wrk.json("inbox")["messages"][0];
    assert_eq!(
        (row(notice, "type status"), &notice["detail"]["forced"]),
        ("task.reply superseded".into(), &json!(true))
    );
    assert_has(req.ok("task history 1"), "forced");
}

#[apply(test!)]
fn lists_filter_page_and_hide_what_is_archived() {
    let world = World::new();
    let (req, wrk) = world.pair();
    for options in ["", "--project web", "", "--to-agent other"] {
        req.create(options);
    }
    wrk.ok("task reply 3 --status failed --note no");
    req.ok("task archive 3");
    let listed = |options| column(&req.json(&format!("task list {options}"))["tasks"], "number");
    assert_eq!(listed(""), "1 2 4");
    assert_eq!(listed("--archived --state FAILED"), "3");
    assert_eq!(listed("--project web"), "2");
    assert_eq!(listed("--to-agent other --from-agent req"), "4");
    assert_eq!(row(&req.json("task list --limit 2"), "count has_more"), "2 true");
    assert_eq!((listed("--limit 2"), listed("--limit 2 --before 2")), ("2 4".into(), "1".into()));
    assert!(req.json("task list --limit 3").get("has_more").is_none());
    req.ok("task retry 3");
    assert_eq!(listed(""), "1 2 3 4");
}
