//! A quick pass over every task, which parses a task's record only when asked to.

use std::ops::ControlFlow;

use super::{
    reader::Reader,
    sql::{self, Columns},
    tasks::parse_record,
};
use crate::{
    domain::{Kind, Name, State, StringEnum, Task, error::Result, glance::Glance},
    engine::db::projection_tables::task_column_or_null,
};

/// The fields of a task that can be read without parsing its record.
pub struct TaskRow<'a> {
    pub number: u64,
    pub id: &'a str,
    pub glance: Glance,
    pub project: &'a str,
    pub requester: &'a str,
    pub addressee: Option<&'a str>,
    pub holder: Option<&'a str>,
    /// The body of the task's request, if `with_requests` was set and the task has never been
    /// edited.
    pub request: Option<&'a str>,
    record: Record<'a>,
}

enum Record<'a> {
    Stored(&'a str),
    Replayed(&'a Task),
}

impl Reader<'_> {
    /// Calls `each` with every task, newest first.
    pub fn scan_task_rows(
        &self,
        with_requests: bool,
        mut each: impl FnMut(&TaskRow) -> Result<()>,
    ) -> Result<()> {
        let edited_seq = task_column_or_null(self.head.projection_version, "edited_seq");
        let request = match with_requests {
            true => format!(
                "(SELECT body FROM events WHERE seq = request_seq AND {edited_seq} IS NULL)"
            ),
            false => "NULL".to_owned(),
        };
        let query = format!(
            "SELECT number, id, state, kind, project, requester, addressee, holder, archived, \
             last_seq, record, {request}, inbox, expires_at, request_seq, turn_seq \
             FROM tasks WHERE request_seq <= ?1 ORDER BY number DESC"
        );
        self.db.scan(&query, &[self.head.last.seq.into()], &mut |row| {
            let today = TaskRow {
                number: row.number(0)?,
                id: row.text(1)?,
                glance: Glance {
                    state: State::known(|| "a task".to_owned(), row.text(2)?)?,
                    kind: Kind::known(|| "a task".to_owned(), row.text(3)?)?,
                    is_archived: row.number(8)? != 0,
                    is_in_an_inbox: row.maybe_text(12)?.is_some(),
                    lease_end: row.maybe_time(13)?,
                    request_seq: row.number(14)?,
                    turn_seq: row.number(15)?,
                    last_seq: row.number(9)?,
                },
                project: row.text(4)?,
                requester: row.text(5)?,
                addressee: row.maybe_text(6)?,
                holder: row.maybe_text(7)?,
                record: Record::Stored(row.text(10)?),
                request: row.maybe_text(11)?,
            };
            if !self.has_changed_since(today.glance.last_seq) {
                each(&today)?;
            } else if let Some(task) = self.replay(today.id, today.number)? {
                each(&TaskRow::of(&task, today.request))?;
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    /// The projects of the newest `tasks` tasks.
    pub fn recent_projects(&self, tasks: usize) -> Result<Vec<Name>> {
        let query = format!(
            "SELECT DISTINCT project FROM \
             (SELECT project FROM tasks ORDER BY number DESC LIMIT {tasks}) AS newest ORDER BY project"
        );
        sql::all(self.db, &query, &[], |row| row.text(0).map(Name::trusted))
    }
}

impl<'a> TaskRow<'a> {
    pub fn task(&self) -> Result<Task> {
        match self.record {
            Record::Stored(record) => parse_record(record),
            Record::Replayed(task) => Ok(task.clone()),
        }
    }

    fn of(task: &'a Task, request: Option<&'a str>) -> Self {
        Self {
            number: task.number,
            id: &task.id,
            glance: Glance::of(task),
            project: &task.project,
            requester: &task.requester,
            addressee: task.addressee.as_deref(),
            holder: task.holder().map(|holder| &**holder),
            request,
            record: Record::Replayed(task),
        }
    }
}
