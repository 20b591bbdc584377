//! Raw events and artifacts, as MemPalace's scripts use them.

use serde_json::json;

use crate::support::*;

const APPEND: &str = "event append --stream project/shop --room delegation";

#[apply(test!)]
#[only(Sqlite, because = "it chooses its own store")]
fn a_whole_hand_off_works_through_raw_events_under_mempalaces_names() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.env("BATONLOG_AGENT", "").env("BATONLOG_STORE", "").env("WORKER", &wrk.dir).sh(
        r#"
        mempalace() { batonlog --palace ../store "$@" --json; }
        id() { sed -E 's/^\{"id":"([^"]*)".*/\1/'; }
        request=$(mempalace logstream append --type task.request --stream project/shop --room delegation \
            --from-agent req --to-agent wrk --correlation-id job-1 --status open --topic login \
            --branch main --base-commit "$(git rev-parse --short HEAD)" --body 'Make it new' | id)
        cd "$WORKER"
        mempalace logstream wait --to-agent wrk --type task.request
        mempalace logstream ack "$request" --from-agent wrk --status claimed
        echo new > a
        patch=$(git diff | mempalace artifact put --kind patch --created-by wrk | id)
        mempalace logstream append --type patch.ready --stream project/shop --room patches \
            --from-agent wrk --correlation-id job-1 --status ready --artifact-id "$patch"
        "#,
    );
    assert_eq!(
        row(&req.json("task get job-1"), "state goal project holder"),
        "ready Make it new shop wrk"
    );
    let events = world.events();
    assert_eq!(
        row(&events[1], "type stream room topic correlation_id to_agent"),
        "event.ack project/shop delegation login job-1 req"
    );
    assert_eq!(events[1]["metadata"], json!({"ack_of": events[0]["id"]}));
    assert_eq!(events[3]["to_agent"], "req");
    req.ok("task apply job-1");
    assert_eq!(req.read("a"), "new\n");
}

#[apply(test!)]
fn raw_events_follow_the_same_rules_as_commands() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let task = req.create("--id t");
    let request = text(&task["task"]["id"]);
    world.agent("other").fails(&format!("event ack {request} --status claimed"), 3, "wrong_agent");
    req.fails(&format!("event ack {request} --status applied"), 3, "wrong_state");
    wrk.fails(
        &format!("{APPEND} --type task.reply --correlation-id t --status cancelled"),
        3,
        "wrong_agent",
    );

    let forged = r#"--metadata '{"effect":"applied","detail":{"task":1,"state":"applied"}}' --status applied"#;
    let mut note = wrk.json(&format!("{APPEND} --type note --correlation-id t {forged}"));
    // A hub's client adds an idempotency key to every write.
    if world.backend.uses_hub() {
        let detail = note["detail"].as_object_mut().unwrap();
        detail.retain(|name, _| !["key", "arguments_sha256"].contains(&name.as_str()));
    }
    assert_eq!(row(&note, "effect detail"), "- {}");
    for (options, warning) in [
        ("--type task.request --correlation-id t", "already exists"),
        ("--type task.request", "needs a correlation id"),
        ("--type task.reply --correlation-id other --status ready", "names no task"),
        ("--type patch.ready", "names no task"),
        ("--type inbox.read", "its own command"),
    ] {
        let event = wrk.json(&format!("{APPEND} {options}"));
        assert_eq!(event["effect"], json!(null));
        assert_has(&event["warnings"], warning);
    }
    assert_eq!(row(&req.json("task list")["tasks"][0], "state seq"), "open 1");

    let deliver = format!("{APPEND} --type patch.ready --correlation-id t --to-agent elsewhere");
    let (first, second) = (wrk.json(&deliver), wrk.json(&deliver));
    assert_eq!(first["to_agent"], "req");
    assert_has(&first["warnings"], "the task decides the recipient");
    req.fails(&format!("event ack {} --status completed", text(&first["id"])), 3, "stale_delivery");
    wrk.fails(&format!("event ack {} --status completed", text(&second["id"])), 3, "wrong_agent");
    assert_eq!(
        row(
            &req.json(&format!("event ack {} --status failed", text(&second["id"]))),
            "effect to_agent"
        ),
        "rejected wrk"
    );
    assert_eq!(
        row(&req.json(&format!("event ack {request} --status cancelled")), "effect to_agent"),
        "cancelled wrk"
    );
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn lists_filter_and_page() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let ids = [
        req.json("event append --type a --stream s1 --room r1 --to-agent wrk --status open"),
        wrk.json("event append --type b --stream ' s2 ' --room r1 --to-agent '*' --topic t"),
        req.minutes_later(60 * 48)
            .json("event append --type a --stream s2 --room r2 --correlation-id c --to-agent '' --status '' --base-commit ''"),
    ];
    let [first, _, third] = ids.each_ref().map(|event| text(&event["id"]));
    let time = text(&ids[2]["created_at"]);
    for (options, expected) in [
        ("", "1 2 3"),
        ("--order DESC --limit 2", "3 2"),
        ("--stream s2", "2 3"),
        ("--stream s2 --type a", "3"),
        ("--type a --type b --room r1", "1 2"),
        ("--topic t", "2"),
        (
            "--topic '' --status '' --from-agent '' --since-event-id '' --since-created-at ''",
            "1 2 3",
        ),
        ("--to-agent wrk", "1 2"),
        ("--to-agent nobody", "2"),
        ("--from-agent req", "1 3"),
        ("--correlation-id c", "3"),
        ("--status Open", "1"),
        (&format!("--since-event-id {first} --before-event-id {third}"), "2"),
        (&format!("--since-created-at {time}"), "3"),
        (&format!("--since-created-at {}", &time[..10]), "3"),
    ] {
        assert_eq!(
            column(&req.json(&format!("logstream list {options}"))["events"], "seq"),
            expected,
            "{options}"
        );
    }
    assert_eq!(req.json("event list --limit 2")["has_more"], true);
    assert_eq!(row(&req.json("event wait --type a"), "count timed_out"), "2 false");
    assert_eq!(
        req.run("event wait --type c --timeout-ms 10 --json").exits(2).json(),
        json!({"events": [], "count": 0, "timed_out": true})
    );

    let waiter = req.spawn(&format!("event wait --since-event-id {third} --json"));
    let ack = wrk.json(&format!("event ack {first} --body thanks"));
    assert_eq!(row(&ack, "to_agent correlation_id stream effect"), format!("req {first} s1 -"));
    assert_eq!(waiter.finish().exits(0).json()["events"], json!([ack]));
}

