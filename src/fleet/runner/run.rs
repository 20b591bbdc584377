//! How one run of an agent ended.

use std::time::Duration;

use super::trouble::Incident;
use crate::{
    domain::{
        Name, Usd,
        usage::{Session, Spent},
    },
    process::Ending,
};

pub struct AgentRun {
    /// The name of the program.
    pub runner: Name,
    pub conclusion: Conclusion,
    pub ending: Ending,
    pub duration: Duration,
    /// What the program printed. Of long output, only the start and the end are kept.
    pub output: Vec<u8>,
    /// The end of the output, with the program's events turned into readable text.
    pub tail: String,
    pub last_message: String,
    pub denied_tools: Vec<String>,
    /// What this run used, without any earlier run of its session.
    pub spent: Spent,
    pub model: Option<Name>,
    /// The most that it was told to spend.
    pub budget_usd: Option<Usd>,
    /// The budget for a day of the project, which only the launcher knows.
    pub day_budget_usd: Option<Usd>,
    /// The session that a later run can resume.
    pub session: Option<Session>,
    pub is_resumed: bool,
    pub warnings: Vec<String>,
}

/// What a run came to, by the program's own account and by how its process ended.
#[derive(Clone)]
pub enum Conclusion {
    /// The agent ended its turn, and its last message is its last word.
    Finished,
    /// With the rest of a sentence that begins with the program's name, if it said why.
    Failed(Option<String>),
    /// It ran for too long, or a tool of its was silent for too long.
    TimedOut,
    /// The launcher stopped it.
    Stopped,
    Trouble(Incident),
    /// It stopped, or was stopped, at the budget that it was given.
    OverBudget,
}

impl AgentRun {
    pub fn succeeded(&self) -> bool {
        matches!(self.conclusion, Conclusion::Finished)
    }

    /// Says how the process ended, as the rest of a sentence that begins with the program's name.
    pub fn describe_ending(&self) -> String {
        let seconds = self.duration.as_secs_f64();
        match (&self.conclusion, self.ending) {
            (Conclusion::Finished, Ending::Idle | Ending::TimedOut) => {
                format!("finished but did not exit, and was stopped after {seconds:.1}s")
            }
            (Conclusion::Trouble(_) | Conclusion::OverBudget, Ending::Idle) => {
                Ending::Stopped.describe(self.duration)
            }
            (_, ending) => ending.describe(self.duration),
        }
    }
}
