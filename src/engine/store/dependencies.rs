//! What waits on what.

use std::collections::{BTreeMap, HashSet};

use super::{
    reader::Reader,
    sql::{self, Columns},
};
use crate::{
    domain::{
        State, Task, TaskId,
        error::{Error, Result},
    },
    engine::db::Value,
};

impl Reader<'_> {
    /// The tasks that stand for this one's needs now.
    pub fn needs_of(&self, task: &Task) -> Result<Vec<Task>> {
        task.needs.iter().map(|id| self.standing_for(self.linked(id)?)).collect()
    }

    /// The task itself, or its latest successor: a superseded need passes on.
    pub fn standing_for(&self, mut task: Task) -> Result<Task> {
        // A successor is always newer, so even a damaged row cannot lead round in a circle.
        while let Some(next) = task
            .successor
            .as_ref()
            .map(|id| self.linked(id))
            .transpose()?
            .filter(|next| next.number > task.number)
        {
            task = next;
        }
        Ok(task)
    }

    /// The waiting tasks that need this one, or one that it stands for.
    pub fn waiting_on(&self, mut task: Task) -> Result<Vec<Task>> {
        let query = "SELECT task FROM needs WHERE need = ?1 \
                     AND (SELECT state FROM tasks WHERE number = task) = 'waiting'";
        let mut waiting = BTreeMap::new();
        loop {
            for number in sql::all(self.db, query, &[Value::Text(&task.id)], |row| row.number(0))? {
                waiting.insert(number, self.task(number)?);
            }
            match task.predecessor.as_ref().map(|id| self.linked(id)).transpose()? {
                Some(earlier) if earlier.number < task.number => task = earlier,
                _ => return Ok(waiting.into_values().collect()),
            }
        }
    }

    /// Up to `limit` tasks, in any state, that need this one or one that it has superseded.
    pub fn needing(&self, task: &Task, limit: usize) -> Result<Vec<Task>> {
        let query = "SELECT task FROM needs WHERE need = ?1 ORDER BY task LIMIT ?2";
        let mut numbers = Vec::new();
        for need in self.with_predecessors(task.clone())? {
            let params = [Value::Text(&need.id), ((limit - numbers.len()) as u64).into()];
            numbers.extend(sql::all(self.db, query, &params, |row| row.number(0))?);
        }
        numbers.into_iter().filter_map(|number| self.task_numbered(number).transpose()).collect()
    }

    fn with_predecessors(&self, mut task: Task) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        while let Some(earlier) = task
            .predecessor
            .as_ref()
            .map(|id| self.linked(id))
            .transpose()?
            .filter(|earlier| earlier.number < task.number)
        {
            tasks.push(std::mem::replace(&mut task, earlier));
        }
        tasks.push(task);
        Ok(tasks)
    }

    /// Whether any of `needs` is task `number`, or waits for it through others.
    pub fn reaches(&self, mut needs: Vec<Task>, number: u64) -> Result<bool> {
        let mut seen = HashSet::new();
        while let Some(need) = needs.pop() {
            let need = self.standing_for(need)?;
            if need.number == number {
                return Ok(true);
            } else if need.state == State::Waiting && seen.insert(need.number) {
                needs.extend(self.needs_of(&need)?);
            }
        }
        Ok(false)
    }

    pub(super) fn linked(&self, id: &TaskId) -> Result<Task> {
        self.task_with_id(id)?.ok_or_else(|| Error::damaged(format!("the task {id} is missing")))
    }
}
