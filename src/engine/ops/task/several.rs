//! Cancelling or archiving several tasks at once. If one is refused, none is changed.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::TaskRecord;
use crate::{
    domain::{
        Command, Draft, Event, Task, Verb,
        error::{Error, Result},
        limits,
        text_budget::TextBudget,
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::Reader,
    },
};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Several {
    pub tasks: Vec<String>,
    pub note: Option<String>,
    /// Act in the requester's place. The events record it.
    #[serde(default)]
    pub force: bool,
}

/// Withdraw all of these tasks, or none.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CancelSeveral(pub Several);

/// Archive all of these tasks, or none.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ArchiveSeveral(pub Several);

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Changed {
    /// In the order given, each once.
    pub tasks: Vec<TaskRecord>,
    pub count: usize,
}

impl WriteOp for CancelSeveral {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        self.0.run(recorder, Verb::Cancel)
    }

    fn reply(&self, store: &Reader, _: Event) -> Result<Changed> {
        self.0.reply(store)
    }
}

impl WriteOp for ArchiveSeveral {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        self.0.run(recorder, Verb::Archive)
    }

    fn reply(&self, store: &Reader, _: Event) -> Result<Changed> {
        self.0.reply(store)
    }
}

impl Several {
    fn run(&self, recorder: &mut Recorder, verb: Verb) -> Result<Event> {
        let note = self.note.as_deref().unwrap_or_default();
        let all_notes = note.len().saturating_mul(self.tasks.len());
        limits::check_size("the note, once for each task,", all_notes, limits::ARTIFACT_BYTES)?;
        let command = Command { force: self.force, ..recorder.command(verb) };
        let mut numbers: Vec<_> = self.find(recorder.store)?.iter().map(|it| it.number).collect();
        // The newest go first. Cancelling a need before its dependants would report those as stalled.
        numbers.sort_unstable_by_key(|number| std::cmp::Reverse(*number));
        let mut last = None;
        for number in numbers {
            let draft =
                recorder.decide(&recorder.store.task(number)?, &command).map_err(|refusal| {
                    Error { message: refusal.message.then("; no task was changed"), ..refusal }
                })?;
            last = Some(recorder.record(Draft { body: note.to_owned(), ..draft })?);
        }
        last.ok_or_else(|| Error::invalid("no task is named", "Name at least one."))
    }

    fn reply(&self, store: &Reader) -> Result<Changed> {
        let mut budget = TextBudget::new(limits::PAGE_BYTES);
        let tasks =
            self.find(store)?.into_iter().map(|task| TaskRecord::within(store, task, &mut budget));
        tasks.collect::<Result<Vec<_>>>().map(|tasks| Changed { count: tasks.len(), tasks })
    }

    fn find(&self, store: &Reader) -> Result<Vec<Task>> {
        limits::check_count("tasks", self.tasks.len(), limits::PLAN_TASKS)?;
        let mut tasks =
            self.tasks.iter().map(|name| store.find_task(name)).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        tasks.retain(|task| seen.insert(task.number));
        Ok(tasks)
    }
}
