//! `--force` lets an operator act in the requester's place.

use serde_json::{Value, json};

use crate::support::{
    hub::{Hub, token},
    *,
};

#[apply(test!)]
fn an_operator_answers_in_the_requesters_place_only_by_force() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.ok("task reply 1 --status blocked --note which");
    let operator = world.agent("operator");
    operator.ok("task reply 1 --note aside");
    wrk.run("task wait 1 --timeout 0").exits(2);
    let operator = world.as_admin(&operator);
    operator.fails("task reply 1 --force --status ready --note done", 1, "invalid_input");
    operator.ok("task reply 1 --force --note this");
    wrk.ok("task wait 1 --timeout 0");
    let events = world.events();
    let sent = |event: &Value| {
        format!("{} {}", text(&event["to_agent"]), text(&event["detail"]["forced"]))
    };
    assert_eq!([sent(&events[2]), sent(&events[3])], ["req -", "wrk true"]);
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it starts its own hub")]
fn an_agents_token_cannot_force_a_reply_over_http() {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    let agent = token(&req, "bystander", "agent");
    let forced = json!({"task": "1", "note": "mine", "force": true});
    assert_eq!(Hub::start(&req, "").post("task_reply", &agent, &forced).0, 403);
}
