//! How an operation writes: it runs the rules, appends the event, and appends the engine's events
//! that follow.

use std::ops::RangeInclusive;

use crate::{
    domain::{
        Agent, Command, Creation, Draft, Event, Task, TaskRequest, Verb, decide, engine_events,
        error::Result, news, signing::pass::Pass,
    },
    engine::store::{KeyUse, Writer, random_hex},
};

/// One agent's write, inside the write path's transaction.
pub struct Recorder<'a, 'db> {
    pub store: &'a mut Writer<'db>,
    pub agent: &'a Agent,
    /// The write's key, which is stored on the first event that is recorded.
    pub key: Option<KeyUse<'a>>,
    pub may_force: bool,
    /// The events from before this write that its caller had not seen, if it has said which it had.
    pub unseen: Option<RangeInclusive<u64>>,
    pub warnings: &'a mut Vec<String>,
    pub signing: Option<Pass<'a>>,
}

impl Recorder<'_, '_> {
    /// This agent's use of a verb, with no token and no force.
    pub fn command(&self, verb: Verb) -> Command {
        Command { may_force: self.may_force, ..Command::new(self.agent.clone(), verb) }
    }

    pub fn decide(&self, task: &Task, command: &Command) -> Result<Draft> {
        if let Some(unseen) = self.unseen.clone().filter(|it| task.last_seq >= *it.start())
            && let Some((seq, by)) = self.store.first_news(task, unseen)?
        {
            return Err(news::unseen(task, seq, &by));
        }
        decide(self.store.reader(), task, command, self.store.clock)
    }

    pub fn decide_creation(&self, request: &TaskRequest) -> Result<Creation> {
        let random =
            || self.signing.as_ref().map_or_else(random_hex::<4>, |pass| Ok(pass.random_hex(4)));
        request.decide(self.store.reader(), &random)
    }

    /// Runs `command` on the task that `name` names, with `note` as the event's body.
    pub fn act(&mut self, name: &str, command: &Command, note: Option<&str>) -> Result<Event> {
        let draft = self.decide(&self.store.find_task(name)?, command)?;
        self.record(Draft { body: note.unwrap_or_default().to_owned(), ..draft })
    }

    /// Stores a result in the draft: as its body, or as an artifact if it is too long for one.
    pub fn put_result(&mut self, draft: &mut Draft, result: &str) -> Result<()> {
        if result.len() > 1_000_000 {
            self.warnings.push(format!(
                "the result is {} bytes; it is kept whole, but is a lot for an agent to read",
                result.len()
            ));
        }
        self.store.put_text(draft, result)
    }

    pub fn record(&mut self, mut draft: Draft) -> Result<Event> {
        if let Some(pass) = self.signing.as_mut().filter(|_| Pass::applies_to(&draft))
            && let Some(task) = &draft.correlation_id
        {
            let chain = self.store.scan_statements(task, |_, _, _| Ok(()))?;
            pass.sign(&self.store.head().log_id, chain, &mut draft);
        }
        let format_before = self.store.head().format;
        let event = record(self.store, draft, self.key.take())?;
        let format = self.store.head().format;
        if format > format_before {
            self.warnings.push(format!(
                "writing this upgrades the log from format {format_before} to {format}; a batonlog that \
                 knows only format {format_before} can still read it, but cannot write to it"
            ));
        }
        Ok(event)
    }
}

/// Records the leases that have expired or need correcting. There is no daemon to do this, so every
/// write does it first.
pub fn record_expiries(store: &mut Writer) -> Result<()> {
    for task in store.leases_to_check()? {
        if let Some(draft) = engine_events::on_clock(&task, store.clock) {
            record(store, draft, None)?;
        }
    }
    Ok(())
}

/// Appends an event, and then the engine's events that follow from it.
fn record(store: &mut Writer, draft: Draft, key: Option<KeyUse>) -> Result<Event> {
    let moved = draft.detail.task.zip(draft.effect);
    let new_base = engine_events::base_for_dependants(&draft.detail);
    let (event, state_before) = store.append_move(draft, key)?;
    let Some((number, effect)) = moved else { return Ok(event) };
    let task = store.task(number)?;
    for notice in
        engine_events::following(store.reader(), task, state_before, effect, new_base.as_ref())?
    {
        store.append(notice, None)?;
    }
    Ok(event)
}
