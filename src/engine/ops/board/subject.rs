//! A task, with what a person needs in order to decide about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::snapshot::Snapshot;
use crate::{
    domain::{
        Agent, Choices, Diagnosis, EventType, Filter, NextStep, Prompt, Role, Task, TaskHistory,
        TaskStep, WordStep, attention, error::Result,
    },
    engine::{
        ops::task::TaskRecord,
        store::{EventQuery, Order, Reader},
    },
};

const MESSAGES: usize = 10;
const MESSAGE_BYTES: usize = 4000;

/// Who looks at the page, as `whoami` gives them.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Viewer {
    pub agent: Agent,
    pub role: Role,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    pub task: TaskRecord,
    /// The line of the goal that stands for it.
    pub title: String,
    pub diagnosis: Diagnosis,
    /// What the viewer may do to it. Nothing is allowed to a reader, or at an earlier moment.
    pub choices: Choices,
    /// What a list should offer for it.
    pub prompt: Prompt,
    /// The last ten plain messages since it last moved, oldest first. They may correct a question or a result.
    pub messages: Vec<Message>,
    /// The task's last event. Send it as `seen` with a decision.
    pub last_seq: u64,
    /// The hand-off line to paste into an agent. Append `--store` to it, as to `next` and `apply`.
    pub handoff: String,
    /// The command that moves the task on, with the agent who should run it.
    pub next: Option<String>,
    /// The command that the requester runs to apply the patch.
    pub apply: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub seq: u64,
    pub by: Agent,
    /// Its first 4,000 bytes, and an ellipsis if it has more.
    pub text: String,
}

impl Subject {
    pub(super) fn of(
        snapshot: &Snapshot,
        task: Task,
        record: TaskRecord,
        viewer: Option<&Viewer>,
    ) -> Result<Self> {
        let (store, mut diagnosis) = (&snapshot.store, snapshot.diagnose(&task)?);
        let mut choices = Choices::default();
        if let Some(Viewer { agent, role }) = viewer.filter(|_| snapshot.listeners.is_some()) {
            if role.covers(Role::Agent) {
                let actor = (agent, role.covers(Role::Admin));
                choices = Choices::of(store, (&task, &diagnosis), actor, store.clock)?;
            }
            attention::point_to_lander(
                &task,
                &store.findings(&task)?.gaps(&task),
                &mut diagnosis,
                agent,
            );
        }
        Ok(Self {
            task: record,
            title: snapshot.title(&task)?,
            prompt: choices.prompt(&task, &diagnosis),
            messages: messages_of(store, &task)?,
            diagnosis,
            choices,
            last_seq: task.last_seq,
            handoff: String::new(),
            next: None,
            apply: String::new(),
        })
    }

    /// A command that judges or takes a delivery names this one, because it may be run much later.
    pub(super) fn word_commands(&mut self, word: WordStep) {
        let Self { task, diagnosis, handoff, next, apply, .. } = self;
        let pinned = |step: NextStep| step.for_delivery(task.delivery.as_deref());
        *handoff = task.handoff(word);
        *apply = word(Some(&task.from_agent), &pinned(TaskStep::Apply.on(task.number)));
        diagnosis.next_step = diagnosis.next_step.take().map(pinned);
        *next = diagnosis.next_step.as_ref().map(|step| word(diagnosis.next_agent.as_ref(), step));
        diagnosis.finish(&|_, step| word(None, step));
    }
}

fn messages_of(store: &Reader, task: &Task) -> Result<Vec<Message>> {
    if task.last_seq == task.turn_seq {
        return Ok(Vec::new());
    }
    let filter =
        Filter { kind: vec![EventType::trusted(EventType::REPLY)], ..Filter::of_task(&task.id) };
    let query = EventQuery {
        after: task.turn_seq,
        order: Order::Desc,
        ..EventQuery::new(&filter, MESSAGES)
    };
    let plain = store
        .events(&query)?
        .items
        .into_iter()
        .rev()
        .filter(|it| it.effect.is_none() && !it.body.is_empty());
    let messages = plain.map(|event| {
        let (start, rest) = event.body.split_at(event.body.floor_char_boundary(MESSAGE_BYTES));
        let text = if rest.is_empty() { start.to_owned() } else { format!("{start}…") };
        Message { seq: event.seq, by: event.from_agent, text }
    });
    Ok(messages.collect())
}
