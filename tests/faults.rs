//! Nothing is lost, whatever fails. `docs/testing.md` says how to run the long forms.

mod checker;
mod disk;
mod flush;
mod kills;
mod limits;
mod model;
mod simulation;

use std::{env, io::Write};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::harness::*;

fn is_long() -> bool {
    let form = env::var("BATONLOG_FAULTS").unwrap_or_default();
    assert!(["", "long"].contains(&&*form), "BATONLOG_FAULTS is `long`, or is not set");
    form == "long"
}

fn given_seed() -> Option<u64> {
    let seed = env::var("BATONLOG_FAULTS_SEED").ok()?;
    Some(seed.parse().expect("BATONLOG_FAULTS_SEED is a number"))
}

/// The program under test, as one word of a script.
fn program() -> String {
    let path = env::var("BATONLOG_FAULTS_BINARY").unwrap_or(BINARY.to_owned());
    let path = std::fs::canonicalize(&path).expect(&path);
    shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned()
}

/// The program takes the shell's place, so a signal reaches it.
fn start(shell: &Shell, line: &str) -> Running {
    shell.spawn_sh(&format!("exec {} --json {line}", program()))
}

fn run(shell: &Shell, line: &str) -> Output {
    start(shell, line).finish()
}

#[track_caller]
fn ask(shell: &Shell, line: &str) -> Value {
    run(shell, line).exits(0).json()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// The events that follow those already seen.
fn events_after(shell: &Shell, seen: &[Value]) -> Vec<Value> {
    let since = seen.last().map(|last| format!("--since-event-id {}", text(&last["id"])));
    let line = format!("event list --order asc --limit 10000 {}", since.unwrap_or_default());
    let page = ask(shell, &line);
    assert_eq!(page.get("has_more"), None);
    list(&page["events"]).to_vec()
}

/// Checks that the log is sound, and is exactly what was seen of it.
#[track_caller]
fn assert_log_is(shell: &Shell, seen: &[Value]) {
    assert_eq!(row(&ask(shell, "verify"), "ok events"), format!("true {}", seen.len()));
    assert!(events_after(shell, &[]) == seen, "events that were seen have changed");
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Prints past the test runner's capture.
fn say(line: &str) {
    std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

/// SplitMix64, written out so that no upgrade changes what a seed means.
struct Dice(u64);

impl Dice {
    fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ bits >> 31
    }

    fn below(&mut self, end: usize) -> usize {
        (self.roll() % end as u64) as usize
    }

    fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// One of the choices, if there are any and the chance comes up.
    fn perhaps<T: Copy>(&mut self, chance: usize, choices: &[T]) -> Option<T> {
        (!choices.is_empty() && self.percent(chance)).then(|| self.pick(choices))
    }

    fn bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(count + 8);
        while bytes.len() < count {
            bytes.extend_from_slice(&self.roll().to_le_bytes());
        }
        bytes.truncate(count);
        bytes
    }
}
