//! The hub's HTTP: who gets in, its streams, and its limits.

use std::{
    io::{Read, Write},
    net::TcpStream,
    thread,
};

use serde_json::{Value, json};

use crate::{harness::*, hub_process::*, postgres_server::write_certificate};

/// A hub, the shell of whoever runs it, and the token of the agent `wrk`.
fn started(world: &World) -> (Hub, Shell, String) {
    let owner = world.agent("owner");
    let token = token(&owner, "wrk", "agent");
    (Hub::start(&owner, ""), owner, token)
}

fn note(to: &str, body: &str) -> Value {
    json!({"type": "note", "stream": "s", "room": "r", "to_agent": to, "body": body})
}

#[test]
fn every_route_refuses_a_missing_revoked_or_weak_token_and_anothers_name() {
    let world = World::new();
    let (hub, owner, agent) = started(&world);
    let [reader, admin] = ["reader", "admin"].map(|role| token(&owner, "wrk", role));
    let revoked = owner.json("token create --for wrk --role admin");
    // Used once, so that the hub has it in memory.
    assert_eq!(hub.post("event_append", &text(&revoked["token"]), &note("a", "b")).0, 200);
    owner.ok(&format!("token revoke {}", text(&revoked["id"])));
    assert_eq!(hub.post("event_append", &text(&revoked["token"]), &note("a", "b")).0, 401);

    let description: Value =
        serde_json::from_str(include_str!("../protocol/schemas/openapi.json")).unwrap();
    let mut for_admins = Vec::new();
    for (path, methods) in
        description["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/healthz")
    {
        let (method, about) = methods.as_object().unwrap().iter().next().unwrap();
        let route = format!("{} {}", method.to_uppercase(), path.replace("{id}", "art_1"));
        let status = |query: &str, token: &str, headers: &[(&str, &str)]| {
            hub.send(&format!("{route}{query}"), token, headers, b"").status().as_u16()
        };
        for bad in ["", "btl_unknown", &text(&revoked["token"])] {
            assert_eq!(status("", bad, &[]), 401, "{route}");
        }
        assert_eq!(status("?agent=other", &admin, &[]), 403, "{route}");
        assert_eq!(status("", &admin, &[("origin", "https://elsewhere.example")]), 403, "{route}");
        let needed =
            ["reader", "agent", "admin"].iter().position(|role| about["x-role"] == *role).unwrap();
        for (rank, token) in [&reader, &agent, &admin].into_iter().enumerate() {
            assert_eq!(status("?agent=wrk", token, &[]) == 403, rank < needed, "{route} as {rank}");
        }
        for_admins.extend((needed == 2).then(|| path.trim_start_matches("/v1/")));
    }
    assert_eq!(
        for_admins.join(" "),
        "log_redact token_create token_list token_revoke log_backup log_import log_rebuild"
    );
    let statuses = [
        ("GET /healthz", ""),
        ("GET /nothing", ""),
        ("GET /nothing", &reader),
        ("GET /v1/task_list", &reader),
    ];
    assert_eq!(
        statuses.map(|(route, token)| hub.send(route, token, &[], b"").status().as_u16()),
        [200, 401, 404, 405]
    );
    assert_eq!(world.events().len(), 1);
}

#[test]
fn only_the_hubs_own_pages_and_those_named_may_call_it() {
    let world = World::new();
    let hub = Hub::start(&world.agent("owner"), "--allow-origin https://board.example");
    for (host, origin, status) in [
        (&hub.url[7..], &*hub.url, 200),
        (&hub.url[7..], "https://board.example", 200),
        (&hub.url[7..], "http://127.0.0.1:1", 403),
        (&hub.url[7..], "null", 403),
        ("rebound.example", "http://rebound.example", 403),
    ] {
        assert_eq!(
            hub.send("GET /healthz", "", &[("host", host), ("origin", origin)], b"").status(),
            status,
            "{origin}"
        );
    }
}

