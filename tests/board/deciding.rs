//! The engine's part in a decision: what it allows, and refusing one that rests on an old view.

use serde_json::{Value, json};

use super::local_board::signed_in;
use crate::{
    landing::fixture::{CHECK, deliver, land, shop, status},
    support::{hub::Hub, *},
};

only!(Sqlite | Postgres, because = "a local board is a hub itself, on the database");

fn page(hub: &Hub, token: &str, task: u64, agent: &str, role: &str) -> Value {
    let request = json!({"task": task.to_string(), "viewer": {"agent": agent, "role": role}});
    hub.post("board_dossier", token, &request).1["file"].take()
}

#[apply(test!)]
fn every_verb_is_refused_after_unseen_news_but_not_after_a_renewal() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--criterion fast");
    wrk.ok("task claim 1");
    let (hub, token) = signed_in(&req, "");
    let seen = || page(&hub, &token, 1, "req", "admin")["last_seq"].clone();
    let before = seen();
    wrk.ok("task renew 1");
    req.create("");
    let edit = json!({"task": "1", "priority": 2, "goal": "Faster"});
    let send_edit = || hub.post(&format!("task_edit?seen={before}&key=k"), &token, &edit);
    assert_eq!((send_edit().0, send_edit().1["replayed"].clone()), (200, json!(true)));

    wrk.ok("task reply 1 --status ready --note done");
    let before = seen();
    wrk.ok("task reply 1 --note 'Wait, it is wrong'");
    let events = world.events().len();
    let (note, comments) = (json!({"task": "1", "note": "n"}), json!([{"path": "a", "text": "t"}]));
    for (verb, request) in [
        "accept",
        "reject",
        "retry",
        "cancel",
        "archive",
        "reply",
        "let_through",
        "request_changes",
    ]
    .map(|verb| (verb, note.clone()))
    .into_iter()
    .chain([
        ("edit", json!({"task": "1", "priority": 3})),
        ("comment", json!({"task": "1", "comments": comments})),
        ("verdict", json!({"task": "1", "findings": [{"criterion": "AC1", "status": "PASS"}]})),
    ]) {
        let (status, reply) = hub.post(&format!("task_{verb}?seen={before}"), &token, &request);
        assert_eq!(
            (status, row(&reply, "code seq")),
            (409, format!("stale_view {events}")),
            "{verb}"
        );
    }
    assert_eq!(world.events().len(), events);
    assert_eq!(hub.post("task_cancel?seen=soon", &token, &note).0, 400);
    assert_eq!(hub.post(&format!("task_cancel?seen={}", seen()), &token, &note).0, 200);
}

#[apply(test!)]
fn the_choices_depend_on_the_state_the_agent_and_its_role() {
    let world = World::new();
    let (req, wrk) = world.pair();
    for options in ["--criterion fast --lander lan", "--needs 1", "", ""] {
        req.create(options);
    }
    wrk.sh("batonlog task reply 1 --status ready --note n; batonlog task reply 3 --status blocked --note n");
    req.ok("task cancel 4");
    let (hub, token) = signed_in(&req, "");
    for (task, agent, role, wanted) in [
        (1, "req", "agent", "request_changes reject retry edit cancel verdict"),
        (1, "req", "admin", "accept! request_changes reject retry edit cancel verdict"),
        (1, "lan", "agent", "request_changes reject retry verdict"),
        (1, "ops", "admin", "accept!! request_changes! reject! retry! edit! cancel! verdict"),
        (1, "req", "reader", ""),
        (2, "req", "agent", "edit cancel"),
        (2, "req", "admin", "open_anyway! edit cancel"),
        (3, "req", "agent", "answer retry edit cancel"),
        (3, "wrk", "agent", ""),
        (4, "req", "agent", "archive"),
    ] {
        let allowed = page(&hub, &token, task, agent, role)["choices"]["allowed"].take();
        let word =
            |it: &Value| text(&it["verb"]) + &"!".repeat(it["overrides"].as_array().unwrap().len());
        let found: Vec<_> = allowed.as_array().unwrap().iter().map(word).collect();
        assert_eq!(found.join(" "), wanted, "{task} {agent} {role}");
    }
}

