//! Group commits, raw artifacts, and requests that a hub refuses or never gets.

use std::{
    io::{Read, Write},
    net::TcpStream,
    thread,
};

use serde_json::{Value, json};

use super::owned_hub::{note, started};
use crate::support::{
    hub::{Hub, body_of, head_of, token},
    postgres_server::lasting_port,
    *,
};

only!(Sqlite | Postgres, because = "these tests start their own hubs");

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn concurrent_writes_share_a_commit_and_one_refusal_does_not_fail_the_others() {
    let world = World::new();
    let (hub, owner, token) = started(&world);
    owner.create("--to-agent other");
    let refused_late = json!({"task": "1", "patch": {"content": "diff"}});
    for odd_one in [("task_claim", json!({"task": "1"})), ("task_submit", refused_late)] {
        // While the test holds the write lock, requests gather behind the first.
        let lock = std::fs::File::open(world.store.join("write.lock")).unwrap();
        lock.lock().unwrap();
        let requests =
            (0..9).map(|n| if n == 4 { odd_one.clone() } else { ("event_append", note("a", "b")) });
        let statuses: Vec<_> = thread::scope(|scope| {
            let (hub, token) = (&hub, &token);
            let sent: Vec<_> = requests
                .map(|(name, request)| scope.spawn(move || hub.post(name, token, &request).0))
                .collect();
            eventually("all are connected", || metric(hub, token, "connections") >= 10.0);
            assert!(sent.iter().all(|request| !request.is_finished()));
            drop(lock);
            sent.into_iter().map(|request| request.join().unwrap()).collect()
        });
        assert_eq!(statuses, [200, 200, 200, 200, 403, 200, 200, 200, 200]);
    }
    assert!(metric(&hub, &token, "batch_size_count") < metric(&hub, &token, "batch_size_sum"));
    assert_eq!(metric(&hub, &token, r#"requests_total{route="event_append",status="200"}"#), 16.0);
    assert_eq!(row(&owner.json("verify"), "ok events"), "true 18");
}

fn metric(hub: &Hub, token: &str, name: &str) -> f64 {
    let page = body_of(hub.send("GET /metrics", token, &[], b""));
    page.lines()
        .find_map(|line| line.strip_prefix(&format!("batonlog_{name} ")))
        .unwrap()
        .parse()
        .unwrap()
}

#[apply(test!)]
fn artifacts_travel_as_bytes_and_a_key_may_be_a_header() {
    let world = World::new();
    let (hub, _, token) = started(&world);
    let bytes = [b"<script>\xff\0".as_slice(), &[7; 500_000]].concat();
    let upload = || {
        serde_json::from_str::<Value>(&body_of(hub.send(
            "POST /v1/artifacts?kind=log",
            &token,
            &[("idempotency-key", "k")],
            &bytes,
        )))
        .unwrap()
    };
    let (stored, again) = (upload(), upload());
    assert_eq!((&again["id"], &again["replayed"]), (&stored["id"], &true.into()));
    let response =
        hub.send(&format!("GET /v1/artifacts/{}", text(&stored["id"])), &token, &[], b"");
    assert_eq!(
        ["content-type", "x-content-type-options"]
            .map(|name| response.headers()[name].to_str().unwrap()),
        ["application/octet-stream", "nosniff"]
    );
    assert!(response.into_body().read_to_vec().unwrap() == bytes);
}

#[apply(test!)]
#[only(Sqlite, because = "the request is refused before it reaches a database")]
fn bad_requests_and_slow_clients_are_turned_away_and_the_hub_goes_on() {
    let world = World::new();
    let (hub, _, token) = started(&world);
    let raw = |request: String| {
        let mut socket = TcpStream::connect(&hub.url[7..]).unwrap();
        socket
            .set_read_timeout(Some(DEADLINE))
            .and_then(|()| socket.write_all(request.as_bytes()))
            .unwrap();
        socket
    };
    let head = |path: &str, length: u64| {
        format!(
            "POST /v1/{path} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\ncontent-length: {length}\r\n\r\n"
        )
    };
    let sockets = [
        (raw(head("event_append", 1 << 40)), "HTTP/1.1 413"),
        (raw(head("artifacts", (64 << 20) + 1)), "HTTP/1.1 413"),
        (raw(head("event_append", 100) + "{"), "HTTP/1.1 400"),
        (raw("POST /v1/event_append HTTP/1.1\r\n".into()), ""),
    ];
    for (path, body, status) in [
        ("event_append", "{".to_owned(), 400),
        ("task_cancel", r#"["1", null, true]"#.to_owned(), 400),
        ("task_get", r#"{"task": "1", "extra": 1}"#.to_owned(), 400),
        ("task_get", r#"{"task": "\u0000"}"#.to_owned(), 404),
        ("task_next", json!({"lease_ms": i64::MAX}).to_string(), 400),
        ("event_append?kee=1", note("a", "b").to_string(), 400),
        ("event_append", note("a", &"x".repeat((1 << 20) + 1)).to_string(), 413),
    ] {
        let response = hub.send(&format!("POST /v1/{path}"), &token, &[], body.as_bytes());
        assert_eq!(response.status(), status, "{path}");
        assert_has(body_of(response), "\"hint\"");
    }
    for (mut socket, start) in sockets {
        let mut answer = String::new();
        socket.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with(start), "{answer}");
    }
    assert_eq!(hub.post("event_append", &token, &note("a", "b")).1["seq"], 1);
}

#[apply(test!)]
#[only(Sqlite, because = "the request is refused before it reaches a database")]
fn an_unreachable_hub_is_an_error_and_no_log_is_made_instead() {
    let world = World::new();
    let (hub, owner, token) = started(&world);
    let wrk = hub
        .client(&owner, &token)
        .env("BATONLOG_STORE", format!("http://127.0.0.1:{}", lasting_port()));
    let before = owner.cd("home").files(true);
    for line in
        ["task create --to-agent a --goal g --done d", "task list", "watch", "task next --wait"]
    {
        assert!(wrk.fails(line, 1, "unreachable").get("perhaps_written").is_none());
    }
    wrk.env("BATONLOG_STORE", &hub.url[7..]).fails(
        "artifact put --kind note --content c",
        1,
        "invalid_input",
    );
    assert_eq!(owner.cd("home").files(true), before);
    wrk.fails("serve", 1, "invalid_input");
}

/// The writes arrive while another process holds the lock, so that they share one commit.
#[apply(test!)]
fn a_key_that_comes_several_times_in_one_batch_is_written_once() {
    let world = World::new();
    let owner = world.agent("owner");
    owner.create("");
    let (token, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let body = r#"{"type": "note", "stream": "s", "room": "r", "body": "nul \u0000"}"#;
    let send = |key: usize| {
        let length = format!("content-length: {}\r\n", body.len());
        hub.begin(&format!("POST /v1/event_append?key=k{key}"), &token, &length, body.as_bytes())
    };
    head_of(&mut send(0));
    let (export, mut import) = (owner.ok("export"), owner.spawn("import -"));
    let (events, trailer) = export.trim_end().rsplit_once('\n').unwrap();
    writeln!(import.child.stdin.as_mut().unwrap(), "{events}").unwrap();
    eventually("the import holds the lock", || {
        owner.run("task next --timeout 1ms").code == Some(1)
    });
    let waiting = [0, 1, 1, 2, 0, 2, 3, 1].map(send);
    hub.post("whoami", &token, &json!({}));
    import.feed(trailer.as_bytes());
    for mut stream in waiting {
        assert_has(head_of(&mut stream), "HTTP/1.1 200");
    }
    assert_eq!(column(&world.events()[1..].into(), "body"), ["nul \0"; 4].join(" "));
    assert_eq!(owner.json("verify")["ok"], true);
}

#[apply(test!)]
fn a_large_inbox_is_paged_without_its_settled_entries() {
    let world = World::new();
    let (owner, wrk) = (world.agent("owner"), world.agent("wrk"));
    let (token, hub) = (token(&owner, "req", "agent"), Hub::start(&owner, ""));
    let note = json!({"type": "note", "stream": "s", "room": "r", "to_agent": "wrk"});
    hub.post("event_append", &token, &note);
    wrk.ok("inbox --mark-read");
    for addressees in ["wrk", "wrk", "other --to-agent wrk"] {
        owner.create(&format!("--to-agent {addressees}"));
    }
    owner.ok("task cancel 2");
    (0..520).for_each(|_| assert_eq!(hub.post("event_append", &token, &note).0, 200));

    let batches = wrk.run("watch --follow --json --timeout 1ms --limit 100").exits(0).stdout;
    let types =
        |batch: &str| column(&serde_json::from_str::<Value>(batch).unwrap()["events"], "type");
    let shown = batches.lines().map(types).collect::<Vec<_>>().join(" ");
    assert_eq!([shown.matches("task.request").count(), shown.matches("note").count()], [2, 520]);
}

#[apply(test!)]
fn the_sources_of_a_task_list_all_that_they_build_on_unless_asked_for_direct_ones() {
    let world = World::new();
    let owner = world.agent("owner");
    let (token, hub) = (token(&owner, "wrk", "admin"), Hub::start(&owner, ""));
    for (number, needs) in (1..).zip(["", "--needs 1", "", "--needs 2 --needs 3", "--needs 4"]) {
        owner.create(&format!("--branch main --base-commit abcdef1 {needs}"));
        let task = format!("{number}");
        hub.post("task_submit", &token, &json!({"task": task, "patch": {"content": "diff\n"}}));
        assert_eq!(hub.post("task_apply", &token, &json!({"task": task, "force": true})).0, 200);
    }
    for (direct, expected) in [(false, "[] [0] [] [0,1,2]"), (true, "[] [0] [] [1,2]")] {
        let (_, reply) = hub.post("task_sources", &token, &json!({"task": "5", "direct": direct}));
        assert_eq!(column(&reply["sources"], "builds_on"), expected);
    }
}
