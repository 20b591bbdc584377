//! Who is offered an open task.

use super::{
    names::Agent,
    task::{State, Task},
};

/// Whom an open task is offered to. The store indexes open tasks by this.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OfferedTo<'a> {
    Agent(&'a Agent),
    /// The task was broadcast to `*`.
    Everyone,
    /// The task has no addressee. It is in no inbox, and any agent that asks for its next task may
    /// get it.
    Anyone,
    /// The task is a queue entry, which only a queue pickup gets.
    Queue,
}

impl<'a> OfferedTo<'a> {
    pub fn addressee(addressee: Option<&'a Agent>) -> Self {
        match addressee {
            Some(agent) if agent.is_everyone() => Self::Everyone,
            Some(agent) => Self::Agent(agent),
            None => Self::Anyone,
        }
    }

    /// The offers among which the next task for `agent` is chosen.
    pub fn open_to(agent: &'a Agent) -> [Self; 3] {
        [Self::Agent(agent), Self::Everyone, Self::Anyone]
    }

    /// Whether the task's own requester is left out. Nobody is offered their own broadcast.
    pub fn skips_requester(self) -> bool {
        self == Self::Everyone
    }

    /// Whether `agent` is offered such a task, if `requester` asked for it.
    pub fn reaches(self, agent: &Agent, requester: &Agent) -> bool {
        OfferedTo::open_to(agent).contains(&self) && !(self.skips_requester() && agent == requester)
    }
}

impl Task {
    /// `None` unless the task is open. Of several addressees, this names the first that may claim it.
    pub fn offered_to(&self) -> Option<OfferedTo<'_>> {
        (self.state == State::Open).then(|| match self.kind.policy().is_queued {
            false => OfferedTo::addressee(self.claimants().next()),
            true => OfferedTo::Queue,
        })
    }
}
