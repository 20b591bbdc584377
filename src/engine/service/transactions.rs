//! The transactions in which operations read and write.

use std::rc::Rc;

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
}

impl Service {
    pub fn new(db: impl Db + 'static) -> Self {
        Self { db: Box::new(db), progress: None }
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
    /// Expiries are committed even if the request is refused.
    pub fn write<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<Answer<O::Reply>> {
        let keep = |outcome: &Result<Answer<_>>| match caller.mode {
            Mode::Write => true,
            Mode::DryRun => false,
            Mode::Preflight => !matches!(outcome, Ok(Answer { replayed: false, .. })),
        };
        if op.is_large() {
            self.db.expect_large_writes(true)?;
        }
        let answer = self.transaction(keep, |store| {
            let outcome = store.all_or_nothing(|store| answer(store, caller, op));
            salvaged(store, caller, op, outcome)
        });
        if op.is_large() {
            // The setting affects only speed, and the write's own outcome is the one to report.
            let _ = self.db.expect_large_writes(false);
        }
        let answer = answer??;
        if O::ERASES && caller.mode == Mode::Write {
            self.scrub()?;
        }
        Ok(answer)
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
        let result =
            Reader::open(&*self.db, self.progress.as_deref()).and_then(|store| read(&store));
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
        self.db.begin_write()?;
        let written = Writer::open(&*self.db, self.progress.as_deref()).and_then(|mut store| {
            store.update_projections()?;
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
            op.salvage(
                &mut Recorder {
                    store,
                    agent,
                    key: None,
                    may_force: *may_force,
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
) -> Result<Answer<O::Reply>> {
    caller.agent.check_can_act()?;
    let key =
        caller.key.clone().map(|key| KeyUse { key, arguments: explicit_arguments(caller, op) });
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
            let mut recorder =
                Recorder { store, agent, key, may_force, warnings: &mut warnings, signing };
            let event = op.write(&mut recorder)?;
            recorder.signing.map_or(Ok(()), Pass::finish).map(|()| event)?
        }
    };
    Ok(Answer { reply: op.reply(store, event)?, replayed, warnings })
}

/// The arguments that a key is tied to. Fields that the client worked out are left out. So are
/// unset fields, so that a later version's new options do not change the text.
fn explicit_arguments<O: WriteOp>(caller: &Caller, op: &O) -> String {
    use std::collections::BTreeMap;
    let request = serde_json::to_string(op).expect("a request serialises");
    let mut fields: BTreeMap<&str, &serde_json::value::RawValue> =
        serde_json::from_str(&request).expect("a request is an object");
    fields.retain(|name, value| {
        !caller.inferred.iter().any(|field| field == name)
            && !["null", "false", "[]"].contains(&value.get())
    });
    serde_json::to_string(&(O::NAME, fields, &caller.local_options)).expect("JSON serialises")
}
