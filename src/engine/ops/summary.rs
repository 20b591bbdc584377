//! One screen of status: what needs an agent, what is running, what landed, and what it cost.

use std::{
    collections::{BTreeMap, HashMap},
    ops::ControlFlow,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    operation::ReadOp,
    task::{Listed, TaskRecord},
};
use crate::{
    domain::{
        Agent, Diagnosis, Moment, Name, State, Task, TaskHistory, Timestamp, WordStep,
        attention::{self, Attention},
        error::Result,
        limits,
        text_budget::TextBudget,
        usage::Usage,
    },
    engine::store::{Reader, RecordedRun, TaskQuery},
};

const DAY_MS: i64 = 24 * 3_600_000;
const LISTED_BY_DEFAULT: usize = 10;
/// How many of the newest tasks in each state are looked at, unless the limit is higher. So the time
/// does not grow with the log.
const EXAMINED_TASKS: usize = 100;
/// How many landed tasks are counted, unless the limit is higher.
const COUNTED_TASKS: usize = 1000;
/// How many of the newest events are searched for runs, unless a period is given. No index finds runs.
const COSTED_EVENTS: u64 = 20_000;

/// What needs an agent, what is running, what landed, and what it cost.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Summarise {
    pub agent: Agent,
    pub project: Option<Name>,
    /// The start of the period for `landed` and `usage`. The default is 24 hours ago.
    pub since: Option<Moment>,
    /// The most tasks to give in each list. The default is 10.
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub since: Timestamp,
    /// The tasks whose turn is the agent's, and its own that are stuck. The most urgent come first.
    pub needs_you: Vec<Listed>,
    /// The other tasks that are stuck.
    pub needs_others: Vec<Listed>,
    /// The tasks that are being worked on, reviewed or landed, or are paused until a known time.
    pub running: Vec<Listed>,
    /// The tasks that were applied or completed in the period, the latest first.
    pub landed: Vec<Listed>,
    /// How many tasks each of those four lists would have without the limit, by its name.
    pub counts: BTreeMap<String, Count>,
    /// How many unfinished tasks there are in each state that has any.
    pub unfinished: BTreeMap<String, u64>,
    /// The same as `since`, or later if the default period has more than 20,000 events.
    pub usage_since: Timestamp,
    /// The runs of agents since then.
    pub usage: Usage,
    pub usage_by_agent: BTreeMap<Agent, Usage>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Count {
    pub count: usize,
    /// False if not every task was looked at, so that there may be more.
    pub is_exact: bool,
}

/// An unfinished task that belongs in one of the lists.
struct Noticed {
    task: Task,
    diagnosis: Diagnosis,
    attention: Attention,
}

impl ReadOp for Summarise {
    fn word_commands(reply: &mut Summary, word: WordStep) {
        reply.diagnoses().for_each(|diagnosis| diagnosis.word_for_hub(word));
    }

