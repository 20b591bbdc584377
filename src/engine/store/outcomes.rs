//! What has become of the tasks: how many are in each state, which were done lately, and which one
//! a commit came from.

use super::{
    reader::Reader,
    sql::{self, Columns, Conditions},
    tasks::parse_record,
};
use crate::domain::{
    CommitId, Name, State, StringEnum, Task,
    error::{Error, Result},
    request,
};

impl Reader<'_> {
    /// Archived tasks and failed queue entries are left out, because nothing more is expected of them.
    pub fn count_in_state(&self, state: State, project: Option<&Name>) -> Result<u64> {
        let mut conditions = Conditions::default();
        conditions.compare("state =", Some(state.as_str()));
        conditions.compare("project =", project.map(|project| &**project));
        if state == State::Failed {
            conditions.and("archived = 0 AND kind <> 'queue_entry'".to_owned());
        }
        let query = format!("SELECT count(*) FROM tasks {}", conditions.clause());
        Ok(sql::one(self.db, &query, &conditions.params, |row| row.number(0))?.unwrap_or(0))
    }

    /// The number and the state of each task from `first` to `last`, all of which must exist.
    pub fn states_between(&self, first: u64, last: u64) -> Result<Vec<(u64, State)>> {
        let query =
            "SELECT number, state FROM tasks WHERE number BETWEEN ?1 AND ?2 ORDER BY number";
        let found = sql::all(self.db, query, &[first.into(), last.into()], |row| {
            let number = row.number(0)?;
            // The task's record says why its state is unknown: it is damaged, or a newer batonlog's.
            let state =
                State::exact(row.text(1)?).map_or_else(|| self.task(number).map(|it| it.state), Ok);
            Ok((number, state?))
        })?;
        match found.len() as u64 == (last + 1).saturating_sub(first) {
            true => Ok(found),
            false => Err(Error::damaged(format!("one of the tasks {first} to {last} is missing"))),
        }
    }

    /// The numbers of the last `limit` tasks that were applied or completed after the event `after`,
    /// the latest first.
    pub fn done_after(&self, after: u64, project: Option<&Name>, limit: usize) -> Result<Vec<u64>> {
        let mut done = Vec::new();
        for state in [State::Applied, State::Completed] {
            let mut conditions = Conditions::default();
            conditions.compare("status =", Some(state.as_str()));
            conditions.compare("seq >", Some(after));
            conditions.compare("project =", project.map(|project| &**project));
            conditions.and("tasks.id = correlation_id AND turn_seq = seq".to_owned());
            let query = format!(
                "SELECT seq, number FROM events {} CROSS JOIN tasks {} ORDER BY seq DESC LIMIT {limit}",
                self.db.using_index(Some("events_by_status")),
                conditions.clause()
            );
            done.extend(sql::all(self.db, &query, &conditions.params, |row| {
                Ok((row.number(0)?, row.number(1)?))
            })?);
        }
        done.sort_unstable();
        Ok(done.into_iter().rev().take(limit).map(|(_, number)| number).collect())
    }

    /// The `seq` of the latest `limit` events after `after` in which a delivery was sent back, by a lander or
    /// by a person. The latest comes first.
    pub fn sent_back_after(
        &self,
        after: u64,
        project: Option<&Name>,
        limit: usize,
    ) -> Result<Vec<u64>> {
        let (mut conditions, stream) =
            (Conditions::default(), project.map(|it| request::stream_of(it)));
        conditions.compare("seq >", Some(after));
        conditions.compare("stream =", stream.as_deref());
        conditions.and(
            r#"effect IN ('retried', 'rejected') AND detail LIKE '%"delivery":"%'"#.to_owned(),
        );
        let query = format!(
            "SELECT seq FROM events {} ORDER BY seq DESC LIMIT {limit}",
            conditions.clause()
        );
        sql::all(self.db, &query, &conditions.params, |row| row.number(0))
    }

    /// The newest task whose apply made a commit that begins like this one.
    pub fn applied_as(&self, commit: &CommitId) -> Result<Option<Task>> {
        let query = "SELECT record FROM tasks WHERE state = 'applied' AND record LIKE ?1 \
                     ORDER BY number DESC LIMIT 256";
        let pattern = format!("%\"commit\":\"{commit}%");
        let tasks =
            sql::all(self.db, query, &[(&*pattern).into()], |row| parse_record(row.text(0)?))?;
        let made_it =
            |task: &Task| task.commit.as_ref().is_some_and(|it| it.starts_with(&**commit));
        Ok(tasks.into_iter().find(made_it))
    }
}
