//! What an agent asks for, and what comes of it.

use State::*;

use super::gate::{Criterion, Grade};

pub type Agent = &'static str;
pub const ENGINE: Agent = "batonlog";
pub const ANYONE: Agent = "*";
pub const DEFAULT_LEASE: i64 = 60;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Waiting,
    Open,
    Claimed,
    Ready,
    Blocked,
    Failed,
    Applied,
    Completed,
    Cancelled,
    Superseded,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    HandOff,
    QueueEntry,
    ChainStep,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Terms {
    pub addressees: [Option<Agent>; 2],
    pub reviewers: [Option<Agent>; 2],
    pub lander: Option<Agent>,
    pub need: Option<usize>,
    pub supersedes: Option<usize>,
    pub priority: usize,
    pub max_attempts: usize,
    pub has_check: bool,
    pub has_criterion: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Create(Terms),
    Enqueue,
    /// Creates a chain of two steps.
    Chain {
        addressee: Option<Agent>,
    },
    Claim {
        lease: i64,
    },
    Next {
        lease: i64,
    },
    Pickup {
        lease: i64,
    },
    Renew,
    Release {
        failed: bool,
    },
    Submit,
    Report(State),
    /// Closes a queue entry with the queue's own commands.
    Settle(State),
    Note,
    Opinion(Criterion, Grade),
    /// Runs the task's check on the delivery.
    Run {
        passes: bool,
    },
    /// Tries to run the task's check, with a set-up that fails.
    CannotRun,
    /// Runs the task's check on the merged tree, and then applies.
    RunAndApply {
        passes: bool,
    },
    Apply,
    Accept,
    Reject,
    Retry,
    Cancel,
    Archive,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    /// Also its idempotency key.
    pub number: usize,
    pub agent: Agent,
    pub verb: Verb,
    pub task: usize,
    /// The claim that a holder's verb gives, or the delivery that a judgement names.
    pub token: Option<usize>,
    pub force: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Done,
    Replayed,
    KeyReused,
    NothingToClaim,
    /// The check failed on the merged tree, so nothing was applied.
    CheckFailed,
    Refused(&'static str),
}

#[derive(Clone)]
pub struct Event {
    /// `None` for an event about the log.
    pub task: Option<usize>,
    pub effect: &'static str,
    pub writer: Agent,
    pub recipients: Vec<Agent>,
    pub is_forced: bool,
}

impl State {
    pub fn is_final(self) -> bool {
        matches!(self, Applied | Completed | Cancelled | Superseded)
    }

    pub fn is_held(self) -> bool {
        matches!(self, Claimed | Blocked | Ready)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Terms {
    pub fn addressees(&self) -> Vec<Agent> {
        distinct(self.addressees.into_iter().flatten())
    }

    pub fn reviewers(&self) -> Vec<Agent> {
        distinct(self.reviewers.into_iter().flatten())
    }

    /// The criteria in their order. Reviewers judge the definition of done if they have nothing else.
    pub fn criteria(&self) -> Vec<Criterion> {
        let has_plain = self.has_criterion || !self.reviewers().is_empty();
        let all = [(self.has_check, Criterion::Check), (has_plain, Criterion::Plain)];
        all.into_iter().filter(|(is_there, _)| *is_there).map(|(_, it)| it).collect()
    }

    pub fn needs_format_2(&self) -> bool {
        self.addressees().len() > 1 || !self.reviewers().is_empty() || self.lander.is_some()
    }
}

impl Verb {
    pub fn is_claim(self) -> bool {
        matches!(self, Self::Claim { .. } | Self::Next { .. } | Self::Pickup { .. })
    }

    pub fn runs_check(self) -> bool {
        matches!(self, Self::Run { .. } | Self::CannotRun | Self::RunAndApply { .. })
    }

    /// Whether the verb may name the delivery that it is about.
    pub fn is_judgement(self) -> bool {
        self.runs_check()
            || matches!(self, Self::Apply | Self::Accept | Self::Reject | Self::Opinion(..))
    }
}

impl Event {
    pub fn new(task: usize, effect: &'static str, writer: Agent, recipients: Vec<Agent>) -> Self {
        Self {
            task: Some(task),
            effect,
            writer,
            recipients: distinct(recipients),
            is_forced: false,
        }
    }

    pub fn of_log(effect: &'static str, writer: Agent) -> Self {
        Self { task: None, ..Self::new(0, effect, writer, Vec::new()) }
    }
}

pub fn require(is_so: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if is_so { Ok(()) } else { Err(otherwise) }
}

fn distinct(agents: impl IntoIterator<Item = Agent>) -> Vec<Agent> {
    let mut found = Vec::new();
    for agent in agents {
        if !found.contains(&agent) {
            found.push(agent);
        }
    }
    found
}