    fn read(&self, store: &Reader, warnings: &mut Vec<String>) -> Result<Summary> {
        let limit = limits::page(self.limit.or(Some(LISTED_BY_DEFAULT)))?;
        warnings.extend(store.warning_about(&[self.since])?);
        let since = self.since.unwrap_or(Moment::Time(store.clock.now.plus_ms(-DAY_MS)));
        let after = store.seq_before(since)?;
        let since = match since {
            Moment::Time(time) => time,
            Moment::Seq(0) => Timestamp::default(),
            Moment::Seq(seq) => store.event_at(seq)?.created_at,
        };
        let mut unfinished = BTreeMap::new();
        for state in State::ALL.iter().filter(|state| !state.is_final()) {
            let count = store.count_in_state(*state, self.project.as_ref())?;
            unfinished.extend((count > 0).then(|| (state.to_string(), count)));
        }

        let (mut counts, (mut noticed, cut_states)) =
            (BTreeMap::new(), self.examine(store, limit)?);
        noticed.sort_by_key(|it| (it.diagnosis.urgency(), it.task.number));
        let mut budget = TextBudget::new(limits::PAGE_BYTES);
        let mut list = |name: &str, wanted: Attention| {
            let found: Vec<_> = noticed.extract_if(.., |it| it.attention == wanted).collect();
            let is_exact = !cut_states.iter().any(|state| wanted.is_usual_in(*state));
            counts.insert(name.to_owned(), Count { count: found.len(), is_exact });
            let listed =
                found.into_iter().take(limit).map(|Noticed { task, diagnosis, .. }| {
                    Ok(Listed {
                        task: TaskRecord::within(store, task, &mut budget)?,
                        diagnosis: Some(diagnosis),
                    })
                });
            listed.collect::<Result<Vec<_>>>()
        };
        let needs_you = list("needs_you", Attention::NeedsYou)?;
        let needs_others = list("needs_others", Attention::NeedsOthers)?;
        let running = list("running", Attention::Running)?;

        let most = COUNTED_TASKS.max(limit);
        let done = store.done_after(after, self.project.as_ref(), most + 1)?;
        let count = Count { count: done.len().min(most), is_exact: done.len() <= most };
        counts.insert("landed".to_owned(), count);
        let landed = done.into_iter().take(limit).map(|number| {
            Ok(Listed {
                task: TaskRecord::within(store, store.task(number)?, &mut budget)?,
                diagnosis: None,
            })
        });
        let landed = landed.collect::<Result<_>>()?;

        let skipped = store.head().last.seq.saturating_sub(COSTED_EVENTS);
        let usage_since = match self.since.is_none() && skipped > after {
            true => store.event_at(skipped + 1)?.created_at,
            false => since,
        };
        let (mut usage, mut usage_by_agent) = (Usage::default(), BTreeMap::<_, Usage>::new());
        store.scan_runs(
            self.project.as_ref(),
            usage_since,
            |RecordedRun { agent, run, .. }| {
                usage.add(&run);
                usage_by_agent.entry(agent).or_default().add(&run);
            },
        )?;
        Ok(Summary {
            since,
            needs_you,
            needs_others,
            running,
            landed,
            counts,
            unfinished,
            usage_since,
            usage,
            usage_by_agent,
        })
    }
}

impl Summarise {
    /// Diagnoses the agent's inbox, and in each state the newest tasks and the agent's own newest.
    /// Also returns the states that have more tasks than that.
    fn examine(&self, store: &Reader, limit: usize) -> Result<(Vec<Noticed>, Vec<State>)> {
        let (most, project) = (EXAMINED_TASKS.max(limit), self.project.as_ref());
        let inbox = store.inbox(&self.agent, 0, most)?.into_iter();
        let inbox = inbox.filter(|task| project.is_none_or(|project| *project == task.project));
        let mut tasks: HashMap<_, _> = inbox.map(|task| (task.number, task)).collect();
        let mut cut_states = Vec::new();
        for &state in State::ALL.iter().filter(|state| !state.is_final()) {
            let mut add_newest = |requesters| {
                let query =
                    TaskQuery { states: &[state], project, requesters, ..TaskQuery::default() };
                let mut count = 0;
                store.scan_tasks(&query, |task| {
                    if state != State::Waiting || task.is_stalled() {
                        tasks.insert(task.number, task);
                    }
                    count += 1;
                    Ok(if count > most {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    })
                })?;
                Ok(count > most)
            };
            let has_more: Result<bool> = add_newest(&[]);
            if has_more? {
                add_newest(std::slice::from_ref(&self.agent))?;
                cut_states.push(state);
            }
        }
        let (listeners, mut noticed) = (store.listeners(None), Vec::new());
        for task in tasks.into_values() {
            let findings = store.findings(&task)?;
            let mut diagnosis = store.diagnose(&task, &findings, Some(&listeners))?;
            attention::point_to_lander(&task, &findings.gaps(&task), &mut diagnosis, &self.agent);
            attention::point_to_change(&task, &mut diagnosis);
            if let Some(attention) = Attention::of(&task, &diagnosis, &self.agent) {
                noticed.push(Noticed { task, diagnosis, attention });
            }
        }
        Ok((noticed, cut_states))
    }
}

impl Summary {
    pub fn diagnoses(&mut self) -> impl Iterator<Item = &mut Diagnosis> {
        let lists = [&mut self.needs_you, &mut self.needs_others, &mut self.running];
        lists.into_iter().flatten().filter_map(|listed| listed.diagnosis.as_mut())
    }
}