#[test]
fn a_token_is_one_agent_and_is_never_shown_again() {
    let world = World::new();
    let (hub, owner, secret) = started(&world);
    let (wrk, boss) =
        (hub.client(&owner, &secret), hub.client(&owner, &token(&owner, "boss", "admin")));
    let created = boss.create("");
    assert_eq!(created["from_agent"], "boss");
    assert!(text(&created["handoff"]).ends_with(&format!("--agent wrk --store {}", hub.url)));
    assert_eq!(column(&wrk.json("watch")["events"], "to_agent"), "wrk");
    wrk.fails("task claim 1 --agent boss", 3, "wrong_agent");
    for line in [
        "task cancel 1 --force",
        "task create --to-agent a --goal g --done d --supersedes 1 --force",
        "rebuild",
        "backup copy",
        "token list",
    ] {
        wrk.fails(line, 1, "forbidden");
    }
    wrk.fails(
        &format!("event ack {} --status cancelled --force", text(&created["task"]["id"])),
        1,
        "forbidden",
    );
    let reader =
        hub.client(&owner, &text(&boss.json("token create --for eyes --role READER")["token"]));
    reader.fails("task claim 1", 1, "forbidden");
    assert_eq!(reader.json("verify")["events"], 1);

    owner.write("token", format!("\u{feff}{secret}\r\n"));
    let by_file = wrk.env("BATONLOG_TOKEN", "");
    by_file.fails("inbox", 1, "unauthorized");
    let mut said = vec![
        by_file.ok("task claim 1 --token-file token"),
        boss.ok("token list"),
        wrk.ok("doctor"),
        wrk.ok("export"),
    ];
    said.extend(
        [
            format!("inbox --token-file {secret}"),
            format!("token revoke {secret}"),
            format!("setup claude --agent boss --dry-run --token-file {secret}"),
        ]
        .map(|line| boss.run(&line).exits(1).stderr),
    );
    boss.create("");
    let launch = format!("task launch 2 --workspace . {}", crate::launch::stand_in("env; env >&2"));
    let launched = wrk.run(&launch).exits(0).stderr;
    assert_has(&launched, "BATONLOG_TOKEN=[secret]");
    said.push(launched);
    hub.running.signal(libc::SIGTERM);
    let log = hub.running.finish().exits(143).stderr;
    assert!(
        log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok())
            && log.contains(r#""code":"forbidden""#),
        "{log}"
    );
    let files = owner
        .cd("store")
        .files(true)
        .into_values()
        .map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned());
    assert!(said.into_iter().chain(files).chain([log]).all(|text| !text.contains(&secret)));
}

#[test]
fn revoking_a_token_ends_its_streams_and_no_others() {
    let world = World::new();
    let (hub, owner, kept) = started(&world);
    let lost = owner.json("token create --for lost");
    let [mut ended, mut going] =
        [&text(&lost["token"]), &kept].map(|token| hub.events("/v1/stream", token, &[]));
    let watcher = hub.client(&owner, &text(&lost["token"])).spawn("watch --json");
    world.await_listening("lost", true);
    owner.ok(&format!("token revoke {}", text(&lost["id"])));
    watcher.finish().failed_with(1, "unauthorized");
    world.await_listening("lost", false);
    hub.post("event_append", &kept, &note("a", "after"));
    assert_eq!(
        (ended.next(), going.next().map(|event| text(&event["body"]))),
        (None, Some("after".into()))
    );
}

