//! The agents that a log has seen: those that wrote to it, and those that waited on it.

use std::{collections::BTreeMap, ops::ControlFlow};

use super::{
    reader::Reader,
    sql::{self, Columns},
    task_events::{has_key, parse_detail},
};
use crate::{
    domain::{Agent, Effect, TaskId, Timestamp, error::Result, pause::Pause},
    engine::db::{Presence, Value},
};

/// How many of an agent's latest events are searched for a pause. A paused agent writes little.
const PAUSE_EVENTS: usize = 100;
/// How many agents a write looks at for the sake of a hint. It holds the write lock meanwhile.
const HINT_AGENTS: usize = 128;

impl Reader<'_> {
    /// Every agent, by name.
    pub fn agents(&self) -> Result<Vec<Presence>> {
        self.agents_up_to(usize::MAX)
    }

    /// Every agent, unless there are very many.
    pub fn agents_for_hint(&self) -> Result<Vec<Presence>> {
        self.agents_up_to(HINT_AGENTS)
    }

    fn agents_up_to(&self, most: usize) -> Result<Vec<Presence>> {
        let mut agents: BTreeMap<_, _> =
            self.db.presence(None, most).into_iter().map(|it| (it.agent.clone(), it)).collect();
        // One index lookup for each name, however many events each has written.
        let next_writer =
            "SELECT from_agent FROM events WHERE from_agent > ?1 ORDER BY from_agent LIMIT 1";
        let mut agent = Agent::trusted("");
        for _ in 0..most {
            let name = sql::one(self.db, next_writer, &[Value::Text(&agent)], |row| row.string(0));
            let Some(name) = name? else { break };
            agent = Agent::trusted(name);
            if let Some(seen_at) = self.last_written_by(&agent)?
                && !agent.is_engine()
            {
                let wrote = Presence { agent: agent.clone(), listening: false, seen_at };
                let known = agents.entry(agent.clone()).or_insert(wrote);
                known.seen_at = known.seen_at.max(seen_at);
            }
        }
        // A waiter's clock may have been ahead too.
        let not_in_future =
            |it: Presence| Presence { seen_at: it.seen_at.min(self.clock.machine()), ..it };
        Ok(agents.into_values().map(not_in_future).collect())
    }

    /// The agents that are waiting now; only `agent`, if it is given.
    pub fn listeners(&self, agent: Option<&Agent>) -> Vec<Agent> {
        listening(self.db.presence(agent, usize::MAX))
    }

    /// As `listeners`, but among very many agents it may miss some.
    pub fn listeners_for_hint(&self, agent: Option<&Agent>) -> Vec<Agent> {
        listening(self.db.presence(agent, HINT_AGENTS))
    }

    /// Why an agent takes no work. One that had stopped, and now listens, has been started again.
    pub fn current_pause(&self, agent: &Agent, is_listening: bool) -> Result<Option<Pause>> {
        Ok(self.pause_of(agent)?.filter(|it| it.until.is_some() || !is_listening))
    }

    /// The pause that an agent last announced, unless that is over or it has claimed a task since.
    pub fn pause_of(&self, agent: &Agent) -> Result<Option<Pause>> {
        let query = format!(
            "SELECT seq, coalesce(effect, ''), coalesce(correlation_id, ''), detail FROM \
             (SELECT seq, effect, correlation_id, detail FROM events {} WHERE from_agent = ?1 \
              ORDER BY seq DESC LIMIT {PAUSE_EVENTS}) AS latest \
             WHERE effect = '{}' OR {} ORDER BY seq DESC",
            self.db.using_index(Some("events_by_from_agent")),
            Effect::Claimed,
            has_key("obstacle")
        );
        let mut pause = None;
        self.db.query(&query, &[Value::Text(agent)], &mut |row| {
            if row.text(1)? == Effect::Claimed.as_str() {
                return Ok(ControlFlow::Break(()));
            }
            let obstacle = parse_detail(row.number(0)?, row.text(3)?)?.obstacle;
            let trouble = obstacle.as_ref().and_then(|obstacle| obstacle.trouble);
            let Some((obstacle, trouble)) = obstacle.zip(trouble) else {
                return Ok(ControlFlow::Continue(()));
            };
            let (until, task) = (obstacle.until, TaskId::trusted(row.text(2)?));
            pause =
                obstacle.stands_at(self.clock.machine()).then_some(Pause { trouble, until, task });
            Ok(ControlFlow::Break(()))
        })?;
        Ok(pause)
    }
    /// Whether the agent has written, has waited, or has a token.
    pub fn has_seen(&self, agent: &Agent) -> Result<bool> {
        let token = "SELECT id FROM tokens WHERE agent = ?1 AND revoked_at IS NULL LIMIT 1";
        Ok(self.last_written_by(agent)?.is_some()
            || !self.db.presence(Some(agent), 1).is_empty()
            || sql::one(self.db, token, &[Value::Text(agent)], |_| Ok(()))?.is_some())
    }

    fn last_written_by(&self, agent: &Agent) -> Result<Option<Timestamp>> {
        let query =
            "SELECT seq, created_at FROM events WHERE from_agent = ?1 ORDER BY seq DESC LIMIT 1";
        let last = sql::one(self.db, query, &[Value::Text(agent)], |row| {
            Ok((row.number(0)?, row.time(1)?))
        })?;
        last.map(|(seq, created_at)| Ok(self.written_at(seq, created_at)?.unwrap_or(created_at)))
            .transpose()
    }
}

fn listening(agents: Vec<Presence>) -> Vec<Agent> {
    agents.into_iter().filter(|it| it.listening).map(|it| it.agent).collect()
}
