//! Finding the recorded runs of agents.

use std::ops::ControlFlow;

use super::{
    reader::Reader,
    sql::{Columns, Conditions},
    task_events::{has_key, parse_detail},
};
use crate::domain::{Agent, Name, Timestamp, error::Result, request, usage::Run};

pub struct RecordedRun {
    pub agent: Agent,
    pub at: Timestamp,
    pub task: u64,
    pub run: Run,
}

impl Reader<'_> {
    /// Calls `each` with every run since a time, oldest first.
    pub fn scan_runs(
        &self,
        project: Option<&Name>,
        since: Timestamp,
        mut each: impl FnMut(RecordedRun),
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
            let detail = parse_detail(row.number(0)?, row.text(3)?)?;
            if let Some((run, task)) = detail.run.zip(detail.task) {
                each(RecordedRun {
                    agent: Agent::trusted(row.text(1)?),
                    at: row.time(2)?,
                    task,
                    run,
                });
            }
            Ok(ControlFlow::Continue(()))
        })
    }
}
