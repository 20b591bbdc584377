//! What a run has come to.

use std::time::Duration;

use serde::Serialize;

use super::preflight::Prepared;
use crate::{
    client::Client,
    domain::{Name, error::Result, string_enum, usage::Usage},
    engine::ops::task::{Listed, Status},
};

#[derive(Serialize)]
pub struct RunReport {
    pub outcome: RunEnding,
    pub project: Name,
    pub branch: Name,
    pub plan: Option<Name>,
    /// By number. Each that has not landed has the fields of `task status` that say why.
    pub tasks: Vec<Listed>,
    /// How many of them are applied or completed.
    pub landed: usize,
    /// The sum of all the runs of agents on these tasks, earlier ones too.
    pub usage: Usage,
    pub duration_ms: u64,
}

string_enum! {
    RunEnding("an outcome") {
        Landed = "landed",
        /// Nothing more can move without a person.
        Stuck = "stuck",
        TimedOut = "timed_out",
        Interrupted = "interrupted",
    }
}

impl RunReport {
    /// `ending` is why the run stopped. It stands unless every task has landed.
    pub fn of(
        client: &Client,
        Prepared { scope, plan, .. }: Prepared,
        ending: RunEnding,
        took: Duration,
    ) -> Result<Self> {
        let (mut tasks, mut usage) = (Vec::new(), Usage::default());
        for number in scope.tasks.keys() {
            let status = client.get(&Status { task: number.to_string() })?;
            usage = usage.plus(status.task.progress.usage);
            let diagnosis = (!status.task.state.is_done()).then_some(status.diagnosis);
            tasks.push(Listed { task: status.task, diagnosis });
        }
        let landed = tasks.iter().filter(|it| it.task.state.is_done()).count();
        Ok(Self {
            outcome: if landed == tasks.len() { RunEnding::Landed } else { ending },
            project: scope.project,
            branch: scope.branch,
            plan,
            tasks,
            landed,
            usage,
            duration_ms: u64::try_from(took.as_millis()).unwrap_or(u64::MAX),
        })
    }
}
