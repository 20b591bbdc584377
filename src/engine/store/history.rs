//! The log as it was at an earlier moment.

use super::{
    reader::Reader,
    sql::{self, Columns},
};
use crate::{
    domain::{
        Clock, Event, Moment, State, Task,
        error::{Code, Error, Result},
        evolve,
    },
    engine::db::Value,
};

impl Reader<'_> {
    /// The log as it was at `moment`: the one way to look at the past.
    ///
    /// The returned reader's events and clock end at `moment`, and it gives each task as it was
    /// then. Queries that make sense only now, such as an inbox or the next offer, still answer for
    /// the present.
    pub fn at(&self, moment: Moment) -> Result<Self> {
        let mut past = Self { is_past: true, ..self.clone() };
        past.head.last.seq = self.seq_at(moment)?;
        let then = match moment {
            Moment::Time(time) => time,
            Moment::Seq(0) => self.clock.now,
            Moment::Seq(seq) => self.event_at(seq)?.created_at,
        };
        past.clock = Clock::new(then, then);
        Ok(past)
    }

    /// Takes a task as it is now, and returns it as it was at this reader's moment, or `None` if it
    /// did not exist yet.
    pub(super) fn as_it_was(&self, task: Task) -> Result<Option<Task>> {
        if self.has_changed_since(task.last_seq) {
            self.replay(&task.id, task.number)
        } else {
            Ok(Some(task))
        }
    }

    /// Whether a task has had an event after this reader's moment. If it has not, its stored row is
    /// right and needs no replay.
    pub(super) fn has_changed_since(&self, task_last_seq: u64) -> bool {
        self.is_past && task_last_seq > self.head.last.seq
    }

    /// Folds a task's events up to this reader's moment.
    pub(super) fn replay(&self, id: &str, number: u64) -> Result<Option<Task>> {
        let mut task = None;
        self.scan_correlated(id, |event| {
            let detail = event.parse_detail()?;
            if detail.task == Some(number) {
                task = Some(evolve(task.take(), &event, &detail)?);
            }
            Ok(())
        })?;
        Ok(task)
    }

    /// The last event of the log as it stood at `moment`.
    pub fn seq_at(&self, moment: Moment) -> Result<u64> {
        let last = self.head.last.seq;
        match moment {
            Moment::Seq(seq) if seq <= last => Ok(seq),
            Moment::Seq(seq) => Err(Error::new(
                Code::NotFound,
                format!("there is no event {seq}: the log has {last}"),
                "Give an event's number, or a time such as 2026-03-15T10:30:00Z.",
            )),
            Moment::Time(time) => self.last_before(time.ms() + 1),
        }
    }

    /// The last event that `since` leaves out: the one that it names, or the last before its time.
    pub fn seq_before(&self, since: Moment) -> Result<u64> {
        match since {
            Moment::Seq(_) => self.seq_at(since),
            Moment::Time(time) => self.last_before(time.ms()),
        }
    }

    /// The `seq` just before the first event created at or after `time_ms`. If there is no such
    /// event, the last `seq`.
    pub(super) fn last_before(&self, time_ms: i64) -> Result<u64> {
        let first_between = |after: u64, until: u64| {
            let query = "SELECT seq FROM events WHERE seq > ?1 AND seq <= ?2 AND created_at >= ?3 \
                         ORDER BY seq LIMIT 1";
            sql::one(self.db, query, &[after.into(), until.into(), Value::Int(time_ms)], |row| {
                row.number(0)
            })
        };
        let mut high = self.head.last.seq;
        let mut low = self.head.ordered_after.min(high);
        if let Some(first) = first_between(0, low)? {
            return Ok(first - 1);
        }
        while low < high {
            let middle = low + (high - low).div_ceil(2);
            match first_between(middle - 1, middle)? {
                Some(_) => high = middle - 1,
                None => low = middle,
            }
        }
        Ok(low)
    }

    /// The state that a task was in just before one of its events.
    pub fn state_before(&self, event: &Event) -> Result<Option<State>> {
        let query = "SELECT seq FROM events WHERE correlation_id = ?1 AND seq < ?2 \
                     AND effect IS NOT NULL ORDER BY seq DESC";
        let mut state = None;
        self.db.query(
            query,
            &[event.correlation_id.as_deref().into(), event.seq.into()],
            &mut |row| {
                state = self.event_at(row.number(0)?)?.parse_detail()?.state;
                Ok(if state.is_some() {
                    std::ops::ControlFlow::Break(())
                } else {
                    std::ops::ControlFlow::Continue(())
                })
            },
        )?;
        Ok(state)
    }
}
