//! Running a plan: creating its new tasks and editing its changed ones, in one transaction.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::ControlFlow,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    create::typo_warning,
    edit,
    record::{TaskRecord, task_of},
};
use crate::{
    domain::{
        CommitId, Draft, Event, EventType, Name, RequestText, Task, TaskId, TaskRequest, advice,
        edit::Edit,
        error::{Error, Result},
        excerpt, limits, needs,
        parties::Parties,
        plan::{self, PlanDefaults, PlanOutcome},
        plan_order::{Need, PlanOrder, PlannedTask, in_task},
        request,
        signing::{intent::Intent, statement::StatementKind},
        task_field::TaskField,
        text_budget::TextBudget,
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::{Reader, TaskQuery},
    },
};

/// A plan that makes one mistake in every task gets no more warnings of that kind than this.
const MOST_WARNINGS: usize = 20;

/// Create a graph of tasks, numbered in the order of their needs. Run again, it adds what is new and
/// edits what has changed and has not been claimed.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// It becomes a tag of each task.
    pub name: Name,
    pub project: Name,
    pub branch: Option<Name>,
    pub base_commit: Option<CommitId>,
    pub tasks: Vec<PlannedTask>,
    /// The names of work that is done already. A task may need them, and does not wait for them.
    #[serde(default)]
    pub finished: Vec<String>,
    #[serde(default)]
    pub defaults: PlanDefaults,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Planned {
    pub plan: Name,
    /// In the plan's own order.
    pub tasks: Vec<PlanEntry>,
    /// The unfinished tasks that an earlier run created, and that the plan no longer asks for.
    pub dropped: Vec<TaskRecord>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanEntry {
    #[serde(flatten)]
    pub task: TaskRecord,
    pub outcome: PlanOutcome,
    /// What was edited or, if the task was left as it is, what differs from the plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<TaskField>,
}

/// The tasks that the log has of one plan.
struct Known {
    /// One for each task of the plan, if it has been created.
    planned: Vec<Option<Task>>,
    /// The others, by name.
    others: HashMap<String, Task>,
}

impl WriteOp for Plan {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(Intent::of(&[StatementKind::Request, StatementKind::Edit]))
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let PlanOrder { order, needs } = PlanOrder::of(&self.tasks, &self.finished)?;
        self.check_size()?;
        let (mut known, before) = (self.known(recorder.store)?, recorder.store.head().last.seq);
        // The key goes on the last event, from which the reply is built.
        let (key, mut with_new_needs) = (recorder.key.take(), Vec::new());
        self.warn(recorder, &known)?;
        for index in order {
            let (wanted, needs) = (&self.tasks[index], known.resolve(&needs[index]));
            let done = match &known.planned[index] {
                None => {
                    self.create(recorder, wanted, &needs).map(|it| known.planned[index] = Some(it))
                }
                Some(task) if plan::may_edit(task, recorder.agent) => {
                    // An earlier edit may have opened or stalled it.
                    let task = recorder.store.task(task.number)?;
                    let edit = self.difference(recorder.store, &task, wanted, needs)?;
                    with_new_needs.extend(edit.needs.as_ref().map(|_| task.number));
                    edit::record(recorder, &task, edit, false).map(drop)
                }
                Some(_) => Ok(()),
            };
            done.map_err(|error| {
                if error.is_fault() { error } else { in_task(error, &self.tasks, index) }
            })?;
        }
        let edited = with_new_needs.into_iter().map(|number| recorder.store.task(number));
        needs::check_no_cycle(recorder.store.reader(), edited.collect::<Result<_>>()?)?;
        if let Some(task) =
            known.planned[0].as_ref().filter(|_| recorder.store.head().last.seq == before)
        {
            return recorder.store.event_at(task.request_seq);
        }
        let stream = request::stream_of(&self.project);
        let mut draft = Draft::new(EventType::PLANNED, stream, "plans", recorder.agent.clone());
        (draft.detail.plan, draft.detail.plan_after) = (Some(self.name.clone()), Some(before));
        draft.detail.project = Some(self.project.clone());
        recorder.key = key;
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Planned> {
        let (order, known) = (PlanOrder::of(&self.tasks, &self.finished)?, self.known(store)?);
        let written = event.parse_detail()?.plan_after.map_or(0..0, |after| after + 1..event.seq);
        let mut budget = TextBudget::new(limits::TEXTS_BYTES);
        let mut tasks = Vec::new();
        for ((wanted, task), needs) in self.tasks.iter().zip(&known.planned).zip(&order.needs) {
            let task = task.clone().ok_or_else(|| {
                let message =
                    format!("the task {} is no longer known by that name", excerpt(wanted.name()));
                Error::invalid(message, "Run the plan again, with a new key.")
            })?;
            let (outcome, differences) = match task.edited_seq.filter(|seq| written.contains(seq)) {
                _ if written.contains(&task.request_seq) => (PlanOutcome::Created, Vec::new()),
                Some(seq) => (PlanOutcome::Edited, store.event_at(seq)?.parse_detail()?.edited),
                None => match self.difference(store, &task, wanted, known.resolve(needs))?.fields()
                {
                    fields if fields.is_empty() => (PlanOutcome::Unchanged, fields),
                    fields => (PlanOutcome::Left, fields),
                },
            };
            let task = TaskRecord {
                name: Some(wanted.name().to_owned()),
                ..TaskRecord::within(store, task, &mut budget)?
            };
            tasks.push(PlanEntry { task, outcome, differences });
        }
        let mut dropped: Vec<_> =
            known.others.into_values().filter(|it| !it.state.is_final() && !it.archived).collect();
        dropped.sort_by_key(|task| task.number);
        let dropped = dropped
            .into_iter()
            .take(limits::PLAN_TASKS)
            .map(|task| TaskRecord::within(store, task, &mut budget));
        Ok(Planned { plan: self.name.clone(), tasks, dropped: dropped.collect::<Result<_>>()? })
    }
}

impl Plan {
    /// The project's checks are copied into every task, so the plan's own size does not bound this.
    fn check_size(&self) -> Result<()> {
        let bytes = |texts: &[String]| texts.iter().map(String::len).sum::<usize>();
        let of_task = |task: &PlannedTask| {
            task.name().len()
                + task.goal.len()
                + task.done().len()
                + bytes(&task.checks)
                + bytes(&task.criteria)
        };
        let shared = bytes(&self.defaults.checks).saturating_mul(self.tasks.len());
        let total = self.tasks.iter().map(of_task).fold(shared, usize::saturating_add);
        limits::check_size("the text of the plan's tasks", total, limits::TEXTS_BYTES)
            .map_err(|error| Error { hint: "Split it into several plans.".into(), ..error })
    }

    fn known(&self, store: &Reader) -> Result<Known> {
        let (plan, project) = (Some(&self.name), Some(&self.project));
        let query = TaskQuery { plan, project, with_archived: true, ..TaskQuery::default() };
        let (mut others, mut nameless) = (HashMap::new(), HashMap::new());
        store.scan_tasks(&query, |task| {
            let name = task.label.map(|name| store.task_text(&task).get(name)).transpose()?;
            match name.filter(|name| !name.is_empty()) {
                Some(name) => others.entry(name).or_insert(task),
                None => nameless.entry(plan::id_prefix_of(&task).to_owned()).or_insert(task),
            };
            Ok(ControlFlow::Continue(()))
        })?;
        let find = |wanted: &PlannedTask| {
            others.remove(wanted.name()).or_else(|| nameless.remove(&*wanted.id_prefix()))
        };
        let planned = self.tasks.iter().map(find).collect();
        others.extend(nameless);
        Ok(Known { planned, others })
    }

    fn create(
        &self,
        recorder: &mut Recorder,
        wanted: &PlannedTask,
        needs: &BTreeMap<u64, TaskId>,
    ) -> Result<Task> {
        let defaults = &self.defaults;
        let criteria = &wanted.all_criteria(defaults, self.base_commit.is_some());
        let text = RequestText::HandOff { goal: &wanted.goal, done: wanted.done(), criteria };
        let (to, reviewers) = (wanted.addressees(defaults), wanted.reviewers(defaults));
        let creation = recorder.decide_creation(&TaskRequest {
            parties: Parties::new(&to, &reviewers, defaults.lander.as_ref())?,
            branch: self.branch.as_ref(),
            base_commit: self.base_commit.as_ref(),
            priority: wanted.priority,
            budget_usd: defaults.budget_usd,
            needs: &needs.keys().map(u64::to_string).collect::<Vec<_>>(),
            tags: std::slice::from_ref(&self.name),
            plan: Some((&self.name, wanted.name())),
            ..TaskRequest::new(recorder.agent, &self.project, text)
        })?;
        let request = recorder.record(creation.request)?;
        task_of(recorder.store, &request)
    }

    /// The edit that would make `task` what the plan asks for. What a plan cannot say is left alone.
    fn difference(
        &self,
        store: &Reader,
        task: &Task,
        wanted: &PlannedTask,
        needs: BTreeMap<u64, TaskId>,
    ) -> Result<Edit> {
        let edit = Edit {
            goal: Some(wanted.goal.clone()),
            done: Some(wanted.done().to_owned()),
            criteria: Some(wanted.all_criteria(&self.defaults, task.base_commit.is_some())),
            addressees: Some(wanted.addressees(&self.defaults)),
            needs: Some(needs),
            reviewers: Some(wanted.reviewers(&self.defaults)),
            lander: task.lander.is_none().then(|| self.defaults.lander.clone()),
            priority: Some(wanted.priority.unwrap_or_default()),
            ..Edit::default()
        };
        Ok(edit.without_unchanged(task, &store.texts_of(task)?))
    }

    fn warn(&self, recorder: &mut Recorder, known: &Known) -> Result<()> {
        let named =
            self.tasks.iter().flat_map(|it| it.to.iter().chain(it.reviewers.iter().flatten()));
        let configured =
            |name| self.defaults.to.contains(name) || self.defaults.reviewers.contains(name);
        let named: BTreeSet<_> = named.filter(|name| !configured(name)).collect();
        for name in named.into_iter().take(MOST_WARNINGS) {
            let warning = typo_warning(recorder.store, recorder.agent, name)?;
            recorder.warnings.extend(warning);
        }
        let about_criteria = self.tasks.iter().flat_map(|task| {
            let warnings = advice::on_criteria(&task.all_criteria(&self.defaults, false));
            warnings.into_iter().map(|it| format!("in the task {}, {it}", excerpt(task.name())))
        });
        recorder.warnings.extend(about_criteria.take(MOST_WARNINGS));
        let mut earlier = known.planned.iter().flatten();
        if let Some(task) =
            earlier.find(|task| task.branch != self.branch && !task.state.is_final())
        {
            recorder.warnings.push(format!(
                "task {} stays on the branch that it was created for, {}. For new tasks on this \
                 branch, give the plan another name",
                task.number,
                task.branch.as_deref().unwrap_or("which is none")
            ));
        }
        Ok(())
    }
}

impl Known {
    /// The tasks to wait for. Finished work counts only if it is a task that is done, because its
    /// patch then belongs in the starting tree.
    fn resolve(&self, needs: &[Need]) -> BTreeMap<u64, TaskId> {
        let task = |need: &Need| match need {
            Need::Planned(index) => self.planned[*index].as_ref(),
            Need::Finished(name) => self.others.get(*name).filter(|task| task.state.is_done()),
        };
        needs.iter().filter_map(task).map(|task| (task.number, task.id.clone())).collect()
    }
}
