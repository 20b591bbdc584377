//! Finding a task by the agents that the columns of `tasks` have no room for: its other addressees,
//! its reviewers and its lander. A task that names none of those has no rows here.

use std::collections::HashSet;

use super::{
    reader::Reader,
    sql::{self, Columns},
};
use crate::{
    domain::{Agent, Task, error::Result, string_enum},
    engine::db::{Db, Value, projection_tables::PARTIES_VERSION},
};

string_enum! {
    /// Why a task is listed under an agent.
    List("a list of tasks") {
        /// The agent is an addressee, but not the first.
        Addressed = "addressed",
        /// The agent is a reviewer or the lander.
        Judging = "judging",
        /// The task is open, and the agent may claim it as the one in the column `offer` may.
        Offered = "offered",
        /// The task is in the agent's inbox, as well as in the one in the column `inbox`.
        Inbox = "inbox",
        /// The task is open, but the agent may not claim it.
        Barred = "barred",
    }
}

/// The `FROM` clause that gives each listing with its task. Sort it by `MOST_URGENT_FIRST`.
pub(super) const LISTED_TASKS: &str = "listings JOIN tasks ON number = task";
pub(super) const MOST_URGENT_FIRST: &str = "negated_priority, task";

impl List {
    /// An SQL condition on `tasks`: the task is on this list of the agent that `place` stands for.
    pub(super) fn holds_task(self, place: &str) -> String {
        format!(
            "EXISTS (SELECT 1 FROM listings \
             WHERE task = number AND list = '{self}' AND agent = {place})"
        )
    }

    fn agents(self, task: &Task) -> Vec<&Agent> {
        match self {
            Self::Addressed => task.other_addressees.iter().collect(),
            Self::Judging => task.reviewers.iter().chain(&task.lander).collect(),
            Self::Inbox => task.other_turns(),
            Self::Offered | Self::Barred if task.offered_to().is_none() => Vec::new(),
            Self::Offered => task.claimants().skip(1).collect(),
            Self::Barred => task.reviewers.iter().filter(|it| task.is_only_reviewer(it)).collect(),
        }
    }
}

impl Reader<'_> {
    /// Whether the tables `listings` and `copies` exist. Without them, no task names more agents
    /// than `tasks` has columns for, and no event has a second recipient.
    pub(super) fn has_listings(&self) -> bool {
        self.head.projection_version >= PARTIES_VERSION
    }

    /// The numbers of the tasks of which `agent` is a reviewer, the lander, or an addressee other
    /// than the first.
    pub fn tasks_also_naming(&self, agent: &Agent) -> Result<HashSet<u64>> {
        if !self.has_listings() {
            return Ok(HashSet::new());
        }
        let query = "SELECT task FROM listings WHERE list IN (?1, ?2) AND agent = ?3";
        let params =
            [List::Addressed.as_str().into(), List::Judging.as_str().into(), Value::Text(agent)];
        Ok(sql::all(self.db, query, &params, |row| row.number(0))?.into_iter().collect())
    }

    /// Up to `limit` agents that have a task in their inbox as its reviewer, its lander or an addressee other
    /// than the first.
    pub fn other_awaited_agents(&self, limit: usize) -> Result<Vec<Agent>> {
        let query = format!(
            "SELECT DISTINCT agent FROM listings WHERE list = '{}' LIMIT {limit}",
            List::Inbox
        );
        match self.has_listings() {
            true => sql::all(self.db, &query, &[], |row| row.text(0).map(Agent::trusted)),
            false => Ok(Vec::new()),
        }
    }
}

/// Replaces a task's rows.
pub(super) fn save(db: &dyn Db, task: &Task) -> Result<()> {
    const INSERT: &str = "INSERT INTO listings (task, list, agent, negated_priority) \
                          VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING";
    let (number, negated_priority) = (task.number.into(), Value::Int(-i64::from(task.priority)));
    db.execute("DELETE FROM listings WHERE task = ?1", &[number])?;
    for list in List::ALL {
        for agent in list.agents(task) {
            db.execute(
                INSERT,
                &[number, list.as_str().into(), Value::Text(agent), negated_priority],
            )?;
        }
    }
    Ok(())
}
