//! Finding the recorded runs of agents.

use std::ops::ControlFlow;

use super::{
    reader::Reader,
    sql::{Columns, Conditions},
    task_events::{has_key, parse_detail},
};
use crate::domain::{Agent, Name, Timestamp, error::Result, request, usage::Run};

impl Reader<'_> {
    /// Calls `each` with every run since a time, oldest first, and with the agent that made it.
    pub fn scan_runs(
        &self,
        project: Option<&Name>,
        since: Timestamp,
        mut each: impl FnMut(Agent, Timestamp, Run),
    ) -> Result<()> {
        let (mut conditions, stream) =
            (Conditions::default(), project.map(|it| request::stream_of(it)));
        conditions.compare("stream =", stream.as_deref());
        conditions.compare("seq >", Some(self.last_before(since.ms())?));
        conditions.compare("seq <=", Some(self.head.last.seq));
        conditions.and(has_key("run"));
        let query = format!(
            "SELECT seq, from_agent, created_at, detail FROM events {} ORDER BY seq",
            conditions.clause()
        );
        self.db.scan(&query, &conditions.params, &mut |row| {
            if let Some(run) = parse_detail(row.number(0)?, row.text(3)?)?.run {
                each(Agent::trusted(row.text(1)?), row.time(2)?, run);
            }
            Ok(ControlFlow::Continue(()))
        })
    }
}
