//! The store's `TaskLookup`, and the queries on dependencies between tasks.

use super::{
    reader::Reader,
    sql::{self, Columns},
};
use crate::{
    domain::{Task, TaskId, TaskLookup, error::Result, needs},
    engine::db::Value,
};

impl TaskLookup for Reader<'_> {
    fn find_task(&self, name: &str) -> Result<Task> {
        Reader::find_task(self, name)
    }

    fn task_with_id(&self, id: &TaskId) -> Result<Option<Task>> {
        Reader::task_with_id(self, id)
    }

    fn waiting_for_id(&self, id: &TaskId) -> Result<Vec<Task>> {
        let query = "SELECT task FROM needs WHERE need = ?1 \
                     AND (SELECT state FROM tasks WHERE number = task) = 'waiting'";
        let numbers = sql::all(self.db, query, &[Value::Text(id)], |row| row.number(0))?;
        numbers.into_iter().map(|number| self.task(number)).collect()
    }

    fn has_waiting_tasks(&self) -> Result<bool> {
        let query = "SELECT number FROM tasks WHERE state = 'waiting' LIMIT 1";
        Ok(sql::one(self.db, query, &[], |_| Ok(()))?.is_some())
    }

    fn next_task_number(&self) -> Result<u64> {
        Reader::next_task_number(self)
    }
}

impl Reader<'_> {
    /// Up to `limit` tasks, in any state, that need this one.
    pub fn needing(&self, task: &Task, limit: usize) -> Result<Vec<Task>> {
        let query = "SELECT task FROM needs WHERE need = ?1 ORDER BY task LIMIT ?2";
        let mut numbers = Vec::new();
        for need in needs::with_predecessors(self, task.clone())? {
            let params = [Value::Text(&need.id), ((limit - numbers.len()) as u64).into()];
            numbers.extend(sql::all(self.db, query, &params, |row| row.number(0))?);
        }
        numbers.into_iter().filter_map(|number| self.task_numbered(number).transpose()).collect()
    }
}
