//! Creating a task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::TaskRecord;
use crate::{
    domain::{
        Agent, Command, CommitId, Draft, Event, Name, OfferedTo, Task, TaskId, Verb,
        criteria::{self, Requirement},
        error::{Code, Error, Result},
        limits,
        phrase::{option, phrase},
        request,
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::Reader,
    },
};

/// Ask another agent to do something.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    /// A name, or `*` for whoever claims it first.
    pub to_agent: Agent,
    pub goal: String,
    /// The definition of done.
    pub done: String,
    pub project: Name,
    pub branch: Option<Name>,
    pub base_commit: Option<CommitId>,
    /// In place of a slug of the goal, which could not be redacted.
    pub id: Option<TaskId>,
    /// Higher goes first. The default is 0.
    pub priority: Option<i32>,
    pub max_attempts: Option<u32>,
    /// Tasks that must be applied or completed before this one opens.
    #[serde(default)]
    pub needs: Vec<String>,
    /// They are numbered `AC1`, `AC2`… in this order.
    #[serde(default)]
    pub criteria: Vec<NewCriterion>,
    /// A task that this one replaces.
    pub supersedes: Option<String>,
    /// Supersede another requester's task.
    #[serde(default)]
    pub force: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCriterion {
    pub text: String,
    /// Whether the text is a shell command that must succeed.
    #[serde(default)]
    pub check: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Created {
    #[serde(flatten)]
    pub record: TaskRecord,
    /// The request's event.
    pub task: Event,
    /// Whether the addressee, or for a broadcast any other agent, is waiting on the log.
    pub listening: bool,
}

impl WriteOp for Create {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        self.check()?;
        let store = &*recorder.store;
        let id = self.id(store)?;
        let replaced = self.supersedes.as_deref().map(|name| store.find_task(name)).transpose()?;
        let (requester, project) = (recorder.agent.clone(), self.project.clone());
        let mut draft = Draft {
            branch: self.branch.clone(),
            base_commit: self.base_commit.clone(),
            ..request::compose(
                store.next_task_number()?,
                id.clone(),
                requester,
                project,
                &self.goal,
                &self.done,
            )
        };
        for (number, NewCriterion { text, check }) in (1..).zip(&self.criteria) {
            let heading =
                format!("{} {}", if *check { "Check" } else { "Criterion" }, criteria::id(number));
            let text = request::section(&mut draft, &heading, text);
            draft.detail.criteria.push(Requirement { text, check: *check });
        }
        let mut waits = false;
        for need in self.find_needs(store, replaced.as_ref())? {
            draft.detail.needs.push(need.id.clone());
            waits |= !store.standing_for(need)?.state.is_done();
        }
        request::address(&mut draft, Some(self.to_agent.clone()), waits);
        draft.detail.priority = self.priority.filter(|priority| *priority != 0);
        draft.detail.max_attempts = self.max_attempts.or(draft.detail.max_attempts);
        draft.detail.step = replaced.as_ref().and_then(|task| task.step.clone());
        draft.detail.supersedes = replaced.as_ref().map(|task| task.id.clone());
        recorder.warnings.extend(near_match(store, recorder.agent, &self.to_agent)?);
        let event = recorder.record(draft)?;
        if let Some(replaced) = replaced {
            let verb = Verb::Supersede { successor: Some(id.clone()) };
            let draft = recorder
                .decide(&replaced, &Command { force: self.force, ..recorder.command(verb) })?;
            recorder.record(Draft { body: format!("Superseded by {id}."), ..draft })?;
        }
        Ok(event)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Created> {
        let named = Some(&self.to_agent).filter(|agent| !agent.is_everyone());
        let offered_to = OfferedTo::addressee(Some(&self.to_agent));
        let listening =
            store.listeners(named).iter().any(|agent| offered_to.reaches(agent, &event.from_agent));
        Ok(Created {
            record: TaskRecord::after(store, &event)?,
            task: event.with_checksum(),
            listening,
        })
    }
}

impl Create {
    fn check(&self) -> Result<()> {
        request::check_not_blank("the goal", "goal", &self.goal)?;
        request::check_not_blank("the definition of done", "done", &self.done)?;
        self.to_agent.check_can_receive()?;
        limits::check_count("criteria", self.criteria.len(), limits::LIST_ITEMS)?;
        for (number, criterion) in (1..).zip(&self.criteria) {
            let option_name = if criterion.check { "check" } else { "criterion" };
            request::check_not_blank(&criteria::id(number), option_name, &criterion.text)?;
            if criterion.check && criterion.text.contains('\0') {
                return Err(Error::invalid(
                    format!("the command of {} has a NUL", criteria::id(number)),
                    "No shell could run it. Remove the NUL.",
                ));
            }
        }
        if self.max_attempts == Some(0) {
            return Err(Error::invalid(
                phrase![option("max-attempts"), " 0 would let nobody claim the task"],
                "Give 1 or more.",
            ));
        }
        Ok(())
    }

    fn id(&self, store: &Reader) -> Result<TaskId> {
        if let Some(id) = &self.id {
            request::check_chosen_id(id)?;
            return match store.task_with_id(id)? {
                None => Ok(id.clone()),
                Some(task) => Err(Error::new(
                    Code::AlreadyExists,
                    format!("task {} already has the id {id}", task.number),
                    phrase![
                        "Choose another ",
                        option("id"),
                        ". To make a repeated command harmless, give it a ",
                        option("key"),
                        "."
                    ],
                )),
            };
        }
        unused_id(store, &self.goal)
    }

    fn find_needs(&self, store: &Reader, replaced: Option<&Task>) -> Result<Vec<Task>> {
        limits::check_count("needs", self.needs.len(), limits::LIST_ITEMS)?;
        let mut needs: Vec<Task> = Vec::new();
        // A chain's step is replaced in its place: after the step before it, and with that one's result.
        if let Some(step) = replaced.filter(|task| task.step.is_some()) {
            needs = store.needs_of(step)?;
        }
        for name in &self.needs {
            let need = store.find_task(name).map_err(|error| error.about(option("needs")))?;
            if needs.iter().all(|earlier| earlier.number != need.number) {
                needs.push(need);
            }
        }
        // What needed the old task will need this one, which must not then be waiting for itself.
        if let Some(replaced) = replaced
            && store.reaches(needs.clone(), replaced.number)?
        {
            let message =
                format!("the task cannot both replace task {} and wait for it", replaced.number);
            return Err(Error::invalid(
                message,
                phrase!["Leave out the ", option("needs"), " that leads to it."],
            ));
        }
        Ok(needs)
    }
}

pub fn unused_id(store: &Reader, goal: &str) -> Result<TaskId> {
    loop {
        let id = request::task_id(goal, &store.random_suffix()?);
        if store.task_with_id(&id)?.is_none() {
            return Ok(id);
        }
    }
}

/// A warning if the log has never seen `name`, but has seen one that it could be a slip for.
fn near_match(store: &Reader, requester: &Agent, name: &Agent) -> Result<Option<String>> {
    if name.is_everyone() || name == requester || store.has_seen(name)? {
        return Ok(None);
    }
    let known =
        store.agents()?.into_iter().map(|known| known.agent).filter(|agent| agent != requester);
    let nearest = name.nearest(known);
    Ok(nearest
        .map(|near| format!("no agent called '{name}' has been seen here. Did you mean '{near}'?")))
}
