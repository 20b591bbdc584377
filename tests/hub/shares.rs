//! What a token may have: its share of a hub, its lifetime, and its own chains and results.

use serde_json::json;

use crate::support::{
    hub::{Hub, head_of, token},
    *,
};

only!(Sqlite | Postgres, because = "these tests start their own hubs");

#[apply(test!)]
fn past_its_share_a_token_gets_429_and_its_commands_wait_for_a_turn() {
    let world = World::new();
    let owner = world.agent("owner");
    let [greedy, other] = ["greedy", "other"].map(|name| token(&owner, name, "agent"));
    let hub = Hub::start(&owner, "");
    let upload = |token| {
        let headers = "content-length: 1000000\r\nexpect: 100-continue\r\n";
        let mut stream = hub.begin("POST /v1/artifacts", token, headers, b"");
        (head_of(&mut stream), stream)
    };
    let stalled = Vec::from_iter((0..16).map(|_| upload(&greedy)));
    assert!(stalled.iter().all(|(head, _)| head.starts_with("HTTP/1.1 100")));
    let (refusal, _) = upload(&greedy);
    assert!(
        refusal.starts_with("HTTP/1.1 429") && refusal.contains("retry-after: 1\r\n"),
        "{refusal}"
    );

    owner.write("file", "x".repeat(300_000));
    let put = "artifact put --kind file --file file";
    hub.client(&owner, &other).ok(put);
    hub.client(&owner, &greedy).create("");
    let waiting = hub.client(&owner, &greedy).spawn(put);
    eventually("it has been turned away", || {
        let metrics = crate::support::hub::body_of(hub.send("GET /metrics", &other, &[], b""));
        metrics.contains(r#"route="artifact_put",status="429""#)
    });
    drop(stalled);
    waiting.finish().exits(0);
}

#[apply(test!)]
fn a_token_stops_working_when_it_expires_and_its_stream_ends() {
    let world = World::new();
    let owner = world.agent("owner");
    let issued = owner.json("token create --for wrk --expires-in 1h");
    assert_eq!(owner.json("token list")["tokens"][0]["expires_at"], issued["expires_at"]);
    let lasting = text(&issued["token"]);
    let hub = Hub::start(&owner, "");
    hub.client(&owner, &lasting).create("");
    let later = Hub::start(&owner.minutes_later(61), "");
    for line in ["task list", "task cancel 1"] {
        let error = later.client(&owner, &lasting).fails(line, 1, "unauthorized");
        assert_has(&error["error"], &format!("expired at {}", text(&issued["expires_at"])));
    }

    let brief = text(&owner.json("token create --for wrk --expires-in 3s")["token"]);
    let mut events = hub.events("/v1/stream", &brief, &[]);
    eventually("it has expired", || hub.post("task_list", &brief, &json!({})).0 == 401);
    owner.create("");
    assert_eq!(events.next(), None);
    owner.fails("token create --for wrk --expires-in 0s", 1, "invalid_input");
}

#[apply(test!)]
fn only_its_writer_or_an_admin_overwrites_or_removes_a_chain_or_a_result() {
    let world = World::new();
    let owner = world.agent("owner");
    let roles = [("ann", "agent"), ("bob", "agent"), ("ops", "admin")];
    let tokens = roles.map(|(name, role)| token(&owner, name, role));
    let hub = Hub::start(&owner, "");
    let [ann, bob, ops] = tokens.each_ref().map(|token| hub.client(&owner, token));
    let steps = json!({"id": "c", "project": "p", "steps": [{"prompt": "one"}]});
    assert_eq!(hub.post("chain_create", &tokens[0], &steps).0, 200);
    assert_eq!(
        hub.post("chain_step", &tokens[1], &json!({"id": "c", "step": 1, "result": "r"})).0,
        200
    );
    ann.ok("result save hers --content one --chain c");
    bob.ok("result save his --content one --chain c");

    for line in ["result save hers --content two", "result rm hers", "chain rm c"] {
        assert_has(&bob.fails(line, 3, "wrong_agent")["error"], "is ann's");
    }
    ops.ok("result save hers --content two");
    ann.ok("result save hers --content three");
    let removed = ann.json("chain rm c");
    assert_eq!(removed["results"], json!(["hers"]));
    assert_has(&removed["warnings"], "other agents");
    assert_eq!(ann.ok("result get his"), "one");
    ops.ok("result rm his");
}

#[apply(test!)]
fn a_shifted_clock_is_reported_by_doctor_and_by_the_hub() {
    needs_unix("git");
    let world = World::new();
    let owner = world.agent("owner");
    let token = token(&owner, "wrk", "agent");
    assert!(!owner.ok("doctor").contains("clock"));
    let shifted = owner.minutes_later(120);
    assert_has(shifted.ok("doctor"), "sets this command's clock forward by 2h");
    let log_of = |hub: Hub| {
        hub.running.signal(libc::SIGTERM);
        hub.running.finish().stderr
    };
    let hub = Hub::start(&shifted, "");
    assert_has(hub.client(&owner, &token).ok("doctor"), "sets the hub's clock forward by 2h");
    assert_has(log_of(hub), "sets the hub's clock forward by 2h");

    shifted.create("");
    let hub = Hub::start(&owner, "");
    assert_has(hub.client(&owner, &token).ok("doctor"), "ahead of the clock");
    assert_has(log_of(hub), "ahead of the clock");
}
