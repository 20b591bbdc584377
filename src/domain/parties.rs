//! The agents whom a task names: its addressees, its reviewers and its lander.

use std::collections::HashSet;

use super::{
    effect::Effect,
    error::{Code, Error, Result},
    limits,
    names::Agent,
    phrase::{option, phrase},
    task::{State, Task},
};

/// The agents that a new task names, each once and in the order given.
#[derive(Debug, Default)]
pub struct Parties {
    pub addressees: Vec<Agent>,
    pub reviewers: Vec<Agent>,
    pub lander: Option<Agent>,
}

impl Parties {
    pub fn new<'a>(
        addressees: impl IntoIterator<Item = &'a Agent>,
        reviewers: &[Agent],
        lander: Option<&Agent>,
    ) -> Result<Self> {
        let parties = Self {
            addressees: distinct("addressees", addressees)?,
            reviewers: distinct("reviewers", reviewers)?,
            lander: lander.cloned(),
        };
        parties.check().map(|()| parties)
    }

    pub fn all(&self) -> impl Iterator<Item = &Agent> {
        self.addressees.iter().chain(&self.reviewers).chain(&self.lander)
    }

    /// The addressee that can never claim the task, because nobody would be left to review it.
    pub fn barred_addressee(&self) -> Option<&Agent> {
        self.addressees.iter().find(|agent| leaves_no_reviewer(&self.reviewers, agent))
    }

    fn check(&self) -> Result<()> {
        self.all().try_for_each(Agent::check_can_receive)?;
        if self.addressees.len() > 1 && self.addressees.iter().any(Agent::is_everyone) {
            return Err(Error::invalid(
                "a task cannot be both for '*' and for named agents",
                "Give '*' alone, or only the names.",
            )
            .with("field", "to_agents"));
        }
        for (role, agents) in [("reviewer", &*self.reviewers), ("lander", self.lander.as_slice())] {
            if agents.iter().any(Agent::is_everyone) {
                let hint = phrase!["Name an agent, or leave out ", option(role), "."];
                return Err(Error::invalid(format!("'*' cannot be a task's {role}"), hint));
            }
        }
        match self.barred_addressee() {
            Some(agent) if self.addressees.len() == 1 => Err(Error::invalid(
                format!(
                    "{agent} would be both the only addressee and the only reviewer, \
                     and nobody may review their own work"
                ),
                "Name another reviewer, or another addressee.",
            )
            .with("field", "reviewers")),
            _ => Ok(()),
        }
    }
}

impl Task {
    /// Everybody whom the task is for, in the order given. That may be `*`, or nobody.
    pub fn addressees(&self) -> impl Iterator<Item = &Agent> {
        self.addressee.iter().chain(&self.other_addressees)
    }

    /// The addressees that may claim the task.
    pub fn claimants(&self) -> impl Iterator<Item = &Agent> {
        self.addressees().filter(|agent| !self.is_only_reviewer(agent))
    }

    pub fn is_for(&self, agent: &Agent) -> bool {
        self.addressee.is_none() || self.addressees().any(|it| it == agent || it.is_everyone())
    }

    /// Such an agent may not work on the task, because nobody would be left to review its work.
    pub fn is_only_reviewer(&self, agent: &Agent) -> bool {
        leaves_no_reviewer(&self.reviewers, agent)
    }

    /// Whether the task names anybody besides its requester and one addressee.
    pub fn has_more_parties(&self) -> bool {
        !self.other_addressees.is_empty() || !self.reviewers.is_empty() || self.lander.is_some()
    }

    /// The requester, the reviewers and the lander.
    pub fn judges(&self) -> impl Iterator<Item = &Agent> {
        [&self.requester].into_iter().chain(&self.reviewers).chain(&self.lander)
    }

    /// Whether this agent's opinion of a delivery counts, provided that it is not the holder.
    pub fn takes_opinion_of(&self, agent: &Agent) -> bool {
        self.reviewers.is_empty()
            || *agent == self.requester
            || self.holder() == Some(agent) && self.reviewers.contains(agent)
            || self.reviewers_of(self.holder()).any(|reviewer| reviewer == agent)
    }

    /// The named reviewers that may judge the latest delivery, whose author is `author`.
    pub fn reviewers_of(&self, author: Option<&Agent>) -> impl Iterator<Item = &Agent> {
        self.reviewers_of_work(author, &self.contributing_reviewers)
    }

    /// An author never reviews its own delivery. Another contributor does only if nobody else is named.
    pub fn reviewers_of_work<'a>(
        &'a self,
        author: Option<&Agent>,
        contributors: &[Agent],
    ) -> impl Iterator<Item = &'a Agent> + use<'a> {
        let others = self.reviewers.iter().filter(|reviewer| Some(*reviewer) != author);
        let (involved, independent): (Vec<_>, Vec<_>) =
            others.partition(|reviewer| contributors.contains(reviewer));
        if independent.is_empty() { involved } else { independent }.into_iter()
    }

    /// The reviewers whose verdict the delivery is waiting for. Any one of them is enough.
    pub fn awaited_reviewers(&self) -> impl Iterator<Item = &Agent> {
        let is_awaited = self.state == State::Ready && !self.is_review_settled;
        self.reviewers_of(self.holder()).filter(move |_| is_awaited)
    }

    /// Whether `agent` is the lander, and so acts in the place of a requester who is somebody else.
    pub fn is_lander(&self, agent: &Agent) -> bool {
        self.lander.as_ref() == Some(agent) && *agent != self.requester
    }

    /// Whether there is a delivery that waits for a decision, or has just been rejected.
    pub fn can_be_sent_back(&self) -> bool {
        self.state == State::Ready || (self.moved_by == Effect::Rejected && !self.is_out_of_rounds)
    }

    /// Who gets a message that is meant for the worker: the holder, or else the addressees.
    pub fn workers(&self) -> Vec<&Agent> {
        self.holder().map_or_else(|| self.addressees().collect(), |holder| vec![holder])
    }

    /// The recipients of a message that `writer` sends about this task.
    pub fn other_party(&self, writer: &Agent) -> Vec<&Agent> {
        if *writer == self.requester { self.workers() } else { vec![&self.requester] }
    }
}

/// Whether a delivery by `worker` would have no reviewer, although the task names some.
pub fn leaves_no_reviewer(reviewers: &[Agent], worker: &Agent) -> bool {
    !reviewers.is_empty() && reviewers.iter().all(|reviewer| reviewer == worker)
}

/// The names as alternatives in a sentence, such as "ann, bob or cy".
pub fn one_of<'a>(agents: impl IntoIterator<Item = &'a Agent>) -> String {
    match &*agents.into_iter().map(|agent| &**agent).collect::<Vec<_>>() {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [others @ .., last] => format!("{} or {last}", others.join(", ")),
    }
}

/// The names in the order given, each once.
pub fn without_repeats(agents: &[Agent]) -> Vec<Agent> {
    let mut seen = HashSet::new();
    agents.iter().filter(|agent| seen.insert(*agent)).cloned().collect()
}

fn distinct<'a>(what: &str, given: impl IntoIterator<Item = &'a Agent>) -> Result<Vec<Agent>> {
    let mut agents = Vec::new();
    for agent in given {
        if !agents.contains(agent) {
            agents.push(agent.clone());
        }
        if agents.len() > limits::NAMED_AGENTS {
            let message = format!("a task can have at most {} {what}", limits::NAMED_AGENTS);
            return Err(Error::new(Code::TooLarge, message, "Name fewer."));
        }
    }
    Ok(agents)
}