#[apply(test!)]
fn a_delivery_is_let_past_only_the_obstacle_that_was_seen_and_only_once() {
    let world = World::new();
    let (req, wrk) = shop(&world, "[land]\nagent = 'lander'\nprotected = ['ci']");
    let lander = world.as_agent("lander", &req);
    deliver(&req, &wrk, "", "echo 1 > ci");
    let (hub, token) = signed_in(&req, "");
    let let_through =
        |hub: &Hub, token: &str| hub.post("task_let_through", token, &json!({"task": "1"})).0;
    assert_eq!(let_through(&hub, &token), 409);
    assert_eq!(land(&lander, "--accept-from req", 3), "1 waiting unchecked");
    let (workers_hub, workers_token) = signed_in(&wrk, "");
    let forced = json!({"task": "1", "force": true});
    assert_eq!(workers_hub.post("task_let_through", &workers_token, &forced).0, 403);
    assert_eq!(let_through(&hub, &token), 200);
    assert_has(&status(&req, 1)["next"], "land --branch main --accept-from req");
    assert_eq!(page(&hub, &token, 1, "req", "admin")["prompt"], "land");
    assert_eq!(land(&lander, "--accept-from req", 3), "1 waiting protected_path");
    let copied = text(&page(&hub, &token, 1, "req", "admin")["next"]);
    assert_eq!(let_through(&hub, &token), 200);

    req.ok("task retry 1 --keep");
    crate::landing::fixture::work(&wrk, "echo 2 > ci");
    req.fails(copied.strip_prefix("batonlog ").unwrap(), 3, "stale_delivery");
    for reason in ["unchecked", "protected_path"] {
        assert_eq!(land(&lander, "--accept-from req", 3), format!("1 waiting {reason}"));
        assert_eq!(let_through(&hub, &token), 200);
    }
    assert_eq!(land(&lander, "--accept-from req", 0), "1 landed");
    req.ok("verify");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the lander")]
fn where_signatures_are_required_only_naming_a_task_lets_it_through() {
    let world = World::new();
    let (req, wrk) = shop(
        &world,
        &format!("{CHECK}\n[land]\nprotected = ['ci']\nsigners = '../allowed_signers'"),
    );
    let [req, wrk] = [req, wrk].map(|shell| crate::receipts::fixture::signing(&shell));
    deliver(&req, &wrk, "", "echo 1 > ci");
    assert_eq!(land(&req, "", 3), "1 waiting protected_path");
    let (hub, token) = signed_in(&req, "");
    assert_eq!(hub.post("task_let_through", &token, &json!({"task": "1"})).0, 200);
    assert_eq!(land(&req, "", 3), "1 waiting protected_path");
    assert_has(&status(&req, 1)["explanation"], "let through with no signature");
    assert_eq!(land(&req, "1", 0), "1 landed");
}

#[apply(test!)]
fn a_redacted_comment_leaves_its_round_and_comments_survive_an_export() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo a > a");
    req.create("");
    wrk.sh("echo b > a; batonlog task submit 1");
    req.sh(
        "batonlog task comment 1 a:1 --note secret; batonlog task comment 1 'b: c' --note whole",
    );
    let (hub, token) = signed_in(&req, "");
    let comments = |hub: &Hub, token: &str| {
        let round = page(hub, token, 1, "req", "admin")["work"]["rounds"][0].take();
        let rows = round["comments"].as_array().unwrap().iter();
        rows.map(|it| row(&it["comment"], "path line text")).collect::<Vec<_>>()
    };
    assert_eq!(comments(&hub, &token), ["a 1 secret", "b: c - whole"]);
    let first = world.events().into_iter().find(|event| event["type"] == "task.comment").unwrap();
    req.ok(&format!("redact {} --note leaked", text(&first["id"])));
    req.sh("batonlog export > ../log.jsonl; batonlog import ../log.jsonl --store ../copy");
    let (hub, token) = signed_in(&req, "--store ../copy");
    assert_eq!(comments(&hub, &token), ["b: c - whole"]);
}
