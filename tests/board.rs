//! The board: its operations, its sign-in, and through `browser/`, the page itself.

#[path = "browser/node.rs"]
mod browser;

use std::io::Write;

use serde_json::{Value, json};

use crate::{
    harness::*,
    hub_process::{Hub, body_of, token},
    postgres_server,
};

fn in_chromium(file: &str) {
    if let Some(missing) = browser::missing() {
        assert!(std::env::var_os("CI").is_none(), "{missing} is not installed");
        let line = format!("left out, since {missing} is not installed: browser/{file}\n");
        return std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    let output = browser::node().args(["--test", "--test-reporter=spec", file]).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !said.contains(" pass 0"), "{said}");
}

#[test]
fn in_chromium_the_page_shows_the_log() {
    in_chromium("looking.test.js");
}

#[test]
fn in_chromium_a_person_does_their_part() {
    in_chromium("acting.test.js");
}

#[test]
fn in_chromium_what_agents_wrote_stays_text_and_tokens_stay_secret() {
    in_chromium("safety.test.js");
}

/// A local board, and the token that its link's ticket gives.
fn signed_in(shell: &Shell, options: &str) -> (Hub, String) {
    let mut running = shell.spawn(&format!("board --json --no-open --port 0 {options}"));
    let first = running.lines().next().unwrap();
    let hub = Hub { url: text(&first["url"]), running };
    let (status, pass) = redeem(&hub, &first["link"]);
    assert_eq!((status, redeem(&hub, &first["link"]).0), (200, 401));
    (hub, text(&pass["token"]))
}

fn redeem(hub: &Hub, link: &Value) -> (u16, Value) {
    let link = text(link);
    let response =
        hub.send("POST /board/sign-in", link.split_once("/#ticket=").unwrap().1, &[], b"");
    (response.status().as_u16(), serde_json::from_str(&body_of(response)).unwrap())
}

