//! Chains: sequences of tasks in which each needs the one before, and gets that task's result in
//! its goal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    operation::{ReadOp, WriteOp},
    recorder::Recorder,
    result::{self, Removed},
    task::{TaskRecord, task_of},
};
use crate::{
    domain::{
        Agent, Command, CommitId, Draft, Effect, Event, EventId, ItemId, ItemKind, Name, NamedItem,
        NextStep, Outcome, RequestText, State, Step, TaskId, TaskRequest, TaskStep, Timestamp,
        Verb, check_chain,
        error::{Code, Error, Result},
        limits, needs,
        parties::Parties,
        phrase::phrase,
        request,
        signing::{intent::Intent, statement::StatementKind},
        text_budget::TextBudget,
    },
    engine::store::{ItemQuery, Reader},
};

/// How much of the results the reply to a write repeats. With all of them, the replies to a chain's steps
/// would grow with the square of its length.
const STEP_REPLY_BYTES: usize = 64 << 10;
/// How many steps before and after the next one count as near it.
const NEARBY_STEPS: usize = 20;

/// Create a chain of steps.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    pub id: ItemId,
    pub steps: Vec<NewStep>,
    /// What `{previous}` stands for in the first step.
    pub input: Option<String>,
    pub project: Name,
    pub branch: Option<Name>,
    pub base_commit: Option<CommitId>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewStep {
    /// Each `{previous}` in it is replaced by the result of the step before.
    pub prompt: String,
    pub title: Option<String>,
    /// The definition of done.
    pub done: Option<String>,
    /// Who should do it. Without one it is in no inbox, and anyone may.
    #[serde(alias = "to_agent")]
    pub agent: Option<Agent>,
}

/// Finish a chain's next step with its result, or say that it failed.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Advance {
    pub id: ItemId,
    /// Counted from 1.
    pub step: usize,
    pub result: String,
    #[serde(default)]
    pub failed: bool,
    pub claim: Option<EventId>,
    /// List only the steps near the next one in the reply. Its size then does not grow with the chain.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub nearby: bool,
}

/// Cancel a chain's unfinished steps, remove the results saved under it, and free its id.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remove {
    pub id: ItemId,
    /// Cancel another requester's steps.
    #[serde(default)]
    pub force: bool,
}

/// A chain's progress, its results so far, and its next prompt.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Show {
    pub id: ItemId,
    /// List only the steps near the next one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub nearby: bool,
}