/// Past a few hundred events, the store samples each index to choose one for the query.
#[apply(test!)]
fn filters_combine_in_a_longer_log() {
    let world = World::new();
    let req = world.agent("req");
    let note = "event append --type note --stream project/shop --room r --to-agent wrk";
    req.ok(note);
    req.ok(&format!("chain create a --no-repo --project shop {}", "--step s ".repeat(600)));
    req.ok(note);
    for (options, expected) in [
        ("--stream project/shop --type note", "1 603"),
        ("--from-agent req --room r --order desc", "603 1"),
        ("--from-agent req --type task.request --limit 2", "3 4"),
        ("--from-agent req --type task.request --limit 2 --order desc", "602 601"),
        ("--to-agent wrk --status blocked", ""),
    ] {
        let events = &req.json(&format!("event list {options}"))["events"];
        assert_eq!(column(events, "seq"), expected, "{options}");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn artifacts_are_bytes_stored_once() {
    let world = World::new();
    let wrk = world.agent("wrk");
    let bytes = b"\xef\xbb\xbf\xff\x00\x1b[2J\r\n";
    wrk.write("blob", bytes);
    let first = wrk
        .json(r#"artifact put --kind FILE --file blob --created-by maker --metadata '{"a": 1}'"#);
    let second = wrk.run_with("artifact put --kind log --json", bytes).exits(0).json();
    assert_eq!(row(&first, "kind size_bytes created_by"), "file 11 maker");
    assert!(first["id"] != second["id"] && first["sha256"] == second["sha256"]);
    assert_eq!(
        world.database().query_row("SELECT count(*) FROM blobs", [], |row| row.get(0)),
        Ok(1)
    );
    assert_eq!(
        row(&world.events()[0], "type artifact_ids"),
        format!("artifact.put [{}]", first["id"])
    );

    let id = text(&first["id"]);
    assert_eq!(wrk.run(&format!("artifact get {id}")).bytes, bytes);
    assert_eq!(
        row(&wrk.json(&format!("artifact get {id}")), "content_base64 metadata"),
        r#"77u//wAbWzJKDQo= {"a":1}"#
    );
    assert_eq!(wrk.json(&format!("artifact get {id} --out copy"))["content_written_to"], "copy");
    assert_eq!(std::fs::read(wrk.dir.join("copy")).unwrap(), bytes);

    let note = wrk.json("artifact put --kind note --content hi");
    assert_eq!(note["sha256"], "8f434346648f6b96df89dda901c5176b10a6d83961dd3c1ac88b59b2dc327aa4");
    assert_eq!(wrk.json(&format!("artifact get {}", text(&note["id"])))["content"], "hi");
}

#[apply(test!)]
fn metadata_comes_back_as_it_was_written() {
    let world = World::new();
    let metadata = r#"{"z":123456789012345678901234567890,"a":[1.10,1e2,"\u00e9 \" x"]}"#;
    let spaced = metadata.replace(',', " ,\r\n ");
    let output = world
        .agent("a")
        .run_with(&format!("{APPEND} --type t --metadata-file - --json"), spaced.as_bytes());
    assert_has(output.exits(0).stdout, metadata);
    assert_has(world.agent("a").ok("event list --json"), metadata);
}
