//! A signed write: its two passes, races, repeats, and a hub that asks for the wrong signature.

use std::{
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use serde_json::{Value, json};

use super::fixture::*;
use crate::support::{
    hub::{Hub, token},
    *,
};

fn counts(shell: &Shell) -> String {
    row(&shell.json(&format!("verify --signers {SIGNERS}"))["signatures"], "signed unsigned")
}

#[apply(test!)]
fn a_signed_write_upgrades_the_log_once_and_is_safe_to_repeat() {
    let world = World::new();
    let Team { req, .. } = Team::new(&world);
    unsigned(&req).create("");
    let (first, again) = (req.create("--key once"), req.create("--key once"));
    assert_eq!((&first["id"], &again["replayed"]), (&again["id"], &json!(true)));
    assert_eq!(column(&json!(world.events()), "effect"), "requested upgraded requested");
    assert_eq!(counts(&req), "1 1");
}

#[apply(test!)]
fn writers_that_race_on_one_task_all_get_their_signatures_in() {
    let world = World::new();
    let team = Team::new(&world);
    team.deliver();
    let verdict =
        |number| (team.rev.clone(), format!("task verdict 1 --pass AC2 --note n{number}"));
    race((0..6).map(verdict)).into_iter().for_each(|output| drop(output.exits(0)));
    assert_eq!(counts(&team.req), "8 0");
}

#[apply(test!)]
fn plans_chains_queue_entries_and_raw_events_are_signed() {
    let world = World::new();
    let Team { req, wrk, .. } = Team::new(&world);
    let plan = |goal: &str| {
        req.write("../plan.md", format!("- {goal}\n  - name: a\n  - to: wrk\n  - reviewer: rev\n- Two\n  - to: wrk\n  - needs: a\n  - check: true\n"));
        req.ok("plan ../plan.md")
    };
    plan("One");
    plan("One, reworded");
    assert_eq!(counts(&req), "3 0");

    req.ok("chain create c --step 'Do a' --step 'Use {previous}'");
    req.ok("chain step c 1 --result First");
    req.ok("queue create --type review --description 'Read it'");
    wrk.sh("batonlog queue pickup; batonlog queue complete --id 5 --result Read");
    let raw = "event append --stream project/shop --room delegation --correlation-id task_raw";
    req.ok(&format!("{raw} --type task.request --to-agent wrk --status open --body 'Goal:\nFix it\n\nDefinition of done:\nFixed'"));
    wrk.ok(&format!("{raw} --type task.reply --to-agent req --status ready --body Done"));
    assert_eq!(counts(&req), "10 0");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it starts its own hub")]
#[needs(Ssh)]
fn a_hub_takes_ssh_keygens_signature_only_for_the_request_that_was_signed() {
    let world = World::new();
    let Team { req, .. } = Team::new(&world);
    let (token, hub) = (token(&world.unnamed(), "req", "agent"), Hub::start(&world.unnamed(), ""));
    let mut signing = json!({"key": req.json("init --make-key")["key"], "seed": "a random text"});
    let post = |goal: &str, signing: &Value| {
        let request = json!({"project": "shop", "to_agent": "wrk", "goal": goal, "done": "d"});
        hub.post(
            "task_create?signed=true",
            &token,
            &json!({"request": request, "signing": signing}),
        )
    };
    let (status, wanted) = post("Do it", &signing);
    assert_eq!((status, text(&wanted["code"])), (409, "signature_needed".into()), "{wanted}");
    req.write("../statement", text(&wanted["statements"][0]["statement"]));
    let signature =
        req.sh("ssh-keygen -q -Y sign -f ~/.ssh/batonlog-req -n batonlog < ../statement");
    (signing["signed_at"], signing["signatures"]) =
        (wanted["signed_at"].clone(), json!([signature]));

    assert_has(&post("Do otherwise", &signing).1["error"], "not those of the request's statements");
    assert_eq!(world.events().len(), 0);
    assert_eq!(post("Do it", &signing).0, 200);
    assert_ne!(post("Do it", &signing).0, 200);
    assert_eq!(counts(&req), "1 0");
}

#[apply(test!)]
#[only(Sqlite, because = "it starts its own hub")]
fn nobody_signs_what_they_did_not_ask_for() {
    let world = World::new();
    let team = Team::new(&world);
    team.deliver();
    let hub = Hub::start(&world.unnamed(), "");
    for (shell, line, from, to, part) in [
        (&team.req, "task create --to-agent wrk --goal Mend --done d", "Mend", "Harm", "wording"),
        (&team.rev, "task verdict 1 --fail AC2 --note No", "FAIL", "PASS", "findings"),
    ] {
        let client = hub.client(shell, &token(&world.unnamed(), shell.agent_name(), "agent"));
        let client = client.env("BATONLOG_STORE", rewriting_proxy(&hub, from, to));
        assert_has(&client.fails(line, 1, "signing_key")["error"], &format!("in its {part}"));
    }
    assert_eq!(counts(&team.req), "2 0");
}

/// The URL of a proxy that replaces a word in every request with another of the same length.
fn rewriting_proxy(hub: &Hub, from: &'static str, to: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, target) =
        (format!("http://{}", listener.local_addr().unwrap()), hub.url.replace("http://", ""));
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server = TcpStream::connect(&target).unwrap();
            let mut replies = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut replies.0, &mut replies.1));
            thread::spawn(move || {
                let mut buffer = [0; 1 << 16];
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    let changed = String::from_utf8_lossy(&buffer[..count]).replace(from, to);
                    let _ = server.write_all(changed.as_bytes());
                }
            });
        }
    });
    url
}