/// Each listed task, as in `open 3, ready 1`.
fn listed(board: &Value) -> String {
    let cards =
        board["columns"].as_array().unwrap().iter().flat_map(|it| it["tasks"].as_array().unwrap());
    cards.map(|card| row(card, "state number")).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_board_at_every_event_is_what_a_whole_replay_gives() {
    for uses_postgres in [false, true] {
        if uses_postgres && !postgres_server::is_installed() {
            continue;
        }
        WAY.set(Way { uses_postgres, uses_hub: false });
        let world = World::new();
        let (req, wrk) = world.pair();
        for options in ["", "--needs 1", "--max-attempts 1", "--criterion fast"] {
            req.create(options);
        }
        wrk.sh("batonlog task claim 1; batonlog task claim 3 --lease 1m; batonlog task reply 1 --status blocked --note why");
        req.minutes_later(2).sh("batonlog task reply 1 --note because; batonlog task archive 3");
        req.create("--supersedes 1");
        wrk.sh("batonlog task reply 5 --status ready --note done; batonlog task reply 4 --status ready --note done");
        req.sh("batonlog task accept 5; batonlog task verdict 4 --fail AC1; batonlog task retry 4; batonlog task retry 3");
        let (hub, token) = signed_in(&req, "");
        for at in 0..=world.events().len() {
            let replayed = req.json(&format!("task list --archived --at {at}"))["tasks"].clone();
            let tasks = replayed.as_array().unwrap();
            let board = hub.post("board_overview", &token, &json!({"at": at, "archived": true})).1;
            let mut found: Vec<_> =
                listed(&board).split_terminator(", ").map(str::to_owned).collect();
            let mut wanted: Vec<_> = tasks.iter().map(|task| row(task, "state number")).collect();
            found.sort();
            wanted.sort();
            assert_eq!(found, wanted, "at {at}");
            for task in tasks {
                let dossier =
                    hub.post("board_dossier", &token, &json!({"task": task["id"], "at": at})).1;
                assert_eq!(dossier["file"]["task"], *task, "at {at}");
            }
        }
        let edges = |task: &str, at: Value| {
            hub.post("board_dossier", &token, &json!({"task": task, "at": at})).1["file"]["graph"]["edges"].to_string()
        };
        let (early, now) = (json!(4), Value::Null);
        assert_eq!([edges("2", early.clone()), edges("1", early)], ["[[1,2]]"; 2]);
        assert_eq!(
            [edges("2", now.clone()), edges("5", now.clone()), edges("1", now)],
            ["[[5,2]]", "[[5,2]]", "[]"]
        );
    }
}

#[test]
fn the_board_is_filtered_and_lists_what_is_stuck_first() {
    let world = World::new();
    let (req, wrk) = (world.agent("req").minutes_later(-10), world.agent("wrk").minutes_later(-10));
    req.sh("batonlog task create --to-agent '*' --project shop --goal 'Größe der Tüte' --done 'Weighed'");
    for options in ["--project web", "--project web", "--project web --to-agent other"] {
        req.create(options);
    }
    wrk.sh("batonlog task claim 1; batonlog task claim 2 --lease 1m; batonlog task claim 3");
    let (hub, token) = signed_in(&req, "");
    let board = |request: Value| hub.post("board_overview", &token, &request).1;
    for (request, wanted) in [
        (json!({}), "open 4, claimed 3, claimed 2, claimed 1"),
        (json!({"project": "shop"}), "claimed 1"),
        (json!({"agent": "wrk"}), "claimed 3, claimed 2, claimed 1"),
        (json!({"agent": "other"}), "open 4"),
        (json!({"text": "weighed TÜTE"}), "claimed 1"),
        (json!({"text": "#3"}), "claimed 3"),
        (json!({"text": "Definition"}), ""),
        (json!({"text": "%"}), ""),
        (json!({"state": "claimed", "limit": 1}), "claimed 3"),
    ] {
        assert_eq!(listed(&board(request.clone())), wanted, "{request}");
    }
    assert_eq!(row(&board(json!({}))["agents"][1], "name listening holding"), "wrk false [3,2,1]");
    let (hub, token) = signed_in(&world.agent("req"), "");
    let later = jiff::Timestamp::now().saturating_sub(jiff::SignedDuration::from_mins(8)).unwrap();
    let expired =
        hub.post("board_overview", &token, &json!({"at": later.to_string(), "limit": 1})).1;
    assert_eq!(listed(&expired), "open 4, claimed 2");
    assert_eq!(format!("{} {}", expired["columns"][2]["count"], expired["stuck_count"]), "3 1");
    // Who listened then is not known, so it is not said that nobody did.
    assert_eq!(
        expired["columns"][1]["tasks"][0]["diagnosis"]["explanation"],
        "It has been open for 2m."
    );
}

#[test]
fn a_ticket_is_no_token_and_the_owners_token_ends_with_the_board() {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    let (hub, token) = signed_in(&req, "--read-only");
    assert_eq!(hub.post("task_cancel", &token, &json!({"task": "1"})).0, 403);
    let ticket = text(&hub.post("board_ticket", &token, &json!({})).1["ticket"]);
    assert_eq!(hub.post("task_list", &ticket, &json!({})).0, 401);
    let from = |origin| {
        hub.send("POST /board/sign-in", &ticket, &[("origin", origin)], b"").status().as_u16()
    };
    assert_eq!([from("https://elsewhere.example"), from("null"), from(&hub.url)], [403, 403, 200]);
    assert_eq!(req.json("token list")["count"], 0);
    let (next, _) = signed_in(&req, "");
    assert_eq!(next.post("task_list", &token, &json!({})).0, 401);
    hub.running.signal(libc::SIGINT);
    assert_eq!(hub.running.finish().exits(130).stderr, "");
}

#[test]
fn a_hubs_board_is_opened_under_the_callers_token_and_revoked_with_it() {
    let world = World::new();
    let owner = world.agent("");
    let secret = token(&owner, "auditor", "reader");
    let hub = Hub::start(&owner, "--log-requests");
    owner.sh("printf '#!/bin/sh\necho \"$1\" $BATONLOG_TOKEN > opening; mv opening opened' > browser; chmod +x browser");
    let link = &hub.client(&owner, &secret).env("BROWSER", "./browser").json("board")["link"];
    eventually("the browser starts", || world.root.join("opened").exists());
    assert_eq!(owner.read("opened").trim(), text(link));
    let pass = text(&redeem(&hub, link).1["token"]);
    assert_eq!(row(&hub.post("whoami", &pass, &json!({})).1, "agent role"), "auditor reader");
    owner.ok(&format!("token revoke {}", text(&owner.json("token list")["tokens"][0]["id"])));
    assert_eq!(hub.post("board_overview", &pass, &json!({})).0, 401);
    hub.running.signal(libc::SIGTERM);
    let (log, link) = (hub.running.finish().stderr, text(link));
    assert_has(&log, "/board/sign-in");
    assert!(
        !link.contains(&secret)
            && !log.contains(&secret)
            && !log.contains(link.split_once('=').unwrap().1)
    );
}

#[test]
fn an_operator_answers_in_the_requesters_place_only_by_force() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.ok("task reply 1 --status blocked --note which");
    let operator = world.agent("operator");
    operator.ok("task reply 1 --note aside");
    wrk.run("task wait 1 --timeout 0").exits(2);
    operator.fails("task reply 1 --force --status ready --note done", 1, "invalid_input");
    operator.ok("task reply 1 --force --note this");
    wrk.ok("task wait 1 --timeout 0");
    let events = world.events();
    let sent = |event: &Value| {
        format!("{} {}", text(&event["to_agent"]), text(&event["detail"]["forced"]))
    };
    assert_eq!([sent(&events[2]), sent(&events[3])], ["req -", "wrk true"]);
    let agent = token(&req, "bystander", "agent");
    let forced = json!({"task": "1", "note": "mine", "force": true});
    assert_eq!(Hub::start(&req, "").post("task_reply", &agent, &forced).0, 403);
}

#[test]
fn of_more_stuck_tasks_than_are_listed_the_most_urgent_and_oldest_are() {
    let world = World::new();
    let (req, wrk) = world.pair();
    (0..5).for_each(|_| drop(req.create("")));
    wrk.sh("for task in 3 2 5; do batonlog task reply $task --status blocked --note why; sleep 0.01; done");
    let (hub, token) = signed_in(&req, "");
    let board = hub.post("board_overview", &token, &json!({"limit": 2})).1;
    assert_eq!(
        (column(&board["stuck"], "number"), &board["stuck_count"]),
        ("3 2".into(), &json!(5))
    );
    req.fails("board --read-only --store mistyped", 1, "store_not_found");
}
