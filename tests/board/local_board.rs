//! Starts a board, and signs in to it.

use serde_json::Value;

use crate::support::{
    hub::{Hub, body_of},
    *,
};

/// A local board, and the token that its link's ticket gives.
pub fn signed_in(shell: &Shell, options: &str) -> (Hub, String) {
    let mut running = shell.spawn(&format!("board --json --no-open --port 0 {options}"));
    let first = running.lines().next().unwrap();
    let hub = Hub { url: text(&first["url"]), running };
    let (status, pass) = redeem(&hub, &first["link"]);
    assert_eq!((status, redeem(&hub, &first["link"]).0), (200, 401));
    (hub, text(&pass["token"]))
}

pub fn redeem(hub: &Hub, link: &Value) -> (u16, Value) {
    let link = text(link);
    let response =
        hub.send("POST /board/sign-in", link.split_once("/#ticket=").unwrap().1, &[], b"");
    (response.status().as_u16(), serde_json::from_str(&body_of(response)).unwrap())
}
