//! Tickets, and the tokens that they are exchanged for.

use serde_json::json;

use super::local_board::{redeem, signed_in};
use crate::support::{
    hub::{Hub, token},
    *,
};

only!(Sqlite, because = "these tests start their own boards and hubs");

#[apply(test!)]
fn a_ticket_only_signs_in_and_its_token_ends_with_the_board() {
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

#[apply(test!)]
fn a_hubs_board_is_opened_under_the_callers_token_and_revoked_with_it() {
    let world = World::new();
    let owner = world.unnamed();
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

#[apply(test!)]
#[needs(Python)]
fn enter_prints_another_link_and_a_taken_port_names_the_boards_own_option() {
    let world = World::new();
    let req = world.agent("req");
    let script = "import os, pty, subprocess\n\
        ours, theirs = pty.openpty()\n\
        line = 'batonlog board --json --no-open --port 0'.split()\n\
        board = subprocess.Popen(line, stdin=theirs, stdout=subprocess.PIPE, text=True)\n\
        first = board.stdout.readline()\n\
        os.write(ours, b'\\n')\n\
        print(first + board.stdout.readline())\n\
        board.kill()\n";
    req.write("enter.py", script);
    let said = req.sh("python3 enter.py");
    let links: Vec<_> = said.lines().filter(|line| line.contains("#ticket=")).collect();
    assert!(links.len() == 2 && links[0] != links[1], "{said}");

    let (hub, _) = signed_in(&req, "");
    let port = hub.url.rsplit(':').next().unwrap();
    assert_has(&req.fails(&format!("board --no-open --port {port}"), 1, "io")["hint"], "--port");
}
