//! The transactions in which operations read and write.

use std::{cell::Cell, rc::Rc, time::Instant};

use super::arguments::Arguments;
use crate::{
    domain::{
        error::{Code, Result},
        signing::pass::Pass,
    },
    engine::{
        db::Db,
        ops::{AdminOp, Answer, Caller, Mode, ReadOp, Recorder, WriteOp, record_expiries},
        store::{KeyUse, Progress, Reader, Writer},
    },
};

pub struct Service {
    pub(super) db: Box<dyn Db>,
    pub progress: Option<Rc<Progress>>,
    /// If set, a read that meets a larger artifact fails, with an error that `is_large_read` knows.
    pub most_read_bytes: Cell<Option<u64>>,
}

impl Service {
    pub fn new(db: impl Db + 'static) -> Self {
        Self { db: Box::new(db), progress: None, most_read_bytes: Cell::new(None) }
    }

    /// Until this is called again, waiting for the write lock or for a server fails at `deadline`.
    pub fn set_deadline(&self, deadline: Option<Instant>) {
        self.db.set_deadline(deadline);
    }

    pub fn read<O: ReadOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        if op.is_bulk() {
            self.db.expect_bulk()?;
        }
        self.snapshot(|store| {
            if !O::AUDITS {
                store.check_no_events_lost()?;
            }
            let mut warnings = Vec::new();
            let reply = op.read(store, &mut warnings);
            let reply = match (reply, store.head().check_understood()) {
                // What looks like damage to this version may be the newer one's layout.
                (Err(fault), Err(newer)) if fault.code == Code::Damaged => return Err(newer),
                (reply, newer) => {
                    warnings.extend(newer.err().map(|newer| newer.as_warning()));
                    reply?
                }
            };
            Ok(Answer { reply, replayed: false, warnings })
        })
    }

    /// Runs a write in one transaction: lock, record expiries, look up the key, decide, append,
    /// update the projections, commit, and wake the waiters.
    ///
    /// Expiries are committed even if the request is refused. After a write that erases content, the caller
    /// must call `scrub`.
    pub fn write<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<Answer<O::Reply>> {
        let keep = |outcome: &Result<Answer<_>>| match caller.mode {
            Mode::Write => true,
            Mode::DryRun => false,
            Mode::Preflight => !matches!(outcome, Ok(Answer { replayed: false, .. })),
        };
        let arguments = caller.key.is_some().then(|| Arguments::of(caller, op));
        // A savepoint would slow every write, and nearly every failure comes before anything is written.
        // One that comes later ends the transaction instead.
        let mut late_failure = None;
        let outcome = self.transaction(keep, |store| {
            let before = store.writes();
            match answer(store, caller, op, arguments.as_ref()) {
                Err(error) if store.writes() != before => {
                    late_failure = (!error.is_fault()).then(|| (error.clone(), before > 0));
                    Err(error)
                }
                outcome => salvaged(store, caller, op, outcome),
            }
        });
        match late_failure {
            Some((error, had_expiries)) if had_expiries || error.is_refusal() => {
                self.transaction(keep, |store| salvaged(store, caller, op, Err(error)))?
            }
            _ => outcome?,
        }
    }

    pub fn administer<O: AdminOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        self.transaction(|_| true, |store| op.run(store)).map(Answer::from)
    }

    /// Takes the write lock and releases it, writing nothing.
    pub fn check_writable(&self) -> Result<()> {
        self.transaction(|()| false, |_| Ok(()))
    }

    pub(super) fn snapshot<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        self.db.begin_read()?;
        let result = Reader::open(&*self.db, self.progress.as_deref()).and_then(|mut store| {
            store.most_read_bytes = self.most_read_bytes.get();
            read(&store)
        });
        self.db.rollback();
        result
    }

    /// Takes the write lock, records expiries and runs `write`. Commits if anything changed and
    /// `keep` returns true.
    pub(super) fn transaction<T>(
        &self,
        keep: impl FnOnce(&T) -> bool,
        write: impl FnOnce(&mut Writer) -> Result<T>,
    ) -> Result<T> {
        self.locked(keep, |store| record_expiries(store).and_then(|()| write(store)))
    }

    /// As `transaction`, with no expiries recorded.
    pub(super) fn locked<T>(
        &self,
        keep: impl FnOnce(&T) -> bool,
        write: impl FnOnce(&mut Writer) -> Result<T>,
    ) -> Result<T> {
        self.locked_as(Writer::open, keep, |store| {
            store.update_projections().and_then(|()| write(store))
        })
    }

    pub(super) fn locked_as<'a, T>(
        &'a self,
        open: fn(&'a dyn Db, Option<&'a Progress>) -> Result<Writer<'a>>,
        keep: impl FnOnce(&T) -> bool,
        write: impl FnOnce(&mut Writer) -> Result<T>,
    ) -> Result<T> {
        self.db.begin_write()?;
        let written = open(&*self.db, self.progress.as_deref()).and_then(|mut store| {
            let result = write(&mut store)?;
            let reached =
                if store.is_changed() && keep(&result) { Some(store.finish()?) } else { None };
            Ok((result, reached))
        });
        match &written {
            Ok((_, Some(reached))) => self.db.commit(reached)?,
            _ => self.db.rollback(),
        }
        written.map(|(result, _)| result)
    }
}

