//! The log as it was at an earlier moment.

use std::collections::BTreeMap;

use super::{
    Store,
    projections::Projector,
    sql::{self, Columns},
};
use crate::{
    domain::{
        Clock, Event, Moment, State, Task, TaskId,
        error::{Code, Error, Result},
    },
    engine::db::Value,
};

impl Store<'_> {
    /// A view in which the log ends at `moment`. Given a task, it holds only that one and those
    /// that it needs. For the rest of this transaction, `self` sees the view's projections too.
    pub fn as_of(&self, moment: Moment, only: Option<Task>) -> Result<Self> {
        let past = self.ending_at(moment)?;
        let last_seq = past.head.last.seq;
        let events = only.map(|task| self.events_behind(task, last_seq)).transpose()?;
        self.db.shadow_projections()?;
        let Some(events) = events else {
            return past.project_until(last_seq).map(|()| past.clone());
        };
        let mut projector = Projector::default();
        for seq in events {
            let event = self.event_at(seq)?;
            projector.fold(&past, &event, &event.parse_detail()?)?;
        }
        projector.flush(&past).map(|()| past.clone())
    }

    /// The events and the clock as they were at `moment`. The projections stay those of today.
    pub(super) fn ending_at(&self, moment: Moment) -> Result<Self> {
        let mut past = self.clone();
        past.head.last.seq = self.seq_at(moment)?;
        let then = match moment {
            Moment::Time(time) => time,
            Moment::Seq(0) => self.clock.now,
            Moment::Seq(seq) => self.event_at(seq)?.created_at,
        };
        past.clock = Clock::new(then, then);
        Ok(past)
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

    /// The event just before the first that is as late as `time_ms`, or else the last of all.
    pub(super) fn last_before(&self, time_ms: i64) -> Result<u64> {
        let first_between = |after: u64, until: u64| {
            let query = "SELECT seq FROM events WHERE seq > ?1 AND seq <= ?2 AND created_at >= ?3 ORDER BY seq LIMIT 1";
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
        let query = "SELECT seq FROM events WHERE correlation_id = ?1 AND seq < ?2 AND effect IS NOT NULL ORDER BY seq DESC";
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

    /// The events of a task, of what it needs and of their successors, in order.
    fn events_behind(&self, task: Task, last_seq: u64) -> Result<Vec<u64>> {
        let (mut tasks, mut todo) = (BTreeMap::<TaskId, u64>::new(), vec![task]);
        while let Some(task) = todo.pop() {
            if tasks.insert(task.id, task.number).is_none() {
                for id in task.needs.iter().chain(&task.successor) {
                    todo.extend(self.task_with_id(id)?);
                }
            }
        }
        let mut seqs = Vec::new();
        for id in tasks.keys() {
            let query = "SELECT seq FROM events WHERE correlation_id = ?1 AND seq <= ?2";
            seqs.extend(sql::all(self.db, query, &[Value::Text(id), last_seq.into()], |row| {
                row.number(0)
            })?);
        }
        seqs.sort_unstable();
        Ok(seqs)
    }
}
