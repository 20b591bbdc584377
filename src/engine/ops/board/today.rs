//! The morning's view: `task_summary`, with what the viewer can do about each task.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    snapshot::{LogPosition, Snapshot},
    subject::{Subject, Viewer},
};
use crate::{
    domain::{Agent, Moment, Name, Timestamp, WordStep, error::Result, usage::Usage},
    engine::{
        ops::{
            operation::ReadOp,
            summary::{Count, Summarise},
            task::Listed,
        },
        store::Reader,
    },
};

/// What needs the viewer, what is running, what landed, and what it cost.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadToday {
    pub viewer: Viewer,
    pub project: Option<Name>,
    /// The start of the period for `landed` and `usage`. The default is 24 hours ago.
    pub since: Option<Moment>,
    /// The most tasks to give in each list. The default is 10.
    pub limit: Option<usize>,
}

/// The fields that `task_summary` has too mean the same.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Today {
    pub position: LogPosition,
    /// The projects of the newest 5,000 tasks, whatever the filter.
    pub projects: Vec<Name>,
    pub since: Timestamp,
    pub needs_you: Vec<Subject>,
    pub needs_others: Vec<Subject>,
    pub running: Vec<Subject>,
    pub landed: Vec<Subject>,
    pub counts: BTreeMap<String, Count>,
    pub unfinished: BTreeMap<String, u64>,
    pub usage_since: Timestamp,
    pub usage: Usage,
    pub usage_by_agent: BTreeMap<Agent, Usage>,
}

impl ReadOp for ReadToday {
    fn word_commands(today: &mut Today, word: WordStep) {
        let lists =
            [&mut today.needs_you, &mut today.needs_others, &mut today.running, &mut today.landed];
        lists.into_iter().flatten().for_each(|subject| subject.word_commands(word));
    }

    fn read(&self, store: &Reader, warnings: &mut Vec<String>) -> Result<Today> {
        let Self { viewer, project, since, limit } = self;
        let wanted = Summarise {
            agent: viewer.agent.clone(),
            project: project.clone(),
            since: *since,
            limit: *limit,
        };
        let (summary, snapshot) = (wanted.read(store, warnings)?, Snapshot::new(store, None)?);
        let subjects = |list: Vec<Listed>| {
            let subject = |Listed { task, .. }| {
                Subject::of(&snapshot, store.task(task.number)?, task, Some(viewer))
            };
            list.into_iter().map(subject).collect::<Result<Vec<_>>>()
        };
        Ok(Today {
            position: snapshot.position()?,
            projects: snapshot.projects()?,
            since: summary.since,
            needs_you: subjects(summary.needs_you)?,
            needs_others: subjects(summary.needs_others)?,
            running: subjects(summary.running)?,
            landed: subjects(summary.landed)?,
            counts: summary.counts,
            unfinished: summary.unfinished,
            usage_since: summary.usage_since,
            usage: summary.usage,
            usage_by_agent: summary.usage_by_agent,
        })
    }
}
