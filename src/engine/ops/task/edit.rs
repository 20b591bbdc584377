//! Changing an unfinished task.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{create::typo_warning, record::TaskRecord};
use crate::{
    domain::{
        Agent, Command, Event, Name, State, Task, TaskId, Usd, Verb, advice,
        criteria::NewCriterion,
        edit::{self, TaskTexts},
        engine_events,
        error::{Code, Error, Result},
        limits, needs,
        parties::without_repeats,
        phrase::{option, phrase},
        signing::{intent::Intent, statement::StatementKind},
        tags,
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::Reader,
    },
};

/// Change an unfinished task. A list that is given replaces the old one. The holder is told. The
/// first edit upgrades the log to format 2.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub task: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    /// The definition of done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<NewCriterion>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_criteria: bool,
    /// The claim ends unless its holder is among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub to_agents: Vec<Agent>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_needs: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviewers: Vec<Agent>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_reviewers: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lander: Option<Agent>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_lander: bool,
    /// Higher goes first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_attempts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<Usd>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Name>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_tags: bool,
    /// Act in the requester's place. The event records it.
    #[serde(default)]
    pub force: bool,
}

impl WriteOp for Edit {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(Intent { may_force: self.force, ..Intent::of(&[StatementKind::Edit]) })
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let task = recorder.store.find_task(&self.task)?;
        let texts = recorder.store.texts_of(&task)?;
        let edit = self.wanted(recorder.store)?.without_unchanged(&task, &texts);
        let warnings = warnings_about(recorder, &task, &texts, &edit)?;
        let has_new_needs = edit.needs.is_some();
        let Some(event) = record(recorder, &task, edit, self.force)? else {
            let number = task.number;
            let warning =
                format!("the edit changes nothing in task {number}, so no event was written");
            recorder.warnings.push(warning);
            return recorder.store.event_at(task.request_seq);
        };
        if has_new_needs {
            needs::check_no_cycle(
                recorder.store.reader(),
                vec![recorder.store.task(task.number)?],
            )?;
        }
        recorder.warnings.extend(warnings);
        Ok(event)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

/// Records the edit and what follows from it. One that changes nothing is not recorded, because it
/// would wake the holder, and might upgrade the log, for nothing.
pub(super) fn record(
    recorder: &mut Recorder,
    task: &Task,
    edit: edit::Edit,
    force: bool,
) -> Result<Option<Event>> {
    let command = Command { force, ..recorder.command(Verb::Edit(Box::new(edit))) };
    let draft = recorder.decide(task, &command)?;
    let fields = draft.detail.edited.clone();
    if fields.is_empty() {
        return Ok(None);
    }
    let event = recorder.record(draft)?;
    let edited = recorder.store.task(task.number)?;
    if let Some(offer) = engine_events::after_edit(recorder.store.reader(), &edited, &fields)? {
        recorder.record(offer)?;
    }
    Ok(Some(event))
}

impl Edit {
    fn wanted(&self, store: &Reader) -> Result<edit::Edit> {
        let needs = replacement("needs", &self.needs, self.no_needs)?;
        let tags = replacement("tags", &self.tags, self.no_tags)?;
        let reviewers = replacement("reviewers", &self.reviewers, self.no_reviewers)?;
        let lander = replacement("lander", self.lander.as_slice(), self.no_lander)?;
        let edit = edit::Edit {
            goal: self.goal.clone(),
            done: self.done.clone(),
            criteria: replacement("criteria", &self.criteria, self.no_criteria)?.map(Vec::from),
            addressees: (!self.to_agents.is_empty()).then(|| without_repeats(&self.to_agents)),
            needs: needs.map(|names| find_needs(store, names)).transpose()?,
            reviewers: reviewers.map(without_repeats),
            lander: lander.map(|lander| lander.first().cloned()),
            priority: self.priority,
            max_attempts: self.max_attempts,
            budget_usd: self.budget_usd,
            tags: tags.map(tags::checked).transpose()?,
        };
        if edit.fields().is_empty() {
            let hint = phrase![
                "Give a new value, such as ",
                option("goal"),
                " or ",
                option("priority"),
                "."
            ];
            return Err(Error::new(Code::Usage, "the edit names nothing to change", hint));
        }
        Ok(edit)
    }
}

/// The list that replaces the task's own, or `None` if that is to stay.
fn replacement<'a, T>(name: &str, given: &'a [T], is_cleared: bool) -> Result<Option<&'a [T]>> {
    limits::check_count(name, given.len(), limits::LIST_ITEMS)?;
    if is_cleared && !given.is_empty() {
        let message = phrase![option(format!("no-{name}")), format!(" contradicts the new {name}")];
        return Err(Error::new(Code::Usage, message, "Leave out one of them."));
    }
    Ok((is_cleared || !given.is_empty()).then_some(given))
}

fn find_needs(store: &Reader, names: &[String]) -> Result<BTreeMap<u64, TaskId>> {
    let find = |name: &String| store.find_task(name).map_err(|error| error.about(option("needs")));
    names.iter().map(|name| find(name).map(|need| (need.number, need.id))).collect()
}

fn warnings_about(
    recorder: &Recorder,
    task: &Task,
    texts: &TaskTexts,
    edit: &edit::Edit,
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let agents = edit.addressees.iter().chain(&edit.reviewers).flatten();
    for name in agents.chain(edit.lander.iter().flatten()) {
        warnings.extend(typo_warning(recorder.store, recorder.agent, name)?);
    }
    if let Some(criteria) = edit.criteria.as_ref().filter(|criteria| !criteria.is_empty()) {
        warnings.extend(advice::on_criteria(criteria));
        let dropped = advice::dropped_criteria(&texts.criteria, criteria);
        if !dropped.is_empty() {
            warnings.push(format!(
                "the new criteria replace the old, so it loses {}",
                dropped.join("; ")
            ));
        }
    }
    // A plan's task has its goal as its definition of done, unless it gives one.
    if edit.goal.is_some() && edit.done.is_none() && texts.done == texts.goal {
        warnings.push(
            "its definition of done still repeats the old goal, so change that too".to_owned(),
        );
    }
    let is_restated = edit.fields().iter().any(|field| field.is_judged_against());
    if is_restated && task.state == State::Ready {
        warnings.push(
            "its delivery was made before this edit, so any verdict on it is stale".to_owned(),
        );
    }
    Ok(warnings)
}
