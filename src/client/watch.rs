//! Following the log from a kept position. The position moves only after the output was written.

use std::{ops::ControlFlow, path::PathBuf, time::Duration};

use super::{cursor::CursorFile, dispatch::Client, waiter::Waiter};
use crate::{
    domain::{
        Agent, EventId, Filter,
        error::{Code, Result},
    },
    engine::ops::{
        Answer,
        event_read::{Batch, Position, Tail},
        log::Describe,
    },
};

/// Where a watch begins.
pub enum WatchStart {
    /// After this event, whatever was kept.
    After(EventId),
    /// Where it was kept; with nothing kept, at the newest event.
    KeptOrTip,
    /// At the log's first event, whatever was kept.
    Beginning,
    /// Where it was kept; with nothing kept, at the log's first event.
    KeptOrBeginning,
    /// Where it was kept; with nothing kept, at what the recipients' inboxes hold now.
    KeptOrInbox,
}

pub struct Watch<'a> {
    client: &'a Client,
    waiter: Waiter<'a>,
    tail: Tail,
    file: Option<CursorFile>,
    /// What the file holds.
    kept: Option<Position>,
}

impl<'a> Watch<'a> {
    /// A watch that begins at the log's first event and keeps no position.
    pub fn new(
        client: &'a Client,
        mut waiter: Waiter<'a>,
        filter: Filter,
        limit: Option<usize>,
    ) -> Self {
        waiter.narrow(&filter);
        Self {
            client,
            waiter,
            tail: Tail { filter, position: Position::default(), limit },
            file: None,
            kept: None,
        }
    }

    /// Keeps the position in `path`, or in the store's own file for this agent and filter.
    pub fn keep_in(&mut self, path: Option<PathBuf>, agent: Option<Agent>) {
        let default =
            || CursorFile::default_path(self.client.location(), agent.as_ref(), &self.tail.filter);
        self.file = Some(CursorFile::at(path.unwrap_or_else(default), agent));
    }

    /// Finds the starting position and keeps it, so that whatever comes from now on is seen even
    /// if this process dies before showing it.
    pub fn begin(&mut self, start: WatchStart) -> Result<()> {
        let tip = || self.client.read(&Describe {}).map(|log| log.reply.tip);
        let at = |cursor| Position { cursor, settled_until: None };
        self.tail.position = match start {
            WatchStart::After(id) => self.checked(at(Some(id)))?,
            WatchStart::Beginning => at(None),
            _ => match (self.kept_position()?, start) {
                (Some(kept), _) => kept,
                (None, WatchStart::KeptOrBeginning) => at(None),
                (None, WatchStart::KeptOrTip) => at(tip()?),
                (None, _) if self.tail.filter.to_agent.is_empty() => at(tip()?),
                (None, _) => Position { cursor: None, settled_until: tip()? },
            },
        };
        let first = self.client.read(&self.tail)?.reply;
        if first.events.count == 0 {
            self.tail.position = first.position;
        }
        self.keep()
    }

    /// The next events, or an empty batch once `timeout` has passed without any.
    pub fn next(&mut self, timeout: Option<Duration>) -> Result<Answer<Batch>> {
        let (client, tail) = (self.client, &mut self.tail);
        let outcome = self.waiter.until(timeout, || {
            let batch = client.read(tail)?;
            if batch.reply.events.count > 0 {
                return Ok(ControlFlow::Break(batch));
            }
            tail.position = batch.reply.position.clone();
            Ok(ControlFlow::Continue(batch))
        });
        let (ControlFlow::Break(batch) | ControlFlow::Continue(batch)) = outcome?;
        Ok(batch)
    }

    /// Moves on to the position after a batch that has been written out.
    pub fn shown(&mut self, position: Position) -> Result<()> {
        self.tail.position = position;
        self.keep()
    }

    fn keep(&mut self) -> Result<()> {
        if let Some(file) =
            self.file.as_ref().filter(|_| self.kept.as_ref() != Some(&self.tail.position))
        {
            file.save(&self.tail.position)?;
            self.kept = Some(self.tail.position.clone());
        }
        Ok(())
    }

    /// A file that cannot be used gives the log's start: repeating events is safer than skipping.
    fn kept_position(&self) -> Result<Option<Position>> {
        let Some(file) = &self.file else { return Ok(None) };
        let reason =
            match file.load().map(|kept| kept.map(|position| self.checked(position)).transpose()) {
                Ok(Err(error)) if error.code == Code::NotFound => error.to_string(),
                Ok(kept) => return kept,
                Err(reason) => reason,
            };
        let path = file.path.display();
        self.client.warn(format!(
            "the cursor in {path} cannot be used ({reason}), so the log is replayed from its start"
        ));
        Ok(Some(Position::default()))
    }

    fn checked(&self, position: Position) -> Result<Position> {
        let probe = Tail { filter: Filter::default(), position, limit: Some(1) };
        self.client.read(&probe).map(|_| probe.position)
    }
}
