//! Following the log from a saved position. The position advances only after the events have been
//! written out.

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
    /// After this event, ignoring any saved position.
    After(EventId),
    /// At the saved position, or else at the newest event.
    KeptOrTip,
    /// At the log's first event, ignoring any saved position.
    Beginning,
    /// At the saved position, or else at the log's first event.
    KeptOrBeginning,
    /// At the saved position, or else with the events behind what is now in the recipients'
    /// inboxes.
    KeptOrInbox,
}

pub struct Watch<'a> {
    client: &'a Client,
    waiter: Waiter<'a>,
    tail: Tail,
    file: Option<CursorFile>,
    /// Whether `file` is the store's, which every watch with this agent and filter resumes from.
    shares_cursor: bool,
    /// Where a watch that runs a command saves its position after leaving the shared cursor. The
    /// next watch with that command resumes from there, so the command gets no event twice.
    command_file: Option<CursorFile>,
    /// The position that was last written to `file`.
    saved: Option<Position>,
}

impl<'a> Watch<'a> {
    /// A watch that begins at the log's first event and saves no position.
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
            shares_cursor: false,
            command_file: None,
            saved: None,
        }
    }

    pub fn save_cursor_in(&mut self, path: PathBuf, agent: Option<Agent>) {
        self.file = Some(CursorFile::at(path, agent));
    }

    /// Saves the position in the store's own file for this agent and filter. `command` is what the
    /// watch runs for each batch, if anything.
    pub fn save_cursor_in_store(&mut self, agent: Option<Agent>, command: Option<&str>) {
        let file = CursorFile::in_store(self.client.location(), agent, &self.tail.filter);
        self.command_file = command.map(|command| file.for_command(command));
        (self.file, self.shares_cursor) = (Some(file), true);
    }

    pub fn shares_cursor(&self) -> bool {
        self.shares_cursor
    }

    /// Stops moving the shared cursor, so that the next watch sees the events from here on too.
    pub fn leave_shared_cursor(&mut self) {
        (self.file, self.shares_cursor, self.saved) = (self.command_file.take(), false, None);
    }

    /// Finds the starting position and saves it at once. A later watch then sees every event from
    /// now on, even if this process dies before showing any.
    pub fn begin(&mut self, start: WatchStart) -> Result<()> {
        let tip = || self.client.read(&Describe {}).map(|log| log.reply.tip);
        let at = |cursor| Position { cursor, settled_until: None };
        self.tail.position = match start {
            WatchStart::After(id) => self.checked(at(Some(id)))?,
            WatchStart::Beginning => at(None),
            _ => match (self.saved_position()?, start) {
                (Some(saved), _) => saved,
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
        self.save_position()
    }

    /// The next events, or an empty batch once `timeout` has passed without any. The client's time limit
    /// starts again.
    pub fn next(&mut self, timeout: Option<Duration>) -> Result<Answer<Batch>> {
        let (client, tail) = (self.client, &mut self.tail);
        client.restart_time_limit(timeout);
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

    /// Advances to `position`. Call it once the batch has been written out.
    pub fn shown(&mut self, position: Position) -> Result<()> {
        self.tail.position = position;
        self.save_position()?;
        // The shared cursor has now overtaken the position that this watch may have resumed from.
        self.command_file.iter().for_each(CursorFile::remove);
        Ok(())
    }

    fn save_position(&mut self) -> Result<()> {
        if let Some(file) = &self.file
            && self.saved.as_ref() != Some(&self.tail.position)
        {
            file.save(&self.tail.position)?;
            self.saved = Some(self.tail.position.clone());
        }
        Ok(())
    }

    /// The saved position, if any. An unusable file gives the log's start, because repeating events
    /// is safer than skipping them.
    fn saved_position(&self) -> Result<Option<Position>> {
        let command_file = self.command_file.as_ref().filter(|file| file.path.exists());
        let Some(file) = command_file.or(self.file.as_ref()) else { return Ok(None) };
        let reason = match file.load() {
            Ok(None) => return Ok(None),
            Ok(Some(position)) => match self.checked(position) {
                Err(error) if error.code == Code::NotFound => error.to_string(),
                checked => return checked.map(Some),
            },
            Err(reason) => reason,
        };
        let path = file.path.display();
        self.client.warn(format!(
            "the cursor in {path} cannot be used ({reason}), so the log is replayed from its start"
        ));
        Ok(Some(Position::default()))
    }

    /// Fails with `not_found` if the position names an event that is not in this log.
    fn checked(&self, position: Position) -> Result<Position> {
        let probe = Tail { filter: Filter::default(), position, limit: Some(1) };
        self.client.read(&probe).map(|_| probe.position)
    }
}