/// Chains, newest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Only chains with a lower `seq`.
    pub before: Option<u64>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub id: ItemId,
    /// `completed`, or the state of the first step that is not done.
    pub state: State,
    pub steps_done: usize,
    pub steps_total: usize,
    pub created_by: Agent,
    pub created_at: Timestamp,
    pub seq: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Chain {
    #[serde(flatten)]
    pub progress: Progress,
    /// The first step that is not done, with its prompt ready to use. Null when all are.
    pub next: Option<NextPrompt>,
    pub steps: Vec<StepRecord>,
    /// Present if later steps' results were left out because of their size. Get each from its
    /// step's task.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NextStep")]
pub struct NextPrompt {
    pub step: usize,
    pub prompt: String,
    /// Who wrote the result that replaced `{previous}` in the prompt, if any did.
    pub previous_by: Option<Agent>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepRecord {
    pub step: usize,
    pub title: String,
    pub state: State,
    /// The number of its task.
    pub task: u64,
    pub agent: Option<Agent>,
    pub result: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Chains {
    pub chains: Vec<Progress>,
    pub count: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
}

impl WriteOp for Create {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(Intent::of(&[StatementKind::Request]))
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        self.check(recorder.store)?;
        let first = recorder.store.next_task_number()?;
        let mut draft = Draft {
            stream: request::stream_of(&self.project),
            correlation_id: Some(TaskId::trusted(recorder.store.new_id("chain")?)),
            ..Draft::of_log(Effect::Chained, "chains", recorder.agent.clone())
        };
        let tasks = Some([first, first + self.steps.len() as u64 - 1]);
        draft.detail.entry =
            Some(NamedItem { tasks, ..NamedItem::new(ItemKind::Chain, self.id.clone()) });
        recorder.put_result(&mut draft, self.input.as_deref().unwrap_or_default())?;
        let chain = recorder.record(draft)?;
        for (number, step) in (1..).zip(&self.steps) {
            let text = RequestText::ChainStep {
                prompt: &step.prompt,
                done: step.done.as_deref().unwrap_or_default(),
                title: step.title.as_deref(),
                step: Step { chain: Name::trusted(&*self.id), number, chain_seq: chain.seq },
            };
            let in_step = |error: Error| error.about(format!("step {number}"));
            let step_before = (number > 1).then(|| format!("#{}", first + number as u64 - 2));
            let creation = recorder.decide_creation(&TaskRequest {
                parties: Parties::new(&step.agent, &[], None).map_err(in_step)?,
                branch: self.branch.as_ref(),
                base_commit: self.base_commit.as_ref(),
                needs: step_before.as_slice(),
                ..TaskRequest::new(recorder.agent, &self.project, text)
            });
            creation.and_then(|creation| recorder.record(creation.request)).map_err(in_step)?;
        }
        Ok(chain)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Chain> {
        Chain::of(store, &event, STEP_REPLY_BYTES, false)
    }
}

impl Create {
    fn check(&self, store: &Reader) -> Result<()> {
        check_chain(&self.steps.iter().map(|step| &*step.prompt).collect::<Vec<_>>())?;
        if store.item(ItemKind::Chain, &self.id)?.is_some() {
            let hint = phrase![
                "Choose another id, or free this one with ",
                NextStep::RemoveChain { id: self.id.to_string() },
                "."
            ];
            return Err(Error::new(
                Code::AlreadyExists,
                format!("there is a chain '{}' already", self.id),
                hint,
            ));
        }
        Ok(())
    }
}

impl WriteOp for Advance {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(Intent::of(&[StatementKind::Delivery]))
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let (id, step) = (&self.id, self.step);
        let steps = steps_of(recorder.store, &recorder.store.find_item(ItemKind::Chain, id)?)?;
        let hint =
            phrase!["See the next step with ", NextStep::ShowChain { id: id.to_string() }, "."];
        let Some((number, _)) = step.checked_sub(1).and_then(|place| steps.get(place)) else {
            return Err(Error::invalid(
                format!("the chain '{id}' has steps 1 to {}, and no step {step}", steps.len()),
                hint,
            ));
        };
        let task = &recorder.store.task(*number)?;
        let verb = Verb::Report(if self.failed { Outcome::Failed } else { Outcome::Ready });
        let decided =
            recorder.decide(task, &Command { claim: self.claim.clone(), ..recorder.command(verb) });
        let mut draft = decided.map_err(|refusal| {
            match steps.iter().position(|(_, state)| !state.is_done()) {
                _ if task.state.is_done() => Error {
                    message: format!("step {step} of '{id}' is done already").into(),
                    hint,
                    ..refusal
                },
                Some(next) if task.state == State::Waiting => Error {
                    message: format!(
                        "step {step} of '{id}' is out of order: step {} is next",
                        next + 1
                    )
                    .into(),
                    hint,
                    ..refusal
                },
                _ if task.state == State::Failed => Error {
                    hint: phrase![
                        "Its requester can offer it again with ",
                        TaskStep::Retry.on(task.number),
                        "."
                    ],
                    ..refusal.about(format!("step {step} of '{id}' has failed"))
                },
                _ => refusal.about(format!("step {step} of '{id}'")),
            }
        })?;
        recorder.put_result(&mut draft, &self.result)?;
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Chain> {
        let chain = match task_of(store, &event)?.step {
            Some(step) => store.event_at(step.chain_seq)?,
            None => store.find_item(ItemKind::Chain, &self.id)?,
        };
        Chain::of(store, &chain, STEP_REPLY_BYTES, self.nearby)
    }
}

impl WriteOp for Remove {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let chain = recorder.store.find_item(ItemKind::Chain, &self.id)?;
        result::check_may_change(recorder, &chain)?;
        let (saved, others): (Vec<_>, Vec<_>) = result::saved_under(recorder.store, &self.id)?
            .into_iter()
            .partition(|result| result::check_may_change(recorder, result).is_ok());
        if !others.is_empty() {
            let count = others.len();
            recorder
                .warnings
                .push(format!("the results that other agents saved under it stay: {count}"));
        }
        let cancel = Command { force: self.force, ..recorder.command(Verb::Cancel) };
        let steps = steps_of(recorder.store, &chain)?;
        let mut removal = result::removal(recorder.agent, &chain)?;
        (removal.metadata, removal.body) = Removed::listing(&saved)?;
        let event = recorder.record(removal)?;
        // Cancel in reverse order, so that no step is reported as stalled by the cancellation of
        // the one before it.
        for (number, _) in steps.iter().rev().filter(|(_, state)| !state.is_final()) {
            recorder.act(&number.to_string(), &cancel, Some("Its chain was removed."))?;
        }
        for result in &saved {
            recorder.record(result::removal(recorder.agent, result)?)?;
        }
        Ok(event)
    }

    fn reply(&self, _: &Reader, event: Event) -> Result<Removed> {
        Ok(Removed::by(&self.id, &event))
    }
}

impl ReadOp for Show {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Chain> {
        let results_bytes = if self.nearby { STEP_REPLY_BYTES } else { limits::PAGE_BYTES };
        Chain::of(store, &store.find_item(ItemKind::Chain, &self.id)?, results_bytes, self.nearby)
    }
}

impl ReadOp for List {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Chains> {
        let limit = limits::page(self.limit)?;
        let seqs = store.items(
            &ItemQuery { kind: ItemKind::Chain, chain: None, status: None, before: self.before },
            limit + 1,
        )?;
        let progress = |seq: &u64| {
            store.event_at(*seq).and_then(|chain| Progress::of(&chain, &steps_of(store, &chain)?))
        };
        let chains = seqs.iter().take(limit).map(progress).collect::<Result<Vec<_>>>()?;
        Ok(Chains { count: chains.len(), chains, has_more: seqs.len() > limit })
    }
}

impl Progress {
    fn of(chain: &Event, steps: &[(u64, State)]) -> Result<Self> {
        Ok(Self {
            id: result::item_of(chain)?.id,
            state: steps
                .iter()
                .map(|(_, state)| *state)
                .find(|state| !state.is_done())
                .unwrap_or(State::Completed),
            steps_done: steps.iter().filter(|(_, state)| state.is_done()).count(),
            steps_total: steps.len(),
            created_by: chain.from_agent.clone(),
            created_at: chain.created_at,
            seq: chain.seq,
        })
    }
}

impl Chain {
    fn of(store: &Reader, chain: &Event, results_bytes: usize, nearby: bool) -> Result<Self> {
        let tasks = steps_of(store, chain)?;
        let (progress, mut next, mut steps) = (Progress::of(chain, &tasks)?, None, Vec::new());
        let mut titles = TextBudget::new(limits::BODY_BYTES);
        let (mut results, mut has_more) = (TextBudget::new(results_bytes), false);
        let middle = tasks.iter().take_while(|(_, state)| state.is_done()).count() + 1;
        for (step, (number, _)) in (1..).zip(tasks) {
            if nearby && middle.abs_diff(step) > NEARBY_STEPS {
                continue;
            }
            let task = store.task(number)?;
            let title = store.task_text(&task).get(task.label.unwrap_or(task.goal))?;
            let mut title = title.trim().lines().next().unwrap_or_default().to_owned();
            titles.fit(&mut title);
            let (result, is_left_out) = match has_more {
                true => (None, true),
                false => store.result_within(&task, &mut results)?,
            };
            has_more = is_left_out;
            let agent = task.holder().or(task.addressee.as_ref()).cloned();
            steps.push(StepRecord {
                step,
                title,
                state: task.state,
                task: task.number,
                agent,
                result,
            });
            if next.is_none() && !task.state.is_done() {
                let TaskRecord { goal, previous_by, .. } = TaskRecord::of(store, task)?;
                next = Some(NextPrompt { step, prompt: goal, previous_by });
            }
        }
        Ok(Self { progress, next, steps, has_more })
    }
}

/// The number and the state of each step's task, or of its latest successor if it was superseded.
fn steps_of(store: &Reader, chain: &Event) -> Result<Vec<(u64, State)>> {
    let [first, last] = result::item_of(chain)?.tasks.unwrap_or([1, 0]);
    let mut steps = store.states_between(first, last)?;
    for step in steps.iter_mut().filter(|(_, state)| *state == State::Superseded) {
        let successor = needs::latest_successor(store, store.task(step.0)?)?;
        *step = (successor.number, successor.state);
    }
    Ok(steps)
}
