//! A quick pass over every task, which parses a task's record only when asked to.

use std::ops::ControlFlow;

use super::{reader::Reader, sql::Columns, tasks::parse_record};
use crate::{
    domain::{Kind, State, StringEnum, Task, error::Result},
    engine::db::projection_tables::task_column_or_null,
};

/// The fields of a task that can be read without parsing its record.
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
             last_seq, record, {request} FROM tasks WHERE request_seq <= ?1 ORDER BY number DESC"
        );
        self.db.scan(&query, &[self.head.last.seq.into()], &mut |row| {
            let today = TaskRow {
                number: row.number(0)?,
                id: row.text(1)?,
                state: State::known(|| "a task".to_owned(), row.text(2)?)?,
                kind: Kind::known(|| "a task".to_owned(), row.text(3)?)?,
                project: row.text(4)?,
                requester: row.text(5)?,
                addressee: row.maybe_text(6)?,
                holder: row.maybe_text(7)?,
                archived: row.number(8)? != 0,
                last_seq: row.number(9)?,
                record: Record::Stored(row.text(10)?),
                request: row.maybe_text(11)?,
            };
            if !self.has_changed_since(today.last_seq) {
                each(&today)?;
            } else if let Some(task) = self.replay(today.id, today.number)? {
                each(&TaskRow::of(&task, today.request))?;
            }
            Ok(ControlFlow::Continue(()))
        })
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
            state: task.state,
            kind: task.kind,
            project: &task.project,
            requester: &task.requester,
            addressee: task.addressee.as_deref(),
            holder: task.holder().map(|holder| &**holder),
            archived: task.archived,
            last_seq: task.last_seq,
            request,
            record: Record::Replayed(task),
        }
    }
}