#[test]
fn a_stream_filters_and_resumes() {
    let world = World::new();
    let (hub, owner, token) = started(&world);
    let first = text(&hub.post("event_append", &token, &note("wrk", "0")).1["id"]);
    let filtered = "/logstream/stream?to_agent=wrk&type=note&type=other&topic=";
    let live = hub.events(filtered, &token, &[]);
    world.await_listening("wrk", true);
    for (to, body) in [("wrk", "1"), ("other", "no"), ("*", "2")] {
        owner.ok(&format!(
            "event append --type note --stream s --room r --to-agent '{to}' --body {body}"
        ));
    }
    let since = hub.events(&format!("{filtered}&since_event_id={first}"), &token, &[]);
    let resumed = hub.events(filtered, &token, &[("last-event-id", &first)]);
    hub.post("event_append", &token, &note("wrk", "3\n\nid: forged"));
    for stream in [live, since, resumed] {
        assert_eq!(column(&stream.take(3).collect(), "body"), "1 2 3\n\nid: forged");
    }
    for query in ["since_event_id=evt_none", "status=nonsense", "type=Bad!", "colour=red"] {
        assert_eq!(
            hub.send(&format!("GET /logstream/stream?{query}"), &token, &[], b"").status(),
            400,
            "{query}"
        );
    }
}

#[test]
fn a_subscriber_that_stalls_holds_nobody_up_and_misses_nothing() {
    let world = World::new();
    let (hub, owner, token) = started(&world);
    let (stalled, mut prompt) =
        (hub.events("/v1/stream", &token, &[]), hub.events("/v1/stream", &token, &[]));
    // More than the sockets and the hub's memory of recent events hold together.
    let body = "x".repeat(1 << 20);
    for seq in 1..=30 {
        hub.post("event_append", &token, &note("a", &body));
        assert_eq!(prompt.next().unwrap()["seq"], seq);
    }
    assert!(stalled.take(30).map(|event| event["seq"].as_u64().unwrap()).eq(1..=30));

    let [before, secret] = ["before", "secret"]
        .map(|body| text(&hub.post("event_append", &token, &note("a", body)).1["id"]));
    owner.ok(&format!("redact {secret} --force --note leaked"));
    assert!(prompt.any(|event| event["effect"] == "redacted"));
    assert_eq!(
        row(
            &hub.events("/v1/stream", &token, &[("last-event-id", &before)]).next().unwrap(),
            "redacted body"
        ),
        "true "
    );
}

