//! What the board lists, now and in the past.

use serde_json::{Value, json};

use super::local_board::signed_in;
use crate::support::*;

only!(Sqlite | Postgres, because = "a local board is a hub itself, on the database");

/// Each listed task, as in `open 3, ready 1`.
fn listed(board: &Value) -> String {
    let cards =
        board["columns"].as_array().unwrap().iter().flat_map(|it| it["tasks"].as_array().unwrap());
    cards.map(|card| row(card, "state number")).collect::<Vec<_>>().join(", ")
}

#[apply(test!)]
fn the_board_at_every_event_is_what_a_whole_replay_gives() {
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
        let mut found: Vec<_> = listed(&board).split_terminator(", ").map(str::to_owned).collect();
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

#[apply(test!)]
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
    let agents = board(json!({}))["agents"].clone();
    assert_eq!(row(&agents[0], "name listening last_seen_at"), "other false -");
    assert_eq!(row(&agents[2], "name listening holding"), "wrk false [3,2,1]");
    let (hub, token) = signed_in(&world.agent("req"), "");
    let later = jiff::Timestamp::now().saturating_sub(jiff::SignedDuration::from_mins(8)).unwrap();
    let expired =
        hub.post("board_overview", &token, &json!({"at": later.to_string(), "limit": 1})).1;
    assert_eq!(listed(&expired), "open 4, claimed 2");
    assert_eq!(format!("{} {}", expired["columns"][2]["count"], expired["stuck_count"]), "3 1");
    // The log does not record who was listening then, so the board must not claim that nobody was.
    assert_eq!(
        expired["columns"][1]["tasks"][0]["diagnosis"]["explanation"],
        "It has been open for 2m."
    );
}

#[apply(test!)]
fn a_limited_list_of_stuck_tasks_keeps_the_most_urgent_and_oldest() {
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

#[apply(test!)]
fn an_agents_tasks_include_those_that_it_may_claim_review_or_land() {
    let world = World::new();
    let (req, _) = world.pair();
    for options in ["", "--to-agent wrk --to-agent ann", "--reviewer ann", "--lander ann"] {
        req.create(options);
    }
    let (hub, token) = signed_in(&req, "");
    let board = hub.post("board_overview", &token, &json!({"agent": "ann"})).1;
    assert_eq!(listed(&board), "open 4, open 3, open 2");
    assert_eq!(board["columns"][1]["tasks"][2]["to_agents"], json!(["wrk", "ann"]));
}

#[apply(test!)]
fn the_quick_look_at_a_task_finds_the_same_stuck_ones_as_the_whole_diagnosis() {
    let world = World::new();
    for minutes in [-40, 0] {
        let [req, wrk] = ["req", "wrk"].map(|name| world.agent(name).minutes_later(minutes));
        let create = |options: &str| req.create(options)["number"].to_string();
        for options in ["", "--to-agent '*'", "--to-agent ann", "--to-agent bob --to-agent ann"] {
            create(options);
        }
        for (options, step) in [
            ("", "claim $T --lease 1h"),
            ("", "reply $T --status ready --note n"),
            ("--reviewer ann", "reply $T --status ready --note n"),
            ("--lander bob", "reply $T --status ready --note n"),
            ("", "reply $T --status blocked --note n"),
            ("--max-attempts 1", "reply $T --status failed --note n"),
        ] {
            let task = create(options);
            create(&format!("--needs {task}"));
            wrk.ok(&format!("task {}", step.replace("$T", &task)));
        }
    }
    let (req, wrk) = world.pair();
    wrk.ok(&format!("task claim {} --lease 1s", req.create("")["number"]));
    eventually("the lease ends", || req.json("task get 33")["lease_expired"] == true);
    let (hub, token) = signed_in(&req, "");
    let (mut waiters, mut counts) = (Vec::new(), Vec::new());
    for listener in ["nobody", "ann", "wrk", "req"] {
        if listener != "nobody" {
            waiters.push(world.agent(listener).spawn("watch --follow --from-tip"));
            world.await_listening(listener, true);
        }
        let sorted = |tasks: &Value| {
            let mut numbers: Vec<_> =
                tasks.as_array().unwrap().iter().map(|it| it["number"].as_u64()).collect();
            numbers.sort();
            numbers
        };
        let listed = sorted(&req.json("task list --stuck")["tasks"]);
        let board = hub.post("board_overview", &token, &json!({"only_stuck": true})).1;
        assert_eq!(sorted(&board["stuck"]), listed, "{listener}");
        counts.push(listed.len());
    }
    assert!(counts.is_sorted_by(|more, fewer| more > fewer), "{counts:?}");
}

#[apply(test!)]
fn a_graph_has_every_edge_between_the_tasks_that_it_draws() {
    let world = World::new();
    let req = world.agent("req");
    for options in ["", "--needs 1", "--needs 1 --needs 2"] {
        req.create(options);
    }
    let (hub, token) = signed_in(&req, "");
    let page = hub.post("board_dossier", &token, &json!({"task": "2"})).1;
    assert_eq!(page["file"]["graph"]["edges"], json!([[1, 2], [1, 3], [2, 3]]));
    let by_text =
        |text: &str| listed(&hub.post("board_overview", &token, &json!({"text": text})).1);
    let id = text(&req.json("task get 2")["id"]);
    assert_eq!([by_text("task"), by_text("2"), by_text(&id)], ["", "waiting 2", "waiting 2"]);
}
