//! A hub that the test itself starts and can stop.

use serde_json::{Value, json};

use crate::support::{
    hub::{Hub, token},
    *,
};

/// A hub, the shell of whoever runs it, and the token of the agent `wrk`.
pub fn started(world: &World) -> (Hub, Shell, String) {
    let owner = world.agent("owner");
    let token = token(&owner, "wrk", "agent");
    (Hub::start(&owner, ""), owner, token)
}

pub fn note(to: &str, body: &str) -> Value {
    json!({"type": "note", "stream": "s", "room": "r", "to_agent": to, "body": body})
}
