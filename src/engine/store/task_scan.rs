//! Every task at a glance, now or at an earlier moment.
//!
//! A task with no event since that moment is still as it was, so only the others are replayed.

use std::ops::ControlFlow;

use super::{
    Store,
    sql::{self, Columns},
    tasks::parse_record,
};
use crate::{
    domain::{Kind, Moment, State, StringEnum, Task, TaskId, error::Result, evolve},
    engine::db::Value,
};

/// The tasks as they stood at one moment.
pub struct Survey<'db> {
    /// Its events and its clock end at that moment, but its projections are today's.
    pub store: Store<'db>,
}

/// What can be told of a task without reading its record.
pub struct TaskRow<'a> {
    pub number: u64,
    pub id: &'a str,
    pub state: State,
    pub kind: Kind,
    pub project: &'a str,
    pub requester: &'a str,
    pub addressee: Option<&'a str>,
    pub holder: Option<&'a str>,
    pub archived: bool,
    pub last_seq: u64,
    /// The body of its request. Empty unless that was asked for.
    pub request: &'a str,
    record: &'a str,
    replayed: Option<&'a Task>,
}

impl<'db> Store<'db> {
    /// No moment is now.
    pub fn survey(&self, moment: Option<Moment>) -> Result<Survey<'db>> {
        let store = moment.map_or_else(|| Ok(self.clone()), |moment| self.ending_at(moment))?;
        Ok(Survey { store })
    }
}

impl Survey<'_> {
    pub fn seq(&self) -> u64 {
        self.store.head.last.seq
    }

    /// Calls `each` with every task, newest first.
    pub fn scan(
        &self,
        with_requests: bool,
        mut each: impl FnMut(&TaskRow) -> Result<()>,
    ) -> Result<()> {
        let request =
            if with_requests { "(SELECT body FROM events WHERE seq = request_seq)" } else { "''" };
        let query = format!(
            "SELECT number, id, state, kind, project, requester, addressee, holder, archived, last_seq, \
             {request}, record FROM tasks WHERE request_seq <= ?1 ORDER BY number DESC"
        );
        self.store.db.scan(&query, &[self.seq().into()], &mut |row| {
            let today = TaskRow {
                number: row.number(0)?,
                id: row.text(1)?,
                state: State::exact(row.text(2)?).ok_or_else(|| sql::wrong_type("a state"))?,
                kind: Kind::exact(row.text(3)?).ok_or_else(|| sql::wrong_type("a kind"))?,
                project: row.text(4)?,
                requester: row.text(5)?,
                addressee: row.maybe_text(6)?,
                holder: row.maybe_text(7)?,
                archived: row.number(8)? != 0,
                last_seq: row.number(9)?,
                request: row.text(10)?,
                record: row.text(11)?,
                replayed: None,
            };
            if today.last_seq <= self.seq() {
                each(&today)?;
            } else if let Some(task) = self.replay(today.id, today.number)? {
                each(&TaskRow {
                    state: task.state,
                    holder: task.holder().map(|holder| &**holder),
                    archived: task.archived,
                    last_seq: task.last_seq,
                    replayed: Some(&task),
                    ..today
                })?;
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    /// What today's `task` was at this moment, if it had been created.
    pub fn then(&self, task: Task) -> Result<Option<Task>> {
        if task.last_seq <= self.seq() {
            Ok(Some(task))
        } else {
            self.replay(&task.id, task.number)
        }
    }

    pub fn task(&self, number: u64) -> Result<Option<Task>> {
        self.then(self.store.task(number)?)
    }

    /// The tasks that stood for this one's needs.
    pub fn needs_of(&self, task: &Task) -> Result<Vec<Task>> {
        task.needs.iter().filter_map(|id| self.standing_for(id).transpose()).collect()
    }

    /// Up to `limit` tasks for which this one stood as a need.
    pub fn needing(&self, task: &Task, limit: usize) -> Result<Vec<Task>> {
        let (mut numbers, mut named) = (Vec::new(), Some(task.clone()));
        while let Some(need) = named.filter(|_| numbers.len() < limit) {
            numbers.extend(self.store.needing(&need, limit - numbers.len())?);
            named = self.linked(need.predecessor.as_ref())?.filter(|it| it.number < need.number);
        }
        numbers.into_iter().filter_map(|number| self.task(number).transpose()).collect()
    }

    fn standing_for(&self, id: &TaskId) -> Result<Option<Task>> {
        let Some(mut task) = self.linked(Some(id))? else { return Ok(None) };
        while let Some(next) =
            self.linked(task.successor.as_ref())?.filter(|it| it.number > task.number)
        {
            task = next;
        }
        Ok(Some(task))
    }

    fn linked(&self, id: Option<&TaskId>) -> Result<Option<Task>> {
        id.map_or(Ok(None), |id| self.then(self.store.linked(id)?))
    }

    fn replay(&self, id: &str, number: u64) -> Result<Option<Task>> {
        let mut task = None;
        self.store.scan_correlated(Value::Text(id), |event| {
            let detail = event.parse_detail()?;
            if detail.task == Some(number) {
                task = Some(evolve(task.take(), &event, &detail)?);
            }
            Ok(())
        })?;
        Ok(task)
    }
}

impl TaskRow<'_> {
    pub fn task(&self) -> Result<Task> {
        self.replayed.map_or_else(|| parse_record(self.record), |task| Ok(task.clone()))
    }
}
