//! The one write path, consistent reads, and waiting for the log to change.

use std::time::{Duration, Instant};

use crate::{
    db::{Db, Subscription},
    domain::{Agent, ruling},
    error::{Code, Error, Result},
    ops::{Answer, Caller, ReadOp, WriteOp, Writer, record_expiries},
    store::{KeyUse, Store},
};

pub struct Service {
    db: Box<dyn Db>,
}

impl Service {
    pub fn new(db: impl Db + 'static) -> Self {
        Self { db: Box::new(db) }
    }

    pub fn read<O: ReadOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        self.snapshot(|store| {
            let mut warnings = Vec::new();
            let reply = op.read(store, &mut warnings);
            let reply = match (reply, store.head().check_understood()) {
                // What looks like damage to this version may be the newer one's layout.
                (Err(fault), Err(newer)) if fault.code == Code::Damaged => return Err(newer),
                (reply, newer) => {
                    warnings.extend(newer.err().map(|newer| format!("{newer}. {}", newer.hint)));
                    reply?
                }
            };
            Ok(Answer { reply, replayed: false, warnings })
        })
    }

    /// One transaction: lock, record expiries, look up the key, decide, append, project, commit, wake.
    ///
    /// Expiries are committed even if the request is refused.
    pub fn write<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<Answer<O::Reply>> {
        caller.agent.check_can_act()?;
        let key =
            caller.key.clone().map(|key| KeyUse { key, arguments: explicit_arguments(caller, op) });
        self.transaction(!caller.dry_run, |store| {
            let refusal = match store.all_or_nothing(|store| answer(store, caller, key, op)) {
                Err(error) if error.is_refusal() => error,
                Err(fault) if fault.is_fault() => return Err(fault),
                outcome => return Ok(outcome),
            };
            let mut writer =
                Writer { store, agent: &caller.agent, key: None, warnings: &mut Vec::new() };
            op.salvage(&mut writer, refusal).map(Err)
        })?
    }

    /// Starts waiting for changes. `listener` counts as present until the result is dropped.
    pub fn subscribe(&self, listener: Option<&Agent>) -> Result<Changes<'_>> {
        let subscription = self.db.subscribe(listener);
        let mut changes = Changes { service: self, subscription, seen_seq: 0, look_by: None };
        changes.look()?;
        Ok(changes)
    }

    /// Takes the write lock and lets go of it, writing nothing.
    pub fn check_writable(&self) -> Result<()> {
        self.transaction(false, |_| Ok(()))
    }

    fn snapshot<T>(&self, read: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        self.db.begin_read()?;
        let result = Store::open(&*self.db).and_then(|store| read(&store));
        self.db.rollback();
        result
    }

    /// Runs `write` under the lock after the expiries, and commits if `keep` is set and the log grew.
    fn transaction<T>(&self, keep: bool, write: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        self.db.begin_write()?;
        let written = Store::open(&*self.db).and_then(|mut store| {
            store.head().check_understood()?;
            let seq_before = store.head().last.seq;
            record_expiries(&mut store)?;
            Ok((write(&mut store)?, store.head().last.seq > seq_before))
        });
        match &written {
            Ok((_, true)) if keep => self.db.commit()?,
            _ => self.db.rollback(),
        }
        written.map(|(result, _)| result)
    }
}

fn answer<O: WriteOp>(
    store: &mut Store,
    caller: &Caller,
    key: Option<KeyUse>,
    op: &O,
) -> Result<Answer<O::Reply>> {
    let mut warnings = Vec::new();
    let earlier =
        key.as_ref().map(|key| store.replay_of(&caller.agent, key)).transpose()?.flatten();
    let replayed = earlier.is_some();
    let event = match earlier {
        Some(event) => event,
        None => {
            op.write(&mut Writer { store, agent: &caller.agent, key, warnings: &mut warnings })?
        }
    };
    Ok(Answer { reply: op.reply(store, event)?, replayed, warnings })
}

/// The request as text, without what the client worked out and without what was left unset, so
/// that a later version's new options do not change it.
fn explicit_arguments<O: WriteOp>(caller: &Caller, op: &O) -> String {
    use std::collections::BTreeMap;
    let request = serde_json::to_string(op).expect("a request serialises");
    let mut fields: BTreeMap<&str, &serde_json::value::RawValue> =
        serde_json::from_str(&request).expect("a request is an object");
    fields.retain(|name, value| {
        !caller.inferred.contains(name) && !["null", "false", "[]"].contains(&value.get())
    });
    serde_json::to_string(&(O::NAME, fields)).expect("JSON serialises")
}

/// One waiter's view of the log changing.
pub struct Changes<'a> {
    service: &'a Service,
    subscription: Box<dyn Subscription>,
    seen_seq: u64,
    /// The next lease's deadline.
    look_by: Option<Instant>,
}

impl Changes<'_> {
    /// Waits a little, and by `until` at the latest. True if the log has grown since the last call.
    pub fn wait(&mut self, until: Option<Instant>) -> Result<bool> {
        let until = until.into_iter().chain(self.look_by).min();
        let longest =
            until.map_or(Duration::MAX, |until| until.saturating_duration_since(Instant::now()));
        self.subscription.wait(longest);
        self.look()
    }

    /// Notes the log's head and its next deadline, first recording the expiries that are due.
    fn look(&mut self) -> Result<bool> {
        let mut pulse = self.service.snapshot(Pulse::of)?;
        if pulse.due {
            match self.service.transaction(true, |store| Pulse::of(store)) {
                Ok(after) => pulse = after,
                // Who cannot write can still wait, and leaves the expiry to somebody who can.
                Err(Error {
                    code: Code::ReadOnly | Code::NewerFormat | Code::DiskFull, ..
                }) => pulse.next_ms = None,
                Err(fault) => return Err(fault),
            }
        }
        let next = pulse.next_ms.map(|ms| Duration::from_millis(ms.max(1).unsigned_abs()));
        self.look_by = next.and_then(|next| Instant::now().checked_add(next));
        Ok(std::mem::replace(&mut self.seen_seq, pulse.seq) != pulse.seq)
    }
}

struct Pulse {
    seq: u64,
    /// Whether the clock has something to record.
    due: bool,
    /// How long until it next will.
    next_ms: Option<i64>,
}

impl Pulse {
    fn of(store: &Store) -> Result<Self> {
        let (clock, tasks) = (store.clock, store.leases_to_check()?);
        let stated = store.next_deadline()?.map(|deadline| deadline.ms_since(clock.now));
        let running = tasks.iter().filter_map(|task| Some(task.lease()?.remaining_ms(clock)));
        Ok(Self {
            seq: store.head().last.seq,
            due: tasks.iter().any(|task| ruling::on_clock(task, clock).is_some()),
            next_ms: running.chain(stated).min(),
        })
    }
}