/// Lets a refused operation save what must not be lost. The inner error is the request's own. The
/// outer error is a fault, which ends the transaction.
pub(super) fn salvaged<O: WriteOp, T>(
    store: &mut Writer,
    caller: &Caller,
    op: &O,
    outcome: Result<T>,
) -> Result<Result<T>> {
    match outcome {
        Err(refusal) if refusal.is_refusal() => {
            let Caller { agent, may_force, .. } = caller;
            store.command_bytes = Some(0);
            op.salvage(
                &mut Recorder {
                    store,
                    agent,
                    key: None,
                    may_force: *may_force,
                    unseen: None,
                    warnings: &mut Vec::new(),
                    signing: None,
                },
                refusal,
            )
            .map(Err)
        }
        Err(fault) if fault.is_fault() => Err(fault),
        outcome => Ok(outcome),
    }
}

pub(super) fn answer<O: WriteOp>(
    store: &mut Writer,
    caller: &Caller,
    op: &O,
    arguments: Option<&Arguments>,
) -> Result<Answer<O::Reply>> {
    caller.agent.check_can_act()?;
    store.command_bytes = Some(0);
    let digest = arguments.map(|arguments| move |salt: &str| arguments.digest(op, salt));
    let key = caller.key.clone().zip(digest.as_ref()).map(|(key, digest)| KeyUse { key, digest });
    let mut warnings = Vec::new();
    let earlier =
        key.as_ref().map(|key| store.replay_of(&caller.agent, key)).transpose()?.flatten();
    let replayed = earlier.is_some();
    let event = match earlier {
        // The first attempt may have gone unanswered because its commit never became durable, so
        // make it durable now.
        Some(event) => {
            store.make_durable()?;
            event
        }
        None => {
            let signing =
                caller.signing.as_ref().map(|signing| Pass::new(signing, store.clock.now));
            let (agent, may_force) = (&caller.agent, caller.may_force);
            let unseen = caller.seen.map(|seen| seen.saturating_add(1)..=store.head().last.seq);
            let mut recorder =
                Recorder { store, agent, key, may_force, unseen, warnings: &mut warnings, signing };
            let event = op.write(&mut recorder)?;
            recorder.signing.map_or(Ok(()), Pass::finish).map(|()| event)?
        }
    };
    if O::ERASES {
        store.require_scrub();
    }
    Ok(Answer { reply: op.reply(store, event)?, replayed, warnings })
}
