//! Recording the runs of agents, and adding up what they cost.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    operation::{ReadOp, WriteOp},
    recorder::Recorder,
    task::TaskRecord,
};
use crate::{
    domain::{
        Agent, Command, Event, EventId, Name, Verb,
        error::Result,
        limits,
        usage::{Run, Usage},
    },
    engine::store::{Reader, RecordedRun},
};

/// Record a run of an agent that led to no event of its own.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordRun {
    pub task: String,
    /// The claim that the agent worked under. A review has none.
    pub claim: Option<EventId>,
    #[serde(deserialize_with = "crate::engine::ops::known_fields::only")]
    pub run: Run,
}

/// The sum of the latest runs.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sum {
    pub project: Option<Name>,
    /// How far back to look, by the log's clock.
    pub last_ms: i64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Spending {
    pub usage: Usage,
    pub by_agent: BTreeMap<Agent, Usage>,
}

impl WriteOp for RecordRun {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let command = Command { claim: self.claim.clone(), ..recorder.command(Verb::RecordRun) };
        let mut draft = recorder.decide(&recorder.store.find_task(&self.task)?, &command)?;
        draft.detail.run = Some(self.run.clone());
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

impl ReadOp for Sum {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Spending> {
        let since = store.clock.now.plus_ms(-self.last_ms.clamp(0, limits::LEASE_MS));
        let mut spending = Spending { usage: Usage::default(), by_agent: BTreeMap::new() };
        store.scan_runs(self.project.as_ref(), since, |RecordedRun { agent, run, .. }| {
            spending.usage.add(&run);
            spending.by_agent.entry(agent).or_default().add(&run);
        })?;
        Ok(spending)
    }
}
