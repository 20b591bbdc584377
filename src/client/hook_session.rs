//! Records what one harness session has been told, so that its hooks tell it nothing twice.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, Write},
    ops::ControlFlow,
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{dispatch::Client, waiter::Waiter};
use crate::{
    domain::{
        Action, Agent, EventId, Filter,
        error::{Code, Error, Result},
        hash,
    },
    engine::ops::{
        inbox::{self, Inbox},
        log::Describe,
        task::TaskRecord,
    },
};

const FOLDER: &str = "sessions";
const FORGOTTEN_AFTER: Duration = Duration::from_secs(30 * 24 * 3600);
/// The most inbox items to read, which is more than any agent has at once.
const MAX_ITEMS: usize = 1000;

pub struct HookSession<'a> {
    client: &'a Client,
    agent: Agent,
    path: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct SessionState {
    /// The `seq` of the log's last event when the session was last told metadata its inbox.
    seq: u64,
    /// The claims that the session has been reminded of.
    reminded: Vec<EventId>,
    /// The id of the process that is waiting to wake the session.
    waiter: Option<u32>,
}

impl<'a> HookSession<'a> {
    pub fn new(client: &'a Client, agent: Agent, session: &str) -> Self {
        let name = hash::sha256(format!("{agent}\n{session}").as_bytes());
        let path = client.location().dir.join(FOLDER).join(format!("{}.json", &name[..24]));
        Self { client, agent, path }
    }

    /// The whole inbox, for a session that is starting or has lost its context. `None` if it is
    /// empty.
    pub fn everything(&self) -> Result<Option<Inbox>> {
        self.forget_old_sessions();
        self.with_state_if_log_has_events(|state| {
            state.seq = 0;
            let inbox = self.untold_inbox(state)?;
            Ok((inbox.count > 0).then_some(inbox))
        })
    }

    /// The items and messages that have arrived since the session was last told anything.
    pub fn news(&self) -> Result<Option<Inbox>> {
        self.with_state_if_log_has_events(|state| self.news_for(state))
    }

    /// Waits for news. If another process starts to wait for the same session, this one stops and
    /// returns `None`.
    pub fn await_news(&self, waiter: &mut Waiter) -> Result<Option<Inbox>> {
        let me = Some(std::process::id());
        self.with_state(|state| {
            let earlier_waiter = state.waiter.replace(std::process::id());
            // The session-start hook reports what is already in a new session's inbox, so those
            // items must not wake the session.
            if earlier_waiter.is_none() && state.seq == 0 {
                state.seq = self.client.get(&Describe {})?.head.seq;
            }
            Ok(())
        })?;
        let path = self.path.clone();
        let outer_check = std::mem::replace(&mut waiter.still_wanted, Box::new(|| Ok(())));
        waiter.still_wanted = Box::new(move || {
            let state = fs::read(&path)
                .ok()
                .and_then(|bytes| serde_json::from_slice::<SessionState>(&bytes).ok());
            if state.is_some_and(|state| state.waiter != me) {
                Err(Error::interrupted())
            } else {
                outer_check()
            }
        });
        waiter.narrow(&Filter::inbox_of(&self.agent));
        let attempt = || {
            let news = self.with_state(|state| {
                if state.waiter == me { self.news_for(state) } else { Err(Error::interrupted()) }
            })?;
            Ok(news.map_or(ControlFlow::Continue(()), ControlFlow::Break))
        };
        match waiter.until(None, attempt) {
            Err(error) if matches!(error.code, Code::Interrupted | Code::PipeClosed) => Ok(None),
            outcome => outcome.map(ControlFlow::break_value),
        }
    }

    /// The tasks that the agent holds and has not answered. Each claim is reported only once.
    pub fn unanswered(
        &self,
        could_be_here: impl Fn(&TaskRecord) -> bool,
    ) -> Result<Vec<TaskRecord>> {
        let items = self.read(None)?.items.into_iter();
        let mut held: Vec<_> = items
            .filter(|item| item.action == Action::Work)
            .map(|item| item.task)
            .filter(could_be_here)
            .collect();
        if held.is_empty() {
            return Ok(held);
        }
        self.with_state(|state| {
            let claims = held.iter().filter_map(|task| task.claim.clone()).collect();
            let earlier = std::mem::replace(&mut state.reminded, claims);
            held.retain(|task| task.claim.as_ref().is_some_and(|claim| !earlier.contains(claim)));
            Ok(held)
        })
    }

    fn news_for(&self, state: &mut SessionState) -> Result<Option<Inbox>> {
        let mut inbox = self.untold_inbox(state)?;
        inbox.items.retain(|item| item.action != Action::Work);
        Ok(inbox.has_news().then_some(inbox))
    }

    fn untold_inbox(&self, state: &mut SessionState) -> Result<Inbox> {
        let head = self.client.get(&Describe {})?.head.seq;
        // A log that was restored from a backup may end before `state.seq`. Start again from 0
        // then.
        let mut inbox = self.read(Some(if state.seq > head { 0 } else { state.seq }))?;
        // Anything that arrived after the head was read is reported next time.
        inbox.items.retain(|item| item.turn_seq <= head);
        inbox.messages.retain(|message| message.seq <= head);
        state.seq = head;
        Ok(inbox)
    }

    fn read(&self, since_seq: Option<u64>) -> Result<Inbox> {
        let since = since_seq.map(|seq| EventId::trusted(seq.to_string()));
        self.client.get(&inbox::Read { agent: self.agent.clone(), since, limit: Some(MAX_ITEMS) })
    }

    /// Calls `tell` unless the log is missing or empty. Such a log has no news, and saving the
    /// state would create the store's directory, which a read must not do.
    fn with_state_if_log_has_events(
        &self,
        tell: impl FnOnce(&mut SessionState) -> Result<Option<Inbox>>,
    ) -> Result<Option<Inbox>> {
        match self.client.get(&Describe {}) {
            Err(error) if error.code == Code::StoreNotFound => Ok(None),
            Ok(log) if log.head.seq == 0 => Ok(None),
            log => log.and_then(|_| self.with_state(tell)),
        }
    }

    /// Loads, changes and saves the state under a file lock, since a session's hooks run
    /// concurrently. If the state cannot be saved, the result is dropped, so that nothing is told
    /// twice.
    fn with_state<T>(&self, change: impl FnOnce(&mut SessionState) -> Result<T>) -> Result<T> {
        let failed = |cause| Error::io(format!("keep {}", self.path.display()), &cause);
        let open = || -> io::Result<(File, Vec<u8>)> {
            fs::create_dir_all(self.path.parent().ok_or(io::ErrorKind::NotFound)?)?;
            let mut file = File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(&self.path)?;
            let mut saved = Vec::new();
            file.lock().and_then(|()| file.read_to_end(&mut saved)).map(|_| (file, saved))
        };
        let (mut file, saved) = open().map_err(failed)?;
        let mut state = serde_json::from_slice(&saved).unwrap_or_default();
        let outcome = change(&mut state)?;
        let text = serde_json::to_vec(&state).expect("it serialises");
        if text != saved {
            file.rewind()
                .and_then(|()| file.write_all(&text))
                .and_then(|()| file.set_len(text.len() as u64))
                .map_err(failed)?;
        }
        Ok(outcome)
    }

    fn forget_old_sessions(&self) {
        for file in fs::read_dir(self.path.with_file_name("")).into_iter().flatten().flatten() {
            let age = file
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
                .and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age > FORGOTTEN_AFTER) {
                let _ = fs::remove_file(file.path());
            }
        }
    }
}
