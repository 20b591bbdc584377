//! The environment variables that choose the long forms, the seed and the binary.

use std::env;

use crate::support::*;

pub fn is_long() -> bool {
    let form = env::var("BATONLOG_FAULTS").unwrap_or_default();
    assert!(["", "long"].contains(&&*form), "BATONLOG_FAULTS is `long`, or is not set");
    form == "long"
}

pub fn given_seed() -> Option<u64> {
    let seed = env::var("BATONLOG_FAULTS_SEED").ok()?;
    Some(seed.parse().expect("BATONLOG_FAULTS_SEED is a number"))
}

/// The program under test, as one word of a script.
pub fn program() -> String {
    let path = env::var("BATONLOG_FAULTS_BINARY").unwrap_or(BINARY.to_owned());
    let path = std::fs::canonicalize(&path).expect(&path);
    shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned()
}

/// Prints figures that the person running the test asked for.
pub fn say(line: &str) {
    eprintln!("{line}");
}
