//! Who may call a hub: tokens, roles, origins and TLS.

use serde_json::Value;
use ureq::http::Request;

use super::owned_hub::{note, started};
use crate::support::{
    hub::{Hub, token},
    postgres_server::write_certificate,
    stand_in::stand_in,
    *,
};

only!(Sqlite | Postgres, because = "these tests start their own hubs");

#[apply(test!)]
fn every_route_refuses_a_missing_revoked_or_weak_token_and_another_agents_name() {
    let world = World::new();
    let (hub, owner, agent) = started(&world);
    let [reader, admin] = ["reader", "admin"].map(|role| token(&owner, "wrk", role));
    let revoked = owner.json("token create --for wrk --role admin");
    // Used once, so that the hub has it in memory.
    assert_eq!(hub.post("event_append", &text(&revoked["token"]), &note("a", "b")).0, 200);
    owner.ok(&format!("token revoke {}", text(&revoked["id"])));
    assert_eq!(hub.post("event_append", &text(&revoked["token"]), &note("a", "b")).0, 401);

    let description: Value =
        serde_json::from_str(include_str!("../../protocol/schemas/openapi.json")).unwrap();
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

#[apply(test!)]
#[only(Sqlite, because = "the request is refused before it reaches a database")]
fn only_the_hubs_own_origin_and_allowed_origins_may_call_it() {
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

#[apply(test!)]
#[only(Sqlite, because = "it searches the store's files for the token")]
fn a_token_acts_as_one_agent_and_is_never_shown_again() {
    needs_unix("git");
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
    let launch = format!("task launch 2 --workspace . {}", stand_in("env; env >&2"));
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

#[apply(test!)]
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

#[apply(test!)]
fn a_token_crosses_a_network_only_under_tls_or_when_asked() {
    let world = World::new();
    let owner = world.agent("owner");
    let token = token(&owner, "wrk", "agent");
    assert_has(
        &owner.fails("serve --listen 0.0.0.0:0", 1, "invalid_input")["hint"],
        "--allow-plain-http",
    );
    // This shell has no token, so it would not connect even without the guard.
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

#[apply(test!)]
#[only(Sqlite, because = "it is about routing, which no database affects")]
fn a_wrong_method_or_path_is_reported_only_to_a_caller_with_a_token() {
    let world = World::new();
    let (hub, _, token) = started(&world);
    let client = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .timeout_global(Some(DEADLINE))
        .build()
        .new_agent();
    // The status, and the `Allow` header if there is one.
    let answer = |route: &str, token: &str| {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request = Request::builder().method(method).uri(format!("{}{path}", hub.url));
        if !token.is_empty() {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let response = client.run(request.body(()).unwrap()).unwrap();
        let allow = response.headers().get("allow").map_or("", |it| it.to_str().unwrap());
        format!("{} {allow}", response.status().as_u16()).trim_end().to_owned()
    };
    for (route, without_token, with_token) in [
        ("HEAD /healthz", "200", "200"),
        ("HEAD /", "200", "200"),
        ("POST /healthz", "401", "405 GET"),
        ("DELETE /board/main.js", "401", "405 GET"),
        ("GET /board/sign-in", "401", "405 POST"),
        ("GET /mcp", "401", "405 POST"),
        ("HEAD /metrics", "401", "405 GET"),
        ("HEAD /v1/stream", "401", "405 GET"),
        // The method is checked before the role, which here is too weak.
        ("GET /v1/log_rebuild", "401", "405 POST"),
        ("POST /v1/artifacts/", "401", "405 GET"),
        ("POST /v1/artifacts/a/b", "401", "405 GET"),
        ("GET /board/index.html", "401", "404"),
        ("POST /v1/task_list/", "401", "404"),
    ] {
        assert_eq!(
            [answer(route, ""), answer(route, &token)],
            [without_token, with_token],
            "{route}"
        );
    }
}
