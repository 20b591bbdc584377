//! Writing to the log under a claim, through an outage and through a hub of an earlier release.

use std::{
    thread,
    time::{Duration, Instant},
};

use super::launcher::Launcher;
use crate::{
    domain::{
        EventId,
        error::{Code, Result},
        usage::Run,
    },
    engine::ops::{
        Caller, WriteOp,
        task::{Attachment, Reply},
        usage::RecordRun,
    },
    process::interrupt,
};

const LONGEST_OUTAGE: Duration = Duration::from_secs(3600);
const OLDER_HUB: &str = "the hub is too old to record runs or to keep their work; upgrade it";

pub struct ClaimWriter<'a> {
    pub launcher: &'a Launcher<'a>,
    /// The task's number.
    pub task: String,
    pub claim: EventId,
}

impl ClaimWriter<'_> {
    pub fn write<O: WriteOp>(&self, op: &O) -> Result<O::Reply> {
        let client = self.launcher.client;
        let key = client.location().directory().is_none().then(Caller::made_up_key);
        let answer = self.retry_in_outage(|| {
            client.write(&Caller::new(self.launcher.agent.clone(), key.clone()), op)
        })?;
        Ok(client.keep_warnings(answer))
    }

    /// Writes `op`. If a hub does not know it or one of its fields, calls `instead`.
    pub fn write_or<O: WriteOp>(
        &self,
        op: O,
        instead: impl FnOnce(O) -> Result<O::Reply>,
    ) -> Result<O::Reply> {
        let client = self.launcher.client;
        match self.write(&op) {
            Err(error)
                if client.location().is_hub()
                    && matches!(error.code, Code::InvalidInput | Code::NotFound) =>
            {
                instead(op).inspect(|_| client.warn(OLDER_HUB))
            }
            written => written,
        }
    }

    pub fn send_message(&self, note: String, attachments: Vec<Attachment>) -> Result<()> {
        let (task, claim) = (self.task.clone(), Some(self.claim.clone()));
        let reply = Reply { task, claim, status: None, note, attachments, force: false, run: None };
        self.write(&reply).map(drop)
    }

    /// Records a run that no other event has. A failure is only a warning, so that the work is still
    /// saved.
    pub fn record_run(&self, run: Run) {
        let op = RecordRun { task: self.task.clone(), claim: Some(self.claim.clone()), run };
        if let Err(error) = self.write(&op) {
            self.launcher.client.warn(format!("what the run cost was not recorded: {error}"));
        }
    }

    /// Retries while the log is unreachable, for up to `LONGEST_OUTAGE`, so that an outage does not
    /// lose the agent's finished work.
    pub fn retry_in_outage<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let (started, is_wanted) =
            (Instant::now(), || interrupt::pending().is_none() && !(self.launcher.is_stopped)());
        loop {
            match attempt() {
                Err(error)
                    if error.code == Code::Unreachable
                        && started.elapsed() < LONGEST_OUTAGE
                        && is_wanted() =>
                {
                    thread::sleep(Duration::from_secs(1))
                }
                outcome => return outcome,
            }
        }
    }
}