#[test]
fn writes_share_a_commit_and_one_refusal_spoils_none() {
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

#[test]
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

#[test]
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

#[test]
fn a_token_crosses_a_network_only_under_tls_or_when_asked() {
    let world = World::new();
    let owner = world.agent("owner");
    let token = token(&owner, "wrk", "agent");
    assert_has(
        &owner.fails("serve --listen 0.0.0.0:0", 1, "invalid_input")["hint"],
        "--allow-plain-http",
    );
    // With no token either, it could not connect even if the guard were gone.
    let unencrypted = owner.fails("inbox --store http://hub.invalid", 1, "invalid_input");
    assert_has(&unencrypted["hint"], "--allow-plain-http");
    owner.fails("serve --tls-cert none --tls-key none", 1, "invalid_input");

    for name in ["hub", "other"] {
        write_certificate(
            &world.root.join(format!("{name}.pem")),
            &world.root.join(format!("{name}.key")),
        );
    }
    let hub = Hub::start(&owner, "--tls-cert hub.pem --tls-key hub.key");
    let wrk =
        hub.client(&owner, &token).env("BATONLOG_STORE", hub.url.replace("127.0.0.1", "localhost"));
    assert_has(
        &wrk.env("SSL_CERT_FILE", "other.pem").fails("inbox", 1, "storage")["hint"],
        "SSL_CERT_FILE",
    );
    let wrk = wrk.env("SSL_CERT_FILE", "hub.pem");
    let watcher = wrk.spawn("watch");
    world.await_listening("wrk", true);
    owner.create("");
    watcher.finish().exits(0);
    assert_eq!(wrk.json("task claim 1")["holder"], "wrk");
}

#[test]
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

#[test]
fn stopping_answers_what_is_under_way_and_ends_the_streams() {
    let world = World::new();
    let (hub, _, token) = started(&world);
    let mut stream = hub.events("/v1/stream?type=other", &token, &[]);
    let mut socket = TcpStream::connect(&hub.url[7..]).unwrap();
    let body = note("a", "b").to_string();
    let head = format!(
        "POST /v1/event_append HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\nexpect: 100-continue\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    socket.write_all(head.as_bytes()).and_then(|()| socket.read_exact(&mut [0; 25])).unwrap();
    hub.running.signal(libc::SIGTERM);
    assert_eq!(stream.next(), None);
    socket.write_all(body.as_bytes()).unwrap();
    assert_has(std::io::read_to_string(socket).unwrap(), "HTTP/1.1 200");
    assert_has(hub.running.finish().exits(143).stderr, r#""message":"stopped""#);
}

#[test]
fn mcp_over_http_acts_as_the_token_and_touches_none_of_the_hubs_files() {
    let world = World::new();
    let (owner, _) = world.checkouts("echo private > a.txt");
    let [agent, reader] = ["agent", "reader"].map(|role| token(&owner, "wrk", role));
    let hub = Hub::start(&owner, "");
    let ask = |query: &str, token: &str, method: &str, params: Value| {
        let headers = [
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
            ("mcp-protocol-version", "2025-11-25"),
        ];
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let answer = body_of(hub.send(
            &format!("POST /mcp{query}"),
            token,
            &headers,
            request.to_string().as_bytes(),
        ));
        serde_json::from_str::<Value>(&answer).unwrap_or_else(|_| panic!("{answer}"))
    };
    let call = |query: &str, tool: &str, arguments: Value| {
        crate::rpc::said(&ask(
            query,
            &agent,
            "tools/call",
            json!({"name": tool, "arguments": arguments}),
        ))
    };
    let tools = |token: &str| ask("", token, "tools/list", json!({}))["result"]["tools"].take();
    assert_eq!(column(&tools(&reader), "name"), "inbox task_get task_list");
    let offered = tools(&agent);
    assert_eq!(
        column(&offered, "name"),
        "inbox inbox_mark_read task_get task_list task_claim task_reply task_create task_judge chain"
    );
    assert!(!offered.to_string().contains("\"dir\""));

    let news = thread::scope(|scope| {
        let waiting = scope.spawn(|| call("", "inbox", json!({"wait": true})));
        world.await_listening("wrk", true);
        owner.create("");
        waiting.join().unwrap()
    });
    assert_has(news, "task_claim");
    assert_has(
        call("", "task_claim", json!({"task": 1})),
        &format!(
            "task submit 1 --note SUMMARY --claim {}",
            text(&owner.json("task get 1")["claim"])
        ),
    );
    let before = world
        .agent("")
        .files(true)
        .into_keys()
        .filter(|path| !path.starts_with("store"))
        .collect::<Vec<_>>();
    assert_has(call("", "task_claim", json!({"task": 1, "action": "checkout"})), "not_a_checkout");
    assert_has(
        call("", "task_reply", json!({"task": 1, "note": "n", "attach": ["a.txt"]})),
        "no argument 'attach'",
    );
    call("", "task_create", json!({"to_agent": "req", "goal": "g", "done": "d"}));
    assert_eq!(row(&owner.json("task get 2"), "from_agent project base_commit"), "wrk default -");
    assert_has(
        call("?tools=opencode", "task_save", json!({"task_id": "a", "content": "c"})),
        "Saved `a` (",
    );
    assert_has(
        call(
            "?tools=mempalace",
            "mempalace_event_append",
            json!({"type": "t", "stream": "s", "room": "r", "from_agent": "req"}),
        ),
        "wrong_agent",
    );
    assert_eq!(
        world
            .agent("")
            .files(true)
            .into_keys()
            .filter(|path| !path.starts_with("store"))
            .collect::<Vec<_>>(),
        before
    );
}
