//! Noun phrases that several views use.

use crate::domain::Agent;

/// Names the authors of a chain step's prompt, which may include another agent's result.
pub fn writers(requester: &Agent, previous_by: Option<&Agent>) -> String {
    match previous_by.filter(|writer| *writer != requester) {
        Some(writer) => format!("{requester} (with a result of {writer}'s filled in)"),
        None => requester.to_string(),
    }
}

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
