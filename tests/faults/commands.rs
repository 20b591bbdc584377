//! Runs the binary under test, and reads its log.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::settings::program;
use crate::support::*;

/// Uses `exec`, so that a signal reaches the program and not a shell.
pub fn start(shell: &Shell, line: &str) -> Running {
    shell.spawn_sh(&format!("exec {} --json {line}", program()))
}

pub fn run(shell: &Shell, line: &str) -> Output {
    start(shell, line).finish()
}

#[track_caller]
pub fn ask(shell: &Shell, line: &str) -> Value {
    run(shell, line).exits(0).json()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// The events that follow those already seen.
pub fn events_after(shell: &Shell, seen: &[Value]) -> Vec<Value> {
    let since = seen.last().map(|last| format!("--since-event-id {}", text(&last["id"])));
    let line = format!("event list --order asc --limit 10000 {}", since.unwrap_or_default());
    let page = ask(shell, &line);
    assert_eq!(page.get("has_more"), None);
    list(&page["events"]).to_vec()
}

/// Checks that the log is sound, and is exactly what was seen of it.
#[track_caller]
pub fn assert_log_is(shell: &Shell, seen: &[Value]) {
    assert_eq!(row(&ask(shell, "verify"), "ok events"), format!("true {}", seen.len()));
    assert!(events_after(shell, &[]) == seen, "events that were seen have changed");
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
